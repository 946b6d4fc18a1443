//! `build`: runs a build command, and edits each module between the link and the back end.
//!
//! icpx looks for its tools in the folders of `COMPILER_PATH` first. So `build` makes a folder, the
//! [`session`], in which the translator's name leads to this same program, and runs the command as
//! its [`child`]. Each link then starts us as a [`stand_in`], which runs the real translator, makes
//! the [`passes`] over its output, and notes what it did in the session's [`journal`]. When the
//! command has ended, the journal gives the [`verdict`].

mod caller;
mod child;
mod journal;
mod keep;
mod passes;
mod profiling;
mod program;
mod session;
pub mod stand_in;
mod verdict;

use super::input::Input;
use super::output;
use super::status::Status;
use anyhow::{Context, Result, ensure};
use clap::builder::PossibleValuesParser;
use session::{Check, Session, Settings};
use spirv_annotate::{Findings, Rule};
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::{Command, ExitCode};

/// Run any icpx build, and edit each module between the link and the back end
///
/// No compile flag or build file needs to change. Only what COMMAND links is seen: after a change
/// to the rules, delete the program so that it is linked again.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  spirv-annotate build --keep out -- make fpga_emu
  spirv-annotate build --rules tuning.toml --check --keep out -- make report
  spirv-annotate build --profile -- make fpga_emu
  spirv-annotate build --rules tuning.toml -- icpx -fintelfpga fir.o -o fir

Exit status: that of COMMAND, or 2 if that is 0 and a rule matched nowhere.")]
pub struct Args {
    /// Run the edits in a TOML file; each must match somewhere, unless it is optional
    #[arg(long, value_name = "RULES.toml")]
    rules: Option<PathBuf>,

    /// Fail a link in which `check` finds an error
    #[arg(long)]
    check: bool,

    /// Fail it for warnings too
    #[arg(long, requires = "check")]
    deny_warnings: bool,

    /// Leave out the findings of a rule of `check`
    #[arg(long, value_name = "CODE", value_delimiter = ',', ignore_case = true, hide_possible_values = true)]
    #[arg(requires = "check", value_parser = PossibleValuesParser::new(Findings::codes()))]
    allow: Vec<String>,

    /// Write each linked module, after the rules, in this directory
    #[arg(long, value_name = "DIR")]
    keep: Option<PathBuf>,

    /// Make the programs measure their own runs, for `profile`; not for hardware
    #[arg(long)]
    profile: bool,

    /// Do not say what was linked
    #[arg(short, long)]
    quiet: bool,

    /// The build command and its arguments
    #[arg(required = true, last = true)]
    command: Vec<OsString>,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        // A bad rule file should not cost a compile.
        let rule_file = self.rules.as_deref().map(Input::open).transpose()?;
        let rules = match &rule_file {
            Some(file) => Rule::from_toml(file.bytes()).with_context(|| file.name.clone())?,
            None => Vec::new(),
        };
        let settings = self.settings(rule_file.as_ref())?;

        // From here on a signal must not end us before the folder is removed.
        let signals = child::Signals::catch()?;
        let folder = tempfile::Builder::new().prefix("spirv-annotate-").tempdir();
        let folder = folder.context("cannot make a temporary directory")?;
        let session = Session::create(folder.path(), settings)?;
        let mut command = Command::new(&self.command[0]);
        session.enter(command.args(&self.command[1..]))?;
        let ending = signals.run(&mut command)?;
        let is_accepted = verdict::judge(&session, &rules, ending.is_success(), self.quiet)?;
        drop(folder);
        Ok(if ending.is_success() && !is_accepted { Status::Failed.into() } else { ending.pass_on() })
    }

    fn settings(&self, rule_file: Option<&Input>) -> Result<Settings> {
        let start = std::env::current_dir().context("cannot tell the current directory")?;
        if let Some(folder) = &self.keep {
            ensure!(!output::is_standard_stream(folder), "`--keep` takes a directory, not standard output");
            output::create_folder(folder)?;
        }
        let allowed = self.allow.iter().map(|code| code.to_lowercase()).collect();
        Ok(Settings {
            rules: rule_file
                .map(|file| session::RuleFile { name: file.name.clone(), bytes: file.bytes().to_vec() }),
            check: self.check.then_some(Check { deny_warnings: self.deny_warnings, allowed }),
            keep: self.keep.as_ref().map(|folder| start.join(folder).into()),
            profile: self.profile,
            start: start.into(),
        })
    }
}
