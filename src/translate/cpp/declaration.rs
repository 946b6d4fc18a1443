//! Finds the declaration of a name on a line, and the attributes around it.
//!
//! ```text
//! [[intel::numbanks(2)]] alignas(8) const Pixel<3> left[4], right [[intel::doublepump]] [4] = {};
//! └────── leading ─────┘ └───────── type ────────┘          name  └────── trailing ───┘
//! ```
//!
//! Leading attributes belong to every declarator, and trailing ones to their own.

use super::source::Source;
use super::specifier::Specifier;
use super::tokens::{Kind, Token, past_closing};

pub struct Declaration<'t> {
    pub leading: Vec<Specifier<'t>>,
    pub trailing: Vec<Specifier<'t>>,
    /// The token after the leading `[[…]]`, before which more can stand.
    pub after_leading: Token<'t>,
    /// The name, or the end of the `[[…]]` that follow it, after which more can stand.
    pub before_dimensions: Token<'t>,
    pub name: Token<'t>,
    pub has_other_declarators: bool,
    /// Whether a macro or conditional text stands on the lines before it, and could be part of it.
    pub has_unsure_start: bool,
    /// All between the leading attributes and the name.
    pub type_tokens: &'t [Token<'t>],
    /// What stands in each `[…]` after the name.
    pub dimensions: Vec<&'t [Token<'t>]>,
}

/// Each mention of the name on its line costs a walk over its statement.
const MENTIONS: usize = 64;

pub const TAKES_PROPERTIES: &str =
    "it is an `fpga_mem` or `fpga_datapath`, which takes properties in place of attributes";

const MACRO: &str = "its declaration seems to use a macro";

const QUALIFIERS: &[&str] = &[
    "const",
    "constexpr",
    "constinit",
    "volatile",
    "static",
    "inline",
    "extern",
    "mutable",
    "thread_local",
    "typename",
    "template",
    "signed",
    "unsigned",
    "short",
    "long",
    "struct",
    "class",
    "union",
    "enum",
];
const TAKE_PARENTHESES: &[&str] = &["alignas", "__attribute__"];
const TYPES_WITH_PARENTHESES: &[&str] = &["decltype", "typeof", "__typeof__", "_BitInt", "_ExtInt"];
const START_NO_VARIABLE: &[&str] =
    &["return", "else", "do", "delete", "throw", "goto", "typedef", "using", "if", "for", "while"];

/// These take properties, and the compiler would put an attribute on the wrapper.
const WRAPPERS: &[&str] = &["fpga_mem", "fpga_datapath"];

fn is_one_of(token: &Token, words: &[&str]) -> bool {
    words.iter().any(|word| token.is(word))
}

impl<'t> Declaration<'t> {
    /// An error says why the declaration cannot be edited.
    pub fn find(source: &'t Source, line: usize, name: &str) -> Result<Self, String> {
        let tokens = &source.tokens[..];
        let mentions = source.tokens_on(line).filter(|&index| tokens[index].is(name));
        if mentions.clone().count() > MENTIONS {
            return Err(format!("that line has the name more than {MENTIONS} times"));
        }
        let mut found = mentions.filter_map(|index| Self::around(source, index));
        match (found.next(), found.next()) {
            (Some(only), None) => only.map_err(str::to_owned),
            (Some(_), Some(_)) => Err("that line seems to declare the name twice".to_owned()),
            (None, _) => Err("that line does not spell its declaration out: a macro makes it, or the source has changed since it was compiled".to_owned()),
        }
    }

