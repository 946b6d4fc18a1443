//! Questions that need a prediction. Each returns plain data, never text.

pub mod advise;
pub mod compare;
mod context;
pub mod controls;
pub mod diff;
mod dump;
pub mod explore;
pub mod gate;
pub mod report;

pub use context::Analysis;
