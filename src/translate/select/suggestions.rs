//! What to say when a pattern matches nothing.

use super::pattern::Pattern;
use crate::escape::printable;
use crate::translate::source::demangle;

/// The likeness from which a name is probably the one meant.
const NEAR: f64 = 0.75;

/// The names that a pattern could have meant.
pub struct Suggestions {
    /// Sorted by `bare`.
    names: Vec<Suggestion>,
}

struct Suggestion {
    bare: String,
    /// The last part of `bare`, in lower case.
    last: String,
    /// A few of the names that `bare` stands for, with their template arguments.
    instances: Vec<String>,
}

fn last_part(name: &str) -> String {
    demangle::split_scope(name).1.to_lowercase()
}

impl Suggestions {
    pub fn new<'n>(names: impl IntoIterator<Item = &'n str>) -> Self {
        let mut names: Vec<_> = names.into_iter().filter(|name| !name.is_empty()).collect();
        names.sort_unstable();
        names.dedup();
        let mut names: Vec<_> =
            names.into_iter().map(|name| (demangle::without_arguments(name), name)).collect();
        names.sort_by(|a, b| a.0.cmp(&b.0));
        let suggestion = |run: &[(String, &str)]| Suggestion {
            bare: run[0].0.clone(),
            last: last_part(&run[0].0),
            instances: run.iter().take(8).map(|&(_, name)| name.to_owned()).collect(),
        };
        Self { names: names.chunk_by(|a, b| a.0 == b.0).map(suggestion).collect() }
    }

    /// The end of a message that says nothing matched.
    pub fn for_pattern(&self, pattern: &Pattern) -> String {
        let typed = last_part(&demangle::without_arguments(pattern.literal()).replace(['*', '?'], ""));
        let mut ranked = Vec::with_capacity(self.names.len());
        for name in &self.names {
            // If only the template arguments are wrong, it is those that help.
            let is_instance = pattern.has_arguments() && name.last == typed;
            let shown = if is_instance { &name.instances[..] } else { std::slice::from_ref(&name.bare) };
            let likeness = likeness(&typed, &name.last);
            ranked.extend(shown.iter().map(|shown| (likeness, shown)));
        }
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
        let near = ranked.iter().take(3).take_while(|(likeness, _)| *likeness >= NEAR).count();
        let list = |count| {
            ranked.iter().take(count).map(|(_, name)| format!("`{}`", printable(name))).collect::<Vec<_>>()
        };
        match (near, ranked.len()) {
            (_, 0) => "the module has no such names, so select by id, as in `%42`".to_owned(),
            (0, ..=8) => format!("there is {}", list(8).join(", ")),
            (0, _) => format!("the nearest names are {}", list(5).join(", ")),
            (near, _) => format!("did you mean {}?", list(near).join(" or ")),
        }
    }
}

fn likeness(typed: &str, name: &str) -> f64 {
    // A name of a letter or two is like the start of every longer one.
    let (short, long) = (name.len().min(typed.len()), name.len().max(typed.len()));
    if long > 128 || (short < 3 && long > 2 * short) { 0.0 } else { strsim::jaro_winkler(typed, name) }
}
