//! Where the report trades detail for time. `docs/report.md` says what happens past each limit.

/// Banks of one memory that get a heat map.
pub const MAPPED_BANKS: u64 = 1024;

/// Places that one pointer is followed to.
pub const AIMS: usize = 64;

/// Fields of one variable whose contents are told apart.
pub const CELLS: usize = 64;

/// Calls deep that a function is traced anew for each caller.
pub const CONTEXT_DEPTH: usize = 32;

/// Words of code that a kernel may trace anew, beyond four times its own size.
pub const CONTEXT_WORDS: usize = 1 << 17;

/// Passes over a kernel after which a value that still grows loses its bounds.
pub const EXACT_PASSES: u32 = 4;

/// Passes after which nothing that travels through memory, calls or loops is trusted.
pub const PASSES: u32 = 24;
