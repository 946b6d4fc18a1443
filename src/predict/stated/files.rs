//! Finds a table among a report's files, whichever release wrote them.

use super::ndjson::{self, Nesting};
use super::node::Node;
use super::{first_form, limits, script};
use crate::error::{Error, Result, error};
use crate::escape::printable;
use rustc_hash::FxHashMap;
use serde_json::Value;
use std::io;

/// Where releases from 2023 keep their data, and where earlier ones do.
const FOLDERS: [&str; 2] = ["resources", "lib"];

const SCRIPTS: [&str; 3] = ["report_data.js", "viewer_data.js", "product_data.js"];

/// One of the tables that a report may have.
pub struct Kind {
    pub name: &'static str,
    /// The one that mostly has its copy.
    pub script: &'static str,
    pub nesting: Nesting,
    /// Tells it from other JSON.
    pub is_one: fn(Node) -> bool,
}

pub struct Table {
    /// The file that it came from, as a message names it.
    pub origin: String,
    root: Value,
}

impl Table {
    pub fn root(&self) -> Node<'_> {
        Node::new(&self.root)
    }
}

/// Gives the text of a file by its path in `reports`; `None` if there is none.
type Open<'o> = dyn FnMut(&str) -> Result<Option<String>> + 'o;

pub struct Files<'o> {
    folder: &'o str,
    open: Box<Open<'o>>,
    /// By path. Each holds many tables.
    scripts: FxHashMap<String, Option<String>>,
    /// Where other tables were found, which tells where a missing one belongs.
    layout: Option<Layout>,
}

#[derive(Clone, Copy)]
enum Layout {
    OwnFiles { folder: &'static str, extension: &'static str },
    Scripts { folder: &'static str },
}

impl<'o> Files<'o> {
    pub fn new<B: AsRef<[u8]>>(
        folder: &'o str,
        mut open: impl FnMut(&str) -> io::Result<Option<B>> + 'o,
    ) -> Self {
        let open = move |path: &str| {
            let bytes = open(path).map_err(|cause| error!(Malformed, "cannot read: {cause}"))?;
            bytes.map(|bytes| decoded(bytes.as_ref())).transpose()
        };
        Self { folder, open: Box::new(open), scripts: FxHashMap::default(), layout: None }
    }

    /// From its own file if it has one, and else from the copy that the report's page reads.
    pub fn table(&mut self, kind: &Kind) -> Result<Option<Table>> {
        for folder in FOLDERS {
            for extension in ["ndjson", "json"] {
                let path = format!("{folder}/json/{}.{extension}", kind.name);
                let origin = self.origin(&path);
                let Some(text) = (self.open)(&path).map_err(|error| error.at(&origin))? else { continue };
                self.layout = Some(Layout::OwnFiles { folder, extension });
                let root = if extension == "json" { json(&text) } else { rows(&text, kind.nesting) };
                return checked(kind, root, origin).map(Some);
            }
        }
        for folder in FOLDERS {
            for name in SCRIPTS {
                if let Some(table) = self.in_script(kind, format!("{folder}/{name}"))? {
                    self.layout.get_or_insert(Layout::Scripts { folder });
                    return Ok(Some(table));
                }
            }
        }
        Ok(None)
    }

    fn in_script(&mut self, kind: &Kind, path: String) -> Result<Option<Table>> {
        let origin = self.origin(&path);
        if !self.scripts.contains_key(&path) {
            self.scripts.insert(path.clone(), (self.open)(&path).map_err(|error| error.at(&origin))?);
        }
        let Some(script) = &self.scripts[&path] else { return Ok(None) };
        for suffix in ["JSON", "NDJSON"] {
            let variable = [kind.name, suffix].concat();
            let Some(text) = script::assigned(script, &variable).transpose() else { continue };
            let root = text.and_then(|text| json(&text)).and_then(|value| match value {
                Value::Array(rows) => ndjson::nested(rows, kind.nesting),
                root => Ok(root),
            });
            return checked(kind, root, format!("{origin}: {variable}")).map(Some);
        }
        Ok(None)
    }

    /// Such a file can be cut short between two lines, and still be well formed.
    pub fn has_rows_on_lines(&self) -> bool {
        matches!(self.layout, Some(Layout::OwnFiles { extension: "ndjson", .. }))
    }

    pub fn has_only_scripts(&self) -> bool {
        matches!(self.layout, Some(Layout::Scripts { .. }))
    }

    /// Says that a table is nowhere.
    pub fn missing(&self, &Kind { name, script, .. }: &Kind) -> Error {
        match self.layout {
            Some(Layout::OwnFiles { folder, extension }) => error!(Malformed, "it is missing")
                .at(self.origin(&format!("{folder}/json/{name}.{extension}"))),
            Some(Layout::Scripts { folder }) => error!(Malformed, "it is missing, or has no `{name}JSON`")
                .at(self.origin(&format!("{folder}/{script}"))),
            None => error!(
                Malformed,
                "{}: this is no report of the back end: `resources` and `lib` have no json/{name}.json, and no \
                 {script} with a copy of it",
                printable(self.folder)
            ),
        }
    }

    fn origin(&self, path: &str) -> String {
        format!("{}/{path}", printable(self.folder.trim_end_matches('/')))
    }
}

/// A script also holds the design's source, in whatever encoding that has. So bad bytes are let through.
fn decoded(bytes: &[u8]) -> Result<String> {
    if bytes.len() > limits::FILE_BYTES {
        return Err(error!(Limit, "it is past the limit of {} MiB", limits::FILE_BYTES >> 20));
    }
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    Ok(text.into_owned())
}

fn checked(kind: &Kind, root: Result<Value>, origin: String) -> Result<Table> {
    let table =
        Table { root: root.and_then(first_form::upgraded).map_err(|error| error.at(&origin))?, origin };
    if !(kind.is_one)(table.root()) {
        return Err(error!(Malformed, "{}: this is not the back end's `{}` table", table.origin, kind.name));
    }
    Ok(table)
}

fn json(text: &str) -> Result<Value> {
    ensure_small(text)?;
    serde_json::from_str(text).map_err(unreadable)
}

fn rows(text: &str, nesting: Nesting) -> Result<Value> {
    ensure_small(text)?;
    let mut rows = Vec::new();
    for row in serde_json::Deserializer::from_str(text).into_iter() {
        rows.push(Value::Object(row.map_err(unreadable)?));
    }
    ndjson::nested(rows, nesting)
}

/// Marks inside strings count too, which errs on the safe side.
fn ensure_small(text: &str) -> Result<()> {
    let count = |marks: &[u8]| text.bytes().filter(|byte| marks.contains(byte)).count();
    if count(b"{[") > limits::CONTAINERS {
        return Err(error!(Limit, "it is past the limit of {} objects and lists", limits::CONTAINERS));
    }
    if count(b",") > limits::VALUES {
        return Err(error!(Limit, "it is past the limit of {} values", limits::VALUES));
    }
    Ok(())
}

fn unreadable(cause: serde_json::Error) -> Error {
    let fault = if cause.is_eof() { "it is cut short" } else { "this is not JSON" };
    error!(Malformed, "{fault}: {cause}")
}
