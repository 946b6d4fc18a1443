//! The limits on a report. `docs/compare.md` gives them too.

/// Bytes in one file.
pub const FILE_BYTES: usize = 256 << 20;

/// Objects and lists in one table. Each takes far more memory than text.
pub const CONTAINERS: usize = 1 << 21;

/// Values in one table.
pub const VALUES: usize = 1 << 24;

/// Nodes deep that a table may nest. The JSON parser has about the same limit.
pub const DEPTH: usize = 60;
