//! Which part of a listing is for which module of a file.

use crate::error::{Error, Result, error};
use crate::escape::printable;
use crate::translate::listing::request::{Label, Request};
use crate::translate::source::Module;
use crate::translate::source::place::Place;
use rustc_hash::FxHashSet;

const REMEDY: &str = "`lower` this one again, or keep edits across builds in a rule file for `set`";

/// The part for each module, which comes with its identity. A listing may also hold parts for other
/// files, but all of those for this one must fit.
pub fn assign<'r, 'a>(
    requests: &'r [Request<'a>],
    modules: &[(u64, Module)],
) -> Result<Vec<Option<&'r Request<'a>>>> {
    let is_alone = modules.len() == 1;
    let positions = modules.iter().map(|(identity, module)| position(requests, module, *identity, is_alone));
    let positions = positions.collect::<Result<Vec<_>>>()?;
    let used: FxHashSet<_> = positions.iter().flatten().copied().collect();
    // The listing may know the file by another path, which shows in the parts that fit.
    let mut files = FxHashSet::default();
    for ((_, module), position) in modules.iter().zip(&positions) {
        let listed = position.and_then(|position| requests[position].source.as_deref());
        files.extend(listed.and_then(|source| source.strip_suffix(within_file(module))));
        files.insert(module.file());
    }
    let is_in_file = |source: &&str| {
        let mut rests = files.iter().filter_map(|file| source.strip_prefix(file));
        rests.any(|rest| rest.is_empty() || rest.starts_with(['(', '[']))
    };
    let unused = (0..requests.len()).filter(|position| !used.contains(position));
    if !used.is_empty()
        && let Some(source) = unused.filter_map(|at| requests[at].source.as_deref()).find(is_in_file)
    {
        return Err(made_from_another(&format!("the listing's part for \"{}\"", printable(source))));
    }
    if used.is_empty() && !is_alone && requests.iter().any(|request| request.identity.is_none()) {
        let example = printable(modules[0].1.source());
        return Err(error!(
            WrongModule,
            "the file has several modules, so a part with no `identity` needs a `source`, such as \"{example}\""
        ));
    } else if used.is_empty() {
        return Err(made_from_another("the listing"));
    }
    for ((_, module), position) in modules.iter().zip(&positions) {
        let labels = position.iter().flat_map(|&position| &requests[position].labels);
        labels.into_iter().try_for_each(|label| check_label(module, label))?;
    }
    Ok(positions.into_iter().map(|position| Some(&requests[position?])).collect())
}

fn made_from_another(what: &str) -> Error {
    error!(
        WrongModule,
        "{what} was made from another module, and its ids would land on the wrong targets; {REMEDY}"
    )
}

/// What follows the file in a module's source: `(fir.o)`, `[1]` or nothing.
fn within_file<'m>(module: &'m Module) -> &'m str {
    &module.source()[module.file().len()..]
}

fn position(requests: &[Request], module: &Module, identity: u64, is_alone: bool) -> Result<Option<usize>> {
    let source = |position: usize| requests[position].source.as_deref();
    let has_its_place = |position| source(position).is_some_and(|it| it.ends_with(within_file(module)));
    let fits = |&position: &usize| match requests[position].identity {
        Some(listed) => listed == identity,
        None => is_alone || has_its_place(position),
    };
    let fitting: Vec<_> = (0..requests.len()).filter(fits).collect();
    if fitting.len() <= 1 {
        return Ok(fitting.first().copied());
    }
    let only = |is_kept: &dyn Fn(usize) -> bool| {
        let mut kept = fitting.iter().copied().filter(|&position| is_kept(position));
        match (kept.next(), kept.next()) {
            (only, None) => only,
            _ => None,
        }
    };
    let found = only(&|position| source(position) == Some(module.source())).or_else(|| only(&has_its_place));
    found.map(Some).ok_or_else(|| {
        let source = printable(module.source());
        error!(
            WrongModule,
            "several parts of the listing fit this module, and not just one has the source \"{source}\"; keep the one to apply"
        )
    })
}

/// Lines are not compared, since they move while the ids stay.
fn check_label(module: &Module, label: &Label) -> Result<()> {
    let target = label.target;
    let agrees = |listed: &Option<String>, own: Option<&str>| listed.is_none() || listed.as_deref() == own;
    let fits = |place| {
        let own = module.describe(place, target.id);
        agrees(&label.kind, Some(own.kind.word()))
            && agrees(&label.name, own.name.as_deref())
            && agrees(&label.function, own.function.as_deref())
    };
    // A load-store unit is listed as a value, even on a pointer that names a member.
    let place = module.place(target);
    if fits(place) || (matches!(place, Place::Member(_)) && fits(Place::Value(target.id))) {
        return Ok(());
    }
    let kind = printable(label.kind.as_deref().unwrap_or("target"));
    let name = label.name.as_ref().map(|name| format!(" `{}`", printable(name))).unwrap_or_default();
    let function = label.function.as_ref().map(|it| format!(" in `{}`", printable(it))).unwrap_or_default();
    Err(error!(
        WrongModule,
        "the listing was made from another module: it has {target} as the {kind}{name}{function}, which here is {}; {REMEDY}",
        module.title(target)
    ))
}
