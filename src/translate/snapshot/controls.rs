//! The lines for the controls of kernels and loops.
//!
//! A loop goes by its test, as in `loop i < 16`. Its position would change with each new loop before it.

use super::scopes::{NO_NAME, Scope};
use super::sections::{Line, Namesakes, Rank, Subject};
use crate::escape::printable;
use crate::parallel;
use crate::translate::controls::read::{self, Kernel};
use crate::translate::controls::settings;
use crate::translate::controls::table::Stored;
use crate::translate::flow::blocks::{self, Block, BlockId};
use crate::translate::flow::loops::{LoopId, Loops};
use crate::translate::module::Function;
use crate::translate::select::counters;
use crate::translate::source::Module;
use crate::translate::words::{Id, Instruction, Offset, numbers};
use rustc_hash::{FxHashMap, FxHashSet};
use spirv::Op;
use std::cell::LazyCell;

pub struct Controlled<'m> {
    module: &'m Module<'m>,
    pub kernels: Vec<Kernel<'m>>,
    /// The controls of each entry point, by its function.
    of_entries: FxHashMap<usize, Vec<String>>,
    /// The functions that may hold a loop with controls.
    marked: FxHashSet<usize>,
}

impl<'m> Controlled<'m> {
    pub fn of(module: &'m Module<'m>) -> Self {
        let kernels = read::kernels(module);
        let mut of_entries = FxHashMap::<_, Vec<_>>::default();
        for kernel in &kernels {
            if let Some(function) = module.function_index_of(kernel.entry) {
                of_entries.entry(function).or_default().push(spelled(module, &kernel.stored));
            }
        }
        let marked = parallel::filter_map(module.functions(), |function| {
            may_hold_marker(module, function).then_some(function.position as usize)
        });
        Self { module, kernels, of_entries, marked: marked.into_iter().collect() }
    }

    pub fn functions(&self) -> impl Iterator<Item = usize> {
        let entries =
            self.of_entries.iter().filter(|(_, all)| all.iter().any(|controls| !controls.is_empty()));
        entries.map(|(function, _)| function).chain(&self.marked).copied()
    }

    pub fn add_lines_in(&self, scope: &Scope, lines: &mut Vec<Line>) {
        let positions = || scope.functions.iter().map(|(function, _)| function.position as usize);
        let entries = positions().filter_map(|position| self.of_entries.get(&position)).flatten();
        for (controls, number) in entries.zip(1..).filter(|(controls, _)| !controls.is_empty()) {
            let (name, rank) = (String::new(), Rank::Numbered(number));
            lines.push(Line { subject: Subject::Controls, name, rank, says: controls.clone() });
        }
        // Loops after the last that can have controls change no number.
        let count =
            positions().rposition(|position| self.marked.contains(&position)).map_or(0, |last| last + 1);
        let mut namesakes = Namesakes::new();
        for (name, says) in
            scope.functions[..count].iter().flat_map(|(function, _)| loops(self.module, function))
        {
            let rank = namesakes.next(name.clone());
            if !says.is_empty() {
                lines.push(Line { subject: Subject::Loop, name, rank, says });
            }
        }
    }
}

/// Looks at every word alike, which is many times quicker than stepping through instructions.
fn may_hold_marker(module: &Module, function: &Function) -> bool {
    let words = &module.words()[function.start.0 as usize..function.end.0 as usize];
    let is_marker = |word: u32| {
        let opcode = word & 0xffff;
        (word > 0xffff) & ((opcode == Op::LoopMerge as u32) | (opcode == Op::LoopControlINTEL as u32))
    };
    // No early exit, so that it is vectorised.
    numbers(words).fold(false, |any, word| any | is_marker(word))
}

