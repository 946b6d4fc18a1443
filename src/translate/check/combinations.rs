//! Rules about attributes that cannot stand together.

use super::rule::{Check, Rule, Severity};
use super::subject::{Subject, find, shown};
use crate::escape::printable;
use crate::translate::annotation::table::{Family, Key, TABLE};
use crate::translate::annotation::text::{self, Group};

pub const BANK_BITS_COUNT: Rule = Rule {
    code: "bank-bits-count",
    severity: Severity::Error,
    summary: "The number of bank_bits is not log2 of numbanks.",
    reason: "k bank bits choose among 2^k banks, so the compiler refuses any other count.",
    hint: "set both together, or remove one of them",
    check: Check::EachTarget(|subject, report| {
        for (bits, banks) in subject.pairs(Key::BankBits, Key::Numbanks) {
            let (Some(list), Some(count)) = (bits.integers(), banks.integer()) else { continue };
            let (needed, given) = (count.trailing_zeros() as usize, list.len());
            if count.count_ones() == 1 && needed != given {
                report(format!(
                    "`{}` needs {needed} bank bits, and `{}` has {given}",
                    shown(banks),
                    shown(bits)
                ));
            }
        }
    }),
};

pub const STRIDE: Rule = Rule {
    code: "stride-not-multiple-of-word",
    severity: Severity::Warning,
    summary: "stride_size is not a multiple of word_size.",
    reason: "fpga_mem requires it, since a word cannot span two banks, but the front end does not check it.",
    hint: "both count elements; make the stride a whole number of words",
    check: Check::EachTarget(|subject, report| {
        for (stride, word) in subject.pairs(Key::StrideSize, Key::WordSize) {
            let (Some(stride_size), Some(word_size)) = (stride.integer(), word.integer()) else { continue };
            if word_size > 0 && stride_size % word_size != 0 {
                report(format!("`{}` is not a multiple of `{}`", shown(stride), shown(word)));
            }
        }
    }),
};

pub const REGISTER: Rule = Rule {
    code: "register-conflict",
    severity: Severity::Error,
    summary: "register stands with another memory attribute.",
    reason: "Registers have no banks, ports or copies, so the compiler refuses the pair.",
    hint: "a variable is either registers or a memory; remove register, or all the others",
    check: Check::EachTarget(|subject, report| {
        let conflicts = |group: &Group| {
            group.family() == Some(Family::Memory) && !group.is(Key::Register) && !group.is(Key::Sizeinfo)
        };
        for memory in subject.memories_with(Key::Register) {
            // The last is the likeliest to have been written by hand: memory is often implied.
            let other = memory.iter().rfind(|group| conflicts(group));
            if let (Some(register), Some(other)) = (find(&memory, Key::Register), other) {
                report(format!("`{}` cannot stand with `{}`", shown(register), shown(other)));
            }
        }
    }),
};

pub const PUMP: Rule = Rule {
    code: "pump-conflict",
    severity: Severity::Error,
    summary: "A memory is both single-pumped and double-pumped.",
    reason: "A memory runs on one clock, so the compiler refuses the pair.",
    hint: "keep one of them",
    check: Check::EachTarget(|subject, report| {
        for (double, single) in subject.pairs(Key::Doublepump, Key::Singlepump) {
            report(format!("`{}` cannot stand with `{}`", shown(single), shown(double)));
        }
    }),
};

pub const REPEATED: Rule = Rule {
    code: "repeated-attribute",
    severity: Severity::Error,
    summary: "A target has the same decoration twice, or one attribute with two values.",
    reason: "SPIR-V forbids a repeated decoration, and of two values only the first counts.",
    hint: "only the first counts; remove the others",
    check: Check::EachTarget(|subject, report| {
        if subject.is_stored {
            repeated_decorations(subject, report);
            load_store_disagreement(subject, report);
        }
        for memory in subject.memories() {
            if let Some((first, second)) = two_values(&memory) {
                report(format!("`{}` repeats `{}` with another value", shown(second), shown(first)));
            }
        }
    }),
};

fn repeated_decorations(subject: &Subject, report: &mut dyn FnMut(String)) {
    let mut copies = [0usize; TABLE.len()];
    for (_, key) in subject.annotated.natives() {
        copies[key as usize] += 1;
        if let (2, Some(decoration)) = (copies[key as usize], key.row().decoration) {
            report(format!("the decoration {decoration:?} is repeated"));
        }
    }
}

/// Load-store decorations get a string of their own only if no text agrees with them.
fn load_store_disagreement(subject: &Subject, report: &mut dyn FnMut(String)) {
    let mut strings =
        subject.strings.iter().filter(|string| text::find(&string.groups, Key::Params).is_some());
    if let (Some(first), Some(second)) = (strings.next(), strings.next())
        && first.is_native
    {
        report(format!(
            "its decorations say `{}`, and its text `{}`",
            printable(first.text),
            printable(second.text)
        ));
    }
}

/// The first two groups that give one key different values.
fn two_values<'g, 'a>(memory: &[&'g Group<'a>]) -> Option<(&'g Group<'a>, &'g Group<'a>)> {
    let mut firsts = [None; TABLE.len()];
    for &group in memory {
        let Some(key) = group.key else { continue };
        // Two accesses can share a pointer, and two members a sizeinfo.
        let may_repeat = key.family() == Family::LoadStore || key == Key::Sizeinfo;
        let first = *firsts[key as usize].get_or_insert(group);
        if !may_repeat && first.value != group.value {
            return Some((first, group));
        }
    }
    None
}
