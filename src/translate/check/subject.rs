//! What the rules look at: one target, with strings that it has or is about to get.

use crate::translate::annotation::Annotated;
use crate::translate::annotation::lower::Lowered;
use crate::translate::annotation::table::{Family, Key, USER_SEMANTIC};
use crate::translate::annotation::text::{self, Group, Groups};
use crate::translate::source::Module;
use crate::translate::source::place::Place;
use crate::translate::words::Id;
use smallvec::SmallVec;
use spirv::Op;
use std::borrow::Cow;

pub struct Judged<'a> {
    pub text: &'a [u8],
    /// Empty for free text.
    pub groups: Groups<'a>,
    /// Whether it was lowered from native attributes alone, with no text among them.
    pub is_native: bool,
}

/// The attributes of one memory.
pub type Memory<'g, 'a> = SmallVec<[&'g Group<'a>; 8]>;

pub struct Subject<'a> {
    pub annotated: Annotated<'a>,
    pub place: Place,
    pub strings: SmallVec<[Judged<'a>; 1]>,
    /// Whether the strings are those of the target's decorations.
    pub is_stored: bool,
}

pub fn shown<'a>(group: &Group<'a>) -> Cow<'a, str> {
    crate::escape::printable(group.text)
}

fn in_effect(groups: Option<Groups>) -> Groups {
    let mut groups = groups.unwrap_or_default();
    text::drop_replaced_defaults(&mut groups);
    groups
}

impl<'a> Subject<'a> {
    pub fn stored(annotated: Annotated<'a>, place: Place, strings: &'a [Lowered]) -> Self {
        let judged = |string: &'a Lowered| Judged {
            text: &string.text,
            groups: in_effect(annotated.attributes(string)),
            is_native: string
                .sources
                .iter()
                .all(|&index| annotated.decorations[index].number != USER_SEMANTIC),
        };
        Self { annotated, place, strings: strings.iter().map(judged).collect(), is_stored: true }
    }

    pub fn proposed(annotated: Annotated<'a>, strings: impl Iterator<Item = &'a [u8]>) -> Self {
        let holds_memory = annotated.holds_memory();
        let judged = |text| Judged {
            text,
            groups: in_effect(if holds_memory { text::groups(text) } else { None }),
            is_native: false,
        };
        let place = annotated.module.place(annotated.target);
        Self { annotated, place, strings: strings.map(judged).collect(), is_stored: false }
    }

    pub fn module(&self) -> &'a Module<'a> {
        self.annotated.module
    }

    pub fn is_function(&self) -> bool {
        matches!(self.place, Place::Function(_))
    }

    /// Every group. The compiler does not judge what lands on a function, so neither do we.
    pub fn groups(&self) -> impl Iterator<Item = &Group<'a>> + Clone {
        let judged = if self.is_function() { &[] } else { &self.strings[..] };
        judged.iter().flat_map(|string| &string.groups)
    }

    pub fn each(&self, key: Key) -> impl Iterator<Item = &Group<'a>> + Clone {
        self.groups().filter(move |group| group.is(key))
    }

    /// The memory attributes. sizeinfo only describes.
    pub fn memory_attributes(&self) -> impl Iterator<Item = &Group<'a>> + Clone {
        self.groups().filter(|group| group.family() == Some(Family::Memory) && !group.is(Key::Sizeinfo))
    }

    pub fn memory_type(&self) -> Option<Id> {
        self.module().memory_type(self.place)
    }

    /// Whether the compiler may have put a member's attributes on this pointer: it does for every
    /// member of a union, and with early optimisations for the first member of any struct.
    pub fn may_stand_for_a_member(&self) -> bool {
        self.is_stored
            && self.memory_type().is_some_and(|t| self.module().definition_as(t, Op::TypeStruct).is_some())
    }

    /// The sets of attributes that each describe one memory, and so must agree.
    pub fn memories(&self) -> SmallVec<[Memory<'_, 'a>; 1]> {
        if !self.may_stand_for_a_member() {
            return smallvec::smallvec![self.groups().collect()];
        }
        // The native form has mixed the members' attributes up, and which was whose is lost.
        let shared = self.each(Key::Sizeinfo).count() > 1
            || self.memory_type().is_some_and(|t| self.module().is_union(t));
        if shared && self.annotated.natives().next().is_some() {
            return SmallVec::new();
        }
        self.strings.iter().map(|string| string.groups.iter().collect()).collect()
    }

    /// The same, but quickly none if no group has this key, as is usual.
    pub fn memories_with(&self, key: Key) -> SmallVec<[Memory<'_, 'a>; 1]> {
        if self.each(key).next().is_some() { self.memories() } else { SmallVec::new() }
    }

    /// The two groups of each memory that has both keys. The first should be the rarer.
    pub fn pairs(&self, first: Key, second: Key) -> impl Iterator<Item = (&Group<'a>, &Group<'a>)> {
        let memories = self.memories_with(first).into_iter();
        memories.filter_map(move |memory| find(&memory, first).zip(find(&memory, second)))
    }

    /// Whether the attributes are the properties of an `fpga_mem`, which has rules of its own.
    pub fn is_fpga_mem(&self) -> bool {
        let is_property =
            |group: &Group| matches!(group.key, Some(Key::StrideSize | Key::WordSize | Key::TrueDualPort));
        self.groups().any(is_property) || self.module().takes_properties(self.place)
    }
}

pub fn find<'g, 'a>(memory: &[&'g Group<'a>], key: Key) -> Option<&'g Group<'a>> {
    memory.iter().copied().find(|group| group.is(key))
}
