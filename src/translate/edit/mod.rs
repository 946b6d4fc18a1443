//! The passes that change a module.

pub mod apply;
pub mod convert;
mod judge;
mod lookalike;
mod options;
pub mod parts;
mod result;
mod revise;
pub mod set;

pub use options::EditOptions;
pub use result::Edit;
