//! Stores each repeated part of a JSON document once, as the document is written.
//!
//! The result is a list of entries, of which the last is the document. Every array, object and long
//! string is an entry. Inside another, `[n]` stands for entry n, and `[[n]]` for the items of entry n:
//!
//! ```text
//! {"a": {"x": 1}, "b": [{"x": 1}, 2]}    gives    [{"x":1}, [[0],2], {"a":[0],"b":[1]}]
//! ```
//!
//! Long arrays are cut into runs at places that their items choose, so two arrays that differ in a
//! few items share most of their runs. `page/pool.js` undoes all this.

use bstr::ByteSlice;
use rustc_hash::FxHashMap;
use std::io::{self, Write};
use twox_hash::XxHash3_64;

/// A shorter string costs little more than a reference to it.
const SHORTEST_STRING: usize = 16;

/// The least bytes in a run.
const SHORTEST_RUN: usize = 64;

/// Past those bytes, one item in this many ends a run.
const RUN_ODDS: u64 = 32;

/// Takes one JSON document, in pieces of any size. It holds only the entries and the values
/// that are still open, however long the document is.
#[derive(Default)]
pub struct Pool {
    numbers: FxHashMap<Box<[u8]>, usize>,
    /// The open values, the outermost first.
    text: Vec<u8>,
    containers: Vec<Container>,
    position: Position,
}

/// Offsets into [`Pool::text`].
struct Container {
    start: usize,
    /// The items that are in no run yet.
    run: usize,
    /// The latest item, or the latest key or value.
    item: usize,
}

impl Container {
    fn has_runs(&self) -> bool {
        self.run > self.start + 1
    }
}

#[derive(Default, Clone, Copy)]
enum Position {
    #[default]
    Outside,
    InString,
    AfterBackslash,
}

impl Pool {
    /// The entries as a JSON array, one to a line.
    pub fn finish(self) -> Vec<u8> {
        let mut entries: Vec<_> = self.numbers.into_iter().collect();
        entries.sort_unstable_by_key(|&(_, number)| number);
        let lines = bstr::join(",\n", entries.into_iter().map(|(text, _)| text));
        bstr::concat([b"[", &lines[..], b"]"])
    }

    fn push_outside_string(&mut self, byte: u8) {
        match byte {
            b'"' => {
                self.text.push(byte);
                self.position = Position::InString;
            }
            b'[' | b'{' => {
                let start = self.text.len();
                self.text.push(byte);
                self.containers.push(Container { start, run: start + 1, item: start + 1 });
            }
            b']' | b'}' => {
                self.pool_string();
                if self.containers.last().is_some_and(Container::has_runs) {
                    self.pool_run();
                }
                self.text.push(byte);
                if let Some(container) = self.containers.pop() {
                    self.replace_by_reference(container.start);
                }
            }
            b',' => {
                self.pool_string();
                if self.ends_run() {
                    self.pool_run();
                }
                self.begin_item(byte);
            }
            b':' => self.begin_item(byte),
            _ if byte.is_ascii_whitespace() => {}
            _ => self.text.push(byte),
        }
    }

    fn begin_item(&mut self, separator: u8) {
        self.text.push(separator);
        if let Some(container) = self.containers.last_mut() {
            container.item = self.text.len();
        }
    }

    /// Pools the latest item if it is a long string.
    fn pool_string(&mut self) {
        let Some(&Container { item, .. }) = self.containers.last() else { return };
        if self.text.len() - item >= SHORTEST_STRING && self.text[item] == b'"' {
            self.replace_by_reference(item);
        }
    }

    /// Whether the latest item is one that ends a run of an array.
    fn ends_run(&self) -> bool {
        let Some(&Container { start, run, item }) = self.containers.last() else { return false };
        let is_long = self.text[start] == b'[' && self.text.len() - run >= SHORTEST_RUN;
        is_long && XxHash3_64::oneshot(&self.text[item..]).is_multiple_of(RUN_ODDS)
    }

    /// Turns an array's latest items `a,b` into `[[a,b]]`, and that into `[[n]]`.
    fn pool_run(&mut self) {
        let Some(mut container) = self.containers.pop() else { return };
        self.text.splice(container.run..container.run, *b"[[");
        self.text.push(b']');
        self.replace_by_reference(container.run + 1);
        self.text.push(b']');
        container.run = self.text.len() + ",".len();
        self.containers.push(container);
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

impl Write for Pool {
    fn write(&mut self, json: &[u8]) -> io::Result<usize> {
        let mut rest = json;
        while let Some(&byte) = rest.first() {
            let mut taken = 1;
            match self.position {
                Position::Outside => self.push_outside_string(byte),
                Position::InString => {
                    taken = rest.find_byteset(b"\"\\").map_or(rest.len(), |at| at + 1);
                    self.text.extend_from_slice(&rest[..taken]);
                    self.position = match rest[taken - 1] {
                        b'"' => Position::Outside,
                        b'\\' => Position::AfterBackslash,
                        _ => Position::InString,
                    };
                }
                Position::AfterBackslash => {
                    self.text.push(byte);
                    self.position = Position::InString;
                }
            }
            rest = &rest[taken..];
        }
        Ok(json.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
