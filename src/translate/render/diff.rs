//! Changes as text and as JSON.

use super::json;
use super::style::{self, Palette, Tone, counted};
use crate::escape::{printable, quoted};
use crate::translate::diff::meaning::KeyChange;
use crate::translate::diff::{Aspect, Change, ChangeKind, Diff};
use crate::translate::listing::FORMAT;
use crate::translate::source::place::{Description, TargetKind};
use serde::Serialize;
use std::borrow::Cow;
use std::io::{self, Write};

fn verb(change: &Change) -> (&'static str, Tone) {
    match change.kind() {
        ChangeKind::Added => ("added", Tone::Text),
        ChangeKind::Removed => ("removed", Tone::Bad),
        ChangeKind::Changed => ("changed", Tone::Caution),
    }
}

pub fn text(diff: &Diff, palette: Palette, out: &mut dyn Write) -> io::Result<()> {
    if !diff.is_joined {
        return write_changes(&diff.changes, palette, out);
    }
    let mut changes = diff.changes.clone();
    changes.sort_by(|a, b| a.source.cmp(&b.source));
    for (index, module) in changes.chunk_by(|a, b| a.source == b.source).enumerate() {
        let heading = palette.paint(Tone::Heading, format!("module {}", printable(module[0].source())));
        writeln!(out, "{}{heading}", if index == 0 { "" } else { "\n" })?;
        write_changes(module, palette, out)?;
    }
    Ok(())
}

fn write_changes(changes: &[Change], palette: Palette, out: &mut dyn Write) -> io::Result<()> {
    let runs: Vec<_> = changes.chunk_by(|a, b| a.description.function == b.description.function).collect();
    super::batches::write_each(&runs, out, |run, text| {
        let function = run[0].description.function.as_deref();
        if let Some(function) = function {
            palette.push(text, Tone::Heading, &format!("function {}", style::function_name(function)));
            text.push(b'\n');
        }
        // A vector takes any bytes.
        let _ = run.iter().try_for_each(|change| {
            write_change(change, if function.is_some() { "  " } else { "" }, palette, text)
        });
    })
}

fn write_change(change: &Change, indent: &str, palette: Palette, out: &mut Vec<u8>) -> io::Result<()> {
    let Description { kind, name, location, function } = &change.description;
    let (verb, tone) = verb(change);
    let name = match name {
        Some(_) if *kind == TargetKind::Function && function.is_some() => "annotations".into(),
        Some(name) => style::short_name(name),
        None => change.new.or(change.old).map(|target| target.to_string()).unwrap_or_default().into(),
    };
    let kind = if change.aspect == Aspect::Memory { "memory" } else { kind.word() };
    write!(out, "{indent}{} {kind} {}", palette.paint(tone, verb), palette.paint(Tone::Name, name))?;
    let accesses = (change.occurrences > 1).then(|| counted(change.occurrences, "access", "accesses"));
    let kernel = change.kernel().map(|kernel| format!("in kernel {}", style::short_name(kernel)));
    for detail in location.iter().map(style::short_location).chain(accesses).chain(kernel) {
        write!(out, "  {}", palette.paint(Tone::Quiet, detail))?;
    }
    writeln!(out)?;
    for KeyChange { key, old, new } in &change.keys {
        let shown = |value: &[u8]| match key {
            Some(key) => format!("{key} {}", printable(value)).trim_end().to_owned(),
            None => quoted(value),
        };
        match (old, new) {
            (Some(old), Some(new)) => writeln!(out, "{indent}    {} -> {}", shown(old), printable(new))?,
            (Some(old), None) => {
                writeln!(out, "{indent}  {}", palette.paint(Tone::Bad, format_args!("- {}", shown(old))))?
            }
            (None, Some(new)) => {
                writeln!(out, "{indent}  {}", palette.paint(Tone::Text, format_args!("+ {}", shown(new))))?
            }
            (None, None) => {}
        }
    }
    Ok(())
}

#[derive(Serialize)]
struct Line<'a> {
    change: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    source: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    aspect: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    kernel: Option<&'a str>,
    old_id: Option<u32>,
    new_id: Option<u32>,
    member: Option<u32>,
    #[serde(flatten)]
    description: &'a Description,
    keys: Vec<Key<'a>>,
}

#[derive(Serialize)]
struct Key<'a> {
    key: Option<&'a str>,
    old: Option<Cow<'a, str>>,
    new: Option<Cow<'a, str>>,
}

fn line(change: &Change, names_module: bool) -> Line<'_> {
    let keys = change.keys.iter().map(|KeyChange { key, old, new }| Key {
        key: key.as_deref(),
        old: old.as_deref().map(String::from_utf8_lossy),
        new: new.as_deref().map(String::from_utf8_lossy),
    });
    Line {
        change: verb(change).0,
        source: names_module.then(|| change.source()),
        aspect: match change.aspect {
            Aspect::Annotations => None,
            Aspect::Controls => Some("controls"),
            Aspect::Memory => Some("memory"),
        },
        kernel: change.kernel(),
        old_id: change.old_id(),
        new_id: change.new_id(),
        member: change.member(),
        description: &change.description,
        keys: keys.collect(),
    }
}

pub fn json(diff: &Diff, out: &mut dyn Write) -> io::Result<()> {
    json::object_with_list(
        out,
        &serde_json::json!({"format": FORMAT}),
        "changes",
        &diff.changes,
        |change| line(change, diff.is_joined),
    )?;
    writeln!(out)
}
