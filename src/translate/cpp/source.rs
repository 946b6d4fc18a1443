//! One source file: its tokens, its lines, and replacing ranges of it.

use super::tokens::{self, BYTE_ORDER_MARK, Token};
use bstr::ByteSlice;
use std::cell::OnceCell;
use std::ops::Range;

pub struct Source<'a> {
    pub(super) bytes: &'a [u8],
    pub(super) tokens: Vec<Token<'a>>,
    line_starts: Vec<usize>,
    pub(super) indents_pragmas: OnceCell<bool>,
}

/// New text for a range of bytes.
#[derive(Debug, Clone)]
pub struct Splice {
    pub(super) range: Range<usize>,
    pub(super) text: String,
}

impl<'a> Source<'a> {
    /// Any encoding that extends ASCII will do. An error says why no patch could be made of the file.
    pub fn new(bytes: &'a [u8]) -> Result<Self, &'static str> {
        if bytes.contains(&0) {
            return Err("the source is UTF-16 or not text; save it as UTF-8");
        }
        if bytes.find_iter("\r").any(|at| bytes.get(at + 1) != Some(&b'\n')) {
            return Err("the source ends lines with a lone carriage return; save it with LF or CRLF");
        }
        let first = if bytes.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 };
        let line_starts = std::iter::once(first).chain(bytes.find_iter("\n").map(|at| at + 1)).collect();
        let tokens = tokens::without_disabled(tokens::split(bytes));
        Ok(Self { bytes, tokens, line_starts, indents_pragmas: OnceCell::new() })
    }

    /// The indexes of the tokens that start on a line, counted from 1.
    pub(super) fn tokens_on(&self, line: usize) -> Range<usize> {
        let first_from = |index: usize| match self.line_starts.get(index) {
            Some(&start) => self.tokens.partition_point(|token| token.start < start),
            None => self.tokens.len(),
        };
        first_from(line.saturating_sub(1))..first_from(line)
    }

    /// The line that holds the byte at `at`, with its line end.
    pub(super) fn line_around(&self, at: usize) -> Range<usize> {
        let next = self.line_starts.partition_point(|&start| start <= at);
        self.line_starts[next - 1]..self.line_starts.get(next).copied().unwrap_or(self.bytes.len())
    }

    /// The file with the splices made. Those at one place keep their order.
    pub fn spliced(&self, mut splices: Vec<Splice>) -> Vec<u8> {
        splices.sort_by_key(|splice| (splice.range.start, splice.range.end));
        let (mut result, mut done) = (Vec::with_capacity(self.bytes.len()), 0);
        for Splice { range, text } in splices {
            // Two deletions can both claim the blanks between them.
            result.extend_from_slice(&self.bytes[done..range.start.max(done)]);
            result.extend_from_slice(text.as_bytes());
            done = done.max(range.end);
        }
        result.extend_from_slice(&self.bytes[done..]);
        result
    }
}
