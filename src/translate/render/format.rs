//! The formats that results are written in.

use super::style::Palette;
use std::io;

/// How to write a result.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// Plain text, for people.
    Text,
    /// The same text with ANSI colours.
    ColoredText,
    /// One JSON document.
    Json,
    /// SARIF 2.1.0, for findings.
    Sarif,
    /// One self-contained page, for reports. It needs the `html` feature.
    Html,
    /// GitHub's Markdown, for comparisons.
    Markdown,
    /// A rule file for `set`, for advice.
    Rules,
    /// Chrome's trace format, for profiles.
    Trace,
}

impl Format {
    pub(crate) fn unsupported(self, what: &str) -> io::Error {
        io::Error::new(io::ErrorKind::Unsupported, format!("{what} cannot be written as {self:?}"))
    }

    pub(crate) fn palette(self) -> Palette {
        Palette { colored: self == Self::ColoredText }
    }
}
