//! Patterns, and what they match.

pub mod candidates;
pub mod counters;
mod functions;
mod inlined;
pub mod loop_name;
pub mod loops;
pub mod members;
mod name;
mod name_table;
pub mod pattern;
pub mod selector;
mod suggestions;
mod variables;

pub use candidates::Selected;
