//! The cheapest attributes that make a declaration stall-free wherever it is used.
//!
//! It tries each width of word with each run of address bits that could select the bank. For the stores to
//! `32·x + 4·k`, `k` below 8, with words of 4 bytes, those are the runs within bits 2 to 4. This is branch and
//! bound: a banking is not worked out if its least possible price exceeds the best so far, or if one of its banks
//! is seen to have too many stores.

use super::cache::Prediction;
use super::demand;
use super::plan::Spread;
use super::predict::{WIDEST_WORD, narrowest_word, served};
use super::system::{MemoryKind, System, Verdict};
use super::words::{self, Word};
use super::workload::Workload;
use crate::predict::graph::number::low_bits;
use crate::translate::ram::estimate::Rams;
use crate::translate::ram::geometry::{Banking, Geometry, Resource, Stripe, bits_for};
use std::sync::Arc;

/// Registers with a run-time index need a multiplexer for each access, which is dear past this size.
const REGISTER_BYTES: u64 = 128;

/// Up to this width a word is tried just because it may fill the blocks better. A wider one has to fuse more.
const WIDEST_PADDED: u64 = 128;

/// Memories that a declaration gives rise to, and that are all alike.
#[derive(Clone)]
pub struct Case {
    pub prediction: Arc<Prediction>,
    pub count: u64,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Choice {
    Registers,
    Ram {
        banking: Banking,
        /// Whether it has to ask for double pumping.
        doubles_pump: bool,
        /// A new cap, where the old one is too low.
        max_replicates: Option<u64>,
    },
}

impl Case {
    pub fn system(&self) -> &System {
        &self.prediction.system
    }

    /// What is fine already must not come to cost more.
    fn allows(&self, price: u64) -> bool {
        self.system().verdict == Verdict::Arbitrated || price <= self.system().price()
    }
}

impl Prediction {
    /// What would be predicted with these attributes.
    pub fn with(&self, choice: Choice) -> Self {
        self.under(choice.applied_to(&self.geometry))
    }
}

impl Choice {
    fn applied_to(self, geometry: &Geometry) -> Geometry {
        match self {
            Self::Registers => Geometry { resource: Some(Resource::Register), ..Geometry::default() },
            Self::Ram { banking, doubles_pump, max_replicates } => Geometry {
                banks: Some(banking.banks),
                bank_width: Some(banking.width),
                stripe: Stripe::Words(banking.lowest_bit()),
                pump: if doubles_pump { Some(2) } else { geometry.pump },
                max_replicates: max_replicates.or(geometry.max_replicates),
                is_irregular: false,
                is_memory: true,
                ..geometry.clone()
            },
        }
    }
}

/// What choices are ranked by: price, then the least logic around the blocks.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    price: u64,
    replicates: u64,
    bank_bytes: u64,
    lowest_bit: u32,
    width: u64,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Pump {
    AsDeclared,
    Doubled,
}

/// A case in words of one width.
struct Trial<'a> {
    case: &'a Case,
    workload: &'a Workload,
    words: Vec<Word>,
    /// The most that one replicate can have.
    ports: u64,
    /// The fewest RAMs that have ports for its busiest cycle.
    rams: u64,
}

/// The banking of the lowest price, if any is stall-free in every case and within `budget`.
pub fn cheapest(cases: &[Case], pump: Pump, mut budget: u64) -> Option<Choice> {
    let doubles_pump = pump == Pump::Doubled;
    let workloads: Vec<_> = cases.iter().map(|case| served(case.prediction.workload())).collect();
    let smallest = workloads.iter().map(|workload| workload.bytes()).min()??;
    let narrowest = workloads.iter().map(|workload| narrowest_word(workload)).max()?;
    let declared = cases.iter().filter_map(|it| it.prediction.geometry.bank_width).fold(narrowest, u64::max);
    let widest = declared.max(WIDEST_WORD).min(smallest.checked_next_power_of_two()?).max(narrowest);
    let (mut best, mut narrower_words) = (None::<(Rank, Choice)>, usize::MAX);
    for width in (narrowest.ilog2()..=widest.ilog2()).map(|bits| 1 << bits) {
        let served = cases.iter().zip(&workloads);
        let trials: Vec<_> =
            served.map(|(case, workload)| Trial::new(case, workload, width, doubles_pump)).collect();
        let words = trials.iter().map(|trial| trial.words.len()).sum();
        if std::mem::replace(&mut narrower_words, words) == words && width > declared.max(WIDEST_PADDED) {
            break;
        }
        if trials.iter().any(|trial| trial.is_crowded(!(width - 1))) {
            continue;
        }
        for banking in bankings(&trials, width, smallest) {
            let least = trials.iter().map(|trial| trial.least_price(banking)).fold(0, u64::saturating_add);
            let bank_bits = low_bits(banking.banks.ilog2()) << banking.shift;
            if least > budget || trials.iter().any(|trial| trial.is_crowded(bank_bits)) {
                continue;
            }
            let Some((rank, choice)) = rank(&trials, banking, doubles_pump) else { continue };
            if rank.price <= budget && best.is_none_or(|(best, _)| rank < best) {
                (best, budget) = (Some((rank, choice)), rank.price);
            }
        }
    }
    best.map(|(_, choice)| choice)
}

