//! New capabilities and extensions. They go where sorting would put them, as the compiler's do.

use crate::error::Result;
use crate::translate::module::Indexed;
use crate::translate::words::splice::Splices;
use crate::translate::words::{self, Offset, header};
use spirv::Op;
use std::collections::BTreeSet;

#[derive(Default)]
pub struct Requirements {
    pub capabilities: BTreeSet<u32>,
    pub extensions: BTreeSet<String>,
}

impl Requirements {
    pub fn write(&self, module: &Indexed, splices: &mut Splices) -> Result<()> {
        let (capabilities, extensions) = (&module.index.capabilities, &module.index.extensions);
        let end_of = |section: &[Offset]| section.last().map(|&at| module.instruction(at).end());
        let capabilities_end = end_of(capabilities).unwrap_or(Offset(header::WORDS as u32));
        let conditional_end = end_of(&module.index.conditional_declarations);
        let extensions_end = end_of(extensions).or(conditional_end).unwrap_or_default().max(capabilities_end);

        for &capability in &self.capabilities {
            if module.each(capabilities).all(|declared| declared.operand(0) != Some(capability)) {
                let later = module.each(capabilities).find(|declared| declared.operand(0) > Some(capability));
                let at = later.map_or(capabilities_end, |later| later.at);
                splices.put(at..at, Op::Capability as u32, &[capability], &[])?;
            }
        }
        for name in self.extensions.iter().map(String::as_bytes) {
            if module.each(extensions).all(|declared| declared.string(0) != name) {
                let later = module.each(extensions).find(|declared| declared.string(0) > name);
                let at = later.map_or(extensions_end, |later| later.at);
                let mut operands = Vec::new();
                words::push_string(&mut operands, name);
                splices.put(at..at, Op::Extension as u32, &[], &operands)?;
            }
        }
        Ok(())
    }
}
