//! Accesses that move bytes from one place to another: copies, and the packets of pipes.

use super::Machine;
use super::accesses::Global;
use super::contents::Place;
use crate::predict::graph::access::{Cause, Direction, SMALL_BYTES};
use crate::predict::graph::node::{NodeId, Operation, Target};
use crate::predict::unfold::builder::Manner;
use crate::predict::unfold::code::Transfer;
use crate::predict::unfold::symbols::Int;
use crate::predict::unfold::values::{Datum, Kind, Object, Pointer, Source, Value};
use crate::translate::words::Id;
use spirv::Op;

impl Machine<'_> {
    pub fn copy(&mut self, to: Datum, from: Datum, size: Option<u64>, manner: Manner) {
        if manner == Manner::Copy && self.leave_out_copy(to.value, from.value, size).is_some() {
            return;
        }
        let datum = self.load(from, Transfer { size, manner }, Kind::Bytes);
        let manner = match datum.value {
            Value::Bytes { source: Source::Constant(id), .. } if self.is_all_zeros(id) => Manner::Zeros,
            Value::Bytes { source: Source::Constant(_), .. } => Manner::Initialiser,
            _ => manner,
        };
        self.store(to, Transfer { size, manner }, datum);
    }

    fn is_all_zeros(&self, constant: Id) -> bool {
        self.program.module.definition_as(constant, Op::ConstantNull).is_some()
    }

    /// Sets `size` bytes to the value of one.
    pub fn fill(&mut self, to: Datum, byte: Datum, size: Option<u64>) {
        let filled = self.values.unknown_bytes().from(byte.node);
        self.store(to, Transfer { size, manner: Manner::Fill }, filled);
    }

    /// The optimiser reads a constant table itself, in place of the temporary that passes it by value.
    fn leave_out_copy(&mut self, to: Value, from: Value, size: Option<u64>) -> Option<()> {
        let (Value::Pointer(to), Value::Pointer(table)) = (to, from) else { return None };
        let (Object::Local(local), Object::Global(variable)) = (to.object, table.object) else { return None };
        let copy = self.stack.followed(local)?.local;
        let is_whole = to.offset == Int::ZERO && size == Some(copy.size) && copy.size > SMALL_BYTES;
        let Global { source: Some(Source::Constant(_)), instance: Some(_) } = self.global(variable) else {
            return None;
        };
        if !is_whole || !self.program.module.is_compiler_generated(copy.variable?) {
            return None;
        }
        self.stand_in(local, table);
        Some(())
    }

    /// Makes a local hold what `original` points at, with no access of its own.
    pub fn stand_in(&mut self, local: u32, original: Pointer) {
        let size = self.stack.locals[local as usize].local.size;
        let datum = self.read(
            Place { pointer: original, address: NodeId::CONSTANT, is_certain: true },
            Some(size),
            Kind::Bytes,
        );
        self.stack.locals[local as usize].original = self.memory_of(original).map(|(_, pointer)| pointer);
        self.write_local(local, 0..size, datum);
    }

    pub fn touch(&mut self, pointer: Datum, direction: Direction, size: Option<u64>) {
        let transfer = Transfer { size, manner: Manner::Copy };
        if direction == Direction::Load {
            let sent = self.load(pointer, transfer, Kind::Bytes);
            self.effect(Operation::Effect, Kind::Bytes, &[sent], Cause::Stored);
        } else {
            let received = self.effect(Operation::Effect, Kind::Bytes, &[], Cause::Stored);
            self.store(pointer, transfer, received);
        }
    }

    /// Gives the node of the access to the pipe.
    pub fn pipe(&mut self, pipe: Datum, direction: Direction, packet: Datum, size: Option<u64>) -> NodeId {
        let target = match pipe.value {
            Value::Pointer(Pointer { object: Object::Global(storage), .. }) => {
                Target::Pipe(self.builder.pipe(storage, size))
            }
            _ => Target::Unknown,
        };
        // The kernel at the other end may have stored anything meanwhile.
        self.clobber_off_chip();
        let transfer = Transfer { size, manner: Manner::Copy };
        if direction == Direction::Store {
            let sent = self.load(packet, transfer, Kind::Bytes);
            self.values.escape(sent.value, Cause::Stored);
            return self.add_access(target, pipe.node, size, Some(sent), false);
        }
        let node = self.add_access(target, pipe.node, size, None, false);
        let received = self.values.unknown_bytes().from(node);
        self.store(packet, transfer, received);
        node
    }
}
