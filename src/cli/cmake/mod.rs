use super::output::{self, Content};
use super::status::Status;
use anyhow::{Context, Result, bail};
use std::path::PathBuf;

/// Write the CMake package that gives `spirv_annotate_target`
///
/// The package names this program by its full path, so write it again if the program moves.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  spirv-annotate cmake -o ~/.cargo/lib/cmake/SpirvAnnotate
  spirv-annotate cmake -o package && cmake -B build -DSpirvAnnotate_DIR=$PWD/package")]
pub struct Args {
    /// The directory to write it in, which is created if need be
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
}

const FILES: [(&str, &str); 3] = [
    ("SpirvAnnotateConfig.cmake", include_str!("SpirvAnnotateConfig.cmake.in")),
    ("SpirvAnnotateConfigVersion.cmake", include_str!("SpirvAnnotateConfigVersion.cmake.in")),
    ("SpirvAnnotateTarget.cmake", include_str!("SpirvAnnotateTarget.cmake")),
];

impl Args {
    pub fn run(self) -> Result<Status> {
        let command = std::env::current_exe().context("cannot tell where this program is")?;
        let command = command.to_str().context("CMake cannot name this program, whose path is not UTF-8")?;
        let command =
            as_argument(command).with_context(|| format!("{command}: CMake cannot name this program"))?;
        output::create_folder(&self.output)?;
        for (name, template) in FILES {
            let text =
                template.replace("@version@", env!("CARGO_PKG_VERSION")).replace("@command@", &command);
            output::write(&self.output.join(name), Content::Text, |out| out.write_all(text.as_bytes()))?;
        }
        Ok(Status::Done)
    }
}

/// The path as it stands between quotes. `SpirvAnnotateTarget.cmake` refuses the same paths.
fn as_argument(path: &str) -> Result<String> {
    let path = path.replace(std::path::MAIN_SEPARATOR, "/");
    let is_unsafe = |c: char| c.is_control() || ";\\\"|".contains(c);
    if let Some(part) = path.matches(is_unsafe).chain(path.matches("$<")).chain(path.matches("$(")).next() {
        bail!("it or its build tool would take the `{part}` in the path for syntax; move the program");
    }
    if path.matches('[').count() != path.matches(']').count() {
        bail!("a square bracket without its partner would break its lists; move the program");
    }
    Ok(path.replace('$', "\\$"))
}
