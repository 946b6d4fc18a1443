//! Small modules, written instruction by instruction.

use crate::support::raw::{Raw, USER_SEMANTIC, string};
use spirv::{Op, StorageClass};
use std::collections::HashMap;

type Instructions = Vec<(u32, Vec<u32>)>;

pub const UNROLL: &[u32] = &[0x1];
pub const UNROLL_BY: u32 = 0x100;

#[derive(Clone, Copy)]
pub struct Repeat<'a> {
    pub first: u32,
    pub bound: u32,
    pub step: u32,
    pub control: &'a [u32],
    pub has_phi: bool,
}

#[derive(Default)]
pub struct Builder {
    entry_points: Instructions,
    names: Instructions,
    decorations: Instructions,
    globals: Instructions,
    code: Instructions,
    interned: HashMap<(Op, Vec<u32>), u32>,
    last_id: u32,
}

impl Builder {
    /// Inside a kernel, with an integer argument of which nothing is known.
    pub fn in_kernel() -> (Self, u32) {
        let mut b = Self::default();
        let unknown = b.kernel("main");
        (b, unknown)
    }

    pub fn id(&mut self) -> u32 {
        self.last_id += 1;
        self.last_id
    }

    /// A type, or with `typed` a constant, made once.
    fn intern(&mut self, op: Op, typed: &[u32], operands: &[u32]) -> u32 {
        let key = (op, [typed, operands].concat());
        if !self.interned.contains_key(&key) {
            let id = self.id();
            self.globals.push((op as u32, [typed, &[id], operands].concat()));
            self.interned.insert(key.clone(), id);
        }
        self.interned[&key]
    }

    pub fn integer(&mut self, width: u32) -> u32 {
        self.intern(Op::TypeInt, &[], &[width, 0])
    }

    pub fn int(&mut self) -> u32 {
        self.integer(32)
    }

    pub fn constant_of(&mut self, width: u32, value: u64) -> u32 {
        let (integer, words) = (self.integer(width), [value as u32, (value >> 32) as u32]);
        self.intern(Op::Constant, &[integer], &words[..width.div_ceil(32) as usize])
    }

    pub fn constant(&mut self, value: u32) -> u32 {
        self.constant_of(32, value.into())
    }

    pub fn condition(&mut self) -> u32 {
        let boolean = self.intern(Op::TypeBool, &[], &[]);
        self.intern(Op::Undef, &[boolean], &[])
    }

    pub fn array_of(&mut self, element: u32, dimensions: &[u32]) -> u32 {
        dimensions.iter().rev().fold(element, |element, &length| {
            let length = self.constant(length);
            self.intern(Op::TypeArray, &[], &[element, length])
        })
    }

    pub fn structure(&mut self, members: &[u32]) -> u32 {
        self.intern(Op::TypeStruct, &[], members)
    }

    pub fn pointer(&mut self, pointee: u32) -> u32 {
        self.intern(Op::TypePointer, &[], &[StorageClass::Function as u32, pointee])
    }

    pub fn int_pointer(&mut self) -> u32 {
        let int = self.int();
        self.pointer(int)
    }

    pub fn name(&mut self, id: u32, name: &str) {
        self.names.push((Op::Name as u32, [vec![id], string(name)].concat()));
    }

    pub fn annotate(&mut self, id: u32, text: &str) {
        self.decorations.push((Op::Decorate as u32, [vec![id, USER_SEMANTIC], string(text)].concat()));
    }

    pub fn annotate_member(&mut self, structure: u32, index: u32, name: &str, text: &str) {
        self.names.push((Op::MemberName as u32, [vec![structure, index], string(name)].concat()));
        self.decorations.push((
            Op::MemberDecorate as u32,
            [vec![structure, index, USER_SEMANTIC], string(text)].concat(),
        ));
    }

    pub fn decorate(&mut self, id: u32, decoration: u32) {
        self.decorations.push((Op::Decorate as u32, vec![id, decoration]));
    }

    pub fn push(&mut self, op: Op, operands: &[u32]) {
        self.push_opcode(op as u32, operands);
    }

    pub fn push_opcode(&mut self, opcode: u32, operands: &[u32]) {
        self.code.push((opcode, operands.to_vec()));
    }

    pub fn value(&mut self, op: Op, result_type: u32, operands: &[u32]) -> u32 {
        let id = self.id();
        self.push(op, &[&[result_type, id], operands].concat());
        id
    }

    /// `value op constant`, in 32 bits.
    pub fn arithmetic(&mut self, op: Op, value: u32, constant: u32) -> u32 {
        let (int, constant) = (self.int(), self.constant(constant));
        self.value(op, int, &[value, constant])
    }

    pub fn local(&mut self, pointee: u32) -> u32 {
        let pointer = self.pointer(pointee);
        self.value(Op::Variable, pointer, &[StorageClass::Function as u32])
    }

    /// A local array of 32-bit integers.
    pub fn array(&mut self, name: &str, dimensions: &[u32], attributes: &str) -> u32 {
        let int = self.int();
        let array = self.array_of(int, dimensions);
        let variable = self.local(array);
        self.name(variable, name);
        if !attributes.is_empty() {
            self.annotate(variable, attributes);
        }
        variable
    }

    pub fn work_group_array(&mut self, name: &str, length: u32, attributes: &str) -> u32 {
        let (int, class) = (self.int(), StorageClass::Workgroup as u32);
        let array = self.array_of(int, &[length]);
        let pointer = self.intern(Op::TypePointer, &[], &[class, array]);
        let variable = self.id();
        self.globals.push((Op::Variable as u32, vec![pointer, variable, class]));
        self.name(variable, name);
        self.annotate(variable, attributes);
        variable
    }

