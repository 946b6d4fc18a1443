//! Pairs things that have one value for each key: memories, loops and kernels.

use super::change::{Aspect, Change};
use super::meaning::KeyChange;
use super::pairing;
use crate::translate::module::decorations::Target;
use crate::translate::source::place::{Description, TargetKind};
use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::SmolStr;
use std::collections::BTreeMap;

/// The key of a memory's dimensions.
pub const SHAPE: &str = "shape";

pub struct Record {
    pub aspect: Aspect,
    pub source: SmolStr,
    pub kernel: Option<String>,
    pub target: Target,
    pub description: Description,
    /// Keys with their values.
    pub facts: Vec<(String, Vec<u8>)>,
}

/// What a record shares with its counterpart, and perhaps with namesakes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Name<'r> {
    kernel: Option<&'r str>,
    function: Option<&'r str>,
    kind: TargetKind,
    own: Option<&'r str>,
}

impl Record {
    fn name(&self) -> Name<'_> {
        let Description { kind, name, function, .. } = &self.description;
        // A member belongs to its class, not to the function that happens to access it first.
        let function = if *kind == TargetKind::Member { None } else { function.as_deref() };
        Name { kernel: self.kernel.as_deref(), function, kind: *kind, own: name.as_deref() }
    }

    fn value(&self, key: &str) -> Option<&Vec<u8>> {
        self.facts.iter().find(|(own, _)| own == key).map(|(_, value)| value)
    }
}

/// The records of one name on each side, in order.
type Namesakes<'r> = [Vec<&'r Record>; 2];

/// Images that share a function repeat its records, and those count once.
fn namesakes<'r>(sides: [&'r [Vec<Record>]; 2]) -> Vec<Namesakes<'r>> {
    let (mut positions, mut all) = (FxHashMap::default(), Vec::<Namesakes>::new());
    for (side, modules) in sides.into_iter().enumerate() {
        let mut seen = FxHashSet::default();
        for records in modules {
            let mut own = BTreeMap::<usize, Vec<&Record>>::new();
            for record in records {
                let next = positions.len();
                own.entry(*positions.entry(record.name()).or_insert(next)).or_default().push(record);
            }
            all.resize_with(positions.len(), Namesakes::default);
            for (position, records) in own {
                if seen.insert((position, records.iter().map(|&record| &record.facts).collect::<Vec<_>>())) {
                    all[position][side].extend(records);
                }
            }
        }
    }
    all
}

/// Each side has the records of each of its modules.
pub fn changes(old: &[Vec<Record>], new: &[Vec<Record>]) -> Vec<Change> {
    let mut changes = Vec::new();
    for [old, new] in namesakes([old, new]) {
        let pairs = pairing::in_order(&old, &new, |old, new| old.facts == new.facts);
        changes.extend(pairs.filter_map(|it| change(it.old.map(|at| old[at]), it.new.map(|at| new[at]))));
    }
    changes
}

/// `None` if the two say the same.
pub fn change(old: Option<&Record>, new: Option<&Record>) -> Option<Change> {
    let mut keys = Vec::<KeyChange>::new();
    for (key, _) in old.into_iter().chain(new).flat_map(|record| &record.facts) {
        let (old, new) = (old.and_then(|old| old.value(key)), new.and_then(|new| new.value(key)));
        if old != new && keys.iter().all(|known| known.key() != Some(key)) {
            keys.push(KeyChange { key: Some(key.clone()), old: old.cloned(), new: new.cloned() });
        }
    }
    if keys.is_empty() {
        return None;
    }
    let shown = new.or(old)?;
    let target = |record: Option<&Record>| {
        record.filter(|record| !record.facts.is_empty()).map(|record| record.target)
    };
    Some(Change {
        aspect: shown.aspect,
        old: target(old),
        new: target(new),
        counterpart: old.map(|record| record.target),
        source: shown.source.clone(),
        kernel: shown.kernel.clone(),
        description: shown.description.clone(),
        keys,
        occurrences: 1,
        stands_for_namesakes: true,
    })
}
