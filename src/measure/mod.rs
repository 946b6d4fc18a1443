//! Profiling: weaves counters into a module, and reads what a run of it recorded.

pub mod api;
pub mod profile;
mod render;
pub mod weave;
