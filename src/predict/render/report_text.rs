//! A report as one table for each kernel.

use crate::escape::printable;
use crate::predict::banking::demand::Counts;
use crate::predict::banking::ports::Pressure;
use crate::predict::banking::system::{BankRun, MemoryKind, Verdict};
use crate::predict::design::kernel::{MergeGroup, Summary};
use crate::predict::design::memory::{Annotation, Finding};
use crate::predict::design::{Kernel, Memory, Report};
use crate::translate::check::Severity;
use crate::translate::ram::geometry::Resource;
use crate::translate::render::style::counted;
use crate::translate::render::style::{Palette, Tone, column, line_name, short_location, short_name};
use crate::translate::source::demangle;
use crate::translate::source::place::{Description, Storage, TargetKind};
use rustc_hash::FxHashMap;
use std::io::{self, Write};

const COLUMNS: usize = 7;
const HEADINGS: [&str; COLUMNS] =
    ["memory", "declared", "shape", "verdict", "reads/writes", "banks×width×depth", "estimate"];

const LEGEND: &str = "\
Verdicts and estimates are predictions; no back end was run. ~ marks what no attribute fixes.
Reads and writes are the most in one cycle. Each bank shows them in words, after fusing;
+ marks a bank that needs replicates, and ! one that is arbitrated.";

const COPIES: &str = "the back end may build a private copy for each overlapping iteration or work-group, \
which multiplies the estimate; {private_copies:N} caps that";

/// Lines of a map of banks, past which it is cut short.
const MAP_LINES: usize = 4;

/// Runs of like banks on one line.
const RUNS_IN_A_LINE: usize = 8;

/// Deeper calls are numbered rather than indented further.
const DEEPEST_INDENT: usize = 16;

pub fn write(reports: &[Report], palette: Palette, out: &mut dyn Write) -> io::Result<()> {
    for report in reports.iter().filter(|report| report.unmatched().is_none()) {
        let kernels = counted(report.kernels.len(), "kernel", "kernels");
        writeln!(
            out,
            "{}: {kernels}, for {}\n",
            palette.paint(Tone::Name, printable(&report.overview.source)),
            report.overview.family.map_or("another family", |family| family.name())
        )?;
        let section = |kernel: &Kernel, text: &mut Vec<u8>| Section { kernel, palette, text }.write();
        super::write_kernels(&report.kernels, out, section)?;
        let mut text = Vec::new();
        report.unreached.iter().filter(|rest| !rest.is_empty()).for_each(|rest| section(rest, &mut text));
        out.write_all(&text)?;
    }
    writeln!(out, "{}", palette.paint(Tone::Quiet, LEGEND))
}

struct Section<'a> {
    kernel: &'a Kernel,
    palette: Palette,
    text: &'a mut Vec<u8>,
}

