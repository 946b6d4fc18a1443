//! Advice for memories that one rule changes together.

use super::wording::{self, Obstacle};
use crate::escape::printable;
use crate::predict::analysis::report::Memory;
use crate::predict::analysis::report::suggestion::{Remedy, Suggestion};
use crate::predict::banking::family::DeviceFamily;
use crate::predict::banking::reshape::Reshape;
use crate::predict::banking::search::{self, Case, Choice, Pump};
use crate::predict::banking::system::{MemoryKind, System, Verdict};
use crate::translate::annotation::table::Key;
use crate::translate::annotation::text;
use crate::translate::source::place::Place;

/// A saving of fewer blocks is not worth an attribute.
const SAVED_BLOCKS: u64 = 2;

/// A saving of this many is clear if it is a quarter. A smaller one has to be half.
const MANY_BLOCKS: u64 = 16;

pub struct Group<'a> {
    memories: Vec<&'a Memory>,
    /// Those of each memory in turn.
    cases: Vec<Case<'a>>,
    family: DeviceFamily,
    pub choice: Option<Choice>,
}

/// The most blocks that are clearly fewer than `blocks`.
fn clearly_fewer(blocks: u64) -> Option<u64> {
    let half = (blocks / 2).min(blocks.checked_sub(SAVED_BLOCKS)?);
    Some(half.max(blocks.saturating_sub(MANY_BLOCKS.max(blocks.div_ceil(4)))))
}

