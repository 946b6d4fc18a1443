//! What decorations mean to a run. One that is not listed here makes what it is on unknown.

use crate::translate::annotation::table::is_annotation;
use crate::translate::source::Module;
use crate::translate::words::{Id, numbers};
use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{BuiltIn, Decoration, FPFastMathMode, FunctionParameterAttribute};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Meaning {
    /// On a conversion: it rounds otherwise than usual.
    Rounds,
    /// On a conversion: it clamps instead of wrapping.
    Saturates,
    /// On a function: its loops are to be fused.
    FusesLoops,
    Unmodelled,
}

#[derive(Default)]
pub struct Decorations {
    meanings: FxHashMap<Id, Meaning>,
    by_value: FxHashSet<Id>,
    restricted: FxHashSet<Id>,
    reorderable: FxHashSet<Id>,
    built_ins: FxHashMap<Id, BuiltIn>,
}

impl Decorations {
    pub fn of(module: &Module) -> Self {
        let mut all = Self::default();
        for decoration in module.decorations(|number| !changes_nothing(number)) {
            let (id, operand) = (decoration.target.id, numbers(module.operands(&decoration)).next());
            let meaning = match Decoration::from_u32(decoration.number) {
                Some(Decoration::FuncParamAttr) => {
                    match operand.and_then(FunctionParameterAttribute::from_u32) {
                        Some(FunctionParameterAttribute::ByVal) => _ = all.by_value.insert(id),
                        Some(FunctionParameterAttribute::NoAlias) => _ = all.restricted.insert(id),
                        _ => {}
                    }
                    continue;
                }
                Some(Decoration::Restrict) => {
                    all.restricted.insert(id);
                    continue;
                }
                Some(Decoration::FPFastMathMode) => {
                    let allowing = FPFastMathMode::FAST | FPFastMathMode::ALLOW_REASSOC;
                    if operand.is_some_and(|flags| flags & allowing.bits() != 0) {
                        all.reorderable.insert(id);
                    }
                    continue;
                }
                Some(Decoration::BuiltIn) => {
                    all.built_ins.extend(operand.and_then(BuiltIn::from_u32).map(|built_in| (id, built_in)));
                    continue;
                }
                // The operand is the depth to fuse to.
                Some(Decoration::FuseLoopsInFunctionALTERA) if operand == Some(0) => continue,
                Some(Decoration::FuseLoopsInFunctionALTERA) => Meaning::FusesLoops,
                Some(Decoration::SaturatedConversion) => Meaning::Saturates,
                Some(Decoration::FPRoundingMode | Decoration::FPMaxErrorDecorationINTEL) => Meaning::Rounds,
                _ => Meaning::Unmodelled,
            };
            let gravest = all.meanings.entry(id).or_insert(meaning);
            *gravest = meaning.max(*gravest);
        }
        all
    }

    /// The gravest of those on an id or on its members.
    #[inline]
    pub fn meaning(&self, id: Option<Id>) -> Option<Meaning> {
        self.meanings.get(&id?).copied()
    }

    pub fn is_unmodelled(&self, id: Id) -> bool {
        self.meaning(Some(id)) == Some(Meaning::Unmodelled)
    }

    /// Whether a function gets a copy of what this parameter points at.
    pub fn is_by_value(&self, parameter: Id) -> bool {
        self.by_value.contains(&parameter)
    }

    pub fn is_restrict(&self, parameter: Id) -> bool {
        self.restricted.contains(&parameter)
    }

    pub fn may_be_reordered(&self, result: Id) -> bool {
        self.reorderable.contains(&result)
    }

    pub fn built_in(&self, variable: Id) -> Option<BuiltIn> {
        self.built_ins.get(&variable).copied()
    }

    /// Whether a variable differs between the work-items of a group.
    pub fn is_own_id(&self, variable: Id) -> bool {
        use BuiltIn::*;
        matches!(
            self.built_in(variable),
            Some(GlobalInvocationId | GlobalLinearId | LocalInvocationId | LocalInvocationIndex)
        )
    }
}

/// Whether a decoration leaves alone what is computed and what is accessed, or is read elsewhere.
fn changes_nothing(number: u32) -> bool {
    use Decoration::*;
    // icpx numbers those of a `device_global`, and a pipe's location, as drafts of their extensions did.
    let is_draft = matches!(number, 5940 | 6147..=6150);
    let is_listed = |decoration| {
        matches!(
            decoration,
            // Promises and hints.
            Aliased | RestrictPointer | AliasedPointer | AliasScopeINTEL | NoAliasINTEL | Constant
                | NonWritable | NonReadable | Alignment | AlignmentId | MaxByteOffset | MaxByteOffsetId
                | NoSignedWrap | NoUnsignedWrap | NoContraction | MathOpDSPModeALTERA
                | CacheControlLoadINTEL | CacheControlStoreINTEL
                // Layout and linking.
                | CPacked | SpecId | LinkageAttributes | ReferencedIndirectlyINTEL | UserTypeGOOGLE
                // How a function is scheduled and invoked.
                | StallEnableALTERA | StallFreeALTERA | InitiationIntervalALTERA | MaxConcurrencyALTERA
                | PipelineEnableALTERA
                // Interfaces.
                | IOPipeStorageALTERA | ConduitKernelArgumentALTERA | RegisterMapKernelArgumentALTERA
                | StableKernelArgumentALTERA | MMHostInterfaceAddressWidthALTERA | MMHostInterfaceDataWidthALTERA
                | MMHostInterfaceLatencyALTERA | MMHostInterfaceReadWriteModeALTERA | MMHostInterfaceMaxBurstALTERA
                | MMHostInterfaceWaitRequestALTERA | HostAccessINTEL | InitModeALTERA | ImplementInRegisterMapALTERA
        )
    };
    is_annotation(number) || is_draft || Decoration::from_u32(number).is_some_and(is_listed)
}
