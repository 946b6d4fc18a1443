//! Counts the sites of a memory: in all, for each bank, and for each source line.

use super::rows::Row;
use crate::predict::banking::banks::{BankMap, BankSet, Span};
use crate::predict::banking::demand::Counts;
use crate::predict::design::memory::Line;
use crate::predict::graph::Graph;
use crate::predict::graph::access::{Access, Site};
use crate::translate::source::{Module, Signature};
use crate::translate::words::Offset;

/// Sites that are alike are often this near each other, and the sort need not see those.
const NEIGHBOURS: usize = 4;

pub struct Sites {
    /// In module order.
    pub all: Vec<Site>,
    pub counts: Counts,
    /// The share of `counts` that is there only because the address of the memory escapes.
    pub unresolved: Counts,
    pub lines: Vec<Line>,
    pub banks: Option<Vec<Counts>>,
}

/// The instruction whose line an access is shown at. That is its own, unless it is in a library: the stores
/// in `std::swap(a[i], a[j])` belong to the user's call, and not to a line of `move.h`.
pub fn shown_at(module: &Module, graph: &Graph, access: &Access) -> Offset {
    module.users_site(access.site.at, graph.calls.around(access.call))
}

/// Adds up the counts of equal keys, and sorts by those.
pub fn summed<K: Ord>(mut counted: Vec<(K, Counts)>) -> Vec<(K, Counts)> {
    counted.sort_by(|(a, _), (b, _)| a.cmp(b));
    counted.dedup_by(|(later, more), (first, counts)| {
        if later == first {
            *counts = counts.plus(*more);
        }
        later == first
    });
    counted
}

/// `sites` are in module order. `add` gets each line, and the banks that it has as runs.
fn each_line(
    module: &Module,
    sites: impl Iterator<Item = (Site, Option<BankSet>)>,
    mut add: impl FnMut(Line, Option<&BankSet>),
) {
    let mut sites = sites.peekable();
    while let Some(function) = sites.peek().and_then(|(site, _)| module.function_index(site.at)) {
        let function = &module.functions()[function];
        let mut alike = Vec::<(_, Counts)>::new();
        while let Some((site, banks)) = sites.next_if(|(site, _)| site.at < function.end) {
            let key = (module.users_line(site.at), banks);
            match alike.iter_mut().rev().take(NEIGHBOURS).find(|(known, _)| *known == key) {
                Some((_, counts)) => *counts = counts.plus(Counts::of(site.direction, 1)),
                None => alike.push((key, Counts::of(site.direction, 1))),
            }
        }
        for ((location, banks), counts) in summed(alike) {
            let function = Some(module.function_name(function).cloned());
            add(
                Line { function, location, counts, banks: banks.as_ref().map(BankSet::runs) },
                banks.as_ref(),
            );
        }
    }
}

/// The lines of a kernel's unresolved sites.
pub fn unresolved_lines(module: &Module, sites: &[Site]) -> Vec<Line> {
    let mut lines = Vec::new();
    each_line(module, sites.iter().map(|&site| (site, None)), |line, _| lines.push(line));
    lines
}

impl Sites {
    /// If its address escapes, `unresolved` may touch any bank, and are listed with the kernel. `home` declares the memory.
    pub fn of(
        module: &Module,
        row: &Row,
        map: Option<BankMap>,
        unresolved: &[Site],
        home: Option<&Signature>,
    ) -> Self {
        let has_escaped = row.instances.iter().any(|built| built.has_escaped);
        let unresolved = if has_escaped { unresolved } else { &[] };
        let mut hits = Vec::new();
        for built in &row.instances {
            hits.reserve(built.share.accesses.len());
            for access in built.share.accesses.iter().filter(|it| unresolved.binary_search(&it.site).is_err())
            {
                let span =
                    access.size.map_or(Span::ANYWHERE, |size| Span { offset: access.address.number, size });
                hits.push(Hit { site: access.site, shown_at: shown_at(module, built.graph, access), span });
            }
        }
        hits.sort_by_key(Hit::key);
        hits.dedup();
        let by_site = || hits.chunk_by(|a, b| a.key() == b.key());
        let touched = by_site().map(|hits| {
            let banks = map.map(|map| map.touched(hits.iter().map(|hit| hit.span)));
            (Site { at: hits[0].shown_at, ..hits[0].site }, banks)
        });

        let untraced = unresolved.iter().map(|site| Counts::of(site.direction, 1));
        let unresolved = untraced.fold(Counts::default(), Counts::plus);
        let (mut counts, mut lines) = (unresolved, Vec::new());
        let mut banks = map.map(|map| in_every_bank(map, unresolved));
        each_line(module, touched, |mut line, touched| {
            if let Some((banks, touched)) = banks.as_mut().zip(touched) {
                touched.iter().for_each(|bank| banks[bank] = banks[bank].plus(line.counts));
            }
            counts = counts.plus(line.counts);
            line.function.take_if(|function| function.as_ref() == home);
            lines.push(line);
        });
        lines.shrink_to_fit();
        let mut all: Vec<_> = by_site().map(|hits| hits[0].site).collect();
        all.sort_unstable();
        all.dedup();
        Self { all, counts, unresolved, lines, banks }
    }
}

#[derive(PartialEq)]
struct Hit {
    site: Site,
    shown_at: Offset,
    span: Span,
}

impl Hit {
    /// An instruction of a library is a site for each call that the user's code makes.
    fn key(&self) -> (Offset, Site) {
        (self.shown_at, self.site)
    }
}

fn in_every_bank(map: BankMap, counts: Counts) -> Vec<Counts> {
    let mut banks = vec![Counts::default(); map.banks as usize];
    if counts != Counts::default() {
        map.touched([Span::ANYWHERE].into_iter()).iter().for_each(|bank| banks[bank] = counts);
    }
    banks
}
