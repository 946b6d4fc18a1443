//! Pairs the loops of a kernel: between builds by function and position, as `diff` does, and else by their lines.

use super::lines;
use super::result::{LoopRow, Sides};
use super::rows::{self, Item, Line, Row};
use super::side::{ComparedSide, SourceLoop};
use crate::predict::design::Kernel;
use crate::predict::design::loops::Loop;
use crate::translate::diff::pairing::{Namesakes, Pairing};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeMap;

type LoopPairing<'l, 's> = Pairing<'l, Item<'s, Loop>>;

pub fn rows<'s>(sides: &'s [ComparedSide], kernel: &Row<Item<'s, Kernel>>) -> Vec<LoopRow> {
    let mut rows = rows::aligned(kernel.parts(|kernel| &kernel.summary.loops), pair);
    (0..sides.len()).for_each(|side| share_fused(&mut rows, side));
    let loop_row = |row: &Row<Item<Loop>>| {
        let location = row.foremost()?.thing.location.clone();
        Some(LoopRow { location, sides: Sides::of(sides, row.map(|cell| cell[0].thing.clone())) })
    };
    rows.iter().filter_map(loop_row).collect()
}

fn line<'s>(it: &Item<'s, Loop>) -> Option<Line<'s>> {
    Line::of(it.thing.location.as_ref())
}

fn source_loop<'s>(it: &Item<'s, Loop>) -> Option<&'s SourceLoop> {
    it.side.source_loop(it.thing.location.as_ref()?)
}

fn is_alike(a: &Item<Loop>, b: &Item<Loop>) -> bool {
    (a.thing.ii, a.thing.cause, a.thing.depth) == (b.thing.ii, b.thing.cause, b.thing.depth)
}

fn pair(pairing: &mut LoopPairing) {
    pairing.by(|it| Some((source_loop(it)?, &it.thing.stage)), is_alike);
    pairing.by(source_loop, is_alike);

    // A loop that the other build has, but has unrolled, must not be taken for another.
    let (old_side, new_side) = (pairing.old[0].side, pairing.new[0].side);
    let is_unmatched = |it: &Item<'_, Loop>| {
        let other = if std::ptr::eq(it.side, new_side) { old_side } else { new_side };
        !source_loop(it).is_some_and(|source_loop| other.has(source_loop))
    };
    let files = |loops: &[Item<Loop>]| -> FxHashSet<String> {
        loops.iter().filter_map(line).map(|line| line.file.to_owned()).collect()
    };
    let shared = &files(pairing.old) & &files(pairing.new);
    // The files that only one side has count as one, which has been renamed.
    let file = |it| if is_unmatched(it) { Some(shared.get(line(it)?.file)) } else { None };
    for in_file in pairing.namesakes(file) {
        by_line(pairing, &in_file);
    }
    without_lines(pairing);
    if rows::has_stated(pairing) {
        by_last_line(pairing);
    }
}

fn by_line(pairing: &mut LoopPairing, in_file: &Namesakes) {
    let instances = |loops: &[Item<Loop>], positions: &[usize]| {
        let mut by_line = BTreeMap::<u32, Vec<usize>>::new();
        for (at, line) in positions.iter().filter_map(|&at| Some((at, line(&loops[at])?))) {
            by_line.entry(line.number).or_default().push(at);
        }
        by_line
    };
    let (old, new) = (instances(pairing.old, &in_file.old), instances(pairing.new, &in_file.new));
    let numbers = |by_line: &BTreeMap<u32, _>| by_line.keys().copied().collect::<Vec<_>>();
    for moved in lines::matched(&numbers(&old), &numbers(&new)) {
        let instances = Namesakes { old: old[&moved.old].clone(), new: new[&moved.new].clone() };
        pairing.join_in_order(&instances, is_alike);
    }
}

/// The back end loses the line of a loop that it has reshaped, and a build without debug information has none.
/// Such a loop goes by its depth and its order.
fn without_lines(pairing: &mut LoopPairing) {
    let lacks_line = |it: &Item<Loop>| it.thing.location.is_none();
    for mut rest in pairing.namesakes(|it| Some(it.thing.depth)) {
        if rest.new.iter().any(|&at| lacks_line(&pairing.new[at])) {
            rest.new.retain(|&at| lacks_line(&pairing.new[at]));
        } else {
            rest.old.retain(|&at| lacks_line(&pairing.old[at]));
        }
        pairing.join_in_order(&rest, is_alike);
    }
}

/// Release 17 puts a `while (1)` at the line where it ends. That is the only outermost loop that each side has left.
fn by_last_line(pairing: &mut LoopPairing) {
    for rest in pairing.namesakes(|it| (it.thing.depth == 0).then_some(line(it)?.file)) {
        let (&[old], &[new]) = (&rest.old[..], &rest.new[..]) else { continue };
        let (a, b) = (&pairing.old[old], &pairing.new[new]);
        let (ours, theirs) = if a.is_stated() { (b, a) } else { (a, b) };
        if line(ours).zip(line(theirs)).is_some_and(|(start, end)| start.number < end.number) {
            pairing.join_in_order(&rest, is_alike);
        }
    }
}

/// A fused loop of the back end stands for each of the loops that went into it.
fn share_fused(rows: &mut [Row<Item<Loop>>], side: usize) {
    let mut fused = FxHashMap::default();
    for (position, row) in rows.iter().enumerate() {
        let Some((&it, own)) = row.cells[side].first().and_then(|it| Some((it, line(it)?))) else { continue };
        fused.extend(it.thing.fused_lines.iter().map(|&number| (Line { number, ..own }, (position, it))));
    }
    for position in 0..rows.len() {
        if rows[position].cells[side].is_empty()
            && let Some(&(home, it)) = rows[position].predicted().and_then(|it| fused.get(&line(&it)?))
        {
            rows[position].cells[side].push(it);
            if rows[home].predicted().is_none() {
                rows[home].cells[side].clear();
            }
        }
    }
}
