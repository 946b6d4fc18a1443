//! A kernel's loops, each with its interval, its share of the cycles, and what holds it up.

use super::sheet::Sheet;
use crate::predict::design::cycles::Time;
use crate::predict::design::kernel::Summary;
use crate::predict::design::loops::Loop;
use crate::predict::render::figure;
use crate::translate::render::namesakes::ShortNames;
use crate::translate::render::style::{Tone, short_location, short_name};

/// Deeper loops are indented no further.
const DEEPEST_INDENT: usize = 8;

pub fn write(sheet: &mut Sheet, kernel: &Summary) {
    if kernel.loops.is_empty() {
        return;
    }
    let stages = ShortNames::of(kernel.stages.iter().filter_map(|stage| stage.name.as_deref()), short_name);
    let is_timed = kernel.loops.iter().any(|it| it.time.trips_from.is_some());
    let cells = |(position, it): (usize, &Loop)| {
        // The loops inside it set its pace.
        let is_outer = kernel.loops.get(position + 1).is_some_and(|next| next.depth > it.depth);
        let unknown = if is_timed { "?" } else { "" };
        [
            "  ".repeat(DEEPEST_INDENT.min(it.depth as usize)) + &place(it),
            it.stage.as_deref().map_or("", |name| stages.get(name)).to_owned(),
            if is_outer && it.ii == Some(1) { "≥1".to_owned() } else { interval(it) },
            it.time.trips.map_or(unknown.to_owned(), figure),
            it.latency.map(figure).unwrap_or_default(),
            it.time.cycles.map(figure).unwrap_or_default(),
            it.time.share.map(|share| format!("{share}%")).unwrap_or_default(),
        ]
    };
    let rows: Vec<_> = kernel.loops.iter().enumerate().map(cells).collect();
    let columns = sheet.headings(["loop", "stage", "II", "trips", "latency", "cycles", "share"], 2, &rows);
    for (it, row) in kernel.loops.iter().zip(&rows) {
        sheet.row(&columns, row);
        remarks(it).for_each(|(tone, remark)| sheet.remark(tone, &remark));
    }
}

pub fn place(it: &Loop) -> String {
    let own = it.location.as_ref().map_or("?".to_owned(), short_location);
    it.called_at.as_ref().map_or_else(|| own.clone(), |call| format!("{own} from {}", short_location(call)))
}

pub fn interval(it: &Loop) -> String {
    match (it.ii, it.ii_range, it.pipelined) {
        (Some(ii), Some(range), _) => format!("~{ii} ({} to {})", range.least, range.most),
        (Some(ii), None, _) => ii.to_string(),
        (None, _, Some(false)) => "none".to_owned(),
        (None, ..) => "?".to_owned(),
    }
}

pub fn remarks(it: &Loop) -> impl Iterator<Item = (Tone, String)> {
    let limit = it.time.limit.as_ref();
    let limit =
        limit.map(|limit| format!("an iteration starts every {:.1} cycles, limited by {limit}", limit.pace));
    let warnings = it.reason.clone().into_iter().chain(limit).map(|text| (Tone::Caution, text));
    warnings.chain(it.cure.as_ref().map(|cure| (Tone::Text, format!("cure: {cure}"))))
}

/// The count that there is, and what it is for.
fn count(time: &Time) -> Option<(u64, &'static str)> {
    let counts = [
        (time.cycles, ""),
        (time.cycles_per_iteration, " an iteration"),
        (time.cycles_per_work_item, " a work-item"),
    ];
    counts.into_iter().find_map(|(cycles, unit)| Some((cycles?, unit)))
}

/// `4,096 cycles`, or `1 cycle a work-item`.
pub fn duration(time: &Time) -> Option<String> {
    count(time)
        .map(|(cycles, unit)| format!("{} cycle{}{unit}", figure(cycles), if cycles == 1 { "" } else { "s" }))
}

pub fn cycles_cell(time: &Time) -> String {
    let unknown = if time.untimed.is_some() { "?" } else { "" };
    count(time).map_or(unknown.to_owned(), |(cycles, unit)| figure(cycles) + unit)
}
