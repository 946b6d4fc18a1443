//! Tells whether two builds of a kernel are the same code, and pairs their loops.
//!
//! A design is profiled on the emulator and predicted for hardware, often with other attributes and unroll
//! factors. So the hash is of what the code computes, and of nothing that those change: no ids, names, lines,
//! types, casts, decorations or loop controls. Each value is hashed by its operation and its operands' hashes,
//! as in value numbering. `i < n` thus differs from `i < m` and from `i < n / 2`, however the source is laid out.
//!
//! Profiles store the hash, so it must not change.

use crate::parallel;
use crate::translate::controls::read::{self, Loop};
use crate::translate::flow::calls::{self, CallGraph};
use crate::translate::module::Function;
use crate::translate::source::Module;
use crate::translate::words::{Id, Instruction, Offset, grammar, numbers};
use rustc_hash::{FxHashMap, FxHashSet};
use spirv::Op;
use std::sync::OnceLock;
use twox_hash::XxHash3_64;

/// How much of a constant table counts. Each function that names the table hashes it again.
const TABLE_ELEMENTS: usize = 64;
const TABLE_DEPTH: u32 = 3;

/// A kernel that has loops.
pub struct Fingerprint {
    pub hash: u64,
    /// The label of each loop's header, in an order that all builds of the code share.
    pub loops: Vec<Offset>,
}

/// What a function adds to each kernel that reaches it.
struct Body {
    hash: u64,
    /// One for each call.
    callees: Vec<usize>,
}

/// The loops of the source in each function. A `goto` into a loop hides those of its function.
pub fn loops_by_function(module: &Module) -> Vec<Vec<Loop>> {
    let branches = |it: Instruction| it.is(Op::Branch) || it.is(Op::BranchConditional) || it.is(Op::Switch);
    parallel::map(module.functions(), |function| {
        let may_loop = module.body(function).any(branches);
        may_loop.then(|| read::loops_of(module, function)).flatten().unwrap_or_default()
    })
}

/// By kernel; `None` for one without loops.
pub fn of_kernels(module: &Module, graph: &CallGraph, loops: &[Vec<Loop>]) -> Vec<Option<Fingerprint>> {
    let has_loops = graph.leading_to((0..loops.len()).filter(|&function| !loops[function].is_empty()));
    let bodies: Vec<_> = module.functions().iter().map(|_| OnceLock::new()).collect();
    let body =
        |function: usize| bodies[function].get_or_init(|| Body::of(module, &module.functions()[function]));
    parallel::map_large(module.as_bytes().len(), &graph.kernels, |kernel| {
        if !has_loops[kernel.function] {
            return None;
        }
        // A function goes by its place in the order of first calls.
        let (mut order, mut places) = (vec![kernel.function], FxHashMap::from_iter([(kernel.function, 0)]));
        let (mut print, mut next) = (Fingerprint { hash: 0, loops: Vec::new() }, 0);
        while let Some(&function) = order.get(next) {
            let Body { hash, callees } = body(function);
            let called = callees.iter().map(|&callee| {
                *places.entry(callee).or_insert_with(|| {
                    order.push(callee);
                    order.len() as u64 - 1
                })
            });
            print.hash = called.fold(mix(print.hash, *hash), mix);
            print.loops.extend(loops[function].iter().map(|found| found.start));
            next += 1;
        }
        Some(print).filter(|print| !print.loops.is_empty())
    })
}

fn mix(hash: u64, more: u64) -> u64 {
    XxHash3_64::oneshot_with_seed(hash, &more.to_le_bytes())
}

/// The hashes of the values of one function.
struct Values<'m> {
    module: &'m Module<'m>,
    function: &'m Function,
    known: FxHashMap<Id, u64>,
    /// The parameters and variables so far, which go by their order.
    declared: u64,
    callees: Vec<usize>,
}

impl Body {
    fn of(module: &Module, function: &Function) -> Self {
        let mut values =
            Values { module, function, known: FxHashMap::default(), declared: 0, callees: Vec::new() };
        let (mut hash, mut labels) = (0, FxHashSet::default());
        for instruction in module.body(function).filter(|&instruction| !module.is_debug(instruction)) {
            match instruction.op() {
                Some(Op::Label) => labels.extend(instruction.id(0)),
                // Only a branch back says anything: it is where a loop's body ends.
                Some(Op::Branch) if instruction.id(0).is_some_and(|target| !labels.contains(&target)) => {}
                _ => hash = values.add(instruction).into_iter().fold(hash, mix),
            }
        }
        Self { hash, callees: values.callees }
    }
}

