//! The syntax of `[[a::b(1), c]]`, `[[using a: b(1)]]` and `__attribute__((c))`.

use super::tokens::{self, Kind, Token};

/// One pair of double brackets.
pub struct Specifier<'t> {
    pub tokens: &'t [Token<'t>],
    pub attributes: Vec<Attribute<'t>>,
}

pub struct Attribute<'t> {
    pub tokens: &'t [Token<'t>],
    pub namespace: Option<&'t [u8]>,
    pub name: &'t [u8],
    /// What stands between its parentheses.
    pub arguments: &'t [Token<'t>],
}

impl<'t> Specifier<'t> {
    /// The specifier that `tokens` start with.
    pub fn first(tokens: &'t [Token<'t>]) -> Option<Self> {
        let open = match tokens {
            [first, second, ..] if first.is("[") && second.is("[") => 0,
            [word, first, second, ..] if word.is("__attribute__") && first.is("(") && second.is("(") => 1,
            _ => return None,
        };
        let tokens = &tokens[..tokens::past_closing(tokens, open)?];
        let (namespace, list) = match tokens.get(open + 2..tokens.len() - 2)? {
            [using, namespace, colon, list @ ..] if using.is("using") && colon.is(":") => {
                (Some(namespace.text), list)
            }
            list => (None, list),
        };
        let attributes = Attribute::list(list, namespace)?;
        Some(Self { tokens, attributes })
    }

    /// Whether it is `[[…]]` rather than `__attribute__`.
    pub fn has_brackets(&self) -> bool {
        self.tokens[0].is("[")
    }
}

impl<'t> Attribute<'t> {
    /// Attributes with commas between them, and nothing else.
    pub fn list(mut tokens: &'t [Token<'t>], using: Option<&'t [u8]>) -> Option<Vec<Self>> {
        let mut attributes = Vec::new();
        while let [first, rest @ ..] = tokens {
            if first.is(",") {
                tokens = rest;
                continue;
            }
            let attribute = Self::first(tokens, using)?;
            tokens = &tokens[attribute.tokens.len()..];
            if tokens.first().is_some_and(|next| !next.is(",")) {
                return None;
            }
            attributes.push(attribute);
        }
        Some(attributes)
    }

    pub fn without_namespace(&self) -> &'t [Token<'t>] {
        if self.tokens.get(1).is_some_and(|token| token.is("::")) { &self.tokens[2..] } else { self.tokens }
    }

    fn first(tokens: &'t [Token<'t>], using: Option<&'t [u8]>) -> Option<Self> {
        let (namespace, name, open) = match tokens {
            [namespace, colons, name, ..] if colons.is("::") => (Some(namespace.text), name, 3),
            _ => (using, tokens.first()?, 1),
        };
        if name.kind != Kind::Word {
            return None;
        }
        let (end, arguments) = if tokens.get(open).is_some_and(|token| token.is("(")) {
            let end = tokens::past_closing(tokens, open)?;
            (end, &tokens[open + 1..end - 1])
        } else {
            (open, &[][..])
        };
        Some(Self { tokens: &tokens[..end], namespace, name: name.text, arguments })
    }
}