    /// `None` if the token at `name` is only a use of the name.
    fn around(source: &'t Source, name: usize) -> Option<Result<Self, &'static str>> {
        let tokens = &source.tokens[..];
        let statement = &tokens[statement_start(tokens, name)?..name];
        let head = past_macro_lines(source, past_conditional_text(statement));
        let tail = Tail::after(tokens, name)?;
        let (leading, after_leading, rest) = leading_specifiers(head);
        let before_name = rest.iter().rfind(|token| !is_one_of(token, &["*", "&", "const", "__restrict"]))?;
        let follows_declarator = before_name.is(",");
        let follows_type = before_name.kind == Kind::Word || is_one_of(before_name, &[">", "}", ")"]);
        let names_a_type = is_one_of(before_name, &["struct", "class", "union", "enum", "namespace"]);
        if !(follows_declarator || follows_type) || names_a_type || is_one_of(&rest[0], START_NO_VARIABLE) {
            return None;
        }
        let readable =
            if tail.has_directive || outside_brackets(head).any(|token| token.kind == Kind::Directive) {
                Err("a preprocessor directive stands inside its declaration")
            } else if rest.iter().any(|token| is_one_of(token, WRAPPERS)) {
                Err(TAKES_PROPERTIES)
            } else if follows_declarator {
                Ok(())
            } else {
                plain_type(rest)?
            };
        Some(readable.map(|()| Self {
            leading,
            trailing: tail.specifiers,
            after_leading: head[after_leading],
            before_dimensions: tail.before_dimensions,
            name: tokens[name],
            has_other_declarators: follows_declarator || tail.has_more_declarators,
            has_unsure_start: head.len() < statement.len(),
            type_tokens: rest,
            dimensions: tail.dimensions,
        }))
    }
}

/// The tokens that no bracket among them encloses, with the outermost opening brackets.
fn outside_brackets<'t>(tokens: &'t [Token<'t>]) -> impl Iterator<Item = &'t Token<'t>> {
    let mut next = 0;
    std::iter::from_fn(move || {
        let token = tokens.get(next)?;
        next = past_closing(tokens, next).unwrap_or(tokens.len());
        Some(token)
    })
}

/// The first token of the statement that holds `name`; `None` if it stands in `(…)` or `[…]`.
fn statement_start(tokens: &[Token], name: usize) -> Option<usize> {
    // `}` ends the statement before, unless it ends an initialiser or the class that is the type.
    let continues = |next: usize| {
        let is_class_body = tokens[next..name].iter().all(|token| is_one_of(token, &["*", "&", "const"]));
        is_class_body || (tokens[next].kind == Kind::Symbol && !is_one_of(&tokens[next], &["[", "::"]))
    };
    let (mut start, mut depth) = (name, 0usize);
    while start > 0 {
        match tokens[start - 1].text {
            b";" | b"{" | b":" if depth == 0 => break,
            b"(" if depth == 0 && start > 1 && tokens[start - 2].is("for") => break,
            b"}" if depth == 0 && !continues(start) => break,
            b")" | b"]" | b"}" => depth += 1,
            b"(" | b"[" | b"{" => depth = depth.checked_sub(1)?,
            _ => {}
        }
        start -= 1;
    }
    (start..=name).find(|&index| tokens[index].kind != Kind::Directive)
}

/// Whether a name at the start of a statement can be a macro, since it is no keyword.
pub fn looks_like_macro(token: &Token) -> bool {
    let keywords = [QUALIFIERS, TAKE_PARENTHESES, TYPES_WITH_PARENTHESES, START_NO_VARIABLE];
    token.kind == Kind::Word && !keywords.iter().any(|words| is_one_of(token, words))
}

fn has_type(tokens: &[Token]) -> bool {
    let (.., rest) = leading_specifiers(tokens);
    rest.iter().any(|token| token.kind == Kind::Word && !is_one_of(token, &["const", "__restrict"]))
}

/// Leaves out a conditional block that ends before the declaration, unless it has attributes.
fn past_conditional_text<'t>(head: &'t [Token<'t>]) -> &'t [Token<'t>] {
    let Some(last) = head.iter().rposition(|token| token.kind == Kind::Directive) else { return head };
    let has_attributes = (0..last).any(|at| Specifier::first(&head[at..]).is_some());
    if has_attributes || !has_type(&head[last + 1..]) { head } else { &head[last + 1..] }
}

/// Leaves out the macros that have lines to themselves, such as `TRACE("start")` with no semicolon.
/// If one gives an attribute, the module has it and the declaration does not, which shows later.
fn past_macro_lines<'t>(source: &Source, mut head: &'t [Token<'t>]) -> &'t [Token<'t>] {
    while let [first, second, ..] = head {
        let length = match past_closing(head, 1) {
            Some(end) if second.is("(") && looks_like_macro(first) => end,
            _ if first.is_in_capitals() => 1,
            _ => break,
        };
        let (call, rest) = head.split_at(length);
        if !has_type(rest) || rest[0].start < source.line_around(call[length - 1].start).end {
            break;
        }
        head = rest;
    }
    head
}

/// The specifiers that `head` starts with, the index past the last `[[…]]` of them, and the rest.
fn leading_specifiers<'t>(head: &'t [Token<'t>]) -> (Vec<Specifier<'t>>, usize, &'t [Token<'t>]) {
    let (mut specifiers, mut at, mut past_brackets) = (Vec::new(), 0, 0);
    loop {
        if let Some(specifier) = Specifier::first(&head[at..]) {
            at += specifier.tokens.len();
            if specifier.has_brackets() {
                past_brackets = at;
            }
            specifiers.push(specifier);
        } else if head.get(at).is_some_and(|token| token.is("alignas")) {
            at = past_closing(head, at + 1).unwrap_or(head.len());
        } else {
            return (specifiers, past_brackets, &head[at..]);
        }
    }
}

/// Whether the tokens name just one type. Any further name must be a macro, which could hold
/// attributes or end a statement. `None` if they are an expression.
fn plain_type(tokens: &[Token]) -> Option<Result<(), &'static str>> {
    if tokens[0].is("template") {
        return Some(Err("it is a variable template"));
    }
    let (mut names, mut angles, mut calls_macro, mut is_class) = (0, 0usize, false, false);
    let mut previous: Option<&Token> = None;
    for token in outside_brackets(tokens) {
        let follows = |words: &[&str]| previous.is_some_and(|previous| is_one_of(previous, words));
        match token.text {
            b"<" => angles += 1,
            b">" => angles = angles.checked_sub(1)?,
            _ if angles > 0 => {}
            b"struct" | b"class" | b"union" | b"enum" => is_class = true,
            b"(" => calls_macro |= !follows(TAKE_PARENTHESES) && !follows(TYPES_WITH_PARENTHESES),
            b"{" if is_class => {}
            b"::" | b"*" | b"&" => {}
            _ if token.kind != Kind::Word => return None,
            _ if is_one_of(token, QUALIFIERS)
                || is_one_of(token, TAKE_PARENTHESES)
                || token.is("__restrict") => {}
            _ => names += usize::from(!follows(&["::", "template"])),
        }
        previous = Some(token);
    }
    (angles == 0).then_some(if calls_macro || names > 1 { Err(MACRO) } else { Ok(()) })
}

/// What follows the name, up to the semicolon.
struct Tail<'t> {
    specifiers: Vec<Specifier<'t>>,
    before_dimensions: Token<'t>,
    dimensions: Vec<&'t [Token<'t>]>,
    has_more_declarators: bool,
    has_directive: bool,
}

