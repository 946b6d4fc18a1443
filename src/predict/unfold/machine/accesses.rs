//! Accesses through any pointer: what they touch is recorded in the graph.

use super::Machine;
use super::contents::Place;
use crate::predict::graph::access::{Cause, Direction, Site};
use crate::predict::graph::node::{NodeId, Operation, Target};
use crate::predict::unfold::builder::{Manner, Recorded};
use crate::predict::unfold::code::Transfer;
use crate::predict::unfold::decode::initial_value;
use crate::predict::unfold::symbols::{Int, Name};
use crate::predict::unfold::values::{Datum, Inputs, Kind, Object, Pointer, Reach, Source, Value};
use crate::translate::source::place::Storage;
use crate::translate::words::Id;
use rustc_hash::FxHashMap;
use spirv::Op;

/// How far back an access to the same address is looked for.
const RECENT_ACCESSES: usize = 64;

/// What is known of the memory outside the running functions.
#[derive(Default)]
pub struct Outside {
    /// Changes whenever memory off the chip may have, so that until then one address holds one value.
    pub version: Name,
    /// For each `restrict` buffer that was accessed, whether it was stored to. Until then, its loads are steady.
    is_written: FxHashMap<u32, bool>,
    /// Whether code has run that may have written any of them.
    is_all_written: bool,
    /// How often one whose loads were taken to be steady was then written, so that a loop needs another pass.
    pub surprises: u32,
    globals: FxHashMap<Id, Global>,
}

#[derive(Clone, Copy)]
pub struct Global {
    /// What it holds, if that never changes.
    pub source: Option<Source>,
    pub instance: Option<u32>,
}

