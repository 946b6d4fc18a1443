//! The format of a profile, and reading it.

pub mod public {}
