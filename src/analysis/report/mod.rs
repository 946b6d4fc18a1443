//! `report`: each kernel's on-chip memories, their geometry, and the sites that touch each bank.

pub mod banks;
pub mod catalog;
pub mod estimate;
pub mod geometry;
mod members;
pub mod memories;
mod number;
pub mod ports;
pub mod sites;
pub mod trace;
pub mod tree;

use super::check::{self, Finding};
use crate::annotation::Annotations;
use crate::error::{Error, error};
use crate::escape::printable;
use crate::flow::calls::{self, CallGraph};
use crate::parallel;
use crate::select::pattern::Pattern;
use crate::source::place::{Place, Storage};
use crate::source::{Module, demangle};
use catalog::Catalog;
use geometry::Merge;
use memories::{Inventory, Memory};
use rustc_hash::{FxHashMap, FxHashSet};
use sites::Line;
use std::collections::BTreeMap;
use tree::{AnnotatedFunction, Call, Calls};

/// Choices for [`Module::report`].
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ReportOptions {
    /// Report only on the kernels whose name matches this glob.
    pub kernel: Option<String>,
}

/// What [`Module::report`] found in one module. [`Report::write`] shows it.
#[derive(Debug, Clone)]
pub struct Report {
    pub(crate) source: String,
    pub(crate) module_bytes: usize,
    pub(crate) kernels: Vec<Kernel>,
    /// What no kernel reaches; `None` if kernels were selected.
    pub(crate) unreached: Option<Kernel>,
    findings: FxHashMap<Place, Vec<Finding>>,
    unmatched: Option<Error>,
}

#[derive(Debug, Clone)]
pub struct Kernel {
    /// `None` for the code that no kernel reaches.
    pub name: Option<String>,
    pub functions: Vec<AnnotatedFunction>,
    pub call_tree: Vec<Call>,
    pub memories: Vec<Memory>,
    pub bytes: u64,
    pub unresolved: Vec<Line>,
    pub merge_groups: BTreeMap<Merge, Vec<u32>>,
}

impl Module<'_> {
    /// Finds each kernel's on-chip memories, their bank geometry and the sites that may touch each
    /// bank. `docs/report.md` has the method and its limits.
    ///
    /// ```
    /// use spirv_annotate::{Format, Module, Report, ReportOptions};
    ///
    /// let bytes = std::fs::read("fixtures/compiled/histogram.hw.spv")?;
    /// let mut options = ReportOptions::default();
    /// options.kernel = Some("Count".into());
    /// let report = Module::parse("histogram.hw.spv", &bytes)?.report(&options);
    /// assert!(report.unmatched().is_none());
    ///
    /// let mut text = Vec::new();
    /// Report::write(&[report], Format::Text, &mut text)?;
    /// assert!(String::from_utf8(text)?.contains("bins"));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn report(&self, options: &ReportOptions) -> Report {
        let size = self.as_bytes().len();
        let annotations = Annotations::of(self);
        let targets = annotations.targets();
        let survey = || parallel::join(size, || Catalog::new(self, &targets), || CallGraph::of(self));
        let check = || {
            self.prepare_descriptions();
            check::findings(self, &targets)
        };
        let ((catalog, graph), all_findings) = parallel::join(size, survey, check);
        drop(targets);
        drop(annotations);
        let calls = Calls::new(&catalog, graph);
        let selected = match &options.kernel {
            Some(glob) => calls.graph.kernels_matching(&Pattern::new(glob)),
            None => Ok(calls.graph.kernels.iter().collect()),
        };
        let kernels = parallel::map_large(size, selected.as_deref().unwrap_or_default(), |entry| {
            kernel(&catalog, &calls, entry)
        });
        let mut findings = FxHashMap::<_, Vec<_>>::default();
        for finding in all_findings {
            findings.entry(finding.place).or_default().push(finding);
        }
        Report {
            source: self.source().to_owned(),
            module_bytes: size,
            unreached: options.kernel.is_none().then(|| unreached(&catalog, &calls, &kernels)),
            kernels,
            findings,
            unmatched: selected
                .err()
                .map(|message| error!(NoMatch, "{}: {message}", printable(self.source()))),
        }
    }
}

impl Report {
    /// Why the report is empty, if [`ReportOptions::kernel`] matches no kernel. That is no failure
    /// in itself, since the kernel may be in another of a program's modules.
    pub fn unmatched(&self) -> Option<&Error> {
        self.unmatched.as_ref()
    }

    pub(crate) fn findings_on(&self, place: Place) -> &[Finding] {
        self.findings.get(&place).map_or(&[], Vec::as_slice)
    }
}

fn kernel(catalog: &Catalog, calls: &Calls, entry: &calls::Kernel) -> Kernel {
    let (functions, call_tree) = calls.walk(&[entry.function], |_| true);
    let inventory =
        memories::inventory(catalog, trace::trace(catalog, &[entry.function], &functions), |_| true);
    Kernel::new(Some(demangle::signature(entry.symbol)), calls.annotated(&functions), call_tree, inventory)
}

/// Treats the functions that no kernel calls as one more kernel, and gives it the unused globals.
fn unreached(catalog: &Catalog, calls: &Calls, kernels: &[Kernel]) -> Kernel {
    let (module, graph) = (catalog.module, &calls.graph);
    let is_reached = graph.reached_by_kernels();
    let functions: Vec<_> = (0..is_reached.len()).filter(|&function| !is_reached[function]).collect();
    let called: FxHashSet<_> = functions.iter().flat_map(|&function| graph.callees(function)).collect();
    let entries: Vec<_> = functions.iter().copied().filter(|function| !called.contains(function)).collect();

    let mut trace = trace::trace(catalog, &entries, &functions);
    trace
        .places
        .extend(module.variables_of(None).filter(|&id| catalog.may_be_memory(id)).map(Place::Variable));
    trace
        .unresolved
        .retain(|site| module.function_index(site.at).is_some_and(|function| !is_reached[function]));
    let is_reached_local = |place| match place {
        Place::Variable(id) => module.function_index_of(id).is_some_and(|function| is_reached[function]),
        _ => false,
    };
    let listed = kernels.iter().flat_map(|kernel| &kernel.memories);
    let shared = listed.filter(|memory| memory.storage != Some(Storage::Local));
    let shared: FxHashSet<_> = shared.map(|memory| memory.place).collect();
    let inventory =
        memories::inventory(catalog, trace, |place| !is_reached_local(place) && !shared.contains(&place));
    let call_tree = calls.walk(&[&entries[..], &functions[..]].concat(), |function| !is_reached[function]).1;
    Kernel::new(None, calls.annotated(&functions), call_tree, inventory)
}

impl Kernel {
    fn new(
        name: Option<String>,
        functions: Vec<AnnotatedFunction>,
        call_tree: Vec<Call>,
        inventory: Inventory,
    ) -> Self {
        let Inventory { memories, bytes, unresolved } = inventory;
        let mut merge_groups = BTreeMap::<_, Vec<_>>::new();
        for memory in &memories {
            if let Some(merge) = &memory.design.geometry.merge {
                merge_groups.entry(merge.clone()).or_default().push(memory.target.id.0);
            }
        }
        Self { name, functions, call_tree, memories, bytes, unresolved, merge_groups }
    }

    pub fn is_empty(&self) -> bool {
        self.memories.is_empty() && self.functions.is_empty()
    }
}
