//! Finds the targets whose strings a listing changes.

use crate::error::{Result, error};
use crate::escape::printable;
use crate::parallel;
use crate::translate::annotation::plan::{Revision, Wanted};
use crate::translate::annotation::{Annotated, Annotations};
use crate::translate::listing::request::Request;
use crate::translate::source::Module;
use spirv::Op;

/// The part of a listing that was made from `module`, whose identity is given.
pub fn request_for<'r, 'a>(
    requests: &'r [Request<'a>],
    module: &Module,
    identity: u64,
) -> Result<Option<&'r Request<'a>>> {
    let mut fitting: Vec<_> =
        requests.iter().filter(|request| request.identity.is_none_or(|i| i == identity)).collect();
    if fitting.len() > 1 {
        fitting.retain(|request| request.source.as_deref() == Some(module.source()));
        if fitting.len() != 1 {
            let source = printable(module.source());
            return Err(error!(
                WrongModule,
                "several parts of the listing fit this module, and not just one has the source \"{source}\"; keep the one to apply"
            ));
        }
    }
    Ok(fitting.pop())
}

/// A listing is the whole truth: a target that it does not mention loses its annotations.
pub fn differences<'a>(
    annotations: &'a Annotations<'a>,
    request: &'a Request<'a>,
) -> Result<Vec<Revision<'a>>> {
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
