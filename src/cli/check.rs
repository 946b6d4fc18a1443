use super::reading::Files;
use super::report::Device;
use super::status::Status;
use super::{paths, sources, terminal};
use anyhow::{Result, ensure};
use clap::builder::PossibleValuesParser;
use spirv_annotate::{CheckOptions, Findings, Format};

/// Find attributes that the compiler would refuse, or that are likely mistakes
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  spirv-annotate check fir.spv
  spirv-annotate check build/ --deny-warnings --allow merge-single-member
  spirv-annotate check build/ --select arbitrated-memory --max-m20k 400
  spirv-annotate check fir.o --format sarif -o fir.sarif")]
pub struct Args {
    #[command(flatten)]
    files: Files,

    /// How to write the findings [default: what the name of OUT says, or text]
    #[arg(long)]
    format: Option<FormatName>,

    /// Exit with 1 for warnings too
    #[arg(long)]
    deny_warnings: bool,

    /// Leave out the findings of a rule
    #[arg(long, value_name = "CODE", value_delimiter = ',', ignore_case = true, hide_possible_values = true)]
    #[arg(value_parser = PossibleValuesParser::new(Findings::codes()))]
    allow: Vec<String>,

    /// Also run a rule that needs a prediction: arbitrated-memory or unknown-verdict
    #[arg(long, value_name = "CODE", value_delimiter = ',', ignore_case = true, hide_possible_values = true)]
    #[arg(value_parser = PossibleValuesParser::new(Findings::codes()))]
    select: Vec<String>,

    /// Make it an error if a module is estimated to take more M20K blocks
    #[arg(long, value_name = "N")]
    max_m20k: Option<u64>,

    #[command(flatten)]
    device: Device,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum FormatName {
    Text,
    Json,
    Sarif,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        let asked = paths::format_for(self.format, &self.files.output)?;
        let mut options = CheckOptions::default();
        options.select = self.select.iter().map(|code| code.to_lowercase()).collect();
        (options.max_m20k, options.family) = (self.max_m20k, self.device.family);
        let lacks_budget = self.max_m20k.is_none() && options.select.iter().any(|code| code == "m20k-budget");
        ensure!(!lacks_budget, "the rule m20k-budget needs its limit; give `--max-m20k N`");
        let project = paths::project();
        let (mut modules, status) = self.files.collect(|module| {
            let mut findings = module.check_with(&options);
            findings.set_project(&project);
            self.allow.iter().for_each(|code| findings.allow(&code.to_lowercase()));
            findings
        })?;
        let fails =
            |findings: &Findings| findings.has_errors() || (self.deny_warnings && findings.iter().len() > 0);
        let status = status.max(if modules.iter().any(fails) { Status::Found } else { Status::Done });
        let format = match asked {
            FormatName::Text => terminal::text_format(&self.files.output),
            FormatName::Json => Format::Json,
            FormatName::Sarif => Format::Sarif,
        };
        if asked == FormatName::Text {
            modules.iter_mut().for_each(sources::attach_excerpts);
        }
        self.files.write(modules, |modules, out| Findings::write(modules, format, out)).map(|()| status)
    }
}
