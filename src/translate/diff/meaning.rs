//! What a target's strings say, whatever their form and order.

use crate::translate::annotation::table::{DEFAULT_MEMORY, Key};
use crate::translate::annotation::text::{self, Group, Groups};
use crate::translate::annotation::{Annotated, operands};
use bstr::ByteSlice;
use smallvec::SmallVec;

/// One attribute or one text that differs.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct KeyChange {
    pub(crate) key: Option<String>,
    pub(crate) old: Option<Vec<u8>>,
    pub(crate) new: Option<Vec<u8>>,
}

impl KeyChange {
    /// The attribute's key; `None` for free text, which only comes and goes.
    pub fn key(&self) -> Option<&str> {
        self.key.as_deref()
    }

    /// The old value or text; `None` if it was added. A key without a value has an empty one.
    pub fn old_value(&self) -> Option<&[u8]> {
        self.old.as_deref()
    }

    /// The new value or text; `None` if it was removed.
    pub fn new_value(&self) -> Option<&[u8]> {
        self.new.as_deref()
    }

    /// The same with no regard to what an attribute was before.
    pub(super) fn outcome(&self) -> Outcome<'_> {
        match (self.key(), self.new_value()) {
            (key, Some(value)) => Outcome::Has { key, value },
            (Some(key), None) => Outcome::LacksKey(key),
            (None, None) => Outcome::LacksText(self.old_value().unwrap_or_default()),
        }
    }

    /// Whether it is a sizeinfo that only comes or goes with the memory attributes.
    pub(super) fn is_implied_size(&self) -> bool {
        self.key() == Some(Key::Sizeinfo.name()) && self.old.is_some() != self.new.is_some()
    }

    /// Whether it is a `memory:DEFAULT` that comes or goes.
    pub(super) fn is_default_memory(&self) -> bool {
        self.key() == Some(Key::Memory.name())
            && self.old_value().xor(self.new_value()) == Some(DEFAULT_MEMORY)
    }
}

/// What holds after a [`KeyChange`].
#[derive(PartialEq, Eq, Hash)]
pub enum Outcome<'a> {
    Has { key: Option<&'a str>, value: &'a [u8] },
    LacksKey(&'a str),
    LacksText(&'a [u8]),
}

/// One attribute or one text.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Fact {
    topic: Topic,
    value: SmallVec<[u8; 16]>,
}

/// What a fact is about, in the order that changes are listed.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Topic {
    Known(Key),
    Unknown(Box<str>),
    Text,
}

impl Fact {
    fn of(group: &Group) -> Self {
        // By name alone, so that a key is the same whichever string holds it, and both pumps are one.
        let known = Key::named(group.name).next().map(Topic::Known);
        let topic = known.unwrap_or_else(|| Topic::Unknown(group.name.to_str_lossy().into()));
        Self { topic, value: group.value.unwrap_or_default().into() }
    }

    fn is(&self, key: Key) -> bool {
        self.topic == Topic::Known(key)
    }

    fn key(&self) -> Option<&str> {
        match &self.topic {
            Topic::Known(key) => Some(key.name()),
            Topic::Unknown(name) => Some(name),
            Topic::Text => None,
        }
    }

    /// Whether it is what the front end writes for a load-store unit with no latency control.
    fn is_unset_anchor(&self) -> bool {
        match self.topic {
            Topic::Known(Key::AnchorId) => *self.value == *b"-1",
            Topic::Known(Key::TargetAnchor | Key::AnchorType | Key::Cycle) => *self.value == *b"0",
            _ => false,
        }
    }
}

/// An attribute counts once; a text counts as often as it is repeated.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Meaning {
    /// Sorted, once it is completed.
    facts: Vec<Fact>,
}

impl Meaning {
    /// Adds one string of `annotated`. A look-alike on a function is a decoration in one form and
    /// text in the other, so it is compared by its keys too.
    pub fn add(&mut self, annotated: &Annotated, string: &[u8]) {
        let tidy = if annotated.holds_memory() { operands::tidy(string) } else { string.into() };
        let has_attributes =
            |groups: &Groups| annotated.holds_memory() || groups.iter().any(|group| group.key.is_some());
        let Some(groups) = text::groups(&tidy).filter(has_attributes) else {
            return self.facts.push(Fact { topic: Topic::Text, value: string.into() });
        };
        self.facts.extend(groups.iter().map(Fact::of));
    }