    /// A pointer to one integer.
    pub fn element(&mut self, base: u32, indexes: &[u32]) -> u32 {
        let pointer = self.int_pointer();
        self.value(Op::AccessChain, pointer, &[&[base], indexes].concat())
    }

    pub fn element_at(&mut self, base: u32, index: u32) -> u32 {
        let index = self.constant(index);
        self.element(base, &[index])
    }

    pub fn load(&mut self, pointer: u32) -> u32 {
        let int = self.int();
        self.value(Op::Load, int, &[pointer])
    }

    pub fn store(&mut self, pointer: u32, value: u32) {
        self.push(Op::Store, &[pointer, value]);
    }

    /// Opens a function that takes one value and returns one of the same type. Gives its parameter.
    pub fn function(&mut self, id: u32, parameter_type: u32) -> u32 {
        let signature = self.intern(Op::TypeFunction, &[], &[parameter_type, parameter_type]);
        self.push(Op::Function, &[parameter_type, id, 0, signature]);
        let parameter = self.value(Op::FunctionParameter, parameter_type, &[]);
        self.label();
        parameter
    }

    pub fn label(&mut self) -> u32 {
        let label = self.id();
        self.push(Op::Label, &[label]);
        label
    }

    /// Ends the block with a branch to a new one, and gives its label.
    pub fn next_block(&mut self) -> u32 {
        let label = self.id();
        self.push(Op::Branch, &[label]);
        self.push(Op::Label, &[label]);
        label
    }

    pub fn compare(&mut self, op: Op, a: u32, b: u32) -> u32 {
        let boolean = self.intern(Op::TypeBool, &[], &[]);
        self.value(op, boolean, &[a, b])
    }

    /// `if (condition) arm(true) else arm(false)`
    pub fn branch(&mut self, condition: u32, mut arm: impl FnMut(&mut Self, bool)) {
        let (then, otherwise, end) = (self.id(), self.id(), self.id());
        self.push(Op::BranchConditional, &[condition, then, otherwise]);
        for (label, holds) in [(then, true), (otherwise, false)] {
            self.push(Op::Label, &[label]);
            arm(self, holds);
            self.push(Op::Branch, &[end]);
        }
        self.push(Op::Label, &[end]);
    }

    /// `for (i = first; i < bound; i += step) body(i)`, with the counter in a stack slot or in a phi.
    /// `control` is the loop control's mask and operands, if it has one.
    pub fn repeat(&mut self, it: Repeat, body: impl FnOnce(&mut Self, u32)) {
        let (int, [inside, latch, end, next]) = (self.int(), [(); 4].map(|()| self.id()));
        let slot = self.local(int);
        self.store(slot, it.first);
        let (before, header) = (self.next_block(), self.next_block());
        let counter = if it.has_phi {
            self.value(Op::Phi, int, &[it.first, before, next, latch])
        } else {
            self.load(slot)
        };
        let goes_on = self.compare(Op::SLessThan, counter, it.bound);
        if !it.control.is_empty() {
            self.push(Op::LoopMerge, &[&[end, latch], it.control].concat());
        }
        self.push(Op::BranchConditional, &[goes_on, inside, end]);
        self.push(Op::Label, &[inside]);
        body(self, counter);
        self.push(Op::Branch, &[latch]);
        self.push(Op::Label, &[latch]);
        let step = self.constant(it.step);
        self.push(Op::IAdd, &[int, next, counter, step]);
        self.store(slot, next);
        self.push(Op::Branch, &[header]);
        self.push(Op::Label, &[end]);
    }

    /// `for (i = 0; i < bound; i++)`
    pub fn up_to(&mut self, bound: u32, control: &[u32], body: impl FnOnce(&mut Self, u32)) {
        let first = self.constant(0);
        self.repeat(Repeat { first, bound, step: 1, control, has_phi: false }, body);
    }

    /// An integer that is related to no other.
    pub fn unknown(&mut self) -> u32 {
        let int = self.int();
        self.value(Op::Undef, int, &[])
    }

    pub fn kernel(&mut self, name: &str) -> u32 {
        let (id, int) = (self.id(), self.int());
        self.entry_points.push((Op::EntryPoint as u32, [vec![6, id], string(name)].concat()));
        self.function(id, int)
    }

    /// Opens a kernel that takes a buffer of integers off the chip, and gives that.
    pub fn kernel_with_buffer(&mut self, name: &str) -> u32 {
        let (id, int) = (self.id(), self.int());
        let buffer = self.intern(Op::TypePointer, &[], &[StorageClass::CrossWorkgroup as u32, int]);
        self.entry_points.push((Op::EntryPoint as u32, [vec![6, id], string(name)].concat()));
        self.function(id, buffer)
    }

    pub fn end(&mut self, result: Option<u32>) {
        self.push(if result.is_some() { Op::ReturnValue } else { Op::Return }, result.as_slice());
        self.push(Op::FunctionEnd, &[]);
    }

    /// Ends the open function, and the module.
    pub fn finish(mut self) -> Vec<u8> {
        if self.code.last().is_some_and(|&(op, _)| op != Op::FunctionEnd as u32) {
            self.end(None);
        }
        let mut raw = Raw::kernel();
        raw.header[3] = self.last_id + 1;
        raw.instructions.extend(
            [self.entry_points, self.names, self.decorations, self.globals, self.code].into_iter().flatten(),
        );
        raw.bytes()
    }
}
