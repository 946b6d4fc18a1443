//! `advise`: the cheapest attributes that make each memory stall-free, or else the change to the source.

mod group;
pub mod rules;
mod selection;
mod wording;

use super::report::{Kernel, Memory, Report, ReportOptions, Suggestion, Use};
use crate::grouping::grouped;
use crate::parallel;
use crate::predict::banking::family::DeviceFamily;
use crate::translate::annotation::Annotations;
use crate::translate::select::selector::Selector;
use crate::translate::source::place::Place;
use crate::translate::source::{Location, Module, demangle};
use group::Group;
use rustc_hash::FxHashSet;
use selection::{Declared, Selection, Trials};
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
    /// The memories that it changes, by what a rule would select.
    places: Arc<[Place]>,
}

/// A memory, by the positions of its kernel and of itself.
#[derive(Clone, Copy)]
struct Position {
    kernel: usize,
    memory: usize,
}

/// What the instantiations of a template have in common.
#[derive(PartialEq, Eq, Hash)]
enum Declaration<'a> {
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
    /// blocks than it needs. `docs/advice.md` says how.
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
        let mut edits = Vec::new();
        let report =
            self.report_and(Use::Advice, options, |kernels| edits = advise(self, kernels, options.family));
        let shown =
            report.kernels.iter().flat_map(|kernel| &kernel.memories).filter(|it| it.suggestion.is_some());
        let shown: FxHashSet<_> = shown.map(Memory::declared_place).collect();
        edits.retain(|edit| edit.places.iter().any(|place| shown.contains(place)));
        Advice { report, edits }
    }
}

impl Advice {
    /// Each memory that has advice, in the order of the report.
    pub fn iter(&self) -> impl Iterator<Item = (&Kernel, &Memory, &Suggestion)> {
        let memories =
            self.report.kernels.iter().flat_map(|kernel| kernel.memories.iter().map(move |it| (kernel, it)));
        memories.filter_map(|(kernel, memory)| Some((kernel, memory, memory.suggestion()?)))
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

fn advise(module: &Module, kernels: &mut [Kernel], family: DeviceFamily) -> Vec<AdvisedEdit> {
    let all = &*kernels;
    let advised = parallel::map_large(module.as_bytes().len(), &declarations(all), |it| {
        advise_declaration(all, it, family)
    });
    let mut advised: Vec<_> = advised.into_iter().flatten().collect();
    let edits = if advised.iter().any(|it| it.edit.is_some()) {
        edits(module, all, &mut advised)
    } else {
        Vec::new()
    };
    for Advised { positions, suggestions, .. } in advised {
        for (at, suggestion) in positions.into_iter().zip(suggestions) {
            kernels[at.kernel].memories[at.memory].suggestion = suggestion.map(Box::new);
        }
    }
    kernels
        .iter_mut()
        .flat_map(|kernel| &mut kernel.memories)
        .for_each(|memory| memory.workloads = Vec::new());
    edits
}

/// The memories of each declaration in the source that may need advice, whatever kernels and
/// instantiations they are in.
fn declarations(kernels: &[Kernel]) -> Vec<Vec<Position>> {
    let in_kernel =
        |kernel: usize| (0..kernels[kernel].memories.len()).map(move |memory| Position { kernel, memory });
    let mut declarations = grouped((0..kernels.len()).flat_map(in_kernel), |at| {
        let memory = at.of(kernels);
        match (memory.location(), memory.name(), memory.field) {
            (Some(location), Some(name), None) => Declaration::At(location, demangle::split_scope(name).1),
            _ => Declaration::Of(memory.declared_place()),
        }
    });
    declarations.retain(|positions| positions.iter().any(|at| group::is_worth_a_search(at.of(kernels))));
    declarations
}

impl Position {
    fn of(self, kernels: &[Kernel]) -> &Memory {
        &kernels[self.kernel].memories[self.memory]
    }
}

/// The instantiations of a template get the same advice if that costs nothing, since only then can
/// it be written in the source.
fn advise_declaration(kernels: &[Kernel], positions: &[Position], family: DeviceFamily) -> Vec<Advised> {
    let group =
        |positions: &[Position]| Group::new(positions.iter().map(|at| at.of(kernels)).collect(), family);
    let advised = |positions: &[Position], group: &Group| Advised {
        positions: positions.to_vec(),
        suggestions: group.suggestions(),
        edit: group.choice.map(|choice| wording::edit(choice, &group.keys())),
    };
    let instantiations = grouped(positions.iter().copied(), |at| at.of(kernels).declared_place());
    let apart: Vec<_> = instantiations.iter().map(|positions| group(positions)).collect();
    if apart.len() > 1 && apart.iter().any(|group| group.choice.is_some()) {
        let (together, blocks_apart) =
            (group(positions), apart.iter().map(Group::blocks_after).sum::<Option<u64>>());
        let is_as_plain = !together.doubles_pump() || apart.iter().all(Group::doubles_pump);
        if is_as_plain && together.choice.is_some() && together.blocks_after() <= blocks_apart {
            return vec![advised(positions, &together)];
        }
    }
    instantiations.iter().zip(&apart).map(|(positions, group)| advised(positions, group)).collect()
}

fn edits(module: &Module, kernels: &[Kernel], advised: &mut [Advised]) -> Vec<AdvisedEdit> {
    let annotations = Annotations::of(module);
    let selector = Selector::new(&annotations);
    let (mut trials, mut edits) = (Trials::new(&selector), Vec::new());
    for Advised { positions, suggestions, edit } in advised {
        let Some((attributes, remove)) = edit else { continue };
        let declared = positions.iter().map(|at| declared(&selector, &kernels[at.kernel], at.of(kernels)));
        let Some(declared) = declared.collect::<Option<Vec<_>>>() else {
            suggestions.iter_mut().flatten().for_each(wording::leave_to_source);
            continue;
        };
        let places: Arc<[Place]> = declared.iter().map(|it| it.place).collect();
        edits.extend(trials.select(&declared).into_iter().map(|selection| AdvisedEdit {
            selection,
            attributes: attributes.clone(),
            remove: remove.clone(),
            places: places.clone(),
        }));
    }
    edits
}

/// `None` where `set` would refuse: for a member that the optimiser has left no access to annotate,
/// or a memory with several attribute strings, as a union has.
fn declared<'a>(selector: &Selector, kernel: &'a Kernel, memory: &'a Memory) -> Option<Declared<'a>> {
    if memory.design.annotations.iter().filter(|text| text.is_memory).count() > 1 {
        return None;
    }
    let place = memory.declared_place();
    let target = match place {
        Place::Member(member) => *selector.member(member)?.targets.first()?,
        _ => memory.target,
    };
    Some(Declared { place, known_as: memory.known_as.as_deref(), id: target.id, kernel: kernel.name() })
}
