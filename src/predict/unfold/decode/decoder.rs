//! The state of decoding one function, and what its ids stand for.

use crate::limits;
use crate::predict::unfold::code::{Action, Code, Local, Operand, Register, Role, Step};
use crate::predict::unfold::symbols::{Int, wrap};
use crate::predict::unfold::types::{Type, Types};
use crate::predict::unfold::value::{Kind, Object, Pointer, Reach, Source, Value};
use crate::translate::flow::calls;
use crate::translate::flow::loops::{LoopId, Loops};
use crate::translate::source::Module;
use crate::translate::source::place::Storage;
use crate::translate::words::{Id, Instruction, Offset, grammar, numbers};
use rustc_hash::{FxHashMap, FxHashSet};
use spirv::Op;

/// Any value but an aggregate fits a local of this size.
pub const SLOT_BYTES: u64 = 8;

/// What decoding needs to know of the whole module.
pub struct Context<'a> {
    pub module: &'a Module<'a>,
    pub types: Types,
    /// Whether the accesses to a variable are worth recording, as those of a plain scalar are not.
    pub may_be_memory: &'a (dyn Fn(Id) -> bool + Sync),
}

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
    pub context: &'a Context<'a>,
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
    pub fn new(context: &'a Context<'a>, loops: Option<&'a Loops>, words: usize) -> Self {
        let nowhere =
            Definition { block: 0, innermost: None, value_type: context.types.get(None), slot: None };
        Self {
            context,
            module: context.module,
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
        self.context.types.get(value.and_then(|value| self.module.definition(value)?.id(0)))
    }

    pub fn result_type(&self, instruction: Instruction) -> Type {
        self.context.types.get(instruction.id(0))
    }

    pub fn push(&mut self, action: Action) {
        self.steps.push(Step { at: self.at, result: 0, action });
    }

    /// Adds the step that computes the result of `instruction`.
    pub fn define(&mut self, instruction: Instruction, action: Action) {
        let value_type = self.result_type(instruction);
        if value_type.kind == Kind::Data {
            self.alias(instruction, Operand::DATA);
            return self.push(action);
        }
        let result = self.computed(value_type, action);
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
        let size = value_type.size.unwrap_or(SLOT_BYTES);
        self.local(Local { variable: None, type_id: None, size, may_be_memory: false, is_tracked: true })
    }

    pub fn constant(&mut self, value: Value) -> Operand {
        self.code.constants.push(value);
        Operand::Constant(self.code.constants.len() as u32 - 1)
    }

    pub fn size(&mut self, size: Option<u64>) -> Operand {
        size.map_or(Operand::DATA, |size| self.constant(Value::Int(Int::constant(size as i64))))
    }

    pub fn operand_at(&mut self, instruction: Instruction, position: usize) -> Operand {
        instruction.id(position).map_or(Operand::DATA, |id| self.operand(id))
    }

    /// An operand that is only gone through, or cast.
    pub fn place_at(&mut self, instruction: Instruction, position: usize) -> Operand {
        instruction.id(position).map_or(Operand::DATA, |id| self.look_up(id))
    }

    pub fn operand(&mut self, id: Id) -> Operand {
        let operand = self.look_up(id);
        if let Operand::Local(local) = operand {
            self.has_address_taken[local as usize] = true;
        }
        operand
    }

    fn look_up(&mut self, id: Id) -> Operand {
        match self.operands.get(&id) {
            Some(&Operand::Register(register)) => Operand::Register(self.out_of_its_loop(register)),
            Some(&operand) => operand,
            None => {
                let value = self.global(id, limits::TRACE_STEPS);
                let operand = value.map_or(Operand::DATA, |value| self.constant(value));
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
            let action = Action::Store { to, value, size: value_type.size };
            self.code.blocks[block].steps.push(Step { at: self.at, result: 0, action });
            slot
        });
        let result = self.register(value_type);
        let action =
            Action::Load { kind: value_type.kind, from: Operand::Local(slot), size: value_type.size };
        self.steps.push(Step { at: self.at, result, action });
        result
    }

    /// The value of a constant or of a global variable.
    fn global(&mut self, id: Id, depth: usize) -> Option<Value> {
        let (module, depth) = (self.module, depth.checked_sub(1)?);
        let definition = module.definition(id)?;
        let value_type = self.result_type(definition);
        let integer = |bits: u64| match value_type.kind {
            Kind::Int(width) => Some(Value::Int(Int::constant(wrap(bits as i64, width)))),
            _ => None,
        };
        match definition.op()? {
            Op::Constant => integer(module.constant(id)?),
            Op::ConstantTrue => integer(1),
            Op::ConstantFalse => integer(0),
            Op::ConstantNull if value_type.kind != Kind::Aggregate => Some(Value::Int(Int::ZERO)),
            Op::ConstantNull | Op::ConstantComposite => {
                self.note_addresses_in(id);
                Some(Value::Bytes { source: Source::Constant(id), offset: 0 })
            }
            Op::Function | Op::ConstantFunctionPointerINTEL => {
                self.code.address_taken.extend(calls::function(module, id));
                None
            }
            op if grammar::is_variable(op) && module.function_of(id).is_none() => {
                if module.storage(id) == Storage::Interface && !module.is_built_in(id) {
                    return Some(Value::Foreign(Reach::Outside));
                }
                self.code.globals.push(id);
                initial_value(definition).into_iter().for_each(|value| self.note_addresses_in(value));
                Some(Value::Pointer(Pointer::start_of(Object::Global(id))))
            }
            Op::SpecConstantOp => {
                let value = self.constant_expression(id, definition, depth);
                if value.is_none() {
                    self.note_addresses(vec![id]);
                }
                value
            }
            _ => None,
        }
    }

    fn constant_expression(&mut self, id: Id, definition: Instruction, depth: usize) -> Option<Value> {
        let module = self.module;
        let (op, first) = grammar::operation(definition)?;
        if keeps_value(op) {
            return self.global(definition.id(first)?, depth);
        }
        let chain = module.chain(id)?;
        let Value::Pointer(base) = self.global(chain.base, depth)? else { return None };
        let mut index = |id| match self.global(id, depth)? {
            Value::Int(index) => index.value(),
            _ => None,
        };
        let (mut current, mut offset) = (chain.base_type?, base.offset.value()?);
        if let Some(element) = chain.element {
            offset = offset.wrapping_add(index(element)?.wrapping_mul(module.size_of(current)? as i64));
        }
        let mut anchor = base.anchor;
        for id in numbers(chain.indexes).map(Id) {
            if let Some(element) = module.element_type(current) {
                anchor = u32::try_from(offset).ok();
                offset = offset.wrapping_add(index(id)?.wrapping_mul(module.size_of(element)? as i64));
                current = element;
            } else {
                let member = u32::try_from(index(id)?).ok()?;
                offset = offset.wrapping_add(*module.layout(current)?.offsets.get(member as usize)? as i64);
                (current, anchor) = (module.member_type(current, member)?, u32::try_from(offset).ok());
            }
        }
        Some(Value::Pointer(Pointer { offset: Int::constant(offset), anchor, ..base }))
    }

    pub fn note_addresses_in(&mut self, constant: Id) {
        if self.type_of(Some(constant)).holds_pointer {
            self.note_addresses(vec![constant]);
        }
    }

    /// The addresses inside constants are not followed.
    fn note_addresses(&mut self, mut pending: Vec<Id>) {
        let mut seen = FxHashSet::default();
        while let Some(id) = pending.pop() {
            if !seen.insert(id) {
                continue;
            }
            let Some(definition) = self.module.definition(id) else { continue };
            match definition.op() {
                Some(Op::ConstantComposite | Op::SpecConstantComposite) => pending.extend(definition.ids(2)),
                Some(Op::SpecConstantOp) => pending.extend(definition.ids(3)),
                Some(op) if grammar::is_variable(op) => {
                    self.code.stored_globals.push(id);
                    pending.extend(initial_value(definition));
                }
                _ => self.code.address_taken.extend(calls::function(self.module, id)),
            }
        }
    }
}

/// Whether the result is the operand, as far as addresses go.
pub fn keeps_value(op: Op) -> bool {
    grammar::is_cast(op)
        || matches!(op, Op::ConvertPtrToU | Op::ConvertUToPtr | Op::FPGARegALTERA | Op::ExpectKHR)
}

pub fn initial_value(variable: Instruction) -> Option<Id> {
    variable.id(if variable.is(Op::Variable) { 3 } else { 4 })
}
