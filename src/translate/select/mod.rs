//! Patterns, and what they match.

pub mod candidates;
mod functions;
mod kernels;
pub mod loops;
mod members;
mod name;
mod name_table;
pub mod pattern;
mod selected;
pub mod selector;
mod suggestions;
mod variables;

pub use selected::Selected;
