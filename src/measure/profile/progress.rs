//! What the stages of a run got done: their loops, what went through each pipe, and where they stand.

use super::Profile;
use super::map::{self, ExchangeKind, Line};
use super::run::{Progress, Run, Stage, Trips};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;
use std::collections::BTreeMap;

/// A stage of a kernel that has started.
pub struct Started<'a> {
    pub stage: Stage,
    /// A task's, as `report` has it. The kernel's own code has none.
    pub name: Option<String>,
    /// Where a task is constructed.
    pub location: Option<&'a Line>,
    pub progress: &'a Progress,
}

pub struct LoopCount<'a> {
    pub source: &'a map::Loop,
    pub stage: Option<String>,
    pub trips: Trips,
}

/// Where a stage stood when its program ended.
#[derive(Serialize)]
pub struct Wait<'a> {
    pub stage: Option<String>,
    pub operation: ExchangeKind,
    pub pipe: Option<&'a str>,
    pub location: Option<&'a Line>,
    /// False if it kept trying a read or write that does not block.
    pub blocks: bool,
}

#[derive(Default, Serialize)]
pub struct PipeTraffic<'a> {
    /// `None` for the sites at which the code chooses among pipes.
    pub name: Option<&'a str>,
    pub writes: u64,
    pub reads: u64,
    /// The kernels that have tried to.
    pub writers: Vec<&'a str>,
    pub readers: Vec<&'a str>,
}

impl Run {
    /// The kernel's own code first, if it has a loop or an exchange. Where tasks share a name, the later are numbered.
    pub fn started(&self, kernel: usize) -> Vec<Started<'_>> {
        let mut seen = FxHashMap::<&str, usize>::default();
        let stages = self.stages.range(Stage::own(kernel)..Stage::own(kernel + 1));
        let started = stages.map(|(&stage, progress)| {
            let caller = stage.task.and_then(|task| Some(&self.map.callers[task.caller?]));
            let name = stage.task.map(|_| {
                let name = caller.and_then(|caller| caller.task.as_deref()).unwrap_or("task");
                match *seen.entry(name).and_modify(|count| *count += 1).or_insert(1) {
                    1 => name.to_owned(),
                    count => format!("{name} #{count}"),
                }
            });
            Started { stage, name, location: caller.and_then(|caller| caller.location.as_ref()), progress }
        });
        started.collect()
    }

    /// Each stage's that ran, and with the kernel's own those of the user's that never did. They are in the
    /// order of the source.
    pub fn loops(&self, kernel: usize) -> Vec<LoopCount<'_>> {
        let (stages, mut counts, mut ran) = (self.started(kernel), Vec::new(), FxHashSet::default());
        for Started { stage, name, progress, .. } in &stages {
            for (&position, &trips) in progress.loops.iter().filter(|(_, trips)| trips.runs > 0) {
                ran.insert(position);
                counts.push((
                    stage.task,
                    LoopCount { source: &self.map.loops[position], stage: name.clone(), trips },
                ));
            }
        }
        let idle = self.map.kernels[kernel].loops.iter().flatten().filter(|position| !ran.contains(position));
        for source in idle.map(|&position| &self.map.loops[position]).filter(|it| !it.is_in_library) {
            counts.push((None, LoopCount { source, stage: None, trips: Trips::default() }));
        }
        counts
            .sort_by_key(|&(task, LoopCount { source, .. })| (task, source.is_in_library, &source.location));
        counts.into_iter().map(|(_, count)| count).collect()
    }

    /// Empty if all its launches ended.
    pub fn waits(&self, kernel: usize) -> Vec<Wait<'_>> {
        if self.launches[kernel].never_ended() == 0 {
            return Vec::new();
        }
        let (map, mut all) = (&self.map, Vec::new());
        for Started { name, progress, .. } in self.started(kernel) {
            let unmet = progress.exchanges.iter().filter(|(_, traffic)| traffic.waiting > 0);
            let waits = unmet.map(|(&site, _)| {
                let map::Exchange { kind, blocks, pipe, location } = &map.exchanges[site.position];
                let (pipe, location) = (pipe.map(|pipe| &*map.pipes[pipe]), map.line(site, location));
                Wait { stage: name.clone(), operation: *kind, pipe, location, blocks: *blocks }
            });
            // A stage that is blocked has gone on from whatever it tried in vain before.
            let (blocked, trying): (Vec<_>, Vec<_>) = waits.partition(|wait| wait.blocks);
            all.extend(if blocked.is_empty() { trying } else { blocked });
        }
        all
    }
}

impl Profile {
    /// By name, since the two ends of a pipe may be in different modules.
    pub(crate) fn pipes(&self) -> Vec<PipeTraffic<'_>> {
        let mut pipes = BTreeMap::<_, PipeTraffic>::new();
        for Run { map, stages, .. } in &self.runs {
            map.pipes.iter().for_each(|name| _ = pipes.entry(Some(&**name)).or_default());
            for (stage, progress) in stages {
                for (site, traffic) in
                    progress.exchanges.iter().filter(|(_, it)| it.done > 0 || it.waiting > 0)
                {
                    let exchange = &map.exchanges[site.position];
                    if exchange.kind == ExchangeKind::Get {
                        continue;
                    }
                    let pipe = pipes.entry(exchange.pipe.map(|pipe| &*map.pipes[pipe])).or_default();
                    let (packets, kernels) = match exchange.kind {
                        ExchangeKind::Write => (&mut pipe.writes, &mut pipe.writers),
                        _ => (&mut pipe.reads, &mut pipe.readers),
                    };
                    *packets = packets.saturating_add(traffic.done);
                    kernels.push(&map.kernels[stage.kernel].name);
                }
            }
        }
        for (&name, pipe) in &mut pipes {
            pipe.name = name;
            for kernels in [&mut pipe.writers, &mut pipe.readers] {
                kernels.sort_unstable();
                kernels.dedup();
            }
        }
        pipes.into_values().collect()
    }
}
