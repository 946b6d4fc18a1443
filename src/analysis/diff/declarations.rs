//! From changes to targets to changes to declarations. One declaration in a template, an inlined
//! function or a header stands for many targets, and the source can only change them all.

use super::change::Change;
use super::meaning::{KeyChange, Meaning};
use crate::annotation::table::Key;
use crate::annotation::{Annotations, LowerOptions};
use crate::cpp::retune::Retune;
use crate::module::decorations::Target;
use crate::select::candidates;
use crate::source::place::{Description, Place, TargetKind};
use crate::source::{Location, Module, demangle};
use rustc_hash::{FxHashMap, FxHashSet};

/// A variable or member of the old build.
pub struct Instance<'m> {
    pub module: &'m Module<'m>,
    pub description: Description,
    /// One for a variable. For a member, each access.
    targets: Vec<(Target, Meaning)>,
}

/// The name as its declaration spells it.
pub fn declared_name(description: &Description) -> &str {
    demangle::split_scope(description.name.as_deref().unwrap_or_default()).1
}

/// The instances that have the name of some change.
pub fn instances<'m>(modules: &'m [Module<'m>], changes: &[Change]) -> Vec<Instance<'m>> {
    let names: FxHashSet<_> = changes.iter().map(|change| declared_name(&change.description)).collect();
    let mut instances = Vec::new();
    for module in modules {
        let annotations = Annotations::of(module);
        let key = |place: Place, target: Target| (place, module.without_casts(target.id));
        let mut meanings = FxHashMap::<_, Meaning>::default();
        for annotated in annotations.targets() {
            let strings = annotated.lower(LowerOptions::STORED);
            let own = Meaning::of(&annotated, strings.iter().map(|string| &*string.text));
            let meaning = meanings.entry(key(module.place(annotated.target), annotated.target)).or_default();
            *meaning = std::mem::take(meaning).plus(own);
        }
        for candidate in candidates::all(&annotations) {
            let name = demangle::split_scope(candidate.name.as_deref().unwrap_or_default()).1;
            let Some(first) = candidate.targets.first().filter(|_| names.contains(name)) else { continue };
            let mut description = module.describe(candidate.place, first.id);
            if let Place::Member(member) = candidate.place {
                description.function = None;
                // Otherwise it is the line of an access, which may declare a namesake.
                if module.member_info(member).location.is_none() {
                    description.location = None;
                }
            }
            let meaning = |target| meanings.get(&key(candidate.place, target)).cloned().unwrap_or_default();
            let targets = candidate.targets.iter().map(|&target| (target, meaning(target))).collect();
            instances.push(Instance { module, description, targets });
        }
    }
    instances
}

/// What pairs a change with its instances, whatever became of the source lines.
#[derive(PartialEq, Eq, Hash)]
pub struct Identity<'d> {
    name: Option<&'d str>,
    function: Option<&'d str>,
}

impl<'d> Identity<'d> {
    pub fn of(description: &'d Description) -> Self {
        Self { name: description.name.as_deref(), function: description.function.as_deref() }
    }
}

/// The instance that a change was made to, among those with its identity, and where it is declared.
pub fn origin<'i, 'm>(
    change: &Change,
    namesakes: &[&'i Instance<'m>],
) -> Result<(&'i Instance<'m>, &'i Location), &'static str> {
    if !matches!(change.description.kind, TargetKind::Variable | TargetKind::Member) {
        return Err("only variables and members are patched");
    }
    let first = namesakes.first().ok_or("the old build has no such declaration")?;
    let is_unique = namesakes.iter().all(|other| other.description.location == first.description.location);
    let has_target =
        |instance: &&&Instance| instance.targets.iter().any(|&(target, _)| Some(target) == change.old);
    let has_place = |instance: &&&Instance| instance.description.location == change.description.location;
    let by_both = || namesakes.iter().filter(has_target).find(has_place);
    let found =
        by_both().or_else(|| namesakes.iter().find(has_target)).or_else(|| namesakes.iter().find(has_place));
    let instance =
        found.or(is_unique.then_some(first)).ok_or("the old build declares that name several times")?;
    let location = instance.description.location.as_ref();
    Ok((
        instance,
        location.ok_or("the module does not say where it is declared, as it may when compiled with `-g`")?,
    ))
}

/// A line that declares a name, with all that was compiled from it.
#[derive(Default)]
pub struct Declaration<'a> {
    pub instances: Vec<&'a Instance<'a>>,
    pub changes: Vec<&'a Change>,
}

impl<'a> Declaration<'a> {
    /// What its changes ask for, each once. A sizeinfo comes and goes by itself.
    pub fn keys(&self) -> Vec<&'a KeyChange> {
        let mut seen = FxHashSet::default();
        let mut keys = Vec::new();
        for change in &self.changes {
            // Within one change a text can be repeated.
            keys.extend(
                change.keys.iter().filter(|key| !seen.contains(&key.outcome()) && !key.is_implied_size()),
            );
            seen.extend(change.keys.iter().map(KeyChange::outcome));
        }
        keys
    }

    pub fn retune(&self, line: u32, name: &str) -> Result<Retune, &'static str> {
        let keys = self.keys();
        if keys.iter().any(|key| key.key() == Some(Key::Sizeinfo.name())) {
            return Err("the array's type changed");
        }
        if !keys.iter().all(|key| self.holds_for_all(key)) {
            return Err(
                "its instantiations or accesses would not all have the same attributes, and one declaration serves them all",
            );
        }
        let meanings =
            self.instances.iter().flat_map(|instance| &instance.targets).map(|(_, meaning)| meaning);
        let fullest = meanings.max_by_key(|meaning| meaning.len()).cloned().unwrap_or_default();
        let texts = || keys.iter().filter(|key| key.key.is_none());
        Ok(Retune {
            line,
            name: name.to_owned(),
            old: fullest.attribute_string(&keys, KeyChange::old_value),
            new: fullest.attribute_string(&keys, KeyChange::new_value),
            added_texts: texts().filter_map(|text| text.new.clone()).collect(),
            removed_texts: texts().filter_map(|text| text.old.clone()).collect(),
        })
    }

    /// Whether every target ends up as `key` says: it was so and stays so, or it is changed so.
    fn holds_for_all(&self, key: &KeyChange) -> bool {
        let mut unchanged = FxHashMap::<Identity, usize>::default();
        for instance in &self.instances {
            let needing = instance.targets.iter().filter(|(_, meaning)| !meaning.is_as_after(key)).count();
            *unchanged.entry(Identity::of(&instance.description)).or_default() += needing;
        }
        for change in &self.changes {
            if change.keys.iter().any(|own| own.outcome() == key.outcome()) {
                let left = unchanged.entry(Identity::of(&change.description)).or_default();
                *left = if change.stands_for_namesakes { 0 } else { left.saturating_sub(change.occurrences) };
            } else if key.key.is_some() && change.keys.iter().any(|own| own.key == key.key) {
                return false;
            }
        }
        unchanged.values().all(|&left| left == 0)
    }
}
