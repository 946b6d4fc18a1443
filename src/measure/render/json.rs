//! A profile as JSON, one memory to a line.

use super::builds::Build;
use crate::measure::profile::Profile;
use crate::measure::profile::heat::{ByteRun, Counts, Heat, Outside};
use crate::measure::profile::layout::{self, ElementRun};
use crate::measure::profile::map::{Access, Banking, Elements, Line, Map, Memory};
use crate::measure::profile::progress::{LoopCount, PipeEnd, PipeTraffic, Started, Wait};
use crate::measure::profile::run::{Launches, Run, Stage, Trips};
use crate::translate::listing::FORMAT;
use crate::translate::render::json;
use serde::Serialize;
use smallvec::SmallVec;
use std::io::{self, Write};

#[derive(Serialize)]
pub struct Summary<'a> {
    is_complete: bool,
    functions: Vec<FunctionView<'a>>,
    pipes: Vec<PipeView<'a>>,
}

#[derive(Serialize)]
struct PipeView<'a> {
    name: Option<&'a str>,
    writes: u64,
    reads: u64,
    writers: Vec<&'a str>,
    readers: Vec<&'a str>,
    writing_tasks: Vec<String>,
    reading_tasks: Vec<String>,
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
    measured: KernelMeasured<'a>,
}

#[derive(Serialize)]
pub struct KernelMeasured<'a> {
    short_name: String,
    build: Build<'a>,
    launches: u64,
    finished: u64,
    total_ns: u64,
    min_ns: Option<u64>,
    max_ns: Option<u64>,
    waits: Vec<Wait<'a>>,
    loops: Vec<LoopView<'a>>,
    tasks: Vec<TaskView<'a>>,
}

#[derive(Serialize)]
struct LoopView<'a> {
    id: u32,
    location: Option<&'a Line>,
    function: Option<&'a str>,
    depth: usize,
    is_in_library: bool,
    called_at: Option<&'a Line>,
    stage: Option<String>,
    #[serde(flatten)]
    trips: Trips,
}

#[derive(Serialize)]
struct TaskView<'a> {
    name: String,
    location: Option<&'a Line>,
    calls: u64,
    /// Those that it touched.
    memories: Vec<MemoryView<'a>>,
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
    predicted_banks: Option<Vec<Counts>>,
    lines: Vec<LineView<'a>>,
    addresses: Vec<ByteRunView>,
    untouched: Vec<ByteRunView>,
    out_of_bounds_accesses: Vec<OutOfBoundsView<'a>>,
    unmeasured_sites: u64,
    elements: Option<ElementsView<'a>>,
}

type Subscripts = SmallVec<[i128; 2]>;

#[derive(Serialize)]
struct ElementsView<'a> {
    #[serde(flatten)]
    shape: &'a Elements,
    hottest: Option<Hottest>,
    touched: Vec<ElementRunView>,
    untouched: Vec<ElementRunView>,
}

#[derive(Serialize)]
struct Hottest {
    index: Subscripts,
    #[serde(flatten)]
    counts: Counts,
}

#[derive(Serialize)]
struct ElementRunView {
    first: u64,
    count: u64,
    #[serde(flatten)]
    counts: Option<Counts>,
}

#[derive(Serialize)]
struct LineView<'a> {
    location: Option<&'a Line>,
    #[serde(flatten)]
    counts: Counts,
    banks: Option<Vec<[usize; 2]>>,
    predicted_banks: Option<Vec<[usize; 2]>>,
}

#[derive(Serialize)]
struct ByteRunView {
    offset: u64,
    bytes: u64,
    #[serde(flatten)]
    counts: Option<Counts>,
}

#[derive(Serialize)]
struct OutOfBoundsView<'a> {
    location: Option<&'a Line>,
    access: Access,
    #[serde(flatten)]
    outside: Outside,
    lowest_index: Option<Subscripts>,
    highest_index: Option<Subscripts>,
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
            let head = KernelHead { name: &kernel.name, measured: kernel_measured(profile, run, position) };
            json::object_with_list(out, &head, "memories", &kernel.memories, |&memory| {
                memory_view(run, Stage::own(position), memory)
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
    let pipes = profile.pipes().into_iter().map(pipe_view);
    Summary { is_complete: profile.is_complete(), functions: functions.collect(), pipes: pipes.collect() }
}

fn pipe_view<'a>(PipeTraffic { name, writing, reading }: PipeTraffic<'a>) -> PipeView<'a> {
    let kernels = |end: &PipeEnd<'a>| {
        let mut names: Vec<_> = end.users.iter().map(|user| user.kernel.name.as_str()).collect();
        names.dedup();
        names
    };
    let tasks = |end: PipeEnd| end.users.into_iter().filter_map(|user| user.task).collect();
    PipeView {
        name,
        writes: writing.packets,
        reads: reading.packets,
        writers: kernels(&writing),
        readers: kernels(&reading),
        writing_tasks: tasks(writing),
        reading_tasks: tasks(reading),
    }
}

