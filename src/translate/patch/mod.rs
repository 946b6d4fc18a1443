//! The one way to change a module. A pass says what to replace, insert and declare; the rest is copied.

mod code;
mod declarations;
pub mod extensions;
mod ids;
mod requirements;
mod sections;

pub use code::Code;
pub use sections::Section;

use crate::error::{Result, error};
use crate::translate::module::Indexed;
use crate::translate::words::splice::Splices;
use crate::translate::words::{self, Id, Offset, Word};
use spirv::{Capability, Decoration, FunctionControl, LinkageType, Op, StorageClass};
use std::ops::Range;

/// The changes to one module so far.
pub struct Patch<'m> {
    module: &'m Indexed<'m>,
    splices: Splices,
    requirements: requirements::Requirements,
    ids: ids::Ids,
    declarations: declarations::Declarations,
    /// Functions with no body, which must come before all others.
    prototypes: Code,
}

impl<'m> Patch<'m> {
    pub fn new(module: &'m Indexed<'m>) -> Self {
        Self {
            module,
            splices: Splices::default(),
            requirements: Default::default(),
            ids: ids::Ids::new(module),
            declarations: Default::default(),
            prototypes: Code::default(),
        }
    }

    /// Puts one instruction in place of `range`, which is empty for an insertion. Its operands are
    /// `head`, then `tail`. Insertions at one place keep their order.
    pub fn put(&mut self, range: Range<Offset>, opcode: u32, head: &[u32], tail: &[Word]) -> Result<()> {
        self.splices.put(range, opcode, head, tail)
    }

    /// Puts a run of instructions in place of `range`, which is empty for an insertion.
    pub fn put_code(&mut self, range: Range<Offset>, code: &Code) -> Result<()> {
        let Some(bytes) = code.bytes() else {
            return Err(error!(Limit, "the edit would make an instruction of more than 65,535 words"));
        };
        if !(range.is_empty() && code.is_empty()) {
            self.splices.replace_bytes(range.start.bytes()..range.end.bytes(), bytes);
        }
        Ok(())
    }

    /// Changes one operand of the instruction at `at`.
    pub fn set_operand(&mut self, at: Offset, operand: usize, value: u32) {
        let start = at.bytes() + (1 + operand) * 4;
        self.splices.replace_bytes(start..start + 4, &value.to_le_bytes());
    }

    pub fn remove(&mut self, range: Range<Offset>) {
        self.splices.remove(range);
    }

    /// Where the next instruction of a section goes. It may walk the start of the module.
    pub fn end_of(&self, section: Section) -> Offset {
        sections::end_of(self.module, section)
    }

    /// An id that nothing uses. The header's bound is raised to cover it.
    #[inline]
    pub fn new_id(&mut self) -> Id {
        self.ids.take(self.module)
    }

    /// The type with these operands after its result id. It is declared, unless the module has it.
    pub fn type_id(&mut self, op: Op, operands: &[u32]) -> Id {
        self.declarations.type_id(self.module, &mut self.ids, op, operands)
    }

    pub fn pointer_type(&mut self, storage: StorageClass, pointee: Id) -> Id {
        self.type_id(Op::TypePointer, &[storage as u32, pointee.0])
    }

    /// A scalar constant of at most two words, low word first. Asking again gives the same id.
    #[inline]
    pub fn constant(&mut self, type_id: Id, value: &[u32]) -> Id {
        self.declarations.constant(self.module, &mut self.ids, type_id, value)
    }

    /// A new global variable, with no initial value.
    pub fn global_variable(&mut self, storage: StorageClass, pointee: Id) -> Id {
        let (pointer, id) = (self.pointer_type(storage, pointee), self.new_id());
        self.declarations.code.push(Op::Variable, &[pointer.0, id.0, storage as u32]);
        id
    }

    /// Says that a new variable or function is defined elsewhere, under this name.
    pub fn import(&mut self, id: Id, name: &str) -> Result<()> {
        self.require_capability(Capability::Linkage);
        let mut tail = Vec::new();
        words::push_string(&mut tail, name.as_bytes());
        tail.push((LinkageType::Import as u32).to_le_bytes());
        let end = self.end_of(Section::Annotations);
        self.put(end..end, Op::Decorate as u32, &[id.0, Decoration::LinkageAttributes as u32], &tail)
    }

    /// Declares a function that is defined elsewhere.
    pub fn import_function(&mut self, name: &str, result: Id, parameters: &[Id]) -> Result<Id> {
        let parts: Vec<_> = [result].iter().chain(parameters).map(|part| part.0).collect();
        let (function_type, id) = (self.type_id(Op::TypeFunction, &parts), self.new_id());
        self.prototypes.push(Op::Function, &[result.0, id.0, FunctionControl::NONE.bits(), function_type.0]);
        for parameter_type in parameters {
            let parameter = self.new_id();
            self.prototypes.push(Op::FunctionParameter, &[parameter_type.0, parameter.0]);
        }
        self.prototypes.push(Op::FunctionEnd, &[]);
        self.import(id, name).map(|()| id)
    }

    /// Declares a capability and its extension for code that is there under `condition`, unless the
    /// module does: see [`Indexed::condition_of`].
    pub fn require(&mut self, need: extensions::Need, condition: Option<Id>) {
        let lacking = extensions::lacking(self.module, need, condition);
        if lacking.capability {
            self.require_capability(need.0);
        }
        if lacking.extension {
            self.require_extension(&extensions::spelling(self.module, need));
        }
    }

    /// Declares a capability, unless the module does.
    pub fn require_capability(&mut self, capability: Capability) {
        self.requirements.capabilities.insert(capability as u32);
    }

    /// Declares an extension, unless the module does.
    pub fn require_extension(&mut self, name: &str) {
        self.requirements.extensions.insert(name.to_owned());
    }

    /// The changes, in the module's own byte order.
    pub fn finish(mut self) -> Result<Splices> {
        let end = self.end_of(Section::Declarations);
        for code in [std::mem::take(&mut self.declarations.code), std::mem::take(&mut self.prototypes)] {
            self.put_code(end..end, &code)?;
        }
        self.ids.write_bound(self.module, &mut self.splices)?;
        self.requirements.write(self.module, &mut self.splices)?;
        if self.module.is_big_endian() {
            self.splices.swap_words();
        }
        Ok(self.splices)
    }
}
