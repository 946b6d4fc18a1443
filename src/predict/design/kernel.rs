//! A kernel of a design.

use super::RelativePaths;
use super::cost::Cost;
use super::cycles::Time;
use super::loops::Loop;
use super::memory::{Annotation, Finding, Line, Memory};
use crate::translate::annotation::merge::Merge;
use crate::translate::source::{Location, Signature};
use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

/// A kernel in a [`Report`](crate::Report).
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Kernel {
    #[serde(flatten)]
    pub(crate) summary: Summary,
    pub(crate) memories: Vec<Memory>,
}

/// All of a kernel but its memories.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Summary {
    /// `None` for the code that no kernel reaches.
    pub name: Option<String>,
    pub bytes: u64,
    pub m20k: u64,
    #[serde(flatten)]
    pub cost: Cost,
    #[serde(flatten)]
    pub time: Time,
    /// The kernel's own code, then its task objects.
    pub stages: Vec<Stage>,
    pub loops: Vec<Loop>,
    /// The memories that were not asked for. `bytes` and `m20k` count them.
    pub left_out: usize,
    pub functions: Vec<AnnotatedFunction>,
    pub call_tree: Vec<Call>,
    pub merge_groups: Vec<MergeGroup>,
    pub unresolved_sites: Vec<Line>,
}

/// Hardware that runs beside the other stages.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Stage {
    /// That of its `task_sequence` object, and no other stage's in the kernel; `None` for the kernel's own code.
    pub name: Option<SmolStr>,
    #[serde(flatten)]
    pub cost: Cost,
    #[serde(flatten)]
    pub time: Time,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct AnnotatedFunction {
    pub id: u32,
    pub name: Option<Signature>,
    pub location: Option<Location>,
    pub annotations: Vec<Annotation>,
    pub findings: Vec<Finding>,
}

/// One row of a call tree, which lists each function before its callees.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Call {
    pub id: u32,
    pub name: Option<Signature>,
    pub depth: usize,
    /// Whether an earlier row has this function, and its callees.
    pub repeated: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct MergeGroup {
    #[serde(flatten)]
    pub merge: Merge,
    /// Their ids.
    pub memories: Vec<u32>,
}

impl Kernel {
    /// Its demangled name.
    pub fn name(&self) -> &str {
        self.summary.name.as_deref().unwrap_or_default()
    }

    /// Its on-chip memories, the largest first.
    pub fn memories(&self) -> &[Memory] {
        &self.memories
    }

    /// The estimated M20K blocks of its memories. One whose kind of block is open counts as M20K.
    pub fn m20k(&self) -> u64 {
        self.summary.m20k
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.memories.is_empty() && self.summary.functions.is_empty()
    }

    pub(super) fn make_relative(&mut self, paths: &mut RelativePaths) {
        for function in &mut self.summary.functions {
            paths.location(&mut function.location);
            paths.findings(&mut function.findings);
        }
        self.summary.cost.make_relative(paths);
        self.summary.time.make_relative(paths);
        for stage in &mut self.summary.stages {
            stage.cost.make_relative(paths);
            stage.time.make_relative(paths);
        }
        self.summary.loops.iter_mut().for_each(|it| it.make_relative(paths));
        self.summary.unresolved_sites.iter_mut().for_each(|line| paths.location(&mut line.location));
        self.memories.iter_mut().for_each(|memory| memory.make_relative(paths));
    }
}
