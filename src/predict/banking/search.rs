//! The cheapest attributes that make a declaration stall-free wherever it is used.
//!
//! It tries each width of word with each run of address bits that could select the bank. For the stores to
//! `32·x + 4·k`, `k` below 8, with words of 4 bytes, those are the runs within bits 2 to 4. This is branch and
//! bound: a banking whose least possible blocks exceed the best so far is not worked out.

use super::demand;
use super::plan::Spread;
use super::ports::Ports;
use super::predict::{WIDEST_FUSED, narrowest_word, predict};
use super::system::{MemoryKind, System, Verdict};
use super::words::{self, Word};
use super::workload::Workload;
use crate::predict::device::family::DeviceFamily;
use crate::translate::ram::estimate::{Estimate, Rams};
use crate::translate::ram::geometry::{Banking, Geometry, Resource, Stripe, bits_for};

/// Registers with a run-time index need a multiplexer for each access, which is dear past this size.
const REGISTER_BYTES: u64 = 128;

/// Memories that a declaration gives rise to, and that are all alike.
pub struct Case<'a> {
    pub workload: &'a Workload,
    pub geometry: &'a Geometry,
    pub before: System,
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

impl Case<'_> {
    pub fn after(&self, choice: Choice, family: DeviceFamily) -> System {
        predict(self.workload, &choice.applied_to(self.geometry), family)
    }

    /// What is fine already must not come to cost more.
    fn allows(&self, blocks: u64) -> bool {
        self.before.verdict == Verdict::Arbitrated || blocks <= self.before.blocks()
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

/// What choices are ranked by: blocks, then the least logic around them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    blocks: u64,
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

/// The banking with the fewest blocks, if any is stall-free in every case and takes at most `budget`.
pub fn cheapest(cases: &[Case], pump: Pump, mut budget: u64, family: DeviceFamily) -> Option<Choice> {
    let doubles_pump = pump == Pump::Doubled;
    let smallest = cases.iter().map(|case| case.workload.bytes()).min()??;
    let narrowest = cases.iter().map(|case| narrowest_word(case.workload)).max()?;
    let widest = cases.iter().filter_map(|case| case.geometry.bank_width).fold(WIDEST_FUSED, u64::max);
    let widest = widest.min(smallest.checked_next_power_of_two()?).max(narrowest);
    let mut best = None::<(Rank, Choice)>;
    for width in (narrowest.ilog2()..=widest.ilog2()).map(|bits| 1 << bits) {
        let words: Vec<_> = cases.iter().map(|case| words::fuse(case.workload, width)).collect();
        let needs: Vec<_> =
            cases.iter().zip(&words).map(|(case, words)| Needs::of(case, words, doubles_pump)).collect();
        for banking in bankings(&words, width, smallest) {
            let blocks = cases.iter().zip(&needs).map(|(case, needs)| blocks_of(case, banking, needs.rams));
            if needs.iter().any(|it| it.banks > banking.banks) || blocks.fold(0, u64::saturating_add) > budget
            {
                continue;
            }
            let Some((rank, choice)) = rank(cases, &words, banking, doubles_pump, family) else { continue };
            if rank.blocks <= budget && best.is_none_or(|(best, _)| rank < best) {
                (best, budget) = (Some((rank, choice)), rank.blocks);
            }
        }
    }
    best.map(|(_, choice)| choice)
}

/// The least that any stall-free banking has, which rules out most without trying them.
struct Needs {
    /// For the stores, which replicates do not help.
    banks: u64,
    rams: u64,
}

impl Needs {
    /// No RAM has more than four ports, or two if it is sure to be single-pumped.
    fn of(case: &Case, words: &[Word], doubles_pump: bool) -> Self {
        let peak = demand::peak(words, &case.workload.arms);
        let ports = if case.geometry.pump == Some(1) && !doubles_pump { 2 } else { 4 };
        Self { banks: peak.stores.div_ceil(ports), rams: peak.loads.max(peak.stores).div_ceil(ports).max(1) }
    }
}

fn blocks_of(case: &Case, banking: Banking, rams: u64) -> u64 {
    let one = Rams::single(banking.width, banking.depth(case.workload.bytes().unwrap_or(0)));
    Estimate::new(case.geometry, Rams { banks: rams, ..one }).blocks().saturating_mul(case.count)
}

/// One bank, and each run of address bits that starts and ends with a bit that some word knows.
/// A bit that none knows only doubles the banks.
fn bankings(words: &[Vec<Word>], width: u64, bytes: u64) -> Vec<Banking> {
    let known = words.iter().flatten().fold(0, |known, word| known | word.address.known);
    let bits: Vec<_> =
        (width.ilog2()..bits_for(bytes).min(u32::BITS)).filter(|bit| known >> bit & 1 == 1).collect();
    let runs =
        bits.iter().enumerate().flat_map(|(index, &low)| bits[index..].iter().map(move |&high| (low, high)));
    let banked = runs.map(|(low, high)| Banking { banks: 2 << (high - low), width, shift: low });
    let single = Banking { banks: 1, width, shift: width.ilog2() };
    [single].into_iter().chain(banked.filter(|banking| banking.banks <= bytes.div_ceil(width))).collect()
}

fn rank(
    cases: &[Case],
    words: &[Vec<Word>],
    banking: Banking,
    doubles_pump: bool,
    family: DeviceFamily,
) -> Option<(Rank, Choice)> {
    let (mut blocks, mut most_replicates, mut is_capped_too_low) = (0u64, 1, false);
    for (case, words) in cases.iter().zip(words) {
        let geometry =
            Choice::Ram { banking, doubles_pump, max_replicates: Some(u64::MAX) }.applied_to(case.geometry);
        let spread = Spread::new(case.workload, words, banking);
        let cost_at = |pump| spread.cost(&geometry, Ports::new(&geometry, pump));
        let cost = super::plan::choose_pump(family, geometry.pump, cost_at, |&cost| cost)?;
        if !case.allows(cost.blocks) {
            return None;
        }
        blocks = blocks.saturating_add(cost.blocks.saturating_mul(case.count));
        most_replicates = most_replicates.max(cost.replicates);
        is_capped_too_low |= case.geometry.max_replicates.is_some_and(|most| most < cost.replicates);
    }
    let (bank_bytes, lowest_bit, width) =
        (banking.banks * banking.width, banking.lowest_bit(), banking.width);
    let choice =
        Choice::Ram { banking, doubles_pump, max_replicates: is_capped_too_low.then_some(most_replicates) };
    Some((Rank { blocks, replicates: most_replicates, bank_bytes, lowest_bit, width }, choice))
}

/// Whether registers are a fair price in every case.
pub fn fits_registers(cases: &[Case]) -> bool {
    cases.iter().all(|case| {
        let is_small = case.workload.bytes().is_some_and(|bytes| bytes <= REGISTER_BYTES);
        let is_cheap =
            is_small || !case.workload.has_run_time_index || case.before.kind == MemoryKind::Registers;
        case.workload.setting.is_private && is_cheap
    })
}
