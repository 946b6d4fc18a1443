//! Access chains: they move a pointer, and take it into struct members.

use super::Tracer;
use super::heap::Span;
use super::value::{Aim, Pointer, Region, Value};
use crate::analysis::report::members;
use crate::analysis::report::number::Number;
use crate::limits::report as limits;
use crate::source::place::Place;
use crate::words::{Id, Instruction};

impl Tracer<'_> {
    /// `base` is the position of the pointer among the operands. The indexes follow it.
    pub(super) fn chain(&mut self, chain: Instruction, base: usize, has_element: bool) -> Value {
        let module = self.module;
        let mut pointer = self.operand(chain, base).into_pointer();
        let mut current = chain.id(base).and_then(|base| module.pointee(base));
        for position in base + 1..chain.tail(0).len() {
            let index = self.number(chain, position);
            let steps_over = has_element && position == base + 1;
            let element =
                if steps_over { current } else { current.and_then(|outer| module.element_type(outer)) };
            let member = current.zip(index.value().and_then(|index| u32::try_from(index).ok()));
            current = match (element, member) {
                (Some(_), _) if index == Number::ZERO => element,
                (Some(element), _) => {
                    pointer.advance(
                        module.size_of(element).map(|size| index.times(Number::exactly(size as i64))),
                    );
                    Some(element)
                }
                (None, Some((structure, index))) => {
                    pointer.advance(members::start(module, structure, index));
                    self.enter_member(&mut pointer, structure, index);
                    module.member_type(structure, index)
                }
                (None, None) => {
                    pointer.advance(None);
                    None
                }
            };
        }
        Value::Pointer(pointer)
    }

    /// From here on the pointer stays inside the member, whatever index is added to it.
    fn enter_member(&mut self, pointer: &mut Pointer, structure: Id, index: u32) {
        let members = &self.catalog.members;
        if !members.are_in(structure) {
            return;
        }
        self.trace.places.insert(members::place(structure, index));
        if pointer.aims.len() > 2 * limits::AIMS {
            return;
        }
        let innermost = pointer.aims.iter().filter(|aim| aim.is_innermost);
        let skipped: Vec<_> = innermost.flat_map(|&aim| self.skipped_members(aim, structure)).collect();
        let entered = Region::Member(structure, index);
        pointer.aims.retain(|aim| match aim.region {
            Region::Member(outer, index) => aim.region != entered && members.is_memory(outer, index),
            Region::Object(_) => true,
        });
        pointer.aims.iter_mut().for_each(|aim| aim.is_innermost = false);
        pointer.aims.extend(skipped.into_iter().chain([Aim::start_of(entered)]));
    }

    /// The members around `structure` that the pointer got into by a cast, as it does into a
    /// first member once the code is optimised.
    fn skipped_members(&self, aim: Aim, structure: Id) -> Vec<Aim> {
        let (module, members, outer) = (self.module, &self.catalog.members, self.heap.place(aim.region));
        if module.memory_type(outer) == Some(structure) {
            return Vec::new();
        }
        let encloses = |place| {
            module
                .memory_type(place)
                .is_some_and(|t| members.are_in(t) && module.size_of(t) >= module.size_of(structure))
        };
        let touched = members.touched(module, outer, Span { offset: aim.offset, size: 1 }).into_iter();
        let aims = touched.filter_map(|(place, Span { offset, .. })| match place {
            Place::Member(member) if member.structure != structure && encloses(place) => Some(Aim {
                region: Region::Member(member.structure, member.index),
                offset,
                is_innermost: false,
            }),
            _ => None,
        });
        aims.collect()
    }
}
