//! What can be done for memories that one rule changes together. It knows their predictions, and nothing of
//! their names or lines, so that one search serves all that are alike.

use crate::grouping::grouped;
use crate::predict::banking::cache::Prediction;
use crate::predict::banking::predict::predict;
use crate::predict::banking::reshape::Reshape;
use crate::predict::banking::search::{self, Case, Choice, Pump};
use crate::predict::banking::system::{Ground, MemoryKind, System, Verdict};
use crate::predict::design::suggestion::Outcome;
use crate::predict::device::family::DeviceFamily;
use crate::translate::module::types::Shape;
use crate::translate::ram::estimate::Estimate;
use rustc_hash::FxHashMap;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

/// A saving of fewer blocks is not worth an attribute.
pub const SAVED_BLOCKS: u64 = 2;

/// A saving of this many is clear if it is a quarter. A smaller one has to be half.
const MANY_BLOCKS: u64 = 16;

/// Equal predictions are one object, so its address stands for it.
#[derive(PartialEq, Eq, Hash)]
struct Key {
    counts: Vec<(usize, u64)>,
    takes_attributes: bool,
}

fn address(prediction: &Arc<Prediction>) -> usize {
    Arc::as_ptr(prediction).addr()
}

/// The plans for one module.
pub struct Planner {
    family: DeviceFamily,
    known: Mutex<FxHashMap<Key, Arc<Plan>>>,
}

/// Each answer is worked out when it is first asked for.
pub struct Plan {
    /// The different predictions, each with how many memories have it.
    kinds: Vec<(Arc<Prediction>, u64)>,
    positions: FxHashMap<usize, usize>,
    takes_attributes: bool,
    family: DeviceFamily,
    best: OnceLock<Option<Change>>,
    double_pumped: OnceLock<Option<Change>>,
    relayout: OnceLock<Option<Relayout>>,
}

/// Attributes, and the system that each kind of memory gets by them.
pub struct Change {
    pub choice: Choice,
    after: Vec<System>,
}

/// A change to the source, with any attributes that it needs.
pub struct Relayout {
    pub shape: Shape,
    pub reshape: Reshape,
    pub choice: Option<Choice>,
    pub after: Outcome,
}

impl Planner {
    pub fn new(family: DeviceFamily) -> Self {
        Self { family, known: Mutex::default() }
    }

    pub fn plan<'a>(
        &self,
        all: impl Iterator<Item = &'a Arc<Prediction>>,
        takes_attributes: bool,
    ) -> Arc<Plan> {
        let alike = grouped(all, |prediction| address(prediction));
        let counts = alike.iter().map(|same| (address(same[0]), same.len() as u64)).collect();
        let new = || Plan {
            kinds: alike.iter().map(|same| (same[0].clone(), same.len() as u64)).collect(),
            positions: alike.iter().map(|same| address(same[0])).zip(0..).collect(),
            takes_attributes,
            family: self.family,
            best: OnceLock::new(),
            double_pumped: OnceLock::new(),
            relayout: OnceLock::new(),
        };
        let mut known = self.known.lock().unwrap_or_else(PoisonError::into_inner);
        known.entry(Key { counts, takes_attributes }).or_insert_with(|| new().into()).clone()
    }
}

/// The worst verdict of some systems, and their blocks together.
pub fn outcome<'a>(systems: impl Iterator<Item = &'a System> + Clone) -> Outcome {
    let estimate = systems.clone().filter_map(|system| system.estimate).reduce(Estimate::plus);
    Outcome {
        verdict: systems.map(|system| system.verdict).max().unwrap_or(Verdict::StallFree),
        m20k: estimate.and_then(|estimate| estimate.m20k),
        mlab: estimate.and_then(|estimate| estimate.mlab),
    }
}

/// The most blocks that are clearly fewer than `blocks`.
fn clearly_fewer(blocks: u64) -> Option<u64> {
    let half = (blocks / 2).min(blocks.checked_sub(SAVED_BLOCKS)?);
    Some(half.max(blocks.saturating_sub(MANY_BLOCKS.max(blocks.div_ceil(4)))))
}

impl Plan {
    pub fn is_arbitrated(&self) -> bool {
        self.before().any(|system| system.verdict == Verdict::Arbitrated)
    }

