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
    /// The same, for faults that can be better or worse.
    Measured(fn(&Subject, &mut dyn FnMut(String, Amount))),
    /// By the rule's own file, from many targets at once.
    WholeModule,
    /// From the graphs of the kernels that may break it.
    Graph,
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
    pub amount: Option<Amount>,
}

/// How bad a fault is, where more is worse. A baseline accepts it up to that.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Amount {
    /// What is counted. Only amounts of the same thing compare.
    pub of: String,
    pub value: u64,
    /// Whether it is the whole design's, whatever the finding points at.
    #[serde(rename = "whole_design", default, skip_serializing_if = "std::ops::Not::not")]
    pub is_of_design: bool,
}

impl Amount {
    pub fn new(of: impl Into<String>, value: u64) -> Self {
        Self { of: of.into(), value, is_of_design: false }
    }
}
