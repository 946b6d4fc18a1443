//! The annotations of a whole module.

use super::annotated::Annotated;
use super::options::{Form, LowerOptions};
use super::table::{self, Family, Key, USER_SEMANTIC};
use super::{load_store, properties, text};
use crate::translate::module::decorations::{self, Decoration, Target};
use crate::translate::source::Module;

/// Every annotation decoration of a module, by target.
pub struct Annotations<'m> {
    pub module: &'m Module<'m>,
    decorations: Vec<Decoration>,
}

impl<'m> Annotations<'m> {
    /// What the module says: its decorations, and the properties that an `fpga_mem` has only in its
    /// type, as it does in code for the emulator. Those count as one stored string.
    pub fn of(module: &'m Module<'m>) -> Self {
        Self::stored(module).with_implied()
    }

    /// The same with the [`properties`], for comparing builds.
    pub fn with_properties(module: &'m Module<'m>) -> Self {
        let wanted = |number| table::is_annotation(number) || properties::is_property(number);
        Self { module, decorations: module.decorations(wanted) }.with_implied()
    }

    /// Only what the module holds as decorations.
    pub fn stored(module: &'m Module<'m>) -> Self {
        Self { module, decorations: module.decorations(table::is_annotation) }
    }

    /// Memory attributes that an edit has stored take the place of a wrapper's properties.
    fn with_implied(mut self) -> Self {
        let has_attributes = |target: Target| {
            let annotated = self.on(target);
            annotated
                .lower(LowerOptions::STORED)
                .iter()
                .any(|it| annotated.family(it) == Some(Family::Memory))
        };
        let bare = self.module.wrapper_properties().keys().filter(|&&target| !has_attributes(target));
        let implied: Vec<_> = bare.map(|&target| Decoration::implied(target, USER_SEMANTIC)).collect();
        if !implied.is_empty() {
            self.decorations.extend(implied);
            self.decorations.sort_by_key(|decoration| decoration.target);
        }
        self
    }

    /// The annotated targets, by id and then member.
    pub fn targets(&self) -> Vec<Annotated<'_>> {
        let runs = self.decorations.chunk_by(|a, b| a.target == b.target);
        runs.map(|decorations| Annotated { module: self.module, target: decorations[0].target, decorations })
            .collect()
    }

    /// Any target, annotated or not.
    pub fn on(&self, target: Target) -> Annotated<'_> {
        Annotated {
            module: self.module,
            target,
            decorations: decorations::on_target(&self.decorations, target),
        }
    }

    /// `None` if the module holds no attribute. One that holds both forms counts as native.
    pub fn form(&self) -> Option<Form> {
        let native = |d: &Decoration| Key::numbered(d.number).is_some_and(|key| key.family().follows_form());
        if self.decorations.iter().any(native) {
            return Some(Form::Native);
        }
        let mut form = None;
        for run in self.decorations.chunk_by(|a, b| a.target == b.target) {
            let annotated =
                Annotated { module: self.module, target: run[0].target, decorations: run }.stored();
            let is_attribute = |(_, text)| {
                text::groups(text).is_some_and(|groups| {
                    groups
                        .iter()
                        .filter_map(|group| group.key)
                        .any(|key| key != Key::Sizeinfo && key.family().follows_form())
                })
            };
            // A load-store unit with no flag set leaves only pieces of text in the native form.
            if run.len() > 1 && annotated.holds_memory() && load_store::is_split(&annotated) {
                return Some(Form::Native);
            } else if form.is_none() && annotated.holds_memory() && annotated.texts().any(is_attribute) {
                form = Some(Form::Strings);
            }
        }
        form
    }
}
