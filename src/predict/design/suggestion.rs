//! Advice on one memory.

use crate::predict::banking::system::Verdict;
use crate::translate::ram::blocks::Blocks;
use serde::{Deserialize, Serialize};

/// What would make a [`Memory`](crate::Memory) stall-free, or cheaper.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Suggestion {
    /// `None`, as are `cpp` and `after`, if only a change to the source can help.
    pub(crate) attributes: Option<String>,
    pub(crate) remove: Vec<String>,
    pub(crate) cpp: Option<String>,
    pub(crate) message: String,
    pub(crate) before: Outcome,
    pub(crate) after: Option<Outcome>,
    pub(crate) source_change: Option<String>,
    /// Double pumping, where it would halve the blocks again.
    pub(crate) alternative: Option<Remedy>,
    /// Those of `message`.
    #[serde(skip)]
    pub(crate) sentences: Vec<String>,
}

/// Attributes, and what comes of them.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Remedy {
    pub attributes: String,
    pub remove: Vec<String>,
    pub cpp: String,
    pub message: String,
    pub after: Outcome,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Outcome {
    pub verdict: Verdict,
    pub m20k: Option<u64>,
    pub mlab: Option<u64>,
    /// Those that it is predicted to take, where the two above are alternatives.
    #[serde(default)]
    pub system: Blocks,
}

impl Suggestion {
    /// The attributes to add, such as `{bankwidth:4}{numbanks:8}`. `None` if only a change to the
    /// source can help.
    pub fn attributes(&self) -> Option<&str> {
        self.attributes.as_deref()
    }

    /// The keys to take away first.
    pub fn remove(&self) -> impl Iterator<Item = &str> {
        self.remove.iter().map(String::as_str)
    }

    /// The estimated M20K blocks once the attributes are in place, as [`Memory::m20k`](crate::Memory::m20k)
    /// would give them.
    pub fn m20k(&self) -> Option<u64> {
        self.after?.m20k
    }

    /// The same for MLABs.
    pub fn mlab(&self) -> Option<u64> {
        self.after?.mlab
    }

    /// What is wrong and what to do, in sentences that are safe to print.
    pub fn message(&self) -> &str {
        &self.message
    }
}
