//! Accesses through any pointer: what they touch is recorded, and what escapes is marked.

use super::machine::{AccessFacts, CallPath, Machine, Manner, Recorded};
use super::program::Purpose;
use super::symbols::Int;
use super::value::{Kind, Object, Pointer, Reach, Source, Value};
use crate::predict::graph::trace::{Cause, Direction, Doubt, Instance, Site};
use crate::translate::words::Id;

/// How far back an access to the same address is looked for.
const RECENT_ACCESSES: usize = 64;

impl Machine<'_> {
    pub fn instance(&mut self, variable: Id, path: CallPath, is_in_pipeline: bool) -> usize {
        let instances = &mut self.trace.instances;
        let index = *self.instances.entry((variable, path)).or_insert_with(|| {
            instances.push(Instance::new(variable, is_in_pipeline));
            instances.len() - 1
        });
        instances[index].is_in_pipeline |= is_in_pipeline;
        index
    }

    /// `None` if the object is no memory.
    #[inline]
    fn instance_of(&mut self, object: Object) -> Option<usize> {
        match object {
            Object::Local(local) => {
                let allocated =
                    self.stack.get(local as usize).filter(|allocated| allocated.local.may_be_memory)?;
                Some(self.instance(allocated.local.variable?, allocated.path, allocated.is_in_pipeline))
            }
            Object::Global(id) => {
                let is_memory =
                    self.module.variable(id).is_none() || (self.program.context.may_be_memory)(id);
                is_memory.then(|| self.instance(id, CallPath::default(), false))
            }
            Object::OffChip => None,
        }
    }

    pub fn cast_doubt(&mut self, instance: usize, doubt: Doubt) {
        self.trace.instances[instance].doubt.get_or_insert(doubt);
    }

    #[inline]
    fn record(
        &mut self,
        pointer: Pointer,
        direction: Direction,
        size: Option<u64>,
        is_certain: bool,
        manner: Manner,
    ) {
        let site = Site { at: self.at, direction };
        let Some(instance) = self.instance_of(pointer.object) else { return self.note_stray(site) };
        if let Some(doubt) = self.doubt.or(size.is_none().then(|| self.doubt_here(Cause::UnknownSize))) {
            self.cast_doubt(instance, doubt);
        }
        let access = AccessFacts { site, size, when: self.when, is_certain, manner };
        self.recorded.push(Recorded { instance, pointer, access });
    }

    fn note_stray(&mut self, site: Site) {
        if self.program.purpose == Purpose::Strays {
            self.trace.strays.insert(site);
        }
    }

    fn note_reach(&mut self, reach: Reach, direction: Direction) {
        let site = Site { at: self.at, direction };
        self.note_stray(site);
        match reach {
            Reach::Outside => {}
            Reach::Escaped => _ = self.foreign_sites.insert(site),
            Reach::Untraced => _ = self.untraced_sites.insert(site),
        }
    }

    #[inline]
    pub fn load(&mut self, from: Value, size: Option<u64>, kind: Kind, manner: Manner) -> Value {
        if manner == Manner::Ordered {
            self.clobber_off_chip();
        }
        if let Value::Pointer(pointer) = from {
            match self.loaded_choices(pointer) {
                Some(choices) => {
                    choices.into_iter().for_each(|it| self.record(it, Direction::Load, size, true, manner))
                }
                None => self.record(pointer, Direction::Load, size, true, manner),
            }
            return self.read(pointer, size, kind);
        }
        let targets = self.targets(from);
        let mut loaded = Value::Undefined;
        if let Some(reach) = targets.reach {
            self.note_reach(reach, Direction::Load);
            loaded = self.unknown(kind);
        }
        for aim in targets.aims {
            self.record(aim, Direction::Load, size, false, manner);
            let value = self.read(aim, size, kind);
            loaded = self.join(loaded, value, size.unwrap_or(0));
        }
        self.taken_for(kind, loaded)
    }

    /// `std::max(a[0], a[1])` loads both, and then again through a pointer that is either. The
    /// optimiser chooses between the two values instead, so this gives the loads that it reuses.
    fn loaded_choices(&self, pointer: Pointer) -> Option<Vec<Pointer>> {
        let choices = self.symbols.choices(pointer.offset, RECENT_ACCESSES)?;
        let loaded = |offset: Int| {
            let mut recent = self.recorded.iter().rev().take(RECENT_ACCESSES);
            let is_same = |it: &&Recorded| {
                (it.pointer.object, it.pointer.offset) == (pointer.object, offset)
                    && it.access.when.stretch == self.when.stretch
            };
            recent.find(is_same).map(|it| it.pointer)
        };
        choices.into_iter().map(loaded).collect()
    }

    /// After this, what was loaded from off the chip may have changed.
    pub fn clobber_off_chip(&mut self) {
        self.off_chip_version = self.next_number();
    }

    #[inline]
    pub fn store(&mut self, to: Value, size: Option<u64>, value: Value, manner: Manner) {
        if let Value::Pointer(pointer) = to {
            self.record(pointer, Direction::Store, size, true, manner);
            return self.write(pointer, size, value, true);
        }
        let targets = self.targets(to);
        if let Some(reach) = targets.reach {
            self.note_reach(reach, Direction::Store);
            self.clobber_off_chip();
            self.lose(value, Cause::Stored);
        }
        for aim in targets.aims {
            self.record(aim, Direction::Store, size, false, manner);
            self.write(aim, size, value, false);
        }
    }

    pub fn copy(&mut self, to: Value, from: Value, size: Option<u64>) {
        let value = self.load(from, size, Kind::Aggregate, Manner::Copy);
        let is_constant = matches!(value, Value::Bytes { source: Source::Constant(_), .. });
        self.store(to, size, value, if is_constant { Manner::Initialiser } else { Manner::Copy });
    }

    /// Marks all that the lost values point at, and all that is held there in turn.
    #[inline]
    pub fn settle_losses(&mut self) {
        while let Some((value, cause)) = self.lost.pop() {
            if let Value::Aggregate(index) = value {
                self.lost.extend(self.aggregates[index as usize].iter().map(|cell| (cell.value, cause)));
            }
            for aim in self.targets(value).aims {
                self.escape(aim.object, self.doubt_here(cause));
            }
        }
    }

    pub fn escape(&mut self, object: Object, doubt: Doubt) {
        if let Some(instance) = self.instance_of(object) {
            self.trace.instances[instance].escape.get_or_insert(doubt);
        }
        let Object::Local(local) = object else { return };
        let Some(allocated) = self.stack.get_mut(local as usize) else { return };
        if !std::mem::replace(&mut allocated.has_escaped, true) {
            self.lowest_escape = self.lowest_escape.min(local);
        }
        for cell in self.state.clear(local).iter().flat_map(|contents| &contents.cells) {
            self.lose(cell.value, doubt.cause);
        }
    }
}
