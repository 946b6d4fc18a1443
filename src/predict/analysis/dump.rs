//! The graphs of a module as text.

use super::Analysis;
use crate::predict::device::family::DeviceFamily;
use crate::predict::graph::dump::Dump;
use crate::translate::flow::calls::Kernel;
use crate::translate::source::{Module, demangle};

impl Module<'_> {
    /// Each kernel's name and graph. The text is for this crate's tests, and may change at any time.
    #[doc(hidden)]
    pub fn graph_dumps(&self) -> Vec<(String, String)> {
        Analysis::of(self, DeviceFamily::default(), |analysis| {
            let dump = |kernel: &Kernel| {
                let graph = analysis.graph(&[kernel.function]);
                (demangle::signature(kernel.symbol), Dump::new(&graph, self).to_string())
            };
            analysis.calls.kernels.iter().map(dump).collect()
        })
    }
}
