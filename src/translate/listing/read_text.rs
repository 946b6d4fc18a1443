//! Reads the text listing. `docs/formats.md` has its grammar.

use super::SIGNATURE;
use super::request::{self, Request};
use crate::error::{Error, Result, error};
use crate::escape::{self, printable};
use crate::limits;
use crate::translate::annotation::plan::{Position, Wanted};
use crate::translate::annotation::text::{self, Group};
use crate::translate::module::decorations::Target;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::de::{DeserializeOwned, IntoDeserializer, value};
use std::borrow::Cow;

/// What is left to read of one line.
#[derive(Clone, Copy)]
struct Cursor<'a> {
    number: usize,
    line: &'a str,
    rest: &'a str,
}

impl<'a> Cursor<'a> {
    fn position(self) -> Position {
        Position {
            line: self.number,
            column: self.line[..self.line.len() - self.rest.len()].chars().count() + 1,
        }
    }

    fn fault(self, cause: impl std::fmt::Display) -> Error {
        error!(Syntax, "{}: {cause}", self.position())
    }

    fn skip(&mut self, bytes: usize) {
        self.rest = self.rest[bytes..].trim_start();
    }

    fn at_end(self) -> bool {
        self.rest.is_empty() || self.rest.starts_with('#') || self.rest.starts_with("//")
    }

    fn expect_end(self) -> Result<()> {
        match self.at_end() {
            true => Ok(()),
            false => Err(self.fault("unexpected text; a line holds one string, and a comment starts with #")),
        }
    }

    fn peek(self) -> &'a str {
        self.rest.split(|c: char| c.is_whitespace() || "=#\"{,".contains(c)).next().unwrap_or_default()
    }

    fn word(&mut self) -> &'a str {
        let word = self.peek();
        self.skip(word.len());
        word
    }

    fn take_keyword(&mut self, keyword: &str) -> bool {
        let found = self.rest.get(..keyword.len()).is_some_and(|start| start.eq_ignore_ascii_case(keyword));
        found && self.peek().len() == keyword.len() && !self.word().is_empty()
    }

    /// The one word that ends a line, as `parse` reads it.
    fn setting<T>(mut self, parse: impl FnOnce(&str) -> Result<T>) -> Result<T> {
        let position = self.position();
        let value = parse(&self.word().to_ascii_lowercase()).map_err(|error| error.at(position))?;
        self.expect_end().map(|()| value)
    }

    fn target(&mut self) -> Result<Target> {
        let start = *self;
        let target = self.word().strip_prefix('%').and_then(Target::numbered);
        target.ok_or_else(|| start.fault("expected an id such as %42, or %42.1 for a struct member"))
    }

    fn string(&mut self) -> Result<Cow<'a, [u8]>> {
        let bytes = self.rest.as_bytes();
        let (string, length) = if self.rest.starts_with('"') {
            escape::unquote(bytes)
                .map_err(|(at, cause)| Self { rest: &self.rest[at..], ..*self }.fault(cause))?
        } else if self.rest.starts_with('{') {
            let (joined, rest) = text::leading_groups(bytes);
            (joined, bytes.len() - rest.len())
        } else {
            return Err(self.fault("expected attributes such as {numbanks:4}, or free text in double quotes"));
        };
        self.skip(length);
        if self.rest.starts_with('{') && Group::first(self.rest.as_bytes()).is_none() {
            return Err(
                self.fault("this is not a {key} or {key:value} group; is a brace or the colon missing?")
            );
        }
        Ok(string.into())
    }
}

/// One module's lines, as far as they have been read.
#[derive(Default)]
struct Part<'a> {
    request: Request<'a>,
    wanted: Vec<(Target, Wanted<'a>)>,
    /// Each target of an `also` line, with the one whose strings it shares.
    shared: Vec<(Target, Target, Position)>,
}

