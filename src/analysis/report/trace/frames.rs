//! Calls and returns, on a stack of our own so that no chain of calls is too deep.

use super::Tracer;
use super::value::Value;
use crate::flow::calls;
use crate::limits::report as limits;
use crate::source::Module;
use crate::source::place::Place;
use crate::words::{Id, Instruction, Offset};
use rustc_hash::FxHashMap;
use spirv::{Op, StorageClass};

/// No instruction with a type and a result is shorter, so this many words share a slot.
const WORDS_IN_A_SLOT: usize = 3;

/// A guess, so that the values seldom move.
const WORDS_IN_A_VALUE: usize = 5;

/// A function, as called from one place or, once the budget is spent, from many.
struct Frame {
    start: Offset,
    end: Offset,
    first_slot: usize,
    result: Option<Value>,
    last_pass: Option<u32>,
    is_shared: bool,
}

pub struct Frames {
    frames: Vec<Frame>,
    /// The frame whose code is being run.
    current: usize,
    /// For each instruction of each frame, one more than its position in `values`; 0 for none.
    slots: Vec<u32>,
    values: Vec<Value>,
    by_call: FxHashMap<(usize, Offset), usize>,
    by_function: FxHashMap<usize, usize>,
    spare_words: usize,
}

fn words(module: &Module, function: usize) -> usize {
    let function = &module.functions()[function];
    function.end.words() - function.start.words()
}

impl Frames {
    pub fn new(module: &Module, functions: &[usize]) -> Self {
        let words: usize = functions.iter().map(|&function| words(module, function)).sum();
        Self {
            frames: Vec::with_capacity(functions.len()),
            current: 0,
            slots: Vec::with_capacity(words / WORDS_IN_A_SLOT + functions.len()),
            values: Vec::with_capacity(words / WORDS_IN_A_VALUE),
            by_call: FxHashMap::default(),
            by_function: FxHashMap::default(),
            spare_words: 4 * words + limits::CONTEXT_WORDS,
        }
    }

    pub fn has_one_for(&self, function: usize) -> bool {
        self.by_function.contains_key(&function)
    }

    fn add(&mut self, module: &Module, function: usize) -> usize {
        let (start, end) = (module.functions()[function].start, module.functions()[function].end);
        let first_slot = self.slots.len();
        self.slots.resize(first_slot + words(module, function).div_ceil(WORDS_IN_A_SLOT), 0);
        self.frames.push(Frame { start, end, first_slot, result: None, last_pass: None, is_shared: false });
        self.by_function.entry(function).or_insert(self.frames.len() - 1);
        self.frames.len() - 1
    }

    fn for_call(&mut self, module: &Module, call: Offset, function: usize, depth: usize) -> usize {
        if let Some(&frame) = self.by_call.get(&(self.current, call)) {
            return frame;
        }
        let spare =
            self.spare_words.checked_sub(words(module, function)).filter(|_| depth < limits::CONTEXT_DEPTH);
        let frame = match (self.by_function.get(&function), spare) {
            (None, _) => self.add(module, function),
            (Some(_), Some(spare)) => {
                self.spare_words = spare;
                self.add(module, function)
            }
            (Some(&first), None) => {
                self.frames[first].is_shared = true;
                first
            }
        };
        self.by_call.insert((self.current, call), frame);
        frame
    }

    fn slot(&self, frame: usize, at: Offset) -> Option<usize> {
        let frame = &self.frames[frame];
        (frame.start <= at && at < frame.end)
            .then(|| frame.first_slot + (at.words() - frame.start.words()) / WORDS_IN_A_SLOT)
    }

    /// Whether the instruction at `at` belongs to the function that is being run.
    pub fn holds(&self, at: Offset) -> bool {
        self.slot(self.current, at).is_some()
    }

    fn get_in(&self, frame: usize, at: Offset) -> Option<&Value> {
        self.values.get((self.slots[self.slot(frame, at)?] as usize).checked_sub(1)?)
    }

    /// The result of the instruction at `at`, if it has been run.
    pub fn get(&self, at: Offset) -> Option<&Value> {
        self.get_in(self.current, at)
    }

    fn set_in(&mut self, frame: usize, at: Offset, value: Value) -> bool {
        let Some(slot) = self.slot(frame, at) else { return false };
        let Some(known) = (self.slots[slot] as usize).checked_sub(1) else {
            self.values.push(value);
            self.slots[slot] = self.values.len() as u32;
            return false;
        };
        let differs = self.values[known] != value;
        self.values[known] = value;
        differs
    }
}

impl<'a> Tracer<'a> {
    pub(super) fn define(&mut self, instruction: Instruction, value: Value) {
        self.is_stale |= self.frames.set_in(self.frames.current, instruction.at, value);
    }

