//! The structure of a demangled name: its scopes, each with its template arguments and parameters.
//!
//! `void dsp::fir<8>(int*)::{lambda()#1}::operator()() const` has the parts `dsp`, `fir` with `<8>` and
//! `(int*)`, `{lambda()#1}`, and `operator()` with `()`. Return types and qualifiers are left out.

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Part<'n> {
    pub name: &'n str,
    /// With their brackets, or empty.
    pub arguments: &'n str,
    /// The same.
    pub parameters: &'n str,
}

/// Longest first, so that `<<=` is not read as `<`.
const OPERATORS: [&str; 15] =
    ["<<=", ">>=", "<=>", "->*", "<<", ">>", "<=", ">=", "->", "()", "[]", "<", ">", " new[]", " delete[]"];

const QUALIFIERS: [&str; 4] = ["const", "volatile", "restrict", "&"];

pub fn parts(name: &str) -> Vec<Part<'_>> {
    let mut parts = Vec::<Part>::new();
    let mut rest = name;
    while !rest.is_empty() {
        let mut part = Part::default();
        (part.name, rest) = rest.split_at(name_length(rest));
        if rest.starts_with("[abi:") {
            rest = &rest[bracketed_length(rest)..];
        }
        // A blank stands between `operator<` and its arguments.
        for (opening, text) in [('<', &mut part.arguments), ('(', &mut part.parameters)] {
            let unspaced = if part.name.starts_with("operator") { rest.trim_start() } else { rest };
            if unspaced.starts_with(opening) {
                (*text, rest) = unspaced.split_at(bracketed_length(unspaced));
            }
        }
        while let Some(after) = QUALIFIERS.iter().find_map(|word| rest.trim_start().strip_prefix(word))
            && !part.parameters.is_empty()
        {
            rest = after;
        }
        if let Some(after) = rest.strip_prefix("::").or(rest.is_empty().then_some(rest)) {
            rest = after;
            // `(anonymous namespace)` is no scope that a user could name.
            parts.extend((!part.name.is_empty()).then_some(part));
        } else {
            // What was read since the last function is the return type of the next.
            parts.truncate(
                parts.iter().rposition(|part| !part.parameters.is_empty()).map_or(0, |last| last + 1),
            );
            rest = &rest[rest.chars().next().map_or(0, char::len_utf8)..];
        }
    }
    parts
}

fn name_length(text: &str) -> usize {
    if text.starts_with('{') {
        return bracketed_length(text);
    }
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    if let Some(symbol) = text.strip_prefix("operator").filter(|symbol| !symbol.starts_with(is_word)) {
        let known = OPERATORS.iter().find(|operator| symbol.starts_with(**operator));
        // The type of a conversion may have scopes and blanks of its own.
        let other = || symbol.find(['(', '<']).unwrap_or(symbol.len());
        return "operator".len() + known.map_or_else(other, |operator| operator.len());
    }
    let ends_name = |&(at, c): &(usize, char)| {
        matches!(c, '<' | '(' | ' ') || text[at..].starts_with("::") || text[at..].starts_with("[abi:")
    };
    text.char_indices().find(ends_name).map_or(text.len(), |(at, _)| at)
}

/// The length of the bracket that `text` starts with, and of all that it encloses.
fn bracketed_length(text: &str) -> usize {
    let bytes = text.as_bytes();
    let (mut depth, mut at) = (0usize, 0);
    while let Some(&byte) = bytes.get(at) {
        if byte == b'o' && bytes[at..].starts_with(b"operator") {
            at += "operator".len();
            let symbol = OPERATORS.iter().find(|operator| bytes[at..].starts_with(operator.as_bytes()));
            at += symbol.map_or(0, |symbol| symbol.len());
            continue;
        }
        at += 1;
        match byte {
            b'<' | b'(' | b'{' | b'[' => depth += 1,
            b'>' | b')' | b'}' | b']' if depth <= 1 => break,
            b'>' | b')' | b'}' | b']' => depth -= 1,
            _ => {}
        }
    }
    at
}

/// The name as text, with as much of each part as `piece` gives.
pub fn joined<'n, const N: usize>(parts: &[Part<'n>], pieces: impl Fn(&Part<'n>) -> [&'n str; N]) -> String {
    let mut text = String::new();
    for part in parts {
        text.push_str(if text.is_empty() { "" } else { "::" });
        text.extend(pieces(part));
    }
    text
}

/// The leading parts that name what a function is written in: each function around a lambda or a
/// local class, a variable that a lambda initialises, and the class of a call operator.
pub fn enclosing<'p, 'n>(parts: &'p [Part<'n>]) -> impl Iterator<Item = &'p [Part<'n>]> {
    let encloses = |&length: &usize| {
        let (outer, inner) = (&parts[length - 1], &parts[length]);
        let is_own_call = inner.name == "operator()" && !outer.name.starts_with('{');
        !outer.parameters.is_empty() || inner.name.starts_with("{lambda") || is_own_call
    };
    (1..parts.len()).filter(encloses).map(|length| &parts[..length])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn return_types_qualifiers_and_tags_are_no_part_of_a_scope() {
        for (name, expected) in [
            ("void tv<1>(int*)::{lambda()#1}::operator()() const", "tv<1>|{lambda()#1}|operator()"),
            ("K::cm(int*) const &&::Fir", "K|cm|Fir"),
            ("std::pair<int, a::b> const* ns::f<2>(g<h>)::L::run", "ns|f<2>|L|run"),
            ("unsigned int (anonymous namespace)::f[abi:cxx11]<3>()::x", "f<3>|x"),
            ("V::operator< <int>(V) const::table", "V|operator<<int>|table"),
            ("V::operator unsigned int() const::x", "V|operator unsigned int|x"),
            ("run<&A::operator>, B>::go", "run<&A::operator>, B>|go"),
        ] {
            let found: Vec<_> = parts(name).iter().map(|part| [part.name, part.arguments].concat()).collect();
            assert_eq!(found.join("|"), expected);
        }
    }
}
