//! Pairs the memories of a kernel.

use super::result::{MemoryRow, Sides};
use super::rows::{self, Item, Line, Row};
use super::side::{ComparedSide, plus};
use crate::predict::analysis::report::Filter;
use crate::predict::banking::system::MemoryKind;
use crate::predict::design::system::System;
use crate::predict::design::{Kernel, Memory};
use crate::translate::diff::pairing::Pairing;
use crate::translate::source::demangle;
use rustc_hash::{FxHashMap, FxHashSet};

pub fn rows<'s>(
    sides: &'s [ComparedSide],
    kernel: &Row<Item<'s, Kernel>>,
    filter: &Filter,
) -> Vec<MemoryRow> {
    let mut memories = kernel.parts(|kernel| &kernel.memories);
    // Namesakes are paired in the order of their declarations, which a change of size leaves alone.
    for memories in &mut memories {
        memories.sort_by_key(|it| (line(it).map(|line| line.number), it.thing.id, it.thing.offset));
    }
    let mut rows = rows::aligned(memories, pair);
    gather_instances(&mut rows);
    // The back end's names are shorter than ours, so one side's will do.
    rows.retain(|row| row.items().any(|it| filter.admits(it.thing)));
    let memory_row = |row: &Row<Item<Memory>>| {
        let memory = row.foremost()?.thing;
        let systems = row.map(system);
        // A report does not list every array that has ended up in registers, nor one that is not built.
        let is_unbuilt = |system: &System| (system.m20k, system.mlab) == (Some(0), Some(0));
        let is_free = systems.iter().flatten().all(|system| takes_no_blocks(system) || is_unbuilt(system));
        let has_stated = sides.iter().any(|side| side.stated().is_some());
        let mut compared = Sides::of(sides, systems);
        compared.differs &= !(is_free && has_stated && is_same_in_predictions(sides, row));
        let (name, location) = (memory.name().map(Into::into), memory.location().cloned());
        Some(MemoryRow { name, location, sides: compared })
    };
    rows.iter().filter_map(memory_row).collect()
}

fn takes_no_blocks(system: &System) -> bool {
    system.kind == MemoryKind::Registers && system.m20k.max(system.mlab).unwrap_or(0) == 0
}

/// Whether all predictions have it, or none.
fn is_same_in_predictions(sides: &[ComparedSide], row: &Row<Item<Memory>>) -> bool {
    let predicted = sides.iter().zip(&row.cells).filter(|(side, _)| side.stated().is_none());
    predicted.map(|(_, cell)| cell.is_empty()).collect::<FxHashSet<_>>().len() < 2
}

fn pair(pairing: &mut Pairing<Item<Memory>>) {
    let is_alike = |a: &Item<Memory>, b: &Item<Memory>| {
        let facts = |memory: &Memory| (memory.bytes(), memory.kind(), memory.verdict());
        facts(a.thing) == facts(b.thing)
    };
    let bytes = |it: &Item<Memory>| it.thing.bytes();
    pairing.by(|it| Some((it.thing.function()?, it.thing.name())), is_alike);
    // A sweep changes template arguments.
    let plain = |name: Option<&str>| name.map(demangle::without_arguments);
    pairing.by(|it| Some((plain(it.thing.function())?, plain(it.thing.name()))), is_alike);
    pairing.by(|it| Some((it.thing.name()?, line(it)?, bytes(it))), is_alike);
    pairing.by(|it| Some((it.thing.name()?, line(it)?)), is_alike);
    pairing.by(|it| Some((plain(it.thing.name())?, bytes(it))), is_alike);
    pairing.by(|it| plain(it.thing.name()), is_alike);
    if !rows::has_stated(pairing) {
        // A stripped module has no names, so sizes and order must do.
        pairing.by(|it| it.thing.name().is_none().then(|| bytes(it)), is_alike);
        return;
    }
    // The back end calls a local accessor after the kernel's argument.
    pairing.by(|it| it.thing.name().map(|name| name.strip_prefix("arg_").unwrap_or(name)), is_alike);
    pairing.by(|it| Some((variable(it.thing)?, member(it.thing)?)), is_alike);
    pairing.by(|it| Some((variable(it.thing)?, bytes(it)?)), is_alike);
    pairing.by(|it| Some((line(it)?, bytes(it)?)), is_alike);
    // What is left of the arrays in registers is mostly what the other side has no need to list.
    pairing.by(|it| variable(in_blocks(it)?), is_alike);
    pairing.by(|it| member(in_blocks(it)?), is_alike);
    pairing.by(|it| Line::of(in_blocks(it)?.location()), is_alike);
    pairing.by(|it| variable(it.thing), is_alike);
    let is_nameless = |a: &Item<Memory>, b: &Item<Memory>| a.thing.name().and(b.thing.name()).is_none();
    pairing.by_overlap(|it| bytes(it).into_iter().collect(), is_nameless);
    for rest in pairing.namesakes(|it| in_blocks(it).map(|_| ())) {
        let mut pairs = rest.old.iter().zip(&rest.new);
        if rest.old.len() == rest.new.len()
            && pairs.all(|(&old, &new)| is_nameless(&pairing.old[old], &pairing.new[new]))
        {
            pairing.join_in_order(&rest, is_alike);
        }
    }
}

