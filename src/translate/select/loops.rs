//! Loops by counter, source line or id.

use super::counters;
use super::loop_name::{Counter, LoopName, SourceLine, backwards};
use super::pattern::Pattern;
use super::selector::{Miss, Scope, Selector};
use super::suggestions::Suggestions;
use crate::error::{Error, error};
use crate::escape::printable;
use crate::parallel;
use crate::translate::controls::read::{FoundLoops, Loop};
use crate::translate::module::decorations::Target;
use crate::translate::source::{Module, demangle, file_name};
use crate::translate::words::Id;
use rustc_hash::FxHashMap;
use smol_str::SmolStr;
use std::cell::OnceCell;
use std::collections::BTreeMap;

/// The lines that a message suggests.
const NEAREST: usize = 4;

/// The letters by which a suggested file may differ from the one that was typed.
const TYPING_SLIPS: usize = 2;

/// The refusal of a name that fits several loops of the source.
pub fn ambiguous(pattern: &Pattern, choices: &[String]) -> Error {
    let more = if choices.len() > NEAREST { ", or another" } else { "" };
    error!(
        Refused,
        "`{}` names {} different loops; choose {}{more}",
        printable(&pattern.typed),
        choices.len(),
        choices[..choices.len().min(NEAREST)].join(" or ")
    )
}

/// What the copies of one loop in the source have in common, in the order of the source.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Origin<'t> {
    Line(Vec<&'t str>, u32),
    /// Without lines: its function, and how many loops of that come before it.
    Order(String, usize),
}

/// The `loop` and the `in` of a rule.
#[derive(Debug, Clone)]
pub struct LoopSelection {
    pub name: String,
    pub inside: Option<String>,
}

pub struct LoopTable {
    pub found: FoundLoops,
    by_line: FxHashMap<u32, Vec<usize>>,
    /// By the label of the header.
    counters: OnceCell<FxHashMap<Id, SmolStr>>,
}

impl LoopTable {
    pub fn new(found: FoundLoops) -> Self {
        let mut by_line = FxHashMap::<u32, Vec<usize>>::default();
        for (position, location) in found
            .loops
            .iter()
            .enumerate()
            .filter_map(|(position, found)| Some((position, found.location.as_ref()?)))
        {
            by_line.entry(location.line()).or_default().push(position);
        }
        Self { found, by_line, counters: OnceCell::new() }
    }

    /// The positions of all copies of the one loop that `pattern` names, in order. The outer error is
    /// for a name that fits several.
    pub fn select(
        &self,
        selector: &Selector,
        pattern: &Pattern,
        scope: Scope,
    ) -> Result<Result<Vec<usize>, Miss>, Error> {
        let module = selector.module;
        let name = LoopName::parse(pattern);
        let found = match &name {
            Some(LoopName::Line(line)) => self.at_line(pattern, line),
            Some(LoopName::Counter(counter)) => {
                match self.counted_inside(selector, counter.name, scope.inside) {
                    found if found.is_empty() => self.counted_by(module, counter.name),
                    found => Ok(found),
                }
            }
            Some(LoopName::Id(id)) => self.numbered(*id),
            None => Err(format!("`{}` names no loop", printable(&pattern.typed))),
        };
        Ok(match (found.and_then(|found| self.narrow(selector, pattern, scope, found)), name) {
            (Ok(found), Some(LoopName::Line(line))) => Ok(self.in_one_file(module, pattern, &line, found)?),
            (Ok(found), Some(LoopName::Counter(counter))) => {
                Ok(self.one_of(module, pattern, &counter, found)?)
            }
            (other, _) => other,
        })
    }

    /// The loop that lies directly inside the one at `position` and starts on its line.
    pub fn nested_on_its_line(&self, position: usize) -> Option<&Loop> {
        let (outer, next) = (&self.found.loops[position], self.found.loops.get(position + 1)?);
        (next.depth > outer.depth && next.location.is_some() && next.location == outer.location)
            .then_some(next)
    }

    pub fn counter(&self, module: &Module, found: &Loop) -> Option<&str> {
        let counters = self.counters.get_or_init(|| {
            let mut functions: Vec<_> = self.found.loops.iter().map(|found| found.function).collect();
            functions.dedup();
            let counters =
                parallel::map(&functions, |&function| counters::of(module, &module.functions()[function]));
            counters.into_iter().flatten().collect()
        });
        counters.get(&found.header).map(SmolStr::as_str)
    }

    fn is_counted_by(&self, module: &Module, position: usize, name: &str) -> bool {
        name == Counter::ANY || self.counter(module, &self.found.loops[position]) == Some(name)
    }

