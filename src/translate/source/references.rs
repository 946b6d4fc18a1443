//! Variables that only refer to a memory: references, pointers and accessors.

use super::Module;
use super::debug::Node;
use super::place::{Place, Storage, TargetKind};
use crate::translate::module::types::Shape;
use crate::translate::words::{Id, Instruction};
use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{Op, StorageClass};

/// The local in which `group_local_memory` itself holds the memory.
const LIBRARYS_LOCAL: &str = "AllocatedMem";

impl Module<'_> {
    pub(crate) fn is_reference(&self, variable: Id) -> bool {
        self.declaration(variable).and_then(Node::declared_type).is_some_and(Node::is_reference)
    }

    /// For an accessor type, what to tell someone who takes it for the memory.
    pub(crate) fn why_no_memory(&self, type_id: Id) -> Option<&'static str> {
        if self.is_sycl_class(type_id, "local_accessor") {
            Some(
                "a `local_accessor`: its memory is allocated at launch, so the module has no variable to \
                 annotate; `group_local_memory` gives one",
            )
        } else if self.is_sycl_class(type_id, "accessor") {
            Some("an `accessor`: its memory is outside the kernel, so the module has no variable to annotate")
        } else {
            None
        }
    }

    /// Whether this is the SYCL class of the given name.
    fn is_sycl_class(&self, type_id: Id, class: &str) -> bool {
        self.type_name(type_id).is_some_and(|name| name.strip_prefix("sycl::_V1::") == Some(class))
    }

    /// `group_local_memory` makes an array of bytes with a name of the compiler's. For each of those,
    /// this gives the first local that refers to it, by which the source knows it.
    pub(crate) fn work_group_references(&self) -> FxHashMap<Id, Id> {
        let mut references = FxHashMap::default();
        if self.variables_of(None).all(|global| self.storage(global) != Storage::WorkGroup) {
            return references;
        }
        let is_users_address = |&variable: &Id| {
            self.holds_address(variable)
                && !self.may_be_compiler_generated(variable)
                && self.kind(Place::Variable(variable)) == TargetKind::Variable
                && self.variable_name(variable).is_some_and(|name| name != LIBRARYS_LOCAL)
        };
        for variable in self.each(&self.index.variables).filter_map(|it| it.id(1)).filter(is_users_address) {
            if let Some(memory) = self.work_group_referent(variable).filter(|&it| !self.is_declared(it)) {
                references.entry(memory).or_insert(variable);
            }
        }
        references
    }

    /// The work-group memory that a local reference, pointer or `multi_ptr` refers to, if no other
    /// memory flows into it. `group_local_memory` hands out its memory only in this way.
    pub(crate) fn work_group_referent(&self, variable: Id) -> Option<Id> {
        let writers = self.writers(variable)?;
        let (mut seen, mut pending) = (FxHashSet::default(), vec![variable]);
        let mut referent = None;
        while let Some(id) = pending.pop() {
            let id = self.without_casts(id);
            if !seen.insert(id) || !self.is_pointer(id) {
                continue;
            }
            let definition = self.definition(id)?;
            match definition.op()? {
                Op::Variable | Op::UntypedVariableKHR => {
                    if definition.operand(2) == Some(StorageClass::Workgroup as u32) {
                        if referent.replace(id).is_some() {
                            return None;
                        }
                    } else if self.holds_address(id) {
                        pending.extend(writers.get(&id)?);
                    } else {
                        return None;
                    }
                }
                Op::Load => pending.extend(definition.id(2)),
                Op::FunctionCall if self.calls_multi_ptr(definition) => pending.extend(definition.ids(3)),
                _ => return None,
            }
        }
        referent
    }

    /// The array of `bytes` bytes that a reference or pointer is declared to refer to.
    pub(crate) fn referred_array(&self, variable: Id, bytes: u64) -> Option<Shape> {
        self.declaration(variable)?.referred_shape(bytes).filter(|shape| !shape.dimensions.is_empty())
    }

    /// Whether a local variable is a pointer, a reference or a `multi_ptr`.
    pub(crate) fn holds_address(&self, variable: Id) -> bool {
        let is_address = |held: Id| {
            self.definition(held)
                .is_some_and(|held| held.is(Op::TypePointer) || held.is(Op::TypeUntypedPointerKHR))
                || self.is_sycl_class(held, "multi_ptr")
        };
        self.function_of(variable).is_some() && self.pointee(variable).is_some_and(is_address)
    }

    fn calls_multi_ptr(&self, call: Instruction) -> bool {
        let symbol = call.id(2).and_then(|callee| self.symbol(callee)).unwrap_or_default();
        symbol.starts_with(b"_ZN4sycl3_V19multi_ptr") || symbol.starts_with(b"_ZNK4sycl3_V19multi_ptr")
    }

    /// For each slot in the function of `variable`, what is stored in it or passed to its constructor.
    fn writers(&self, variable: Id) -> Option<FxHashMap<Id, Vec<Id>>> {
        let mut writers = FxHashMap::<Id, Vec<Id>>::default();
        for instruction in self.body(self.function_of(variable)?) {
            let (slot, values) = match instruction.op() {
                Some(Op::Store) => (0, instruction.ids(1).take(1)),
                Some(Op::FunctionCall) if self.calls_multi_ptr(instruction) => {
                    (3, instruction.ids(4).take(usize::MAX))
                }
                _ => continue,
            };
            if let Some(slot) = instruction.id(slot) {
                writers.entry(self.without_casts(slot)).or_default().extend(values);
            }
        }
        Some(writers)
    }
}
