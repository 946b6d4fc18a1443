//! The arguments of PerfFlowAspect's `@critical_path(...)`.

use super::rule::{Check, Rule, Severity};
use crate::escape::printable;
use crate::translate::annotation::critical_path::CriticalPath;

pub const ARGUMENTS: Rule = Rule {
    code: "critical-path-arguments",
    severity: Severity::Warning,
    summary: "PerfFlowAspect would drop a @critical_path, or ignore one of its arguments.",
    reason: "The function is then not traced, or not in the way that was meant.",
    hint: "it takes pointcut, scope and flow, each optional and single-quoted: @critical_path(pointcut='around', flow='in')",
    check: Check::EachTarget(|subject, report| {
        for string in &subject.strings {
            let shown = || printable(string.text);
            match CriticalPath::parse(string.text) {
                Some(Err(why)) => {
                    report(format!("PerfFlowAspect would drop all of `{}`: {}", shown(), printable(&why)));
                }
                Some(Ok(path)) if !path.ignored.is_empty() => {
                    let ignored = path.ignored.join("`, `");
                    report(format!(
                        "in `{}`, PerfFlowAspect would ignore `{}`",
                        shown(),
                        printable(&ignored)
                    ));
                }
                _ => {}
            }
        }
    }),
};
