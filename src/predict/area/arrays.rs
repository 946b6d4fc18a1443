//! What arrays take: the blocks of memories, the runs of shift registers, and registers with their selectors.
//!
//! A run is a chain of cells, each of which takes only what the one before it held, while nothing else does. It
//! is built as a FIFO. A line of 1,920 values with a tap after 1,000 makes runs of 1,000 and 920.

use super::cells::{Cell, CellId, Origin, Store};
use super::liveness::Use;
use super::{Area, Gap, Hardware, Missing, Piece, Survey, calls, fifo};
use crate::predict::banking::built::BuiltMemory;
use crate::predict::banking::system::{Ground, MemoryKind};
use crate::predict::device::resources::Resources;
use crate::predict::graph::access::{Access, Direction};
use crate::predict::graph::address::Base;
use crate::predict::graph::node::{NodeId, Position};
use rustc_hash::{FxHashMap, FxHashSet};

/// An ALM picks one of four bits, so a tree of them needs one for every three inputs.
const INPUTS_FOR_EACH_ALM: u64 = 3;

/// Constants are folded into its look-up table, whose six inputs are then all for the index.
const CONSTANTS_FOR_EACH_ALM: u64 = 64;

pub fn add(survey: &Survey, area: &mut Area) {
    let in_runs = add_runs(survey, area);
    for (index, memory) in survey.kernel.memories.iter().enumerate() {
        let (system, bytes) = (&memory.prediction.system, memory.prediction.bytes());
        let (stage, position) = home(survey, memory);
        let (hardware, resources) = if system.kind == MemoryKind::Registers {
            add_selectors(survey, memory, area);
            let left = |bytes: u64| bytes.saturating_sub(in_runs.get(&index).copied().unwrap_or(0));
            let registers =
                |bytes| Resources { register_bits: left(bytes).saturating_mul(8), ..Resources::NONE };
            (Hardware::Registers(index), bytes.map(registers))
        } else {
            (Hardware::Memory(index), system.blocks().map(Resources::from))
        };
        if resources.is_none()
            || matches!(system.ground, Ground::InDoubt | Ground::TooWide | Ground::IrregularBanking)
        {
            area.gaps.push(Gap { stage, missing: Missing::Memory(index) });
        }
        if let Some(resources) = resources.filter(|&it| it != Resources::NONE) {
            area.pieces.push(Piece { hardware, stage, position, count: 1, resources });
        }
    }
}

/// The first stage that accesses a memory, and the innermost call in which that makes all its accesses.
fn home(survey: &Survey, memory: &BuiltMemory) -> (u32, Position) {
    let Some(first) = memory.accesses.first() else { return (0, Position::default()) };
    let stage = first.when.stage;
    let last = memory.accesses.iter().rfind(|access| access.when.stage == stage).unwrap_or(first);
    let call = calls::common(&survey.graph.calls, first.call, last.call);
    (stage, Position { call, ..survey.graph.nodes[first.node].position })
}

/// Gives the bytes of each memory that are in RAM.
fn add_runs(survey: &Survey, area: &mut Area) -> FxHashMap<usize, u64> {
    let (cells, uses) = (&survey.cells.all, &survey.liveness.uses);
    let next = |id: CellId| match uses[id as usize] {
        Use::Moves(next) if next != id && takes_only(&cells[next as usize], id) => Some(next),
        _ => None,
    };
    let mut in_runs = FxHashMap::default();
    let followers: FxHashSet<_> = (0..cells.len() as CellId).filter_map(next).collect();
    if followers.is_empty() {
        return in_runs;
    }
    let owners = owners(survey);
    for head in (0..cells.len() as CellId).filter(|id| !followers.contains(id)) {
        let (bytes, run) = (cells[head as usize].bytes, std::iter::successors(Some(head), |&id| next(id)));
        let blocks = Resources::from(fifo::run(
            survey.kernel.family,
            bytes.saturating_mul(8),
            run.clone().count() as u64,
        ));
        if blocks == Resources::NONE {
            continue;
        }
        // A run may pass from one array into another.
        let stores = run.filter_map(|id| cells[id as usize].stores.iter().rfind(|it| !it.is_constant));
        let mut first = None;
        for (store, &owner) in stores.filter_map(|store| Some((store.node, owners.get(&store.node)?))) {
            *in_runs.entry(owner).or_default() += bytes;
            first.get_or_insert((store, owner));
        }
        area.pieces.extend(first.map(|(store, owner)| survey.piece(Hardware::Run(owner), store, 1, blocks)));
    }
    in_runs
}

/// A constant that is stored before the shifting starts is the FIFO's initial content.
fn takes_only(cell: &Cell, previous: CellId) -> bool {
    let Some(shift) = cell.stores.iter().find(|store| store.origin == Origin::Held(previous)) else {
        return false;
    };
    let is_initial = |store: &Store| store.is_constant && store.when.region != shift.when.region;
    cell.stores.iter().all(|store| store.origin == shift.origin || is_initial(store))
}

/// For each store to an array in registers, the position of that among the memories.
fn owners(survey: &Survey) -> FxHashMap<NodeId, usize> {
    let mut owners = FxHashMap::default();
    for (index, memory) in survey.kernel.memories.iter().enumerate() {
        if memory.prediction.system.kind == MemoryKind::Registers {
            let stores = memory.accesses.iter().filter(|access| access.site.direction == Direction::Store);
            owners.extend(stores.map(|store| (store.node, index)));
        }
    }
    owners
}

/// Each load at a run-time index picks among all the elements that it can reach.
fn add_selectors(survey: &Survey, memory: &BuiltMemory, area: &mut Area) {
    let is_written = |access: &Access| access.site.direction == Direction::Store && !access.initialises;
    let (mut seen, is_table) =
        (FxHashSet::default(), !memory.accesses.iter().any(is_written) && !memory.is_shared);
    let inputs_for_each_alm = if is_table { CONSTANTS_FOR_EACH_ALM } else { INPUTS_FOR_EACH_ALM };
    for load in
        memory.accesses.iter().filter(|it| it.site.direction == Direction::Load && !it.address.is_constant())
    {
        let (address, Some(size), Some(bytes)) = (&load.address, load.size, memory.prediction.bytes()) else {
            continue;
        };
        let is_new = address.base == Base::UNRELATED
            || seen.insert((address.base, address.constant, load.when.region));
        if !is_new || !survey.liveness.needs(load.node) {
            continue;
        }
        let (inputs, bits) = (reachable_elements(survey, load, size, bytes), size.saturating_mul(8));
        if inputs > 1 {
            let alms = (inputs - 1).div_ceil(inputs_for_each_alm).saturating_mul(bits);
            let each = Resources { alms, ..Resources::NONE };
            area.pieces.push(survey.piece(Hardware::Selector { inputs, bits }, load.node, 1, each));
        }
    }
}

/// `size` is that of the load, and `bytes` that of the array.
fn reachable_elements(survey: &Survey, load: &Access, size: u64, bytes: u64) -> u64 {
    let number = load.address.number;
    let stride = 1u64.checked_shl(number.known.trailing_ones()).unwrap_or(u64::MAX).max(size);
    let last = number.max.max(0).unsigned_abs().min(bytes.saturating_sub(size));
    let in_bounds = last.saturating_sub(number.min.max(0).unsigned_abs()) / stride + 1;
    survey.causes().most_addresses(survey, load.node).map_or(in_bounds, |count| count.min(in_bounds))
}
