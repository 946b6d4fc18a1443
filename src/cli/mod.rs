//! The command line. Only this layer touches files, the terminal or the environment.

mod apply;
mod convert;
mod editing;
mod input;
mod lower;
mod output;
mod reading;
mod strip;
mod terminal;

use clap::{Parser, Subcommand};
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
}

const AFTER_HELP: &str = "\
Examples:
  spirv-annotate lower fir.spv

`-` is standard input or output.
Exit status: 0 done, 1 `check` found an error or `diff` a difference, 2 failure.";

#[derive(Subcommand)]
enum Command {
    Lower(lower::Args),
    Apply(apply::Args),
    Convert(convert::Args),
    Strip(strip::Args),
}

/// How a command that ran to its end went. The worst one counts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Status {
    Done = 0,
    Failed = 2,
}

pub fn main() -> ExitCode {
    let cli = Cli::parse();
    terminal::choose_color(cli.color);
    let status = match cli.command {
        Command::Lower(args) => args.run(),
        Command::Apply(args) => args.run(),
        Command::Convert(args) => args.run(),
        Command::Strip(args) => args.run(),
    };
    let status = status.unwrap_or_else(|error| {
        terminal::error(&error);
        Status::Failed
    });
    ExitCode::from(status as u8)
}
