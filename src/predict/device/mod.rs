//! What differs between FPGAs: their families, parts and latencies.

pub mod family;
pub mod latency;
pub mod part;
