use super::input::{self, Input};
use super::output::{self, Content};
use super::report::Names;
use super::status::Status;
use super::{paths, terminal};
use anyhow::{Context, Result, ensure};
use spirv_annotate::{Format, Profile};
use std::path::PathBuf;

/// Show what a program made by `build --profile` measured when it ran
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  spirv-annotate build --profile -- make fpga_emu
  SPIRV_ANNOTATE_PROFILE=run.profile ./design.fpga_emu
  spirv-annotate profile run.profile
  spirv-annotate profile run.profile --kernel 'Fir*' --variable window
  spirv-annotate profile *.profile --format html -o run.html

A profiled program reads:
  SPIRV_ANNOTATE_PROFILE      Where to write [default: PROGRAM.PID.profile]
  SPIRV_ANNOTATE_LOG          If 1, print a line as each launch starts and ends
  SPIRV_ANNOTATE_TRACE_LIMIT  How many launches, and how many calls, the trace keeps [default: 250000]

Exit status: 2 if a profile is incomplete. The result is still written, and says so.")]
pub struct Args {
    /// Profiles to sum
    #[arg(required = true, value_name = "PROFILE")]
    profiles: Vec<PathBuf>,

    /// How to write the result; `trace` is Chrome's format, which Perfetto opens [default: as OUT's name says, or text]
    #[arg(long)]
    format: Option<FormatName>,

    /// Where to write the result
    #[arg(short, long, value_name = "OUT", default_value = "-")]
    output: PathBuf,

    #[command(flatten)]
    names: Names,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum FormatName {
    Text,
    Json,
    Html,
    Trace,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        let format = paths::format_for(self.format, &self.output)?;
        let paths = || self.profiles.iter().map(PathBuf::as_path);
        input::ensure_one_stream(paths())?;
        output::ensure_not_an_input(&self.output, paths())?;
        let mut sum: Option<Profile> = None;
        for path in paths() {
            let input = Input::open(path)?;
            sum = Some(match sum {
                None => Profile::parse(&input.name, input.bytes())?,
                Some(sum) => sum.plus(&input.name, input.bytes())?,
            });
        }
        let profile = sum.context("no profile is named")?.relative_to(&paths::project());
        let profile = profile.narrowed(&self.names.options())?;
        let format = match format {
            FormatName::Text => terminal::text_format(&self.output),
            FormatName::Json => Format::Json,
            FormatName::Html => Format::Html,
            FormatName::Trace => Format::Trace,
        };
        output::write(&self.output, Content::Text, |out| profile.write(format, out))?;
        ensure!(
            profile.is_complete(),
            "the profile is incomplete: a run could not grow it, so the counts are too low"
        );
        Ok(Status::Done)
    }
}
