//! Advice for memories that one rule changes together.

use super::plan::{self, Change, Plan, Planner, SAVED_BLOCKS};
use super::wording::{self, Obstacle};
use crate::escape::printable;
use crate::predict::analysis::report::memory::Listed;
use crate::predict::banking::search::Choice;
use crate::predict::banking::system::{MemoryKind, Verdict};
use crate::predict::design::suggestion::Remedy;
use crate::predict::design::{Memory, Suggestion};
use crate::translate::annotation::table::Key;
use crate::translate::source::place::Place;
use std::sync::Arc;

pub struct Group<'a> {
    memories: Vec<&'a Listed>,
    planner: &'a Planner,
    pub plan: Arc<Plan>,
}

/// Whether advice could be given on it at all.
pub fn is_worth_a_search(memory: &Memory) -> bool {
    match memory.verdict() {
        Verdict::Arbitrated => true,
        Verdict::StallFree => {
            memory.kind() == MemoryKind::Ram && memory.estimate.is_some_and(|it| it.blocks() > SAVED_BLOCKS)
        }
        Verdict::Unknown => false,
    }
}

/// A local accessor has no declaration to put an attribute on.
fn is_accessor(listed: &Listed) -> bool {
    matches!(listed.place, Place::Parameter(_))
}

impl<'a> Group<'a> {
    pub fn new(memories: Vec<&'a Listed>, planner: &'a Planner) -> Self {
        let predictions = memories.iter().flat_map(|listed| &listed.predictions);
        let plan = planner.plan(predictions, !memories.iter().any(|listed| is_accessor(listed)));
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
        let (plan, keys) = (&*self.plan, self.keys());
        let is_clean = matches!(self.choice(), Some(Choice::Ram { doubles_pump: false, .. }));
        let alternative = if is_clean { plan.double_pumped() } else { None };
        let relayout = if plan.is_arbitrated() && !is_clean { plan.relayout() } else { None };
        let name = printable(self.memories[0].memory.name().unwrap_or(""));
        let source_change = relayout.map(|relayout| wording::source_change(&name, relayout, &keys));
        let suggestion = |listed: &&Listed| {
            let before = plan::outcome(listed.predictions.iter().map(|prediction| &prediction.system));
            let remedy_of = |plan: &Plan, change: &Change| {
                wording::remedy(change.choice, &keys, before, plan.after(change, &listed.predictions))
            };
            let remedy = plan.best().map(|change| remedy_of(plan, change));
            let saves = |it: &Remedy| it.after.m20k.or(it.after.mlab) < before.m20k.or(before.mlab);
            if before.verdict != Verdict::Arbitrated && !remedy.as_ref().is_some_and(saves) {
                return None;
            }
            let remedy = remedy.ok_or_else(|| {
                if is_accessor(listed) {
                    return Obstacle::LocalAccessor;
                }
                let alone = self.planner.plan(listed.predictions.iter(), true);
                alone.best().map_or(Obstacle::NothingHelps, |it| Obstacle::OtherUsers(remedy_of(&alone, it)))
            });
            let alternative = alternative.map(|change| remedy_of(plan, change));
            Some(Suggestion {
                alternative,
                ..wording::suggestion(&listed.memory, before, remedy, source_change.clone())
            })
        };
        self.memories.iter().map(suggestion).collect()
    }
}
