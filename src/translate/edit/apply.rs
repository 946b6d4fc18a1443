//! `apply`: gives a module the strings of its part of a listing.

use super::judge::{self, Judge};
use super::{EditOptions, revise};
use crate::error::{Result, error};
use crate::parallel;
use crate::translate::annotation::editor::{Edited, Editor};
use crate::translate::annotation::plan::{Revision, Wanted};
use crate::translate::annotation::table::Family;
use crate::translate::annotation::{Annotated, Annotations, Form};
use crate::translate::diff::Change;
use crate::translate::listing::request::Request;
use crate::translate::source::Module;
use rustc_hash::FxHashMap;
use spirv::Op;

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
    if annotations.targets().is_empty() {
        [judge::AS_TEXT, judge::ON_FUNCTION, judge::INEFFECTIVE]
            .into_iter()
            .for_each(|code| judge.allow(code));
    }
    let form = annotations.form().or(options.form).or(request.form).unwrap_or(usual_form);
    let revisions = differences(&annotations, request)?;
    judge.warnings.extend(split_member(&annotations, &revisions));
    revise::revise(module, Editor::new(module), &revisions, form, judge)
}

/// A listing names ids, so it can change one access to a member alone. This says if it does.
fn split_member(annotations: &Annotations, revisions: &[Revision]) -> Option<String> {
    let module = annotations.module;
    let had_attributes =
        |it: &&Revision| it.old.iter().any(|old| it.annotated.family(old) == Some(Family::Memory));
    let changed =
        revisions.iter().filter(had_attributes).map(|it| (module.place(it.annotated.target), it.annotated));
    let changed: FxHashMap<_, _> =
        changed.filter(|(place, access)| access.is_member_access(*place)).collect();
    if changed.is_empty() {
        return None;
    }
    let is_revised = |target| revisions.binary_search_by_key(&target, |it| it.annotated.target).is_ok();
    annotations.targets().iter().filter(|it| !is_revised(it.target)).find_map(|left| {
        let access = changed.get(&module.place(left.target)).filter(|it| it.has_same_words(left))?.target;
        let (title, left) = (module.title(access), left.target);
        Some(format!("{title} changes at {access} but not at {left}, which no recompile would give; `set` edits every access"))
    })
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
