//! `advise`: the cheapest attributes that make each memory stall-free, or else the change to the source.

mod group;
pub mod selection;
pub mod trial;
mod users;
pub mod wording;

use super::Analysis;
use super::report::inventory::Inventory;
use super::report::inventory::Scope;
use super::report::memory::Listed;
use super::report::{Filter, ReportOptions};
use crate::grouping::grouped;
use crate::predict::banking::tuning::Planner;
use crate::predict::design::{Kernel, Memory, Report, Suggestion};
use crate::translate::annotation::Annotations;
use crate::translate::edit::set::rule::Rule;
use crate::translate::edit::set::{has_stray_sizeinfo, partial_member};
use crate::translate::select::Selected;
use crate::translate::select::selector::Selector;
use crate::translate::source::place::Place;
use crate::translate::source::{Location, Module, demangle};
use crate::translate::words::Id;
use group::Group;
use selection::{Declared, Selection, Trials};
use std::cell::LazyCell;
use std::sync::Arc;

/// What [`Module::advise`] found in one module. [`Advice::write`] shows it.
#[derive(Debug, Clone)]
pub struct Advice {
    pub(crate) report: Report,
    pub(crate) edits: Vec<AdvisedEdit>,
}

/// What one rule does.
#[derive(Debug, Clone)]
pub struct AdvisedEdit {
    pub selection: Selection,
    pub attributes: String,
    pub remove: Vec<&'static str>,
}

/// A memory, by the positions of its kernel and of itself.
#[derive(Clone, Copy)]
struct Position {
    kernel: usize,
    memory: usize,
}

/// What the instantiations of a template have in common.
#[derive(PartialEq, Eq, Hash)]
pub enum Declaration<'a> {
    /// A line, and a name without its scope.
    At(&'a Location, &'a str),
    Of(Place),
}

/// The advice on memories that change together.
struct Advised {
    positions: Vec<Position>,
    suggestions: Vec<Option<Suggestion>>,
    edit: Option<(String, Vec<&'static str>)>,
}

impl Module<'_> {
    /// Looks for attributes for each memory that is predicted to be arbitrated, or to take clearly more
    /// blocks than it needs. `docs/explore.md` says how.
    ///
    /// ```
    /// use spirv_annotate::{Binary, Module, ReportOptions};
    ///
    /// let bytes = std::fs::read("fixtures/report/advice.hw.spv")?;
    /// let advice = Module::parse("advice.hw.spv", &bytes)?.advise(&ReportOptions::default());
    /// for (kernel, memory, suggestion) in advice.iter() {
    ///     println!("{} in {}: {}", memory.name().unwrap_or("?"), kernel.name(), suggestion.message());
    /// }
    /// let tuned = Binary::parse("advice.hw.spv", &bytes)?.set(&advice.rules(), None)?;
    /// assert!(!tuned.is_unchanged());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn advise(&self, options: &ReportOptions) -> Advice {
        Analysis::at_clock(self, options.family, options.clock_mhz, |analysis| analysis.advise(options))
    }
}

impl Advice {
    /// Each memory that has advice, in the order of the report.
    pub fn iter(&self) -> impl Iterator<Item = (&Kernel, &Memory, &Suggestion)> {
        let memories =
            self.report.kernels.iter().flat_map(|kernel| kernel.memories.iter().map(move |it| (kernel, it)));
        memories.filter_map(|(kernel, memory)| Some((kernel, memory, memory.suggestion()?)))
    }

    /// The rules for [`Binary::set`](crate::Binary::set) that follow the advice, where attributes can.
    pub fn rules(&self) -> Vec<Rule> {
        self.edits.iter().map(rule).collect()
    }

    /// The report that the advice rests on. Its JSON and its page show the advice too.
    pub fn report(&self) -> &Report {
        &self.report
    }

    /// The same, by value.
    pub fn into_report(self) -> Report {
        self.report
    }
}

