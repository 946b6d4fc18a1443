//! The controls of loops and kernels while rules change them.

use super::reach;
use super::rule::Rule;
use super::typed_controls::{self, Typed};
use crate::error::{Result, error};
use crate::escape::printable;
use crate::translate::controls::read::{self, Kernel, Loop};
use crate::translate::controls::settings::{self, Control};
use crate::translate::controls::table::{self, Holder, Slot, Stored};
use crate::translate::controls::write::{self, Wanted};
use crate::translate::diff::meaning::KeyChange;
use crate::translate::diff::{Aspect, Change};
use crate::translate::patch::Patch;
use crate::translate::select::loops::LoopTable;
use crate::translate::select::selector::{Miss, Selector};
use crate::translate::source::place::{Description, TargetKind};
use crate::translate::source::{Location, Module, demangle};
use crate::translate::words::Id;
use std::cell::OnceCell;

/// What a rule has to say: its warnings, or why it matched nothing.
pub type Remarks = std::result::Result<Vec<String>, Miss>;

pub struct ControlDrafts<'m> {
    module: &'m Module<'m>,
    is_for_emulator: bool,
    loops: OnceCell<LoopTable>,
    kernels: OnceCell<Vec<Kernel<'m>>>,
    for_loops: Wanted,
    for_kernels: Wanted,
}

/// One loop or kernel that a rule has selected.
struct Draft<'d> {
    id: Id,
    description: Description,
    compiled: &'d Stored,
    wanted: &'d Stored,
}

fn loop_title(found: &Loop) -> String {
    found
        .location
        .as_ref()
        .map_or_else(|| format!("the loop {}", found.header), |location| format!("the loop at {location}"))
}

fn kernel_title(kernel: &Kernel) -> String {
    format!("kernel `{}`", printable(&demangle::signature(kernel.symbol)))
}

impl<'m> ControlDrafts<'m> {
    pub fn new(module: &'m Module<'m>, is_for_emulator: bool) -> Self {
        let (loops, kernels, for_loops, for_kernels) = Default::default();
        Self { module, is_for_emulator, loops, kernels, for_loops, for_kernels }
    }

    fn loops(&self) -> &LoopTable {
        self.loops.get_or_init(|| LoopTable::new(read::loops(self.module)))
    }

    fn kernels(&self) -> &[Kernel<'m>] {
        self.kernels.get_or_init(|| read::kernels(self.module))
    }

    pub fn edit_loops(&mut self, selector: &Selector, rule: &Rule) -> Result<Remarks> {
        let (positions, mut warnings) = match self.select_loops(selector, rule) {
            Ok(selected) => selected,
            Err(miss) => return Ok(Err(miss)),
        };
        let (removed, added) = (
            typed_controls::read(&rule.remove, Holder::Loop)?,
            typed_controls::read(&rule.add, Holder::Loop)?,
        );
        for position in positions {
            let found = &self.loops().found.loops[position];
            let compiled = found.stored.as_ref().ok_or_else(|| {
                error!(
                    Refused,
                    "{} has a control that this release does not know, so it cannot be rewritten",
                    loop_title(found)
                )
            })?;
            let so_far = self.for_loops.get(&position).unwrap_or(compiled);
            let wanted = edited(self.module, Holder::Loop, compiled, so_far, &removed, &added)
                .map_err(|error| error.at(loop_title(found)))?;
            self.for_loops.insert(position, wanted);
        }
        warnings.extend(removed.warnings.into_iter().chain(added.warnings));
        Ok(Ok(warnings))
    }

