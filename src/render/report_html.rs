//! A report as one page. The page holds the JSON report as text, and its script draws what is asked for.

use super::report_json;
use crate::analysis::report::Report;
use crate::escape::printable;
use askama::Template;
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
<title>On-chip memories: {{ title }}</title>
<style>
{{ self::STYLE|safe }}</style>
</head>
<body>
<header>
<h1>On-chip memories <small>{{ title }}</small></h1>
<input id="search" type="search" placeholder="Search kernels, memories, files, attributes" aria-label="Search">
</header>
<p class="note">Loads and stores are static sites, not run-time counts.
<i>Open</i> is left to the back end; estimates take the cheapest choice.</p>
<noscript><p>This page needs JavaScript. The text and JSON formats hold the same report.</p></noscript>
<main id="kernels"></main>
<div id="report" hidden>{{ json }}</div>
<script type="module">
{{ self::SCRIPT|safe }}</script>
</body>
</html>
"#
)]
struct Page<'a> {
    title: &'a str,
    json: &'a str,
}

const STYLE: &str = include_str!("page/report.css");
const SCRIPT: &str = include_str!("page/report.js");

pub fn write(reports: &[Report], out: &mut dyn Write) -> io::Result<()> {
    let mut json = Vec::new();
    report_json::write(reports, &mut json)?;
    let title = match reports {
        [only] => printable(&only.source),
        _ => format!("{} modules", reports.len()).into(),
    };
    page(&title, &String::from_utf8_lossy(&json), out)
}

pub fn page(title: &str, json: &str, out: &mut dyn Write) -> io::Result<()> {
    Page { title, json }.write_into(out)
}
