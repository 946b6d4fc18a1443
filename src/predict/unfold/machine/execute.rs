//! The steps within a block.

use super::Machine;
use super::contents::Place;
use crate::predict::graph::access::Cause;
use crate::predict::graph::node::{NodeId, Numeric, Opcode, Operation};
use crate::predict::unfold::builder::Manner;
use crate::predict::unfold::code::{Action, Move, Operand, Transfer};
use crate::predict::unfold::stack::{Allocated, Frame};
use crate::predict::unfold::state::Cells;
use crate::predict::unfold::symbols::Int;
use crate::predict::unfold::symbols::fold::{fold, is_comparison, signed_form, unsigned, wrap_wide};
use crate::predict::unfold::types::Type;
use crate::predict::unfold::values::{Datum, Inputs, Junction, Kind, Object, Pointer, Reach, Value};
use smallvec::SmallVec;
use spirv::Op;

impl<'a> Machine<'a> {
    #[inline]
    pub fn execute(&mut self, frame: Frame<'a>, action: &Action) -> Datum {
        let get = |operand| self.stack.get(frame, operand);
        match *action {
            Action::Load { kind, from: Operand::Local(local), transfer }
                if self.is_scalar(frame, local, transfer) =>
            {
                return self.read(Place::of_local(frame.first_local + local), transfer.size, kind);
            }
            Action::Store { to: Operand::Local(local), value, transfer }
                if self.is_scalar(frame, local, transfer) =>
            {
                self.write(Place::of_local(frame.first_local + local), transfer.size, get(value));
            }
            Action::Load { kind, from, transfer } => return self.load(get(from), transfer, kind),
            Action::Cast { kind, value } => {
                return self.values.taken_for(self.here.position(), kind, get(value));
            }
            Action::Store { to, value, transfer } => self.store(get(to), transfer, get(value)),
            Action::Chain { base, ref moves } => return self.chain(frame, get(base), moves),
            Action::Compute { op, width, a, b } => {
                let (a, b) = (get(a), get(b));
                let result = self.compute(op, width, a.value, b.value);
                return self.on_integers(result, op, width, &[a, b]);
            }
            Action::Convert { is_signed, from, to, a } => {
                let (a, op) = (get(a), if is_signed { Op::SConvert } else { Op::UConvert });
                let result = self.convert(is_signed, from, to, a.value);
                return self.on_integers(result, op, from, &[a]);
            }
            Action::Select { kind, size, condition, a, b } => {
                return self.select(kind, size, [condition, a, b].map(get));
            }
            Action::Pure { kind, opcode, numeric, signature, ref operands } => {
                let operands: SmallVec<[Datum; 3]> = operands.iter().copied().map(get).collect();
                return self.pure(kind, opcode, numeric, signature, &operands);
            }
            Action::Extract { kind, whole, part } => {
                let cells = self.values.cells_of(get(part.value), whole);
                let datum = self.values.value_in(&cells, &(part.offset..part.offset + part.size));
                return self.values.taken_for(self.here.position(), kind, datum);
            }
            Action::Compose(ref parts) => {
                let mut cells = Cells::new();
                for part in parts {
                    self.values.put(
                        &mut cells,
                        part.offset..part.offset + part.size,
                        self.stack.get(frame, part.value),
                    );
                }
                return Datum::constant(self.values.aggregate(cells));
            }
            Action::Copy { to, from, size, manner } => {
                self.copy(get(to), get(from), byte_count(get(size)), manner)
            }
            Action::Touch { pointer, direction, size } => {
                self.touch(get(pointer), direction, byte_count(get(size)))
            }
            Action::Pipe { kind, pipe, direction, packet, size } => {
                let node = self.pipe(get(pipe), direction, get(packet), byte_count(get(size)));
                return self.values.unknown(kind).from(node);
            }
            Action::Call { kind, function, ref arguments } => {
                let arguments: SmallVec<[Datum; 4]> = arguments.iter().copied().map(get).collect();
                return self.call(function, &arguments, kind);
            }
            Action::CopyArgument { pointer, copy } => return self.copy_argument(get(pointer), copy),
            Action::Adopt { parameter, variable } => self.adopt(get(parameter).value, variable),
            Action::StartTask { function } => self.add_task(frame, function),
            Action::UseTask { kind, direction, function, ref operands } => {
                let operands: Vec<_> = operands.iter().copied().map(get).collect();
                return self.use_task(frame, direction, function, operands, kind);
            }
            Action::Effect { kind, ref operands } => {
                let operands: Vec<_> = operands.iter().copied().map(get).collect();
                return self.effect(Operation::Effect, kind, &operands, Cause::Unfollowed);
            }
            Action::LifetimeStart(local) => {
                self.state.clear(frame.first_local + local);
                let birth = self.birth();
                let allocated = &mut self.stack.locals[(frame.first_local + local) as usize];
                *allocated = Allocated { birth, original: None, instance: None, ..*allocated };
            }
            Action::LifetimeStop(local) => _ = self.state.clear(frame.first_local + local),
            Action::Barrier => {
                self.findings.has_work_items = true;
                self.here.when.region = self.values.symbols.new_name();
                self.effect(Operation::Effect, Kind::Bytes, &[], Cause::Unfollowed);
            }
            Action::Opaque { kind, ref operands } => {
                let operands: Vec<_> = operands.iter().copied().map(get).collect();
                return self.opaque(kind, &operands, Cause::Unfollowed);
            }
            Action::Unmodelled { kind, ref operands } => {
                let operands: Vec<_> = operands.iter().copied().map(get).collect();
                operands.iter().for_each(|operand| self.cast_doubt_on(operand.value, Cause::Unmodelled));
                return self.opaque(kind, &operands, Cause::Unmodelled);
            }
        }
        Datum::UNDEFINED
    }

