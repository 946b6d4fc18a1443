use super::reading::Files;
use super::status::Status;
use super::terminal;
use anyhow::Result;
use spirv_annotate::{Controls, Format};

/// List each kernel's attributes, and its loops with their trip counts and controls
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  spirv-annotate controls fir.spv
  spirv-annotate controls build/ --format json")]
pub struct Args {
    #[command(flatten)]
    files: Files,

    /// How to write the list
    #[arg(long, default_value = "text")]
    format: FormatName,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum FormatName {
    Text,
    Json,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        let format = match self.format {
            FormatName::Text => terminal::text_format(&self.files.output),
            FormatName::Json => Format::Json,
        };
        self.files.run(|module| module.controls(), |modules, out| Controls::write(modules, format, out))
    }
}
