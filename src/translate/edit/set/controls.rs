//! The controls of loops and kernels while rules change them.

use super::reach;
use super::rule::Rule;
use super::typed_controls;
use super::unmatched::Match;
use crate::error::{Result, error};
use crate::escape::printable;
use crate::translate::controls::read::{self, Kernel, Loop};
use crate::translate::controls::settings::{self, Control};
use crate::translate::controls::table::{self, Holder, Slot, Stored};
use crate::translate::controls::write::{self, Wanted};
use crate::translate::diff::records::{self, Record};
use crate::translate::diff::{Change, controls as compared};
use crate::translate::edit::judge::{self, Judge, Objection};
use crate::translate::patch::Patch;
use crate::translate::select::loop_name::LoopName;
use crate::translate::select::loops::LoopTable;
use crate::translate::select::selector::Selector;
use crate::translate::source::{Module, demangle};
use spirv::ExecutionMode;
use std::cell::OnceCell;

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
    title: String,
    /// As it was compiled, and as it is wanted.
    records: [Record; 2],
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

    pub fn edit_loops(&mut self, selector: &Selector, rule: &Rule, judge: &mut Judge) -> Result<Match> {
        let positions = match self.loops().select(selector, &rule.name, rule.scope())? {
            Ok(selected) => selected,
            Err(miss) => return Ok(Err(miss)),
        };
        let (removed, added) = (
            typed_controls::read(&rule.remove, Holder::Loop)?,
            typed_controls::read(&rule.add, Holder::Loop)?,
        );
        let idle = added.iter().filter(|control| control.is_idle());
        judge.warnings.extend(idle.map(|it| {
            format!(
                "`{}` promises nothing, so the loop is left without it, as by the compiler",
                printable(&it.to_string())
            )
        }));
        self.judge_reach(selector, rule, &positions, judge)?;
        let line = self.loops().found.loops[positions[0]].location.clone();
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
        Ok(Ok(line))
    }

    fn judge_reach(
        &self,
        selector: &Selector,
        rule: &Rule,
        positions: &[usize],
        judge: &mut Judge,
    ) -> Result<()> {
        let (table, title) = (self.loops(), loop_title(&self.loops().found.loops[positions[0]]));
        let mut functions: Vec<_> = positions.iter().map(|&at| table.found.loops[at].function).collect();
        functions.dedup();
        judge.hear(reach::unreached(selector, rule, &functions).map(|objection| objection.at(&title)))?;
        judge
            .warnings
            .extend(rule.kernel.as_ref().and_then(|kernels| reach::sharing(selector, kernels, &functions)));
        if let Some(LoopName::Line(_)) = LoopName::parse(&rule.name)
            && let Some(inner) = table.nested_on_its_line(positions[0])
        {
            let name =
                table.counter(self.module, inner).map_or(inner.header.to_string(), |it| printable(it).into());
            judge.warnings.push(format!(
                "{title} has another inside it on that line, which is left as it is; select that as `{name}`"
            ));
        }
        if self.module.is_optimised() {
            judge.warnings.push(format!(
                "{title} is in optimised code, which a recompile might shape otherwise; to be sure, compile with \
                 `-fno-sycl-early-optimizations`"
            ));
        }
        Ok(())
    }

    pub fn edit_kernels(&mut self, selector: &Selector, rule: &Rule, judge: &mut Judge) -> Result<Match> {
        let selected = match selector.kernels(&rule.name) {
            Ok(selected) => selected,
            Err(miss) => return Ok(Err(miss)),
        };
        let (removed, mut added) = (
            typed_controls::read(&rule.remove, Holder::Kernel)?,
            typed_controls::read(&rule.add, Holder::Kernel)?,
        );
        added.retain(|Control { key, .. }| {
            let is_for_hardware =
                table::named(key, Holder::Kernel).any(|row| matches!(row.slot, Slot::HardwareDecoration(_)));
            let is_dropped = is_for_hardware && self.is_for_emulator;
            judge.warnings.extend(is_dropped.then(|| {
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
            self.for_kernels.insert(position, wanted);
        }
        Ok(Ok(None))
    }

    /// Judges the final state, writes it, and says what has changed.
    pub fn write(&self, patch: &mut Patch<'m>, has_host: bool, judge: &mut Judge) -> Result<Vec<Change>> {
        let module = self.module;
        let mut changes = Vec::new();
        for Draft { title, records: [old, new], compiled, wanted } in self.drafts() {
            // One that the compiler has let through is not this edit's doing.
            if let Some(conflict) = settings::conflict(module, wanted)
                && settings::conflict(module, compiled).as_ref() != Some(&conflict)
            {
                let remedy = "change or `--remove` one of them in the same edit";
                judge.hear([Objection::new(judge::CONTROL_CONFLICT, conflict, remedy).at(&title)])?;
            }
            if settings::narrows_work_groups(compiled, wanted) {
                let fault =
                    "the host's work-group size cannot be changed, and a launch with another size aborts";
                // With no host at hand and no size stated so far, nothing says that the new one is wrong.
                if has_host || compiled.contains_key(&Slot::Mode(ExecutionMode::LocalSize as u32)) {
                    let remedy = "change the size in the source, both at the launch and on the kernel";
                    judge.hear([Objection::new(judge::WORK_GROUP_SIZE, fault, remedy).at(&title)])?;
                } else {
                    judge.warnings.push(format!("{title}: {fault}"));
                }
            }
            let change = records::change(Some(&old), Some(&new));
            changes.extend(change.map(|change| Change { stands_for_namesakes: false, ..change }));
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
            let records = [&kernel.stored, wanted].map(|stored| compared::of_kernel(module, kernel, stored));
            Draft { title: kernel_title(kernel), records, compiled: &kernel.stored, wanted }
        });
        let loops = self.for_loops.iter().filter_map(move |(&position, wanted)| {
            let found = &self.loops().found.loops[position];
            let compiled = found.stored.as_ref()?;
            let records = [compiled, wanted].map(|stored| compared::of_loop(module, found, Some(stored)));
            Some(Draft { title: loop_title(found), records, compiled, wanted })
        });
        kernels.chain(loops).filter(|draft| draft.compiled != draft.wanted)
    }
}

fn edited(
    module: &Module,
    holder: Holder,
    compiled: &Stored,
    so_far: &Stored,
    removed: &[Control],
    added: &[Control],
) -> Result<Stored> {
    let mut wanted = so_far.clone();
    let refusal = |control: &Control, reason| {
        error!(Refused, "`{}` is refused: {reason}", printable(&control.to_string()))
    };
    for control in removed {
        settings::remove(module, holder, &mut wanted, control).map_err(|reason| refusal(control, reason))?;
    }
    for control in added {
        settings::set(module, holder, compiled, &mut wanted, control)
            .map_err(|reason| refusal(control, reason))?;
    }
    // A control replaces what the loop had, but two in one rule must both hold.
    for control in added {
        let mut again = wanted.clone();
        if settings::set(module, holder, compiled, &mut again, control).is_ok() && again != wanted {
            let kept = settings::shown(module, &again);
            let rival = settings::shown(module, &wanted).into_iter().find(|other| !kept.contains(other));
            let rival = rival.map_or("a later control".to_owned(), |rival| format!("`{rival}`"));
            return Err(refusal(control, format!("it cannot stand beside {rival}; keep one")));
        }
    }
    Ok(wanted)
}
