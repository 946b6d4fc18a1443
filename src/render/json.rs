//! The frame that all JSON documents share: one module to a block, one item to a line.

use crate::listing::FORMAT;
use serde::Serialize;
use serde_json::ser::{Formatter, Serializer};
use std::io::{self, Write};

/// Compact JSON that also escapes what JSON allows raw but a terminal would act on.
struct Inert;

impl Formatter for Inert {
    fn write_string_fragment<W: Write + ?Sized>(&mut self, out: &mut W, fragment: &str) -> io::Result<()> {
        if crate::escape::is_plain(fragment) {
            return out.write_all(fragment.as_bytes());
        }
        fragment.chars().try_for_each(|c| match crate::escape::is_active(c) {
            true => write!(out, "\\u{:04x}", u32::from(c)),
            false => write!(out, "{c}"),
        })
    }
}

pub fn push(out: &mut Vec<u8>, value: &impl Serialize) {
    let written = value.serialize(&mut Serializer::with_formatter(out, Inert));
    debug_assert!(written.is_ok(), "our values have string keys, and a vector takes any bytes");
}

/// Writes `{"format":1,"modules":[…]}`.
pub fn document<M: Sync>(
    modules: &[M],
    out: &mut dyn Write,
    module: impl Fn(&M, &mut dyn Write) -> io::Result<()> + Sync,
) -> io::Result<()> {
    write!(out, "{{\"format\":{FORMAT},\"modules\":[")?;
    super::write_modules(modules, out, |each, out| {
        out.write_all(if std::ptr::eq(each, &modules[0]) { b"\n" } else { b",\n" })?;
        module(each, out)
    })?;
    out.write_all(b"\n]}\n")
}

/// Writes the fields of `head`, then the field `name` with one line for each item.
pub fn object_with_list<'i, T: Sync, S: Serialize>(
    out: &mut dyn Write,
    head: &impl Serialize,
    name: &str,
    items: &'i [T],
    item: impl Fn(&'i T) -> S + Sync,
) -> io::Result<()> {
    let mut text = Vec::new();
    push(&mut text, head);
    text.pop();
    out.write_all(&text)?;
    write!(out, ",\"{name}\":[")?;
    super::write_each(items, out, |each, text| {
        text.extend_from_slice(if std::ptr::eq(each, &items[0]) { b"\n  " } else { b",\n  " });
        push(text, &item(each));
    })?;
    out.write_all(if items.is_empty() { b"]}" } else { b"\n]}" })
}
