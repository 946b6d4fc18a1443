//! Struct members that are memories, and where they lie inside other types.

use super::number::Number;
use super::trace::Span;
use crate::source::Module;
use crate::source::place::{Member, Place};
use crate::words::Id;
use rustc_hash::{FxHashMap, FxHashSet};
use spirv::Op;

pub fn place(structure: Id, index: u32) -> Place {
    Place::Member(Member { structure, index, through: None })
}

/// The offset of a member in its struct.
pub fn start(module: &Module, structure: Id, index: u32) -> Option<Number> {
    module.layout(structure)?.offsets.get(index as usize).map(|&start| Number::exactly(start as i64))
}

pub struct Members {
    memories: FxHashSet<(Id, u32)>,
    /// Each type with such a member somewhere inside. For a struct, the members that are or hold one.
    holders: FxHashMap<Id, Vec<u32>>,
}

impl Members {
    pub fn new(module: &Module, memories: FxHashSet<(Id, u32)>) -> Self {
        let mut holders = FxHashMap::default();
        for definition in module.each(&module.index.types).filter(|_| !memories.is_empty()) {
            let Some(id) = definition.id(0) else { continue };
            if definition.is(Op::TypeStruct) {
                let leads_on = |&(index, part): &(u32, Id)| {
                    memories.contains(&(id, index)) || holders.contains_key(&part)
                };
                let indexes: Vec<_> =
                    (0..).zip(definition.ids(1)).filter(leads_on).map(|(index, _)| index).collect();
                holders.extend((!indexes.is_empty()).then_some((id, indexes)));
            } else if module.element_type(id).is_some_and(|element| holders.contains_key(&element)) {
                holders.insert(id, Vec::new());
            }
        }
        Self { memories, holders }
    }

    pub fn is_memory(&self, structure: Id, index: u32) -> bool {
        self.memories.contains(&(structure, index))
    }

    /// Whether any of them lies inside this type.
    pub fn are_in(&self, type_id: Id) -> bool {
        self.holders.contains_key(&type_id)
    }

    /// Those inside `outer` that `span` may overlap, each with its own share of the span.
    pub fn touched(&self, module: &Module, outer: Place, span: Span) -> Vec<(Place, Span)> {
        let mut touched = Vec::new();
        if self.holders.is_empty() {
            return touched;
        }
        let mut pending: Vec<_> =
            module.memory_type(outer).filter(|&t| self.are_in(t)).map(|t| (t, span)).into_iter().collect();
        let mut visits = FxHashMap::<Id, u8>::default();
        while let Some((type_id, span)) = pending.pop() {
            let Some(indexes) = self.holders.get(&type_id) else { continue };
            // A second visit stands for all later ones, of which nested types can make very many.
            let visits = visits.entry(type_id).or_default();
            let Some(&span) = [span, Span::ANYWHERE].get(usize::from(*visits)) else { continue };
            *visits += 1;
            if let Some(element) = module.element_type(type_id) {
                pending.push((element, in_element(span, module.size_of(element)).unwrap_or(Span::ANYWHERE)));
            }
            for &index in indexes {
                let Some(part) = module.member_type(type_id, index) else { continue };
                let Some(share) = share(
                    span,
                    Span::new(start(module, type_id, index).unwrap_or(Number::ANY), module.size_of(part)),
                ) else {
                    continue;
                };
                touched.extend(self.is_memory(type_id, index).then_some((place(type_id, index), share)));
                pending.push((part, share));
            }
        }
        touched
    }
}

/// The span from the start of its array element, if it surely lies in one.
fn in_element(span: Span, element_size: Option<u64>) -> Option<Span> {
    let size = i64::try_from(element_size?).ok()?;
    let offset = Number::compute(Op::SMod, span.offset, Number::exactly(size), i64::BITS);
    Some(Span { offset, ..span }).filter(|inner| inner.end() <= size.into())
}

/// What `span` covers of `member`, from the member's start.
fn share(span: Span, member: Span) -> Option<Span> {
    span.overlaps(member).then(|| {
        let offset = span.offset.minus(member.offset);
        match offset.value() {
            Some(start) => {
                let end = Span { offset, ..span }.end().min(member.size.into());
                Span {
                    offset: Number::exactly(start.max(0)),
                    size: (end - i128::from(start.max(0))).max(0) as u64,
                }
            }
            None => Span { offset, ..span },
        }
    })
}
