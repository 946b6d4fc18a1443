//! The capabilities and extensions that controls need.

use crate::translate::module::Indexed;
use crate::translate::patch::Patch;
use crate::translate::patch::extensions::{Need, declares, spelling};
use spirv::Capability;

/// Capabilities that share an extension with another, or serve execution modes that are no controls.
const SHARED: [Capability; 2] =
    [Capability::FPGAKernelAttributesINTEL, Capability::FPGAClusterAttributesV2ALTERA];

/// Declares what `gained` needs, and withdraws what only `lost` did. `kept` is all that is still needed.
pub fn write(module: &Indexed, patch: &mut Patch, gained: &[Need], lost: &[Need], kept: &[Need]) {
    let extensions = || module.each(&module.index.extensions);
    for &(capability, name) in gained {
        patch.require_capability(capability);
        if !extensions().any(|extension| declares(extension, name)) {
            patch.require_extension(&spelling(module, (capability, name)));
        }
    }
    for &(capability, name) in lost.iter().filter(|need| !kept.contains(need) && !SHARED.contains(&need.0)) {
        let is_shared = kept.iter().any(|&(_, other)| other == name)
            || (capability == Capability::KernelAttributesINTEL && module.has_capability(SHARED[0]))
            || (capability == Capability::FPGAClusterAttributesALTERA && module.has_capability(SHARED[1]));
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
