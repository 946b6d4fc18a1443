//! The debug instruction sets: declarations of variables, functions and classes.

use super::{Location, Module, names};
use crate::translate::module::debug_sets::{DebugSet, code};
use crate::translate::module::types::Shape;
use crate::translate::words::{Id, Instruction, Offset};
use crate::{limits, parallel};
use rustc_hash::FxHashMap;
use spirv::Op;

const STATIC_MEMBER: u64 = 0x200;
const REFERENCE: u64 = 0x800 | 0x1000;

fn first_of_each(declared: Vec<(Id, Offset)>) -> FxHashMap<Id, Offset> {
    declared.into_iter().rev().collect()
}

/// One debug instruction. Arguments count from 0, after the instruction's number.
#[derive(Clone, Copy)]
pub struct Node<'m> {
    module: &'m Module<'m>,
    pub instruction: Instruction<'m>,
    pub code: u32,
    set: DebugSet,
}

impl<'m> Node<'m> {
    fn id(self, argument: usize) -> Option<Id> {
        self.instruction.id(4 + argument)
    }

    fn child(self, argument: usize) -> Option<Self> {
        self.module.debug_node(self.module.definition(self.id(argument)?)?)
    }

    fn number(self, argument: usize) -> Option<u64> {
        match self.set {
            DebugSet::OpenCl => self.id(argument).map(|literal| literal.0.into()),
            DebugSet::NonSemantic => self.constant(argument),
        }
    }

    fn constant(self, argument: usize) -> Option<u64> {
        self.module.constant(self.id(argument)?)
    }

