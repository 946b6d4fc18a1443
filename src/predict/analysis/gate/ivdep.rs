//! Words the `ivdep`s that are provably false. Only the kernels that reach an `ivdep` are run.

use super::focus::Focus;
use super::loop_names::LoopNames;
use crate::escape::printable;
use crate::predict::analysis::Analysis;
use crate::predict::analysis::report::rows::{Rows, Shared};
use crate::predict::dependence::false_ivdep::{self, Distance, Violation};
use crate::predict::graph::Graph;
use crate::predict::graph::access::Access;
use crate::predict::graph::node::{Operation, Target};
use crate::translate::check::finding::Finding;
use crate::translate::check::speed::FALSE_IVDEP;
use crate::translate::controls::read;
use crate::translate::controls::table::Slot;
use crate::translate::source::Module;
use crate::translate::words::Offset;
use spirv::LoopControl;
use std::collections::BTreeSet;

/// Their positions. The index has the loops' markers, so a module with no `ivdep` costs no pass over its code.
pub fn functions_with_one(module: &Module) -> Vec<usize> {
    let bits = [
        LoopControl::DEPENDENCY_INFINITE,
        LoopControl::DEPENDENCY_LENGTH,
        LoopControl::DEPENDENCY_ARRAY_ALTERA,
    ];
    let promises = |&&at: &&Offset| {
        let stored = read::stored_in(module.instruction(at)).unwrap_or_default();
        bits.iter().any(|bit| stored.contains_key(&Slot::Bit(bit.bits())))
    };
    module.index.loop_markers.iter().filter(promises).filter_map(|&at| module.function_index(at)).collect()
}

/// One for each loop of the source and each way in which it is wrong.
pub fn findings(analysis: &Analysis, focus: &Focus, functions: &[usize]) -> Vec<Finding> {
    if functions.is_empty() {
        return Vec::new();
    }
    let (calls, leads_to_one) = (analysis.calls, analysis.calls.leading_to(functions.iter().copied()));
    let entries = calls.kernels.iter().map(|kernel| kernel.function).chain(calls.unreached_entries());
    let entries: Vec<_> = entries.filter(|&entry| leads_to_one[entry] && focus.reaches(entry)).collect();
    let broken: BTreeSet<_> =
        analysis.map(&entries, |&entry| broken_in(analysis, entry)).into_iter().flatten().collect();
    let names = LoopNames::of(analysis, broken.iter().map(|&(header, _)| header));
    broken.iter().map(|(header, message)| names.finding(&FALSE_IVDEP, *header).saying(message)).collect()
}

/// The header of each loop, and what is wrong with it.
fn broken_in(analysis: &Analysis, entry: usize) -> Vec<(Offset, String)> {
    let graph = analysis.graph(&[entry]);
    let rows = Rows::of(analysis, &graph, &Shared::default());
    let (rows, listed) = analysis.listed(&graph, &rows.all);
    let violations = false_ivdep::violations(&analysis.built_kernel(&graph, &rows, &listed));
    let worded =
        |it: &Violation| (graph.loops[it.promiser as usize].header, message(analysis.module, &graph, it));
    violations.iter().map(worded).collect()
}

fn message(module: &Module, graph: &Graph, violation: &Violation) -> String {
    let promise = match violation.safe_length {
        Some(length) => format!("no dependence within {length} iterations"),
        None => "no dependence".to_owned(),
    };
    let line = |access: &Access| {
        let site = module.users_site(access.site.at, graph.calls.around(access.call));
        module.users_line(site).map(|at| format!("line {}", at.line()))
    };
    let (loader, storer) = (line(violation.load), line(violation.store));
    let (loader, storer) =
        (loader.as_deref().unwrap_or("an iteration"), storer.as_deref().unwrap_or("another"));
    let memory = memory_name(module, graph, violation.load);
    let (most, distance) = match violation.distance {
        Distance::Exactly(distance) => ("", distance),
        Distance::AtMost(distance) => ("at most ", distance),
    };
    let iterations = if distance == 1 { "iteration" } else { "iterations" };
    let runs = if violation.needs_long_run { ", in any run that is longer than that" } else { "" };
    format!(
        "its `ivdep` promises {promise}, but {loader} loads from {memory} what {storer} stored {most}{distance} {iterations} before{runs}"
    )
}

fn memory_name(module: &Module, graph: &Graph, access: &Access) -> String {
    let name = match graph.nodes[access.node].operation {
        Operation::Access(_, Target::Memory(instance)) => {
            module.variable_name(graph.instances[instance as usize].variable)
        }
        Operation::Access(_, Target::Buffer(buffer)) => {
            module.argument_name(graph.buffers[buffer as usize].parameter)
        }
        _ => None,
    };
    name.map_or("a memory".to_owned(), |name| format!("`{}`", printable(&*name)))
}