impl<'m> Values<'m> {
    /// Returns the instruction's hash if it has an effect. All others count through those that use them.
    fn add(&mut self, instruction: Instruction) -> Option<u64> {
        let (module, op) = (self.module, instruction.op()?);
        let callee = if op == Op::FunctionCall { instruction.id(2) } else { None };
        let hash = match op {
            _ if callee.is_some_and(|callee| module.is_instrumentation(callee)) => return None,
            Op::FunctionParameter | Op::Variable | Op::UntypedVariableKHR => {
                self.declared += 1;
                self.declared
            }
            _ if grammar::is_cast(op) => self.of(instruction.id(2)?),
            _ if grammar::is_chain(op) => self.of_chain(instruction.id(1)?)?,
            // The depths of pipes and of tasks' queues decide no trips. A phi can name later values.
            Op::CreatePipeFromPipeStorage | Op::TaskSequenceGetALTERA | Op::Phi => op as u64,
            // icpx 2024 puts the object before the function, where the grammar has a literal.
            Op::TaskSequenceCreateALTERA => {
                self.callees.extend(instruction.ids(2).take(2).find_map(|id| calls::function(module, id)));
                op as u64
            }
            Op::TaskSequenceAsyncALTERA
                if instruction.id(0).is_some_and(|object| module.is_pointer(object)) =>
            {
                instruction.ids(4).fold(op as u64, |hash, argument| mix(hash, self.of(argument)))
            }
            _ => grammar::value_operands(instruction).fold(op as u64, |hash, (_, id)| mix(hash, self.of(id))),
        };
        // Which function of an extended set it is, is a literal.
        let hash = if op == Op::ExtInst { mix(hash, instruction.operand(3)?.into()) } else { hash };
        if let Some(result) =
            instruction.id(1).filter(|&id| module.index.definitions.get(id) == Some(instruction.at))
        {
            self.known.insert(result, hash);
        }
        let has_effect = grammar::ends_block(instruction)
            || matches!(op, Op::Store | Op::CopyMemory | Op::CopyMemorySized | Op::FunctionCall)
            || matches!(op, Op::TaskSequenceAsyncALTERA | Op::ReadPipe | Op::WritePipe)
            || matches!(op, Op::ReadPipeBlockingALTERA | Op::WritePipeBlockingALTERA);
        has_effect.then_some(hash)
    }

    /// The compiler steps to a first member, or does not, as annotations happen to need.
    fn of_chain(&mut self, id: Id) -> Option<u64> {
        let module = self.module;
        let chain = module.chain(id)?;
        let indexes = chain.element.into_iter().chain(numbers(chain.indexes).map(Id));
        let steps = indexes.filter(|&index| module.constant(index) != Some(0));
        let base = self.of(chain.base);
        Some(steps.fold(base, |hash, index| mix(hash, self.of(index))))
    }

    fn of(&mut self, id: Id) -> u64 {
        let module = self.module;
        if let Some(&known) = self.known.get(&id) {
            return known;
        }
        if let Some(callee) = calls::function(module, id) {
            if let Some(symbol) = self.c_library_name(&module.functions()[callee]) {
                return XxHash3_64::oneshot(symbol);
            }
            self.callees.push(callee);
            return 0;
        }
        let is_global = module.index.definitions.get(id).is_some_and(|at| at < self.function.start);
        let hash = if is_global { constant(module, id, TABLE_DEPTH) } else { 0 };
        self.known.insert(id, hash);
        hash
    }

    /// A link gives bodies to functions such as `cosf`, which an object only declares. So they go by their names.
    fn c_library_name(&self, callee: &Function) -> Option<&'m [u8]> {
        let module = self.module;
        let symbol = module.symbol(callee.id).filter(|symbol| !symbol.starts_with(b"_Z"))?;
        let is_reserved = symbol.starts_with(b"__") || symbol.contains(&b'.');
        let is_called_from_cpp =
            module.symbol(self.function.id).is_some_and(|caller| caller.starts_with(b"_Z"));
        let is_users = module.is_declared(callee.id) && !module.is_library(callee);
        (is_reserved || (is_called_from_cpp && !is_users)).then_some(symbol)
    }
}

/// A global variable goes by its initial value.
fn constant(module: &Module, id: Id, depth: u32) -> u64 {
    if depth == 0 {
        return 0;
    }
    let Some(definition) = module.definition(module.without_casts(id)) else { return 0 };
    let parts =
        |first| definition.ids(first).take(TABLE_ELEMENTS).map(|part| constant(module, part, depth - 1));
    match definition.op() {
        Some(Op::Constant) => XxHash3_64::oneshot(definition.tail(2).as_flattened()),
        Some(Op::ConstantTrue) => 1,
        Some(Op::ConstantComposite) => parts(2).fold(0, mix),
        Some(Op::Variable) => parts(3).fold(0, mix),
        _ => 0,
    }
}
