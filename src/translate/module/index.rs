//! The one pass over a module: frames its instructions and notes where things are.

use super::buckets::Buckets;
use super::debug_sets::{self, DebugSet};
use super::definitions::Definitions;
use super::roles::{self, Role};
use super::skim::skim;
use crate::error::{Error, Result, error};
use crate::translate::words::{self, Id, Instruction, Offset, Word, header};
use rayon::prelude::*;
use spirv::Op;
use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering};

/// Words that make a stretch of the module worth a thread.
const STRETCH: usize = 1 << 19;

/// A function, from its `OpFunction` to just after its `OpFunctionEnd`.
pub struct Function {
    pub id: Id,
    pub start: Offset,
    pub end: Offset,
    /// Its place among the module's functions.
    pub position: u32,
}

/// The instructions that later steps start from, each list in module order.
#[derive(Default)]
pub struct Index {
    pub definitions: Definitions,
    pub capabilities: Vec<Offset>,
    pub extensions: Vec<Offset>,
    /// The capabilities and extensions that only some variants of the module have.
    pub conditional_declarations: Vec<Offset>,
    pub memory_model: Option<Offset>,
    pub entry_points: Vec<Offset>,
    pub(super) conditional_entry_points: Vec<Offset>,
    pub execution_modes: Vec<Offset>,
    pub source: Option<Offset>,
    /// `OpName` and `OpMemberName`.
    pub names: Vec<Offset>,
    /// The whole annotation section: decorations, groups and their uses.
    pub decorations: Vec<Offset>,
    pub groups: Vec<Id>,
    pub types: Vec<Offset>,
    pub variables: Vec<Offset>,
    pub constant_expressions: Vec<Offset>,
    pub functions: Vec<Function>,
    /// Over where the functions end.
    pub function_buckets: Buckets,
    pub calls: Vec<Offset>,
    /// The instructions that hold the controls of loops.
    pub loop_markers: Vec<Offset>,
    pub function_pointers: Vec<Offset>,
    pub debug_sets: Vec<(Id, DebugSet)>,
    /// The debug instructions that tie source names to ids.
    pub debug: Vec<Offset>,
    unknown: Vec<Offset>,
    open_function: Option<(Id, Offset)>,
}

impl Index {
    pub fn build(words: &[Word], base: usize) -> Result<Self> {
        let definitions = || Definitions::new(u32::from_le_bytes(words[header::BOUND]), words.len());
        let stretches = stretches(words);
        if stretches.len() > 1 {
            let definitions = definitions();
            let parts =
                stretches.into_par_iter().map(|stretch| Self::walk(words, stretch, &definitions.dense, base));
            // If each stretch ends just where the next starts, every guessed start was right.
            if let Ok(parts) = parts.collect::<Result<Vec<_>>>() {
                return Ok(parts
                    .into_iter()
                    .reduce(Self::append)
                    .unwrap_or_default()
                    .finish(words, definitions));
            }
        }
        let definitions = definitions();
        Ok(Self::walk(words, header::WORDS..words.len(), &definitions.dense, base)?
            .finish(words, definitions))
    }

    fn walk(words: &[Word], stretch: Range<usize>, dense: &[AtomicU32], base: usize) -> Result<Self> {
        let (words, mut at) = (&words[..stretch.end], stretch.start);
        let mut index = Self::default();
        loop {
            at = skim(words, at, dense);
            let Some(first) = words.get(at).copied().map(u32::from_le_bytes) else { break };
            let (plan, count) = (roles::plan(first & 0xffff), words::word_count(first));
            if count <= plan.operands.into() || count > words.len() - at {
                return Err(unframed(first, base + at * 4, words.len() - at));
            }
            let id = if plan.result_word == 0 {
                0
            } else {
                u32::from_le_bytes(words[at + usize::from(plan.result_word)])
            };
            match dense.get(id as usize) {
                _ if id == 0 => {}
                Some(slot) => slot.store(at as u32, Ordering::Relaxed),
                None => _ = index.definitions.sparse.insert(Id(id), Offset(at as u32)),
            }
            index.note(plan.role, Instruction::new(words, Offset(at as u32)), Id(id), base)?;
            at += count;
        }
        match index.open_function {
            Some((id, start)) => {
                Err(error!(Malformed, "the module is cut short: function {id} has no OpFunctionEnd")
                    .with_offset(base + start.bytes()))
            }
            None => Ok(index),
        }
    }

    fn append(mut self, later: Self) -> Self {
        macro_rules! extend {
            ($($list:ident),+) => { $(self.$list.extend(later.$list);)+ };
        }
        extend!(capabilities, extensions, entry_points, names, decorations, groups, types, variables);
        extend!(constant_expressions, functions, calls, function_pointers, debug_sets, debug, unknown);
        extend!(execution_modes, conditional_declarations, conditional_entry_points, loop_markers);
        self.definitions.sparse.extend(later.definitions.sparse);
        self.memory_model = later.memory_model.or(self.memory_model);
        self.source = later.source.or(self.source);
        self
    }

