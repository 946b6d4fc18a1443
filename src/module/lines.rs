//! Source lines of instructions.

use super::debug::code;
use super::{Function, Module, names};
use crate::words::Offset;
use spirv::Op;
use std::fmt;
use std::sync::Arc;

/// A line in a source file, as the module's debug information gives it.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize)]
pub struct Location {
    file: Arc<str>,
    line: u32,
}

impl Location {
    /// Line 0 marks code that the compiler made up.
    pub(super) fn new(file: &str, line: u32) -> Option<Self> {
        (line != 0).then(|| Self { file: file.trim_start_matches("./").into(), line })
    }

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

impl Module<'_> {
    fn lines<'m>(&self, function: &'m Function) -> &'m Lines {
        function.lines.get_or_init(|| {
            let marks = self.body(function).filter(|&instruction| match self.debug_node(instruction) {
                Some(node) => matches!(node.code, code::LINE | code::NO_LINE),
                None => [Op::Line, Op::NoLine, Op::Label].iter().any(|&op| instruction.is(op)),
            });
            marks.map(|mark| mark.at).collect()
        })
    }

    /// The line that the instruction at `at` was compiled from.
    pub(crate) fn line_of(&self, at: Offset) -> Option<Location> {
        let lines = self.lines(&self.functions()[self.function_index(at)?]);
        let mark = self.instruction(*lines[..lines.partition_point(|&mark| mark < at)].last()?);
        if mark.is(Op::Line) {
            return Location::new(&names::shown(self.string(mark.id(0)?)?), mark.operand(1)?);
        }
        self.debug_node(mark).filter(|node| node.code == code::LINE)?.location()
    }
}
