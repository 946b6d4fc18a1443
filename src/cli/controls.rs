use super::reading::Files;
use super::status::Status;
use super::terminal::TextOrJson;
use anyhow::{Result, ensure};
use spirv_annotate::Controls;

/// List each kernel's attributes, and its loops with their trip counts and controls
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  spirv-annotate controls fir.spv
  spirv-annotate controls build/ --kernel Fir --in filter --format json")]
pub struct Args {
    #[command(flatten)]
    files: Files,

    /// How to write the list [default: what the name of OUT says, or text]
    #[arg(long)]
    format: Option<TextOrJson>,

    /// Only the kernels with this name
    #[arg(long, value_name = "GLOB")]
    kernel: Option<String>,

    /// Only the loops in the functions with this name
    #[arg(long = "in", value_name = "GLOB")]
    inside: Option<String>,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        let format = TextOrJson::for_output(self.format, &self.files.output)?;
        let (mut modules, status) = self.files.collect(|module| module.controls())?;
        if !modules.is_empty() && (self.kernel.is_some() || self.inside.is_some()) {
            modules.retain_mut(|module| module.narrow(self.kernel.as_deref(), self.inside.as_deref()));
            ensure!(
                !modules.is_empty(),
                "nothing matches the names; `controls` without them lists all kernels and loops"
            );
        }
        self.files.write(modules, |modules, out| Controls::write(modules, format, out)).map(|()| status)
    }
}
