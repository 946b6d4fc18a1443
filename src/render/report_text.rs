//! A report as one table for each kernel.

use super::counted;
use super::style::{Palette, Tone, column, line_name, short_location, short_name};
use crate::analysis::check::Severity;
use crate::analysis::report::geometry::Resource;
use crate::analysis::report::memories::{Bank, Memory};
use crate::analysis::report::ports::Pressure;
use crate::analysis::report::sites::Counts;
use crate::analysis::report::{Kernel, Report};
use crate::escape::printable;
use crate::source::demangle;
use crate::source::place::{Description, Place, Storage};
use rustc_hash::FxHashMap;
use std::io::{self, Write};

const HEADINGS: [&str; 8] =
    ["memory", "declared", "shape", "bytes", "banks×width×depth", "loads", "stores", "estimate"];

const LEGEND: &str = "\
? is left to the back end. Estimates take every open choice at its cheapest.
Loads and stores are static sites, not run-time counts. Each bank shows loads/stores;
+ marks more sites than ports, and ! more than replicates can serve.";

/// Runs of like banks on one line.
const RUNS_IN_A_LINE: usize = 8;

/// Deeper calls are numbered rather than indented further.
const DEEPEST_INDENT: usize = 16;

pub fn write(reports: &[Report], palette: Palette, out: &mut dyn Write) -> io::Result<()> {
    for report in reports.iter().filter(|report| report.unmatched().is_none()) {
        let kernels = counted(report.kernels.len(), "kernel", "kernels");
        writeln!(out, "{}: {kernels}\n", palette.paint(Tone::Name, printable(&report.source)))?;
        let section = |kernel: &Kernel, text: &mut Vec<u8>| Section { report, kernel, palette, text }.write();
        super::write_kernels(report, out, section)?;
        let mut text = Vec::new();
        report.unreached.iter().filter(|rest| !rest.is_empty()).for_each(|rest| section(rest, &mut text));
        out.write_all(&text)?;
    }
    writeln!(out, "{}", palette.paint(Tone::Quiet, LEGEND))
}

struct Section<'a> {
    report: &'a Report,
    kernel: &'a Kernel,
    palette: Palette,
    text: &'a mut Vec<u8>,
}

