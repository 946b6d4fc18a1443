//! What a design is built as: the one result behind the text, the JSON and the page.
//!
//! It is plain data, and holds nothing of the module or of how it was worked out. Its serde form is the JSON
//! that `docs/report.md` describes, and reads back, as it must from a stored profile. A field that is added
//! therefore needs a default.

pub mod cost;
pub mod cycles;
pub mod kernel;
pub mod loops;
pub mod memory;
pub mod stated;
pub mod suggestion;
pub mod system;

pub use kernel::Kernel;
pub use memory::Memory;
pub use suggestion::Suggestion;

use crate::error::Error;
use crate::predict::device::family::DeviceFamily;
use crate::translate::cpp::Project;
use crate::translate::source::Location;
use crate::translate::source::place::Description;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};
use stated::Stated;
use std::sync::Arc;

/// What [`Module::report`](crate::Module::report) found in one module. [`Report::write`] shows it.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Report {
    #[serde(flatten)]
    pub(crate) overview: Overview,
    pub(crate) kernels: Vec<Kernel>,
    /// What no kernel reaches; `None` if kernels were selected.
    pub(crate) unreached: Option<Kernel>,
    #[serde(skip)]
    pub(crate) unmatched: Option<Error>,
}

/// All of a report but its kernels.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Overview {
    pub source: String,
    /// `None` only if the back end states one that we do not know.
    pub family: Option<DeviceFamily>,
    /// The family, part or board, as `-Xstarget` would name it.
    #[serde(skip)]
    pub target: Option<String>,
    /// `None` for a prediction.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stated: Option<Stated>,
    #[serde(flatten)]
    pub cost: cost::ModuleCost,
    /// `None` while the cycles of any stage are unknown.
    pub slowest: Option<cycles::Slowest>,
}

/// Reports as one JSON document holds them.
#[derive(Serialize, Deserialize)]
pub struct Document<Modules> {
    #[serde(default)]
    pub format: u32,
    pub modules: Modules,
}

impl Report {
    /// The module's name, as [`Module::source`](crate::Module::source) gives it.
    pub fn source(&self) -> &str {
        &self.overview.source
    }

    /// The kernels, in the order of the module.
    pub fn kernels(&self) -> &[Kernel] {
        &self.kernels
    }

    /// Why the report is empty, if a glob of the [`ReportOptions`](crate::ReportOptions) matches nothing.
    /// That is no failure in itself, since the name may be in another of a program's modules.
    pub fn unmatched(&self) -> Option<&Error> {
        self.unmatched.as_ref()
    }

    /// Names the part or board that its page holds the cost against, as [`Part::find`](crate::Part::find)
    /// takes it. Otherwise that is the part that stands for its family.
    pub fn set_target(&mut self, target: &str) {
        self.overview.target = target.rsplit('/').next().map(str::to_owned);
    }

    /// Gives its paths from the project's folder, so that it can be sent on.
    pub fn make_relative(&mut self, project: &Project) {
        self.overview.source = project.relative(&self.overview.source);
        let mut paths = RelativePaths { project, known: FxHashMap::default() };
        self.overview.cost.make_relative(&mut paths);
        self.kernels
            .iter_mut()
            .chain(&mut self.unreached)
            .for_each(|kernel| kernel.make_relative(&mut paths));
    }

    /// The same for several. Those from outside the project that would then share a name keep as many folders as
    /// tell them apart, and a stated one keeps the folder that its `reports` is in.
    pub fn make_all_relative(reports: &mut [Self], project: &Project) {
        let mut namesakes = FxHashMap::<_, Vec<_>>::default();
        for report in reports {
            let whole = report.overview.source.clone();
            report.make_relative(project);
            if whole.starts_with('/') && !report.source().contains('/') {
                namesakes.entry(report.overview.source.clone()).or_default().push((whole, report));
            }
        }
        for mut group in namesakes.into_values() {
            let distinct =
                |folders| FxHashSet::from_iter(group.iter().map(|(whole, _)| ending(whole, folders))).len();
            let (least, all) = (usize::from(group[0].1.is_stated()), distinct(usize::MAX));
            let folders = (least..usize::MAX).find(|&folders| distinct(folders) == all).unwrap_or(least);
            for (whole, report) in &mut group {
                report.overview.source = ending(whole, folders).to_owned();
            }
        }
    }
}

/// A file's name, with this many of its folders.
fn ending(path: &str, folders: usize) -> &str {
    path.rmatch_indices('/').nth(folders).map_or(path, |(slash, _)| &path[slash + 1..])
}

/// Works each path out once: a report has few files, and names them very often.
struct RelativePaths<'a> {
    project: &'a Project,
    known: FxHashMap<String, Arc<str>>,
}

impl RelativePaths<'_> {
    fn location(&mut self, location: &mut Option<Location>) {
        let Some(location) = location else { return };
        if !self.known.contains_key(location.file()) {
            self.known.insert(location.file().to_owned(), self.project.relative(location.file()).into());
        }
        *location = location.with_file(self.known[location.file()].clone());
    }

    /// A class is named after the lambdas among its template arguments, and a lambda after its file.
    fn text<T: AsRef<str> + From<String>>(&self, text: &mut T) {
        if text.as_ref().contains('/') {
            *text = self.project.relative_in(text.as_ref()).into();
        }
    }

    fn description(&mut self, description: &mut Description) {
        self.location(&mut description.location);
        description.name.iter_mut().for_each(|name| self.text(name));
    }

    fn findings(&mut self, findings: &mut [memory::Finding]) {
        for finding in findings {
            self.text(&mut finding.message);
            self.description(&mut finding.description);
        }
    }
}
