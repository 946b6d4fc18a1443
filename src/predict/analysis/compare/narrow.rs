//! Narrows a stated report to what was asked for, as a prediction is narrowed while it is made.

use crate::error::error;
use crate::escape::printable;
use crate::predict::analysis::report::{Filter, ReportOptions};
use crate::predict::design::Report;
use crate::predict::stated::StatedReport;
use crate::translate::select::pattern::Pattern;

impl StatedReport {
    /// The report, with only the kernels and memories that `options` ask for. Its totals still count all.
    pub fn narrowed(self, options: &ReportOptions) -> Report {
        let mut report = self.report;
        let mut miss = None;
        if let Some(pattern) = options.kernel.as_deref().map(Pattern::new) {
            report.kernels.retain(|kernel| pattern.matches(kernel.name()));
            report.unreached = None;
            miss =
                report.kernels.is_empty().then(|| format!("kernel matches `{}`", printable(&pattern.typed)));
        }
        let by_name = Filter::of(&ReportOptions { min_bytes: 0, ..options.clone() });
        let mut memories = report.kernels.iter().chain(&report.unreached).flat_map(|kernel| &kernel.memories);
        if !memories.any(|memory| by_name.admits(memory)) {
            miss = miss.or(by_name.wanted().map(|wanted| format!("memory {wanted}")));
        }
        let source = printable(report.source()).into_owned();
        report.unmatched =
            miss.map(|miss| error!(NoMatch, "{source}: no {miss}; `report --stated` lists them"));
        let filter = Filter::of(options);
        for kernel in report.kernels.iter_mut().chain(&mut report.unreached) {
            let count = kernel.memories.len();
            kernel.memories.retain(|memory| filter.admits(memory));
            kernel.summary.left_out = count - kernel.memories.len();
        }
        report
    }
}
