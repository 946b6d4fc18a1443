//! A kernel's memories, as a table with remarks under each row.

use super::sheet::{INDENT, Sheet};
use super::{name_or_id, write_findings};
use crate::escape::printable;
use crate::predict::banking::ports::Pressure;
use crate::predict::banking::system::{BankRun, MemoryKind, Verdict};
use crate::predict::design::kernel::MergeGroup;
use crate::predict::design::system::System;
use crate::predict::design::{Kernel, Memory};
use crate::predict::render::figure;
use crate::translate::ram::geometry::Resource;
use crate::translate::render::namesakes::ShortNames;
use crate::translate::render::style::{Tone, counted, short_location, short_name};
use crate::translate::source::demangle;
use crate::translate::source::place::{Description, Storage, TargetKind};
use rustc_hash::FxHashMap;

const HEADINGS: [&str; 7] =
    ["memory", "declared", "shape", "verdict", "reads/writes", "banks×width×depth", "blocks"];

/// Lines of a map of banks, past which it is cut short.
const MAP_LINES: usize = 4;

/// Runs of like banks on one line.
const RUNS_IN_A_LINE: usize = 8;

pub fn write(sheet: &mut Sheet, kernel: &Kernel, is_stated: bool) {
    let memories = &kernel.memories;
    if !memories.is_empty() {
        let names = ShortNames::of(memories.iter().filter_map(Memory::name), short_name);
        let rows: Vec<_> = memories.iter().map(|memory| cells(memory, &names, is_stated)).collect();
        let columns = sheet.headings(HEADINGS, HEADINGS.len(), &rows);
        let mut namesakes = FxHashMap::<_, usize>::default();
        rows.iter().for_each(|row| *namesakes.entry(&row[..2]).or_default() += 1);
        let owner = |(memory, row): (_, &[String; 7])| {
            if namesakes[&row[..2]] > 1 { instantiation(memory) } else { None }
        };
        let owners: Vec<_> = memories.iter().zip(&rows).map(owner).collect();
        let short_owners = ShortNames::of(owners.iter().flatten().copied(), short_owner);
        for ((memory, row), owner) in memories.iter().zip(&rows).zip(&owners) {
            sheet.row(&columns, row);
            if let Some(owner) = owner {
                sheet.remark(Tone::Quiet, &format!("in {}", short_owners.get(owner)));
            }
            remarks(sheet, memory);
        }
    }
    if kernel.summary.left_out > 0 {
        sheet.line(
            INDENT,
            Tone::Quiet,
            &format!("{} not shown", counted(kernel.summary.left_out, "memory is", "memories are")),
        );
    }
    merge_groups(sheet, kernel);
}

/// What tells apart the memories that one line of a template declares.
fn instantiation(memory: &Memory) -> Option<&str> {
    let Description { name, function, .. } = &memory.description;
    let class = name.as_deref().and_then(|name| demangle::split_scope(name).0);
    (if memory.storage.is_none() { class } else { function.as_deref() }).filter(|owner| owner.contains('<'))
}

fn short_owner(name: &str) -> std::borrow::Cow<'_, str> {
    const WIDEST: usize = 100;
    if name.len() > WIDEST {
        printable(&demangle::without_arguments(name)).into_owned().into()
    } else {
        printable(name)
    }
}

fn remarks(sheet: &mut Sheet, memory: &Memory) {
    let system = &memory.system;
    memory.annotations().for_each(|annotation| sheet.remark(Tone::Attribute, &printable(annotation)));
    if memory.description.kind == TargetKind::Member && memory.offset.is_none() && !memory.holders.is_empty()
    {
        let names: Vec<_> = memory.holders.iter().map(|it| name_or_id(it.name.as_deref(), it.id)).collect();
        sheet.remark(Tone::Quiet, &format!("counted in {}", names.join(", ")));
    }
    let tone = match system.verdict {
        Verdict::Arbitrated => Tone::Bad,
        Verdict::Unknown => Tone::Caution,
        Verdict::StallFree => Tone::Text,
    };
    if !system.reason.is_empty()
        && (!asks_for_registers(memory) || system.m20k > Some(0) || system.mlab > Some(0))
    {
        sheet.remark(tone, &system.reason);
    }
    if let Some(blocks) = &system.blocks
        && system.kind == MemoryKind::Ram
        && system.banks > Some(1)
        && !blocks.bank_runs.is_empty()
    {
        heat_map(sheet, &blocks.bank_runs);
    }
    if let Some(count) = system.split_into {
        sheet.remark(Tone::Quiet, &format!("split by member into {count} memories; the blocks are for all"));
    }
    if let Some(count) = system.shared_by {
        sheet.remark(Tone::Quiet, &format!("built once for {count} kernels, whose accesses are added up"));
    }
    if system.instances > 1 && system.kind != MemoryKind::Registers {
        sheet.remark(Tone::Quiet, &format!("built {} times; the blocks are for all", system.instances));
    }
    if let Some([least, most]) = system.m20k_range.filter(|[least, most]| least < most) {
        let takes_attributes = memory.description.kind != TargetKind::Parameter;
        let cure = if takes_attributes { "; {private_copies:N} fixes them" } else { "" };
        let text = format!("the back end chooses its private copies: {least} to {most} M20K{cure}");
        sheet.remark(Tone::Caution, &text);
    }
    write_findings(sheet, 3 * INDENT, &memory.findings);
}

