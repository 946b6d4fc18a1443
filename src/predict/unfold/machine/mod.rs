//! One kernel's run. It drives the parts that hold the state, and each file here gives it one ability.

mod accesses;
mod blocks;
mod calls;
mod contents;
mod copies;
mod escapes;
mod execute;
mod kernel;
mod loops;
mod paths;
mod tasks;
mod widening;

use super::branches::Branches;
use super::builder::Builder;
use super::program::{Factors, Functions, Program};
use super::stack::{Birth, Context, Stack};
use super::state::State;
use super::values::Values;
use crate::limits::report as limits;
use crate::predict::graph::Attributes;
use crate::predict::graph::access::{CallId, Cause, Doubt, When};
use crate::predict::graph::node::Position;
use crate::translate::words::Offset;
use accesses::Outside;
use kernel::Findings;
use loops::Lessons;

/// The point that the run has come to.
#[derive(Clone, Copy, Default)]
struct Here {
    at: Offset,
    context: Context,
    call: CallId,
    when: When,
    /// What is wrong with a loop around it.
    doubt: Option<Doubt>,
    /// In a function that asks for its loops to be fused, the phase that they share.
    fused_phase: Option<u32>,
}

impl Here {
    fn position(&self) -> Position {
        Position { at: self.at, arm: self.when.arm, call: self.call }
    }

    fn doubt(&self, cause: Cause) -> Doubt {
        Doubt { cause, at: self.at }
    }
}

struct Machine<'a> {
    program: &'a Program<'a>,
    functions: &'a Functions<'a>,
    factors: &'a Factors,
    here: Here,
    values: Values<'a>,
    stack: Stack,
    state: State,
    outside: Outside,
    branches: Branches,
    lessons: Lessons,
    findings: Findings,
    builder: Builder,
}

impl<'a> Machine<'a> {
    fn new(functions: &'a Functions<'a>, factors: &'a Factors, attributes: Attributes) -> Self {
        Self {
            program: functions.program,
            functions,
            factors,
            here: Here::default(),
            values: Values::new(functions.program, attributes, functions.own_words()),
            stack: Stack::default(),
            state: State::default(),
            outside: Outside::default(),
            branches: Branches::new(),
            lessons: Lessons::default(),
            findings: Findings::default(),
            builder: Builder::default(),
        }
    }

    fn birth(&self) -> Birth {
        let Here { context, when, .. } = self.here;
        Birth { context, is_in_pipeline: when.is_pipelined, within: self.values.symbols.open_loop() }
    }

    fn is_exhausted(&self) -> bool {
        self.values.steps > limits::KERNEL_STEPS + self.program.module.as_bytes().len() as u64
            || self.values.count().max(self.builder.count()) > limits::VALUES
    }
}
