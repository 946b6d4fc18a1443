//! Reads the JSON that `lower` writes.

use super::request::{self, Label, Request};
use crate::error::{Result, error};
use crate::escape::printable;
use crate::translate::annotation::plan::Wanted;
use crate::translate::annotation::{Dialect, Form, LowerOptions, Sizeinfo};
use crate::translate::module::decorations::Target;
use crate::translate::words::Id;
use rustc_hash::FxHashMap;
use serde::Deserialize;

#[derive(Deserialize)]
struct Version {
    format: u64,
}

#[derive(Deserialize)]
#[serde(expecting = "the JSON object that `lower` writes")]
struct Document {
    format: u64,
    modules: Vec<Part>,
}

#[derive(Deserialize)]
struct Part {
    source: Option<String>,
    identity: Option<String>,
    form: Option<Form>,
    #[serde(default)]
    dialect: Dialect,
    #[serde(default)]
    sizeinfo: Sizeinfo,
    targets: Vec<Entry>,
}

#[derive(Deserialize)]
struct Entry {
    id: u32,
    member: Option<u32>,
    kind: Option<String>,
    name: Option<String>,
    function: Option<String>,
    annotations: Vec<String>,
    #[serde(default)]
    exact: Vec<Option<Hex>>,
    #[serde(default)]
    as_text: Vec<String>,
}

impl Entry {
    fn target(&self) -> Target {
        Target { id: Id(self.id), member: self.member }
    }

    fn take_label(&mut self) -> Option<Label> {
        let [kind, name, function] = [&mut self.kind, &mut self.name, &mut self.function].map(Option::take);
        let says_anything = kind.is_some() || name.is_some() || function.is_some();
        says_anything.then_some(Label { target: self.target(), kind, name, function })
    }
}

#[derive(Deserialize)]
struct Hex(#[serde(with = "hex")] Vec<u8>);

pub fn read(text: &str) -> Result<Vec<Request<'static>>> {
    let document: Document = serde_json::from_str(text).or_else(|fault| {
        // A later format may have another shape, and its number is the better explanation.
        serde_json::from_str(text).map_or(Ok(()), |Version { format }| request::check_format(format))?;
        Err(error!(Syntax, "not a JSON listing: {}", printable(&fault.to_string())))
    })?;
    request::check_format(document.format)?;
    let requests = document.modules.into_iter().map(|mut part| {
        let mut request = Request {
            source: part.source,
            identity: part.identity.as_deref().map(request::identity).transpose()?,
            form: part.form,
            options: LowerOptions { dialect: part.dialect, sizeinfo: part.sizeinfo },
            ..Request::default()
        };
        if request.identity.is_none() {
            request.labels = part.targets.iter_mut().filter_map(Entry::take_label).collect();
        }
        request.want(part.targets.into_iter().flat_map(strings).collect());
        Ok(request)
    });
    requests.collect()
}

/// `annotations` is what people edit, so exact bytes stand in only for a string that still shows them.
fn strings(entry: Entry) -> impl Iterator<Item = (Target, Wanted<'static>)> {
    let target = entry.target();
    let mut exact = FxHashMap::<String, Vec<Vec<u8>>>::default();
    for Hex(bytes) in entry.exact.into_iter().flatten().rev() {
        exact.entry(String::from_utf8_lossy(&bytes).into_owned()).or_default().push(bytes);
    }
    // Of equal strings the last are the texts, since native attributes are listed first.
    let mut texts = FxHashMap::<String, usize>::default();
    entry.as_text.into_iter().for_each(|shown| *texts.entry(shown).or_default() += 1);
    let mut take_mark =
        |shown| texts.get_mut(shown).filter(|left| **left > 0).map(|left| *left -= 1).is_some();
    let marks: Vec<_> = entry.annotations.iter().rev().map(&mut take_mark).collect();
    entry.annotations.into_iter().zip(marks.into_iter().rev()).map(move |(shown, as_text)| {
        let text = exact.get_mut(&shown).and_then(Vec::pop).unwrap_or(shown.into_bytes());
        (target, Wanted { text: text.into(), as_text, position: None })
    })
}
