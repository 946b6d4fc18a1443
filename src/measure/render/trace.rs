//! A profile's launches and calls in Chrome's trace format.

use crate::measure::profile::map::{Function, Mark, Phase};
use crate::measure::profile::{Event, Profile, Subject};
use crate::translate::render::json;
use rustc_hash::FxHashMap;
use serde::Serialize;
use serde_json::json;
use std::collections::VecDeque;
use std::io::{self, Write};

const CLOCK: &str = "Times are those of the emulator or CPU that ran the program, not of an FPGA.";

/// The scope of an asynchronous event whose annotation gives none.
const NO_SCOPE: &str = "default";

static BEGIN: Mark = Mark { phase: Phase::Begin, at_exit: false, scope: None };
static END: Mark = Mark { phase: Phase::End, at_exit: true, scope: None };
static WHOLE: Mark = Mark { phase: Phase::Whole, at_exit: false, scope: None };

#[derive(Serialize)]
struct TraceEvent<'a> {
    name: &'a str,
    cat: &'a str,
    ph: Phase,
    /// In microseconds.
    ts: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    dur: Option<f64>,
    pid: usize,
    tid: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    scope: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<u64>,
    /// Ties the end of a flow to the slice around it.
    #[serde(skip_serializing_if = "Option::is_none")]
    bp: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    args: Option<Origin<'a>>,
}

/// For an event that has taken the name of the one that it ends.
#[derive(Serialize)]
struct Origin<'a> {
    function: &'a str,
}

/// One mark of one launch or call.
struct Moment<'a> {
    time: u64,
    /// Of the whole launch or call, or 0 if it never returned.
    duration: u64,
    mark: &'a Mark,
    name: &'a str,
    category: &'a str,
    process: usize,
    track: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Track {
    /// Launches that overlap go on different rows.
    Kernel {
        run: usize,
        kernel: usize,
        row: usize,
    },
    Lane {
        run: usize,
        lane: u64,
    },
}

/// Numbers processes and tracks from 1, and names them.
#[derive(Default)]
struct Layout {
    processes: FxHashMap<(usize, u64), usize>,
    tracks: FxHashMap<(usize, Track), usize>,
    /// By process, run and kernel, when each row is free again.
    rows: FxHashMap<(usize, usize, usize), Vec<u64>>,
    names: Vec<serde_json::Value>,
}

/// Launches of one kernel that are drawn one above another. More than these share the last row.
const MOST_ROWS: usize = 64;

impl Layout {
    /// Events come in order of their starts. Returns the process and the track.
    fn place(&mut self, profile: &Profile, event: &Event) -> (usize, usize) {
        let next = self.processes.len() + 1;
        let process = *self.processes.entry((event.source, event.process)).or_insert_with(|| {
            let source = &profile.sources[event.source];
            let name = format!("{source}, process {} (emulator time)", event.process);
            self.names.push(naming("process_name", next, 0, &name));
            next
        });
        let run = event.run;
        let track = match event.subject {
            Subject::Function { lane, .. } => Track::Lane { run, lane },
            Subject::Kernel(kernel) => {
                let rows = self.rows.entry((process, run, kernel)).or_default();
                let row = rows
                    .iter()
                    .position(|&free| free <= event.start)
                    .unwrap_or(rows.len().min(MOST_ROWS - 1));
                rows.resize(rows.len().max(row + 1), 0);
                rows[row] = event.end.unwrap_or(u64::MAX);
                Track::Kernel { run, kernel, row }
            }
        };
        let next = self.tracks.len() + 1;
        let track = *self.tracks.entry((process, track)).or_insert_with(|| {
            let name = match track {
                Track::Kernel { kernel, .. } => {
                    format!("kernel {}", profile.runs[run].map.kernels[kernel].short_name())
                }
                Track::Lane { lane, .. } => format!("work-item lane {lane}"),
            };
            self.names.push(naming("thread_name", process, next, &name));
            next
        });
        (process, track)
    }
}

type ProcessAndScope<'a> = (usize, Option<&'a str>);

fn naming(what: &str, process: usize, track: usize, name: &str) -> serde_json::Value {
    json!({"name": what, "ph": "M", "ts": 0, "pid": process, "tid": track, "args": {"name": name}})
}

/// Pairs each end with the oldest open begin of its process and scope.
#[derive(Default)]
struct Pairs<'a> {
    open: FxHashMap<ProcessAndScope<'a>, VecDeque<(u64, &'a Moment<'a>)>>,
    last_id: u64,
}

impl<'a> Pairs<'a> {
    fn begin(&mut self, moment: &'a Moment<'a>) -> u64 {
        self.last_id += 1;
        let open = self.open.entry((moment.process, moment.mark.scope.as_deref())).or_default();
        open.push_back((self.last_id, moment));
        self.last_id
    }

