//! The values of instructions and constants.

use super::Tracer;
use super::value::Value;
use crate::analysis::report::number::Number;
use crate::flow::calls;
use crate::source::place::{Place, Storage};
use crate::words::{Id, Instruction, Offset, grammar};
use spirv::Op;
use std::collections::hash_map::Entry;

impl<'a> Tracer<'a> {
    pub(super) fn step(&mut self, instruction: Instruction<'a>, op: Op) {
        match op {
            Op::NoLine | Op::Label | Op::Branch | Op::BranchConditional | Op::Return => {}
            Op::FunctionParameter if self.pass == 0 => self.return_slot(instruction),
            Op::Function | Op::FunctionParameter | Op::LifetimeStart | Op::LifetimeStop => {}
            Op::Variable | Op::UntypedVariableKHR if self.pass > 0 => {}
            Op::Variable | Op::UntypedVariableKHR => {
                let variable = self.variable(instruction, false);
                self.define(instruction, variable);
            }
            Op::Phi => self.phi(instruction),
            _ => match self.compute(instruction, op, 2) {
                Some(value) => self.define(instruction, value),
                None => self.access(instruction, op),
            },
        }
    }

    /// The result of an instruction that touches no memory, given where its operands start.
    fn compute(&mut self, instruction: Instruction, op: Op, first: usize) -> Option<Value> {
        let width = || self.width(instruction.id(0)?);
        Some(match op {
            Op::Select => {
                let (mut value, other) =
                    (self.operand(instruction, first + 1), self.operand(instruction, first + 2));
                value.absorb(other, false, &mut self.heap.escaping);
                value
            }
            Op::SConvert | Op::UConvert => {
                let from =
                    instruction.id(first).and_then(|id| self.width(self.module.definition(id)?.id(0)?));
                let (widths, number) = (from.zip(width()), self.number(instruction, first));
                Value::Number(widths.map_or(Number::ANY, |(from, to)| {
                    if op == Op::UConvert { number.unsigned(from) } else { number }.wrapped(to)
                }))
            }
            Op::SNegate
            | Op::Not
            | Op::IAdd
            | Op::ISub
            | Op::IMul
            | Op::SDiv
            | Op::UDiv
            | Op::SRem
            | Op::SMod
            | Op::UMod
            | Op::BitwiseAnd
            | Op::BitwiseOr
            | Op::BitwiseXor
            | Op::ShiftLeftLogical
            | Op::ShiftRightLogical
            | Op::ShiftRightArithmetic => {
                let (width, a, b) =
                    (width(), self.number(instruction, first), self.number(instruction, first + 1));
                Value::Number(width.map_or(Number::ANY, |width| Number::compute(op, a, b, width)))
            }
            // Comparing addresses gives none of them away.
            Op::PtrEqual
            | Op::PtrNotEqual
            | Op::PtrDiff
            | Op::IEqual
            | Op::INotEqual
            | Op::ULessThan
            | Op::ULessThanEqual
            | Op::UGreaterThan
            | Op::UGreaterThanEqual => Value::UNKNOWN,
            Op::ConvertPtrToU | Op::ConvertUToPtr | Op::FPGARegALTERA => self.operand(instruction, first),
            _ if grammar::is_cast(op) => self.operand(instruction, first),
            _ => self.chain(instruction, first, grammar::chain_has_element(op)?),
        })
    }

    /// The bits of an integer type that a [`Number`] can hold.
    fn width(&self, type_id: Id) -> Option<u32> {
        self.module.definition_as(type_id, Op::TypeInt)?.operand(1).filter(|width| (1..=64).contains(width))
    }

    fn phi(&mut self, phi: Instruction) {
        let mut merged = self.frames.get(phi.at).cloned();
        for incoming in phi.ids(2).step_by(2) {
            if self.module.index.definitions.get(incoming).is_some_and(|at| self.must_wait_for(at)) {
                continue;
            }
            let widen = self.widens() || self.stepped(incoming).is_some_and(|from| from.at == phi.at);
            let value = self.value(incoming);
            Value::gather(&mut merged, value, widen, &mut self.heap.escaping);
        }
        self.define(phi, self.if_trusted(merged));
    }

