//! Between `[[intel::numbanks(8)]]` and `{numbanks:8}`. The names are in the attribute table.

use super::specifier::{Attribute, Specifier};
use super::tokens::{self, Kind, Token};
use crate::error::{Result, error};
use crate::escape::{self, printable};
use crate::translate::annotation::merge::Merge;
use crate::translate::annotation::table::{DEFAULT_MEMORY, Key, TABLE, USER_SEMANTIC, Value};
use crate::translate::annotation::text::{self, Group};
use crate::translate::controls::table::{self as controls, Holder, IVDEP};
use bstr::ByteSlice;

/// The namespace that we write.
pub const NAMESPACE: &str = "intel";

/// Those that we read: the vendor has had three names.
pub const VENDORS: [&str; 3] = [NAMESPACE, "altera", "intelfpga"];

/// A kernel attribute that is no control, since it changes how each argument is compiled.
pub const RESTRICT: &str = "kernel_args_restrict";

/// The attribute string that C++ attributes stand for; `None` if `typed` is not C++ attributes.
/// The brackets can be left out. Controls become groups too.
pub fn attribute_string(typed: &str) -> Option<Result<String>> {
    let tokens = tokens::split(typed.as_bytes());
    let attributes = match specifiers(&tokens) {
        Some(specifiers) => specifiers.into_iter().flat_map(|specifier| specifier.attributes).collect(),
        None => Attribute::list(&tokens, None).filter(|list| list.iter().all(is_unmistakable))?,
    };
    if !attributes.iter().any(|attribute| is_vendors(attribute) || is_annotate(attribute)) {
        return None;
    }
    let group = |attribute: &Attribute| {
        let source = printable(&typed[tokens::span(attribute.tokens)]);
        if !is_vendors(attribute) && !is_annotate(attribute) {
            return Err(error!(Syntax, "`{source}` is not an FPGA attribute"));
        }
        if !is_annotate(attribute) && Key::in_cpp(attribute.name).is_none() && !is_control(attribute) {
            return Err(error!(Syntax, "there is no attribute `{source}`; {}", instead_of(attribute.name)));
        }
        let group = group(attribute).ok_or_else(|| {
            error!(
                Syntax,
                "`{source}` needs its value written out, as numbers or as plain strings in double quotes"
            )
        })?;
        Ok(group.to_str_lossy().into_owned())
    };
    Some(attributes.iter().map(group).collect())
}