    /// Ends the adding. A memory with no stored sizeinfo has the one that its type gives.
    pub fn completed(mut self, annotated: &Annotated) -> Self {
        if self.has(Key::Memory) && !self.has(Key::Sizeinfo) {
            let derived = annotated.derived_sizeinfo();
            self.facts.extend(derived.as_deref().and_then(Group::only).as_ref().map(Fact::of));
        }
        // Without a cache its size means nothing, and the native form does not keep it.
        let asks_for_cache = |params: &Fact| {
            text::decimal::<u32>(&params.value).is_none_or(|bits| bits & Key::CacheSize.row().bit != 0)
        };
        if self.has(Key::Params)
            && !self.facts.iter().any(|fact| fact.is(Key::Params) && asks_for_cache(fact))
        {
            self.facts.retain(|fact| !fact.is(Key::CacheSize));
        }
        self.settled()
    }

    pub fn of<'s>(annotated: &Annotated, strings: impl Iterator<Item = &'s [u8]>) -> Self {
        let mut meaning = Self::default();
        strings.for_each(|string| meaning.add(annotated, string));
        meaning.completed(annotated)
    }

    fn has(&self, key: Key) -> bool {
        self.facts.iter().any(|fact| fact.is(key))
    }

    fn settled(mut self) -> Self {
        self.facts.sort_unstable();
        self.facts.dedup_by(|a, b| a.topic != Topic::Text && a == b);
        self
    }

    /// What two ids of one variable say together.
    pub fn plus(mut self, other: Self) -> Self {
        self.facts.extend(other.facts);
        self.settled()
    }

    /// What two accesses to one member say together: a text on both counts once.
    pub fn union(self, other: Self) -> Self {
        let only_other = Self { facts: without(&other.facts, &self.facts).into_iter().cloned().collect() };
        self.plus(only_other)
    }

    pub fn is_empty(&self) -> bool {
        self.facts.is_empty()
    }

    /// Each attribute with its key, and then each text, without what only one form keeps.
    pub fn facts(&self) -> impl Iterator<Item = (Option<&str>, &[u8])> {
        let is_load_store = self.has(Key::Params);
        let kept = self.facts.iter().filter(move |fact| !(is_load_store && fact.is_unset_anchor()));
        kept.map(|fact| (fact.key(), &*fact.value))
    }

    pub fn len(&self) -> usize {
        self.facts.len()
    }

    /// Whether `change` has nothing left to do here.
    pub fn is_as_after(&self, change: &KeyChange) -> bool {
        let has =
            |key, value: &[u8]| self.facts.iter().any(|fact| fact.key() == key && *fact.value == *value);
        match change.outcome() {
            Outcome::Has { key, value } => has(key, value),
            Outcome::LacksKey(key) => self.facts.iter().all(|fact| fact.key() != Some(key)),
            Outcome::LacksText(text) => !has(None, text),
        }
    }

    /// Its attributes, where those that `changes` are about have the value on one `side` of them.
    pub fn attribute_string(&self, changes: &[&KeyChange], side: fn(&KeyChange) -> Option<&[u8]>) -> Vec<u8> {
        let own = self.facts.iter().filter_map(|fact| Some((fact.key()?, &*fact.value)));
        let untouched = own.filter(|&(key, _)| changes.iter().all(|change| change.key() != Some(key)));
        let mut string = Vec::new();
        for (key, value) in
            untouched.chain(changes.iter().filter_map(|change| change.key().zip(side(change))))
        {
            text::push_group(&mut string, key.as_bytes(), Some(value).filter(|value| !value.is_empty()));
        }
        string
    }

    /// An attribute with one value gone and one arrived has changed. Texts only come and go.
    pub fn changes_to(&self, new: &Self) -> Vec<KeyChange> {
        // The native form of icpx 2022.2 does not keep an unset anchor.
        let are_load_stores = self.has(Key::Params) && new.has(Key::Params);
        let mut changes = Vec::new();
        let mut push = |old: Option<&Fact>, new: Option<&Fact>| {
            if !(are_load_stores && old.xor(new).is_some_and(Fact::is_unset_anchor)) {
                changes.push(KeyChange {
                    key: old.or(new).and_then(Fact::key).map(str::to_owned),
                    old: old.map(|fact| fact.value.to_vec()),
                    new: new.map(|fact| fact.value.to_vec()),
                });
            }
        };
        let mut arrived = without(&new.facts, &self.facts).into_iter().peekable();
        for gone in without(&self.facts, &new.facts) {
            while let Some(earlier) = arrived.next_if(|fact| fact.topic < gone.topic) {
                push(None, Some(earlier));
            }
            push(Some(gone), arrived.next_if(|fact| fact.topic == gone.topic && fact.topic != Topic::Text));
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
