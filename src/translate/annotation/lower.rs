//! From a target's decorations to its strings.

use super::annotated::Annotated;
use super::options::{Dialect, Form, LowerOptions, Sizeinfo};
use super::table::{Family, Key};
use super::text::{self, Group, Groups};
use super::{encode, load_store, operands, properties};
use crate::translate::words::Word;
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};
use std::borrow::Cow;

/// Indexes into a target's decorations.
pub type Sources = SmallVec<[usize; 5]>;

/// One annotation string, and the decorations that it came from.
#[derive(Debug, Clone)]
pub struct Lowered<'m> {
    pub text: Cow<'m, [u8]>,
    pub sources: Sources,
    /// Whether it was put together from native attributes or pieces, rather than stored whole.
    pub joined: bool,
    /// Whether it is listed first wherever its decorations stand, rather than in module order.
    pub leads: bool,
}

pub type Strings<'m> = SmallVec<[Lowered<'m>; 1]>;

/// A native attribute of a target.
#[derive(Clone, Copy)]
pub struct Native<'m> {
    pub key: Key,
    pub operands: &'m [Word],
    pub index: usize,
}

impl<'m> Lowered<'m> {
    pub fn joined(text: Vec<u8>, sources: Sources) -> Self {
        Self { text: text.into(), sources, joined: true, leads: true }
    }

    pub fn stored(text: &'m [u8], index: usize) -> Self {
        Self { text: text.into(), sources: smallvec![index], joined: false, leads: false }
    }
}