impl Machine<'_> {
    pub fn global(&mut self, variable: Id) -> Global {
        if let Some(&known) = self.outside.globals.get(&variable) {
            return known;
        }
        let (program, definition) = (self.program, self.program.module.variable(variable));
        // What is no variable is the parameter of a local accessor.
        let is_memory = definition.is_none() || program.memories.may_be_memory(variable);
        let instance = is_memory.then(|| self.builder.only_instance(variable));
        let source = match definition.map(|definition| (program.module.storage(variable), definition)) {
            _ if program.decorations.is_unmodelled(variable) => {
                instance
                    .into_iter()
                    .for_each(|it| self.builder.cast_doubt(it, self.here.doubt(Cause::Unmodelled)));
                None
            }
            Some((Storage::Interface, _)) => Some(Source::BuiltIn(variable)),
            Some((Storage::Constant, definition)) => initial_value(definition).map(Source::Constant),
            _ => None,
        };
        *self.outside.globals.entry(variable).or_insert(Global { source, instance })
    }

    /// The memory on the chip that a pointer leads into, and the pointer as it counts there.
    #[inline]
    pub fn memory_of(&mut self, pointer: Pointer) -> Option<(u32, Pointer)> {
        let instance = match pointer.object {
            Object::Local(local) => {
                let allocated = self.stack.locals.get_mut(local as usize)?;
                if let Some(original) = allocated.original {
                    return self.memory_behind(original, pointer);
                }
                if !allocated.local.may_be_memory {
                    return None;
                }
                let variable = allocated.local.variable?;
                *allocated.instance.get_or_insert_with(|| self.builder.instance(variable, allocated.birth))
            }
            Object::Global(variable) => self.global(variable).instance?,
            Object::Buffer(_) => return None,
        };
        Some((instance, pointer))
    }

    fn memory_behind(&mut self, original: Pointer, in_copy: Pointer) -> Option<(u32, Pointer)> {
        let offset = self.values.symbols.compute(Op::IAdd, 64, original.offset, in_copy.offset);
        let anchor = match original.offset.value().zip(in_copy.anchor) {
            Some((start, anchor)) => u32::try_from(start.wrapping_add(anchor.into())).ok(),
            None => original.anchor,
        };
        self.memory_of(Pointer { offset, anchor, ..original })
    }

    /// Records an access, and gives its node. One to a plain variable or to a constant has none.
    #[inline]
    fn record(&mut self, place: Place, transfer: Transfer, stored: Option<Datum>) -> Option<NodeId> {
        let direction = if stored.is_some() { Direction::Store } else { Direction::Load };
        let site = Site { at: self.here.at, direction };
        if let Some((instance, pointer)) = self.memory_of(place.pointer) {
            let is_of_unknown_size = transfer.size.is_none().then(|| self.here.doubt(Cause::UnknownSize));
            self.here
                .doubt
                .or(is_of_unknown_size)
                .into_iter()
                .for_each(|it| self.builder.cast_doubt(instance, it));
            let node = self.access_node(Target::Memory(instance), place, transfer, stored);
            let access = self.recorded(instance, Place { pointer, ..place }, node, site, transfer);
            self.builder.on_chip.push(access);
            return Some(node);
        }
        self.builder.graph.mixed_sites.insert(site);
        match place.pointer.object {
            Object::Local(local) if self.stack.followed(local).is_some() => None,
            Object::Buffer(buffer) => {
                let node = self.access_node(Target::Buffer(buffer), place, transfer, stored);
                let access = self.recorded(buffer, place, node, site, transfer);
                self.builder.off_chip.push(access);
                Some(node)
            }
            Object::Global(variable) => match self.global(variable).source {
                Some(Source::BuiltIn(variable)) => {
                    self.findings.has_work_items = true;
                    if self.program.decorations.is_own_id(variable) {
                        self.builder.graph.own_ids.insert(self.here.at);
                    }
                    Some(self.values.nodes.add(self.here.position(), Operation::Input, &[]))
                }
                Some(_) => None,
                None => Some(self.access_node(Target::Unknown, place, transfer, stored)),
            },
            Object::Local(_) => Some(self.access_node(Target::Unknown, place, transfer, stored)),
        }
    }

    fn recorded(
        &mut self,
        target: u32,
        place: Place,
        node: NodeId,
        site: Site,
        transfer: Transfer,
    ) -> Recorded {
        let (Place { pointer, is_certain, .. }, Transfer { size, manner }) = (place, transfer);
        let (call, when) = (self.here.call, self.here.when);
        Recorded { target, pointer, node, site, call, size, when, is_certain, manner }
    }

    fn access_node(
        &mut self,
        target: Target,
        place: Place,
        transfer: Transfer,
        stored: Option<Datum>,
    ) -> NodeId {
        let is_small = |local: u32| self.stack.locals.get(local as usize).is_some_and(|it| it.local.is_small);
        let is_light = matches!(place.pointer.object, Object::Local(local) if is_small(local));
        self.add_access(target, place.address, transfer.size, stored, is_light)
    }

    pub fn add_access(
        &mut self,
        target: Target,
        address: NodeId,
        size: Option<u64>,
        stored: Option<Datum>,
        is_light: bool,
    ) -> NodeId {
        let mut inputs: Inputs = smallvec::smallvec![address];
        stored.into_iter().for_each(|datum| self.values.add_inputs(&mut inputs, datum));
        let direction = if stored.is_some() { Direction::Store } else { Direction::Load };
        if !is_light {
            self.lessons.note_heavy_access(direction);
        }
        let node = self.values.nodes.add(self.here.position(), Operation::Access(direction, target), &inputs);
        if let (Some(stored), Some(size @ ..=8)) = (stored, size) {
            self.values.note_constant(node, 1, stored.value, 8 * size as u32);
        }
        node
    }

    fn record_unfollowed(
        &mut self,
        reach: Reach,
        address: NodeId,
        transfer: Transfer,
        stored: Option<Datum>,
    ) -> NodeId {
        let direction = if stored.is_some() { Direction::Store } else { Direction::Load };
        let site = Site { at: self.here.at, direction };
        self.builder.graph.mixed_sites.insert(site);
        match reach {
            Reach::Outside => {}
            Reach::Escaped => _ = self.builder.foreign_sites.insert(site),
            Reach::Untraced => _ = self.builder.untraced_sites.insert(site),
        }
        self.add_access(Target::Unknown, address, transfer.size, stored, false)
    }

    /// The places that an access through `pointer` may touch. None goes through null.
    fn places(&self, pointer: Datum) -> (impl Iterator<Item = Place> + use<>, Option<Reach>) {
        let (all, address) = (self.values.points_to(pointer.value), pointer.node);
        let is_certain = all.targets.len() == 1 && all.reach.is_none();
        (all.targets.into_iter().map(move |pointer| Place { pointer, address, is_certain }), all.reach)
    }

    #[inline]
    pub fn load(&mut self, from: Datum, transfer: Transfer, kind: Kind) -> Datum {
        let loaded = match from.value {
            Value::Pointer(pointer) => {
                self.load_from(Place { pointer, address: from.node, is_certain: true }, transfer, kind)
            }
            _ => self.load_from_any(from, transfer, kind),
        };
        if transfer.manner != Manner::Ordered {
            return loaded;
        }
        // The optimiser may assume nothing of it. A pointer still leads where it did.
        self.clobber_off_chip();
        if kind == Kind::Pointer {
            return loaded;
        }
        self.values.escape(loaded.value, Cause::Stored);
        self.values.unknown(kind).from(self.values.merge(self.here.position(), [loaded]))
    }

    #[inline]
    fn load_from(&mut self, place: Place, transfer: Transfer, kind: Kind) -> Datum {
        let node = match self.loaded_choices(place.pointer) {
            Some(choices) => {
                let record = |pointer| {
                    Some(Value::UNKNOWN.from(self.record(Place { pointer, ..place }, transfer, None)?))
                };
                let loads: Vec<_> = choices.into_iter().filter_map(record).collect();
                Some(self.values.merge(self.here.position(), loads))
            }
            None => self.record(place, transfer, None),
        };
        let datum = self.read(place, transfer.size, kind);
        node.map_or(datum, |node| datum.value.from(node))
    }

    fn load_from_any(&mut self, from: Datum, transfer: Transfer, kind: Kind) -> Datum {
        let (places, reach) = self.places(from);
        let mut loaded = Datum::UNDEFINED;
        if let Some(reach) = reach {
            loaded = self.values.unknown(kind).from(self.record_unfollowed(reach, from.node, transfer, None));
        }
        for place in places {
            let datum = self.load_from(place, transfer, kind);
            loaded = self.values.join(self.junction_of(place), loaded, datum, transfer.size.unwrap_or(0));
        }
        self.values.taken_for(self.here.position(), kind, loaded)
    }

    /// `std::max(a[0], a[1])` loads both, and then again through a pointer that is either. The
    /// optimiser chooses between the two values instead, so this gives the loads that it reuses.
    #[inline]
    fn loaded_choices(&self, pointer: Pointer) -> Option<Vec<Pointer>> {
        let choices = self.values.symbols.choices(pointer.offset, RECENT_ACCESSES)?;
        let loaded = |offset: Int| {
            let mut recent = self.builder.on_chip.iter().rev().take(RECENT_ACCESSES);
            let is_same = |it: &&Recorded| {
                (it.pointer.object, it.pointer.offset) == (pointer.object, offset)
                    && it.when.region == self.here.when.region
            };
            recent.find(is_same).map(|it| it.pointer)
        };
        choices.into_iter().map(loaded).collect()
    }

    /// After this, what was loaded from off the chip may have changed.
    pub fn clobber_off_chip(&mut self) {
        let outside = &mut self.outside;
        outside.version = self.values.symbols.new_name();
        if !std::mem::replace(&mut outside.is_all_written, true) && outside.is_written.values().any(|it| !it)
        {
            outside.surprises += 1;
        }
    }

    /// The same, but for the other buffers that are `restrict`.
    fn clobber_buffer(&mut self, buffer: u32) {
        self.outside.version = self.values.symbols.new_name();
        if self.outside.is_written.insert(buffer, true) == Some(false) {
            self.outside.surprises += 1;
        }
    }

    /// What a buffer holds, for a load from it.
    pub fn version_of(&mut self, buffer: u32) -> Name {
        let is_private = self.values.buffers[buffer as usize].is_restrict && !self.outside.is_all_written;
        if is_private && !*self.outside.is_written.entry(buffer).or_default() {
            return Name::default();
        }
        // A new region may follow a store of another iteration, or of another work-item.
        self.outside.version.max(self.here.when.region)
    }

    #[inline]
    pub fn store(&mut self, to: Datum, transfer: Transfer, datum: Datum) {
        if let Value::Pointer(pointer) = to.value {
            return self.store_to(Place { pointer, address: to.node, is_certain: true }, transfer, datum);
        }
        let (places, reach) = self.places(to);
        if let Some(reach) = reach {
            self.record_unfollowed(reach, to.node, transfer, Some(datum));
            self.clobber_off_chip();
            self.values.escape(datum.value, Cause::Stored);
        }
        places.for_each(|place| self.store_to(place, transfer, datum));
    }

    #[inline]
    fn store_to(&mut self, place: Place, transfer: Transfer, datum: Datum) {
        match place.pointer.object {
            Object::Buffer(buffer) => self.clobber_buffer(buffer),
            // A copy that is written is no longer the table that it was made from.
            Object::Local(local) => {
                if let Some(allocated) = self.stack.locals.get_mut(local as usize) {
                    allocated.original.take_if(|original| matches!(original.object, Object::Global(_)));
                }
            }
            Object::Global(_) => {}
        }
        self.record(place, transfer, Some(datum));
        self.write(place, transfer.size, datum);
    }
}
