//! The capabilities and extensions that annotations need.

use super::table::{self, Family};
use crate::translate::module::decorations;
use crate::translate::patch::{Patch, extensions};
use crate::translate::source::Module;
use crate::translate::words::{Id, Instruction, header};
use rustc_hash::FxHashSet;
use spirv::{Capability, Decoration, Op};

/// Lets a module older than 1.4 hold a UserSemantic.
pub const SEMANTIC_EXTENSION: &str = "SPV_GOOGLE_hlsl_functionality1";

/// What an edit adds and what it makes needless. `None` stands for UserSemantic.
#[derive(Default)]
pub struct Requirements {
    /// Each with the condition of the code that needs it.
    added: FxHashSet<(Option<Family>, Option<Id>)>,
    removed: Vec<Option<Family>>,
}

fn declares(extension: Instruction, family: Option<Family>) -> bool {
    match family {
        Some(family) => extensions::declares(extension, family.needs().1),
        None => extension.string(0) == SEMANTIC_EXTENSION.as_bytes(),
    }
}

/// In kernels the compiler declares nothing for UserSemantic, and llvm-spirv refuses the extension.
fn semantics_need_extension(module: &Module) -> bool {
    module.header(header::VERSION) < 0x0001_0400 && !module.has_capability(Capability::Kernel)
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
    pub fn add(&mut self, module: &Module, user: Id, family: Option<Family>) {
        self.added.insert((family, module.condition_of(user)));
    }

    pub fn remove(&mut self, family: Option<Family>) {
        self.removed.push(family);
    }

    pub fn write(self, module: &Module, patch: &mut Patch) {
        let (capabilities, extensions) = (&module.index.capabilities, &module.index.extensions);
        for &(family, condition) in &self.added {
            match family {
                Some(family) => patch.require(family.needs(), condition),
                None if semantics_need_extension(module) => patch.require_extension(SEMANTIC_EXTENSION),
                None => {}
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
