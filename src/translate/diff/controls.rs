//! Compares the controls of loops and kernels.

use super::change::{Aspect, Change};
use super::records::{self, Record};
use crate::parallel;
use crate::translate::controls::read::{self, FoundLoops, Kernel, Loop};
use crate::translate::controls::settings::{self, Control};
use crate::translate::controls::table::Stored;
use crate::translate::module::Function;
use crate::translate::source::place::{Description, TargetKind};
use crate::translate::source::{Location, Module, demangle};
use crate::translate::words::{Id, Instruction};
use spirv::Op;

pub fn changes(old: &[Module], new: &[Module]) -> Vec<Change> {
    // Finding the loops costs more than all the rest of a comparison.
    let with_loops = old.iter().chain(new).any(has_loop_marker);
    let size = old.iter().map(|module| module.as_bytes().len()).sum();
    let read = |modules: &[Module]| modules.iter().map(|it| records(it, with_loops)).collect::<Vec<_>>();
    let (old, new) = parallel::join(size, || read(old), || read(new));
    records::changes(&old, &new)
}

fn markers<'m>(module: &'m Module, function: &Function) -> impl Iterator<Item = Instruction<'m>> {
    module.body(function).filter(|it| it.is(Op::LoopMerge) || it.is(Op::LoopControlINTEL))
}

fn has_loop_marker(module: &Module) -> bool {
    parallel::map(module.functions(), |function| markers(module, function).next().is_some()).contains(&true)
}

/// Loops without controls are among them, since a loop is known by its position in its function.
fn records(module: &Module, with_loops: bool) -> Vec<Record> {
    let found = if with_loops { read::loops(module) } else { FoundLoops::default() };
    let kernels = read::kernels(module);
    let mut records: Vec<_> = kernels.iter().map(|it| of_kernel(module, it, &it.stored)).collect();
    records.extend(found.loops.iter().map(|it| of_loop(module, it, it.stored.as_ref())));
    // Where a `goto` hides the loops, each marker stands for one.
    for function in found.irreducible.iter().map(|&position| &module.functions()[position]) {
        records.extend(markers(module, function).map(|marker| {
            let (location, stored) = (module.line_in(function, marker.at), read::stored_in(marker));
            loop_record(module, function, function.id, location, stored.as_ref())
        }));
    }
    records
}

pub fn of_kernel(module: &Module, kernel: &Kernel, stored: &Stored) -> Record {
    let name = Some(demangle::signature(kernel.symbol).into());
    let description = Description { kind: TargetKind::Kernel, name, function: None, location: None };
    record(module, kernel.entry, description, settings::shown(module, stored))
}

/// `stored` is `None` if the loop's controls cannot be read.
pub fn of_loop(module: &Module, found: &Loop, stored: Option<&Stored>) -> Record {
    loop_record(module, &module.functions()[found.function], found.header, found.location.clone(), stored)
}

fn loop_record(
    module: &Module,
    function: &Function,
    id: Id,
    location: Option<Location>,
    stored: Option<&Stored>,
) -> Record {
    let function = module.function_name(function).cloned();
    let description = Description { kind: TargetKind::Loop, name: None, function, location };
    let controls = match stored {
        Some(stored) => settings::shown(module, stored),
        None => vec![Control { key: "unreadable".to_owned(), value: String::new() }],
    };
    record(module, id, description, controls)
}

fn record(module: &Module, id: Id, description: Description, controls: Vec<Control>) -> Record {
    // Only `ivdep` can be repeated.
    let fact = |repeats: &[Control]| {
        let values: Vec<_> = repeats.iter().map(|control| control.value.as_str()).collect();
        (repeats[0].key.clone(), values.join("; ").into_bytes())
    };
    Record {
        aspect: Aspect::Controls,
        source: module.source().into(),
        kernel: None,
        target: id.into(),
        description,
        facts: controls.chunk_by(|a, b| a.key == b.key).map(fact).collect(),
    }
}
