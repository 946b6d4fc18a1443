//! What an instruction sees in a value, which may have been stored with another type.

use super::{Datum, Kind, Reach, Source, Value, Values};
use crate::predict::graph::access::Cause;
use crate::predict::graph::node::Position;
use crate::predict::graph::number::{Number, low_bits};
use crate::predict::unfold::state::Cell;
use crate::predict::unfold::symbols::fold::wrap_wide;
use crate::predict::unfold::symbols::{Bytes, Int, wrap};
use crate::predict::unfold::types;
use crate::translate::words::Id;
use spirv::{BuiltIn, Op};

impl Values<'_> {
    /// A datum as an instruction with this kind of result sees it.
    #[inline]
    pub fn taken_for(&mut self, position: Position, kind: Kind, datum: Datum) -> Datum {
        let is_packed = kind != Kind::Bytes && matches!(datum.value, Value::Aggregate(_));
        let node = if is_packed { self.merge(position, [datum]) } else { datum.node };
        self.value_as(kind, datum.value).from(node)
    }

    #[inline]
    pub fn value_as(&mut self, kind: Kind, value: Value) -> Value {
        match (kind, value) {
            (Kind::Bytes, _) | (Kind::Wide(_), Value::Bytes { .. }) => value,
            (Kind::Int(64) | Kind::Pointer, Value::Pointer(_) | Value::Either(_) | Value::Foreign(_)) => {
                value
            }
            (Kind::Int(width), _) => Value::Int(self.int(value, width)),
            (Kind::Wide(width), Value::Wide(..)) => {
                value.constant().map_or(value, |constant| Value::integer(wrap_wide(constant, width), width))
            }
            (Kind::Pointer, Value::Int(Int::ZERO)) => value,
            (Kind::Pointer, Value::Bytes { source: Source::Argument(parameter), offset }) => {
                self.buffer(parameter, offset)
            }
            (Kind::Pointer, Value::Bytes { .. }) => Value::Foreign(Reach::Escaped),
            (Kind::Pointer | Kind::Wide(_), _) => {
                self.escape(value, Cause::Unfollowed);
                if kind == Kind::Pointer { Value::Foreign(Reach::Untraced) } else { self.unknown_bytes() }
            }
        }
    }

    /// A value as an integer. Arithmetic on an address loses track of it.
    #[inline]
    pub fn int(&mut self, value: Value, width: u32) -> Int {
        match value {
            Value::Int(int) if int.value().is_some() => Int::constant(wrap(int.plus, width)),
            Value::Int(int) if self.symbols.facts(int).width == width => int,
            _ => self.reinterpreted(value, width),
        }
    }

    fn reinterpreted(&mut self, value: Value, width: u32) -> Int {
        let known = match value {
            Value::Int(int) => {
                let from = self.symbols.facts(int).width;
                (from > width).then(|| self.symbols.convert(true, from, width, int))
            }
            Value::Wide(low, _) => Some(Int::constant(wrap(low as i64, width))),
            Value::Bytes { source, offset } => self.int_in(source, offset, width),
            Value::Aggregate(index) => constant_in(&self.aggregates[index as usize], width),
            _ => None,
        };
        known.unwrap_or_else(|| {
            self.escape(value, Cause::Unfollowed);
            self.unknown_int(width)
        })
    }

    fn int_in(&mut self, source: Source, offset: u64, width: u32) -> Option<Int> {
        let (bytes, varies) = match source {
            Source::Anonymous => return None,
            Source::Constant(constant) => {
                return types::integer_in(self.program.module, constant, offset, width);
            }
            Source::BuiltIn(variable) => return Some(self.built_in(variable, offset, width)),
            Source::Named(name) => (Bytes::Version(name), true),
            Source::Digest(digest) => (Bytes::Digest(digest), true),
            Source::Argument(parameter) => (Bytes::Of(parameter), false),
        };
        Some(self.symbols.read(bytes, Int::constant(offset as i64), width, Number::ANY, varies))
    }

    /// The lanes of a SIMD kernel are work-items that follow each other in the first dimension.
    fn built_in(&mut self, variable: Id, offset: u64, width: u32) -> Int {
        use BuiltIn::*;
        let (lanes, built_in) =
            (self.attributes.simd_lanes.unwrap_or(1), self.program.decorations.built_in(variable));
        let is_group_size = matches!(built_in, Some(WorkgroupSize | EnqueuedWorkgroupSize));
        if let Some(size) = self.attributes.work_group_size
            && is_group_size
            && matches!((offset, width), (0 | 8 | 16, 64))
        {
            return Int::constant(size[offset as usize / 8].into());
        }
        let (in_first_lane, counts_lanes) = match built_in {
            _ if offset != 0 => (Number::ANY, false),
            Some(LocalInvocationId | LocalInvocationIndex) => (Number::aligned(lanes.trailing_zeros()), true),
            Some(GlobalInvocationId | GlobalLinearId) => (Number::ANY, true),
            _ => (Number::ANY, false),
        };
        // The back end gives a local id no more bits than the size of the group needs.
        let bound = self.attributes.work_group_size.or(self.attributes.max_work_group_size);
        let in_first_lane = match bound.and_then(|size| size.get(offset as usize / 8).copied()) {
            Some(size @ 1..) if built_in == Some(LocalInvocationId) && offset.is_multiple_of(8) => {
                in_first_lane.within(0, size.saturating_sub(if counts_lanes { lanes } else { 1 }).into())
            }
            _ => in_first_lane,
        };
        let is_id = matches!(
            built_in,
            Some(
                LocalInvocationId | LocalInvocationIndex | GlobalInvocationId | GlobalLinearId | WorkgroupId
            )
        );
        let is_size = matches!(built_in, Some(NumWorkgroups | GlobalSize | GlobalOffset | WorkDim));
        let varies = !(is_id || is_size || is_group_size);
        let id =
            self.symbols.read(Bytes::Of(variable), Int::constant(offset as i64), 64, in_first_lane, varies);
        let id = if counts_lanes { self.symbols.compute(Op::IAdd, 64, id, self.lane) } else { id };
        self.symbols.convert(true, 64, width, id)
    }
}

/// The integer that constants make up, the first being its lowest bytes.
fn constant_in(cells: &[Cell], width: u32) -> Option<Int> {
    let (mut bits, mut next) = (0, 0);
    for cell in cells {
        let Value::Int(part) = cell.datum.value else { return None };
        if cell.start != next || cell.end > 8 {
            return None;
        }
        bits |= (part.value()? as u64 & low_bits(8 * (cell.end - cell.start) as u32)) << (8 * cell.start);
        next = cell.end;
    }
    (next * 8 >= width.into()).then(|| Int::constant(wrap(bits as i64, width)))
}