impl<'m> Annotated<'m> {
    pub fn lower(&self, options: LowerOptions) -> Strings<'m> {
        let natives =
            self.natives().map(|(index, key)| Native { key, operands: self.operands(index), index });
        let mut natives: SmallVec<[Native; 8]> = natives.collect();
        let mut strings = match options.dialect {
            Dialect::FrontEnd => {
                natives.sort_by_key(|native| (native.key.family(), native.key));
                self.as_front_end(&natives, options.sizeinfo)
            }
            Dialect::Translator => {
                natives.sort_by_key(|native| (native.key.row().translator_rank, native.key));
                self.as_translator(&natives)
            }
        };
        strings.extend(properties::lower(*self));
        // The hardware form of an implied string is native, and so shows a derived sizeinfo.
        let derives = match options.sizeinfo {
            Sizeinfo::Auto => self.has_implied(),
            other => other == Sizeinfo::Derive,
        };
        if derives && self.holds_memory() {
            self.derive_in_stored(&mut strings, options.dialect);
        }
        strings
    }

    /// The groups of a string, if it is an attribute string on this target.
    pub fn attributes<'s>(&self, string: &'s Lowered) -> Option<Groups<'s>> {
        if string.joined || self.holds_memory() { text::groups(&string.text) } else { None }
    }

    /// The family of the first known key in an attribute string.
    pub fn family(&self, string: &Lowered) -> Option<Family> {
        let first =
            if string.joined { Group::first(&string.text).and_then(|group| group.family()) } else { None };
        first.or_else(|| self.attributes(string)?.iter().find_map(Group::family))
    }

    /// Whether writing a stored string anew would change it, so that a listing must mark it as text.
    pub fn needs_text_mark(&self, string: &Lowered, form: Form) -> bool {
        let changes = |groups: Groups| {
            encode::splits(&groups, form)
                || groups.iter().any(|group| operands::user_semantic(group).is_some())
                || matches!(operands::tidy(&string.text), Cow::Owned(_))
        };
        !string.joined && self.attributes(string).is_some_and(changes)
    }

    fn as_front_end(&self, natives: &[Native], sizeinfo: Sizeinfo) -> Strings<'m> {
        let mut strings = Strings::new();
        for natives in natives.chunk_by(|a, b| a.key.family() == b.key.family()) {
            match natives[0].key.family() {
                Family::Memory => strings.push(self.memory_string(natives, sizeinfo)),
                Family::LoadStore => strings.extend(load_store::lower(self, natives)),
                _ => strings.push(Lowered::joined(
                    spelled(natives, Dialect::FrontEnd),
                    natives.iter().map(|n| n.index).collect(),
                )),
            }
        }
        if strings.len() == 1 && strings[0].sources.len() == self.decorations.len() {
            return strings;
        }
        // A load-store unit with no flag set has only pieces of text.
        if self.decorations.len() > 1
            && !natives.iter().any(|native| native.key.family() == Family::LoadStore)
        {
            let before_latency = strings.len()
                - usize::from(natives.last().is_some_and(|n| n.key.family() == Family::Latency));
            strings.insert_many(before_latency, load_store::lower(self, &[]));
        }
        let mut used: SmallVec<[bool; 16]> = smallvec![false; self.decorations.len()];
        strings.iter().flat_map(|string| &string.sources).for_each(|&index| used[index] = true);
        strings.extend(
            self.texts().filter(|&(index, _)| !used[index]).map(|(index, text)| Lowered::stored(text, index)),
        );
        if strings.len() > 1 {
            self.merge_copies(&mut strings);
        }
        if !natives.iter().any(|native| native.key.family().follows_form()) {
            let pieces = strings.iter_mut().skip(usize::from(!natives.is_empty()));
            pieces.for_each(|string| string.leads = false);
            strings.sort_by_key(|string| (!string.leads, string.sources[0]));
        }
        strings
    }

    /// Linking repeats each text. Copies of an attribute string mean one; free text is the user's.
    fn merge_copies(&self, strings: &mut Strings<'m>) {
        let mut firsts = FxHashMap::<Cow<[u8]>, usize>::default();
        for string in std::mem::take(strings) {
            let first = match self.attributes(&string) {
                Some(_) => *firsts.entry(string.text.clone()).or_insert(strings.len()),
                None => strings.len(),
            };
            match strings.get_mut(first) {
                Some(first) => first.sources.extend(string.sources),
                None => strings.push(string),
            }
        }
    }

    fn memory_string(&self, natives: &[Native], mode: Sizeinfo) -> Lowered<'m> {
        let mut sources: Sources = natives.iter().map(|native| native.index).collect();
        let mut stored = None;
        for (index, text) in self.texts() {
            if let Some(value) = text::stored_sizeinfo(text)
                && self.holds_memory()
                && *stored.get_or_insert(value) == value
            {
                sources.push(index);
            }
        }
        let has_memory = natives.iter().any(|native| native.key == Key::Memory);
        let (before, after) = natives.split_at(natives.partition_point(|native| native.key < Key::Sizeinfo));
        let mut text = Vec::with_capacity(72);
        spell_all(&mut text, before, Dialect::FrontEnd);
        match (mode, stored) {
            (Sizeinfo::Derive, Some(_)) => text.extend(self.derived_sizeinfo().unwrap_or_default()),
            (Sizeinfo::Derive | Sizeinfo::Auto, None) if has_memory => {
                text.extend(self.derived_sizeinfo().unwrap_or_default());
            }
            (_, Some(value)) => text::push_group(&mut text, Key::Sizeinfo.name().as_bytes(), Some(value)),
            (_, None) => {}
        }
        spell_all(&mut text, after, Dialect::FrontEnd);
        Lowered::joined(text, sources)
    }

    pub fn derived_sizeinfo(&self) -> Option<Vec<u8>> {
        if !self.holds_memory() {
            return None;
        }
        let shape = self.module.derived_shape(self.module.place(self.target))?;
        Some(text::group(Key::Sizeinfo, shape))
    }

    fn as_translator(&self, natives: &[Native]) -> Strings<'m> {
        let mut strings = Strings::new();
        if !natives.is_empty() {
            let (named, flags) =
                natives.split_at(natives.partition_point(|n| n.key.family() != Family::LoadStore));
            let mut text = spelled(named, Dialect::Translator);
            load_store::spell(&mut text, flags);
            strings.push(Lowered::joined(text, natives.iter().map(|native| native.index).collect()));
        }
        strings.extend(self.texts().map(|(index, text)| Lowered::stored(text, index)));
        strings
    }

    /// Puts the derived sizeinfo in the strings that are stored whole.
    fn derive_in_stored(&self, strings: &mut Strings<'m>, dialect: Dialect) {
        let derived = self.derived_sizeinfo().unwrap_or_default();
        let has_memory = self.natives().any(|(_, key)| key == Key::Memory);
        let mut shown = false;
        for string in strings.iter_mut().filter(|string| !string.joined) {
            let Some(groups) = text::groups(&string.text) else { continue };
            let place = text::find(&groups, Key::Memory).or(text::find(&groups, Key::Sizeinfo));
            let Some(place) = place else { continue };
            let mut text = Vec::new();
            for group in &groups {
                text.extend(if group.is(Key::Sizeinfo) { &[] } else { group.text });
                text.extend(if std::ptr::eq(group, place) { &derived[..] } else { &[] });
            }
            shown = true;
            // A lone sizeinfo that the type cannot replace stays, so that applying this loses nothing.
            if !text.is_empty() {
                drop(groups);
                string.text = text.into();
            }
        }
        if dialect == Dialect::Translator && has_memory && !shown && !derived.is_empty() {
            strings.insert(1, Lowered::joined(derived, Sources::new()));
        }
    }
}

/// A repeated attribute is invalid, and reads as the first.
fn spell_all(out: &mut Vec<u8>, natives: &[Native], dialect: Dialect) {
    for copies in natives.chunk_by(|a, b| a.key == b.key) {
        operands::spell_in(dialect, out, copies[0].key, copies[0].operands);
    }
}

fn spelled(natives: &[Native], dialect: Dialect) -> Vec<u8> {
    let mut text = Vec::new();
    spell_all(&mut text, natives, dialect);
    text
}
