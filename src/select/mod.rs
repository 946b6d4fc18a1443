//! Patterns, and what they match.

pub mod candidates;
mod kernels;
pub mod pattern;
