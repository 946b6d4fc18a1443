//! What can be done for memories that one rule changes together. It knows their predictions, and nothing of
//! their names or lines, so that one search serves all that are alike.

use super::cache::Prediction;
use super::reshape::Reshape;
use super::search::{self, Case, Choice, Pump};
use super::sweeps;
use super::system::Verdict;
use super::workload::Workload;
use crate::grouping::grouped;
use crate::translate::module::types::Shape;
use crate::translate::ram::blocks::{M20K_BITS, MLABS_PER_M20K};
use rustc_hash::FxHashMap;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

/// A smaller saving is not worth an attribute.
pub const LEAST_SAVING: u64 = 2 * MLABS_PER_M20K;

/// A saving of this much is clear if it is a quarter. A smaller one has to be half.
const LARGE_SAVING: u64 = 16 * MLABS_PER_M20K;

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
#[derive(Default)]
pub struct Planner {
    known: Mutex<FxHashMap<Key, Arc<Plan>>>,
}

/// Each answer is worked out when it is first asked for.
pub struct Plan {
    /// The different predictions, each with how many memories have it.
    cases: Vec<Case>,
    positions: FxHashMap<usize, usize>,
    takes_attributes: bool,
    best: OnceLock<Option<Change>>,
    cheapest: [OnceLock<Option<Change>>; 2],
    rewrite: OnceLock<Option<Rewrite>>,
}

/// Attributes, and what they make of each case.
#[derive(Clone)]
pub struct Change {
    pub choice: Choice,
    pub after: Vec<Case>,
}

/// A change to the source, checked on the model.
pub struct Rewrite {
    pub edit: SourceEdit,
    /// The attributes that it needs besides.
    pub choice: Option<Choice>,
    pub after: Vec<Case>,
}

#[derive(Clone)]
pub enum SourceEdit {
    /// Lay the array of this shape out anew.
    Reshape(Shape, Reshape),
    /// Roll the unrolled loops that [sweep](sweeps) over it.
    Roll,
}

impl Planner {
    pub fn plan<'a>(
        &self,
        all: impl Iterator<Item = &'a Arc<Prediction>>,
        takes_attributes: bool,
    ) -> Arc<Plan> {
        let alike = grouped(all, |prediction| address(prediction));
        let counts = alike.iter().map(|same| (address(same[0]), same.len() as u64)).collect();
        let cases = alike.iter().map(|same| Case { prediction: same[0].clone(), count: same.len() as u64 });
        let mut known = self.known.lock().unwrap_or_else(PoisonError::into_inner);
        let entry = known.entry(Key { counts, takes_attributes });
        entry.or_insert_with(|| Plan::new(cases.collect(), takes_attributes).into()).clone()
    }
}

/// The highest price that is clearly below `price`.
fn clearly_below(price: u64) -> Option<u64> {
    let half = (price / 2).min(price.checked_sub(LEAST_SAVING)?);
    Some(half.max(price.saturating_sub(LARGE_SAVING.max(price.div_ceil(4)))))
}

fn price(cases: &[Case]) -> u64 {
    let each = cases.iter().map(|case| case.system().price().saturating_mul(case.count));
    each.fold(0, u64::saturating_add)
}

impl Plan {
    fn new(cases: Vec<Case>, takes_attributes: bool) -> Self {
        Self {
            positions: cases.iter().map(|case| address(&case.prediction)).zip(0..).collect(),
            // What is unknown might get worse.
            takes_attributes: takes_attributes
                && cases.iter().all(|it| it.system().verdict != Verdict::Unknown),
            cases,
            best: OnceLock::new(),
            cheapest: Default::default(),
            rewrite: OnceLock::new(),
        }
    }

    pub fn is_arbitrated(&self) -> bool {
        self.cases.iter().any(|case| case.system().verdict == Verdict::Arbitrated)
    }

