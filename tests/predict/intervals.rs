//! The initiation intervals of loops.
