//! Globs over C++ names, which match with or without scopes, template arguments and parameters.

use super::name::{self, Name};
use crate::limits;
use crate::translate::module::decorations::Target;
use crate::translate::source::demangle;

#[derive(Debug, Clone)]
pub struct Pattern {
    pub typed: String,
    whole: Glob,
    /// For the name, template arguments and parameters of each scope. An empty one was left out.
    pieces: Vec<[Glob; 3]>,
}

#[derive(Debug, Clone)]
struct Glob {
    /// Without blanks.
    literal: String,
    /// `None` if it has no wildcard, or is no valid glob (`f(int**)`) and so can only be a name.
    wildcards: Option<glob::Pattern>,
}

impl Glob {
    fn new(literal: String) -> Self {
        let has_wildcard = literal.contains(['*', '?', '[']) && literal.len() < limits::NAME_BYTES;
        Self {
            wildcards: has_wildcard.then(|| glob::Pattern::new(&as_in_a_shell(&literal)).ok()).flatten(),
            literal,
        }
    }

    fn matches(&self, text: &str) -> bool {
        text == self.literal || self.wildcards.as_ref().is_some_and(|glob| glob.matches(text))
    }
}

/// Each character, and whether it lies outside all brackets.
fn with_nesting(text: &str) -> impl Iterator<Item = (usize, char, bool)> {
    text.char_indices().scan(0usize, |depth, (at, c)| {
        *depth =
            depth.saturating_add_signed(isize::from("([{<".contains(c)) - isize::from(")]}>".contains(c)));
        Some((at, c, *depth == 0))
    })
}

/// A shell also negates with `^`, and takes `**` for `*`. Among parameters, that is a pointer to a pointer.
fn as_in_a_shell(glob: &str) -> String {
    let mut spelt = String::with_capacity(glob.len());
    for (_, c, is_outside) in with_nesting(glob) {
        match c {
            '^' if spelt.ends_with('[') => spelt.push('!'),
            '*' if is_outside && spelt.ends_with('*') => {}
            _ => spelt.push(c),
        }
    }
    spelt
}

impl Pattern {
    pub fn new(typed: &str) -> Self {
        let whole = Glob::new(name::unspaced(typed));
        let pieces = name::pieces(&whole.literal).into_iter().map(|pieces| pieces.map(Glob::new)).collect();
        Self { typed: typed.trim().to_owned(), whole, pieces }
    }

    /// The patterns in a list such as `left, right`; `None` if this is no list.
    pub fn listed(&self) -> Option<Vec<Self>> {
        let commas = with_nesting(&self.typed).filter(|&(_, c, is_outside)| c == ',' && is_outside);
        let (mut names, mut start) = (Vec::new(), 0);
        for end in commas.map(|(at, ..)| at).chain([self.typed.len()]) {
            names.push(&self.typed[start..end]);
            start = end + 1;
        }
        let is_list = names.len() > 1 && names.iter().all(|name| !name.trim().is_empty());
        is_list.then(|| names.into_iter().map(Self::new).collect())
    }

    /// The pattern without blanks.
    pub(super) fn literal(&self) -> &str {
        &self.whole.literal
    }

    /// The target, if the pattern is an id such as `%42`, `42` or `%42.1`.
    pub fn target(&self) -> Option<Target> {
        Target::numbered(self.literal().strip_prefix('%').unwrap_or(self.literal()))
    }

    pub fn is_glob(&self) -> bool {
        self.whole.wildcards.is_some()
    }

    pub(super) fn is_mangled(&self) -> bool {
        self.literal().starts_with("_Z")
    }

    pub(super) fn has_arguments(&self) -> bool {
        self.literal().contains('<')
    }

    pub(super) fn has_parameters(&self) -> bool {
        let call_operators = if self.is_glob() { 0 } else { self.literal().matches("operator()").count() };
        self.literal().matches('(').count() > call_operators
    }

    /// Whether it matches the name as it is written, or that less some of its outer scopes.
    pub(super) fn matches_name(&self, name: &Name) -> bool {
        // A leading `*` passes over the outer scopes by itself.
        let starts = if self.literal().starts_with('*') { &[][..] } else { &name.scope_starts };
        self.whole.matches(&name.text)
            || starts.iter().any(|&start| self.whole.matches(&name.text[start..]))
            || self.matches_scope_by_scope(name)
    }

    /// `Outer::run<3>` matches `void Outer<int>::run<3>(int) const`. A leading `::` allows no outer scope.
    fn matches_scope_by_scope(&self, name: &Name) -> bool {
        let Some(outer) = name.pieces.len().checked_sub(self.pieces.len()) else { return false };
        let fits = |(globs, pieces): (&[Glob; 3], &[String; 3])| {
            globs.iter().zip(pieces).all(|(glob, piece)| glob.literal.is_empty() || glob.matches(piece))
        };
        !self.pieces.is_empty()
            && (outer == 0 || !self.literal().starts_with("::"))
            && self.pieces.iter().zip(&name.pieces[outer..]).rev().all(fits)
    }

    /// `Lines<short, 32>::rows` is matched by itself, `Lines::rows` and `rows`.
    pub fn matches(&self, name: &str) -> bool {
        self.matches_name(&Name::new(name))
            || (!self.has_arguments() && self.matches_name(&Name::new(&demangle::without_arguments(name))))
    }
}
