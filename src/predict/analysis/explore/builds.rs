//! The ways to build an array that are worth a try, out of what the search that `advise` uses has found.

use super::limits;
use crate::predict::banking::cache::Prediction;
use crate::predict::banking::search::{Case, Choice, Pump};
use crate::predict::banking::tuning::{Change, Plan, Planner, Rewrite, SourceEdit};
use crate::translate::ram::blocks::Blocks;
use std::sync::Arc;

/// The memories of one array, under one choice of unrolling.
pub struct Planned {
    pub array: usize,
    pub plan: Arc<Plan>,
    declared: Blocks,
}

/// One way to build them. The default is as they are declared.
#[derive(Clone, Copy, Default)]
pub struct Build<'p> {
    pub choice: Option<Choice>,
    after: Option<&'p [Case]>,
    /// Whether it is double-pumped only to save blocks.
    pub spends_clock: bool,
    pub source_edit: Option<&'p SourceEdit>,
}

impl<'p> Build<'p> {
    fn changed(change: &'p Change) -> Self {
        Self { choice: Some(change.choice), after: Some(&change.after), ..Self::default() }
    }

    pub fn rewritten(rewrite: &'p Rewrite) -> Self {
        let (after, source_edit) = (Some(&rewrite.after[..]), Some(&rewrite.edit));
        Self { choice: rewrite.choice, after, source_edit, spends_clock: false }
    }
}

fn blocks<'a>(memories: impl Iterator<Item = (&'a Arc<Prediction>, u64)>) -> Blocks {
    let mut sum = Blocks::default();
    for (prediction, count) in memories {
        let each = prediction.system.blocks().unwrap_or_default();
        sum =
            sum.plus(Blocks { m20k: each.m20k.saturating_mul(count), mlab: each.mlab.saturating_mul(count) });
    }
    sum
}

impl Planned {
    pub fn new(
        array: usize,
        memories: &[&Arc<Prediction>],
        planner: &Planner,
        takes_attributes: bool,
    ) -> Self {
        let plan = planner.plan(memories.iter().copied(), takes_attributes);
        Self { array, plan, declared: blocks(memories.iter().map(|&memory| (memory, 1))) }
    }

    /// What becomes of one of its memories.
    pub fn outcome(&self, build: Build, declared: &Arc<Prediction>) -> Arc<Prediction> {
        build.after.map_or(declared, |after| self.plan.outcome(after, declared)).clone()
    }

    /// The first is stall-free in the fewest M20K, and single-pumped if it can be. The others save M20K over that,
    /// by stalls or by double pumping.
    pub fn builds(&self, may_spend_clock: bool) -> Vec<Build<'_>> {
        let (plan, declared) = (&self.plan, Build::default());
        let m20k = |build: &Build| self.blocks(build).m20k;
        let is_sane = |build: &Build| self.blocks(build).mlab <= self.declared.mlab.max(limits::MLABS);

        let mut stall_free = if plan.is_arbitrated() { Vec::new() } else { vec![declared] };
        stall_free
            .extend([plan.best(), plan.cheapest(Pump::AsDeclared)].into_iter().flatten().map(Build::changed));
        let first = stall_free.into_iter().filter(is_sane).min_by_key(m20k).unwrap_or(declared);

        let mut thriftier = vec![declared];
        if may_spend_clock && let Some(change) = plan.double_pumped() {
            thriftier.push(Build { spends_clock: true, ..Build::changed(change) });
        }
        thriftier.retain(|other| is_sane(other) && m20k(other) < m20k(&first));
        [first].into_iter().chain(thriftier).collect()
    }

    fn blocks(&self, build: &Build) -> Blocks {
        build
            .after
            .map_or(self.declared, |after| blocks(after.iter().map(|case| (&case.prediction, case.count))))
    }
}

/// Each way to take one from every list. Of too many, only the first of each and the last of each.
pub fn combinations<T: Copy>(lists: &[Vec<T>]) -> Vec<Vec<T>> {
    if lists.iter().map(Vec::len).fold(1, usize::saturating_mul) > limits::BUILDS {
        let (firsts, lasts) = lists.iter().map(|list| (list[0], list[list.len() - 1])).unzip();
        return vec![firsts, lasts];
    }
    let mut all = vec![Vec::<T>::new()];
    for list in lists {
        all = list
            .iter()
            .flat_map(|&item| all.iter().map(move |start| [&start[..], &[item]].concat()))
            .collect();
    }
    all
}
