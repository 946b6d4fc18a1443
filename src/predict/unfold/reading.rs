//! What an instruction sees in a value, or in bytes that no local holds.

use super::decode::initial_value;
use super::machine::Machine;
use super::state::Cell;
use super::symbols::{Bytes, Int, wrap};
use super::types;
use super::value::{Kind, Reach, Source, Value};
use crate::predict::graph::number::{Number, low_bits};
use crate::predict::graph::trace::Cause;
use crate::translate::source::place::Storage;
use crate::translate::words::Id;
use spirv::BuiltIn;

impl Machine<'_> {
    /// A new stretch may follow a store of another iteration, or of another work-item.
    pub fn read_off_chip(&mut self, address: Int, kind: Kind) -> Value {
        let Kind::Int(width) = kind else { return self.unknown(kind) };
        let version = Bytes::OffChip(self.off_chip_version.max(self.when.stretch));
        Value::Int(self.symbols.read(version, address, width, Number::ANY, true))
    }

    pub fn read_global(&mut self, variable: Id, offset: Int, kind: Kind) -> Value {
        let module = self.module;
        let source = match module.variable(variable).map(|definition| (module.storage(variable), definition))
        {
            Some((Storage::Interface, _)) => Some(Source::BuiltIn(variable)),
            Some((Storage::Constant, definition)) => initial_value(definition).map(Source::Constant),
            _ => None,
        };
        self.has_work_items |= matches!(source, Some(Source::BuiltIn(_)));
        match (source, offset.value(), kind) {
            (Some(source), Some(offset), _) => {
                self.taken_for(kind, Value::Bytes { source, offset: offset as u64 })
            }
            (Some(Source::Constant(table)), None, Kind::Int(width)) => {
                Value::Int(self.symbols.read(Bytes::Of(table), offset, width, Number::ANY, false))
            }
            _ => self.unknown(kind),
        }
    }

    pub fn unknown(&mut self, kind: Kind) -> Value {
        match kind {
            Kind::Int(width) => Value::Int(self.unknown_int(width)),
            Kind::Pointer => Value::Foreign(Reach::Escaped),
            Kind::Aggregate => self.unknown_bytes(true),
            Kind::Data => Value::DATA,
        }
    }

    /// A value as an instruction with this kind of result sees it.
    #[inline]
    pub fn taken_for(&mut self, kind: Kind, value: Value) -> Value {
        match (kind, value) {
            (Kind::Aggregate, _) | (Kind::Int(64) | Kind::Pointer, Value::Pointer(_) | Value::Either(_)) => {
                value
            }
            (Kind::Int(64) | Kind::Pointer, Value::Foreign(_)) | (Kind::Pointer, Value::Int(Int::ZERO)) => {
                value
            }
            (Kind::Int(width), _) => Value::Int(self.int(value, width)),
            (Kind::Pointer, Value::Bytes { .. }) => Value::Foreign(Reach::Escaped),
            (Kind::Pointer | Kind::Data, _) => {
                self.lose(value, Cause::Unfollowed);
                if kind == Kind::Data { Value::DATA } else { Value::Foreign(Reach::Untraced) }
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
            Value::Bytes { source, offset } => self.int_in(source, offset, width),
            Value::Aggregate(index) => constant_in(&self.aggregates[index as usize], width),
            _ => None,
        };
        known.unwrap_or_else(|| {
            self.lose(value, Cause::Unfollowed);
            self.unknown_int(width)
        })
    }

    fn int_in(&mut self, source: Source, offset: u64, width: u32) -> Option<Int> {
        let at = Int::constant(offset as i64);
        match source {
            Source::Anonymous => None,
            Source::Named { name, varies } => {
                Some(self.symbols.read(Bytes::Version(name), at, width, Number::ANY, varies))
            }
            Source::Constant(constant) => types::integer_in(self.module, constant, offset, width),
            Source::BuiltIn(variable) => Some(self.built_in(variable, offset, width)),
        }
    }

    /// The lanes of a SIMD kernel are work-items that follow each other in the first dimension.
    fn built_in(&mut self, variable: Id, offset: u64, width: u32) -> Int {
        use BuiltIn::{GlobalInvocationId, GlobalLinearId, LocalInvocationId, LocalInvocationIndex};
        let (lanes, built_in) = (self.modes.simd_lanes.unwrap_or(1), self.program.built_in(variable));
        let is_group_size = matches!(built_in, Some(BuiltIn::WorkgroupSize | BuiltIn::EnqueuedWorkgroupSize));
        if let Some(size) = self.modes.work_group_size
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
        let varies = built_in == Some(BuiltIn::SubgroupLocalInvocationId);
        let id =
            self.symbols.read(Bytes::Of(variable), Int::constant(offset as i64), 64, in_first_lane, varies);
        let id = if counts_lanes { self.add(id, self.lane) } else { id };
        self.symbols.convert(true, 64, width, id)
    }
}

/// The integer that constants make up, the first being its lowest bytes.
fn constant_in(cells: &[Cell], width: u32) -> Option<Int> {
    let (mut bits, mut next) = (0, 0);
    for cell in cells {
        let Value::Int(part) = cell.value else { return None };
        if cell.start != next || cell.end > 8 {
            return None;
        }
        bits |= (part.value()? as u64 & low_bits(8 * (cell.end - cell.start) as u32)) << (8 * cell.start);
        next = cell.end;
    }
    (next * 8 >= width.into()).then(|| Int::constant(wrap(bits as i64, width)))
}
