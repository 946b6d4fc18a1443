//! The blocks, branches and loops of a function's [`Code`].

use super::decoder::Decoder;
use super::forward::forward_stores;
use crate::predict::graph::loops::{Controls, SafeLength, Unroll};
use crate::predict::unfold::code::{Action, Block, Code, Edge, Exit, Local, Loop, Operand, Promised, Role};
use crate::predict::unfold::decorations::Meaning;
use crate::predict::unfold::program::Program;
use crate::predict::unfold::symbols::wrap;
use crate::predict::unfold::values::Kind;
use crate::translate::controls::read;
use crate::translate::controls::table::{Slot, Stored};
use crate::translate::flow::blocks::{self, BlockId};
use crate::translate::flow::loops::{self, Loops};
use crate::translate::module::Function;
use crate::translate::words::{Id, Instruction, Offset, grammar};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spirv::{LoopControl, Op};

struct Layout<'a> {
    decoder: Decoder<'a>,
    blocks: &'a [blocks::Block],
    /// For each block, its position in the code.
    positions: Vec<usize>,
    /// By the labels that an edge joins: the local of each phi, and its value on that edge.
    phis: FxHashMap<(Id, Id), Vec<(u32, Id)>>,
    phi_locals: FxHashMap<Offset, u32>,
}

pub fn decode(program: &Program, function: &Function) -> Code {
    let module = program.module;
    if module.is_fill(function.id) {
        return Code::empty(Role::Fill);
    } else if module.is_instrumentation(function.id) {
        return Code::empty(Role::Instrumentation);
    }
    let blocks = blocks::of(module, function);
    let Some(entry) = blocks.first() else { return Code::empty(Role::External) };
    let loops = Loops::of(module, &blocks);
    let order = loops.as_ref().map_or_else(|| (0..blocks.len()).collect(), |loops| loops.order.clone());
    let mut layout = Layout {
        decoder: Decoder::new(program, loops.as_ref(), function.end.words() - function.start.words()),
        blocks: &blocks,
        positions: vec![0; blocks.len()],
        phis: FxHashMap::default(),
        phi_locals: FxHashMap::default(),
    };
    order.iter().enumerate().for_each(|(position, &block)| layout.positions[block] = position);
    layout
        .between(function.start, entry.start)
        .filter(|it| it.is(Op::FunctionParameter))
        .for_each(|it| layout.declare(it));
    module.parameters(function).for_each(|parameter| layout.receive(parameter));
    order.iter().for_each(|&block| layout.note_phis(block));
    order.iter().for_each(|&block| layout.block(block));
    let all_loops = loops.iter().flat_map(|loops| &loops.all);
    layout.decoder.code.loops = all_loops.map(|each| layout.controlled(each)).collect();
    let Decoder { mut code, has_address_taken, .. } = layout.decoder;
    match program.decorations.meaning(Some(function.id)) {
        Some(Meaning::Unmodelled) => code.role = Role::Unmodelled,
        meaning => code.fuses_loops = meaning == Some(Meaning::FusesLoops),
    }
    forward_stores(&mut code, &has_address_taken);
    code
}

impl<'a> Layout<'a> {
    fn between(&self, start: Offset, end: Offset) -> impl Iterator<Item = Instruction<'a>> + use<'a> {
        let module = self.decoder.module;
        let read = move |at| (at < end).then(|| module.instruction(at));
        std::iter::successors(read(start), move |last| read(last.end()))
    }

    fn declare(&mut self, parameter: Instruction) {
        let decoder = &mut self.decoder;
        let register = decoder.register(decoder.result_type(parameter));
        decoder.alias(parameter, Operand::Register(register));
        decoder.code.parameters += 1;
    }

