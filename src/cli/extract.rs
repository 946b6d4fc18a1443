use super::file_names::safe_stem;
use super::input::Input;
use super::output::{self, Content};
use super::status::Status;
use super::terminal;
use anyhow::{Result, ensure};
use std::collections::HashSet;
use std::path::{Path, PathBuf};

/// Write out the modules of an object, archive or program
///
/// Each is named after its file, archive member and image: `libfir.a-fir.o.spv`, `app-0.spv`.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  spirv-annotate extract libfir.a -o modules")]
pub struct Args {
    /// The file that holds the modules
    file: PathBuf,

    /// The directory to write them in, which is created if need be
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        ensure!(
            !output::is_standard_stream(&self.output),
            "`extract` writes into a directory, not to standard output"
        );
        let input = Input::open_translated(&self.file)?;
        let own_name = self
            .file
            .file_name()
            .filter(|_| !output::is_standard_stream(&self.file))
            .unwrap_or("stdin".as_ref());
        let mut taken = HashSet::new();
        let mut written = String::new();
        let mut status = Status::Done;
        for module in input.binary()?.modules() {
            let Ok(module) = module.map_err(|error| terminal::error(&error.into())) else {
                status = Status::Failed;
                continue;
            };
            let label =
                own_name.to_string_lossy() + module.source().strip_prefix(&input.name).unwrap_or_default();
            let path = self.output.join(file_name(&label, &mut taken));
            output::create_folder(&self.output)?;
            output::ensure_not_an_input(&path, [&*self.file])?;
            output::write(&path, Content::Binary, |out| out.write_all(module.as_bytes()))?;
            written += &format!("{}\n", terminal::disarmed(path.display()));
        }
        output::write(Path::new("-"), Content::Text, |out| out.write_all(written.as_bytes())).map(|()| status)
    }
}

fn file_name(label: &str, taken: &mut HashSet<String>) -> String {
    let stem = safe_stem(label.strip_suffix(".spv").unwrap_or(label));
    // Some file systems ignore letter case.
    let mut name = format!("{stem}.spv");
    if !taken.insert(name.to_lowercase()) {
        name = format!("{stem}+{}.spv", taken.len());
        taken.insert(name.to_lowercase());
    }
    name
}
