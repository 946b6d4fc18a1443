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
    /// What `ii` may be on other boards, if memory off the chip sets it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ii_range: Option<IntervalRange>,
    /// The cycle of dependences that `reason` speaks of.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub recurrence: Option<Recurrence>,
    /// Whether one iteration at a time is in some of the loops inside it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub serial: bool,
    /// For a loop of a library, the line of the user's call.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub called_at: Option<Location>,
    #[serde(flatten)]
    pub time: LoopTime,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct IntervalRange {
    pub least: u64,
    pub most: u64,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Recurrence {
    /// The iterations that it spans.
    pub distance: u64,
    /// In the order in which it first comes to them.
    pub lines: Vec<RecurrenceLine>,
}

/// The share of one line of the user's code in a recurrence.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct RecurrenceLine {
    pub location: Option<Location>,
    /// Such as `a load, 2 additions and a store`.
    pub operations: String,
    /// Fractions chain within a cycle.
    pub cycles: f64,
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
        paths.location(&mut self.called_at);
        let lines = self.recurrence.iter_mut().flat_map(|recurrence| &mut recurrence.lines);
        lines.for_each(|line| paths.location(&mut line.location));
    }
}
