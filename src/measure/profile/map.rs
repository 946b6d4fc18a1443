//! A module's map: what the numbers that its woven code counts by stand for. The program carries it
//! and copies it into each profile, so a profile needs nothing else to be read.

use super::records::{self, Kind};
use crate::error::{Result, error};
use crate::escape::printable;
use crate::translate::cpp::Project;
use crate::translate::source::scopes::{self, Part};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;
use std::hash::Hasher;
use std::io::{self, Write};
use std::num::NonZeroU64;
use std::ops::Range;
use twox_hash::XxHash3_64;

/// Banks of one memory that are counted apart.
pub const MOST_BANKS: u64 = 1024;

/// Arrays inside one another that a member is followed through.
pub const MOST_REPEATS: usize = 16;

/// The shortcuts that a library's probes and tallies share, since each needs one for each caller. They come
/// first. Each probe's own follows, and then each tally's.
pub const SHARED_SHORTCUTS: usize = 512;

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
    /// `None` in format 1, which counted no loops and no pipes.
    pub tallies: Option<Vec<Tally>>,
    #[serde(default)]
    pub loops: Vec<Loop>,
    #[serde(default)]
    pub exchanges: Vec<Exchange>,
    /// Their names.
    #[serde(default)]
    pub pipes: Vec<String>,
    #[serde(default)]
    pub callers: Vec<Caller>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Kernel {
    pub name: String,
    /// In the order of the report.
    pub memories: Vec<usize>,
    /// The kernel that its launches count for, if the SYCL runtime launches it in that one's place.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stands_for: Option<usize>,
    /// The hash of its [`Fingerprint`](super::fingerprint::Fingerprint), if it has loops.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub code: Option<u64>,
    /// In the order of the fingerprint; `None` for a loop that is not counted.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub loops: Vec<Option<usize>>,
    /// Whether others were asked for.
    #[serde(skip)]
    pub is_left_out: bool,
}

impl Kernel {
    /// One that is named inside `q.submit` has that lambda in its name, which says nothing: this gives
    /// `main::Scale`. One with no name keeps the numbers of its lambdas, as in `main::{lambda#2}::{lambda#1}`.
    pub fn short_name(&self) -> String {
        let parts = scopes::parts(&self.name);
        let is_lambda = |part: &Part| part.name.starts_with("{lambda");
        if !parts.iter().any(is_lambda) {
            return self.name.clone();
        }
        let is_named = !parts.last().is_some_and(is_lambda);
        let shown = parts.iter().filter(|part| part.name != "operator()" && !(is_named && is_lambda(part)));
        let spelt = shown.map(|part| match part.name.rfind('#') {
            Some(number) if is_lambda(part) => format!("{{lambda{}", &part.name[number..]),
            _ => [part.name, part.arguments].concat(),
        });
        spelt.collect::<Vec<_>>().join("::")
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Memory {
    pub id: u32,
    pub name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub location: Option<Line>,
    pub bytes: Option<u64>,
    pub element_bytes: Option<u64>,
    /// Where the report's are not those that subscripts go by, as for a `std::array`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub elements: Option<Elements>,
    /// That which attributes fix.
    pub banking: Option<Banking>,
    /// For want of that, the one in the report.
    #[serde(skip)]
    pub predicted_banking: Option<Banking>,
    /// Instructions that may touch it and have no probe.
    pub unmeasured_sites: u64,
}

/// A memory as an array.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Elements {
    /// Those of one element.
    pub bytes: u64,
    /// The outermost first.
    pub dimensions: SmallVec<[u64; 2]>,
}

/// The byte at `offset` is in bank `(offset >> shift) % banks`.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Banking {
    pub banks: u64,
    pub shift: u32,
    /// The bytes of an element, and those that the back end pads it to.
    #[serde(skip)]
    pub padding: Option<[u64; 2]>,
}

impl Banking {
    /// The stripe that a byte of the source's array is in. Consecutive stripes go to consecutive banks.
    pub fn stripe(self, offset: u64) -> u64 {
        let padded =
            |[own, padded]: [u64; 2]| (offset / own).saturating_mul(padded).saturating_add(offset % own);
        self.padding.map_or(offset, padded) >> self.shift
    }
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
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
    #[serde(skip_serializing_if = "Option::is_none")]
    pub location: Option<Line>,
    pub access: Access,
    /// The memories that are the member from which its pointer was formed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub members: Vec<usize>,
    #[serde(skip)]
    pub points_to: PointsTo,
}

/// What the host part needs in order to find the object of an access.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct PointsTo {
    pub candidates: SmallVec<[u32; 2]>,
    /// The code names the one candidate, and passes an offset into it.
    pub is_direct: bool,
    /// The pointer points at nothing else, so an address in no candidate is out of bounds.
    pub is_exclusive: bool,
}

/// The counters of one function, in this order: two for each loop and exchange, and then its tables.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Tally {
    pub loops: Range<usize>,
    pub exchanges: Range<usize>,
    pub tables: Vec<Table>,
}

impl Tally {
    pub fn counters(&self) -> usize {
        let cells = self.tables.iter().map(|table| usize::from(table.cells));
        2 * (self.loops.len() + self.exchanges.len()) + cells.sum::<usize>()
    }
}

/// A counter for each aligned offset at which a probe can access its one, small object.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Table {
    pub probe: u32,
    pub object: u32,
    /// That of an access.
    pub size: NonZeroU64,
    pub cells: u16,
}

/// A loop of the source, in one instantiation of its function. It counts runs, then iterations.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Loop {
    /// That of its first block, as `controls` gives it.
    pub id: u32,
    pub location: Option<Line>,
    pub function: Option<String>,
    /// 1 for a loop that is in no other of its function.
    pub depth: usize,
    pub is_in_library: bool,
}

