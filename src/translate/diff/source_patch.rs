//! Carries a diff back to the C++ that the old build was compiled from.
//!
//! Changes are sorted by the declaration or the loop that they stem from. Each of those then gets one edit,
//! if that is right for all that is compiled from it, or else a sentence for a person.

mod loops;

use super::change::{Aspect, Change, Diff};
use super::declarations::{self, Declaration, Identity, Instance, Namesakes, declared_name};
use super::freshness;
use super::meaning::KeyChange;
use super::records;
use crate::escape::{printable, quoted};
use crate::translate::annotation::text::{self, Group};
use crate::translate::cpp::fit::Compiled;
use crate::translate::cpp::{Source, spelling};
use crate::translate::source::place::TargetKind;
use crate::translate::source::{Location, Module, file_name};
use loops::Statements;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};

/// Edits to C++ files, and what is left for a person to do. Made by [`Diff::source_patch`].
#[derive(Debug, Clone, Default)]
pub struct SourcePatch {
    pub(crate) files: Vec<PatchedFile>,
    by_hand: Vec<String>,
}

#[derive(Debug, Clone)]
pub struct PatchedFile {
    pub path: PathBuf,
    pub old: Vec<u8>,
    pub new: Vec<u8>,
}

impl SourcePatch {
    /// The files that it changes, in order.
    pub fn files(&self) -> impl ExactSizeIterator<Item = &Path> {
        self.files.iter().map(|file| file.path.as_path())
    }

    /// A sentence for each change that it leaves out: where, what to write, and why it could not.
    pub fn by_hand(&self) -> &[String] {
        &self.by_hand
    }

    /// Sorts the changes by their declaration, and leaves those that have none.
    fn sort_by_site<'a>(
        &mut self,
        changes: &'a [Change],
        instances: &'a [Instance<'a>],
        files: &mut Files,
    ) -> Sites<'a> {
        let mut by_identity = FxHashMap::<Identity, Namesakes>::default();
        for instance in instances {
            by_identity.entry(Identity::of(&instance.description)).or_default().add(instance);
        }
        let mut sites = Sites::new();
        for change in changes.iter().filter(|change| !is_of_a_loop(change)) {
            let keys = written_keys(change);
            if change.aspect != Aspect::Annotations {
                if !keys.is_empty() {
                    self.leave(
                        change,
                        change.location(),
                        &keys,
                        "only annotations and the controls of loops are patched",
                    );
                }
                continue;
            }
            let namesakes = by_identity.entry(Identity::of(&change.description)).or_default();
            match namesakes.origin(change) {
                Err(reason) => self.leave(change, change.location(), &keys, reason),
                Ok((instance, at)) => match files.path(instance.module, at) {
                    Err(reason) => self.leave(change, Some(at), &keys, &reason),
                    Ok(path) => {
                        let site = Site { path, line: at.line(), name: declared_name(&change.description) };
                        let (_, declaration) = sites.entry(site).or_insert((at, Declaration::default()));
                        declaration.changes.push(change);
                    }
                },
            }
        }
        sites
    }

    fn leave(&mut self, change: &Change, location: Option<&Location>, keys: &[&KeyChange], reason: &str) {
        let place = location.map(|location| format!("{location}: ")).unwrap_or_default();
        let steps = match is_of_a_loop(change) {
            true => loops::steps(change),
            false => keys.iter().filter_map(|key| step(key, keys.len())).collect(),
        };
        self.by_hand.push(format!(
            "{place}{}: by hand, {}, because {reason}",
            change.title(),
            steps.join(", ")
        ));
    }
}

fn is_of_a_loop(change: &Change) -> bool {
    change.description.kind == TargetKind::Loop
}

