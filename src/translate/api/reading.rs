//! Reading a module.

pub use crate::translate::annotation::{Attribute, Dialect, Form, LowerOptions, Sizeinfo};
pub use crate::translate::source::place::TargetKind;
pub use crate::translate::source::{Location, Module};
