//! The loops and kernels of a module, with what is stored for each.

use super::table::{self, ROWS, Slot, Stored};
use crate::parallel;
use crate::translate::flow::blocks::{self, Block, BlockId};
use crate::translate::flow::loops::{self, Loops};
use crate::translate::module::variants::EntryPoint;
use crate::translate::module::{Function, decorations};
use crate::translate::source::{Location, Module};
use crate::translate::words::{Id, Instruction, Offset, numbers};
use rustc_hash::FxHashMap;
use spirv::Op;

pub struct Loop {
    /// A position in [`Module::functions`].
    pub function: usize,
    /// The label of its first block.
    pub header: Id,
    /// Where that label is.
    pub start: Offset,
    /// 1 for an outermost loop.
    pub depth: usize,
    /// The line of its `for`, `while` or `do`.
    pub location: Option<Location>,
    /// `None` if its mask has a bit that we do not know, so that its operands cannot be told apart.
    pub stored: Option<Stored>,
    /// The instructions that hold its controls. The compiler can write many equal ones.
    pub(super) markers: Vec<Offset>,
    /// Where a first marker goes: before the branch that ends the header.
    pub(super) header_end: Offset,
    /// The merge block and continue target of a first marker, if the compiler would name them.
    pub(super) structure: Option<[Id; 2]>,
}

#[derive(Default)]
pub struct FoundLoops {
    /// By function, and each loop just before those inside it.
    pub loops: Vec<Loop>,
    /// The functions whose loops cannot be found, since a `goto` leads into one.
    pub irreducible: Vec<usize>,
}

pub struct Kernel<'m> {
    pub entry: Id,
    pub symbol: &'m [u8],
    pub stored: Stored,
    /// Its execution modes, ours or not.
    pub(super) modes: Vec<Instruction<'m>>,
}

pub fn loops(module: &Module) -> FoundLoops {
    let mut found = FoundLoops::default();
    for (function, loops) in
        parallel::map(module.functions(), |function| loops_of(module, function)).into_iter().enumerate()
    {
        match loops {
            Some(loops) => found.loops.extend(loops),
            None => found.irreducible.push(function),
        }
    }
    found
}

/// `None` if a `goto` leads into one.
pub fn loops_of(module: &Module, function: &Function) -> Option<Vec<Loop>> {
    let blocks = blocks::of(module, function);
    let loops = Loops::of(module, &blocks)?;
    if loops.all.is_empty() {
        return Some(Vec::new());
    }
    let mut entries = FxHashMap::<BlockId, Vec<BlockId>>::default();
    for &block in &loops.order {
        blocks[block].successors.iter().for_each(|&next| entries.entry(next).or_default().push(block));
    }
    let read = |id: usize| {
        let natural = &loops.all[id];
        let header = &blocks[natural.header];
        let markers = natural.markers.clone();
        let entry = entries
            .get(&natural.header)
            .and_then(|all| all.iter().find(|block| !natural.latches.contains(block)));
        let line = |block: &BlockId| module.line_in(function, blocks[*block].terminator?);
        Loop {
            function: function.position as usize,
            header: header.label,
            start: header.start,
            depth: natural.depth,
            location: location(module, entry.and_then(line), natural.latches.last().and_then(line))
                .or_else(|| line(&natural.header)),
            stored: stored_for(module, natural),
            markers,
            header_end: header.terminator.unwrap_or(header.end),
            structure: structure(module, &blocks, natural),
        }
    };
    let is_in_source = |found: &Loop| !found.markers.is_empty() || !module.is_compilers_loop(found.header);
    Some(in_tree_order(&loops).into_iter().map(read).filter(is_in_source).collect())
}

