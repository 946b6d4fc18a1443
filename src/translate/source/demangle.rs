//! C++ symbols as people write them.

use super::scopes;
use super::stencils::{CopiedNumber, Printed, Stencils};
use crate::limits;
use cpp_demangle::error::Error;
use cpp_demangle::{DemangleOptions, ParseOptions, Symbol};
use std::borrow::Cow;
use std::cell::RefCell;
use std::fmt;
use std::sync::{Mutex, mpsc};
use std::thread::{JoinHandle, LocalKey};

thread_local! {
    static SIGNATURES: RefCell<Stencils> = RefCell::default();
    static QUALIFIED_NAMES: RefCell<Stencils> = RefCell::default();
}

/// The whole signature, or the symbol itself if it is not a C++ name within the limits.
pub fn signature(symbol: &[u8]) -> String {
    with_lambda_parameters(demangle(symbol, DemangleOptions::new(), &SIGNATURES))
}

/// The qualified name, without return type or parameters.
pub fn qualified_name(symbol: &[u8]) -> String {
    let mut name = demangle(symbol, DemangleOptions::new().no_params().no_return_type(), &QUALIFIED_NAMES);
    // The demangler leaves out the parameters, but not always the qualifiers that follow them.
    for qualifier in [" &&", " &", " volatile", " const"] {
        name.truncate(name.strip_suffix(qualifier).unwrap_or(&name).len());
    }
    name
}

fn demangle(
    symbol: &[u8],
    options: DemangleOptions,
    stencils: &'static LocalKey<RefCell<Stencils>>,
) -> String {
    let demangled = || {
        // Without this test a C name such as `f` would be read as the type `float`.
        symbol.strip_prefix(b"_Z")?;
        let name = stencils.with_borrow_mut(|it| it.name(symbol, || print_within_limits(symbol, options)))?;
        // A SYCL kernel is named by the type-name symbol of its class.
        Some(name.strip_prefix("typeinfo name for ").map(str::to_owned).unwrap_or(name))
    };
    demangled().unwrap_or_else(|| String::from_utf8_lossy(symbol).into_owned())
}

/// The parser backtracks, so a malformed name can take time exponential in its nesting.
/// Only a shallow name with few `new` and `delete` expressions is sure to be quick.
fn print_within_limits(symbol: &[u8], options: DemangleOptions) -> Option<Printed> {
    let operators = symbol.windows(2).filter(|&pair| matches!(pair, b"nw" | b"na" | b"dl" | b"da")).count();
    match (operators < 8).then(|| print(symbol, limits::DEMANGLE_SHALLOW_DEPTH, options)) {
        None | Some(Err(Error::TooMuchRecursion)) => print_with_deadline(symbol.to_vec(), options),
        Some(printed) => printed.ok()?,
    }
}

/// cpp_demangle 0.6 prints a lambda's parameters in the wrong place if one has a qualified type, as
/// those of every `parallel_for` do: `{lambda(ns::A(ns::A, int), int)#1}::operator()`.
fn with_lambda_parameters(name: String) -> String {
    const CALL: &str = "}::operator()";
    if !name.contains(CALL) || name.len() > limits::NAME_BYTES {
        return name;
    }
    let mut mended = String::with_capacity(name.len());
    for piece in name.split_inclusive(CALL) {
        mended.push_str(piece);
        let Some(end) = mended.strip_suffix(CALL).and_then(|head| head.rfind(")#")) else { continue };
        let Some(start) = mended[..end].rfind("{lambda(").map(|at| at + "{lambda(".len()) else { continue };
        if let Some(parameters) = unnested(&mended[start..end]) {
            mended.replace_range(start..end, &parameters);
            mended.extend(["(", &parameters, ")"]);
        }
    }
    mended
}

/// The list that gives `text` when it is put, in brackets, inside itself.
fn unnested(text: &str) -> Option<String> {
    let length = (text.len() / 2).checked_sub(1)?;
    text.match_indices('(').find_map(|(at, _)| {
        let (list, after) = text[at + 1..].split_at_checked(length)?;
        (list.strip_prefix(&text[..at])? == after.strip_prefix(')')? && at > 0).then(|| list.to_owned())
    })
}

