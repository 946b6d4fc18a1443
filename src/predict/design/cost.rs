//! What a design takes of the chip.

use super::RelativePaths;
use serde::{Deserialize, Serialize};

/// That of a module, a kernel or a stage. A figure is `None` if it is not known, or not stated.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Total {
    pub m20k: Option<u64>,
    pub mlab: Option<u64>,
    pub dsp: Option<u64>,
    /// The bits of the arrays that are kept in registers.
    pub register_bits: Option<u64>,
}

/// What a kernel or a stage has in JSON about its cost.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Cost {
    pub total: Total,
}

/// The same for a module.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ModuleCost {
    pub total: Total,
    pub pipes: Vec<Pipe>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Pipe {
    pub name: String,
    pub bits: Option<u64>,
    pub depth: Option<u64>,
    pub m20k: Option<u64>,
    pub mlab: Option<u64>,
    pub writers: Vec<String>,
    pub readers: Vec<String>,
}

impl Cost {
    pub(super) fn make_relative(&mut self, _: &mut RelativePaths) {}
}

impl ModuleCost {
    pub(super) fn make_relative(&mut self, paths: &mut RelativePaths) {
        for pipe in &mut self.pipes {
            let users = pipe.writers.iter_mut().chain(&mut pipe.readers);
            users.chain([&mut pipe.name]).for_each(|name| paths.text(name));
        }
    }
}
