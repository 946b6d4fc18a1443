//! Findings that a project has accepted for now.
//!
//! An edit moves lines and renumbers ids and lambdas, so a finding is known by its rule and by the names of what it is
//! about. One with an amount passes while that has not grown, and any other while it says the same. Each entry of the
//! baseline excuses one finding, so a second fault of the same kind is still new.

use super::finding::{Finding, Findings};
use super::rule::Amount;
use crate::error::{Result, error};
use crate::escape::printable;
use crate::text_file;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Deserialize;
use std::cmp::Reverse;
use std::collections::BTreeSet;

/// What `check --format json` wrote earlier. Its findings pass, unless they got worse.
///
/// ```
/// use spirv_annotate::{Baseline, Findings, Format, Module};
///
/// let bytes = std::fs::read("fixtures/compiled/quirks.hw.spv")?;
/// let mut findings = [Module::parse("quirks.hw.spv", &bytes)?.check()];
/// let mut json = Vec::new();
/// Findings::write(&findings, Format::Json, &mut json)?;
///
/// Baseline::parse("baseline.json", &json)?.excuse(&mut findings);
/// assert!(!findings[0].has_errors());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone)]
pub struct Baseline {
    modules: Vec<StoredModule>,
}

#[derive(Deserialize)]
struct Document {
    format: u32,
    modules: Vec<StoredModule>,
}

#[derive(Debug, Clone, Deserialize)]
struct StoredModule {
    source: String,
    findings: Vec<Entry>,
}

#[derive(Debug, Clone, Deserialize)]
struct Entry {
    code: String,
    message: String,
    name: Option<String>,
    function: Option<String>,
    kernel: Option<String>,
    amount: Option<Amount>,
}

/// What stays the same of a finding, from one build to the next.
#[derive(PartialEq, Eq, Hash)]
struct Identity<'a> {
    /// `None` among the baseline's modules that are not checked under their old names.
    source: Option<&'a str>,
    code: String,
    words: [String; 4],
}

impl Entry {
    fn of(finding: &Finding) -> Self {
        Self {
            code: finding.code().to_owned(),
            message: finding.message.clone(),
            name: finding.name().map(str::to_owned),
            function: finding.function().map(str::to_owned),
            kernel: finding.kernel.as_deref().map(str::to_owned),
            amount: finding.amount.clone(),
        }
    }

    /// With `amount`, by what that is an amount of. Else by its message, which is all that older releases wrote.
    fn identity<'a>(&self, source: Option<&'a str>, amount: Option<&Amount>) -> Identity<'a> {
        let (name, function) = (self.name.as_deref(), self.function.as_deref());
        let words = match amount {
            // The total of a design is shown at its dearest part, whichever that is today.
            Some(amount) if amount.is_of_design => [Some(&*amount.of), None, None, None],
            Some(amount) => [Some(&*amount.of), name, function, self.kernel.as_deref()],
            None => [Some(&*self.message), name, function, self.kernel.as_deref()],
        };
        let words = words.map(|text| without_positions(text.unwrap_or_default()));
        Identity { source, code: self.code.to_lowercase(), words }
    }
}

impl Baseline {
    /// `name` is for messages.
    pub fn parse(name: &str, bytes: &[u8]) -> Result<Self> {
        let name = printable(name);
        let text = text_file::decode(bytes).map_err(|error| error.at(&name))?;
        let Document { format, modules } = serde_json::from_str(&text).map_err(|error| {
            let error = error.to_string();
            error!(Syntax, "{name}: it is not what `check --format json` writes: {}", printable(&error))
        })?;
        if format != 1 {
            return Err(error!(Syntax, "{name}: it has format {format}, and this release reads format 1"));
        }
        Ok(Self { modules })
    }

