//! What `check` returns.

use super::catalog::{RULES, STALE};
use super::rule::{Amount, Rule, Severity};
use crate::error::Error;
use crate::escape::printable;
use crate::translate::cpp::Project;
use crate::translate::module::decorations::Target;
use crate::translate::source::Location;
use crate::translate::source::place::{Description, Place, TargetKind};
use crate::translate::words::Id;

/// No instruction has this id.
const WHOLE_MODULE: Id = Id(0);

/// One broken rule.
#[derive(Debug, Clone)]
pub struct Finding {
    pub(crate) rule: &'static Rule,
    pub(crate) message: String,
    pub(crate) target: Target,
    pub(crate) place: Place,
    pub(crate) description: Description,
    /// How many accesses to one member have this fault.
    pub(crate) occurrences: usize,
    /// The kernel that a prediction is for. Of several that share the target, the first by name.
    pub(crate) kernel: Option<String>,
    pub(crate) amount: Option<Amount>,
    pub(crate) excerpt: Option<Vec<u8>>,
}

/// What [`Module::check`](crate::Module::check) found in one module.
#[derive(Debug, Clone)]
pub struct Findings {
    pub(crate) source: String,
    pub(crate) file: String,
    pub(crate) project: Project,
    pub(crate) findings: Vec<Finding>,
    pub(crate) unmatched: Option<Error>,
}

impl Findings {
    /// The code of every rule.
    pub fn codes() -> impl Iterator<Item = &'static str> {
        RULES.iter().map(|rule| rule.code)
    }

    /// The module's name, as [`Module::source`](crate::Module::source) gives it.
    pub fn source(&self) -> &str {
        &self.source
    }

    /// The findings, by id and then member.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &Finding> {
        self.findings.iter()
    }

    /// Why nothing was checked, if the kernels or functions that were asked for are not in this module.
    /// They may be in another of a program's modules.
    pub fn unmatched(&self) -> Option<&Error> {
        self.unmatched.as_ref()
    }

    /// Whether any finding is an error.
    pub fn has_errors(&self) -> bool {
        self.iter().any(|finding| finding.severity() == Severity::Error)
    }

    /// Drops the findings of the rule with this code.
    pub fn allow(&mut self, code: &str) {
        self.findings.retain(|finding| finding.code() != code);
    }

    /// Adds the finding `stale-module`, which says `why` the module is not that of its program.
    pub fn mark_stale(&mut self, why: &str) {
        let message = format!("the module is not what its program was linked from: {}", printable(why));
        self.findings.push(Finding::about_whole_module(&STALE, message));
    }

    /// Names the folder that SARIF gives its paths from.
    pub fn set_project(&mut self, project: &Project) {
        self.project = project.clone();
    }

    /// Adds source lines to the text output. `line` gives the one at a location, if it is at hand.
    pub fn attach_excerpts(&mut self, mut line: impl FnMut(&Location) -> Option<Vec<u8>>) {
        for finding in &mut self.findings {
            finding.excerpt = finding.description.location.as_ref().and_then(&mut line);
        }
    }
}

impl Finding {
    /// One that does not [say](Self::saying) yet what is wrong.
    pub(crate) fn new(rule: &'static Rule, target: Target, place: Place, description: Description) -> Self {
        let (message, kernel, amount, excerpt) = Default::default();
        Self { rule, message, target, place, description, occurrences: 1, kernel, amount, excerpt }
    }

    /// `message` is all that it says.
    pub(crate) fn about_whole_module(rule: &'static Rule, message: String) -> Self {
        let description = Description { kind: TargetKind::Value, name: None, function: None, location: None };
        Self { message, ..Self::new(rule, WHOLE_MODULE.into(), Place::Value(WHOLE_MODULE), description) }
    }

    pub(crate) fn in_kernel(self, kernel: Option<&str>) -> Self {
        Self { kernel: kernel.map(str::to_owned), ..self }
    }

    pub(crate) fn amounting_to(self, amount: Option<Amount>) -> Self {
        Self { amount, ..self }
    }

    pub(crate) fn saying(self, fault: &str) -> Self {
        let title = (!self.is_about_whole_module()).then(|| self.description.title(self.target));
        Self { message: title.map_or_else(|| fault.to_owned(), |title| format!("{title}: {fault}")), ..self }
    }

    /// Points at this line, if there is one.
    pub(crate) fn at(mut self, location: Option<&Location>) -> Self {
        self.description.location = location.cloned().or(self.description.location);
        self
    }

    pub(crate) fn is_about_whole_module(&self) -> bool {
        self.target.id == WHOLE_MODULE
    }

    /// The rule's stable code, such as `not-power-of-two`.
    pub fn code(&self) -> &'static str {
        self.rule.code
    }

    /// Whether it is an error or a warning.
    pub fn severity(&self) -> Severity {
        self.rule.severity
    }

    /// What is wrong, and with what.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// How to mend it.
    pub fn hint(&self) -> &'static str {
        self.rule.hint
    }

    /// What the target is in the source.
    pub fn kind(&self) -> TargetKind {
        self.description.kind
    }

    /// The target's source name, such as `taps` or `Window::rows`.
    pub fn name(&self) -> Option<&str> {
        self.description.name.as_deref()
    }

    /// The demangled function that the target is, or is in.
    pub fn function(&self) -> Option<&str> {
        self.description.function.as_deref()
    }

    /// The annotated id. For a struct member with many accesses, the first. For the whole module, 0.
    pub fn id(&self) -> u32 {
        self.target.id.0
    }

    /// The member's index, if the annotation is on a member of the struct type [`Self::id`].
    pub fn member(&self) -> Option<u32> {
        self.target.member
    }

    /// Where the target is declared.
    pub fn location(&self) -> Option<&Location> {
        self.description.location.as_ref()
    }
}
