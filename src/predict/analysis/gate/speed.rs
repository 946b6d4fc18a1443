//! Loops that are slow, and launches that take too long.

use super::loop_names::LoopNames;
use super::{Case, about_kernel};
use crate::escape::printable;
use crate::predict::analysis::report::cycles::users_line;
use crate::predict::design::Kernel;
use crate::predict::design::cycles::{Origin, Time, Untimed};
use crate::predict::design::loops::{Cause, Loop};
use crate::predict::duration::TripSource;
use crate::translate::check::finding::Finding;
use crate::translate::check::rule::{Amount, Rule};
use crate::translate::check::speed::{CYCLE_BUDGET, SLOW_LOOP, UNTIMED};
use crate::translate::words::Id;
use rustc_hash::FxHashSet;

pub fn findings(case: &Case) -> Vec<Finding> {
    let options = case.options;
    let mut findings = Vec::new();
    if options.max_cycles.is_some() || options.selects(&UNTIMED) {
        let limit = options.max_cycles.unwrap_or(u64::MAX);
        findings.extend(case.kernels().filter_map(|(id, kernel)| launch(case, id, kernel, limit)));
    } else if options.selects(&SLOW_LOOP) {
        findings.extend(case.kernels().filter_map(|(id, kernel)| unfollowed_code(id, kernel)));
    }
    if options.selects(&SLOW_LOOP) {
        findings.extend(slow_loops(case));
    }
    findings
}

/// Such code may hide a loop. Each stage is asked, since the time of a kernel that never ends leaves out those that do.
fn unfollowed_code(id: Id, kernel: &Kernel) -> Option<Finding> {
    kernel.summary.stages.iter().find_map(|stage| match &stage.time.untimed {
        Some(why @ Untimed::Code { location }) => {
            Some(about_kernel(&UNTIMED, id, kernel).at(location.as_ref()).saying(&why.to_string()))
        }
        _ => None,
    })
}

fn launch(case: &Case, id: Id, kernel: &Kernel, limit: u64) -> Option<Finding> {
    let (time, loops, family) = (&kernel.summary.time, &kernel.summary.loops, case.analysis.family);
    let bottleneck = time.bottleneck.map(|position| &loops[position]);
    let over = |what: &str, cycles: u64| {
        let message = format!(
            "{what} is predicted to take {cycles} cycles on {family}; the limit is {limit}{}",
            bottleneck.map(blame).unwrap_or_default()
        );
        let finding = about_kernel(&CYCLE_BUDGET, id, kernel).at(bottleneck.and_then(users_line));
        finding.saying(&message).amounting_to(Some(Amount::new(format!("cycles of {what}"), cycles)))
    };
    let unknown = about_kernel(&UNTIMED, id, kernel);
    Some(match *time {
        Time { cycles: Some(cycles), .. } if cycles <= limit => return None,
        Time { cycles: Some(cycles), .. } => over("a launch", cycles),
        Time { cycles_per_iteration: Some(cycles), .. } if cycles > limit => over("each iteration", cycles),
        Time { cycles_per_work_item: Some(cycles), .. } if cycles > limit => over("each work-item", cycles),
        Time { cycles_per_iteration: Some(cycles), .. } => {
            let endless = loops.iter().find(|it| it.time.trips_from == Some(TripSource::Endless));
            let message = format!("it never ends, so a launch has no cycles; each iteration takes {cycles}");
            unknown.at(endless.and_then(users_line)).saying(&message)
        }
        Time { cycles_per_work_item: Some(cycles), .. } => unknown.saying(&format!(
            "the host chooses its work-items, so a launch has no cycles; each takes {cycles}"
        )),
        Time { ref untimed, .. } => {
            let why = untimed.clone().unwrap_or(Untimed::Code { location: None });
            let (location, amount) = match &why {
                Untimed::Trips { loops } => (
                    loops.iter().flatten().next(),
                    Some(Amount::new("loops without trips", loops.len() as u64)),
                ),
                Untimed::Interval { location } | Untimed::Code { location } => (location.as_ref(), None),
            };
            unknown.at(location).saying(&why.to_string()).amounting_to(amount)
        }
    })
}

/// The end of a sentence about the loop that most of the time goes to.
fn blame(bottleneck: &Loop) -> String {
    let stage =
        bottleneck.stage.as_ref().map(|name| format!(" of `{}`", printable(name))).unwrap_or_default();
    let pace = match (&bottleneck.time.limit, bottleneck.ii) {
        (Some(limit), _) => format!(", limited by {limit}"),
        (None, Some(ii)) => format!(", at II {ii}"),
        (None, None) => String::new(),
    };
    let line = users_line(bottleneck).map(|at| format!(" at line {}", at.line())).unwrap_or_default();
    format!(". The bottleneck is the loop{stage}{line}{pace}")
}

/// Each loop of the source once for each way in which it is slow. What the user has asked for is not.
fn slow_loops(case: &Case) -> Vec<Finding> {
    let mut kernels: Vec<_> = case.report.kernels().iter().collect();
    kernels.sort_by_key(|kernel| kernel.name());
    let (mut slow, mut seen) = (Vec::new(), FxHashSet::default());
    for kernel in kernels.into_iter().chain(case.unreached()) {
        let loops = &kernel.summary.loops;
        for (position, it) in loops.iter().enumerate() {
            // Its inner loops set the pace of an outer one, whatever its counter takes.
            let is_outer = loops.get(position + 1).is_some_and(|next| next.depth > it.depth);
            if is_outer && it.cause == Some(Cause::Data) && it.variable.is_none() {
                continue;
            }
            if let Some(Origin { header, should_overlap: true, .. }) = it.time.origin
                && let Some(fault) = fault(case, it)
                && seen.insert((header, fault.message.clone()))
            {
                slow.push((header, kernel, it, fault));
            }
        }
    }
    let names = LoopNames::of(case.analysis, slow.iter().map(|&(header, ..)| header));
    let finding = |(header, kernel, it, fault): (_, &Kernel, &Loop, Fault)| {
        let finding = names.finding(fault.rule, header).at(users_line(it));
        finding.in_kernel(kernel.summary.name.as_deref()).saying(&fault.message).amounting_to(fault.amount)
    };
    slow.into_iter().map(finding).collect()
}

struct Fault {
    rule: &'static Rule,
    message: String,
    amount: Option<Amount>,
}

fn fault(case: &Case, it: &Loop) -> Option<Fault> {
    let family = case.analysis.family;
    let because = it.reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
    let (rule, message, amount) = match (it.pipelined, it.ii) {
        _ if it.cause == Some(Cause::User) => return None,
        (_, Some(..=1)) => return None,
        (_, Some(ii)) => {
            let of = it.variable.as_ref().map_or("II".to_owned(), |name| format!("II through `{name}`"));
            (&SLOW_LOOP, format!("its II is predicted to be {ii} on {family}"), Some(Amount::new(of, ii)))
        }
        (Some(false), None) => (&SLOW_LOOP, format!("it is predicted not to be pipelined on {family}"), None),
        (_, None) => (&UNTIMED, "its II is not known".to_owned(), None),
    };
    Some(Fault { rule, message: message + &because, amount })
}
