//! A profile as JSON, one memory to a line.

use crate::measure::profile::Profile;
use crate::measure::profile::heat::{Counts, Heat, Outside, Stretch};
use crate::measure::profile::map::{Access, Line, Map, Memory};
use crate::measure::profile::run::{Launches, Run};
use crate::translate::listing::FORMAT;
use crate::translate::render::json;
use serde::Serialize;
use std::io::{self, Write};

#[derive(Serialize)]
pub struct Summary<'a> {
    is_complete: bool,
    functions: Vec<FunctionView<'a>>,
}

#[derive(Serialize)]
struct FunctionView<'a> {
    name: &'a str,
    location: Option<&'a Line>,
    calls: u64,
}

#[derive(Serialize)]
struct KernelHead<'a> {
    name: &'a str,
    #[serde(flatten)]
    measured: KernelMeasured,
}

#[derive(Serialize)]
pub struct KernelMeasured {
    launches: u64,
    finished: u64,
    total_ns: u64,
    min_ns: Option<u64>,
    max_ns: Option<u64>,
}

#[derive(Serialize)]
struct MemoryView<'a> {
    id: u32,
    name: Option<&'a str>,
    location: Option<&'a Line>,
    bytes: Option<u64>,
    element_bytes: Option<u64>,
    #[serde(flatten)]
    measured: MemoryMeasured<'a>,
}

#[derive(Serialize)]
pub struct MemoryMeasured<'a> {
    #[serde(flatten)]
    counts: Counts,
    out_of_bounds: u64,
    banks: Option<Vec<Counts>>,
    lines: Vec<LineView<'a>>,
    addresses: Vec<StretchView>,
    untouched: Vec<StretchView>,
    out_of_bounds_accesses: Vec<StrayView<'a>>,
    unmeasured_sites: u64,
}

#[derive(Serialize)]
struct LineView<'a> {
    location: Option<&'a Line>,
    #[serde(flatten)]
    counts: Counts,
    banks: Option<Vec<[usize; 2]>>,
}

#[derive(Serialize)]
struct StretchView {
    offset: u64,
    bytes: u64,
    #[serde(flatten)]
    counts: Option<Counts>,
}

#[derive(Serialize)]
struct StrayView<'a> {
    location: Option<&'a Line>,
    access: Access,
    #[serde(flatten)]
    outside: Outside,
}

pub fn write(profile: &Profile, out: &mut dyn Write) -> io::Result<()> {
    let mut head = Vec::new();
    json::push(&mut head, &summary(profile));
    write!(out, "{{\"format\":{FORMAT},")?;
    out.write_all(&head[1..head.len() - 1])?;
    out.write_all(b",\"kernels\":[")?;
    let mut separator = "\n";
    for run in &profile.runs {
        for (position, kernel) in run.map.source_kernels() {
            out.write_all(std::mem::replace(&mut separator, ",\n").as_bytes())?;
            let head = KernelHead { name: &kernel.name, measured: kernel_measured(run.launches[position]) };
            json::object_with_list(out, &head, "memories", &kernel.memories, |&memory| {
                memory_view(run, position, memory)
            })?;
        }
    }
    out.write_all(b"\n]}\n")
}

pub fn summary(profile: &Profile) -> Summary<'_> {
    let functions = profile.calls().into_iter().map(|(function, calls)| FunctionView {
        name: &function.name,
        location: function.location.as_ref(),
        calls,
    });
    Summary { is_complete: profile.is_complete(), functions: functions.collect() }
}

pub fn kernel_measured(Launches { begun, finished, total, min, max }: Launches) -> KernelMeasured {
    KernelMeasured { launches: begun, finished, total_ns: total, min_ns: min, max_ns: max }
}

fn memory_view(run: &Run, kernel: usize, position: usize) -> MemoryView<'_> {
    let memory = &run.map.memories[position];
    MemoryView {
        id: memory.id,
        name: memory.name.as_deref(),
        location: memory.location.as_ref(),
        bytes: memory.bytes,
        element_bytes: memory.element_bytes,
        measured: memory_measured(&run.map, memory, run.heat(kernel, position)),
    }
}

pub fn memory_measured<'a>(map: &'a Map, memory: &Memory, heat: &Heat) -> MemoryMeasured<'a> {
    let stretches = heat.stretches(memory).into_iter().map(|Stretch { bytes, counts }| StretchView {
        offset: bytes.start,
        bytes: bytes.end - bytes.start,
        counts: (counts != Counts::default()).then_some(counts),
    });
    let (addresses, untouched) = stretches.partition(|stretch| stretch.counts.is_some());
    let lines = heat.lines(map).into_iter().map(|line| LineView {
        location: line.location,
        counts: line.counts,
        banks: memory.banking.map(|_| line.banks),
    });
    let strays = heat.strays(map).into_iter().map(|stray| StrayView {
        location: stray.location,
        access: stray.access,
        outside: stray.outside,
    });
    MemoryMeasured {
        counts: heat.counts(),
        out_of_bounds: heat.out_of_bounds(),
        banks: heat.banks(memory),
        lines: lines.collect(),
        addresses,
        untouched,
        out_of_bounds_accesses: strays.collect(),
        unmeasured_sites: memory.unmeasured_sites,
    }
}
