//! `set`: runs rules over a module, and finds the strings that each target should have.

mod controls;
mod draft;
mod drafts;
mod memories;
mod reach;
pub mod rule;
mod rule_file;
mod typed_controls;
pub mod unmatched;

pub use reach::{has_stray_sizeinfo, partial_member};

use super::judge::{self, Judge, Objection};
use super::{EditOptions, lookalike, revise};
use crate::error::Result;
use crate::parallel;
use crate::translate::annotation::editor::{Edited, Editor};
use crate::translate::annotation::{Annotations, Form};
use crate::translate::diff::Change;
use crate::translate::module::debug_sets::DebugSet;
use crate::translate::module::decorations::Target;
use crate::translate::select::Selected;
use crate::translate::select::selector::{Miss, Selector};
use crate::translate::source::Module;
use crate::translate::source::place::{Place, TargetKind};
use controls::ControlDrafts;
use draft::{Added, Carrier};
use drafts::Drafts;
use memories::{Destinations, SharedTypes};
use rule::{Rule, Selects};
use std::cell::LazyCell;
use unmatched::{Match, Matches};

/// Rules see each other's results, and only the final state is judged, so that a second run
/// changes nothing. `usual_form` is for when nothing else gives one.
pub fn run(
    module: &Module,
    matches: &mut Matches,
    options: &EditOptions,
    usual_form: Form,
) -> Result<(Edited, Vec<Change>)> {
    let annotations = &Annotations::of(module);
    let stored_form = annotations.form();
    let form = stored_form.or(options.form).unwrap_or(usual_form);
    let selector = Selector::new(annotations);
    let (mut drafts, ()) = parallel::join(
        module.as_bytes().len(),
        || Drafts::new(annotations, form),
        || module.prepare_descriptions(),
    );
    let mut controls = ControlDrafts::new(module, is_for_emulator(module, stored_form, options.form));
    let (mut judge, mut shared) = (Judge::new(&options.allow), SharedTypes::default());
    for (index, rule) in matches.rules().iter().enumerate() {
        let found = match rule.selects {
            Selects::Loops => controls.edit_loops(&selector, rule, &mut judge),
            Selects::Kernels => controls.edit_kernels(&selector, rule, &mut judge),
            Selects::Variables | Selects::Functions => {
                annotate(&mut drafts, &mut shared, &selector, rule, &mut judge)
            }
        };
        found.and_then(|found| matches.note(index, found)).map_err(|error| rule.blame(error))?;
    }
    judge.hear(shared.objections(module, |memory| drafts.has_changed(memory)))?;
    judge.hear(drafts.by_target.values().filter_map(|draft| {
        let remedy = "give one too, as in `{sizeinfo:4,64}` for `int[64]`";
        let objection = Objection::new(judge::UNKNOWN_SIZEINFO, draft.size_doubt?, remedy);
        draft.has_changed().then(|| objection.at(module.title(draft.target())))
    }))?;

    let mut editor = Editor::new(module);
    let control_changes = controls.write(&mut editor.patch, options.has_host, &mut judge)?;
    let wanted: Vec<_> = drafts.by_target.into_values().flat_map(|draft| draft.carriers).collect();
    let revisions = parallel::filter_map(&wanted, Carrier::revision);
    let (edited, mut changes) = revise::revise(module, editor, &revisions, form, judge)?;
    changes.extend(control_changes);
    Ok((edited, changes))
}

/// Strings alone do not show it: an object for hardware can hold them too.
fn is_for_emulator(module: &Module, stored: Option<Form>, asked: Option<Form>) -> bool {
    match (stored, asked) {
        (Some(Form::Native), _) => false,
        (_, Some(asked)) => asked == Form::Strings,
        (Some(Form::Strings), None) => {
            module.index.debug_sets.iter().all(|&(_, set)| set != DebugSet::OpenCl)
        }
        (None, None) => module.looks_like_emulation(),
    }
}

/// Carries out a rule for variables or functions.
fn annotate<'r>(
    drafts: &mut Drafts,
    shared: &mut SharedTypes<'r>,
    selector: &Selector,
    rule: &'r Rule,
    judge: &mut Judge,
) -> Result<Match> {
    let annotations = drafts.annotations;
    let found = match select(annotations, selector, rule) {
        Ok(found) => found,
        Err(miss) => return Ok(Err(miss)),
    };
    let selection = || found.direct.iter().chain(&found.handles).chain(&found.memories);
    for unwanted in &rule.remove {
        if let Some(slip) = lookalike::in_removal(unwanted)
            && !selection().any(|it| drafts.holds(it, unwanted))
        {
            judge.hear(Some(slip))?;
        }
    }
    let added: Vec<_> = rule.add.iter().map(|typed| Added::new(typed)).collect();
    let (attributes, others) = added.iter().partition(|added| added.is_memory());
    let mut edited = drafts.edit(rule, added.iter().collect(), &found.direct)?;
    edited.extend(drafts.edit(rule, others, &found.handles)?);
    drafts.edit(rule, attributes, &found.memories)?;
    shared.note(rule, &found);

    let has_strays = LazyCell::new(|| reach::has_stray_sizeinfo(annotations));
    let partial = |selected| {
        let objection = reach::partial_member(annotations, selected, || *has_strays)?;
        drafts.has_changed(selected).then_some(objection)
    };
    judge.hear(found.direct.iter().chain(&found.handles).find_map(partial))?;
    let mut holders: Vec<_> =
        edited.iter().filter_map(|it| annotations.module.function_index_of(it.id)).collect();
    holders.sort_unstable();
    holders.dedup();
    if let Some(objection) = reach::unreached(selector, rule, &holders)
        && selection().any(|it| drafts.has_changed(it))
    {
        judge.hear(Some(objection))?;
    }
    if let Some(kernels) = &rule.kernel {
        let users: Vec<_> = edited.iter().flat_map(|target| selector.functions_with(target.id)).collect();
        judge.warnings.extend(reach::sharing(selector, kernels, &users));
    }
    judge.warnings.extend(found.warnings);
    Ok(Ok(None))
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
