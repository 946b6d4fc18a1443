//! A profile as a log of the kernels, then a heat map of each memory.

use crate::escape::printable;
use crate::measure::profile::Profile;
use crate::measure::profile::heat::{Counts, Heat, Stray, Stretch};
use crate::measure::profile::map::{Access, Line, Map, Memory};
use crate::measure::profile::run::{Launches, Run};
use crate::translate::render::style::{Palette, Tone, column, counted, line_name};
use crate::translate::source::file_name;
use std::io::{self, Write};
use std::ops::Range;
use std::time::Duration;

const LEGEND: &str = "\
Counts are of accesses that ran, shown as loads/stores; by address, they are those of each element or byte.
Times are those of the emulator or CPU that ran the program, not of an FPGA.";

/// Runs of banks or addresses on one line, and in all. JSON and the page have every one.
const RUNS_IN_A_LINE: usize = 6;
const MOST_RUNS: usize = 24;

/// The width of the labels `banks`, `addresses` and `untouched`.
const LABEL: usize = 9;

struct Text {
    palette: Palette,
    bytes: Vec<u8>,
}

pub fn write(profile: &Profile, palette: Palette, out: &mut dyn Write) -> io::Result<()> {
    let mut text = Text { palette, bytes: Vec::new() };
    if !profile.is_complete() {
        text.line(0, Tone::Bad, "A run could not grow its profile, so these counts are too low.\n");
    }
    text.kernel_log(profile);
    let calls = profile.calls().into_iter();
    let rows: Vec<_> = calls
        .map(|(function, calls)| {
            [line_name(&function.name).into_owned(), place(function.location.as_ref()), calls.to_string()]
        })
        .collect();
    text.table(["function", "declared", "calls"], &rows);
    let dropped = profile.dropped();
    if dropped.launches > 0 || dropped.calls > 0 {
        let (launches, calls) =
            (counted(dropped.launches, "launch", "launches"), counted(dropped.calls, "call", "calls"));
        text.line(
            0,
            Tone::Caution,
            &format!("The trace was full, and dropped {launches} and {calls}. They are counted here.\n"),
        );
    }
    for run in &profile.runs {
        for (kernel, _) in run.map.source_kernels() {
            text.kernel(run, kernel);
            out.write_all(&std::mem::take(&mut text.bytes))?;
        }
    }
    text.line(0, Tone::Quiet, LEGEND);
    out.write_all(&text.bytes)
}

impl Text {
    fn line(&mut self, indent: usize, tone: Tone, text: &str) {
        self.bytes.resize(self.bytes.len() + indent, b' ');
        self.palette.push(&mut self.bytes, tone, text);
        self.bytes.push(b'\n');
    }

    /// A line whose first cell has the tone.
    fn row<S: AsRef<str>>(&mut self, indent: usize, tone: Tone, cells: &[S], widths: &[usize]) {
        self.bytes.resize(self.bytes.len() + indent, b' ');
        for (index, cell) in cells.iter().enumerate() {
            let palette = if index == 0 { self.palette } else { Palette { colored: false } };
            palette.push_cell(&mut self.bytes, tone, cell.as_ref(), widths.get(index).copied().unwrap_or(0));
        }
        self.bytes.truncate(self.bytes.trim_ascii_end().len());
        self.bytes.push(b'\n');
    }

    fn table<const N: usize>(&mut self, headings: [&str; N], rows: &[[String; N]]) {
        if rows.is_empty() {
            return;
        }
        let widths: [_; N] =
            std::array::from_fn(|at| column(rows.iter().map(|row| &*row[at]).chain([headings[at]])));
        self.row(0, Tone::Heading, &headings, &widths);
        rows.iter().for_each(|row| self.row(0, Tone::Name, row, &widths));
        self.bytes.push(b'\n');
    }

    fn kernel_log(&mut self, profile: &Profile) {
        let kernels = || {
            profile.runs.iter().flat_map(|run| {
                run.map.source_kernels().map(|(position, kernel)| (kernel, &run.launches[position]))
            })
        };
        let whole: f64 = kernels().map(|(_, launches)| launches.total as f64).sum();
        let rows = kernels().map(|(kernel, &Launches { begun, finished, total, min, max })| {
            let time = |time: Option<u64>| {
                time.map_or("-".to_owned(), |time| format!("{:.1?}", Duration::from_nanos(time)))
            };
            let running = begun.saturating_sub(finished);
            [
                line_name(&kernel.name).into_owned(),
                if running == 0 { begun.to_string() } else { format!("{begun} ({running} never ended)") },
                time(min.map(|_| total)),
                time(total.checked_div(finished)),
                time(min),
                time(max),
                if total == 0 { "-".to_owned() } else { format!("{:.1}%", total as f64 * 100.0 / whole) },
            ]
        });
        self.table(["kernel", "launches", "total", "mean", "min", "max", "share"], &rows.collect::<Vec<_>>());
    }