    fn select_loops(
        &self,
        selector: &Selector,
        rule: &Rule,
    ) -> std::result::Result<(Vec<usize>, Vec<String>), Miss> {
        let loops = &self.loops().found.loops;
        let mut positions = self.loops().find(&rule.name)?;
        let mut narrow = |is_kept: &dyn Fn(usize) -> bool, kind: &str, scope: &str| {
            positions.retain(|&position| is_kept(loops[position].function));
            let (name, scope) = (printable(&rule.name.typed), printable(scope));
            if positions.is_empty() {
                Err(format!("the loop at `{name}` is not in the {kind} `{scope}`"))
            } else {
                Ok(())
            }
        };
        if let Some(kernel) = &rule.kernel {
            let reached = selector.reached_by(selector.kernels(kernel)?);
            narrow(&|function| reached[function], "kernel", &kernel.typed)?;
        }
        if let Some(inside) = &rule.inside {
            let functions = selector.inside(inside)?;
            narrow(&|function| functions.binary_search(&function).is_ok(), "function", &inside.typed)?;
        }
        // A control written before a line belongs to the outermost loop on it.
        let mut warnings = Vec::new();
        let mut end_of_outer = 0;
        positions.retain(|&position| {
            if position < end_of_outer {
                let (title, id) = (loop_title(&loops[position]), loops[position].header);
                warnings.push(format!("{title} has another inside it on that line, which is left as it is; select that as `{id}`"));
                return false;
            }
            let inner = loops[position + 1..].iter().take_while(|inner| inner.depth > loops[position].depth);
            end_of_outer = position + 1 + inner.count();
            true
        });
        warnings.truncate(1);
        let file = |position: usize| loops[position].location.as_ref().map(Location::file);
        if let Some(&other) = positions.iter().find(|&&position| file(position) != file(positions[0])) {
            let [first, other] = [positions[0], other].map(|position| loop_title(&loops[position]));
            warnings
                .push(format!("both {first} and {other} are edited; give more of the path to select one"));
        }
        let functions: Vec<_> = positions.iter().map(|&position| loops[position].function).collect();
        warnings
            .extend(rule.kernel.as_ref().and_then(|kernels| reach::sharing(selector, kernels, &functions)));
        if self.module.is_optimised() {
            warnings.push(format!(
                "{} is in optimised code, which a recompile might shape otherwise; to be sure, compile with \
                 `-fno-sycl-early-optimizations`",
                loop_title(&loops[positions[0]])
            ));
        }
        Ok((positions, warnings))
    }

    pub fn edit_kernels(&mut self, selector: &Selector, rule: &Rule) -> Result<Remarks> {
        let selected = match selector.kernels(&rule.name) {
            Ok(selected) => selected,
            Err(miss) => return Ok(Err(miss)),
        };
        let (removed, mut added) = (
            typed_controls::read(&rule.remove, Holder::Kernel)?,
            typed_controls::read(&rule.add, Holder::Kernel)?,
        );
        let mut warnings = Vec::new();
        added.controls.retain(|Control { key, .. }| {
            let is_for_hardware =
                table::named(key, Holder::Kernel).any(|row| matches!(row.slot, Slot::HardwareDecoration(_)));
            let is_dropped = is_for_hardware && self.is_for_emulator;
            warnings.extend(is_dropped.then(|| {
                format!("`{key}` is left out, as the compiler leaves it out of code for the emulator")
            }));
            !is_dropped
        });
        let entries: Vec<_> = selected
            .iter()
            .map(|&kernel| self.module.functions()[selector.graph().kernels[kernel].function].id)
            .collect();
        let entries: rustc_hash::FxHashSet<_> = entries.into_iter().collect();
        for position in 0..self.kernels().len() {
            let kernel = &self.kernels()[position];
            if !entries.contains(&kernel.entry) {
                continue;
            }
            let so_far = self.for_kernels.get(&position).unwrap_or(&kernel.stored);
            let wanted = edited(self.module, Holder::Kernel, &kernel.stored, so_far, &removed, &added)
                .map_err(|error| error.at(kernel_title(kernel)))?;
            let size = Slot::Mode(spirv::ExecutionMode::LocalSize as u32);
            if wanted.get(&size) != so_far.get(&size) {
                warnings.push(format!(
                    "{}: the host program still has the work-group size that it was compiled with",
                    kernel_title(kernel)
                ));
            }
            self.for_kernels.insert(position, wanted);
        }
        warnings.extend(removed.warnings.into_iter().chain(added.warnings));
        Ok(Ok(warnings))
    }

