//! Rules about the value of one attribute.

use super::rule::{Check, Rule, Severity};
use super::subject::shown;
use crate::escape::printable;
use crate::translate::annotation::merge::Merge;
use crate::translate::annotation::operands;
use crate::translate::annotation::table::{Key, Value};
use crate::translate::annotation::text::{self, Group};
use bstr::ByteSlice;
use std::cell::LazyCell;

pub const MALFORMED: Rule = Rule {
    code: "malformed-attribute",
    severity: Severity::Error,
    summary: "An attribute has a value of the wrong kind, or lacks its closing brace.",
    reason: "LLVM's translator would silently make the value 0, or the attribute plain text.",
    hint: "write each attribute as {key:value}; docs/attributes.md lists the keys and their values",
    check: Check::EachTarget(|subject, report| {
        // Non-ASCII text may be the compiler's damage, which has its own rule.
        for group in subject.groups().filter(|group| group.text.is_ascii()) {
            if let Some(key) = group.key.filter(|&key| !is_well_formed(key, group)) {
                report(format!("`{}` is malformed: it takes {}", shown(group), operands::expected(key)));
            }
        }
        for string in
            subject.strings.iter().filter(|string| string.groups.is_empty() && string.text.is_ascii())
        {
            if is_unclosed(string.text) && subject.annotated.holds_memory() {
                report(format!("`{}` lacks a closing brace, so it is only text", printable(string.text)));
            }
        }
    }),
};

/// Numbers of any size and sign are well-formed. Their range is for the other rules.
fn is_well_formed(key: Key, group: &Group) -> bool {
    match key.row().value {
        Value::Numbers(count) if group.number().is_none() => {
            group.integers().is_some_and(|all| all.len() == count)
        }
        Value::List if group.number().is_none() => group.integers().is_some(),
        // A missing direction has a rule of its own.
        Value::TextPair => group.value.is_some(),
        _ => operands::encode(key, group).is_some(),
    }
}

/// Whether the text would be an attribute string with a known key, but for one `}`.
fn is_unclosed(text: &[u8]) -> bool {
    let (closed, rest) = text::leading_groups(text);
    let end = rest.iter().skip(1).position(|&byte| byte == b'{').map_or(rest.len(), |at| at + 1);
    let mended = [&closed, &rest[..end], b"}", &rest[end..]].concat();
    !rest.is_empty()
        && text::groups(&mended).is_some_and(|groups| groups.iter().any(|group| group.key.is_some()))
}

pub const POWER_OF_TWO: Rule = Rule {
    code: "not-power-of-two",
    severity: Severity::Error,
    summary: "numbanks or bankwidth is not a positive power of two.",
    reason: "Address bits choose the bank and the byte, so the compiler refuses any other number.",
    hint: "use 1, 2, 4, 8 and so on",
    check: Check::EachTarget(|subject, report| {
        let is_fpga_mem = LazyCell::new(|| subject.is_fpga_mem());
        for group in subject.groups().filter(|group| group.is(Key::Numbanks) || group.is(Key::Bankwidth)) {
            let Some(value) = group.integer() else { continue };
            let may_be_any = || group.is(Key::Numbanks) && *is_fpga_mem;
            if value <= 0 || (value.count_ones() != 1 && !may_be_any()) {
                report(format!("`{}` is not a positive power of two", shown(group)));
            }
        }
    }),
};

pub const RANGE: Rule = Rule {
    code: "value-out-of-range",
    severity: Severity::Error,
    summary: "max_replicates, private_copies or force_pow2_depth has a value that the compiler refuses.",
    reason: "max_replicates starts at 1 and private_copies at 0, and force_pow2_depth is 0 or 1.",
    hint: "remove the attribute to leave the choice to the compiler",
    check: Check::EachTarget(|subject, report| {
        for group in subject.groups() {
            let (allowed, range) = match group.key {
                Some(Key::MaxReplicates) => ("at least 1", 1..=i128::MAX),
                Some(Key::PrivateCopies) => ("at least 0", 0..=i128::MAX),
                Some(Key::ForcePow2Depth) => ("0 or 1", 0..=1),
                _ => continue,
            };
            if group.integer().is_some_and(|value| !range.contains(&value)) {
                report(format!("`{}` must be {allowed}", shown(group)));
            }
        }
    }),
};

pub const MEMORY_KIND: Rule = Rule {
    code: "unknown-memory-kind",
    severity: Severity::Error,
    summary: "memory is not MLAB, BLOCK_RAM or DEFAULT.",
    reason: "The compiler knows no other kind, and no other spelling.",
    hint: "the kinds are written in capitals",
    check: Check::EachTarget(|subject, report| {
        for group in subject.each(Key::Memory) {
            if group.value.is_some_and(|kind| {
                !matches!(
                    kind.trim_with(|c| c == '"' && group.number().is_some()),
                    b"MLAB" | b"BLOCK_RAM" | b"DEFAULT"
                )
            }) {
                report(format!("`{}` must be MLAB, BLOCK_RAM or DEFAULT", shown(group)));
            }
        }
    }),
};

pub const MERGE_DIRECTION: Rule = Rule {
    code: "unknown-merge-direction",
    severity: Severity::Error,
    summary: "A merge has no direction, or one other than depth or width.",
    reason: "The compiler must know whether to join the arrays end to end or side by side.",
    hint: "write {merge:NAME:depth} or {merge:NAME:width}",
    check: Check::EachTarget(|subject, report| {
        for group in subject.each(Key::Merge).filter(|group| group.text.is_ascii() && group.value.is_some()) {
            if !Merge::of(group).is_some_and(|merge| matches!(&merge.direction[..], b"depth" | b"width")) {
                report(format!("`{}` must end with the direction, depth or width", shown(group)));
            }
        }
    }),
};

pub const BANK_BITS_ORDER: Rule = Rule {
    code: "bank-bits-not-consecutive",
    severity: Severity::Error,
    summary: "bank_bits are negative, or not consecutive in one direction.",
    reason: "The compiler takes only a run of neighbouring address bits.",
    hint: "list neighbouring address bits, rising or falling, as in {bank_bits:4,3}",
    check: Check::EachTarget(|subject, report| {
        for (group, bits) in subject.each(Key::BankBits).filter_map(|group| Some((group, group.integers()?)))
        {
            let steps_by = |step| bits.windows(2).all(|pair| pair[1] - pair[0] == step);
            if bits.iter().any(|&bit| bit < 0) {
                report(format!("`{}` has a negative bit", shown(group)));
            } else if !steps_by(1) && !steps_by(-1) {
                report(format!("`{}` is not consecutive in one direction", shown(group)));
            }
        }
    }),
};
