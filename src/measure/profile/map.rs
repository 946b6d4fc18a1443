//! A module's map: what the numbers that its woven code counts by stand for. The program carries it
//! and copies it into each profile, so a profile needs nothing else to be read.

use super::records::{self, Kind};
use crate::error::{Result, error};
use crate::escape::printable;
use crate::translate::cpp::Project;
use serde::{Deserialize, Serialize};
use twox_hash::XxHash3_64;

/// Banks of one memory that are counted apart.
pub const MOST_BANKS: u64 = 1024;

/// Arrays inside one another that a member is followed through.
pub const MOST_REPEATS: usize = 16;

/// The words of `struct map` in host.c, before its probes.
const HEAD_WORDS: usize = 12;

/// The checksum covers what follows it.
const CHECKED_FROM: usize = 24;

/// Things refer to each other by their positions in these lists.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Map {
    pub kernels: Vec<Kernel>,
    pub memories: Vec<Memory>,
    pub objects: Vec<Object>,
    pub probes: Vec<Probe>,
    pub functions: Vec<Function>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Kernel {
    pub name: String,
    /// In the order of the report.
    pub memories: Vec<usize>,
    /// The kernel that its launches count for, if the SYCL runtime launches it in that one's place.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stands_for: Option<usize>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Memory {
    pub id: u32,
    pub name: Option<String>,
    pub location: Option<Line>,
    pub bytes: Option<u64>,
    pub element_bytes: Option<u64>,
    pub banking: Option<Banking>,
    /// Instructions that may touch it and have no probe.
    pub unmeasured_sites: u64,
}

/// The byte at `offset` is in bank `(offset >> shift) % banks`.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Banking {
    pub banks: u64,
    pub shift: u32,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Line {
    pub file: String,
    pub line: u32,
}

/// A variable that is a memory, or has members that are. A run counts by object.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Object {
    /// `None` for a local accessor.
    pub bytes: Option<u64>,
    pub views: Vec<View>,
    /// Where a work-item keeps its address, if some probe has to look for it.
    #[serde(skip)]
    pub slot: Option<u32>,
}

/// Where a memory lies in an object. In `struct { int n; int m[4]; } s[3]`, the member `m` starts
/// at 4 and repeats 3 times with a stride of 20.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct View {
    pub memory: usize,
    pub start: u64,
    /// Outermost first.
    pub repeats: Vec<Repeat>,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Repeat {
    pub stride: u64,
    pub count: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Access {
    Load,
    Store,
}

/// The like accesses of one source line.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Probe {
    pub location: Option<Line>,
    pub access: Access,
    /// The memories that are the member from which its pointer was formed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub members: Vec<usize>,
    #[serde(skip)]
    pub aim: Aim,
}

/// What the host part needs in order to find the object of an access.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Aim {
    pub candidates: smallvec::SmallVec<[u32; 2]>,
    /// The code names the one candidate, and passes an offset into it.
    pub is_direct: bool,
    /// The pointer aims at nothing else, so an address in no candidate is out of bounds.
    pub is_exclusive: bool,
}

/// An instantiation of a `@critical_path` function.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Function {
    /// With its parameters.
    pub name: String,
    pub short_name: String,
    pub location: Option<Line>,
    pub marks: Vec<Mark>,
}

/// An event that each call adds to the trace.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mark {
    pub phase: Phase,
    pub at_exit: bool,
    pub scope: Option<String>,
}

/// Spelt as in Chrome's trace format.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Phase {
    #[serde(rename = "B")]
    Begin,
    #[serde(rename = "E")]
    End,
    #[serde(rename = "b")]
    AsyncBegin,
    #[serde(rename = "e")]
    AsyncEnd,
    #[serde(rename = "s")]
    FlowOut,
    #[serde(rename = "f")]
    FlowIn,
    #[serde(rename = "X")]
    Whole,
}

/// Where the host part puts the hooks of the module with this id. Linux on x86-64 places nothing of
/// its own in the terabyte from 0x2000_0000_0000.
pub fn page(id: u64) -> u64 {
    0x2000_0000_0000 + (id >> 36 << 12)
}

impl Map {
    /// The kernels of the source, with their positions.
    pub fn source_kernels(&self) -> impl Iterator<Item = (usize, &Kernel)> {
        self.kernels.iter().enumerate().filter(|(_, kernel)| kernel.stands_for.is_none())
    }

    pub fn make_relative(&mut self, project: &Project) {
        let kernels = self.kernels.iter_mut().map(|kernel| &mut kernel.name);
        let memories = self.memories.iter_mut().filter_map(|memory| memory.name.as_mut());
        let functions =
            self.functions.iter_mut().flat_map(|function| [&mut function.name, &mut function.short_name]);
        kernels.chain(memories).chain(functions).for_each(|name| *name = project.relative_in(name));

        let memories = self.memories.iter_mut().map(|memory| &mut memory.location);
        let probes = self.probes.iter_mut().map(|probe| &mut probe.location);
        let functions = self.functions.iter_mut().map(|function| &mut function.location);
        for line in memories.chain(probes).chain(functions).flatten() {
            line.file = project.relative(&line.file);
        }
    }

