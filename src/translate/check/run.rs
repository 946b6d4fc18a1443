//! Runs the rules that need only the annotations.

use super::finding::{Finding, Findings};
use super::rule::Fault;
use super::subject::Subject;
use super::{merge, storage};
use crate::parallel;
use crate::translate::annotation::lowering_cache::LoweringCache;
use crate::translate::annotation::table::Family;
use crate::translate::annotation::{Annotated, Annotations, LowerOptions};
use crate::translate::cpp::Project;
use crate::translate::module::decorations::Target;
use crate::translate::source::Module;
use crate::translate::source::place::{Place, Storage, TargetKind};
use rustc_hash::FxHashMap;

impl Module<'_> {
    /// Checks the module's annotations against every rule in `docs/rules.md` that needs no prediction.
    /// `check_with` looks at the code too, for an `ivdep` that is false.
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
        Findings::of(self, findings(self, &Annotations::of(self).targets()))
    }
}

impl Findings {
    pub(crate) fn of(module: &Module, findings: Vec<Finding>) -> Self {
        let (source, file) = (module.source().to_owned(), module.file().to_owned());
        Self { source, file, project: Project::default(), findings, unmatched: None }
    }
}

pub fn findings(module: &Module, targets: &[Annotated]) -> Vec<Finding> {
    let checked = parallel::chunks(targets, |targets: &[Annotated]| {
        let (mut faults, mut merges) = (Vec::new(), Vec::new());
        // The accesses to a member repeat its annotations, and one without fault stands for the rest.
        let mut faultless = FxHashMap::<Place, Annotated>::default();
        // So does a local for all of its type with the same decorations.
        let mut unremarkable = LoweringCache::default();
        for &annotated in targets {
            let place = module.place(annotated.target);
            if is_plain_local(module, place)
                && unremarkable.get(&annotated, place, || is_unremarkable(annotated, place))
            {
                continue;
            }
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
    described(module, &faults)
}

/// Whether the rules can tell nothing of a place but its type.
fn is_plain_local(module: &Module, place: Place) -> bool {
    matches!(place, Place::Variable(id) if module.storage(id) == Storage::Local)
        && module.kind(place) == TargetKind::Variable
}

fn is_unremarkable(annotated: Annotated, place: Place) -> bool {
    let strings = annotated.lower(LowerOptions::STORED);
    let subject = Subject::stored(annotated, place, &strings);
    subject.faults().is_empty() && merge::memberships(&subject).next().is_none()
}

/// A fault that several accesses to one member have.
struct Distinct<'f> {
    first: &'f Fault,
    place: Place,
    occurrences: usize,
    last_target: Target,
}

/// One finding for each distinct fault. `faults` are sorted by target.
pub fn described(module: &Module, faults: &[Fault]) -> Vec<Finding> {
    let mut positions = FxHashMap::default();
    let mut distinct = Vec::<Distinct>::new();
    for fault in faults {
        let place = module.place(fault.target);
        let position = *positions.entry((place, fault.rule.code, &fault.message)).or_insert(distinct.len());
        match distinct.get_mut(position) {
            Some(known) if known.last_target == fault.target => {}
            Some(known) => {
                known.occurrences += 1;
                known.last_target = fault.target;
            }
            None => {
                distinct.push(Distinct { first: fault, place, occurrences: 1, last_target: fault.target })
            }
        }
    }
    parallel::map(&distinct, |&Distinct { first, place, occurrences, .. }| {
        let finding = Finding::new(first.rule, first.target, place, module.describe(place, first.target.id));
        Finding { occurrences, amount: first.amount.clone(), ..finding.saying(&first.message) }
    })
}
