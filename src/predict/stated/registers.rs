//! A kernel's arrays in registers. Those that shift take blocks, which the table of area lists under the
//! variables that share each register, as in ``Coalesced Private Variables: - 'x' (a.cl:9) - 'taps' (a.cl:4)``.

use super::area::Columns;
use super::memories::{description, name};
use super::node::{Node, leading_number};
use super::tables::Sections;
use crate::predict::banking::system::{MemoryKind, Verdict};
use crate::predict::design::Memory;
use crate::predict::design::memory::Declared;
use crate::predict::design::system::System;
use crate::translate::source::place::Description;
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Variable<'t> {
    name: &'t str,
    line: Option<u64>,
}

pub fn arrays(kernel: &Sections, columns: Columns) -> Vec<Memory> {
    let (mut arrays, mut positions) = (Vec::new(), FxHashMap::default());
    for array in kernel.memories.descendants().filter(|node| node.kind() == "reg") {
        let variable = Variable { name: array.name(), line: array.place().get("line").number() };
        positions.entry(variable).or_insert(arrays.len());
        arrays.push(in_registers(description(name(array), array.place())));
    }
    let shifts = |entry: &Node| entry.details().any(|it| it.text().starts_with("Type: Shift Register"));
    for entry in kernel.area.children().filter(shifts) {
        let total = columns.total(entry.get("data"));
        if total.m20k.max(total.mlab).is_none_or(|blocks| blocks == 0) {
            continue;
        }
        // Releases 17 and 18 list no arrays in registers, so there the first declared stands for the rest.
        let known = variables(entry).find_map(|variable| positions.get(&variable).copied());
        let position = known.unwrap_or_else(|| {
            let first = variables(entry).min_by_key(|variable| variable.line.unwrap_or(u64::MAX));
            positions.extend(first.map(|variable| (variable, arrays.len())));
            arrays.push(in_registers(description(first.map(|variable| variable.name), entry.place())));
            arrays.len() - 1
        });
        let system = &mut arrays[position].system;
        let add = |sum: Option<u64>, more: Option<u64>| Some(more?.saturating_add(sum.unwrap_or(0)));
        (system.m20k, system.mlab) = (add(system.m20k, total.m20k), add(system.mlab, total.mlab));
        system.reason = "the back end states that it is a shift register".to_owned();
    }
    arrays
}

fn in_registers(description: Description) -> Memory {
    let reason = "the back end states that it is kept in registers".to_owned();
    let system = System::new(MemoryKind::Registers, Verdict::StallFree, reason);
    Memory::new(0, description, Declared::default(), system)
}

fn variables(entry: Node<'_>) -> impl Iterator<Item = Variable<'_>> {
    entry.get("name").as_str().lines().filter_map(|line| {
        let (name, place) = line.trim().strip_prefix("- '")?.rsplit_once('\'')?;
        Some(Variable { name, line: place.rsplit_once(':').and_then(|(_, line)| leading_number(line)) })
    })
}
