//! Compares the controls of loops and kernels.

use super::change::Aspect;
use super::records::Record;
use crate::translate::controls::read::{self, Kernel, Loop};
use crate::translate::controls::settings::{self, Control};
use crate::translate::controls::table::Stored;
use crate::translate::source::place::{Description, TargetKind};
use crate::translate::source::{Module, demangle};
use crate::translate::words::Id;

/// Loops without controls are among them, since a loop is known by its position in its function.
pub fn records(module: &Module) -> Vec<Record> {
    let (kernels, loops) = (read::kernels(module), read::loops(module).loops);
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
