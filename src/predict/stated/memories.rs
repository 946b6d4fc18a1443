//! A kernel's memories. The viewer lists them, and the table of area has their blocks and their verdicts.

use super::accesses::{Accesses, Links};
use super::area::{self, Columns};
use super::node::{Line, Node, bytes, number_before};
use super::tables::Sections;
use crate::predict::banking::demand::Counts;
use crate::predict::banking::system::{MemoryKind, Verdict};
use crate::predict::design::Memory;
use crate::predict::design::memory::Declared;
use crate::predict::design::system::{Blocks, System};
use crate::translate::diff::pairing::Pairing;
use crate::translate::ram::geometry::{Geometry, PortMode};
use crate::translate::render::style::counted;
use crate::translate::source::place::{Description, TargetKind};
use rustc_hash::FxHashSet;
use std::sync::Arc;

/// A memory in RAM blocks, with the lines that access it.
pub struct Accessed<'t> {
    pub memory: Memory,
    pub lines: FxHashSet<Line<'t>>,
}

/// What the two tables say of one memory. Either may lack it.
#[derive(Clone, Copy)]
struct Entries<'t> {
    viewer: Node<'t>,
    area: Node<'t>,
}

pub fn in_blocks<'t>(kernel: &Sections<'t>, links: &mut Links<'t>, columns: Columns) -> Vec<Accessed<'t>> {
    let viewed: Vec<_> =
        kernel.memories.descendants().filter(|it| matches!(it.kind(), "memsys" | "romsys")).collect();
    let costed: Vec<_> = kernel.area.children().filter(|it| it.entry("Requested size").exists()).collect();
    let mut pairing = Pairing::new(&costed, &viewed);
    let shape = |it: Node<'t>| (it.entry("Number of banks").number(), it.entry("Bank depth").number());
    pairing.by_unique(|&it| address_space(it));
    pairing.by(|&it| Some((name(it), it.place().line(), shape(it))), |_, _| false);
    pairing.by(|&it| Some((name(it), it.place().line())), |_, _| false);
    pairing.by(|&it| Some((it.place().line(), shape(it))), |_, _| false);
    pairing.by(|&it| name(it), |_, _| false);

    let in_viewer = viewed.iter().zip(pairing.counterparts());
    let in_viewer =
        in_viewer.map(|(&viewer, at)| Entries { viewer, area: at.map_or(Node::NONE, |at| costed[at]) });
    let others =
        pairing.unpaired().old.into_iter().map(|at| Entries { viewer: Node::NONE, area: costed[at] });
    let read = |entries: Entries<'t>| {
        let accesses = links.take_accesses(entries.viewer);
        Accessed { memory: entries.memory(&accesses, columns), lines: accesses.lines }
    };
    in_viewer.chain(others).map(read).collect()
}

pub fn name(entry: Node<'_>) -> Option<&str> {
    let is_nameless = ["Unknown ", "Memory with unknown name"].iter().any(|it| entry.name().starts_with(it));
    let name = if entry.kind() == "resource" { area::variable(entry) } else { entry.name() };
    (!is_nameless && !name.is_empty()).then_some(name)
}

/// All that both tables call a memory without a name.
fn address_space(entry: Node<'_>) -> Option<&str> {
    entry.name().split_once("(address space ").map(|(_, number)| number)
}

pub fn description(name: Option<&str>, place: Node) -> Description {
    let (name, location) = (name.map(Into::into), place.location());
    Description { kind: TargetKind::Variable, name, function: None, location }
}

impl<'t> Entries<'t> {
    fn memory(self, accesses: &Accesses, columns: Columns) -> Memory {
        let notes = self.notes();
        let (geometry, counts) = (self.geometry(&notes), counts(&notes));
        let kind = if self.viewer.kind() == "romsys" { MemoryKind::Rom } else { MemoryKind::Ram };
        let verdict = verdict(&notes, accesses);
        let total = columns.total(self.area.get("data"));
        let system = System {
            banks: geometry.banks,
            bank_width: geometry.bank_width,
            replicates: self.replicates(geometry.private_copies),
            private_copies: geometry.private_copies,
            m20k: total.m20k,
            mlab: total.mlab,
            blocks: counts.and_then(|counts| self.blocks(&geometry, counts)),
            ..System::new(kind, verdict, reason(verdict, counts))
        };
        let bytes = bytes(self.entry("Requested size").as_str());
        let declared = Declared { bytes, geometry: Arc::new(geometry), ..Declared::default() };
        // Only the viewer is sure to give the file's folder.
        let place = if self.viewer.place().line().is_some() { self.viewer } else { self.area }.place();
        let description = description(name(self.viewer).or(name(self.area)), place);
        Memory { counts, ..Memory::new(0, description, declared, system) }
    }

