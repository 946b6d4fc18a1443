//! The arguments of PerfFlowAspect's `@critical_path(...)`.

use super::{Rule, Severity};
use crate::escape::printable;

const NAME: &str = "@critical_path";
const POINTCUTS: [&str; 3] = ["around", "before", "after"];
const FLOWS: [&str; 4] = ["in", "out", "inout", "outin"];

pub const ARGUMENTS: Rule = Rule {
    code: "critical-path-arguments",
    severity: Severity::Warning,
    summary: "@critical_path has arguments that PerfFlowAspect would ignore.",
    hint: "it takes pointcut, scope and flow, each optional and single-quoted: @critical_path(pointcut='around', flow='in')",
    check: |subject, report| {
        for string in &subject.strings {
            let Some(rest) = string.text.trim_ascii().strip_prefix(NAME.as_bytes()) else { continue };
            let is_longer_name =
                rest.first().is_some_and(|next| next.is_ascii_alphanumeric() || *next == b'_');
            if let Some(fault) = judge(&String::from_utf8_lossy(rest)).err().filter(|_| !is_longer_name) {
                report(format!("in `{}`, {}", printable(string.text), printable(&fault)));
            }
        }
    },
};

fn judge(after_name: &str) -> Result<(), String> {
    if after_name.is_empty() {
        return Ok(());
    }
    let inside = after_name.trim_start().strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
    let mut rest = inside.ok_or("the arguments must stand in one pair of parentheses")?.trim();
    let mut seen = Vec::new();
    while !rest.is_empty() {
        let (name, after) =
            rest.split_once('=').ok_or_else(|| format!("`{rest}` is not of the form name='value'"))?;
        let name = name.trim();
        let quoted = after.trim_start().strip_prefix('\'').and_then(|after| after.split_once('\''));
        let (value, after) =
            quoted.ok_or_else(|| format!("the value of `{name}` is not in single quotes"))?;
        match name {
            _ if seen.contains(&name) => return Err(format!("`{name}` is given twice")),
            "pointcut" if !POINTCUTS.contains(&value.strip_suffix("_async").unwrap_or(value)) => {
                return Err(format!(
                    "the pointcut '{value}' is not around, before or after, with or without _async"
                ));
            }
            "flow" if !FLOWS.contains(&value) => {
                return Err(format!("the flow '{value}' is not in, out, inout or outin"));
            }
            "pointcut" | "flow" | "scope" => seen.push(name),
            _ => return Err(format!("`{name}` is not an argument")),
        }
        rest = match after.trim_start() {
            "" => "",
            more => more
                .strip_prefix(',')
                .map(str::trim_start)
                .filter(|next| !next.is_empty())
                .ok_or("a comma is missing or left over")?,
        };
    }
    Ok(())
}
