//! Trip counts that are known only at run time.

/// The trips of loops, as a user or a profile gives them.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct TripCounts {}
