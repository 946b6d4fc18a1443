//! A profile as text: what never ended, a log of the kernels and pipes, then each kernel's loops and memories.

use super::builds::{self, Build};
use super::memory_text;
use crate::escape::printable;
use crate::measure::profile::Profile;
use crate::measure::profile::map::{self, ExchangeKind, Line};
use crate::measure::profile::progress::{LoopCount, PipeEnd, PipeUser, Started, Wait};
use crate::measure::profile::run::{Launches, Run, Stage, Trips};
use crate::translate::render::namesakes::ShortNames;
use crate::translate::render::style::{Palette, Tone, column, counted, function_name, line_name, short_name};
use crate::translate::source::file_name;
use rustc_hash::{FxHashMap, FxHashSet};
use std::cmp::Reverse;
use std::io::{self, Write};
use std::time::Duration;

const LEGEND: &str = "\
Counts are of accesses that ran, shown as loads/stores; by address, they are those of each element or byte.
~banks are those that the report predicts; attributes fix the others.
Times are those of the emulator or CPU that ran the program, not of an FPGA.";

const BUSIEST_MEMORIES: usize = 5;

pub struct Text<'n> {
    palette: Palette,
    bytes: Vec<u8>,
    /// Whether a kernel's name needs its build beside it.
    shows_builds: bool,
    /// Those of kernels, pipes and traced functions.
    names: ShortNames<'n>,
}

/// A kernel of the source in one build.
#[derive(Clone, Copy)]
struct Kernel<'a> {
    profile: &'a Profile,
    run: &'a Run,
    position: usize,
}

fn kernels(profile: &Profile) -> impl Iterator<Item = Kernel<'_>> {
    profile.runs.iter().flat_map(move |run| {
        run.map.source_kernels().map(move |(position, _)| Kernel { profile, run, position })
    })
}

impl Kernel<'_> {
    fn launches(self) -> Launches {
        self.run.launches[self.position]
    }
}

