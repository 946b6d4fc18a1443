//! The one way to change a module. A pass says what to replace, insert and declare; the rest is copied.

mod requirements;
mod sections;

pub use sections::Section;

use crate::error::Result;
use crate::module::Indexed;
use crate::words::splice::Splices;
use crate::words::{Offset, Word};
use spirv::Capability;
use std::ops::Range;

/// The changes to one module so far.
pub struct Patch<'m> {
    module: &'m Indexed<'m>,
    splices: Splices,
    requirements: requirements::Requirements,
}

impl<'m> Patch<'m> {
    pub fn new(module: &'m Indexed<'m>) -> Self {
        Self { module, splices: Splices::default(), requirements: Default::default() }
    }

    /// Puts one instruction in place of `range`, which is empty for an insertion. Its operands are
    /// `head`, then `tail`. Insertions at one place keep their order.
    pub fn put(&mut self, range: Range<Offset>, opcode: u32, head: &[u32], tail: &[Word]) -> Result<()> {
        self.splices.put(range, opcode, head, tail)
    }

    pub fn remove(&mut self, range: Range<Offset>) {
        self.splices.remove(range);
    }

    /// Where the next instruction of a section goes. It may walk the start of the module.
    pub fn end_of(&self, section: Section) -> Offset {
        sections::end_of(self.module, section)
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
        self.requirements.write(self.module, &mut self.splices)?;
        if self.module.is_big_endian() {
            self.splices.swap_words();
        }
        Ok(self.splices)
    }
}