impl Section<'_> {
    fn write(mut self) {
        let Kernel { name, memories, bytes, .. } = self.kernel;
        let title =
            name.as_ref().map_or("reached by no kernel".into(), |name| format!("kernel {}", printable(name)));
        let unsized_ones = match memories.iter().filter(|memory| memory.bytes().is_none()).count() {
            0 => String::new(),
            count => format!(" and {count} of unknown size"),
        };
        self.palette.push(self.text, Tone::Heading, &title);
        self.line(
            0,
            Tone::Quiet,
            &format!("  {}, {bytes} bytes{unsized_ones}", counted(memories.len(), "memory", "memories")),
        );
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

    fn row(&mut self, cells: [&str; 8], widths: [usize; 8], tone: Tone) {
        let plain = Palette { colored: self.palette.colored && matches!(tone, Tone::Quiet) };
        self.text.extend_from_slice(b"  ");
        self.palette.push_cell(self.text, tone, cells[0], widths[0]);
        for (cell, width) in cells.into_iter().zip(widths).take(7).skip(1) {
            plain.push_cell(self.text, tone, cell, width);
        }
        plain.push(self.text, tone, cells[7]);
        self.text.push(b'\n');
    }

    /// Tells apart the memories that one line of a template declares.
    fn instantiation(&mut self, memory: &Memory) {
        let Description { name, function, .. } = &memory.description;
        let owner = match memory.place {
            Place::Member(_) => name.as_deref().and_then(|name| demangle::split_scope(name).0).map(line_name),
            _ => function.as_deref().map(printable),
        };
        if let Some(owner) = owner.filter(|owner| owner.contains('<')) {
            self.line(6, Tone::Quiet, &format!("in {owner}"));
        }
    }

    fn details(&mut self, memory: &Memory) {
        for annotation in memory.design.annotations.iter() {
            self.line(6, Tone::Attribute, &printable(&annotation.bytes));
        }
        if !memory.holders.is_empty() {
            let names: Vec<_> =
                memory.holders.iter().map(|holder| name(holder.name.as_deref(), holder.id)).collect();
            self.line(6, Tone::Quiet, &format!("counted in {}", names.join(", ")));
        }
        if let Some(banks) = memory.banks.as_ref().filter(|_| memory.counts != Counts::default()) {
            self.heat_map(banks);
        }
        if let Some(replicates) =
            memory.estimate.as_ref().and_then(|estimate| estimate.replicates).filter(|&r| r > 1)
        {
            self.line(6, Tone::Caution, &format!("stall-free with {replicates} replicates"));
        }
        if memory.unresolved != Counts::default() {
            self.line(
                6,
                Tone::Caution,
                &format!(
                    "its address escapes, so the counts include {} unresolved",
                    sites(memory.unresolved)
                ),
            );
        }
        self.findings(6, memory.place);
    }

    fn heat_map(&mut self, banks: &[Bank]) {
        let mut first = 0;
        for (index, run) in banks.chunk_by(|a, b| a.counts == b.counts).enumerate() {
            self.text.extend_from_slice(match index {
                0 => b"      bank",
                _ if index % RUNS_IN_A_LINE == 0 => b"\n          ",
                _ => b"",
            });
            let (Bank { counts, pressure }, last) = (run[0], first + run.len() - 1);
            let label = if first == last { format!("  {first}: ") } else { format!("  {first}-{last}: ") };
            let (tone, mark) = match pressure {
                Pressure::Fits => (Tone::Text, ""),
                Pressure::Replicated => (Tone::Caution, "+"),
                Pressure::Arbitrated => (Tone::Bad, "!"),
            };
            self.palette.push(self.text, Tone::Quiet, &label);
            self.palette.push(self.text, tone, &format!("{}/{}{mark}", counts.loads, counts.stores));
            first = last + 1;
        }
        self.text.push(b'\n');
    }

    fn findings(&mut self, indent: usize, place: Place) {
        for finding in self.report.findings_on(place) {
            let tone = if finding.severity() == Severity::Error { Tone::Bad } else { Tone::Caution };
            self.line(
                indent,
                tone,
                &format!("{}[{}]: {}", finding.severity(), finding.code(), finding.message()),
            );
        }
    }

    fn merge_groups(&mut self) {
        let Kernel { memories, merge_groups, .. } = self.kernel;
        let merged = memories.iter().filter(|memory| memory.design.geometry.merge.is_some());
        let names: FxHashMap<_, _> =
            merged.map(|memory| (memory.target.id.0, memory.description.name.as_deref())).collect();
        for (merge, ids) in merge_groups {
            let names: Vec<_> = ids.iter().map(|id| name(names[id], *id)).collect();
            let (group, direction) = (printable(&merge.name), printable(&merge.direction));
            self.line(2, Tone::Attribute, &format!("merge `{group}` by {direction}: {}", names.join(", ")));
        }
    }

    fn unresolved(&mut self) {
        for line in &self.kernel.unresolved {
            let at = line.location.as_ref().map_or(String::new(), |at| format!(" at {}", short_location(at)));
            let function =
                line.function.as_ref().map_or(String::new(), |name| format!(" in {}", short_name(name)));
            self.line(2, Tone::Caution, &format!("unresolved: {}{at}{function}", sites(line.counts)));
        }
    }

    fn functions(&mut self) {
        let Kernel { functions, call_tree, .. } = self.kernel;
        if functions.is_empty() {
            return;
        }
        self.line(2, Tone::Quiet, "annotated functions");
        let annotated: FxHashMap<_, _> = functions.iter().map(|function| (function.id.0, function)).collect();
        for call in call_tree {
            let indent = 4 + 2 * call.depth.min(DEEPEST_INDENT);
            let depth =
                if call.depth > DEEPEST_INDENT { format!("[{}] ", call.depth) } else { String::new() };
            let (function, again) =
                (annotated.get(&call.id), if call.repeated { " (see above)" } else { "" });
            let tone = if function.is_some() { Tone::Name } else { Tone::Quiet };
            let name = call.name.as_deref().map_or_else(|| name(None, call.id).into(), line_name);
            self.line(indent, tone, &format!("{depth}{name}{again}"));
            if let Some(function) = function.filter(|_| !call.repeated) {
                function.annotations.iter().for_each(|text| {
                    self.line(indent + 2, Tone::Text, &format!("= {}", printable(&text.bytes)))
                });
                self.findings(indent + 2, Place::Function(function.id));
            }
        }
    }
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
    format!("in {}", short_name(name.split("::{lambda").next().unwrap_or(&name)))
}

fn or_open(number: Option<u64>) -> String {
    number.map_or("?".into(), |number| number.to_string())
}

fn cells(memory: &Memory) -> [String; 8] {
    let (description, geometry) = (&memory.description, &memory.design.geometry);
    let storage = match memory.storage {
        Some(Storage::WorkGroup) => " (work-group)",
        Some(Storage::Constant) => " (constant)",
        Some(Storage::DeviceGlobal) => " (device global)",
        Some(Storage::Global) => " (global)",
        _ => "",
    };
    let function = || description.function.as_deref().map_or("-".into(), in_function);
    let shape = memory.design.shape.as_ref().map(|shape| {
        shape.dimensions.iter().fold(format!("{}B", shape.element), |text, count| format!("{text}[{count}]"))
    });
    let blocks =
        memory.estimate.iter().flat_map(|estimate| [(estimate.m20k, "M20K"), (estimate.mlab, "MLAB")]);
    let blocks: Vec<_> = blocks.filter_map(|(count, kind)| Some(format!("{} {kind}", count?))).collect();
    [
        name(description.name.as_deref(), memory.target.id.0) + storage,
        description.location.as_ref().map_or_else(function, short_location),
        shape.unwrap_or_else(|| "?".into()),
        or_open(memory.bytes()),
        match geometry.resource {
            Some(Resource::Register) => "registers".into(),
            _ => [geometry.banks, geometry.bank_width, geometry.depth].map(or_open).join("×"),
        },
        memory.counts.loads.to_string(),
        memory.counts.stores.to_string(),
        if blocks.is_empty() { "-".into() } else { blocks.join(" or ") },
    ]
}
