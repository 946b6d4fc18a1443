//! The running functions, with their registers and locals.

use super::code::{Code, Local, Operand};
use super::values::{Datum, Object, Pointer, Value};
use crate::predict::graph::loops::LoopId;
use rustc_hash::FxHashMap;
use std::hash::{BuildHasher, Hash};

/// The calls and unrolled copies that lead to a point, as a hash.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Context(u64);

impl Context {
    pub fn then(self, step: impl Hash) -> Self {
        Self(rustc_hash::FxBuildHasher.hash_one((self.0, step, self.0 >> 32)))
    }
}

/// A running function.
#[derive(Clone, Copy)]
pub struct Frame<'a> {
    pub code: &'a Code,
    first_register: usize,
    pub first_local: u32,
}

/// Where the lifetime of a local started.
#[derive(Clone, Copy, Default)]
pub struct Birth {
    pub context: Context,
    pub is_in_pipeline: bool,
    pub within: Option<LoopId>,
}

/// A local of a running function.
#[derive(Clone, Copy)]
pub struct Allocated {
    pub local: Local,
    pub birth: Birth,
    /// Whether code that is not followed may have its address, so that it may hold anything.
    pub has_escaped: bool,
    /// For a copy that the optimiser leaves out, what its accesses reach instead.
    pub original: Option<Pointer>,
    /// The memory that it is, once that has been looked up.
    pub instance: Option<u32>,
}

#[derive(Default)]
pub struct Stack {
    registers: Vec<Datum>,
    pub locals: Vec<Allocated>,
    /// Each function that has run, and whether it is running now.
    is_running: FxHashMap<usize, bool>,
}

impl Stack {
    pub fn push<'a>(
        &mut self,
        function: usize,
        code: &'a Code,
        birth: Birth,
        arguments: &[Datum],
    ) -> Frame<'a> {
        let frame =
            Frame { code, first_register: self.registers.len(), first_local: self.locals.len() as u32 };
        self.is_running.insert(function, true);
        self.registers.push(Datum::UNDEFINED);
        self.registers.extend(arguments.iter().take(code.parameters as usize));
        self.registers.resize(frame.first_register + code.registers as usize, Datum::UNDEFINED);
        code.locals.iter().for_each(|&local| _ = self.allocate(local, birth));
        frame
    }

    pub fn pop(&mut self, function: usize, frame: Frame) {
        self.locals.truncate(frame.first_local as usize);
        self.registers.truncate(frame.first_register);
        self.is_running.insert(function, false);
    }

    pub fn allocate(&mut self, local: Local, birth: Birth) -> u32 {
        self.locals.push(Allocated { local, birth, has_escaped: false, original: None, instance: None });
        self.locals.len() as u32 - 1
    }

    #[inline]
    pub fn get(&self, frame: Frame, operand: Operand) -> Datum {
        match operand {
            Operand::Register(register) => self.registers[frame.first_register + register as usize],
            Operand::Local(local) => {
                Datum::constant(Value::Pointer(Pointer::start_of(Object::Local(frame.first_local + local))))
            }
            Operand::Constant(constant) => Datum::constant(frame.code.constants[constant as usize]),
        }
    }

    #[inline]
    pub fn set(&mut self, frame: Frame, register: u32, datum: Datum) {
        self.registers[frame.first_register + register as usize] = datum;
    }

    /// A local whose contents are followed: its function is still running, and it has not escaped.
    #[inline]
    pub fn followed(&self, local: u32) -> Option<&Allocated> {
        self.locals.get(local as usize).filter(|allocated| !allocated.has_escaped)
    }

    pub fn is_empty(&self) -> bool {
        self.registers.is_empty()
    }

    pub fn is_running(&self, function: usize) -> bool {
        self.is_running.get(&function) == Some(&true)
    }

    /// In module order.
    pub fn functions_run(&self) -> Vec<usize> {
        let mut functions: Vec<_> = self.is_running.keys().copied().collect();
        functions.sort_unstable();
        functions
    }
}
