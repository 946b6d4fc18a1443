//! The tables that people get of a comparison: the totals, and then what differs in each kernel.

use crate::predict::analysis::compare::facts::{Value, Weight};
use crate::predict::analysis::compare::result::{Comparison, FactRow, Heading, KernelRow, Sides};
use crate::translate::render::namesakes::ShortNames;
use crate::translate::render::style::{counted, line_name, short_location};
use crate::translate::source::Location;

pub const LEGEND: &str = "? is not known, - is not stated or does not apply, and absent is not on that side.";

/// Text that is safe to print.
#[derive(Clone)]
pub enum Piece {
    Ours(String),
    /// From a module, a report or the command line.
    Foreign(String),
}

pub struct Section {
    pub title: Vec<Piece>,
    pub lines: Vec<Line>,
}

pub struct Line {
    /// Whether it is a fact of the memory, loop or stage above it.
    pub is_nested: bool,
    pub label: Vec<Piece>,
    pub differs: bool,
    /// One for each side, or none in the title of a memory, loop or stage.
    pub cells: Vec<Piece>,
}

fn ours(text: impl Into<String>) -> Piece {
    Piece::Ours(text.into())
}

fn foreign(name: &str) -> Piece {
    Piece::Foreign(line_name(name).into_owned())
}

fn place(location: Option<&Location>) -> Option<Piece> {
    location.map(|location| Piece::Foreign(short_location(location)))
}

pub fn headings(comparison: &Comparison) -> Vec<Piece> {
    comparison.sides.iter().map(|side| Piece::Foreign(crate::escape::printable(&side.name).into())).collect()
}

pub fn of(comparison: &Comparison) -> Vec<Section> {
    let about = |label: &str, cell: fn(&Heading) -> Piece| {
        let cells = comparison.sides.iter().map(cell).collect();
        Line { is_nested: false, label: vec![ours(label)], differs: false, cells }
    };
    let mut lines = vec![
        about("figures", |side| ours(if side.stated.is_some() { "stated" } else { "predicted" })),
        about("family", |side| ours(side.family.map_or("-", |family| family.name()))),
    ];
    lines.extend(comparison.total.facts.iter().filter(|fact| is_said(fact)).map(|fact| line(fact, false)));
    let names = ShortNames::of(comparison.kernels.iter().map(|kernel| &*kernel.name), line_name);
    let kernels = comparison.kernels.iter().filter(|it| it.differs).map(|it| kernel(it, names.get(&it.name)));
    [Section { title: vec![ours("total")], lines }].into_iter().chain(kernels).collect()
}

/// `1 of 2 kernels differs`.
pub fn conclusion(comparison: &Comparison) -> String {
    let (all, differing) = (&comparison.kernels, comparison.kernels.iter().filter(|it| it.differs).count());
    match differing {
        0 if comparison.differs() => "Only the totals differ.".to_owned(),
        0 => "Nothing differs.".to_owned(),
        _ => {
            let verb = if differing == 1 { "differs" } else { "differ" };
            format!("{differing} of {} {verb}.", counted(all.len(), "kernel", "kernels"))
        }
    }
}

fn kernel(kernel: &KernelRow, name: &str) -> Section {
    let mut lines = fact_lines(&kernel.total, false);
    for stage in &kernel.stages {
        let name = stage.name.as_deref().map_or(ours("(the kernel's own code)"), foreign);
        lines.extend(thing(vec![ours("stage"), name], &stage.sides));
    }
    for memory in &kernel.memories {
        let title =
            [Some(ours("memory")), memory.name.as_deref().map(foreign), place(memory.location.as_ref())];
        lines.extend(thing(title.into_iter().flatten().collect(), &memory.sides));
    }
    for it in &kernel.loops {
        let mut title = vec![ours("loop"), place(it.location.as_ref()).unwrap_or(ours("(no line)"))];
        let stage = it.sides.sides.iter().flatten().find_map(|it| it.stage.as_deref());
        title.extend(stage.into_iter().flat_map(|stage| [ours("in"), foreign(stage)]));
        lines.extend(thing(title, &it.sides));
    }
    Section { title: vec![ours("kernel"), Piece::Foreign(name.to_owned())], lines }
}

fn thing<T>(label: Vec<Piece>, sides: &Sides<T>) -> Vec<Line> {
    if !sides.differs {
        return Vec::new();
    }
    let title = Line { is_nested: false, label, differs: false, cells: Vec::new() };
    [title].into_iter().chain(fact_lines(sides, true)).collect()
}

fn fact_lines<T>(sides: &Sides<T>, is_nested: bool) -> Vec<Line> {
    let has_headline = sides.facts.iter().any(|fact| fact.weight == Weight::Headline);
    let shows_all = sides.differs && !has_headline && sides.sides.iter().any(Option::is_none);
    let is_shown = |fact: &&FactRow| {
        let names_cause = fact.values.iter().flatten().any(|value| matches!(value, Value::Name(_)));
        is_said(fact) && (fact.differs || fact.weight == Weight::Headline || names_cause || shows_all)
    };
    sides.facts.iter().filter(is_shown).map(|fact| line(fact, is_nested)).collect()
}

fn is_said(fact: &FactRow) -> bool {
    fact.values.iter().flatten().any(|value| *value != Value::Unsaid)
}

fn line(fact: &FactRow, is_nested: bool) -> Line {
    let cell = |value: &Option<Value>| match value {
        Some(Value::Count(count)) => ours(count.to_string()),
        Some(Value::AtLeast(count)) => ours(format!("at least {count}")),
        Some(Value::Word(word)) => ours(word),
        Some(Value::Name(name)) => foreign(name),
        Some(Value::Unknown) => ours("?"),
        Some(Value::Unsaid) => ours("-"),
        None => ours("absent"),
    };
    let differs = fact.differs && fact.weight != Weight::Aside;
    Line { is_nested, label: vec![ours(fact.name)], differs, cells: fact.values.iter().map(cell).collect() }
}
