//! Rules about what an attribute may be put on.

use super::rule::{Check, Rule, Severity};
use super::subject::shown;
use crate::escape::printable;
use crate::translate::annotation::table::{Family, Key};
use crate::translate::annotation::text;
use crate::translate::source::place::{Place, Storage, TargetKind};

pub const MISPLACED: Rule = Rule {
    code: "misplaced-attribute",
    severity: Severity::Error,
    summary: "A memory attribute is on a kind of variable that cannot have it.",
    reason: "The compiler refuses it on a mutable global, and some attributes on constants and parameters.",
    hint: "use a local, a struct member or a device_global, or remove the attribute",
    check: Check::EachTarget(|subject, report| {
        let module = subject.module();
        let (Place::Variable(id) | Place::Parameter(id)) = subject.place else { return };
        let not_on_parameters = |key| matches!(key, Key::Register | Key::PrivateCopies | Key::Merge);
        let is_variable = matches!(subject.place, Place::Variable(_));
        let (what, refuses): (_, fn(Key) -> bool) = match is_variable.then(|| module.storage(id)) {
            Some(Storage::Global) => ("a global that is not constant", |_| true),
            Some(Storage::Constant) => ("a static or global constant", |key| key == Key::PrivateCopies),
            None | Some(Storage::Local) => ("a parameter", not_on_parameters),
            Some(_) => return,
        };
        let Some(group) = subject.memory_attributes().filter(|group| group.key.is_some_and(refuses)).last()
        else {
            return;
        };
        let is_plain_local = is_variable
            && module.storage(id) == Storage::Local
            && module.kind(subject.place) != TargetKind::Parameter;
        if !is_plain_local && !subject.may_stand_for_a_member() {
            report(format!("`{}` is not allowed on {what}", shown(group)));
        }
    }),
};

pub const ON_FUNCTION: Rule = Rule {
    code: "attribute-on-function",
    severity: Severity::Warning,
    summary: "A function has a memory attribute, which does nothing there.",
    reason: "The arrays of the function are built as if it were not there.",
    hint: "put it on the array; for hardware, the compiler turns text that looks like one into a decoration",
    check: Check::EachTarget(|subject, report| {
        if !subject.is_function() {
            return;
        }
        for string in &subject.strings {
            let groups = text::groups(string.text).unwrap_or_default();
            if groups.iter().any(|group| group.family() == Some(Family::Memory)) {
                report(format!("`{}` has no effect on a function", printable(string.text)));
            }
        }
    }),
};
