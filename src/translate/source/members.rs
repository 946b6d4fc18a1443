//! Names of struct members. Nothing links a SPIR-V struct to its class in the debug information,
//! so the class is found from the pointer that is accessed, or else by name and size.

use super::debug::Node;
use super::member::{Member, MemberInfo};
use super::tables::Fields;
use super::{Module, demangle, names};
use crate::limits;
use crate::translate::module::debug_sets::code;
use crate::translate::module::decorations::Target;
use crate::translate::module::types::Shape;
use crate::translate::words::{Id, Offset};
use rustc_hash::FxHashMap;
use smol_str::{SmolStr, format_smolstr};
use spirv::Op;
use std::borrow::Cow;

/// The operands from which a class's members are worth a table.
const WIDE_CLASS: usize = 128;

/// Of members that share an offset and a size, as in a union, the first is kept.
fn fields(class: Node) -> Fields {
    let mut fields = Fields::default();
    for (bits, part) in class.parts().filter_map(|part| Some((part.member_bits()?, part))) {
        fields.entry(bits).or_insert(part.instruction.at);
    }
    fields
}

/// `ns::Lines<short, 32>` as `Lines`.
fn bare(class: &str) -> &str {
    let last = if class.contains(':') { demangle::split_scope(class).1 } else { class };
    last.split_once('<').map_or(last, |(bare, _)| bare)
}

