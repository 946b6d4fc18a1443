//! Takes the detours through stack slots out of unoptimised code, where most steps are such.
//!
//! A load from a slot whose address goes nowhere else gives what was stored last. That is plain to
//! see if the store is in the same block, or is the only one and in the entry, as that of a parameter is.

use crate::predict::unfold::code::{Action, Block, Code, Exit, Operand};

#[derive(Clone, Copy, Default)]
struct Slot {
    /// Whether it is only ever loaded and stored whole.
    is_plain: bool,
    stores: u32,
    /// The value that was stored last, and the block that did.
    stored: Option<(Operand, usize)>,
    /// Whether any load of it is left.
    is_loaded: bool,
}

/// `has_address_taken` is for each local.
pub fn forward_stores(code: &mut Code, has_address_taken: &[bool]) {
    let mut slots = survey(code, has_address_taken);
    if !slots.iter().any(|slot| slot.is_plain) {
        return;
    }
    let mut forwarded = vec![None; code.registers as usize];
    let entry_runs_once = code.blocks.first().is_some_and(|entry| entry.heads.is_none());
    for (position, block) in code.blocks.iter_mut().enumerate() {
        forward_in(block, position, entry_runs_once, &mut slots, &mut forwarded);
    }
    let is_needed = |local: u32| !slots[local as usize].is_plain || slots[local as usize].is_loaded;
    for block in &mut code.blocks {
        block.steps.retain(|step| match step.action {
            Action::Store { to: Operand::Local(local), .. }
            | Action::LifetimeStart(local)
            | Action::LifetimeStop(local) => is_needed(local),
            _ => true,
        });
    }
}

fn survey(code: &Code, has_address_taken: &[bool]) -> Vec<Slot> {
    let slots = code.locals.iter().zip(has_address_taken).map(|(local, &has_address_taken)| Slot {
        is_plain: local.variable.is_some() && !local.may_be_memory && !has_address_taken,
        ..Slot::default()
    });
    let mut slots: Vec<_> = slots.collect();
    for step in code.blocks.iter().flat_map(|block| &block.steps) {
        let (local, size, stores) = match step.action {
            Action::Load { from: Operand::Local(local), transfer, .. } => (local as usize, transfer.size, 0),
            Action::Store { to: Operand::Local(local), transfer, .. } => (local as usize, transfer.size, 1),
            _ => continue,
        };
        slots[local].is_plain &= size == Some(code.locals[local].size);
        slots[local].stores += stores;
    }
    slots
}

/// `forwarded` has, for each register, the operand that takes its place.
fn forward_in(
    block: &mut Block,
    position: usize,
    entry_runs_once: bool,
    slots: &mut [Slot],
    forwarded: &mut [Option<Operand>],
) {
    let replace = |operand: &mut Operand, forwarded: &[Option<Operand>]| {
        if let Operand::Register(register) = *operand {
            *operand = forwarded[register as usize].unwrap_or(*operand);
        }
    };
    block.steps.retain_mut(|step| {
        step.action.for_each_operand(|operand| replace(operand, forwarded));
        match step.action {
            Action::Store { to: Operand::Local(local), value, .. } => {
                slots[local as usize].stored = Some((value, position))
            }
            Action::Load { from: Operand::Local(local), .. } => {
                let slot = &mut slots[local as usize];
                let is_sure =
                    |block| block == position || (block == 0 && entry_runs_once && slot.stores == 1);
                match slot.stored {
                    Some((value, block)) if slot.is_plain && is_sure(block) => {
                        forwarded[step.result as usize] = Some(value);
                        return false;
                    }
                    _ => slot.is_loaded = true,
                }
            }
            _ => {}
        }
        true
    });
    match &mut block.exit {
        Exit::Branch { selector, edges, .. } => {
            let phis = edges.iter_mut().flat_map(|edge| &mut edge.phis).map(|(_, value)| value);
            phis.chain([selector]).for_each(|operand| replace(operand, forwarded));
        }
        Exit::Return(returned) => replace(returned, forwarded),
        Exit::Unreachable => {}
    }
}
