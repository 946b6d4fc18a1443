//! A model of the vendor's back end: what it would build from a module, and how that would run.

pub mod access;
pub mod analysis;
pub mod api;
pub mod banking;
pub mod render;
