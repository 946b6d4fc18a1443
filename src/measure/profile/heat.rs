//! What one kernel did to one memory: by line, by bank and by address.

use super::map::{Access, Banking, Line, Map, Memory, Site};
use rustc_hash::FxHashMap;
use serde::Serialize;
use std::collections::BTreeMap;
use std::ops::Range;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
pub struct Counts {
    pub loads: u64,
    pub stores: u64,
}

impl Counts {
    pub fn of(access: Access, count: u64) -> Self {
        match access {
            Access::Load => Self { loads: count, stores: 0 },
            Access::Store => Self { loads: 0, stores: count },
        }
    }

    pub fn total(self) -> u64 {
        self.loads.saturating_add(self.stores)
    }

    fn add(&mut self, other: Self) {
        self.loads = self.loads.saturating_add(other.loads);
        self.stores = self.stores.saturating_add(other.stores);
    }
}

#[derive(Debug, Clone, Default)]
pub struct Heat {
    inside: BTreeMap<Site, Inside>,
    outside: BTreeMap<Site, Outside>,
    banks: FxHashMap<u64, Counts>,
    /// The accesses that start and that end at each offset, so that a long one costs no more than a short one.
    edges: FxHashMap<u64, Edge>,
    /// Whether a run has lost counts, of whatever memory.
    pub(super) is_cut_short: bool,
}

#[derive(Debug, Clone, Default)]
struct Inside {
    counts: Counts,
    is_bank_touched: Vec<bool>,
}

#[derive(Debug, Clone, Copy, Default, Serialize)]
pub struct Outside {
    pub count: u64,
    pub lowest_offset: Option<i64>,
    pub highest_offset: Option<i64>,
}

impl Outside {
    fn add(&mut self, other: Self) {
        self.count = self.count.saturating_add(other.count);
        self.lowest_offset = self.lowest_offset.into_iter().chain(other.lowest_offset).min();
        self.highest_offset = self.highest_offset.max(other.highest_offset);
    }
}

#[derive(Debug, Clone, Copy, Default)]
struct Edge {
    starting: Counts,
    ending: Counts,
}

/// The accesses of one line that stayed in bounds.
pub struct LineHeat<'a> {
    pub location: Option<&'a Line>,
    pub counts: Counts,
    /// The first and last bank of each run.
    pub banks: Vec<[usize; 2]>,
}

/// The accesses of one line that did not.
pub struct OutOfBoundsLine<'a> {
    pub location: Option<&'a Line>,
    pub access: Access,
    pub outside: Outside,
}

/// Bytes that were each loaded and stored equally often.
pub struct ByteRun {
    pub bytes: Range<u64>,
    pub counts: Counts,
}

impl Heat {
    /// Counts accesses to `bytes`, which is not empty, once in each bank that they span. Returns how many that is.
    pub fn touch(&mut self, probe: Site, bytes: Range<u64>, counts: Counts, banking: Option<Banking>) -> u64 {
        let inside = self.inside.entry(probe).or_default();
        inside.counts.add(counts);
        self.edges.entry(bytes.start).or_default().starting.add(counts);
        self.edges.entry(bytes.end).or_default().ending.add(counts);
        let Some(banking @ Banking { banks, .. }) = banking else { return 0 };
        let first = banking.stripe(bytes.start);
        let spanned = (banking.stripe(bytes.end - 1) - first).min(banks - 1) + 1;
        inside.is_bank_touched.resize(banks as usize, false);
        for bank in (0..spanned).map(|step| (first % banks + step) % banks) {
            self.banks.entry(bank).or_default().add(counts);
            inside.is_bank_touched[bank as usize] = true;
        }
        spanned
    }

    pub fn miss(&mut self, probe: Site, offset: Option<i64>, count: u64) {
        let outside = Outside { count, lowest_offset: offset, highest_offset: offset };
        self.outside.entry(probe).or_default().add(outside);
    }

    pub fn counts(&self) -> Counts {
        let mut sum = Counts::default();
        self.inside.values().for_each(|inside| sum.add(inside.counts));
        sum
    }

    pub fn out_of_bounds(&self) -> u64 {
        self.outside.values().map(|outside| outside.count).fold(0, u64::saturating_add)
    }

    pub fn banks(&self, banking: Banking) -> Vec<Counts> {
        (0..banking.banks).map(|bank| self.banks.get(&bank).copied().unwrap_or_default()).collect()
    }

    pub fn lines<'a>(&self, map: &'a Map) -> Vec<LineHeat<'a>> {
        let mut lines = BTreeMap::<_, Inside>::new();
        for (&probe, inside) in &self.inside {
            let line = lines.entry(map.line(probe, &map.probes[probe.position].location)).or_default();
            line.counts.add(inside.counts);
            line.is_bank_touched.resize(inside.is_bank_touched.len(), false);
            line.is_bank_touched.iter_mut().zip(&inside.is_bank_touched).for_each(|(any, one)| *any |= one);
        }
        let line = |(location, inside): (_, Inside)| LineHeat {
            location,
            counts: inside.counts,
            banks: runs(&inside.is_bank_touched),
        };
        lines.into_iter().map(line).collect()
    }

    pub fn out_of_bounds_lines<'a>(&self, map: &'a Map) -> Vec<OutOfBoundsLine<'a>> {
        let mut lines = BTreeMap::<_, Outside>::new();
        for (&site, &outside) in &self.outside {
            let probe = &map.probes[site.position];
            lines.entry((map.line(site, &probe.location), probe.access)).or_default().add(outside);
        }
        lines
            .into_iter()
            .map(|((location, access), outside)| OutOfBoundsLine { location, access, outside })
            .collect()
    }

    /// Whether every access was counted. Only then is a byte without a count untouched.
    pub fn is_whole(&self, memory: &Memory) -> bool {
        !self.is_cut_short && memory.unmeasured_sites == 0
    }

    /// The memory in address order, with the runs that are known to be untouched. One of unknown
    /// size ends with its last touched byte.
    pub fn byte_runs(&self, memory: &Memory) -> Vec<ByteRun> {
        let mut edges: Vec<_> = self.edges.iter().map(|(&offset, &edge)| (offset, edge)).collect();
        edges.sort_unstable_by_key(|&(offset, _)| offset);
        edges.extend(memory.bytes.map(|end| (end, Edge::default())));
        let mut runs = Vec::<ByteRun>::new();
        let (mut start, mut counts) = (0, Counts::default());
        for (offset, Edge { starting, ending }) in edges {
            match runs.last_mut() {
                _ if offset == start => {}
                Some(last) if last.counts == counts => last.bytes.end = offset,
                _ => runs.push(ByteRun { bytes: start..offset, counts }),
            }
            start = offset;
            counts.loads = counts.loads.saturating_sub(ending.loads);
            counts.stores = counts.stores.saturating_sub(ending.stores);
            counts.add(starting);
        }
        if !self.is_whole(memory) {
            runs.retain(|run| run.counts != Counts::default());
        }
        runs
    }
}

fn runs(is_set: &[bool]) -> Vec<[usize; 2]> {
    let mut runs = Vec::<[usize; 2]>::new();
    for bank in (0..is_set.len()).filter(|&bank| is_set[bank]) {
        match runs.last_mut() {
            Some([_, last]) if *last + 1 == bank => *last = bank,
            _ => runs.push([bank, bank]),
        }
    }
    runs
}
