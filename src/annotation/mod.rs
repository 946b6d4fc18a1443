//! Annotations: the attribute table, the two forms, lowering, and the one editor.

pub mod critical_path;
pub mod editor;
pub mod encode;
mod load_store;
pub mod lower;
pub mod lowering_cache;
pub mod merge;
pub mod operands;
pub mod plan;
pub mod requirements;
pub mod table;
pub mod text;

use crate::module::decorations::{self, Decoration, Target};
use crate::source::Module;
use crate::source::place::Place;
use crate::words::split_string;
use serde::{Deserialize, Serialize};
use table::{Key, USER_SEMANTIC};

/// How a module stores its attributes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Form {
    /// As decorations, like the compiler's hardware output.
    Native,
    /// As whole strings, like the compiler's emulator output.
    Strings,
}

/// Whose spelling of the strings to use.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Dialect {
    /// The compiler's own strings, the same for both forms.
    #[default]
    FrontEnd,
    /// What `llvm-spirv -r` prints, plus what it loses.
    Translator,
}

/// Where `{sizeinfo:…}` comes from.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Sizeinfo {
    /// The stored one. For a native `memory` attribute with none, the front-end dialect derives it.
    #[default]
    Auto,
    /// Only what the module holds.
    Stored,
    /// Computed from the type, and left out where the type has no size.
    Derive,
}

/// Choices for [`Module::lower`].
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct LowerOptions {
    /// Whose spelling to use.
    pub dialect: Dialect,
    /// Where sizeinfo comes from.
    pub sizeinfo: Sizeinfo,
}

impl LowerOptions {
    /// The front end's strings, with nothing derived.
    pub(crate) const STORED: Self = Self { dialect: Dialect::FrontEnd, sizeinfo: Sizeinfo::Stored };
}

/// Every annotation decoration of a module, by target.
pub struct Annotations<'m> {
    pub module: &'m Module<'m>,
    decorations: Vec<Decoration>,
}

/// One target with its annotation decorations, in module order.
#[derive(Clone, Copy)]
pub struct Annotated<'m> {
    pub module: &'m Module<'m>,
    pub target: Target,
    pub decorations: &'m [Decoration],
}

impl<'m> Annotations<'m> {
    pub fn of(module: &'m Module<'m>) -> Self {
        Self { module, decorations: module.decorations(table::is_annotation) }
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
            let annotated = Annotated { module: self.module, target: run[0].target, decorations: run };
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

impl<'m> Annotated<'m> {
    pub fn holds_memory(&self) -> bool {
        self.module.can_hold_memory(self.target)
    }

    /// Whether the target is a pointer to the member at `place`, rather than the member of a type.
    pub fn is_member_access(&self, place: Place) -> bool {
        matches!(place, Place::Member(_)) && self.target.member.is_none() && self.holds_memory()
    }

    pub fn operands(&self, index: usize) -> &'m [crate::words::Word] {
        self.module.operands(&self.decorations[index])
    }

    pub fn has_same_words(&self, other: &Annotated) -> bool {
        let same = |index: usize| {
            self.decorations[index].number == other.decorations[index].number
                && self.operands(index) == other.operands(index)
        };
        self.decorations.len() == other.decorations.len() && (0..self.decorations.len()).all(same)
    }

    /// Each UserSemantic, with its index in [`Self::decorations`].
    pub fn texts(self) -> impl Iterator<Item = (usize, &'m [u8])> {
        let texts = self.decorations.iter().enumerate().filter(|(_, d)| d.number == USER_SEMANTIC);
        texts.map(move |(index, _)| (index, split_string(self.operands(index)).0))
    }

    /// Each native attribute, with its index in [`Self::decorations`].
    pub fn natives(self) -> impl Iterator<Item = (usize, Key)> {
        let keys = self.decorations.iter().map(|d| Key::numbered(d.number));
        keys.enumerate().filter_map(|(index, key)| Some((index, key?)))
    }
}

pub mod public {}
