//! Messages on standard error, and whether to use colour.

use anstream::{AutoStream, ColorChoice};
use clap::builder::styling::{AnsiColor, Style};
use spirv_annotate::Format;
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

/// Text for standard output, or for a file, which is never coloured.
pub fn text_format(output: &Path) -> Format {
    let to_stdout = super::output::is_standard_stream(output);
    text_format_of(if to_stdout { AutoStream::choice(&std::io::stdout()) } else { ColorChoice::Never })
}

fn say(label: &str, style: Style, message: impl Display) {
    // File names reach messages as they are, so control characters are disarmed here.
    let mut line = String::new();
    for c in message.to_string().chars() {
        if c.is_control() && c != '\n' { line.extend(c.escape_default()) } else { line.push(c) }
    }
    // With standard error closed there is nobody left to tell.
    let _ = writeln!(anstream::stderr(), "{style}{label}:{style:#} {line}");
}

pub fn error(error: &anyhow::Error) {
    say("error", AnsiColor::Red.on_default().bold(), format_args!("{error:#}"));
}

pub fn warning(message: impl Display) {
    say("warning", AnsiColor::Yellow.on_default().bold(), message);
}
