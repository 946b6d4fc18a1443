//! `set`: runs rules over a module, and finds the strings that each target should have.

mod controls;
mod draft;
mod likely_mistakes;
mod memories;
mod reach;
pub mod rule;
mod rule_file;
mod typed_controls;
pub mod unmatched;

use crate::error::Result;
use crate::parallel;
use crate::translate::annotation::plan::Revision;
use crate::translate::annotation::{Annotated, Annotations, Form};
use crate::translate::module::decorations::Target;
use crate::translate::select::Selected;
use crate::translate::select::selector::{Miss, Selector};
use crate::translate::source::place::{Place, TargetKind};
use controls::{ControlDrafts, Remarks};
use draft::{Added, Carrier, Draft};
use memories::Destinations;
use rule::{Rule, Selects};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::collections::BTreeMap;

/// What a list of rules asks of one module.
pub struct Outcome<'m> {
    wanted: Vec<Carrier<'m>>,
    pub controls: ControlDrafts<'m>,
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
pub fn run<'m>(annotations: &'m Annotations<'m>, rules: &[Rule], form: Option<Form>) -> Result<Outcome<'m>> {
    let module = annotations.module;
    let selector = Selector::new(annotations);
    let (mut drafts, ()) = parallel::join(
        module.as_bytes().len(),
        || Drafts::new(annotations, form.unwrap_or(Form::Native)),
        || module.prepare_descriptions(),
    );
    let is_for_emulator = form.map_or_else(|| module.looks_like_emulation(), |form| form == Form::Strings);
    let mut controls = ControlDrafts::new(module, is_for_emulator);
    let (mut misses, mut warnings, mut wanted) = (Vec::new(), Vec::new(), Vec::new());
    for rule in rules {
        let remarks = match rule.selects {
            Selects::Loops => controls.edit_loops(&selector, rule)?,
            Selects::Kernels => controls.edit_kernels(&selector, rule)?,
            Selects::Variables | Selects::Functions => annotate(&mut drafts, &selector, rule)?,
        };
        misses.push(remarks.map(|remarks| warnings.extend(remarks)).err());
    }
    for (target, draft) in drafts.by_target {
        warnings.extend(draft.warnings.iter().map(|warning| format!("{}: {warning}", module.title(target))));
        wanted.extend(draft.carriers);
    }
    Ok(Outcome { wanted, controls, misses, warnings })
}

/// Carries out a rule for variables or functions.
fn annotate(drafts: &mut Drafts, selector: &Selector, rule: &Rule) -> Result<Remarks> {
    let annotations = drafts.annotations;
    let found = match select(annotations, selector, rule) {
        Ok(found) => found,
        Err(miss) => return Ok(Err(miss)),
    };
    let added: Vec<_> = rule.add.iter().map(|typed| Added::new(typed)).collect();
    let (attributes, others) = added.iter().partition(|added| added.is_memory());
    let mut edited = drafts.edit(rule, added.iter().collect(), &found.direct)?;
    edited.extend(drafts.edit(rule, others, &found.handles)?);
    drafts.edit(rule, attributes, &found.memories)?;

    let mut warnings = found.warnings;
    warnings.extend(reach::partly_edited(annotations, &found.direct));
    if found.handles.is_empty() {
        warnings.extend(likely_mistakes::only_parameters(annotations.module, rule, &found.direct));
    }
    if rule.kernel.is_some() || rule.inside.is_some() || rule.selects == Selects::Functions {
        let functions: Vec<_> = edited.iter().flat_map(|target| selector.functions_with(target.id)).collect();
        warnings
            .extend(rule.kernel.as_ref().and_then(|kernels| reach::sharing(selector, kernels, &functions)));
        warnings.extend(reach::unreached(selector, rule, &functions));
    }
    warnings.extend(likely_mistakes::in_texts(rule));
    Ok(Ok(warnings))
}

fn select(
    annotations: &Annotations,
    selector: &Selector,
    rule: &Rule,
) -> std::result::Result<Destinations, Miss> {
    let mut selection = match rule.selects {
        Selects::Functions => selector.functions(&rule.name, rule.scope())?,
        _ => selector.variables(&rule.name, rule.scope())?,
    };
    narrow_parameters(annotations, &mut selection, rule.sets_memory());
    memories::destinations(annotations, selector, rule, selection)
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
    fn edit(&mut self, rule: &Rule, added: Vec<&Added>, selected: &[Selected]) -> Result<Vec<Target>> {
        let sets_memory = rule.sets_memory();
        let edit = |Selected { place, targets, .. }: &Selected| {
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
        || module.member_of_cast(target.id).is_some();
    if stands_alone { target } else { Target { id, ..target } }
}

/// A parameter often has the name of the array passed to it, and a memory attribute means the
/// array. Other annotations go on a parameter's stack slot, where it has one.
fn narrow_parameters(annotations: &Annotations, selection: &mut Vec<Selected>, sets_memory: bool) {
    let module = annotations.module;
    let is_parameter = |selected: &Selected| module.kind(selected.place) == TargetKind::Parameter;
    if sets_memory && !selection.iter().all(is_parameter) {
        selection.retain(|selected| !is_parameter(selected));
    }
    let key = |id| (module.function_index_of(id), module.variable_name(id));
    if selection.iter().any(|selected| matches!(selected.place, Place::Parameter(_))) {
        let slots = selection.iter().filter_map(|selected| match selected.place {
            Place::Variable(id) => Some(key(id)),
            _ => None,
        });
        let slots: rustc_hash::FxHashSet<_> = slots.collect();
        let is_covered =
            |id| slots.contains(&key(id)) && annotations.on(Target::from(id)).decorations.is_empty();
        selection.retain(|selected| !matches!(selected.place, Place::Parameter(id) if is_covered(id)));
    }
}
