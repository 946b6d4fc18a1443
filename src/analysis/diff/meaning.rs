//! What a target's strings say, whatever their form and order.

use crate::annotation::table::Key;
use crate::annotation::text::{self, Group, Groups};
use crate::annotation::{Annotated, operands};
use bstr::ByteSlice;
use smallvec::SmallVec;
use std::borrow::Cow;

/// One attribute or one text that differs.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct KeyChange {
    /// `None` for free text.
    pub key: Option<String>,
    pub old: Option<Vec<u8>>,
    pub new: Option<Vec<u8>>,
}

/// An attribute's place in the table (unknown keys and texts come last), its key, and its value.
type Fact = (u8, Option<Cow<'static, str>>, SmallVec<[u8; 16]>);

/// Sorted. An attribute counts once; a text counts as often as it is repeated.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Meaning(Vec<Fact>);

const UNKNOWN: u8 = u8::MAX - 1;
const TEXT: u8 = u8::MAX;

fn fact(group: &Group) -> Fact {
    // By name alone, so that a key is the same whichever string holds it, and both pumps are one.
    let known = Key::named(group.name).next();
    let name = known.map_or_else(|| group.name.to_str_lossy().into_owned().into(), |key| key.name().into());
    (known.map_or(UNKNOWN, |key| key as u8), Some(name), group.value.unwrap_or_default().into())
}

impl Meaning {
    /// Adds one string of `annotated`. A look-alike on a function is a decoration in one form and
    /// text in the other, so it is compared by its keys too.
    pub fn add(&mut self, annotated: &Annotated, string: &[u8]) {
        let tidy = if annotated.holds_memory() { operands::tidy(string) } else { string.into() };
        let has_attributes =
            |groups: &Groups| annotated.holds_memory() || groups.iter().any(|group| group.key.is_some());
        let Some(groups) = text::groups(&tidy).filter(has_attributes) else {
            return self.0.push((TEXT, None, string.into()));
        };
        self.0.extend(groups.iter().map(fact));
    }

    /// Ends the adding. A memory with no stored sizeinfo has the one that its type gives.
    pub fn completed(mut self, annotated: &Annotated) -> Self {
        let has = |key: Key| self.0.iter().any(|fact| fact.0 == key as u8);
        if has(Key::Memory) && !has(Key::Sizeinfo) {
            self.0.extend(annotated.derived_sizeinfo().as_deref().and_then(Group::only).as_ref().map(fact));
        }
        // Without a cache its size means nothing, and the native form does not keep it.
        let params = self.0.iter().filter(|fact| fact.0 == Key::Params as u8);
        let bits = params.map(|fact| text::decimal(&fact.2).unwrap_or(u32::MAX)).reduce(|a, b| a | b);
        if bits.is_some_and(|bits| bits & Key::CacheSize.row().bit == 0) {
            self.0.retain(|fact| fact.0 != Key::CacheSize as u8);
        }
        self.settled()
    }

    pub fn of<'s>(annotated: &Annotated, strings: impl Iterator<Item = &'s [u8]>) -> Self {
        let mut meaning = Self::default();
        strings.for_each(|string| meaning.add(annotated, string));
        meaning.completed(annotated)
    }

    fn settled(mut self) -> Self {
        self.0.sort_unstable();
        self.0.dedup_by(|a, b| a.0 != TEXT && a == b);
        self
    }

    /// What two ids of one variable say together.
    pub fn plus(mut self, other: Self) -> Self {
        self.0.extend(other.0);
        self.settled()
    }

    /// What two accesses to one member say together: a text on both counts once.
    pub fn union(self, other: Self) -> Self {
        let only_other = Self(without(&other.0, &self.0).into_iter().cloned().collect());
        self.plus(only_other)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// An attribute with one value gone and one arrived has changed. Texts only come and go.
    pub fn changes_to(&self, new: &Self) -> Vec<KeyChange> {
        let mut arrived = without(&new.0, &self.0).into_iter().peekable();
        let mut changes = Vec::new();
        let mut push = |old: Option<&Fact>, new: Option<&Fact>| {
            let key = old.or(new).and_then(|fact| fact.1.as_deref()).map(str::to_owned);
            changes.push(KeyChange {
                key,
                old: old.map(|fact| fact.2.to_vec()),
                new: new.map(|fact| fact.2.to_vec()),
            });
        };
        for gone in without(&self.0, &new.0) {
            while let Some(earlier) = arrived.next_if(|fact| (fact.0, &fact.1) < (gone.0, &gone.1)) {
                push(None, Some(earlier));
            }
            push(Some(gone), arrived.next_if(|fact| fact.0 != TEXT && fact.1 == gone.1));
        }
        arrived.for_each(|fact| push(None, Some(fact)));
        changes
    }
}

/// The difference of two sorted multisets.
fn without<'a>(facts: &'a [Fact], others: &[Fact]) -> Vec<&'a Fact> {
    let mut others = others.iter().peekable();
    let is_only_here = |fact: &&Fact| {
        while others.next_if(|other| other < fact).is_some() {}
        others.next_if_eq(fact).is_none()
    };
    facts.iter().filter(is_only_here).collect()
}
