//! Adds loops up to stages, and stages to a launch.
//!
//! The loops of a stage follow each other. Stages run side by side, a task from its `async` to its `get`.

use super::counts::{Count, TripSource};
use super::nest::{ByScope, Nest, Scope};
use super::pace::{self, Inside, Pace};
use super::traffic::{self, Loads, Resource, Traffic};
use super::{Duration, Durations, Limit, LoopDuration, Per, capped, unfollowed};
use crate::predict::graph::loops::LoopId;
use crate::predict::graph::node::NodeId;
use crate::predict::timing::schedule::Schedules;

pub struct Launch<'a> {
    pub nest: &'a Nest<'a>,
    pub schedules: &'a Schedules,
    pub counts: &'a [Count],
    pub paces: &'a [Option<Pace>],
}

/// How often some code is passed: in a launch, or for each of what `per` says.
#[derive(Debug, Clone, Copy)]
struct Passes {
    count: f64,
    per: Per,
}

/// A stage, without the time that it waits for others.
struct Work {
    /// The cycles of one call, or of one iteration if it never returns.
    once: Option<f64>,
    calls: Option<Passes>,
    /// Its slowest loop that never ends.
    endless: Option<LoopId>,
    /// The cycles for which one call keeps the memory off the chip busy.
    off_chip: f64,
}

/// What a stage does in turn. Those at one node happen in this order.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Event {
    Wait { task: usize },
    Start { task: usize, node: NodeId },
    Loop(LoopId),
}

