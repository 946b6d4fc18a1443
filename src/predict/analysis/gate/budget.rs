//! Holds the total of a design against `--max-m20k`, `--max-dsp` and `--fit`.

use super::memories::{Built, is_of_mlabs};
use super::{Case, CheckOptions, about_kernel};
use crate::escape::printable;
use crate::grouping::grouped;
use crate::predict::design::cost::{Gap, Total, built_once};
use crate::predict::device::family::DeviceFamily;
use crate::predict::device::part::Part;
use crate::predict::device::resources::Resources;
use crate::translate::check::costs::{BUDGET, UNKNOWN, UNSIZED};
use crate::translate::check::finding::Finding;
use crate::translate::check::room::{DOES_NOT_FIT, DSP_BUDGET};
use crate::translate::check::rule::Amount;
use crate::translate::source::Location;
use rustc_hash::{FxHashMap, FxHashSet};
use std::cmp::Reverse;

/// What a chip has a number of.
#[derive(Debug, Clone, Copy)]
enum Kind {
    M20k,
    Mlab,
    Dsp,
    Registers,
    /// Only those of selectors are counted.
    Alms,
}

const KINDS: [Kind; 5] = [Kind::M20k, Kind::Mlab, Kind::Dsp, Kind::Registers, Kind::Alms];

impl Kind {
    fn name(self, family: DeviceFamily) -> &'static str {
        match self {
            Self::M20k if family == DeviceFamily::CycloneV => "M10K blocks",
            Self::M20k => "M20K blocks",
            Self::Mlab => "MLABs",
            Self::Dsp => "DSP blocks",
            Self::Registers => "register bits",
            Self::Alms => "ALMs of selectors",
        }
    }

    fn of_part(self, part: Part) -> u64 {
        match self {
            Self::M20k => part.m20k(),
            Self::Mlab => part.mlab(),
            Self::Dsp => part.dsp(),
            Self::Registers => part.register_bits(),
            Self::Alms => part.alms(),
        }
    }

    fn of(self, amounts: Resources) -> u64 {
        match self {
            Self::M20k => amounts.m20k,
            Self::Mlab => amounts.mlab,
            Self::Dsp => amounts.whole_dsps(),
            Self::Registers => amounts.register_bits,
            Self::Alms => amounts.alms,
        }
    }
}

/// What one module brings to a design.
#[derive(Debug, Clone, Default)]
pub struct Account {
    entries: Vec<Entry>,
    /// For each kind.
    dearest: [Option<Dearest>; KINDS.len()],
}

#[derive(Debug, Clone)]
struct Entry {
    /// What it is called in every module that has it.
    identity: Option<String>,
    amounts: Resources,
}

#[derive(Debug, Clone)]
struct Dearest {
    count: u64,
    /// A finding that has yet to say what is wrong, and what it is to call the culprit.
    blame: Finding,
    subject: String,
}

impl Account {
    pub fn of(case: &Case, built: &[Built]) -> Self {
        let mut account = Self::default();
        if !case.options.has_budget() {
            return account;
        }
        let cost = &case.report.overview.cost;
        let counted = cost.ledger.iter().filter(|entry| !entry.is_unreached || case.unreached().is_some());
        account
            .entries
            .extend(counted.map(|it| Entry { identity: it.identity.clone(), amounts: amounts(it.total) }));

        let culprits = Culprits::new(case, built);
        let kernels = case.kernels().map(|(id, kernel)| (Some(id), kernel));
        for (id, kernel) in kernels.chain(case.unreached().map(|code| (None, code))) {
            let mut alms = 0u64;
            // Each task object builds the same declaration again.
            let items = kernel.summary.stages.iter().flat_map(|stage| &stage.cost.items);
            for alike in grouped(items, |&item| item.identity()) {
                let (item, amounts) = (alike[0], alike.iter().map(|it| it.amounts).sum::<Resources>());
                alms = alms.saturating_add(amounts.alms);
                let around = || id.map(|id| about_kernel(&BUDGET, id, kernel));
                account.offer(amounts, || culprits.find(&item.name, item.location.as_ref(), around()));
            }
            let identity = id.map(|_| format!("the selectors of {}", kernel.name()));
            account.entries.push(Entry { identity, amounts: Resources { alms, ..Resources::NONE } });
        }
        for pipe in &cost.pipes {
            let amounts = amounts(Total { m20k: pipe.m20k, mlab: pipe.mlab, ..Total::default() });
            let subject = || format!("the pipe `{}`", printable(&pipe.name));
            account.offer(amounts, || (elsewhere(pipe.location.as_ref(), None), subject()));
        }
        account
    }

    fn offer(&mut self, amounts: Resources, culprit: impl Fn() -> (Finding, String)) {
        for (kind, dearest) in KINDS.into_iter().zip(&mut self.dearest) {
            let count = kind.of(amounts);
            if count > dearest.as_ref().map_or(0, |it| it.count) {
                let (blame, subject) = culprit();
                *dearest = Some(Dearest { count, blame, subject });
            }
        }
    }
}

fn amounts(total: Total) -> Resources {
    let [m20k, mlab, dsp, register_bits] =
        [total.m20k, total.mlab, total.dsp, total.register_bits].map(Option::unwrap_or_default);
    Resources { m20k, mlab, dsp: dsp as f64, register_bits, alms: 0 }
}

/// Leads from what a cost is listed under back to a memory.
struct Culprits<'r> {
    case: &'r Case<'r>,
    memories: FxHashMap<(&'r str, Option<&'r Location>), Built<'r>>,
}