pub fn rule(edit: &AdvisedEdit) -> Rule {
    let mut rule = Rule::variable(&edit.selection.variable).with(&edit.attributes);
    if let Some(function) = &edit.selection.inside {
        rule = rule.inside(function);
    }
    if let Some(kernel) = &edit.selection.kernel {
        rule = rule.kernel(kernel);
    }
    edit.remove.iter().fold(rule, |rule, key| rule.without(key))
}

impl Analysis<'_> {
    fn advise(&self, options: &ReportOptions) -> Advice {
        let selected = match self.selected_kernels(options) {
            Ok(selected) => selected,
            Err(miss) => return Advice { report: self.unmatched(&miss), edits: Vec::new() },
        };
        let filter = Filter::of(options);
        let mut kernels: Vec<_> = selected
            .iter()
            .copied()
            .zip(self.inventories(&selected, Scope::Advice(&options.trips)))
            .collect();
        let others = self.other_users(&kernels, &filter, options.all_instantiations);
        kernels.extend(others.iter().copied().zip(self.inventories(&others, Scope::Memories)));
        // Ties are broken by the order of the kernels, which must not depend on what was asked for.
        kernels.sort_by_key(|&(position, _)| position);
        let is_selected = |position| selected.binary_search(&position).is_ok();
        let (is_shown, mut kernels): (Vec<_>, Vec<_>) =
            kernels.into_iter().map(|(at, it)| (is_selected(at), it)).unzip();

        let is_asked = |at: &Position| is_shown[at.kernel] && filter.admits(&at.of(&kernels).memory);
        let mut declarations = declarations(&kernels);
        declarations.retain(|positions| positions.iter().any(is_asked));
        let planner = Planner::default();
        let advised = self.map(&declarations, |positions| advise_declaration(&kernels, positions, &planner));
        let mut advised: Vec<_> = advised.into_iter().flatten().collect();
        advised.retain(|it| {
            it.positions.iter().zip(&it.suggestions).any(|(at, it)| it.is_some() && is_asked(at))
        });
        let edits = edits(self.annotations, &kernels, &mut advised, options);

        for Advised { positions, suggestions, .. } in advised {
            for (at, suggestion) in positions.into_iter().zip(suggestions) {
                kernels[at.kernel].memories[at.memory].memory.advice = suggestion.map(Arc::new);
            }
        }
        let shown =
            kernels.into_iter().zip(is_shown).filter_map(|(kernel, is_shown)| is_shown.then_some(kernel));
        Advice { report: self.report_of(shown.collect(), options), edits }
    }

    /// The kernels besides these that advice on these has to hold for. `kernels` are in order.
    fn other_users(
        &self,
        kernels: &[(usize, Inventory)],
        filter: &Filter,
        all_instantiations: bool,
    ) -> Vec<usize> {
        let all = self.calls.kernels.len();
        let mut users = if all_instantiations || kernels.len() == all {
            (0..all).collect()
        } else {
            let memories = kernels.iter().flat_map(|(_, kernel)| &kernel.memories);
            users::of(
                self,
                memories.filter(|listed| filter.admits(&listed.memory)).map(Listed::declared_place),
            )
        };
        users.retain(|user| kernels.binary_search_by_key(user, |&(position, _)| position).is_err());
        users
    }
}

/// The memories of each declaration in the source that may need advice, whatever kernels and
/// instantiations they are in.
fn declarations(kernels: &[Inventory]) -> Vec<Vec<Position>> {
    let in_kernel =
        |kernel: usize| (0..kernels[kernel].memories.len()).map(move |memory| Position { kernel, memory });
    let mut declarations =
        grouped((0..kernels.len()).flat_map(in_kernel), |at| Declaration::of(at.of(kernels)));
    declarations.retain(|positions| positions.iter().any(|at| group::is_worth_a_search(at.of(kernels))));
    declarations
}

impl<'a> Declaration<'a> {
    pub fn of(listed: &'a Listed) -> Self {
        match (listed.memory.location(), listed.memory.name(), listed.field) {
            (Some(location), Some(name), None) => Self::At(location, demangle::split_scope(name).1),
            _ => Self::Of(listed.declared_place()),
        }
    }
}

impl Position {
    fn of(self, kernels: &[Inventory]) -> &Listed {
        &kernels[self.kernel].memories[self.memory]
    }
}

