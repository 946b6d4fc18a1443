//! Questions about a module. Each returns plain data, never text.

pub mod advise;
pub mod check;
pub mod controls;
pub mod diff;
pub mod report;
