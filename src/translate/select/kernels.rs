//! Kernels by name.

use super::functions::Symbols;
use super::pattern::Pattern;
use crate::escape::printable;
use crate::translate::flow::calls::{CallGraph, Kernel};

impl<'m> CallGraph<'m> {
    /// The kernels that `pattern` matches, or a message that suggests some.
    pub fn kernels_matching(&self, pattern: &Pattern) -> Result<Vec<&Kernel<'m>>, String> {
        let found = self.find_kernels(&self.kernel_symbols(), pattern)?;
        Ok(found.into_iter().map(|position| &self.kernels[position]).collect())
    }

    pub(super) fn kernel_symbols(&self) -> Symbols<'m> {
        Symbols::new(self.kernels.iter().map(|kernel| kernel.symbol).collect())
    }

    pub(super) fn find_kernels(&self, symbols: &Symbols, pattern: &Pattern) -> Result<Vec<usize>, String> {
        let found = symbols.named(pattern);
        if found.is_empty() {
            let advice = if self.kernels.is_empty() {
                "the module has no kernel".to_owned()
            } else {
                symbols.suggest(pattern)
            };
            return Err(format!("no kernel matches `{}`; {advice}", printable(&pattern.typed)));
        }
        Ok(found)
    }
}
