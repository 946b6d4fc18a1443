//! Questions about a module. Each returns plain data, never text.

pub mod check;
pub mod diff;
pub mod report;
