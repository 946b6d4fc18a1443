//! Pairs the targets of two files.

use super::address::{self, Address};
use super::change::Diff;
use super::meaning::Meaning;
use super::side::{Side, changes};
use crate::parallel;
use crate::translate::annotation::table::Family;
use crate::translate::annotation::{Annotated, Annotations, LowerOptions};
use crate::translate::source::Module;
use crate::translate::source::place::Place;
use crate::translate::words::{Offset, header};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::{SmallVec, smallvec};

pub fn between(old: &[Module], new: &[Module]) -> Diff {
    let size = old.iter().map(|module| module.as_bytes().len()).sum();
    let is_by_id = matches!((old, new), ([old], [new]) if is_same_build(old, new));
    let (old, new) = if is_by_id {
        by_id(&old[0], &new[0])
    } else {
        let (old, mut new) = parallel::join(size, || by_name(old), || by_name(new));
        new.align_namesakes(&old);
        (old, new)
    };
    let mut pairs: Vec<_> = new.sides.iter().map(|side| (None, Some(side))).collect();
    let mut removed = Vec::new();
    for (address, &position) in &old.positions {
        match new.positions.get(address) {
            Some(&paired) => pairs[paired].0 = Some(&old.sides[position]),
            None => removed.push(position),
        }
    }
    removed.sort_unstable();
    pairs.extend(removed.into_iter().map(|position| (Some(&old.sides[position]), None)));
    pairs.retain(|(old, new)| old.map(|side| &side.meaning) != new.map(|side| &side.meaning));
    let mut changes = changes(&pairs);
    changes.iter_mut().for_each(|change| change.stands_for_namesakes = !is_by_id);
    changes.sort_by(|a, b| a.function().cmp(&b.function()));
    Diff { changes, is_joined: false }
}

fn is_same_build(old: &Module, new: &Module) -> bool {
    let identities = || parallel::join(old.as_bytes().len(), || old.identity(), || new.identity());
    old.header(header::BOUND) == new.header(header::BOUND) && matches!(identities(), (old, new) if old == new)
}

/// The annotated things of one file, each once.
#[derive(Default)]
struct Sides<'m> {
    sides: Vec<Side<'m>>,
    positions: FxHashMap<Address<'m>, usize>,
}

impl<'m> Sides<'m> {
    fn of_module(addressed: Vec<(Address<'m>, Side<'m>)>) -> Self {
        let mut sides = Self::default();
        sides.sides.reserve(addressed.len());
        sides.positions.reserve(addressed.len());
        for (address, side) in addressed {
            let is_member = matches!(side.place, Place::Member(_));
            sides.add(address, side, if is_member { Meaning::union } else { Meaning::plus });
        }
        sides
    }

    fn add(&mut self, address: Address<'m>, side: Side<'m>, combine: fn(Meaning, Meaning) -> Meaning) {
        let position = *self.positions.entry(address).or_insert(self.sides.len());
        match self.sides.get_mut(position) {
            Some(known) => known.meaning = combine(std::mem::take(&mut known.meaning), side.meaning),
            None => self.sides.push(side),
        }
    }

    /// Without debug information the instantiations of a class share a name, and a link reorders
    /// them. So members that say what a namesake in `old` says take its position, and the others
    /// take the positions that are left, in order.
    fn align_namesakes(&mut self, old: &Self) {
        let mut earlier = old.members();
        for (name, members) in self.members() {
            let namesakes = earlier.remove(&name).unwrap_or_default();
            let mut equals = FxHashMap::<_, Vec<_>>::default();
            for &(position, side) in namesakes.iter().rev() {
                equals.entry(&old.sides[side].meaning).or_default().push(position);
            }
            let equal = |&(_, side): &(usize, usize)| equals.get_mut(&self.sides[side].meaning)?.pop();
            let paired: Vec<_> = members.iter().map(equal).collect();
            let taken: FxHashSet<_> = paired.iter().flatten().collect();
            let mut free = (0..).filter(|position| !taken.contains(position));
            members.iter().for_each(|&(position, _)| _ = self.positions.remove(&name.at(position)));
            for (&(_, side), position) in members.iter().zip(&paired) {
                self.positions
                    .extend(position.or_else(|| free.next()).map(|position| (name.at(position), side)));
            }
        }
    }

    /// By name: the position of each member among its namesakes, and in `sides`.
    fn members(&self) -> FxHashMap<Address<'m>, Vec<(usize, usize)>> {
        let mut members = FxHashMap::<_, Vec<_>>::default();
        for (address, &side) in &self.positions {
            if matches!(self.sides[side].place, Place::Member(_)) {
                members.entry(address.at(0)).or_default().push((address.position, side));
            }
        }
        members.values_mut().for_each(|namesakes| namesakes.sort_unstable());
        members
    }

    /// A function that several images share counts once.
    fn with(mut self, other: Self) -> Self {
        let mut addresses: Vec<_> = other.positions.into_iter().collect();
        addresses.sort_unstable_by_key(|&(_, position)| position);
        for ((address, _), side) in addresses.into_iter().zip(other.sides) {
            self.add(address, side, Meaning::union);
        }
        self
    }
}

