//! PerfFlowAspect's `@critical_path(pointcut='around', scope='solver', flow='in')`, read as that
//! tool reads it. Its scanner skips whatever is no token, and its parser drops the whole annotation
//! at the first token that is out of place.

const SPELLINGS: [&str; 2] = ["@critical_path", "@perfflowaspect.aspect.critical_path"];

/// What an annotation asks for. Of a repeated argument, the last counts.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct CriticalPath {
    pub pointcut: Pointcut,
    /// Whether the pointcut ends with `_async`.
    pub is_async: bool,
    /// As it stands between the quotes, with its backslashes.
    pub scope: Option<String>,
    pub flow: Option<Flow>,
    /// What stands among the arguments and has no effect.
    pub ignored: Vec<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Pointcut {
    #[default]
    Around,
    Before,
    After,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Flow {
    In,
    Out,
    InOut,
    OutIn,
}

impl CriticalPath {
    /// `None` for a text that is not meant as one. An error says why PerfFlowAspect drops it.
    pub fn parse(text: &[u8]) -> Option<Result<Self, String>> {
        if !text.contains(&b'@') {
            return None;
        }
        let text = String::from_utf8_lossy(text);
        let (tokens, skipped) = scan(&text);
        if !tokens.contains(&Token::Name) {
            return None;
        }
        match (Self { ignored: skipped, ..Self::default() }).read(&tokens) {
            // Prose may mention the name.
            Err(_) if !SPELLINGS.iter().any(|name| text.trim_start().starts_with(name)) => None,
            outcome => Some(outcome),
        }
    }

    fn read(mut self, mut tokens: &[Token]) -> Result<Self, String> {
        let mut given = Vec::new();
        loop {
            tokens = match tokens {
                [] => return Ok(self),
                [Token::Symbol('\n'), rest @ ..] => rest,
                [Token::Name, Token::Symbol('('), Token::Symbol(')'), rest @ ..] => rest,
                [Token::Name, Token::Symbol('('), rest @ ..] => self.read_arguments(rest, &mut given)?,
                [Token::Name, ..] => return Err("it needs parentheses, even with no argument".to_owned()),
                _ => return Err("something stands outside its parentheses".to_owned()),
            }
        }
    }

    /// Returns what follows the closing parenthesis.
    fn read_arguments<'t, 'a>(
        &mut self,
        mut tokens: &'t [Token<'a>],
        given: &mut Vec<(&'a str, &'a str)>,
    ) -> Result<&'t [Token<'a>], String> {
        loop {
            let rest = match *tokens {
                [Token::Argument(name), Token::Symbol('='), Token::Quoted(value), ref rest @ ..] => {
                    self.assign(name, value)?;
                    if let Some(earlier) = given.iter().position(|&(other, _)| other == name) {
                        self.ignored.push(format!("{name}='{}'", given.remove(earlier).1));
                    }
                    given.push((name, value));
                    rest
                }
                [Token::Argument(name), Token::Symbol('='), ..] => {
                    return Err(format!("the value of `{name}` is not in single quotes"));
                }
                _ => {
                    return Err(misplaced(
                        tokens,
                        "each argument is pointcut, scope or flow, as name='value'",
                    ));
                }
            };
            tokens = match rest {
                [Token::Symbol(')'), rest @ ..] => return Ok(rest),
                [Token::Symbol(','), rest @ ..] => rest,
                _ => return Err(misplaced(rest, "a comma is missing")),
            };
        }
    }

    fn assign(&mut self, name: &str, value: &str) -> Result<(), String> {
        match (name, pointcut(value), flow(value)) {
            ("pointcut", Some(pointcut), _) => {
                (self.pointcut, self.is_async) = (pointcut, value.ends_with("_async"))
            }
            ("pointcut", None, _) => {
                return Err(format!(
                    "the pointcut '{value}' is not around, before or after, with or without _async"
                ));
            }
            ("flow", _, Some(flow)) => self.flow = Some(flow),
            ("flow", _, None) => return Err(format!("the flow '{value}' is not in, out, inout or outin")),
            (_, None, None) => self.scope = Some(value.to_owned()),
            _ => return Err(format!("the scope '{value}' is spelt like a pointcut or a flow")),
        }
        Ok(())
    }
}

