mod places;

use super::access::Access;
use super::input::Input;
use super::output::{self, Content};
use super::reading::{self, UNREADABLE_CODE, Unreadable};
use super::status::Status;
use super::{mapping, terminal, threads};
use anyhow::{Context, Result, ensure};
use places::{Pair, Places};
use rayon::prelude::*;
use spirv_annotate::{ErrorKind, Format, Snapshot, compiled_ahead_of_time};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

/// Check that modules still have the annotations and controls of their snapshots
///
/// A snapshot is short text that ids, source lines and unrelated code do not change. That of `a.spv`
/// is `a.spv.annotations`.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  spirv-annotate snapshot fixtures/
  spirv-annotate snapshot fixtures/ --update
  spirv-annotate snapshot build/kernels --snapshots tests/expected
  spirv-annotate snapshot fir.spv --print | FileCheck fir.cpp

Exit status: 1 if a snapshot differs, is missing or has lost its module.")]
pub struct Args {
    /// Modules, fat objects, archives, programs, or directories of them
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,

    /// Write the snapshots that differ or are missing, and remove those whose module is gone
    #[arg(long)]
    update: bool,

    /// Keep them in this directory, at the same relative paths [default: beside the files]
    #[arg(long, value_name = "DIR")]
    snapshots: Option<PathBuf>,

    /// Leave out device code that is compiled ahead of time, compressed, or bitcode with no compiler at hand
    #[arg(long, value_name = "CODE", ignore_case = true, value_parser = [UNREADABLE_CODE])]
    allow: Vec<String>,

    /// Print the snapshot of one file, and compare nothing
    #[arg(long, conflicts_with_all = ["update", "snapshots"])]
    print: bool,
}

/// What is wrong with one snapshot.
enum Fault {
    /// `old` is `None` if the file is damaged.
    Differs {
        old: Option<Snapshot>,
        new: Snapshot,
    },
    Missing {
        new: Snapshot,
        access: Access,
    },
    LostModule,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        if self.print {
            return self.print().map(|()| Status::Done);
        }
        let Places { pairs, mut errors } = Places::find(&self.files, self.snapshots.as_deref())?;
        let compare = |pair| compare(pair, Unreadable::for_gate(&self.allow));
        let outcomes: Vec<_> = match &pairs[..] {
            [only] => vec![compare(only)],
            _ => threads::start(None).map(|()| pairs.par_iter().with_max_len(4).map(compare).collect())?,
        };
        mapping::ensure_unchanged()?;
        let (mut faults, mut compared) = (Vec::new(), 0);
        for (pair, outcome) in pairs.iter().zip(outcomes) {
            match outcome {
                Ok(Outcome::PassedOver) => continue,
                Ok(Outcome::Matches) => {}
                Ok(Outcome::Faulty(fault)) => faults.push((pair, fault)),
                Err(error) => errors.push(error),
            }
            compared += 1;
        }
        ensure!(compared + errors.len() > 0, "no file in {} holds device code", self.files[0].display());
        if self.update {
            faults.retain(|(pair, fault)| mend(pair, fault).map_err(|error| errors.push(error)).is_ok());
        }
        let stdout = Path::new("-");
        output::write(stdout, Content::Text, |out| self.report(&faults, terminal::text_format(stdout), out))?;
        errors.iter().for_each(terminal::error);
        Ok(match (errors.is_empty(), self.update || faults.is_empty()) {
            (false, _) => Status::Failed,
            (true, false) => Status::Found,
            (true, true) => Status::Done,
        })
    }

    fn print(&self) -> Result<()> {
        ensure!(self.files.len() == 1 && !self.files[0].is_dir(), "`--print` takes one file");
        let input = Input::open_translated(&self.files[0])?;
        let snapshot = take(&input, true, Unreadable::for_gate(&self.allow))?;
        let snapshot =
            snapshot.with_context(|| format!("{}: none of its device code can be read", input.name))?;
        output::write(Path::new("-"), Content::Text, |out| write!(out, "{snapshot}"))
    }

    fn report(&self, faults: &[(&Pair, Fault)], format: Format, out: &mut dyn Write) -> io::Result<()> {
        let bold = clap::builder::styling::Style::new();
        let bold = if format == Format::ColoredText { bold.bold() } else { bold };
        for (pair, fault) in faults {
            let what = match (fault, self.update) {
                (Fault::Differs { old: Some(_), .. }, false) => "differs from its module",
                (Fault::Differs { old: None, .. }, false) => "does not start as a snapshot does",
                (Fault::Missing { .. }, false) => "is missing",
                (Fault::LostModule, false) => "has lost its module",
                (Fault::Differs { .. }, true) => "updated",
                (Fault::Missing { .. }, true) => "created",
                (Fault::LostModule, true) => "removed",
            };
            writeln!(out, "{bold}{}: {what}{bold:#}", terminal::disarmed(pair.snapshot.display()))?;
            match fault {
                Fault::Differs { old, new } => Snapshot::write_changes(old.as_ref(), new, format, &mut *out)?,
                Fault::Missing { new, .. } if !self.update => {
                    Snapshot::write_changes(None, new, format, &mut *out)?
                }
                Fault::Missing { .. } | Fault::LostModule => {}
            }
        }
        match faults.len() {
            _ if self.update => Ok(()),
            0 => Ok(()),
            1 => writeln!(out, "\n1 snapshot is out of date; to accept this, run again with `--update`"),
            count => writeln!(
                out,
                "\n{count} snapshots are out of date; to accept this, run again with `--update`"
            ),
        }
    }
}

