//! Stores each repeated part of a JSON document once, as the document is serialised.
//!
//! The result is a list of entries, of which the last is the document. Every array, object and long
//! string is an entry. Inside another, `[n]` stands for entry n, and `[[n]]` for the items of entry n:
//!
//! ```text
//! {"a": {"x": 1}, "b": [{"x": 1}, 2]}    gives    [{"x":1}, [[0],2], {"a":[0],"b":[1]}]
//! ```
//!
//! Long arrays are cut into runs at places that their items choose, so two arrays that differ in a
//! few items share most of their runs. This is content-defined chunking, as in the low-bandwidth file
//! system of Muthitacharoen and others (2001). `page/pool.js` undoes all this.

use crate::escape;
use rustc_hash::FxHashMap;
use serde::Serialize;
use serde_json::ser::{Formatter, Serializer};
use std::cell::RefCell;
use std::io::{self, Write};
use twox_hash::XxHash3_64;

/// A shorter string costs little more than a reference to it.
const SHORTEST_STRING: usize = 16;

/// The least bytes in a run.
const SHORTEST_RUN: usize = 64;

/// Past those bytes, one item in this many ends a run.
const RUN_ODDS: u64 = 32;

/// The entries as a JSON array, one to a line.
pub fn pooled(document: &impl Serialize) -> io::Result<Vec<u8>> {
    let pool = RefCell::new(Pool::default());
    document.serialize(&mut Serializer::with_formatter(Pooler(&pool), Pooler(&pool)))?;
    let mut entries: Vec<_> = pool.into_inner().numbers.into_iter().collect();
    entries.sort_unstable_by_key(|&(_, number)| number);
    let lines = bstr::join(",\n", entries.into_iter().map(|(text, _)| text));
    Ok(bstr::concat([b"[", &lines[..], b"]"]))
}

/// It holds only the entries and the values that are still open, however long the document is.
#[derive(Default)]
struct Pool {
    numbers: FxHashMap<Box<[u8]>, usize>,
    /// The open values, the outermost first.
    text: Vec<u8>,
    open: Vec<Container>,
}

/// Offsets into [`Pool::text`].
#[derive(Clone, Copy)]
struct Container {
    start: usize,
    /// The items that are in no run yet.
    run: usize,
    /// The latest item, or the latest value.
    item: usize,
}

impl Pool {
    fn begin(&mut self, bracket: u8) {
        let start = self.text.len();
        self.text.push(bracket);
        self.open.push(Container { start, run: start + 1, item: start + 1 });
    }

    fn end(&mut self, bracket: u8) {
        if self.open.last().is_some_and(|container| container.run > container.start + 1) {
            self.pool_run();
        }
        self.text.push(bracket);
        if let Some(container) = self.open.pop() {
            self.replace_by_reference(container.start);
        }
    }

    fn begin_item(&mut self, separator: u8) {
        self.text.push(separator);
        if let Some(container) = self.open.last_mut() {
            container.item = self.text.len();
        }
    }

    /// Pools the latest item if it is a long string.
    fn end_item(&mut self) {
        let Some(&Container { item, .. }) = self.open.last() else { return };
        if self.text.len() - item >= SHORTEST_STRING && self.text[item] == b'"' {
            self.replace_by_reference(item);
        }
    }

    fn begin_later_element(&mut self) {
        let Some(&Container { run, item, .. }) = self.open.last() else { return };
        let is_long = self.text.len() - run >= SHORTEST_RUN;
        if is_long && XxHash3_64::oneshot(&self.text[item..]).is_multiple_of(RUN_ODDS) {
            self.pool_run();
        }
        self.begin_item(b',');
    }

    /// Turns an array's latest items `a,b` into `[[a,b]]`, and that into `[[n]]`.
    fn pool_run(&mut self) {
        let Some(mut container) = self.open.pop() else { return };
        self.text.splice(container.run..container.run, *b"[[");
        self.text.push(b']');
        self.replace_by_reference(container.run + 1);
        self.text.push(b']');
        container.run = self.text.len() + ",".len();
        self.open.push(container);
    }

    /// Makes an entry of the text from `start` on, unless there is one.
    fn replace_by_reference(&mut self, start: usize) {
        let (entry, next) = (&self.text[start..], self.numbers.len());
        let number = self.numbers.get(entry).copied().unwrap_or(next);
        if number == next {
            self.numbers.insert(entry.into(), number);
        }
        self.text.truncate(start);
        for piece in ["[", itoa::Buffer::new().format(number), "]"] {
            self.text.extend_from_slice(piece.as_bytes());
        }
    }
}

/// serde_json writes scalars and keys to it, and as its formatter it hears where values begin and end.
struct Pooler<'a>(&'a RefCell<Pool>);

impl Pooler<'_> {
    fn with(&self, step: impl FnOnce(&mut Pool)) -> io::Result<()> {
        step(&mut self.0.borrow_mut());
        Ok(())
    }
}

impl Write for Pooler<'_> {
    fn write(&mut self, json: &[u8]) -> io::Result<usize> {
        self.0.borrow_mut().text.write(json)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Formatter for Pooler<'_> {
    fn begin_array<W: ?Sized>(&mut self, _: &mut W) -> io::Result<()> {
        self.with(|pool| pool.begin(b'['))
    }

    fn begin_array_value<W: ?Sized>(&mut self, _: &mut W, is_first: bool) -> io::Result<()> {
        if is_first { Ok(()) } else { self.with(Pool::begin_later_element) }
    }

    fn end_array_value<W: ?Sized>(&mut self, _: &mut W) -> io::Result<()> {
        self.with(Pool::end_item)
    }

    fn end_array<W: ?Sized>(&mut self, _: &mut W) -> io::Result<()> {
        self.with(|pool| pool.end(b']'))
    }

    fn begin_object<W: ?Sized>(&mut self, _: &mut W) -> io::Result<()> {
        self.with(|pool| pool.begin(b'{'))
    }

    fn begin_object_value<W: ?Sized>(&mut self, _: &mut W) -> io::Result<()> {
        self.with(|pool| pool.begin_item(b':'))
    }

    fn end_object_value<W: ?Sized>(&mut self, _: &mut W) -> io::Result<()> {
        self.with(Pool::end_item)
    }

    fn end_object<W: ?Sized>(&mut self, _: &mut W) -> io::Result<()> {
        self.with(|pool| pool.end(b'}'))
    }

    /// As in all our JSON, what a terminal would act on is escaped.
    fn write_string_fragment<W: ?Sized + Write>(&mut self, out: &mut W, text: &str) -> io::Result<()> {
        if escape::is_plain(text) {
            return out.write_all(text.as_bytes());
        }
        text.chars().try_for_each(|c| {
            if escape::is_active(c) { write!(out, "\\u{:04x}", u32::from(c)) } else { write!(out, "{c}") }
        })
    }
}
