//! C++ symbols as people write them.

use crate::limits;
use cpp_demangle::{DemangleOptions, ParseOptions, Symbol};
use std::fmt;

/// The whole signature, or the symbol itself if it is not a C++ name within the limits.
pub fn signature(symbol: &[u8]) -> String {
    demangle(symbol, DemangleOptions::new())
}

/// The qualified name, without return type or parameters.
pub fn qualified_name(symbol: &[u8]) -> String {
    demangle(symbol, DemangleOptions::new().no_params().no_return_type())
}

fn demangle(symbol: &[u8], options: DemangleOptions) -> String {
    let demangled = || {
        // Without this test a C name such as `f` would be read as the type `float`.
        symbol.strip_prefix(b"_Z")?;
        let parsing = ParseOptions::default().recursion_limit(limits::DEMANGLE_DEPTH);
        let parsed = Symbol::new_with_options(symbol, &parsing).ok()?;
        let mut out = Bounded {
            text: String::with_capacity(symbol.len() * 2),
            limit: symbol.len() * limits::DEMANGLED_GROWTH,
        };
        parsed.structured_demangle(&mut out, &options.recursion_limit(limits::DEMANGLE_DEPTH)).ok()?;
        // A SYCL kernel is named by the type-name symbol of its class.
        Some(out.text.strip_prefix("typeinfo name for ").map(str::to_owned).unwrap_or(out.text))
    };
    demangled().unwrap_or_else(|| String::from_utf8_lossy(symbol).into_owned())
}

/// Stops a name whose back-references double its length at each step.
struct Bounded {
    text: String,
    limit: usize,
}

impl fmt::Write for Bounded {
    fn write_str(&mut self, piece: &str) -> fmt::Result {
        self.text.push_str(piece);
        if self.text.len() > self.limit { Err(fmt::Error) } else { Ok(()) }
    }
}

/// The characters of `name` that are outside all brackets, with their offsets. Outermost brackets
/// count as outside if `keep` holds for their opening character, and so does what they enclose.
fn outside_brackets(name: &str, keep: fn(char) -> bool) -> impl Iterator<Item = (usize, char)> {
    let mut depth = 0usize;
    let mut kept = true;
    name.char_indices().filter(move |&(at, c)| {
        let before = name[..at].trim_end_matches(['<', '>', '-', '=']);
        let spells_operator = || before.ends_with("operator") && at - before.len() < 3;
        match c {
            '<' | '>' if spells_operator() => depth == 0 || kept,
            '<' | '(' | '{' => {
                if depth == 0 {
                    kept = keep(c) || name[..at].ends_with("operator");
                }
                depth += 1;
                kept
            }
            '>' | ')' | '}' if depth > 0 => {
                depth -= 1;
                kept
            }
            _ => depth == 0 || kept,
        }
    })
}

/// Splits `a::b<c::d>::e` into its scope and its last part.
pub fn split_scope(name: &str) -> (Option<&str>, &str) {
    let separators = outside_brackets(name, |_| false).filter(|&(at, _)| name[at..].starts_with("::"));
    match separators.last() {
        Some((at, _)) => (Some(&name[..at]), &name[at + 2..]),
        None => (None, name),
    }
}

/// `Lines<short, 32>::rows` as `Lines::rows`.
pub fn without_templates(name: &str) -> String {
    outside_brackets(name, |bracket| bracket != '<').map(|(_, c)| c).collect()
}

/// `run<int>(float*)::Fir` as `run::Fir`.
pub fn without_arguments(name: &str) -> String {
    outside_brackets(name, |bracket| bracket == '{').map(|(_, c)| c).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn symbols_read_as_cxxfilt_prints_them() {
        assert_eq!(signature(b"_Z3dotIiLi4EET_PKS0_S2_"), "int dot<int, 4>(int const*, int const*)");
        assert_eq!(qualified_name(b"_Z3dotIiLi4EET_PKS0_S2_"), "dot<int, 4>");
        assert_eq!(signature(b"_ZTSZ3runPfE3Fir"), "run(float*)::Fir");
        assert_eq!(signature(b"f"), "f");
    }

    #[test]
    fn brackets_hide_scopes_and_operators_are_not_brackets() {
        assert_eq!(split_scope("a::b<c::d>::e<f::g>"), (Some("a::b<c::d>"), "e<f::g>"));
        assert_eq!(split_scope("V::operator<(V) const::table").1, "table");
        assert_eq!(without_templates("A<B<int>>::operator<<"), "A::operator<<");
        assert_eq!(
            without_arguments("f<int>(g<h>*)::{lambda()#1}::operator()"),
            "f::{lambda()#1}::operator()"
        );
    }
}