enum Outcome {
    /// There is no module to compare, and no snapshot of ours to remove.
    PassedOver,
    Matches,
    Faulty(Fault),
}

fn compare(pair: &Pair, unreadable: Unreadable) -> Result<Outcome> {
    let mut taken = None;
    if let Some(input) = pair.module.as_deref().map(Input::open_translated).transpose()? {
        let access = input.metadata.iter().map(Access::readers_of).fold(Access::DATA, Access::and);
        taken = take(&input, pair.is_expected, unreadable)?.map(|snapshot| (snapshot, access));
        // Code that was left out is not gone, so its snapshot stays.
        if taken.is_none()
            && (input.binary().is_ok() || !compiled_ahead_of_time(&input.name, input.peek()).is_empty())
        {
            return Ok(Outcome::PassedOver);
        }
        // A failed build leaves empty files behind.
        ensure!(
            !input.peek().is_empty() || !pair.snapshot.exists(),
            "{}: it is empty, though it has a snapshot",
            input.name
        );
        input.close();
    }
    let name = || pair.snapshot.display().to_string();
    let stored = match std::fs::read(&pair.snapshot) {
        Ok(stored) => stored,
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            let missing = |(new, access)| Outcome::Faulty(Fault::Missing { new, access });
            return Ok(taken.map_or(Outcome::PassedOver, missing));
        }
        Err(error) => return Err(error).with_context(|| format!("{}: cannot read", name())),
    };
    if taken.as_ref().is_some_and(|(new, _)| new.as_str().as_bytes() == stored) {
        return Ok(Outcome::Matches);
    }
    let old = match Snapshot::parse(&stored) {
        Err(error) if error.kind() != ErrorKind::Syntax => return Err(error).with_context(name),
        old => old.ok(),
    };
    Ok(match (old, taken) {
        (None, None) => Outcome::PassedOver,
        (Some(_), None) => Outcome::Faulty(Fault::LostModule),
        (Some(old), Some((new, _))) if old == new => Outcome::Matches,
        (old, Some((new, _))) => Outcome::Faulty(Fault::Differs { old, new }),
    })
}

/// `None` if the file has no module, and need not have one.
fn take(input: &Input, is_expected: bool, unreadable: Unreadable) -> Result<Option<Snapshot>> {
    let modules = reading::modules(input, is_expected, unreadable).into_iter().collect::<Result<Vec<_>>>()?;
    Ok((!modules.is_empty()).then(|| Snapshot::of(&modules)))
}

fn mend(pair: &Pair, fault: &Fault) -> Result<()> {
    let path = &pair.snapshot;
    let (new, access) = match fault {
        Fault::LostModule => {
            return std::fs::remove_file(path).with_context(|| format!("{}: cannot remove", path.display()));
        }
        // It keeps its permissions.
        Fault::Differs { new, .. } => (new, Access::OWNER),
        Fault::Missing { new, access } => (new, *access),
    };
    path.parent().map_or(Ok(()), output::create_folder)?;
    output::write_with(path, Content::Text, access, |out| write!(out, "{new}"))
}
