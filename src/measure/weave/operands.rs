//! Which bytes an instruction loads or stores.

use crate::limits;
use crate::measure::profile::map::Access;
use crate::translate::flow::calls;
use crate::translate::source::Module;
use crate::translate::words::{Id, Instruction, grammar};
use spirv::{Op, OpenclStd100Op as ClOp};

/// The functions of `OpenCL.std` that store a second result through their last operand.
const SECOND_RESULTS: [ClOp; 6] =
    [ClOp::fract, ClOp::frexp, ClOp::lgamma_r, ClOp::modf, ClOp::remquo, ClOp::sincos];

#[derive(Clone, Copy)]
pub struct Operands {
    pub pointer: Id,
    pub size: Size,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Size {
    Fixed(u64),
    /// An integer that the code computes.
    Computed(Id),
}

/// `None` for an instruction that is no one run of bytes, such as a strided copy or a call to unknown code.
pub fn of(module: &Module, instruction: Instruction, access: Access) -> Option<Operands> {
    let size_of = |type_id: Option<Id>| module.accessed_size(type_id?).map(Size::Fixed);
    let size_of_value = |position| size_of(module.definition(instruction.id(position)?)?.id(0));
    let size_of_pointee =
        |position| module.size_of(module.pointee(instruction.id(position)?)?).map(Size::Fixed);
    let size_given = |position| {
        let size = instruction.id(position)?;
        module.type_of(size).filter(|size_type| size_type.is(Op::TypeInt))?;
        Some(module.constant(size).map_or(Size::Computed(size), Size::Fixed))
    };
    let end_of_copy = usize::from(access == Access::Load);
    let (position, size) = match instruction.op()? {
        Op::Load | Op::AtomicLoad => (2, size_of(instruction.id(0))),
        Op::Store => (0, size_of_value(1)),
        Op::AtomicStore => (0, size_of_value(3)),
        Op::AtomicFlagClear => (0, Some(Size::Fixed(4))),
        Op::AtomicFlagTestAndSet => (2, Some(Size::Fixed(4))),
        op if grammar::is_atomic_update(op) => (2, size_of(instruction.id(0))),
        Op::CopyMemory => (end_of_copy, size_of_pointee(0).or_else(|| size_of_pointee(1))),
        Op::CopyMemorySized => (end_of_copy, size_given(2)),
        Op::ReadPipeBlockingALTERA | Op::WritePipeBlockingALTERA => (1, size_given(2)),
        Op::ReadPipe | Op::WritePipe => (3, size_given(4)),
        Op::FunctionCall if is_fill(module, instruction.id(2)?) => (3, size_given(5)),
        Op::ExtInst if SECOND_RESULTS.iter().any(|&op| instruction.operand(3) == Some(op as u32)) => {
            let last = instruction.tail(0).len() - 1;
            (last, size_of_pointee(last))
        }
        _ => return None,
    };
    let pointer = instruction.id(position).filter(|&pointer| module.is_pointer(pointer))?;
    Some(Operands { pointer, size: size? })
}

fn is_fill(module: &Module, callee: Id) -> bool {
    calls::function(module, callee).is_some() && module.is_fill(callee)
}

/// A pointer, then each that it was made from by a cast or an access chain. The last is its root.
pub fn lineage<'m>(module: &'m Module, pointer: Id) -> impl Iterator<Item = Id> + 'm {
    let base = |&pointer: &Id| Some(module.without_casts(module.chain(pointer)?.base));
    let steps = std::iter::successors(Some(module.without_casts(pointer)), base);
    steps.take(limits::TRACE_STEPS).take_while(|&step| module.is_pointer(step))
}

/// The last of [`lineage`]. Every load and store is asked for it, so it reads each step only once.
pub fn root(module: &Module, mut pointer: Id) -> Id {
    for _ in 0..limits::TRACE_STEPS {
        let Some(definition) = module.definition(pointer) else { break };
        let base = match grammar::operation(definition) {
            Some((op, first)) if grammar::chain_has_element(op).is_some() => definition.id(first),
            Some((op, first)) if grammar::is_chain(op) => definition.id(first + 1),
            Some((op, first)) if grammar::is_cast(op) => {
                definition.id(first).filter(|&it| module.is_pointer(it))
            }
            _ => None,
        };
        let Some(base) = base else { break };
        pointer = base;
    }
    pointer
}
