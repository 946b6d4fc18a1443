//! Weaves the hooks of a profile into a module.

pub mod public {}