/// An instruction at which one stage depends on another. It counts the times that it got its way. Then, if
/// it blocks, it counts the work-items that are waiting at it, and else it has 1 if the last try failed.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Exchange {
    pub kind: ExchangeKind,
    pub blocks: bool,
    /// `None` for a task's result, or if the code chooses among pipes.
    pub pipe: Option<usize>,
    pub location: Option<Line>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ExchangeKind {
    Read,
    Write,
    /// The `get` of a task sequence.
    Get,
}

/// A line of the user's that calls a library, and so stands for all that the library does for it.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Caller {
    pub location: Option<Line>,
    /// The `task_sequence` object that it constructs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub task: Option<String>,
}

/// A probe, a loop or an exchange, and the caller for which a library ran it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Site {
    pub position: usize,
    pub caller: Option<usize>,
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
    /// The kernels of the source that are asked for, with their positions.
    pub fn source_kernels(&self) -> impl Iterator<Item = (usize, &Kernel)> {
        self.kernels
            .iter()
            .enumerate()
            .filter(|(_, kernel)| kernel.stands_for.is_none() && !kernel.is_left_out)
    }

    /// The user's line for a site whose own is `own`.
    pub fn line<'a>(&'a self, site: Site, own: &'a Option<Line>) -> Option<&'a Line> {
        self.called_at(site).or(own.as_ref())
    }

    /// For a site in a library, the user's line that has called it.
    pub fn called_at(&self, site: Site) -> Option<&Line> {
        self.callers[site.caller?].location.as_ref()
    }

    pub fn make_relative(&mut self, project: &Project) {
        let kernels = self.kernels.iter_mut().map(|kernel| &mut kernel.name);
        let memories = self.memories.iter_mut().filter_map(|memory| memory.name.as_mut());
        let functions =
            self.functions.iter_mut().flat_map(|function| [&mut function.name, &mut function.short_name]);
        let loops = self.loops.iter_mut().filter_map(|it| it.function.as_mut());
        let tasks = self.callers.iter_mut().filter_map(|caller| caller.task.as_mut());
        let names = kernels.chain(memories).chain(functions).chain(loops).chain(tasks).chain(&mut self.pipes);
        names.filter(|name| name.contains('/')).for_each(|name| *name = project.relative_in(name));

        let locations = (self.memories.iter_mut().map(|memory| &mut memory.location))
            .chain(self.probes.iter_mut().map(|probe| &mut probe.location))
            .chain(self.functions.iter_mut().map(|function| &mut function.location))
            .chain(self.loops.iter_mut().map(|it| &mut it.location))
            .chain(self.exchanges.iter_mut().map(|exchange| &mut exchange.location))
            .chain(self.callers.iter_mut().map(|caller| &mut caller.location));
        let mut known = FxHashMap::default();
        for Line { file, .. } in locations.flatten() {
            *file = known.entry(std::mem::take(file)).or_insert_with_key(|it| project.relative(it)).clone();
        }
    }

    pub fn to_json(&self) -> Vec<u8> {
        serde_json::to_vec(self).unwrap_or_default()
    }

    /// Writes the record that `struct map` in host.c reads. `tables` is [`Self::to_json`], and `report` the
    /// module's report as JSON.
    pub fn write(&self, id: u64, tables: &[u8], report: &[u8], out: &mut dyn Write) -> io::Result<()> {
        let mut words = vec![0; HEAD_WORDS];
        let mut candidates_at = (HEAD_WORDS + 4 * self.probes.len()) as u64 * 8;
        for Probe { points_to, .. } in &self.probes {
            let count = points_to.candidates.len() as u64;
            words.extend([points_to.is_direct.into(), points_to.is_exclusive.into(), candidates_at, count]);
            candidates_at += count * 3 * 8;
        }
        for &candidate in self.probes.iter().flat_map(|probe| &probe.points_to.candidates) {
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
        let shortcuts = SHARED_SHORTCUTS + self.probes.len() + self.tallies.as_ref().map_or(0, Vec::len);
        let sizes = [self.functions.len(), slots, shortcuts, names_at, text_at, tables.len(), report.len()];
        words[5..HEAD_WORDS].copy_from_slice(&sizes.map(|size| size as u64));

        let mut head: Vec<_> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
        let rest = [&names[..], tables, report, &[0; 8][..length - text_at - tables.len() - report.len()]];
        let mut checksum = XxHash3_64::new();
        [&head[CHECKED_FROM..]].iter().chain(&rest).for_each(|part| checksum.write(part));
        head[CHECKED_FROM - 8..CHECKED_FROM].copy_from_slice(&checksum.finish().to_le_bytes());
        [&head[..]].iter().chain(&rest).try_for_each(|part| out.write_all(part))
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
        let is_table =
            |it: &Table| (it.probe as usize) < self.probes.len() && (it.object as usize) < self.objects.len();
        let is_tally = |it: &Tally| {
            it.loops.end <= self.loops.len()
                && it.exchanges.end <= self.exchanges.len()
                && it.tables.iter().all(is_table)
        };
        let is_kernel = |kernel: &Kernel| {
            kernel.memories.iter().all(is_memory)
                && kernel.loops.iter().flatten().all(|&it| it < self.loops.len())
                && kernel.stands_for.is_none_or(|original| original < self.kernels.len())
        };
        self.kernels.iter().all(is_kernel)
            && self.tallies.iter().flatten().all(is_tally)
            && self.exchanges.iter().filter_map(|exchange| exchange.pipe).all(|pipe| pipe < self.pipes.len())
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
