//! Findings as SARIF 2.1.0.

use super::json;
use crate::analysis::check::{Finding, Findings, RULES};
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
            "shortDescription": {"text": rule.summary},
            "help": {"text": rule.hint},
            "defaultConfiguration": {"level": rule.severity},
        })
    });
    let driver = json!({"name": env!("CARGO_PKG_NAME"), "version": env!("CARGO_PKG_VERSION"), "rules": rules.collect::<Vec<_>>()});
    let findings: Vec<_> =
        modules.iter().flat_map(|module| module.iter().map(|finding| (module.source(), finding))).collect();
    write!(out, "{{\"$schema\":\"{SCHEMA}\",\"version\":\"2.1.0\",\"runs\":[")?;
    json::object_with_list(
        out,
        &json!({"tool": {"driver": driver}}),
        "results",
        &findings,
        |&(source, finding)| result(source, finding),
    )?;
    out.write_all(b"]}\n")
}

fn result(source: &str, finding: &Finding) -> Value {
    let physical = match finding.location() {
        Some(at) => json!({"artifactLocation": {"uri": uri(at.file())}, "region": {"startLine": at.line()}}),
        None => json!({"artifactLocation": {"uri": uri(source)}}),
    };
    let mut location = json!({"physicalLocation": physical});
    if let Some(function) = &finding.description.function {
        location["logicalLocations"] = json!([{"fullyQualifiedName": function, "kind": "function"}]);
    }
    // In a message, braces are placeholders unless doubled (3.11.5), and brackets make links (3.11.6).
    let message = finding.message().replace('{', "{{").replace('}', "}}").replace("](", r"\](");
    json!({
        "ruleId": finding.code(),
        "ruleIndex": RULES.iter().position(|rule| rule.code == finding.code()),
        "level": finding.severity(),
        "message": {"text": message},
        "locations": [location],
        "occurrenceCount": finding.occurrences,
        "properties": {"module": source, "id": finding.id(), "member": finding.member()},
    })
}

/// A relative reference must not start with a slash (3.4.3), so an absolute path is a `file` URI.
fn uri(path: &str) -> String {
    let scheme = if path.starts_with('/') { "file://" } else { "" };
    format!("{scheme}{}", utf8_percent_encode(path, ESCAPED))
}
