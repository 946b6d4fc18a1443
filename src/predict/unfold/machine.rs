//! The state of one kernel's run. The files beside this one each give it one ability.

use super::code::{Code, Local, Operand};
use super::program::{Functions, Modes, Program};
use super::state::{Cells, State};
use super::sums::Sums;
use super::symbols::{Int, Symbols};
use super::value::{Object, Pointer, Source, Targets, Value};
use super::variation::Variations;
use crate::limits::report as limits;
use crate::predict::graph::address::{Address, Base};
use crate::predict::graph::number::Number;
use crate::predict::graph::trace::{Access, Arm, ArmId, Cause, Doubt, Site, Trace, WHOLE_KERNEL, When};
use crate::translate::source::Module;
use crate::translate::words::{Id, Offset};
use rustc_hash::{FxHashMap, FxHashSet};
use spirv::Op;
use std::hash::{BuildHasher, Hash};

/// The calls and unrolled copies that lead to a point, as a hash.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct CallPath(u64);

impl CallPath {
    pub fn then(self, step: impl Hash) -> Self {
        Self(rustc_hash::FxBuildHasher.hash_one((self.0, step, self.0 >> 32)))
    }
}

/// A running function.
#[derive(Clone, Copy)]
pub struct Frame<'a> {
    pub code: &'a Code,
    pub first_register: usize,
    pub first_local: u32,
}

/// A local of a running function.
#[derive(Clone, Copy)]
pub struct Allocated {
    pub local: Local,
    /// Where its lifetime started.
    pub path: CallPath,
    pub is_in_pipeline: bool,
    /// Whether code that is not followed may have its address, so that it may hold anything.
    pub has_escaped: bool,
}

/// An access, before its offset is made an address.
pub struct Recorded {
    pub instance: usize,
    pub pointer: Pointer,
    pub access: AccessFacts,
}

#[derive(Clone, Copy)]
pub struct AccessFacts {
    pub site: Site,
    pub size: Option<u64>,
    pub when: When,
    pub is_certain: bool,
    pub manner: Manner,
}

/// The way in which an access is made.
#[derive(Clone, Copy, PartialEq)]
pub enum Manner {
    Plain,
    /// Volatile or atomic, so that no other access can stand in for it.
    Ordered,
    Copy,
    /// A copy from a constant.
    Initialiser,
}

impl AccessFacts {
    pub fn at(self, mut address: Address, anchor: Option<u32>) -> Access {
        let Self { site, size, when, is_certain, manner } = self;
        if manner == Manner::Ordered {
            address.base = Base::UNRELATED;
        }
        let initialises = manner == Manner::Initialiser;
        let is_copy = initialises || manner == Manner::Copy;
        let (is_ordered, call) = (manner == Manner::Ordered, Default::default());
        Access { site, address, anchor, size, when, is_certain, initialises, is_copy, is_ordered, call }
    }
}

pub struct Machine<'a> {
    pub program: &'a Program<'a>,
    pub functions: &'a Functions<'a>,
    pub module: &'a Module<'a>,
    pub modes: Modes,
    /// Which SIMD lane a work-item is in.
    pub lane: Int,

    pub symbols: Symbols,
    pub sums: Sums,
    pub eithers: Vec<Targets>,
    pub aggregates: Vec<Cells>,
    /// The last number given to a version of a local, a phase, a stretch or unknown bytes.
    last_number: u32,

    pub registers: Vec<Value>,
    pub stack: Vec<Allocated>,
    pub state: State,
    /// Changes whenever memory off the chip may have, so that until then one address holds one value.
    pub off_chip_version: u32,
    /// While two arms of a branch are being joined, what is true in the first.
    pub joined_on: Option<Int>,
    pub call_path: CallPath,
    pub when: When,
    pub at: Offset,
    /// What is wrong with a loop around this point.
    pub doubt: Option<Doubt>,
    /// Each function that has run, and whether it is running now.
    pub is_running: FxHashMap<usize, bool>,

    /// Values that have gone where they are not followed, since the last step.
    pub lost: Vec<(Value, Cause)>,
    /// The lowest local that has escaped in this pass over a loop.
    pub lowest_escape: u32,
    /// What varies in each rolled loop, so that it need not be found out again in each pass over an outer one.
    pub variations: FxHashMap<CallPath, Variations>,
    /// The loops that are too large to unroll.
    pub too_large: FxHashSet<Offset>,
    /// The loops that had one iteration when they last ran.
    pub ran_once: FxHashSet<Offset>,

    pub steps: u64,
    step_limit: u64,
    pub recorded: Vec<Recorded>,
    pub trips: Vec<(Offset, Option<u64>)>,
    pub instances: FxHashMap<(Id, CallPath), usize>,
    /// The variables that have taken on the name of a local that a function returns.
    pub adopted: FxHashSet<Id>,
    /// The functions that were not run, and why.
    pub skipped: Vec<(usize, Doubt)>,
    /// The sites whose pointer came from unknown bytes. They matter only if a memory escapes.
    pub foreign_sites: FxHashSet<Site>,
    pub untraced_sites: FxHashSet<Site>,
    /// The arms that are taken just when a condition holds. The next is taken when it does not.
    pub conditions: FxHashMap<ArmId, Int>,
    pub has_work_items: bool,
    pub trace: Trace,
}

