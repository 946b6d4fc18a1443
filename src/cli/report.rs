use super::reading::Files;
use super::{Status, terminal};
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

    /// How to write the report
    #[arg(long, default_value = "text")]
    format: FormatName,

    /// Only the kernels with this name
    #[arg(long, value_name = "GLOB")]
    kernel: Option<String>,

    /// Leave out the memories of fewer bytes
    #[arg(long, value_name = "N", default_value_t = 0)]
    min_bytes: u64,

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

impl Args {
    pub fn run(self) -> Result<Status> {
        let mut options = ReportOptions::default();
        (options.kernel, options.family, options.min_bytes) =
            (self.kernel, self.device.family, self.min_bytes);
        let (reports, status) = self.files.collect(|module| module.report(&options))?;
        if let Some(misses) = reports.iter().map(Report::unmatched).collect::<Option<Vec<_>>>() {
            misses.into_iter().for_each(|miss| terminal::error(&miss.clone().into()));
            return Ok(Status::Failed);
        }
        let format = match self.format {
            FormatName::Text => terminal::text_format(&self.files.output),
            FormatName::Json => Format::Json,
            FormatName::Html => Format::Html,
        };
        self.files.write(reports, |reports, out| Report::write(reports, format, out)).map(|()| status)
    }
}
