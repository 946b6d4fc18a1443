//! What a design takes of the chip.

use super::RelativePaths;
use crate::predict::device::resources::Resources;
use crate::translate::source::Location;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

/// That of a module, a kernel or a stage. A figure is `None` if it is not stated. A predicted one is a lower
/// bound if anything is listed as uncounted beside it.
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
    /// What makes up the total of a stage, the dearest first. A kernel's are those of its stages.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub items: Vec<Item>,
    /// The total of a stage by the calls that it makes, in their order, if several of them cost something.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<CallCost>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub uncounted: Vec<Gap>,
}

/// The same for a module.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ModuleCost {
    pub total: Total,
    pub pipes: Vec<Pipe>,
    /// That of its kernels too.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub uncounted: Vec<Gap>,
    /// It adds up to the total.
    #[serde(skip)]
    pub ledger: Vec<Entry>,
}

/// The hardware of one kind that one line or declaration gives rise to.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Item {
    pub kind: ItemKind,
    /// That of an array, or what one piece is, such as `32-bit float multiply`.
    pub name: SmolStr,
    pub location: Option<Location>,
    /// How many instances, runs, units or operators there are. The figures are for all of them.
    pub count: u64,
    #[serde(flatten)]
    pub amounts: Resources,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ItemKind {
    /// A RAM or a ROM.
    Memory,
    ShiftRegister,
    Registers,
    /// What reads an array in registers at a run-time index.
    Selectors,
    LoadStoreUnit,
    Arithmetic,
    /// The FIFOs in which values wait while the pipeline does.
    Buffers,
}

/// What one call takes, with all that it calls.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct CallCost {
    /// The function that is called.
    pub name: Option<SmolStr>,
    pub location: Option<Location>,
    #[serde(flatten)]
    pub amounts: Resources,
}

/// Something whose cost could not be worked out, and is missing from a total in whole or in part.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Gap {
    /// That of a memory or a pipe.
    pub name: Option<SmolStr>,
    pub location: Option<Location>,
    pub reason: String,
    pub hides_ram: bool,
    pub hides_dsp: bool,
}

/// A kernel's own cost, or that of something which kernels share.
#[derive(Debug, Clone)]
pub struct Entry {
    /// The entries of several modules that have the same are one thing. `None` is private to its module.
    pub identity: Option<String>,
    /// Whether it is code that no kernel of this module calls.
    pub is_unreached: bool,
    pub total: Total,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Pipe {
    pub name: String,
    /// That of its first write, or else of its first read.
    pub location: Option<Location>,
    pub bits: Option<u64>,
    pub depth: Option<u64>,
    pub m20k: Option<u64>,
    pub mlab: Option<u64>,
    pub writers: Vec<String>,
    pub readers: Vec<String>,
    /// The same by stage, where that is known.
    #[serde(skip)]
    pub stages: Vec<PipeUser>,
}

#[derive(Debug, Clone)]
pub struct PipeUser {
    /// A position among the module's kernels.
    pub kernel: usize,
    /// A position among that kernel's stages.
    pub stage: usize,
    pub writes: bool,
}

impl From<Resources> for Total {
    fn from(resources: Resources) -> Self {
        let Resources { m20k, mlab, register_bits, .. } = resources;
        let dsp = resources.whole_dsps();
        Self { m20k: Some(m20k), mlab: Some(mlab), dsp: Some(dsp), register_bits: Some(register_bits) }
    }
}

impl Item {
    /// No two items of a stage have the same.
    pub fn identity(&self) -> (ItemKind, Option<&Location>, &str) {
        (self.kind, self.location.as_ref(), &self.name)
    }

    pub fn add(&mut self, count: u64, amounts: Resources) {
        (self.count, self.amounts) = (self.count.saturating_add(count), self.amounts.plus(amounts));
    }
}

impl Cost {
    pub(super) fn make_relative(&mut self, paths: &mut RelativePaths) {
        for item in &mut self.items {
            paths.text(&mut item.name);
            paths.location(&mut item.location);
        }
        for call in &mut self.calls {
            call.name.iter_mut().for_each(|name| paths.text(name));
            paths.location(&mut call.location);
        }
        self.uncounted.iter_mut().for_each(|gap| gap.make_relative(paths));
    }
}

impl ModuleCost {
    pub(super) fn make_relative(&mut self, paths: &mut RelativePaths) {
        for pipe in &mut self.pipes {
            let users = pipe.writers.iter_mut().chain(&mut pipe.readers);
            users.chain([&mut pipe.name]).for_each(|name| paths.text(name));
            paths.location(&mut pipe.location);
        }
        self.uncounted.iter_mut().for_each(|gap| gap.make_relative(paths));
    }
}

impl Gap {
    fn make_relative(&mut self, paths: &mut RelativePaths) {
        self.name.iter_mut().for_each(|name| paths.text(name));
        paths.location(&mut self.location);
    }
}

/// Adds up the ledgers of several modules, given as identities with counts. What several of them have is built once.
pub fn built_once<'a>(ledgers: impl Iterator<Item = impl Iterator<Item = (Option<&'a str>, u64)>>) -> u64 {
    let (mut private, mut shared) = (0u64, FxHashMap::<_, u64>::default());
    for ledger in ledgers {
        let mut own = FxHashMap::<_, u64>::default();
        for (identity, count) in ledger {
            let sum = identity.map_or(&mut private, |identity| own.entry(identity).or_default());
            *sum = sum.saturating_add(count);
        }
        for (identity, count) in own {
            let known = shared.entry(identity).or_default();
            *known = count.max(*known);
        }
    }
    shared.into_values().fold(private, u64::saturating_add)
}
