use super::reading::{Files, Home, UNREADABLE_CODE, Unreadable};
use super::record::kept::Origin;
use super::report::Device;
use super::status::Status;
use super::{paths, sources, terminal};
use anyhow::{Result, ensure};
use clap::builder::PossibleValuesParser;
use object::{Object, ObjectKind};
use spirv_annotate::{CheckOptions, CheckedPart, Findings, Format, Module};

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

    /// Leave out the findings of a rule, or with unreadable-code the files that cannot be judged
    #[arg(long, value_name = "CODE", value_delimiter = ',', ignore_case = true, hide_possible_values = true)]
    #[arg(value_parser = PossibleValuesParser::new(Findings::codes().chain([UNREADABLE_CODE])))]
    allow: Vec<String>,

    /// Also run a rule that needs a prediction: arbitrated-memory or unknown-verdict
    #[arg(long, value_name = "CODE", value_delimiter = ',', ignore_case = true, hide_possible_values = true)]
    #[arg(value_parser = PossibleValuesParser::new(Findings::codes()))]
    select: Vec<String>,

    /// Make it an error if a design is estimated to take more M20K blocks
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
        let selects = |code: &str| self.select.iter().any(|selected| selected.eq_ignore_ascii_case(code));
        if let Some(code) = ["m20k-budget", "unknown-size"].into_iter().find(|code| selects(code)) {
            ensure!(self.max_m20k.is_some(), "the rule {code} needs a limit; give `--max-m20k N`");
        }
        let unreadable = Unreadable::for_gate(&self.allow);
        let (checked, status) =
            self.files.try_collect(unreadable, |module, home| self.check(module, home))?;
        let (mut modules, project) = (with_objects_linked(checked), paths::project());
        for findings in &mut modules {
            findings.set_project(&project);
            self.allow.iter().for_each(|code| findings.allow(&code.to_lowercase()));
        }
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

    fn check(&self, module: &Module, home: &Home) -> Result<Checked> {
        let origin = Origin::of(home.path)?;
        let kind = object::File::parse(home.bytes).map(|file| file.kind()).ok();
        let mut options = CheckOptions::default();
        options.select = self.select.iter().map(|code| code.to_lowercase()).collect();
        options.max_m20k = self.max_m20k;
        options.is_linked =
            origin.is_some() || matches!(kind, Some(ObjectKind::Executable | ObjectKind::Dynamic));
        if options.needs_prediction() {
            options.family = self.device.family_of(home.path)?.unwrap_or_default();
        }
        if kind == Some(ObjectKind::Relocatable) || home.bytes.starts_with(&object::archive::MAGIC) {
            return Ok(Checked::Object(module.check_part(&options)));
        }
        let mut findings = module.check_with(&options);
        if let Some(why) = origin.as_ref().and_then(Origin::staleness) {
            findings.mark_stale(&why);
        }
        Ok(Checked::Design(findings))
    }
}

enum Checked {
    /// A module that is built by itself, as each image of a program is.
    Design(Findings),
    Object(CheckedPart),
}

/// All the objects are taken for parts of one design. The order stays.
fn with_objects_linked(checked: Vec<Checked>) -> Vec<Findings> {
    let (mut designs, mut parts) = (Vec::new(), Vec::new());
    for module in checked {
        match module {
            Checked::Design(findings) => designs.push(Some(findings)),
            Checked::Object(part) => {
                designs.push(None);
                parts.push(part);
            }
        }
    }
    let mut linked = CheckedPart::link(parts).into_iter();
    designs.into_iter().filter_map(|design| design.or_else(|| linked.next())).collect()
}
