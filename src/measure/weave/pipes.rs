//! The instructions that read or write a pipe or wait for a task, and the pipe of each.

use crate::limits;
use crate::measure::profile::map::ExchangeKind;
use crate::translate::module::Function;
use crate::translate::source::Module;
use crate::translate::words::{Id, Instruction};
use rustc_hash::FxHashMap;
use spirv::Op;
use std::cell::OnceCell;

pub struct Exchange<'m> {
    pub instruction: Instruction<'m>,
    pub kind: ExchangeKind,
    pub pipe: Option<Id>,
    /// For one that does not block, its result, which is 0 for success.
    pub status: Option<Id>,
}

impl<'m> Exchange<'m> {
    pub fn of(instruction: Instruction<'m>) -> Option<Self> {
        let (kind, pipe, status) = match instruction.op()? {
            Op::ReadPipeBlockingALTERA => (ExchangeKind::Read, instruction.id(0), None),
            Op::WritePipeBlockingALTERA => (ExchangeKind::Write, instruction.id(0), None),
            Op::ReadPipe => (ExchangeKind::Read, instruction.id(2), instruction.id(1)),
            Op::WritePipe => (ExchangeKind::Write, instruction.id(2), instruction.id(1)),
            Op::TaskSequenceGetALTERA => (ExchangeKind::Get, None, None),
            _ => return None,
        };
        Some(Self { instruction, kind, pipe, status })
    }
}

/// Finds the global variable that describes a pipe, and so is the same in each kernel.
pub struct Storages<'m> {
    module: &'m Module<'m>,
    callers: OnceCell<FxHashMap<Id, Vec<&'m Function>>>,
    by_function: FxHashMap<Id, Option<Id>>,
}

impl<'m> Storages<'m> {
    pub fn new(module: &'m Module<'m>) -> Self {
        Self { module, callers: OnceCell::new(), by_function: FxHashMap::default() }
    }

    /// Optimised code uses the handle that it has made. Other code keeps it in a variable, or passes it to a
    /// helper; but those are functions of the pipe's own class, which know no other pipe.
    pub fn of(&mut self, pipe: Id) -> Option<Id> {
        let definition = self.module.definition(self.module.without_casts(pipe))?;
        self.made_from(definition)
            .or_else(|| self.only_one_in(self.module.function_of(pipe)?, limits::TRACE_STEPS))
    }

    fn made_from(&self, instruction: Instruction) -> Option<Id> {
        if !instruction.is(Op::CreatePipeFromPipeStorage) {
            return None;
        }
        let pointer = instruction.id(2)?;
        Some(super::operands::root(self.module, pointer)).filter(|&id| self.module.function_of(id).is_none())
    }

    /// The one pipe whose handle a function makes, or else that all its callers agree on.
    fn only_one_in(&mut self, function: &Function, depth: usize) -> Option<Id> {
        if let Some(&known) = self.by_function.get(&function.id) {
            return known;
        }
        self.by_function.insert(function.id, None);
        let made = self.module.body(function).filter(|it| it.is(Op::CreatePipeFromPipeStorage));
        let mut storages: Vec<_> = made.map(|it| self.made_from(it)).collect();
        if storages.is_empty() && depth > 0 {
            let callers = self.callers().get(&function.id).cloned().unwrap_or_default();
            storages.extend(callers.into_iter().map(|caller| self.only_one_in(caller, depth - 1)));
        }
        storages.dedup();
        let only = if let [only] = storages[..] { only } else { None };
        self.by_function.insert(function.id, only);
        only
    }

    fn callers(&self) -> &FxHashMap<Id, Vec<&'m Function>> {
        let module = self.module;
        self.callers.get_or_init(|| {
            let mut callers = FxHashMap::<_, Vec<_>>::default();
            for call in module.each(&module.index.calls) {
                if let Some((callee, caller)) = call.id(2).zip(module.function_index(call.at)) {
                    callers.entry(callee).or_default().push(&module.functions()[caller]);
                }
            }
            callers
        })
    }
}
