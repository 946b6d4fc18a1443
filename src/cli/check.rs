use super::reading::Files;
use super::{Status, terminal};
use anyhow::Result;
use clap::builder::PossibleValuesParser;
use spirv_annotate::{Findings, Format, Location};
use std::collections::HashMap;
use std::path::Path;

/// No source file is longer; the path comes from the module, and could name anything.
const SOURCE_BYTES: u64 = 16 << 20;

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
            modules.iter_mut().for_each(attach_excerpts);
        }
        self.files.write(modules, |modules, out| Findings::write(modules, format, out)).map(|()| status)
    }
}

/// A source file is looked for from the current directory, then beside the module.
fn attach_excerpts(findings: &mut Findings) {
    let beside = Path::new(findings.source()).parent().unwrap_or(Path::new("")).to_owned();
    let mut files = HashMap::new();
    findings.attach_excerpts(|location: &Location| {
        let lines = files.entry(location.file().to_owned()).or_insert_with(|| {
            lines(Path::new(location.file())).or_else(|| lines(&beside.join(location.file())))
        });
        lines.as_ref()?.get(location.line() as usize - 1).cloned()
    });
}

fn lines(path: &Path) -> Option<Vec<Vec<u8>>> {
    path.metadata()
        .ok()
        .filter(|metadata| metadata.is_file() && (1..=SOURCE_BYTES).contains(&metadata.len()))?;
    Some(
        std::fs::read(path)
            .ok()?
            .split(|&byte| byte == b'\n')
            .map(|line| line[..line.len().min(1024)].to_vec())
            .collect(),
    )
}
