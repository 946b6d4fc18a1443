//! The heat map of one memory, as text.

use super::text::{Text, place};
use crate::measure::profile::heat::{Counts, Heat, OutOfBoundsLine};
use crate::measure::profile::layout;
use crate::measure::profile::map::{Access, Elements, Map, Memory};
use crate::translate::render::style::{Tone, counted, line_name};
use std::fmt::Display;
use std::ops::Range;

/// Runs of banks or addresses on one line, and in all. JSON and the page have every one.
const RUNS_IN_A_LINE: usize = 6;
const MOST_RUNS: usize = 24;

/// The width of the labels `banks`, `addresses` and `untouched`.
const LABEL: usize = 9;

/// Elements or bytes with equal counts.
struct Span {
    name: String,
    counts: Counts,
}

impl Text<'_> {
    pub fn memory(&mut self, map: &Map, memory: &Memory, heat: &Heat) {
        let counts = heat.counts();
        let is_touched = counts != Counts::default();
        let total = match (heat.is_whole(memory), is_touched) {
            (true, true) => accesses(counts),
            (true, false) => "never touched".to_owned(),
            (false, _) => format!("at least {}", accesses(counts)),
        };
        self.row(
            2,
            Tone::Name,
            &[name(memory), format!("  {}  {total}", place(memory.location.as_ref()))],
            &[],
        );
        heat.out_of_bounds_lines(map)
            .iter()
            .for_each(|line| self.line(6, Tone::Bad, &describe_out_of_bounds(line, memory)));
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
        if let Some(banking) = memory.banking {
            self.runs("banks", bank_runs(&heat.banks(banking)), usize::MAX);
        } else if let Some(banking) = memory.predicted_banking.filter(|banking| banking.banks > 1) {
            self.runs("~banks", bank_runs(&heat.banks(banking)), usize::MAX);
        }
        let (untouched, touched): (Vec<_>, Vec<_>) =
            spans(memory, heat).into_iter().partition(|span| span.counts == Counts::default());
        let is_cut = touched.len() > MOST_RUNS;
        let with_counts = |Span { name, counts }| format!("{name} {}", pair(counts));
        self.runs("addresses", touched.into_iter().map(with_counts).collect(), MOST_RUNS);
        if is_cut {
            self.runs("hottest", Vec::from_iter(hottest(memory, heat)), 1);
        }
        self.runs("untouched", untouched.into_iter().map(|span| span.name).collect(), MOST_RUNS);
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

pub fn name(memory: &Memory) -> String {
    memory.name.as_deref().map_or(format!("%{}", memory.id), |name| line_name(name).into_owned())
}

pub fn accesses(counts: Counts) -> String {
    format!("{}, {}", counted(counts.loads, "load", "loads"), counted(counts.stores, "store", "stores"))
}

/// As `[3][1] 16/17`.
pub fn hottest(memory: &Memory, heat: &Heat) -> Option<String> {
    let (elements, runs) = (memory.elements.as_ref()?, heat.element_runs(memory));
    let run = layout::hottest(&runs)?;
    Some(format!("{} {}", brackets(elements.subscripts(run.elements.start.into())), pair(run.counts)))
}

fn pair(counts: Counts) -> String {
    format!("{}/{}", counts.loads, counts.stores)
}

fn first_to_last<T: PartialEq + Display>(first: T, between: &str, last: T) -> String {
    if first == last { first.to_string() } else { format!("{first}{between}{last}") }
}

fn brackets(subscripts: impl IntoIterator<Item = impl Display>) -> String {
    subscripts.into_iter().map(|subscript| format!("[{subscript}]")).collect()
}

fn bank_runs(banks: &[Counts]) -> Vec<String> {
    let mut next = 0;
    let runs = banks.chunk_by(|a, b| a == b).map(|run| {
        next += run.len();
        format!("{}: {}", first_to_last(next - run.len(), "-", next - 1), pair(run[0]))
    });
    runs.collect()
}

fn spans(memory: &Memory, heat: &Heat) -> Vec<Span> {
    let Some(elements) = &memory.elements else {
        let bytes = |bytes: Range<u64>| format!("bytes {}", first_to_last(bytes.start, "-", bytes.end - 1));
        return heat
            .byte_runs(memory)
            .into_iter()
            .map(|it| Span { name: bytes(it.bytes), counts: it.counts })
            .collect();
    };
    let runs = heat.element_runs(memory).into_iter();
    runs.map(|run| Span { name: element_span(run.elements, elements), counts: run.counts }).collect()
}

/// `[2][4-7]` within a row, and else `[2][4]-[3][1]`.
fn element_span(span: Range<u64>, elements: &Elements) -> String {
    let [first, last] = [span.start, span.end - 1].map(|element| elements.subscripts(element.into()));
    let inner = first.len() - 1;
    if first[..inner] == last[..inner] {
        format!("{}[{}]", brackets(&first[..inner]), first_to_last(first[inner], "-", last[inner]))
    } else {
        format!("{}-{}", brackets(first), brackets(last))
    }
}

fn describe_out_of_bounds(line: &OutOfBoundsLine, memory: &Memory) -> String {
    let accesses = match line.access {
        Access::Load => counted(line.outside.count, "load", "loads"),
        Access::Store => counted(line.outside.count, "store", "stores"),
    };
    let offsets = line.outside.lowest_offset.zip(line.outside.highest_offset).map(<[i64; 2]>::from);
    let (at, size) = match &memory.elements {
        Some(elements) => {
            let ends = offsets.map(|ends| ends.map(|offset| brackets(elements.subscripts_at(offset))));
            let at = ends.map(|[lowest, highest]| first_to_last(lowest, " to ", highest));
            (at, Some(format!("its size is {}", brackets(&elements.dimensions))))
        }
        None => {
            let at =
                offsets.map(|[lowest, highest]| format!("byte {}", first_to_last(lowest, " to ", highest)));
            (at, memory.bytes.map(|bytes| format!("it has {bytes} bytes")))
        }
    };
    let at = at.map_or(String::new(), |at| format!(", at {at}"));
    let size = size.map_or(String::new(), |size| format!(" ({size})"));
    format!("out of bounds: {accesses} from {}{at}{size}", place(line.location))
}
