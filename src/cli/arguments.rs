//! Arguments that come from an `@file`.

use super::input::Input;
use anyhow::{Context, Result, ensure};
use argfile::{Argument, PREFIX};
use std::ffi::OsString;
use std::path::Path;

/// Only files that include each other nest deeper.
const NESTING: usize = 16;

/// The arguments of this run, with each `@FILE` before any `--` replaced by the lines of FILE.
pub fn expanded() -> Result<Vec<OsString>> {
    let mut given = std::env::args_os();
    let mut expansion = Expansion { arguments: given.next().into_iter().collect(), has_ended: false };
    given.try_for_each(|argument| expansion.add(Argument::parse(argument, PREFIX), 0))?;
    Ok(expansion.arguments)
}

struct Expansion {
    arguments: Vec<OsString>,
    /// What follows `--` is another program's, or is to be taken as it is.
    has_ended: bool,
}

impl Expansion {
    fn add(&mut self, argument: Argument, depth: usize) -> Result<()> {
        match argument {
            Argument::Path(path) if !self.has_ended && is_argument_file(&path) => {
                ensure!(depth < NESTING, "@{}: argument files include each other", path.display());
                let lines = argfile::parse_fromfile(&lines_of(&path)?, PREFIX);
                return lines.into_iter().try_for_each(|line| self.add(line, depth + 1));
            }
            Argument::Path(text) => {
                let mut argument = OsString::from(PREFIX.to_string());
                argument.push(text);
                self.arguments.push(argument);
            }
            Argument::PassThrough(argument) => {
                self.has_ended |= argument == "--";
                self.arguments.push(argument);
            }
        }
        Ok(())
    }
}

/// Annotations start with `@` too, as `@critical_path()` does. A missing file must not pass for one.
fn is_argument_file(path: &Path) -> bool {
    let name = path.to_string_lossy();
    let is_call = name.contains('(') && name.ends_with(')');
    let looks_like_path = name.contains(['.', '/']) && !name.contains([' ', '(']);
    !is_call && name != "-" && (looks_like_path || (path.exists() && !path.is_dir()))
}

/// The lines that are not blank, without the blanks around them.
fn lines_of(path: &Path) -> Result<String> {
    let file = Input::open(path).context("cannot take arguments from a file")?;
    let (text, encoding, is_damaged) = encoding_rs::UTF_8.decode(file.peek());
    ensure!(
        !is_damaged && !text.contains('\0'),
        "@{}: this is not {} text; save the file as UTF-8",
        path.display(),
        encoding.name()
    );
    let lines = text.split(['\n', '\r']).map(str::trim).filter(|line| !line.is_empty());
    Ok(lines.collect::<Vec<_>>().join("\n"))
}
