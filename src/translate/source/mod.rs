//! What a person would call the things in a module: names, debug information, places, and every
//! heuristic about SYCL and its compiler.

mod accessors;
mod classes;
mod compiler_generated;
mod debug;
pub mod demangle;
mod folded;
mod libraries;
mod lines;
mod location;
mod member;
mod member_access;
mod members;
mod module;
mod names;
mod pipes;
pub mod place;
mod references;
pub mod scopes;
mod signature;
mod stencils;
mod tables;
mod wrapper_properties;
mod wrappers;

pub use location::{Location, file_name};
pub use module::Module;
pub use signature::Signature;
pub use wrapper_properties::UNKNOWN_PROPERTIES;
