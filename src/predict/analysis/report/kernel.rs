//! What the report says of one kernel.

use super::inventory::Inventory;
use super::memory::Memory;
use super::sites::Line;
use super::tree::{AnnotatedFunction, Call};
use crate::predict::graph::trace::Site;
use crate::translate::annotation::merge::Merge;
use rustc_hash::FxHashSet;
use std::collections::BTreeMap;

/// A kernel in a [`Report`](crate::Report).
#[derive(Debug, Clone)]
pub struct Kernel {
    /// `None` for the code that no kernel reaches.
    pub(crate) name: Option<String>,
    pub(crate) functions: Vec<AnnotatedFunction>,
    pub(crate) call_tree: Vec<Call>,
    pub(crate) memories: Vec<Memory>,
    /// With those that the options leave out, as in `bytes` and `m20k`.
    pub(crate) memory_count: usize,
    pub(crate) bytes: u64,
    pub(super) m20k: u64,
    pub(crate) unresolved: Vec<Line>,
    pub(crate) merge_groups: BTreeMap<Merge, Vec<u32>>,
    /// Empty unless it is for weaving.
    pub(crate) pointers: Pointers,
}

/// Which sites cannot be pinned to the listed memories.
#[derive(Debug, Clone, Default)]
pub struct Pointers {
    /// They may touch any memory whose `sites.unresolved` is not zero.
    pub unresolved: Vec<Site>,
    /// They may also touch something that is no memory.
    pub strays: FxHashSet<Site>,
}

impl Kernel {
    pub(super) fn new(
        name: Option<String>,
        functions: Vec<AnnotatedFunction>,
        call_tree: Vec<Call>,
        inventory: Inventory,
    ) -> Self {
        let Inventory { memories, bytes, unresolved, .. } = inventory;
        let m20k = memories.iter().filter_map(Memory::m20k).fold(0, u64::saturating_add);
        let mut merge_groups = BTreeMap::<_, Vec<_>>::new();
        for memory in &memories {
            if let Some(merge) = &memory.design.geometry.merge {
                merge_groups.entry(merge.clone()).or_default().push(memory.target.id.0);
            }
        }
        Self {
            name,
            m20k,
            functions,
            call_tree,
            memory_count: memories.len(),
            memories,
            bytes,
            unresolved,
            merge_groups,
            pointers: Pointers::default(),
        }
    }

    /// Its demangled name.
    pub fn name(&self) -> &str {
        self.name.as_deref().unwrap_or_default()
    }

    /// Its on-chip memories, the largest first.
    pub fn memories(&self) -> &[Memory] {
        &self.memories
    }

    /// The estimated M20K blocks of its memories. One whose kind of block is open counts as M20K.
    pub fn m20k(&self) -> u64 {
        self.m20k
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.memories.is_empty() && self.functions.is_empty()
    }
}
