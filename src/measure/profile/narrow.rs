//! Leaves out the kernels and memories that were not asked for.

use super::Profile;
use super::map::Kernel;
use super::run::Run;
use crate::error::{Result, error};
use crate::escape::printable;
use crate::predict::analysis::report::{Filter, ReportOptions};
use crate::translate::select::pattern::Pattern;
use crate::translate::source::demangle;

impl Profile {
    /// The profile, with only the kernels and memories that `options` ask for, and the pipes of those kernels.
    /// It keeps all traced functions, and counts both ends of each pipe.
    ///
    /// # Errors
    ///
    /// If a glob matches nothing.
    pub fn narrowed(mut self, options: &ReportOptions) -> Result<Self> {
        if let Some(glob) = &options.kernel {
            let pattern = Pattern::new(glob);
            for kernel in self.runs.iter_mut().flat_map(|run| &mut run.map.kernels) {
                kernel.is_left_out |= !kernel.matches(&pattern);
            }
            if self.runs.iter().all(|run| run.map.source_kernels().next().is_none()) {
                return Err(error!(NoMatch, "no kernel matches `{}`; `profile` lists them", printable(glob)));
            }
        }
        let filter = Filter::of(options);
        self.runs.iter_mut().for_each(|run| run.keep_memories(&filter));
        let has_memory = |run: &Run| run.map.source_kernels().any(|(_, kernel)| !kernel.memories.is_empty());
        match filter.wanted() {
            Some(wanted) if !self.runs.iter().any(has_memory) => {
                Err(error!(NoMatch, "no memory {wanted}; `profile` lists them"))
            }
            _ => Ok(self),
        }
    }
}

impl Kernel {
    /// By its name, whole or as it is shown, or by its symbol.
    fn matches(&self, pattern: &Pattern) -> bool {
        pattern.matches(&self.name)
            || pattern.matches(&self.short_name())
            || demangle::signature(pattern.typed.as_bytes()) == self.name
    }
}

impl Run {
    /// The map and the report list them in one order.
    fn keep_memories(&mut self, filter: &Filter) {
        for (mapped, reported) in self.map.kernels.iter_mut().zip(&mut self.report.kernels) {
            let mut is_kept = reported.memories.iter().map(|memory| filter.admits(memory));
            mapped.memories.retain(|_| is_kept.next().unwrap_or(true));
            let count = reported.memories.len();
            reported.memories.retain(|memory| filter.admits(memory));
            reported.summary.left_out += count - reported.memories.len();
        }
    }
}
