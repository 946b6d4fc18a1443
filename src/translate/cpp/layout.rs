//! Puts attributes and pragmas in and takes them out, in the file's own layout. Comments are never deleted.

use super::loop_head::Pragma;
use super::source::{Source, Splice};
use super::specifier::Specifier;
use super::tokens::{Kind, Token};
use bstr::ByteSlice;
use std::ops::Range;

/// New attributes get lines of their own rather than make a line longer than this.
const LINE_BYTES: usize = 100;

fn is_blank(byte: &u8) -> bool {
    matches!(byte, b' ' | b'\t')
}

impl Source<'_> {
    /// The attributes get lines of their own if `token` starts its line, and the declaration has others
    /// above it (`stands_above`) or the line would grow too long.
    pub(super) fn insert_before(&self, token: Token, attributes: &[String], stands_above: bool) -> Splice {
        let line = self.line_around(token.start);
        let indentation = &self.bytes[line.start..token.start];
        let with = |separator: &str| -> String {
            attributes.iter().map(|attribute| format!("[[{attribute}]]{separator}")).collect()
        };
        let is_crowded = stands_above || line.len() + with(" ").len() > LINE_BYTES;
        let text = if is_crowded && indentation.iter().all(is_blank) {
            with(&format!("{}{}", self.line_end(&line), indentation.to_str_lossy()))
        } else {
            with(" ")
        };
        Splice { range: token.start..token.start, text }
    }

    /// The last line may have no end, and then the one before it tells.
    fn line_end(&self, line: &Range<usize>) -> &'static str {
        let last_end = self.bytes[..line.end].rfind_byte(b'\n').unwrap_or(0);
        if self.bytes[..last_end].ends_with(b"\r") { "\r\n" } else { "\n" }
    }

    /// A directive needs a line of its own, so within a line the pragma is written as an operator.
    pub(super) fn insert_pragma(&self, token: Token, words: &str) -> Splice {
        let line = self.line_around(token.start);
        let indentation = &self.bytes[line.start..token.start];
        let is_continued = self.bytes[..line.start].trim_ascii_end().ends_with(b"\\");
        if is_continued || !indentation.iter().all(is_blank) {
            return Splice { range: token.start..token.start, text: format!("_Pragma(\"{words}\") ") };
        }
        let indentation = if self.indents_pragmas() { indentation.to_str_lossy() } else { "".into() };
        let text = format!("{indentation}#pragma {words}{}", self.line_end(&line));
        Splice { range: line.start..line.start, text }
    }

    /// As the file's first `#pragma unroll` is. With none, not: clang-format would move it.
    fn indents_pragmas(&self) -> bool {
        *self.indents_pragmas.get_or_init(|| {
            let mut directives = self.tokens.chunks(1).filter(|one| one[0].kind == Kind::Directive);
            let first = directives.find(|one| Pragma::last(one).is_some_and(|it| it.is_about_unrolling()));
            first.is_some_and(|one| self.line_around(one[0].start).start < one[0].start)
        })
    }

    /// A comment after a directive is part of its token, and stays.
    pub(super) fn delete_pragma(&self, pragma: &Pragma, keyword: Token) -> Vec<Splice> {
        match (pragma.tokens, pragma.words.last()) {
            ([directive], Some(last)) => vec![self.with_its_blanks(directive.start..last.end(), keyword)],
            _ => self.delete_specifiers(pragma.tokens, keyword),
        }
    }

    pub(super) fn insert_after(&self, token: Token, attributes: &[String]) -> Splice {
        let mut text: String = attributes.iter().map(|attribute| format!(" [[{attribute}]]")).collect();
        if !text.is_empty() && self.bytes[token.end()..].starts_with(b"[") {
            text.push(' ');
        }
        Splice { range: token.end()..token.end(), text }
    }

    /// Puts `text` in the place of the first token, and deletes the others.
    pub(super) fn replace(&self, tokens: &[Token], text: &str) -> Vec<Splice> {
        let texts = std::iter::once(text).chain(std::iter::repeat(""));
        self.runs(tokens)
            .into_iter()
            .zip(texts)
            .map(|(range, text)| Splice { range, text: text.to_owned() })
            .collect()
    }

    /// Deletes the tokens of whole specifiers, which stand before or after the declared `name`.
    pub(super) fn delete_specifiers(&self, tokens: &[Token], name: Token) -> Vec<Splice> {
        self.runs(tokens).into_iter().map(|run| self.with_its_blanks(run, name)).collect()
    }

    /// Deletes the attributes that `goes` says, with their commas, from a specifier that keeps some.
    pub(super) fn delete_attributes(&self, specifier: &Specifier, goes: &[bool]) -> Vec<Splice> {
        let position = |token: &Token| specifier.tokens.partition_point(|other| other.start < token.start);
        let start = |index: usize| position(&specifier.attributes[index].tokens[0]);
        let end = |index: usize| start(index) + specifier.attributes[index].tokens.len();
        let mut splices = Vec::new();
        for index in (0..goes.len()).filter(|&index| goes[index]) {
            // Before the last that stays, the comma after it goes too; further on, the comma before it.
            let takes_next_comma = goes[index..].contains(&false);
            let tokens =
                if takes_next_comma { start(index)..start(index + 1) } else { end(index - 1)..end(index) };
            for mut range in self.runs(&specifier.tokens[tokens]) {
                if takes_next_comma {
                    range.end +=
                        self.bytes[range.end..].iter().take_while(|byte| byte.is_ascii_whitespace()).count();
                }
                splices.push(Splice { range, text: String::new() });
            }
        }
        splices
    }

    /// The bytes of neighbouring tokens, in pieces around any comment between them.
    fn runs(&self, tokens: &[Token]) -> Vec<Range<usize>> {
        let touch = |a: &Token, b: &Token| self.bytes[a.end()..b.start].iter().all(u8::is_ascii_whitespace);
        tokens.chunk_by(touch).map(super::tokens::span).collect()
    }

    /// A deletion that leaves no empty line and no stray blank.
    fn with_its_blanks(&self, run: Range<usize>, name: Token) -> Splice {
        let is_leading = run.start < name.start;
        let (line_start, line_end) = (self.line_around(run.start).start, self.line_around(run.end).end);
        let (before, after) = (&self.bytes[line_start..run.start], &self.bytes[run.end..line_end]);
        let (starts_line, ends_line) = (before.iter().all(is_blank), after.trim_ascii().is_empty());
        let range = if starts_line && ends_line {
            line_start..line_end
        } else if starts_line || (is_leading && !ends_line) {
            run.start..run.end + after.iter().take_while(|byte| is_blank(byte)).count()
        } else {
            run.start - before.iter().rev().take_while(|byte| is_blank(byte)).count()..run.end
        };
        Splice { range, text: String::new() }
    }
}
