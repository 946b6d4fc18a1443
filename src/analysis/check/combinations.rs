//! Rules about attributes that cannot stand together.

use super::subject::{find, shown};
use super::{Rule, Severity};
use crate::annotation::table::{Family, Key, TABLE};
use crate::annotation::text;
use crate::escape::printable;

pub const BANK_BITS_COUNT: Rule = Rule {
    code: "bank-bits-count",
    severity: Severity::Error,
    summary: "The number of bank_bits is not log2 of numbanks.",
    hint: "set both together, or remove one of them",
    check: |subject, report| {
        for memory in subject.each(Key::BankBits).next().into_iter().flat_map(|_| subject.memories()) {
            let Some((bits, banks)) = find(&memory, Key::BankBits).zip(find(&memory, Key::Numbanks)) else {
                continue;
            };
            let Some((list, count)) = bits.integers().zip(banks.integer()) else { continue };
            if count.count_ones() == 1 && count.trailing_zeros() as usize != list.len() {
                let needed = count.trailing_zeros();
                report(format!(
                    "`{}` needs {needed} bank bits, and `{}` has {}",
                    shown(banks),
                    shown(bits),
                    list.len()
                ));
            }
        }
    },
};

pub const REGISTER: Rule = Rule {
    code: "register-conflict",
    severity: Severity::Error,
    summary: "register stands with another memory attribute.",
    hint: "a variable is either registers or a memory; remove register, or all the others",
    check: |subject, report| {
        for memory in subject.each(Key::Register).next().into_iter().flat_map(|_| subject.memories()) {
            let conflicts =
                |key: Key| key.family() == Family::Memory && key != Key::Register && key != Key::Sizeinfo;
            // The last is the likeliest to have been written by hand: memory is often implied.
            let other = memory.iter().rfind(|group| group.key.is_some_and(conflicts));
            if let Some((register, other)) = find(&memory, Key::Register).zip(other) {
                report(format!("`{}` cannot stand with `{}`", shown(register), shown(other)));
            }
        }
    },
};

pub const PUMP: Rule = Rule {
    code: "pump-conflict",
    severity: Severity::Error,
    summary: "A memory is both single-pumped and double-pumped.",
    hint: "keep one of them",
    check: |subject, report| {
        for memory in subject.each(Key::Doublepump).next().into_iter().flat_map(|_| subject.memories()) {
            if let Some((single, double)) = find(&memory, Key::Singlepump).zip(find(&memory, Key::Doublepump))
            {
                report(format!("`{}` cannot stand with `{}`", shown(single), shown(double)));
            }
        }
    },
};

pub const REPEATED: Rule = Rule {
    code: "repeated-attribute",
    severity: Severity::Error,
    summary: "A target has the same decoration twice, or one attribute with two values.",
    hint: "only the first counts; remove the others",
    check: |subject, report| {
        let mut seen = [0u8; TABLE.len()];
        for (_, key) in subject.annotated.natives().filter(|_| subject.is_stored) {
            seen[key as usize] = seen[key as usize].saturating_add(1);
            if let Some(decoration) = key.row().decoration.filter(|_| seen[key as usize] == 2) {
                report(format!("the decoration {decoration:?} is repeated"));
            }
        }
        // Load-store decorations get a string of their own only if no text agrees with them.
        let mut load_store =
            subject.strings.iter().filter(|string| text::find(&string.groups, Key::Params).is_some());
        if let Some((native, stored)) =
            load_store.next().filter(|first| first.is_native).zip(load_store.next())
        {
            report(format!(
                "its decorations say `{}`, and its text `{}`",
                printable(native.text),
                printable(stored.text)
            ));
        }
        for memory in subject.memories() {
            let mut firsts = [None; TABLE.len()];
            // Two accesses can share a pointer, and two members a sizeinfo.
            let once = |key: &Key| key.family() != Family::LoadStore && *key != Key::Sizeinfo;
            for (key, group) in memory.iter().filter_map(|&group| Some((group.key.filter(once)?, group))) {
                let first = *firsts[key as usize].get_or_insert(group);
                if first.value != group.value {
                    report(format!("`{}` repeats `{}` with another value", shown(group), shown(first)));
                    break;
                }
            }
        }
    },
};
