use super::input::{self, Input};
use super::output::{self, Content};
use super::status::Status;
use super::terminal;
use anyhow::{Context, Result, ensure};
use spirv_annotate::{Format, Profile, Woven};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

/// Show what a program made by `build --profile` measured when it ran
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  spirv-annotate build --profile -- make fpga_emu
  SPIRV_ANNOTATE_PROFILE=run.profile ./design.fpga_emu
  spirv-annotate profile run.profile
  spirv-annotate profile *.profile --format html -o run.html

A profiled program reads:
  SPIRV_ANNOTATE_PROFILE      Where to write [default: PROGRAM.PID.profile]
  SPIRV_ANNOTATE_LOG          If 1, print a line as each launch starts and ends
  SPIRV_ANNOTATE_TRACE_LIMIT  How many launches, and how many calls, the trace keeps [default: 250000]")]
pub struct Args {
    /// Profiles to sum
    #[arg(required = true, value_name = "PROFILE")]
    profiles: Vec<PathBuf>,

    /// How to write the result; `trace` is Chrome's format, which Perfetto opens
    #[arg(long, default_value = "text")]
    format: FormatName,

    /// Where to write the result
    #[arg(short, long, value_name = "OUT", default_value = "-")]
    output: PathBuf,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum FormatName {
    Text,
    Json,
    Html,
    Trace,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        let paths = || self.profiles.iter().map(PathBuf::as_path);
        input::ensure_one_stream(paths())?;
        output::ensure_not_an_input(&self.output, paths())?;
        let mut sum: Option<Profile> = None;
        for path in paths() {
            let input = Input::open(path)?;
            sum = Some(match sum {
                None => Profile::parse(&input.name, input.bytes())?,
                Some(sum) => sum.plus(&input.name, input.bytes())?,
            });
        }
        let profile = sum.context("no profile is named")?;
        if !profile.is_complete() {
            terminal::warning("a run could not grow its profile, so the counts are too low");
        }
        let format = match self.format {
            FormatName::Text => terminal::text_format(&self.output),
            FormatName::Json => Format::Json,
            FormatName::Html => Format::Html,
            FormatName::Trace => Format::Trace,
        };
        output::write(&self.output, Content::Text, |out| profile.write(format, out))?;
        Ok(Status::Done)
    }
}

/// Compiles the host part to bitcode. That names the file of maps, so `folder` must last until the link ends.
pub fn host_bitcode(clang: &Path, maps: &[u8], folder: &Path) -> Result<PathBuf> {
    let folder = std::path::absolute(folder)?;
    let [source, maps_file, bitcode] = ["host.c", "maps", "host.bc"].map(|name| folder.join(name));
    for (path, contents) in [(&source, Woven::HOST_SOURCE.as_bytes()), (&maps_file, maps)] {
        fs::write(path, contents).with_context(|| format!("{}: cannot write", path.display()))?;
    }
    // Octal escapes for the assembler, in a string of C, take any path through both.
    let path: String =
        maps_file.as_os_str().as_encoded_bytes().iter().map(|byte| format!("\\\\{byte:03o}")).collect();
    let mut compile = Command::new(clang);
    compile.args(["-std=gnu11", "-O2", "-fPIC", "-emit-llvm", "-c", &format!("-DMAPS=\"{path}\"")]);
    let outcome = compile.arg(&source).arg("-o").arg(&bitcode).output();
    let outcome = outcome.with_context(|| format!("{}: cannot run", clang.display()))?;
    ensure!(
        outcome.status.success(),
        "the host part of the profile does not compile: {}",
        String::from_utf8_lossy(&outcome.stderr)
    );
    Ok(bitcode)
}
