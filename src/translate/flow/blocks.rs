//! The basic blocks of a function, and the branches between them.

use crate::translate::module::{Function, Indexed};
use crate::translate::words::{Id, Instruction, Offset, grammar};
use smallvec::SmallVec;
use spirv::Op;

/// A block, by its position in its function. The entry is 0.
pub type BlockId = usize;

pub struct Block {
    pub label: Id,
    /// Where its `OpLabel` is.
    pub start: Offset,
    pub end: Offset,
    /// A block without one runs on into the next.
    pub terminator: Option<Offset>,
    /// Its `OpLoopMerge` and `OpLoopControlINTEL`. The compiler can write many equal ones.
    pub markers: SmallVec<[Offset; 2]>,
    /// In the order of the terminator's operands.
    pub successors: SmallVec<[BlockId; 2]>,
}

/// The blocks in module order. A function without a body has none.
pub fn of(module: &Indexed, function: &Function) -> Vec<Block> {
    let mut blocks = Vec::<Block>::new();
    for instruction in module.body(function) {
        let (at, op) = (instruction.at, instruction.op());
        if let (Some(Op::Label | Op::FunctionEnd), Some(last)) = (op, blocks.last_mut()) {
            last.end = at;
        }
        match (op, blocks.last_mut()) {
            (Some(Op::Label), _) => blocks.push(Block {
                label: instruction.id(0).unwrap_or(Id(0)),
                start: at,
                end: at,
                terminator: None,
                markers: SmallVec::new(),
                successors: SmallVec::new(),
            }),
            (Some(Op::LoopMerge | Op::LoopControlINTEL), Some(block)) => block.markers.push(at),
            (_, Some(block)) if grammar::ends_block(instruction) => _ = block.terminator.get_or_insert(at),
            _ => {}
        }
    }
    for index in 0..blocks.len() {
        blocks[index].successors = match blocks[index].terminator {
            Some(at) => {
                let labels = targets(module, module.instruction(at)).into_iter();
                labels.filter_map(|label| labelled(module, &blocks, label)).collect()
            }
            None => (index + 1..blocks.len()).take(1).collect(),
        };
    }
    blocks
}

pub fn labelled(module: &Indexed, blocks: &[Block], label: Id) -> Option<BlockId> {
    let at = module.index.definitions.get(label)?;
    blocks.binary_search_by_key(&at, |block| block.start).ok()
}

fn targets(module: &Indexed, terminator: Instruction) -> SmallVec<[Id; 2]> {
    match terminator.op() {
        Some(Op::Branch) => terminator.ids(0).take(1).collect(),
        Some(Op::BranchConditional) => terminator.ids(1).take(2).collect(),
        Some(Op::Switch) => match case_words(module, terminator) {
            Some(words) => terminator.ids(1).step_by(words + 1).collect(),
            None => terminator.ids(1).collect(),
        },
        _ => SmallVec::new(),
    }
}

/// The words in each literal of an `OpSwitch`, which is as wide as the selector. `None` if they may
/// be cut to one word, as icpx does for 33 to 63 bits: then any operand may be a target, for any value.
pub fn case_words(module: &Indexed, switch: Instruction) -> Option<usize> {
    let selector = switch.id(0).and_then(|selector| module.type_of(selector));
    let words = selector.and_then(|integer| integer.operand(1)).map_or(1, |bits| bits.div_ceil(32).max(1));
    let fits = |words: usize| {
        let mut targets = switch.ids(1).step_by(words + 1);
        switch.tail(2).len().is_multiple_of(words + 1)
            && targets.all(|label| module.definition_as(label, Op::Label).is_some())
    };
    (words == 1 || (fits(words as usize) && !fits(1))).then_some(words as usize)
}
