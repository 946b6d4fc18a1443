//! Arguments that come from an `@file`.

use super::input::Input;
use anyhow::{Context, Result, ensure};
use argfile::{Argument, PREFIX};
use clap::Command;
use std::ffi::OsString;
use std::path::Path;

/// Only files that include each other nest deeper.
const NESTING: usize = 16;

/// The arguments of this run, with each `@FILE` replaced by the lines of FILE. The value of an option
/// and all after `--` stay as they are.
pub fn expanded(cli: &Command) -> Result<Vec<OsString>> {
    let mut given = std::env::args_os();
    let arguments = given.next().into_iter().collect();
    let mut expansion = Expansion { cli, subcommand: None, arguments, awaits_value: false, has_ended: false };
    given.try_for_each(|argument| expansion.add(Argument::parse(argument, PREFIX), 0))?;
    Ok(expansion.arguments)
}

struct Expansion<'c> {
    cli: &'c Command,
    subcommand: Option<&'c Command>,
    arguments: Vec<OsString>,
    /// Whether the next argument is the value of an option.
    awaits_value: bool,
    /// What follows `--` is another program's, or is to be taken as it is.
    has_ended: bool,
}

impl Expansion<'_> {
    fn add(&mut self, argument: Argument, depth: usize) -> Result<()> {
        let is_value = std::mem::take(&mut self.awaits_value);
        match argument {
            Argument::Path(path) if !self.has_ended && !is_value && is_argument_file(&path) => {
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
                if !is_value {
                    self.subcommand = self.subcommand.or_else(|| self.cli.find_subcommand(&argument));
                    self.awaits_value = argument.to_str().is_some_and(|option| self.lacks_value(option));
                }
                self.arguments.push(argument);
            }
        }
        Ok(())
    }

    /// Whether it ends in an option that takes a value, as `--variable` and `-qo` do, and `-oout` does not.
    fn lacks_value(&self, argument: &str) -> bool {
        let options = || {
            let all = self.subcommand.into_iter().chain([self.cli]).flat_map(Command::get_arguments);
            all.filter(|option| option.get_action().takes_values() && !option.is_require_equals_set())
        };
        if let Some(long) = argument.strip_prefix("--") {
            return options().any(|option| option.get_long() == Some(long));
        }
        let takes_value = |letter| options().any(|option| option.get_short() == Some(letter));
        let split = argument.strip_prefix('-').and_then(|letters| letters.split_once(takes_value));
        split.is_some_and(|(_, value)| value.is_empty())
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
    let file = Input::open(path).with_context(|| {
        format!(
            "cannot take arguments from `@{}` (if that is a text, put it last, after `--`)",
            path.display()
        )
    })?;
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
