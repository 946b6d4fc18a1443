//! Findings as a compiler would print them, and as JSON.

use super::json;
use super::style::{Palette, Tone, counted, function_name};
use crate::escape::printable;
use crate::translate::check::rule::Amount;
use crate::translate::check::{Finding, Findings, Severity};
use crate::translate::source::place::Description;
use bstr::ByteSlice;
use serde::Serialize;
use std::io::{self, Write};

const EXCERPT_BYTES: usize = 240;

pub fn text(modules: &[Findings], palette: Palette, out: &mut dyn Write) -> io::Result<()> {
    for module in modules {
        module.iter().try_for_each(|finding| write_finding(finding, &module.source, palette, out))?;
    }
    let count = |severity| {
        modules.iter().flat_map(Findings::iter).filter(|finding| finding.severity() == severity).count()
    };
    match (count(Severity::Error), count(Severity::Warning)) {
        (0, 0) => Ok(()),
        (errors, warnings) => writeln!(
            out,
            "{}, {}",
            counted(errors, "error", "errors"),
            counted(warnings, "warning", "warnings")
        ),
    }
}

fn write_finding(finding: &Finding, source: &str, palette: Palette, out: &mut dyn Write) -> io::Result<()> {
    let source = printable(source);
    let place = finding.location().map_or(source.to_string(), ToString::to_string);
    let tone = if finding.severity() == Severity::Error { Tone::Bad } else { Tone::Caution };
    let label = format!("{}[{}]", finding.severity(), finding.code());
    writeln!(
        out,
        "{}: {}: {}",
        palette.paint(Tone::Name, place),
        palette.paint(tone, label),
        finding.message
    )?;
    if let Some((location, excerpt)) = finding.location().zip(finding.excerpt.as_ref()) {
        let excerpt = excerpt.trim_ascii_end().replace("\t", "    ");
        let (shown, cut) = excerpt.get(..EXCERPT_BYTES).map_or((&excerpt[..], ""), |start| (start, "…"));
        writeln!(
            out,
            "{} {}{cut}",
            palette.paint(Tone::Quiet, format_args!("{:>6} |", location.line())),
            printable(shown)
        )?;
    }
    let site = match (finding.occurrences, &finding.description.function) {
        (1, Some(function)) => format!(" in {}", function_name(function)),
        (1, None) => String::new(),
        (accesses, _) => format!(" and {}", counted(accesses - 1, "more access", "more accesses")),
    };
    if !finding.is_about_whole_module() {
        let at = format!("       = at {}{site}, of {source}", finding.target);
        writeln!(out, "{}", palette.paint(Tone::Quiet, at))?;
    }
    writeln!(out, "{} {}\n", palette.paint(Tone::Quiet, "       = hint:"), finding.rule.hint)
}

#[derive(Serialize)]
pub struct Line<'a> {
    code: &'static str,
    severity: Severity,
    message: &'a str,
    hint: &'static str,
    id: u32,
    member: Option<u32>,
    #[serde(flatten)]
    description: &'a Description,
    occurrences: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    kernel: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    amount: Option<&'a Amount>,
}

pub fn line(finding: &Finding) -> Line<'_> {
    Line {
        code: finding.code(),
        severity: finding.severity(),
        message: finding.message(),
        hint: finding.rule.hint,
        id: finding.id(),
        member: finding.member(),
        description: &finding.description,
        occurrences: finding.occurrences,
        kernel: finding.kernel.as_deref(),
        amount: finding.amount.as_ref(),
    }
}

pub fn json(modules: &[Findings], out: &mut dyn Write) -> io::Result<()> {
    json::document(modules, out, |module, out| {
        json::object_with_list(
            out,
            &serde_json::json!({"source": module.source}),
            "findings",
            &module.findings,
            line,
        )
    })
}
