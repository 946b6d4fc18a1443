//! A loop of a design.

use super::RelativePaths;
use super::cycles::LoopTime;
use crate::translate::source::Location;
use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

/// One instance of a loop that is not unrolled away. Each comes just before those inside it.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Loop {
    pub location: Option<Location>,
    /// The lines of all the loops that the back end states it has fused into this one.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub fused_lines: Vec<u32>,
    /// `None` in the kernel's own code.
    pub stage: Option<SmolStr>,
    /// How many listed loops are around it.
    pub depth: u32,
    pub pipelined: Option<bool>,
    /// `None` if it is not pipelined, or if that is not known.
    pub ii: Option<u64>,
    /// `None` at II 1.
    pub cause: Option<Cause>,
    pub variable: Option<SmolStr>,
    /// A sentence that is safe to print.
    pub reason: Option<String>,
    pub cure: Option<String>,
    pub latency: Option<u64>,
    #[serde(flatten)]
    pub time: LoopTime,
}

/// What keeps a loop's initiation interval above 1.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cause {
    Data,
    OnChipMemory,
    OffChipMemory,
    Exit,
    User,
}

impl Loop {
    pub(super) fn make_relative(&mut self, paths: &mut RelativePaths) {
        paths.location(&mut self.location);
    }
}
