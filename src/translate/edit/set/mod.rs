//! `set`: runs rules over a module, and finds the strings that each target should have.

mod controls;
mod draft;
mod memories;
mod reach;
pub mod rule;
mod rule_file;
mod typed_controls;
pub mod unmatched;

use super::judge::{self, Judge, Objection};
use super::lookalike::{self, Meant};
use super::{EditOptions, revise};
use crate::error::Result;
use crate::escape::printable;
use crate::parallel;
use crate::translate::annotation::editor::{Edited, Editor};
use crate::translate::annotation::{Annotated, Annotations, Form, operands, text};
use crate::translate::diff::Change;
use crate::translate::module::debug_sets::DebugSet;
use crate::translate::module::decorations::Target;
use crate::translate::select::Selected;
use crate::translate::select::selector::{Miss, Selector};
use crate::translate::source::Module;
use crate::translate::source::place::{Place, TargetKind};
use controls::ControlDrafts;
use draft::{Added, Carrier, Draft};
use memories::{Destinations, SharedTypes};
use rule::{Rule, Selects};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::collections::BTreeMap;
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
        judge
            .hear(slip_in_removal(unwanted).filter(|_| !selection().any(|it| drafts.holds(it, unwanted))))?;
    }
    let added: Vec<_> = rule.add.iter().map(|typed| Added::new(typed)).collect();
    let (attributes, others) = added.iter().partition(|added| added.is_memory());
    let mut edited = drafts.edit(rule, added.iter().collect(), &found.direct)?;
    edited.extend(drafts.edit(rule, others, &found.handles)?);
    drafts.edit(rule, attributes, &found.memories)?;
    shared.note(rule, &found);

    let partial =
        |selected| reach::partial_member(annotations, selected).filter(|_| drafts.has_changed(selected));
    judge.hear(found.direct.iter().chain(&found.handles).find_map(partial))?;
    let mut holders: Vec<_> =
        edited.iter().filter_map(|it| annotations.module.function_index_of(it.id)).collect();
    holders.sort_unstable();
    holders.dedup();
    judge.hear(
        reach::unreached(selector, rule, &holders).filter(|_| selection().any(|it| drafts.has_changed(it))),
    )?;
    if let Some(kernels) = &rule.kernel {
        let users: Vec<_> = edited.iter().flat_map(|target| selector.functions_with(target.id)).collect();
        judge.warnings.extend(reach::sharing(selector, kernels, &users));
    }
    judge.warnings.extend(found.warnings);
    Ok(Ok(None))
}

/// Objects to `numbank` or `unroll`, which would take nothing away unless a text is spelt just so.
fn slip_in_removal(unwanted: &str) -> Option<Objection> {
    let unwanted = unwanted.trim();
    let is_bare_key = !unwanted.starts_with('{') && !unwanted.contains(' ');
    let braced = if is_bare_key { format!("{{{unwanted}}}") } else { unwanted.to_owned() };
    let (groups, rest) = text::leading_groups(braced.as_bytes());
    let is_known = |group: &text::Group| group.key.is_some() || group.number().is_some();
    if rest.is_empty() && text::groups(&operands::tidy(&groups)).is_some_and(|all| all.iter().all(is_known)) {
        return None;
    }
    let (code, remedy) = match lookalike::meant(&braced)? {
        Meant::Attribute(spelt) => (
            judge::MISSPELT,
            format!("remove one key at a time; did you mean `{}`?", spelt.replace(":VALUE", "")),
        ),
        Meant::Control(name) => {
            (judge::MISPLACED_CONTROL, format!("it is {}", lookalike::home_of_control(&name)))
        }
        Meant::Cpp => (judge::MISSPELT, "give the key alone, as in `numbanks`".to_owned()),
    };
    Some(Objection::new(
        code,
        format!("`{}` is neither a key nor a text here, so nothing would be removed", printable(unwanted)),
        remedy,
    ))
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
                rule.remove.iter().for_each(|unwanted| _ = draft.remove(unwanted));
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

    /// Whether the rules so far have changed any of its targets.
    fn has_changed(&self, selected: &Selected) -> bool {
        let draft = |&target| self.by_target.get(&root(self.annotations, target));
        selected.targets.iter().filter_map(draft).any(Draft::has_changed)
    }

    fn holds(&self, selected: &Selected, unwanted: &str) -> bool {
        selected.targets.iter().any(|&target| self.draft(selected.place, target).remove(unwanted))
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
