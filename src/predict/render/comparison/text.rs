//! A comparison for a terminal: one column for each side, all the way down.

use super::sections::{self, LEGEND, Line, Piece};
use crate::predict::analysis::compare::Comparison;
use crate::translate::render::style::{Palette, Tone};
use std::io::{self, Write};

pub fn write(comparison: &Comparison, palette: Palette, out: &mut dyn Write) -> io::Result<()> {
    let sections = sections::of(comparison);
    let cells = sections::headings(comparison);
    let headings = Line { is_nested: false, label: Vec::new(), differs: false, cells };
    let mut widths = vec![0; 1 + headings.cells.len()];
    let lines = sections.iter().flat_map(|section| &section.lines).chain([&headings]);
    for line in lines.filter(|line| !line.cells.is_empty()) {
        widths.iter_mut().zip(columns(line)).for_each(|(width, it)| *width = it.chars().count().max(*width));
    }
    let row = |line: &Line, tone: Option<Tone>| {
        let (palette, tone) =
            (Palette { colored: palette.colored && tone.is_some() }, tone.unwrap_or(Tone::Name));
        let mut text = Vec::new();
        columns(line)
            .zip(&widths)
            .for_each(|(cell, &width)| palette.push_cell(&mut text, tone, &cell, width));
        [text.trim_ascii_end(), b"\n"].concat()
    };
    out.write_all(&row(&headings, Some(Tone::Name)))?;
    for section in &sections {
        writeln!(out, "{}", palette.paint(Tone::Heading, joined(&section.title)))?;
        for line in &section.lines {
            let tone =
                if line.cells.is_empty() { Some(Tone::Name) } else { line.differs.then_some(Tone::Caution) };
            out.write_all(&row(line, tone))?;
        }
        writeln!(out)?;
    }
    writeln!(out, "{}\n{}", sections::conclusion(comparison), palette.paint(Tone::Quiet, LEGEND))
}

fn columns(line: &Line) -> impl Iterator<Item = String> {
    let label = [if line.is_nested { "    " } else { "  " }, &joined(&line.label)].concat();
    [label].into_iter().chain(line.cells.iter().map(|cell| text(cell).to_owned()))
}

fn joined(pieces: &[Piece]) -> String {
    pieces.iter().map(text).collect::<Vec<_>>().join(" ")
}

fn text(piece: &Piece) -> &str {
    let (Piece::Ours(text) | Piece::Foreign(text)) = piece;
    text
}
