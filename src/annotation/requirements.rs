//! The capabilities and extensions that annotations need.

use super::table::{self, Family};
use crate::error::Result;
use crate::module::{Module, decorations};
use crate::words::splice::Splices;
use crate::words::{Instruction, Offset, header};
use spirv::{Capability, Decoration, Op};

const VENDORS: [&str; 2] = ["SPV_INTEL_", "SPV_ALTERA_"];

/// Lets a module older than 1.4 hold a UserSemantic.
pub const SEMANTIC_EXTENSION: &str = "SPV_GOOGLE_hlsl_functionality1";

/// What an edit adds and what it makes needless. `None` stands for UserSemantic.
#[derive(Default)]
pub struct Requirements {
    added: Vec<Option<Family>>,
    removed: Vec<Option<Family>>,
}

/// The extension as this module would spell it: with ALTERA if it uses that name already.
pub fn extension_name(module: &Module, family: Family) -> String {
    let renamed =
        module.each(&module.index.extensions).any(|e| e.string(0).starts_with(VENDORS[1].as_bytes()));
    [VENDORS[usize::from(renamed)], family.needs().1].concat()
}

fn declares(extension: Instruction, family: Option<Family>) -> bool {
    let name = extension.string(0);
    match family {
        Some(family) => {
            VENDORS.iter().any(|v| name.strip_prefix(v.as_bytes()) == Some(family.needs().1.as_bytes()))
        }
        None => name == SEMANTIC_EXTENSION.as_bytes(),
    }
}

pub fn lacks_extension(module: &Module, family: Option<Family>) -> bool {
    // In kernels the compiler declares nothing for UserSemantic, and llvm-spirv refuses the extension.
    let needless = family.is_none()
        && (module.header(header::VERSION) >= 0x0001_0400 || module.has_capability(Capability::Kernel));
    !needless && !module.each(&module.index.extensions).any(|extension| declares(extension, family))
}

/// Whether something that is no annotation relies on [`SEMANTIC_EXTENSION`].
fn semantic_extension_has_other_users(module: &Module) -> bool {
    module.each(&module.index.decorations).any(|instruction| {
        let plain = instruction.is(Op::Decorate) || instruction.is(Op::MemberDecorate);
        let relies =
            |number| !table::is_annotation(number) && (!plain || number == Decoration::CounterBuffer as u32);
        decorations::stated(instruction).is_some_and(|decoration| relies(decoration.number))
    })
}

impl Requirements {
    pub fn add(&mut self, family: Option<Family>) {
        if !self.added.contains(&family) {
            self.added.push(family);
        }
    }

    pub fn remove(&mut self, family: Option<Family>) {
        self.removed.push(family);
    }

    pub fn are_native(&self) -> bool {
        self.added.iter().flatten().any(|family| family.follows_form())
    }

    /// New declarations go where sorting would put them, as the compiler's do.
    pub fn write(mut self, module: &Module, splices: &mut Splices) -> Result<()> {
        let (capabilities, extensions) = (&module.index.capabilities, &module.index.extensions);
        let end_of = |section: &[Offset]| section.last().map(|&at| module.instruction(at).end());
        let capabilities_end = end_of(capabilities).unwrap_or(Offset(header::WORDS as u32));
        let extensions_end = end_of(extensions).unwrap_or(capabilities_end);

        self.added.sort_by_key(|family| family.map(|family| family.needs().0 as u32));
        for (capability, _) in self.added.iter().flatten().map(|family| family.needs()) {
            if !module.has_capability(capability) {
                let later = module.each(capabilities).find(|c| c.operand(0) > Some(capability as u32));
                let at = later.map_or(capabilities_end, |later| later.at);
                splices.put(at..at, Op::Capability as u32, &[capability as u32], &[])?;
            }
        }
        let lacking = self.added.iter().filter(|&&family| lacks_extension(module, family));
        let mut names: Vec<_> = lacking
            .map(|family| family.map_or(SEMANTIC_EXTENSION.to_owned(), |f| extension_name(module, f)))
            .collect();
        names.sort();
        for name in names {
            let later = module.each(extensions).find(|extension| extension.string(0) > name.as_bytes());
            let at = later.map_or(extensions_end, |later| later.at);
            splices.put(
                at..at,
                Op::Extension as u32,
                &[],
                &super::operands::string_operands(name.as_bytes()),
            )?;
        }

        for &family in self
            .removed
            .iter()
            .filter(|family| family.is_some() || !semantic_extension_has_other_users(module))
        {
            let capability = family.map(|family| family.needs().0 as u32);
            let needless = module.each(capabilities).filter(|c| c.operand(0) == capability);
            for declaration in needless.chain(module.each(extensions).filter(|&e| declares(e, family))) {
                splices.remove(declaration.at..declaration.end());
            }
        }
        Ok(())
    }
}
