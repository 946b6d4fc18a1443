//! The counter of a loop: the variable that it both tests and changes. Unlike a line, that name
//! outlives an edit of the source.

use crate::limits;
use crate::translate::flow::blocks::{self, Block};
use crate::translate::flow::loops::{Loop, Loops};
use crate::translate::module::Function;
use crate::translate::source::Module;
use crate::translate::words::{Id, Instruction, grammar};
use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::SmolStr;
use spirv::Op;

/// The name of each counter in a function, by the label of its loop's header.
pub fn of(module: &Module, function: &Function) -> FxHashMap<Id, SmolStr> {
    let blocks = blocks::of(module, function);
    let Some(loops) = Loops::of(module, &blocks) else { return FxHashMap::default() };
    let mut stored = FxHashSet::default();
    for (block, innermost) in blocks.iter().zip(&loops.innermost) {
        if let Some(owner) = *innermost {
            stored.extend(stores(module, block).map(|variable| (owner, variable)));
        }
    }
    let named = loops.all.iter().enumerate().filter_map(|(owner, natural)| {
        let name = counter(module, &blocks, natural, |variable| stored.contains(&(owner, variable)))?;
        Some((blocks[natural.header].label, name))
    });
    named.collect()
}

fn counter(
    module: &Module,
    blocks: &[Block],
    natural: &Loop,
    is_stored: impl Fn(Id) -> bool,
) -> Option<SmolStr> {
    let header = &blocks[natural.header];
    let latches = || natural.latches.iter().map(|&latch| &blocks[latch]);
    // The optimiser moves the test to the end, and leaves other branches at the start.
    let ends = [Some(header), latches().next()];
    let ends = if module.is_optimised() { [ends[1], ends[0]] } else { ends };
    let tested: Vec<_> = ends.into_iter().flatten().flat_map(|block| tested(module, block)).collect();
    // A counter of a class such as `ac_int` is stepped by a call.
    let stepped: FxHashSet<_> =
        latches().flat_map(|latch| stores(module, latch).chain(arguments(module, latch))).collect();
    let is_carried = |id: &&Id| {
        module.definition_as(**id, Op::Phi).is_some_and(|phi| (header.start..header.end).contains(&phi.at))
    };
    let changed =
        tested.iter().find(|id| stepped.contains(id)).or_else(|| tested.iter().find(|&&id| is_stored(id)));
    let name = module.variable_name(*changed.or_else(|| tested.iter().find(is_carried))?)?;
    if name.starts_with("__begin") {
        // The compiler's iterator: a range-based `for` goes by the variable that its body starts with.
        let body = &blocks[*header.successors.first()?];
        return stores(module, body)
            .filter(|&id| !module.may_be_compiler_generated(id))
            .find_map(|id| module.variable_name(id));
    }
    // LLVM numbers the values of one variable: `i.05`.
    name.split('.').next().filter(|name| !name.is_empty()).map(SmolStr::from)
}

fn code<'m>(module: &'m Module<'m>, block: &Block) -> impl Iterator<Item = Instruction<'m>> {
    let end = block.end;
    let next = move |last: &Instruction| (last.end() < end).then(|| module.instruction(last.end()));
    std::iter::successors(Some(module.instruction(block.start)), next)
}

fn variable(module: &Module, pointer: Id) -> Option<Id> {
    module.variable(module.without_casts(pointer))?.id(1)
}

fn stores(module: &Module, block: &Block) -> impl Iterator<Item = Id> {
    code(module, block).filter(|it| it.is(Op::Store)).filter_map(|store| variable(module, store.id(0)?))
}

/// The variables whose addresses are passed to a function.
fn arguments(module: &Module, block: &Block) -> impl Iterator<Item = Id> {
    let calls = code(module, block).filter(|it| it.is(Op::FunctionCall));
    calls.flat_map(|call| call.ids(3)).filter_map(|argument| variable(module, argument))
}

/// The variables and phis that the condition at the end of a block is computed from, nearest first.
fn tested(module: &Module, block: &Block) -> Vec<Id> {
    let branch = block.terminator.map(|at| module.instruction(at)).filter(|it| it.is(Op::BranchConditional));
    let mut values = Vec::from_iter(branch.and_then(|branch| branch.id(0)));
    let mut sources = Vec::new();
    for next in 0..limits::TRACE_STEPS {
        let Some(&id) = values.get(next) else { break };
        match module.definition(id) {
            Some(source) if source.is(Op::Phi) || module.variable(id).is_some() => sources.push(id),
            Some(value) => values.extend(grammar::value_operands(value).map(|(_, operand)| operand)),
            None => {}
        }
    }
    sources
}
