//! From changes to loops to changes to their statements. One statement in a template or a header stands
//! for many loops, and the source can only change them all.

use super::Files;
use crate::translate::controls::read::{self, Loop};
use crate::translate::controls::settings::{self, Control};
use crate::translate::cpp::loop_head::LoopPlace;
use crate::translate::cpp::recontrol::{self, Recontrol};
use crate::translate::diff::change::Change;
use crate::translate::diff::meaning::KeyChange;
use crate::translate::select::counters;
use crate::translate::source::{Location, Module, file_name};
use crate::translate::words::Id;
use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::SmolStr;
use std::collections::BTreeMap;
use std::path::PathBuf;

/// A loop of the old build.
struct Instance<'m> {
    module: &'m Module<'m>,
    function: Option<&'m str>,
    found: Loop,
    /// `None` without a line.
    place: Option<LoopPlace>,
}

/// A `for`, `while` or `do` that is to change, with all that was compiled from it.
pub struct Statement<'a> {
    pub location: Location,
    pub changes: Vec<&'a Change>,
    counter: Option<SmolStr>,
    /// The function and the controls of each loop.
    compiled: Vec<(Option<&'a str>, Vec<Control>)>,
}

#[derive(Default)]
pub struct Statements<'a> {
    pub by_file: BTreeMap<PathBuf, BTreeMap<LoopPlace, Statement<'a>>>,
    /// The changes whose statement is not known, each with the reason.
    pub lost: Vec<(&'a Change, String)>,
}

fn instances<'m>(module: &'m Module<'m>) -> Vec<Instance<'m>> {
    let loops = read::loops(module).loops;
    let (mut counts, mut positions) = (FxHashMap::<_, usize>::default(), Vec::new());
    for found in &loops {
        let count = counts.entry((found.function, found.location.clone())).or_default();
        positions.push(*count);
        *count += 1;
    }
    let instance = |(found, position): (Loop, usize)| {
        let count = counts[&(found.function, found.location.clone())];
        Instance {
            module,
            function: module.function_name(&module.functions()[found.function]).map(|name| &**name),
            place: found.location.as_ref().map(|at| LoopPlace { line: at.line(), position, count }),
            found,
        }
    };
    loops.into_iter().zip(positions).map(instance).collect()
}

impl Instance<'_> {
    fn site(&self, files: &mut Files) -> Result<(PathBuf, &LoopPlace, &Location), String> {
        match self.place.as_ref().zip(self.found.location.as_ref()) {
            None => Err("the module does not say where it is, as it may when compiled with `-g`".to_owned()),
            Some((_, at)) if at.is_in_library() => Err("it is in one of the compiler's headers".to_owned()),
            Some((place, at)) => Ok((files.path(self.module, at)?, place, at)),
        }
    }
}

impl<'a> Statements<'a> {
    pub fn of(old: &'a [Module<'a>], changes: &[&'a Change], files: &mut Files) -> Self {
        let mut statements = Self::default();
        if changes.is_empty() {
            return statements;
        }
        let instances: Vec<_> = old.iter().flat_map(instances).collect();
        let by_id: FxHashMap<(_, Id), _> =
            instances.iter().map(|it| ((it.function, it.found.header), it)).collect();
        for &change in changes {
            let instance = change.counterpart.and_then(|old| by_id.get(&(change.function(), old.id)));
            let outcome = match instance {
                Some(instance) => statements.add(change, instance, files),
                None => Err("the old build has no such loop".to_owned()),
            };
            statements.lost.extend(outcome.err().map(|reason| (change, reason)));
        }
        statements.add_compiled(&instances, files);
        statements
    }

    fn add(&mut self, change: &'a Change, instance: &Instance, files: &mut Files) -> Result<(), String> {
        let (path, place, location) = instance.site(files)?;
        let Instance { module, found, .. } = instance;
        let new = || Statement {
            location: location.clone(),
            changes: Vec::new(),
            counter: counters::of(module, &module.functions()[found.function]).remove(&found.header),
            compiled: Vec::new(),
        };
        self.by_file.entry(path).or_default().entry(place.clone()).or_insert_with(new).changes.push(change);
        Ok(())
    }

