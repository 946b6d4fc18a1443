//! A memory's bytes as the elements of the source, and as the banks that the report predicts.

use super::heat::{ByteRun, Counts, Heat};
use super::map::{Banking, Elements, MOST_BANKS, Map, Memory};
use crate::predict::design::{self, Report};
use crate::translate::ram::geometry::Role;
use smallvec::SmallVec;
use std::ops::Range;

/// Consecutive elements with equal counts. An element has those of its busiest byte, so padding does not show.
pub struct ElementRun {
    /// Counted through all dimensions.
    pub elements: Range<u64>,
    pub counts: Counts,
}

/// Gives the map's memories what only the report has. The two list them in one order.
pub(super) fn complete(map: &mut Map, report: &Report) {
    // A run adds up a member's counts over the array around it, and that array's index may choose the bank.
    let mut is_repeated = vec![false; map.memories.len()];
    for view in map.objects.iter().flat_map(|object| &object.views) {
        is_repeated[view.memory] |= !view.repeats.is_empty();
    }
    for (kernel, reported) in map.kernels.iter().zip(&report.kernels) {
        for (&position, reported) in kernel.memories.iter().zip(&reported.memories) {
            let memory = &mut map.memories[position];
            memory.elements = memory.elements.take().or_else(|| declared_elements(reported, memory.bytes?));
            if memory.banking.is_none() && !is_repeated[position] {
                memory.predicted_banking = predicted_banking(reported);
            }
        }
    }
    for memory in &mut map.memories {
        let bytes = memory.bytes;
        memory
            .elements
            .take_if(|it| it.dimensions.is_empty() || it.total_bytes().is_none_or(|all| Some(all) != bytes));
    }
}

/// Without the dimensions of the arrays around a member.
fn declared_elements(reported: &design::Memory, bytes: u64) -> Option<Elements> {
    let (element, dimensions) = (reported.declared.element_bytes?, reported.dimensions()?);
    let mut inner_bytes = element;
    let inner = dimensions.iter().rev().take_while(|&&length| {
        inner_bytes = inner_bytes.saturating_mul(length);
        inner_bytes <= bytes
    });
    Some(Elements { bytes: element, dimensions: dimensions[dimensions.len() - inner.count()..].into() })
}

fn predicted_banking(reported: &design::Memory) -> Option<Banking> {
    let system = &reported.system;
    let (Some(blocks), None) = (&system.blocks, system.split_into) else { return None };
    let banks = system.banks.filter(|banks| (1..=MOST_BANKS).contains(banks))?;
    let shift = match blocks.address_bits.iter().flatten().find(|field| field.role == Role::Bank) {
        Some(field) if field.low < u64::BITS => field.low,
        None if banks == 1 => 0,
        _ => return None,
    };
    let sizes = reported.declared.element_bytes.zip(blocks.element_bytes);
    let padding = sizes.filter(|&(own, padded)| (1..padded).contains(&own)).map(<[u64; 2]>::from);
    Some(Banking { banks, shift, padding })
}

impl Elements {
    /// `None` if that is none, or too many to count.
    fn total_bytes(&self) -> Option<u64> {
        let total = self.dimensions.iter().try_fold(self.bytes, |bytes, &length| bytes.checked_mul(length));
        total.filter(|&total| total > 0)
    }

    /// Those of the element at this place. Out of bounds, it is the first subscript that is too high or too low.
    pub fn subscripts(&self, mut element: i128) -> SmallVec<[i128; 2]> {
        let mut subscripts = SmallVec::new();
        for &length in self.dimensions.iter().skip(1).rev() {
            subscripts.push(element.rem_euclid(length.into()));
            element = element.div_euclid(length.into());
        }
        subscripts.push(element);
        subscripts.reverse();
        subscripts
    }

    pub fn subscripts_at(&self, offset: i64) -> SmallVec<[i128; 2]> {
        self.subscripts(i128::from(offset).div_euclid(self.bytes.into()))
    }
}

impl Heat {
    /// Like [`Heat::byte_runs`], by elements. Empty for a memory that is no array.
    pub fn element_runs(&self, memory: &Memory) -> Vec<ElementRun> {
        let Some(size) = memory.elements.as_ref().map(|elements| elements.bytes) else { return Vec::new() };
        let mut runs = Vec::<ElementRun>::new();
        for ByteRun { bytes, counts } in self.byte_runs(memory) {
            let mut elements = bytes.start / size..bytes.end.div_ceil(size);
            // The run before may end inside this one's first element.
            if let Some(last) = runs.last_mut().filter(|last| last.elements.end > elements.start) {
                let Counts { loads, stores } = last.counts;
                let most = Counts { loads: loads.max(counts.loads), stores: stores.max(counts.stores) };
                last.elements.end -= 1;
                runs.pop_if(|last| last.elements.is_empty());
                extend(&mut runs, elements.start..elements.start + 1, most);
                elements.start += 1;
            }
            extend(&mut runs, elements, counts);
        }
        runs
    }
}

fn extend(runs: &mut Vec<ElementRun>, elements: Range<u64>, counts: Counts) {
    match runs.last_mut() {
        _ if elements.is_empty() => {}
        Some(last) if last.counts == counts && last.elements.end == elements.start => {
            last.elements.end = elements.end
        }
        _ => runs.push(ElementRun { elements, counts }),
    }
}

/// The first of the runs with most accesses, if any has one.
pub fn hottest(runs: &[ElementRun]) -> Option<&ElementRun> {
    runs.iter().rev().filter(|run| run.counts.total() > 0).max_by_key(|run| run.counts.total())
}
