//! The head of a report: the cycles, the bottleneck, the stalls and the totals.

use super::sheet::{INDENT, Sheet, amount};
use super::{cost, loops, name_or_id};
use crate::escape::printable;
use crate::grouping::distinct;
use crate::predict::banking::system::Verdict;
use crate::predict::design::cost::Total;
use crate::predict::design::cycles::{Time, Untimed};
use crate::predict::design::kernel::Stage;
use crate::predict::design::loops::Loop;
use crate::predict::design::{Kernel, Report};
use crate::translate::render::namesakes::ShortNames;
use crate::translate::render::style::{Tone, counted, short_name};
use rustc_hash::FxHashSet;
use std::cmp::Reverse;

/// Stands for the stage that is no task.
pub const OWN_CODE: &str = "(own code)";

/// A longer list of kernels, or of memories that stall, is cut short.
const LISTED_KERNELS: usize = 20;
const NAMED_MEMORIES: usize = 4;

pub fn write(sheet: &mut Sheet, report: &Report) {
    let names = ShortNames::of(report.kernels.iter().map(Kernel::name), short_name);
    sheet.palette.push(sheet.text, Tone::Name, &printable(report.source()));
    sheet.text.extend_from_slice(format!(": {}\n", subject(report)).as_bytes());
    pace(sheet, report, &names);
    stalls(sheet, report);
    let total = cost::bounded_total(&report.overview.cost.total, &report.overview.cost.uncounted);
    if let Some(total) = total {
        fact(sheet, "total", Tone::Text, &total);
    }
    let board = report.overview.stated.as_ref().and_then(|stated| cost::total(stated.board_total.as_ref()?));
    if let Some(board) = board {
        fact(sheet, "", Tone::Quiet, &format!("of which the board takes {board}"));
    }
    sheet.text.push(b'\n');
    if report.kernels.len() > 1 {
        kernels(sheet, report, &names);
    }
}

fn subject(report: &Report) -> String {
    let kernels = counted(report.kernels.len(), "kernel", "kernels");
    let family = report.family().map_or("another family", |family| family.name());
    let Some(stated) = &report.overview.stated else { return format!("{kernels}, predicted for {family}") };
    let release = stated.release.as_ref().map(|it| format!(" {}", printable(it))).unwrap_or_default();
    let device: String =
        stated.part.iter().chain(&stated.board).map(|it| format!(", {}", printable(it))).collect();
    format!("{kernels}, as stated by the back end{release} for {family}{device}")
}

fn fact(sheet: &mut Sheet, label: &str, tone: Tone, text: &str) {
    sheet.palette.push(sheet.text, Tone::Quiet, &format!("{:INDENT$}{label:12}", ""));
    sheet.line(0, tone, text);
}

/// The slowest stage and its busiest loop. Without cycles, the longest interval stands in for those.
fn pace(sheet: &mut Sheet, report: &Report, names: &ShortNames) {
    let untimed = untimed(report);
    let slowest = if untimed.is_none() { slowest_stages(report) } else { Vec::new() };
    if let Some(untimed) = untimed {
        fact(sheet, "cycles", Tone::Caution, &format!("unknown: {untimed}"));
    }
    for &(kernel, stage) in &slowest {
        let task =
            stage.name.as_ref().map(|name| format!(", stage {}", short_name(name))).unwrap_or_default();
        let duration = loops::duration(&stage.time).unwrap_or_default();
        fact(sheet, "slowest", Tone::Text, &format!("{}{task}: {duration}", names.get(kernel.name())));
        if let Some(bottleneck) = stage.time.bottleneck.and_then(|at| kernel.summary.loops.get(at)) {
            describe_loop(sheet, "bottleneck", bottleneck);
        }
    }
    let all = report.kernels.iter().flat_map(|kernel| &kernel.summary.loops);
    if slowest.iter().all(|(_, stage)| stage.time.bottleneck.is_none())
        && let Some(longest) = all.filter(|it| it.ii > Some(1)).min_by_key(|it| Reverse(it.ii))
    {
        describe_loop(sheet, "longest II", longest);
    }
}

