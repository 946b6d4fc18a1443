use super::output::{self, Content};
use super::premises::Premises;
use super::reading::{Files, Home, UNREADABLE_CODE, Unreadable, stated};
use super::report::{Choice, Device};
use super::status::Status;
use super::{input, paths, terminal};
use anyhow::{Result, bail};
use spirv_annotate::{ComparedSide, Comparison, DeviceFamily, Format, Module, Report};
use std::path::{Path, PathBuf};

/// Put builds, or a prediction and the back end's report, side by side
///
/// It shows the totals, and then what differs by kernel, memory and loop.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  spirv-annotate compare fir.spv fir.report.prj
  spirv-annotate compare unroll4/ unroll8/ unroll16/ --kernel 'Fir*'
  spirv-annotate compare main/ branch/ -o comment.md")]
pub struct Args {
    /// A module, fat object, archive, program or directory of them; or a report of the back end
    #[arg(required = true, num_args = 2.., value_name = "SIDE")]
    sides: Vec<PathBuf>,

    #[command(flatten)]
    choice: Choice,

    #[command(flatten)]
    premises: Premises,

    /// With unreadable-code, leave out the device code that cannot be read
    #[arg(long, value_name = "CODE", ignore_case = true, value_parser = [UNREADABLE_CODE])]
    #[arg(hide_possible_values = true)]
    allow: Vec<String>,

    /// Where to write the result
    #[arg(short, long, value_name = "OUT", default_value = "-")]
    output: PathBuf,

    /// How to write the comparison [default: what the name of OUT says, or text]
    #[arg(long)]
    format: Option<FormatName>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum FormatName {
    Text,
    Json,
    Markdown,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        let format = match paths::format_for(self.format, &self.output)? {
            FormatName::Text => terminal::text_format(&self.output),
            FormatName::Json => Format::Json,
            FormatName::Markdown => Format::Markdown,
        };
        input::ensure_one_stream(self.sides.iter().map(PathBuf::as_path))?;
        let read =
            |path: &PathBuf| stated::folder(path).map(|_| stated::read(path, &self.output)).transpose();
        let reports = self.sides.iter().map(|path| Ok(read(path)?.map(|stated| stated.report)));
        let reports: Vec<_> = reports.collect::<Result<_>>()?;
        let family = self.shared_family(&reports)?;
        let clock = self.premises.clock.or_else(|| reports.iter().flatten().next()?.stated_clock_mhz());
        let trips = self.premises.open(&self.output)?;
        let predict = |module: &Module, home: &Home| {
            let mut options = self.choice.names.options();
            (options.trips, options.clock_mhz) = (trips.counts(module)?, clock);
            options.family = family.of(&self.choice.device, home.path)?;
            Ok(module.to_compare(&options))
        };
        let mut sides = Vec::new();
        for (path, report) in self.sides.iter().zip(reports) {
            let (modules, status) = match report {
                Some(report) => (vec![report.into()], Status::Done),
                None => {
                    Files::new(path, &self.output).try_collect(Unreadable::for_gate(&self.allow), predict)?
                }
            };
            // A comparison that left a module out would mislead.
            if status == Status::Failed {
                return Ok(status);
            }
            sides.push(ComparedSide::new(path.to_string_lossy(), modules));
        }
        trips.finish()?;
        let comparison = Comparison::of(&sides, &self.choice.names.options())?;
        output::write(&self.output, Content::Text, |out| comparison.write(format, out))?;
        Ok(if comparison.differs() { Status::Found } else { Status::Done })
    }

    /// `reports` has one for each side that is a report.
    fn shared_family(&self, reports: &[Option<Report>]) -> Result<SharedFamily> {
        let sides = || self.sides.iter().zip(reports);
        let builds: Vec<_> = sides().filter(|(_, report)| report.is_none()).map(|(path, _)| path).collect();
        if self.choice.device.is_given() || builds.is_empty() {
            return Ok(SharedFamily::Fallback(DeviceFamily::default()));
        }
        let mut stated = reports.iter().flatten();
        if let Some(first) = stated.next() {
            let Some(family) = first.family() else {
                bail!("{}: it is for no family that we can predict for; give `--family`", first.source());
            };
            if let Some(other) = stated.find(|other| other.family() != Some(family)) {
                bail!(
                    "{} and {} are for different families; give `--family`",
                    first.source(),
                    other.source()
                );
            }
            return Ok(SharedFamily::Stated(family));
        }
        let files = builds.into_iter().flat_map(|path| Files::new(path, &self.output).paths());
        let linked = files.filter_map(|file| self.choice.device.family_of(&file).ok().flatten()).next();
        Ok(SharedFamily::Fallback(linked.unwrap_or_default()))
    }
}

/// What the sides are predicted for.
#[derive(Clone, Copy)]
enum SharedFamily {
    /// That of the back end's report, whatever a module was linked for.
    Stated(DeviceFamily),
    /// For a module that was linked for none: that of another side.
    Fallback(DeviceFamily),
}

impl SharedFamily {
    fn of(self, device: &Device, file: &Path) -> Result<DeviceFamily> {
        match self {
            Self::Stated(family) => Ok(family),
            Self::Fallback(family) => Ok(device.family_of(file)?.unwrap_or(family)),
        }
    }
}
