//! The capabilities and extensions that annotations need.

use super::table::{self, Family};
use crate::translate::module::decorations;
use crate::translate::patch::{Patch, extensions};
use crate::translate::source::Module;
use crate::translate::words::{Instruction, header};
use spirv::{Capability, Decoration, Op};

/// Lets a module older than 1.4 hold a UserSemantic.
pub const SEMANTIC_EXTENSION: &str = "SPV_GOOGLE_hlsl_functionality1";

/// What an edit adds and what it makes needless. `None` stands for UserSemantic.
#[derive(Default)]
pub struct Requirements {
    added: Vec<Option<Family>>,
    removed: Vec<Option<Family>>,
}

fn declares(extension: Instruction, family: Option<Family>) -> bool {
    match family {
        Some(family) => extensions::declares(extension, family.needs().1),
        None => extension.string(0) == SEMANTIC_EXTENSION.as_bytes(),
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

    pub fn write(self, module: &Module, patch: &mut Patch) {
        let (capabilities, extensions) = (&module.index.capabilities, &module.index.extensions);
        for &family in &self.added {
            if let Some(family) = family {
                patch.require_capability(family.needs().0);
            }
            if lacks_extension(module, family) {
                patch.require_extension(
                    &family
                        .map_or(SEMANTIC_EXTENSION.to_owned(), |f| extensions::spelling(module, f.needs())),
                );
            }
        }
        for &family in self
            .removed
            .iter()
            .filter(|family| family.is_some() || !semantic_extension_has_other_users(module))
        {
            let capability = family.map(|family| family.needs().0 as u32);
            let needless = module.each(capabilities).filter(|c| c.operand(0) == capability);
            for declaration in needless.chain(module.each(extensions).filter(|&e| declares(e, family))) {
                patch.remove(declaration.at..declaration.end());
            }
        }
    }
}
