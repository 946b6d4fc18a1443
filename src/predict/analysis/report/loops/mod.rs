//! A kernel's loops as the report has them.
//!
//! `names` finds the user's variables and lines, `path` sums up a recurrence by those lines, and `reason` and
//! `cure` word what sets a loop's pace.

mod cure;
mod names;
mod path;
mod reason;

use super::memory::Listed;
use crate::predict::analysis::Analysis;
use crate::predict::banking::built::BuiltKernel;
use crate::predict::dependence::touch::Storage;
use crate::predict::design::kernel::Stage;
use crate::predict::design::loops::{Cause, IntervalRange, Loop, Recurrence};
use crate::predict::graph::loops::LoopId;
use crate::predict::timing::schedule::{Carrier, Limit, Schedule, Schedules};
use names::Names;
use reason::Wording;

/// One for each loop that has a schedule, in the order of the graph.
pub fn describe(
    analysis: &Analysis,
    kernel: &BuiltKernel,
    schedules: &Schedules,
    memories: &[Listed],
    stages: &[Stage],
) -> Vec<Loop> {
    let (graph, names) = (kernel.graph, Names::new(analysis.module, kernel, memories));
    let describe = |(id, schedule): (LoopId, &Option<Schedule>)| {
        let (schedule, first) = (schedule.as_ref()?, graph.loops[id as usize].nodes.start);
        let stage = graph.stages.partition_point(|stage| stage.nodes.end <= first);
        Some(Loop {
            stage: stages.get(stage).and_then(|stage| stage.name.clone()),
            depth: graph.nest(id).count() as u32 - 1,
            ..timed(&names, id, schedule)
        })
    };
    (0..).zip(&schedules.loops).filter_map(describe).collect()
}

fn timed(names: &Names, id: LoopId, schedule: &Schedule) -> Loop {
    let (location, called_at) = (names.loop_line(id), names.call_into_library(id));
    let wording = Wording { names, id, schedule, home: called_at.as_ref().or(location.as_ref()) };
    let (slowest, serial) =
        (schedule.limit.as_ref().and_then(Limit::recurrence), schedule.serialised_by.as_ref());
    let by_lines = |distance, path| Recurrence { distance, lines: path::by_line(names, path) };
    let recurrence = match &schedule.limit {
        Some(Limit::Exit { path, .. }) => Some(by_lines(schedule.speculated.max(1), path)),
        _ => slowest.or(serial).map(|it| by_lines(it.distance, &it.path)),
    };
    let ii = schedule.stated_interval();
    let range = schedule.range.as_ref().filter(|_| ii == schedule.interval);
    Loop {
        pipelined: Some(schedule.is_pipelined),
        ii,
        cause: schedule.limit.as_ref().and_then(cause).filter(|_| ii > Some(1)),
        variable: slowest.and_then(|it| names.carrier(it)),
        reason: wording.reason(),
        cure: wording.cure(),
        latency: Some(schedule.latency),
        ii_range: range.map(|it| IntervalRange { least: *it.start(), most: *it.end() }),
        recurrence: recurrence.filter(|it| !it.lines.is_empty()),
        serial: schedule.is_serial,
        location,
        called_at,
        ..Loop::default()
    }
}

fn cause(limit: &Limit) -> Option<Cause> {
    Some(match limit {
        Limit::Unpipelined(_) | Limit::Unknown(_) => return None,
        Limit::User | Limit::Contested { can_be_met: true, .. } => Cause::User,
        Limit::Exit { .. } => Cause::Exit,
        Limit::Counter => Cause::Data,
        Limit::Recurrence(recurrence) | Limit::Contested { recurrence, .. } => match recurrence.carrier {
            Carrier::Value(_) => Cause::Data,
            Carrier::Exit => Cause::Exit,
            Carrier::Memory { earlier, .. } => match earlier.storage {
                Storage::OnChip(_) | Storage::Pipe(_) => Cause::OnChipMemory,
                Storage::Buffer(_) | Storage::Unknown => Cause::OffChipMemory,
            },
        },
    })
}
