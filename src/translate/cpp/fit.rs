//! Holds a source against the declarations that were compiled from it.
//!
//! Only what the tokens prove counts as a misfit: a line without the name, other dimensions, or another
//! kind of number. A macro, an alias or a computed size can be anything.

use super::declaration::{Declaration, looks_like_macro};
use super::source::Source;
use super::tokens::{self, Kind, Token};
use rustc_hash::{FxHashMap, FxHashSet};

/// A declaration as the module has it.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Compiled {
    pub line: u32,
    pub name: String,
    /// Its element, if that is known to be a number.
    pub scalar: Option<Scalar>,
    pub dimensions: Option<Vec<u64>>,
}

/// With its size in bytes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scalar {
    Integer(u64),
    Float(u64),
}

/// The first that a type has decides, so `short int` is short. The size of a `long` depends on the host.
const SCALARS: [(&[&str], Option<Scalar>); 8] = [
    (&["long"], None),
    (&["char", "bool", "int8_t", "uint8_t"], Some(Scalar::Integer(1))),
    (&["short", "int16_t", "uint16_t"], Some(Scalar::Integer(2))),
    (&["int", "int32_t", "uint32_t"], Some(Scalar::Integer(4))),
    (&["int64_t", "uint64_t"], Some(Scalar::Integer(8))),
    (&["_Float16"], Some(Scalar::Float(2))),
    (&["float"], Some(Scalar::Float(4))),
    (&["double"], Some(Scalar::Float(8))),
];

impl Source<'_> {
    pub fn first_misfit<'c>(&self, declared: impl IntoIterator<Item = &'c Compiled>) -> Option<&'c Compiled> {
        let names = Names::of(&self.tokens);
        let mut lines = FxHashMap::default();
        declared.into_iter().find(|compiled| {
            let line = lines
                .entry(compiled.line)
                .or_insert_with(|| Line::of(&self.tokens[self.tokens_on(compiled.line as usize)], &names));
            // A variable template's name has its arguments.
            let name = compiled.name.split('<').next().unwrap_or_default();
            if !line.words.contains(name.as_bytes()) {
                return !line.may_have_macro && name != "this" && name.is_ascii();
            }
            let declaration = Declaration::find(self, compiled.line as usize, name);
            declaration.is_ok_and(|declaration| !has_type(&declaration, compiled, &names))
        })
    }
}

struct Line<'t> {
    words: FxHashSet<&'t [u8]>,
    may_have_macro: bool,
}

impl<'t> Line<'t> {
    fn of(tokens: &[Token<'t>], names: &Names) -> Self {
        let starts_with_call =
            matches!(tokens, [first, second, ..] if looks_like_macro(first) && second.is("("));
        let is_macro = |pair: &[Token]| pair[0].is_in_capitals() && pair[1].is("(");
        Self {
            words: tokens.iter().map(|token| token.text).collect(),
            may_have_macro: starts_with_call
                || tokens.first().is_some_and(Token::is_in_capitals)
                || tokens.windows(2).any(is_macro)
                || tokens.iter().any(|token| names.macros.contains(token.text)),
        }
    }
}

fn has_type(declaration: &Declaration, compiled: &Compiled, names: &Names) -> bool {
    let Some(dimensions) = &compiled.dimensions else { return true };
    let written = &declaration.dimensions;
    let agrees = |(size, &compiled): (&&[Token], &u64)| names.product(size).is_none_or(|it| it == compiled);
    if written.len() > dimensions.len() || !written.iter().zip(dimensions).all(agrees) {
        return false;
    }
    // Any other type may be an array itself.
    match scalar(declaration.type_tokens, names) {
        Some(scalar) => written.len() == dimensions.len() && compiled.scalar.is_none_or(|it| it == scalar),
        None => true,
    }
}

fn scalar(type_tokens: &[Token], names: &Names) -> Option<Scalar> {
    let is_plain = |token: &Token| token.kind == Kind::Word && !names.macros.contains(token.text);
    if !type_tokens.iter().all(|token| is_plain(token) || token.is("::")) {
        return None;
    }
    let has = |word: &&str| type_tokens.iter().any(|token| token.is(word));
    SCALARS.iter().find(|(words, _)| words.iter().any(has))?.1
}

/// What a file itself says of its names.
#[derive(Default)]
struct Names<'t> {
    /// `None` for a name that is not defined just once, as a literal.
    constants: FxHashMap<&'t [u8], Option<u64>>,
    /// The macros that may stand for a type or a declaration.
    macros: FxHashSet<&'t [u8]>,
}

impl<'t> Names<'t> {
    fn of(tokens: &[Token<'t>]) -> Self {
        let mut names = Self::default();
        for (index, token) in tokens.iter().enumerate() {
            match (token.kind, &tokens[index.saturating_sub(2)..]) {
                (Kind::Directive, _) => names.add_directive(&tokens::split(&token.text[1..])),
                (Kind::Word, [first, before, _, after, rest @ ..]) if index >= 2 => {
                    let is_constant = first.is("constexpr") || first.is("const");
                    match rest {
                        [value, end, ..] if is_constant && after.is("=") && (end.is(";") || end.is(",")) => {
                            names.define(token, value.number());
                        }
                        // It may be declared here too, as a template's parameter is.
                        _ if before.kind == Kind::Word || after.is("=") => names.define(token, None),
                        _ => {}
                    }
                }
                _ => {}
            }
        }
        names
    }

    fn add_directive(&mut self, directive: &[Token<'t>]) {
        match directive {
            [define, name, value] if define.is("define") && value.kind == Kind::Number => {
                self.define(name, value.number());
            }
            [define, name, body @ ..] if define.is("define") => {
                self.define(name, None);
                if body.iter().any(|token| token.kind == Kind::Word) {
                    self.macros.insert(name.text);
                }
            }
            // What `#ifndef` asks about may come from the command line.
            others => others.iter().for_each(|name| self.define(name, None)),
        }
    }

    fn define(&mut self, name: &Token<'t>, value: Option<u64>) {
        self.constants.entry(name.text).and_modify(|known| *known = None).or_insert(value);
    }

    /// The value of `64`, `kLanes` or `8 * kLanes`.
    fn product(&self, size: &[Token]) -> Option<u64> {
        size.split(|token| token.is("*")).try_fold(1u64, |product, factor| match factor {
            [only] => product.checked_mul(only.number().or_else(|| *self.constants.get(only.text)?)?),
            _ => None,
        })
    }
}
