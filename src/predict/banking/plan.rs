//! One choice of banking and ports for a RAM, and what comes of it.

use super::demand::{self, Counts, Cycle, Demand, Pattern};
use super::footprint::Footprint;
use super::habits::Habits;
use super::ports::{Ports, Pressure};
use super::system::{BankRun, Build, WorstCycle};
use super::words::Word;
use super::workload::Workload;
use crate::limits::report as limits;
use crate::translate::ram::estimate::Rams;
use crate::translate::ram::geometry::{Banking, Geometry};
use std::collections::{BTreeMap, BTreeSet};

/// The words of a workload, spread over banks.
pub struct Spread<'a> {
    workload: &'a Workload,
    words: &'a [Word],
    pub banking: Banking,
    cycles: Vec<Cycle<'a>>,
    habits: Habits,
}

/// What a choice comes to. The back end takes the least.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cost {
    /// In large blocks, before it is settled whether they become MLABs or need byte enables.
    size: u64,
    pub replicates: u64,
    pump: u64,
    banks: u64,
    /// That of the blocks that it then takes.
    pub price: u64,
}

impl<'a> Spread<'a> {
    /// `words` are those of the banking's width.
    pub fn new(workload: &'a Workload, words: &'a [Word], banking: Banking, habits: Habits) -> Self {
        let cycles = Cycle::all(words, banking, &workload.arms);
        Self { workload, words, banking, cycles, habits }
    }

    fn demands(&self) -> impl Iterator<Item = &Demand> {
        self.cycles.iter().map(|cycle| &cycle.demand)
    }

    /// The replicates that make it stall-free, if any allowed number does.
    pub fn replicates(&self, ports: Ports) -> Option<u64> {
        let mut banks = self.demands().flat_map(Demand::candidates);
        banks.try_fold(1, |most, (_, demand)| Some(ports.replicates(demand)?.max(most)))
    }

    /// Whether it would be stall-free if each loop spread its accesses over its initiation interval.
    pub fn fits_over_intervals(&self, ports: Ports) -> bool {
        self.cycles.iter().all(|cycle| {
            let cycles = u64::from(cycle.words().map(|word| word.when.interval).min().unwrap_or(1));
            let fits = |Counts { loads, stores }| {
                let spread = Counts { loads: loads.div_ceil(cycles), stores: stores.div_ceil(cycles) };
                ports.replicates(spread).is_some()
            };
            cycle.demand.candidates().all(|(_, counts)| fits(counts))
        })
    }

    fn used_banks(&self) -> u64 {
        let filled = self.banking.filled(self.workload.bytes());
        if self.cycles.is_empty() || self.demands().any(|demand| demand.everywhere != Counts::default()) {
            return filled;
        }
        let used: BTreeSet<_> =
            self.demands().flat_map(|demand| demand.extra.range(..filled)).map(|(bank, _)| bank).collect();
        used.len() as u64
    }

    /// An arbitrated memory has one replicate.
    fn rams(&self, geometry: &Geometry, ports: Ports, replicates: Option<u64>) -> Option<Rams> {
        let Banking { width, .. } = self.banking;
        Some(Rams {
            banks: self.used_banks(),
            copies: self.workload.setting.overlap.copies(geometry),
            replicates: replicates.unwrap_or(1),
            is_true_dual: !ports.is_simple,
            has_byte_enables: self.words.iter().any(|word| word.is_store() && word.bytes < width),
            ..Rams::single(self.habits.block, width, self.banking.depth(self.workload.bytes()?))
        })
    }

    pub fn footprint(&self, geometry: &Geometry, ports: Ports) -> Option<Footprint> {
        let replicates = self.replicates(ports);
        let simple_replicates = if replicates.is_some() { self.replicates(ports.simple()) } else { Some(1) };
        let rams = Rams { simple_replicates, ..self.rams(geometry, ports, replicates)? };
        Some(Footprint::new(rams, geometry, self.workload.setting.overlap))
    }