fn specifiers<'t>(mut tokens: &'t [Token<'t>]) -> Option<Vec<Specifier<'t>>> {
    let mut specifiers = Vec::new();
    while !tokens.is_empty() {
        let specifier = Specifier::first(tokens)?;
        tokens = &tokens[specifier.tokens.len()..];
        specifiers.push(specifier);
    }
    Some(specifiers)
}

/// Without brackets or a namespace, only a whole attribute is one: `doublepump`, but not `merge`.
fn is_unmistakable(attribute: &Attribute) -> bool {
    let is_flag = |key: Key| matches!(key.row().value, Value::Fixed(_) | Value::Text);
    let is_whole = !attribute.arguments.is_empty() || Key::in_cpp(attribute.name).is_some_and(is_flag);
    attribute.namespace.is_some()
        || (is_whole && (is_vendors(attribute) || is_annotate(attribute)) && group(attribute).is_some())
}

fn has_vendors_namespace(attribute: &Attribute) -> bool {
    VENDORS.iter().any(|vendor| attribute.namespace == Some(vendor.as_bytes()))
}

fn is_vendors(attribute: &Attribute) -> bool {
    match attribute.namespace {
        Some(b"sycl" | b"clang") => is_control(attribute),
        Some(_) => has_vendors_namespace(attribute),
        None => Key::in_cpp(attribute.name).is_some() || (is_control(attribute) && attribute.name != b"ii"),
    }
}

fn is_control(attribute: &Attribute) -> bool {
    let name = attribute.name.to_str_lossy();
    let is_on = |holder| controls::is_control(controls::usual_name(&name), holder);
    name == RESTRICT || Holder::ALL.into_iter().any(is_on)
}

/// What to type for a name that the compiler would ignore.
fn instead_of(name: &[u8]) -> String {
    if let Some(key) = Key::named(name).next() {
        return format!("it is a key, so write it in braces, as `lower` prints it: `{{{}:…}}`", key.name());
    }
    let typed = name.to_str_lossy().to_lowercase();
    let attributes = TABLE.iter().map(|row| row.cpp).filter(|name| !name.is_empty());
    let names = attributes.chain(Holder::ALL.into_iter().flat_map(controls::names));
    let likeness = |name: &&str| strsim::jaro_winkler(&typed, name) + f64::from(name.contains(&typed));
    let nearest = names.max_by(|a, b| likeness(a).total_cmp(&likeness(b))).unwrap_or_default();
    format!("did you mean `{NAMESPACE}::{nearest}`?")
}

pub fn is_annotate(attribute: &Attribute) -> bool {
    attribute.name == b"annotate" && attribute.namespace.is_none_or(|namespace| namespace == b"clang")
}

/// The key that the compiler takes an attribute in the source for.
pub fn key(attribute: &Attribute) -> Option<Key> {
    if has_vendors_namespace(attribute) { Key::in_cpp(attribute.name) } else { None }
}

/// The group that an attribute gives; `None` unless its arguments are literals.
pub fn group(attribute: &Attribute) -> Option<Vec<u8>> {
    let arguments: Vec<_> = match attribute.arguments {
        [] => Vec::new(),
        tokens => tokens.split(|token| token.is(",")).collect(),
    };
    let strings = || arguments.iter().map(|argument| string(argument)).collect::<Option<Vec<_>>>();
    let mut group = Vec::new();
    if is_annotate(attribute) {
        let [text] = <[_; 1]>::try_from(strings()?).ok()?;
        return Some(format!("{{{USER_SEMANTIC}:{}}}", escape::quoted(&text)).into_bytes());
    }
    let key = Key::in_cpp(attribute.name);
    let value = match key.map(|key| key.row().value) {
        Some(Value::Fixed(value)) if arguments.is_empty() => Some(value.into()),
        Some(Value::Fixed(_)) => return None,
        Some(Value::Text) if arguments.is_empty() => Some(DEFAULT_MEMORY.into()),
        Some(Value::Text | Value::TextPair) => Some(bstr::join(":", strings()?)),
        _ if arguments.is_empty() => None,
        _ if attribute.name == IVDEP.as_bytes() => {
            let spelt = arguments.iter().map(|argument| integer(argument).or_else(|| array(argument)));
            Some(bstr::join(",", spelt.collect::<Option<Vec<_>>>()?))
        }
        _ => Some(bstr::join(
            ",",
            arguments.iter().map(|argument| integer(argument)).collect::<Option<Vec<_>>>()?,
        )),
    };
    text::push_group(&mut group, key.map_or(attribute.name, |key| key.name().as_bytes()), value.as_deref());
    Group::only(&group).is_some().then_some(group)
}

/// A string literal. C++ reads `\x` otherwise than we do.
pub fn string(argument: &[Token]) -> Option<Vec<u8>> {
    match argument {
        [literal] if literal.text.starts_with(b"\"") && !literal.text.contains_str(r"\x") => {
            escape::unquote(literal.text).ok().map(|(text, _)| text)
        }
        _ => None,
    }
}

/// The last name in `a`, `s.a` or `this->a`.
fn array(argument: &[Token]) -> Option<String> {
    let is_path =
        |token: &Token| token.kind == Kind::Word || [".", "->", "-", ">", "::"].iter().any(|it| token.is(it));
    let last = argument.last().filter(|last| last.kind == Kind::Word && argument.iter().all(is_path))?;
    Some(last.text.to_str_lossy().into_owned())
}

/// An integer literal, in decimal.
fn integer(argument: &[Token]) -> Option<String> {
    match argument {
        [minus, literal] if minus.is("-") => Some(format!("-{}", integer(&[*literal])?)),
        [word] if word.is("true") || word.is("false") => Some(u8::from(word.is("true")).to_string()),
        [literal] => literal.number().map(|number| number.to_string()),
        _ => None,
    }
}

/// A group as C++, without namespace or brackets: `numbanks(8)`. `None` if no attribute gives it.
pub fn of_group(group: &Group) -> Option<String> {
    let row = group.key?.row();
    let arguments = match row.value {
        _ if row.cpp.is_empty() => return None,
        Value::Fixed(_) => return Some(row.cpp.to_owned()),
        Value::Text if group.value == Some(DEFAULT_MEMORY) => return Some(row.cpp.to_owned()),
        Value::Text => literal(group.value?)?,
        Value::TextPair => {
            let merge = Merge::of(group)?;
            format!("{}, {}", literal(&merge.name)?, literal(&merge.direction)?)
        }
        Value::Numbers(_) | Value::List => {
            group.integers()?.iter().map(i128::to_string).collect::<Vec<_>>().join(", ")
        }
    };
    Some(format!("{}({arguments})", row.cpp))
}

/// The attribute that gives a free text, without brackets.
pub fn of_text(text: &[u8]) -> Option<String> {
    Some(format!("clang::annotate({})", literal(text)?))
}

/// A string literal. The compiler damages what is not ASCII.
fn literal(text: &[u8]) -> Option<String> {
    text.iter().all(|byte| matches!(byte, b' '..=b'~')).then(|| escape::quoted(text))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(typed: &str) -> Option<String> {
        attribute_string(typed).map(Result::unwrap)
    }

    #[test]
    fn every_attribute_goes_both_ways() {
        for (cpp, string) in [
            ("fpga_register", "{register:1}"),
            ("fpga_memory", "{memory:DEFAULT}"),
            ("fpga_memory(\"MLAB\")", "{memory:MLAB}"),
            ("singlepump", "{pump:1}"),
            ("doublepump", "{pump:2}"),
            ("bankwidth(4)", "{bankwidth:4}"),
            ("private_copies(0)", "{private_copies:0}"),
            ("numbanks(8)", "{numbanks:8}"),
            ("bank_bits(4, 3)", "{bank_bits:4,3}"),
            ("max_replicates(2)", "{max_replicates:2}"),
            ("merge(\"pair\", \"width\")", "{merge:pair:width}"),
            ("simple_dual_port", "{simple_dual_port:1}"),
            ("force_pow2_depth(1)", "{force_pow2_depth:1}"),
        ] {
            assert_eq!(read(&format!("[[intel::{cpp}]]")).unwrap(), string);
            assert_eq!(of_group(&Group::only(string.as_bytes()).unwrap()).unwrap(), cpp);
        }
    }

    #[test]
    fn lists_and_literals_are_read_as_the_compiler_does() {
        for typed in [
            "[[intel::numbanks(16), intel::bankwidth(8)]]",
            " [ [ intel :: numbanks(0x10u) ] ] /* wide */ [[intel::bankwidth(010)]]",
            "[[using intel: numbanks(1'6), bankwidth(0b1000),]]",
            "intel::numbanks(16), bankwidth(8UL)",
        ] {
            assert_eq!(read(typed).unwrap(), "{numbanks:16}{bankwidth:8}", "{typed}");
        }
        assert_eq!(read(r#"[[clang::annotate("a \"b\"")]]"#).unwrap(), r#"{5635:"a \"b\""}"#);
        assert_eq!(read("[[intel::initiation_interval(2)]]").unwrap(), "{initiation_interval:2}");
    }

    #[test]
    fn other_text_is_left_alone_and_what_needs_a_compiler_is_refused() {
        for typed in
            ["", "hot", "merge", "merge(a, b)", "{numbanks:8}", "[[1, 2]]", "[[wiki]]", "std::move(x)"]
        {
            assert_eq!(read(typed), None, "{typed}");
        }
        for typed in
            ["[[intel::numbanks(kVec)]]", "intel::numbanks(2 * 4)", "[[intel::doublepump, nodiscard]]"]
        {
            assert!(attribute_string(typed).unwrap().is_err(), "{typed}");
        }
    }
}
