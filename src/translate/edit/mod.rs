//! The passes that change a module.

pub mod apply;
pub mod convert;
mod result;
pub mod revise;
pub mod set;

pub use result::Edit;
