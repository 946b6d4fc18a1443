//! `apply`: gives a module the strings of its part of a listing.

use super::judge::{self, Judge, Objection};
use super::{EditOptions, revise};
use crate::error::{Result, error};
use crate::parallel;
use crate::translate::annotation::editor::{Edited, Editor};
use crate::translate::annotation::plan::{Revision, Wanted};
use crate::translate::annotation::table::Family;
use crate::translate::annotation::{Annotated, Annotations, Form, operands, text};
use crate::translate::diff::Change;
use crate::translate::listing::request::Request;
use crate::translate::source::Module;
use rustc_hash::FxHashMap;
use spirv::Op;
use std::collections::BTreeSet;

/// `usual_form` is for when nothing else gives one.
pub fn run(
    module: &Module,
    request: &Request,
    options: &EditOptions,
    usual_form: Form,
) -> Result<(Edited, Vec<Change>)> {
    let annotations = Annotations::stored(module);
    let mut judge = Judge::new(&options.allow);
    if request.quotes_text {
        judge.allow(judge::AS_TEXT);
    }
    // A stripped module takes back all that the compiler can have written.
    judge.is_restoring = annotations.targets().is_empty();
    if judge.is_restoring {
        [judge::AS_TEXT, judge::ON_FUNCTION, judge::INEFFECTIVE]
            .into_iter()
            .for_each(|code| judge.allow(code));
    }
    let form = annotations.form().or(options.form).or(request.form).unwrap_or(usual_form);
    let revisions = differences(&annotations, request)?;
    judge.hear(split_member(&annotations, &revisions))?;
    revise::revise(module, Editor::new(module), &revisions, form, judge)
}

/// A listing names ids, so it can give two accesses to a member different attributes. This objects if it does.
fn split_member(annotations: &Annotations, revisions: &[Revision]) -> Option<Objection> {
    let module = annotations.module;
    let wanted = |it: &Revision| memory_attributes(it.wanted.iter().map(|string| &*string.text));
    let mut changed = FxHashMap::default();
    for revision in revisions.iter().filter(|it| !it.old.is_empty()) {
        let place = module.place(revision.annotated.target);
        if revision.annotated.is_member_access(place) && !changed.contains_key(&place) {
            let (old, new) = (memory_attributes(revision.old.iter().map(|it| &*it.text)), wanted(revision));
            changed.extend((!old.is_empty() && old != new).then_some((place, (revision.annotated, new))));
        }
    }
    if changed.is_empty() {
        return None;
    }
    annotations.targets().iter().find_map(|other| {
        let (access, new) =
            changed.get(&module.place(other.target)).filter(|it| it.0.has_same_words(other))?;
        let how = match revisions.binary_search_by_key(&other.target, |it| it.annotated.target) {
            Ok(index) if wanted(&revisions[index]) == *new => return None,
            Ok(_) => "not alike",
            Err(_) => "not",
        };
        let (title, access, other) = (module.title(access.target), access.target, other.target);
        Some(Objection::new(
            judge::PARTIAL_MEMBER,
            format!("{title} changes at {access} but {how} at {other}, which no recompile would give"),
            "give every access the same strings, as an `also` line or `set` does",
        ))
    })
}

/// The memory attributes in the strings, whatever their order and spelling.
fn memory_attributes<'s>(strings: impl Iterator<Item = &'s [u8]>) -> BTreeSet<Vec<u8>> {
    let groups = strings.filter_map(text::groups).flatten();
    let of_memory = groups.filter(|group| group.family() == Some(Family::Memory));
    of_memory.map(|group| operands::tidy(group.text).into_owned()).collect()
}

/// A listing is the whole truth: a target that it does not mention loses its annotations.
fn differences<'a>(annotations: &'a Annotations<'a>, request: &'a Request<'a>) -> Result<Vec<Revision<'a>>> {
    let mut pairs = Vec::with_capacity(request.targets.len());
    let mut present = annotations.targets().into_iter().peekable();
    let mut start = 0;
    for run in request.targets.chunk_by(|a, b| a == b) {
        let (target, wanted) = (run[0], &request.strings[start..start + run.len()]);
        start += run.len();
        while let Some(unlisted) = present.next_if(|annotated| annotated.target < target) {
            pairs.push((unlisted, &[][..]));
        }
        let annotated = match present.next_if(|annotated| annotated.target == target) {
            Some(annotated) => annotated,
            None => check_new_target(
                Annotated { module: annotations.module, target, decorations: &[] },
                &wanted[0],
            )?,
        };
        pairs.push((annotated, wanted));
    }
    pairs.extend(present.map(|unlisted| (unlisted, &[][..])));
    Ok(parallel::filter_map(&pairs, |&(annotated, wanted)| Revision::new(annotated, request.options, wanted)))
}

fn check_new_target<'a>(annotated: Annotated<'a>, wanted: &Wanted) -> Result<Annotated<'a>> {
    let Annotated { module, target, .. } = annotated;
    let fault = match (module.definition(target.id), target.member) {
        (None, _) => error!(WrongModule, "the module has no id {}", target.id),
        (Some(group), _) if group.is(Op::DecorationGroup) => {
            error!(Refused, "{} is a decoration group; list its targets instead", target.id)
        }
        (_, Some(member)) if module.member_type(target.id, member).is_none() => {
            error!(WrongModule, "{} is not a struct with a member {member}", target.id)
        }
        _ => return Ok(annotated),
    };
    Err(wanted.position.map_or(fault.clone(), |position| fault.at(position)))
}
