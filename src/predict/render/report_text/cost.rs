//! What a kernel takes beside its arrays, which of its calls takes what, and the pipes.

use super::sheet::{INDENT, Sheet, amount};
use crate::escape::printable;
use crate::predict::design::Report;
use crate::predict::design::cost::{CallCost, Gap, Item, ItemKind, Pipe, Total};
use crate::predict::design::kernel::Summary;
use crate::predict::device::resources::Resources;
use crate::predict::render::figure;
use crate::translate::render::namesakes::ShortNames;
use crate::translate::render::style::{Tone, short_location, short_name};
use crate::translate::source::{Location, demangle};
use std::collections::BTreeSet;

/// A longer list of a stage's hardware is cut short. The JSON has all of it.
const LISTED_ITEMS: usize = 12;

/// `60 M20K, 4 DSP`; `None` if no figure is known.
pub fn total(total: &Total) -> Option<String> {
    let blocks = total.m20k.map(|count| format!("{} M20K", figure(count)));
    let others = [(total.mlab, "MLAB"), (total.dsp, "DSP"), (total.register_bits, "register bits")];
    let others = others
        .into_iter()
        .filter_map(|(count, unit)| Some(format!("{} {unit}", figure(count.filter(|&it| it > 0)?))));
    Some(blocks.into_iter().chain(others).collect::<Vec<_>>().join(", ")).filter(|text| !text.is_empty())
}

/// The same, as a lower bound if there are gaps in it.
pub fn bounded_total(counted: &Total, gaps: &[Gap]) -> Option<String> {
    total(counted).map(|total| if gaps.is_empty() { total } else { format!("at least {total}") })
}

pub fn write(sheet: &mut Sheet, kernel: &Summary) {
    let stages = ShortNames::of(kernel.stages.iter().filter_map(|stage| stage.name.as_deref()), short_name);
    let calls = kernel.stages.iter().flat_map(|stage| &stage.cost.calls);
    let functions = ShortNames::of(calls.filter_map(|call| call.name.as_deref()), |name| {
        printable(&demangle::without_arguments(name)).into_owned().into()
    });
    let (mut items, mut calls, mut left_out) = (Vec::new(), Vec::new(), 0);
    for stage in &kernel.stages {
        let name = stage.name.as_deref().map_or("", |name| stages.get(name));
        let is_array = |item: &Item| {
            matches!(item.kind, ItemKind::Memory | ItemKind::Registers | ItemKind::ShiftRegister)
        };
        let mut others =
            stage.cost.items.iter().filter(|item| !is_array(item) && item.amounts != Resources::default());
        items.extend(others.by_ref().take(LISTED_ITEMS).map(|item| item_row(item, name)));
        left_out += others.count();
        calls.extend(stage.cost.calls.iter().map(|call| call_row(call, name, &functions)));
    }
    sheet.table(["other hardware", "stage", "at", "count", "M20K", "MLAB", "DSP", "ALM"], 3, &items);
    if left_out > 0 {
        sheet.line(INDENT, Tone::Quiet, &format!("and {left_out} smaller"));
    }
    sheet.table(["cost by call", "stage", "at", "M20K", "MLAB", "DSP", "register bits"], 3, &calls);
    for gap in &kernel.cost.uncounted {
        let name = gap.name.as_ref().map(|name| format!(" `{}`", short_name(name))).unwrap_or_default();
        let at = gap.location.as_ref().map(|at| format!(" at {}", short_location(at))).unwrap_or_default();
        sheet.line(INDENT, Tone::Caution, &format!("not counted{name}{at}: {}", gap.reason));
    }
}

fn at(location: Option<&Location>) -> String {
    location.map(short_location).unwrap_or_default()
}

/// A narrow multiplier takes half a block.
fn dsp(blocks: f64) -> String {
    if blocks.fract() == 0.0 { amount(Some(blocks as u64)) } else { format!("{blocks:.1}") }
}

fn item_row(item: &Item, stage: &str) -> [String; 8] {
    let Resources { m20k, mlab, alms, .. } = item.amounts;
    let [count, m20k, mlab, alms] = [item.count, m20k, mlab, alms].map(|it| amount(Some(it)));
    let name = short_name(&item.name).into_owned();
    [name, stage.to_owned(), at(item.location.as_ref()), count, m20k, mlab, dsp(item.amounts.dsp), alms]
}

fn call_row(call: &CallCost, stage: &str, functions: &ShortNames) -> [String; 7] {
    let Resources { m20k, mlab, register_bits, .. } = call.amounts;
    let [m20k, mlab, bits] = [m20k, mlab, register_bits].map(|it| amount(Some(it)));
    let name = call.name.as_deref().map_or("?", |name| functions.get(name));
    [name.to_owned(), stage.to_owned(), at(call.location.as_ref()), m20k, mlab, dsp(call.amounts.dsp), bits]
}

pub fn pipes(sheet: &mut Sheet, report: &Report) {
    let pipes = &report.overview.cost.pipes;
    let names = ShortNames::of(pipes.iter().map(|pipe| &*pipe.name), short_name);
    let users = pipes.iter().flat_map(|pipe| pipe.writers.iter().chain(&pipe.readers));
    let users = ShortNames::of(users.map(String::as_str), short_name);
    let stage = |(kernel, stage): (usize, usize)| {
        let kernel = report.kernels.get(kernel)?;
        let (name, task) = (users.get(kernel.name()), kernel.summary.stages.get(stage)?.name.as_deref());
        Some(task.map_or(name.to_owned(), |task| format!("{name} ({})", short_name(task))))
    };
    let list = |pipe: &Pipe, writes: bool| {
        let ends = pipe.stages.iter().filter(|it| it.writes == writes);
        let ends: BTreeSet<_> = ends.map(|it| (it.kernel, it.stage)).collect();
        if ends.is_empty() {
            // A stated report names only the kernels.
            let kernels = if writes { &pipe.writers } else { &pipe.readers };
            return kernels.iter().map(|name| users.get(name)).collect::<Vec<_>>().join(", ");
        }
        ends.into_iter().filter_map(stage).collect::<Vec<_>>().join(", ")
    };
    let row = |pipe: &Pipe| {
        let [bits, depth] = [pipe.bits, pipe.depth].map(|it| it.map_or("?".to_owned(), figure));
        let name = names.get(&pipe.name).to_owned();
        [name, list(pipe, true), list(pipe, false), bits, depth, amount(pipe.m20k), amount(pipe.mlab)]
    };
    if !pipes.is_empty() {
        sheet.line(0, Tone::Heading, "pipes");
        sheet.table(
            ["pipe", "from", "to", "bits", "depth", "M20K", "MLAB"],
            3,
            &pipes.iter().map(row).collect::<Vec<_>>(),
        );
        sheet.text.push(b'\n');
    }
}
