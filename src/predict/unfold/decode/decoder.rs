//! The state of decoding one function, and what its ids stand for.

use crate::limits;
use crate::predict::unfold::code::{Action, Code, Local, Operand, Register, Role, Step, Transfer};
use crate::predict::unfold::program::Program;
use crate::predict::unfold::symbols::Int;
use crate::predict::unfold::types::Type;
use crate::predict::unfold::values::Value;
use crate::translate::flow::loops::{LoopId, Loops};
use crate::translate::source::Module;
use crate::translate::words::{Id, Instruction, Offset};
use rustc_hash::FxHashMap;

/// Any value but an aggregate fits a local of this size.
const SLOT_BYTES: u64 = 8;

/// Where a register gets its value.
#[derive(Clone, Copy)]
struct Definition {
    block: usize,
    innermost: Option<LoopId>,
    value_type: Type,
    /// The local that carries it out of its loop.
    slot: Option<u32>,
}

pub struct Decoder<'a> {
    pub program: &'a Program<'a>,
    pub module: &'a Module<'a>,
    pub loops: Option<&'a Loops>,
    pub code: Code,
    /// The steps of the block that is being decoded.
    pub steps: Vec<Step>,
    /// That block, as `loops` numbers it.
    pub block: usize,
    pub at: Offset,
    /// For each local, whether its address is used other than to load or store through it.
    pub has_address_taken: Vec<bool>,
    operands: FxHashMap<Id, Operand>,
    definitions: Vec<Definition>,
}

impl<'a> Decoder<'a> {
    pub fn new(program: &'a Program<'a>, loops: Option<&'a Loops>, words: usize) -> Self {
        let nowhere = Definition { block: 0, innermost: None, value_type: Type::NONE, slot: None };
        Self {
            program,
            module: program.module,
            loops,
            code: Code::empty(if loops.is_some() { Role::Ordinary } else { Role::Irreducible }),
            steps: Vec::new(),
            block: 0,
            at: Offset::default(),
            has_address_taken: Vec::new(),
            operands: FxHashMap::with_capacity_and_hasher(words / 8, Default::default()),
            definitions: vec![nowhere],
        }
    }

    pub fn type_of(&self, value: Option<Id>) -> Type {
        self.program.types.get(value.and_then(|value| self.module.definition(value)?.id(0)))
    }

    pub fn result_type(&self, instruction: Instruction) -> Type {
        self.program.types.get(instruction.id(0))
    }

    pub fn push(&mut self, action: Action) {
        self.steps.push(Step { at: self.at, result: 0, action });
    }

    /// Adds the step that computes the result of `instruction`.
    pub fn define(&mut self, instruction: Instruction, action: Action) {
        let result = self.computed(self.result_type(instruction), action);
        self.alias(instruction, result);
    }

    /// Adds a step, and gives its result.
    pub fn computed(&mut self, value_type: Type, action: Action) -> Operand {
        let result = self.register(value_type);
        self.steps.push(Step { at: self.at, result, action });
        Operand::Register(result)
    }

    pub fn alias(&mut self, instruction: Instruction, operand: Operand) {
        self.operands.extend(instruction.id(1).map(|id| (id, operand)));
    }

    pub fn register(&mut self, value_type: Type) -> Register {
        let innermost = self.loops.and_then(|loops| loops.innermost[self.block]);
        self.definitions.push(Definition {
            block: self.code.blocks.len(),
            innermost,
            value_type,
            slot: None,
        });
        self.code.registers += 1;
        self.code.registers - 1
    }

    pub fn local(&mut self, local: Local) -> u32 {
        self.code.locals.push(local);
        self.has_address_taken.push(false);
        self.code.locals.len() as u32 - 1
    }

    /// A local that holds one value of this type.
    pub fn slot(&mut self, value_type: Type) -> u32 {
        self.local(Local::unnamed(None, value_type.size.unwrap_or(SLOT_BYTES)))
    }

    /// Reads or writes the whole of a slot.
    pub fn whole(&self, slot: u32) -> Transfer {
        Transfer::plain(self.code.locals[slot as usize].size)
    }

    pub fn constant(&mut self, value: Value) -> Operand {
        self.code.constants.push(value);
        Operand::Constant(self.code.constants.len() as u32 - 1)
    }

    pub fn integer(&mut self, value: i64) -> Operand {
        self.constant(Value::Int(Int::constant(value)))
    }

    pub fn size(&mut self, size: Option<u64>) -> Operand {
        size.map_or(Operand::UNKNOWN, |size| self.integer(size as i64))
    }

    pub fn operand_at(&mut self, instruction: Instruction, position: usize) -> Operand {
        instruction.id(position).map_or(Operand::UNKNOWN, |id| self.operand(id))
    }

    /// An operand that is only gone through, or cast.
    pub fn place_at(&mut self, instruction: Instruction, position: usize) -> Operand {
        instruction.id(position).map_or(Operand::UNKNOWN, |id| self.look_up(id))
    }

    pub fn operand(&mut self, id: Id) -> Operand {
        let operand = self.look_up(id);
        if let Operand::Local(local) = operand {
            self.has_address_taken[local as usize] = true;
        }
        operand
    }

    /// An operand that is read while the loop that defines it still runs.
    pub fn operand_in_its_loop(&mut self, id: Id) -> Option<Operand> {
        match *self.operands.get(&id)? {
            register @ Operand::Register(_) => Some(register),
            _ => Some(self.operand(id)),
        }
    }

    pub fn look_up(&mut self, id: Id) -> Operand {
        match self.operands.get(&id) {
            Some(&Operand::Register(register)) => Operand::Register(self.out_of_its_loop(register)),
            Some(&operand) => operand,
            None => {
                let value = self.global(id, limits::TRACE_STEPS);
                let operand = value.map_or(Operand::UNKNOWN, |value| self.constant(value));
                *self.operands.entry(id).or_insert(operand)
            }
        }
    }

    /// A register holds the value of the last iteration that was run, and a path may have left the
    /// loop in an earlier one. So a value that is used after its loop goes through a local.
    fn out_of_its_loop(&mut self, register: Register) -> Register {
        let Definition { block, innermost, value_type, slot } = self.definitions[register as usize];
        let is_outside = |(loops, id): (&Loops, LoopId)| !loops.contains(id, self.block);
        if !self.loops.zip(innermost).is_some_and(is_outside) {
            return register;
        }
        let slot = slot.unwrap_or_else(|| {
            let slot = self.slot(value_type);
            self.definitions[register as usize].slot = Some(slot);
            let (to, value) = (Operand::Local(slot), Operand::Register(register));
            let action = Action::Store { to, value, transfer: self.whole(slot) };
            self.code.blocks[block].steps.push(Step { at: self.at, result: 0, action });
            slot
        });
        let result = self.register(value_type);
        let action =
            Action::Load { kind: value_type.kind, from: Operand::Local(slot), transfer: self.whole(slot) };
        self.steps.push(Step { at: self.at, result, action });
        result
    }
}
