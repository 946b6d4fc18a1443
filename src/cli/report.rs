use super::reading::Files;
use super::status::Status;
use super::{paths, terminal};
use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use spirv_annotate::{DeviceFamily, Format, Report, ReportOptions};

/// Predict whether each on-chip memory will stall, and what it will cost
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  spirv-annotate report fir.spv
  spirv-annotate report fir.o --kernel 'Fir*' --format json
  spirv-annotate report build/ --format html -o memories.html")]
pub struct Args {
    #[command(flatten)]
    files: Files,

    /// How to write the report [default: what the name of OUT says, or text]
    #[arg(long)]
    format: Option<FormatName>,

    /// Leave out the memories of fewer bytes
    #[arg(long, value_name = "N", default_value_t = 0)]
    min_bytes: u64,

    #[command(flatten)]
    choice: Choice,
}

/// What to predict, and for which devices.
#[derive(clap::Args)]
pub struct Choice {
    /// Only the kernels with this name
    #[arg(long, value_name = "GLOB")]
    kernel: Option<String>,

    /// Only the memories with this name
    #[arg(long, value_name = "GLOB")]
    variable: Option<String>,

    #[command(flatten)]
    device: Device,
}

#[derive(clap::Args)]
pub struct Device {
    /// The devices to predict for
    #[arg(long, default_value_t, ignore_case = true, value_parser = family_parser())]
    pub family: DeviceFamily,
}

fn family_parser() -> impl TypedValueParser<Value = DeviceFamily> {
    let named = |name: String| DeviceFamily::all().find(|family| name.eq_ignore_ascii_case(family.name()));
    PossibleValuesParser::new(DeviceFamily::all().map(DeviceFamily::name))
        .map(move |name| named(name).unwrap_or_default())
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum FormatName {
    Text,
    Json,
    Html,
}

impl Choice {
    pub fn options(&self) -> ReportOptions {
        let mut options = ReportOptions::default();
        (options.kernel, options.variable) = (self.kernel.clone(), self.variable.clone());
        options.family = self.device.family;
        options
    }

    /// Whether the names match in any module. If not, it says why for each.
    pub fn matches_any<'a>(reports: impl Iterator<Item = &'a Report>) -> bool {
        let misses: Option<Vec<_>> = reports.map(Report::unmatched).collect();
        misses.iter().flatten().for_each(|&miss| terminal::error(&miss.clone().into()));
        misses.is_none()
    }
}

impl Args {
    pub fn run(self) -> Result<Status> {
        let asked = paths::format_for(self.format, &self.files.output)?;
        let mut options = self.choice.options();
        options.min_bytes = self.min_bytes;
        let (reports, status) = self.files.collect(|module| match asked {
            FormatName::Html => module.advise(&options).into_report(),
            _ => module.report(&options),
        })?;
        if !Choice::matches_any(reports.iter()) {
            return Ok(Status::Failed);
        }
        let format = match asked {
            FormatName::Text => terminal::text_format(&self.files.output),
            FormatName::Json => Format::Json,
            FormatName::Html => Format::Html,
        };
        self.files.write(reports, |reports, out| Report::write(reports, format, out)).map(|()| status)
    }
}
