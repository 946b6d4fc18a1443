//! Splits C++ into tokens, just finely enough to tell code from comments, strings and directives.

use bstr::ByteSlice;
use std::ops::Range;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// An identifier or a keyword.
    Word,
    Number,
    /// A string or a character.
    Quoted,
    /// `::`, `->`, or any other single byte.
    Symbol,
    /// A whole preprocessor directive.
    Directive,
}

#[derive(Debug, Clone, Copy)]
pub struct Token<'a> {
    pub kind: Kind,
    pub text: &'a [u8],
    /// Its offset in the source.
    pub start: usize,
}

impl Token<'_> {
    pub fn is(&self, text: &str) -> bool {
        self.text == text.as_bytes()
    }

    pub fn end(&self) -> usize {
        self.start + self.text.len()
    }

    /// Whether it is a name as macros have them.
    pub fn is_in_capitals(&self) -> bool {
        self.kind == Kind::Word && self.text.len() > 1 && !self.text.iter().any(u8::is_ascii_lowercase)
    }

    /// The value of an integer literal.
    pub fn number(&self) -> Option<u64> {
        if self.kind != Kind::Number {
            return None;
        }
        let text = str::from_utf8(self.text).ok()?;
        let literal = text.to_ascii_lowercase().replace('\'', "");
        let digits = literal.trim_end_matches(['u', 'l', 'z']);
        let (radix, digits) = match digits.as_bytes() {
            [b'0', b'x', ..] => (16, &digits[2..]),
            [b'0', b'b', ..] => (2, &digits[2..]),
            [b'0', ..] => (8, digits),
            _ => (10, digits),
        };
        u64::from_str_radix(digits, radix).ok()
    }
}

pub const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

/// It comes with code that is copied from a web page, and the compiler takes it for a space.
const NO_BREAK_SPACE: &[u8] = "\u{a0}".as_bytes();

/// The bytes that a run of one token or more covers.
pub fn span(tokens: &[Token]) -> Range<usize> {
    tokens[0].start..tokens[tokens.len() - 1].end()
}

/// Whether the tokens can be a constant's name or a calculation, rather than text that has gone astray.
pub fn may_be_constant(tokens: &[Token]) -> bool {
    tokens.iter().all(|token| match token.kind {
        Kind::Word | Kind::Number => true,
        Kind::Symbol => !b";{}[]#\\".contains(&token.text[0]),
        Kind::Quoted | Kind::Directive => false,
    })
}

pub fn split(source: &[u8]) -> Vec<Token<'_>> {
    let mut tokens = Vec::new();
    let mut at = if source.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 };
    let mut starts_line = true;
    while at < source.len() {
        let rest = &source[at..];
        if let Some(length) = blank(rest) {
            starts_line |= rest[0] == b'\n';
            at += length;
            continue;
        }
        let (kind, length) =
            if starts_line && rest[0] == b'#' { (Kind::Directive, directive(rest)) } else { token(rest) };
        tokens.push(Token { kind, text: &rest[..length], start: at });
        at += length;
        starts_line = false;
    }
    tokens
}

/// Drops what stands under `#if 0`, which need not even be C++. Its own directives stay.
pub fn without_disabled(mut tokens: Vec<Token>) -> Vec<Token> {
    // How many conditionals are open, counted from the `#if 0`.
    let mut depth = 0usize;
    tokens.retain(|token| {
        if token.kind != Kind::Directive {
            return depth == 0;
        }
        let was_enabled = depth == 0;
        let words: Vec<_> = split(&token.text[1..]).iter().map(|word| word.text).collect();
        depth = match (&words[..], depth) {
            ([b"if" | b"elif", b"0" | b"false"], 0) => 1,
            (_, 0) | ([b"else" | b"elif" | b"elifdef" | b"elifndef", ..], 1) => 0,
            ([b"if" | b"ifdef" | b"ifndef", ..], _) => depth + 1,
            ([b"endif", ..], _) => depth - 1,
            _ => depth,
        };
        was_enabled || depth == 0
    });
    tokens
}

