//! A C++ name, prepared for matching against any number of patterns.

use crate::limits;
use crate::translate::source::{demangle, scopes};

/// Scopes that the libraries declare `inline`, so that no source spells them.
const INLINE_NAMESPACES: [&str; 3] = ["_V1", "__1", "__cxx11"];

/// People and demanglers space template arguments differently, so blanks never count.
pub fn unspaced(name: &str) -> String {
    let mut text = String::with_capacity(name.len());
    match name.is_ascii() {
        true => text.extend(name.split_ascii_whitespace()),
        false => text.extend(name.split_whitespace()),
    }
    text
}

/// The name, template arguments and parameters of each scope, without blanks.
pub fn pieces(name: &str) -> Vec<[String; 3]> {
    let parts = scopes::parts(name).into_iter().filter(|part| !INLINE_NAMESPACES.contains(&part.name));
    parts.map(|part| [part.name, part.arguments, part.parameters].map(unspaced)).collect()
}

pub struct Name {
    pub text: String,
    /// Where in `text` each scope but the first starts.
    pub scope_starts: Vec<usize>,
    /// Empty if it is no C++ name.
    pub pieces: Vec<[String; 3]>,
}

impl Name {
    pub fn new(name: &str) -> Self {
        let text = unspaced(name);
        let scope_starts = demangle::separators(&text).take(limits::TRACE_STEPS).map(|at| at + 2).collect();
        let is_foreign = name.contains(' ') && !name.contains([':', '<', '(']);
        Self { pieces: if is_foreign { Vec::new() } else { pieces(name) }, text, scope_starts }
    }
}
