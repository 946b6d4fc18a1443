//! A profile as text, JSON, a page or a trace; and the map that a woven program carries.

mod json;
#[cfg(feature = "html")]
mod page;
mod text;
mod trace;

use crate::measure::profile::Profile;
use crate::measure::weave::{Legend, Woven};
use crate::predict::design::Report;
use crate::translate::render::Format;
use std::io::{self, Write};

impl Profile {
    /// Writes the profile as text, JSON, HTML or a trace in Chrome's format.
    ///
    /// # Errors
    ///
    /// If `out` fails, or the format is another.
    pub fn write(&self, format: Format, mut out: impl Write) -> io::Result<()> {
        match format {
            Format::Text | Format::ColoredText => text::write(self, format.palette(), &mut out),
            Format::Json => json::write(self, &mut out),
            #[cfg(feature = "html")]
            Format::Html => page::write(self, &mut out),
            Format::Trace => trace::write(self, &mut out),
            _ => Err(format.unsupported("a profile")),
        }
    }
}

impl Woven<'_> {
    /// What the host part needs to know of the module, with its report. The program copies it into
    /// each profile. It is empty if the module has no kernel.
    pub fn map(&self) -> Vec<u8> {
        let Some(Legend { id, map, tables, report }) = &self.legend else { return Vec::new() };
        let mut json = Vec::new();
        let written = Report::write(std::slice::from_ref(report), Format::Json, &mut json);
        debug_assert!(written.is_ok(), "a vector takes any bytes");
        map.encode(*id, tables, &json)
    }
}
