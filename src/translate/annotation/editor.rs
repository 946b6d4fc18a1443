//! Turns plans into a patch. `apply`, `set`, `convert` and `strip` all write through here.

use super::encode::Body;
use super::plan::{Fate, Plan, Slot};
use super::properties;
use super::requirements::Requirements;
use super::table::{self, Key};
use crate::error::{Result, error};
use crate::parallel;
use crate::translate::module::decorations::{self, Decoration, GroupUse, Target};
use crate::translate::patch::{Patch, Section};
use crate::translate::source::Module;
use crate::translate::words::splice::Splices;
use crate::translate::words::{Id, Instruction, Offset, Word};
use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{Capability, Op};
use std::cell::OnceCell;
use std::ops::Range;

/// Targets planned at once: enough to share out, few enough to keep their plans in cache.
const BATCH: usize = 8192;

pub struct Editor<'m> {
    module: &'m Module<'m>,
    /// Other edits of the same module write through it too, so that declarations stay in order.
    pub patch: Patch<'m>,
    pub requirements: Requirements,
    /// Targets that no longer take their annotations from a group.
    detached: FxHashSet<GroupUse>,
    section_end: OnceCell<Offset>,
    is_shader: bool,
    warnings: Vec<String>,
    /// The decorations to take off groups that have no target, since their capability is going.
    pub idle_groups_lose: fn(u32) -> bool,
}

/// An edit of one module, in its own byte order.
#[derive(Debug, Default)]
pub struct Edited {
    pub splices: Splices,
    pub warnings: Vec<String>,
}

impl<'m> Editor<'m> {
    pub fn new(module: &'m Module<'m>) -> Self {
        Self {
            module,
            patch: Patch::new(module),
            requirements: Requirements::default(),
            detached: FxHashSet::default(),
            section_end: OnceCell::new(),
            is_shader: !module.has_capability(Capability::Kernel),
            warnings: Vec::new(),
            idle_groups_lose: |_| false,
        }
    }

    /// Declares what the decorations that are there already need. LLVM's back end leaves that out.
    pub fn declare_for_stored(&mut self) {
        let module = self.module;
        let needs =
            |number| Key::numbered(number).map(|key| key.family().needs()).or(properties::need(number));
        let decorations = module.decorations(|number| needs(number).is_some());
        let users = decorations.iter().map(|it| (it.number, module.condition_of(it.target.id)));
        for (number, condition) in users.collect::<FxHashSet<_>>() {
            needs(number).into_iter().for_each(|need| self.patch.require(need, condition));
        }
    }

    /// Plans the items on all cores, and carries the plans out in order.
    pub fn carry_out_each<'p, T: Sync>(
        &mut self,
        items: &'p [T],
        plan: impl Fn(&'p T) -> Result<Option<Plan<'p>>> + Sync + Send,
    ) -> Result<()> {
        self.carry_out_each_with(items, |(), item| plan(item))
    }

    /// The same, where neighbouring items share a cache.
    pub fn carry_out_each_with<'p, T: Sync, C: Default>(
        &mut self,
        items: &'p [T],
        plan: impl Fn(&mut C, &'p T) -> Result<Option<Plan<'p>>> + Sync + Send,
    ) -> Result<()> {
        for batch in items.chunks(BATCH) {
            for plan in parallel::map_with(batch, &plan) {
                if let Some(plan) = plan? {
                    self.carry_out(plan)?;
                }
            }
        }
        Ok(())
    }

    fn carry_out(&mut self, plan: Plan) -> Result<()> {
        let target = plan.annotated.target;
        let title = || self.module.title(target);
        let warnings: Vec<_> =
            plan.warnings.iter().map(|warning| format!("{}: {warning}", title())).collect();
        self.warnings.extend(warnings);
        let plan = plan.of_stored().map_err(|error| error.at(title()))?;
        self.write_target(plan).map_err(|error| error.at(target))
    }

    fn write_target(&mut self, plan: Plan) -> Result<()> {
        let Plan { annotated, fates, mut inserts, .. } = plan;
        let (target, all) = (annotated.target, annotated.decorations);
        // Gap `i` is before decoration `i`. Of two sides of a gap, the earlier comes first.
        let place = |slot: Slot| match slot {
            Slot::Before(index) => (index, true),
            Slot::After(index) => (index + 1, false),
            Slot::Last => (all.len(), true),
        };
        inserts.sort_by_key(|&(slot, _)| place(slot));
        let changed = all.iter().zip(&fates).filter(|(_, fate)| **fate != Fate::Keep);
        let splits_group =
            |gap: usize| all.get(gap)?.via.filter(|&via| gap > 0 && all[gap - 1].via == Some(via));
        self.detached.extend(changed.filter_map(|(decoration, _)| decoration.via));
        self.detached.extend(inserts.iter().filter_map(|&(slot, _)| splits_group(place(slot).0)));

        let mut inserts = inserts.into_iter().peekable();
        let mut insert = |editor: &mut Self, up_to: (usize, bool), at: Offset| {
            while let Some((_, body)) = inserts.next_if(|&(slot, _)| place(slot) <= up_to) {
                let family = if body.is_text() { None } else { body.key.map(Key::family) };
                editor.requirements.add(editor.module, target.id, family);
                editor.put(at..at, target, body.is_text() && editor.takes_string_form(target), &body)?;
            }
            Ok(())
        };
        for (index, (decoration, fate)) in all.iter().zip(&fates).enumerate() {
            let home = self.module.instruction(decoration.via.map_or(decoration.at, |via| via.at));
            let detached = decoration.via.is_some_and(|via| self.detached.contains(&via));
            // What a detached target keeps of its group is written out after the group's use.
            let range = if detached { home.end()..home.end() } else { home.at..home.end() };
            insert(self, (index, true), range.start)?;
            match fate {
                Fate::Keep if detached => self.copy(range.clone(), target, decoration)?,
                Fate::Keep => {}
                Fate::Drop => self.patch.remove(range.clone()),
                Fate::Rewrite(body) => self.put(range.clone(), target, is_string_form(home), body)?,
            }
            insert(self, (index + 1, index + 1 == all.len()), range.end)?;
        }
        if all.is_empty() {
            let definition =
                self.module.definition(target.id).ok_or_else(|| error!(Malformed, "0 is not a valid id"))?;
            if definition.is(Op::DecorationGroup) {
                return Err(error!(
                    Malformed,
                    "the module is damaged: this id is both a decoration group and something else"
                ));
            }
            let end = *self.section_end.get_or_init(|| self.patch.end_of(Section::Annotations));
            insert(self, (0, true), end)?;
        }
        Ok(())
    }

