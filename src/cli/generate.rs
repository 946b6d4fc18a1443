use super::output::{self, Content};
use super::status::Status;
use anyhow::{Context, Result};
use std::path::{Path, PathBuf};

/// Print a completion script for a shell
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  spirv-annotate completions bash > ~/.local/share/bash-completion/completions/spirv-annotate")]
pub struct Completions {
    /// The shell to complete in
    shell: clap_complete::Shell,
}

impl Completions {
    pub fn run(self, mut cli: clap::Command) -> Result<Status> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut cli, env!("CARGO_PKG_NAME"), &mut script);
        output::write(Path::new("-"), Content::Text, |out| out.write_all(&script)).map(|()| Status::Done)
    }
}

/// Print the manual page, or write one for every command
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  spirv-annotate man | man -l -
  spirv-annotate man -o ~/.local/share/man/man1")]
pub struct Man {
    /// The directory to write all the pages in
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
}

impl Man {
    pub fn run(self, cli: clap::Command) -> Result<Status> {
        match self.output {
            Some(folder) => std::fs::create_dir_all(&folder)
                .and_then(|()| clap_mangen::generate_to(cli, &folder))
                .with_context(|| format!("{}: cannot write", folder.display()))?,
            None => {
                output::write(Path::new("-"), Content::Text, |out| clap_mangen::Man::new(cli).render(out))?
            }
        }
        Ok(Status::Done)
    }
}
