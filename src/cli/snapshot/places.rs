//! Which snapshot belongs to which file.

use crate::cli::{folder, output};
use anyhow::{Error, Result, anyhow, bail, ensure};
use rustc_hash::FxHashMap;
use std::collections::hash_map::Entry;
use std::path::{Component, Path, PathBuf};
use walkdir::WalkDir;

const EXTENSION: &str = "annotations";

pub struct Pair {
    /// `None` if it is gone.
    pub module: Option<PathBuf>,
    /// One that was only found in a directory need not hold device code.
    pub is_expected: bool,
    pub snapshot: PathBuf,
}

#[derive(Default)]
pub struct Places {
    pub pairs: Vec<Pair>,
    pub errors: Vec<Error>,
}

impl Places {
    /// With a `store`, snapshots are kept there instead of beside their files.
    pub fn find(arguments: &[PathBuf], store: Option<&Path>) -> Result<Self> {
        ensure!(
            !arguments.iter().any(|path| output::is_standard_stream(path)),
            "standard input has no stored snapshot; to see its own, use `--print`"
        );
        let mut places = Self::default();
        let (folders, files): (Vec<&Path>, Vec<&Path>) =
            arguments.iter().map(PathBuf::as_path).partition(|path| path.is_dir());
        folders.iter().for_each(|folder| places.add_folder(folder, store));
        // A shell's `*` names the snapshots too.
        for file in files.into_iter().filter(|file| !is_snapshot(file) || !file.exists()) {
            let snapshot = store.map_or_else(|| snapshot_of(file), |store| in_store(store, file));
            let module = (!is_gone(file) || !snapshot.exists()).then(|| file.to_owned());
            places.pairs.push(Pair { module, is_expected: true, snapshot });
        }
        if let Some(store) = store.filter(|store| !folders.is_empty() && store.exists()) {
            places.add_strays(store, &folders);
        }
        places.pairs = each_once(places.pairs)?;
        Ok(places)
    }

    fn add_folder(&mut self, folder: &Path, store: Option<&Path>) {
        let contents = folder::contents(folder);
        self.errors.extend(contents.unreadable);
        let (snapshots, files): (Vec<_>, Vec<_>) =
            contents.files.into_iter().partition(|file| is_snapshot(file));
        let beside = store.is_none();
        // Most have their module in the list, which spares a look at the disk.
        let listed: rustc_hash::FxHashSet<_> = files.iter().map(|file| file.as_os_str()).collect();
        let is_stray = |snapshot: &PathBuf| {
            let module = snapshot.with_extension("");
            !listed.contains(module.as_os_str()) && is_gone(&module)
        };
        let strays: Vec<_> =
            snapshots.into_iter().filter(|it| beside && is_stray(it)).map(Pair::stray).collect();
        for file in files {
            let snapshot = match store.zip(file.strip_prefix(folder).ok()) {
                Some((store, relative)) => snapshot_of(&store.join(relative)),
                None => snapshot_of(&file),
            };
            self.pairs.push(Pair {
                is_expected: folder::is_named_as_module(&file),
                module: Some(file),
                snapshot,
            });
        }
        self.pairs.extend(strays);
    }

    /// Adds the snapshots of a store whose file is in none of the directories, nor in the current one.
    fn add_strays(&mut self, store: &Path, folders: &[&Path]) {
        let claimed: rustc_hash::FxHashSet<_> = self.pairs.iter().map(|it| it.snapshot.as_os_str()).collect();
        let mut strays = Vec::new();
        for entry in WalkDir::new(store) {
            let Ok(entry) = entry.map_err(|error| self.errors.push(anyhow!("{error}"))) else { continue };
            let path = entry.path();
            if entry.file_type().is_file() && is_snapshot(path) && !claimed.contains(path.as_os_str()) {
                let relative = path.strip_prefix(store).unwrap_or(path).with_extension("");
                if is_gone(&relative) && folders.iter().all(|folder| is_gone(&folder.join(&relative))) {
                    strays.push(entry.into_path());
                }
            }
        }
        strays.sort();
        self.pairs.extend(strays.into_iter().map(Pair::stray));
    }
}

impl Pair {
    fn stray(snapshot: PathBuf) -> Self {
        Self { module: None, is_expected: false, snapshot }
    }
}

fn is_snapshot(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == EXTENSION)
}

fn snapshot_of(path: &Path) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.extend([".", EXTENSION].map(std::ffi::OsStr::new));
    name.into()
}

/// One that is only out of reach, or a link that leads nowhere, is not gone.
fn is_gone(path: &Path) -> bool {
    use std::io::ErrorKind::{NotADirectory, NotFound};
    path.symlink_metadata().is_err_and(|error| matches!(error.kind(), NotFound | NotADirectory))
}

/// Where a store keeps the snapshot of a file that was named by itself. If a run on one of the file's
/// directories has made one, that serves. A new one has the file's relative path, or else its name.
fn in_store(store: &Path, file: &Path) -> PathBuf {
    let is_name = |part: &Component| matches!(part, Component::Normal(_));
    let parts: Vec<_> = file.components().filter(|&part| part != Component::CurDir).collect();
    let first_name = parts.iter().rposition(|part| !is_name(part)).map_or(0, |last| last + 1);
    let joined = |parts: &[Component]| parts.iter().collect::<PathBuf>();
    let from = |start: usize| snapshot_of(&store.join(joined(&parts[start..])));
    // `a.spv.annotations` is not that of `new/a.spv` while there is an `a.spv` above it.
    let is_anothers = |start: usize| {
        (first_name..start).any(|outer| joined(&parts[..outer]).join(joined(&parts[start..])).exists())
    };
    let existing = (first_name..parts.len()).find(|&start| from(start).exists() && !is_anothers(start));
    from(existing.unwrap_or(if first_name == 0 { 0 } else { parts.len() - 1 }))
}

/// A file can be named twice, but two cannot share a snapshot.
fn each_once(pairs: Vec<Pair>) -> Result<Vec<Pair>> {
    let mut positions = FxHashMap::default();
    let mut kept = Vec::<Pair>::with_capacity(pairs.len());
    for pair in pairs {
        match positions.entry(path_clean::clean(&pair.snapshot).into_os_string()) {
            Entry::Vacant(vacant) => {
                vacant.insert(kept.len());
                kept.push(pair);
            }
            Entry::Occupied(position) => {
                let first = &mut kept[*position.get()];
                match (&first.module, &pair.module) {
                    (Some(one), Some(other)) if !output::is_same_file(one, other) => {
                        match (holds_device_code(one), holds_device_code(other)) {
                            (true, true) => bail!(
                                "{} and {} would share {}; name the directory that holds both",
                                one.display(),
                                other.display(),
                                pair.snapshot.display()
                            ),
                            (false, _) if !first.is_expected => *first = pair,
                            _ => {}
                        }
                    }
                    (None, Some(_)) => *first = pair,
                    _ => first.is_expected |= pair.is_expected,
                }
            }
        }
    }
    Ok(kept)
}

fn holds_device_code(path: &Path) -> bool {
    folder::is_named_as_module(path)
        || crate::cli::input::Input::open(path).is_ok_and(|it| it.binary().is_ok())
}