    #[inline]
    fn note(&mut self, role: Role, instruction: Instruction, result: Id, base: usize) -> Result<()> {
        let at = instruction.at;
        match role {
            Role::Plain => {}
            Role::Unknown if instruction.first_word() == spirv::MAGIC_NUMBER => {
                return Err(unframed(spirv::MAGIC_NUMBER, base + at.bytes(), 0));
            }
            Role::Unknown => self.unknown.push(at),
            Role::Capability => self.capabilities.push(at),
            Role::Extension => self.extensions.push(at),
            Role::MemoryModel => self.memory_model = Some(at),
            Role::EntryPoint => self.entry_points.push(at),
            Role::ConditionalEntryPoint => self.conditional_entry_points.push(at),
            Role::ConditionalDeclaration => self.conditional_declarations.push(at),
            Role::ExecutionMode => self.execution_modes.push(at),
            Role::Source => self.source = Some(at),
            Role::Name => self.names.push(at),
            Role::Decoration => self.decorations.push(at),
            Role::Group => {
                self.decorations.push(at);
                self.groups.push(result);
            }
            Role::Type => self.types.push(at),
            Role::Variable => self.variables.push(at),
            Role::ConstantExpression => self.constant_expressions.push(at),
            Role::Call => self.calls.push(at),
            Role::LoopMarker => self.loop_markers.push(at),
            Role::FunctionPointer => self.function_pointers.push(at),
            Role::Import => {
                let set = DebugSet::named(instruction.string(1));
                self.debug_sets.extend(set.map(|set| (result, set)));
            }
            Role::Extended => {
                if instruction.operand(3).is_some_and(debug_sets::names_something) {
                    self.debug.push(at);
                }
            }
            Role::Function => {
                if let Some((open, _)) = self.open_function.replace((result, at)) {
                    let byte = base + at.bytes();
                    return Err(error!(
                        Malformed,
                        "byte {byte}: function {result} starts inside function {open}"
                    )
                    .with_offset(byte));
                }
            }
            Role::FunctionEnd => {
                let (id, start) = self.open_function.take().ok_or_else(|| {
                    let byte = base + at.bytes();
                    error!(Malformed, "byte {byte}: OpFunctionEnd closes no function").with_offset(byte)
                })?;
                self.functions.push(Function { id, start, end: instruction.end(), position: 0 });
            }
        }
        Ok(())
    }

    fn finish(mut self, words: &[Word], definitions: Definitions) -> Self {
        self.definitions.dense = definitions.dense;
        for (function, position) in self.functions.iter_mut().zip(0..) {
            function.position = position;
        }
        self.function_buckets = Buckets::new(self.functions.iter().map(|function| function.end.0));
        self.debug_sets.sort_by_key(|&(id, _)| id);
        // An unknown instruction may define an id. If so it is the first or second operand, and
        // no known instruction defines it.
        for &at in &self.unknown {
            let mut operands = Instruction::new(words, at).ids(0).take(2);
            if let Some(id) = operands.find(|&id| self.definitions.get(id).is_none()) {
                self.definitions.sparse.insert(id, at);
            }
        }
        self
    }
}

/// Cuts a large module where one function seems to end and the next to start. Data can look like
/// that too, so the walk has to confirm each cut.
fn stretches(words: &[Word]) -> Vec<Range<usize>> {
    let seam = [1 << 16 | Op::FunctionEnd as u32, 5 << 16 | Op::Function as u32].map(u32::to_le_bytes);
    let cut_in = |start: usize| {
        let nearby = &words[start..words.len().min(start + STRETCH / 32)];
        Some(start + nearby.windows(2).position(|pair| pair == seam)? + 1)
    };
    let cuts = (STRETCH..words.len()).step_by(STRETCH).filter_map(cut_in);
    let bounds: Vec<_> = [header::WORDS].into_iter().chain(cuts).chain([words.len()]).collect();
    bounds.windows(2).map(|pair| pair[0]..pair[1]).collect()
}

#[cold]
fn unframed(first: u32, byte: usize, left: usize) -> Error {
    let (count, opcode) = (words::word_count(first), first & 0xffff);
    let name = Op::from_u32(opcode).map_or_else(|| format!("opcode {opcode}"), |op| format!("Op{op:?}"));
    let error = if first == spirv::MAGIC_NUMBER {
        error!(
            Malformed,
            "a second module starts at byte {byte}; modules cannot be joined with `cat` or `ld -r`"
        )
    } else if count > left {
        error!(
            Malformed,
            "the module is cut short: {name} at byte {byte} needs {count} words, and {left} remain"
        )
    } else {
        error!(
            Malformed,
            "the module is damaged: {name} at byte {byte} has a word count of {count}, which is too few"
        )
    };
    error.with_offset(byte)
}
