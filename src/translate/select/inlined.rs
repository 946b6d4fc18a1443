//! Where the optimiser has put copies of each function, as the scopes of the debug information tell.

use crate::limits;
use crate::translate::module::Function;
use crate::translate::module::debug_sets::code;
use crate::translate::source::Module;
use crate::translate::words::{Id, Instruction};
use rustc_hash::{FxHashMap, FxHashSet};
use spirv::Op;

/// `DebugLexicalBlock`, `DebugLexicalBlockDiscriminator` and `DebugScope`, in both debug sets.
const BLOCK: u32 = 21;
const BLOCK_COPY: u32 = 22;
const SCOPE: u32 = 23;

pub struct Inlined<'m> {
    module: &'m Module<'m>,
    /// By symbol, the positions of the functions that hold a copy.
    hosts: FxHashMap<&'m [u8], Vec<usize>>,
}

impl<'m> Inlined<'m> {
    pub fn of(module: &'m Module<'m>) -> Self {
        let mut hosts = FxHashMap::<_, Vec<_>>::default();
        for (host, function) in module.functions().iter().enumerate() {
            let scopes = module.body(function).filter(|&it| debug_code(module, it) == Some(SCOPE));
            // Each scope, with the call that brought it here. That call may itself have been inlined.
            let mut pending: Vec<_> = scopes.filter_map(|it| argument(it, 0).zip(argument(it, 1))).collect();
            let mut seen = FxHashSet::default();
            while let Some((scope, call)) = pending.pop() {
                if !seen.insert((scope, call)) {
                    continue;
                }
                if let Some(symbol) = function_around(module, scope) {
                    let hosts = hosts.entry(symbol).or_default();
                    hosts.extend((hosts.last() != Some(&host)).then_some(host));
                }
                pending.extend(module.definition(call).and_then(|it| argument(it, 1).zip(argument(it, 2))));
            }
        }
        Self { module, hosts }
    }

    pub fn hosts_of(&self, function: &Function) -> &[usize] {
        self.module.symbol(function.id).and_then(|symbol| self.hosts.get(symbol)).map_or(&[], Vec::as_slice)
    }
}

fn debug_code(module: &Module, instruction: Instruction) -> Option<u32> {
    if module.is_debug(instruction) { instruction.operand(3) } else { None }
}

fn argument(instruction: Instruction, position: usize) -> Option<Id> {
    instruction.id(4 + position)
}

/// The symbol of the function that a scope is, or lies in.
fn function_around<'m>(module: &'m Module<'m>, mut scope: Id) -> Option<&'m [u8]> {
    for _ in 0..limits::TRACE_STEPS {
        let node = module.definition(scope)?;
        let text = |position| {
            let string = module.definition_as(argument(node, position)?, Op::String)?;
            Some(string.string(1)).filter(|text| !text.is_empty())
        };
        scope = match debug_code(module, node)? {
            code::FUNCTION => return text(6).or_else(|| text(0)),
            code::TEMPLATE => argument(node, 0)?,
            BLOCK => argument(node, 3)?,
            BLOCK_COPY => argument(node, 2)?,
            _ => return None,
        };
    }
    None
}
