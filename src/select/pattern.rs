//! Globs over C++ names, which match with or without scopes, template arguments and parameters.

use crate::escape::printable;
use crate::limits;
use crate::module::decorations::Target;
use crate::source::demangle;

#[derive(Debug, Clone)]
pub struct Pattern {
    pub typed: String,
    /// Without blanks, since people and demanglers space template arguments differently.
    literal: String,
    /// `None` if it has no wildcard, or is no valid glob (`f(int**)`) and so can only be a name.
    glob: Option<glob::Pattern>,
}

fn unspaced(name: &str) -> String {
    name.replace(char::is_whitespace, "")
}

impl Pattern {
    pub fn new(typed: &str) -> Self {
        let literal = unspaced(typed);
        let has_wildcard = literal.contains(['*', '?', '[']) && literal.len() < limits::NAME_BYTES;
        let glob = has_wildcard.then(|| glob::Pattern::new(&literal).ok()).flatten();
        Self { typed: typed.trim().to_owned(), literal, glob }
    }

    /// The target, if the pattern is an id such as `%42`, `42` or `%42.1`.
    pub fn target(&self) -> Option<Target> {
        Target::numbered(self.literal.strip_prefix('%').unwrap_or(&self.literal))
    }

    pub fn is_glob(&self) -> bool {
        self.glob.is_some()
    }

    fn matches_exactly(&self, name: &str) -> bool {
        name == self.literal || self.glob.as_ref().is_some_and(|glob| glob.matches(name))
    }

    /// Whether it matches the name, or the name less some of its outer scopes.
    fn matches_in_any_scope(&self, name: &str) -> bool {
        let mut endings = demangle::separators(name).take(limits::TRACE_STEPS).map(|at| &name[at + 2..]);
        self.matches_exactly(name) || endings.any(|ending| self.matches_exactly(ending))
    }

    /// `Lines<short, 32>::rows` is matched by itself, `Lines::rows` and `rows`.
    pub fn matches(&self, name: &str) -> bool {
        if !name.contains([':', '<', '(', ' ']) {
            return self.matches_exactly(name);
        }
        let name = unspaced(name);
        self.matches_in_any_scope(&name)
            || (!self.literal.contains('<') && self.matches_in_any_scope(&demangle::without_arguments(&name)))
    }

    /// A function or kernel is matched by its symbol, its name, or its whole signature.
    pub fn matches_symbol(&self, symbol: &[u8]) -> bool {
        self.matches_function(symbol, &demangle::qualified_name(symbol))
    }

    fn matches_function(&self, symbol: &[u8], name: &str) -> bool {
        let is_kernel = symbol.starts_with(b"_ZTS");
        (self.literal.starts_with("_Z") && self.matches_exactly(&String::from_utf8_lossy(symbol)))
            || self.matches(name)
            || ((is_kernel || self.literal.contains('(')) && self.matches(&demangle::signature(symbol)))
    }

    /// The same, where a lambda also counts as part of the function that it is written in, and a
    /// functor goes by its class.
    pub fn encloses(&self, symbol: &[u8]) -> bool {
        let name = demangle::qualified_name(symbol);
        let outer = name.split_once("::{lambda").or_else(|| name.split_once("::operator()"));
        self.matches_function(symbol, &name) || outer.is_some_and(|(outer, _)| self.matches(outer))
    }

    /// The end of a message that says nothing matched.
    pub fn suggest(&self, names: impl IntoIterator<Item = String>) -> String {
        let typed = demangle::without_arguments(&self.literal).replace(['*', '?'], "").to_lowercase();
        let typed = demangle::split_scope(&typed).1;
        // If only the template arguments are wrong, it is those that help.
        let shown = |name: String| match demangle::without_arguments(&name) {
            bare if self.literal.contains('<') && demangle::split_scope(&bare).1.to_lowercase() == typed => {
                name
            }
            bare => bare,
        };
        let mut names: Vec<_> = names.into_iter().map(shown).collect();
        names.sort_unstable();
        names.dedup();
        let likeness = |name: &str| {
            let last = demangle::split_scope(&demangle::without_arguments(name)).1.to_lowercase();
            // A name of a letter or two is like the start of every longer one.
            let (short, long) = (last.len().min(typed.len()), last.len().max(typed.len()));
            if long > 128 || (short < 3 && long > 2 * short) {
                0.0
            } else {
                strsim::jaro_winkler(typed, &last)
            }
        };
        let mut ranked: Vec<_> = names.iter().map(|name| (likeness(name), name)).collect();
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
        let near = ranked.iter().take(3).take_while(|(likeness, _)| *likeness >= 0.75).count();
        let list = |count| {
            ranked.iter().take(count).map(|(_, name)| format!("`{}`", printable(name))).collect::<Vec<_>>()
        };
        match (near, ranked.len()) {
            (_, 0) => "the module has no such names, so select by id, as in `%42`".to_owned(),
            (0, ..=8) => format!("there is {}", list(8).join(", ")),
            (0, _) => format!("the nearest names are {}", list(5).join(", ")),
            (near, _) => format!("did you mean {}?", list(near).join(" or ")),
        }
    }
}