    /// Adds what happens to an argument before the function's first instruction.
    fn receive(&mut self, parameter: Id) {
        let decoder = &mut self.decoder;
        let (program, pointer) = (decoder.program, decoder.operand(parameter));
        let Some(definition) = program.module.definition(parameter) else { return };
        decoder.at = definition.at;
        if program.memories.may_be_memory(parameter) {
            decoder.push(Action::Adopt { parameter: pointer, variable: parameter });
        }
        let pointee = || program.module.pointee(parameter);
        let copied = program.decorations.is_by_value(parameter).then(|| program.types.get(pointee()).size);
        if copied == Some(None) || program.decorations.is_unmodelled(parameter) {
            let kind = decoder.result_type(definition).kind;
            decoder.define(definition, Action::Unmodelled { kind, operands: [pointer].into() });
        } else if let Some(Some(size)) = copied {
            decoder
                .define(definition, Action::CopyArgument { pointer, copy: Local::unnamed(pointee(), size) });
        }
    }

    fn note_phis(&mut self, block: BlockId) {
        let blocks::Block { label, start, end, .. } = self.blocks[block];
        // Markers and lines may stand before a phi, though the specification has phis first.
        for phi in self.between(start, end).filter(|each| each.is(Op::Phi)) {
            let local = self.decoder.slot(self.decoder.result_type(phi));
            self.decoder.code.locals[local as usize].phi = phi.id(1);
            self.phi_locals.insert(phi.at, local);
            for (value, from) in phi.ids(2).step_by(2).zip(phi.ids(3).step_by(2)) {
                self.phis.entry((from, label)).or_default().push((local, value));
            }
        }
    }

    fn block(&mut self, id: BlockId) {
        let block = &self.blocks[id];
        self.decoder.block = id;
        for instruction in self.between(block.start, block.terminator.unwrap_or(block.end)) {
            let decoder = &mut self.decoder;
            decoder.at = instruction.at;
            match instruction.op() {
                Some(Op::Phi) => {
                    let (kind, local) =
                        (decoder.result_type(instruction).kind, self.phi_locals[&instruction.at]);
                    let (from, transfer) = (Operand::Local(local), decoder.whole(local));
                    decoder.define(instruction, Action::Load { kind, from, transfer });
                }
                Some(op) => decoder.instruction(instruction, op),
                None => match grammar::operation(instruction) {
                    Some((known, _)) => decoder.instruction(instruction, known),
                    None => decoder.unknown_instruction(instruction),
                },
            }
        }
        let exit = self.exit(block);
        let decoder = &mut self.decoder;
        let (heads, within) = match decoder.loops.and_then(|loops| Some((loops, loops.innermost[id]?))) {
            Some((loops, inner)) if loops.all[inner].header == id => (Some(inner), loops.all[inner].parent),
            innermost => (None, innermost.map(|(_, inner)| inner)),
        };
        let steps = decoder.steps.drain(..).collect();
        decoder.code.blocks.push(Block { label: block.start, steps, exit, heads, within });
    }

    fn exit(&mut self, block: &blocks::Block) -> Exit {
        let module = self.decoder.module;
        let mut edges: SmallVec<_> = block.successors.iter().map(|&to| self.edge(block, to)).collect();
        let decoder = &mut self.decoder;
        let terminator = block.terminator.map(|at| module.instruction(at));
        let (selector, cases) = match terminator.zip(terminator.and_then(Instruction::op)) {
            Some((value, Op::ReturnValue)) => return Exit::Return(decoder.operand_at(value, 0)),
            Some((_, Op::Return)) => return Exit::Return(Operand::UNKNOWN),
            _ if edges.is_empty() => return Exit::Unreachable,
            Some((branch, Op::BranchConditional)) => (decoder.operand_at(branch, 0), smallvec::smallvec![0]),
            Some((switch, Op::Switch)) => (decoder.operand_at(switch, 0), self.cases(switch)),
            _ => (Operand::UNKNOWN, SmallVec::new()),
        };
        // A branch to a label that the function lacks leaves the cases unpaired.
        let selector = if edges.len() == cases.len() + 1 { selector } else { Operand::UNKNOWN };
        edges.shrink_to_fit();
        let width =
            terminator.and_then(|branch| self.decoder.type_of(branch.id(0)).width()).unwrap_or(1).min(64);
        Exit::Branch { selector, width, cases, edges }
    }

