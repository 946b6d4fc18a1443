//! Functions and kernels by name. Each symbol is demangled once, whatever the number of patterns.

use super::name_table::NameTable;
use super::pattern::Pattern;
use super::suggestions::Suggestions;
use crate::escape::printable;
use crate::parallel;
use crate::translate::flow::calls::{CallGraph, Kernel};
use crate::translate::source::{demangle, scopes};
use std::cell::OnceCell;

pub struct Symbols<'m> {
    symbols: Vec<&'m [u8]>,
    qualified: Vec<String>,
    by_name: NameTable,
    by_symbol: OnceCell<NameTable>,
    by_signature: OnceCell<NameTable>,
    by_enclosing_scope: OnceCell<NameTable>,
    suggestions: OnceCell<Suggestions>,
}

impl<'m> Symbols<'m> {
    pub fn new(symbols: Vec<&'m [u8]>) -> Self {
        let qualified = parallel::map(&symbols, |symbol| demangle::qualified_name(symbol));
        let by_name = NameTable::new(qualified.iter().cloned().zip(0..));
        let (by_symbol, by_signature, by_enclosing_scope, suggestions) = Default::default();
        Self { symbols, qualified, by_name, by_symbol, by_signature, by_enclosing_scope, suggestions }
    }

    /// The positions of those that match by their name, their symbol or their whole signature, in order.
    pub fn named(&self, pattern: &Pattern) -> Vec<usize> {
        let table = |spell: fn(&[u8]) -> String| {
            NameTable::new(parallel::map(&self.symbols, |symbol| spell(symbol)).into_iter().zip(0..))
        };
        let mut found = self.by_name.find(pattern);
        if pattern.is_mangled() {
            let mangled = || table(|symbol| String::from_utf8_lossy(symbol).into_owned());
            found.extend(self.by_symbol.get_or_init(mangled).find(pattern));
        }
        if pattern.has_parameters() {
            found.extend(self.by_signature.get_or_init(|| table(demangle::signature)).find(pattern));
        }
        found.sort_unstable();
        found.dedup();
        found
    }

    /// The same, and the lambdas and local classes written in those. A functor also goes by its class.
    pub fn named_or_enclosed(&self, pattern: &Pattern) -> Vec<usize> {
        let by_scope = self.by_enclosing_scope.get_or_init(|| {
            let scopes = parallel::map(&self.qualified, |name| enclosing_scopes(name));
            NameTable::new(
                (0..)
                    .zip(scopes)
                    .flat_map(|(owner, scopes)| scopes.into_iter().map(move |scope| (scope, owner))),
            )
        });
        let mut found = self.named(pattern);
        if pattern.is_mangled() {
            // The symbol of what is local to `_Z1fv` starts with `_ZZ1fvE`.
            let encoding = format!("{}E", &pattern.literal()["_Z".len()..]);
            let is_local = |symbol: &[u8]| {
                let depth = symbol.iter().skip(1).take_while(|&&byte| byte == b'Z').count();
                (2..=depth).any(|depth| symbol[1 + depth..].starts_with(encoding.as_bytes()))
            };
            found.extend((0..self.symbols.len()).filter(|&position| is_local(self.symbols[position])));
        }
        found.extend(by_scope.find(pattern));
        found.sort_unstable();
        found.dedup();
        found
    }

    pub fn name(&self, position: usize) -> &str {
        &self.qualified[position]
    }

    pub fn suggest(&self, pattern: &Pattern) -> String {
        self.suggestions
            .get_or_init(|| Suggestions::new(self.qualified.iter().map(String::as_str)))
            .for_pattern(pattern)
    }
}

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

impl Pattern {
    /// Whether it names this function, or one that it is written in.
    pub fn matches_or_encloses(&self, function: &str) -> bool {
        self.matches(function) || enclosing_scopes(function).iter().any(|scope| self.matches(scope))
    }
}

fn enclosing_scopes(name: &str) -> Vec<String> {
    // Functions, lambdas and call operators all have parentheses.
    if !name.contains('(') {
        return Vec::new();
    }
    let parts = scopes::parts(name);
    let spell = |scope| scopes::joined(scope, |part| [part.name, part.arguments, part.parameters]);
    scopes::enclosing(&parts).take(crate::limits::TRACE_STEPS).map(spell).collect()
}
