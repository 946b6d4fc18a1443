//! Stores controls where the compiler would.

use super::read::{self, FoundLoops, Kernel, Loop};
use super::requirements;
use super::table::{self, Slot, Stored};
use crate::error::{Result, error};
use crate::translate::module::decorations::{self, Decoration};
use crate::translate::patch::extensions::Need;
use crate::translate::patch::{Patch, Section};
use crate::translate::source::Module;
use crate::translate::words::{Id, Offset, numbers};
use rustc_hash::FxHashSet;
use spirv::{Capability, LoopControl, Op};
use std::collections::BTreeMap;

/// What some of a module's loops or kernels should have, by their positions.
pub type Wanted = BTreeMap<usize, Stored>;

struct Writer<'m, 'p> {
    module: &'m Module<'m>,
    patch: &'p mut Patch<'m>,
    /// Every decoration that is a control.
    decorations: Vec<Decoration>,
    /// The functions whose decoration has been rewritten, removed or added.
    settled: FxHashSet<(Id, u32)>,
    mode_end: Offset,
    annotation_end: Offset,
    lost: Vec<Need>,
    kept: Vec<Need>,
}

fn note(needs: &mut Vec<Need>, new: impl IntoIterator<Item = Need>) {
    for need in new {
        if !needs.contains(&need) {
            needs.push(need);
        }
    }
}

fn needs(stored: &Stored) -> impl Iterator<Item = Need> {
    stored.keys().filter_map(|slot| slot.need())
}

/// Writes the controls of the loops and kernels that are to change. It comes before any new
/// annotation, so that a new execution mode precedes that.
pub fn write<'m>(
    module: &'m Module<'m>,
    patch: &mut Patch<'m>,
    (loops, for_loops): (&FoundLoops, &Wanted),
    (kernels, for_kernels): (&[Kernel], &Wanted),
) -> Result<()> {
    let mut writer = Writer {
        module,
        mode_end: patch.end_of(Section::ExecutionModes),
        annotation_end: patch.end_of(Section::Annotations),
        patch,
        decorations: module.decorations(|number| table::decorated(number).is_some()),
        settled: FxHashSet::default(),
        lost: Vec::new(),
        kept: Vec::new(),
    };
    for (position, found) in loops.loops.iter().enumerate() {
        writer.write_loop(found, for_loops.get(&position))?;
    }
    if !loops.irreducible.is_empty() || loops.loops.iter().any(|found| found.stored.is_none()) {
        // What the loops that cannot be read need is not known.
        writer.lost.clear();
    }
    for (position, kernel) in kernels.iter().enumerate() {
        let wanted = for_kernels.get(&position).unwrap_or(&kernel.stored);
        note(&mut writer.kept, needs(wanted));
        writer.write_modes(kernel, wanted)?;
    }
    for (&position, wanted) in for_kernels {
        writer.write_decorations(&kernels[position], wanted)?;
    }
    let Writer { decorations, settled, lost, mut kept, .. } = writer;
    let untouched =
        decorations.iter().filter(|decoration| !settled.contains(&(decoration.target.id, decoration.number)));
    note(&mut kept, untouched.filter_map(|decoration| table::decorated(decoration.number)?.need()));
    requirements::withdraw(module, patch, &lost, &kept);
    let is_counted = |stored: &Stored| stored.contains_key(&Slot::Bit(LoopControl::PARTIAL_COUNT.bits()));
    let was_counted = |position: usize| loops.loops[position].stored.as_ref().is_some_and(is_counted);
    if for_loops.iter().any(|(&position, wanted)| is_counted(wanted) && !was_counted(position)) {
        requirements::allow_counted_unroll(module, patch)?;
    }
    Ok(())
}

/// The slots whose operands differ.
fn changed(old: &Stored, new: &Stored) -> Vec<Slot> {
    let mut slots: Vec<_> =
        old.keys().chain(new.keys()).copied().filter(|slot| old.get(slot) != new.get(slot)).collect();
    slots.sort_unstable();
    slots.dedup();
    slots
}

impl Writer<'_, '_> {
    /// Declares what `function` has come to need, or notes what it needs no more.
    fn note_need(&mut self, function: Id, need: Option<Need>, is_gained: bool) {
        match need {
            Some(need) if is_gained => self.patch.require(need, self.module.condition_of(function)),
            _ => note(&mut self.lost, need),
        }
    }

