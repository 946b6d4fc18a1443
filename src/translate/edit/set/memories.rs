//! From the variable that a rule names to the memory that its attributes are meant for.

use super::rule::Rule;
use crate::escape::printable;
use crate::translate::annotation::table::Family;
use crate::translate::annotation::{Annotations, LowerOptions};
use crate::translate::edit::judge::{self, Objection};
use crate::translate::module::decorations::Target;
use crate::translate::select::Selected;
use crate::translate::select::selector::{Miss, Selector};
use crate::translate::source::Module;
use crate::translate::source::place::{Place, TargetKind};
use rustc_hash::{FxHashMap, FxHashSet};

/// A selection, by where each part of a rule goes.
#[derive(Default)]
pub struct Destinations {
    /// What takes the whole rule.
    pub direct: Vec<Selected>,
    /// What only stands for a memory, and takes all but the memory attributes.
    pub handles: Vec<Selected>,
    /// The memories that those stand for.
    pub memories: Vec<Selected>,
    pub warnings: Vec<String>,
}

enum Holds {
    Itself,
    Memory(Selected),
    /// With what it is instead.
    NoMemory(&'static str),
}

pub fn destinations(
    annotations: &Annotations,
    selector: &Selector,
    rule: &Rule,
    selection: Vec<Selected>,
) -> Result<Destinations, Miss> {
    let sets_memory = rule.sets_memory();
    let mut found = Destinations::default();
    if !sets_memory && rule.remove.is_empty() {
        return Ok(Destinations { direct: selection, ..found });
    }
    let mut passed_by = None;
    let mut seen = FxHashSet::default();
    for selected in selection {
        match holds(annotations, selector, &selected) {
            Holds::Memory(memory) => {
                found.memories.extend(seen.insert(memory.place).then_some(memory));
                found.handles.push(selected);
            }
            // An id is taken at its word.
            Holds::NoMemory(reason) if sets_memory && rule.name.target().is_none() => {
                passed_by = Some(reason)
            }
            _ => found.direct.push(selected),
        }
    }
    if let Some(reason) = passed_by
        && found.direct.is_empty()
        && found.memories.is_empty()
    {
        return Err(format!("`{}` is {reason}", printable(&rule.name.typed)));
    }
    let is_bare_wrapper = |selected: &&Selected| annotations.module.wrapped_memory(selected.place).is_some();
    if sets_memory && let Some(wrapper) = found.direct.iter().find(is_bare_wrapper) {
        found.warnings.push(format!(
            "{} has no properties in this module, so it gets plain attributes",
            annotations.module.title(wrapper.targets[0])
        ));
    }
    Ok(found)
}

fn has_attributes(annotations: &Annotations, selected: &Selected) -> bool {
    selected.targets.iter().any(|&target| {
        let annotated = annotations.on(target);
        let strings = annotated.lower(LowerOptions::STORED);
        strings.iter().any(|string| annotated.family(string) == Some(Family::Memory))
    })
}

fn holds(annotations: &Annotations, selector: &Selector, selected: &Selected) -> Holds {
    let module = annotations.module;
    let Some(own_type) = module.memory_type(selected.place) else { return Holds::Itself };
    let wrapped = module.wrapped_memory(selected.place).and_then(|member| selector.member(member));
    if let Some(memory) = wrapped.filter(|memory| has_attributes(annotations, memory)) {
        return Holds::Memory(memory.clone());
    }
    let other = match (selected.place, module.why_no_memory(own_type)) {
        _ if module.kind(selected.place) == TargetKind::Parameter => return Holds::Itself,
        (_, Some(reason)) => Holds::NoMemory(reason),
        (Place::Variable(id), _) if module.holds_address(id) => match module.work_group_referent(id) {
            Some(memory) => Holds::Memory(Selected::new(Place::Variable(memory), [memory.into()])),
            None if module.is_reference(id) => Holds::NoMemory(
                "a reference, and an attribute on it would not reach the memory; select what it refers to",
            ),
            None => return Holds::Itself,
        },
        _ => return Holds::Itself,
    };
    // Then the source has put attributes just there.
    if has_attributes(annotations, selected) { Holds::Itself } else { other }
}

/// All that is declared with one `fpga_mem` type shares its properties, so the rules must ask the same
/// of each. This keeps what they have asked.
#[derive(Default)]
pub struct SharedTypes<'r> {
    /// The memory inside each type that was edited.
    memories: Vec<Selected>,
    asked: FxHashMap<Place, Vec<&'r Rule>>,
}

impl<'r> SharedTypes<'r> {
    pub fn note(&mut self, rule: &'r Rule, found: &Destinations) {
        if rule.sets_memory() || rule.removes_memory() {
            self.memories.extend_from_slice(&found.memories);
            found.handles.iter().for_each(|handle| self.asked.entry(handle.place).or_default().push(rule));
        }
    }

    pub fn objections(&self, module: &Module, has_changed: impl Fn(&Selected) -> bool) -> Vec<Objection> {
        let asked_of = |target: &Target| {
            let rules = self.asked.get(&module.place(*target)).into_iter().flatten();
            let mut edits: Vec<_> = rules.map(|rule| (&rule.remove, &rule.add)).collect();
            edits.dedup();
            edits
        };
        let objection = |memory: &Selected| {
            let Place::Member(member) = memory.place else { return None };
            let declared = module.declared_with_wrapper(member);
            let edited = declared.iter().find(|target| !asked_of(target).is_empty())?;
            let other = declared.iter().find(|target| asked_of(target) != asked_of(edited))?;
            let names = module.describe(memory.place, memory.targets.first()?.id).name?;
            let [edited, other] = [edited, other].map(|&target| module.title(target));
            Some(Objection::new(
                judge::SHARED_TYPE,
                format!(
                    "{other} has the same type as {edited} and shares its properties, so both would change"
                ),
                format!(
                    "select them together, as `{}`, or change one's type in the source",
                    printable(&*names)
                ),
            ))
        };
        let mut seen = FxHashSet::default();
        self.memories
            .iter()
            .filter(|it| seen.insert(it.place) && has_changed(it))
            .filter_map(objection)
            .collect()
    }
}
