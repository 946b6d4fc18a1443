//! The capabilities and extensions that controls need.

use crate::translate::module::Indexed;
use crate::translate::patch::Patch;
use crate::translate::patch::extensions::{Need, declares};
use spirv::Capability;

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