    fn write_loop(&mut self, found: &Loop, wanted: Option<&Stored>) -> Result<()> {
        let module = self.module;
        let Some(old) = &found.stored else { return Ok(()) };
        let wanted = wanted.unwrap_or(old);
        let is_unstructured = match found.markers.first() {
            Some(&marker) => module.instruction(marker).is(Op::LoopControlINTEL),
            None => found.structure.is_none(),
        };
        let own_need = is_unstructured.then_some(table::UNSTRUCTURED);
        let has_marker = !wanted.is_empty() || (old.is_empty() && !found.markers.is_empty());
        if has_marker {
            note(&mut self.kept, needs(wanted).chain(own_need));
        }
        if wanted == old {
            return Ok(());
        }
        let function = module.functions()[found.function].id;
        for slot in changed(old, wanted) {
            self.note_need(function, slot.need(), wanted.contains_key(&slot));
        }
        self.note_need(function, own_need, has_marker);

        let mask = wanted.keys().map(|&slot| if let Slot::Bit(bit) = slot { bit } else { 0 }).sum();
        let controls = || [mask].into_iter().chain(wanted.values().flatten().copied());
        // A shader's loops must keep their structure.
        let keeps_marker = has_marker || !module.has_capability(Capability::Kernel);
        for marker in module.each(&found.markers) {
            let labels = numbers(marker.tail(0)).take(read::labels_in(marker));
            match keeps_marker {
                true => self.patch.put(
                    marker.at..marker.end(),
                    marker.opcode(),
                    &labels.chain(controls()).collect::<Vec<_>>(),
                    &[],
                )?,
                false => self.patch.remove(marker.at..marker.end()),
            }
        }
        if found.markers.is_empty() {
            let op = if is_unstructured { Op::LoopControlINTEL } else { Op::LoopMerge };
            let operands: Vec<_> =
                found.structure.iter().flatten().map(|label| label.0).chain(controls()).collect();
            self.patch.put(found.header_end..found.header_end, op as u32, &operands, &[])?;
        }
        Ok(())
    }

    /// The compiler sorts the modes of an entry point by number.
    fn write_modes(&mut self, kernel: &Kernel, wanted: &Stored) -> Result<()> {
        for slot in changed(&kernel.stored, wanted) {
            let Slot::Mode(number) = slot else { continue };
            self.note_need(kernel.entry, slot.need(), wanted.contains_key(&slot));
            for old in kernel.modes.iter().filter(|mode| mode.operand(1) == Some(number)) {
                self.patch.remove(old.at..old.end());
            }
            if let Some(operands) = wanted.get(&slot) {
                let later =
                    kernel.modes.iter().find(|mode| mode.operand(1) >= Some(number)).map(|mode| mode.at);
                let at = later.or(kernel.modes.last().map(|last| last.end())).unwrap_or(self.mode_end);
                self.patch.put(
                    at..at,
                    Op::ExecutionMode as u32,
                    &[&[kernel.entry.0, number], &operands[..]].concat(),
                    &[],
                )?;
            }
        }
        Ok(())
    }

    fn write_decorations(&mut self, kernel: &Kernel, wanted: &Stored) -> Result<()> {
        let module = self.module;
        let entry = module.function_of(kernel.entry);
        let wrapped = entry.and_then(|entry| module.wrapped_by(entry));
        for slot in changed(&kernel.stored, wanted) {
            let (number, body) = match slot {
                Slot::Decoration(number) => (number, None),
                Slot::HardwareDecoration(number) => {
                    (number, wrapped.or(entry).and_then(|kernel| module.kernel_body(kernel)))
                }
                Slot::Bit(_) | Slot::Mode(_) => continue,
            };
            self.note_need(kernel.entry, slot.need(), wanted.contains_key(&slot));
            for function in wrapped.map(|function| function.id).into_iter().chain(body).chain([kernel.entry])
            {
                // Kernels can share a call operator.
                if self.settled.insert((function, number)) {
                    self.decorate(function, number, wanted.get(&slot))?;
                }
            }
        }
        Ok(())
    }

    fn decorate(&mut self, function: Id, number: u32, operands: Option<&Vec<u32>>) -> Result<()> {
        let mut at = self.annotation_end;
        for old in decorations::on_target(&self.decorations, function.into())
            .iter()
            .filter(|old| old.number == number)
        {
            if old.via.is_some() {
                return Err(error!(
                    Refused,
                    "{function} has its control from a decoration group, which cannot be edited"
                ));
            }
            at = old.at;
            self.patch.remove(old.at..self.module.instruction(old.at).end());
        }
        operands.map_or(Ok(()), |operands| {
            self.patch.put(at..at, Op::Decorate as u32, &[&[function.0, number], &operands[..]].concat(), &[])
        })
    }
}