    pub fn to_json(&self) -> Vec<u8> {
        serde_json::to_vec(self).unwrap_or_default()
    }

    /// The record that `struct map` in host.c reads. `tables` is [`Self::to_json`], and `report` the
    /// module's report as JSON.
    pub fn encode(&self, id: u64, tables: &[u8], report: &[u8]) -> Vec<u8> {
        let mut words = vec![0; HEAD_WORDS];
        let mut candidates_at = (HEAD_WORDS + 4 * self.probes.len()) as u64 * 8;
        for Probe { aim, .. } in &self.probes {
            let count = aim.candidates.len() as u64;
            words.extend([aim.is_direct.into(), aim.is_exclusive.into(), candidates_at, count]);
            candidates_at += count * 3 * 8;
        }
        for &candidate in self.probes.iter().flat_map(|probe| &probe.aim.candidates) {
            let Object { slot, bytes, .. } = self.objects[candidate as usize];
            words.extend([candidate.into(), slot.unwrap_or(0).into(), bytes.unwrap_or(0)]);
        }
        let names_at = words.len() * 8;
        let mut names = Vec::new();
        for kernel in &self.kernels {
            words.push((names_at + self.kernels.len() * 8 + names.len()) as u64);
            names.extend(printable(&kernel.name).bytes().chain([0]));
        }
        let text_at = words.len() * 8 + names.len();
        let length = (text_at + tables.len() + report.len()).next_multiple_of(8);
        let slots = self.objects.iter().filter(|object| object.slot.is_some()).count();
        words[..5].copy_from_slice(&[Kind::Map as u64, length as u64, 0, id, page(id)]);
        let sizes =
            [self.functions.len(), slots, self.probes.len(), names_at, text_at, tables.len(), report.len()];
        words[5..HEAD_WORDS].copy_from_slice(&sizes.map(|size| size as u64));

        let mut record = Vec::with_capacity(length);
        record.extend(words.iter().flat_map(|word| word.to_le_bytes()));
        [&names, tables, report].iter().for_each(|text| record.extend_from_slice(text));
        record.resize(length, 0);
        let checksum = XxHash3_64::oneshot(&record[CHECKED_FROM..]);
        record[CHECKED_FROM - 8..CHECKED_FROM].copy_from_slice(&checksum.to_le_bytes());
        record
    }

    /// Whether every position names something, and every number is one that can be computed with.
    fn is_sound(&self) -> bool {
        let is_memory = |&memory: &usize| memory < self.memories.len();
        let is_banking = |banking: Banking| (1..=MOST_BANKS).contains(&banking.banks) && banking.shift < 64;
        let is_view = |view: &View| {
            is_memory(&view.memory)
                && view.repeats.len() <= MOST_REPEATS
                && view.repeats.iter().all(|repeat| repeat.stride > 0 && repeat.count > 0)
                && view.repeats.iter().all(|repeat| repeat.stride.checked_mul(repeat.count).is_some())
        };
        self.kernels.iter().flat_map(|kernel| &kernel.memories).all(is_memory)
            && self.memories.iter().filter_map(|memory| memory.banking).all(is_banking)
            && self.objects.iter().flat_map(|object| &object.views).all(is_view)
            && self.probes.iter().flat_map(|probe| &probe.members).all(is_memory)
    }
}

/// A map's record, checked but not yet parsed.
pub struct Stored<'a> {
    pub id: u64,
    tables: &'a [u8],
    pub report: &'a [u8],
}

impl<'a> Stored<'a> {
    pub fn new(record: &'a [u8]) -> Result<Self> {
        let read = || {
            let [_, _, checksum, id, .., text_at, tables_bytes, report_bytes] =
                records::words::<HEAD_WORDS>(record)?;
            let text = record.get(usize::try_from(text_at).ok()?..)?;
            let (tables, rest) = text.split_at_checked(usize::try_from(tables_bytes).ok()?)?;
            let report = rest.get(..usize::try_from(report_bytes).ok()?)?;
            let is_intact = checksum == XxHash3_64::oneshot(&record[CHECKED_FROM..]);
            is_intact.then_some(Self { id, tables, report })
        };
        read().ok_or_else(|| error!(Malformed, "a module's map fails its checksum"))
    }

    pub fn parse(&self) -> Result<Map> {
        let map = serde_json::from_slice(self.tables).ok().filter(Map::is_sound);
        map.ok_or_else(|| error!(Malformed, "a module's map contradicts itself"))
    }
}
