//! `report`: each kernel's on-chip memories, the sites that touch each bank, and the predicted system.

pub mod catalog;
mod inventory;
mod kernel;
pub mod memory;
mod parts;
mod reason;
mod reporter;
pub mod sites;
pub mod suggestion;
pub mod tree;

pub use kernel::Kernel;
pub use memory::Memory;
pub use reporter::Use;
pub use suggestion::Suggestion;

use crate::error::{Error, error};
use crate::escape::printable;
use crate::parallel;
use crate::predict::banking::family::DeviceFamily;
use crate::translate::annotation::Annotations;
use crate::translate::check::{self, Finding};
use crate::translate::flow::calls::CallGraph;
use crate::translate::select::pattern::Pattern;
use crate::translate::source::Module;
use crate::translate::source::place::Place;
use catalog::Catalog;
use reporter::Reporter;
use rustc_hash::{FxHashMap, FxHashSet};

/// Choices for [`Module::report`].
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ReportOptions {
    /// Report only on the kernels whose name matches this glob.
    pub kernel: Option<String>,
    /// Report only on the memories whose name matches this glob.
    pub variable: Option<String>,
    /// The devices to predict for.
    pub family: DeviceFamily,
    /// Leave out the memories of fewer bytes. A kernel's totals still count them.
    pub min_bytes: u64,
}

/// What [`Module::report`] found in one module. [`Report::write`] shows it.
#[derive(Debug, Clone)]
pub struct Report {
    pub(crate) source: String,
    pub(crate) module_bytes: usize,
    pub(crate) family: DeviceFamily,
    pub(crate) kernels: Vec<Kernel>,
    /// What no kernel reaches; `None` if kernels were selected.
    pub(crate) unreached: Option<Kernel>,
    findings: FxHashMap<Place, Vec<Finding>>,
    unmatched: Option<Error>,
}

impl Module<'_> {
    /// Finds each kernel's on-chip memories, and predicts the system that the back end would build
    /// for each. `docs/model.md` has the rules, and `docs/report.md` the limits.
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
    /// let bins = report.kernels()[0].memories().iter().find(|memory| memory.name() == Some("bins")).unwrap();
    /// println!("{}: {}", bins.verdict(), bins.reason());
    ///
    /// let mut text = Vec::new();
    /// Report::write(&[report], Format::Text, &mut text)?;
    /// assert!(String::from_utf8(text)?.contains("bins"));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn report(&self, options: &ReportOptions) -> Report {
        self.report_for(Use::Showing, options)
    }

    pub(crate) fn report_for(&self, wanted: Use, options: &ReportOptions) -> Report {
        self.report_and(wanted, options, |_| {})
    }

    /// `complete` sees the kernels before `options` narrow them. For advice, it sees them all.
    pub(crate) fn report_and(
        &self,
        wanted: Use,
        options: &ReportOptions,
        complete: impl FnOnce(&mut [Kernel]),
    ) -> Report {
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
        let may_be_memory = |variable| catalog.may_be_memory(variable);
        let reporter = Reporter::new(&catalog, &graph, &may_be_memory, wanted, options.family);
        let selected = match &options.kernel {
            Some(glob) => graph.kernels_matching(&Pattern::new(glob)),
            None => Ok(graph.kernels.iter().collect()),
        };
        let shown: FxHashSet<_> = selected.iter().flatten().map(|entry| entry.symbol).collect();
        let traced: Vec<_> =
            graph.kernels.iter().filter(|it| wanted == Use::Advice || shown.contains(it.symbol)).collect();
        let mut kernels = parallel::map_large(size, &traced, |entry| reporter.kernel(entry));
        complete(&mut kernels);
        let mut entries = traced.iter();
        kernels.retain(|_| entries.next().is_some_and(|entry| shown.contains(entry.symbol)));
        let mut unreached = options.kernel.is_none().then(|| reporter.unreached(&kernels));
        let miss = selected.err().or_else(|| narrow(kernels.iter_mut().chain(&mut unreached), options));
        let mut findings = FxHashMap::<_, Vec<_>>::default();
        for finding in all_findings {
            findings.entry(finding.place).or_default().push(finding);
        }
        Report {
            source: self.source().to_owned(),
            module_bytes: size,
            family: options.family,
            kernels,
            unreached,
            findings,
            unmatched: miss.map(|message| error!(NoMatch, "{}: {message}", printable(self.source()))),
        }
    }
}

impl Report {
    /// The module's name, as [`Module::source`] gives it.
    pub fn source(&self) -> &str {
        &self.source
    }

    /// The kernels, in the order of the module.
    pub fn kernels(&self) -> &[Kernel] {
        &self.kernels
    }

    /// Why the report is empty, if a glob of the [`ReportOptions`] matches nothing. That is no failure
    /// in itself, since the name may be in another of a program's modules.
    pub fn unmatched(&self) -> Option<&Error> {
        self.unmatched.as_ref()
    }

    pub(crate) fn findings_on(&self, place: Place) -> &[Finding] {
        self.findings.get(&place).map_or(&[], Vec::as_slice)
    }
}

/// Leaves out the memories that are not asked for. Says why, if a name matches none.
fn narrow<'a>(kernels: impl Iterator<Item = &'a mut Kernel>, options: &ReportOptions) -> Option<String> {
    let (pattern, mut has_matched) = (options.variable.as_deref().map(Pattern::new), false);
    for kernel in kernels {
        if let Some(pattern) = &pattern {
            kernel.memories.retain(|it| {
                pattern.target() == Some(it.target) || it.name().is_some_and(|name| pattern.matches(name))
            });
            has_matched |= !kernel.memories.is_empty();
        }
        kernel.memories.retain(|memory| memory.bytes().is_none_or(|bytes| bytes >= options.min_bytes));
        let listed: FxHashSet<_> = kernel.memories.iter().map(|memory| memory.target.id.0).collect();
        kernel.merge_groups.values_mut().for_each(|group| group.retain(|id| listed.contains(id)));
        kernel.merge_groups.retain(|_, group| !group.is_empty());
    }
    if has_matched {
        return None;
    }
    Some(format!("no memory matches `{}`; `report` lists them", printable(&pattern?.typed)))
}
