//! The strings of one variable or access while rules change them, kept as a recompile would leave them.

use crate::error::{Result, error};
use crate::escape::printable;
use crate::translate::annotation::plan::{Revision, Wanted};
use crate::translate::annotation::table::{DEFAULT_MEMORY, Family, Key};
use crate::translate::annotation::text::{self, Group, Groups};
use crate::translate::annotation::{Annotated, Form, LowerOptions, operands};
use crate::translate::module::decorations::Target;
use crate::translate::source::place::Place;
use std::borrow::Cow;

/// One id and the strings that it should end up with.
#[derive(Clone)]
pub struct Carrier<'m> {
    pub annotated: Annotated<'m>,
    pub strings: Vec<Wanted<'m>>,
}

impl Carrier<'_> {
    /// Rules that remove a text and add it again only reorder, and that is no change.
    pub fn revision(&self) -> Option<Revision<'_>> {
        Revision::new(self.annotated, LowerOptions::STORED, &self.strings).filter(|revision| {
            let mut old: Vec<_> = revision.old.iter().map(|string| &string.text).collect();
            let mut new: Vec<_> = self.strings.iter().map(|string| &string.text).collect();
            old.sort_unstable();
            new.sort_unstable();
            old != new
        })
    }
}

/// The compiler spreads one variable's annotations over the variable and casts of it. The first
/// carrier is the variable itself.
#[derive(Clone)]
pub struct Draft<'m> {
    place: Place,
    pub carriers: Vec<Carrier<'m>>,
    /// Why the sizeinfo that was added may not be the compiler's.
    pub size_doubt: Option<&'static str>,
}

fn is_default_memory(group: &Group) -> bool {
    group.is(Key::Memory) && group.value == Some(DEFAULT_MEMORY)
}

fn is_attribute(group: &Group, family: Family) -> bool {
    group.family() == Some(family) && !group.is(Key::Sizeinfo)
}

fn joined<'g, 'a: 'g>(groups: impl IntoIterator<Item = &'g Group<'a>>) -> Vec<u8> {
    groups.into_iter().flat_map(|group| group.text).copied().collect()
}

/// A text that a rule adds.
pub struct Added<'t> {
    typed: &'t [u8],
    /// As it is stored on a memory: attributes tidied and without blanks between them.
    pub stored: Cow<'t, [u8]>,
}

impl<'t> Added<'t> {
    pub fn new(typed: &'t str) -> Self {
        let typed = typed.as_bytes();
        let stored = match text::leading_groups(typed) {
            (groups, []) if !groups.is_empty() => operands::tidy(&groups).into_owned().into(),
            _ => typed.into(),
        };
        Self { typed, stored }
    }

    pub fn is_memory(&self) -> bool {
        let is_memory = |group: &Group| group.family() == Some(Family::Memory);
        text::groups(&self.stored).is_some_and(|groups| groups.iter().any(is_memory))
    }
}

