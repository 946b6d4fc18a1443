//! The drafts of all the targets that rules have selected in one module.

use super::draft::{Added, Draft};
use super::rule::Rule;
use crate::error::Result;
use crate::parallel;
use crate::translate::annotation::{Annotated, Annotations, Form};
use crate::translate::module::decorations::Target;
use crate::translate::select::Selected;
use crate::translate::source::place::Place;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::collections::BTreeMap;

/// What the rules so far have made of each target that they selected.
pub struct Drafts<'m> {
    pub annotations: &'m Annotations<'m>,
    form: Form,
    /// The annotated casts of each variable or access.
    casts: FxHashMap<Target, Vec<Annotated<'m>>>,
    pub by_target: BTreeMap<Target, Draft<'m>>,
}

impl<'m> Drafts<'m> {
    pub fn new(annotations: &'m Annotations<'m>, form: Form) -> Self {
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
    pub fn edit(&mut self, rule: &Rule, added: Vec<&Added>, selected: &[Selected]) -> Result<Vec<Target>> {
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
    pub fn has_changed(&self, selected: &Selected) -> bool {
        let draft = |&target| self.by_target.get(&root(self.annotations, target));
        selected.targets.iter().filter_map(draft).any(Draft::has_changed)
    }

    pub fn holds(&self, selected: &Selected, unwanted: &str) -> bool {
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
