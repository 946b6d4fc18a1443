//! Advice as the rules that carry it out.

use crate::predict::analysis::advise::{Advice, AdvisedEdit};
use crate::translate::edit::set::rule::Rule;

impl Advice {
    /// The rules for [`Binary::set`](crate::Binary::set) that follow the advice, where attributes can.
    pub fn rules(&self) -> Vec<Rule> {
        self.edits.iter().map(rule).collect()
    }
}

fn rule(edit: &AdvisedEdit) -> Rule {
    let mut rule = Rule::variable(&edit.selection.variable).with(&edit.attributes);
    if let Some(function) = &edit.selection.inside {
        rule = rule.inside(function);
    }
    if let Some(kernel) = &edit.selection.kernel {
        rule = rule.kernel(kernel);
    }
    edit.remove.iter().fold(rule, |rule, key| rule.without(key))
}
