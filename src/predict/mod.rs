//! A model of the vendor's back end: what it would build from a module, and how that would run.

pub mod analysis;
pub mod api;
pub mod area;
pub mod banking;
pub mod dependence;
pub mod design;
pub mod device;
pub mod duration;
pub mod graph;
pub mod render;
pub mod stated;
pub mod timing;
pub mod unfold;
