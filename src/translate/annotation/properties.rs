//! The decorations that SYCL's compile-time properties become, and that are no annotations: those of
//! a `device_global`, of a kernel's arguments, and of cached pointers.
//!
//! No edit writes or removes them, since the host's half of a program relies on most. But a
//! comparison of two builds has to show them.

use super::annotated::Annotated;
use super::lower::Lowered;
use super::table;
use super::text::{self, Group};
use crate::translate::patch::extensions::Need;
use crate::translate::words::numbers;
use smallvec::smallvec;
use spirv::{Capability, Decoration};
use std::borrow::Cow;

/// The capability and extension of the decoration with this number.
pub fn need(number: u32) -> Option<Need> {
    use Decoration::*;
    Some(match Decoration::from_u32(number)? {
        HostAccessINTEL => (Capability::GlobalVariableHostAccessINTEL, "global_variable_host_access"),
        InitModeALTERA | ImplementInRegisterMapALTERA => {
            (Capability::GlobalVariableFPGADecorationsALTERA, "global_variable_fpga_decorations")
        }
        CacheControlLoadINTEL | CacheControlStoreINTEL => (Capability::CacheControlsINTEL, "cache_controls"),
        ConduitKernelArgumentALTERA
        | RegisterMapKernelArgumentALTERA
        | MMHostInterfaceAddressWidthALTERA
        | MMHostInterfaceDataWidthALTERA
        | MMHostInterfaceLatencyALTERA
        | MMHostInterfaceReadWriteModeALTERA
        | MMHostInterfaceMaxBurstALTERA
        | MMHostInterfaceWaitRequestALTERA
        | StableKernelArgumentALTERA => {
            (Capability::FPGAArgumentInterfacesALTERA, "fpga_argument_interfaces")
        }
        _ => return None,
    })
}

/// icpx 2024.2 uses the numbers of an earlier extension for the three of a `device_global`.
fn name(number: u32) -> Option<Cow<'static, str>> {
    match number {
        6147 => Some("HostAccess".into()),
        6148 => Some("InitMode".into()),
        6149 => Some("ImplementInRegisterMap".into()),
        _ => need(number).and(Decoration::from_u32(number)).map(|decoration| {
            format!("{decoration:?}").trim_end_matches("INTEL").trim_end_matches("ALTERA").to_owned().into()
        }),
    }
}

pub fn is_property(number: u32) -> bool {
    (6147..=6149).contains(&number) || need(number).is_some()
}

/// Each property among a target's decorations, as in `{CacheControlLoad:0,1}`.
pub(super) fn lower<'m>(annotated: Annotated<'m>) -> impl Iterator<Item = Lowered<'m>> {
    annotated.decorations.iter().enumerate().filter_map(move |(index, decoration)| {
        let name = name(decoration.number)?;
        // After its access comes the name by which the host finds a global, which differs from build to build.
        let shown = if name == "HostAccess" { 1 } else { usize::MAX };
        let values: Vec<_> =
            numbers(annotated.operands(index)).take(shown).map(|it| it.to_string()).collect();
        let mut group = Vec::new();
        text::push_group(
            &mut group,
            name.as_bytes(),
            (!values.is_empty()).then_some(values.join(",").as_bytes()),
        );
        Some(Lowered::joined(group, smallvec![index]))
    })
}

/// The decoration that a group such as `{6191:0}` asks for, if it is none that an annotation can be.
/// `{0}` and its like are far more often placeholders in free text.
pub fn asked_for(group: &Group) -> Option<Decoration> {
    const FIRST_OF_EXTENSIONS: u32 = 4096;
    let number = group.number()?;
    let is_meant = group.value.is_some() || number >= FIRST_OF_EXTENSIONS;
    if is_meant && !table::is_annotation(number) { Decoration::from_u32(number) } else { None }
}