    /// Whether new text gets `OpDecorateString`. It does in a shader, where that is the only form that
    /// `spirv-opt` strips. Compilers of kernels write `OpDecorate`, and a function can have no other.
    fn takes_string_form(&self, target: Target) -> bool {
        self.is_shader && self.module.definition_as(target.id, Op::Function).is_none()
    }

    fn put(&mut self, range: Range<Offset>, target: Target, string_form: bool, body: &Body) -> Result<()> {
        let op = if string_form { Op::DecorateString } else { Op::Decorate };
        self.decorate(range, op, target, body.number, &body.operands)
    }

    fn copy(&mut self, range: Range<Offset>, target: Target, decoration: &Decoration) -> Result<()> {
        let op = match self.module.instruction(decoration.at).op() {
            Some(Op::DecorateString) if self.module.definition_as(target.id, Op::Function).is_some() => {
                Op::Decorate
            }
            Some(op @ (Op::DecorateString | Op::DecorateId)) => op,
            _ => Op::Decorate,
        };
        self.decorate(range, op, target, decoration.number, self.module.operands(decoration))
    }

    fn decorate(
        &mut self,
        range: Range<Offset>,
        op: Op,
        target: Target,
        number: u32,
        operands: &[Word],
    ) -> Result<()> {
        let id = target.id.0;
        match (target.member, op) {
            (None, op) => self.patch.put(range, op as u32, &[id, number], operands),
            (Some(member), Op::DecorateString) => {
                self.patch.put(range, Op::MemberDecorateString as u32, &[id, member, number], operands)
            }
            (Some(member), _) => {
                self.patch.put(range, Op::MemberDecorate as u32, &[id, member, number], operands)
            }
        }
    }

    /// A group that all its targets have left loses its annotations and is otherwise untouched.
    /// From any other, those that left are taken out, and get its other decorations as their own.
    fn settle_groups(&mut self) -> Result<()> {
        let module = self.module;
        let mut uses = FxHashMap::<Id, Vec<Instruction>>::default();
        for user in
            module.each(&module.index.decorations).filter(|&i| decorations::group_targets(i).next().is_some())
        {
            uses.entry(user.id(0).unwrap_or(Id(0))).or_default().push(user);
        }
        for (group, members) in module.group_decorations() {
            let users = uses.remove(&group).unwrap_or_default();
            let (ours, others): (Vec<_>, Vec<_>) =
                members.into_iter().partition(|d| table::is_annotation(d.number));
            let mut targets = users.iter().flat_map(|&user| decorations::group_targets(user));
            if targets.all(|(via, _)| self.detached.contains(&via)) {
                let lost = ours.iter().filter(|d| !users.is_empty() || (self.idle_groups_lose)(d.number));
                lost.for_each(|d| self.patch.remove(d.at..module.instruction(d.at).end()));
                continue;
            }
            for user in users {
                let (left, stay): (Vec<_>, Vec<_>) =
                    decorations::group_targets(user).partition(|(via, _)| self.detached.contains(via));
                if left.is_empty() {
                    continue;
                } else if stay.is_empty() {
                    self.patch.remove(user.at..user.end());
                } else {
                    let stay =
                        stay.iter().flat_map(|(_, target)| [Some(target.id.0), target.member]).flatten();
                    let operands: Vec<_> = [group.0].into_iter().chain(stay).collect();
                    self.patch.put(user.at..user.end(), user.opcode(), &operands, &[])?;
                }
                for (_, target) in left {
                    others.iter().try_for_each(|other| self.copy(user.end()..user.end(), target, other))?;
                }
            }
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<Edited> {
        if !self.module.index.groups.is_empty() {
            self.settle_groups()?;
        }
        self.requirements.write(self.module, &mut self.patch);
        Ok(Edited { splices: self.patch.finish()?, warnings: self.warnings })
    }
}

fn is_string_form(instruction: Instruction) -> bool {
    instruction.is(Op::DecorateString) || instruction.is(Op::MemberDecorateString)
}
