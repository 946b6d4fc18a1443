//! Findings as SARIF 2.1.0.

use super::json;
use crate::translate::check::{Finding, Findings, RULES};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use std::io::{self, Write};

const SCHEMA: &str =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";

/// All but `/` and what RFC 3986 leaves unreserved.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_').remove(b'~');

pub fn write(modules: &[Findings], out: &mut dyn Write) -> io::Result<()> {
    let rules = RULES.iter().map(|rule| {
        json!({
            "id": rule.code,
            "shortDescription": message(rule.summary),
            "fullDescription": message(&format!("{} {}", rule.summary, rule.reason)),
            "help": message(rule.hint),
            "defaultConfiguration": {"level": rule.severity},
        })
    });
    let driver = json!({"name": env!("CARGO_PKG_NAME"), "version": env!("CARGO_PKG_VERSION"), "rules": rules.collect::<Vec<_>>()});
    let findings: Vec<_> =
        modules.iter().flat_map(|module| module.iter().map(move |finding| (module, finding))).collect();
    write!(out, "{{\"$schema\":\"{SCHEMA}\",\"version\":\"2.1.0\",\"runs\":[")?;
    json::object_with_list(
        out,
        &json!({"tool": {"driver": driver}}),
        "results",
        &findings,
        |&(module, finding)| result(module, finding),
    )?;
    out.write_all(b"]}\n")
}

fn result(module: &Findings, finding: &Finding) -> Value {
    // Code scanning drops a result with no region, so one with no source line is put at the module's start.
    let (file, line) = finding.location().map_or((&*module.file, 1), |at| (at.file(), at.line()));
    let project = &module.project;
    let uri = utf8_percent_encode(&project.relative(file), ESCAPED).to_string();
    // An archive's member or an image's number follows the file.
    let source = project.relative(&module.file) + &module.source[module.file.len()..];
    let mut location =
        json!({"physicalLocation": {"artifactLocation": {"uri": uri}, "region": {"startLine": line}}});
    if let Some(function) = finding.function() {
        location["logicalLocations"] =
            json!([{"fullyQualifiedName": project.relative_in(function), "kind": "function"}]);
    }
    json!({
        "ruleId": finding.code(),
        "ruleIndex": RULES.iter().position(|rule| rule.code == finding.code()),
        "level": finding.severity(),
        "message": message(&project.relative_in(finding.message())),
        "locations": [location],
        "occurrenceCount": finding.occurrences,
        "properties": {"module": source, "id": finding.id(), "member": finding.member()},
    })
}

/// Braces are placeholders unless doubled (3.11.5), and brackets make links (3.11.6).
fn message(text: &str) -> Value {
    json!({"text": text.replace('{', "{{").replace('}', "}}").replace("](", r"\](")})
}
