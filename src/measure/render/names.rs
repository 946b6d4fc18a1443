//! What kernels and builds are called.

use crate::measure::profile::Profile;
use crate::measure::profile::run::Run;
use crate::translate::source::scopes::{self, Part};
use rustc_hash::FxHashMap;
use serde::Serialize;

/// One woven module.
#[derive(Serialize)]
pub struct Build<'a> {
    pub id: String,
    pub module: &'a str,
    pub profiles: Vec<&'a str>,
}

impl<'a> Build<'a> {
    pub fn of(profile: &'a Profile, run: &'a Run) -> Self {
        let profiles = run.sources.iter().map(|&source| &*profile.sources[source]).collect();
        Self { id: format!("{:08x}", run.id >> 32), module: run.report.source(), profiles }
    }
}

/// Whether a kernel is in several modules, so that its name does not say which is meant.
pub fn has_rival_builds(profile: &Profile) -> bool {
    let mut owners = FxHashMap::default();
    let mut kernels = profile.runs.iter().flat_map(|run| run.map.kernels.iter().map(|it| (&it.name, run.id)));
    kernels.any(|(name, id)| *owners.entry(name).or_insert(id) != id)
}

/// A kernel that is named inside `q.submit` has that lambda in its name, which says nothing: this gives
/// `main::Scale`. One with no name keeps the numbers of its lambdas, as in `main::{lambda#2}::{lambda#1}`.
pub fn short_kernel_name(name: &str) -> String {
    let parts = scopes::parts(name);
    let is_lambda = |part: &Part| part.name.starts_with("{lambda");
    if !parts.iter().any(is_lambda) {
        return name.to_owned();
    }
    let is_named = !parts.last().is_some_and(is_lambda);
    let shown = parts.iter().filter(|part| part.name != "operator()" && !(is_named && is_lambda(part)));
    let spelt = shown.map(|part| match part.name.rfind('#') {
        Some(number) if is_lambda(part) => format!("{{lambda{}", &part.name[number..]),
        _ => [part.name, part.arguments].concat(),
    });
    spelt.collect::<Vec<_>>().join("::")
}
