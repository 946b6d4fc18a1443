//! Counts the sites of a memory: in all, for each bank, and for each source line.

use crate::predict::banking::banks::{BankMap, BankSet, Span};
use crate::predict::banking::demand::Counts;
use crate::predict::graph::trace::{Access, Site};
use crate::translate::source::{Location, Module, Signature};

const NEIGHBOURS: usize = 4;

/// The sites on one line of one function that may touch the same banks.
#[derive(Debug, Clone)]
pub struct Line {
    pub function: Option<Signature>,
    pub location: Option<Location>,
    pub banks: Option<BankSet>,
    pub counts: Counts,
}

pub fn total(lines: &[Line]) -> Counts {
    lines.iter().fold(Counts::default(), |sum, line| sum.plus(line.counts))
}

#[derive(Debug, Clone)]
pub struct Sites {
    /// In module order.
    pub all: Vec<Site>,
    pub counts: Counts,
    /// The share of `counts` that is there only because the address of the memory escapes.
    pub unresolved: Counts,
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
                Some((_, counts)) => *counts = counts.plus(Counts::of(site.direction, 1)),
                None => alike.push((key, Counts::of(site.direction, 1))),
            }
        }
        alike.sort_by(|a, b| a.0.cmp(&b.0));
        alike
            .dedup_by(|later, first| (later.0 == first.0).then(|| first.1 = first.1.plus(later.1)).is_some());
        lines.extend(alike.into_iter().map(|((location, banks), counts)| Line {
            function: module.function_name(function).cloned(),
            location,
            banks,
            counts,
        }));
    }
    lines
}

/// `unresolved` are the sites that may touch any bank, and are listed with the kernel.
pub fn count<'a>(
    module: &Module,
    accesses: impl Iterator<Item = &'a Access>,
    map: Option<BankMap>,
    unresolved: &[Site],
) -> Sites {
    let span = |access: &Access| {
        access.size.map_or(Span::ANYWHERE, |size| Span { offset: access.address.number, size })
    };
    let traced = accesses.filter(|access| unresolved.binary_search(&access.site).is_err());
    let mut hits: Vec<_> = traced.map(|access| (access.site, span(access))).collect();
    hits.sort_by_key(|&(site, _)| site);
    hits.dedup();
    let by_site = || hits.chunk_by(|(a, _), (b, _)| a == b);
    let touched =
        by_site().map(|run| (run[0].0, map.map(|map| map.touched(run.iter().map(|&(_, span)| span)))));
    let lines = lines(module, touched);
    let untraced =
        unresolved.iter().fold(Counts::default(), |sum, site| sum.plus(Counts::of(site.direction, 1)));
    let banks = map.map(|map| {
        let mut banks = vec![Counts::default(); map.banks as usize];
        let anywhere = map.touched([Span::ANYWHERE].into_iter());
        let traced = lines.iter().filter_map(|line| Some((line.banks.as_ref()?, line.counts)));
        for (set, counts) in traced.chain([(&anywhere, untraced)]) {
            set.iter().for_each(|bank| banks[bank] = banks[bank].plus(counts));
        }
        banks
    });
    let all = by_site().map(|run| run[0].0).collect();
    Sites { all, counts: total(&lines).plus(untraced), unresolved: untraced, lines, banks }
}
