//! Loop controls and kernel attributes: a table of their own, apart from the annotations.

mod ivdep;
pub mod read;
mod requirements;
pub mod settings;
pub mod table;
pub mod write;
