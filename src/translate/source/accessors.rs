//! Local accessors. The compiler turns each into parameters of the kernel, of which the first points
//! at the memory, and names them all after the member of the kernel's object: `_arg_tile` for `tile`.

use super::debug::Node;
use super::members::find_class;
use super::{Location, Module, names};
use crate::limits;
use crate::translate::module::Function;
use crate::translate::words::Id;
use smol_str::SmolStr;
use spirv::{Op, StorageClass};

const PREFIX: &str = "_arg_";

impl Module<'_> {
    pub(crate) fn is_local_accessor(&self, parameter: Id) -> bool {
        self.definition_as(parameter, Op::FunctionParameter).is_some()
            && self.type_of(parameter).is_some_and(|it| it.operand(1) == Some(StorageClass::Workgroup as u32))
            && self.stored_name(parameter).is_some_and(|name| name.starts_with(PREFIX.as_bytes()))
    }

    /// The name of a kernel's parameter, or of the variable that it is for if a lambda has captured one.
    pub(crate) fn argument_name(&self, parameter: Id) -> Option<SmolStr> {
        let name = self.variable_name(parameter)?;
        Some(name.strip_prefix(PREFIX).unwrap_or(&name).into())
    }

    /// Its source name, and the line of the member. For a lambda that is where it captures the
    /// accessor: the declaration is host code, of which a module holds nothing.
    pub(super) fn local_accessor(&self, parameter: Id) -> (Option<SmolStr>, Option<Location>) {
        let slot = self.slot_of(parameter);
        let Some((kernel, parameter)) = self.behind_wrapper(parameter) else { return (None, None) };
        // LLVM numbers a name that is taken, and the debug information does not.
        let declared = slot.and_then(|slot| self.declaration(slot)?.name());
        let name =
            declared.filter(|name| name.starts_with(PREFIX.as_bytes())).or(self.stored_name(parameter));
        let Some(name) = name.and_then(|name| name.strip_prefix(PREFIX.as_bytes())) else {
            return (None, None);
        };
        let location = self.accessor_member(kernel, name).and_then(Node::location);
        (Some(names::shown(name).into()), location)
    }

    /// The local in which unoptimised code keeps a parameter. The debug information declares that.
    pub(crate) fn slot_of(&self, parameter: Id) -> Option<Id> {
        let (function, parameter) = self.behind_wrapper(parameter)?;
        let mut stores = self.body(function).filter(|it| it.is(Op::Store));
        let store = stores.find(|it| it.id(1).is_some_and(|value| self.without_casts(value) == parameter))?;
        Some(self.without_casts(store.id(0)?))
    }

    /// The function with the kernel's code, and its parameter that `parameter` is or is passed on to.
    fn behind_wrapper(&self, parameter: Id) -> Option<(&Function, Id)> {
        let function = self.function_of(parameter)?;
        let position = self.parameters(function).position(|id| id == parameter)?;
        let kernel = self.wrapped_by(function).unwrap_or(function);
        Some((kernel, self.parameters(kernel).nth(position)?))
    }

    /// The accessor of this name in the kernel's object, however deeply it is nested.
    fn accessor_member<'m>(&'m self, kernel: &Function, name: &[u8]) -> Option<Node<'m>> {
        let member_of = |class: Node<'m>| {
            let is_accessor = |it: Node| it.name().is_some_and(|class| class.starts_with(b"local_accessor<"));
            class
                .parts()
                .find(|part| part.name() == Some(name) && part.declared_type().is_some_and(is_accessor))
        };
        // The optimiser takes the object apart, but leaves its declaration.
        let mut locals = self.body(kernel).filter_map(|instruction| self.debug_node(instruction)?.local());
        locals.find_map(|local| {
            let declared = local.declared_type()?;
            // `this` points at the object.
            let object = declared.inner_type().unwrap_or(declared);
            member_of(find_class(object, &|class| member_of(class).is_some(), &mut { limits::TRACE_STEPS })?)
        })
    }
}
