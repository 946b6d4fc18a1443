//! A profile as text, JSON, a page or a trace.

mod builds;
mod json;
mod memory_text;
#[cfg(feature = "html")]
mod page;
mod text;
mod trace;

use crate::measure::profile::Profile;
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
