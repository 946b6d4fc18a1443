//! Warnings about a rule that probably does not say what was meant.

use super::draft::Added;
use super::rule::{Rule, Selects};
use super::typed_controls;
use crate::escape::printable;
use crate::translate::annotation::text;
use crate::translate::check::nearest_key;
use crate::translate::select::Selected;
use crate::translate::source::Module;
use crate::translate::source::place::TargetKind;

pub fn only_parameters(module: &Module, rule: &Rule, selected: &[Selected]) -> Option<String> {
    let is_dropped = rule.sets_memory()
        && selected.iter().all(|selected| module.kind(selected.place) == TargetKind::Parameter);
    let name = printable(&rule.name.typed);
    is_dropped.then(|| format!("`{name}` is a parameter, where the compiler would drop a memory attribute"))
}

pub fn in_texts(rule: &Rule) -> impl Iterator<Item = String> {
    let on_variables = if rule.selects == Selects::Variables { rule.add.iter() } else { [].iter() };
    let removed = rule.remove.iter().filter_map(|unwanted| misspelt(unwanted));
    let controls = rule.add.iter().flat_map(|text| typed_controls::misplaced(text));
    removed.chain(on_variables.filter_map(|text| meant_as_attribute(text))).chain(controls)
}

fn misspelt(unwanted: &str) -> Option<String> {
    let name = unwanted.trim().trim_start_matches('{').split([':', '}']).next()?.trim();
    let key = nearest_key(name.as_bytes()).filter(|key| !key.name().eq_ignore_ascii_case(name))?;
    Some(format!(
        "`{}` is not a key, so only a text equal to it is removed; did you mean `{}`?",
        printable(unwanted),
        key.name()
    ))
}

/// Free text such as `numbanks=8`, or what a shell leaves of an unquoted `{bank_bits:2,1}`.
fn meant_as_attribute(typed: &str) -> Option<String> {
    let words = typed.trim_start_matches(['{', '[', ' ']).trim_start_matches("intel::");
    let name = words.split([':', '=', '(', ']', '}']).next().filter(|name| name.len() < words.len())?;
    let key = nearest_key(name.trim().as_bytes()).filter(|_| !text::is_groups(&Added::new(typed).stored))?;
    let (typed, key) = (printable(typed), key.name());
    Some(format!(
        "`{typed}` is added as free text; an attribute is written '{{{key}:VALUE}}', with nothing between groups"
    ))
}
