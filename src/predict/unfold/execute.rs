//! The steps within a block, other than calls.

use super::code::{Action, Move, Operand, Part};
use super::machine::{Frame, Machine, Manner};
use super::state::{Cell, Cells};
use super::symbols::{Int, is_comparison};
use super::value::{Kind, Object, Pointer, Reach, Value};
use crate::predict::graph::trace::{Cause, Direction};
use crate::translate::words::Id;
use spirv::Op;

impl Machine<'_> {
    #[inline]
    pub fn execute(&mut self, frame: Frame, action: &Action) -> Value {
        let value = |operand| self.value(frame, operand);
        match *action {
            Action::Load { kind, from, size } => return self.load(value(from), size, kind, Manner::Plain),
            Action::OrderedLoad { kind, from, size } => {
                return self.load(value(from), size, kind, Manner::Ordered);
            }
            Action::Forward { kind, value: stored } => return self.taken_for(kind, value(stored)),
            Action::Store { to, value: stored, size } => {
                self.store(value(to), size, value(stored), Manner::Plain)
            }
            Action::Chain { base, ref moves } => return self.chain(frame, value(base), moves),
            Action::Compute { op, width, a, b } => {
                return Value::Int(self.compute(op, width, value(a), value(b)));
            }
            Action::Convert { is_signed, from, to, a } => {
                let a = self.int(value(a), from);
                return Value::Int(self.symbols.convert(is_signed, from, to, a));
            }
            Action::Select { kind, condition, a, b } => {
                return self.select(kind, value(condition), value(a), value(b));
            }
            Action::Copy { to, from, size } => {
                self.copy(value(to), value(from), self.byte_count(frame, size))
            }
            Action::Transfer { pointer, direction, size } => {
                self.transfer(value(pointer), direction, self.byte_count(frame, size));
            }
            Action::Opaque { kind, ref operands } => {
                operands.iter().for_each(|&operand| self.lose(self.value(frame, operand), Cause::Unfollowed));
                return if kind == Kind::Pointer {
                    Value::Foreign(Reach::Untraced)
                } else {
                    self.unknown(kind)
                };
            }
            Action::Extract { kind, from } => return self.extract(value(from.value), from, kind),
            Action::Compose(ref parts) => return self.compose(frame, parts),
            Action::Call { kind, function, ref arguments } => {
                return self.call(frame, function, arguments, kind);
            }
            Action::LifetimeStart(local) => {
                self.state.clear(frame.first_local + local);
                let allocated = &mut self.stack[(frame.first_local + local) as usize];
                (allocated.path, allocated.is_in_pipeline) = (self.call_path, self.when.is_pipelined);
            }
            Action::LifetimeStop(local) => _ = self.state.clear(frame.first_local + local),
            Action::Adopt { parameter, variable } => self.adopt(value(parameter), variable),
            Action::Barrier => (self.has_work_items, self.when.stretch) = (true, self.next_number()),
            Action::Fence => self.clobber_off_chip(),
        }
        Value::DATA
    }

    /// `None` unless it is a constant.
    pub fn byte_count(&self, frame: Frame, count: Operand) -> Option<u64> {
        let Value::Int(count) = self.value(frame, count) else { return None };
        u64::try_from(count.value()?).ok()
    }

    pub fn transfer(&mut self, pointer: Value, direction: Direction, size: Option<u64>) {
        self.clobber_off_chip();
        if direction == Direction::Load {
            let sent = self.load(pointer, size, Kind::Aggregate, Manner::Copy);
            return self.lose(sent, Cause::Stored);
        }
        let received = self.unknown_bytes(true);
        self.store(pointer, size, received, Manner::Copy);
    }

    fn compute(&mut self, op: Op, width: u32, a: Value, b: Value) -> Int {
        let (a, b) = match (a, b) {
            (Value::Pointer(a), Value::Pointer(b))
                if a.object == b.object && (is_comparison(op) || op == Op::ISub) =>
            {
                (Value::Int(a.offset), Value::Int(b.offset))
            }
            // Comparing addresses gives none of them away.
            _ if is_comparison(op) && (a.is_pointer() || b.is_pointer()) => return self.unknown_int(1),
            other => other,
        };
        let (a, b) = (self.int(a, width), self.int(b, width));
        if is_comparison(op) {
            self.symbols.compare(op, width, a, b)
        } else {
            self.symbols.compute(op, width, a, b)
        }
    }

    fn select(&mut self, kind: Kind, condition: Value, a: Value, b: Value) -> Value {
        let condition = self.int(condition, 1);
        match (condition.value(), kind, a, b) {
            (Some(0), ..) => b,
            (Some(_), ..) => a,
            (None, Kind::Int(width), Value::Int(a), Value::Int(b)) => {
                Value::Int(self.symbols.select(condition, width, a, b))
            }
            _ => {
                let either = self.join(a, b, 8);
                self.taken_for(kind, either)
            }
        }
    }

    fn chain(&mut self, frame: Frame, base: Value, moves: &[Move]) -> Value {
        match base {
            Value::Pointer(pointer) => Value::Pointer(self.moved(frame, pointer, moves)),
            Value::Foreign(_) => base,
            _ => {
                let mut targets = self.targets(base);
                targets.aims.iter_mut().for_each(|aim| *aim = self.moved(frame, *aim, moves));
                self.pointer_to(targets)
            }
        }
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
                    (pointer.offset, pointer.anchor) = (self.unknown_int(64), None);
                    continue;
                }
                Move::Element { index, width, stride } => {
                    pointer.anchor = exact(pointer.offset).or(pointer.anchor);
                    (index, width, stride)
                }
                Move::Step { index, width, stride } => (index, width, stride),
            };
            let index = self.int(self.value(frame, index), width);
            match (step, index.value()) {
                // The optimiser turns the step into a member into a count of bytes.
                (Move::Step { stride: 1, .. }, Some(bytes @ 1..)) => into_member(&mut pointer, bytes as u64),
                (_, Some(index)) => {
                    pointer.offset = pointer.offset.offset_by(index.wrapping_mul(stride as i64), 64)
                }
                (_, None) => {
                    let index = self.symbols.convert(true, width, 64, index);
                    let bytes = self.symbols.compute(Op::IMul, 64, index, Int::constant(stride as i64));
                    pointer.offset = self.add(pointer.offset, bytes);
                }
            }
        }
        pointer
    }

    fn extract(&mut self, whole: Value, part: Part, kind: Kind) -> Value {
        let cells = match whole {
            Value::Aggregate(index) => self.aggregates[index as usize].clone(),
            Value::Bytes { .. } => smallvec::smallvec![Cell::over(0..u64::MAX, whole)],
            // An aggregate of one part is that part.
            _ if part.offset == 0 => return self.taken_for(kind, whole),
            _ => smallvec::smallvec![Cell::over(0..u64::MAX, whole)],
        };
        let value = self.value_in(&cells, &(part.offset..part.offset + part.size));
        self.taken_for(kind, value)
    }

    fn compose(&mut self, frame: Frame, parts: &[Part]) -> Value {
        let mut cells = Cells::new();
        for part in parts {
            self.put(&mut cells, part.offset..part.offset + part.size, self.value(frame, part.value));
        }
        self.aggregate(cells)
    }

    /// A local that its function returns is built in the caller's variable, which so takes on its
    /// name and its attributes.
    fn adopt(&mut self, parameter: Value, variable: Id) {
        let Value::Pointer(Pointer { object: Object::Local(local), offset: Int::ZERO, .. }) = parameter
        else {
            self.instance(variable, self.call_path, false);
            return;
        };
        let size = self.module.pointee(variable).and_then(|pointee| self.module.size_of(pointee));
        if let Some(allocated) = self.stack.get_mut(local as usize).filter(|it| Some(it.local.size) == size) {
            self.adopted.extend(allocated.local.variable.replace(variable).filter(|&old| old != variable));
            allocated.local.may_be_memory = true;
        }
    }
}
