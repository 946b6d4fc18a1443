//! When the iterations of a loop start.

use crate::predict::graph::loops::LoopId;

/// Those of one kernel.
pub struct Schedules {
    /// For each loop of the graph. One that is unrolled away has none.
    pub loops: Vec<Option<Schedule>>,
    /// For each stage, the latency of its code outside all rolled loops.
    pub stages: Vec<u64>,
}

#[derive(Debug, Clone, Default)]
pub struct Schedule {
    pub is_pipelined: bool,
    /// The cycles from the start of one iteration to that of the next; `None` if not pipelined or not known.
    /// The loops inside it, and stalls at run time, do not count.
    pub interval: Option<u64>,
    /// The cycles from the start of an iteration to its end, without the loops inside it.
    pub latency: u64,
    /// The iterations that start before it is known whether they should.
    pub speculated: u64,
    /// Whether it has a serial region.
    pub is_serial: bool,
    /// The loops directly inside it that its serial regions span, in order. One iteration at a time is in those.
    pub serial: Vec<LoopId>,
    /// How many of its runs can share its idle cycles.
    pub interleaved: u64,
    /// The most iterations that may be under way, if a control, private copies or a dependence limit that.
    pub concurrency: Option<u64>,
}
