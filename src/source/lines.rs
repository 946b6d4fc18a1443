//! Source lines of instructions.

use super::{Module, names};
use crate::module::Function;
use crate::module::debug_sets::code;
use crate::words::{Id, Offset};
use rspirv::grammar::reflect;
use spirv::Op;
use std::fmt;
use std::sync::{Arc, OnceLock};

/// A line in a source file, as the module's debug information gives it.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize)]
pub struct Location {
    file: Arc<str>,
    line: u32,
}

impl Location {
    /// The path that the compiler recorded.
    pub fn file(&self) -> &str {
        &self.file
    }

    /// The line, counted from 1.
    pub fn line(&self) -> u32 {
        self.line
    }
}

/// Prints `file:line`, with any control character in the path escaped.
impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", crate::escape::printable(self.file()), self.line)
    }
}

/// The instructions of a function that set or end the current line.
pub type Lines = Box<[Offset]>;

/// The paths that were asked for first, by the low bits of their ids, for locations to share.
pub type Files = [OnceLock<(Id, Option<Arc<str>>)>; 32];

impl Module<'_> {
    /// `file` is an `OpString`. Line 0 marks code that the compiler made up.
    pub(super) fn location(&self, file: Id, line: u32) -> Option<Location> {
        let read = || Some(names::shown(self.string(file)?).trim_start_matches("./").into());
        let (first, path) = self.files[file.0 as usize % self.files.len()].get_or_init(|| (file, read()));
        let file = if *first == file { path.clone() } else { read() }?;
        (line != 0).then_some(Location { file, line })
    }

    fn lines(&self, function: &Function) -> &Lines {
        self.tables_of(function).lines.get_or_init(|| {
            let marks = self.body(function).filter(|&instruction| match self.debug_node(instruction) {
                Some(node) => matches!(node.code, code::LINE | code::NO_LINE),
                None => instruction
                    .op()
                    .is_some_and(|op| reflect::is_location_debug(op) || reflect::is_block_terminator(op)),
            });
            marks.map(|mark| mark.at).collect()
        })
    }

    /// The line that the instruction at `at` was compiled from.
    pub(crate) fn line_of(&self, at: Offset) -> Option<Location> {
        self.line_in(&self.functions()[self.function_index(at)?], at)
    }

    pub(crate) fn line_in(&self, function: &Function, at: Offset) -> Option<Location> {
        let lines = self.lines(function);
        let mark = self.instruction(*lines[..lines.partition_point(|&mark| mark < at)].last()?);
        if mark.is(Op::Line) {
            return self.location(mark.id(0)?, mark.operand(1)?);
        }
        self.debug_node(mark).filter(|node| node.code == code::LINE)?.location()
    }
}
