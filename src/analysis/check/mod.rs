//! `check`: what the compiler would refuse, and what it lets through but probably should not.

mod combinations;
mod critical_path;
mod fit;
mod merge;
mod placement;
mod storage;
mod subject;
mod texts;
mod values;

pub use subject::Subject;
pub use texts::nearest_key;

use crate::annotation::table::Family;
use crate::annotation::{Annotated, Annotations, LowerOptions};
use crate::module::decorations::Target;
use crate::parallel;
use crate::source::place::{Description, Place};
use crate::source::{Location, Module};
use rustc_hash::FxHashMap;
use std::fmt;

/// How much a [`Finding`] matters.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, serde::Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Severity {
    /// The compiler lets it through, but it is probably a mistake.
    Warning,
    /// The compiler would refuse it, or the module is invalid.
    Error,
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(if *self == Self::Error { "error" } else { "warning" })
    }
}

#[derive(Debug)]
pub struct Rule {
    /// Stable for ever: users allow rules by it.
    pub code: &'static str,
    pub severity: Severity,
    pub summary: &'static str,
    pub hint: &'static str,
    /// Reports a message for each fault of one target. Rules about the whole module leave it empty.
    check: fn(&Subject, &mut dyn FnMut(String)),
}

pub const RULES: &[&Rule] = &[
    &values::MALFORMED,
    &values::POWER_OF_TWO,
    &values::RANGE,
    &values::MEMORY_KIND,
    &values::MERGE_DIRECTION,
    &values::BANK_BITS_ORDER,
    &combinations::BANK_BITS_COUNT,
    &combinations::REGISTER,
    &combinations::PUMP,
    &combinations::REPEATED,
    &placement::MISPLACED,
    &storage::CAPABILITY,
    &storage::EXTENSION,
    &fit::BANKS,
    &fit::BANK_BITS,
    &fit::SIZEINFO,
    &merge::MIXED,
    &merge::ALONE,
    &texts::DAMAGED,
    &texts::MISSPELT,
    &placement::ON_FUNCTION,
    &critical_path::ARGUMENTS,
];

/// A broken rule, before its target is described.
pub struct Fault {
    pub rule: &'static Rule,
    pub target: Target,
    pub message: String,
}

/// One broken rule.
#[derive(Debug, Clone)]
pub struct Finding {
    pub(crate) rule: &'static Rule,
    pub(crate) message: String,
    pub(crate) target: Target,
    pub(crate) place: Place,
    pub(crate) description: Description,
    /// How many accesses to one member have this fault.
    pub(crate) occurrences: usize,
    pub(crate) excerpt: Option<Vec<u8>>,
}

/// What [`Module::check`] found in one module.
#[derive(Debug, Clone)]
pub struct Findings {
    pub(crate) source: String,
    pub(crate) file: String,
    pub(crate) findings: Vec<Finding>,
}

impl Subject<'_> {
    /// Every rule that this target breaks by itself.
    pub fn faults(&self) -> Vec<Fault> {
        let mut faults = Vec::new();
        for &rule in RULES {
            (rule.check)(self, &mut |message| {
                faults.push(Fault { rule, target: self.annotated.target, message })
            });
        }
        faults
    }
}

impl Module<'_> {
    /// Checks the module's annotations against every rule in `docs/rules.md`.
    ///
    /// ```
    /// use spirv_annotate::Module;
    ///
    /// let bytes = std::fs::read("fixtures/compiled/quirks.hw.spv")?;
    /// let mut findings = Module::parse("quirks.hw.spv", &bytes)?.check();
    /// assert!(findings.has_errors());
    /// findings.allow("not-power-of-two");
    /// assert!(!findings.has_errors());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn check(&self) -> Findings {
        Findings {
            source: self.source().to_owned(),
            file: self.file().to_owned(),
            findings: findings(self, &Annotations::of(self).targets()),
        }
    }
}