    fn narrow(
        &self,
        selector: &Selector,
        pattern: &Pattern,
        scope: Scope,
        mut found: Vec<usize>,
    ) -> Result<Vec<usize>, Miss> {
        let mut keep = |is_kept: &dyn Fn(usize) -> bool, kind: &str, scope: &Pattern| {
            found.retain(|&position| is_kept(self.found.loops[position].function));
            let (name, scope) = (printable(&pattern.typed), printable(&scope.typed));
            if found.is_empty() {
                Err(format!("the loop `{name}` is not in the {kind} `{scope}`"))
            } else {
                Ok(())
            }
        };
        if let Some(kernel) = scope.kernel {
            let reached = selector.reached_by(selector.kernels(kernel)?);
            keep(&|function| reached[function], "kernel", kernel)?;
        }
        if let Some(inside) = scope.inside {
            let functions = selector.inside(inside)?;
            keep(&|function| functions.binary_search(&function).is_ok(), "function", inside)?;
        }
        Ok(found)
    }

    fn numbered(&self, id: Target) -> Result<Vec<usize>, Miss> {
        let position = self.found.loops.iter().position(|found| id == found.header.into());
        position.map(|position| vec![position]).ok_or_else(|| format!("no loop has the id {id}"))
    }

    /// Looks only at the functions that `inside` names, since thousands of others may have a loop over `i`.
    fn counted_inside(&self, selector: &Selector, name: &str, inside: Option<&Pattern>) -> Vec<usize> {
        let loops = &self.found.loops;
        let start = |function: usize| loops.partition_point(|it| it.function < function);
        let functions = inside.and_then(|inside| selector.inside(inside).ok()).unwrap_or_default();
        let positions = functions.into_iter().flat_map(|function| start(function)..start(function + 1));
        positions.filter(|&at| self.is_counted_by(selector.module, at, name)).collect()
    }

    /// The names by which rules select the loops at `positions`, which are in order, and no others. Where
    /// it can, that is one name, by function and counter.
    pub fn names_for(&self, selector: &Selector, positions: &[usize]) -> Vec<LoopSelection> {
        let selects_them = |it: &LoopSelection| {
            let inside = it.inside.as_deref().map(Pattern::new);
            let found = self.select(
                selector,
                &Pattern::new(&it.name),
                Scope { inside: inside.as_ref(), kernel: None },
            );
            matches!(found, Ok(Ok(found)) if found == positions)
        };
        if let Some(name) = self.candidates(selector, positions[0]).find(selects_them) {
            return vec![name];
        }
        let by_id =
            |&at: &usize| LoopSelection { name: self.found.loops[at].header.to_string(), inside: None };
        positions.iter().map(by_id).collect()
    }

    /// The plainest first. A line is the last resort: it names another loop after an edit.
    fn candidates(&self, selector: &Selector, position: usize) -> impl Iterator<Item = LoopSelection> {
        let (module, found) = (selector.module, &self.found.loops[position]);
        let symbol = module.symbol(module.functions()[found.function].id).unwrap_or_default();
        let qualified = demangle::qualified_name(symbol);
        let plain = demangle::without_arguments(&qualified);
        let functions = [demangle::without_lambdas(&plain).to_owned(), plain, qualified];
        let by_counter = move |function: String| {
            let counter = self.counter(module, found).unwrap_or(Counter::ANY);
            let namesakes = self.counted_inside(selector, counter, Some(&Pattern::new(&function)));
            let origins = self.by_origin(module, &namesakes);
            let name = match origins.iter().position(|copies| copies.contains(&position))? {
                _ if origins.len() == 1 && counter != Counter::ANY => counter.to_owned(),
                before => format!("{counter}#{}/{}", before + 1, origins.len()),
            };
            Some(LoopSelection { name, inside: Some(function) })
        };
        let lines = found.location.iter().flat_map(|at| {
            [file_name(at.file()), at.file()]
                .map(|file| LoopSelection { name: format!("{file}:{}", at.line()), inside: None })
        });
        functions.into_iter().filter_map(by_counter).chain(lines)
    }

    fn counted_by(&self, module: &Module, name: &str) -> Result<Vec<usize>, Miss> {
        let loops = &self.found.loops;
        let found: Vec<_> = (0..loops.len()).filter(|&at| self.is_counted_by(module, at, name)).collect();
        if !found.is_empty() {
            return Ok(found);
        }
        let counters = Suggestions::new(loops.iter().filter_map(|it| self.counter(module, it)));
        Err(format!(
            "no loop has the counter `{}`; {}",
            printable(name),
            counters.for_pattern(&Pattern::new(name))
        ))
    }

    /// `found` by the loop in the source that each is a copy of.
    fn by_origin(&self, module: &Module, found: &[usize]) -> Vec<Vec<usize>> {
        let loops = &self.found.loops;
        let mut origins = BTreeMap::<_, Vec<_>>::new();
        for &position in found {
            let Loop { function, location, .. } = &loops[position];
            let origin = match location {
                Some(location) => Origin::Line(backwards(location.file()), location.line()),
                None => {
                    let symbol = module.symbol(module.functions()[*function].id).unwrap_or_default();
                    let first = loops.partition_point(|other| other.function < *function);
                    Origin::Order(
                        demangle::without_templates(&demangle::qualified_name(symbol)),
                        position - first,
                    )
                }
            };
            origins.entry(origin).or_default().push(position);
        }
        origins.into_values().collect()
    }

