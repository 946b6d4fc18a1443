//! The translator: reads a module's annotations and controls, checks and compares them, and writes
//! them back. It is complete without the rest of the crate.

pub mod annotation;
pub mod api;
pub mod binary;
pub mod check;
pub mod container;
pub mod controls;
pub mod cpp;
pub mod diff;
pub mod edit;
pub mod flow;
pub mod listing;
pub mod module;
pub mod patch;
pub mod ram;
pub mod render;
pub mod select;
pub mod snapshot;
pub mod source;
pub mod words;