    /// Drops the findings that it accepts, and returns how many those are. A module goes by the baseline's of the
    /// same name, or else by all whose names are gone.
    pub fn excuse(&self, modules: &mut [Findings]) -> usize {
        let checked: FxHashSet<_> = modules.iter().map(Findings::source).collect();
        let kept: FxHashSet<_> =
            self.modules.iter().map(|it| &*it.source).filter(|it| checked.contains(it)).collect();
        let mut unused = Unused::default();
        for module in &self.modules {
            let source = kept.get(&*module.source).copied();
            module.findings.iter().for_each(|entry| unused.add(source, entry));
        }
        let mut excused = 0;
        for module in modules {
            let source = kept.get(module.source()).copied();
            // The worst choose first, or a milder one could use up the only entry that covers them.
            let mut findings: Vec<_> = module.findings.drain(..).enumerate().collect();
            findings.sort_by_key(|(_, finding)| Reverse(finding.amount.as_ref().map(|it| it.value)));
            excused +=
                findings.extract_if(.., |(_, finding)| unused.take(source, &Entry::of(finding))).count();
            findings.sort_by_key(|&(position, _)| position);
            module.findings.extend(findings.into_iter().map(|(_, finding)| unused.compared(source, finding)));
        }
        excused
    }
}

/// The entries that have excused no finding yet: their amounts, each with a number that tells equal ones apart.
#[derive(Default)]
struct Unused<'a> {
    amounts: FxHashMap<Identity<'a>, BTreeSet<(u64, usize)>>,
}

impl<'a> Unused<'a> {
    fn add(&mut self, source: Option<&'a str>, entry: &Entry) {
        let amounts = self.amounts.entry(entry.identity(source, entry.amount.as_ref())).or_default();
        amounts.insert((entry.amount.as_ref().map_or(0, |it| it.value), amounts.len()));
    }

    /// Uses up the mildest entry that covers a finding.
    fn take(&mut self, source: Option<&'a str>, finding: &Entry) -> bool {
        let mut take = |identity: Identity<'a>, value: u64| {
            let Some(amounts) = self.amounts.get_mut(&identity) else { return false };
            amounts.range((value, 0)..).next().copied().is_some_and(|covering| amounts.remove(&covering))
        };
        finding.amount.as_ref().is_some_and(|it| take(finding.identity(source, Some(it)), it.value))
            || take(finding.identity(source, None), 0)
            || take(Entry { kernel: None, ..finding.clone() }.identity(source, None), 0)
    }

    /// Has a finding that got worse say so.
    fn compared(&self, source: Option<&'a str>, mut finding: Finding) -> Finding {
        let earlier = finding.amount.as_ref().and_then(|amount| {
            self.amounts.get(&Entry::of(&finding).identity(source, Some(amount)))?.last().copied()
        });
        if let Some((value, _)) = earlier {
            finding.message += &format!("; that is worse than the baseline's {value}");
        }
        finding
    }
}

/// Leaves out lines, paths with a line, and the numbers of ids, of lambdas and of the compiler's copies.
fn without_positions(text: &str) -> String {
    let (mut kept, mut is_among_lines) = (String::new(), false);
    for word in text.split(' ') {
        let is_number = |text: &str| text.starts_with(|c: char| c.is_ascii_digit());
        let continues_lines = is_among_lines && (is_number(word) || ["and", "to"].contains(&word));
        is_among_lines = continues_lines || ["line", "lines"].contains(&word.trim_start_matches('('));
        let is_path = word
            .split_once('.')
            .and_then(|(_, rest)| rest.split_once(':'))
            .is_some_and(|(_, it)| is_number(it));
        if is_among_lines || is_path {
            continue;
        }
        let mut is_numbering = false;
        for c in word.chars().chain([' ']) {
            if !(is_numbering && c.is_ascii_digit()) {
                is_numbering = matches!(c, '%' | '#') || (c == '.' && kept.ends_with(char::is_alphabetic));
                kept.push(c);
            }
        }
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::without_positions;

    #[test]
    fn positions_are_left_out_and_other_numbers_stay() {
        for (old, new, is_same) in [
            ("line 11 stores 3 times", "line 40 stores 3 times", true),
            ("lines 9, 10 and 12 store twice", "lines 19, 20 and 22 store twice", true),
            ("variable %141 in f()::{lambda()#1}", "variable %97 in f()::{lambda()#12}", true),
            ("Pair<(lambda at /a/b.cpp:7:3)>::taps", "Pair<(lambda at /c/b.cpp:9:1)>::taps", true),
            ("WGLocalMem.8", "WGLocalMem.10", true),
            ("line 11 stores 3 times", "line 11 stores 4 times", false),
            ("`{numbanks:3}` is odd", "`{numbanks:5}` is odd", false),
            ("they fill 0.5%", "they fill 0.1%", false),
        ] {
            assert_eq!(without_positions(old) == without_positions(new), is_same, "{old}");
        }
    }
}
