use super::reading::Files;
use super::{Status, terminal};
use anyhow::Result;
use spirv_annotate::{Format, Report, ReportOptions};

/// Show each kernel's on-chip memories, their banks, and the accesses to each bank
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
        options.kernel = self.kernel;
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
