//! Rules about text that is not what its author wrote, or meant to.

use super::subject::shown;
use super::{Rule, Severity};
use crate::annotation::table::{Family, Key, TABLE};
use crate::escape::quoted;
use crate::words::header;

/// The Khronos translator, which icpx writes its modules with.
const TRANSLATOR: u32 = 6;

pub const DAMAGED: Rule = Rule {
    code: "damaged-text",
    severity: Severity::Warning,
    summary: "Text is not UTF-8, or is of the kind that the compiler damages.",
    hint: "icpx 2024.2 damages non-ASCII text; keep to ASCII in the source, or write the text with `set`",
    check: |subject, report| {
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
        for (index, text) in subject.annotated.texts().filter(|_| subject.is_stored) {
            if text.len() == subject.annotated.operands(index).len() * 4 && str::from_utf8(text).is_ok() {
                report(format!("{} has no terminating zero byte", quoted(text)));
            }
        }
    },
};

pub const MISSPELT: Rule = Rule {
    code: "misspelt-key",
    severity: Severity::Warning,
    summary: "An unknown key is close to a known one.",
    hint: "an unknown key is kept as text, and the back end ignores it",
    check: |subject, report| {
        for group in subject.groups().filter(|group| group.key.is_none()) {
            if let Some(key) = nearest_key(group.name) {
                report(format!("`{}` has an unknown key; did you mean `{}`?", shown(group), key.name()));
            }
        }
    },
};

/// The key that `name` probably means. People also use the C++ attribute's or the decoration's name.
pub fn nearest_key(name: &[u8]) -> Option<Key> {
    let letters = |name: &str| name.to_lowercase().replace(['_', '-', ' '], "");
    let typed = letters(str::from_utf8(name).ok().filter(|name| name.len() < 64)?);
    let typed = typed.strip_prefix("fpga").unwrap_or(&typed);
    let rows = TABLE.iter().filter(|row| row.family != Family::LoadStore || row.key == Key::Params);
    let distances = rows.map(|row| {
        let decoration =
            row.decoration.map(|decoration| letters(format!("{decoration:?}").trim_end_matches("ALTERA")));
        let names = [letters(row.name)].into_iter().chain(decoration);
        (names.map(|name| strsim::damerau_levenshtein(typed, &name)).min(), row.key)
    });
    let allowed = match typed.len() {
        ..=3 => 0,
        4..=7 => 1,
        _ => 2,
    };
    distances.min().filter(|&(distance, _)| distance <= Some(allowed)).map(|(_, key)| key)
}
