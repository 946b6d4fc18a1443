use super::reading::Files;
use super::status::Status;
use super::terminal::TextOrJson;
use anyhow::Result;
use spirv_annotate::Controls;

/// List each kernel's attributes, and its loops with their trip counts and controls
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  spirv-annotate controls fir.spv
  spirv-annotate controls build/ --format json")]
pub struct Args {
    #[command(flatten)]
    files: Files,

    /// How to write the list [default: what the name of OUT says, or text]
    #[arg(long)]
    format: Option<TextOrJson>,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        let format = TextOrJson::for_output(self.format, &self.files.output)?;
        self.files.run(|module| module.controls(), |modules, out| Controls::write(modules, format, out))
    }
}