/// The name and the controls of each loop, in the order of the code.
fn loops(module: &Module, function: &Function) -> Vec<(String, String)> {
    let blocks = blocks::of(module, function);
    let Some(loops) = Loops::of(module, &blocks) else {
        // A `goto` leads into one, so only their markers are known.
        let markers = blocks.iter().filter_map(|block| block.markers.first());
        return markers.map(|&at| (NO_NAME.to_owned(), controls_at(module, at))).collect();
    };
    let mut ids: Vec<_> = (0..loops.all.len()).collect();
    ids.sort_by_key(|&id| loops.all[id].header);
    let counters = LazyCell::new(|| counters::of(module, function));
    let describe = |id: LoopId| {
        let counter = || counters.get(&blocks[loops.all[id].header].label).map(|name| stable(module, name));
        let name = match test(module, &blocks, &loops, id) {
            Some((Some(left), operator, right)) => format!("{left} {operator} {}", or_no_name(right)),
            Some((None, operator, Some(right))) => format!("{} {operator} {right}", or_no_name(counter())),
            _ => or_no_name(counter()),
        };
        (name, loops.all[id].markers.first().map(|&at| controls_at(module, at)).unwrap_or_default())
    };
    ids.into_iter().map(describe).collect()
}

fn controls_at(module: &Module, marker: Offset) -> String {
    let marker = module.instruction(marker);
    let Some(stored) = read::stored_in(marker) else {
        // Its mask has a bit that we do not know, so any operand may be an id.
        let mask = marker.operand(if marker.is(Op::LoopMerge) { 2 } else { 0 });
        return format!("{{unreadable:{:#x}}}", mask.unwrap_or(0));
    };
    spelled(module, &stored)
}

fn spelled(module: &Module, stored: &Stored) -> String {
    let mut controls = settings::shown(module, stored);
    // An `ivdep` names an array that has no name by the id of each access. They come first among theirs.
    for control in controls.iter_mut().filter(|control| control.value.starts_with('%')) {
        control.value.replace_range(..control.value.find(',').unwrap_or(control.value.len()), NO_NAME);
    }
    controls.chunk_by_mut(|a, b| a.key == b.key).for_each(<[_]>::sort);
    controls.dedup();
    printable(&controls.iter().map(ToString::to_string).collect::<String>()).into_owned()
}

fn or_no_name(name: Option<String>) -> String {
    name.unwrap_or_else(|| NO_NAME.to_owned())
}

/// An operator, between those of its operands that are numbers or have names.
type Comparison = (Option<String>, &'static str, Option<String>);

/// The comparison that leaves the loop at its start, or else at its end.
fn test(module: &Module, blocks: &[Block], loops: &Loops, id: LoopId) -> Option<Comparison> {
    let natural = &loops.all[id];
    let leaves = |&block: &BlockId| blocks[block].successors.iter().any(|&next| !loops.contains(id, next));
    let block = [natural.header].into_iter().chain(natural.latches.iter().copied()).find(leaves)?;
    let branch =
        Some(module.instruction(blocks[block].terminator?)).filter(|it| it.is(Op::BranchConditional))?;
    let comparison = module.definition(branch.id(0)?)?;
    let (left, right) = (operand(module, comparison.id(2)?), operand(module, comparison.id(3)?));
    Some((left, operator(comparison)?, right))
}

fn operator(comparison: Instruction) -> Option<&'static str> {
    Some(match comparison.op()? {
        Op::SLessThan | Op::ULessThan => "<",
        Op::SLessThanEqual | Op::ULessThanEqual => "<=",
        Op::SGreaterThan | Op::UGreaterThan => ">",
        Op::SGreaterThanEqual | Op::UGreaterThanEqual => ">=",
        Op::IEqual | Op::PtrEqual => "==",
        Op::INotEqual | Op::PtrNotEqual => "!=",
        _ => return None,
    })
}

/// A number, or the variable that it was read from.
fn operand(module: &Module, mut id: Id) -> Option<String> {
    if let Some(widened) = module.definition(id).filter(|it| it.is(Op::SConvert) || it.is(Op::UConvert)) {
        id = widened.id(2).unwrap_or(id);
    }
    // The iterators of a range-based `for` are the compiler's own.
    let name = || module.origin_name(id).filter(|name| !name.starts_with("__"));
    module.constant(id).map(|number| number.to_string()).or_else(|| Some(stable(module, &name()?)))
}

/// Without debug information, LLVM numbers each `i` of a function but the first.
fn stable(module: &Module, name: &str) -> String {
    let is_declared = !module.index.debug_sets.is_empty();
    if is_declared { name } else { name.trim_end_matches(|c: char| c.is_ascii_digit()) }.to_owned()
}
