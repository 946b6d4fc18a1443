//! Asks the runtime not to vectorise work-items. Counting for 16 in lockstep takes gathers and masked
//! scatters, and is several times slower than counting for each in turn.

use super::builder::Builder;
use crate::error::Result;
use crate::translate::patch::Section;
use crate::translate::source::Module;
use crate::translate::words;
use rustc_hash::FxHashSet;
use spirv::{BuiltIn, Capability, Decoration, ExecutionMode, Op};

/// `vec_type_hint(float4)`. The runtime leaves alone a kernel that claims to be vectorised by hand.
const FLOAT4: u32 = 4 << 16 | 5;

pub fn discourage(module: &Module, b: &mut Builder) -> Result<()> {
    if may_notice(module) {
        return Ok(());
    }
    let mut hinted: FxHashSet<_> =
        modes(module, ExecutionMode::VecTypeHint).filter_map(|mode| mode.operand(0)).collect();
    for kernel in module.entry_points().into_iter().map(|entry| entry.function.0) {
        if hinted.insert(kernel) {
            b.code.push(Op::ExecutionMode, &[kernel, ExecutionMode::VecTypeHint as u32, FLOAT4]);
        }
    }
    let end = b.patch.end_of(Section::ExecutionModes);
    b.put(end..end)
}

/// A sub-group is a vector of work-items, so code that works with groups might give other results.
fn may_notice(module: &Module) -> bool {
    let group_capabilities = [
        Capability::Groups,
        Capability::GroupNonUniform,
        Capability::GroupNonUniformVote,
        Capability::GroupNonUniformArithmetic,
        Capability::GroupNonUniformBallot,
        Capability::GroupNonUniformShuffle,
        Capability::GroupNonUniformShuffleRelative,
        Capability::SubgroupDispatch,
        Capability::SubgroupShuffleINTEL,
        Capability::SubgroupBufferBlockIOINTEL,
    ];
    let of_sub_groups = BuiltIn::SubgroupSize as u32..=BuiltIn::SubgroupLocalInvocationId as u32;
    let built_ins = module.decorations(|number| number == Decoration::BuiltIn as u32);
    let mut built_ins = built_ins.iter().filter_map(|each| words::numbers(module.operands(each)).next());
    group_capabilities.into_iter().any(|capability| module.has_capability(capability))
        || built_ins.any(|which| of_sub_groups.contains(&which))
        || modes(module, ExecutionMode::SubgroupSize).next().is_some()
}

fn modes<'m>(module: &'m Module, which: ExecutionMode) -> impl Iterator<Item = words::Instruction<'m>> {
    module.each(&module.index.execution_modes).filter(move |mode| mode.operand(1) == Some(which as u32))
}
