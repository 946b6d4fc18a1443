//! Decorations by target, with groups expanded.

use super::Indexed;
use crate::error::{Result, error};
use crate::limits;
use crate::translate::words::{Id, Instruction, Offset, Word};
use rustc_hash::FxHashMap;
use spirv::Op;
use std::fmt;
use std::num::NonZero;

/// What a decoration is attached to: an id, or one member of a struct type.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Target {
    pub id: Id,
    pub member: Option<u32>,
}

impl From<Id> for Target {
    fn from(id: Id) -> Self {
        Self { id, member: None }
    }
}

impl Target {
    /// Reads `42` or `42.1`.
    pub fn numbered(digits: &str) -> Option<Self> {
        let number = |digits: &str| if digits.starts_with('+') { None } else { digits.parse().ok() };
        Some(match digits.split_once('.') {
            Some((id, member)) => Self { id: Id(number(id)?), member: Some(number(member)?) },
            None => Id(number(digits)?).into(),
        })
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.id.fmt(f)?;
        self.member.map_or(Ok(()), |member| write!(f, ".{member}"))
    }
}

/// One mention of a target in an `OpGroupDecorate` or `OpGroupMemberDecorate`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct GroupUse {
    pub at: Offset,
    pub operand: NonZero<u16>,
}

/// One decoration on one target.
#[derive(Debug, Clone, Copy)]
pub struct Decoration {
    pub target: Target,
    pub number: u32,
    /// The instruction that holds it.
    pub at: Offset,
    /// How it reaches the target, if that instruction decorates a group.
    pub via: Option<GroupUse>,
    /// Its operands, in words from `at`.
    pub(super) operands: (u16, u16),
}

impl Decoration {
    /// One that no instruction states, but that follows from something else in the module.
    pub fn implied(target: Target, number: u32) -> Self {
        Self { target, number, at: Offset(0), via: None, operands: (0, 0) }
    }

    pub fn is_implied(&self) -> bool {
        self.at == Offset(0)
    }
}

/// The two numbers that `HostAccessINTEL` has had.
const HOST_ACCESS: [u32; 2] = [6147, spirv::Decoration::HostAccessINTEL as u32];

/// The targets of a group instruction; none for any other.
pub fn group_targets(user: Instruction<'_>) -> impl Iterator<Item = (GroupUse, Target)> {
    let members = user.is(Op::GroupMemberDecorate);
    let operands = if members || user.is(Op::GroupDecorate) { user.tail(0).len() } else { 0 };
    (1..operands).step_by(1 + usize::from(members)).filter_map(move |operand| {
        let member = if members { Some(user.operand(operand + 1)?) } else { None };
        let via = GroupUse { at: user.at, operand: NonZero::new(operand as u16)? };
        Some((via, Target { id: user.id(operand)?, member }))
    })
}

/// The decoration that an instruction states; `None` for the instructions about groups.
pub fn stated(instruction: Instruction) -> Option<Decoration> {
    let is_any = |ops: &[Op]| ops.iter().any(|&op| instruction.is(op));
    let member = if is_any(&[Op::Decorate, Op::DecorateString, Op::DecorateId]) {
        None
    } else if is_any(&[Op::MemberDecorate, Op::MemberDecorateString]) {
        Some(instruction.operand(1)?)
    } else {
        return None;
    };
    let number_at = 1 + usize::from(member.is_some());
    Some(Decoration {
        target: Target { id: instruction.id(0)?, member },
        number: instruction.operand(number_at)?,
        at: instruction.at,
        via: None,
        operands: (number_at as u16 + 2, (instruction.end().0 - instruction.at.0) as u16),
    })
}

/// The run of `sorted` that is on `target`.
pub fn on_target(sorted: &[Decoration], target: Target) -> &[Decoration] {
    let rest = &sorted[sorted.partition_point(|d| d.target < target)..];
    &rest[..rest.iter().take_while(|d| d.target == target).count()]
}

