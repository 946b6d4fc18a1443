//! Compares the controls of loops and kernels.

use super::change::{Aspect, Change};
use super::records::{self, Record};
use crate::parallel;
use crate::translate::controls::read::{self, Kernel, Loop};
use crate::translate::controls::settings::{self, Control};
use crate::translate::controls::table::Stored;
use crate::translate::source::place::{Description, TargetKind};
use crate::translate::source::{Module, demangle};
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

fn has_loop_marker(module: &Module) -> bool {
    let is_marker = |it: Instruction| it.is(Op::LoopMerge) || it.is(Op::LoopControlINTEL);
    parallel::map(module.functions(), |function| module.body(function).any(is_marker)).contains(&true)
}

/// Loops without controls are among them, since a loop is known by its position in its function.
fn records(module: &Module, with_loops: bool) -> Vec<Record> {
    let kernels = read::kernels(module);
    let loops = if with_loops { read::loops(module).loops } else { Vec::new() };
    let kernels = kernels.iter().map(|kernel| of_kernel(module, kernel, &kernel.stored));
    kernels.chain(loops.iter().map(|found| of_loop(module, found, found.stored.as_ref()))).collect()
}

pub fn of_kernel(module: &Module, kernel: &Kernel, stored: &Stored) -> Record {
    let name = Some(demangle::signature(kernel.symbol).into());
    let description = Description { kind: TargetKind::Kernel, name, function: None, location: None };
    record(module, kernel.entry, description, settings::shown(module, stored))
}

/// `stored` is `None` if the loop's controls cannot be read.
pub fn of_loop(module: &Module, found: &Loop, stored: Option<&Stored>) -> Record {
    let function = module.function_name(&module.functions()[found.function]).cloned();
    let description =
        Description { kind: TargetKind::Loop, name: None, function, location: found.location.clone() };
    let controls = match stored {
        Some(stored) => settings::shown(module, stored),
        None => vec![Control { key: "unreadable".to_owned(), value: String::new() }],
    };
    record(module, found.header, description, controls)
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