    fn parameters(&self, frame: usize) -> impl Iterator<Item = Instruction<'a>> + use<'a> {
        let module = self.module;
        let next = move |last: &Instruction| {
            (!last.is(Op::FunctionEnd) && !last.is(Op::Label)).then(|| module.instruction(last.end()))
        };
        std::iter::successors(Some(module.instruction(self.frames.frames[frame].start)), next)
            .filter(|instruction| instruction.is(Op::FunctionParameter))
    }

    /// Makes a frame that no call leads to.
    pub(super) fn enter(&mut self, function: usize, argument: impl Fn(&mut Self, Id) -> Value) -> usize {
        let frame = self.frames.add(self.module, function);
        for parameter in self.parameters(frame) {
            let value = parameter.id(1).map_or(Value::UNKNOWN, |id| argument(self, id));
            self.frames.set_in(frame, parameter.at, value);
        }
        frame
    }

    /// What the host passes lies off the chip, except a local accessor's work-group memory.
    pub(super) fn enter_from_host(&mut self, function: usize) -> usize {
        self.enter(function, |tracer, parameter| match tracer.storage_class(parameter) {
            Some(StorageClass::Workgroup) => tracer.heap.allocate(Place::Parameter(parameter), true, true),
            _ => Value::outside(),
        })
    }

    /// Runs a frame and everything that it calls, each frame once in a pass.
    pub(super) fn run(&mut self, root: usize) {
        let mut callers = Vec::<(usize, Instruction)>::new();
        let mut next = self.begin(root);
        while let Some(at) = next {
            let instruction = self.module.instruction(at);
            self.position = at;
            next = Some(instruction.end());
            // Half of a module with debug information, and cheaper to pass by here.
            if instruction.is(Op::Line) || self.module.is_debug(instruction) {
                continue;
            }
            let Some(op) = instruction.op() else {
                // Any word of an instruction that the grammar lacks may be an id.
                instruction.ids(0).for_each(|id| self.lose(id));
                continue;
            };
            match op {
                Op::FunctionCall => {
                    let Some(callee) = self.call(instruction, callers.len()) else { continue };
                    let caller = self.frames.current;
                    match self.begin(callee) {
                        Some(start) => {
                            callers.push((caller, instruction));
                            next = Some(start);
                        }
                        None => self.receive(instruction, callee),
                    }
                }
                Op::ReturnValue => self.give_back(instruction, callers.is_empty()),
                Op::FunctionEnd => {
                    let Some((caller, call)) = callers.pop() else { break };
                    let callee = std::mem::replace(&mut self.frames.current, caller);
                    self.receive(call, callee);
                    next = Some(call.end());
                }
                op => self.step(instruction, op),
            }
        }
    }

    /// Where the frame's code starts, unless this pass has been there.
    fn begin(&mut self, index: usize) -> Option<Offset> {
        let frame = &mut self.frames.frames[index];
        (frame.last_pass.replace(self.pass) != Some(self.pass)).then(|| {
            self.frames.current = index;
            frame.start
        })
    }

    /// Passes the arguments to the callee's frame. `None` if there is no code to follow.
    fn call(&mut self, call: Instruction<'a>, depth: usize) -> Option<usize> {
        let function = call.id(2).and_then(|id| calls::function(self.module, id));
        let Some(function) = function.filter(|&function| self.has_body(function)) else {
            self.call_unknown(call);
            return None;
        };
        if self.is_fill(function) {
            self.fill(call);
            return None;
        }
        let callee = self.frames.for_call(self.module, call.at, function, depth);
        let has_run = self.frames.frames[callee].last_pass == Some(self.pass);
        for (position, parameter) in self.parameters(callee).enumerate() {
            let (argument, mut value) =
                (self.operand(call, 3 + position), self.frames.get_in(callee, parameter.at).cloned());
            self.is_stale |=
                Value::gather(&mut value, argument, self.widens(), &mut self.heap.escaping) && has_run;
            self.frames.set_in(callee, parameter.at, self.if_trusted(value));
        }
        Some(callee)
    }

    fn has_body(&self, function: usize) -> bool {
        self.module.body(&self.module.functions()[function]).any(|instruction| instruction.is(Op::Label))
    }

    fn give_back(&mut self, instruction: Instruction, to_unknown_caller: bool) {
        let (value, widen) = (self.operand(instruction, 0), self.widens());
        if to_unknown_caller {
            self.heap.escape(&value);
        }
        let frame = &mut self.frames.frames[self.frames.current];
        self.is_stale |=
            Value::gather(&mut frame.result, value, widen, &mut self.heap.escaping) && frame.is_shared;
    }

    fn receive(&mut self, call: Instruction, callee: usize) {
        self.define(call, self.if_trusted(self.frames.frames[callee].result.clone()));
    }
}
