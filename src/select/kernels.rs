//! Kernels by name.

use super::pattern::Pattern;
use crate::escape::printable;
use crate::flow::calls::{CallGraph, Kernel};
use crate::source::demangle;

impl<'m> CallGraph<'m> {
    /// The kernels that `pattern` matches, or a message that suggests some.
    pub fn kernels_matching(&self, pattern: &Pattern) -> Result<Vec<&Kernel<'m>>, String> {
        let found: Vec<_> =
            self.kernels.iter().filter(|kernel| pattern.matches_symbol(kernel.symbol)).collect();
        if found.is_empty() {
            let names = self.kernels.iter().map(|kernel| demangle::signature(kernel.symbol));
            let advice = if self.kernels.is_empty() {
                "the module has no kernel".to_owned()
            } else {
                pattern.suggest(names)
            };
            return Err(format!("no kernel matches `{}`; {advice}", printable(&pattern.typed)));
        }
        Ok(found)
    }
}
