//! What the compiler and the SYCL headers wrap around the user's kernels and memories.

use super::member::Member;
use super::{Module, demangle};
use crate::limits;
use crate::translate::module::Function;
use crate::translate::module::debug_sets::DebugSet;
use crate::translate::module::decorations::Target;
use crate::translate::words::Id;
use rustc_hash::FxHashMap;
use spirv::Op;

/// Classes whose one member is the memory, and carries the properties in their template arguments.
const MEMORY_WRAPPERS: [&str; 2] = ["::fpga_mem", "::fpga_datapath"];

impl Module<'_> {
    /// The function that `wrapper` only stands in front of. The compiler makes each entry point a
    /// nameless function that calls the one with the kernel's name.
    pub(crate) fn wrapped_by(&self, wrapper: &Function) -> Option<&Function> {
        if self.is_named(wrapper.id) {
            return None;
        }
        let symbol = self.symbol(wrapper.id)?;
        let callee = self.body(wrapper).find(|instruction| instruction.is(Op::FunctionCall))?.id(2)?;
        self.function_of(callee).filter(|_| callee != wrapper.id && self.symbol(callee) == Some(symbol))
    }

    /// The function that holds the code of a kernel as the user wrote it: its call operator.
    pub(crate) fn kernel_body(&self, kernel: &Function) -> Option<Id> {
        let calls = self.body(kernel).filter(|instruction| instruction.is(Op::FunctionCall));
        let is_call_operator = |&callee: &Id| {
            let name = demangle::without_arguments(&demangle::qualified_name(
                self.symbol(callee).unwrap_or_default(),
            ));
            name.ends_with("::operator()")
        };
        calls.filter_map(|call| call.id(2)).filter(is_call_operator).last()
    }

    /// Whether a module seems to be compiled for the emulator, which gets debug information of its own kind.
    pub(crate) fn looks_like_emulation(&self) -> bool {
        self.index.debug_sets.iter().any(|&(_, set)| set == DebugSet::NonSemantic)
    }

    /// The memory inside an `fpga_mem` or `fpga_datapath`, or inside an array of them.
    pub(crate) fn wrapped_memory(&self, type_id: Id) -> Option<Member> {
        let elements = std::iter::successors(Some(type_id), |&outer| self.element_type(outer));
        let structure = elements.take(limits::TRACE_STEPS).last()?;
        self.stored_name(structure).filter(|name| name.starts_with(b"class.sycl::"))?;
        let name = self.type_name(structure)?;
        let is_wrapper = MEMORY_WRAPPERS.iter().any(|end| name.ends_with(end));
        is_wrapper.then_some(Member { structure, index: 0, through: None })
    }

    /// The variables and members that the source declares with this wrapper type. They share its
    /// member functions, and so the one place where the module holds its properties.
    pub(crate) fn declared_with_wrapper(&self, wrapper: Id) -> &[Target] {
        if self.wrapped_memory(wrapper).is_none() {
            return &[];
        }
        let by_wrapper = self.tables.wrapped_memories.get_or_init(|| {
            let mut by_wrapper = FxHashMap::<Id, Vec<Target>>::default();
            for id in self.each(&self.index.variables).filter_map(|variable| variable.id(1)) {
                if let Some(memory) = self.pointee(id).and_then(|declared| self.wrapped_memory(declared))
                    && !self.is_compiler_generated(id)
                {
                    by_wrapper.entry(memory.structure).or_default().push(id.into());
                }
            }
            for holder in self.each(&self.index.types).filter(|definition| definition.is(Op::TypeStruct)) {
                let Some(id) =
                    holder.id(0).filter(|&id| !self.is_closure(id) && self.wrapped_memory(id).is_none())
                else {
                    continue;
                };
                for (index, declared) in (0..).zip(self.constituents(holder)) {
                    if let Some(memory) = self.wrapped_memory(declared) {
                        by_wrapper
                            .entry(memory.structure)
                            .or_default()
                            .push(Target { id, member: Some(index) });
                    }
                }
            }
            by_wrapper
        });
        by_wrapper.get(&wrapper).map_or(&[], Vec::as_slice)
    }
}