/// Those that a person would write. A verdict follows from the rest, as a sizeinfo may.
fn written_keys(change: &Change) -> Vec<&KeyChange> {
    let is_written = |key: &&KeyChange| match change.aspect {
        Aspect::Annotations => !key.is_implied_size(),
        Aspect::Controls => true,
        // A memory that comes or goes is a declaration that does, or has its own change.
        Aspect::Memory => key.key() == Some(records::SHAPE) && key.old.is_some() && key.new.is_some(),
    };
    change.keys.iter().filter(is_written).collect()
}

/// Gives each declaration all that was compiled from it, changed or not.
fn add_instances<'a>(sites: &mut Sites<'a>, instances: &'a [Instance<'a>], files: &mut Files) {
    // No file is read for an instance that cannot be at a site.
    let lines: FxHashSet<_> = sites.keys().map(|site| (site.line, site.name)).collect();
    for instance in instances {
        let name = declared_name(&instance.description);
        if let Some(at) = &instance.description.location
            && lines.contains(&(at.line(), name))
            && let Ok(path) = files.path(instance.module, at)
            && let Some((_, declaration)) = sites.get_mut(&Site { path, line: at.line(), name })
        {
            declaration.instances.push(instance);
        }
    }
}

/// All that the modules declare in each file that has a site or a statement.
fn compiled_from(
    old: &[Module],
    sites: &Sites,
    statements: &Statements,
    files: &mut Files,
) -> FxHashMap<PathBuf, BTreeSet<Compiled>> {
    let mut compiled = FxHashMap::<_, BTreeSet<_>>::default();
    for (site, (_, declaration)) in sites {
        let members = declaration.instances.iter().filter_map(|instance| freshness::member(instance));
        compiled.entry(site.path.clone()).or_default().extend(members);
    }
    // No other file is read.
    let locations = sites.values().map(|(at, _)| *at).chain(statements.all().map(|it| &it.location));
    let names: FxHashSet<_> = locations.map(|at| file_name(at.file())).collect();
    for module in old {
        for (at, variable) in freshness::variables(module) {
            if names.contains(file_name(at.file()))
                && let Ok(path) = files.path(module, &at)
            {
                compiled.entry(path).or_default().insert(variable);
            }
        }
    }
    compiled
}

type Read<'r> = &'r mut dyn FnMut(&Module, &str) -> io::Result<(PathBuf, Vec<u8>)>;

/// The files that modules name, each read once however it is named.
struct Files<'r> {
    read: Read<'r>,
    paths: FxHashMap<(String, String), Result<PathBuf, String>>,
    texts: BTreeMap<PathBuf, Vec<u8>>,
}

impl Files<'_> {
    fn path(&mut self, module: &Module, location: &Location) -> Result<PathBuf, String> {
        let entry = self.paths.entry((module.source().to_owned(), location.file().to_owned()));
        let path = entry.or_insert_with(|| {
            let (path, text) = (self.read)(module, location.file())
                .map_err(|error| format!("the source cannot be read: {}", printable(&error.to_string())))?;
            self.texts.insert(path.clone(), text);
            Ok(path)
        });
        path.clone()
    }
}

/// Where a declaration is.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Site<'a> {
    path: PathBuf,
    line: u32,
    name: &'a str,
}

/// Each declaration that is to change, with its location as the module spells it.
type Sites<'a> = BTreeMap<Site<'a>, (&'a Location, Declaration<'a>)>;

