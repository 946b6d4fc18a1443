//! `set`: runs rules over a module, and finds the strings that each target should have.

mod candidates;
mod draft;
pub mod rule;
mod rule_file;
mod select;

use super::check::nearest_key;
use crate::annotation::plan::Wanted;
use crate::annotation::table::{Family, Key};
use crate::annotation::{Annotated, Annotations, Form, text};
use crate::error::Result;
use crate::escape::printable;
use crate::module::decorations::Target;
use crate::module::place::{Place, TargetKind};
use draft::{Carrier, Draft};
use rule::{Rule, Selects};
use rustc_hash::FxHashMap;
use select::Selector;
use std::collections::BTreeMap;

/// What a list of rules asks of one module.
#[derive(Default)]
pub struct Outcome<'m> {
    pub wanted: Vec<(Annotated<'m>, Vec<Wanted<'m>>)>,
    /// For each rule, why it matched nothing here.
    pub misses: Vec<Option<String>>,
    pub warnings: Vec<String>,
}

/// Rules see each other's results, and only the final state is judged, so that a second run
/// changes nothing.
pub fn run<'m>(annotations: &'m Annotations<'m>, rules: &[Rule], form: Form) -> Result<Outcome<'m>> {
    let module = annotations.module;
    let selector = Selector::new(annotations);
    let mut casts = FxHashMap::<Target, Vec<Annotated>>::default();
    for annotated in annotations.targets() {
        let root = root(annotations, annotated.target);
        if root != annotated.target {
            casts.entry(root).or_default().push(annotated);
        }
    }
    let mut drafts = BTreeMap::<Target, Draft>::new();
    let mut outcome = Outcome::default();
    for rule in rules {
        let selected = selector.select(rule);
        outcome.misses.push(selected.as_ref().err().cloned());
        let Ok(mut selected) = selected else { continue };
        outcome.warnings.extend(selector.split_member(rule, &selected));
        let sets_memory = sets_memory(rule);
        narrow_parameters(annotations, &mut selected, sets_memory);
        if sets_memory && selected.iter().all(|&(place, _)| module.kind(place) == TargetKind::Parameter) {
            let name = printable(&rule.name.typed);
            outcome
                .warnings
                .push(format!("`{name}` is a parameter, where the compiler would drop a memory attribute"));
        }
        let mut edited = Vec::new();
        for (place, mut targets) in selected {
            for target in &mut targets {
                *target = root(annotations, *target);
                let carriers = [annotations.on(*target)]
                    .into_iter()
                    .chain(casts.get(target).into_iter().flatten().copied());
                drafts.entry(*target).or_insert_with(|| Draft::new(place, carriers, form));
            }
            // A property such as `fpga_mem` annotates one access only, and without a sizeinfo.
            let is_property = |target: &Target| {
                drafts[target]
                    .has(|g| text::find(g, Key::Memory).is_some() && text::find(g, Key::Sizeinfo).is_none())
            };
            if targets.len() > 1 && sets_memory && targets.iter().any(is_property) {
                targets.retain(is_property);
            }
            for &target in &targets {
                let Some(draft) = drafts.get_mut(&target) else { continue };
                rule.remove.iter().for_each(|unwanted| draft.remove(unwanted));
                rule.add
                    .iter()
                    .try_for_each(|text| draft.add(text))
                    .map_err(|error| error.at(module.title(target)))?;
            }
            edited.extend(targets);
        }
        outcome.warnings.extend(rule.kernel.as_ref().and_then(|kernels| selector.sharing(kernels, &edited)));
        outcome.warnings.extend(rule.remove.iter().filter_map(|unwanted| misspelt(unwanted)));
        let on_variables = rule.add.iter().filter(|_| rule.selects == Selects::Variables);
        outcome.warnings.extend(on_variables.filter_map(|text| meant_as_attribute(text)));
    }
    for (target, draft) in drafts {
        outcome
            .warnings
            .extend(draft.warnings.iter().map(|warning| format!("{}: {warning}", module.title(target))));
        outcome.wanted.extend(
            draft.carriers.into_iter().filter(Carrier::has_changed).map(|c| (c.annotated, c.strings)),
        );
    }
    Ok(outcome)
}

/// The variable or access that `target` is a cast of. A cast of anything else stands alone.
fn root(annotations: &Annotations, target: Target) -> Target {
    let id = annotations.module.without_casts(target.id);
    match id == target.id || matches!(annotations.module.place(target), Place::Value(_)) {
        true => target,
        false => Target { id, ..target },
    }
}

fn sets_memory(rule: &Rule) -> bool {
    let has_memory_key =
        |groups: text::Groups| groups.iter().any(|group| group.family() == Some(Family::Memory));
    rule.add.iter().any(|typed| text::groups(&draft::as_stored(typed)).is_some_and(has_memory_key))
}

/// A parameter often has the name of the array passed to it, and a memory attribute means the
/// array. Other annotations go on a parameter's stack slot, where it has one.
fn narrow_parameters(annotations: &Annotations, selected: &mut Vec<(Place, Vec<Target>)>, sets_memory: bool) {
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

fn misspelt(unwanted: &str) -> Option<String> {
    let name = unwanted.trim().trim_start_matches('{').split([':', '}']).next()?.trim();
    let key = nearest_key(name.as_bytes()).filter(|key| !key.name().eq_ignore_ascii_case(name))?;
    Some(format!(
        "`{}` is not a key, so only a text equal to it is removed; did you mean `{}`?",
        printable(unwanted),
        key.name()
    ))
}

/// Free text such as `numbanks=8`, or what a shell leaves of an unquoted `{bank_bits:2,1}`.
fn meant_as_attribute(typed: &str) -> Option<String> {
    let words = typed.trim_start_matches(['{', '[', ' ']).trim_start_matches("intel::");
    let name = words.split([':', '=', '(', ']', '}']).next().filter(|name| name.len() < words.len())?;
    let key = nearest_key(name.trim().as_bytes()).filter(|_| !text::is_groups(&draft::as_stored(typed)))?;
    let (typed, key) = (printable(typed), key.name());
    Some(format!(
        "`{typed}` is added as free text; an attribute is written '{{{key}:VALUE}}', with nothing between groups"
    ))
}
