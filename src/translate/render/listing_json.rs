//! A listing as JSON.

use super::json;
use crate::translate::annotation::{Dialect, Form, Sizeinfo};
use crate::translate::listing::{Entry, Listed, Listing};
use crate::translate::source::Location;
use crate::translate::source::place::TargetKind;
use serde::Serialize;
use smallvec::SmallVec;
use std::borrow::Cow;
use std::io::{self, Write};

#[derive(Serialize)]
struct Head<'a> {
    source: &'a str,
    identity: String,
    form: Option<Form>,
    dialect: Dialect,
    sizeinfo: Sizeinfo,
}

#[derive(Serialize)]
struct Line<'a> {
    id: u32,
    member: Option<u32>,
    kind: TargetKind,
    name: Option<&'a str>,
    function: Option<&'a str>,
    location: Option<&'a Location>,
    annotations: SmallVec<[Cow<'a, str>; 2]>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    exact: Vec<Option<String>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    as_text: Vec<Cow<'a, str>>,
}

fn shown(string: &Listed) -> Cow<'_, str> {
    string.bare.as_deref().map_or_else(|| String::from_utf8_lossy(&string.text), Cow::Borrowed)
}

fn line(entry: &Entry) -> Line<'_> {
    let annotations: SmallVec<[_; 2]> = entry.strings.iter().map(shown).collect();
    let mut exact = Vec::new();
    if annotations.iter().any(|shown| matches!(shown, Cow::Owned(_))) {
        let pairs = entry.annotations().zip(&annotations);
        exact.extend(pairs.map(|(bytes, shown)| shown.contains('\u{fffd}').then(|| hex::encode(bytes))));
    }
    Line {
        id: entry.id(),
        member: entry.member(),
        kind: entry.kind(),
        name: entry.name(),
        function: entry.function(),
        location: entry.location(),
        annotations,
        exact,
        as_text: entry.strings.iter().filter(|string| string.as_text).map(shown).collect(),
    }
}

pub fn write(listings: &[Listing], out: &mut dyn Write) -> io::Result<()> {
    json::document(listings, out, |listing, out| {
        let head = Head {
            source: &listing.source,
            identity: format!("{:016x}", listing.identity),
            form: listing.form,
            dialect: listing.options.dialect,
            sizeinfo: listing.options.sizeinfo,
        };
        json::object_with_list(out, &head, "targets", &listing.entries, line)
    })
}
