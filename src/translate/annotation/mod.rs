//! Annotations: the attribute table, the two forms, lowering, and the one editor.

mod all;
mod annotated;
mod attribute;
pub mod critical_path;
pub mod editor;
pub mod encode;
mod load_store;
pub mod lower;
pub mod lowering_cache;
pub mod merge;
pub mod operands;
mod options;
pub mod plan;
pub mod properties;
pub mod requirements;
mod spare;
pub mod table;
pub mod text;

pub use crate::translate::source::UNKNOWN_PROPERTIES;
pub use all::Annotations;
pub use annotated::Annotated;
pub use attribute::Attribute;
pub use options::{Dialect, Form, LowerOptions, Sizeinfo};
