//! From paired targets to changes.

use super::change::{Aspect, Change};
use super::meaning::Meaning;
use crate::parallel;
use crate::translate::module::decorations::Target;
use crate::translate::source::Module;
use crate::translate::source::place::Place;
use rustc_hash::FxHashMap;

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
        if keys.is_empty() {
            return None;
        }
        let shown = new.or(old)?;
        let target =
            |side: Option<&Side>| side.filter(|side| !side.meaning.is_empty()).map(|side| side.target);
        let description = shown.module.describe(shown.place, shown.target.id);
        Some((
            shown.place,
            Change {
                aspect: Aspect::Annotations,
                kernel: None,
                old: target(old),
                new: target(new),
                counterpart: None,
                source: shown.module.source().into(),
                description,
                keys,
                occurrences: 1,
                stands_for_namesakes: false,
            },
        ))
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
