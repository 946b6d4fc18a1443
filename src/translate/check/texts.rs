//! Rules about text that is not what its author wrote, or meant to.

use super::rule::{Check, Rule, Severity};
use super::subject::shown;
use crate::escape::quoted;
use crate::translate::annotation::properties;
use crate::translate::annotation::table::{Family, Key, TABLE};
use crate::translate::words::header;
use std::sync::LazyLock;

/// The Khronos translator, which icpx writes its modules with.
const TRANSLATOR: u32 = 6;

pub const DAMAGED: Rule = Rule {
    code: "damaged-text",
    severity: Severity::Warning,
    summary: "Text is not UTF-8, or is of the kind that the compiler damages.",
    reason: "Whatever reads the text will not find what the source says.",
    hint: "icpx 2024.2 damages non-ASCII text; keep to ASCII in the source, or write the text with `set`",
    check: Check::EachTarget(|subject, report| {
        let by_translator =
            subject.is_stored && subject.module().header(header::GENERATOR) >> 16 == TRANSLATOR;
        for string in subject.strings.iter().filter(|string| !string.text.is_ascii()) {
            if str::from_utf8(string.text).is_err() {
                report(format!("{} is not UTF-8", quoted(string.text)));
            } else if by_translator {
                report(format!(
                    "{} is not ASCII, so if the compiler wrote it, it is damaged",
                    quoted(string.text)
                ));
            }
        }
        if !subject.is_stored {
            return;
        }
        for (index, text) in subject.annotated.texts() {
            if text.len() == subject.annotated.operands(index).len() * 4 && str::from_utf8(text).is_ok() {
                report(format!("{} has no terminating zero byte", quoted(text)));
            }
        }
    }),
};

pub const MISSPELT: Rule = Rule {
    code: "misspelt-key",
    severity: Severity::Warning,
    summary: "An unknown key is close to a known one.",
    reason: "The attribute that was meant is not set.",
    hint: "an unknown key is kept as text, and the back end ignores it",
    check: Check::EachTarget(|subject, report| {
        for group in subject.groups().filter(|group| group.key.is_none()) {
            if let Some(key) = nearest_key(group.name) {
                report(format!("`{}` has an unknown key; did you mean `{}`?", shown(group), key.name()));
            }
        }
    }),
};

pub const DECORATION: Rule = Rule {
    code: "decoration-as-text",
    severity: Severity::Error,
    summary: "A text names by its number a decoration that is no annotation.",
    reason: "Only a compiler turns such a text into the decoration. In a module it does nothing.",
    hint: "set the property in the source, and compile again",
    check: Check::EachTarget(|subject, report| {
        for group in subject.groups() {
            if let Some(decoration) = properties::asked_for(group) {
                report(format!("`{}` is only text, not the decoration {decoration:?}", shown(group)));
            }
        }
    }),
};

fn letters(name: &str) -> String {
    name.to_lowercase().replace(['_', '-', ' '], "")
}

/// Each key by its own name and by its decoration's, which is also the C++ attribute's.
static SPELLINGS: LazyLock<Vec<(String, Key)>> = LazyLock::new(|| {
    let rows = TABLE.iter().filter(|row| row.family != Family::LoadStore || row.key == Key::Params);
    let spellings = rows.flat_map(|row| {
        let decoration = row.decoration.map(|decoration| format!("{decoration:?}").replace("ALTERA", ""));
        [row.name.to_owned()].into_iter().chain(decoration).map(|name| (letters(&name), row.key))
    });
    spellings.collect()
});

/// The key that `name` probably means.
pub fn nearest_key(name: &[u8]) -> Option<Key> {
    let typed = letters(str::from_utf8(name).ok()?);
    let typed = typed.strip_prefix("fpga").unwrap_or(&typed);
    let allowed = (typed.len() / 4).min(2);
    let alike = SPELLINGS.iter().filter(|(spelling, _)| spelling.len().abs_diff(typed.len()) <= allowed);
    let nearest = alike.map(|(spelling, key)| (strsim::osa_distance(typed, spelling), *key)).min();
    nearest.filter(|&(distance, _)| distance <= allowed).map(|(_, key)| key)
}