    /// The attributes to advise.
    pub fn best(&self) -> Option<&Change> {
        let choose = || {
            let cases = self.cases();
            let cheapest = |pump, budget| search::cheapest(&cases, pump, budget, self.family);
            let choice = if !self.may_change(&cases) {
                None
            } else if self.is_arbitrated() {
                cheapest(Pump::AsDeclared, u64::MAX)
                    .or_else(|| cheapest(Pump::Doubled, u64::MAX))
                    .or_else(|| search::fits_registers(&cases).then_some(Choice::Registers))
            } else {
                cheapest(Pump::AsDeclared, clearly_fewer(self.blocks(self.before()))?)
            };
            Some(self.change(&cases, choice?))
        };
        self.best.get_or_init(choose).as_ref()
    }

    /// The cheapest choice with double pumping, if that clearly saves blocks again.
    pub fn double_pumped(&self) -> Option<&Change> {
        let choose = || {
            let cases = self.cases();
            if cases.iter().any(|case| case.geometry.pump == Some(2)) {
                return None;
            }
            let budget = clearly_fewer(self.blocks_after()?)?;
            Some(self.change(&cases, search::cheapest(&cases, Pump::Doubled, budget, self.family)?))
        };
        self.double_pumped.get_or_init(choose).as_ref()
    }

    /// The smallest change of layout that the model finds stall-free.
    pub fn relayout(&self) -> Option<&Relayout> {
        let choose = || {
            let shape = self.kinds.first()?.0.workload().setting.shape.as_ref()?;
            Reshape::all(shape).into_iter().find_map(|reshape| self.relaid(shape, reshape))
        };
        self.relayout.get_or_init(choose).as_ref()
    }

    /// The blocks that it takes once the advice is followed; `None` if it stays arbitrated.
    pub fn blocks_after(&self) -> Option<u64> {
        match self.best() {
            Some(change) => Some(self.blocks(change.after.iter())),
            None => (!self.is_arbitrated()).then(|| self.blocks(self.before())),
        }
    }

    /// What a change makes of some of its memories.
    pub fn after(&self, change: &Change, predictions: &[Arc<Prediction>]) -> Outcome {
        outcome(predictions.iter().map(|prediction| &change.after[self.positions[&address(prediction)]]))
    }

    fn before(&self) -> impl Iterator<Item = &System> {
        self.kinds.iter().map(|(prediction, _)| &prediction.system)
    }

    /// `systems` has one for each kind.
    fn blocks<'a>(&self, systems: impl Iterator<Item = &'a System>) -> u64 {
        let each =
            systems.zip(&self.kinds).map(|(system, &(_, count))| system.blocks().saturating_mul(count));
        each.fold(0, u64::saturating_add)
    }

    fn cases(&self) -> Vec<Case<'_>> {
        let kinds = self.kinds.iter();
        kinds
            .map(|(it, count)| Case {
                workload: it.workload(),
                geometry: &it.geometry,
                before: it.system.clone(),
                count: *count,
            })
            .collect()
    }

    fn change(&self, cases: &[Case], choice: Choice) -> Change {
        Change { choice, after: cases.iter().map(|case| case.after(choice, self.family)).collect() }
    }

    /// What is unknown might get worse, and a ROM with a copy for each read has no ports to run out of.
    fn may_change(&self, cases: &[Case]) -> bool {
        let has_ports = |system: &System| system.kind != MemoryKind::Rom || system.ground == Ground::Ports;
        self.takes_attributes
            && cases.iter().all(|it| it.before.verdict != Verdict::Unknown && has_ports(&it.before))
    }

    fn relaid(&self, shape: &Shape, reshape: Reshape) -> Option<Relayout> {
        let mut cases = self.cases();
        let workloads: Vec<_> =
            cases.iter().map(|it| reshape.applied_to(it.workload)).collect::<Option<_>>()?;
        for (case, workload) in cases.iter_mut().zip(&workloads) {
            (case.workload, case.before) = (workload, predict(workload, case.geometry, self.family));
        }
        let (choice, after) = if cases.iter().all(|case| case.before.verdict == Verdict::StallFree) {
            (None, cases.iter().map(|case| case.before.clone()).collect())
        } else if self.may_change(&cases) {
            let choice = search::cheapest(&cases, Pump::AsDeclared, u64::MAX, self.family)?;
            (Some(choice), self.change(&cases, choice).after)
        } else {
            return None;
        };
        let each =
            after.iter().zip(&cases).flat_map(|(system, it)| std::iter::repeat_n(system, it.count as usize));
        Some(Relayout { shape: shape.clone(), reshape, choice, after: outcome(each) })
    }
}
