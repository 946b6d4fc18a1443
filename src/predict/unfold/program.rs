//! A module as code that can be run. Kernels share it, so each function is decoded once.

use super::code::Code;
use super::decode::{Context, decode};
use super::types::Types;
use crate::translate::flow::calls::CallGraph;
use crate::translate::source::Module;
use crate::translate::words::{Id, Instruction, numbers};
use rustc_hash::FxHashMap;
use spirv::{BuiltIn, Decoration, ExecutionMode, Op};
use std::sync::OnceLock;

/// What a run is for.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Purpose {
    Accesses,
    /// The accesses, and which of their sites may also touch something else.
    Strays,
    /// How often each loop runs. No loop is unrolled.
    Trips,
}

/// What its execution modes say of a kernel.
#[derive(Debug, Clone, Copy, Default)]
pub struct Modes {
    /// `None` if they do not tell.
    pub is_single_task: Option<bool>,
    pub simd_lanes: Option<u32>,
    pub work_group_size: Option<[u32; 3]>,
}

type Decoded = OnceLock<Box<Code>>;

/// The code for one run. What only this run reaches is freed with it, while it is still in the cache.
pub struct Functions<'a> {
    pub program: &'a Program<'a>,
    own: FxHashMap<usize, Decoded>,
}

impl Functions<'_> {
    pub fn code(&self, function: usize) -> &Code {
        let Program { context, shared, .. } = self.program;
        let decoded = self.own.get(&function).unwrap_or(&shared[function]);
        decoded.get_or_init(|| decode(context, &context.module.functions()[function]).into())
    }
}

pub struct Program<'a> {
    pub context: Context<'a>,
    pub purpose: Purpose,
    graph: &'a CallGraph<'a>,
    /// For each function, whether more than one run may reach it.
    is_shared: Vec<bool>,
    shared: Box<[Decoded]>,
    modes: FxHashMap<Id, Modes>,
    built_ins: OnceLock<FxHashMap<Id, BuiltIn>>,
}

impl<'a> Program<'a> {
    pub fn new(
        module: &'a Module<'a>,
        graph: &'a CallGraph<'a>,
        purpose: Purpose,
        may_be_memory: &'a (dyn Fn(Id) -> bool + Sync),
    ) -> Self {
        Self {
            context: Context { module, types: Types::of(module), may_be_memory },
            purpose,
            graph,
            is_shared: graph.reached_from(graph.with_several_callers()),
            shared: module.functions().iter().map(|_| OnceLock::new()).collect(),
            modes: modes(module),
            built_ins: OnceLock::new(),
        }
    }

    pub fn functions_for(&self, entries: &[usize]) -> Functions<'_> {
        let (mut own, mut pending) = (FxHashMap::default(), entries.to_vec());
        while let Some(function) = pending.pop() {
            if !self.is_shared[function] && own.insert(function, Decoded::new()).is_none() {
                pending.extend(self.graph.callees(function));
            }
        }
        Functions { program: self, own }
    }

    pub fn built_in(&self, variable: Id) -> Option<BuiltIn> {
        let module = self.context.module;
        let all = self.built_ins.get_or_init(|| {
            let decorations = module.decorations(|number| number == Decoration::BuiltIn as u32).into_iter();
            let named = decorations
                .map(|it| Some((it.target.id, BuiltIn::from_u32(numbers(module.operands(&it)).next()?)?)));
            named.flatten().collect()
        });
        all.get(&variable).copied()
    }

    pub fn modes(&self, entry: usize) -> Modes {
        self.modes.get(&self.context.module.functions()[entry].id).copied().unwrap_or_default()
    }
}

fn modes(module: &Module) -> FxHashMap<Id, Modes> {
    let mut all = FxHashMap::<Id, Modes>::default();
    let next = |last: &Instruction| {
        (last.end().words() < module.words().len()).then(|| module.instruction(last.end()))
    };
    let last_entry = module.index.entry_points.last().map(|&at| module.instruction(at));
    let after_entries = std::iter::successors(last_entry, next).skip(1);
    for mode in after_entries.take_while(|each| each.is(Op::ExecutionMode) || each.is(Op::ExecutionModeId)) {
        let modes = all.entry(mode.id(0).unwrap_or(Id(0))).or_default();
        match (mode.operand(1).and_then(ExecutionMode::from_u32), mode.operand(2)) {
            (Some(ExecutionMode::MaxWorkDimINTEL), Some(dimensions)) => {
                modes.is_single_task = Some(dimensions == 0)
            }
            (Some(ExecutionMode::NumSIMDWorkitemsINTEL), Some(lanes @ 2..)) => modes.simd_lanes = Some(lanes),
            (Some(ExecutionMode::LocalSize), Some(x)) => {
                modes.work_group_size = mode.operand(3).zip(mode.operand(4)).map(|(y, z)| [x, y, z])
            }
            _ => {}
        }
    }
    all
}