    /// What `id` is one step on from. Spotting a loop counter this way saves passes, during which
    /// the values that depend on it would seem to grow without end too.
    pub(super) fn stepped(&self, id: Id) -> Option<Instruction<'a>> {
        let step = self.module.definition(id)?;
        let steps = [Op::IAdd, Op::ISub, Op::PtrAccessChain, Op::InBoundsPtrAccessChain];
        self.module.definition(step.id(2).filter(|_| steps.iter().any(|&op| step.is(op)))?)
    }

    /// An annotated local that its function returns is a memory, and the caller's variable too.
    fn return_slot(&mut self, parameter: Instruction) {
        let place = parameter.id(1).map(Place::Variable).filter(|&place| self.catalog.is_annotated(place));
        if let Some(place) = place {
            let mut address = self.frames.get(parameter.at).cloned().unwrap_or(Value::UNKNOWN);
            address.absorb(self.heap.allocate(place, true, false), false, &mut self.heap.escaping);
            self.define(parameter, address);
        }
    }

    fn variable(&mut self, variable: Instruction, is_global: bool) -> Value {
        let Some(id) = variable.id(1) else { return Value::UNKNOWN };
        if is_global && self.module.storage(id) == Storage::Interface {
            return Value::outside();
        }
        let address = self.heap.allocate(Place::Variable(id), self.catalog.may_be_memory(id), is_global);
        if let Some(initializer) = variable.id(if variable.is(Op::Variable) { 3 } else { 4 }) {
            let (value, size) = (self.value(initializer), self.pointee_size(id));
            self.heap.store(&address.clone().into_pointer(), size, &value, false);
        }
        address
    }

    pub(super) fn operand(&mut self, instruction: Instruction, position: usize) -> Value {
        instruction.id(position).map_or(Value::UNKNOWN, |id| self.value(id))
    }

    /// An operand as an integer. Arithmetic on an address loses track of it.
    pub(super) fn number(&mut self, instruction: Instruction, position: usize) -> Number {
        let Some(id) = instruction.id(position) else { return Number::ANY };
        if let Value::Number(number) = self.known(id) {
            return *number;
        }
        self.lose(id);
        Number::ANY
    }

    /// Whether the instruction at `at` has yet to run for the first time, which takes one more pass.
    fn must_wait_for(&mut self, at: Offset) -> bool {
        let is_ahead = self.pass == 0 && at >= self.position && self.frames.holds(at);
        self.is_stale |= is_ahead;
        is_ahead
    }

    pub(super) fn value(&mut self, id: Id) -> Value {
        self.known(id).clone()
    }

    #[inline]
    pub(super) fn known(&mut self, id: Id) -> &Value {
        static UNKNOWN: Value = Value::UNKNOWN;
        let Some(at) = self.module.index.definitions.get(id) else { return &UNKNOWN };
        if !self.frames.holds(at) {
            return self.known_global(id, at);
        }
        if self.must_wait_for(at) { &UNKNOWN } else { self.frames.get(at).unwrap_or(&UNKNOWN) }
    }

    fn known_global(&mut self, id: Id, at: Offset) -> &Value {
        if !self.globals.contains_key(&id) {
            self.evaluate_global(self.module.instruction(at), id);
        }
        &self.globals[&id]
    }

    /// Evaluates the parts of a constant before the whole, without recursion.
    fn evaluate_global(&mut self, definition: Instruction<'a>, id: Id) {
        let mut pending = vec![(id, definition, false)];
        while let Some((id, definition, has_parts)) = pending.pop() {
            if has_parts {
                let value = self.global(definition);
                self.globals.insert(id, value);
            } else if let Entry::Vacant(entry) = self.globals.entry(id) {
                // This ends the walk if the constant contains itself.
                entry.insert(Value::UNKNOWN);
                pending.push((id, definition, true));
                let parts =
                    parts(definition).filter_map(|part| Some((part, self.module.definition(part)?, false)));
                pending.extend(parts.filter(|(_, part, _)| !part.is(Op::Constant)));
            }
        }
    }

    fn integer(&self, constant: Instruction) -> Option<Number> {
        let (bits, width) = (self.module.constant(constant.id(1)?)?, self.width(constant.id(0)?)?);
        Some(Number::exactly(bits as i64).wrapped(width))
    }

    fn global(&mut self, definition: Instruction) -> Value {
        let Some(op) = definition.op() else { return Value::UNKNOWN };
        let computed = match op {
            Op::Variable | Op::UntypedVariableKHR => Some(self.variable(definition, true)),
            Op::Constant => self.integer(definition).map(Value::Number),
            Op::ConstantNull => Some(Value::Number(Number::ZERO)),
            Op::SpecConstantOp => {
                grammar::operation(definition).and_then(|(op, first)| self.compute(definition, op, first))
            }
            Op::Function | Op::ConstantFunctionPointerINTEL => {
                self.address_taken.extend(definition.id(1).and_then(|id| calls::function(self.module, id)));
                None
            }
            _ => None,
        };
        computed.unwrap_or_else(|| {
            let held = parts(definition).filter_map(|part| self.globals.get(&part));
            held.for_each(|part| self.heap.escape(part));
            Value::UNKNOWN
        })
    }
}

/// The ids that a constant or a global variable is made from.
fn parts(definition: Instruction<'_>) -> impl Iterator<Item = Id> {
    definition.ids(match definition.op() {
        Some(Op::ConstantComposite | Op::SpecConstantComposite) => 2,
        Some(Op::Variable | Op::SpecConstantOp) => 3,
        Some(Op::UntypedVariableKHR) => 4,
        _ => definition.tail(0).len(),
    })
}
