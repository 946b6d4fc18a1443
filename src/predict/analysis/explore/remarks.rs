//! What is said beside the points. All of it is safe to print.

use super::exploration::Coverage;
use super::front::Cost;
use super::loops::{Hindrance, Loops};
use super::point::{Point, Timing};
use crate::escape::printable;
use crate::predict::analysis::report::inventory::Inventory;
use crate::predict::design::Report;
use crate::predict::design::cost::{Item, ItemKind};
use crate::translate::render::style::{line_name, short_location, short_name};
use std::cmp::Reverse;

/// The dearest things that are named when nothing fits.
const NAMED: usize = 3;

pub fn untimed_kernels(kernels: &[Inventory], selected: &[usize], timing: &Timing) -> Option<String> {
    let mut left = selected.iter().filter(|&&kernel| !timing.is_timed[kernel]);
    let name = line_name(kernels[*left.next()?].summary.name.as_deref()?);
    let others = if left.next().is_some() { " and others are" } else { " is" };
    Some(format!(
        "`{name}`{others} not timed in the same way as the rest; `--kernel` explores such a kernel by itself."
    ))
}

pub fn uncounted(report: &Report) -> Option<String> {
    let gap = report.overview.cost.uncounted.first()?;
    let place = gap.location.as_ref().map(|at| format!(", at {}", short_location(at))).unwrap_or_default();
    Some(format!(
        "Not all can be counted, so a design may take more than its figures: {}{place}.",
        printable(&gap.reason)
    ))
}

pub fn untouched_bottleneck(fastest: &Point, loops: &Loops) -> Option<String> {
    let at = fastest.bottleneck.as_ref()?;
    let (_, hindrance) = loops.left_alone.iter().find(|(location, _)| location == at)?;
    let why = match hindrance {
        Hindrance::Promise => "its `ivdep` promises a distance in iterations, which unrolling would shorten",
        Hindrance::Pipe => {
            "it reads or writes a pipe, which moves one packet a cycle; a wider packet would gain"
        }
        Hindrance::OutOfReach => "no rule can change it",
    };
    Some(format!("The loop at {} is not unrolled further: {why}.", short_location(at)))
}

/// Why nothing fits. `nearest` is the report of the design that is least over the budget.
pub fn obstacle(nearest: &Report, budget: Cost, coverage: Coverage) -> String {
    let (cost, found) =
        (&nearest.overview.cost, if coverage == Coverage::Exhaustive { "" } else { " found" });
    let (m20k, dsp) = (cost.total.m20k.unwrap_or(0), cost.total.dsp.unwrap_or(0));
    let stages = nearest.kernels.iter().flat_map(|kernel| &kernel.summary.stages);
    let items: Vec<_> = stages.flat_map(|stage| &stage.cost.items).collect();

    let (mut excesses, mut flags) = (Vec::new(), Vec::new());
    if m20k > budget.m20k {
        let pipes = cost
            .pipes
            .iter()
            .map(|it| (it.m20k.unwrap_or(0), format!("the pipe `{}`", short_name(&it.name))));
        let takers = items.iter().map(|it| (it.amounts.m20k, described(it))).chain(pipes);
        excesses.push(format!("{m20k} M20K, not {}{}", budget.m20k, dearest(takers.collect())));
        flags.push(format!("--max-m20k {m20k}"));
    }
    if dsp > budget.dsp {
        let takers = items.iter().map(|it| (it.amounts.whole_dsps(), described(it)));
        excesses.push(format!("{dsp} DSP, not {}{}", budget.dsp, dearest(takers.collect())));
        flags.push(format!("--max-dsp {dsp}"));
    }
    if flags.is_empty() {
        return "no design that fits the budget can be made by rules".to_owned();
    }
    format!(
        "no design{found} fits the budget, which is for the whole module: the nearest takes {}; give `{}`, or make \
         those smaller",
        excesses.join(", and "),
        flags.join(" ")
    )
}

fn described(item: &Item) -> String {
    let name = match item.kind {
        ItemKind::Memory | ItemKind::ShiftRegister => format!("`{}`", short_name(&item.name)),
        _ => format!("the {}", printable(&item.name)),
    };
    item.location.as_ref().map_or(name.clone(), |at| format!("{name} at {}", short_location(at)))
}

/// ` (15 for …, 8 for …)`
fn dearest(mut takers: Vec<(u64, String)>) -> String {
    takers.retain(|&(blocks, _)| blocks > 0);
    takers.sort_by_key(|&(blocks, _)| Reverse(blocks));
    let named: Vec<_> =
        takers.iter().take(NAMED).map(|(blocks, what)| format!("{blocks} for {what}")).collect();
    if named.is_empty() { String::new() } else { format!(" ({})", named.join(", ")) }
}