fn heat_map(sheet: &mut Sheet, runs: &[BankRun]) {
    let (shown, rest) = runs.split_at(runs.len().min(MAP_LINES * RUNS_IN_A_LINE));
    for (index, &BankRun { first, last, reads, writes, pressure }) in shown.iter().enumerate() {
        sheet.text.extend_from_slice(match index {
            0 => b"      bank",
            _ if index % RUNS_IN_A_LINE == 0 => b"\n          ",
            _ => b"",
        });
        let label = if first == last { format!("  {first}: ") } else { format!("  {first}-{last}: ") };
        let (tone, mark) = match pressure {
            Pressure::Fits => (Tone::Text, ""),
            Pressure::Replicated => (Tone::Caution, "+"),
            Pressure::Arbitrated => (Tone::Bad, "!"),
        };
        sheet.palette.push(sheet.text, Tone::Quiet, &label);
        sheet.palette.push(sheet.text, tone, &format!("{reads}/{writes}{mark}"));
    }
    if let Some(first) = rest.first() {
        let (reads, writes) =
            rest.iter().fold((0, 0), |(reads, writes), run| (run.reads.max(reads), run.writes.max(writes)));
        sheet.palette.push(
            sheet.text,
            Tone::Quiet,
            &format!("  from {} on: at most {reads}/{writes}", first.first),
        );
    }
    sheet.text.push(b'\n');
}

fn merge_groups(sheet: &mut Sheet, Kernel { memories, summary }: &Kernel) {
    let merged = memories.iter().filter(|memory| memory.declared.geometry.merge.is_some());
    let names: FxHashMap<_, _> =
        merged.map(|memory| (memory.id, memory.description.name.as_deref())).collect();
    for MergeGroup { merge, memories: ids } in &summary.merge_groups {
        let names: Vec<_> = ids.iter().map(|id| name_or_id(names[id], *id)).collect();
        let (group, direction) = (printable(&merge.name), printable(&merge.direction));
        sheet.line(INDENT, Tone::Attribute, &format!("merge `{group}` by {direction}: {}", names.join(", ")));
    }
}

fn asks_for_registers(memory: &Memory) -> bool {
    memory.declared.geometry.resource == Some(Resource::Register)
}

/// Stands in for a location. A lambda goes by the function that it is written in.
fn in_function(signature: &str) -> String {
    let name = demangle::without_arguments(signature);
    format!("in {}", short_name(demangle::without_lambdas(&name)))
}

/// What was predicted, where no attribute fixes it, is marked.
fn layout(memory: &Memory, is_stated: bool) -> String {
    let (geometry, system) = (&memory.declared.geometry, &memory.system);
    let mark = |is_fixed: bool| if is_fixed || is_stated { "" } else { "~" };
    let size = [
        (geometry.banks, system.banks),
        (geometry.bank_width, system.bank_width),
        (geometry.depth, system.blocks.as_ref().and_then(|blocks| blocks.depth)),
    ];
    let size = size.map(|(fixed, built)| {
        built.or(fixed).map_or("?".to_owned(), |it| format!("{}{it}", mark(fixed.is_some())))
    });
    let mut text = match system.kind {
        MemoryKind::Registers => return format!("{}registers", mark(asks_for_registers(memory))),
        MemoryKind::Rom if system.blocks.is_none() && !is_stated => return "~not built".to_owned(),
        MemoryKind::Rom => format!("{}ROM {}", mark(false), size.join("×")),
        MemoryKind::Ram => size.join("×"),
    };
    if system.kind == MemoryKind::Ram && system.blocks.as_ref().is_some_and(|blocks| blocks.pump == 2) {
        text += &format!(", {}double pump", mark(geometry.pump.is_some()));
    }
    if let Some(count @ 2..) = system.replicates {
        text += &format!(", {}{count} replicates", mark(false));
    }
    if let Some(count @ 2..) = system.private_copies {
        text += &format!(", {}{count} copies", mark(geometry.private_copies.is_some()));
    }
    text
}

fn blocks(system: &System) -> String {
    let counts =
        [(system.m20k, "M20K"), (system.mlab, "MLAB")].into_iter().filter(|&(count, _)| count > Some(0));
    let counts: Vec<_> =
        counts.filter_map(|(count, kind)| Some(format!("{} {kind}", figure(count?)))).collect();
    match system.m20k.or(system.mlab) {
        None if system.kind != MemoryKind::Registers => "?".to_owned(),
        _ if counts.is_empty() => "-".to_owned(),
        _ => counts.join(" + "),
    }
}

fn cells(memory: &Memory, names: &ShortNames, is_stated: bool) -> [String; 7] {
    let description = &memory.description;
    let storage = match memory.storage {
        Some(Storage::WorkGroup) => " (work-group)",
        Some(Storage::Constant) => " (constant)",
        Some(Storage::DeviceGlobal) => " (device global)",
        Some(Storage::Global) => " (global)",
        _ => "",
    };
    let function = || description.function.as_deref().map_or("-".into(), in_function);
    let shape = memory.shape().map(|shape| {
        shape.dimensions.iter().fold(format!("{}B", shape.element), |text, count| format!("{text}[{count}]"))
    });
    let unknown = || if is_stated { String::new() } else { "?".to_owned() };
    [
        memory.name().map_or_else(|| name_or_id(None, memory.id), |name| names.get(name).to_owned())
            + storage,
        description.location.as_ref().map_or_else(function, short_location),
        shape.or(memory.bytes().map(|bytes| format!("{bytes}B"))).unwrap_or_else(unknown),
        memory.verdict().to_string(),
        memory
            .reads()
            .zip(memory.writes())
            .map_or_else(unknown, |(reads, writes)| format!("{reads}/{writes}")),
        layout(memory, is_stated),
        blocks(&memory.system),
    ]
}