impl Indexed<'_> {
    /// The decorations whose number is `wanted`, by target and then in module order. A group's
    /// stand where the group is applied.
    pub(crate) fn decorations(&self, wanted: impl Fn(u32) -> bool) -> Vec<Decoration> {
        let mut groups = self.group_decorations();
        groups.values_mut().for_each(|group| group.retain(|d| wanted(d.number)));
        let mut found = Vec::with_capacity(self.index.decorations.len());
        for instruction in self.each(&self.index.decorations) {
            match stated(instruction) {
                Some(d) if wanted(d.number) && !groups.contains_key(&d.target.id) => found.push(d),
                Some(_) => {}
                None => {
                    let group = instruction.id(0).and_then(|id| groups.get(&id));
                    for (via, target) in group_targets(instruction) {
                        let inherited = group.into_iter().flatten();
                        found.extend(inherited.map(|&d| Decoration { target, via: Some(via), ..d }));
                    }
                }
            }
        }
        found.sort_by_key(|d| d.target);
        found
    }

    /// Each decoration group with the decorations aimed at it.
    pub(crate) fn group_decorations(&self) -> FxHashMap<Id, Vec<Decoration>> {
        let mut groups: FxHashMap<_, _> = self.index.groups.iter().map(|&id| (id, Vec::new())).collect();
        if !groups.is_empty() {
            for decoration in self.each(&self.index.decorations).filter_map(stated) {
                groups.entry(decoration.target.id).and_modify(|group| group.push(decoration));
            }
        }
        groups
    }

    pub(super) fn check_group_expansion(&self) -> Result<()> {
        let size = |d: &Decoration| self.instruction(d.at).end().bytes() - d.at.bytes();
        let groups = self.group_decorations().into_iter();
        let sizes: FxHashMap<Id, usize> = groups.map(|(id, all)| (id, all.iter().map(size).sum())).collect();
        let expanded = self.each(&self.index.decorations).fold(0usize, |sum, user| {
            let size = user.id(0).and_then(|id| sizes.get(&id)).unwrap_or(&0);
            sum.saturating_add(size.saturating_mul(group_targets(user).count()))
        });
        if expanded > limits::GROUP_EXPANSION_BYTES + self.stored.len() {
            return Err(error!(
                Limit,
                "the decoration groups expand to {expanded} bytes, past the limit of the module's size plus {} MiB",
                limits::GROUP_EXPANSION_BYTES >> 20
            ));
        }
        Ok(())
    }

    /// The words after a decoration's number.
    pub(crate) fn operands(&self, decoration: &Decoration) -> &[Word] {
        &self.words()[decoration.at.words()..][decoration.operands.0.into()..decoration.operands.1.into()]
    }

    /// The operands of one of the few decorations that say what `id` is.
    pub(super) fn trait_operands(&self, id: Id, number: u32) -> Option<&[Word]> {
        use spirv::Decoration::{BuiltIn, CPacked, ConditionalINTEL, Constant, LinkageAttributes};
        let traits = self.traits.get_or_init(|| {
            let core = [BuiltIn, CPacked, ConditionalINTEL, Constant, LinkageAttributes].map(|d| d as u32);
            let mut traits =
                self.decorations(|number| core.contains(&number) || HOST_ACCESS.contains(&number));
            traits.sort_by_key(|d| (d.target, d.number));
            traits
        });
        let found = traits.binary_search_by_key(&(id.into(), number), |d| (d.target, d.number));
        Some(self.operands(&traits[found.ok()?]))
    }

    pub(crate) fn is_packed(&self, structure: Id) -> bool {
        self.trait_operands(structure, spirv::Decoration::CPacked as u32).is_some()
    }

    pub(crate) fn is_marked_constant(&self, variable: Id) -> bool {
        self.trait_operands(variable, spirv::Decoration::Constant as u32).is_some()
    }

    pub(crate) fn is_built_in(&self, variable: Id) -> bool {
        self.trait_operands(variable, spirv::Decoration::BuiltIn as u32).is_some()
    }

    pub(crate) fn has_host_access(&self, variable: Id) -> bool {
        HOST_ACCESS.iter().any(|&number| self.trait_operands(variable, number).is_some())
    }

    pub(crate) fn linkage_name(&self, id: Id) -> Option<&[u8]> {
        let operands = self.trait_operands(id, spirv::Decoration::LinkageAttributes as u32)?;
        Some(crate::translate::words::split_string(operands).0)
    }
}
