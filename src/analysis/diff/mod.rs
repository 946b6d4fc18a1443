//! `diff`: pairs the targets of two builds and lists what changed.

mod address;
pub mod meaning;

use crate::annotation::table::Family;
use crate::annotation::{Annotated, Annotations, LowerOptions};
use crate::module::Module;
use crate::module::decorations::Target;
use crate::module::place::{Description, Place};
use crate::parallel;
use address::Address;
use meaning::{KeyChange, Meaning};
use rustc_hash::FxHashMap;

/// The annotations that differ between two files, or that an edit changes.
#[derive(Debug, Clone, Default)]
pub struct Diff {
    pub(crate) changes: Vec<Change>,
}

impl Diff {
    /// Whether the two mean the same.
    pub fn is_empty(&self) -> bool {
        self.changes.is_empty()
    }

    /// How many targets were added, removed or changed. A struct member counts once.
    pub fn len(&self) -> usize {
        self.changes.len()
    }
}

#[derive(Debug, Clone)]
pub struct Change {
    /// `None` on the side where the target has no annotation.
    pub old: Option<Target>,
    pub new: Option<Target>,
    pub description: Description,
    pub keys: Vec<KeyChange>,
    /// How many accesses to one member changed alike.
    pub occurrences: usize,
}

/// A target, or several ids that stand for one thing, with what its annotations say.
pub struct Side<'m> {
    pub module: &'m Module<'m>,
    pub target: Target,
    pub place: Place,
    pub meaning: Meaning,
}

/// The changes between pairs of sides. Accesses to a member that changed alike make one.
pub fn changes<'s, 'm: 's>(pairs: &[(Option<&'s Side<'m>>, Option<&'s Side<'m>>)]) -> Vec<Change> {
    let nothing = Meaning::default();
    let described = parallel::filter_map(pairs, |&(old, new)| {
        let meaning = |side: Option<&'s Side>| side.map_or(&nothing, |side| &side.meaning);
        let keys = meaning(old).changes_to(meaning(new));
        let shown = new.or(old).filter(|_| !keys.is_empty())?;
        let target =
            |side: Option<&Side>| side.filter(|side| !side.meaning.is_empty()).map(|side| side.target);
        let description = shown.module.describe(shown.place, shown.target.id);
        Some((shown.place, Change { old: target(old), new: target(new), description, keys, occurrences: 1 }))
    });
    let mut firsts = FxHashMap::default();
    let mut changes = Vec::<Change>::new();
    for (place, mut change) in described {
        let mut first = changes.len();
        if let Place::Member(_) = place {
            change.description.function = None;
            first =
                *firsts.entry((place, change.description.name.clone(), change.keys.clone())).or_insert(first);
        }
        match changes.get_mut(first) {
            Some(first) => first.occurrences += 1,
            None => changes.push(change),
        }
    }
    changes
}

pub fn between(old: &[Module], new: &[Module]) -> Diff {
    let size = old.iter().map(|module| module.as_bytes().len()).sum();
    let same_build = match (old, new) {
        ([old], [new]) if old.index.functions.len() == new.index.functions.len() => {
            let (old, new) = parallel::join(size, || old.identity(), || new.identity());
            old == new
        }
        _ => false,
    };
    let (old, new) = parallel::join(size, || sides(old, same_build), || sides(new, same_build));
    let kept = new.sides.iter().map(|(address, side)| (old.get(address), Some(side)));
    let removed = old
        .sides
        .iter()
        .filter(|(address, _)| new.get(address).is_none())
        .map(|(_, side)| (Some(side), None));
    let differs = |(old, new): &(Option<&Side>, Option<&Side>)| {
        old.map(|side| &side.meaning) != new.map(|side| &side.meaning)
    };
    let mut changes = changes(&kept.chain(removed).filter(differs).collect::<Vec<_>>());
    changes.sort_by(|a, b| a.description.function.cmp(&b.description.function));
    Diff { changes }
}

/// All the modules of one file. A function that several images share counts once.
#[derive(Default)]
struct Sides<'m> {
    sides: Vec<(Address<'m>, Side<'m>)>,
    positions: FxHashMap<Address<'m>, usize>,
}

impl<'m> Sides<'m> {
    fn get(&self, address: &Address<'m>) -> Option<&Side<'m>> {
        self.positions.get(address).map(|&position| &self.sides[position].1)
    }

    fn add(&mut self, address: Address<'m>, side: Side<'m>, combine: fn(Meaning, Meaning) -> Meaning) {
        let position = *self.positions.entry(address.clone()).or_insert(self.sides.len());
        match self.sides.get_mut(position) {
            Some((_, known)) => known.meaning = combine(std::mem::take(&mut known.meaning), side.meaning),
            None => self.sides.push((address, side)),
        }
    }
}

fn sides<'m>(modules: &'m [Module<'m>], same_build: bool) -> Sides<'m> {
    let mut all = Sides::default();
    for module in modules {
        let mut own = Sides::default();
        for (address, side) in addressed(module, same_build) {
            let is_member = matches!(side.place, Place::Member(_));
            own.add(address, side, if is_member { Meaning::union } else { Meaning::plus });
        }
        if modules.len() == 1 {
            return own;
        }
        own.sides.into_iter().for_each(|(address, side)| all.add(address, side, Meaning::union));
    }
    all
}

fn addressed<'m>(module: &'m Module<'m>, same_build: bool) -> Vec<(Address<'m>, Side<'m>)> {
    let annotations = Annotations::of(module);
    let sides = annotations.targets().into_iter().flat_map(|annotated| sides_of(module, &annotated));
    if same_build {
        return sides.map(|side| (address::by_id(module, side.place, side.target), side)).collect();
    }
    // A member belongs to its class, not to the functions that happen to access it.
    let scope = |side: &Side| {
        module.function_index_of(side.target.id).filter(|_| !matches!(side.place, Place::Member(_)))
    };
    let mut sides: Vec<_> = sides.map(|side| (scope(&side), side)).collect();
    sides.sort_by_cached_key(|(scope, side)| match side.place {
        Place::Member(member) => (*scope, module.index.definitions.get(member.structure)),
        _ => (*scope, module.index.definitions.get(side.target.id)),
    });
    let keys = address::functions(module);
    let addresses: Vec<_> = sides
        .chunk_by(|a, b| a.0 == b.0)
        .flat_map(|run| {
            let places: Vec<_> = run.iter().map(|(_, side)| side.place).collect();
            address::of(module, run[0].0.map(|index| (&module.functions()[index], keys[index])), &places)
        })
        .collect();
    addresses.into_iter().zip(sides.into_iter().map(|(_, side)| side)).collect()
}

/// A load-store unit belongs to one access, even on a pointer that also stands for a member.
fn sides_of<'m>(module: &'m Module<'m>, annotated: &Annotated) -> impl Iterator<Item = Side<'m>> + use<'m> {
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
    let both = [(place, own), (Place::Value(target.id), of_access)]
        .into_iter()
        .filter(|(_, meaning)| !meaning.is_empty());
    both.map(move |(place, meaning)| Side { module, target, place, meaning: meaning.settled() })
}
