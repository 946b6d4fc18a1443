//! The index of a module, in the terms of SPIR-V alone: sections, definitions, types and decorations.

pub mod buckets;
pub mod chains;
mod complete;
pub mod debug_sets;
pub mod decorations;
mod definitions;
mod identity;
mod index;
mod indexed;
mod roles;
mod skim;
pub mod types;
pub mod variants;

pub use index::Function;
pub use indexed::Indexed;