impl Diff {
    /// The edits to the C++ after which a recompile has these changes. `old` are the modules before
    /// them. `read` is given a module and a file as its debug information names it, and returns the
    /// file's one true path and its bytes.
    ///
    /// A declaration or a loop gets all its changes or none, and a file that no longer fits the modules
    /// gets none; [`SourcePatch::by_hand`] has the rest.
    ///
    /// ```
    /// use spirv_annotate::{Binary, Module, Rule};
    /// use std::path::Path;
    ///
    /// let bytes = std::fs::read("fixtures/compiled/average.hw.spv")?;
    /// let edit = Binary::parse("m", &bytes)?.set(&[Rule::variable("ring").with("{pump:2}")], None)?;
    /// let folder = Path::new("fixtures/compiled");
    /// let read = |_: &Module, file: &str| Ok((folder.join(file), std::fs::read(folder.join(file))?));
    /// let patch = edit.changes().source_patch(&[Module::parse("m", &bytes)?], read);
    ///
    /// let mut text = Vec::new();
    /// patch.write(folder, &mut text)?;
    /// assert!(String::from_utf8(text)?.contains("[[intel::doublepump]]") && patch.by_hand().is_empty());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn source_patch(
        &self,
        old: &[Module],
        mut read: impl FnMut(&Module, &str) -> io::Result<(PathBuf, Vec<u8>)>,
    ) -> SourcePatch {
        let mut patch = SourcePatch::default();
        let mut files = Files { read: &mut read, paths: FxHashMap::default(), texts: BTreeMap::new() };
        let instances = declarations::instances(old, &self.changes);
        let mut sites = patch.sort_by_site(&self.changes, &instances, &mut files);
        add_instances(&mut sites, &instances, &mut files);
        let of_loops: Vec<_> = self.changes.iter().filter(|change| is_of_a_loop(change)).collect();
        let mut statements = Statements::of(old, &of_loops, &mut files);
        for (change, reason) in &statements.lost {
            patch.leave(change, change.location(), &[], reason);
        }
        let mut compiled = compiled_from(old, &sites, &statements, &mut files);
        let mut sites = sites.iter().peekable();
        for (path, old) in files.texts {
            let compiled = compiled.remove(&path).unwrap_or_default();
            let source = Source::new(&old).map_err(str::to_owned);
            let source =
                source.and_then(|source| freshness::ensure_fits(&source, &compiled).map(|()| source));
            let mut splices = Vec::new();
            while let Some((site, (at, declaration))) = sites.next_if(|(site, _)| site.path == path) {
                let edit = || {
                    declaration.retune(site.line, site.name)?.splices(source.as_ref().map_err(String::clone)?)
                };
                match edit() {
                    Ok(more) => splices.extend(more),
                    Err(reason) => {
                        patch.leave(declaration.changes[0], Some(at), &declaration.keys(), &reason)
                    }
                }
            }
            for (place, statement) in statements.by_file.remove(&path).unwrap_or_default() {
                let edit = || statement.recontrol(&place)?.splices(source.as_ref().map_err(String::clone)?);
                match edit() {
                    Ok(more) => splices.extend(more),
                    Err(reason) => patch.leave(statement.changes[0], Some(&statement.location), &[], &reason),
                }
            }
            let Ok(source) = source else { continue };
            let new = source.spliced(splices);
            if new != old {
                patch.files.push(PatchedFile { path, old, new });
            }
        }
        // The instantiations of a template all say the same.
        let mut said = FxHashSet::default();
        patch.by_hand.retain(|sentence| said.insert(sentence.clone()));
        patch
    }
}

/// What a person should write for one of `count` changes, in C++ where that can say it.
fn step(change: &KeyChange, count: usize) -> Option<String> {
    let spelt = |value: &[u8]| {
        let Some(key) = change.key() else {
            return spelling::of_text(value).map_or_else(|| quoted(value), |spelt| format!("`[[{spelt}]]`"));
        };
        let mut group = Vec::new();
        text::push_group(&mut group, key.as_bytes(), Some(value).filter(|value| !value.is_empty()));
        match Group::only(&group).as_ref().and_then(spelling::of_group) {
            Some(spelt) => format!("`[[{}::{spelt}]]`", spelling::NAMESPACE),
            None => format!("`{}`", printable(&group)),
        }
    };
    match (change.old_value(), change.new_value()) {
        _ if change.is_default_memory() && count > 1 => None,
        (Some(old), Some(new)) => Some(format!("change {} to {}", spelt(old), spelt(new))),
        (Some(old), None) => Some(format!("remove {}", spelt(old))),
        (None, new) => Some(format!("add {}", spelt(new?))),
    }
}
