//! What the compiler and the SYCL headers wrap around the user's kernels and memories.

use super::member::Member;
use super::place::Place;
use super::{Module, demangle};
use crate::translate::module::Function;
use crate::translate::module::debug_sets::DebugSet;
use crate::translate::module::decorations::Target;
use crate::translate::words::Id;
use rustc_hash::FxHashMap;
use spirv::Op;

/// Classes whose one member is the memory, and carries the properties in their template arguments.
const MEMORY_WRAPPERS: [&str; 2] = ["fpga_mem", "fpga_datapath"];

impl Module<'_> {
    /// The function that `wrapper` only stands in front of. The compiler makes each entry point a
    /// nameless function that calls the one with the kernel's name.
    pub(crate) fn wrapped_by(&self, wrapper: &Function) -> Option<&Function> {
        if self.is_named(wrapper.id) {
            return None;
        }
        let symbol = self.symbol(wrapper.id)?;
        let callee = self.body(wrapper).find(|instruction| instruction.is(Op::FunctionCall))?.id(2)?;
        if callee != wrapper.id && self.symbol(callee) == Some(symbol) {
            self.function_of(callee)
        } else {
            None
        }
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

    /// The memory inside what is declared at `place`, if that is an `fpga_mem` or `fpga_datapath`, or
    /// an array of them.
    pub(crate) fn wrapped_memory(&self, place: Place) -> Option<Member> {
        let structure = self.innermost_element(self.memory_type(place)?);
        Some(self.member_of(place, structure, 0)).filter(|&memory| self.is_wrapped(memory))
    }

    /// Whether a member is the memory inside such a wrapper.
    pub(crate) fn is_wrapped(&self, member: Member) -> bool {
        match self.shared_class(member) {
            Some(class) => class.name().is_some_and(|name| {
                MEMORY_WRAPPERS
                    .iter()
                    .any(|it| name.strip_prefix(it.as_bytes()).is_some_and(|rest| rest.starts_with(b"<")))
            }),
            None => self.is_named_as_wrapper(member.structure),
        }
    }

    /// Whether `place` is such a wrapper, or the memory inside one.
    pub(crate) fn takes_properties(&self, place: Place) -> bool {
        matches!(place, Place::Member(member) if self.is_wrapped(member))
            || self.wrapped_memory(place).is_some()
    }

    pub(super) fn is_named_as_wrapper(&self, structure: Id) -> bool {
        self.stored_name(structure).is_some_and(|name| name.starts_with(b"class.sycl::"))
            && self
                .type_name(structure)
                .is_some_and(|name| MEMORY_WRAPPERS.contains(&demangle::split_scope(&name).1))
    }

    /// The variables and members that the source declares with the wrapper around `memory`. They share
    /// its member functions, and so the one place where the module holds its properties.
    pub(crate) fn declared_with_wrapper(&self, memory: Member) -> &[Target] {
        if !self.is_wrapped(memory) {
            return &[];
        }
        let by_memory = self.tables.wrapped_memories.get_or_init(|| {
            let mut by_memory = FxHashMap::<Member, Vec<Target>>::default();
            for id in self.each(&self.index.variables).filter_map(|variable| variable.id(1)) {
                if let Some(memory) = self.wrapped_memory(Place::Variable(id))
                    && !self.is_compiler_generated(id)
                {
                    by_memory.entry(memory).or_default().push(id.into());
                }
            }
            for holder in self.each(&self.index.types).filter(|definition| definition.is(Op::TypeStruct)) {
                let Some(id) = holder.id(0).filter(|&id| !self.is_closure(id)) else { continue };
                let members =
                    (0..).zip(self.constituents(holder)).flat_map(|(index, _)| self.members_at(id, index));
                for member in members {
                    if let Some(memory) = self.wrapped_memory(Place::Member(member))
                        && !self.is_wrapped(member)
                    {
                        by_memory.entry(memory).or_default().push(Target { id, member: Some(member.index) });
                    }
                }
            }
            by_memory
        });
        by_memory.get(&memory).map_or(&[], Vec::as_slice)
    }
}
