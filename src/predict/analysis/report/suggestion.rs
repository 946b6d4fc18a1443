//! Advice on one memory, as data.

use crate::predict::banking::system::Verdict;
use serde::Serialize;

/// What would make a [`Memory`](crate::Memory) stall-free, or cheaper.
#[derive(Debug, Clone)]
pub struct Suggestion {
    /// `None` if only a change to the source can help.
    pub(crate) remedy: Option<Remedy>,
    /// Double pumping, where it would halve the blocks again.
    pub(crate) alternative: Option<Remedy>,
    pub(crate) source_change: Option<String>,
    pub(crate) before: Outcome,
    pub(crate) sentences: Vec<String>,
    pub(crate) message: String,
}

#[derive(Debug, Clone)]
pub struct Remedy {
    pub attributes: String,
    pub remove: Vec<&'static str>,
    pub cpp: String,
    pub after: Outcome,
    pub message: String,
}

#[derive(Debug, Clone, Copy, Serialize)]
pub struct Outcome {
    pub verdict: Verdict,
    pub m20k: Option<u64>,
    pub mlab: Option<u64>,
}

impl Suggestion {
    /// The attributes to add, such as `{bankwidth:4}{numbanks:8}`. `None` if only a change to the
    /// source can help.
    pub fn attributes(&self) -> Option<&str> {
        self.remedy.as_ref().map(|remedy| remedy.attributes.as_str())
    }

    /// The keys to take away first.
    pub fn remove(&self) -> impl Iterator<Item = &str> {
        self.remedy.iter().flat_map(|remedy| remedy.remove.iter().copied())
    }

    /// The estimated M20K blocks once the attributes are in place, as [`Memory::m20k`](crate::Memory::m20k)
    /// would give them.
    pub fn m20k(&self) -> Option<u64> {
        self.remedy.as_ref()?.after.m20k
    }

    /// The same for MLABs.
    pub fn mlab(&self) -> Option<u64> {
        self.remedy.as_ref()?.after.mlab
    }

    /// What is wrong and what to do, in sentences that are safe to print.
    pub fn message(&self) -> &str {
        &self.message
    }
}
