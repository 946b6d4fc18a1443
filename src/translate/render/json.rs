//! The frame that all JSON documents share: one module to a block, one item to a line.

use crate::escape;
use crate::translate::listing::FORMAT;
use serde::Serialize;
use std::io::{self, Write};

/// Appends compact JSON, and also escapes what JSON allows raw but a terminal would act on.
pub fn push(out: &mut Vec<u8>, value: &impl Serialize) {
    let start = out.len();
    let written = serde_json::to_writer(&mut *out, value);
    debug_assert!(written.is_ok(), "our values have string keys, and a vector takes any bytes");
    // Such characters can stand only inside strings, so one look at the whole will do.
    if escape::as_plain(&out[start..]).is_none() {
        for c in String::from_utf8_lossy(&out.split_off(start)).chars() {
            let _ = if escape::is_active(c) {
                write!(out, "\\u{:04x}", u32::from(c))
            } else {
                write!(out, "{c}")
            };
        }
    }
}

/// Writes `{"format":1,"modules":[…]}`.
pub fn document<M: Sync>(
    modules: &[M],
    out: &mut dyn Write,
    module: impl Fn(&M, &mut dyn Write) -> io::Result<()> + Sync,
) -> io::Result<()> {
    write!(out, "{{\"format\":{FORMAT},\"modules\":[")?;
    super::batches::write_modules(modules, out, |each, out| {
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
    super::batches::write_each(items, out, |each, text| {
        text.extend_from_slice(if std::ptr::eq(each, &items[0]) { b"\n  " } else { b",\n  " });
        push(text, &item(each));
    })?;
    out.write_all(if items.is_empty() { b"]}" } else { b"\n]}" })
}
