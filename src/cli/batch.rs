//! The files of one edit. All are read and edited before any is written, so either all change or none.

use super::input::Input;
use super::temporary::Temporary;
use super::turn::{Queue, Turn};
use super::{folder, mapping, output, signals, terminal, threads};
use anyhow::{Context, Error, Result, anyhow, ensure};
use rayon::prelude::*;
use spirv_annotate::{Binary, Edit, compiled_ahead_of_time};
use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};

pub struct Batch {
    originals: Vec<Original>,
    /// What the user named.
    arguments: Vec<PathBuf>,
}

struct Original {
    input: Input,
    /// `None` unless the edit replaces it.
    turn: Option<Turn>,
}

impl Batch {
    /// Opens the files, and those in the directories that hold device code. With a `queue` they are
    /// to be replaced.
    pub fn open(arguments: &[PathBuf], mut queue: Option<Queue>) -> Result<Self> {
        let mut originals = Vec::new();
        for path in files_of(arguments)? {
            ensure!(
                queue.is_none() || (!output::is_standard_stream(&path) && (path.is_file() || !path.exists())),
                "only a regular file can be edited in place; use `-o`"
            );
            let turn = queue.as_mut().map(|queue| queue.wait_for(&path)).transpose()?;
            originals.push(Original { input: Input::open(&path)?, turn });
        }
        Ok(Self { originals, arguments: arguments.to_vec() })
    }

    /// For an output that is the input under another name.
    pub fn replacing(file: &Path, turn: Turn) -> Result<Self> {
        let original = Original { input: Input::open(file)?, turn: Some(turn) };
        Ok(Self { originals: vec![original], arguments: vec![file.to_owned()] })
    }

    /// Whether messages must say which file they are about.
    pub fn is_of_several(&self) -> bool {
        self.arguments.len() > 1 || self.arguments[0].is_dir()
    }

    /// The one input, if it stays as it is.
    pub fn only_copied(&self) -> Option<&Input> {
        match &self.originals[..] {
            [Original { input, turn: None }] => Some(input),
            _ => None,
        }
    }

    /// Runs `job` on the name and contents of each file. If it fails on several, all are reported.
    pub fn each<'a, T: Send>(
        &'a self,
        job: impl Fn(&str, &Binary<'a>) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let outcomes =
            side_by_side(&self.originals, |Original { input, .. }| job(&input.name, &input.binary()?))?;
        if !self.is_of_several() || outcomes.iter().all(Result::is_ok) {
            return outcomes.into_iter().collect();
        }
        outcomes.iter().filter_map(|outcome| outcome.as_ref().err()).for_each(terminal::error);
        Err(anyhow!("no file was changed"))
    }

    pub fn warn(&self, edits: &[Edit]) {
        for (original, edit) in self.originals.iter().zip(edits) {
            for warning in edit.warnings() {
                match self.is_of_several() {
                    true => terminal::warning(format_args!("{}: {warning}", original.input.name)),
                    false => terminal::warning(warning),
                }
            }
        }
    }

    /// An untouched file keeps its time stamp, so a build does not redo what follows.
    pub fn replace(&self, edits: &[Edit]) -> Result<()> {
        let changed = self.originals.iter().zip(edits).filter(|(_, edit)| !edit.is_unchanged());
        let changed: Vec<_> = changed
            .filter_map(|(original, edit)| Some((original.turn.as_ref()?, &original.input, edit)))
            .collect();
        let staged =
            side_by_side(&changed, |(turn, _, edit)| output::stage(&turn.path, |out| edit.write(out)))?;
        let staged = staged.into_iter().collect::<Result<Vec<Temporary>>>()?;
        mapping::ensure_unchanged()?;
        changed.iter().try_for_each(|(turn, ..)| turn.ensure_unchanged())?;
        // From here on a signal waits for the last file.
        signals::ensure_not_interrupted()?;
        for (done, (temporary, (turn, ..))) in staged.iter().zip(&changed).enumerate() {
            if let Err(error) = temporary.put_in_place() {
                changed[..done].iter().for_each(|(turn, input, _)| restore(&turn.path, input));
                return Err(Error::new(error).context(output::cannot_write(&turn.path)));
            }
        }
        Ok(())
    }
}

impl fmt::Display for Batch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.arguments[..] {
            [only] => only.display().fmt(f),
            _ => write!(f, "these {} files", self.originals.len()),
        }
    }
}

/// Each file once, in an order that all runs agree on, so that no two wait for each other.
fn files_of(arguments: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut files = BTreeMap::new();
    for argument in arguments {
        let is_folder = !output::is_standard_stream(argument) && argument.is_dir();
        for path in if is_folder { with_device_code(argument)? } else { vec![argument.clone()] } {
            files.entry(path.canonicalize().unwrap_or_else(|_| path.clone())).or_insert(path);
        }
    }
    Ok(files.into_values().collect())
}

fn with_device_code(folder: &Path) -> Result<Vec<PathBuf>> {
    let contents = folder::contents(folder);
    contents.unreadable.into_iter().next().map_or(Ok(()), Err)?;
    let mut files = Vec::new();
    for path in contents.files {
        if folder::is_named_as_module(&path) || holds_device_code(&Input::open(&path)?) {
            files.push(path);
        }
    }
    ensure!(!files.is_empty(), "no file in {} holds device code", folder.display());
    Ok(files)
}

/// A program that was compiled ahead of time counts, so it fails the edit as it does when it is named.
fn holds_device_code(input: &Input) -> bool {
    let compiled = compiled_ahead_of_time(&input.name, input.peek());
    if let Err(error) = Binary::parse(&input.name, input.peek()) {
        return !compiled.is_empty() || !folder::is_no_device_code(&error);
    }
    for member in compiled {
        terminal::warning(format_args!("left out {member}: its device code was compiled ahead of time"));
    }
    true
}

/// One file never starts the threads.
fn side_by_side<'a, T: Sync, R: Send>(
    items: &'a [T],
    map: impl Fn(&'a T) -> R + Sync + Send,
) -> Result<Vec<R>> {
    if items.len() < 2 {
        return Ok(items.iter().map(map).collect());
    }
    threads::start(None).map(|()| items.par_iter().map(map).collect())
}

fn restore(path: &Path, input: &Input) {
    let staged = output::stage(path, |out| out.write_all(input.peek()));
    let restored = staged.and_then(|temporary| Ok(temporary.put_in_place()?));
    if let Err(error) = restored.with_context(|| format!("{} stays edited", path.display())) {
        terminal::error(&error);
    }
}
