//! Attributes in C++ source text.

pub mod public {}
