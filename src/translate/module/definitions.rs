//! Where each id is defined.

use crate::translate::words::{Id, Offset};
use rustc_hash::FxHashMap;
use std::sync::atomic::{AtomicU32, Ordering};

#[derive(Default)]
pub struct Definitions {
    /// By id; 0 where undefined. Atomic so that threads can fill it together.
    pub(super) dense: Vec<AtomicU32>,
    pub(super) sparse: FxHashMap<Id, Offset>,
}

impl Definitions {
    /// The table is never longer than the module, whatever bound the header claims.
    pub(super) fn new(bound: u32, module_words: usize) -> Self {
        // This compiles to one zeroed allocation, whose pages cost nothing until they are used.
        let dense = vec![0; module_words.min(bound as usize)].into_iter().map(AtomicU32::new).collect();
        Self { dense, sparse: FxHashMap::default() }
    }

    #[inline]
    pub fn get(&self, id: Id) -> Option<Offset> {
        match self.dense.get(id.0 as usize).map(|slot| slot.load(Ordering::Relaxed)) {
            None | Some(0) => self.sparse.get(&id).copied(),
            Some(at) => Some(Offset(at)),
        }
    }
}
