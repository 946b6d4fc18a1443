//! Attributes in C++ source text.

mod specifier;
pub mod spelling;
mod tokens;

pub mod public {}
