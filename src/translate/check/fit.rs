//! Rules about attributes that do not fit the array.

use super::rule::{Check, Rule, Severity};
use super::subject::{Subject, find, shown};
use crate::translate::annotation::table::Key;
use crate::translate::annotation::text::Group;
use crate::translate::module::types::Shape;
use crate::translate::source::place::Place;
use spirv::Op;

/// A memory cut into words.
struct Words {
    bytes: i128,
    /// The bytes of one word. Where no attribute fixes it, the smallest scalar, which gives the most words.
    width: i128,
    count: i128,
    /// The bytes of the smallest scalar inside, or 1 if the type cannot tell.
    finest: i128,
}

fn words(subject: &Subject, memory: &[&Group]) -> Option<Words> {
    let module = subject.module();
    let layout = subject.memory_type().and_then(|t| module.layout(t));
    let stored = find(memory, Key::Sizeinfo).and_then(Group::shape).and_then(|shape| shape.bytes());
    let bytes = stored.or(layout.map(|layout| layout.size))?;
    let finest = match layout {
        Some(layout) if layout.size == bytes && !subject.may_stand_for_a_member() => layout.finest.into(),
        _ => 1,
    };
    let width = match (find(memory, Key::Bankwidth), find(memory, Key::WordSize)) {
        (Some(bytes), _) => bytes.integer()?,
        (None, Some(elements)) => elements.integer()?.checked_mul(finest)?,
        (None, None) => finest,
    };
    let bytes = i128::from(bytes);
    (width > 0).then(|| Words { bytes, width, count: (bytes - 1).div_euclid(width) + 1, finest })
}

pub const BANKS: Rule = Rule {
    code: "banks-exceed-array",
    severity: Severity::Warning,
    summary: "There are more banks, or wider ones, than the array has words to fill.",
    reason: "The back end builds RAM that can never hold data.",
    hint: "the extra banks or bytes stay empty; lower numbanks or bankwidth",
    check: Check::EachTarget(|subject, report| {
        for memory in subject.memories() {
            let (banks, width) = (find(&memory, Key::Numbanks), find(&memory, Key::Bankwidth));
            let Some(Words { bytes, width: word, count: words, .. }) =
                banks.or(width).and_then(|_| words(subject, &memory))
            else {
                continue;
            };
            // A width must be a power of two, so the next one up is as near as it can get.
            if let Some(width) = width
                && word / 2 >= bytes
            {
                report(format!("`{}` is wider than all its {bytes} bytes", shown(width)));
            } else if let Some(banks) = banks.filter(|banks| banks.integer() > Some(words)) {
                report(format!("`{}` is more than its {words} words of {word} bytes", shown(banks)));
            }
        }
    }),
};

pub const NARROW: Rule = Rule {
    code: "bank-narrower-than-element",
    severity: Severity::Warning,
    summary: "bankwidth is less than the smallest number that the array holds.",
    reason: "Every load and store is split over several words, each of which takes a port.",
    hint: "bankwidth counts bytes, not elements; make it at least the size of one",
    check: Check::EachTarget(|subject, report| {
        for memory in subject.memories_with(Key::Bankwidth) {
            let Some(group) = find(&memory, Key::Bankwidth) else { continue };
            let Some(Words { width, finest, .. }) = words(subject, &memory) else { continue };
            if width < finest {
                report(format!(
                    "`{}` is narrower than its numbers of {finest} bytes, so each access takes {} words or more",
                    shown(group),
                    (finest - 1) / width + 1
                ));
            }
        }
    }),
};

pub const BANK_BITS: Rule = Rule {
    code: "bank-bits-beyond-address",
    severity: Severity::Warning,
    summary: "A bank bit is higher than any bit of the array's word address.",
    reason: "That bit is always 0, so half of the banks or more stay empty.",
    hint: "bank bits count in words of bankwidth bytes, from 0; choose lower ones",
    check: Check::EachTarget(|subject, report| {
        for memory in subject.memories_with(Key::BankBits) {
            let Some(bits) = find(&memory, Key::BankBits) else { continue };
            let Some(Words { width: word, count: words, .. }) = words(subject, &memory) else { continue };
            let address_bits = i128::from(i128::BITS - (words - 1).max(0).leading_zeros());
            if bits.integers().is_some_and(|bits| bits.iter().any(|&bit| bit >= address_bits)) {
                report(format!(
                    "`{}` is beyond the {address_bits} address bits of its {words} words of {word} bytes",
                    shown(bits)
                ));
            }
        }
    }),
};

pub const SIZEINFO: Rule = Rule {
    code: "sizeinfo-mismatch",
    severity: Severity::Warning,
    summary: "sizeinfo disagrees with the type.",
    reason: "The back end is told of another array than the one that the code uses.",
    hint: "`lower --sizeinfo derive` shows what the type gives",
    check: Check::EachTarget(|subject, report| {
        for (group, stored) in subject.each(Key::Sizeinfo).filter_map(|group| Some((group, group.shape()?))) {
            let Some(derived) = subject.module().derived_shape(subject.place) else { return };
            if stored != derived && !type_cannot_tell(subject, &stored, &derived) {
                report(format!("`{}` disagrees with its type, which gives {derived}", shown(group)));
            }
        }
    }),
};

fn type_cannot_tell(subject: &Subject, stored: &Shape, derived: &Shape) -> bool {
    let module = subject.module();
    let is_struct = |&id: &_| module.definition_as(id, Op::TypeStruct).is_some();
    let types = || subject.memory_type().into_iter().flat_map(|outer| module.leading_types(outer));
    let pieced = stored.bytes() == derived.bytes() && module.is_pieced(subject.place);
    // A union has the type of just one member. Without names, any lone struct may be one.
    let fits = |id| stored.bytes().is_some_and(|bytes| Some(bytes) <= module.size_of(id));
    let nameless =
        types().next().filter(is_struct).is_some_and(|id| module.stored_name(id).is_none() && fits(id));
    let in_union = nameless || types().any(|id| module.is_union(id) && fits(id));
    // Early optimisations fold the access to a first member into the pointer to its struct.
    let is_first_member =
        types().skip_while(|id| !is_struct(id)).skip(1).any(|id| module.shape(id).as_ref() == Some(stored));
    // A pointer that nothing names may have been cast to any type.
    let is_opaque = matches!(subject.place, Place::Value(_) | Place::Parameter(_))
        && derived.dimensions.is_empty()
        && !types().any(|id| is_struct(&id));
    pieced || in_union || is_first_member || is_opaque
}
