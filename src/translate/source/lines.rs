//! Source lines of instructions.

use super::{Location, Module, names};
use crate::translate::module::Function;
use crate::translate::module::debug_sets::code;
use crate::translate::words::{Id, Instruction, Offset, grammar};
use spirv::Op;

impl Module<'_> {
    /// `file` is an `OpString`. Line 0 marks code that the compiler made up.
    pub(super) fn location(&self, file: Id, line: u32) -> Option<Location> {
        let read = || Some(names::shown(self.string(file)?).trim_start_matches("./").into());
        let files = &self.tables.files;
        let (first, path) = files[file.0 as usize % files.len()].get_or_init(|| (file, read()));
        let file = if *first == file { path.clone() } else { read() }?;
        (line != 0).then_some(Location { file, line })
    }

    /// Whether there is any `OpString`, without which no line has a file.
    fn names_files(&self) -> bool {
        *self.tables.names_files.get_or_init(|| {
            let end = self.functions().first().map(|first| first.start);
            let next = |last: &Instruction| (Some(last.end()) < end).then(|| self.instruction(last.end()));
            let first = self.index.memory_model.map(|at| self.instruction(at));
            std::iter::successors(first, next).any(|instruction| instruction.is(Op::String))
        })
    }

    fn lines(&self, function: &Function) -> &[Offset] {
        if !self.names_files() {
            return &[];
        }
        self.tables_of(function).lines.get_or_init(|| {
            let marks = self.body(function).filter(|&instruction| match self.debug_node(instruction) {
                Some(node) => matches!(node.code, code::LINE | code::NO_LINE),
                None => {
                    instruction.is(Op::Line) || instruction.is(Op::NoLine) || grammar::ends_block(instruction)
                }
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
