//! Which memory each access reaches, at what address, and together with which others.
//!
//! A kernel is run on symbols instead of numbers. Constants are computed, so unrolled loops and
//! template unrollers unfold as they do in the back end. Both arms of any other branch are run and
//! then joined, and a rolled loop is run once, for any iteration.
//!
//! | Files | Job |
//! |---|---|
//! | `number`, `symbols`, `sums`, `address`, `value`, `state` | What is known of values, and of locals |
//! | `code`, `decode`, `program` | Functions, in the form in which they are run |
//! | `machine`, `execute`, `contents`, `reading`, `record` | Single steps |
//! | `run`, `paths`, `join` | Branches and calls |
//! | `repeat`, `fixpoint`, `variation`, `trips` | Loops |
//! | `kernel`, `trace` | A whole run, and its result |

mod code;
mod contents;
mod decode;
mod execute;
mod fixpoint;
mod join;
mod kernel;
mod machine;
mod paths;
mod program;
mod reading;
mod record;
mod repeat;
mod run;
mod state;
mod sums;
mod symbols;
mod trips;
mod types;
mod value;
mod variation;

pub use program::{Program, Purpose};

use crate::translate::flow::calls::CallGraph;
use crate::translate::source::Module;
use crate::translate::words::Offset;
use rustc_hash::FxHashMap;

/// By the label of its header, how often each loop runs, where that is one constant for all its callers.
pub fn trip_counts(module: &Module) -> FxHashMap<Offset, u64> {
    let graph = CallGraph::of(module);
    let program = Program::new(module, &graph, Purpose::Trips, &|_| false);
    let entries = graph.kernels.iter().map(|kernel| kernel.function).chain(graph.unreached_entries());
    let entries: Vec<_> = entries.collect();
    let each =
        crate::parallel::map_large(module.as_bytes().len(), &entries, |&entry| program.trace(&[entry]).trips);
    let mut agreed = FxHashMap::<Offset, Option<u64>>::default();
    for (label, trips) in each.into_iter().flatten() {
        if *agreed.entry(label).or_insert(trips) != trips {
            agreed.insert(label, None);
        }
    }
    agreed.into_iter().filter_map(|(label, trips)| Some((label, trips?))).collect()
}
