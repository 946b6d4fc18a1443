//! A report as one page. The page holds the JSON report, pooled, and its script draws what is asked for.

mod device;
mod diagram;
mod pool;

use crate::escape::printable;
use crate::predict::design::{Document, Report};
use crate::translate::annotation::table::{TABLE, Value};
use crate::translate::listing::FORMAT;
use askama::Template;
use bstr::ByteSlice;
use device::{Capacity, Device};
use diagram::Diagram;
use serde::Serialize;
use std::collections::BTreeMap;
use std::io::{self, Write};

#[derive(Template)]
#[template(
    ext = "html",
    source = r#"<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<title>{{ title }}: {{ kind }}</title>
<style>
{{ self::STYLE|safe }}</style>
</head>
<body>
<header>
<h1>{{ title }} <small>{{ kind }}</small></h1>
<input id="search" type="search" autocomplete="off" placeholder="Search: tile, numbanks(4), arbitrated" aria-label="Search">
</header>
<p id="legend" class="note"></p>
<noscript><p>This page needs JavaScript. The text and JSON formats hold the same report.</p></noscript>
<main id="main"></main>
<div id="spellings" hidden>{{ spellings }}</div>
<div id="report" hidden>{{ escaped_pool|safe }}</div>
<script type="module">
{% for line in self::script_lines() %}{{ line|safe }}
{% endfor %}</script>
</body>
</html>
"#
)]
struct Page<'a> {
    title: &'a str,
    kind: &'a str,
    spellings: &'a str,
    escaped_pool: &'a str,
}

const STYLE: &str = include_str!("page/report.css");

/// JavaScript modules, each after those that it imports.
const SCRIPTS: &[&str] = &[
    include_str!("page/pool.js"),
    include_str!("page/text.js"),
    include_str!("page/names.js"),
    include_str!("page/origin.js"),
    include_str!("page/dom.js"),
    include_str!("page/paging.js"),
    include_str!("page/state.js"),
    include_str!("page/figures.js"),
    include_str!("page/timing.js"),
    include_str!("page/concerns.js"),
    include_str!("page/outline.js"),
    include_str!("page/links.js"),
    include_str!("page/search.js"),
    include_str!("page/elements.js"),
    include_str!("page/layout.js"),
    include_str!("page/verdict.js"),
    include_str!("page/sites.js"),
    include_str!("page/banks.js"),
    include_str!("page/addresses.js"),
    include_str!("page/measured.js"),
    include_str!("page/memory.js"),
    include_str!("page/table.js"),
    include_str!("page/loops.js"),
    include_str!("page/hardware.js"),
    include_str!("page/activity.js"),
    include_str!("page/kernel.js"),
    include_str!("page/fit.js"),
    include_str!("page/diagram.js"),
    include_str!("page/design.js"),
    include_str!("page/attention.js"),
    include_str!("page/overview.js"),
    include_str!("page/main.js"),
];

/// The JSON report, and what only a page needs.
#[derive(Serialize)]
struct Contents<'a> {
    #[serde(flatten)]
    document: Document<Vec<Illustrated<'a>>>,
    parts: Vec<Capacity>,
    missing: &'a [String],
}

#[derive(Serialize)]
struct Illustrated<'a> {
    #[serde(flatten)]
    report: &'a Report,
    device: Device<'a>,
    diagram: Diagram,
}

pub fn write(reports: &[Report], missing: &[String], out: &mut dyn Write) -> io::Result<()> {
    let is_stated = !reports.is_empty() && reports.iter().all(Report::is_stated);
    let title = match reports {
        [only] => printable(&only.overview.source),
        _ => format!("{} {}", reports.len(), if is_stated { "reports" } else { "modules" }).into(),
    };
    let illustrated =
        |report| Illustrated { report, device: Device::of(report), diagram: Diagram::of(report) };
    let document = Document { format: FORMAT, modules: reports.iter().map(illustrated).collect() };
    let contents = Contents { document, parts: Capacity::of_all_parts(), missing };
    page(&title, if is_stated { "stated by the back end" } else { "predicted" }, &contents, out)
}

/// `document` is a [`Document`] of reports, to which a profile may have added its measurements.
pub fn page(title: &str, kind: &str, document: &impl Serialize, out: &mut dyn Write) -> io::Result<()> {
    // Only these two mean anything in an element's text. Escaping quotes too would double the page.
    let escaped_pool = pool::pooled(document)?.replace("&", "&amp;").replace("<", "&lt;");
    let spellings = serde_json::to_string(&spellings())?;
    Page { title, kind, spellings: &spellings, escaped_pool: &escaped_pool.to_str_lossy() }.write_into(out)
}

/// The scripts as one module, in which each sees the others' names without importing them.
fn script_lines() -> impl Iterator<Item = &'static str> {
    SCRIPTS.iter().flat_map(|script| script.lines()).filter(|line| !line.starts_with("import "))
}

/// The C++ name of each attribute, for the search: by its key, or by `key:value` if the value is fixed.
fn spellings() -> BTreeMap<String, &'static str> {
    let in_cpp = TABLE.iter().filter(|row| !row.cpp.is_empty());
    in_cpp
        .map(|row| match row.value {
            Value::Fixed(value) => (format!("{}:{value}", row.name), row.cpp),
            _ => (row.name.to_owned(), row.cpp),
        })
        .collect()
}
