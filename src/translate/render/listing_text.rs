//! A listing as text: the one canonical form.

use super::style::{self, Palette, Tone};
use crate::escape::{self, printable};
use crate::translate::annotation::{Dialect, Sizeinfo};
use crate::translate::listing::{Entry, FORMAT, Listed, Listing, SIGNATURE};
use crate::translate::module::decorations::Target;
use crate::translate::source::demangle;
use crate::translate::source::place::{Place, TargetKind};
use crate::translate::words::Id;
use rustc_hash::FxHashMap;
use serde::Serialize;
use smallvec::SmallVec;
use smol_str::{SmolStr, format_smolstr};
use std::io::{self, Write};

const IDS_ON_A_LINE: usize = 12;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Section {
    Globals,
    /// Of one struct type, and one of the classes that it stands for.
    Members(Id, u32),
    Function(u32),
}

/// An entry, with the other accesses to its member that have the same strings.
struct Row<'a> {
    section: Section,
    /// A function's own annotations come first in its section.
    is_function: bool,
    entry: &'a Entry,
    also: Vec<&'a Entry>,
}

pub fn write(listings: &[Listing], palette: Palette, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "{}", palette.paint(Tone::Quiet, format_args!("{SIGNATURE} {FORMAT}")))?;
    super::batches::write_modules(listings, out, |listing, out| {
        writeln!(
            out,
            "\n{}",
            palette.paint(Tone::Heading, format_args!("module {:016x}", listing.identity))
        )?;
        // A lone module goes unnamed, so that its listing does not depend on its path.
        if listings.len() > 1 {
            writeln!(out, "source {}", escape::quoted(listing.source.as_bytes()))?;
        }
        setting(out, "form", listing.form)?;
        setting(out, "dialect", Some(listing.options.dialect).filter(|&d| d != Dialect::default()))?;
        setting(out, "sizeinfo", Some(listing.options.sizeinfo).filter(|&s| s != Sizeinfo::default()))?;
        let rows = rows(&listing.entries);
        let sections: Vec<_> = rows.chunk_by(|a, b| a.section == b.section).collect();
        super::batches::write_each(&sections, out, |rows, text| push_section(text, rows, palette))
    })
}

fn setting(out: &mut dyn Write, key: &str, choice: Option<impl Serialize>) -> io::Result<()> {
    serde_json::to_value(choice)?.as_str().map_or(Ok(()), |word| writeln!(out, "{key} {word}"))
}

fn rows(entries: &[Entry]) -> Vec<Row<'_>> {
    let mut rows = Vec::<Row>::with_capacity(entries.len());
    let mut firsts = FxHashMap::default();
    for entry in entries {
        let section = match (entry.place, entry.scope) {
            (Place::Member(member), _) => Section::Members(member.structure, member.class),
            (_, Some((function, _))) => Section::Function(function),
            (_, None) => Section::Globals,
        };
        let first = match section {
            Section::Members(..) => {
                *firsts.entry((entry.place, entry.name(), &entry.strings)).or_insert(rows.len())
            }
            _ => rows.len(),
        };
        match rows.get_mut(first) {
            Some(row) => row.also.push(entry),
            None => rows.push(Row {
                section,
                is_function: entry.kind() == TargetKind::Function,
                entry,
                also: Vec::new(),
            }),
        }
    }
    rows.sort_by_key(|row| (row.section, !row.is_function));
    rows
}

/// The first `=` of a line ends the description, and a quote before it is taken for a mistake.
fn described(text: &str) -> SmolStr {
    match text.bytes().any(|byte| matches!(byte, b'=' | b'"')) {
        true => text.replace('=', r"\x3d").replace('"', r"\x22").into(),
        false => text.into(),
    }
}

fn push_section(out: &mut Vec<u8>, rows: &[Row], palette: Palette) {
    out.push(b'\n');
    let first = rows[0].entry;
    match rows[0].section {
        Section::Globals => palette.push(out, Tone::Heading, "globals"),
        Section::Members(structure, _) => {
            let class = first
                .name()
                .and_then(|name| demangle::split_scope(name).0.or_else(|| Some(name.rsplit_once('.')?.0)));
            palette.push(out, Tone::Heading, "members of ");
            palette.push(
                out,
                Tone::Heading,
                &class.map_or_else(|| structure.to_string().into(), style::line_name),
            );
        }
        Section::Function(_) => {
            let unnamed = || first.scope.map(|(_, id)| id.to_string()).unwrap_or_default().into();
            palette.push(out, Tone::Heading, "function ");
            palette.push(out, Tone::Heading, &first.function().map_or_else(unnamed, printable));
        }
    }
    out.push(b'\n');
    let cells: SmallVec<[[SmolStr; 4]; 4]> = rows.iter().map(|row| cells(row.entry)).collect();
    let columns: [usize; 4] =
        std::array::from_fn(|index| style::column(cells.iter().map(|row| &*row[index])));
    for (row, cells) in rows.iter().zip(&cells) {
        for (line, string) in row.entry.strings.iter().enumerate() {
            out.extend_from_slice(b"  ");
            for (index, tone) in [Tone::Quiet, Tone::Quiet, Tone::Name, Tone::Quiet].into_iter().enumerate() {
                let cell = if line == 0 || index == 0 { &*cells[index] } else { "" };
                palette.push_cell(out, tone, cell, columns[index]);
            }
            out.extend_from_slice(if string.as_text { b"= text " } else { b"= " });
            push_string(out, string, palette);
            out.push(b'\n');
        }
        for entry in [row.entry].iter().chain(&row.also).filter(|entry| entry.hides_words) {
            let comment =
                format!("# {} has words after a decoration's last operand; see `check`", entry.target);
            out.extend_from_slice(b"  ");
            palette.push(out, Tone::Caution, &comment);
            out.push(b'\n');
        }
        for others in row.also.chunks(IDS_ON_A_LINE) {
            let mut ids = String::with_capacity(IDS_ON_A_LINE * 10);
            ids.push_str("also");
            others.iter().for_each(|other| ids.extend([" ", &label(other.target)]));
            out.extend_from_slice(b"  ");
            palette.push_cell(out, Tone::Quiet, &cells[0], columns[0]);
            palette.push(out, Tone::Quiet, &ids);
            out.push(b'\n');
        }
    }
}

/// What `Display` prints, without its cost for each of a hundred thousand lines.
fn label(target: Target) -> SmolStr {
    match target.member {
        Some(_) => format_smolstr!("{target}"),
        None => SmolStr::from_iter(["%", itoa::Buffer::new().format(target.id.0)]),
    }
}

fn cells(entry: &Entry) -> [SmolStr; 4] {
    // A function's name is in the heading.
    let name = if entry.kind() == TargetKind::Function { None } else { entry.name() };
    [
        label(entry.target),
        SmolStr::new_static(entry.kind().word()),
        name.map(|name| described(&style::short_name(name))).unwrap_or_default(),
        entry.location().map(|at| described(&style::short_location(at))).unwrap_or_default(),
    ]
}

/// Attribute strings stand bare, so that search and replace finds them. Other text is quoted.
fn push_string(out: &mut Vec<u8>, string: &Listed, palette: Palette) {
    match &string.bare {
        Some(bare) => palette.push(out, Tone::Attribute, bare),
        None => palette.push(out, Tone::Text, &escape::quoted(&string.text)),
    }
}
