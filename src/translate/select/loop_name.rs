//! The three ways to name a loop: `k`, `fir.cpp:23` and `%47`.

use super::pattern::Pattern;
use crate::translate::module::decorations::Target;
use crate::translate::source::Location;

/// How a rule names a loop.
pub enum LoopName<'p> {
    Id(Target),
    Line(SourceLine<'p>),
    Counter(Counter<'p>),
}

impl<'p> LoopName<'p> {
    pub fn parse(pattern: &'p Pattern) -> Option<Self> {
        (pattern.target().map(Self::Id))
            .or_else(|| SourceLine::parse(&pattern.typed).map(Self::Line))
            .or_else(|| Counter::parse(&pattern.typed).map(Self::Counter))
    }
}

/// `k`, or `i#2/3` for the second of three loops over `i`. The count makes a rule fail, rather than
/// move to another loop, when the source gains or loses one. `*#2/3` counts all loops, for one with no counter.
pub struct Counter<'p> {
    pub name: &'p str,
    pub among: Option<(usize, usize)>,
}

impl<'p> Counter<'p> {
    pub const ANY: &'static str = "*";

    fn parse(typed: &'p str) -> Option<Self> {
        let (name, among) = match typed.split_once('#') {
            Some((name, among)) => {
                let (number, count) = among.split_once('/')?;
                (name.trim(), Some((number.trim().parse().ok()?, count.trim().parse().ok()?)))
            }
            None => (typed, None),
        };
        let is_identifier = !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || c == '_');
        let is_name = is_identifier || (name == Self::ANY && among.is_some());
        let is_in_range = among.is_none_or(|(number, count)| (1..=count).contains(&number));
        (is_name && is_in_range).then_some(Self { name, among })
    }
}

/// The end of a path and a line, as in `src/fir.cpp:23`.
pub struct SourceLine<'p> {
    pub file: &'p str,
    pub line: u32,
}

impl<'p> SourceLine<'p> {
    fn parse(typed: &'p str) -> Option<Self> {
        let (mut file, mut line) = typed.rsplit_once(':')?;
        // A compiler's message adds the column.
        if let Some(before) = file.rsplit_once(':').filter(|(_, line)| line.parse::<u32>().is_ok()) {
            (file, line) = before;
        }
        // `controls` shortens a long path to `…/fir.cpp`.
        let file = file.trim().trim_start_matches("…/").trim_start_matches("./");
        (!file.is_empty()).then_some(Self { file, line: line.trim().parse().ok()? })
    }

    /// How well a recorded path fits, if it does: whether it is the same, and how many parts it shares.
    pub fn fit(&self, location: &Location) -> Option<(bool, usize)> {
        let (typed, recorded) = (backwards(self.file), backwards(location.file()));
        agree(&typed, &recorded).then(|| (typed == recorded, typed.len().min(recorded.len())))
    }
}

/// The parts of a path from its end, as far as they are known: a leading `..` says nothing.
pub fn backwards(path: &str) -> Vec<&str> {
    let mut parts = Vec::new();
    for part in path.split(['/', '\\']) {
        match part {
            "" | "." => {}
            ".." => _ = parts.pop(),
            _ => parts.push(part),
        }
    }
    parts.reverse();
    parts
}

/// The compiler may have recorded more of a path than was typed, or less.
fn agree(a: &[&str], b: &[&str]) -> bool {
    a.iter().zip(b).all(|(a, b)| a == b)
}

/// Whether two modules mean the same line, though they were compiled from different folders.
pub fn is_same_line(a: &Location, b: &Location) -> bool {
    a.line() == b.line() && agree(&backwards(a.file()), &backwards(b.file()))
}
