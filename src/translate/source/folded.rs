//! Members that no access chain leads to, because the compiler has folded the last steps away.
//!
//! A step into a first member or element does not change an address. The front end drops such steps
//! from a constant address, and the optimiser from any. So with
//!
//! ```text
//! struct Row { int taps[4]; };
//! constexpr Row rows[2] = ...;
//! ```
//!
//! the pointer for `rows[1].taps` is that for `rows[1]`, and the one for `rows[0].taps` is a cast of
//! `rows`. What such a pointer stands for shows in its sizeinfo, or in the type that it is cast to.

use super::Module;
use super::member::Member;
use super::place::Place;
use crate::limits;
use crate::translate::module::types::Shape;
use crate::translate::words::{self, Id, grammar, numbers};
use bstr::ByteSlice;
use smallvec::SmallVec;
use spirv::{Capability, Decoration, Op, StorageClass};

/// A constant address: a byte of a global.
#[derive(Clone, Copy)]
pub struct Address {
    pub global: Id,
    pub byte: u64,
}

type Members = SmallVec<[Member; 2]>;

/// The functions that are looked at to tell whether the optimiser has run.
const SAMPLED_FUNCTIONS: usize = 64;

impl Module<'_> {
    pub(crate) fn folded_address(&self, mut pointer: Id) -> Option<Address> {
        // Few pointers lead to a global, and the way there is cheaper than its sizes.
        let global = self.global_under(pointer)?;
        let mut byte = 0u64;
        loop {
            pointer = self.without_casts(pointer);
            if pointer == global {
                return Some(Address { global, byte });
            }
            let chain = self.chain(pointer)?;
            let mut current = chain.base_type?;
            if let Some(element) = chain.element {
                byte = byte.checked_add(self.constant(element)?.checked_mul(self.size_of(current)?)?)?;
            }
            for index in numbers(chain.indexes) {
                let index = self.constant(Id(index))?;
                let (inner, offset) = match self.element_type(current) {
                    Some(element) => (element, index.checked_mul(self.size_of(element)?)?),
                    None => (
                        self.member_type(current, index.try_into().ok()?)?,
                        *self.layout(current)?.offsets.get(index as usize)?,
                    ),
                };
                (current, byte) = (inner, byte.checked_add(offset)?);
            }
            pointer = chain.base;
        }
    }

    /// The global that `pointer` is made from by casts and access chains alone.
    fn global_under(&self, mut pointer: Id) -> Option<Id> {
        for _ in 0..limits::TRACE_STEPS {
            let definition = self.definition(pointer)?;
            pointer = match grammar::operation(definition)? {
                (op, _) if grammar::is_variable(op) => {
                    return self.function_of(pointer).is_none().then_some(pointer);
                }
                (op, first) if grammar::is_cast(op) => definition.id(first)?,
                (op, _) if grammar::is_chain(op) => self.chain(pointer)?.base,
                _ => return None,
            };
        }
        None
    }

    /// The member that `pointer` stands for, if that lies deeper than its last access chain leads.
    pub(crate) fn folded_member(&self, pointer: Id) -> Option<Member> {
        if self.variable(pointer).is_some() {
            return None;
        }
        let is_constant = self.folded_address(pointer).is_some();
        if !is_constant && !self.is_optimised() {
            return None;
        }
        let mut members = self.leading_members(pointer);
        if members.is_empty() {
            return None;
        }
        if let Some(stated) = self.stated_shape(pointer) {
            let source = self.without_casts(pointer);
            let own_type = match self.last_member(source) {
                Some((member, true)) => self.member_type(member.structure, member.index),
                // The annotation of a reference member is on the pointer loaded from it.
                _ => match self.definition_as(source, Op::Load) {
                    Some(load) => load.id(0),
                    None => self.variable(source).and_then(|_| self.pointee(source)),
                },
            };
            let fits_own = own_type.and_then(|own| self.shape(own)).as_ref() == Some(stated);
            members.retain(|&mut member| self.member_shape(member).as_ref() == Some(stated));
            if !fits_own && members.len() == 1 {
                return members.pop();
            }
        }
        if !is_constant {
            return None;
        }
        let used_as = self.type_after_annotation(pointer).or_else(|| self.type_given_by_cast(pointer))?;
        members.into_iter().rfind(|&member| self.starts_with(member, used_as))
    }

    /// The members that a constant address is cast into, outermost first.
    pub(crate) fn members_entered(&self, cast: Id) -> Members {
        let Some(used_as) = self.type_given_by_cast(cast) else { return Members::new() };
        let mut members = self.leading_members(cast);
        members.retain(|&mut member| self.starts_with(member, used_as));
        members
    }

    /// The member that an annotated cast stands for, if not what it is a cast of.
    pub(crate) fn member_of_cast(&self, cast: Id) -> Option<Member> {
        self.folded_member(cast).or_else(|| self.first_member_of_global(cast))
    }

    /// Whether a pointer to a piece is really one to the base class that starts with it.
    pub(crate) fn is_base_address(&self, pointer: Id, piece: Member) -> bool {
        self.is_pieces(piece.structure)
            && self.type_after_annotation(pointer).is_some_and(|used_as| !self.starts_with(piece, used_as))
    }

    /// What a cast takes a global's pieces for, where no debug information says which members they are.
    pub(crate) fn type_in_unknown_pieces(&self, cast: Id) -> Option<Id> {
        let global = self.folded_address(cast)?.global;
        let is_pieced = self.leading_types(self.pointee(global)?).any(|inner| self.is_pieces(inner));
        if is_pieced && !self.is_declared(global) { self.type_given_by_cast(cast) } else { None }
    }

    /// The constant that `member` is a piece of. Unrelated constants can share the type of their pieces.
    pub(crate) fn global_in_pieces(&self, member: Member) -> Option<Id> {
        if !self.is_pieces(member.structure) {
            return None;
        }
        Some(self.folded_address(member.through?)?.global)
    }

    /// Failing other evidence, an annotated cast of a global in a function stands for its first member:
    /// what is said of the global itself is always on the variable.
    pub(super) fn first_member_of_global(&self, cast: Id) -> Option<Member> {
        let global = self.without_casts(cast);
        let class = StorageClass::from_u32(self.variable(global)?.operand(2)?)?;
        let is_local =
            matches!(class, StorageClass::Function | StorageClass::Private | StorageClass::Workgroup);
        if global == cast || is_local || self.function_of(cast).is_none() {
            return None;
        }
        // A wrapper has one member. Past any other struct, more than one member could be meant.
        let members = self.leading_members(cast);
        let (last, outer) = members.split_last()?;
        let is_wrapper = |member: &Member| self.member_type(member.structure, 1).is_none();
        (outer.iter().all(is_wrapper) && !self.is_pieces(last.structure)).then_some(*last)
    }

    /// The members that start where `pointer` points and that no chain has entered, outermost first.
    fn leading_members(&self, pointer: Id) -> Members {
        let source = self.without_casts(pointer);
        let outer = match self.last_member(source) {
            Some((member, true)) => self.member_type(member.structure, member.index),
            _ => self.pointee(source),
        };
        let structs = outer.into_iter().flat_map(|outer| self.leading_types(outer));
        let structs = structs.filter(|&inner| self.member_type(inner, 0).is_some());
        let first_members = structs
            .take_while(|&structure| !self.is_union(structure))
            .map(|structure| self.member_of(Place::Value(source), structure, 0).through(source));
        first_members
            .filter(|&member| !self.is_pieces(member.structure) || self.debug_piece(member).is_some())
            .collect()
    }

    /// Whether the member is, or starts with, something of the given type.
    fn starts_with(&self, member: Member, used_as: Id) -> bool {
        let Some(outer) = self.member_type(member.structure, member.index) else { return false };
        self.leading_types(outer).any(|inner| {
            inner == used_as || (self.is_pieces(inner) && self.size_of(inner) == self.size_of(used_as))
        })
    }

    pub(super) fn member_shape(&self, member: Member) -> Option<Shape> {
        let declared = self.is_pieces(member.structure).then(|| self.declared_piece_shape(member)).flatten();
        declared.or_else(|| self.shape(self.member_type(member.structure, member.index)?))
    }

    /// What a cast makes its pointer point at. A pointer to bytes says nothing.
    fn type_given_by_cast(&self, cast: Id) -> Option<Id> {
        let is_cast = self.without_casts(cast) != cast;
        self.pointee(cast).filter(|&pointee| is_cast && !self.is_byte(pointee))
    }

    /// The compiler turns an annotated pointer into one to bytes, and that into one to the member.
    fn type_after_annotation(&self, pointer: Id) -> Option<Id> {
        let mut as_bytes = self.pointee(pointer).is_some_and(|own| self.is_byte(own)).then_some(pointer);
        for instruction in self.code_after(pointer).take(limits::TRACE_STEPS) {
            if !instruction.op().is_some_and(grammar::is_cast) {
                continue;
            }
            let (result, operand) = (instruction.id(1)?, instruction.id(2)?);
            match self.type_given_by_cast(result) {
                Some(used_as) if Some(operand) == as_bytes => return Some(used_as),
                None if operand == pointer => as_bytes = Some(result),
                _ => {}
            }
        }
        None
    }

    /// The sizeinfo that is stored on `pointer`.
    fn stated_shape(&self, pointer: Id) -> Option<&Shape> {
        let shapes = self.tables.stated_shapes.get_or_init(|| {
            let texts = self.decorations(|number| number == Decoration::UserSemantic as u32);
            let shapes = texts.iter().filter_map(|text| {
                Some((text.target.id, sizeinfo(words::split_string(self.operands(text)).0)?))
            });
            shapes.collect()
        });
        shapes.get(&pointer)
    }

    /// Whether the optimiser seems to have run. Until it does, a function stores its arguments in
    /// stack slots. Names that start with `__` are the compiler's libraries, built with flags of their own.
    pub(crate) fn is_optimised(&self) -> bool {
        *self.tables.is_optimised.get_or_init(|| {
            let sample = self.functions().iter().filter(|function| {
                self.parameters(function).next().is_some()
                    && self.body(function).any(|instruction| instruction.is(Op::Label))
                    && !self.symbol(function.id).is_some_and(|symbol| symbol.starts_with(b"__"))
                    && self.wrapped_by(function).is_none()
            });
            let (mut sampled, mut storing) = (0, 0);
            for function in sample.take(SAMPLED_FUNCTIONS) {
                let stores_argument = self.body(function).any(|store| {
                    store.is(Op::Store)
                        && store
                            .id(1)
                            .is_some_and(|value| self.definition_as(value, Op::FunctionParameter).is_some())
                        && store.id(0).is_some_and(|slot| self.variable(self.without_casts(slot)).is_some())
                });
                sampled += 1;
                storing += usize::from(stores_argument);
            }
            self.has_capability(Capability::Kernel) && storing * 2 < sampled
        })
    }
}

fn sizeinfo(text: &[u8]) -> Option<Shape> {
    let (_, rest) = text.split_once_str("{sizeinfo:")?;
    let mut numbers = rest.split_once_str("}")?.0.to_str().ok()?.split(',').map(|number| number.parse().ok());
    Some(Shape { element: numbers.next()??, dimensions: numbers.collect::<Option<_>>()? })
}
