//! Loop controls and kernel attributes, as text and as JSON.

use crate::escape::printable;
use crate::predict::analysis::controls::{Controls, LoopControls};
use crate::translate::render::style::{self, Palette, Tone};
use crate::translate::render::{Format, json};
use crate::translate::source::Location;
use serde::Serialize;
use std::io::{self, Write};

/// Past this depth loops are indented no further, so that the output stays linear in their number.
const DEEPEST_INDENT: usize = 16;

impl Controls {
    /// Writes the controls of any number of modules as one text or JSON document.
    ///
    /// # Errors
    ///
    /// If `out` fails, or the format is neither text nor JSON.
    pub fn write(modules: &[Self], format: Format, mut out: impl Write) -> io::Result<()> {
        match format {
            Format::Text | Format::ColoredText => {
                modules.iter().enumerate().try_for_each(|(position, module)| {
                    out.write_all(if position == 0 { b"" } else { b"\n" })?;
                    write_text(module, format.palette(), &mut out)
                })
            }
            Format::Json => json::document(modules, &mut out, write_json),
            _ => Err(format.unsupported("controls")),
        }
    }
}

fn write_text(module: &Controls, palette: Palette, out: &mut dyn Write) -> io::Result<()> {
    let kernels = style::counted(module.kernels.len(), "kernel", "kernels");
    let loops = style::counted(module.loops.len(), "loop", "loops");
    writeln!(out, "{}: {kernels}, {loops}", printable(&module.source))?;
    let mut is_listed = vec![false; module.loops.len()];
    for kernel in &module.kernels {
        write!(
            out,
            "\n{}",
            palette.paint(Tone::Heading, format_args!("kernel {}", style::line_name(&kernel.name)))
        )?;
        if !kernel.controls.is_empty() {
            write!(out, "  {}", palette.paint(Tone::Attribute, &kernel.controls))?;
        }
        writeln!(out)?;
        kernel.loops.iter().for_each(|&position| is_listed[position] = true);
        let loops: Vec<_> = kernel.loops.iter().map(|&position| &module.loops[position]).collect();
        write_loops(&loops, palette, out)?;
    }
    let others: Vec<_> = module
        .loops
        .iter()
        .zip(is_listed)
        .filter(|(_, is_listed)| !is_listed)
        .map(|(other, _)| other)
        .collect();
    if !others.is_empty() {
        writeln!(out, "\n{}", palette.paint(Tone::Heading, "in no kernel"))?;
        write_loops(&others, palette, out)?;
    }
    for function in &module.irreducible {
        let note =
            format!("The loops of {} are unknown: a `goto` leads into one.", style::function_name(function));
        writeln!(out, "\n{}", palette.paint(Tone::Caution, note))?;
    }
    Ok(())
}

fn write_loops(loops: &[&LoopControls], palette: Palette, out: &mut dyn Write) -> io::Result<()> {
    for in_function in loops.chunk_by(|a, b| a.function_id == b.function_id) {
        let first = in_function[0];
        let name =
            first.function().map_or_else(|| first.function_id.to_string().into(), style::function_name);
        writeln!(out, "  in {name}")?;
        let rows: Vec<_> = in_function.iter().map(|found| cells(found)).collect();
        let widths: [usize; 4] = std::array::from_fn(|column| {
            rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0)
        });
        for (found, row) in in_function.iter().zip(&rows) {
            let controls = printable(found.controls().unwrap_or("(unknown controls)"));
            let mut line = String::from("    ");
            let last = if controls.is_empty() {
                row.iter().rposition(|cell| !cell.is_empty()).unwrap_or(0)
            } else {
                row.len()
            };
            for (column, tone) in [Tone::Name, Tone::Name, Tone::Quiet, Tone::Quiet]
                .into_iter()
                .enumerate()
                .filter(|&(column, _)| column <= last && widths[column] > 0)
            {
                let width = if column == last { 0 } else { widths[column] + 2 };
                line += &palette.paint(tone, format_args!("{:width$}", row[column])).to_string();
            }
            match controls.is_empty() {
                true => writeln!(out, "{line}")?,
                false => writeln!(out, "{line}{}", palette.paint(Tone::Attribute, controls))?,
            }
            if let Some(obstacle) = found.obstacle() {
                writeln!(out, "        {}", palette.paint(Tone::Caution, obstacle))?;
            }
        }
    }
    Ok(())
}

fn cells(found: &LoopControls) -> [String; 4] {
    let indent = "  ".repeat(found.depth.min(DEEPEST_INDENT) - 1);
    let place = found.location().map_or_else(|| "loop".to_owned(), style::short_location);
    let counted = |count| format!("{count} {}", if count == 1 { "trip" } else { "trips" });
    let trips =
        found.trip_count().map(counted).or(found.total_trips().map(|total| counted(total) + " in all"));
    [
        indent + &place,
        printable(found.counter().unwrap_or_default()).to_string(),
        found.id.to_string(),
        trips.unwrap_or_default(),
    ]
}

#[derive(Serialize)]
struct LoopLine<'a> {
    id: u32,
    function: Option<&'a str>,
    location: Option<&'a Location>,
    counter: Option<&'a str>,
    depth: usize,
    trip_count: Option<u64>,
    total_trips: Option<u64>,
    controls: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    obstacle: Option<&'a str>,
}

#[derive(Serialize)]
struct KernelLine<'a> {
    name: &'a str,
    controls: &'a str,
    loop_ids: Vec<u32>,
}

#[derive(Serialize)]
struct Head<'a> {
    source: &'a str,
    unknown_functions: &'a [String],
    kernels: Vec<KernelLine<'a>>,
}

fn write_json(module: &Controls, out: &mut dyn Write) -> io::Result<()> {
    let kernels = module.kernels.iter().map(|kernel| KernelLine {
        name: kernel.name(),
        controls: kernel.controls(),
        loop_ids: kernel.loops().iter().map(|&position| module.loops[position].id()).collect(),
    });
    let head =
        Head { source: &module.source, unknown_functions: &module.irreducible, kernels: kernels.collect() };
    json::object_with_list(out, &head, "loops", &module.loops, |found| LoopLine {
        id: found.id(),
        function: found.function(),
        location: found.location(),
        counter: found.counter(),
        depth: found.depth(),
        trip_count: found.trip_count(),
        total_trips: found.total_trips(),
        controls: found.controls(),
        obstacle: found.obstacle(),
    })
}