impl<'m> Draft<'m> {
    pub fn new(place: Place, ids: impl Iterator<Item = Annotated<'m>>, form: Form) -> Self {
        let carrier = |annotated: Annotated<'m>| {
            let strings = annotated.lower(LowerOptions::STORED).into_iter().map(|string| Wanted {
                as_text: annotated.needs_text_mark(&string, form),
                text: string.text,
                position: None,
            });
            Carrier { annotated, strings: strings.collect() }
        };
        Self { place, carriers: ids.map(carrier).collect(), size_doubt: None }
    }

    pub fn target(&self) -> Target {
        self.carriers[0].annotated.target
    }

    /// A property such as `fpga_mem` annotates one access only, and without a sizeinfo.
    pub fn is_property(&self) -> bool {
        self.has(|groups| {
            text::find(groups, Key::Memory).is_some() && text::find(groups, Key::Sizeinfo).is_none()
        })
    }

    fn holds_memory(&self) -> bool {
        self.carriers[0].annotated.holds_memory()
    }

    fn strings(&mut self) -> impl Iterator<Item = &mut Wanted<'m>> {
        self.carriers.iter_mut().flat_map(|carrier| &mut carrier.strings)
    }

    /// Whether a string has a group that `test` holds for.
    fn has(&self, test: impl Fn(&[Group]) -> bool) -> bool {
        let mut strings = self.carriers.iter().flat_map(|carrier| &carrier.strings);
        strings.any(|string| text::groups(&string.text).is_some_and(|groups| test(&groups)))
    }

    pub fn has_changed(&self) -> bool {
        self.carriers.iter().any(|carrier| carrier.revision().is_some())
    }

    /// Takes away a text, a key (`numbanks`), or a key with a value (`{pump:2}`). Returns whether there was one.
    pub fn remove(&mut self, typed: &str) -> bool {
        let wrapped = if typed.trim_start().starts_with('{') {
            typed.to_owned()
        } else {
            format!("{{{}}}", typed.trim())
        };
        let (unwanted, rest) = text::leading_groups(wrapped.as_bytes());
        let unwanted = operands::tidy(&unwanted);
        let mut unwanted =
            if rest.is_empty() { text::groups(&unwanted).unwrap_or_default() } else { Default::default() };
        let texts: Vec<_> = unwanted.iter().filter_map(operands::user_semantic).collect();
        unwanted.retain(|_| self.holds_memory());
        let is_unwanted = |group: &Group| {
            unwanted.iter().any(|unwanted| {
                let same_key = group.name.eq_ignore_ascii_case(unwanted.name.trim_ascii())
                    || (unwanted.number().is_some() && group.key.is_some() && group.key == unwanted.key);
                same_key && unwanted.value.is_none_or(|value| group.value == Some(value.trim_ascii()))
            })
        };
        let module = self.carriers[0].annotated.module;
        let is_wrapped = matches!(self.place, Place::Member(member) if module.is_wrapped(member));
        let mut was_there = false;
        for carrier in &mut self.carriers {
            carrier.strings.retain_mut(|string| {
                let Some(groups) = text::groups(&string.text).filter(|groups| groups.iter().any(is_unwanted))
                else {
                    let goes =
                        *string.text == *typed.as_bytes() || texts.iter().any(|text| **text == *string.text);
                    was_there |= goes;
                    return !goes;
                };
                was_there = true;
                let left = without(&groups, is_unwanted, is_wrapped);
                drop(groups);
                string.text = left.into();
                !string.text.is_empty()
            });
        }
        was_there
    }

    pub fn add(&mut self, added: &Added) -> Result<()> {
        let is_text = |groups: &Groups| groups.iter().all(|group| operands::user_semantic(group).is_some());
        let groups = text::groups(&added.stored).filter(|groups| self.holds_memory() || is_text(groups));
        let Some(groups) = groups else {
            self.add_text(added.typed, false);
            return Ok(());
        };
        for family in Family::ALL {
            let new: Groups =
                groups.iter().filter(|group| self.family_of(group) == Some(family)).copied().collect();
            if !new.is_empty() {
                self.merge(family, &new)?;
            }
        }
        let unknown: Groups =
            groups.iter().filter(|group| self.family_of(group).is_none()).copied().collect();
        for group in &unknown {
            match operands::user_semantic(group) {
                Some(text) => self.add_text(&text, true),
                None => self.set_unknown(group),
            }
        }
        Ok(())
    }

    /// `{cache-size:8}` alone is ours if the target has a load-store string for it to join.
    fn family_of(&self, group: &Group) -> Option<Family> {
        let joins = |key: &Key| {
            key.family() == Family::LoadStore && self.has(|groups| text::find(groups, Key::Params).is_some())
        };
        group.key.or_else(|| text::key_of(group.name, group.value).filter(joins)).map(Key::family)
    }

    fn add_text(&mut self, text: &[u8], as_text: bool) {
        if !self.strings().any(|string| *string.text == *text) {
            self.carriers[0].strings.push(Wanted { text: text.to_vec().into(), as_text, position: None });
        }
    }

    fn set_unknown(&mut self, new: &Group) {
        let mut found = false;
        for string in self.strings() {
            let groups = text::groups(&string.text).unwrap_or_default();
            if groups.iter().any(|group| group.name == new.name) {
                let replaced =
                    joined(groups.iter().map(|group| if group.name == new.name { new } else { group }));
                drop(groups);
                (string.text, found) = (replaced.into(), true);
            }
        }
        if !found {
            self.add_text(new.text, false);
        }
    }

    fn merge(&mut self, family: Family, new: &[Group]) -> Result<()> {
        let is_ours = |string: &Wanted| {
            text::groups(&string.text)
                .is_some_and(|groups| groups.iter().any(|group| is_attribute(group, family)))
        };
        // A sizeinfo that was given first waits for its attributes.
        let is_lone_size = |string: &Wanted| {
            family == Family::Memory && Group::only(&string.text).is_some_and(|group| group.is(Key::Sizeinfo))
        };
        let carrier =
            self.carriers.iter().position(|carrier| carrier.strings.iter().any(is_ours)).unwrap_or(0);
        let strings = &self.carriers[carrier].strings;
        let mut ours = strings.iter().enumerate().filter(|(_, string)| is_ours(string));
        let (found, second) = (ours.next(), ours.next());
        let found = found.or_else(|| strings.iter().enumerate().find(|(_, string)| is_lone_size(string)));
        if let Some((_, second)) = second {
            let second = printable(&*second.text);
            return Err(error!(
                Refused,
                "it has a second attribute string, `{second}`, as the members of a union do; edit a listing instead"
            ));
        }
        let old = found.and_then(|(_, string)| text::groups(&string.text)).unwrap_or_default();
        let gives_size = text::find(new, Key::Sizeinfo).is_some();
        let is_sized = gives_size || text::find(&old, Key::Sizeinfo).is_some();
        let implied = if family == Family::Memory { self.implied(&old, new) } else { Vec::new() };
        let new: Groups = new
            .iter()
            .filter_map(|group| Group::only(group.text))
            .chain(text::groups(&implied).unwrap_or_default())
            .collect();
        let is_replaced = |old: &Group| {
            new.iter().any(|new| old.key.zip(new.key).is_some_and(|(old, new)| old.replaces(new)))
        };
        let mut merged: Groups = old.iter().filter(|old| !is_replaced(old)).chain(&new).copied().collect();
        merged.sort_by_key(|group| (group.key.is_none(), group.key));
        merged.dedup();
        let needs_size =
            text::find(&old, Key::Memory).is_none() && text::find(&merged, Key::Memory).is_some();
        let doubt = (needs_size && !is_sized).then(|| self.doubt_about_size()).flatten();
        let (text, index) = (joined(&merged).into(), found.map(|(index, _)| index));
        drop((merged, old, new));
        self.size_doubt = if gives_size { None } else { doubt.or(self.size_doubt) };
        let strings = &mut self.carriers[carrier].strings;
        match index {
            Some(index) => strings[index].text = text,
            None => strings.insert(0, Wanted { text, as_text: false, position: None }),
        }
        Ok(())
    }

    /// Why the sizeinfo that we add may not be the compiler's.
    fn doubt_about_size(&self) -> Option<&'static str> {
        let module = self.carriers[0].annotated.module;
        match self.place {
            place if module.source_shape(place).is_none() => {
                Some("its type has no known size, so its sizeinfo is unknown")
            }
            Place::Variable(id) if module.is_pieced(self.place) && module.declared_shape(id).is_none() => {
                Some("without debug information its dimensions, and so its sizeinfo, are unknown")
            }
            _ => None,
        }
    }

    /// The groups that the front end adds by itself when the source gains `new`.
    fn implied(&self, old: &[Group], new: &[Group]) -> Vec<u8> {
        let has = |key| text::find(old, key).or(text::find(new, key)).is_some();
        let mut implied = Vec::new();
        if has(Key::Register) || !old.iter().chain(new).any(|group| is_attribute(group, Family::Memory)) {
            return implied;
        }
        if !has(Key::Memory) {
            text::push_group(&mut implied, Key::Memory.name().as_bytes(), Some(DEFAULT_MEMORY));
        }
        if text::find(old, Key::Memory).is_none() && !has(Key::Sizeinfo) {
            let shape = self.carriers[0].annotated.module.source_shape(self.place);
            implied.extend(shape.into_iter().flat_map(|shape| text::group(Key::Sizeinfo, shape)));
        }
        // A numbanks beside old bank bits followed from them. One that stands alone is the user's.
        let is_free = text::find(new, Key::Numbanks).is_none()
            && (text::find(old, Key::BankBits).is_some() || !has(Key::Numbanks));
        let bits = if is_free { text::find(new, Key::BankBits).and_then(Group::integers) } else { None };
        let banks = bits.and_then(|bits| 1u64.checked_shl(bits.len().try_into().ok()?));
        implied.extend(banks.into_iter().flat_map(|banks| text::group(Key::Numbanks, banks)));
        implied
    }
}

