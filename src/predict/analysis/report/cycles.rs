//! A kernel's cycles as the report has them.

use crate::grouping::distinct;
use crate::predict::analysis::Analysis;
use crate::predict::banking::built::BuiltKernel;
use crate::predict::design::cycles::{self as design, LimitKind, LoopTime, Origin, Slowest, Time, Untimed};
use crate::predict::design::kernel::Summary;
use crate::predict::design::loops::Loop;
use crate::predict::duration::trip_counts::TripCounts;
use crate::predict::duration::{self, Duration, Durations, Limit, LoopDuration, Per, Resource, TripSource};
use crate::predict::graph::loops::LoopId;
use crate::predict::timing::schedule::{Schedule, Schedules};
use crate::translate::source::Location;
use std::ops::Range;

/// Fills in the time of the kernel, of its stages and of its loops.
pub fn add(
    analysis: &Analysis,
    kernel: &BuiltKernel,
    schedules: &Schedules,
    trips: &TripCounts,
    summary: &mut Summary,
) {
    let durations = duration::durations(kernel, schedules, trips);
    for (listed, (id, duration)) in summary.loops.iter_mut().zip(durations.rolled()) {
        let Some(schedule) = &schedules.loops[id as usize] else { continue };
        listed.time = loop_time(analysis, kernel, id, schedule, duration, durations.stages[duration.stage]);
        if duration.limit == Some(Limit::Interval) && schedule.interval > listed.ii {
            let (kind, name) = (LimitKind::Recurrence, listed.variable.clone().map(String::from));
            listed.time.limit = duration.pace.map(|pace| design::Limit { kind, name, pace });
        }
    }
    let timing = Timing::new(analysis, kernel, &durations, &summary.loops);
    let mut first_loop = 0;
    for (position, stage) in summary.stages.iter_mut().enumerate() {
        let count = timing.loops[first_loop..].iter().take_while(|it| it.duration.stage == position).count();
        stage.time =
            timing.time(durations.stages[position], position..position + 1, first_loop..first_loop + count);
        first_loop += count;
    }
    summary.time = timing.time(durations.kernel, 0..durations.stages.len(), 0..timing.loops.len());
}

/// Of equal ones, the first.
pub fn slowest<'k>(kernels: impl Iterator<Item = &'k Summary>) -> Option<Slowest> {
    let stages = kernels.flat_map(|kernel| kernel.stages.iter().map(move |stage| (kernel, stage)));
    let timed: Option<Vec<_>> =
        stages.map(|(kernel, stage)| Some((stage.time.cycles?, kernel, stage))).collect();
    let (_, kernel, stage) = timed?.into_iter().rev().max_by_key(|&(cycles, ..)| cycles)?;
    Some(Slowest { kernel: kernel.name.clone()?, stage: stage.name.as_deref().map(str::to_owned) })
}

/// The line by which `--trips` names a loop.
pub fn users_line(it: &Loop) -> Option<&Location> {
    it.called_at.as_ref().or(it.location.as_ref())
}

fn loop_time(
    analysis: &Analysis,
    kernel: &BuiltKernel,
    id: LoopId,
    schedule: &Schedule,
    duration: &LoopDuration,
    stage: Duration,
) -> LoopTime {
    let it = &kernel.graph.loops[id as usize];
    let should_overlap = kernel.graph.is_single_task && it.controls.allow_overlap();
    let percent = |(own, all): (u64, u64)| (100.0 * own as f64 / all.max(1) as f64).round().min(100.0) as u64;
    LoopTime {
        trips: duration.trips.map(|trips| trips.round() as u64),
        trips_from: Some(duration.source),
        cycles: duration.cycles,
        share: duration.cycles.zip(stage.cycles).map(percent),
        limit: limit(analysis, kernel, duration),
        origin: Some(Origin { header: it.header, should_overlap, is_contested: schedule.is_contested() }),
    }
}

fn limit(analysis: &Analysis, kernel: &BuiltKernel, duration: &LoopDuration) -> Option<design::Limit> {
    let memory =
        |position: usize| analysis.module.variable_name(kernel.memories[position].variable).map(String::from);
    let (kind, name) = match duration.limit? {
        Limit::Interval => return None,
        Limit::Inner(_) => (LimitKind::InnerLoop, None),
        Limit::SerialRegion => (LimitKind::SerialRegion, None),
        Limit::NotPipelined => (LimitKind::NotPipelined, None),
        Limit::Concurrency => (LimitKind::Concurrency, None),
        Limit::Resource(Resource::Ports(position)) => (LimitKind::Arbitration, memory(position)),
        Limit::Resource(Resource::Copy(position)) => (LimitKind::Copy, memory(position)),
        Limit::Resource(Resource::Pipe(..)) => (LimitKind::Pipe, None),
        Limit::Resource(Resource::OffChip) => (LimitKind::OffChipBandwidth, None),
    };
    Some(design::Limit { kind, name, pace: (duration.pace? * 100.0).round() / 100.0 })
}

struct Timing<'a> {
    analysis: &'a Analysis<'a>,
    kernel: &'a BuiltKernel<'a>,
    /// In the order of the report, and so stage by stage.
    loops: Vec<TimedLoop<'a>>,
}

struct TimedLoop<'a> {
    id: LoopId,
    duration: &'a LoopDuration,
    listed: &'a Loop,
}

impl<'a> Timing<'a> {
    fn new(
        analysis: &'a Analysis,
        kernel: &'a BuiltKernel,
        durations: &'a Durations,
        listed: &'a [Loop],
    ) -> Self {
        let loops =
            durations.rolled().zip(listed).map(|((id, duration), listed)| TimedLoop { id, duration, listed });
        Self { analysis, kernel, loops: loops.collect() }
    }

    /// That of these stages, which have these loops.
    fn time(&self, duration: Duration, stages: Range<usize>, loops: Range<usize>) -> Time {
        Time {
            cycles: duration.cycles_per(Per::Launch),
            cycles_per_iteration: duration.cycles_per(Per::Iteration),
            cycles_per_work_item: duration.cycles_per(Per::WorkItem),
            bottleneck: duration
                .bottleneck
                .and_then(|id| self.loops.binary_search_by_key(&id, |it| it.id).ok()),
            untimed: duration.cycles.is_none().then(|| self.untimed(stages, loops)),
        }
    }

    /// What no trip count would mend comes first.
    fn untimed(&self, stages: Range<usize>, loops: Range<usize>) -> Untimed {
        if let Some(doubt) = self.kernel.graph.stages[stages].iter().find_map(duration::unfollowed) {
            return Untimed::Code { location: self.analysis.module.users_line(doubt.at) };
        }
        let own = self.loops[loops.clone()].iter();
        if let Some(it) = own.map(|it| it.listed).find(|it| it.pipelined != Some(false) && it.ii.is_none()) {
            return Untimed::Interval { location: users_line(it).cloned() };
        }
        let missing = |loops: &[TimedLoop]| {
            let missing = loops.iter().filter(|it| it.duration.source == TripSource::Missing);
            distinct(missing.map(|it| users_line(it.listed).cloned()))
        };
        // A task with none of its own is called by such a loop.
        let own = missing(&self.loops[loops]);
        Untimed::Trips { loops: if own.is_empty() { missing(&self.loops) } else { own } }
    }
}
