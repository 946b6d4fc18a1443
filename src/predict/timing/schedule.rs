//! When the iterations of a loop start.

/// Those of one kernel.
pub struct Schedules {
    /// For each loop of the graph. One that is unrolled away has none.
    pub loops: Vec<Option<Schedule>>,
}

#[derive(Debug, Clone, Default)]
pub struct Schedule {
    pub is_pipelined: bool,
    /// The cycles from the start of one iteration to that of the next; `None` if not pipelined or not known.
    pub interval: Option<u64>,
    /// The cycles from the start of an iteration to its end, without the loops inside it.
    pub latency: u64,
    /// The iterations that start before it is known whether they should.
    pub speculated: u64,
    /// Whether one iteration at a time is in its inner loops.
    pub is_serial: bool,
    /// How many of its runs can share its idle cycles.
    pub interleaved: u64,
}
