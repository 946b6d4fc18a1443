mod builds;

use super::output::{self, Content};
use super::reading::{UNREADABLE_CODE, Unreadable};
use super::report::Device;
use super::status::Status;
use super::{input, paths, sources, terminal, threads};
use anyhow::{Result, ensure};
use builds::{Build, Pair};
use rayon::prelude::*;
use spirv_annotate::{Diff, Format, Module};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

/// Compare the annotations and controls of two builds by meaning
///
/// Targets are paired by function, name and position. Ids, forms and source lines do not count.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  spirv-annotate diff fir.spv tuned.spv
  spirv-annotate diff fir.emu.spv fir.hw.spv --format json
  spirv-annotate diff before/ after/ --all
  spirv-annotate diff fir.spv tuned.spv --format patch | git apply")]
pub struct Args {
    /// The earlier build: a file, or a directory
    old: PathBuf,

    /// The later build
    new: PathBuf,

    /// Also compare memory shapes and predicted verdicts
    #[arg(long)]
    all: bool,

    /// With unreadable-code, leave out the device code that cannot be read
    #[arg(long, value_name = "CODE", ignore_case = true, value_parser = [UNREADABLE_CODE])]
    #[arg(hide_possible_values = true)]
    allow: Vec<String>,

    #[command(flatten)]
    device: Device,

    /// Where to write the result
    #[arg(short, long, value_name = "OUT", default_value = "-")]
    output: PathBuf,

    /// How to write the changes; `patch` is a unified diff of the C++ that OLD was compiled from [default: what the name of OUT says, or text]
    #[arg(long)]
    format: Option<FormatName>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum FormatName {
    Text,
    Json,
    Patch,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        let asked = paths::format_for(self.format, &self.output)?;
        input::ensure_one_stream([&*self.old, &*self.new])?;
        let unreadable = Unreadable::for_gate(&self.allow);
        let (old, new) = (Build::open(&self.old, unreadable)?, Build::open(&self.new, unreadable)?);
        ensure!(
            old.is_folder == new.is_folder,
            "{} is a directory and the other build is not; name two files or two directories",
            if old.is_folder { &self.old } else { &self.new }.display()
        );
        output::ensure_not_an_input(&self.output, old.paths().chain(new.paths()))?;
        let has_compared = AtomicBool::new(false);
        let compare = |pair: &Pair| {
            let (old, new) = pair.modules()?;
            has_compared.fetch_or(!old.is_empty() || !new.is_empty(), Ordering::Relaxed);
            if self.all { self.with_memories(pair, &old, &new) } else { Ok(Diff::between(&old, &new)) }
        };
        let pairs = builds::pairs(&old, &new);
        let diff = if old.is_folder {
            threads::start(None)?;
            pairs.par_iter().map(compare).collect::<Vec<_>>().into_iter().collect::<Result<Diff>>()?
        } else {
            compare(&pairs[0])?
        };
        ensure!(has_compared.into_inner(), "neither build holds device code that can be read");
        let write = |format| output::write(&self.output, Content::Text, |out| diff.write(format, out));
        match asked {
            FormatName::Text => write(terminal::text_format(&self.output))?,
            FormatName::Json => write(Format::Json)?,
            FormatName::Patch => sources::write_patch(&diff, &old.modules()?, &[], &self.output)?,
        }
        Ok(if diff.is_empty() { Status::Done } else { Status::Found })
    }

    /// A module that was linked for no device is predicted for that of its counterpart.
    fn with_memories(&self, pair: &Pair, old: &[Module], new: &[Module]) -> Result<Diff> {
        let mut families = BTreeMap::new();
        for path in pair.paths() {
            families.extend(self.device.family_of(path)?.map(|family| (path, family)));
        }
        let family = |module: &Module| {
            families.get(Path::new(module.source())).or(families.values().next()).copied().unwrap_or_default()
        };
        Ok(Diff::with_memories(old, new, family))
    }
}
