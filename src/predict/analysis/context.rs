//! What the questions about one module share. Each thing is worked out once, when it is first asked for.

use super::report::catalog::{Catalog, Holds};
use super::report::declaration::Declarations;
use crate::parallel;
use crate::predict::device::family::DeviceFamily;
use crate::predict::graph::Graph;
use crate::predict::unfold::{Factors, Functions, Memories, Program};
use crate::translate::annotation::{Annotated, Annotations};
use crate::translate::check::{self, Finding};
use crate::translate::flow::calls::{self, CallGraph};
use crate::translate::source::Module;
use crate::translate::source::place::Place;
use crate::translate::words::Id;
use std::sync::OnceLock;

/// A question asks for the lazy parts before it shares out its work: they use all cores themselves.
pub struct Analysis<'a> {
    pub module: &'a Module<'a>,
    pub family: DeviceFamily,
    /// The clock of each kernel that asks for none, if that is fixed.
    clock_mhz: Option<u32>,
    pub annotations: &'a Annotations<'a>,
    pub calls: &'a CallGraph<'a>,
    pub catalog: &'a Catalog<'a>,
    pub declarations: Declarations,
    pub targets: &'a [Annotated<'a>],
    program: Program<'a>,
    findings: OnceLock<Vec<Finding>>,
    globals_used: OnceLock<Vec<Vec<Id>>>,
}

impl Analysis<'_> {
    /// The parts borrow from each other, so the analysis lives only while `ask` runs.
    pub fn of<T>(module: &Module, family: DeviceFamily, ask: impl FnOnce(&Analysis) -> T) -> T {
        Self::at_clock(module, family, None, ask)
    }

    pub fn at_clock<T>(
        module: &Module,
        family: DeviceFamily,
        clock_mhz: Option<u32>,
        ask: impl FnOnce(&Analysis) -> T,
    ) -> T {
        let size = module.as_bytes().len();
        let annotations = Annotations::of(module);
        let targets = annotations.targets();
        let survey = || parallel::join(size, || Catalog::new(module, &targets), || CallGraph::of(module));
        let ((catalog, calls), ()) = parallel::join(size, survey, || module.prepare_descriptions());
        ask(&Analysis {
            module,
            family,
            clock_mhz,
            annotations: &annotations,
            calls: &calls,
            catalog: &catalog,
            declarations: Declarations::new(family),
            targets: &targets,
            program: Program::new(module, &calls, &catalog),
            findings: OnceLock::new(),
            globals_used: OnceLock::new(),
        })
    }

    /// The graph of the code that starts at these functions. It is not kept: those of a whole module
    /// would take several times its size.
    pub fn graph(&self, entries: &[usize]) -> Graph {
        self.unrolled(&self.functions(entries), &Factors::default())
    }

    /// The same for code that is decoded already, with other unroll factors.
    pub fn unrolled(&self, code: &Functions, factors: &Factors) -> Graph {
        let mut graph = code.graph(factors);
        graph.attributes.target_mhz = graph.attributes.target_mhz.or(self.clock_mhz);
        graph
    }

    /// The same code, from which graphs with any unroll factors can be built. It is decoded only once.
    pub fn functions(&self, entries: &[usize]) -> Functions<'_> {
        self.program.functions_for(entries)
    }

    /// Those of the rules that need no prediction.
    pub fn findings(&self) -> &[Finding] {
        self.findings.get_or_init(|| check::findings(self.module, self.targets))
    }

    /// For each function, the global variables that its code names.
    pub fn globals_used(&self) -> &[Vec<Id>] {
        self.globals_used.get_or_init(|| calls::globals_used(self.module))
    }

    /// The positions of the kernels that reach any of these functions.
    pub fn kernels_reaching(&self, functions: impl IntoIterator<Item = usize>) -> Vec<usize> {
        let (leads_to_one, kernels) = (self.calls.leading_to(functions), &self.calls.kernels);
        (0..kernels.len()).filter(|&kernel| leads_to_one[kernels[kernel].function]).collect()
    }

    /// Maps jobs that each take about as long as a kernel, side by side if the module is large.
    pub fn map<'i, T: Sync, R: Send>(
        &self,
        items: &'i [T],
        job: impl Fn(&'i T) -> R + Sync + Send,
    ) -> Vec<R> {
        parallel::map_large(self.module.as_bytes().len(), items, job)
    }
}

impl Memories for Catalog<'_> {
    fn may_be_memory(&self, variable: Id) -> bool {
        self.may_be_memory(variable)
    }

    fn has_attributes(&self, variable: Id) -> bool {
        self.has_attributes(Place::Variable(variable))
            || self.module.pointee(variable).and_then(|it| self.holds(it)) == Some(Holds::AnnotatedMember)
    }
}
