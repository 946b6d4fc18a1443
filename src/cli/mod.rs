//! The command line. Only this layer touches files, the terminal or the environment.

mod access;
mod advise;
mod apply;
mod arguments;
mod batch;
mod bitcode;
#[cfg(target_os = "linux")]
mod build;
mod check;
mod cmake;
mod compare;
mod controls;
mod convert;
mod diff;
mod editing;
mod explore;
mod extract;
mod file_names;
mod folder;
mod generate;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod heap;
mod help;
mod input;
mod lower;
mod mapping;
mod operands;
mod output;
mod paths;
mod premises;
mod profile;
mod reading;
mod record;
mod report;
mod set;
mod signals;
mod snapshot;
mod sources;
mod status;
mod strip;
mod temporary;
mod terminal;
mod threads;
mod turn;
mod vendor;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use status::Status;
use std::process::ExitCode;

/// Read and edit Intel FPGA memory attributes and UserSemantic annotations in SPIR-V
#[derive(Parser)]
#[command(version, max_term_width = 100, after_help = AFTER_HELP)]
struct Cli {
    #[command(subcommand)]
    command: Command,

    /// When to use colour
    #[arg(long, global = true, value_name = "WHEN", default_value = "auto", display_order = 100)]
    color: clap::ColorChoice,

    /// How many threads to use [default: one for each core]
    #[arg(short, long, global = true, value_name = "N", display_order = 100)]
    jobs: Option<std::num::NonZero<u16>>,

    /// The compiler whose translator reads bitcode objects [default: icpx on the PATH]
    #[arg(long, global = true, value_name = "PROGRAM", display_order = 100)]
    icpx: Option<std::path::PathBuf>,
}

const AFTER_HELP: &str = "\
Examples:
  spirv-annotate lower fir.spv -o fir.txt
  spirv-annotate apply fir.spv fir.txt -o edited.spv

  spirv-annotate build --keep out -- make fpga_emu
  spirv-annotate report out
  spirv-annotate explore out --max-m20k 500 --max-dsp 256 -o tuning.toml
  spirv-annotate build --rules tuning.toml --check -- make report
  spirv-annotate compare out fir.report.prj

  spirv-annotate build --profile -- make fpga_emu
  ./fir.fpga_emu && spirv-annotate profile *.profile

`spirv-annotate help COMMAND` tells more. `-` is standard input or output.
`@FILE` stands for the arguments in FILE, one a line.
Exit status: 0 done; 1 an error found, a difference, or no design that fits; 2 failure.";

#[derive(Subcommand)]
enum Command {
    Lower(lower::Args),
    Apply(apply::Args),
    Convert(convert::Args),
    Strip(strip::Args),
    Extract(extract::Args),
    Snapshot(snapshot::Args),
    Report(report::Args),
    Controls(controls::Args),
    Check(check::Args),
    Diff(diff::Args),
    Compare(compare::Args),
    Advise(advise::Args),
    Explore(explore::Args),
    Set(set::Args),
    #[cfg(target_os = "linux")]
    Build(build::Args),
    Cmake(cmake::Args),
    Profile(profile::Args),
    Completions(generate::Completions),
    Man(generate::Man),
}

pub fn main() -> ExitCode {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    heap::grow_in_large_steps();
    signals::survive_file_size_limit();
    #[cfg(target_os = "linux")]
    if let Some(code) = build::stand_in::run() {
        return code;
    }
    Cli::of_this_run().and_then(Cli::run).unwrap_or_else(|error| {
        // An input that changed under us is the cause of whatever went wrong next.
        terminal::error(&mapping::ensure_unchanged().err().unwrap_or(error));
        Status::Failed.into()
    })
}

impl Cli {
    fn of_this_run() -> anyhow::Result<Self> {
        let cli = help::with_groups(Self::command());
        let arguments = arguments::expanded(&cli)?;
        let matches = cli.get_matches_from(arguments);
        Ok(Self::from_arg_matches(&matches).unwrap_or_else(|error| error.exit()))
    }

    fn run(self) -> anyhow::Result<ExitCode> {
        terminal::choose_color(self.color);
        if let Some(jobs) = self.jobs {
            threads::start(Some(jobs.get().into()))?;
        }
        if let Some(compiler) = self.icpx {
            bitcode::use_compiler(compiler);
        }
        let status = match self.command {
            Command::Lower(args) => args.run(),
            Command::Apply(args) => args.run(),
            Command::Convert(args) => args.run(),
            Command::Strip(args) => args.run(),
            Command::Extract(args) => args.run(),
            Command::Snapshot(args) => args.run(),
            Command::Report(args) => args.run(),
            Command::Controls(args) => args.run(),
            Command::Check(args) => args.run(),
            Command::Diff(args) => args.run(),
            Command::Compare(args) => args.run(),
            Command::Advise(args) => args.run(),
            Command::Explore(args) => args.run(),
            Command::Set(args) => args.run(),
            #[cfg(target_os = "linux")]
            Command::Build(args) => return args.run(),
            Command::Cmake(args) => args.run(),
            Command::Profile(args) => args.run(),
            Command::Completions(args) => args.run(Self::command()),
            Command::Man(args) => args.run(Self::command()),
        };
        status.map(ExitCode::from)
    }
}