/// The length of the space, comment or escaped line end that `text` starts with.
fn blank(text: &[u8]) -> Option<usize> {
    match text {
        [b'/', b'*', rest @ ..] => Some(rest.find("*/").map_or(text.len(), |end| end + 4)),
        [b'/', b'/', ..] => Some(up_to(b'\n', text)),
        [b'\\', ..] => splice(text),
        [first, ..] if first.is_ascii_whitespace() => Some(1),
        _ => text.starts_with(NO_BREAK_SPACE).then_some(NO_BREAK_SPACE.len()),
    }
}

/// A backslash that joins two lines. Compilers allow spaces after it.
fn splice(text: &[u8]) -> Option<usize> {
    let spaces =
        text.strip_prefix(b"\\")?.iter().take_while(|byte| matches!(byte, b' ' | b'\t' | b'\r')).count();
    (text.get(1 + spaces) == Some(&b'\n')).then_some(spaces + 2)
}

/// How far it is to `end`, or to the end of the line, whichever is first and not escaped.
fn up_to(end: u8, text: &[u8]) -> usize {
    let mut at = 0;
    while at < text.len() && text[at] != end && text[at] != b'\n' {
        let is_escape = text[at] == b'\\' && end != b'\n';
        at += splice(&text[at..]).unwrap_or(if is_escape { 2 } else { 1 });
    }
    at.min(text.len())
}

fn directive(text: &[u8]) -> usize {
    let mut at = 1;
    while at < text.len() && text[at] != b'\n' {
        at += blank(&text[at..]).unwrap_or_else(|| token(&text[at..]).1);
    }
    at
}

fn is_in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..)
}

fn token(text: &[u8]) -> (Kind, usize) {
    match text {
        [quote @ (b'"' | b'\''), rest @ ..] => {
            let inside = up_to(*quote, rest);
            (Kind::Quoted, 1 + inside + usize::from(rest.get(inside) == Some(quote)))
        }
        [b'0'..=b'9', ..] => {
            let is_in_number = |&&byte: &&u8| is_in_word(byte) || matches!(byte, b'.' | b'\'');
            (Kind::Number, text.iter().take_while(is_in_number).count())
        }
        [first, ..] if is_in_word(*first) => {
            let ends_word = |&at: &usize| !is_in_word(text[at]) || text[at..].starts_with(NO_BREAK_SPACE);
            let length = (1..text.len()).find(ends_word).unwrap_or(text.len());
            match text.split_at(length) {
                (b"R" | b"LR" | b"uR" | b"UR" | b"u8R", [b'"', rest @ ..]) => {
                    (Kind::Quoted, length + 1 + raw_string(rest))
                }
                _ => (Kind::Word, length),
            }
        }
        [b':', b':', ..] | [b'-', b'>', ..] => (Kind::Symbol, 2),
        _ => (Kind::Symbol, 1),
    }
}

/// The length of `delimiter(…)delimiter"`.
fn raw_string(text: &[u8]) -> usize {
    let Some(open) = text.find_byte(b'(') else { return text.len() };
    let close = [b")", &text[..open], b"\""].concat();
    text[open..].find(&close).map_or(text.len(), |at| open + at + close.len())
}

/// The index just past the bracket that closes the one at `open`, or past that token if it is no bracket.
pub fn past_closing(tokens: &[Token], open: usize) -> Option<usize> {
    let mut depth = 0usize;
    for (index, token) in tokens.iter().enumerate().skip(open) {
        match token.text {
            b"(" | b"[" | b"{" => depth += 1,
            b")" | b"]" | b"}" => depth = depth.checked_sub(1)?,
            _ => {}
        }
        if depth == 0 {
            return Some(index + 1);
        }
    }
    None
}
