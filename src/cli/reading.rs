//! What the commands that only read have in common.

use super::input::{self, Input};
use super::output::{self, Content};
use super::{Status, terminal};
use anyhow::Result;
use spirv_annotate::Module;
use std::io::{self, Write};
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Files {
    /// SPIR-V modules
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,

    /// Where to write the result
    #[arg(short, long, value_name = "OUT", default_value = "-")]
    pub output: PathBuf,
}

impl Files {
    /// Runs `job` on every module and writes the results. A bad file is reported, and the rest are done.
    pub fn run<T: Send>(
        &self,
        job: impl Fn(&Module) -> spirv_annotate::Result<T> + Sync,
        write: impl FnOnce(&mut [T], &mut dyn Write) -> io::Result<()>,
    ) -> Result<Status> {
        input::ensure_one_stream(self.files.iter().map(PathBuf::as_path))?;
        output::ensure_not_an_input(&self.output, self.files.iter().map(PathBuf::as_path))?;
        let mut results = Vec::new();
        let mut status = Status::Done;
        for path in &self.files {
            let outcome = Input::open(path).and_then(|input| {
                input.binary()?.modules().map(|module| Ok(job(&module?)?)).collect::<Result<Vec<_>>>()
            });
            match outcome {
                Ok(found) => results.extend(found),
                Err(error) => {
                    terminal::error(&error);
                    status = Status::Failed;
                }
            }
        }
        if !results.is_empty() {
            output::write(&self.output, Content::Text, |out| write(&mut results, out))?;
        }
        // The process is about to end, which frees it all at once.
        std::mem::forget(results);
        Ok(status)
    }
}
