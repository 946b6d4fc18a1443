//! From changes to targets to changes to declarations. One declaration in a template, an inlined
//! function or a header stands for many targets, and the source can only change them all.

use super::change::Change;
use super::meaning::{KeyChange, Meaning};
use crate::translate::annotation::table::Key;
use crate::translate::annotation::{Annotations, LowerOptions};
use crate::translate::cpp::TAKES_PROPERTIES;
use crate::translate::cpp::retune::Retune;
use crate::translate::module::decorations::Target;
use crate::translate::select::candidates;
use crate::translate::source::place::{Description, Place, TargetKind};
use crate::translate::source::{Location, Module, demangle};
use rustc_hash::{FxHashMap, FxHashSet};

/// A variable or member of the old build.
pub struct Instance<'m> {
    pub module: &'m Module<'m>,
    pub place: Place,
    pub description: Description,
    is_property: bool,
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
            let Some(first) = candidate.targets.first() else { continue };
            // The memory in an `fpga_mem` is a member that goes by its variable's name.
            let is_named =
                names.contains(demangle::split_scope(candidate.name.as_deref().unwrap_or_default()).1);
            if !is_named && !matches!(candidate.place, Place::Member(_)) {
                continue;
            }
            let mut description = module.describe(candidate.place, first.id);
            if !names.contains(declared_name(&description)) {
                continue;
            }
            if let Place::Member(member) = candidate.place {
                description.function = None;
                // Otherwise it is the line of an access, which may declare a namesake.
                if module.member_info(member).location.is_none() {
                    description.location = None;
                }
            }
            let meaning = |target| meanings.get(&key(candidate.place, target)).cloned().unwrap_or_default();
            let targets = candidate.targets.iter().map(|&target| (target, meaning(target))).collect();
            let place = candidate.place;
            let is_property = module.takes_properties(place);
            instances.push(Instance { module, place, description, is_property, targets });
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

/// The instances of one identity.
#[derive(Default)]
pub struct Namesakes<'i> {
    by_target: FxHashMap<Target, &'i Instance<'i>>,
    by_location: FxHashMap<Option<&'i Location>, &'i Instance<'i>>,
}

impl<'i> Namesakes<'i> {
    pub fn add(&mut self, instance: &'i Instance<'i>) {
        self.by_target.extend(instance.targets.iter().map(|&(target, _)| (target, instance)));
        self.by_location.entry(instance.description.location.as_ref()).or_insert(instance);
    }

    /// The instance that a change was made to, and where it is declared.
    pub fn origin(&self, change: &Change) -> Result<(&'i Instance<'i>, &'i Location), &'static str> {
        if !matches!(change.description.kind, TargetKind::Variable | TargetKind::Member) {
            return Err("only variables and members are patched");
        }
        let any = self.by_location.values().next().ok_or("the old build has no such declaration")?;
        // A target that had no annotation is known by its new line, which holds only within one build.
        let by_line =
            if change.stands_for_namesakes { None } else { self.by_location.get(&change.location()) };
        let instance: &'i Instance =
            match change.old.and_then(|target| self.by_target.get(&target)).or(by_line) {
                Some(instance) => instance,
                None if self.by_location.len() == 1 => any,
                None => return Err("the old build declares that name several times"),
            };
        match &instance.description.location {
            _ if instance.is_property => Err(TAKES_PROPERTIES),
            None => Err("the module does not say where it is declared, as it may when compiled with `-g`"),
            Some(location) if location.is_in_library() => {
                Err("it is declared in one of the compiler's headers")
            }
            Some(location) => Ok((instance, location)),
        }
    }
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
