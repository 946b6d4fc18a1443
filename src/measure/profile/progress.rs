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
    /// For a loop of a library, the line of the user's call.
    pub called_at: Option<&'a Line>,
    pub trips: Trips,
}

impl<'a> LoopCount<'a> {
    pub fn users_line(&self) -> Option<&'a Line> {
        self.called_at.or(self.source.location.as_ref())
    }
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

#[derive(Default)]
pub struct PipeTraffic<'a> {
    /// `None` for the sites at which the code chooses among pipes.
    pub name: Option<&'a str>,
    pub writing: PipeEnd<'a>,
    pub reading: PipeEnd<'a>,
}

#[derive(Default)]
pub struct PipeEnd<'a> {
    pub packets: u64,
    /// The stages that have tried to move one, in the order of their names.
    pub users: Vec<PipeUser<'a>>,
}

pub struct PipeUser<'a> {
    pub kernel: &'a map::Kernel,
    pub task: Option<String>,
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
            for (&site, &trips) in progress.loops.iter().filter(|(_, trips)| trips.runs > 0) {
                ran.insert(site.position);
                let (source, called_at) = (&self.map.loops[site.position], self.map.called_at(site));
                counts.push((stage.task, LoopCount { source, stage: name.clone(), called_at, trips }));
            }
        }
        let idle = self.map.kernels[kernel].loops.iter().flatten().filter(|position| !ran.contains(position));
        for source in idle.map(|&position| &self.map.loops[position]).filter(|it| !it.is_in_library) {
            counts.push((None, LoopCount { source, stage: None, called_at: None, trips: Trips::default() }));
        }
        counts.sort_by_key(|(task, count)| (*task, count.users_line()));
        counts.into_iter().map(|(_, count)| count).collect()
    }

    /// Of a kernel whose launches all ended, only a task can wait: one whose results nothing asks for.
    pub fn waits(&self, kernel: usize) -> Vec<Wait<'_>> {
        let has_ended = self.launches[kernel].never_ended() == 0;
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
            all.extend(if blocked.is_empty() && !has_ended { trying } else { blocked });
        }
        all
    }
}

impl Profile {
    /// By name, since the two ends of a pipe may be in different modules.
    pub(crate) fn pipes(&self) -> Vec<PipeTraffic<'_>> {
        let mut pipes = BTreeMap::<_, PipeTraffic>::new();
        for run @ Run { map, .. } in &self.runs {
            map.pipes.iter().for_each(|name| _ = pipes.entry(Some(&**name)).or_default());
            for Started { stage, name, progress, .. } in (0..map.kernels.len()).flat_map(|it| run.started(it))
            {
                for (site, traffic) in
                    progress.exchanges.iter().filter(|(_, it)| it.done > 0 || it.waiting > 0)
                {
                    let exchange = &map.exchanges[site.position];
                    if exchange.kind == ExchangeKind::Get {
                        continue;
                    }
                    let pipe = pipes.entry(exchange.pipe.map(|pipe| &*map.pipes[pipe])).or_default();
                    let end = if exchange.kind == ExchangeKind::Write {
                        &mut pipe.writing
                    } else {
                        &mut pipe.reading
                    };
                    end.packets = end.packets.saturating_add(traffic.done);
                    end.users.push(PipeUser { kernel: &map.kernels[stage.kernel], task: name.clone() });
                }
            }
        }
        for (&name, pipe) in &mut pipes {
            pipe.name = name;
            for PipeEnd { users, .. } in [&mut pipe.writing, &mut pipe.reading] {
                users.sort_by(|a, b| a.names().cmp(&b.names()));
                users.dedup_by(|a, b| a.names() == b.names());
            }
        }
        let is_narrowed = self.runs.iter().flat_map(|run| &run.map.kernels).any(|kernel| kernel.is_left_out);
        let is_asked_for = |pipe: &PipeTraffic| {
            pipe.writing.users.iter().chain(&pipe.reading.users).any(|user| !user.kernel.is_left_out)
        };
        pipes.into_values().filter(|pipe| !is_narrowed || is_asked_for(pipe)).collect()
    }
}

impl PipeUser<'_> {
    fn names(&self) -> (&str, Option<&str>) {
        (&self.kernel.name, self.task.as_deref())
    }
}
