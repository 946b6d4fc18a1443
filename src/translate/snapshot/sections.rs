//! The lines of a snapshot, under their headings and in an order that the module has no say in.

use crate::escape::printable;
use std::collections::BTreeMap;
use std::fmt::Write;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Heading {
    Globals,
    Members,
    Kernel(String),
    Function(String),
}

/// What a line is about, in the order of the lines.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Subject {
    Controls,
    EntryPoint,
    Function,
    Lambda,
    Type,
    Member,
    Parameter,
    Variable,
    Value,
    Loop,
}

impl Subject {
    fn word(self) -> &'static str {
        match self {
            Self::Controls => "controls",
            Self::EntryPoint => "entry point",
            Self::Function => "function",
            Self::Lambda => "lambda",
            Self::Type => "type",
            Self::Member => "member",
            Self::Parameter => "parameter",
            Self::Variable => "variable",
            Self::Value => "value",
            Self::Loop => "loop",
        }
    }
}

/// Where a target stands among its namesakes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    /// Among all, annotated or not, from 1. Any but the first is shown.
    Numbered(usize),
    /// Only the order of their lines shows it.
    Ordered(usize),
    /// The module's order means nothing, so their lines go by what they say.
    Unordered,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Line {
    pub subject: Subject,
    pub name: String,
    pub rank: Rank,
    /// Safe to print.
    pub says: String,
}

#[derive(Default)]
pub struct Sections(BTreeMap<Heading, Vec<Line>>);

impl Sections {
    pub fn under(&mut self, heading: Heading) -> &mut Vec<Line> {
        self.0.entry(heading).or_default()
    }

    pub fn headings(&self) -> impl Iterator<Item = &Heading> {
        self.0.iter().filter(|(_, lines)| !lines.is_empty()).map(|(heading, _)| heading)
    }

    pub fn is_empty(&self) -> bool {
        self.headings().next().is_none()
    }

    pub fn push_to(self, text: &mut String) {
        for (heading, mut lines) in self.0.into_iter().filter(|(_, lines)| !lines.is_empty()) {
            text.push('\n');
            match &heading {
                Heading::Globals => text.push_str("globals"),
                Heading::Members => text.push_str("members"),
                Heading::Kernel(name) => text.extend(["kernel ", &printable(name)]),
                Heading::Function(name) => text.extend(["function ", &printable(name)]),
            }
            text.push('\n');
            lines.sort_unstable();
            lines.iter().for_each(|line| line.push_to(text));
        }
    }
}

impl Line {
    fn push_to(&self, text: &mut String) {
        text.extend(["  ", self.subject.word()]);
        if !self.name.is_empty() {
            text.extend([" ", &printable(&self.name)]);
        }
        if let Rank::Numbered(number @ 2..) = self.rank {
            let _ = write!(text, " #{number}");
        }
        text.extend([" = ", &self.says, "\n"]);
    }
}

/// Numbers each key as it comes again.
pub struct Namesakes<K>(rustc_hash::FxHashMap<K, usize>);

impl<K: std::hash::Hash + Eq> Namesakes<K> {
    pub fn new() -> Self {
        Self(Default::default())
    }

    pub fn next(&mut self, key: K) -> Rank {
        Rank::Numbered(*self.0.entry(key).and_modify(|count| *count += 1).or_insert(1))
    }
}