pub fn read(text: &str) -> Result<Vec<Request<'_>>> {
    let lines = text.lines().zip(1..).map(|(line, number)| Cursor { number, line, rest: line.trim_start() });
    let mut parts = Vec::<Part>::new();
    let mut signed = false;
    for mut line in lines.filter(|line| !line.at_end()) {
        let start = line;
        if line.rest.starts_with('\x1b') {
            return Err(
                line.fault("this is a colour code; save the listing with `-o`, or without `--color always`")
            );
        } else if !line.rest.starts_with('%') && SIGNATURE.split(' ').all(|word| line.take_keyword(word)) {
            let version =
                |digits: &str| digits.parse().map_err(|_| error!(Syntax, "expected the format's number"));
            line.setting(|digits| request::check_format(version(digits)?))?;
            signed = true;
        } else if !signed {
            return Err(start.fault(format_args!(
                "a listing starts with `{SIGNATURE} 1`, or as JSON with `{{`; make one with `spirv-annotate lower`"
            )));
        } else if line.take_keyword("module") {
            let identity = Some(line.setting(request::identity)?);
            let request = Request { identity, quotes_text: true, ..Request::default() };
            parts.push(Part { request, ..Part::default() });
        } else {
            parts.last_mut().ok_or_else(|| start.fault("expected the `module` line first"))?.read(start)?;
        }
    }
    if parts.is_empty() {
        return Err(error!(
            Syntax,
            "the listing is empty: it names no module; make one with `spirv-annotate lower`"
        ));
    }
    parts.into_iter().map(|part| part.finish(text.len())).collect()
}

fn choice<T: DeserializeOwned>(word: &str) -> Result<T> {
    T::deserialize(word.into_deserializer())
        .map_err(|fault: value::Error| error!(Syntax, "{}", printable(&fault.to_string())))
}

impl<'a> Part<'a> {
    fn read(&mut self, mut line: Cursor<'a>) -> Result<()> {
        if line.rest.starts_with('%') {
            return self.read_entry(line);
        }
        let start = line;
        match line.word().to_ascii_lowercase().as_str() {
            // Headings are for the reader.
            "function" | "globals" | "members" => {}
            "form" => self.request.form = Some(line.setting(choice)?),
            "dialect" => self.request.options.dialect = line.setting(choice)?,
            "sizeinfo" => self.request.options.sizeinfo = line.setting(choice)?,
            "source" => self.request.source = Some(String::from_utf8_lossy(&line.string()?).into_owned()),
            _ => {
                return Err(
                    start.fault("expected an entry such as `%42 = {numbanks:4}`, a heading or a # comment")
                );
            }
        }
        Ok(())
    }

    fn read_entry(&mut self, mut line: Cursor<'a>) -> Result<()> {
        let target = line.target()?;
        if line.take_keyword("also") {
            // Columns are counted as the line is read, since it can be long.
            let mut position = line.position();
            while !line.at_end() {
                let before = line.rest;
                self.shared.push((line.target()?, target, position));
                position.column += before[..before.len() - line.rest.len()].chars().count();
            }
            return Ok(());
        }
        let equals = line.rest.find('=').filter(|&at| !line.rest[..at].contains('"'));
        line.skip(equals.ok_or_else(|| line.fault("expected `=` between the target and its string"))? + 1);
        if !line.at_end() {
            let as_text = line.take_keyword("text");
            let position = Some(line.position());
            self.wanted.push((target, Wanted { text: line.string()?, as_text, position }));
        }
        line.expect_end()
    }

    fn finish(mut self, listing_bytes: usize) -> Result<Request<'a>> {
        if !self.shared.is_empty() {
            let mut own = FxHashMap::<Target, Vec<usize>>::default();
            self.wanted
                .iter()
                .enumerate()
                .for_each(|(index, (target, _))| own.entry(*target).or_default().push(index));
            let mut seen = FxHashSet::default();
            let mut room = limits::GROUP_EXPANSION_BYTES + listing_bytes * limits::LISTING_GROWTH;
            for (target, with, position) in self.shared {
                if own.contains_key(&target) || !seen.insert(target) {
                    return Err(error!(
                        Syntax,
                        "{position}: {target} is listed elsewhere too; take it off this `also` line"
                    ));
                }
                for &index in own.get(&with).into_iter().flatten() {
                    let copy = self.wanted[index].1.clone();
                    room = room.checked_sub(copy.text.len() + size_of_val(&copy)).ok_or_else(|| {
                        error!(
                            Limit,
                            "{position}: the `also` lines expand past the limit of {} times the listing",
                            limits::LISTING_GROWTH
                        )
                    })?;
                    self.wanted.push((target, copy));
                }
            }
        }
        self.request.want(self.wanted);
        Ok(self.request)
    }
}
