//! A module as code that can be run. Kernels share it, so each function is decoded once.

use super::code::Code;
use super::decode::decode;
use super::decorations::Decorations;
use super::types::Types;
use crate::predict::graph::Attributes;
use crate::predict::graph::loops::Unroll;
use crate::translate::flow::calls::CallGraph;
use crate::translate::source::Module;
use crate::translate::words::{Id, Offset};
use rustc_hash::FxHashMap;
use spirv::ExecutionMode;
use std::sync::OnceLock;

/// Which variables the back end may build as memories.
pub trait Memories: Sync {
    /// A plain scalar is none, so its loads and stores are no accesses.
    fn may_be_memory(&self, variable: Id) -> bool;

    fn has_attributes(&self, variable: Id) -> bool;
}

/// By the label of its header, how a loop is to be unrolled, whatever its controls say.
pub type Factors = FxHashMap<Offset, Unroll>;

type Decoded = OnceLock<Box<Code>>;

/// The code of one kernel. What only this kernel reaches is freed with it, while it is still in the cache.
pub struct Functions<'a> {
    /// Those that the host enters.
    pub(super) entries: Vec<usize>,
    pub program: &'a Program<'a>,
    own: FxHashMap<usize, Decoded>,
}

impl Functions<'_> {
    /// The size of the code that only this run reaches.
    pub(super) fn own_words(&self) -> usize {
        let functions = self.own.keys().map(|&function| &self.program.module.functions()[function]);
        functions.map(|function| function.end.words() - function.start.words()).sum()
    }

    pub(super) fn code(&self, function: usize) -> &Code {
        let program = self.program;
        let decoded = self.own.get(&function).unwrap_or(&program.shared[function]);
        decoded.get_or_init(|| decode(program, &program.module.functions()[function]).into())
    }
}

pub struct Program<'a> {
    pub(super) module: &'a Module<'a>,
    pub(super) memories: &'a dyn Memories,
    pub(super) types: Types<'a>,
    pub(super) decorations: Decorations,
    graph: &'a CallGraph<'a>,
    /// For each function, whether more than one run may reach it.
    is_shared: Vec<bool>,
    shared: Box<[Decoded]>,
    attributes: FxHashMap<Id, Attributes>,
}

impl<'a> Program<'a> {
    pub fn new(module: &'a Module<'a>, graph: &'a CallGraph<'a>, memories: &'a dyn Memories) -> Self {
        Self {
            module,
            memories,
            types: Types::of(module),
            decorations: Decorations::of(module),
            graph,
            is_shared: graph.reached_from(graph.with_several_callers()),
            shared: module.functions().iter().map(|_| OnceLock::new()).collect(),
            attributes: attributes(module),
        }
    }

    pub fn functions_for(&self, entries: &[usize]) -> Functions<'_> {
        let (mut own, mut pending) = (FxHashMap::default(), entries.to_vec());
        while let Some(function) = pending.pop() {
            if !self.is_shared[function] && own.insert(function, Decoded::new()).is_none() {
                pending.extend(self.graph.callees(function));
            }
        }
        Functions { entries: entries.to_vec(), program: self, own }
    }

    pub fn attributes(&self, entry: usize) -> Attributes {
        self.attributes.get(&self.module.functions()[entry].id).copied().unwrap_or_default()
    }
}

fn attributes(module: &Module) -> FxHashMap<Id, Attributes> {
    let mut all = FxHashMap::<Id, Attributes>::default();
    for mode in module.each(&module.index.execution_modes) {
        let attributes = all.entry(mode.id(0).unwrap_or(Id(0))).or_default();
        let sizes = || Some([mode.operand(2)?, mode.operand(3)?, mode.operand(4)?]);
        match (mode.operand(1).and_then(ExecutionMode::from_u32), mode.operand(2)) {
            (Some(ExecutionMode::MaxWorkDimINTEL), dimensions) => attributes.max_work_dimensions = dimensions,
            (Some(ExecutionMode::NumSIMDWorkitemsINTEL), Some(lanes @ 2..)) => {
                attributes.simd_lanes = Some(lanes)
            }
            (Some(ExecutionMode::LocalSize), _) => attributes.work_group_size = sizes(),
            (Some(ExecutionMode::MaxWorkgroupSizeINTEL), _) => attributes.max_work_group_size = sizes(),
            (Some(ExecutionMode::SchedulerTargetFmaxMhzINTEL), Some(mhz @ 1..)) => {
                attributes.target_mhz = Some(mhz)
            }
            _ => {}
        }
    }
    all
}
