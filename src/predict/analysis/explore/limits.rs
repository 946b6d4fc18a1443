//! Where the search trades completeness for time. `docs/explore.md` says what happens past each limit.

/// The copies of one loop's body, unless the user gives another limit or a larger budget of DSPs.
pub const COPIES: u32 = 64;

/// The most that such a budget raises that to.
pub const COPIES_BY_BUDGET: u32 = 1024;

/// The elements of a shift register that count as one of those.
pub const SHIFTS_PER_COPY: u64 = 64;

/// A group with no more choices of unrolling has them all tried.
pub const EXHAUSTIVE: usize = 512;

/// The same, if the user asks for that.
pub const EXHAUSTIVE_IF_ASKED: usize = 1 << 16;

/// Up to this many, a loop is also unrolled around others that could still grow. That takes ten times as long.
pub const OUTER_LOOPS_TOO: usize = 2048;

/// In a local search, less than one part in so many of the cycles is not worth looking for, nor any block.
pub const NEGLIGIBLE: u64 = 100;

/// The ways to build a group's memories that are tried with one choice of unrolling.
pub const BUILDS: usize = 16;

/// The MLABs that attributes may give one array. No budget counts them, so they could hide any cost.
pub const MLABS: u64 = 1024;

/// The limits on cycles at which the groups are added up.
pub const CYCLE_LIMITS: usize = 256;

/// The trades of M20K against DSPs that are kept for one of those.
pub const TRADE_OFFS: usize = 32;

/// The points of one module. Each takes an edit and a report.
pub const POINTS: usize = 100;

/// More groups have points for each mix of their designs. They get only as many as one of them has by itself, so
/// that the time stays linear.
pub const GROUPS_WITH_ALL_POINTS: usize = 3;

/// The points once the search was stopped.
pub const POINTS_IN_HASTE: usize = 10;
