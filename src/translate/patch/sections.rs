//! Where the sections of a module end.

use crate::translate::module::Indexed;
use crate::translate::words::Offset;
use spirv::Op;

/// The sections that passes add to, in the order of a module.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Section {
    ExecutionModes,
    Debug,
    Annotations,
    /// Types, constants and global variables.
    Declarations,
}

/// Entry points count with the execution modes, which follow them.
fn section_of(op: Op) -> Section {
    match op {
        Op::SamplerImageAddressingModeNV
        | Op::EntryPoint
        | Op::ConditionalEntryPointINTEL
        | Op::ExecutionMode
        | Op::ExecutionModeId => Section::ExecutionModes,
        Op::Line | Op::NoLine => Section::Declarations,
        op if op.is_debug() => Section::Debug,
        op if op.is_annotation() => Section::Annotations,
        _ => Section::Declarations,
    }
}

pub fn end_of(module: &Indexed, section: Section) -> Offset {
    let module_end = Offset(module.words().len() as u32);
    let after = |at: Offset| module.instruction(at).end();
    match (section, module.index.decorations.last()) {
        (Section::Declarations, _) => {
            return module.functions().first().map_or(module_end, |first| first.start);
        }
        (Section::Annotations, Some(&last)) => return after(last),
        _ => {}
    }
    let mut end = module.index.memory_model.map_or(Offset::default(), after);
    let mut at = end;
    while at < module_end {
        let instruction = module.instruction(at);
        at = instruction.end();
        // An unknown instruction says nothing about the section.
        let Some(op) = instruction.op().filter(|&op| op != Op::Nop) else { continue };
        if section_of(op) > section {
            break;
        }
        end = at;
    }
    end
}