impl Launch<'_> {
    pub fn durations(&self, mut traffic: Traffic) -> Durations {
        let (nest, graph) = (self.nest, self.nest.graph);
        let passes = self.passes();
        let work =
            |stage| self.work(stage, passes[Scope::Stage(stage)], &traffic.take(nest, Scope::Stage(stage)));
        let work: Vec<_> = (0..graph.stages.len()).map(work).collect();
        let mut stages: Vec<_> = work.iter().map(|work| self.of_stage(work)).collect();
        let mut loops = vec![None; graph.loops.len()];
        for &id in &nest.rolled {
            let of_loop = self.of_loop(id, &passes, &stages, &loops);
            loops[id as usize] = Some(of_loop);
        }
        for (position, stage) in stages.iter_mut().enumerate().filter(|(_, stage)| stage.cycles.is_some()) {
            let outermost = work[position].endless.or_else(|| self.busiest(Scope::Stage(position), &loops));
            stage.bottleneck = outermost.map(|id| self.bottleneck(id, &loops));
        }
        Durations { kernel: self.of_kernel(&work, &stages, &passes), stages, loops }
    }

    /// A task's object is made before its calls, so the stages come in an order that has each after its caller.
    fn passes(&self) -> ByScope<Option<Passes>> {
        let (nest, graph) = (self.nest, self.nest.graph);
        let once = Passes { count: 1.0, per: if graph.is_single_task { Per::Launch } else { Per::WorkItem } };
        let (mut passes, mut loops) = (ByScope::<Option<Passes>>::new(graph), nest.rolled.iter().peekable());
        for (position, calls) in nest.calls.iter().enumerate() {
            let calls = calls.starts.iter().map(|&node| passes[nest.scope_of(node)]);
            passes[Scope::Stage(position)] = calls.reduce(|a, b| Some(a?.plus(b?))).unwrap_or(Some(once));
            while let Some(&id) = loops.next_if(|&&id| graph.stage_of(nest.get(id).nodes.start) <= position) {
                let Count { source, iterations, frequency, .. } = self.counts[id as usize];
                passes[Scope::Loop(id)] = match source {
                    TripSource::Endless => Some(Passes { count: 1.0, per: Per::Iteration }),
                    _ => passes[nest.around(id)]
                        .zip(iterations)
                        .map(|(around, it)| around.times(frequency * it)),
                };
            }
        }
        passes
    }

    fn work(&self, stage: usize, calls: Option<Passes>, loads: &Loads) -> Work {
        let (nest, graph) = (self.nest, self.nest.graph);
        let off_chip = loads.iter().find(|it| it.resource == Resource::OffChip).map_or(0.0, |it| it.cycles);
        let endless = self.endless_in(Scope::Stage(stage));
        let once = match endless {
            _ if unfollowed(&graph.stages[stage]).is_some() => None,
            Some(id) => self.paces[id as usize].map(|pace| pace.bound.cycles),
            None => {
                Inside::of(nest, nest.inner(Scope::Stage(stage)), self.counts, self.paces).map(|inside| {
                    let code = match graph.is_single_task {
                        true => self.schedules.stages[stage] as f64 + inside.length,
                        false => inside.slowest.map_or(0.0, |slowest| slowest.cycles),
                    };
                    code.max(traffic::heaviest(loads).map_or(0.0, |load| load.cycles)).max(1.0)
                })
            }
        };
        Work { once, calls, endless, off_chip }
    }

    /// Of the innermost loops that never end, the slowest. One whose pace is unknown may be that.
    fn endless_in(&self, scope: Scope) -> Option<LoopId> {
        let (mut pending, mut found) = (self.nest.inner(scope).to_vec(), Vec::new());
        while let Some(id) = pending.pop() {
            if self.counts[id as usize].source == TripSource::Endless {
                found.pop_if(|last: &mut LoopId| self.nest.graph.nest(id).any(|outer| outer == *last));
                found.push(id);
            }
            pending.extend(self.nest.inner(Scope::Loop(id)));
        }
        let pace = |id: LoopId| self.paces[id as usize].map_or(f64::INFINITY, |pace| pace.bound.cycles);
        found.into_iter().max_by(|&a, &b| pace(a).total_cmp(&pace(b)))
    }

    fn of_stage(&self, work: &Work) -> Duration {
        let (cycles, per) = match (work.endless, work.calls) {
            (Some(_), _) => (work.once, Per::Iteration),
            (None, Some(calls)) => (work.once.map(|once| once * calls.count), calls.per),
            (None, None) => (None, Per::Launch),
        };
        Duration { cycles: cycles.map(whole), per, bottleneck: None }
    }

    /// `loops` has those around it.
    fn of_loop(
        &self,
        id: LoopId,
        passes: &ByScope<Option<Passes>>,
        stages: &[Duration],
        loops: &[Option<LoopDuration>],
    ) -> LoopDuration {
        let (it, pace) = (self.nest.get(id), self.paces[id as usize]);
        let Count { source, trips, frequency, .. } = self.counts[id as usize];
        let stage = self.nest.graph.stage_of(it.nodes.start);
        let outer_schedule = it.parent.and_then(|parent| self.schedules.loops[parent as usize].as_ref());
        let is_overlapped =
            !self.nest.graph.is_single_task || outer_schedule.is_some_and(|it| pace::overlaps(it, id));
        let busy = || {
            if source == TripSource::Endless {
                return Some(pace?.bound.cycles);
            }
            let (run, around) =
                (pace?.run?, passes[self.nest.around(id)].filter(|it| it.per == stages[stage].per)?);
            Some(around.count * frequency * if is_overlapped { run.occupancy } else { run.length })
        };
        let most = it.parent.and_then(|parent| loops[parent as usize]?.cycles).unwrap_or(u64::MAX);
        LoopDuration {
            stage,
            trips,
            source,
            cycles: busy().map(|cycles| whole(cycles).min(most)),
            pace: pace.map(|pace| pace.bound.cycles),
            limit: pace.map(|pace| pace.bound.limit),
        }
    }

    /// The first of the loops just inside a scope that are busy for longest.
    fn busiest(&self, scope: Scope, loops: &[Option<LoopDuration>]) -> Option<LoopId> {
        self.nest.inner(scope).iter().rev().copied().max_by_key(|&id| loops[id as usize]?.cycles)
    }

    /// Goes inwards for as long as an inner loop accounts for most of the time.
    fn bottleneck(&self, outermost: LoopId, loops: &[Option<LoopDuration>]) -> LoopId {
        let cycles = |id: LoopId| loops[id as usize].and_then(|it| it.cycles).unwrap_or(0);
        let inwards = |&id: &LoopId| match loops[id as usize]?.limit? {
            Limit::Inner(inner) => Some(inner),
            Limit::Interval | Limit::Resource(_) => None,
            _ => self.busiest(Scope::Loop(id), loops).filter(|&inner| cycles(inner) > cycles(id) / 2),
        };
        std::iter::successors(Some(outermost), inwards).last().unwrap_or(outermost)
    }

    fn of_kernel(&self, work: &[Work], stages: &[Duration], passes: &ByScope<Option<Passes>>) -> Duration {
        let is_endless = stages.iter().any(|stage| stage.per == Per::Iteration);
        let per = if is_endless { Per::Iteration } else { stages.first().map_or(Per::Launch, |own| own.per) };
        let counted = || stages.iter().filter(|stage| stage.per == per);
        let slowest = counted().rev().max_by_key(|stage| stage.cycles);
        let are_timed = counted().all(|stage| stage.cycles.is_some());
        let (Some(slowest), true) = (slowest, are_timed) else {
            return Duration { cycles: None, per, bottleneck: None };
        };
        if per != Per::Launch || stages.len() == 1 {
            return *slowest;
        }
        let off_chip = work.iter().map(|it| it.off_chip * it.calls.map_or(0.0, |calls| calls.count)).sum();
        let together = whole(self.elapsed(work, passes).max(off_chip));
        Duration { cycles: slowest.cycles.max(Some(together)), ..*slowest }
    }

    /// The cycles of a launch, with those that each stage waits for its tasks.
    fn elapsed(&self, work: &[Work], passes: &ByScope<Option<Passes>>) -> f64 {
        let count = |scope| passes[scope].map_or(0.0, |it: Passes| it.count);
        // For one call of each stage, and when each task has done all that it was asked to.
        let (mut elapsed, mut done) = (vec![0.0; work.len()], vec![0.0f64; work.len()]);
        for (stage, events) in self.events().into_iter().enumerate().rev() {
            let (mut now, mut waited, mut last_done) = (0.0f64, 0.0, 0.0f64);
            for (_, event) in events {
                match event {
                    Event::Loop(id) => {
                        let run = self.paces[id as usize].and_then(|pace| pace.run);
                        now += run.map_or(0.0, |run| run.length) * self.counts[id as usize].frequency;
                    }
                    Event::Start { task, node } => {
                        let calls = count(self.nest.scope_of(node)) / count(Scope::Stage(stage)).max(1.0);
                        done[task] = capped(done[task].max(now) + calls * elapsed[task]);
                        last_done = last_done.max(done[task]);
                    }
                    Event::Wait { task } => {
                        waited += (done[task] - now).max(0.0);
                        now = now.max(done[task]);
                    }
                }
            }
            elapsed[stage] = last_done.max(work[stage].once.unwrap_or(0.0) + waited);
        }
        elapsed[0]
    }

    /// Those of each stage, in order. A task that a loop starts or waits for runs beside all of that loop.
    fn events(&self) -> Vec<Vec<(NodeId, Event)>> {
        let (nest, graph) = (self.nest, self.nest.graph);
        let extent = |node: NodeId| match nest.scope_of(node) {
            Scope::Loop(id) => nest.get(graph.nest(id).last().unwrap_or(id)).nodes.clone(),
            Scope::Stage(_) => node..node,
        };
        let mut events = vec![Vec::new(); graph.stages.len()];
        for (task, calls) in nest.calls.iter().enumerate() {
            let loops = nest.inner(Scope::Stage(task)).iter();
            events[task].extend(loops.map(|&id| (nest.get(id).nodes.start, Event::Loop(id))));
            for &node in &calls.starts {
                events[graph.stage_of(node)].push((extent(node).start, Event::Start { task, node }));
            }
            for &node in &calls.waits {
                events[graph.stage_of(node)].push((extent(node).end, Event::Wait { task }));
            }
        }
        events.iter_mut().for_each(|events| events.sort_unstable());
        events
    }
}

impl Passes {
    fn times(self, factor: f64) -> Self {
        Self { count: capped(self.count * factor), ..self }
    }

    /// Beside calls without end, a few more do not count.
    fn plus(self, other: Self) -> Self {
        match self.per {
            per if per == other.per => Self { count: self.count + other.count, per },
            Per::Iteration => self,
            _ => other,
        }
    }
}

fn whole(cycles: f64) -> u64 {
    cycles.round() as u64
}