    /// The table of area comes first, since the viewer rounds its sizes.
    fn entry(self, key: &str) -> Node<'t> {
        let entry = self.area.entry(key);
        if entry.exists() { entry } else { self.viewer.entry(key) }
    }

    /// All that is said of it in sentences.
    fn notes(self) -> String {
        let keys = ["Additional information", "Additional Information", "Clock"];
        let notes = [self.area, self.viewer].into_iter().flat_map(|node| keys.map(|key| node.entry(key)));
        notes.flat_map(Node::items).flat_map(|note| [note.text(), "\n"]).collect()
    }

    fn geometry(self, notes: &str) -> Geometry {
        let width = ["Bank width", "Bank width (word size)"].map(|key| self.entry(key).as_str());
        let pump = self.entry("Pump configuration").as_str();
        // Up to 19.4, only a double pump is remarked on.
        let is_double = pump.starts_with("Double") || notes.contains("2x clock");
        Geometry {
            banks: self.entry("Number of banks").number(),
            bank_width: width.into_iter().find_map(bytes),
            depth: self.entry("Bank depth").number(),
            private_copies: self.private_copies(notes),
            pump: (is_double || !pump.is_empty() || self.area.entry("Bank depth").exists())
                .then_some(1 + u64::from(is_double)),
            port_mode: match self.entry("RAM Mode").as_str() {
                "Simple dual-port" => Some(PortMode::SimpleDual),
                "True dual-port" => Some(PortMode::TrueDual),
                _ => None,
            },
            ..Geometry::default()
        }
    }

    /// Up to 19.4 the table has only their product with the replicates, and a sentence for each cause of copies.
    fn private_copies(self, notes: &str) -> Option<u64> {
        const COPIES: [&str; 3] =
            [" independent copies", " private copies", " times to efficiently support multiple simultaneous"];
        self.entry("Number of private copies").number().or_else(|| {
            let copies = COPIES.iter().find_map(|words| number_before(notes, words));
            self.entry("Total replication").exists().then_some(copies.unwrap_or(1))
        })
    }

    fn replicates(self, copies: Option<u64>) -> Option<u64> {
        let from_product = || self.entry("Total replication").number()?.checked_div(copies?);
        self.entry("Number of replicates").number().or_else(from_product)
    }

    fn blocks(self, geometry: &Geometry, counts: Counts) -> Option<Blocks> {
        let banks = self.viewer.entry("Number of banks").as_str();
        let unused = if banks.contains("unused") { number_before(banks, " bank") } else { None };
        Some(Blocks {
            used_banks: geometry.banks?.saturating_sub(unused.unwrap_or(0)),
            depth: geometry.depth,
            pump: geometry.pump?,
            port_mode: geometry.port_mode,
            word_reads: counts.loads,
            word_writes: counts.stores,
            ..Blocks::default()
        })
    }
}

fn counts(notes: &str) -> Option<Counts> {
    let summary = notes.lines().find(|note| note.starts_with("Requested size"))?;
    Some(Counts { loads: number_before(summary, " read")?, stores: number_before(summary, " write")? })
}

fn verdict(notes: &str, accesses: &Accesses) -> Verdict {
    if notes.contains("<b>stallable</b>") || notes.contains(", stallable") || accesses.can_stall == Some(true)
    {
        Verdict::Arbitrated
    } else if notes.contains(", stall-free") || accesses.can_stall == Some(false) {
        Verdict::StallFree
    } else {
        Verdict::Unknown
    }
}

fn reason(verdict: Verdict, counts: Option<Counts>) -> String {
    let said = match verdict {
        Verdict::StallFree => "that it is stall-free",
        Verdict::Arbitrated => "that it can stall",
        Verdict::Unknown => "no verdict",
    };
    let counts = counts.map_or(String::new(), |Counts { loads, stores }| {
        format!(", with {} and {}", counted(loads, "read", "reads"), counted(stores, "write", "writes"))
    });
    format!("the back end states {said}{counts}")
}
