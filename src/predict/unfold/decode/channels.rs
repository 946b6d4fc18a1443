//! The channels of OpenCL C, which reach SPIR-V as calls to functions without a body.

use super::decoder::Decoder;
use crate::predict::graph::access::Direction;
use crate::predict::unfold::code::{Action, Operand, Transfer};
use crate::predict::unfold::values::Kind;
use crate::translate::words::{Id, Instruction};
use spirv::Op;

const FUNCTIONS: [(&str, Direction); 4] = [
    ("_Z18read_channel_intel", Direction::Load),
    ("_Z21read_channel_nb_intel", Direction::Load),
    ("_Z19write_channel_intel", Direction::Store),
    ("_Z22write_channel_nb_intel", Direction::Store),
];

impl Decoder<'_> {
    /// Decodes the load of a channel, or a call that uses one. `None` if it is neither.
    pub fn channel(&mut self, instruction: Instruction, op: Op) -> Option<()> {
        if op == Op::Load {
            return self.is_channel(instruction).then(|| {
                let address = self.operand_at(instruction, 2);
                self.alias(instruction, address);
            });
        }
        let mut arguments = instruction.ids(3);
        let is_channel = |id: Id| self.module.definition(id).is_some_and(|it| self.is_channel(it));
        // A struct is returned through a pointer that comes before the channel.
        let returned_through = instruction.id(3).filter(|&first| !is_channel(first));
        let channel = arguments.nth(returned_through.is_some().into()).filter(|&id| is_channel(id))?;
        let symbol = self.module.symbol(instruction.id(2)?)?;
        let &(_, direction) = FUNCTIONS.iter().find(|(name, _)| symbol.starts_with(name.as_bytes()))?;
        let pipe = self.operand(channel);
        match direction {
            Direction::Load => self.read_channel(instruction, pipe, returned_through, arguments.next()),
            Direction::Store => self.write_channel(instruction, pipe, arguments.next()?),
        }
        Some(())
    }

    /// The translator has no type for a channel, and leaves its id undefined.
    fn is_channel(&self, value: Instruction) -> bool {
        value.is(Op::Load) && value.id(0).is_some_and(|type_id| self.module.definition(type_id).is_none())
    }

    fn read_channel(&mut self, call: Instruction, pipe: Operand, through: Option<Id>, flag: Option<Id>) {
        let result = self.result_type(call);
        let slot = self.slot(result);
        let (packet, size) = match through {
            Some(pointer) => (self.operand(pointer), self.pointee_size(Some(pointer))),
            None => (Operand::Local(slot), self.size(result.size)),
        };
        let action = Action::Pipe { kind: Kind::Int(8), pipe, direction: Direction::Load, packet, size };
        let succeeded = self.computed(result, action);
        if let Some(flag) = flag {
            let to = self.operand(flag);
            self.push(Action::Store { to, value: succeeded, transfer: Transfer::plain(1) });
        }
        self.define(
            call,
            Action::Load { kind: result.kind, from: Operand::Local(slot), transfer: self.whole(slot) },
        );
    }

    fn write_channel(&mut self, call: Instruction, pipe: Operand, data: Id) {
        let (sent, value) = (self.type_of(Some(data)), self.operand(data));
        let (packet, size) = if self.module.is_pointer(data) {
            (value, self.pointee_size(Some(data)))
        } else {
            let slot = self.slot(sent);
            self.push(Action::Store { to: Operand::Local(slot), value, transfer: self.whole(slot) });
            (Operand::Local(slot), self.size(sent.size))
        };
        let kind = self.result_type(call).kind;
        self.define(call, Action::Pipe { kind, pipe, direction: Direction::Store, packet, size });
    }
}