    fn cases(&self, switch: Instruction) -> SmallVec<[i64; 1]> {
        let Kind::Int(width) = self.decoder.type_of(switch.id(0)).kind else { return SmallVec::new() };
        let Some(words) = blocks::case_words(self.decoder.module, switch) else { return SmallVec::new() };
        let literal = |case: &[[u8; 4]]| {
            let bits = case[..words]
                .iter()
                .rev()
                .fold(0, |bits, &word| bits << 32 | i64::from(u32::from_le_bytes(word)));
            wrap(bits, width)
        };
        switch.tail(2).chunks_exact(words + 1).map(literal).collect()
    }

    fn edge(&mut self, from: &blocks::Block, to: BlockId) -> Edge {
        let phis = self.phis.get(&(from.label, self.blocks[to].label)).into_iter().flatten();
        let phis = phis.map(|&(local, value)| (local, self.decoder.operand(value))).collect();
        Edge { target: self.positions[to], phis }
    }

    fn controlled(&mut self, found: &loops::Loop) -> Loop {
        let latch = &self.blocks[found.latches[0]];
        let stored = read::stored_for(self.decoder.module, found);
        let controls = controls(stored.as_ref().unwrap_or(&Stored::new()), !found.markers.is_empty());
        let arrays =
            stored.as_ref().and_then(|it| it.get(&Slot::Bit(LoopControl::DEPENDENCY_ARRAY_ALTERA.bits())));
        let pairs = arrays.and_then(|operands| operands.get(1..)).unwrap_or_default().as_chunks().0;
        let own = pairs.iter().filter(|&&[_, length]| Some(safe_length(length)) > controls.safe_length);
        Loop {
            header: self.positions[found.header],
            at: latch.terminator.unwrap_or(latch.start),
            controls,
            promises: own.filter_map(|&[id, length]| self.promised(Id(id), safe_length(length))).collect(),
            is_unmodelled: stored.is_none(),
        }
    }

    fn promised(&mut self, array: Id, length: SafeLength) -> Option<Promised> {
        let held = self.decoder.program.types.get(self.decoder.module.pointee(array));
        let size = if held.kind == Kind::Pointer { None } else { held.size };
        Some(Promised { address: self.decoder.operand_in_its_loop(array)?, size, length })
    }
}

fn safe_length(stored: u32) -> SafeLength {
    if stored == 0 { SafeLength::Any } else { SafeLength::Iterations(stored) }
}

fn controls(stored: &Stored, has_marker: bool) -> Controls {
    let parameter =
        |bit: LoopControl| Some(stored.get(&Slot::Bit(bit.bits()))?.first().copied().unwrap_or(0));
    let length = parameter(LoopControl::DEPENDENCY_INFINITE).or(parameter(LoopControl::DEPENDENCY_LENGTH));
    Controls {
        unroll: match parameter(LoopControl::PARTIAL_COUNT) {
            Some(copies) => Unroll::By(copies.max(1)),
            None if parameter(LoopControl::UNROLL).is_some() => Unroll::Full,
            None if has_marker => Unroll::By(1),
            None => Unroll::Unasked,
        },
        interval: parameter(LoopControl::INITIATION_INTERVAL_ALTERA).filter(|&interval| interval > 0),
        disables_pipelining: parameter(LoopControl::PIPELINE_ENABLE_ALTERA) == Some(0),
        max_concurrency: parameter(LoopControl::MAX_CONCURRENCY_ALTERA),
        max_interleaving: parameter(LoopControl::MAX_INTERLEAVING_ALTERA),
        speculated_iterations: parameter(LoopControl::SPECULATED_ITERATIONS_ALTERA),
        coalesced_levels: parameter(LoopControl::LOOP_COALESCE_ALTERA),
        forbids_fusion: parameter(LoopControl::NO_FUSION_ALTERA).is_some(),
        safe_length: length.map(safe_length),
    }
}
