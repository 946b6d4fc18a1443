//! `controls`: the attributes of each kernel, and its loops.

pub mod public {}
