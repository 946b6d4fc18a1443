//! The loads and stores that name a memory's variable. They are most sites, and need no analysis: so a run
//! also shows one that the analysis has missed, as by taking it for dead code.

use super::operands::{self, Size};
use super::probes::Count;
use crate::measure::profile::map::Access;
use crate::translate::module::Function;
use crate::translate::source::{Location, Module};
use crate::translate::words::{Id, Offset};
use rustc_hash::{FxHashMap, FxHashSet};
use spirv::Op;

/// What the sites that share a probe have in common.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Alike {
    pub variable: Id,
    pub access: Access,
    size: Size,
    pub location: Option<Location>,
}

/// Those of one function.
#[derive(Default)]
pub struct Direct {
    /// In module order. Each one's probe is a position in `probes`.
    pub counts: Vec<Count>,
    pub probes: Vec<Alike>,
}

impl Direct {
    /// `memories` are the variables that are one memory each.
    pub fn of(module: &Module, function: &Function, memories: &FxHashSet<Id>) -> Self {
        let (mut direct, mut known) = (Self::default(), FxHashMap::default());
        for instruction in module.body(function) {
            let (access, pointer) = match instruction.op() {
                Some(Op::Load) => (Access::Load, instruction.id(2)),
                Some(Op::Store) => (Access::Store, instruction.id(0)),
                _ => continue,
            };
            let root = pointer.map(|pointer| operands::root(module, pointer));
            let Some(variable) = root.filter(|root| memories.contains(root)) else { continue };
            let Some(operands) = operands::of(module, instruction, access) else { continue };
            let location = module.users_line(instruction.at);
            let takes_caller = takes_caller(module, function, location.as_ref());
            let alike = Alike { variable, access, size: operands.size, location };
            let probe = *known.entry(alike).or_insert_with_key(|alike| {
                direct.probes.push(alike.clone());
                direct.probes.len() as u32 - 1
            });
            direct.counts.push(Count { at: instruction.at, probe, operands, root: variable, takes_caller });
        }
        direct
    }
}

/// Whether one of `counts`, which are in module order, is for the instruction at `at`.
pub fn is_among(counts: &[Count], at: Offset) -> bool {
    counts.binary_search_by_key(&at, |count| count.at).is_ok()
}

/// Whether a site is a library's, and so counts for the line that has called the library.
pub fn takes_caller(module: &Module, function: &Function, location: Option<&Location>) -> bool {
    module.is_library(function) && location.is_none_or(Location::is_in_library)
}
