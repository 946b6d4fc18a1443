//! Runs the rules that need the report's prediction. The report shows the other findings, so no
//! other file of `check` may use this one.

use crate::predict::analysis::report::{Memory, Report, ReportOptions};
use crate::predict::banking::family::DeviceFamily;
use crate::predict::banking::system::Verdict;
use crate::translate::check::costs::{ARBITRATED, BUDGET, UNKNOWN};
use crate::translate::check::finding::{Finding, Findings};
use crate::translate::check::rule::Rule;
use crate::translate::source::Module;
use crate::translate::source::place::Storage;
use rustc_hash::FxHashSet;
use std::cmp::Reverse;

/// Choices for [`Module::check_with`].
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct CheckOptions {
    /// The codes of rules to run besides those that always do, such as `arbitrated-memory`.
    pub select: Vec<String>,
    /// The most M20K blocks that the module's kernels may be estimated to take together.
    pub max_m20k: Option<u64>,
    /// The devices to predict for.
    pub family: DeviceFamily,
}

impl Module<'_> {
    /// Like [`check`](Self::check), with the rules that need a prediction if `options` ask for them.
    ///
    /// ```
    /// use spirv_annotate::{CheckOptions, Module};
    ///
    /// let bytes = std::fs::read("fixtures/rules/predicted.hw.spv")?;
    /// let module = Module::parse("predicted.hw.spv", &bytes)?;
    /// let mut options = CheckOptions::default();
    /// options.select.push("arbitrated-memory".into());
    /// assert!(module.check_with(&options).has_errors() && !module.check().has_errors());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn check_with(&self, options: &CheckOptions) -> Findings {
        let mut findings = self.check();
        let is_selected = |rule: &Rule| options.select.iter().any(|code| code == rule.code);
        if !is_selected(&ARBITRATED) && !is_selected(&UNKNOWN) && options.max_m20k.is_none() {
            return findings;
        }
        let family = options.family;
        let report = self.report(&ReportOptions { family, ..ReportOptions::default() });
        // A function's memory is listed under each kernel that calls it.
        let mut seen = FxHashSet::default();
        for memory in memories(&report) {
            let (rule, what) = match memory.verdict() {
                Verdict::Arbitrated => (&ARBITRATED, "it is predicted to be arbitrated"),
                Verdict::Unknown => (&UNKNOWN, "it may be arbitrated"),
                Verdict::StallFree => continue,
            };
            if is_selected(rule) && seen.insert((memory.place, memory.name(), memory.reason())) {
                findings.findings.push(finding(
                    rule,
                    memory,
                    &format!("{what} on {family}: {}", memory.reason()),
                ));
            }
        }
        findings.findings.extend(options.max_m20k.and_then(|budget| over_budget(&report, budget, family)));
        findings.findings.sort_by_key(|finding| finding.target);
        findings
    }
}

fn memories(report: &Report) -> impl Iterator<Item = &Memory> {
    report.kernels().iter().flat_map(|kernel| kernel.memories())
}

/// One finding, at the memory that takes the most.
fn over_budget(report: &Report, budget: u64, family: DeviceFamily) -> Option<Finding> {
    // Each kernel has its own of every memory but a device global.
    let mut globals = FxHashSet::default();
    let is_built = |memory: &&Memory| {
        memory.storage != Some(Storage::DeviceGlobal)
            || globals.insert((memory.place, memory.name().map(str::to_owned)))
    };
    let built: Vec<_> = memories(report).filter(is_built).collect();
    let total = built.iter().filter_map(|memory| memory.m20k()).fold(0, u64::saturating_add);
    if total <= budget {
        return None;
    }
    let largest = built.iter().min_by_key(|memory| Reverse(memory.m20k()))?;
    let message = format!(
        "it takes the most, {}, of the {total} M20K blocks that the module is estimated to take on {family}; the limit is {budget}",
        largest.m20k()?
    );
    Some(finding(&BUDGET, largest, &message))
}

fn finding(rule: &'static Rule, memory: &Memory, message: &str) -> Finding {
    let Memory { target, place, ref description, .. } = *memory;
    let message = format!("{}: {message}", description.title(target));
    Finding { rule, message, target, place, description: description.clone(), occurrences: 1, excerpt: None }
}
