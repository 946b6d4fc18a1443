//! The two spellings of an FPGA extension: most went from `SPV_INTEL_…` to `SPV_ALTERA_…`.

use crate::translate::module::Indexed;
use crate::translate::words::Instruction;
use spirv::Capability;

const OLD: &str = "SPV_INTEL_";
const NEW: &str = "SPV_ALTERA_";

/// A capability, and its extension's name after the vendor's.
pub type Need = (Capability, &'static str);

/// The extension as this module would spell it: with ALTERA if it uses that name already.
pub fn spelling(module: &Indexed, (capability, name): Need) -> String {
    let was_renamed = format!("{capability:?}").ends_with("ALTERA");
    let is_new = |extension: Instruction| extension.string(0).starts_with(NEW.as_bytes());
    let vendor = if was_renamed && module.each(&module.index.extensions).any(is_new) { NEW } else { OLD };
    [vendor, name].concat()
}

/// Whether an `OpExtension` has this name, after either vendor's.
pub fn declares(extension: Instruction, name: &str) -> bool {
    [OLD, NEW]
        .iter()
        .any(|vendor| extension.string(0).strip_prefix(vendor.as_bytes()) == Some(name.as_bytes()))
}