    /// `None` unless it is stall-free, with replicates that the chip has room for.
    pub fn cost(&self, geometry: &Geometry, ports: Ports) -> Option<Cost> {
        let (replicates, banks) = (self.replicates(ports)?, self.banking.banks);
        let rams = self.rams(geometry, ports, Some(replicates));
        let size =
            rams.map_or(replicates * banks, |rams| Rams { has_byte_enables: false, ..rams }.m20ks(geometry));
        let price = rams.map_or(size, |rams| rams.blocks(geometry).price());
        let has_room = replicates == 1 || size <= self.habits.room;
        has_room.then_some(Cost { size, replicates, pump: ports.pump, banks, price })
    }

    pub fn build(&self, geometry: &Geometry, ports: Ports) -> Build {
        Build {
            banking: self.banking,
            used_banks: self.used_banks(),
            depth: self.workload.bytes().map(|bytes| geometry.built_depth(self.banking.depth(bytes))),
            element: self.workload.setting.shape.as_ref().map(|shape| shape.element),
            ports,
            replicates: self.replicates(ports).unwrap_or(1),
            copies: self.workload.setting.overlap.copies(geometry),
            words: demand::peak(self.words, &self.workload.arms),
            runs: self.runs(ports),
            worst: self.worst_cycle(ports),
        }
    }

    /// Past the limit of mapped banks, neighbours are grouped, and a group shows its busiest.
    fn runs(&self, ports: Ports) -> Vec<BankRun> {
        let group = (self.banking.banks / limits::MAPPED_BANKS).max(1);
        let raise = |run: &mut BankRun, demand: Counts| {
            (run.reads, run.writes) = (run.reads.max(demand.loads), run.writes.max(demand.stores));
            run.pressure = run.pressure.max(ports.pressure(demand));
        };
        let idle =
            BankRun { first: 0, last: self.banking.banks - 1, reads: 0, writes: 0, pressure: Pressure::Fits };
        let (mut any, mut busier) = (idle, BTreeMap::new());
        self.demands().for_each(|demand| raise(&mut any, demand.everywhere));
        for (bank, demand) in self.demands().flat_map(Demand::candidates) {
            if let Some(first) = bank.map(|bank| bank / group * group) {
                raise(
                    busier.entry(first).or_insert(BankRun { first, last: first + group - 1, ..any }),
                    demand,
                );
            }
        }
        let (mut runs, filled) = (Vec::<BankRun>::new(), self.banking.filled(self.workload.bytes()));
        let mut push = |run: BankRun| match runs.last_mut() {
            Some(last) if (BankRun { first: last.first, last: last.last, ..run }) == *last => {
                last.last = run.last
            }
            _ => runs.push(run),
        };
        let mut next = 0;
        for run in busier.into_values().take_while(|run| run.first < filled) {
            if next < run.first {
                push(BankRun { first: next, last: run.first - 1, ..any });
            }
            next = run.last + 1;
            push(run);
        }
        if next < filled {
            push(BankRun { first: next, last: filled - 1, ..any });
        }
        if next.max(filled) < self.banking.banks {
            push(BankRun { first: next.max(filled), ..idle });
        }
        runs
    }

    fn worst_cycle(&self, ports: Ports) -> Option<WorstCycle> {
        let banks = (self.cycles.iter())
            .flat_map(|cycle| cycle.demand.candidates().map(move |(bank, demand)| (cycle, bank, demand)));
        let strain =
            |demand: Counts| (ports.replicates(demand).unwrap_or(u64::MAX), demand.loads + demand.stores);
        let (cycle, bank, demand) = banks.min_by_key(|&(_, _, demand)| std::cmp::Reverse(strain(demand)))?;
        let meets = |word: &&Word| bank.is_none_or(|bank| Pattern::of(word, self.banking).allows(bank));
        let origins = cycle.words().filter(meets).map(|word| word.origin).collect();
        let bank = bank.or((self.banking.banks == 1).then_some(0));
        Some(WorstCycle { bank, demand, origins })
    }
}