/// An error if the symbol cannot be parsed within `depth`, and `None` if it cannot be printed.
fn print(symbol: &[u8], depth: u32, options: DemangleOptions) -> Result<Option<Printed>, Error> {
    // The parser takes only ASCII in an identifier, so other bytes are masked, and put back in print.
    let masked: Cow<[u8]> = match symbol.is_ascii() {
        true => symbol.into(),
        false => symbol.iter().map(|&byte| if byte.is_ascii() { byte } else { b'$' }).collect(),
    };
    let parsed = Symbol::new_with_options(&*masked, &ParseOptions::default().recursion_limit(depth))?;
    let printed = Printed { text: String::with_capacity(symbol.len() * 2), ..Printed::default() };
    let mut out = Printer { printed, symbol, masked: &masked };
    let result = parsed.structured_demangle(&mut out, &options.recursion_limit(limits::DEMANGLE_DEPTH));
    Ok(result.ok().map(|()| out.printed))
}

/// The parser cannot be interrupted, so it runs on a thread that we can stop waiting for.
fn print_with_deadline(symbol: Vec<u8>, options: DemangleOptions) -> Option<Printed> {
    static OVERDUE: Mutex<Option<JoinHandle<()>>> = Mutex::new(None);
    if OVERDUE.lock().ok()?.as_ref().is_some_and(|thread| !thread.is_finished()) {
        return None;
    }
    let (sender, receiver) = mpsc::channel();
    let work = move || _ = sender.send(print(&symbol, limits::DEMANGLE_DEPTH, options).ok().flatten());
    let thread = std::thread::Builder::new().stack_size(8 << 20).spawn(work).ok()?;
    receiver.recv_timeout(limits::DEMANGLE_DEADLINE).unwrap_or_else(|_| {
        *OVERDUE.lock().ok()? = Some(thread);
        None
    })
}

struct Printer<'s> {
    printed: Printed,
    symbol: &'s [u8],
    /// What was parsed. An identifier or a number is printed as a slice of it.
    masked: &'s [u8],
}

impl fmt::Write for Printer<'_> {
    fn write_str(&mut self, piece: &str) -> fmt::Result {
        let Printed { text, numbers } = &mut self.printed;
        let start = piece.as_ptr().addr().wrapping_sub(self.masked.as_ptr().addr());
        let copied = self.symbol.get(start..).and_then(|rest| rest.get(..piece.len()));
        if copied.and_then(<[u8]>::first).is_some_and(u8::is_ascii_digit) {
            numbers.push(CopiedNumber { in_symbol: start..start + piece.len(), in_text: text.len() });
        }
        match copied {
            Some(unmasked) if !unmasked.is_ascii() => text.push_str(&String::from_utf8_lossy(unmasked)),
            _ => text.push_str(piece),
        }
        // Back-references can double the length of a name at each step.
        if text.len() > self.symbol.len() * limits::DEMANGLED_GROWTH { Err(fmt::Error) } else { Ok(()) }
    }
}

