//! Colour and alignment for text output.

use crate::escape::printable;
use crate::translate::source::{Location, demangle, scopes};
use std::borrow::Cow;
use std::fmt::{self, Display};

/// What a piece of text is. Colour only repeats what the text says.
#[derive(Debug, Clone, Copy)]
pub enum Tone {
    Heading,
    Name,
    Quiet,
    Attribute,
    Text,
    Bad,
    Caution,
}

impl Tone {
    fn code(self) -> &'static str {
        match self {
            Self::Heading => "\x1b[1;34m",
            Self::Name => "\x1b[1m",
            Self::Quiet => "\x1b[2m",
            Self::Attribute => "\x1b[36m",
            Self::Text => "\x1b[32m",
            Self::Bad => "\x1b[1;31m",
            Self::Caution => "\x1b[1;33m",
        }
    }
}

const RESET: &str = "\x1b[0m";

/// A longer cell overhangs its column rather than pushing all other rows apart.
const WIDEST_COLUMN: usize = 48;

const WIDEST_LINE_NAME: usize = 100;

#[derive(Debug, Clone, Copy)]
pub struct Palette {
    pub colored: bool,
}

pub struct Painted<T>(Option<Tone>, T);

impl<T: Display> Display for Painted<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Some(tone) => write!(f, "{}{}{RESET}", tone.code(), self.1),
            None => self.1.fmt(f),
        }
    }
}

impl Palette {
    pub fn paint<T: Display>(self, tone: Tone, text: T) -> Painted<T> {
        Painted(self.colored.then_some(tone), text)
    }

    #[inline]
    pub fn push(self, out: &mut Vec<u8>, tone: Tone, text: &str) {
        if self.colored && !text.is_empty() {
            [tone.code(), text, RESET].iter().for_each(|piece| out.extend_from_slice(piece.as_bytes()));
        } else {
            out.extend_from_slice(text.as_bytes());
        }
    }

    /// Appends a cell and the gap after it. A column of no width takes no room.
    pub fn push_cell(self, out: &mut Vec<u8>, tone: Tone, text: &str, column: usize) {
        self.push(out, tone, text);
        if column > 0 {
            out.resize(out.len() + column.saturating_sub(width(text)) + 2, b' ');
        }
    }
}

fn width(text: &str) -> usize {
    if text.is_ascii() { text.len() } else { text.chars().count() }
}

/// The width of a column that holds these cells.
pub fn column<'a>(cells: impl Iterator<Item = &'a str>) -> usize {
    cells.map(|cell| width(cell).min(WIDEST_COLUMN)).max().unwrap_or(0)
}

/// A name for a table: without its template arguments if they make it too wide.
pub fn short_name(name: &str) -> Cow<'_, str> {
    match name.len() > WIDEST_COLUMN {
        true => printable(&demangle::without_templates(name)).into_owned().into(),
        false => printable(name),
    }
}

/// A name for a line of its own. The properties of an `fpga_mem` would fill several.
pub fn line_name(name: &str) -> Cow<'_, str> {
    if name.len() > WIDEST_LINE_NAME { short_name(name) } else { printable(name) }
}

/// A function for a line of its own: without parameters if they make it too wide, and then without
/// template arguments.
pub fn function_name(name: &str) -> Cow<'_, str> {
    if name.len() <= WIDEST_LINE_NAME {
        return printable(name);
    }
    let mut parts = scopes::parts(name);
    for part in parts.iter_mut().filter(|part| part.name.starts_with("{lambda")) {
        part.name = "{lambda}";
    }
    parts.dedup_by(|inner, outer| outer.name == "{lambda}" && inner.name == "operator()");
    let mut short = scopes::joined(&parts, |part| [part.name, part.arguments]);
    if short.len() > WIDEST_LINE_NAME {
        short =
            scopes::joined(&parts, |part| [part.name, if part.arguments.is_empty() { "" } else { "<…>" }]);
    }
    printable(&short).into_owned().into()
}

/// A location for a table: without its folders if they make it too wide.
pub fn short_location(location: &Location) -> String {
    let path = location.file();
    let (cut, file) = match path.rfind(['/', '\\']) {
        Some(separator) if path.len() > WIDEST_COLUMN => ("…", &path[separator..]),
        _ => ("", path),
    };
    [cut, &printable(file), ":", itoa::Buffer::new().format(location.line())].concat()
}

/// `1 error`, `2 errors`.
pub fn counted<N: Display + PartialEq + From<u8>>(count: N, one: &str, many: &str) -> String {
    format!("{count} {}", if count == N::from(1) { one } else { many })
}
