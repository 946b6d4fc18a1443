//! Findings as SARIF 2.1.0.

use super::json;
use crate::analysis::check::{Finding, Findings, RULES};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Map, Value, json};
use std::io::{self, Write};

const SCHEMA: &str =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";

const STANDARD_INPUT: &str = "-";

/// All but `/` and what RFC 3986 leaves unreserved.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_').remove(b'~');

pub fn write(modules: &[Findings], out: &mut dyn Write) -> io::Result<()> {
    let rules = RULES.iter().map(|rule| {
        json!({
            "id": rule.code,
            "shortDescription": message(rule.summary),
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
    let physical = match finding.location() {
        Some(at) => {
            Some(json!({"artifactLocation": {"uri": uri(at.file())}, "region": {"startLine": at.line()}}))
        }
        None => {
            (module.file != STANDARD_INPUT).then(|| json!({"artifactLocation": {"uri": uri(&module.file)}}))
        }
    };
    let logical = finding.description.function.as_ref();
    let logical = logical.map(|function| json!([{"fullyQualifiedName": function, "kind": "function"}]));
    let parts = [("physicalLocation", physical), ("logicalLocations", logical)].into_iter();
    let location: Map<_, _> = parts.filter_map(|(name, part)| Some((name.to_owned(), part?))).collect();
    json!({
        "ruleId": finding.code(),
        "ruleIndex": RULES.iter().position(|rule| rule.code == finding.code()),
        "level": finding.severity(),
        "message": message(finding.message()),
        "locations": if location.is_empty() { vec![] } else { vec![location] },
        "occurrenceCount": finding.occurrences,
        "properties": {"module": module.source(), "id": finding.id(), "member": finding.member()},
    })
}

/// Braces are placeholders unless doubled (3.11.5), and brackets make links (3.11.6).
fn message(text: &str) -> Value {
    json!({"text": text.replace('{', "{{").replace('}', "}}").replace("](", r"\](")})
}

/// A relative reference must not start with a slash (3.4.3), so an absolute path is a `file` URI.
/// Viewers refuse one with `..` in it (3.10.2).
fn uri(path: &str) -> String {
    let scheme = if path.starts_with('/') { "file://" } else { "" };
    format!("{scheme}{}", utf8_percent_encode(&path_clean::clean(path).to_string_lossy(), ESCAPED))
}
