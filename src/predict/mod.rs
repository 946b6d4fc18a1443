//! A model of the vendor's back end: what it would build from a module, and how that would run.

pub mod analysis;
pub mod api;
pub mod banking;
pub mod design;
pub mod graph;
pub mod render;
pub mod unfold;
