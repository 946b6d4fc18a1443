//! Rules about merge groups, which span targets.

use super::{Fault, Rule, Severity, Subject};
use crate::annotation::operands;
use crate::annotation::table::Key;
use crate::annotation::text::Group;
use crate::escape::printable;
use crate::module::decorations::Target;
use crate::source::Module;
use crate::source::place::Place;
use crate::words::split_string;
use rustc_hash::FxHashSet;

pub const MIXED: Rule = Rule {
    code: "merge-mixed-directions",
    severity: Severity::Warning,
    summary: "The members of one merge group ask for different directions.",
    hint: "give all members of the group depth, or all width",
    check: |_, _| {},
};

pub const ALONE: Rule = Rule {
    code: "merge-single-member",
    severity: Severity::Warning,
    summary: "A merge group has only one member.",
    hint: "check the group's name against the array that it should merge with, or remove the attribute",
    check: |_, _| {},
};

/// The name and direction of a merge.
pub fn parts(group: &Group) -> Option<(Vec<u8>, Vec<u8>)> {
    let operands = operands::encode(Key::Merge, group)?;
    let (name, rest) = split_string(&operands);
    Some((name.to_vec(), split_string(rest).0.to_vec()))
}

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
    subject.each(Key::Merge).filter_map(parts).map(move |(name, direction)| {
        let function =
            subject.module().function_index_of(target.id).filter(|_| !matches!(place, Place::Member(_)));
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
                faults.push(Fault { rule: &MIXED, target: other.target, message });
            }
        }
    }
    faults
}
