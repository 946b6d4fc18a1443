//! `set`: runs rules over a module, and finds the strings that each target should have.

mod draft;
mod likely_mistakes;
mod reach;
pub mod rule;
mod rule_file;
mod select;
pub mod unmatched;

use crate::annotation::plan::Revision;
use crate::annotation::{Annotated, Annotations, Form};
use crate::error::Result;
use crate::module::decorations::Target;
use crate::parallel;
use crate::source::place::{Place, TargetKind};
use draft::{Added, Carrier, Draft};
use rule::Rule;
use rustc_hash::FxHashMap;
use select::{Selection, Selector};
use smallvec::SmallVec;
use std::collections::BTreeMap;

/// What a list of rules asks of one module.
#[derive(Default)]
pub struct Outcome<'m> {
    wanted: Vec<Carrier<'m>>,
    /// For each rule, why it matched nothing here.
    pub misses: Vec<Option<String>>,
    pub warnings: Vec<String>,
}

impl Outcome<'_> {
    pub fn revisions(&self) -> Vec<Revision<'_>> {
        parallel::filter_map(&self.wanted, Carrier::revision)
    }
}

/// Rules see each other's results, and only the final state is judged, so that a second run
/// changes nothing.
pub fn run<'m>(annotations: &'m Annotations<'m>, rules: &[Rule], form: Form) -> Result<Outcome<'m>> {
    let module = annotations.module;
    let selector = Selector::new(annotations);
    let (mut drafts, ()) = parallel::join(
        module.as_bytes().len(),
        || Drafts::new(annotations, form),
        || module.prepare_descriptions(),
    );
    let mut outcome = Outcome::default();
    for rule in rules {
        let selected = selector.select(rule);
        outcome.misses.push(selected.as_ref().err().cloned());
        let Ok(mut selected) = selected else { continue };
        outcome.warnings.extend(selector.split_member(rule, &selected));
        narrow_parameters(annotations, &mut selected, rule.sets_memory());
        outcome.warnings.extend(likely_mistakes::only_parameters(module, rule, &selected));
        let edited = drafts.edit(rule, &selected)?;
        outcome.warnings.extend(rule.kernel.as_ref().and_then(|kernels| selector.sharing(kernels, &edited)));
        outcome.warnings.extend(selector.unreached(rule, &edited));
        outcome.warnings.extend(likely_mistakes::in_texts(rule));
    }
    for (target, draft) in drafts.by_target {
        let warnings = draft.warnings.iter().map(|warning| format!("{}: {warning}", module.title(target)));
        outcome.warnings.extend(warnings);
        outcome.wanted.extend(draft.carriers);
    }
    Ok(outcome)
}

/// What the rules so far have made of each target that they selected.
struct Drafts<'m> {
    annotations: &'m Annotations<'m>,
    form: Form,
    /// The annotated casts of each variable or access.
    casts: FxHashMap<Target, Vec<Annotated<'m>>>,
    by_target: BTreeMap<Target, Draft<'m>>,
}

impl<'m> Drafts<'m> {
    fn new(annotations: &'m Annotations<'m>, form: Form) -> Self {
        let mut casts = FxHashMap::<Target, Vec<Annotated>>::default();
        let cast = |&annotated: &Annotated<'m>| {
            Some((root(annotations, annotated.target), annotated))
                .filter(|(root, _)| *root != annotated.target)
        };
        for (root, annotated) in parallel::filter_map(&annotations.targets(), cast) {
            casts.entry(root).or_default().push(annotated);
        }
        Self { annotations, form, casts, by_target: BTreeMap::new() }
    }

    /// Carries out one rule, and returns the targets that it edited.
    fn edit(&mut self, rule: &Rule, selected: &Selection) -> Result<Vec<Target>> {
        let (sets_memory, added) = (rule.sets_memory(), rule.add.iter().map(|typed| Added::new(typed)));
        let added: Vec<_> = added.collect();
        let edit = |(place, targets): &(Place, Vec<Target>)| {
            let mut drafts: SmallVec<[_; 1]> =
                targets.iter().map(|&target| self.draft(*place, target)).collect();
            if drafts.len() > 1 && sets_memory && drafts.iter().any(Draft::is_property) {
                drafts.retain(|draft| draft.is_property());
            }
            for draft in &mut drafts {
                rule.remove.iter().for_each(|unwanted| draft.remove(unwanted));
                let outcome = added.iter().try_for_each(|added| draft.add(added));
                outcome.map_err(|error| error.at(self.annotations.module.title(draft.target())))?;
            }
            Ok(drafts)
        };
        let mut edited = Vec::new();
        for drafts in parallel::map(selected, edit) {
            for draft in drafts? {
                edited.push(draft.target());
                self.by_target.insert(draft.target(), draft);
            }
        }
        Ok(edited)
    }

    fn draft(&self, place: Place, target: Target) -> Draft<'m> {
        let target = root(self.annotations, target);
        self.by_target.get(&target).cloned().unwrap_or_else(|| {
            let casts = self.casts.get(&target).into_iter().flatten().copied();
            Draft::new(place, std::iter::once(self.annotations.on(target)).chain(casts), self.form)
        })
    }
}

/// The variable or access that `target` is a cast of. A cast of anything else stands alone, and so
/// does one that is itself the access to a global's first member.
fn root(annotations: &Annotations, target: Target) -> Target {
    let module = annotations.module;
    let id = module.without_casts(target.id);
    let stands_alone = id == target.id
        || matches!(module.place(target), Place::Value(_))
        || module.first_member_of_global(target.id).is_some();
    if stands_alone { target } else { Target { id, ..target } }
}

/// A parameter often has the name of the array passed to it, and a memory attribute means the
/// array. Other annotations go on a parameter's stack slot, where it has one.
fn narrow_parameters(annotations: &Annotations, selected: &mut Selection, sets_memory: bool) {
    let module = annotations.module;
    let is_parameter = |place: Place| module.kind(place) == TargetKind::Parameter;
    if sets_memory && !selected.iter().all(|&(place, _)| is_parameter(place)) {
        selected.retain(|&(place, _)| !is_parameter(place));
    }
    let key = |id| (module.function_index_of(id), module.variable_name(id));
    if selected.iter().any(|(place, _)| matches!(place, Place::Parameter(_))) {
        let slots = selected
            .iter()
            .filter_map(|&(place, _)| if let Place::Variable(id) = place { Some(key(id)) } else { None });
        let slots: rustc_hash::FxHashSet<_> = slots.collect();
        let is_covered =
            |id| slots.contains(&key(id)) && annotations.on(Target::from(id)).decorations.is_empty();
        selected.retain(|&(place, _)| !matches!(place, Place::Parameter(id) if is_covered(id)));
    }
}

pub mod public {
    pub use super::unmatched::Unmatched;
}
