//! Questions about a module. Each returns plain data, never text.

pub mod calls;
pub mod check;
pub mod diff;
pub mod pattern;
pub mod report;
pub mod revise;
pub mod set;
