//! Writes straight-line code on 64-bit integers, which is nearly all that the hooks need.

use crate::error::Result;
use crate::translate::patch::{Code, Patch};
use crate::translate::words::{Id, Offset};
use smallvec::SmallVec;
use spirv::{FunctionControl, MemoryAccess, Op, StorageClass};
use std::ops::Range;

pub struct Builder<'m> {
    pub patch: Patch<'m>,
    /// What has been written since the last [`Self::put`].
    pub code: Code,
    pub long: Id,
    pub void: Id,
    to_long: Id,
}

impl<'m> Builder<'m> {
    pub fn new(mut patch: Patch<'m>) -> Self {
        let (long, void) = (patch.type_id(Op::TypeInt, &[64, 0]), patch.type_id(Op::TypeVoid, &[]));
        let to_long = patch.pointer_type(StorageClass::CrossWorkgroup, long);
        Self { patch, code: Code::default(), long, void, to_long }
    }

    /// Puts the code in place of `range`.
    pub fn put(&mut self, range: Range<Offset>) -> Result<()> {
        self.patch.put_code(range, &self.code)?;
        self.code.clear();
        Ok(())
    }

    pub fn number(&mut self, value: u64) -> Id {
        self.patch.constant(self.long, &[value as u32, (value >> 32) as u32])
    }

    pub fn value(&mut self, op: Op, result_type: Id, operands: &[Id]) -> Id {
        let result = self.patch.new_id();
        let mut words = SmallVec::<[u32; 12]>::from_slice(&[result_type.0, result.0]);
        words.extend(operands.iter().map(|operand| operand.0));
        self.code.push(op, &words);
        result
    }

    pub fn compute(&mut self, op: Op, operands: &[Id]) -> Id {
        self.value(op, self.long, operands)
    }

    /// An operation whose result is true or false.
    pub fn test(&mut self, op: Op, a: Id, b: Id) -> Id {
        let boolean = self.patch.type_id(Op::TypeBool, &[]);
        self.value(op, boolean, &[a, b])
    }

    pub fn address_of(&mut self, pointer: Id) -> Id {
        self.compute(Op::ConvertPtrToU, &[pointer])
    }

    /// `base + index * stride`.
    pub fn element(&mut self, base: Id, index: Id, stride: u64) -> Id {
        let stride = self.number(stride);
        let offset = self.compute(Op::IMul, &[index, stride]);
        self.compute(Op::IAdd, &[base, offset])
    }

    fn pointer(&mut self, base: Id, word: u64) -> Id {
        let offset = self.number(word * 8);
        let address = if word == 0 { base } else { self.compute(Op::IAdd, &[base, offset]) };
        self.value(Op::ConvertUToPtr, self.to_long, &[address])
    }

    /// Loads a word of the struct at the address `base`.
    pub fn load(&mut self, base: Id, word: u64, access: MemoryAccess) -> Id {
        let (pointer, result) = (self.pointer(base, word), self.patch.new_id());
        let access = access | MemoryAccess::ALIGNED;
        self.code.push(Op::Load, &[self.long.0, result.0, pointer.0, access.bits(), 8]);
        result
    }

    /// Volatile, so that no optimiser holds a count back in a register, or merges those of a loop with `ivdep`.
    pub fn store(&mut self, base: Id, word: u64, value: Id) {
        let pointer = self.pointer(base, word);
        let access = MemoryAccess::VOLATILE | MemoryAccess::ALIGNED;
        self.code.push(Op::Store, &[pointer.0, value.0, access.bits(), 8]);
    }

    /// Opens a function, and returns its parameters.
    pub fn begin_function(&mut self, id: Id, result: Id, control: FunctionControl, types: &[Id]) -> Vec<Id> {
        let parts: Vec<_> = [result].iter().chain(types).map(|part| part.0).collect();
        let function_type = self.patch.type_id(Op::TypeFunction, &parts);
        self.code.push(Op::Function, &[result.0, id.0, control.bits(), function_type.0]);
        types.iter().map(|&type_id| self.value(Op::FunctionParameter, type_id, &[])).collect()
    }
}