impl<'a> Trial<'a> {
    fn new(case: &'a Case, workload: &'a Workload, width: u64, doubles_pump: bool) -> Self {
        let Prediction { geometry, habits, .. } = &*case.prediction;
        let ports = 2 * if doubles_pump { 2 } else { habits.most_ports(geometry).pump };
        let words = words::fuse(workload, width);
        let peak = demand::peak(&words, &workload.arms);
        Self { case, workload, words, ports, rams: peak.loads.max(peak.stores).div_ceil(ports).max(1) }
    }

    fn least_price(&self, banking: Banking) -> u64 {
        let Prediction { geometry, habits, .. } = &*self.case.prediction;
        let one =
            Rams::single(habits.block, banking.width, banking.depth(self.workload.bytes().unwrap_or(0)));
        let rams = Rams { banks: self.rams, copies: self.workload.setting.overlap.copies(geometry), ..one };
        rams.blocks(geometry).price().saturating_mul(self.case.count)
    }

    /// Whether some bank is sure to get more stores than it has ports, if any of these address bits select it.
    /// Replicates do not help stores. Only the bank of the vaguest store is counted, as the likeliest.
    fn is_crowded(&self, bank_bits: u64) -> bool {
        let stores = || self.words.iter().filter(|word| word.is_store());
        let Some(vaguest) = stores().min_by_key(|word| (word.address.known & bank_bits).count_ones()) else {
            return false;
        };
        let may_meet =
            |word: &&Word| (word.address.ones ^ vaguest.address.ones) & word.address.known & bank_bits == 0;
        let crowd: Vec<_> = stores().filter(may_meet).copied().collect();
        crowd.len() as u64 > self.ports && demand::peak(&crowd, &self.workload.arms).stores > self.ports
    }
}

/// One bank, and each run of address bits that starts and ends with a bit that some word knows.
/// A bit that none knows only doubles the banks.
fn bankings(trials: &[Trial], width: u64, bytes: u64) -> Vec<Banking> {
    let known =
        trials.iter().flat_map(|trial| &trial.words).fold(0, |known, word| known | word.address.known);
    let bits: Vec<_> =
        (width.ilog2()..bits_for(bytes).min(u32::BITS)).filter(|bit| known >> bit & 1 == 1).collect();
    let runs =
        bits.iter().enumerate().flat_map(|(index, &low)| bits[index..].iter().map(move |&high| (low, high)));
    let banked = runs.map(|(low, high)| Banking { banks: 2 << (high - low), width, shift: low });
    let single = Banking { banks: 1, width, shift: width.ilog2() };
    let mut all: Vec<_> =
        [single].into_iter().chain(banked.filter(|banking| banking.banks <= bytes.div_ceil(width))).collect();
    // Few banks are quick to work out, and their price rules out most of the others.
    all.sort_by_key(|banking| banking.banks);
    all
}

/// The better of keeping any cap on replicates, and of raising it as far as needed.
fn rank(trials: &[Trial], banking: Banking, doubles_pump: bool) -> Option<(Rank, Choice)> {
    let spread = |trial| {
        let &Trial { case, workload, ref words, .. } = trial;
        (case, Spread::new(workload, words, banking, case.prediction.habits))
    };
    let spreads: Vec<(&Case, _)> = trials.iter().map(spread).collect();
    let with_cap = |max_replicates| {
        let choice = Choice::Ram { banking, doubles_pump, max_replicates };
        let (mut price, mut replicates) = (0u64, 1);
        for (case, spread) in &spreads {
            let geometry = choice.applied_to(&case.prediction.geometry);
            let stall_free = |ports| Some((spread.cost(&geometry, ports)?, ()));
            let (cost, ()) = case.prediction.habits.choose_ports(&geometry, stall_free)?;
            if !case.allows(cost.price) {
                return None;
            }
            price = price.saturating_add(cost.price.saturating_mul(case.count));
            replicates = replicates.max(cost.replicates);
        }
        let (bank_bytes, lowest_bit) = (banking.banks * banking.width, banking.lowest_bit());
        let rank = Rank { price, replicates, bank_bytes, lowest_bit, width: banking.width };
        Some((
            rank,
            Choice::Ram { banking, doubles_pump, max_replicates: max_replicates.map(|_| replicates) },
        ))
    };
    let is_capped = spreads.iter().any(|(case, _)| case.prediction.geometry.max_replicates.is_some());
    let raised = if is_capped { with_cap(Some(u64::MAX)) } else { None };
    with_cap(None).into_iter().chain(raised).min_by_key(|&(rank, _)| rank)
}

/// Whether registers are a fair price in every case.
pub fn fits_registers(cases: &[Case]) -> bool {
    cases.iter().all(|case| {
        let workload = case.prediction.workload();
        let is_small = workload.bytes().is_some_and(|bytes| bytes <= REGISTER_BYTES);
        let is_cheap =
            is_small || !workload.has_run_time_index || case.system().kind == MemoryKind::Registers;
        workload.setting.is_private && is_cheap
    })
}