/// The instantiations of a template get the same advice if that costs nothing, since only then can
/// it be written in the source.
fn advise_declaration(kernels: &[Inventory], positions: &[Position], planner: &Planner) -> Vec<Advised> {
    let group =
        |positions: &[Position]| Group::new(positions.iter().map(|at| at.of(kernels)).collect(), planner);
    let advised = |positions: &[Position], group: &Group| Advised {
        positions: positions.to_vec(),
        suggestions: group.suggestions(),
        edit: group.choice().map(|choice| wording::edit(choice, &group.keys())),
    };
    let instantiations = grouped(positions.iter().copied(), |at| at.of(kernels).declared_place());
    let apart: Vec<_> = instantiations.iter().map(|positions| group(positions)).collect();
    if apart.len() > 1 && apart.iter().any(|group| group.choice().is_some()) {
        let (together, price_apart) =
            (group(positions), apart.iter().map(|group| group.plan.price_after()).sum::<Option<u64>>());
        let is_as_plain = !together.doubles_pump() || apart.iter().all(Group::doubles_pump);
        if is_as_plain && together.choice().is_some() && together.plan.price_after() <= price_apart {
            return vec![advised(positions, &together)];
        }
    }
    instantiations.iter().zip(&apart).map(|(positions, group)| advised(positions, group)).collect()
}

/// An id that a rule could put the memory's attributes on. `None` where `set` would refuse: for a member that
/// may have accesses which cannot be annotated, or a memory with several attribute strings, as a union has.
pub fn carrier(selector: &Selector, is_partial: impl Fn(&Selected) -> bool, listed: &Listed) -> Option<Id> {
    match listed.declared_place() {
        _ if listed.declaration.attribute_strings > 1 => None,
        // Finding a member's accesses takes a pass over the module, and the front end annotates them all.
        Place::Member(member) if listed.field.is_some() || selector.module.is_optimised() => {
            let selected = selector.member(member)?;
            let first = selected.targets.first()?;
            (!is_partial(selected)).then_some(first.id)
        }
        _ => Some(listed.memory.target().id),
    }
}

/// Advice that no rule can carry out is left to the source.
fn edits(
    annotations: &Annotations,
    kernels: &[Inventory],
    advised: &mut [Advised],
    options: &ReportOptions,
) -> Vec<AdvisedEdit> {
    let selector = Selector::new(annotations);
    let has_strays = LazyCell::new(|| has_stray_sizeinfo(annotations));
    let is_partial = |member: &Selected| partial_member(annotations, member, || *has_strays).is_some();
    let declared = |at: &Position| {
        let listed = at.of(kernels);
        Some(Declared {
            place: listed.declared_place(),
            id: carrier(&selector, is_partial, listed)?,
            known_as: listed.memory.known_as.as_deref(),
            kernel: kernels[at.kernel].summary.name.as_deref()?,
        })
    };
    let (mut trials, mut drafts) = (Trials::new(&selector), Vec::new());
    for Advised { positions, suggestions, edit } in advised {
        let Some((attributes, remove)) = edit else { continue };
        let edit =
            |selection| AdvisedEdit { selection, attributes: attributes.clone(), remove: remove.clone() };
        match positions.iter().map(declared).collect::<Option<Vec<_>>>() {
            None => suggestions.iter_mut().flatten().for_each(wording::leave_to_source),
            Some(_) if options.skips_rules => {}
            Some(declared) => {
                drafts.push((suggestions, Vec::from_iter(trials.select(&declared).into_iter().map(edit))))
            }
        }
    }
    let rules: Vec<_> = drafts.iter().map(|(_, edits)| edits.iter().map(rule).collect()).collect();
    let accepted = trial::accepted(annotations.module, &rules, options.all_instantiations);
    let mut edits = Vec::new();
    for ((suggestions, drafted), is_accepted) in drafts.into_iter().zip(accepted) {
        if is_accepted {
            edits.extend(drafted);
        } else {
            suggestions.iter_mut().flatten().for_each(wording::leave_to_source);
        }
    }
    edits
}
