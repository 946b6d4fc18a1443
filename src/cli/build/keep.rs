//! `--keep`: writes the linked modules, named after their program.

use super::journal::Journal;
use super::program::Program;
use crate::cli::file_names::{KEPT_SUFFIX, safe_stem};
use crate::cli::output::{self, Content};
use anyhow::{Context, Result};
use std::path::{Path, PathBuf};

/// How the names of a program's modules start. No other program of the build has the same.
pub fn stem(journal: &Journal, program: &Program, start: &Path) -> String {
    let same_program = journal.links.iter().filter(|link| link.program.path == program.path);
    if let Some(stem) = same_program.filter_map(|link| link.kept_stem.clone()).next() {
        return stem;
    }
    let stem = safe_stem(&program.name(start).replace('/', "-"));
    // Some file systems ignore letter case.
    let taken: Vec<_> = journal.links.iter().filter_map(|link| link.kept_stem.as_ref()).collect();
    match taken.iter().any(|other| other.eq_ignore_ascii_case(&stem)) {
        true => format!("{stem}+{}", taken.len()),
        false => stem,
    }
}

fn path(folder: &Path, stem: &str, image: usize) -> PathBuf {
    folder.join(format!("{stem}-{image}{KEPT_SUFFIX}"))
}

/// An earlier link of the program may have had more images than this one will.
pub fn remove_earlier(folder: &Path, stem: &str) -> Result<()> {
    for earlier in (0..).map(|image| path(folder, stem, image)).take_while(|path| path.exists()) {
        std::fs::remove_file(&earlier).with_context(|| format!("{}: cannot remove", earlier.display()))?;
    }
    Ok(())
}

pub fn write(folder: &Path, stem: &str, image: usize, module: &[u8]) -> Result<()> {
    // The build may have begun by cleaning it away.
    output::create_folder(folder)?;
    output::write(&path(folder, stem, image), Content::Binary, |out| out.write_all(module))
}