impl Section<'_> {
    fn write(mut self) {
        let Kernel { summary: Summary { name, left_out, bytes, .. }, memories } = self.kernel;
        let title =
            name.as_ref().map_or("reached by no kernel".into(), |name| format!("kernel {}", line_name(name)));
        let unsized_ones = match memories.iter().filter(|memory| memory.bytes().is_none()).count() {
            0 => String::new(),
            count => format!(" and {count} of unknown size"),
        };
        self.palette.push(self.text, Tone::Heading, &title);
        let all = counted(memories.len() + left_out, "memory", "memories");
        let shown = if *left_out > 0 { format!("; {} shown", memories.len()) } else { String::new() };
        self.line(0, Tone::Quiet, &format!("  {all}, {bytes} bytes{unsized_ones}{shown}"));
        self.table();
        self.merge_groups();
        self.unresolved();
        self.functions();
        self.text.push(b'\n');
    }

    fn line(&mut self, indent: usize, tone: Tone, text: &str) {
        self.text.resize(self.text.len() + indent, b' ');
        self.palette.push(self.text, tone, text);
        self.text.push(b'\n');
    }

    fn table(&mut self) {
        let memories = &self.kernel.memories;
        if memories.is_empty() {
            return;
        }
        let rows: Vec<_> = memories.iter().map(cells).collect();
        let widths = std::array::from_fn(|at| column(rows.iter().map(|row| &*row[at]).chain([HEADINGS[at]])));
        self.row(HEADINGS, widths, Tone::Quiet);
        let mut namesakes = FxHashMap::<_, usize>::default();
        rows.iter().for_each(|row| *namesakes.entry(&row[..2]).or_default() += 1);
        for (memory, row) in memories.iter().zip(&rows) {
            self.row(row.each_ref().map(String::as_str), widths, Tone::Name);
            if namesakes[&row[..2]] > 1 {
                self.instantiation(memory);
            }
            self.details(memory);
        }
    }

    fn row(&mut self, cells: [&str; COLUMNS], widths: [usize; COLUMNS], tone: Tone) {
        let plain = Palette { colored: self.palette.colored && matches!(tone, Tone::Quiet) };
        self.text.extend_from_slice(b"  ");
        self.palette.push_cell(self.text, tone, cells[0], widths[0]);
        for (cell, width) in cells.into_iter().zip(widths).take(COLUMNS - 1).skip(1) {
            plain.push_cell(self.text, tone, cell, width);
        }
        plain.push(self.text, tone, cells[COLUMNS - 1]);
        self.text.push(b'\n');
    }

    /// Tells apart the memories that one line of a template declares.
    fn instantiation(&mut self, memory: &Memory) {
        let Description { name, function, .. } = &memory.description;
        let class = name.as_deref().and_then(|name| demangle::split_scope(name).0);
        let owner = if memory.storage.is_none() { class } else { function.as_deref() }.map(line_name);
        if let Some(owner) = owner.filter(|owner| owner.contains('<')) {
            self.line(6, Tone::Quiet, &format!("in {owner}"));
        }
    }

    fn details(&mut self, memory: &Memory) {
        for annotation in memory.annotations() {
            self.line(6, Tone::Attribute, &printable(annotation));
        }
        if memory.description.kind == TargetKind::Member
            && memory.offset.is_none()
            && !memory.holders.is_empty()
        {
            let names: Vec<_> =
                memory.holders.iter().map(|holder| name(holder.name.as_deref(), holder.id)).collect();
            self.line(6, Tone::Quiet, &format!("counted in {}", names.join(", ")));
        }
        let tone = match memory.verdict() {
            Verdict::Arbitrated => Tone::Bad,
            Verdict::Unknown => Tone::Caution,
            Verdict::StallFree => Tone::Text,
        };
        if !asks_for_registers(memory) {
            self.line(6, tone, memory.reason());
        }
        if let Some(blocks) = &memory.system.blocks
            && memory.kind() == MemoryKind::Ram
            && memory.banks() > Some(1)
        {
            self.heat_map(&blocks.bank_runs);
        }
        if let Some(count) = memory.system.split_into {
            self.line(
                6,
                Tone::Quiet,
                &format!("split by member into {count} memories; the estimate is for all"),
            );
        }
        if let Some(count) = memory.system.shared_by {
            self.line(
                6,
                Tone::Quiet,
                &format!("built once for {count} kernels, whose accesses are added up"),
            );
        }
        if memory.system.instances > 1 && memory.kind() != MemoryKind::Registers {
            self.line(
                6,
                Tone::Quiet,
                &format!("built {} times; the estimate is for all", memory.system.instances),
            );
        }
        if memory.system.may_be_copied {
            self.line(6, Tone::Caution, COPIES);
        }
        self.findings(6, &memory.findings);
    }

    fn heat_map(&mut self, runs: &[BankRun]) {
        let (shown, rest) = runs.split_at(runs.len().min(MAP_LINES * RUNS_IN_A_LINE));
        for (index, &BankRun { first, last, reads, writes, pressure }) in shown.iter().enumerate() {
            self.text.extend_from_slice(match index {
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
            self.palette.push(self.text, Tone::Quiet, &label);
            self.palette.push(self.text, tone, &format!("{reads}/{writes}{mark}"));
        }
        if let Some(first) = rest.first() {
            let (reads, writes) = rest
                .iter()
                .fold((0, 0), |(reads, writes), run| (run.reads.max(reads), run.writes.max(writes)));
            self.palette.push(
                self.text,
                Tone::Quiet,
                &format!("  from {} on: at most {reads}/{writes}", first.first),
            );
        }
        self.text.push(b'\n');
    }

    fn findings(&mut self, indent: usize, findings: &[Finding]) {
        for Finding { severity, code, message, .. } in findings {
            let tone = if *severity == Severity::Error { Tone::Bad } else { Tone::Caution };
            self.line(indent, tone, &format!("{severity}[{code}]: {message}"));
        }
    }

    fn merge_groups(&mut self) {
        let Kernel { memories, summary } = self.kernel;
        let merged = memories.iter().filter(|memory| memory.declared.geometry.merge.is_some());
        let names: FxHashMap<_, _> =
            merged.map(|memory| (memory.id, memory.description.name.as_deref())).collect();
        for MergeGroup { merge, memories: ids } in &summary.merge_groups {
            let names: Vec<_> = ids.iter().map(|id| name(names[id], *id)).collect();
            let (group, direction) = (printable(&merge.name), printable(&merge.direction));
            self.line(2, Tone::Attribute, &format!("merge `{group}` by {direction}: {}", names.join(", ")));
        }
    }

    fn unresolved(&mut self) {
        for line in &self.kernel.summary.unresolved_sites {
            let at = line.location.as_ref().map_or(String::new(), |at| format!(" at {}", short_location(at)));
            let function = line
                .function
                .iter()
                .flatten()
                .next()
                .map_or(String::new(), |name| format!(" in {}", short_name(name)));
            self.line(2, Tone::Caution, &format!("unresolved: {}{at}{function}", sites(line.counts)));
        }
    }

    fn functions(&mut self) {
        let Summary { functions, call_tree, .. } = &self.kernel.summary;
        if functions.is_empty() {
            return;
        }
        self.line(2, Tone::Quiet, "annotated functions");
        let annotated: FxHashMap<_, _> = functions.iter().map(|function| (function.id, function)).collect();
        for call in call_tree {
            let indent = 4 + 2 * call.depth.min(DEEPEST_INDENT);
            let depth =
                if call.depth > DEEPEST_INDENT { format!("[{}] ", call.depth) } else { String::new() };
            let (function, again) =
                (annotated.get(&call.id), if call.repeated { " (see above)" } else { "" });
            let tone = if function.is_some() { Tone::Name } else { Tone::Quiet };
            let name = call.name.as_deref().map_or_else(|| name(None, call.id).into(), line_name);
            self.line(indent, tone, &format!("{depth}{name}{again}"));
            if let Some(function) = function
                && !call.repeated
            {
                function.annotations.iter().for_each(|Annotation(text)| {
                    self.line(indent + 2, Tone::Text, &format!("= {}", printable(text)))
                });
                self.findings(indent + 2, &function.findings);
            }
        }
    }
}

fn asks_for_registers(memory: &Memory) -> bool {
    memory.declared.geometry.resource == Some(Resource::Register)
}

fn name(name: Option<&str>, id: u32) -> String {
    name.map_or_else(|| format!("%{id}"), |name| short_name(name).into_owned())
}

fn sites(Counts { loads, stores }: Counts) -> String {
    format!(
        "{} and {}",
        counted(loads as usize, "load", "loads"),
        counted(stores as usize, "store", "stores")
    )
}

/// Stands in for a location. A lambda goes by the function that it is written in.
fn in_function(signature: &str) -> String {
    let name = demangle::without_arguments(signature);
    format!("in {}", short_name(demangle::without_lambdas(&name)))
}

fn layout(memory: &Memory) -> String {
    let (geometry, blocks) = (&memory.declared.geometry, memory.system.blocks.as_ref());
    let figure = |fixed: Option<u64>, predicted: Option<u64>| match (fixed, predicted) {
        (Some(fixed), _) => predicted.unwrap_or(fixed).to_string(),
        (None, Some(predicted)) => format!("~{predicted}"),
        (None, None) => "?".to_owned(),
    };
    let size = [
        figure(geometry.banks, memory.banks()),
        figure(geometry.bank_width, memory.bank_width()),
        figure(geometry.depth, blocks.and_then(|blocks| blocks.depth)),
    ];
    let pump = match blocks.map(|blocks| blocks.pump) {
        Some(2) if geometry.pump.is_none() => ", ~double pump",
        Some(2) => ", double pump",
        _ => "",
    };
    let replicates = memory
        .replicates()
        .filter(|&count| count > 1)
        .map_or(String::new(), |count| format!(", ~{count} replicates"));
    match memory.kind() {
        MemoryKind::Registers if asks_for_registers(memory) => "registers".to_owned(),
        MemoryKind::Registers => "~registers".to_owned(),
        MemoryKind::Rom if blocks.is_none() => "~not built".to_owned(),
        MemoryKind::Rom => format!("~ROM {}{replicates}", size.join("×")),
        MemoryKind::Ram => format!("{}{pump}{replicates}", size.join("×")),
    }
}

fn cells(memory: &Memory) -> [String; COLUMNS] {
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
    let blocks =
        memory.estimate.iter().flat_map(|estimate| [(estimate.m20k, "M20K"), (estimate.mlab, "MLAB")]);
    let blocks: Vec<_> = blocks.filter_map(|(count, kind)| Some(format!("{} {kind}", count?))).collect();
    [
        name(memory.name(), memory.id) + storage,
        description.location.as_ref().map_or_else(function, short_location),
        shape.unwrap_or_else(|| "?".into()),
        memory.verdict().to_string(),
        memory.reads().zip(memory.writes()).map_or("?".into(), |(reads, writes)| format!("{reads}/{writes}")),
        layout(memory),
        if blocks.is_empty() || memory.m20k().or(memory.mlab()) == Some(0) {
            "-".into()
        } else {
            blocks.join(" or ")
        },
    ]
}