fn misplaced(tokens: &[Token], otherwise: &str) -> String {
    let reason = match tokens.first() {
        None => "its closing parenthesis is missing",
        Some(Token::Symbol(')')) => "a comma is left over",
        Some(Token::Symbol('\n')) => "its arguments must stand on one line",
        Some(_) => otherwise,
    };
    reason.to_owned()
}

fn pointcut(value: &str) -> Option<Pointcut> {
    match value.strip_suffix("_async").unwrap_or(value) {
        "around" => Some(Pointcut::Around),
        "before" => Some(Pointcut::Before),
        "after" => Some(Pointcut::After),
        _ => None,
    }
}

fn flow(value: &str) -> Option<Flow> {
    match value {
        "in" => Some(Flow::In),
        "out" => Some(Flow::Out),
        "inout" => Some(Flow::InOut),
        "outin" => Some(Flow::OutIn),
        _ => None,
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Token<'a> {
    Name,
    Argument(&'a str),
    Quoted(&'a str),
    Symbol(char),
}

/// The tokens, and what was skipped between parentheses.
fn scan(text: &str) -> (Vec<Token<'_>>, Vec<String>) {
    let (mut tokens, mut skipped) = (Vec::new(), Vec::new());
    let (mut at, mut last_end, mut is_inside) = (0, 0, false);
    // A quote that is not closed leaves every later one on its line unclosed too.
    let mut unclosed_to = 0;
    while let Some(first) = text[at..].chars().next() {
        let found = match first {
            '\'' if at < unclosed_to => None,
            '\'' => quoted(&text[at..]).inspect_err(|length| unclosed_to = at + length).ok(),
            _ => word_or_symbol(&text[at..], first),
        };
        let Some((token, length)) = found else {
            at += first.len_utf8();
            continue;
        };
        let gap = text[last_end..at].trim();
        if is_inside && !gap.is_empty() {
            skipped.push(gap.to_owned());
        }
        is_inside = token == Token::Symbol('(') || (is_inside && token != Token::Symbol(')'));
        tokens.push(token);
        at += length;
        last_end = at;
    }
    (tokens, skipped)
}

fn word_or_symbol(text: &str, first: char) -> Option<(Token<'_>, usize)> {
    if matches!(first, '(' | ')' | ',' | '=' | '\n') {
        return Some((Token::Symbol(first), 1));
    }
    if let Some(argument) = ["pointcut", "scope", "flow"].into_iter().find(|word| text.starts_with(word)) {
        return Some((Token::Argument(argument), argument.len()));
    }
    let name = SPELLINGS.into_iter().find(|name| text.starts_with(name))?;
    let is_longer_name = text[name.len()..].starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_');
    (!is_longer_name).then_some((Token::Name, name.len()))
}

/// The value that `text` opens, and its length; or how far it runs without a closing quote.
fn quoted(text: &str) -> Result<(Token<'_>, usize), usize> {
    let mut characters = text.char_indices().skip(1);
    while let Some((at, character)) = characters.next() {
        match character {
            '\'' => return Ok((Token::Quoted(&text[1..at]), at + 1)),
            '\n' => return Err(at),
            '\\' => _ = characters.next(),
            _ => {}
        }
    }
    Err(text.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> CriticalPath {
        CriticalPath::parse(text.as_bytes()).unwrap().unwrap()
    }

    #[test]
    fn arguments_become_data() {
        assert_eq!(parse("@critical_path()"), CriticalPath::default());
        let expected = CriticalPath {
            pointcut: Pointcut::After,
            is_async: true,
            scope: Some(r"it\'s, (a)".to_owned()),
            flow: Some(Flow::OutIn),
            ignored: vec!["flow='in'".to_owned()],
        };
        let arguments = r"(flow='in', scope = 'it\'s, (a)', pointcut='after_async', flow='outin');";
        for name in SPELLINGS {
            assert_eq!(parse(&format!("{name}{arguments}")), expected);
        }
    }
}
