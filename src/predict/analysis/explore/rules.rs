//! From designs to the rules that make them, and to the words for those.

use super::design::Design;
use super::loops::SourceLoop;
use super::model::Subject;
use super::space::Group;
use crate::predict::analysis::advise::{self, AdvisedEdit, wording};
use crate::predict::graph::loops::Unroll;
use crate::translate::edit::set::rule::Rule;
use crate::translate::select::loops::LoopSelection;
use crate::translate::source::Location;
use serde::Serialize;

#[derive(Debug, Clone)]
pub struct LoopRule {
    pub selection: LoopSelection,
    /// `None` takes the unrolling away.
    pub control: Option<String>,
}

/// What a design changes about one loop or one declaration.
#[derive(Debug, Clone, Serialize)]
pub struct Setting {
    pub kind: Kind,
    /// A loop goes by its counter.
    pub name: Option<String>,
    pub location: Option<Location>,
    /// What the source would say. `None` for a loop that loses its pragma.
    pub cpp: Option<String>,
    /// Of a loop's body.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub copies: Option<u64>,
    /// Those that a loop is busy for today, which tell how much it matters.
    #[serde(skip)]
    pub todays_cycles: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Loop,
    Memory,
}

/// All that a design of the module changes.
#[derive(Debug, Clone, Default)]
pub struct Edits {
    pub loops: Vec<LoopRule>,
    pub memories: Vec<AdvisedEdit>,
    pub settings: Vec<Setting>,
    pub doubles_pump: bool,
    pub unrolls_float_sum: bool,
}

impl LoopRule {
    pub fn all(source: &SourceLoop, unroll: Unroll) -> impl Iterator<Item = Self> {
        let control = match unroll {
            Unroll::Unasked => None,
            Unroll::By(count) => Some(format!("{{unroll:{count}}}")),
            Unroll::Full => Some("{unroll}".to_owned()),
        };
        source.names.iter().map(move |name| Self { selection: name.clone(), control: control.clone() })
    }

    pub fn rule(&self) -> Rule {
        let rule = self
            .selection
            .inside
            .iter()
            .fold(Rule::loop_at(&self.selection.name), |rule, it| rule.inside(it));
        match &self.control {
            Some(control) => rule.with(control),
            None => rule.without("unroll"),
        }
    }
}

fn pragma(unroll: Unroll) -> Option<String> {
    match unroll {
        Unroll::Unasked => None,
        Unroll::By(count) => Some(format!("#pragma unroll {count}")),
        Unroll::Full => Some("#pragma unroll".to_owned()),
    }
}

impl Edits {
    /// `designs` has one for each group.
    pub fn of(subject: &Subject, groups: &[Group], designs: &[&Design]) -> Self {
        let mut edits = Self::default();
        for (group, design) in groups.iter().zip(designs) {
            for (choice, &step) in
                group.loops.iter().zip(&design.steps).filter(|&(it, &step)| step != it.today)
            {
                let (source, factor) = (&subject.loops.all[choice.id], choice.factors[step]);
                edits.unrolls_float_sum |= source.sums_floats && step > choice.today;
                edits.loops.extend(LoopRule::all(source, factor.unroll));
                edits.settings.push(Setting {
                    kind: Kind::Loop,
                    name: source.counter.clone(),
                    location: source.location.clone(),
                    cpp: pragma(factor.unroll),
                    copies: Some(factor.copies),
                    todays_cycles: source.todays_cycles,
                });
            }
            edits.doubles_pump |= design.doubles_pump();
            for &(array, choice) in &design.choices {
                let array = &subject.arrays.all[array];
                let (attributes, remove) = wording::edit(choice, &array.keys);
                let edit = |selection| AdvisedEdit {
                    selection,
                    attributes: attributes.clone(),
                    remove: remove.clone(),
                };
                edits.memories.extend(array.names.iter().cloned().map(edit));
                edits.settings.push(Setting {
                    kind: Kind::Memory,
                    name: array.listed.memory.name().map(str::to_owned),
                    location: array.listed.memory.location().cloned(),
                    cpp: Some(wording::cpp(&attributes)),
                    copies: None,
                    todays_cycles: 0,
                });
            }
        }
        edits.settings.sort_by(|a, b| a.location.cmp(&b.location));
        edits
    }

    pub fn rules(&self) -> Vec<Rule> {
        self.loops.iter().map(LoopRule::rule).chain(self.memories.iter().map(advise::rule)).collect()
    }
}