    fn text(self, argument: usize) -> Option<&'m [u8]> {
        self.module.string(self.id(argument)?)
    }

    /// Only the OpenCL set links a member back to its class, which shifts the later arguments.
    fn after_class_link(self, argument: usize) -> usize {
        argument + usize::from(self.set == DebugSet::OpenCl)
    }

    pub fn name(self) -> Option<&'m [u8]> {
        self.text(0)
    }

    /// The linkage name of a function or global.
    pub fn symbol(self) -> Option<&'m [u8]> {
        if self.code == code::LOCAL { None } else { self.text(6) }
    }

    /// Where a declaration or a `DebugLine` points.
    pub fn location(self) -> Option<Location> {
        let first = if self.code == code::LINE { 0 } else { 2 };
        self.module.location(self.file(first)?, self.number(first + 1)?.try_into().ok()?)
    }

    fn file(self, argument: usize) -> Option<Id> {
        let source = self.child(argument).filter(|source| source.code == code::SOURCE);
        // The oldest set names the file directly.
        source.map_or_else(|| self.id(argument), |source| source.id(0))
    }

    /// Where the scope of a `DebugInlinedAt` stands. The newest set puts a column before it.
    fn scope_argument(self) -> usize {
        if self.child(1).is_some() { 1 } else { 2 }
    }

    /// The call that a `DebugScope`, or an inlined call, was inlined at.
    pub fn inlined_at(self) -> Option<Self> {
        let argument = if self.code == code::INLINED_AT { self.scope_argument() + 1 } else { 1 };
        self.child(argument).filter(|call| call.code == code::INLINED_AT)
    }

    /// The line of the call that a `DebugInlinedAt` stands for.
    pub fn call_location(self) -> Option<Location> {
        let scope = self.child(self.scope_argument())?.unwrapped()?;
        let file = scope.file(if scope.code == code::FUNCTION { 2 } else { 0 })?;
        self.module.location(file, self.number(0)?.try_into().ok()?)
    }

    /// The variable that a `DebugDeclare` or `DebugValue` is about.
    pub fn local(self) -> Option<Self> {
        if matches!(self.code, code::DECLARE | code::VALUE) { self.child(0) } else { None }
    }

    pub fn is_parameter(self) -> bool {
        self.code == code::LOCAL && self.id(7).is_some()
    }

    /// The type of a variable, member or base class, without typedefs and qualifiers.
    pub fn declared_type(self) -> Option<Self> {
        let argument = if self.code == code::INHERITANCE { self.after_class_link(0) } else { 1 };
        self.child(argument)?.unwrapped()
    }

    /// What a function returns.
    pub fn return_type(self) -> Option<Self> {
        if self.code == code::FUNCTION { self.child(1)?.child(1)?.unwrapped() } else { None }
    }

    fn unwrapped(mut self) -> Option<Self> {
        for _ in 0..limits::TRACE_STEPS {
            self = match self.code {
                code::QUALIFIER | code::TEMPLATE => self.child(0)?,
                code::TYPEDEF => self.child(1)?,
                _ => return Some(self),
            };
        }
        None
    }

    /// What a pointer type points at, or an array type holds.
    pub fn inner_type(self) -> Option<Self> {
        if matches!(self.code, code::POINTER | code::ARRAY) { self.child(0)?.unwrapped() } else { None }
    }

    pub fn is_reference(self) -> bool {
        self.code == code::POINTER && self.number(2).is_some_and(|flags| flags & REFERENCE != 0)
    }

    pub fn class_bits(self) -> Option<u64> {
        self.constant(7)
    }

    /// The data members and base classes of a class.
    pub fn parts(self) -> impl Iterator<Item = Self> {
        let listed = self.instruction.ids(4 + 9).filter(move |_| self.code == code::COMPOSITE);
        let nodes = listed.filter_map(move |id| self.module.debug_node(self.module.definition(id)?));
        nodes.filter(|part| match part.code {
            code::MEMBER => {
                part.number(part.after_class_link(7)).is_some_and(|flags| flags & STATIC_MEMBER == 0)
            }
            other => other == code::INHERITANCE,
        })
    }

    /// The offset and size of a member, in bits.
    pub fn member_bits(self) -> Option<(u64, u64)> {
        let bits = |argument| self.constant(self.after_class_link(argument));
        if self.code == code::MEMBER { bits(5).zip(bits(6)) } else { None }
    }

    /// The member or base class that holds the given bit, with its offset and size in bits.
    pub fn part_at(self, bit: u64) -> Option<(Self, (u64, u64))> {
        let base_bits = |base: Self| {
            Some((base.constant(base.after_class_link(1))?, base.declared_type()?.class_bits()?))
        };
        let placed = self.parts().filter_map(|part| match part.code {
            code::INHERITANCE => Some((part, base_bits(part)?)),
            _ => Some((part, part.member_bits()?)),
        });
        // An empty base, and a base's padding, lie under what follows them.
        placed.filter(|&(_, (start, size))| start <= bit && bit - start < size).last()
    }

    /// The dimensions that a variable of `bytes` bytes was declared with.
    pub fn declared_shape(self, bytes: u64) -> Option<Shape> {
        Self::shape_of(self.declared_type(), bytes)
    }

    /// The same for what a reference or pointer refers to.
    pub fn referred_shape(self, bytes: u64) -> Option<Shape> {
        Self::shape_of(self.declared_type()?.inner_type(), bytes)
    }

    fn shape_of(outermost: Option<Self>, bytes: u64) -> Option<Shape> {
        let mut shape = Shape { element: bytes, dimensions: Default::default() };
        let types = std::iter::successors(outermost, |array| array.inner_type());
        for array in types.take_while(|node| node.code == code::ARRAY).take(limits::TRACE_STEPS) {
            // Counts may be followed by as many lower bounds, which C++ leaves empty.
            let counts =
                (1..array.instruction.tail(4).len()).map_while(|argument| match array.child(argument) {
                    Some(range) if range.code == code::SUBRANGE => range.constant(2),
                    _ => array.constant(argument),
                });
            for count in counts.take(limits::TRACE_STEPS) {
                shape.element = shape.element.checked_div(count)?;
                shape.dimensions.push(count);
            }
        }
        (shape.bytes() == Some(bytes)).then_some(shape)
    }
}

