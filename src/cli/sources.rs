//! Finds the source files that a module names, to quote them or to patch them.

use super::output::{self, Content};
use super::{access, terminal};
use anyhow::{Result, anyhow, ensure};
use spirv_annotate::{Diff, Findings, Location, Module, SourcePatch};
use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};

/// No source file is longer; the path comes from the module, and could name anything.
const SOURCE_BYTES: u64 = 16 << 20;

/// Looks for `file` beside the module, and then from the current directory, where another design may
/// have a file of that name. Returns its real path too.
fn read(module: &str, file: &str) -> io::Result<(PathBuf, Vec<u8>)> {
    let beside = Path::new(module).parent().unwrap_or(Path::new("")).join(file);
    let path = beside.canonicalize().or_else(|_| Path::new(file).canonicalize())?;
    let metadata = path.metadata()?;
    if !metadata.is_file() || !(1..=SOURCE_BYTES).contains(&metadata.len()) {
        return Err(io::Error::other(format!("it is not a file of 1 byte to {} MiB", SOURCE_BYTES >> 20)));
    }
    let text = std::fs::read(&path)?;
    access::note_input(&metadata);
    Ok((path, text))
}

/// Gives each finding its source line, where the file is found.
pub fn attach_excerpts(findings: &mut Findings) {
    let module = findings.source().to_owned();
    let mut files = HashMap::new();
    findings.attach_excerpts(|location: &Location| {
        let lines = files.entry(location.file().to_owned()).or_insert_with(|| {
            let (_, text) = read(&module, location.file()).unwrap_or_default();
            let lines = text.split_inclusive(|&byte| byte == b'\n');
            lines.map(|line| line[..line.len().min(1024)].to_vec()).collect::<Vec<_>>()
        });
        lines.get(location.line() as usize - 1).cloned()
    });
}

/// Writes the changes to the `old` modules as a patch. It fails if the patch lacks any, or if there are
/// `other_steps` that only a person can take, and says what is left to do.
pub fn write_patch(changes: &Diff, old: &[Module], other_steps: &[String], output: &Path) -> Result<()> {
    let mut sources = Vec::new();
    let patch = changes.source_patch(old, |module, file| {
        read(module.source(), file).inspect(|(path, _)| sources.push(path.clone()))
    });
    output::ensure_not_an_input(output, sources.iter().map(PathBuf::as_path))?;
    let here = std::env::current_dir()?.canonicalize()?;
    let root = root_of(&patch, &here);
    let left: Vec<_> = patch.by_hand().iter().chain(other_steps).collect();
    left.iter().for_each(|step| terminal::error(&anyhow!("{step}")));
    ensure!(left.is_empty() || patch.files().len() > 0, "none of the changes can be made by a patch");
    output::write(output, Content::Text, |out| patch.write(root, out))?;
    if root != here {
        terminal::warning(format_args!(
            "the sources are not under this directory; give the patch to `git apply` or `patch -p1` in {}",
            root.display()
        ));
    }
    ensure!(left.is_empty(), "the patch is not complete: it has all changes but those above");
    Ok(())
}

/// Where a patch applies: neither `git apply` nor `patch` follows a path out of the directory that it
/// runs in. From a build directory, that is the project's; from an unrelated one, the sources' own.
fn root_of<'a>(patch: &'a SourcePatch, here: &'a Path) -> &'a Path {
    let above_here = here.ancestors().filter(|&folder| folder == here || folder.parent().is_some());
    let above_sources = patch.files().take(1).flat_map(|file| file.ancestors().skip(1));
    let holds_all = |folder: &&Path| patch.files().all(|file| file.starts_with(folder));
    above_here.chain(above_sources).find(holds_all).unwrap_or(here)
}
