//! A comparison for a pull request: a table for the totals, and one for each kernel that differs.

use super::sections::{self, LEGEND, Line, Piece};
use crate::predict::analysis::compare::Comparison;
use std::io::{self, Write};

pub fn write(comparison: &Comparison, out: &mut dyn Write) -> io::Result<()> {
    let headings: Vec<_> = sections::headings(comparison).iter().map(inline).collect();
    for section in sections::of(comparison) {
        writeln!(out, "### {}\n", joined(&section.title))?;
        write_row(out, "", &headings)?;
        writeln!(out, "|---|{}", "--:|".repeat(headings.len()))?;
        let mut thing = String::new();
        for Line { is_nested, label, differs, cells } in &section.lines {
            if cells.is_empty() {
                thing = joined(label);
                continue;
            }
            let label = if *is_nested { format!("{thing}: {}", joined(label)) } else { joined(label) };
            let cell = |piece| if *differs { format!("**{}**", inline(piece)) } else { inline(piece) };
            write_row(out, &label, &cells.iter().map(cell).collect::<Vec<_>>())?;
        }
        writeln!(out)?;
    }
    writeln!(out, "{} {LEGEND}", sections::conclusion(comparison))
}

/// A bar ends a cell even inside a code span.
fn write_row(out: &mut dyn Write, label: &str, cells: &[String]) -> io::Result<()> {
    for cell in [label].into_iter().chain(cells.iter().map(String::as_str)) {
        write!(out, "| {} ", cell.replace('|', "\\|"))?;
    }
    writeln!(out, "|")
}

fn joined(pieces: &[Piece]) -> String {
    pieces.iter().map(inline).collect::<Vec<_>>().join(" ")
}

fn inline(piece: &Piece) -> String {
    match piece {
        Piece::Ours(text) => text.clone(),
        Piece::Foreign(text) => code_span(text),
    }
}

/// Nothing in one is markup, a link or a mention. Its fence is longer than any run of backticks in it.
fn code_span(text: &str) -> String {
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run + 1);
    // Parsers disagree on whether the bar in `\\|` is escaped.
    let text = text.replace("\\|", "\\ |");
    let padding = if longest_run > 0 || text.is_empty() { " " } else { "" };
    [&*fence, padding, &text, padding, &fence].concat()
}
