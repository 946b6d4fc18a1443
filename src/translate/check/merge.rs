//! Rules about merge groups, which span targets.

use super::rule::{Check, Fault, Rule, Severity};
use super::subject::Subject;
use crate::escape::printable;
use crate::translate::annotation::merge::Merge;
use crate::translate::annotation::table::Key;
use crate::translate::module::decorations::Target;
use crate::translate::source::Module;
use crate::translate::source::place::Place;
use rustc_hash::FxHashSet;

pub const MIXED: Rule = Rule {
    code: "merge-mixed-directions",
    severity: Severity::Warning,
    summary: "The members of one merge group ask for different directions.",
    reason: "One memory cannot be joined both end to end and side by side.",
    hint: "give all members of the group depth, or all width",
    check: Check::WholeModule,
};

pub const ALONE: Rule = Rule {
    code: "merge-single-member",
    severity: Severity::Warning,
    summary: "A merge group has only one member.",
    reason: "Nothing else has its name, so nothing is merged.",
    hint: "check the group's name against the array that it should merge with, or remove the attribute",
    check: Check::WholeModule,
};

pub struct Membership {
    name: Vec<u8>,
    direction: Vec<u8>,
    /// The function of a local. Members and globals belong to none.
    function: Option<usize>,
    place: Place,
    target: Target,
}

pub fn memberships(subject: &Subject) -> impl Iterator<Item = Membership> {
    let (target, place) = (subject.annotated.target, subject.place);
    subject.each(Key::Merge).filter_map(Merge::of).map(move |Merge { name, direction }| {
        let function = match place {
            Place::Member(_) => None,
            _ => subject.module().function_index_of(target.id),
        };
        Membership { name, direction, function, place, target }
    })
}

/// Locals that share a name in one function are a group. What is left of that name forms one
/// more, because a kernel inlines its functions.
pub fn faults(module: &Module, mut members: Vec<Membership>) -> Vec<Fault> {
    let mut seen = FxHashSet::default();
    members.retain(|member| seen.insert((member.place, member.name.clone())));
    members.sort_by(|a, b| (&a.name, a.function).cmp(&(&b.name, b.function)));
    let mut faults = Vec::new();
    for named in members.chunk_by(|a, b| a.name == b.name) {
        let name = printable(&named[0].name);
        let (groups, loose): (Vec<_>, Vec<_>) = named
            .chunk_by(|a, b| a.function == b.function)
            .partition(|run| run.len() > 1 && run[0].function.is_some());
        let loose: Vec<_> = loose.into_iter().flatten().collect();
        // The instantiations of one template do not merge with each other.
        let declaration = |member: &Membership| {
            let description = module.describe(member.place, member.target.id);
            description.location.map(|location| (location, description.name))
        };
        let first = declaration(&named[0]);
        if groups.is_empty()
            && (named.len() == 1
                || (first.is_some() && named.iter().all(|member| declaration(member) == first)))
        {
            let message = format!("it is the only member of the merge group `{name}`");
            faults.extend(named.iter().map(|member| Fault {
                amount: None,
                rule: &ALONE,
                target: member.target,
                message: message.clone(),
            }));
        }
        for group in groups.into_iter().map(|group| group.iter().collect()).chain([loose]) {
            if let Some(other) = group.iter().find(|member| member.direction != group[0].direction) {
                let (its, first) = (printable(&other.direction), printable(&group[0].direction));
                let message = format!(
                    "it joins the merge group `{name}` by {its}, and {} by {first}",
                    module.title(group[0].target)
                );
                faults.push(Fault { rule: &MIXED, target: other.target, message, amount: None });
            }
        }
    }
    faults
}
