//! The names of variables and parameters, in the order in which namesakes are numbered.

use super::scopes::{NO_NAME, Scope, StableName, outline};
use super::sections::Subject;
use crate::translate::module::Function;
use crate::translate::source::Module;
use crate::translate::source::place::{Place, TargetKind};
use crate::translate::words::Id;
use rustc_hash::FxHashSet;
use smol_str::{SmolStr, format_smolstr};

pub struct Named {
    pub id: Id,
    pub subject: Subject,
    pub name: SmolStr,
}

pub fn in_scope(module: &Module, scope: &Scope) -> Vec<Named> {
    let mut named = Vec::new();
    scope.functions.iter().for_each(|(function, _)| add_locals(module, function, &mut named));
    named
}

fn add_locals(module: &Module, function: &Function, named: &mut Vec<Named>) {
    let mut earlier = FxHashSet::default();
    let mut add = |id: Id, is_parameter: bool| {
        let name = match module.variable_name(id) {
            Some(name) if module.is_declared(id) => name,
            Some(name) => without_clash_number(name, &mut earlier),
            None if is_parameter => NO_NAME.into(),
            None => by_shape(module, id),
        };
        named.push(Named {
            id,
            subject: if is_parameter { Subject::Parameter } else { Subject::Variable },
            name,
        });
    };
    // The compiler annotates the slot that holds an argument, so slots come first.
    for id in module.variables_of(Some(function)) {
        add(id, module.kind(Place::Variable(id)) == TargetKind::Parameter);
    }
    module.parameters(function).for_each(|id| add(id, !module.is_return_slot(id)));
}

/// Without debug information a function's second `tile` is `tile17`, with a number that any code
/// before it changes.
fn without_clash_number(name: SmolStr, earlier: &mut FxHashSet<SmolStr>) -> SmolStr {
    let letters = name.trim_end_matches(|c: char| c.is_ascii_digit()).len();
    let first = (letters..name.len()).rev().find_map(|length| earlier.get(&name[..length])).cloned();
    first.unwrap_or_else(|| {
        earlier.insert(name.clone());
        name
    })
}

/// Only another variable of the same shape can then take its number.
fn by_shape(module: &Module, id: Id) -> SmolStr {
    let shape = module.derived_shape(Place::Variable(id));
    shape.map_or(NO_NAME.into(), |shape| format_smolstr!("{NO_NAME}[{shape}]"))
}

/// These globals, and all that could be their namesakes.
pub fn globals_like<'i>(module: &Module, globals: impl Iterator<Item = &'i Id>) -> Vec<Named> {
    let outline_of = |id: Id| module.symbol(id).map(outline);
    let outlines: FxHashSet<_> = globals.map(|&id| outline_of(id)).collect();
    let alike = module.variables_of(None).filter(|&id| outlines.contains(&outline_of(id)));
    let mut named: Vec<_> = alike.map(|id| (global_name(module, id), id)).collect();
    named.sort_by(|(a, _), (b, _)| a.numbers.cmp(&b.numbers));
    named
        .into_iter()
        .map(|(name, id)| Named { id, subject: Subject::Variable, name: name.text.into() })
        .collect()
}

/// Its symbol has the scopes that its declared name lacks.
fn global_name(module: &Module, id: Id) -> StableName {
    match module.symbol(id) {
        Some(symbol) => StableName::of_symbol(symbol),
        None => StableName::of(&module.variable_name(id).unwrap_or_else(|| by_shape(module, id))),
    }
}