impl Module<'_> {
    #[inline]
    pub(super) fn debug_node<'m>(&'m self, instruction: Instruction<'m>) -> Option<Node<'m>> {
        let extended = instruction.is(Op::ExtInst) || instruction.is(Op::ExtInstWithForwardRefsKHR);
        if !extended {
            return None;
        }
        let (sets, import) = (&self.index.debug_sets, instruction.id(2)?);
        let set = sets[sets.binary_search_by_key(&import, |&(id, _)| id).ok()?].1;
        Some(Node { module: self, instruction, code: instruction.operand(3)?, set })
    }

    #[inline]
    pub(crate) fn is_debug(&self, instruction: Instruction) -> bool {
        self.debug_node(instruction).is_some()
    }

    /// The variable whose declaration is reached at this instruction, if it is a `DebugDeclare`.
    pub(crate) fn declared_by_statement(&self, instruction: Instruction) -> Option<Id> {
        self.debug_node(instruction).filter(|node| node.code == code::DECLARE)?.id(1)
    }

    /// Whether the debug information declares this variable, parameter or function.
    pub(crate) fn is_declared(&self, id: Id) -> bool {
        self.declaration(id).is_some()
    }

    pub(super) fn debug_nodes(&self) -> impl Iterator<Item = Node<'_>> {
        self.each(&self.index.debug).filter_map(|instruction| self.debug_node(instruction))
    }

    /// A non-empty `OpString`.
    pub(super) fn string(&self, id: Id) -> Option<&[u8]> {
        Some(self.definition_as(id, Op::String)?.string(1)).filter(|text| !text.is_empty())
    }

    /// The debug instruction that declares a variable, parameter or function.
    pub(super) fn declaration(&self, id: Id) -> Option<Node<'_>> {
        let declarations = self.tables.declarations.get_or_init(|| {
            first_of_each(self.index.debug.iter().filter_map(|&at| self.declared_by(at)).collect())
        });
        self.debug_node(self.instruction(*declarations.get(&id)?))
    }

    /// The same table, made on all cores. That must not happen inside the lock, where a waiting
    /// thread could take up a job that needs the table.
    pub(super) fn prepare_declarations(&self) {
        if self.tables.declarations.get().is_none() {
            let declared = parallel::filter_map(&self.index.debug, |&at| self.declared_by(at));
            self.tables.declarations.get_or_init(|| first_of_each(declared));
        }
    }

    /// The id that the debug instruction at `at` declares, and where the declaration is.
    fn declared_by(&self, at: Offset) -> Option<(Id, Offset)> {
        let node = self.debug_node(self.instruction(at))?;
        let declared = match node.code {
            code::GLOBAL => Some((node.id(7)?, node)),
            code::FUNCTION if node.set == DebugSet::OpenCl => Some((node.id(9)?, node)),
            code::DEFINITION => Some((node.id(1)?, node.child(0)?.unwrapped()?)),
            code::DECLARE => Some((self.without_casts(node.id(1)?), node.child(0)?)),
            // Optimised code may tie a variable to its slot this way, but just as well a pointer
            // to what it points at. Only the name tells the two apart.
            code::VALUE => {
                let (slot, local) = (self.variable(self.without_casts(node.id(1)?))?.id(1)?, node.child(0)?);
                let name = names::without_llvm_suffixes(str::from_utf8(self.stored_name(slot)?).ok()?);
                (local.name()? == name.as_bytes()).then_some((slot, local))
            }
            _ => None,
        };
        declared.map(|(id, declaration)| (id, declaration.instruction.at))
    }

    /// Where a variable, parameter or function is declared.
    pub(crate) fn declared_at(&self, id: Id) -> Option<Location> {
        self.declaration(id)?.location()
    }

    /// The shape in a variable's declaration, which the type of a constant table can hide.
    pub(crate) fn declared_shape(&self, variable: Id) -> Option<Shape> {
        self.declaration(variable)?.declared_shape(self.size_of(self.pointee(variable)?)?)
    }
}