impl<'t> Tail<'t> {
    /// `None` if it is not the rest of a declaration.
    fn after(tokens: &'t [Token<'t>], name: usize) -> Option<Self> {
        let (mut specifiers, mut at, mut last_before_dimensions) = (Vec::new(), name + 1, name);
        let mut dimensions = Vec::new();
        loop {
            if let Some(specifier) = Specifier::first(&tokens[at..]) {
                if specifier.has_brackets() && last_before_dimensions + 1 == at {
                    last_before_dimensions += specifier.tokens.len();
                }
                at += specifier.tokens.len();
                specifiers.push(specifier);
            } else if tokens.get(at)?.is("[") {
                let end = past_closing(tokens, at)?;
                dimensions.push(&tokens[at + 1..end - 1]);
                at = end;
            } else {
                break;
            }
        }
        let has_directive = tokens[at].kind == Kind::Directive;
        if !has_directive && !is_one_of(&tokens[at], &[";", "=", "{", "(", ","]) {
            return None;
        }
        // A comma between `<` and `>` parts template arguments, unless that `<` turns out to compare.
        let (mut angles, mut has_comma, mut has_comma_in_angles) = (0usize, false, false);
        for token in outside_brackets(&tokens[at..]) {
            match token.text {
                b"<" => angles += 1,
                b">" => angles = angles.saturating_sub(1),
                b"," if angles == 0 => has_comma = true,
                b"," => has_comma_in_angles = true,
                b")" | b"]" | b"}" => return None,
                b";" => {
                    let has_more_declarators = has_comma || (has_comma_in_angles && angles > 0);
                    let before_dimensions = tokens[last_before_dimensions];
                    return Some(Self {
                        specifiers,
                        before_dimensions,
                        dimensions,
                        has_more_declarators,
                        has_directive,
                    });
                }
                _ => {}
            }
        }
        None
    }
}
