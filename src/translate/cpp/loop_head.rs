//! Finds a loop on a line, and the pragmas and attributes that stand before it.
//!
//! ```text
//! #pragma unroll 4                      ┐ written
//! [[intel::ivdep, intel::nofusion]]     ┘
//! for (int i = 0; i < n; i++)           keyword, and the header in its parentheses
//! ```

use super::source::Source;
use super::specifier::Specifier;
use super::tokens::{self, Kind, Token, past_closing};

/// Each keyword on the line costs a walk over its header.
const LOOPS_ON_A_LINE: usize = 64;

/// The most tokens in one `[[…]]` before a loop.
const SPECIFIER_TOKENS: usize = 256;

/// Where a module has a loop.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct LoopPlace {
    pub line: u32,
    /// How many loops start before it on that line, and how many in all.
    pub position: usize,
    pub count: usize,
}

pub struct LoopHead<'t> {
    pub keyword: Token<'t>,
    /// The first token of what is written before it, or else the keyword.
    pub first: Token<'t>,
    pub pragmas: Vec<Pragma<'t>>,
    pub specifiers: Vec<Specifier<'t>>,
}

/// `#pragma unroll 4` or `_Pragma("unroll 4")`.
pub struct Pragma<'t> {
    pub tokens: &'t [Token<'t>],
    /// `unroll` and `4`, with their offsets in the source.
    pub words: Vec<Token<'t>>,
}

impl<'t> Pragma<'t> {
    /// The one that `tokens` end with.
    pub fn last(tokens: &'t [Token<'t>]) -> Option<Self> {
        let words_in = |token: &Token<'t>, length: usize| {
            let words = tokens::split(&token.text[1..length]).into_iter();
            words.map(|word| Token { start: word.start + token.start + 1, ..word }).collect::<Vec<_>>()
        };
        match tokens {
            [.., directive] if directive.kind == Kind::Directive => {
                let words = words_in(directive, directive.text.len());
                let (first, words) = words.split_first()?;
                first
                    .is("pragma")
                    .then(|| Self { tokens: &tokens[tokens.len() - 1..], words: words.to_vec() })
            }
            [.., name, open, text, close] if name.is("_Pragma") && open.is("(") && close.is(")") => {
                let inside = text.text.strip_prefix(b"\"")?.strip_suffix(b"\"")?;
                Some(Self { tokens: &tokens[tokens.len() - 4..], words: words_in(text, inside.len() + 1) })
            }
            _ => None,
        }
    }

    pub fn is_about_unrolling(&self) -> bool {
        self.words.first().is_some_and(|word| word.is("unroll") || word.is("nounroll"))
    }

    fn is_about_a_loop(&self) -> bool {
        match &self.words[..] {
            [first, second, ..] if first.is("clang") => second.is("loop"),
            [first, ..] if first.is("ivdep") => true,
            _ => self.is_about_unrolling(),
        }
    }
}

impl<'t> LoopHead<'t> {
    /// An error says why the loop cannot be edited.
    pub fn find(source: &'t Source, place: &LoopPlace, counter: Option<&str>) -> Result<Self, String> {
        const UNSEEN: &str = "a macro makes it, or the source has changed since it was compiled";
        let tokens = &source.tokens[..];
        let is_keyword = |&at: &usize| ["for", "while", "do"].iter().any(|word| tokens[at].is(word));
        let keywords: Vec<_> = source.tokens_on(place.line as usize).filter(is_keyword).collect();
        if keywords.len() > LOOPS_ON_A_LINE {
            return Err(format!("that line has more than {LOOPS_ON_A_LINE} loops"));
        }
        let starts: Vec<_> = keywords.into_iter().filter(|&at| !ends_a_do(tokens, at)).collect();
        if starts.len() != place.count {
            return Err(format!(
                "that line does not spell out the loops that the module has there: {UNSEEN}"
            ));
        }
        let keyword = starts[place.position];
        if let Some(counter) = counter
            && is_counted_by_another(tokens, keyword, counter)
        {
            return Err(format!("the loop on that line has another counter: {UNSEEN}"));
        }
        Ok(Self::before(tokens, keyword))
    }

    fn before(tokens: &'t [Token<'t>], keyword: usize) -> Self {
        let (mut pragmas, mut specifiers, mut first) = (Vec::new(), Vec::new(), keyword);
        loop {
            if let Some(pragma) = Pragma::last(&tokens[..first]).filter(Pragma::is_about_a_loop) {
                first -= pragma.tokens.len();
                pragmas.push(pragma);
            } else if let Some(specifier) = last_specifier(&tokens[..first]) {
                first -= specifier.tokens.len();
                specifiers.push(specifier);
            } else {
                specifiers.reverse();
                return Self { keyword: tokens[keyword], first: tokens[first], pragmas, specifiers };
            }
        }
    }
}

/// The specifier that `tokens` end with.
fn last_specifier<'t>(tokens: &'t [Token<'t>]) -> Option<Specifier<'t>> {
    let [.., a, b] = tokens else { return None };
    if !(a.is("]") && b.is("]") || a.is(")") && b.is(")")) {
        return None;
    }
    let whole =
        |start| Specifier::first(&tokens[start..]).filter(|it| start + it.tokens.len() == tokens.len());
    (0..tokens.len()).rev().take(SPECIFIER_TOKENS).find_map(whole)
}

/// Whether it is the `while` of `do … while (…);`.
fn ends_a_do(tokens: &[Token], keyword: usize) -> bool {
    let after = past_closing(tokens, keyword + 1).and_then(|end| tokens.get(end));
    tokens[keyword].is("while") && after.is_some_and(|token| token.is(";"))
}

/// Only a `for` that starts by assigning to a name tells.
fn is_counted_by_another(tokens: &[Token], keyword: usize, counter: &str) -> bool {
    let header = &tokens[keyword..past_closing(tokens, keyword + 1).unwrap_or(keyword)];
    let mut start = header.iter().take_while(|token| !token.is(";"));
    tokens[keyword].is("for")
        && start.any(|token| token.is("="))
        && !header.iter().any(|token| token.is(counter))
}