    /// Whether a load or store that names a local is no access, as most in unoptimised code are not.
    #[inline]
    fn is_scalar(&self, frame: Frame, local: u32, transfer: Transfer) -> bool {
        let local = frame.first_local + local;
        transfer.manner == Manner::Plain && self.stack.followed(local).is_some() && !self.is_memory(local)
    }

    /// The result of code that is not followed.
    pub fn opaque(&mut self, kind: Kind, operands: &[Datum], cause: Cause) -> Datum {
        self.effect(Operation::Unknown, kind, operands, cause)
    }

    /// The result of an operation that may change what is off the chip, and lets its operands escape.
    pub fn effect(&mut self, operation: Operation, kind: Kind, operands: &[Datum], cause: Cause) -> Datum {
        let inputs = self.consume(operands, cause);
        self.clobber_off_chip();
        self.lessons.note_heavy();
        let result =
            if kind == Kind::Pointer { Value::Foreign(Reach::Untraced) } else { self.values.unknown(kind) };
        result.from(self.values.nodes.add(self.here.position(), operation, &inputs))
    }

    /// The nodes of operands whose values are not followed any further.
    fn consume(&mut self, operands: &[Datum], cause: Cause) -> Inputs {
        let mut inputs = Inputs::new();
        for &operand in operands {
            self.values.escape(operand.value, cause);
            self.values.add_inputs(&mut inputs, operand);
        }
        inputs
    }

    fn pure(
        &mut self,
        kind: Kind,
        opcode: Opcode,
        numeric: Numeric,
        signature: u64,
        operands: &[Datum],
    ) -> Datum {
        operands.iter().for_each(|operand| self.values.escape(operand.value, Cause::Unfollowed));
        let digest = self.values.digest(signature, operands.iter().map(|operand| operand.value));
        let result = if kind == Kind::Pointer {
            Value::Foreign(Reach::Untraced)
        } else {
            self.values.value_as(kind, digest)
        };
        self.lessons.note_heavy();
        let operation = Operation::Compute(opcode, numeric);
        let node = self.values.operation(self.here.position(), operation, operands, numeric.bits.into());
        self.values.note_operator(node, operands, digest);
        result.from(node)
    }

    #[inline]
    fn on_integers(&mut self, result: Value, op: Op, width: u32, operands: &[Datum]) -> Datum {
        if result.constant().is_some() {
            return Datum::constant(result);
        }
        result.from(self.values.on_integers(self.here.position(), op, width, operands, result))
    }

    fn compute(&mut self, op: Op, width: u32, a: Value, b: Value) -> Value {
        let values = &mut self.values;
        let is_variable = |it: Pointer| !matches!(it.object, Object::Buffer(_));
        let (a, b) = match (a, b) {
            _ if width > 64 => return self.compute_wide(op, width, a, b),
            (Value::Pointer(a), Value::Pointer(b))
                if a.object == b.object && (is_comparison(op) || op == Op::ISub) =>
            {
                // No object lies across the end of the address space, so its offsets order as its addresses do.
                let op = signed_form(op).0;
                return Value::Int(values.symbols.compute(op, 64, a.offset, b.offset));
            }
            (Value::Pointer(it), Value::Int(Int::ZERO)) | (Value::Int(Int::ZERO), Value::Pointer(it))
                if is_variable(it) && matches!(op, Op::IEqual | Op::INotEqual) =>
            {
                return Value::Int(Int::constant(-i64::from(op == Op::INotEqual)));
            }
            // Comparing addresses gives none of them away.
            _ if is_comparison(op) && (a.is_pointer() || b.is_pointer()) => {
                return values.unknown(Kind::Int(1));
            }
            _ => (values.int(a, width), values.int(b, width)),
        };
        Value::Int(values.symbols.compute(op, width, a, b))
    }

