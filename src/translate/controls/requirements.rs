//! The capabilities, extensions and version that controls need.

use crate::error::{Result, error};
use crate::translate::flow::calls::{self, CallGraph};
use crate::translate::module::Indexed;
use crate::translate::patch::Patch;
use crate::translate::patch::extensions::{Need, declares};
use crate::translate::source::Module;
use crate::translate::words::{Offset, header, numbers};
use spirv::Capability;
use std::collections::BTreeSet;

/// SPIR-V 1.4, which brought the count of a partial unroll.
const COUNTED_UNROLL: u32 = 0x0001_0400;

/// Capabilities that share an extension with another, or serve execution modes that are no controls.
const SHARED: [Need; 3] = [
    (Capability::FPGAKernelAttributesINTEL, "kernel_attributes"),
    (Capability::FPGAKernelAttributesv2INTEL, "kernel_attributes"),
    (Capability::FPGAClusterAttributesV2ALTERA, "fpga_cluster_attributes"),
];

/// Withdraws what only `lost` needed. `kept` is all that is still needed.
pub fn withdraw(module: &Indexed, patch: &mut Patch, lost: &[Need], kept: &[Need]) {
    let extensions = || module.each(&module.index.extensions);
    for &(capability, name) in lost.iter().filter(|need| !kept.contains(need) && !SHARED.contains(need)) {
        let is_shared = kept.iter().any(|&(_, other)| other == name)
            || SHARED.iter().any(|&(other, its)| its == name && module.has_capability(other));
        let capabilities = module
            .each(&module.index.capabilities)
            .filter(|declared| declared.operand(0) == Some(capability as u32));
        for declaration in
            capabilities.chain(extensions().filter(|&extension| !is_shared && declares(extension, name)))
        {
            patch.remove(declaration.at..declaration.end());
        }
    }
}

/// Raises the module to the version that `{unroll:N}` needs, as the compiler does. From that version on,
/// an entry point lists every global that its code uses.
pub fn allow_counted_unroll(module: &Module, patch: &mut Patch) -> Result<()> {
    if module.header(header::VERSION) >= COUNTED_UNROLL {
        return Ok(());
    }
    if !module.has_capability(Capability::Kernel) {
        return Err(error!(
            Refused,
            "a count for `unroll` needs SPIR-V 1.4; compile the shader for that, or give no count"
        ));
    }
    // The version follows the magic number as a first operand does its opcode.
    patch.set_operand(Offset(0), header::VERSION - 1, COUNTED_UNROLL);
    let (graph, used) = (CallGraph::of(module), calls::globals_used(module));
    for entry in module.entry_points() {
        let reached = graph.reached_from(module.function_index_of(entry.function));
        let globals = used.iter().zip(reached).filter(|&(_, is_reached)| is_reached).flat_map(|(ids, _)| ids);
        let mut unlisted: BTreeSet<_> = globals.map(|global| global.0).collect();
        numbers(entry.interface).for_each(|listed| _ = unlisted.remove(&listed));
        if !unlisted.is_empty() {
            let old = entry.instruction;
            let operands: Vec<_> = numbers(old.tail(0)).chain(unlisted).collect();
            patch.put(old.at..old.end(), old.opcode(), &operands, &[])?;
        }
    }
    Ok(())
}