impl<'r> Culprits<'r> {
    fn new(case: &'r Case, built: &[Built<'r>]) -> Self {
        let named =
            built.iter().rev().filter_map(|&it| Some(((it.memory.name()?, it.memory.location()), it)));
        Self { case, memories: named.collect() }
    }

    fn memory<'s>(&'s self, name: &'s str, location: Option<&'s Location>) -> Option<Built<'s>> {
        self.memories.get(&(name, location)).copied()
    }

    /// A finding for the memory, or else for the kernel `around` it, and what that is to call it.
    fn find(&self, name: &str, location: Option<&Location>, around: Option<Finding>) -> (Finding, String) {
        match self.memory(name, location) {
            Some(memory) => (memory.blamed(self.case.analysis.module, &BUDGET), "it".to_owned()),
            None => (elsewhere(location, around), format!("`{}`", printable(name))),
        }
    }
}

/// A finding for something that has no id of its own.
fn elsewhere(location: Option<&Location>, around: Option<Finding>) -> Finding {
    around.unwrap_or_else(|| Finding::about_whole_module(&BUDGET, String::new())).at(location)
}

/// What is missing from the total. A memory that `known` already has a doubt about gets no second finding.
pub fn gaps(case: &Case, built: &[Built], known: &[Finding]) -> Vec<Finding> {
    let options = case.options;
    if !options.has_budget() {
        return Vec::new();
    }
    let doubted: FxHashSet<_> =
        known.iter().filter(|it| it.code() == UNKNOWN.code).map(|it| it.target).collect();
    let in_kernels = case.report.kernels().iter().flat_map(|kernel| &kernel.summary.cost.uncounted);
    let mut left_out: FxHashSet<_> = match (&case.report.unreached, case.unreached()) {
        (Some(code), None) => code.summary.cost.uncounted.iter().collect(),
        _ => FxHashSet::default(),
    };
    in_kernels.for_each(|gap| _ = left_out.remove(gap));

    let culprits = Culprits::new(case, built);
    let finding = |Gap { name, location, reason, .. }: &Gap| match (
        name.as_deref().and_then(|name| culprits.memory(name, location.as_ref())),
        name,
    ) {
        (Some(it), _) if doubted.contains(&it.memory.target()) => None,
        (Some(it), _) if is_of_mlabs(it.memory) && options.fit.is_none() => None,
        (Some(it), _) => Some(it.blamed(case.analysis.module, &UNSIZED).saying(reason)),
        (None, name) => {
            let message =
                name.as_ref().map_or(reason.clone(), |name| format!("`{}`: {reason}", printable(name)));
            Some(Finding::about_whole_module(&UNSIZED, message).at(location.as_ref()))
        }
    };
    let is_limited =
        |gap: &Gap| (gap.hides_ram && options.limits_ram()) || (gap.hides_dsp && options.limits_dsp());
    let matters = |gap: &&Gap| !left_out.contains(gap) && is_limited(gap);
    case.report.overview.cost.uncounted.iter().filter(matters).filter_map(finding).collect()
}

/// One finding for each limit that is passed, at what takes the most, with the position of that one's account.
pub fn overruns(options: &CheckOptions, accounts: &[&Account]) -> Vec<(usize, Finding)> {
    let family = options.predicted_family();
    let design = match accounts.len() {
        _ if options.kernel.is_some() => "the chosen kernels are".to_owned(),
        1 => "the module is".to_owned(),
        count => format!("the modules of {count} objects are together"),
    };
    let overrun = |rule, kind: Kind, limit: u64, bound: String| {
        let (total, things) = (total(accounts, kind), kind.name(family));
        if total <= limit {
            return None;
        }
        let all = accounts
            .iter()
            .enumerate()
            .filter_map(|(at, it)| Some((at, it.dearest[kind as usize].as_ref()?)));
        let (position, finding) = match all.min_by_key(|(_, dearest)| Reverse(dearest.count)) {
            Some((position, Dearest { count, blame, subject })) => (
                position,
                Finding { rule, kernel: None, ..blame.clone() }.saying(&format!(
                    "{subject} takes the most, {count}, of the {total} {things} that {design} estimated to take on {family}; {bound}"
                )),
            ),
            None => {
                let message = format!("{design} estimated to take {total} {things} on {family}; {bound}");
                (0, Finding::about_whole_module(rule, message))
            }
        };
        Some((
            position,
            finding.amounting_to(Some(Amount { is_of_design: true, ..Amount::new(things, total) })),
        ))
    };
    let mut found = Vec::new();
    if let Some(limit) = options.max_m20k {
        found.extend(overrun(&BUDGET, Kind::M20k, limit, format!("the limit is {limit}")));
    }
    if let Some(limit) = options.max_dsp {
        found.extend(overrun(&DSP_BUDGET, Kind::Dsp, limit, format!("the limit is {limit}")));
    }
    if let Some(fit) = options.fit {
        for kind in KINDS {
            let limit = fit.share_of(kind.of_part(fit.part()));
            found.extend(overrun(&DOES_NOT_FIT, kind, limit, format!("{fit} has {limit}")));
        }
    }
    found
}

fn total(accounts: &[&Account], kind: Kind) -> u64 {
    let ledgers = accounts.iter().map(|account| account.entries.iter());
    built_once(ledgers.map(|entries| entries.map(|it| (it.identity.as_deref(), kind.of(it.amounts)))))
}