    /// Returns the id and the begin, or for an end with no begin a new id and itself.
    fn end(&mut self, moment: &'a Moment<'a>) -> (Option<u64>, &'a Moment<'a>) {
        let open = self.open.get_mut(&(moment.process, moment.mark.scope.as_deref()));
        if let Some((id, begin)) = open.and_then(VecDeque::pop_front) {
            return (Some(id), begin);
        }
        self.last_id += 1;
        (Some(self.last_id), moment)
    }
}

pub fn write(profile: &Profile, out: &mut dyn Write) -> io::Result<()> {
    let mut layout = Layout::default();
    let moments = moments(profile, &mut layout);
    let dropped = profile.dropped();
    let about = json!({
        "clock": CLOCK,
        "dropped_launches": dropped.launches,
        "dropped_calls": dropped.calls,
        "is_complete": profile.is_complete(),
    });
    let mut text = b"{\"displayTimeUnit\":\"ns\",\"otherData\":".to_vec();
    json::push(&mut text, &about);
    text.extend_from_slice(b",\"traceEvents\":[");
    for (index, name) in layout.names.iter().enumerate() {
        text.extend_from_slice(if index == 0 { b"\n" } else { b",\n" });
        json::push(&mut text, name);
    }
    out.write_all(&text)?;

    let origin = moments.first().map_or(0, |first| first.time);
    let (mut spans, mut flows) = (Pairs::default(), Pairs::default());
    for moment in &moments {
        let Mark { phase, scope, .. } = moment.mark;
        // A viewer joins only events of one name and category, whatever their ids say.
        let (id, namesake) = match phase {
            Phase::Begin | Phase::End | Phase::Whole => (None, moment),
            Phase::AsyncBegin => (Some(spans.begin(moment)), moment),
            Phase::AsyncEnd => spans.end(moment),
            Phase::FlowOut => (Some(flows.begin(moment)), moment),
            Phase::FlowIn => flows.end(moment),
        };
        let is_async = matches!(phase, Phase::AsyncBegin | Phase::AsyncEnd);
        let event = TraceEvent {
            name: namesake.name,
            cat: namesake.category,
            ph: *phase,
            ts: (moment.time - origin) as f64 / 1000.0,
            dur: (*phase == Phase::Whole).then_some(moment.duration as f64 / 1000.0),
            pid: moment.process,
            tid: moment.track,
            scope: is_async.then(|| scope.as_deref().unwrap_or(NO_SCOPE)),
            id,
            bp: (*phase == Phase::FlowIn).then_some("e"),
            args: (namesake.name != moment.name).then_some(Origin { function: moment.name }),
        };
        text.clear();
        text.extend_from_slice(b",\n");
        json::push(&mut text, &event);
        out.write_all(&text)?;
    }
    out.write_all(b"\n]}\n")
}

/// In order of time. A launch or call that never returned has no marks at its exit.
fn moments<'a>(profile: &'a Profile, layout: &mut Layout) -> Vec<Moment<'a>> {
    let mut events: Vec<_> = profile.events.iter().collect();
    events.sort_by_key(|event| event.start);
    let mut moments = Vec::new();
    for event in events {
        let map = &profile.runs[event.run].map;
        let (name, category, marks) = match event.subject {
            Subject::Kernel(kernel) if map.kernels[kernel].is_left_out => continue,
            Subject::Kernel(kernel) => (&map.kernels[kernel].name, "kernel", vec![&BEGIN, &END]),
            Subject::Function { function, .. } => {
                let Function { short_name, location, marks, .. } = &map.functions[function];
                (
                    short_name,
                    location.as_ref().map_or("function", |location| &location.file),
                    with_slice(marks),
                )
            }
        };
        let (process, track) = layout.place(profile, event);
        let duration = event.end.map_or(0, |end| end - event.start);
        for mark in marks {
            let time = if mark.at_exit { event.end } else { Some(event.start) };
            moments.extend(time.map(|time| Moment { time, duration, mark, name, category, process, track }));
        }
    }
    moments.sort_by_key(|moment| moment.time);
    moments
}

/// An arrow needs a slice at each end, so a call with a flow gets one if its pointcut opens none.
fn with_slice(marks: &[Mark]) -> Vec<&Mark> {
    let has = |phase| marks.iter().any(|mark| mark.phase == phase);
    let needs_slice = (has(Phase::FlowIn) || has(Phase::FlowOut)) && !has(Phase::Begin);
    needs_slice.then_some(&WHOLE).into_iter().chain(marks).collect()
}