/// What is left of a string. `memory:DEFAULT` and sizeinfo stay while an attribute needs them, and
/// always inside an `fpga_mem`.
fn without(groups: &[Group], is_unwanted: impl Fn(&Group) -> bool, is_wrapped: bool) -> Vec<u8> {
    let left = || groups.iter().filter(|group| !is_unwanted(group));
    let needs_memory =
        is_wrapped || left().any(|group| is_attribute(group, Family::Memory) && !is_default_memory(group));
    let lost_attribute = groups.iter().any(|group| is_unwanted(group) && is_attribute(group, Family::Memory));
    let lost_params = groups.iter().any(|group| is_unwanted(group) && group.is(Key::Params));
    let mut text = Vec::new();
    for group in groups {
        let is_implied = is_default_memory(group) || group.is(Key::Sizeinfo);
        if is_unwanted(group)
            && group.is(Key::Memory)
            && needs_memory
            && text::find(groups, Key::Register).is_none()
        {
            text::push_group(&mut text, group.name, Some(DEFAULT_MEMORY));
        } else if !(is_unwanted(group)
            || (is_implied && lost_attribute && !needs_memory)
            || (lost_params && group.family() == Some(Family::LoadStore)))
        {
            text.extend_from_slice(group.text);
        }
    }
    text
}
