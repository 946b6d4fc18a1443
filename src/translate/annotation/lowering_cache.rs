//! Shares work between targets that say the same. Templates, and the accesses to a member, repeat
//! a few sets of attributes thousands of times.

use super::annotated::Annotated;
use crate::translate::source::place::Place;
use crate::translate::words::{Id, Word};
use rustc_hash::FxHashMap;

/// Results that depend only on what [`Annotated::lower`] reads.
pub struct LoweringCache<T> {
    known: FxHashMap<Box<[u8]>, T>,
    key: Vec<Word>,
}

impl<T> Default for LoweringCache<T> {
    fn default() -> Self {
        Self { known: FxHashMap::default(), key: Vec::new() }
    }
}

impl<T: Clone> LoweringCache<T> {
    /// `place` is the target's.
    pub fn get(&mut self, annotated: &Annotated, place: Place, make: impl FnOnce() -> T) -> T {
        self.get_for_type(annotated, annotated.module.memory_type(place), make)
    }

    /// For a result that derives nothing from the target's type.
    pub fn get_stored(&mut self, annotated: &Annotated, make: impl FnOnce() -> T) -> T {
        self.get_for_type(annotated, None, make)
    }

    fn get_for_type(
        &mut self,
        annotated: &Annotated,
        memory_type: Option<Id>,
        make: impl FnOnce() -> T,
    ) -> T {
        let memory_type = memory_type.map_or(0, |id| id.0);
        self.key.clear();
        let flags = u32::from(annotated.holds_memory()) | u32::from(annotated.has_implied()) << 1;
        self.key.extend([flags, memory_type].map(u32::to_le_bytes));
        for (index, decoration) in annotated.decorations.iter().enumerate() {
            let operands = annotated.operands(index);
            self.key.extend([decoration.number, operands.len() as u32].map(u32::to_le_bytes));
            self.key.extend_from_slice(operands);
        }
        let key = self.key.as_flattened();
        if let Some(known) = self.known.get(key) {
            return known.clone();
        }
        self.known.entry(key.into()).or_insert(make()).clone()
    }
}