fn total(systems: impl Iterator<Item = u64>) -> u64 {
    systems.fold(0, u64::saturating_add)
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

impl<'a> Group<'a> {
    pub fn new(memories: Vec<&'a Memory>, family: DeviceFamily) -> Self {
        let mut cases = Vec::new();
        for &memory in &memories {
            let geometry = &memory.design.geometry;
            match &memory.workloads[..] {
                [workload] => cases.push(Case { workload, geometry, before: memory.system.clone() }),
                several => cases.extend(several.iter().map(|it| Case::new(it, geometry, family))),
            }
        }
        let mut group = Self { cases, memories, family, choice: None };
        group.choice = group.choose(&group.cases);
        group
    }

    pub fn doubles_pump(&self) -> bool {
        matches!(self.choice, Some(Choice::Ram { doubles_pump: true, .. }))
    }

    fn is_arbitrated(&self) -> bool {
        self.cases.iter().any(|case| case.before.verdict == Verdict::Arbitrated)
    }

    /// The blocks that it takes once the advice is followed; `None` if it stays arbitrated.
    pub fn blocks_after(&self) -> Option<u64> {
        match self.choice {
            Some(choice) => {
                Some(total(self.cases.iter().map(|case| case.after(choice, self.family).blocks())))
            }
            None => {
                (!self.is_arbitrated()).then(|| total(self.cases.iter().map(|case| case.before.blocks())))
            }
        }
    }

    /// A local accessor has no declaration to put an attribute on, and what is unknown might get worse.
    fn takes_attributes(&self, cases: &[Case]) -> bool {
        cases
            .iter()
            .all(|case| case.before.verdict != Verdict::Unknown && case.before.kind != MemoryKind::Rom)
            && !self.memories.iter().any(|memory| matches!(memory.place, Place::Parameter(_)))
    }

    fn choose(&self, cases: &[Case]) -> Option<Choice> {
        if !self.takes_attributes(cases) {
            return None;
        }
        if cases.iter().all(|case| case.before.verdict == Verdict::StallFree) {
            let budget = clearly_fewer(total(cases.iter().map(|case| case.before.blocks())))?;
            return search::cheapest(cases, Pump::AsDeclared, budget, self.family);
        }
        search::cheapest(cases, Pump::AsDeclared, u64::MAX, self.family)
            .or_else(|| search::cheapest(cases, Pump::Doubled, u64::MAX, self.family))
            .or_else(|| search::fits_registers(cases).then_some(Choice::Registers))
    }

    /// The keys that any of its memories has.
    pub fn keys(&self) -> Vec<Key> {
        let groups =
            self.memories.iter().filter_map(|memory| text::groups(&memory.design.attributes)).flatten();
        let mut keys: Vec<_> = groups.filter_map(|group| group.key).collect();
        keys.sort_unstable();
        keys.dedup();
        keys
    }

    /// One for each memory, in order. What is fine and stays as it is gets none.
    pub fn suggestions(&self) -> Vec<Option<Suggestion>> {
        let is_clean = matches!(self.choice, Some(Choice::Ram { doubles_pump: false, .. }));
        let alternative = if is_clean { self.double_pumped() } else { None };
        let source_change = if self.is_arbitrated() && !is_clean { self.source_change() } else { None };
        let (keys, mut cases) = (self.keys(), &self.cases[..]);
        let suggestion = |memory: &&Memory| {
            let own = cases.split_off(..memory.workloads.len())?;
            let before = wording::outcome(own.iter().map(|case| &case.before));
            let remedy_of = |choice| {
                let after: Vec<_> = own.iter().map(|case| case.after(choice, self.family)).collect();
                wording::remedy(choice, &keys, before, wording::outcome(after.iter()))
            };
            let (remedy, alternative) = (self.choice.map(remedy_of), alternative.map(remedy_of));
            let saves = |it: &Remedy| it.after.m20k.or(it.after.mlab) < before.m20k.or(before.mlab);
            if before.verdict != Verdict::Arbitrated && !remedy.as_ref().is_some_and(saves) {
                return None;
            }
            let verdict = remedy.as_ref().ok_or_else(|| match memory.place {
                Place::Parameter(_) => Obstacle::LocalAccessor,
                _ if self.memories.len() == 1 => Obstacle::NothingHelps,
                _ => {
                    self.choose(own).map_or(Obstacle::NothingHelps, |it| Obstacle::OtherUsers(remedy_of(it)))
                }
            });
            let sentences = wording::sentences(memory, verdict, source_change.as_deref());
            let (message, source_change) = (sentences.join(" "), source_change.clone());
            Some(Suggestion { remedy, alternative, source_change, before, sentences, message })
        };
        self.memories.iter().map(suggestion).collect()
    }

    /// The cheapest choice with double pumping, if that clearly saves blocks again.
    fn double_pumped(&self) -> Option<Choice> {
        if self.cases.iter().any(|case| case.geometry.pump == Some(2)) {
            return None;
        }
        search::cheapest(&self.cases, Pump::Doubled, clearly_fewer(self.blocks_after()?)?, self.family)
    }

    /// The smallest change of layout that the model finds stall-free, with any attributes that it needs.
    fn source_change(&self) -> Option<String> {
        let shape = self.cases.first()?.workload.setting.shape.as_ref()?;
        Reshape::all(shape).into_iter().find_map(|reshape| {
            let workloads: Vec<_> =
                self.cases.iter().map(|case| reshape.applied_to(case.workload)).collect::<Option<_>>()?;
            let cases =
                self.cases.iter().zip(&workloads).map(|(case, it)| Case::new(it, case.geometry, self.family));
            let cases: Vec<_> = cases.collect();
            let (systems, with): (Vec<System>, _) =
                if cases.iter().all(|case| case.before.verdict == Verdict::StallFree) {
                    (cases.into_iter().map(|case| case.before).collect(), String::new())
                } else if !self.takes_attributes(&cases) {
                    return None;
                } else {
                    let choice = search::cheapest(&cases, Pump::AsDeclared, u64::MAX, self.family)?;
                    let with = format!(", with {}", wording::cpp(&wording::edit(choice, &self.keys()).0));
                    (cases.iter().map(|case| case.after(choice, self.family)).collect(), with)
                };
            let change =
                wording::source_change(&printable(self.memories[0].name().unwrap_or("")), shape, reshape);
            Some(format!(
                "{change}{with}; it is then stall-free, in {}",
                wording::blocks(wording::outcome(systems.iter()))
            ))
        })
    }
}