pub fn kernel_measured<'a>(profile: &'a Profile, run: &'a Run, kernel: usize) -> KernelMeasured<'a> {
    let Launches { begun, finished, total, min, max } = run.launches[kernel];
    let loops = run.loops(kernel).into_iter().map(|LoopCount { source, stage, called_at, trips }| LoopView {
        id: source.id,
        location: source.location.as_ref(),
        function: source.function.as_deref(),
        depth: source.depth,
        is_in_library: source.is_in_library,
        called_at,
        stage,
        trips,
    });
    KernelMeasured {
        short_name: run.map.kernels[kernel].short_name(),
        build: Build::of(profile, run),
        launches: begun,
        finished,
        total_ns: total,
        min_ns: min,
        max_ns: max,
        waits: run.waits(kernel),
        loops: loops.collect(),
        tasks: run.started(kernel).into_iter().filter_map(|stage| task_view(run, stage)).collect(),
    }
}

fn task_view<'a>(
    run: &'a Run,
    Started { stage, name, location, progress }: Started<'a>,
) -> Option<TaskView<'a>> {
    let is_touched = |&memory: &usize| {
        let heat = run.heat(stage, memory);
        heat.counts().total() > 0 || heat.out_of_bounds() > 0
    };
    let touched = run.map.kernels[stage.kernel].memories.iter().copied().filter(is_touched);
    let (name, memories) = (name?, touched.map(|memory| memory_view(run, stage, memory)));
    Some(TaskView { name, location, calls: progress.calls, memories: memories.collect() })
}

fn memory_view(run: &Run, stage: Stage, position: usize) -> MemoryView<'_> {
    let memory = &run.map.memories[position];
    MemoryView {
        id: memory.id,
        name: memory.name.as_deref(),
        location: memory.location.as_ref(),
        bytes: memory.bytes,
        element_bytes: memory.element_bytes,
        measured: memory_measured(&run.map, memory, run.heat(stage, position)),
    }
}

pub fn memory_measured<'a>(map: &'a Map, memory: &'a Memory, heat: &Heat) -> MemoryMeasured<'a> {
    let runs = heat.byte_runs(memory).into_iter().map(|ByteRun { bytes, counts }| ByteRunView {
        offset: bytes.start,
        bytes: bytes.end - bytes.start,
        counts: (counts != Counts::default()).then_some(counts),
    });
    let (addresses, untouched) = runs.partition(|run| run.counts.is_some());
    let lines = heat.lines(map).into_iter().map(|line| LineView {
        location: line.location,
        counts: line.counts,
        banks: memory.banking.map(|_| line.banks.clone()),
        predicted_banks: memory.predicted_banking.map(|_| line.banks),
    });
    let index = |offset: Option<i64>| Some(memory.elements.as_ref()?.subscripts_at(offset?));
    let banks = |banking: Option<Banking>| Some(heat.banks(banking?));
    let outside = heat.out_of_bounds_lines(map).into_iter().map(|line| OutOfBoundsView {
        location: line.location,
        access: line.access,
        outside: line.outside,
        lowest_index: index(line.outside.lowest_offset),
        highest_index: index(line.outside.highest_offset),
    });
    MemoryMeasured {
        counts: heat.counts(),
        out_of_bounds: heat.out_of_bounds(),
        banks: banks(memory.banking),
        predicted_banks: banks(memory.predicted_banking),
        lines: lines.collect(),
        addresses,
        untouched,
        out_of_bounds_accesses: outside.collect(),
        unmeasured_sites: memory.unmeasured_sites,
        elements: memory.elements.as_ref().map(|shape| elements_view(shape, heat.element_runs(memory))),
    }
}

fn elements_view(shape: &Elements, runs: Vec<ElementRun>) -> ElementsView<'_> {
    let hottest = layout::hottest(&runs)
        .map(|run| Hottest { index: shape.subscripts(run.elements.start.into()), counts: run.counts });
    let runs = runs.into_iter().map(|ElementRun { elements, counts }| ElementRunView {
        first: elements.start,
        count: elements.end - elements.start,
        counts: (counts != Counts::default()).then_some(counts),
    });
    let (touched, untouched) = runs.partition(|run| run.counts.is_some());
    ElementsView { shape, hottest, touched, untouched }
}