    /// Gives each statement all that was compiled from it, changed or not.
    fn add_compiled(&mut self, instances: &[Instance<'a>], files: &mut Files) {
        // No file is read for a loop that cannot be at one of them.
        let line_of = |at: &Location| (file_name(at.file()).to_owned(), at.line());
        let lines: FxHashSet<_> = self.all().map(|statement| line_of(&statement.location)).collect();
        for instance in instances {
            if instance.found.location.as_ref().is_some_and(|at| lines.contains(&line_of(at)))
                && let Ok((path, place, _)) = instance.site(files)
                && let Some(statement) = self.by_file.get_mut(&path).and_then(|file| file.get_mut(place))
            {
                let controls = instance.found.stored.as_ref().map(|it| settings::shown(instance.module, it));
                statement.compiled.push((instance.function, controls.unwrap_or_default()));
            }
        }
    }

    pub fn all(&self) -> impl Iterator<Item = &Statement<'a>> {
        self.by_file.values().flat_map(BTreeMap::values)
    }
}

/// The controls that one side of a change has. Several `ivdep` share a key.
fn controls(change: &Change, side: fn(&KeyChange) -> Option<&[u8]>) -> Vec<Control> {
    let mut controls = Vec::new();
    for (key, values) in change.keys.iter().filter_map(|it| it.key().zip(side(it))) {
        let control = |value: &str| Control { key: key.to_owned(), value: value.to_owned() };
        controls.extend(String::from_utf8_lossy(values).split("; ").map(control));
    }
    controls
}

/// Those that a change takes away, and those that it adds.
fn difference(change: &Change) -> (Vec<Control>, Vec<Control>) {
    let (old, new) = (controls(change, KeyChange::old_value), controls(change, KeyChange::new_value));
    let without =
        |all: &[Control], others: &[Control]| all.iter().filter(|it| !others.contains(it)).cloned().collect();
    (without(&old, &new), without(&new, &old))
}

/// What a person should write.
pub fn steps(change: &Change) -> Vec<String> {
    let (removed, added) = difference(change);
    let spelt = |control: &Control| format!("`{}`", crate::escape::printable(&recontrol::in_source(control)));
    match (&removed[..], &added[..]) {
        ([old], [new]) => vec![format!("change {} to {}", spelt(old), spelt(new))],
        _ => {
            let removals = removed.iter().map(|old| format!("remove {}", spelt(old)));
            removals.chain(added.iter().map(|new| format!("add {}", spelt(new)))).collect()
        }
    }
}

impl Statement<'_> {
    pub fn recontrol<'s>(&'s self, place: &'s LoopPlace) -> Result<Recontrol<'s>, &'static str> {
        let (removed, added) = difference(self.changes[0]);
        let changes: FxHashMap<_, _> =
            self.changes.iter().map(|it| (it.function(), difference(it))).collect();
        // Whatever the edit touches has to come out the same in every loop.
        let is_touched = |it: &Control| removed.iter().chain(&added).any(|other| other.key == it.key);
        let outcome = |(function, compiled): &(Option<&str>, Vec<Control>)| {
            let (goes, comes) = changes.get(function).cloned().unwrap_or_default();
            let mut after: Vec<_> =
                compiled.iter().filter(|it| is_touched(it) && !goes.contains(it)).cloned().collect();
            let is_covered = goes.iter().all(|it| is_touched(it) || recontrol::is_replaced_by(it, &added));
            after.extend(comes);
            after.sort();
            after.dedup();
            is_covered.then_some(after)
        };
        let outcomes: FxHashSet<_> = self.compiled.iter().map(outcome).collect();
        if outcomes.len() > 1 {
            return Err(
                "its instantiations would not all have the same controls, and one statement serves them all",
            );
        }
        Ok(Recontrol { place, counter: self.counter.as_deref(), removed, added })
    }
}
