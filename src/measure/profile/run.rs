//! What ran of one module, summed over threads, processes and profiles.

use super::heat::{Counts, Heat};
use super::layout;
use super::map::{Map, Repeat, Site, View};
use crate::error::{Result, error};
use crate::predict::design::Report;
use rustc_hash::FxHashMap;
use serde::Serialize;
use std::collections::BTreeMap;
use std::ops::Range;

/// What the host part writes for the offset of an access out of bounds once it has met too many.
const OFFSET_NOT_KEPT: i64 = i64::MAX;

#[derive(Debug, Clone)]
pub struct Run {
    /// That of its map, which tells one build from another.
    pub id: u64,
    /// The positions in [`Profile::sources`](super::Profile) of the files that hold it.
    pub sources: Vec<usize>,
    pub map: Map,
    pub report: Report,
    /// By kernel.
    pub launches: Vec<Launches>,
    /// By function.
    pub calls: Vec<u64>,
    pub stages: BTreeMap<Stage, Progress>,
    /// By memory. That of a kernel's own stage includes its tasks'.
    heat: FxHashMap<(Stage, usize), Heat>,
    no_heat: Heat,
}

/// A kernel's own code, or one of its `task_sequence` objects.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Stage {
    pub kernel: usize,
    pub task: Option<Task>,
}

