//! What a rule is.

use super::subject::Subject;
use crate::translate::module::decorations::Target;
use std::fmt;

/// How much a [`Finding`](crate::Finding) matters.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Severity {
    /// The compiler lets it through, but it is probably a mistake.
    Warning,
    /// The compiler would refuse it, or the module is invalid.
    Error,
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(if *self == Self::Error { "error" } else { "warning" })
    }
}

#[derive(Debug)]
pub struct Rule {
    /// Stable for ever: users allow rules by it.
    pub code: &'static str,
    pub severity: Severity,
    pub summary: &'static str,
    /// Why that matters.
    pub reason: &'static str,
    pub hint: &'static str,
    pub check: Check,
}

/// How a rule's faults are found.
#[derive(Debug)]
pub enum Check {
    /// By this function, which reports a message for each fault of one target.
    EachTarget(fn(&Subject, &mut dyn FnMut(String))),
    /// By the rule's own file, from many targets at once.
    WholeModule,
    /// From the report, which is slow and only a prediction, so only on request.
    Prediction,
    /// By the library's caller, who knows where the module came from.
    Caller,
}

/// A broken rule, before its target is described.
pub struct Fault {
    pub rule: &'static Rule,
    pub target: Target,
    pub message: String,
}
