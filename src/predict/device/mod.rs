//! What differs between FPGAs: their families and parts, and what operations take of time and room.

pub mod arithmetic;
pub mod family;
pub mod latency;
pub mod part;
pub mod resources;
pub mod units;
