//! From the accesses to one memory and its attributes, to the memory system that the back end
//! would build, and to the attributes that would make it better. Nothing here reads a module.
//!
//! `sharing` drops the accesses that the optimiser would, which leaves a `workload`. `words` fuses that
//! into words of one width, `demand` counts those for each bank, `ports` turns counts into replicates,
//! and `estimate` into blocks; `plan` holds one such choice. `predict` tries the choices that the
//! attributes leave open. `search` tries other attributes, and `reshape` other layouts.

pub mod banks;
pub mod demand;
pub mod family;
pub mod plan;
pub mod ports;
pub mod predict;
pub mod reshape;
pub mod search;
mod sharing;
pub mod system;
pub mod words;
pub mod workload;
