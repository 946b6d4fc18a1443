//! Messages on standard error, and whether to use colour.

use anstream::{AutoStream, ColorChoice};
use clap::builder::styling::{AnsiColor, Style};
use spirv_annotate::{Diff, Format};
use std::fmt::Display;
use std::io::Write;
use std::path::Path;

pub fn choose_color(choice: clap::ColorChoice) {
    match choice {
        clap::ColorChoice::Auto => {}
        clap::ColorChoice::Always => ColorChoice::Always.write_global(),
        clap::ColorChoice::Never => ColorChoice::Never.write_global(),
    }
}

fn text_format_of(choice: ColorChoice) -> Format {
    if choice == ColorChoice::Never { Format::Text } else { Format::ColoredText }
}

fn error_format() -> Format {
    text_format_of(AutoStream::choice(&std::io::stderr()))
}

/// Text for standard output, or for a file, which is never coloured.
pub fn text_format(output: &Path) -> Format {
    let to_stdout = super::paths::is_standard_stream(output);
    text_format_of(if to_stdout { AutoStream::choice(&std::io::stdout()) } else { ColorChoice::Never })
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum TextOrJson {
    Text,
    Json,
}

impl TextOrJson {
    /// The format that was asked for, or that the name of the output says.
    pub fn for_output(asked: Option<Self>, output: &Path) -> anyhow::Result<Format> {
        Ok(match super::paths::format_for(asked, output)? {
            Self::Text => text_format(output),
            Self::Json => Format::Json,
        })
    }
}

/// Says what an edit changed. It goes to standard error, since the module may go to standard output.
pub fn summary(changes: &Diff, is_unchanged: bool, is_dry_run: bool) {
    let mut out = std::io::BufWriter::new(std::io::stderr().lock());
    if !is_dry_run {
        let _ = changes.write(error_format(), &mut out);
    }
    let changed = if is_dry_run { "would change" } else { "changed" };
    let _ = match changes.len() {
        0 if is_unchanged => writeln!(out, "nothing {changed}"),
        0 => writeln!(out, "only the order or spelling of annotations {changed}"),
        1 => writeln!(out, "1 target {changed}"),
        count => writeln!(out, "{count} targets {changed}"),
    };
}

/// Writes a result as text on standard error, for a command whose standard output is not its own.
#[cfg(target_os = "linux")]
pub fn show(write: impl FnOnce(Format, &mut dyn Write) -> std::io::Result<()>) {
    let mut out = std::io::BufWriter::new(std::io::stderr().lock());
    let _ = write(error_format(), &mut out);
}

/// Disarms control characters, which a file's name can hold.
pub fn disarmed(text: impl Display) -> String {
    let mut line = String::new();
    for c in text.to_string().chars() {
        if c.is_ascii_graphic() { line.push(c) } else { line.extend(c.escape_debug()) }
    }
    line
}

fn say(label: &str, style: Style, message: impl Display) {
    // One write, so that the lines of parallel links do not mix.
    let style = if error_format() == Format::Text { Style::new() } else { style };
    let line = format!("{style}{label}:{style:#} {}\n", disarmed(message));
    // With standard error closed there is nobody left to tell.
    let _ = std::io::stderr().write_all(line.as_bytes());
}

pub fn error(error: &anyhow::Error) {
    say("error", AnsiColor::Red.on_default().bold(), format_args!("{error:#}"));
}

pub fn warning(message: impl Display) {
    say("warning", AnsiColor::Yellow.on_default().bold(), message);
}

pub fn note(message: impl Display) {
    say("note", Style::new().bold(), message);
}
