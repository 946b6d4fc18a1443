//! Tells the builds in a profile apart.

use crate::measure::profile::Profile;
use crate::measure::profile::run::Run;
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
