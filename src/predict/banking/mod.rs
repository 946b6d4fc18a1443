//! From the accesses to one memory and its attributes, to the memory system that the back end
//! would build, and to the attributes that would make it better. Nothing here reads a module.
//!
//! `usage` takes the accesses from the graph, and `sharing` drops those that the optimiser would, which
//! leaves a `workload`. `words` fuses that into words of one width, `demand` counts those for each bank, and
//! `ports` turns counts into replicates; `plan` holds one such choice, with its `footprint`. `predict` tries the
//! choices that the attributes leave open, `members` among them, as a family's `habits` have it, and `cache` has
//! it do so once for each usage. `search` tries other attributes, `reshape` other layouts and `sweeps` rolled
//! loops; `tuning` weighs what those find.

pub mod banks;
pub mod built;
pub mod cache;
pub mod copies;
pub mod demand;
pub mod footprint;
pub mod habits;
mod members;
pub mod plan;
pub mod ports;
pub mod predict;
pub mod reshape;
pub mod search;
mod sharing;
mod sweeps;
pub mod system;
pub mod tuning;
pub mod usage;
pub mod words;
pub mod workload;