fn class_name(class: Node<'_>) -> Option<Cow<'_, str>> {
    if class.code == code::COMPOSITE { class.name().map(names::shown) } else { None }
}

/// A closure or an unnamed struct has a mangled name or none, and people do not use it.
fn qualified(class: Option<&str>, member: &str) -> SmolStr {
    match class.filter(|class| !class.starts_with("_Z") && *class != "anon") {
        Some(class) => format_smolstr!("{class}::{member}"),
        None => member.into(),
    }
}

impl Module<'_> {
    pub(crate) fn member_info(&self, member: Member) -> MemberInfo {
        if let Some((class, field)) = self.debug_member(member) {
            return MemberInfo {
                name: field.name().map(|name| qualified(Some(&class), &names::shown(name))),
                location: field.location(),
                is_reference: field.declared_type().is_some_and(Node::is_reference),
            };
        }
        let stored = self.stored_name(Target { id: member.structure, member: Some(member.index) });
        let class = self.type_name(member.structure);
        let name = stored.or_else(|| self.access_name(member)).map(|name| {
            let class = class.as_deref().map(|class| demangle::split_scope(class).1);
            qualified(class, names::without_llvm_suffixes(&names::shown(name)))
        });
        MemberInfo { name, ..MemberInfo::default() }
    }

    /// `Tile.0`, for a member that has no name in a struct that has one.
    pub(crate) fn numbered_member(&self, member: Member) -> Option<SmolStr> {
        let class = self.type_name(member.structure).filter(|name| !name.starts_with("_Z"))?;
        Some(format_smolstr!("{}.{}", demangle::split_scope(&class).1, member.index))
    }

    /// The member's declaration, with the name of its class.
    fn debug_member(&self, member: Member) -> Option<(Cow<'_, str>, Node<'_>)> {
        self.index.debug_sets.first()?;
        if self.is_pieces(member.structure) {
            let (class, field) = self.debug_piece(member)?;
            return Some((class_name(class)?, field));
        }
        if let Some(class) = self.shared_class(member) {
            return Some((class_name(class)?, self.field(class, member)?));
        }
        let bits = self.size_of(member.structure)?.checked_mul(8)?;
        let name = self.type_name(member.structure)?;
        let name = bare(&name);
        let is_it = |class: Node| {
            class.class_bits() == Some(bits) && class_name(class).is_some_and(|n| bare(&n) == name)
        };
        let mut steps = limits::TRACE_STEPS;
        let traced = member.through.and_then(|pointer| self.debug_pointee(pointer, &mut steps));
        if let Some(class) = traced.and_then(|outer| find_class(outer, &is_it, &mut steps)) {
            return Some((class_name(class)?, self.field(class, member)?));
        }
        // Instantiations of one template agree on the member, though not on the class's arguments.
        let candidates = self.classes().get(&(name.to_owned(), bits))?.iter().take(limits::TRACE_STEPS);
        let classes = candidates.filter_map(|&at| self.debug_node(self.instruction(at)));
        let mut fields = classes.filter_map(|class| Some((class, self.field(class, member)?)));
        let (class, field) = fields.next()?;
        let mut class_name = class_name(class)?;
        for (other_class, other) in fields {
            if other.name() != field.name() {
                return None;
            } else if other_class.name() != class.name() {
                class_name = name.to_owned().into();
            }
        }
        Some((class_name, field))
    }

    fn field<'m>(&'m self, class: Node<'m>, member: Member) -> Option<Node<'m>> {
        let offset = *self.layout(member.structure)?.offsets.get(member.index as usize)?;
        let size = self.size_of(self.member_type(member.structure, member.index)?)?;
        let bits = (offset.checked_mul(8)?, size.checked_mul(8)?);
        if class.instruction.tail(0).len() < WIDE_CLASS {
            return class.parts().find(|part| part.member_bits() == Some(bits));
        }
        let wide_classes = self.tables.wide_classes.get_or_init(|| {
            let wide = self.debug_nodes().filter(|class| class.instruction.tail(0).len() >= WIDE_CLASS);
            wide.map(|class| (class.instruction.at, fields(class))).collect()
        });
        self.debug_node(self.instruction(*wide_classes.get(&class.instruction.at)?.get(&bits)?))
    }

    /// The class and member that a piece of a global's initial value stands for, if it is a whole one.
    pub(super) fn debug_piece(&self, piece: Member) -> Option<(Node<'_>, Node<'_>)> {
        let address = self.folded_address(piece.through?)?;
        let piece_type = self.member_type(piece.structure, piece.index)?;
        let size = self.size_of(piece_type)?.checked_mul(8)?;
        let mut bit = address.byte.checked_mul(8)?;
        let mut current = self.declaration(address.global)?.declared_type();
        let mut found = None;
        for _ in 0..limits::TRACE_STEPS {
            let Some(outer) = current else { break };
            if outer.code == code::ARRAY {
                current = outer.inner_type();
                let element =
                    current.filter(|element| element.code == code::COMPOSITE).and_then(Node::class_bits);
                bit = element.and_then(|bits| bit.checked_rem(bits)).unwrap_or(bit);
                continue;
            }
            let Some((part, (start, bits))) = outer.part_at(bit) else { break };
            bit -= start;
            if part.code == code::MEMBER && (bit, bits) == (0, size) {
                found = Some((outer, part));
                // A piece that has a class of its own leads on to that class's members.
                if self.leading_types(piece_type).any(|inner| self.is_named(inner)) {
                    break;
                }
            }
            current = part.declared_type();
        }
        found
    }

    /// The shape in the declaration of a member that is a piece of an initial value.
    pub(super) fn declared_piece_shape(&self, piece: Member) -> Option<Shape> {
        let bytes = self.size_of(self.member_type(piece.structure, piece.index)?)?;
        self.debug_piece(piece)?.1.declared_shape(bytes)
    }

    /// The declared type of the object that `pointer` points into.
    fn debug_pointee(&self, pointer: Id, steps: &mut usize) -> Option<Node<'_>> {
        *steps = steps.checked_sub(1)?;
        let pointer = self.without_casts(pointer);
        let definition = self.definition(pointer)?;
        if definition.is(Op::Load) {
            return self.debug_pointee(definition.id(2)?, steps)?.inner_type();
        }
        let Some(chain) = self.chain(pointer) else { return self.declaration(pointer)?.declared_type() };
        let outer = self.debug_pointee(chain.base, steps)?;
        let Some((member, _)) = self.last_member(pointer) else { return Some(outer) };
        let bits = self.size_of(member.structure)?.checked_mul(8);
        let holds_it = |class: Node| class.class_bits() == bits && self.field(class, member).is_some();
        self.field(find_class(outer, &holds_it, steps)?, member)?.declared_type()
    }

    fn classes(&self) -> &FxHashMap<(String, u64), Vec<Offset>> {
        self.tables.classes.get_or_init(|| {
            let mut classes = FxHashMap::<_, Vec<_>>::default();
            for class in self.debug_nodes() {
                if let Some((name, bits)) = class_name(class).zip(class.class_bits()) {
                    classes.entry((bare(&name).to_owned(), bits)).or_default().push(class.instruction.at);
                }
            }
            classes
        })
    }

    /// LLVM names an access after its member and numbers the repeats, so the shortest is the best.
    fn access_name(&self, member: Member) -> Option<&[u8]> {
        let accesses = self.tables.named_accesses.get_or_init(|| {
            let mut best = FxHashMap::<_, Id>::default();
            let length = |id| self.stored_name(id).map_or(usize::MAX, <[u8]>::len);
            for id in self.each(&self.index.names).filter_map(|name| name.id(0)) {
                if let Some((member, true)) = self.last_member(id) {
                    let known = best.entry((member.structure, member.index)).or_insert(id);
                    *known = std::cmp::min_by_key(*known, id, |&id| length(id));
                }
            }
            best
        });
        self.stored_name(*accesses.get(&(member.structure, member.index))?)
    }
}

/// The first class that is `wanted` among `outer`, its elements, its bases and its members.
pub(super) fn find_class<'m>(
    outer: Node<'m>,
    wanted: &dyn Fn(Node<'m>) -> bool,
    steps: &mut usize,
) -> Option<Node<'m>> {
    *steps = steps.checked_sub(1)?;
    match outer.code {
        code::ARRAY => find_class(outer.inner_type()?, wanted, steps),
        code::COMPOSITE if wanted(outer) => Some(outer),
        _ => outer.parts().take(*steps).find_map(|part| find_class(part.declared_type()?, wanted, steps)),
    }
}