/// The characters of `name` that are outside all brackets, with their offsets. Outermost brackets
/// count as outside if `keep` holds for their opening character, and so does what they enclose.
fn outside_brackets(name: &str, keep: fn(char) -> bool) -> impl Iterator<Item = (usize, char)> {
    let mut depth = 0usize;
    let mut kept = true;
    let has_operator = name.contains("operator");
    name.char_indices().filter(move |&(at, c)| {
        let spells_operator = || {
            ["", "<", ">", "-", "<="]
                .iter()
                .any(|start| name[..at].strip_suffix(start).is_some_and(|rest| rest.ends_with("operator")))
        };
        match c {
            '<' | '>' if has_operator && spells_operator() => depth == 0 || kept,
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

/// Where each `::` outside brackets is.
pub fn separators(name: &str) -> impl Iterator<Item = usize> {
    outside_brackets(name, |_| false)
        .filter(|&(at, c)| c == ':' && name[at..].starts_with("::"))
        .map(|(at, _)| at)
}

/// `c<d, e>` of `<a, b, c<d, e>>`.
pub fn last_argument(arguments: &str) -> Option<&str> {
    let list = arguments.strip_prefix('<')?.strip_suffix('>')?;
    let comma = outside_brackets(list, |_| false).filter(|&(_, c)| c == ',').last();
    Some(comma.map_or(list, |(at, _)| &list[at + 1..]).trim())
}

/// Splits `a::b<c::d>::e` into its scope and its last part.
pub fn split_scope(name: &str) -> (Option<&str>, &str) {
    match separators(name).last() {
        Some(at) => (Some(&name[..at]), &name[at + 2..]),
        None => (None, name),
    }
}

/// `Lines<short, 32>::rows` as `Lines::rows`.
pub fn without_templates(name: &str) -> String {
    outside_brackets(name, |bracket| bracket != '<').map(|(_, c)| c).collect()
}

/// `run<int>(float*)::Fir` as `run::Fir`.
pub fn without_arguments(name: &str) -> String {
    match name.contains(['<', '(', '[']) {
        true => scopes::joined(&scopes::parts(name), |part| [part.name]),
        false => name.to_owned(),
    }
}

/// `run::{lambda()#1}::operator()` as `run`.
pub fn without_lambdas(name: &str) -> &str {
    name.split("::{lambda").next().unwrap_or(name)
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
        assert_eq!(qualified_name(b"_ZNKO1HIiE5movedEPi"), "H<int>::moved");
        assert_eq!(
            qualified_name(b"_ZZNK1HIiE5movedEPiENKUlvE_clEv"),
            "H<int>::moved(int*) const::{lambda()#1}::operator()"
        );
    }

    #[test]
    fn instantiations_read_the_same_after_their_namesakes_as_alone() {
        let alone = |symbol: &str| print_within_limits(symbol.as_bytes(), DemangleOptions::new());
        let mut random = fastrand::Rng::with_seed(1);
        for shape in [
            "_Z3dotIiLi#EET_PKS0_S2_",
            "_ZN1AILm#ELj#EE3addERKS0_N1BILi#EEE",
            "_Z1fILin#ELb1ELc#EEvv",
            // Here the digits are in an identifier, and then the length of one.
            "_Z4Li#EILi#EEvv",
            "_ZN2Li#Eabcdefg1fILi#EEEvv",
        ] {
            for _ in 0..50 {
                let number = |_| random.u32(0..12).to_string();
                let numbers = shape.matches('#').map(number);
                let symbol = numbers.fold(shape.to_owned(), |symbol, it| symbol.replacen('#', &it, 1));
                let expected = alone(&symbol).map_or(symbol.clone(), |printed| printed.text);
                assert_eq!(signature(symbol.as_bytes()), expected);
            }
        }
        assert_eq!(signature(b"_Z3dotIiLi512EET_PKS0_S2_"), "int dot<int, 512>(int const*, int const*)");
    }

    #[test]
    fn identifiers_need_not_be_ascii() {
        assert_eq!(signature("_ZTSZ3runPiE7Größe".as_bytes()), "run(int*)::Größe");
        assert_eq!(signature("_ZN6滤波C1ERKS_".as_bytes()), "滤波::滤波(滤波 const&)");
        assert_eq!(signature("_Z2äI2ö3a$bEvT_".as_bytes()), "void ä<ö, a$b>(ö)");
    }

    #[test]
    fn a_lambda_keeps_its_parameters_whatever_their_types() {
        for (symbol, as_cxxfilt) in [
            ("_ZZ1fvENKUlN2ns1AEiE_clES0_i", "f()::{lambda(ns::A, int)#1}::operator()(ns::A, int) const"),
            (
                "_ZZ1fvENKUliN2ns1AILi1EEEE_clEiS1_",
                "f()::{lambda(int, ns::A<1>)#1}::operator()(int, ns::A<1>) const",
            ),
            ("_ZZ1fvENKUlRN2ns1AEE_clES1_", "f()::{lambda(ns::A&)#1}::operator()(ns::A&) const"),
            (
                "_ZZZ1fvENKUlN2ns1AEE_clES0_ENKUlNS_1BEE_clES2_",
                "f()::{lambda(ns::A)#1}::operator()(ns::A) const::{lambda(ns::B)#1}::operator()(ns::B) const",
            ),
        ] {
            assert_eq!(signature(symbol.as_bytes()), as_cxxfilt);
        }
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