/// Two edits of one build. Only the variables and accesses whose words differ need a closer look.
fn by_id<'m>(old: &'m Module<'m>, new: &'m Module<'m>) -> (Sides<'m>, Sides<'m>) {
    let (before, after) = parallel::join(
        old.as_bytes().len(),
        || Annotations::with_properties(old),
        || Annotations::with_properties(new),
    );
    let (before, after) = (before.targets(), after.targets());
    let mut touched = FxHashSet::default();
    let mut later = after.iter().peekable();
    for annotated in &before {
        while let Some(added) = later.next_if(|later| later.target < annotated.target) {
            touched.insert(added.target.id);
        }
        if later
            .next_if(|later| later.target == annotated.target)
            .is_none_or(|later| !later.has_same_words(annotated))
        {
            touched.insert(annotated.target.id);
        }
    }
    touched.extend(later.map(|added| added.target.id));
    let touched: FxHashSet<_> = touched.into_iter().map(|id| old.without_casts(id)).collect();
    let sides = |module: &'m Module<'m>, targets: &[Annotated]| {
        let targets =
            targets.iter().filter(|annotated| touched.contains(&module.without_casts(annotated.target.id)));
        let sides = targets.flat_map(|annotated| sides_of(module, annotated));
        Sides::of_module(sides.map(|side| (address::by_id(module, side.place, side.target), side)).collect())
    };
    parallel::join(old.as_bytes().len(), || sides(old, &before), || sides(new, &after))
}

fn by_name<'m>(modules: &'m [Module<'m>]) -> Sides<'m> {
    modules.iter().map(|module| Sides::of_module(addressed(module))).reduce(Sides::with).unwrap_or_default()
}

fn addressed<'m>(module: &'m Module<'m>) -> Vec<(Address<'m>, Side<'m>)> {
    let annotations = Annotations::with_properties(module);
    let sides = annotations.targets().into_iter().flat_map(|annotated| sides_of(module, &annotated));
    let references = module.work_group_references();
    let mut sides: Vec<_> = sides
        .flat_map(as_declared)
        .map(|side| {
            // The compiler numbers work-group memories anew in each build.
            let (place, id) = match side.place {
                Place::Variable(id) if references.contains_key(&id) => {
                    (Place::Variable(references[&id]), references[&id])
                }
                Place::Member(member) => (side.place, member.structure),
                place => (place, side.target.id),
            };
            // A member belongs to its class, not to the functions that happen to access it.
            let function = module.function_index_of(id);
            Anchored { function, place, definition: module.index.definitions.get(id), side }
        })
        .collect();
    sides.sort_by_key(|it| (it.function, it.definition));
    let keys = address::functions(module);
    let addresses: Vec<_> = sides
        .chunk_by(|a, b| a.function == b.function)
        .flat_map(|run| {
            let places: Vec<_> = run.iter().map(|it| it.place).collect();
            address::of(module, run[0].function.map(|at| (&module.functions()[at], keys[at])), &places)
        })
        .collect();
    addresses.into_iter().zip(sides.into_iter().map(|it| it.side)).collect()
}

/// A side, with the place by which another build knows it.
struct Anchored<'m> {
    function: Option<usize>,
    place: Place,
    definition: Option<Offset>,
    side: Side<'m>,
}

/// The properties of an `fpga_mem` are part of its type's name, so only what is declared with that
/// type is the same in a build with other properties.
pub fn as_declared(side: Side) -> SmallVec<[Side; 1]> {
    let module = side.module;
    let declared = match side.place {
        Place::Member(memory) => module.declared_with_wrapper(memory),
        _ => &[],
    };
    if declared.is_empty() {
        return smallvec![side];
    }
    let side_of =
        |&target| Side { module, target, place: module.place(target), meaning: side.meaning.clone() };
    declared.iter().map(side_of).collect()
}

/// A load-store unit belongs to one access, even on a pointer that also stands for a member.
pub fn sides_of<'m>(
    module: &'m Module<'m>,
    annotated: &Annotated,
) -> impl Iterator<Item = Side<'m>> + use<'m> {
    let (target, place) = (annotated.target, module.place(annotated.target));
    let is_access = annotated.is_member_access(place);
    let (mut own, mut of_access) = (Meaning::default(), Meaning::default());
    for string in annotated.lower(LowerOptions::STORED) {
        let meaning = if is_access && annotated.family(&string) == Some(Family::LoadStore) {
            &mut of_access
        } else {
            &mut own
        };
        meaning.add(annotated, &string.text);
    }
    let both = [(place, own.completed(annotated)), (Place::Value(target.id), of_access.completed(annotated))];
    both.into_iter().filter(|(_, meaning)| !meaning.is_empty()).map(move |(place, meaning)| Side {
        module,
        target,
        place,
        meaning,
    })
}
