//! An edit is whole or refused. Every reason to refuse that a user can waive passes through here.

use crate::error::{Result, error};

pub const AS_TEXT: &str = "attribute-as-text";
pub const INEFFECTIVE: &str = "ineffective-attribute";
pub const MISPLACED_CONTROL: &str = "misplaced-control";
pub const CONTROL_CONFLICT: &str = "control-conflict";
pub const PARTIAL_MEMBER: &str = "partial-member";
pub const UNREACHED: &str = "unreached-code";
pub const SHARED_TYPE: &str = "shared-type";
pub const UNKNOWN_SIZEINFO: &str = "unknown-sizeinfo";
pub const WORK_GROUP_SIZE: &str = "work-group-size";

/// The rules that only an edit can break.
pub const CODES: [&str; 9] = [
    AS_TEXT,
    INEFFECTIVE,
    MISPLACED_CONTROL,
    CONTROL_CONFLICT,
    PARTIAL_MEMBER,
    UNREACHED,
    SHARED_TYPE,
    UNKNOWN_SIZEINFO,
    WORK_GROUP_SIZE,
];

/// Two rules that are warnings to `check`, and that no edit may newly break.
pub const MISSPELT: &str = "misspelt-key";
pub const ON_FUNCTION: &str = "attribute-on-function";

/// A reason not to make an edit.
#[derive(Clone, PartialEq)]
pub struct Objection {
    pub code: &'static str,
    pub fault: String,
    /// What to type instead.
    pub remedy: String,
}

impl Objection {
    pub fn new(code: &'static str, fault: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { code, fault: fault.into(), remedy: remedy.into() }
    }

    /// Puts what it is about in front.
    pub fn at(self, title: impl std::fmt::Display) -> Self {
        Self { fault: format!("{title}: {}", self.fault), ..self }
    }
}

/// Hears the objections to the edit of one module, and keeps its warnings.
pub struct Judge<'o> {
    allowed: Vec<&'o str>,
    /// Whether a module with no annotation takes a listing, which may be its own from before `strip`.
    pub is_restoring: bool,
    pub warnings: Vec<String>,
}

impl<'o> Judge<'o> {
    pub fn new(allowed: &'o [String]) -> Self {
        Self {
            allowed: allowed.iter().map(String::as_str).collect(),
            is_restoring: false,
            warnings: Vec::new(),
        }
    }

    pub fn allow(&mut self, code: &'static str) {
        self.allowed.push(code);
    }

    /// Refuses the edit at the first objection that is not allowed. The others become warnings.
    pub fn hear(&mut self, objections: impl IntoIterator<Item = Objection>) -> Result<()> {
        for Objection { code, fault, remedy } in objections {
            if !self.allowed.iter().any(|allowed| allowed.eq_ignore_ascii_case(code)) {
                return Err(error!(Refused, "{fault}; {remedy}; `--allow {code}` lets it pass"));
            }
            self.warnings.push(format!("{fault} [{code}]"));
        }
        Ok(())
    }
}