pub fn write(profile: &Profile, palette: Palette, out: &mut dyn Write) -> io::Result<()> {
    let maps = || profile.runs.iter().map(|run| &run.map);
    let kernel_names: Vec<_> = maps().flat_map(|map| &map.kernels).map(map::Kernel::short_name).collect();
    let others = maps().flat_map(|map| map.pipes.iter().chain(map.functions.iter().map(|it| &it.name)));
    let names = ShortNames::of(kernel_names.iter().chain(others).map(String::as_str), line_name);
    let mut text =
        Text { palette, bytes: Vec::new(), shows_builds: builds::has_rival_builds(profile), names };
    if !profile.is_complete() {
        text.line(0, Tone::Bad, "A run could not grow its profile, so these counts are too low.\n");
    }
    text.never_ended(profile);
    text.kernel_log(profile);
    text.builds(profile);
    text.pipes(profile);
    text.busiest_memories(profile);
    let calls = profile.calls().into_iter();
    let rows: Vec<_> = calls
        .map(|(function, calls)| {
            [text.names.get(&function.name).to_owned(), place(function.location.as_ref()), calls.to_string()]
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
    for kernel in kernels(profile) {
        text.kernel(kernel);
        out.write_all(&std::mem::take(&mut text.bytes))?;
    }
    text.line(0, Tone::Quiet, LEGEND);
    out.write_all(&text.bytes)
}

impl Text<'_> {
    pub fn line(&mut self, indent: usize, tone: Tone, text: &str) {
        self.bytes.resize(self.bytes.len() + indent, b' ');
        self.palette.push(&mut self.bytes, tone, text);
        self.bytes.push(b'\n');
    }

    /// A line whose first cell has the tone.
    pub fn row<S: AsRef<str>>(&mut self, indent: usize, tone: Tone, cells: &[S], widths: &[usize]) {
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

    fn kernel_name(&self, kernel: &map::Kernel) -> String {
        self.names.get(&kernel.short_name()).to_owned()
    }

    fn name(&self, Kernel { profile, run, position }: Kernel) -> String {
        let name = self.kernel_name(&run.map.kernels[position]);
        if self.shows_builds { format!("{name} (build {})", Build::of(profile, run).id) } else { name }
    }

    fn never_ended(&mut self, profile: &Profile) {
        let before = self.bytes.len();
        for kernel in kernels(profile) {
            let (name, waits) = (self.name(kernel), kernel.run.waits(kernel.position));
            let has_ended = kernel.launches().never_ended() == 0;
            if waits.is_empty() && !has_ended {
                let is_known = kernel.run.map.tallies.is_some() && profile.is_complete();
                let pipes = if is_known { ", and waits at no pipe" } else { "" };
                self.line(0, Tone::Bad, &format!("{name} never ended{pipes}"));
            }
            let state = if has_ended { "ended, but" } else { "never ended:" };
            for wait in &waits {
                self.line(0, Tone::Bad, &format!("{name} {state} {}", describe_wait(wait, &self.names)));
            }
        }
        if self.bytes.len() > before {
            self.bytes.push(b'\n');
        }
    }

    fn kernel_log(&mut self, profile: &Profile) {
        let whole: f64 = profile.runs.iter().flat_map(|run| &run.launches).map(|it| it.total as f64).sum();
        let rows = kernels(profile).map(|kernel| {
            let Launches { begun, finished, total, min, max } = kernel.launches();
            let time = |time: Option<u64>| {
                time.map_or("-".to_owned(), |time| format!("{:.1?}", Duration::from_nanos(time)))
            };
            let running = kernel.launches().never_ended();
            [
                self.name(kernel),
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

    fn builds(&mut self, profile: &Profile) {
        let row = |run| {
            let Build { id, module, profiles } = Build::of(profile, run);
            [id, printable(module).into_owned(), printable(&profiles.join(", ")).into_owned()]
        };
        if self.shows_builds {
            self.table(["build", "module", "profiles"], &Vec::from_iter(profile.runs.iter().map(row)));
        }
    }

    fn pipes(&mut self, profile: &Profile) {
        let user =
            |PipeUser { kernel, task }: &PipeUser| with_task(self.kernel_name(kernel), task.as_deref());
        let list = |end: &PipeEnd| match &end.users[..] {
            [] => "-".to_owned(),
            users => Vec::from_iter(users.iter().map(user)).join(", "),
        };
        let rows = profile.pipes().into_iter().map(|pipe| {
            let name = pipe.name.map_or("(chosen at run time)", |name| self.names.get(name)).to_owned();
            let [writes, reads] = [&pipe.writing, &pipe.reading].map(|end| end.packets.to_string());
            [name, writes, reads, list(&pipe.writing), list(&pipe.reading)]
        });
        let rows: Vec<_> = rows.collect();
        self.table(["pipe", "writes", "reads", "from", "to"], &rows);
    }

    fn busiest_memories(&mut self, profile: &Profile) {
        let mut all = Vec::new();
        for kernel @ Kernel { run, position, .. } in kernels(profile) {
            for &memory in &run.map.kernels[position].memories {
                all.push((run.heat(Stage::own(position), memory).counts(), kernel, memory));
            }
        }
        all.retain(|(counts, ..)| counts.total() > 0);
        all.sort_by_key(|(counts, ..)| Reverse(counts.total()));
        all.truncate(BUSIEST_MEMORIES);
        let names =
            all.iter().filter_map(|&(_, kernel, memory)| kernel.run.map.memories[memory].name.as_deref());
        let names = ShortNames::of(names, short_name);
        let rows = all.into_iter().map(|(counts, kernel, position)| {
            let Kernel { run, .. } = kernel;
            let (memory, heat) =
                (&run.map.memories[position], run.heat(Stage::own(kernel.position), position));
            // The layers of a network have arrays of one name.
            let mut tasks = run.started(kernel.position).into_iter().filter(|it| it.name.is_some());
            let only_user = tasks.find(|task| run.heat(task.stage, position).counts() == counts);
            let hottest = memory_text::hottest(memory, heat).unwrap_or_else(|| "-".to_owned());
            [
                memory
                    .name
                    .as_deref()
                    .map_or_else(|| memory_text::name(memory), |name| names.get(name).to_owned()),
                with_task(self.name(kernel), only_user.and_then(|task| task.name).as_deref()),
                counts.loads.to_string(),
                counts.stores.to_string(),
                hottest,
            ]
        });
        self.table(["busiest memory", "kernel", "loads", "stores", "hottest element"], &Vec::from_iter(rows));
    }

    fn kernel(&mut self, kernel @ Kernel { run, position, .. }: Kernel) {
        let (memories, launches) = (&run.map.kernels[position].memories, kernel.launches().begun);
        let (mut loops, mut tasks) = (run.loops(position), run.started(position));
        // Most of a library's loops are wrappers that never repeat.
        loops.retain(|it| !it.source.is_in_library || it.trips.iterations > it.trips.runs);
        tasks.retain(|stage| stage.name.is_some());
        if launches == 0 || (memories.is_empty() && loops.is_empty() && tasks.is_empty()) {
            return;
        }
        let heading = format!("kernel {}", self.name(kernel));
        self.palette.push(&mut self.bytes, Tone::Heading, &heading);
        self.line(2, Tone::Quiet, &counted(launches, "launch", "launches"));
        // The loops are in the order of their stages.
        let mut rest = &loops[..];
        let mut loops_of = |stage: &Option<String>| {
            let own;
            (own, rest) = rest.split_at(rest.iter().take_while(|it| it.stage == *stage).count());
            own
        };
        self.loops(2, loops_of(&None));
        tasks.iter().for_each(|task| self.task(run, task, loops_of(&task.name)));
        for &memory in memories {
            self.memory(&run.map, &run.map.memories[memory], run.heat(Stage::own(position), memory));
        }
        self.bytes.push(b'\n');
    }

    fn task(&mut self, run: &Run, task: &Started, loops: &[LoopCount]) {
        let name = format!("task {}", line_name(task.name.as_deref().unwrap_or_default()));
        let about = format!("  {}  {}", place(task.location), counted(task.progress.calls, "call", "calls"));
        self.row(2, Tone::Name, &[name, about], &[]);
        self.loops(6, loops);
        for &memory in &run.map.kernels[task.stage.kernel].memories {
            let counts = run.heat(task.stage, memory).counts();
            if counts.total() > 0 {
                let name = memory_text::name(&run.map.memories[memory]);
                self.row(6, Tone::Name, &[name, format!("  {}", memory_text::accesses(counts))], &[]);
            }
        }
    }

    fn loops(&mut self, indent: usize, loops: &[LoopCount]) {
        let name = |count: &LoopCount| match count.users_line() {
            Some(line) => format!("loop {}", place(Some(line))),
            None => format!("loop %{}", count.source.id),
        };
        let names: Vec<_> = loops.iter().map(name).collect();
        let width = column(names.iter().map(String::as_str));
        // The instantiations of a template share their lines.
        let functions: FxHashMap<_, _> =
            loops.iter().map(|it| (it.users_line(), &it.source.function)).collect();
        let others = loops.iter().filter(|it| *functions[&it.users_line()] != it.source.function);
        let shared_lines: FxHashSet<_> = others.map(LoopCount::users_line).collect();
        for (name, count @ LoopCount { source, trips, .. }) in names.into_iter().zip(loops) {
            let mut about = describe_trips(*trips);
            if let Some(function) = &source.function
                && (source.is_in_library || shared_lines.contains(&count.users_line()))
            {
                about += &format!("; in {}", function_name(function));
            }
            self.row(indent, Tone::Name, &[name, about], &[width]);
        }
    }
}

fn with_task(kernel: String, task: Option<&str>) -> String {
    match task {
        Some(task) => format!("{kernel} ({})", line_name(task)),
        None => kernel,
    }
}

pub fn place(location: Option<&Line>) -> String {
    location.map_or("?".to_owned(), |Line { file, line }| format!("{}:{line}", printable(file_name(file))))
}

fn describe_trips(Trips { runs, iterations }: Trips) -> String {
    let counts =
        format!("{}, {}", counted(runs, "run", "runs"), counted(iterations, "iteration", "iterations"));
    match runs {
        0 => "never ran".to_owned(),
        1 => counts,
        _ if iterations.is_multiple_of(runs) => format!("{counts}, {} a run", iterations / runs),
        _ => format!("{counts}, {:.1} a run", iterations as f64 / runs as f64),
    }
}

fn describe_wait(wait: &Wait, names: &ShortNames) -> String {
    let who = wait.stage.as_deref().map_or("it".to_owned(), |task| format!("its task {}", line_name(task)));
    let pipe = wait.pipe.map_or("a pipe".to_owned(), |name| format!("the pipe {}", names.get(name)));
    let verb = if wait.blocks { "waits" } else { "last tried in vain" };
    let what = match wait.operation {
        ExchangeKind::Read => format!("to read from {pipe}"),
        ExchangeKind::Write => format!("to write to {pipe}"),
        ExchangeKind::Get => "for the result of a task".to_owned(),
    };
    format!("{who} {verb} {what}, at {}", place(wait.location))
}
