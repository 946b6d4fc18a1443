//! The two spellings of an FPGA extension: most went from `SPV_INTEL_…` to `SPV_ALTERA_…`.

use crate::translate::module::Indexed;
use crate::translate::words::{Id, Instruction};
use spirv::Capability;

const OLD: &str = "SPV_INTEL_";
const NEW: &str = "SPV_ALTERA_";

/// A capability, and its extension's name after the vendor's.
pub type Need = (Capability, &'static str);

/// The extension as this module would spell it: with ALTERA if all its `fpga_…` extensions are.
///
/// Other extensions say nothing. LLVM 22 and the Khronos translator know a few of those as ALTERA,
/// yet the `fpga_…` ones only as INTEL, and the translator refuses a name that it does not know.
pub fn spelling(module: &Indexed, (capability, name): Need) -> String {
    let was_renamed = format!("{capability:?}").ends_with("ALTERA");
    let uses = |vendor: &str| {
        let mut names = module.extensions().filter_map(|it| it.what.strip_prefix(vendor.as_bytes()));
        names.any(|name| name.starts_with(b"fpga_") || name == b"loop_fuse")
    };
    let vendor = if was_renamed && uses(NEW) && !uses(OLD) { NEW } else { OLD };
    [vendor, name].concat()
}

fn is_named(extension: &[u8], name: &str) -> bool {
    [OLD, NEW].iter().any(|vendor| extension.strip_prefix(vendor.as_bytes()) == Some(name.as_bytes()))
}

/// Whether an `OpExtension` has this name, after either vendor's.
pub fn declares(extension: Instruction, name: &str) -> bool {
    is_named(extension.string(0), name)
}

/// Which halves of a need a module does not declare.
#[derive(Clone, Copy, PartialEq)]
pub struct Lacking {
    pub capability: bool,
    pub extension: bool,
}

/// What code lacks that is there under `condition`: see [`Indexed::condition_of`].
pub fn lacking(module: &Indexed, (capability, name): Need, condition: Option<Id>) -> Lacking {
    let capabilities = module.capabilities().filter(|declared| declared.what == capability as u32);
    let extensions = module.extensions().filter(|declared| is_named(declared.what, name));
    Lacking {
        capability: !module.covers(capabilities, condition),
        extension: !module.covers(extensions, condition),
    }
}