    /// What becomes of one of its memories. `after` is that of a change or of a rewrite.
    pub fn outcome<'c>(&self, after: &'c [Case], prediction: &Arc<Prediction>) -> &'c Arc<Prediction> {
        &after[self.positions[&address(prediction)]].prediction
    }

    /// The stall-free banking of the lowest price. It makes no memory dearer that is stall-free now.
    pub fn cheapest(&self, pump: Pump) -> Option<&Change> {
        self.cheapest[pump as usize].get_or_init(|| self.within(pump, u64::MAX)).as_ref()
    }

    /// The attributes to advise: those that end a stall, or that clearly save blocks.
    pub fn best(&self) -> Option<&Change> {
        let choose = || {
            if self.is_arbitrated() {
                let banked = self.cheapest(Pump::AsDeclared).or_else(|| self.cheapest(Pump::Doubled));
                return banked.cloned().or_else(|| self.in_registers());
            }
            let budget = clearly_below(price(&self.cases))?;
            // A sweep has made a small array as wide as it is long, so that it is little more than registers.
            let is_widened = |it: &Case| !it.system().sweeps.is_empty() && !it.prediction.geometry.is_memory;
            let registers = if self.cases.iter().all(is_widened) { self.in_registers() } else { None };
            registers.or_else(|| self.within(Pump::AsDeclared, budget))
        };
        self.best.get_or_init(choose).as_ref()
    }

    /// The cheapest choice with double pumping, if that clearly saves blocks again.
    pub fn double_pumped(&self) -> Option<&Change> {
        let budget = clearly_below(self.price_after()?)?;
        if self.cases.iter().any(|case| case.prediction.geometry.pump == Some(2)) {
            return None;
        }
        self.cheapest(Pump::Doubled).filter(|change| change.price() <= budget)
    }

    /// The change to the source that ends a stall which no single-pumped banking can, or that clearly saves
    /// blocks over the best one. A larger change wins only if it clearly saves blocks again.
    pub fn rewrite(&self) -> Option<&Rewrite> {
        let choose = || {
            let mut budget = match self.best().map(|change| (change.choice, change.price())) {
                Some((Choice::Ram { doubles_pump: false, .. }, price)) => clearly_below(price),
                _ if self.is_arbitrated() => Some(u64::MAX),
                _ => clearly_below(price(&self.cases)),
            };
            let (mut found, least) = (None, self.least_price());
            for edit in self.edits() {
                let Some(most) = budget.filter(|&most| most >= least) else { break };
                if let Some(rewrite) = self.rewritten(edit).filter(|it| it.price() <= most) {
                    budget = clearly_below(rewrite.price());
                    found = Some(rewrite);
                }
            }
            found
        };
        self.rewrite.get_or_init(choose).as_ref()
    }

    /// What it takes once the advice is followed; `None` if it stays arbitrated.
    pub fn price_after(&self) -> Option<u64> {
        match self.best() {
            Some(change) => Some(change.price()),
            None => (!self.is_arbitrated()).then(|| price(&self.cases)),
        }
    }

    fn within(&self, pump: Pump, budget: u64) -> Option<Change> {
        if !self.takes_attributes || budget < self.least_price() {
            return None;
        }
        search::cheapest(&self.cases, pump, budget).map(|choice| self.change(choice))
    }

    fn in_registers(&self) -> Option<Change> {
        (self.takes_attributes && search::fits_registers(&self.cases)).then(|| self.change(Choice::Registers))
    }

    fn change(&self, choice: Choice) -> Change {
        let after = |case: &Case| Case { prediction: case.prediction.with(choice).into(), count: case.count };
        Change { choice, after: self.cases.iter().map(after).collect() }
    }

    /// That of blocks that are half full: banks that nothing reaches are not built.
    fn least_price(&self) -> u64 {
        let built = self.cases.iter().filter(|case| case.system().build.is_some());
        let bytes = built.filter_map(|case| case.prediction.workload().bytes()?.checked_mul(case.count));
        bytes.fold(0, u64::saturating_add) / (2 * M20K_BITS / 8) * MLABS_PER_M20K
    }

    /// The smallest first.
    fn edits(&self) -> Vec<SourceEdit> {
        let shape = self.cases.first().and_then(|case| case.prediction.workload().setting.shape.as_ref());
        let reshapes = shape.into_iter().flat_map(|shape| {
            Reshape::all(shape).into_iter().map(|reshape| SourceEdit::Reshape(shape.clone(), reshape))
        });
        [SourceEdit::Roll].into_iter().chain(reshapes).collect()
    }

    /// `None` unless it is stall-free after the edit, as it is or with a single-pumped banking.
    fn rewritten(&self, edit: SourceEdit) -> Option<Rewrite> {
        let edited = |Case { prediction, count }: &Case| {
            let workload = edit.applied_to(prediction.workload())?;
            Some(Case { prediction: prediction.of(workload).into(), count: *count })
        };
        let plan = Self::new(self.cases.iter().map(edited).collect::<Option<_>>()?, self.takes_attributes);
        let is_fine = plan.cases.iter().all(|case| case.system().verdict == Verdict::StallFree);
        let budget = if is_fine { clearly_below(price(&plan.cases)) } else { Some(u64::MAX) };
        match budget.and_then(|budget| plan.within(Pump::AsDeclared, budget)) {
            Some(Change { choice, after }) => Some(Rewrite { edit, choice: Some(choice), after }),
            None => is_fine.then_some(Rewrite { edit, choice: None, after: plan.cases }),
        }
    }
}

impl Change {
    pub fn price(&self) -> u64 {
        price(&self.after)
    }
}

impl Rewrite {
    pub fn price(&self) -> u64 {
        price(&self.after)
    }
}

impl SourceEdit {
    fn applied_to(&self, workload: &Workload) -> Option<Workload> {
        match self {
            Self::Reshape(_, reshape) => reshape.applied_to(workload),
            Self::Roll => sweeps::rolled(workload),
        }
    }
}
