//! Advice for memories that one rule changes together.

use super::wording::{self, Obstacle};
use crate::predict::analysis::report::memory::Listed;
use crate::predict::banking::footprint::Footprint;
use crate::predict::banking::search::{Case, Choice};
use crate::predict::banking::system::{System, Verdict};
use crate::predict::banking::tuning::{Change, LEAST_SAVING, Plan, Planner};
use crate::predict::design::Suggestion;
use crate::predict::design::suggestion::Outcome;
use crate::translate::annotation::table::Key;
use std::sync::Arc;

pub struct Group<'a> {
    memories: Vec<&'a Listed>,
    planner: &'a Planner,
    pub plan: Arc<Plan>,
}

/// Whether advice could be given on it at all.
pub fn is_worth_a_search(listed: &Listed) -> bool {
    let before = before(listed);
    match before.verdict {
        Verdict::Arbitrated => true,
        Verdict::StallFree => before.system.price() > LEAST_SAVING,
        Verdict::Unknown => false,
    }
}

/// The worst verdict of some systems, and their blocks together.
fn outcome<'a>(systems: impl Iterator<Item = &'a System> + Clone) -> Outcome {
    let footprint = systems.clone().filter_map(|system| system.footprint).reduce(Footprint::plus);
    Outcome {
        verdict: systems.map(|system| system.verdict).max().unwrap_or(Verdict::StallFree),
        m20k: footprint.and_then(|it| it.estimate.m20k),
        mlab: footprint.and_then(|it| it.estimate.mlab),
        system: footprint.map(|it| it.blocks).unwrap_or_default(),
    }
}

fn before(listed: &Listed) -> Outcome {
    outcome(listed.predictions.iter().map(|prediction| &prediction.system))
}

fn after(listed: &Listed, plan: &Plan, cases: &[Case]) -> Outcome {
    outcome(listed.predictions.iter().map(|prediction| &plan.outcome(cases, prediction).system))
}

impl<'a> Group<'a> {
    pub fn new(memories: Vec<&'a Listed>, planner: &'a Planner) -> Self {
        let predictions = memories.iter().flat_map(|listed| &listed.predictions);
        let plan = planner.plan(predictions, memories.iter().all(|listed| listed.takes_attributes()));
        Self { memories, planner, plan }
    }

    pub fn choice(&self) -> Option<Choice> {
        self.plan.best().map(|change| change.choice)
    }

    pub fn doubles_pump(&self) -> bool {
        matches!(self.choice(), Some(Choice::Ram { doubles_pump: true, .. }))
    }

    /// The keys that any of its memories has.
    pub fn keys(&self) -> Vec<Key> {
        let mut keys: Vec<_> = self.memories.iter().flat_map(|it| &it.declaration.keys).copied().collect();
        keys.sort_unstable();
        keys.dedup();
        keys
    }

    /// One for each memory, in order. What is fine and stays as it is gets none.
    pub fn suggestions(&self) -> Vec<Option<Suggestion>> {
        let keys = self.keys();
        self.memories.iter().map(|listed| self.suggestion(listed, &keys)).collect()
    }

    fn suggestion(&self, listed: &Listed, keys: &[Key]) -> Option<Suggestion> {
        let (plan, before) = (&*self.plan, before(listed));
        let is_arbitrated = before.verdict == Verdict::Arbitrated;
        let helps = |after: Outcome| is_arbitrated || after.system.price() < before.system.price();
        let remedy_of = |plan: &Plan, change: &Change| {
            wording::remedy(change.choice, keys, before, after(listed, plan, &change.after))
        };
        let remedy = plan.best().map(|change| remedy_of(plan, change)).filter(|it| helps(it.after));
        let source_change = plan.rewrite().and_then(|rewrite| {
            let after = after(listed, plan, &rewrite.after);
            helps(after).then(|| wording::source_change(listed, rewrite, keys, before, after))
        });
        if !is_arbitrated && remedy.is_none() && source_change.is_none() {
            return None;
        }
        let is_clean =
            remedy.is_some() && matches!(self.choice(), Some(Choice::Ram { doubles_pump: false, .. }));
        let alternative = if is_clean { plan.double_pumped() } else { None };
        let alternative =
            alternative.filter(|change| plan.rewrite().is_none_or(|it| change.price() < it.price()));
        let remedy = remedy.ok_or_else(|| {
            if !listed.takes_attributes() {
                return Obstacle::Parameter;
            }
            let alone = self.planner.plan(listed.predictions.iter(), true);
            alone.best().map_or(Obstacle::NothingHelps, |it| Obstacle::OtherUsers(remedy_of(&alone, it)))
        });
        Some(Suggestion {
            alternative: alternative.map(|change| remedy_of(plan, change)),
            ..wording::suggestion(listed, before, remedy, source_change)
        })
    }
}
