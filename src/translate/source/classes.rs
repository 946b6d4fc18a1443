//! The class that the source declares an object with.
//!
//! Its SPIR-V type does not tell. A link gives all classes of one layout the same struct type, under
//! the name of the first, so that here `a.cells` and `b.bins` are the same member of the same type:
//!
//! ```text
//! struct A { [[intel::numbanks(4)]] int cells[64]; } a;
//! struct B { int bins[64]; } b;
//! ```
//!
//! The debug information still tells them apart. Where it does so for every access to such a
//! *shared* struct, each [`Member`] of it also says which class it belongs to.

use super::Module;
use super::debug::Node;
use super::member::Member;
use super::place::Place;
use crate::limits;
use crate::translate::module::debug_sets::code;
use crate::translate::words::{Id, Offset, grammar};
use rustc_hash::{FxHashMap, FxHashSet};
use spirv::Op;

/// For each struct type in a variable, the classes that it stands for.
pub type Classes = FxHashMap<Id, Vec<Offset>>;

/// The type itself, or for an array that of its elements.
fn without_arrays(declared: Node<'_>) -> Option<Node<'_>> {
    let types = std::iter::successors(Some(declared), |array| array.inner_type());
    types.take(limits::TRACE_STEPS).find(|node| node.code != code::ARRAY)
}

/// A class, then each that starts where it does. A cast can skip the steps into those.
fn leading_classes(class: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    let classes =
        std::iter::successors(Some(class), |outer| without_arrays(outer.part_at(0)?.0.declared_type()?));
    classes.take(limits::TRACE_STEPS)
}

/// Each translation unit describes a class anew.
fn identity(class: Node<'_>) -> Option<&[u8]> {
    class.symbol().or(class.name())
}

impl Module<'_> {
    /// The declared type of what `pointer` points at, without its array dimensions.
    pub(super) fn declared_pointee(&self, pointer: Id) -> Option<Node<'_>> {
        self.declared_pointee_within(pointer, limits::TRACE_STEPS)
    }

    fn declared_pointee_within(&self, pointer: Id, steps: usize) -> Option<Node<'_>> {
        let (pointer, steps) = (self.without_casts(pointer), steps.checked_sub(1)?);
        let definition = self.definition(pointer)?;
        let declared = match (definition.op()?, self.chain(pointer)) {
            (Op::Load, _) => self.declared_pointee_within(definition.id(2)?, steps)?.inner_type(),
            (Op::FunctionCall, _) => self.declaration(definition.id(2)?)?.return_type()?.inner_type(),
            (_, Some(chain)) => {
                let base = self.declared_pointee_within(chain.base, steps)?;
                self.declared_through(base, &self.classless_path(pointer)?.members)
            }
            _ => self.declaration(pointer)?.declared_type(),
        };
        without_arrays(declared?)
    }

    /// The declared type that `members` lead to from `class`, without its array dimensions.
    pub(super) fn declared_through<'m>(&'m self, class: Node<'m>, members: &[Member]) -> Option<Node<'m>> {
        members.iter().try_fold(class, |class, member| {
            let bits = self.size_of(member.structure)?.checked_mul(8)?;
            let class = leading_classes(class).find(|class| class.class_bits() == Some(bits))?;
            self.declared_part(class, member.structure, member.index)
        })
    }

    fn declared_part<'m>(&'m self, class: Node<'m>, structure: Id, index: u32) -> Option<Node<'m>> {
        let byte = self.layout(structure)?.offsets.get(index as usize)?;
        without_arrays(class.part_at(byte.checked_mul(8)?)?.0.declared_type()?)
    }

    /// A link leaves no two named structs with the same members, and few other modules are without such twins.
    fn may_be_linked(&self) -> bool {
        let mut layouts = FxHashSet::default();
        let mut structs = self.each(&self.index.types).filter(|definition| definition.is(Op::TypeStruct));
        !self.index.debug_sets.is_empty()
            && structs.all(|definition| {
                let named = definition.id(0).filter(|&id| self.is_named(id));
                named.is_none_or(|id| layouts.insert((definition.tail(1), self.is_packed(id))))
            })
    }

    /// Empty unless the module may be linked.
    fn struct_classes(&self) -> &Classes {
        self.tables.struct_classes.get_or_init(|| {
            let mut classes = Classes::default();
            if !self.may_be_linked() {
                return classes;
            }
            let declared =
                |id| Some((self.pointee(id)?, without_arrays(self.declaration(id)?.declared_type()?)?));
            let variables = self.each(&self.index.variables).filter_map(|variable| variable.id(1));
            let mut pending: Vec<_> = variables.filter_map(declared).collect();
            pending.reverse();
            let mut seen = FxHashSet::default();
            while let Some((outer, class)) = pending.pop() {
                let structure = self.innermost_element(outer);
                let bits = self.size_of(structure).and_then(|bytes| bytes.checked_mul(8));
                let fits =
                    class.code == code::COMPOSITE && class.class_bits() == bits && self.is_named(structure);
                if fits && seen.insert((structure, identity(class))) {
                    classes.entry(structure).or_default().push(class.instruction.at);
                    let types = (0..).map_while(|index| Some((index, self.member_type(structure, index)?)));
                    let structs =
                        types.filter(|&(_, it)| self.member_type(self.innermost_element(it), 0).is_some());
                    pending.extend(
                        structs.filter_map(|(at, it)| Some((it, self.declared_part(class, structure, at)?))),
                    );
                }
            }
            classes
        })
    }

    fn is_shared(&self, structure: Id) -> bool {
        self.struct_classes().get(&structure).is_some_and(|all| all.len() > 1)
    }

    /// Whether a member stands for those of several classes, which cannot be told apart.
    pub(crate) fn is_of_several_classes(&self, member: Member) -> bool {
        self.is_shared(member.structure) && self.told_apart(member.structure).is_none()
    }

    /// The classes of a shared struct, if every access to it can be traced to one of them.
    fn told_apart(&self, structure: Id) -> Option<&[Offset]> {
        if !self.is_shared(structure) || self.is_optimised() {
            return None;
        }
        let untraced = self.tables.untraced_structs.get_or_init(|| {
            let code = self.functions().iter().flat_map(|function| self.body(function));
            let chains = code.filter(|it| it.op().is_some_and(grammar::is_chain)).filter_map(|it| it.id(1));
            let mut untraced = FxHashSet::default();
            for chain in chains {
                let members = self.classless_path(chain).unwrap_or_default().members;
                let shared = (0..members.len()).filter(|&last| self.is_shared(members[last].structure));
                let lost = shared.filter(|&last| self.class_at_end(&members[..=last]).is_none());
                untraced.extend(lost.map(|last| members[last].structure));
            }
            untraced
        });
        (!untraced.contains(&structure)).then(|| &self.struct_classes()[&structure][..])
    }

    /// Which class of its struct the last member of a path belongs to.
    fn class_at_end(&self, path: &[Member]) -> Option<u32> {
        let (last, outer) = path.split_last()?;
        let holder = self.declared_through(self.declared_pointee(path[0].through?)?, outer)?;
        self.position_of(holder, last.structure)
    }

    fn position_of(&self, declared: Node, structure: Id) -> Option<u32> {
        let known = self.struct_classes().get(&structure)?.iter().take(limits::TRACE_STEPS);
        let known = known.map(|&at| self.debug_node(self.instruction(at)).and_then(identity));
        let position =
            leading_classes(declared).find_map(|class| known.clone().position(|it| it == identity(class)));
        position?.try_into().ok()
    }

    /// Gives each member of a path its class.
    pub(super) fn classify(&self, path: &mut [Member]) {
        for last in 0..path.len() {
            if self.told_apart(path[last].structure).is_some() {
                path[last].class = self.class_at_end(&path[..=last]).unwrap_or(0);
            }
        }
    }

    /// The class of a member of a shared struct.
    pub(super) fn shared_class(&self, member: Member) -> Option<Node<'_>> {
        self.debug_node(self.instruction(*self.told_apart(member.structure)?.get(member.class as usize)?))
    }

    /// A member of the struct that `holder` is, or is an array of.
    pub(crate) fn member_of(&self, holder: Place, structure: Id, index: u32) -> Member {
        let class = || {
            self.told_apart(structure)?;
            let declared = match holder {
                Place::Variable(id) | Place::Parameter(id) | Place::Value(id) => self.declared_pointee(id)?,
                Place::Member(outer) => {
                    let class = self.struct_classes().get(&outer.structure)?.get(outer.class as usize)?;
                    self.declared_part(
                        self.debug_node(self.instruction(*class))?,
                        outer.structure,
                        outer.index,
                    )?
                }
                Place::Function(_) | Place::Type(_) => return None,
            };
            self.position_of(declared, structure)
        };
        Member { class: class().unwrap_or(0), ..Member::new(structure, index) }
    }

    /// A member of a struct type, once for each class that the type stands for.
    pub(crate) fn members_at(&self, structure: Id, index: u32) -> impl Iterator<Item = Member> + use<> {
        let classes = self.told_apart(structure).map_or(1, <[_]>::len);
        (0..classes as u32).map(move |class| Member { class, ..Member::new(structure, index) })
    }
}
