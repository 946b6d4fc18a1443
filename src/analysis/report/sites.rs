//! Counts the sites of a memory: in all, for each bank, and for each source line.

use super::banks::{BankSet, Banking};
use super::trace::{Access, Hit, Site, Span};
use crate::source::{Location, Module, Signature};
use serde::Serialize;

const NEIGHBOURS: usize = 4;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
pub struct Counts {
    pub loads: u64,
    pub stores: u64,
}

impl Counts {
    fn of(site: Site) -> Self {
        Self { loads: (site.access == Access::Load).into(), stores: (site.access == Access::Store).into() }
    }

    fn add(&mut self, other: Self) {
        self.loads += other.loads;
        self.stores += other.stores;
    }

    pub fn sum(lines: &[Line]) -> Self {
        let mut sum = Self::default();
        lines.iter().for_each(|line| sum.add(line.counts));
        sum
    }
}

/// The sites on one line of one function that may touch the same banks.
#[derive(Debug, Clone)]
pub struct Line {
    pub function: Option<Signature>,
    pub location: Option<Location>,
    pub banks: Option<BankSet>,
    pub counts: Counts,
}

pub struct Sites {
    pub counts: Counts,
    pub lines: Vec<Line>,
    pub banks: Option<Vec<Counts>>,
}

/// `sites` are in module order.
pub fn lines(module: &Module, sites: impl Iterator<Item = (Site, Option<BankSet>)>) -> Vec<Line> {
    let mut sites = sites.peekable();
    let mut lines = Vec::new();
    while let Some(function) = sites.peek().and_then(|(site, _)| module.function_index(site.at)) {
        let function = &module.functions()[function];
        let own = std::iter::from_fn(|| sites.next_if(|(site, _)| site.at < function.end));
        // Sites that are alike are often neighbours, and the sort need not see those.
        let mut alike = Vec::<(_, Counts)>::new();
        for (site, banks) in own {
            let key = (module.line_in(function, site.at), banks);
            match alike.iter_mut().rev().take(NEIGHBOURS).find(|(known, _)| *known == key) {
                Some((_, counts)) => counts.add(Counts::of(site)),
                None => alike.push((key, Counts::of(site))),
            }
        }
        alike.sort_by(|a, b| a.0.cmp(&b.0));
        alike.dedup_by(|later, first| (later.0 == first.0).then(|| first.1.add(later.1)).is_some());
        lines.extend(alike.into_iter().map(|((location, banks), counts)| Line {
            function: module.function_name(function).cloned(),
            location,
            banks,
            counts,
        }));
    }
    lines
}

/// `hits` are in module order, and `unresolved` more sites may touch any bank.
pub fn count(module: &Module, hits: &[&Hit], banking: Option<Banking>, unresolved: Counts) -> Sites {
    let sites = hits.chunk_by(|a, b| a.site == b.site).map(|contexts| {
        (contexts[0].site, banking.map(|banking| banking.touched(contexts.iter().map(|hit| hit.span))))
    });
    let lines = lines(module, sites);
    let banks = banking.map(|banking| {
        let mut banks = vec![Counts::default(); banking.banks as usize];
        let anywhere = banking.touched([Span::ANYWHERE].into_iter());
        let traced = lines.iter().filter_map(|line| Some((line.banks.as_ref()?, line.counts)));
        for (set, counts) in traced.chain([(&anywhere, unresolved)]) {
            set.iter().for_each(|bank| banks[bank].add(counts));
        }
        banks
    });
    let mut counts = Counts::sum(&lines);
    counts.add(unresolved);
    Sites { counts, lines, banks }
}
