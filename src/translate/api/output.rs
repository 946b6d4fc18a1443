//! Output.

pub use crate::translate::render::Format;
