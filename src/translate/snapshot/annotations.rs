//! The lines for annotations.

use super::members::Members;
use super::scopes::{NO_NAME, Scope, StableName};
use super::sections::{Heading, Line, Namesakes, Rank, Sections, Subject};
use super::variables;
use crate::escape::{printable, quoted};
use crate::translate::annotation::Annotations;
use crate::translate::diff::meaning::Meaning;
use crate::translate::diff::{Side, as_declared, sides_of};
use crate::translate::source::Module;
use crate::translate::source::place::{Place, Storage};
use crate::translate::words::Id;
use rustc_hash::FxHashMap;
use std::cell::LazyCell;

/// What the annotations of a module say, sorted by where their targets are.
pub struct Sorted<'m> {
    module: &'m Module<'m>,
    /// By the position of their function, or `None`.
    holders: FxHashMap<Option<usize>, Held>,
    members: Members,
}

/// The annotated things of one function, or those outside all functions.
#[derive(Default)]
struct Held {
    /// Variables, parameters and the function itself.
    declared: FxHashMap<Id, Meaning>,
    /// Values and types.
    others: Vec<(Place, Id, Meaning)>,
}

impl<'m> Sorted<'m> {
    pub fn of(module: &'m Module<'m>) -> Self {
        let mut sorted = Self { module, holders: FxHashMap::default(), members: Members::default() };
        let references = LazyCell::new(|| module.work_group_references());
        for annotated in Annotations::of(module).targets() {
            for mut side in sides_of(module, &annotated).flat_map(as_declared) {
                // The source knows a work-group memory only by the local that refers to it.
                if let Place::Variable(id) = side.place
                    && module.function_of(id).is_none()
                    && module.storage(id) == Storage::WorkGroup
                    && let Some(&reference) = references.get(&id)
                {
                    side.place = Place::Variable(reference);
                }
                sorted.add(side);
            }
        }
        sorted
    }

    fn add(&mut self, Side { module, target, place, meaning }: Side) {
        match place {
            Place::Member(member) => self.members.add(module, member, target, meaning),
            Place::Variable(id) | Place::Parameter(id) | Place::Function(id) => {
                let held = self.holders.entry(module.function_index_of(id)).or_default();
                let known = held.declared.entry(id).or_default();
                *known = std::mem::take(known).plus(meaning);
            }
            Place::Type(id) | Place::Value(id) => {
                self.holders
                    .entry(module.function_index_of(id))
                    .or_default()
                    .others
                    .push((place, id, meaning));
            }
        }
    }

    pub fn functions(&self) -> impl Iterator<Item = usize> {
        self.holders.keys().flatten().copied()
    }

    pub fn add_lines_in(&mut self, scope: &Scope, lines: &mut Vec<Line>) {
        let module = self.module;
        let mut declared = FxHashMap::default();
        let mut roles = Namesakes::new();
        for &(function, role) in &scope.functions {
            let rank = roles.next(role);
            let Some(mut held) = self.holders.remove(&Some(function.position as usize)) else { continue };
            if let Some(meaning) = held.declared.remove(&function.id) {
                lines.push(Line { subject: role, name: String::new(), rank, says: spelled(&meaning) });
            }
            declared.extend(held.declared);
            add_others(module, held.others, lines);
        }
        if !declared.is_empty() {
            add_variables(module, variables::in_scope(module, scope), declared, lines);
        }
    }

    /// For all that is in no function.
    pub fn add_other_lines(mut self, sections: &mut Sections) {
        let module = self.module;
        if let Some(held) = self.holders.remove(&None) {
            let lines = sections.under(Heading::Globals);
            add_variables(
                module,
                variables::globals_like(module, held.declared.keys()),
                held.declared,
                lines,
            );
            add_others(module, held.others, lines);
        }
        self.members.add_lines(module, sections.under(Heading::Members));
    }
}

fn add_variables(
    module: &Module,
    variables: Vec<variables::Named>,
    mut meanings: FxHashMap<Id, Meaning>,
    lines: &mut Vec<Line>,
) {
    let mut namesakes = Namesakes::new();
    for variable in &variables {
        let rank = namesakes.next((variable.subject, &variable.name));
        if let Some(meaning) = meanings.remove(&variable.id) {
            let name = variable.name.to_string();
            lines.push(Line { subject: variable.subject, name, rank, says: spelled(&meaning) });
        }
    }
    // Only a damaged module declares one where none belongs.
    let misplaced = meanings.into_iter().map(|(id, meaning)| (Place::Value(id), id, meaning));
    add_others(module, misplaced.collect(), lines);
}

/// A value's own name is the compiler's, and numbered, so it goes by the variable that it comes from.
fn add_others(module: &Module, mut others: Vec<(Place, Id, Meaning)>, lines: &mut Vec<Line>) {
    others.sort_by_key(|&(_, id, _)| (module.index.definitions.get(id), id));
    for (place, id, meaning) in others {
        let (subject, name, rank) = match place {
            Place::Type(_) => (Subject::Type, module.type_name(id), Rank::Unordered),
            _ => (Subject::Value, module.origin_name(id), Rank::Ordered(lines.len())),
        };
        let name = StableName::of(name.as_deref().unwrap_or(NO_NAME)).text;
        lines.push(Line { subject, name, rank, says: spelled(&meaning) });
    }
}

/// The attributes in the compiler's order, and then each text in quotes.
pub fn spelled(meaning: &Meaning) -> String {
    let mut text = String::with_capacity(64);
    for (key, value) in meaning.facts() {
        match key {
            Some(key) if value.is_empty() => text.extend(["{", &printable(key), "}"]),
            Some(key) => text.extend(["{", &printable(key), ":", &printable(value), "}"]),
            None => text.extend([if text.is_empty() { "" } else { " " }, &quoted(value)]),
        }
    }
    text
}