    fn one_of(
        &self,
        module: &Module,
        pattern: &Pattern,
        counter: &Counter,
        found: Vec<usize>,
    ) -> Result<Vec<usize>, Error> {
        let mut origins = self.by_origin(module, &found);
        let (number, count) = counter.among.unwrap_or((1, 1));
        if origins.len() == count {
            return Ok(origins.swap_remove(number - 1));
        }
        let choice = |(copies, number): (&Vec<usize>, usize)| {
            let place = self.found.loops[copies[0]].location.as_ref().map(|at| format!(" at {at}"));
            format!("`{}#{number}/{}`{}", counter.name, origins.len(), place.unwrap_or_default())
        };
        let choices: Vec<_> = origins.iter().zip(1..).map(choice).collect();
        Err(match counter.among {
            None => error!(Refused, "{}; or narrow it with `in`", ambiguous(pattern, &choices)),
            Some(_) => error!(
                Refused,
                "`{}` counts on {count} loops over `{}`, and the source now has {}, such as {}",
                printable(&pattern.typed),
                counter.name,
                origins.len(),
                choices[0]
            ),
        })
    }

    /// Those in the file that fits best. A control written before a line belongs to the outermost loop on it.
    fn in_one_file(
        &self,
        module: &Module,
        pattern: &Pattern,
        line: &SourceLine,
        mut found: Vec<usize>,
    ) -> Result<Vec<usize>, Error> {
        let loops = &self.found.loops;
        let fit = |position: &usize| line.fit(loops[*position].location.as_ref()?);
        let best = found.iter().map(fit).max().flatten();
        let mut end_of_outer = 0;
        found.retain(|position| {
            let is_kept = *position >= end_of_outer && fit(position) == best;
            if is_kept {
                let inner = loops[position + 1..].iter().take_while(|it| it.depth > loops[*position].depth);
                end_of_outer = position + 1 + inner.count();
            }
            is_kept
        });
        let files = self.by_origin(module, &found);
        if files.len() > 1 {
            let places = files.iter().filter_map(|copies| loops[copies[0]].location.as_ref());
            return Err(ambiguous(pattern, &places.map(|place| format!("`{place}`")).collect::<Vec<_>>()));
        }
        for pair in found.windows(2).map(|pair| [&loops[pair[0]], &loops[pair[1]]]) {
            if pair[0].function == pair[1].function
                && let [Some(a), Some(b)] = pair.map(|found| self.counter(module, found))
                && a != b
            {
                return Err(ambiguous(pattern, &[a, b].map(|name| format!("`{}`", printable(name)))));
            }
        }
        Ok(found)
    }

    fn at_line(&self, pattern: &Pattern, wanted: &SourceLine) -> Result<Vec<usize>, Miss> {
        let loops = &self.found.loops;
        let is_in_file = |found: &Loop| found.location.as_ref().and_then(|at| wanted.fit(at)).is_some();
        let on_line = self.by_line.get(&wanted.line).into_iter().flatten().copied();
        let found: Vec<_> = on_line.filter(|&position| is_in_file(&loops[position])).collect();
        if !found.is_empty() {
            return Ok(found);
        }
        let mut lines: Vec<_> = loops
            .iter()
            .filter(|found| is_in_file(found))
            .filter_map(|found| Some(found.location.as_ref()?.line()))
            .collect();
        lines.sort_unstable_by_key(|&line| (line.abs_diff(wanted.line), line));
        lines.dedup();
        let nearest: Vec<_> = lines.iter().take(NEAREST).map(u32::to_string).collect();
        let advice = if !nearest.is_empty() {
            format!("the nearest are at line {}", nearest.join(", "))
        } else if self.by_line.is_empty() && !loops.is_empty() {
            "the module has no line information, so select by a counter, or by an id that `controls` shows"
                .to_owned()
        } else if let Some(file) = self.file_like(wanted.file) {
            format!("did you mean the file `{}`?", printable(file))
        } else {
            "the module has no loop from that file; `controls` lists them all".to_owned()
        };
        let hidden = if self.found.irreducible.is_empty() {
            ""
        } else {
            " (a `goto` into a loop hides those of its function)"
        };
        Err(format!("no loop starts at `{}`; {advice}{hidden}", printable(&pattern.typed)))
    }

    /// The name of a file with loops that differs little from the end of `typed`.
    fn file_like(&self, typed: &str) -> Option<&str> {
        let typed = file_name(typed).to_lowercase();
        let locations = self.found.loops.iter().filter_map(|found| found.location.as_ref());
        let mut names: Vec<_> = locations.map(|location| file_name(location.file())).collect();
        names.dedup();
        names.into_iter().find(|name| strsim::osa_distance(&name.to_lowercase(), &typed) <= TYPING_SLIPS)
    }
}