pub fn findings(module: &Module, targets: &[Annotated]) -> Vec<Finding> {
    let checked = parallel::chunks(targets, |targets: &[Annotated]| {
        let (mut faults, mut merges) = (Vec::new(), Vec::new());
        // The accesses to a member repeat its annotations, and one without fault stands for the rest.
        let mut faultless = FxHashMap::<Place, Annotated>::default();
        for &annotated in targets {
            let place = module.place(annotated.target);
            if faultless.get(&place).is_some_and(|other| other.has_same_words(&annotated)) {
                continue;
            }
            let strings = annotated.lower(LowerOptions::STORED);
            let subject = Subject::stored(annotated, place, &strings);
            let own = subject.faults();
            if own.is_empty() && annotated.is_member_access(place) {
                faultless.insert(place, annotated);
            }
            faults.extend(own);
            merges.extend(merge::memberships(&subject));
        }
        (faults, merges)
    });
    let (faults, merges): (Vec<_>, Vec<_>) = checked.into_iter().unzip();
    let mut faults: Vec<_> = faults.into_iter().flatten().collect();
    faults.extend(merge::faults(module, merges.into_iter().flatten().collect()));
    faults.extend(Family::ALL.into_iter().flat_map(|family| storage::undeclared(targets, family)));
    faults.sort_by_key(|fault| fault.target);

    let mut firsts = FxHashMap::default();
    let mut distinct = Vec::<(&Fault, Place, usize, Target)>::new();
    for fault in &faults {
        let place = module.place(fault.target);
        let first = *firsts.entry((place, fault.rule.code, &fault.message)).or_insert(distinct.len());
        match distinct.get_mut(first) {
            Some((_, _, count, last)) => {
                *count += usize::from(std::mem::replace(last, fault.target) != fault.target)
            }
            None => distinct.push((fault, place, 1, fault.target)),
        }
    }
    parallel::map(&distinct, |&(&Fault { rule, target, ref message }, place, occurrences, _)| {
        let description = module.describe(place, target.id);
        let message = format!("{}: {message}", description.title(target));
        Finding { rule, message, target, place, description, occurrences, excerpt: None }
    })
}

impl Findings {
    /// The code of every rule.
    pub fn codes() -> impl Iterator<Item = &'static str> {
        RULES.iter().map(|rule| rule.code)
    }

    /// The module's name, as [`Module::source`] gives it.
    pub fn source(&self) -> &str {
        &self.source
    }

    /// The findings, by id and then member.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &Finding> {
        self.findings.iter()
    }

    /// Whether any finding is an error.
    pub fn has_errors(&self) -> bool {
        self.iter().any(|finding| finding.severity() == Severity::Error)
    }

    /// Drops the findings of the rule with this code.
    pub fn allow(&mut self, code: &str) {
        self.findings.retain(|finding| finding.code() != code);
    }

    /// Adds source lines to the text output. `line` gives the one at a location, if it is at hand.
    pub fn attach_excerpts(&mut self, mut line: impl FnMut(&Location) -> Option<Vec<u8>>) {
        for finding in &mut self.findings {
            finding.excerpt = finding.description.location.as_ref().and_then(&mut line);
        }
    }
}

impl Finding {
    /// The rule's stable code, such as `not-power-of-two`.
    pub fn code(&self) -> &'static str {
        self.rule.code
    }

    /// Whether it is an error or a warning.
    pub fn severity(&self) -> Severity {
        self.rule.severity
    }

    /// What is wrong, and with what.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The annotated id. For a struct member with many accesses, the first.
    pub fn id(&self) -> u32 {
        self.target.id.0
    }

    /// The member's index, if the annotation is on a member of the struct type [`Self::id`].
    pub fn member(&self) -> Option<u32> {
        self.target.member
    }

    /// Where the target is declared.
    pub fn location(&self) -> Option<&Location> {
        self.description.location.as_ref()
    }
}
