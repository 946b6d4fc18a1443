//! Follows every pointer of a kernel to the variables and offsets that it may reach.
//!
//! The code is run on sets of values, in the order it is written and ignoring branches, until a pass
//! learns nothing new. Each call gets a frame of its own, as if inlined, while a budget lasts.

mod accesses;
mod chains;
mod evaluate;
mod frames;
mod heap;
mod value;

pub use accesses::{Access, Hit, Site};
pub use heap::Span;

use super::catalog::Catalog;
use crate::limits::report as limits;
use crate::source::Module;
use crate::source::place::Place;
use crate::words::{Id, Offset};
use frames::Frames;
use heap::Heap;
use rustc_hash::{FxHashMap, FxHashSet};
use value::Value;

/// What one kernel does with memory.
#[derive(Default)]
pub struct Trace {
    /// The variables that it declares or names, and the members that it enters.
    pub places: FxHashSet<Place>,
    /// The places that an unresolved site may touch.
    pub escaped: FxHashSet<Place>,
    pub hits: Vec<Hit>,
    pub unresolved: Vec<Site>,
}

struct Tracer<'a> {
    module: &'a Module<'a>,
    catalog: &'a Catalog<'a>,
    frames: Frames,
    heap: Heap,
    /// The values of global variables and constant expressions.
    globals: FxHashMap<Id, Value>,
    /// Functions that may be called through a pointer.
    address_taken: Vec<usize>,
    pass: u32,
    /// The instruction that is being run.
    position: Offset,
    /// Whether this pass has used a value that then changed.
    is_stale: bool,
    trace: Trace,
    /// Sites with an untraced pointer whose type keeps it away from locals.
    unresolved_global: Vec<Site>,
}

/// Traces `functions`, which the host enters at `entries`.
pub fn trace(catalog: &Catalog, entries: &[usize], functions: &[usize]) -> Trace {
    let module = catalog.module;
    let mut tracer = Tracer {
        module,
        catalog,
        frames: Frames::new(module, functions),
        heap: Heap::default(),
        globals: FxHashMap::default(),
        address_taken: Vec::new(),
        pass: 0,
        position: Offset::default(),
        is_stale: false,
        trace: Trace::default(),
        unresolved_global: Vec::new(),
    };
    let mut roots: Vec<_> = entries.iter().map(|&entry| tracer.enter_from_host(entry)).collect();
    roots.iter().for_each(|&root| tracer.run(root));
    tracer.run_indirect(functions, &mut roots);
    while !tracer.end_pass() && !tracer.has_given_up() {
        tracer.begin_pass();
        roots.iter().for_each(|&root| tracer.run(root));
    }
    tracer.finish()
}

impl Tracer<'_> {
    /// Runs the functions that no traced call leads to, such as tasks, on unknown arguments.
    fn run_indirect(&mut self, functions: &[usize], roots: &mut Vec<usize>) {
        let (mut rest, mut started) = (functions.iter().copied(), FxHashSet::default());
        while let Some(function) =
            self.address_taken.pop().or_else(|| rest.find(|&f| !self.frames.has_one_for(f)))
        {
            if started.insert(function) && !self.is_fill(function) {
                let root = self.enter(function, |_, _| Value::UNKNOWN);
                roots.push(root);
                self.run(root);
            }
        }
    }

    fn begin_pass(&mut self) {
        self.pass += 1;
        self.is_stale = false;
        self.trace.hits.clear();
        self.trace.unresolved.clear();
        self.unresolved_global.clear();
    }

    /// Says whether another pass would learn nothing.
    fn end_pass(&mut self) -> bool {
        self.heap.settle() && !self.is_stale
    }

    fn widens(&self) -> bool {
        self.pass >= limits::EXACT_PASSES
    }

    fn has_given_up(&self) -> bool {
        self.pass >= limits::PASSES
    }

    /// A value that came through memory, a call or a loop, which the last pass cannot vouch for.
    fn if_trusted(&self, value: Option<Value>) -> Value {
        value.filter(|_| !self.has_given_up()).unwrap_or(Value::UNKNOWN)
    }

    fn finish(mut self) -> Trace {
        let has_given_up = self.has_given_up();
        let mut global_has_escaped = false;
        for object in &self.heap.objects {
            if object.may_be_memory {
                self.trace.places.insert(object.place);
            }
            if object.has_escaped || has_given_up {
                self.trace.escaped.insert(object.place);
                global_has_escaped |= object.is_shared;
            }
        }
        self.trace.escaped.extend(self.heap.escaped_members);
        if global_has_escaped {
            self.trace.unresolved.append(&mut self.unresolved_global);
        }
        self.trace.unresolved.sort_unstable();
        self.trace.unresolved.dedup();
        self.trace
    }
}