impl Stage {
    pub fn own(kernel: usize) -> Self {
        Self { kernel, task: None }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Task {
    /// Where it is constructed.
    pub caller: Option<usize>,
    /// From 1, among the objects from there that live at once, as those of an array do.
    pub number: u8,
}

/// How far a stage got.
#[derive(Debug, Clone, Default)]
pub struct Progress {
    /// Of a task's `async`.
    pub calls: u64,
    pub loops: BTreeMap<Site, Trips>,
    pub exchanges: BTreeMap<Site, Traffic>,
}

#[derive(Debug, Clone, Copy, Default, Serialize)]
pub struct Trips {
    pub runs: u64,
    pub iterations: u64,
}

impl Trips {
    pub fn add(&mut self, other: Self) {
        self.runs = self.runs.saturating_add(other.runs);
        self.iterations = self.iterations.saturating_add(other.iterations);
    }
}

/// The two counters of an [`Exchange`](super::map::Exchange).
#[derive(Debug, Clone, Copy, Default)]
pub struct Traffic {
    pub done: u64,
    pub waiting: u64,
}

impl Traffic {
    pub fn add(&mut self, other: Self) {
        self.done = self.done.saturating_add(other.done);
        self.waiting = self.waiting.saturating_add(other.waiting);
    }
}

/// Times are in nanoseconds, and cover the launches that finished.
#[derive(Debug, Clone, Copy, Default)]
pub struct Launches {
    pub begun: u64,
    pub finished: u64,
    pub total: u64,
    pub min: Option<u64>,
    pub max: Option<u64>,
}

impl Launches {
    pub fn never_ended(self) -> u64 {
        self.begun.saturating_sub(self.finished)
    }

    pub fn add(&mut self, other: Self) {
        self.begun = self.begun.saturating_add(other.begun);
        self.finished = self.finished.saturating_add(other.finished);
        self.total = self.total.saturating_add(other.total);
        self.min = self.min.into_iter().chain(other.min).min();
        self.max = self.max.max(other.max);
    }
}

/// `count` accesses to the same bytes of an object.
pub struct Accesses {
    pub stage: Stage,
    pub probe: Site,
    pub object: usize,
    /// `None` if they are out of bounds, at offsets that the run did not keep.
    pub offset: Option<i64>,
    pub size: u64,
    pub count: u64,
}

/// How many more steps reading may take. One access can span any number of members.
pub struct Budget(pub u64);

impl Budget {
    fn spend(&mut self, steps: u64) -> Result<()> {
        let too_many =
            || error!(Limit, "the profile's accesses span too many members and banks for its size");
        self.0 = self.0.checked_sub(steps).ok_or_else(too_many)?;
        Ok(())
    }
}

impl Run {
    pub fn note_lost_counts(&mut self) {
        self.heat.values_mut().chain([&mut self.no_heat]).for_each(|heat| heat.is_cut_short = true);
    }

    pub fn new(id: u64, mut map: Map, report: Report) -> Self {
        layout::complete(&mut map, &report);
        Self {
            id,
            sources: Vec::new(),
            stages: BTreeMap::new(),
            launches: vec![Launches::default(); map.kernels.len()],
            calls: vec![0; map.functions.len()],
            map,
            report,
            heat: FxHashMap::default(),
            no_heat: Heat::default(),
        }
    }

    pub fn heat(&self, stage: Stage, memory: usize) -> &Heat {
        self.heat.get(&(stage, memory)).unwrap_or(&self.no_heat)
    }

    /// Adds accesses like `first` with each of `counts`, each `step` bytes after the last.
    pub fn add_cells(
        &mut self,
        first: Accesses,
        step: u64,
        counts: impl Iterator<Item = u64>,
        budget: &mut Budget,
    ) -> Result<()> {
        let offsets =
            std::iter::successors(first.offset, |offset| Some(offset.saturating_add_unsigned(step)));
        for (count, offset) in counts.zip(offsets).filter(|&(count, _)| count > 0) {
            self.add(
                &Accesses { offset: (offset != OFFSET_NOT_KEPT).then_some(offset), count, ..first },
                budget,
            )?;
        }
        Ok(())
    }

    /// Gives accesses to the memories in their object.
    fn add(&mut self, accesses: &Accesses, budget: &mut Budget) -> Result<()> {
        if accesses.stage.task.is_some() {
            self.add(&Accesses { stage: Stage::own(accesses.stage.kernel), ..*accesses }, budget)?;
        }
        let Self { map, heat, .. } = self;
        let &Accesses { stage, probe, object, offset, size, count } = accesses;
        let (object, members) = (&map.objects[object], &map.probes[probe.position].members);
        budget.spend((object.views.len() * (1 + members.len())) as u64)?;
        // Wide enough that no sum of a map's numbers overflows.
        let start = i128::from(offset.unwrap_or(i64::MAX));
        let bytes = start..start + i128::from(size);
        let size_of = |view: &View| i128::from(map.memories[view.memory].bytes.unwrap_or(i64::MAX as u64));
        let distance = |view: &&View| {
            let base = nearest_instance(view, start);
            (base - bytes.start).max(bytes.end - base - size_of(view)).max(0)
        };

        let in_object = start >= 0 && bytes.end <= object.bytes.unwrap_or(i64::MAX as u64).into();
        let meant = object.views.iter().filter(|view| members.contains(&view.memory)).min_by_key(distance);
        let missed = match meant {
            Some(view) if distance(&view) > 0 => Some(view),
            _ if in_object => None,
            _ => object.views.iter().min_by_key(distance),
        };
        if let Some(view) = missed {
            let offset = offset.and_then(|_| i64::try_from(start - nearest_instance(view, start)).ok());
            heat.entry((stage, view.memory)).or_default().miss(probe, offset, count);
            return Ok(());
        }

        let counts = Counts::of(map.probes[probe.position].access, count);
        for view in &object.views {
            let mut touch = |base: i128| {
                let share = (bytes.start - base).max(0)..(bytes.end - base).min(size_of(view));
                if share.is_empty() {
                    return budget.spend(1);
                }
                let (heat, memory) = (heat.entry((stage, view.memory)), &map.memories[view.memory]);
                let banking = memory.banking.or(memory.predicted_banking);
                budget.spend(
                    1 + heat.or_default().touch(probe, share.start as u64..share.end as u64, counts, banking),
                )
            };
            each_instance(view.start.into(), &view.repeats, &bytes, &mut touch)?;
        }
        Ok(())
    }
}

/// Where the last instance starts that does not start after `offset`, or else the first.
fn nearest_instance(view: &View, offset: i128) -> i128 {
    view.repeats.iter().fold(view.start.into(), |base, repeat| {
        base + index(repeat, offset - base) * i128::from(repeat.stride)
    })
}

fn index(repeat: &Repeat, offset: i128) -> i128 {
    (offset / i128::from(repeat.stride)).clamp(0, i128::from(repeat.count) - 1)
}

/// Visits the start of each instance that `bytes` may overlap.
fn each_instance(
    base: i128,
    repeats: &[Repeat],
    bytes: &Range<i128>,
    visit: &mut dyn FnMut(i128) -> Result<()>,
) -> Result<()> {
    let Some((repeat, inner)) = repeats.split_first() else { return visit(base) };
    (index(repeat, bytes.start - base)..=index(repeat, bytes.end - 1 - base))
        .try_for_each(|index| each_instance(base + index * i128::from(repeat.stride), inner, bytes, visit))
}
