//! The blocks, branches and loops of a function's [`Code`].

use super::decoder::{Context, Decoder};
use super::forward::forward_stores;
use crate::predict::unfold::code::{Action, Block, Code, Edge, Exit, Loop, Operand, Role, Unroll};
use crate::predict::unfold::symbols::wrap;
use crate::predict::unfold::value::Kind;
use crate::translate::controls::read;
use crate::translate::controls::table::Slot;
use crate::translate::flow::blocks::{self, BlockId};
use crate::translate::flow::loops::{self, Loops};
use crate::translate::module::Function;
use crate::translate::words::{Id, Instruction, Offset};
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

pub fn decode(context: &Context, function: &Function) -> Code {
    let module = context.module;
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
        decoder: Decoder::new(context, loops.as_ref(), function.end.words() - function.start.words()),
        blocks: &blocks,
        positions: vec![0; blocks.len()],
        phis: FxHashMap::default(),
        phi_locals: FxHashMap::default(),
    };
    order.iter().enumerate().for_each(|(position, &block)| layout.positions[block] = position);
    layout.parameters(function.start, entry.start);
    order.iter().skip(1).for_each(|&block| layout.note_phis(block));
    order.iter().for_each(|&block| layout.block(block));
    let all_loops = loops.iter().flat_map(|loops| &loops.all);
    layout.decoder.code.loops = all_loops.map(|each| layout.controlled(each)).collect();
    let Decoder { mut code, has_address_taken, .. } = layout.decoder;
    forward_stores(&mut code, &has_address_taken);
    code
}

impl<'a> Layout<'a> {
    fn between(&self, start: Offset, end: Offset) -> impl Iterator<Item = Instruction<'a>> + use<'a> {
        let module = self.decoder.module;
        let read = move |at| (at < end).then(|| module.instruction(at));
        std::iter::successors(read(start), move |last| read(last.end()))
    }

    fn parameters(&mut self, start: Offset, end: Offset) {
        for parameter in self.between(start, end).filter(|each| each.is(Op::FunctionParameter)) {
            let decoder = &mut self.decoder;
            let register = Operand::Register(decoder.register(decoder.result_type(parameter)));
            decoder.alias(parameter, register);
            decoder.code.parameters += 1;
            if let Some(variable) = parameter.id(1).filter(|&id| (decoder.context.may_be_memory)(id)) {
                decoder.push(Action::Adopt { parameter: register, variable });
            }
        }
    }

    fn note_phis(&mut self, block: BlockId) {
        let blocks::Block { label, start, end, .. } = self.blocks[block];
        let leads = |each: &Instruction| {
            matches!(each.op(), Some(Op::Label | Op::Phi | Op::Line | Op::NoLine | Op::ExtInst))
        };
        for phi in self.between(start, end).take_while(leads).filter(|each| each.is(Op::Phi)) {
            let value_type = self.decoder.result_type(phi);
            if value_type.kind != Kind::Data {
                let local = self.decoder.slot(value_type);
                self.phi_locals.insert(phi.at, local);
                for (value, from) in phi.ids(2).step_by(2).zip(phi.ids(3).step_by(2)) {
                    self.phis.entry((from, label)).or_default().push((local, value));
                }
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
                    if let Some(&local) = self.phi_locals.get(&instruction.at) {
                        let (loaded, from) = (decoder.result_type(instruction), Operand::Local(local));
                        decoder
                            .define(instruction, Action::Load { kind: loaded.kind, from, size: loaded.size });
                    }
                }
                Some(op) => decoder.instruction(instruction, op),
                None => decoder.unknown_instruction(instruction),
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
            Some((_, Op::Return)) => return Exit::Return(Operand::DATA),
            _ if edges.is_empty() => return Exit::Unreachable,
            Some((branch, Op::BranchConditional)) => (decoder.operand_at(branch, 0), smallvec::smallvec![0]),
            Some((switch, Op::Switch)) => (decoder.operand_at(switch, 0), self.cases(switch)),
            _ => (Operand::DATA, SmallVec::new()),
        };
        // A branch to a label that the function lacks leaves the cases unpaired.
        let selector = if edges.len() == cases.len() + 1 { selector } else { Operand::DATA };
        edges.shrink_to_fit();
        Exit::Branch { selector, cases, edges }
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

    fn controlled(&self, found: &loops::Loop) -> Loop {
        let latch = &self.blocks[found.latches[0]];
        let stored = read::stored_for(self.decoder.module, found).unwrap_or_default();
        let parameter =
            |bit: LoopControl| Some(stored.get(&Slot::Bit(bit.bits()))?.first().copied().unwrap_or(0));
        let unroll = match parameter(LoopControl::PARTIAL_COUNT) {
            Some(copies) => Unroll::By(copies.max(1)),
            None if parameter(LoopControl::UNROLL).is_some() => Unroll::Full,
            None => Unroll::By(1),
        };
        Loop {
            header: self.positions[found.header],
            at: latch.terminator.unwrap_or(latch.start),
            unroll,
            interval: parameter(LoopControl::INITIATION_INTERVAL_ALTERA).unwrap_or(1).max(1),
            is_pipelined: parameter(LoopControl::PIPELINE_ENABLE_ALTERA) != Some(0)
                && parameter(LoopControl::MAX_CONCURRENCY_ALTERA) != Some(1),
        }
    }
}