/// One among those that end, one among the endless and one among NDRange kernels: their cycles do not compare.
fn slowest_stages(report: &Report) -> Vec<(&Kernel, &Stage)> {
    let stages = report.kernels.iter().flat_map(|it| it.summary.stages.iter().map(move |stage| (it, stage)));
    let slowest_by = |cycles: fn(&Time) -> Option<u64>| {
        let timed = stages.clone().filter(|(_, stage)| cycles(&stage.time).is_some());
        timed.min_by_key(|(_, stage)| Reverse(cycles(&stage.time)))
    };
    let slowest = [
        slowest_by(|time| time.cycles),
        slowest_by(|time| time.cycles_per_iteration),
        slowest_by(|time| time.cycles_per_work_item),
    ];
    slowest.into_iter().flatten().collect()
}

/// All the trips that are missing, so that one more run can give them; or else the first other obstacle.
fn untimed(report: &Report) -> Option<Untimed> {
    let mut all = report.kernels.iter().filter_map(|kernel| kernel.summary.time.untimed.as_ref());
    let missing = all.clone().flat_map(|untimed| match untimed {
        Untimed::Trips { loops } => &loops[..],
        _ => &[],
    });
    let loops = distinct(missing.cloned());
    if loops.is_empty() { all.next().cloned() } else { Some(Untimed::Trips { loops }) }
}

fn describe_loop(sheet: &mut Sheet, label: &str, it: &Loop) {
    let share = it.time.share.map(|share| format!(", {share}% of the cycles")).unwrap_or_default();
    let tone = if it.ii == Some(1) && it.time.limit.is_none() { Tone::Text } else { Tone::Caution };
    fact(sheet, label, tone, &format!("the loop at {}: II {}{share}", loops::place(it), loops::interval(it)));
    loops::remarks(it).for_each(|(tone, remark)| fact(sheet, "", tone, &remark));
}

fn stalls(sheet: &mut Sheet, report: &Report) {
    let memories = report.kernels.iter().flat_map(|kernel| &kernel.memories);
    for (verdict, label, tone) in
        [(Verdict::Arbitrated, "arbitrated", Tone::Bad), (Verdict::Unknown, "may stall", Tone::Caution)]
    {
        let those = memories.clone().filter(|memory| memory.verdict() == verdict);
        let mut seen = FxHashSet::default();
        let distinct = those.clone().filter(|it| it.name().is_none_or(|name| seen.insert(name)));
        let named: Vec<_> = distinct.take(NAMED_MEMORIES).map(|it| name_or_id(it.name(), it.id)).collect();
        match those.count() - named.len() {
            _ if named.is_empty() => {}
            0 => fact(sheet, label, tone, &named.join(", ")),
            more => fact(sheet, label, tone, &format!("{}, and {more} more", named.join(", "))),
        }
    }
}

/// The slowest first, and then the dearest.
fn kernels(sheet: &mut Sheet, report: &Report, names: &ShortNames) {
    let mut kernels: Vec<_> = report.kernels.iter().collect();
    kernels.sort_by_key(|kernel| Reverse((kernel.summary.time.cycles, kernel.summary.cost.total.m20k)));
    let listed = kernels.iter().take(LISTED_KERNELS);
    table(sheet, "kernel", listed.map(|it| (names.get(it.name()), &it.summary.time, &it.summary.cost.total)));
    if kernels.len() > LISTED_KERNELS {
        sheet.line(INDENT, Tone::Quiet, &format!("and {} more", kernels.len() - LISTED_KERNELS));
    }
    sheet.text.push(b'\n');
}

/// A row for each kernel, or for each stage.
pub fn table<'a>(
    sheet: &mut Sheet,
    heading: &str,
    parts: impl Iterator<Item = (&'a str, &'a Time, &'a Total)>,
) {
    let row = |(name, time, total): (&str, &Time, &Total)| {
        let [m20k, mlab, dsp, bits] = [total.m20k, total.mlab, total.dsp, total.register_bits].map(amount);
        [name.to_owned(), loops::cycles_cell(time), m20k, mlab, dsp, bits]
    };
    sheet.table(
        [heading, "cycles", "M20K", "MLAB", "DSP", "register bits"],
        1,
        &parts.map(row).collect::<Vec<_>>(),
    );
}
