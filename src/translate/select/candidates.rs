//! Everything that a variable's name can select, annotated or not.

use super::members;
use crate::parallel;
use crate::translate::annotation::Annotations;
use crate::translate::module::Function;
use crate::translate::module::decorations::Target;
use crate::translate::source::Module;
use crate::translate::source::place::Place;
use smallvec::SmallVec;
use smol_str::SmolStr;

pub struct Candidate {
    pub name: Option<SmolStr>,
    pub whole: Selected,
}

impl std::ops::Deref for Candidate {
    type Target = Selected;

    fn deref(&self) -> &Selected {
        &self.whole
    }
}

/// A variable, a parameter, a struct member or a function, with the targets that carry its annotations.
#[derive(Clone)]
pub struct Selected {
    pub place: Place,
    /// One for a variable. For a member, each access.
    pub targets: SmallVec<[Target; 1]>,
    /// The accesses to a member that have no pointer of their own to annotate.
    pub folded_away: usize,
}

impl Selected {
    pub fn new(place: Place, targets: impl IntoIterator<Item = Target>) -> Self {
        Self { place, targets: targets.into_iter().collect(), folded_away: 0 }
    }
}

/// Globals, then locals, then members.
pub fn all(annotations: &Annotations) -> Vec<Candidate> {
    let mut all = declared(annotations.module);
    all.extend(members::find(annotations).candidates);
    all
}

/// Globals, then locals.
pub(super) fn declared(module: &Module) -> Vec<Candidate> {
    let mut all = declared_in(module, None);
    all.extend(parallel::flat_chunks(module.functions(), |run| {
        run.iter().flat_map(|function| declared_in(module, Some(function))).collect()
    }));
    all
}

/// The variables and named parameters of a function, or with `None` the globals.
fn declared_in(module: &Module, function: Option<&Function>) -> Vec<Candidate> {
    let candidate = |id, place| Candidate {
        name: module.variable_name(id),
        whole: Selected::new(place, [Target::from(id)]),
    };
    let mut found: Vec<_> =
        module.variables_of(function).map(|id| candidate(id, Place::Variable(id))).collect();
    for id in function.into_iter().flat_map(|function| module.parameters(function)) {
        let place = if module.is_return_slot(id) { Place::Variable(id) } else { Place::Parameter(id) };
        found.extend(Some(candidate(id, place)).filter(|parameter| parameter.name.is_some()));
    }
    found
}