/// The branch into a loop has the line of its statement, and so has the branch back but in a `do`.
/// The optimiser moves the first.
fn location(module: &Module, entry: Option<Location>, latch: Option<Location>) -> Option<Location> {
    match (entry, latch) {
        (_, Some(latch)) if module.is_optimised() => Some(latch),
        (Some(entry), Some(latch)) if entry.file() == latch.file() => Some(entry.min(latch)),
        (entry, latch) => entry.or(latch),
    }
}

fn in_tree_order(loops: &Loops) -> Vec<usize> {
    let mut inside = FxHashMap::<Option<usize>, Vec<usize>>::default();
    let mut ids: Vec<_> = (0..loops.all.len()).collect();
    ids.sort_by_key(|&id| std::cmp::Reverse(loops.all[id].header));
    ids.into_iter().for_each(|id| inside.entry(loops.all[id].parent).or_default().push(id));
    let (mut order, mut pending) = (Vec::new(), inside.remove(&None).unwrap_or_default());
    while let Some(id) = pending.pop() {
        order.push(id);
        pending.extend(inside.remove(&Some(id)).unwrap_or_default());
    }
    order
}

/// What the translator names for a loop that is tested at its end, or else at its start.
fn structure(module: &Module, blocks: &[Block], natural: &loops::Loop) -> Option<[Id; 2]> {
    let &[latch] = &natural.latches[..] else { return None };
    let test = |block: BlockId| {
        Some(module.instruction(blocks[block].terminator?)).filter(|branch| branch.is(Op::BranchConditional))
    };
    let merge = match test(latch) {
        Some(branch) => branch.ids(1).take(2).find(|&target| target != blocks[natural.header].label),
        None => test(natural.header)?.id(2),
    };
    Some([merge?, blocks[latch].label])
}

/// How many operands of a marker come before its mask.
pub(super) fn labels_in(marker: Instruction) -> usize {
    if marker.is(Op::LoopMerge) { 2 } else { 0 }
}

/// `None` if its mask has a bit that we do not know, so that its operands cannot be told apart.
pub fn stored_for(module: &Module, natural: &loops::Loop) -> Option<Stored> {
    natural.markers.first().map_or(Some(Stored::new()), |&at| stored_in(module.instruction(at)))
}

pub fn stored_in(marker: Instruction) -> Option<Stored> {
    let operands: Vec<_> = numbers(marker.tail(labels_in(marker))).collect();
    let (&mask, mut rest) = operands.split_first()?;
    let mut stored = Stored::new();
    for bit in (0..u32::BITS).map(|shift| 1 << shift).filter(|bit| mask & bit != 0) {
        let own;
        (own, rest) = rest.split_at_checked(table::operand_count(bit, rest)?)?;
        stored.insert(Slot::Bit(bit), own.to_vec());
    }
    rest.is_empty().then_some(stored)
}

/// In the order of the entry points.
pub fn kernels<'m>(module: &'m Module<'m>) -> Vec<Kernel<'m>> {
    let mut modes = FxHashMap::<Id, Vec<Instruction>>::default();
    for mode in module.each(&module.index.execution_modes) {
        modes.entry(mode.id(0).unwrap_or(Id(0))).or_default().push(mode);
    }
    let decorations = module.decorations(|number| table::decorated(number).is_some());
    let kernel = |entry_point: EntryPoint<'m>| {
        let entry = entry_point.function;
        let modes = modes.remove(&entry).unwrap_or_default();
        let mut stored = Stored::new();
        for mode in &modes {
            let Some(slot) = mode.operand(1).map(Slot::Mode) else { continue };
            stored.extend(
                ROWS.iter().any(|row| row.slot == slot).then(|| (slot, numbers(mode.tail(2)).collect())),
            );
        }
        for decoration in decorations::on_target(&decorations, entry.into()) {
            stored
                .insert(table::decorated(decoration.number)?, numbers(module.operands(decoration)).collect());
        }
        Some(Kernel { entry, symbol: entry_point.symbol, stored, modes })
    };
    module.entry_points().into_iter().filter_map(kernel).collect()
}
