use super::reading::Files;
use super::status::Status;
use super::{sources, terminal};
use anyhow::Result;
use clap::builder::PossibleValuesParser;
use spirv_annotate::{Findings, Format};

/// Find attributes that the compiler would refuse, or that are likely mistakes
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  spirv-annotate check fir.spv
  spirv-annotate check build/ --deny-warnings --allow merge-single-member
  spirv-annotate check fir.o --format sarif -o fir.sarif")]
pub struct Args {
    #[command(flatten)]
    files: Files,

    /// How to write the findings
    #[arg(long, default_value = "text")]
    format: FormatName,

    /// Exit with 1 for warnings too
    #[arg(long)]
    deny_warnings: bool,

    /// Leave out the findings of a rule
    #[arg(long, value_name = "CODE", value_delimiter = ',', ignore_case = true, hide_possible_values = true)]
    #[arg(value_parser = PossibleValuesParser::new(Findings::codes()))]
    allow: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum FormatName {
    Text,
    Json,
    Sarif,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        let (mut modules, status) = self.files.collect(|module| {
            let mut findings = module.check();
            self.allow.iter().for_each(|code| findings.allow(&code.to_lowercase()));
            findings
        })?;
        let fails =
            |findings: &Findings| findings.has_errors() || (self.deny_warnings && findings.iter().len() > 0);
        let status = status.max(if modules.iter().any(fails) { Status::Found } else { Status::Done });
        let format = match self.format {
            FormatName::Text => terminal::text_format(&self.files.output),
            FormatName::Json => Format::Json,
            FormatName::Sarif => Format::Sarif,
        };
        if self.format == FormatName::Text {
            modules.iter_mut().for_each(sources::attach_excerpts);
        }
        self.files.write(modules, |modules, out| Findings::write(modules, format, out)).map(|()| status)
    }
}