    fn compute_wide(&mut self, op: Op, width: u32, a: Value, b: Value) -> Value {
        let result = if is_comparison(op) { 1 } else { width };
        match a.constant().zip(b.constant()).and_then(|(a, b)| fold(op, width, a, b)) {
            Some(constant) => Value::integer(constant, result),
            None => {
                let digest = self.values.digest((op, width), [a, b]);
                self.values.value_as(Type::integer_kind(result), digest)
            }
        }
    }

    fn convert(&mut self, is_signed: bool, from: u32, to: u32, a: Value) -> Value {
        if from.max(to) <= 64 {
            let a = self.values.int(a, from);
            return Value::Int(self.values.symbols.convert(is_signed, from, to, a));
        }
        let extended =
            |constant| if is_signed || to < from { Some(constant) } else { unsigned(constant, from) };
        match a.constant().and_then(extended) {
            Some(constant) => Value::integer(wrap_wide(constant, to), to),
            None if to <= 64 => Value::Int(self.values.int(a, to)),
            None => {
                self.values.escape(a, Cause::Unfollowed);
                self.values.digest((is_signed, from, to), [a])
            }
        }
    }

    fn select(&mut self, kind: Kind, size: u64, [selector, a, b]: [Datum; 3]) -> Datum {
        let (condition, position) = (self.values.int(selector.value, 1), self.here.position());
        match condition.value() {
            Some(0) => b,
            Some(_) => a,
            None => {
                let junction = Junction { position, condition: Some(condition), selector: selector.node };
                let either = self.values.join(junction, a, b, size);
                self.values.taken_for(position, kind, either)
            }
        }
    }

    fn chain(&mut self, frame: Frame, base: Datum, moves: &[Move]) -> Datum {
        let moved = match self.values.value_as(Kind::Pointer, base.value) {
            Value::Pointer(pointer) => Value::Pointer(self.moved(frame, pointer, moves)),
            Value::Int(_) if moves.is_empty() => base.value,
            // An offset from null is how C++ spells an address that it was given as a number.
            Value::Int(_) => Value::Foreign(Reach::Escaped),
            other => {
                let mut places = self.values.points_to(other);
                places.targets.iter_mut().for_each(|target| *target = self.moved(frame, *target, moves));
                self.values.pointer_to(places)
            }
        };
        let indexes = moves.iter().filter_map(|step| Some(self.stack.get(frame, step.index()?).node));
        let mut inputs: Inputs = indexes.filter(|&node| node != NodeId::CONSTANT).collect();
        if inputs.is_empty() {
            return moved.from(base.node);
        }
        inputs.extend(base.node.position().map(|_| base.node));
        moved.from(self.values.nodes.add(self.here.position(), Operation::Address, &inputs))
    }

    #[inline]
    fn moved(&mut self, frame: Frame, mut pointer: Pointer, moves: &[Move]) -> Pointer {
        let exact = |offset: Int| u32::try_from(offset.value()?).ok();
        let into_member = |pointer: &mut Pointer, start: u64| {
            pointer.offset = pointer.offset.offset_by(start as i64, 64);
            pointer.anchor =
                exact(pointer.offset).or_else(|| pointer.anchor?.checked_add(start.try_into().ok()?));
        };
        for &step in moves {
            let (index, width, stride) = match step {
                Move::Member(start) => {
                    into_member(&mut pointer, start);
                    continue;
                }
                Move::Unknown => {
                    (pointer.offset, pointer.anchor) = (self.values.unknown_int(64), None);
                    continue;
                }
                Move::Element { index, width, stride } => {
                    pointer.anchor = exact(pointer.offset).or(pointer.anchor);
                    (index, width, stride)
                }
                Move::Step { index, width, stride } => (index, width, stride),
            };
            let index = self.values.int(self.stack.get(frame, index).value, width);
            let symbols = &mut self.values.symbols;
            match (step, index.value()) {
                // The optimiser turns the step into a member into a count of bytes.
                (Move::Step { stride: 1, .. }, Some(bytes @ 1..)) => into_member(&mut pointer, bytes as u64),
                (_, Some(index)) => {
                    pointer.offset = pointer.offset.offset_by(index.wrapping_mul(stride as i64), 64)
                }
                (_, None) => {
                    let index = symbols.convert(true, width, 64, index);
                    let bytes = symbols.compute(Op::IMul, 64, index, Int::constant(stride as i64));
                    pointer.offset = symbols.compute(Op::IAdd, 64, pointer.offset, bytes);
                }
            }
        }
        pointer
    }
}

/// `None` unless it is a constant.
pub fn byte_count(count: Datum) -> Option<u64> {
    count.value.constant()?.try_into().ok()
}
