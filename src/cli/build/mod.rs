//! `build`: runs a build command, and edits each module between the link and the back end.
//!
//! icpx looks for its tools in the folders of `COMPILER_PATH` first. So `build` makes a folder, the
//! [`session`], in which the translator's name leads to this same program, and runs the command as
//! its [`child`]. Each link then starts us as a [`stand_in`], which runs the real translator, makes
//! the [`passes`] over its output, and notes what it did in the session's [`journal`]. When the
//! command has ended, the journal gives the [`verdict`].
//!
//! A build tool knows nothing of our options. So the [`history`] says what each program was linked
//! with, and for as long as the command runs, all [`stale`] ones look out of date.

mod caller;
mod child;
mod command;
mod history;
mod journal;
mod keep;
mod link_line;
mod makefile;
mod new_link;
mod outputs;
mod passes;
mod process;
mod profiling;
mod program;
mod session;
mod stale;
pub mod stand_in;
mod verdict;

use super::input::Input;
use super::record::Fingerprint;
use super::status::Status;
use anyhow::{Context, Result};
use clap::builder::PossibleValuesParser;
use command::BuildCommand;
use session::{Check, RuleFile, Session, Settings, ToolPath};
use spirv_annotate::{EditOptions, Rule};
use std::ffi::OsString;
use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::{Command, ExitCode};

/// Run any icpx build, and edit each module between the link and the back end
///
/// No compile flag or build file needs to change. `build` remembers what each program was linked
/// with, and has COMMAND link it again when the rules or the options have changed.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  spirv-annotate build --keep out -- make fpga_emu
  spirv-annotate build --rules tuning.toml --check --keep out -- make report
  spirv-annotate build --profile -- make fpga_emu
  spirv-annotate build --rules tuning.toml -- icpx -fintelfpga fir.o -o fir

Exit status: that of COMMAND, or 2 if that is 0 and a rule matched nowhere, or a program was not
linked as asked.")]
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

    /// Let the edits break this rule, and leave out its findings in `--check`
    #[arg(long, value_name = "CODE", value_delimiter = ',', ignore_case = true, hide_possible_values = true)]
    #[arg(value_parser = PossibleValuesParser::new(EditOptions::codes()))]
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

    /// COMMAND is one link, of a build tool that knows when to repeat it: use no record of programs
    #[arg(long, hide = true)]
    one_link: bool,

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

        // From here on a signal must not end us before all is put back, and the folder is removed.
        let mut signals = child::Signals::catch()?;
        // It holds a copy of the rules.
        let private = Permissions::from_mode(0o700);
        let folder = tempfile::Builder::new().prefix("spirv-annotate-").permissions(private).tempdir();
        let folder = folder.context("cannot make a temporary directory")?;
        let session = Session::create(folder.path(), settings)?;
        let mut command = Command::new(&self.command[0]);
        session.enter(command.args(&self.command[1..]))?;
        let survey = stale::Survey::take(&session.settings, BuildCommand(&self.command));
        let descendants = process::Descendants::from_now_on();
        let ending = signals.run(&mut command, &descendants);
        let journal = session.with_journal(|journal| Ok(std::mem::take(journal)));
        let journal = journal.inspect_err(|_| survey.put_back())?;
        let outputs = outputs::Outputs::find(journal, survey, &descendants, ending.is_success());
        let verdict = verdict::Verdict { settings: &session.settings, rules: &rules, is_quiet: self.quiet };
        let is_accepted = verdict.judge(&outputs, ending.is_success())?;
        drop(folder);
        Ok(if ending.is_success() && !is_accepted { Status::Failed.into() } else { ending.pass_on() })
    }

    fn settings(&self, rule_file: Option<&Input>) -> Result<Settings> {
        let start = std::env::current_dir().context("cannot tell the current directory")?;
        let mut allowed: Vec<_> = self.allow.iter().map(|code| code.to_lowercase()).collect();
        allowed.sort();
        let rules = rule_file.zip(self.rules.as_ref()).map(|(file, path)| RuleFile {
            name: file.name.clone(),
            path: start.join(path).into(),
            bytes: file.bytes().to_vec(),
            allowed: allowed.clone(),
        });
        let around = ToolPath::read()?.sessions;
        // Another release may make other edits of the same rules.
        let edits = (
            rules
                .as_ref()
                .map(|file| (Fingerprint::of(&file.meaning()), &file.allowed, env!("CARGO_PKG_VERSION"))),
            self.profile.then_some(env!("CARGO_PKG_VERSION")),
            around.first().map(|session| session.settings.edits),
        );
        let edits = Fingerprint::of(&serde_json::to_vec(&edits)?);
        Ok(Settings {
            rules,
            check: self.check.then_some(Check { deny_warnings: self.deny_warnings, allowed }),
            keep: self.keep.as_deref().map(keep::prepare).transpose()?.map(Into::into),
            profile: self.profile,
            start: start.into(),
            edits,
            command: BuildCommand(&self.command).identity(),
            depth: around.len(),
            remembers: !self.one_link,
            process: std::process::id(),
        })
    }
}
