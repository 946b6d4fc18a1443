//! The figures of one kernel in one design: the steps of `report`, without its words.

use super::front::Cost;
use super::limits;
use super::premise::{Premise, Reliance};
use crate::predict::analysis::Analysis;
use crate::predict::analysis::report::rows::Row;
use crate::predict::banking::built::{BuiltKernel, BuiltMemory};
use crate::predict::banking::cache::Prediction;
use crate::predict::banking::system::{MemoryKind, Verdict};
use crate::predict::duration::trip_counts::TripCounts;
use crate::predict::duration::{self, Durations};
use crate::predict::graph::Graph;
use crate::predict::timing;
use crate::translate::words::Offset;
use std::collections::BTreeSet;
use std::sync::Arc;

pub struct Measure {
    pub cycles: Option<u64>,
    pub stages: Vec<u64>,
    pub cost: Cost,
    pub mlab: u64,
    /// What the model cannot vouch for, and the IIs that are asked for and may not be met. A design may have no
    /// more of those than today's.
    pub doubts: usize,
    pub may_alias: bool,
    /// The outermost first.
    pub busy: Vec<BusyLoop>,
    /// For each memory whose indexes only change with loops, the headers of those loops.
    pub indexing: Vec<Vec<Offset>>,
    pub reliances: Vec<Reliance>,
}

/// One that the slowest stage spends its time in. Loops go by their headers.
pub struct BusyLoop {
    pub header: Offset,
    /// The rolled loops in its body, the outermost first.
    pub inside: Vec<Offset>,
}

/// What a design makes of one memory.
pub struct Memory<'a> {
    pub prediction: Arc<Prediction>,
    /// The first access of each unrolled loop that the prediction takes to be rolled, though the graph does not.
    pub rolled_sweeps: &'a [u32],
}

impl Measure {
    /// `memories` has one for each instance of `rows` that is built.
    pub fn of(
        analysis: &Analysis,
        graph: &Graph,
        rows: &[Row],
        memories: &[Memory],
        trips: &TripCounts,
        premise: Option<Premise>,
    ) -> Self {
        let kernel = built_kernel(analysis, graph, rows, memories);
        let mut schedules = timing::schedules(&kernel);
        let reliances = premise.map(|it| it.adjust_schedules(graph, &mut schedules)).unwrap_or_default();
        let (durations, area) = (duration::durations(&kernel, &schedules, trips), analysis.area(&kernel));

        let unknown = kernel.memories.iter().filter(|it| it.prediction.system.verdict == Verdict::Unknown);
        let contested = schedules.loops.iter().flatten().filter(|it| it.is_contested());
        let mut rolling = 0u64;
        for (built, memory) in kernel.memories.iter().zip(memories) {
            for &sweep in memory.rolled_sweeps {
                rolling = rolling.saturating_add(cycles_once_rolled(graph, &durations, built, sweep));
            }
        }
        let stages = durations.stages.iter().filter(|stage| stage.per == durations.kernel.per);
        let total = area.total();
        Self {
            cycles: durations.kernel.cycles.map(|cycles| cycles.saturating_add(rolling)),
            stages: stages.filter_map(|stage| stage.cycles).collect(),
            cost: Cost { m20k: total.m20k, dsp: total.whole_dsps() },
            mlab: total.mlab,
            doubts: area.gaps.len() + unknown.count() + contested.count(),
            may_alias: graph.buffers.len() > 1 && graph.buffers.iter().any(|buffer| !buffer.is_restrict),
            busy: busy_loops(graph, &durations),
            indexing: kernel.memories.iter().filter_map(|memory| indexing_loops(graph, memory)).collect(),
            reliances,
        }
    }
}

fn built_kernel<'a>(
    analysis: &Analysis,
    graph: &'a Graph,
    rows: &'a [Row],
    memories: &[Memory],
) -> BuiltKernel<'a> {
    let instances = rows
        .iter()
        .enumerate()
        .flat_map(|(position, row)| row.built().into_iter().map(move |it| (position, it)));
    let memories = instances.zip(memories).map(|((row, built), memory)| BuiltMemory {
        row,
        variable: built.variable,
        accesses: &built.share.accesses,
        prediction: memory.prediction.clone(),
        is_shared: false,
    });
    BuiltKernel { graph, family: analysis.family, memories: memories.collect() }
}

/// One for each of its accesses, each time that the loops around it come by.
fn cycles_once_rolled(graph: &Graph, durations: &Durations, memory: &BuiltMemory, sweep: u32) -> u64 {
    let Some(first) = memory.accesses.get(sweep as usize) else { return 0 };
    let length =
        memory.accesses.iter().filter(|it| it.site == first.site && it.when.region == first.when.region);
    let mut cycles = length.count() as f64;
    for (it, duration) in graph.loops.iter().zip(&durations.loops) {
        if let (true, Some(copies), Some(duration)) = (it.nodes.contains(&first.node), it.copies, duration) {
            cycles *= (duration.trips.unwrap_or(1.0) / f64::from(copies.max(1))).ceil();
        }
    }
    cycles as u64
}

fn busy_loops(graph: &Graph, durations: &Durations) -> Vec<BusyLoop> {
    let stages = durations.stages.iter().enumerate().filter(|(_, it)| it.per == durations.kernel.per);
    let Some((slowest, whole)) = stages.max_by_key(|(_, stage)| stage.cycles) else { return Vec::new() };
    let least = whole.cycles.unwrap_or(0) / limits::NEGLIGIBLE;
    let (mut busy, mut seen) = (Vec::new(), BTreeSet::new());
    for (position, (it, duration)) in graph.loops.iter().zip(&durations.loops).enumerate() {
        let takes_time =
            duration.is_some_and(|own| own.stage == slowest && (it.is_endless || own.cycles >= Some(least)));
        if takes_time && seen.insert(it.header) {
            let inside =
                graph.loops[position + 1..].iter().take_while(|inner| inner.nodes.start < it.nodes.end);
            let inside = inside.filter(|inner| inner.copies.is_some()).map(|inner| inner.header).collect();
            busy.push(BusyLoop { header: it.header, inside });
        }
    }
    busy
}

fn indexing_loops(graph: &Graph, memory: &BuiltMemory) -> Option<Vec<Offset>> {
    if memory.prediction.system.kind == MemoryKind::Registers {
        return None;
    }
    let mut headers = BTreeSet::new();
    for term in memory.accesses.iter().flat_map(|access| access.address.terms.iter()) {
        let variable = graph.variables.get(&term.symbol)?;
        headers.insert(graph.loops[variable.within as usize].header);
    }
    Some(headers.into_iter().collect())
}