fn in_blocks<'s>(memory: &Item<'s, Memory>) -> Option<&'s Memory> {
    (!takes_no_blocks(&memory.thing.system)).then_some(memory.thing)
}

fn line<'s>(memory: &Item<'s, Memory>) -> Option<Line<'s>> {
    Line::of(memory.thing.location())
}

/// `ring` of `ring.slots`, and of a `Ring::slots` that `ring` holds.
fn variable(memory: &Memory) -> Option<&str> {
    let holder = memory.holders.first().and_then(|holder| holder.name.as_deref());
    holder.or_else(|| demangle::split_scope(memory.name()?).1.split('.').next())
}

/// `slots` of either.
fn member(memory: &Memory) -> Option<&str> {
    memory.name()?.rsplit(['.', ':']).next()
}

/// The back end lists each instance of a declaration, and each piece of a struct, where a prediction has one row.
fn gather_instances(rows: &mut Vec<Row<Item<Memory>>>) {
    let declaration = |side: usize, memory: Item<'_, Memory>| {
        Some((side, variable(memory.thing)?.to_owned(), memory.thing.location()?.clone()))
    };
    let mut homes = FxHashMap::default();
    for (position, row) in rows.iter().enumerate().filter(|(_, row)| row.predicted().is_some()) {
        let firsts = row.cells.iter().enumerate().filter_map(|(side, cell)| Some((side, *cell.first()?)));
        let declarations =
            firsts.filter(|(_, it)| it.is_stated()).filter_map(|(side, it)| declaration(side, it));
        homes.extend(declarations.map(|declaration| (declaration, position)));
    }
    for position in 0..rows.len() {
        if rows[position].predicted().is_some() {
            continue;
        }
        for side in 0..rows[position].cells.len() {
            let first = rows[position].cells[side].first();
            if let Some(&home) = first.and_then(|&memory| homes.get(&declaration(side, memory)?)) {
                let instances = std::mem::take(&mut rows[position].cells[side]);
                rows[home].cells[side].extend(instances);
            }
        }
    }
}

/// As in a prediction: that of the worst instance, with the blocks of all.
fn system(instances: &[Item<Memory>]) -> System {
    let systems = || instances.iter().map(|instance| &instance.thing.system);
    let worst = systems().rev().max_by_key(|system| (system.verdict, system.m20k, system.mlab));
    let all =
        |figure: fn(&System) -> Option<u64>| systems().filter_map(figure).map(Some).reduce(plus).flatten();
    System {
        m20k: all(|system| system.m20k),
        mlab: all(|system| system.mlab),
        instances: systems().map(|system| system.instances).fold(0, u64::saturating_add),
        ..worst.unwrap_or(&instances[0].thing.system).clone()
    }
}
