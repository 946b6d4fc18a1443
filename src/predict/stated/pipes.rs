//! The pipes and channels of a design.

use super::area::{self, Columns};
use super::node::{Node, number_before};
use crate::predict::design::cost::Pipe;
use crate::translate::source::demangle;
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;

/// Without their writers and readers.
pub fn listed(area: Node, columns: Columns) -> Vec<Pipe> {
    let outside_kernels = area.children().filter(|it| it.kind() != "function").flat_map(Node::descendants);
    let pipe = |entry: Node| {
        let size = entry.details().map(Node::text).find(|text| text.contains(" bits wide by "))?;
        let total = columns.total(entry.get("data"));
        Some(Pipe {
            name: demangle::signature(area::variable(entry).as_bytes()),
            location: entry.place().location(),
            bits: number_before(size, " bits wide"),
            depth: number_before(size, " deep"),
            m20k: total.m20k,
            mlab: total.mlab,
            ..Pipe::default()
        })
    };
    outside_kernels.filter_map(pipe).collect()
}

#[derive(Default)]
struct Ends<'t> {
    writers: BTreeSet<&'t str>,
    readers: BTreeSet<&'t str>,
}

/// Names each pipe's writers and readers, from the viewer of the system. Long names are cut short, and then
/// repeat. But namesakes of one size cost the same, so it does not matter which is taken for which.
pub fn connect(pipes: &mut [Pipe], system: Node) {
    let mut kernels = FxHashMap::default();
    for kernel in system.children().filter(|it| it.is_kernel()) {
        let accesses = kernel.descendants().filter(|it| it.kind() == "inst");
        kernels.extend(accesses.filter_map(|it| Some((it.get("id").id()?, kernel.name()))));
    }
    let mut ends = FxHashMap::<_, Ends>::default();
    for link in system.get("links").items() {
        let (Some(from), Some(to)) = (link.get("from").id(), link.get("to").id()) else { continue };
        ends.entry(to).or_default().writers.extend(kernels.get(&from));
        ends.entry(from).or_default().readers.extend(kernels.get(&to));
    }
    let mut viewed = FxHashMap::<_, Vec<_>>::default();
    for pipe in system.children().rev().filter(|it| matches!(it.kind(), "pipe" | "channel")) {
        let name = demangle::signature(pipe.name().as_bytes());
        let key = (name, pipe.entry("Width").number(), pipe.entry("Depth").number());
        viewed.entry(key).or_default().extend(pipe.get("id").id().and_then(|id| ends.remove(&id)));
    }
    for pipe in pipes {
        if let Some(ends) = viewed.get_mut(&(pipe.name.clone(), pipe.bits, pipe.depth)).and_then(Vec::pop) {
            pipe.writers = ends.writers.into_iter().map(Into::into).collect();
            pipe.readers = ends.readers.into_iter().map(Into::into).collect();
        }
    }
}