impl<'a> Machine<'a> {
    pub fn new(functions: &'a Functions<'a>, modes: Modes) -> Self {
        let program = functions.program;
        let (module, mut symbols) = (program.context.module, Symbols::new());
        let last_lane = i64::from(modes.simd_lanes.unwrap_or(1)) - 1;
        let lane = symbols.fresh(Number::between(0, last_lane), 64, true);
        Self {
            program,
            functions,
            module,
            modes,
            lane,
            symbols,
            sums: Sums::default(),
            eithers: Vec::new(),
            aggregates: Vec::new(),
            last_number: 0,
            registers: Vec::new(),
            stack: Vec::new(),
            state: State::default(),
            off_chip_version: 0,
            joined_on: None,
            call_path: CallPath::default(),
            when: When { interval: 1, ..When::default() },
            at: Offset::default(),
            doubt: None,
            is_running: FxHashMap::default(),
            lost: Vec::new(),
            lowest_escape: u32::MAX,
            variations: FxHashMap::default(),
            too_large: FxHashSet::default(),
            ran_once: FxHashSet::default(),
            steps: 0,
            step_limit: limits::KERNEL_STEPS + module.as_bytes().len() as u64,
            recorded: Vec::new(),
            trips: Vec::new(),
            instances: FxHashMap::default(),
            adopted: FxHashSet::default(),
            skipped: Vec::new(),
            foreign_sites: FxHashSet::default(),
            untraced_sites: FxHashSet::default(),
            conditions: FxHashMap::default(),
            has_work_items: false,
            trace: Trace {
                arms: vec![Arm { parent: WHOLE_KERNEL, first: WHOLE_KERNEL }],
                ..Trace::default()
            },
        }
    }

    pub fn is_exhausted(&self) -> bool {
        let values = [self.symbols.count(), self.recorded.len(), self.eithers.len(), self.aggregates.len()];
        self.steps > self.step_limit || values.iter().any(|&count| count > limits::VALUES)
    }

    pub fn next_number(&mut self) -> u32 {
        self.last_number += 1;
        self.last_number
    }

    pub fn unknown_bytes(&mut self, varies: bool) -> Value {
        Value::Bytes { source: Source::Named { name: self.next_number(), varies }, offset: 0 }
    }

    pub fn unknown_int(&mut self, width: u32) -> Int {
        self.symbols.fresh(Number::ANY, width, true)
    }

    pub fn doubt_here(&self, cause: Cause) -> Doubt {
        Doubt { cause, at: self.at }
    }

    #[inline]
    pub fn value(&self, frame: Frame, operand: Operand) -> Value {
        match operand {
            Operand::Register(register) => self.registers[frame.first_register + register as usize],
            Operand::Local(local) => {
                Value::Pointer(Pointer::start_of(Object::Local(frame.first_local + local)))
            }
            Operand::Constant(constant) => frame.code.constants[constant as usize],
        }
    }

    /// Notes that a value has gone where it is not followed. Any address in it escapes.
    pub fn lose(&mut self, value: Value, cause: Cause) {
        if matches!(value, Value::Pointer(_) | Value::Either(_) | Value::Aggregate(_)) {
            self.lost.push((value, cause));
        }
    }

    /// The sum of two offsets.
    pub fn add(&mut self, a: Int, b: Int) -> Int {
        self.symbols.compute(Op::IAdd, 64, a, b)
    }
}
