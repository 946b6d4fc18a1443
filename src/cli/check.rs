use super::input::Input;
use super::premises::{Premises, TripSources};
use super::reading::{Files, Home, UNREADABLE_CODE, Unreadable};
use super::record::kept::Origin;
use super::report::Device;
use super::status::Status;
use super::{output, paths, sources, terminal};
use anyhow::{Result, ensure};
use clap::builder::PossibleValuesParser;
use object::{Object, ObjectKind};
use spirv_annotate::{Baseline, CheckOptions, CheckedPart, Findings, Fit, Format, Module};
use std::path::{Path, PathBuf};

const NOT_COUNTED: &str = "logic, routing and the board's own share are not counted, so leave room for them";

/// Find attributes that are wrong or likely mistakes, and hold a design to its budgets
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  spirv-annotate check fir.spv
  spirv-annotate check build/ --deny-warnings --allow merge-single-member
  spirv-annotate check build/ --select arbitrated-memory --max-m20k 400
  spirv-annotate check build/ --fit AGF014:80 --max-cycles 100000 --trips fir.cpp:23=1024
  spirv-annotate check build/ --kernel 'Fir*' --select slow-loop --baseline accepted.json
  spirv-annotate check fir.o --format sarif -o fir.sarif")]
pub struct Args {
    #[command(flatten)]
    files: Files,

    /// How to write the findings [default: what the name of OUT says, or text]
    #[arg(long)]
    format: Option<FormatName>,

    /// Only the kernels with this name, and what they call; the limits are then for those
    #[arg(long, value_name = "GLOB")]
    kernel: Option<String>,

    /// Only the findings in the functions with this name; the limits are still for whole kernels
    #[arg(long = "in", value_name = "GLOB")]
    inside: Option<String>,

    /// Exit with 1 for warnings too
    #[arg(long)]
    deny_warnings: bool,

    /// Leave out the findings of a rule, or with unreadable-code the files that cannot be judged
    #[arg(long, value_name = "CODE", value_delimiter = ',', ignore_case = true, hide_possible_values = true)]
    #[arg(value_parser = PossibleValuesParser::new(Findings::codes().chain([UNREADABLE_CODE])))]
    allow: Vec<String>,

    /// Also run a rule that needs a prediction: arbitrated-memory, slow-loop, unknown-verdict or unknown-cycles
    #[arg(long, value_name = "CODE", value_delimiter = ',', ignore_case = true, hide_possible_values = true)]
    #[arg(value_parser = PossibleValuesParser::new(Findings::codes()))]
    select: Vec<String>,

    /// Make it an error if a design is estimated to take more M20K blocks
    #[arg(long, value_name = "N")]
    max_m20k: Option<u64>,

    /// Make it an error if a design is estimated to take more DSP blocks
    #[arg(long, value_name = "N")]
    max_dsp: Option<u64>,

    /// Make it an error if a design is estimated not to fit this part, or this share of it
    #[arg(long, value_name = "PART[:PERCENT]")]
    fit: Option<Fit>,

    /// Make it an error if a launch of any kernel is predicted to take more cycles
    #[arg(long, value_name = "N")]
    max_cycles: Option<u64>,

    /// Pass the findings that `check --format json` wrote to this file, unless they got worse
    #[arg(long, value_name = "FINDINGS.json")]
    baseline: Option<PathBuf>,

    #[command(flatten)]
    device: Device,

    #[command(flatten)]
    premises: Premises,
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
        self.ensure_limits()?;
        let baseline = self.baseline.as_deref().map(|path| self.read_baseline(path)).transpose()?;
        let (unreadable, trips) =
            (Unreadable::for_gate(&self.allow), self.premises.open(&self.files.output)?);
        let (checked, status) =
            self.files.try_collect(unreadable, |module, home| self.check(module, home, &trips))?;
        trips.finish()?;
        let (mut modules, project) = (with_objects_linked(checked), paths::project());
        if let Some(misses) = modules.iter().map(Findings::unmatched).collect::<Option<Vec<_>>>() {
            misses.into_iter().for_each(|miss| terminal::error(&miss.clone().into()));
            return Ok(Status::Failed);
        }
        for findings in &mut modules {
            findings.set_project(&project);
            self.allow.iter().for_each(|code| findings.allow(&code.to_lowercase()));
        }
        match baseline.map(|baseline| baseline.excuse(&mut modules)) {
            None | Some(0) => {}
            Some(1) => terminal::note("1 finding passes, since the baseline has it"),
            Some(count) => terminal::note(format_args!("{count} findings pass, since the baseline has them")),
        }
        if self.has_budget() && !modules.is_empty() {
            terminal::note(NOT_COUNTED);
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

    fn has_budget(&self) -> bool {
        self.max_m20k.is_some() || self.max_dsp.is_some() || self.fit.is_some()
    }

    /// A rule that is selected without its limit would judge nothing.
    fn ensure_limits(&self) -> Result<()> {
        for (code, has_limit, flag) in [
            ("m20k-budget", self.max_m20k.is_some(), "--max-m20k N"),
            ("dsp-budget", self.max_dsp.is_some(), "--max-dsp N"),
            ("unknown-size", self.has_budget(), "--max-m20k N"),
            ("does-not-fit", self.fit.is_some(), "--fit PART"),
            ("cycle-budget", self.max_cycles.is_some(), "--max-cycles N"),
        ] {
            let is_selected = self.select.iter().any(|selected| selected.eq_ignore_ascii_case(code));
            ensure!(has_limit || !is_selected, "the rule {code} needs a limit; give `{flag}`");
        }
        Ok(())
    }

    fn read_baseline(&self, path: &Path) -> Result<Baseline> {
        output::ensure_not_an_input(&self.files.output, [path])?;
        let input = Input::open(path)?;
        Ok(Baseline::parse(&input.name, input.bytes())?)
    }

    fn check(&self, module: &Module, home: &Home, trips: &TripSources) -> Result<Checked> {
        let origin = Origin::of(home.path)?;
        let kind = object::File::parse(home.bytes).map(|file| file.kind()).ok();
        let mut options = CheckOptions::default();
        (options.kernel, options.inside) = (self.kernel.clone(), self.inside.clone());
        options.select = self.select.iter().map(|code| code.to_lowercase()).collect();
        (options.max_m20k, options.max_dsp) = (self.max_m20k, self.max_dsp);
        (options.fit, options.max_cycles) = (self.fit, self.max_cycles);
        (options.trips, options.clock_mhz) = (trips.counts(module)?, self.premises.clock);
        options.is_linked =
            origin.is_some() || matches!(kind, Some(ObjectKind::Executable | ObjectKind::Dynamic));
        if options.needs_prediction() {
            options.family = self.device.family_to_fit(self.fit, home.path)?;
        }
        if kind == Some(ObjectKind::Relocatable) || home.bytes.starts_with(&object::archive::MAGIC) {
            return Ok(Checked::Object(Box::new(module.check_part(&options))));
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
    Object(Box<CheckedPart>),
}

/// All the objects are taken for parts of one design. The order stays.
fn with_objects_linked(checked: Vec<Checked>) -> Vec<Findings> {
    let (mut designs, mut parts) = (Vec::new(), Vec::new());
    for module in checked {
        match module {
            Checked::Design(findings) => designs.push(Some(findings)),
            Checked::Object(part) => {
                designs.push(None);
                parts.push(*part);
            }
        }
    }
    let mut linked = CheckedPart::link(parts).into_iter();
    designs.into_iter().filter_map(|design| design.or_else(|| linked.next())).collect()
}