    /// Judges the final state, writes it, and says what has changed.
    pub fn write(&self, patch: &mut Patch<'m>) -> Result<Vec<Change>> {
        let module = self.module;
        let mut changes = Vec::new();
        for Draft { id, description, compiled, wanted } in self.drafts() {
            // One that the compiler has let through is not this edit's doing.
            if let Some(conflict) = settings::conflict(module, wanted)
                && settings::conflict(module, compiled).as_ref() != Some(&conflict)
            {
                let place = description.location.as_ref().map(|location| format!("the loop at {location}"));
                return Err(error!(
                    Refused,
                    "{}: {conflict}",
                    place.unwrap_or_else(|| description.title(id.into()))
                ));
            }
            let (old, new) = (settings::shown(module, compiled), settings::shown(module, wanted));
            let side = |controls: &[Control]| (!controls.is_empty()).then_some(id.into());
            let keys = key_changes(&old, &new);
            changes.push(Change {
                aspect: Aspect::Controls,
                kernel: None,
                old: side(&old),
                new: side(&new),
                description,
                keys,
                occurrences: 1,
                stands_for_namesakes: false,
                source: module.source().into(),
            });
        }
        if !changes.is_empty() {
            write::write(
                module,
                patch,
                (&self.loops().found, &self.for_loops),
                (self.kernels(), &self.for_kernels),
            )?;
        }
        Ok(changes)
    }

    /// Those that differ from what was compiled.
    fn drafts(&self) -> impl Iterator<Item = Draft<'_>> {
        let module = self.module;
        let kernels = self.for_kernels.iter().map(|(&position, wanted)| {
            let kernel = &self.kernels()[position];
            let name = Some(demangle::signature(kernel.symbol).into());
            let description = Description { kind: TargetKind::Kernel, name, function: None, location: None };
            Draft { id: kernel.entry, description, compiled: &kernel.stored, wanted }
        });
        let loops = self.for_loops.iter().filter_map(move |(&position, wanted)| {
            let found = &self.loops().found.loops[position];
            let function = module.function_name(&module.functions()[found.function]).cloned();
            let description = Description {
                kind: TargetKind::Loop,
                name: None,
                function,
                location: found.location.clone(),
            };
            Some(Draft { id: found.header, description, compiled: found.stored.as_ref()?, wanted })
        });
        kernels.chain(loops).filter(|draft| draft.compiled != draft.wanted)
    }
}

fn edited(
    module: &Module,
    holder: Holder,
    compiled: &Stored,
    so_far: &Stored,
    removed: &Typed,
    added: &Typed,
) -> Result<Stored> {
    let mut wanted = so_far.clone();
    let refusal = |control: &Control, reason| {
        error!(Refused, "`{}` is refused: {reason}", printable(&control.to_string()))
    };
    for control in &removed.controls {
        settings::remove(module, holder, &mut wanted, control).map_err(|reason| refusal(control, reason))?;
    }
    for control in &added.controls {
        settings::set(module, holder, compiled, &mut wanted, control)
            .map_err(|reason| refusal(control, reason))?;
    }
    Ok(wanted)
}

fn key_changes(old: &[Control], new: &[Control]) -> Vec<KeyChange> {
    let value = |controls: &[Control], key: &str| {
        let values: Vec<_> = controls
            .iter()
            .filter(|control| control.key == key)
            .map(|control| control.value.as_str())
            .collect();
        (!values.is_empty()).then(|| values.join("; ").into_bytes())
    };
    let mut changes = Vec::<KeyChange>::new();
    for Control { key, .. } in old.iter().chain(new) {
        let change = KeyChange { key: Some(key.clone()), old: value(old, key), new: value(new, key) };
        if change.old != change.new && !changes.contains(&change) {
            changes.push(change);
        }
    }
    changes
}