    fn kernel(&mut self, run: &Run, position: usize) {
        let (kernel, launches) = (&run.map.kernels[position], run.launches[position].begun);
        if launches == 0 || kernel.memories.is_empty() {
            return;
        }
        self.palette.push(&mut self.bytes, Tone::Heading, &format!("kernel {}", printable(&kernel.name)));
        self.line(2, Tone::Quiet, &counted(launches, "launch", "launches"));
        for &memory in &kernel.memories {
            self.memory(&run.map, &run.map.memories[memory], run.heat(position, memory));
        }
        self.bytes.push(b'\n');
    }

    fn memory(&mut self, map: &Map, memory: &Memory, heat: &Heat) {
        let name =
            memory.name.as_deref().map_or(format!("%{}", memory.id), |name| line_name(name).into_owned());
        let counts = heat.counts();
        let is_touched = counts != Counts::default();
        let total = format!(
            "{}, {}",
            counted(counts.loads, "load", "loads"),
            counted(counts.stores, "store", "stores")
        );
        let total = match (heat.is_whole(memory), is_touched) {
            (true, true) => total,
            (true, false) => "never touched".to_owned(),
            (false, _) => format!("at least {total}"),
        };
        self.row(2, Tone::Name, &[name, format!("  {}  {total}", place(memory.location.as_ref()))], &[]);
        heat.strays(map).iter().for_each(|stray| self.line(6, Tone::Bad, &describe_stray(stray, memory)));
        if memory.unmeasured_sites > 0 {
            let sites =
                counted(memory.unmeasured_sites, "site that may touch it is", "sites that may touch it are");
            self.line(6, Tone::Caution, &format!("{sites} not counted"));
        }
        if !is_touched {
            return;
        }
        let lines =
            heat.lines(map).into_iter().map(|line| format!("{} {}", place(line.location), pair(line.counts)));
        self.runs("lines", lines.collect(), usize::MAX);
        self.runs("banks", bank_runs(&heat.banks(memory).unwrap_or_default()), usize::MAX);
        let (untouched, touched): (Vec<_>, Vec<_>) =
            heat.stretches(memory).into_iter().partition(|stretch| stretch.counts == Counts::default());
        let with_counts = |Stretch { bytes, counts }| format!("{} {}", span(bytes, memory), pair(counts));
        self.runs("addresses", touched.into_iter().map(with_counts).collect(), MOST_RUNS);
        self.runs(
            "untouched",
            untouched.into_iter().map(|stretch| span(stretch.bytes, memory)).collect(),
            MOST_RUNS,
        );
    }

    fn runs(&mut self, mut label: &str, mut runs: Vec<String>, most: usize) {
        if runs.len() > most {
            let more = runs.len() - (most - 1);
            runs.truncate(most - 1);
            runs.push(format!("and {more} more"));
        }
        for line in runs.chunks(RUNS_IN_A_LINE) {
            self.row(6, Tone::Quiet, &[std::mem::take(&mut label), &line.join("  ")], &[LABEL]);
        }
    }
}

fn pair(counts: Counts) -> String {
    format!("{}/{}", counts.loads, counts.stores)
}

fn place(location: Option<&Line>) -> String {
    location.map_or("?".to_owned(), |Line { file, line }| format!("{}:{line}", printable(file_name(file))))
}

fn first_to_last<T: PartialEq + std::fmt::Display>(first: T, last: T) -> String {
    if first == last { first.to_string() } else { format!("{first}-{last}") }
}

fn bank_runs(banks: &[Counts]) -> Vec<String> {
    let mut next = 0;
    let runs = banks.chunk_by(|a, b| a == b).map(|run| {
        next += run.len();
        format!("{}: {}", first_to_last(next - run.len(), next - 1), pair(run[0]))
    });
    runs.collect()
}

/// `[4-7]` for whole elements, and else `bytes 2-5`.
fn span(bytes: Range<u64>, memory: &Memory) -> String {
    let is_whole =
        |&size: &u64| size > 0 && bytes.start.is_multiple_of(size) && bytes.end.is_multiple_of(size);
    match memory.element_bytes.filter(|&size| Some(size) != memory.bytes).filter(is_whole) {
        Some(size) => format!("[{}]", first_to_last(bytes.start / size, bytes.end / size - 1)),
        None => format!("bytes {}", first_to_last(bytes.start, bytes.end - 1)),
    }
}

fn describe_stray(stray: &Stray, memory: &Memory) -> String {
    let accesses = match stray.access {
        Access::Load => counted(stray.outside.count, "load", "loads"),
        Access::Store => counted(stray.outside.count, "store", "stores"),
    };
    let offsets = match stray.outside.lowest_offset.zip(stray.outside.highest_offset) {
        Some((lowest, highest)) if lowest == highest => format!(", at byte offset {lowest}"),
        Some((lowest, highest)) => format!(", at byte offsets {lowest} to {highest}"),
        None => String::new(),
    };
    let size = memory.bytes.map_or(String::new(), |bytes| format!(" (it has {bytes} bytes)"));
    format!("out of bounds: {accesses} from {}{offsets}{size}", place(stray.location))
}
