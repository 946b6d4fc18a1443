use super::premises::Premises;
use super::reading::{Files, Unreadable, status_after};
use super::record::kept::Origin;
use super::status::Status;
use super::{paths, terminal};
use anyhow::{Context, Result, ensure};
use spirv_annotate::{DeviceFamily, Fit, Format, Report, ReportOptions};
use std::io::Write;
use std::path::Path;

/// Predict how fast a design runs, what stalls in it, and what it costs
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  spirv-annotate report fir.spv
  spirv-annotate report fir.o --kernel 'Fir*' --format json
  spirv-annotate report out --family 10AX115 --trips fir.cpp:20=4096
  spirv-annotate report out -o report.html
  spirv-annotate report --stated fir.report.prj")]
pub struct Args {
    #[command(flatten)]
    files: Files,

    /// Show what the back end's own report states: each FILE is its `reports` folder, or one that holds that
    #[arg(long, conflicts_with_all = ["family", "Premises"])]
    stated: bool,

    /// How to write the report [default: what the name of OUT says, or text]
    #[arg(long)]
    format: Option<FormatName>,

    /// Leave out the memories of fewer bytes
    #[arg(long, value_name = "N", default_value_t = 0)]
    min_bytes: u64,

    #[command(flatten)]
    choice: Choice,

    #[command(flatten)]
    premises: Premises,
}

/// What to predict, and for which devices.
#[derive(clap::Args)]
pub struct Choice {
    #[command(flatten)]
    pub names: Names,

    #[command(flatten)]
    pub device: Device,
}

#[derive(clap::Args)]
pub struct Names {
    /// Only the kernels with this name
    #[arg(long, value_name = "GLOB")]
    kernel: Option<String>,

    /// Only the memories with this name
    #[arg(long, value_name = "GLOB")]
    variable: Option<String>,

    /// Only the memories that are declared in a function with this name
    #[arg(long = "in", value_name = "GLOB")]
    inside: Option<String>,
}

impl Names {
    /// Without a family.
    pub fn options(&self) -> ReportOptions {
        let mut options = ReportOptions::default();
        (options.kernel, options.variable) = (self.kernel.clone(), self.variable.clone());
        options.inside = self.inside.clone();
        options
    }
}

#[derive(clap::Args)]
pub struct Device {
    /// The family or part to predict for: agilex7, agilex5, agilex3, stratix10, arria10, cyclone10gx,
    /// cyclonev, or a part number [default: the -Xstarget of a kept module's link, or agilex7]
    #[arg(long, value_name = "FAMILY|PART", value_parser = parse_target)]
    family: Option<String>,
}

fn parse_target(typed: &str) -> Result<String> {
    DeviceFamily::of_target(typed).map(|_| typed.to_owned()).with_context(|| {
        let names: Vec<_> = DeviceFamily::all().map(DeviceFamily::name).collect();
        format!(
            "give one of {}, or the number of a part of theirs, such as 10AS066N3F40E2SG",
            names.join(", ")
        )
    })
}

impl Device {
    pub fn is_given(&self) -> bool {
        self.family.is_some()
    }

    /// The family that was asked for, or else the one that the module in `file` was linked for.
    pub fn family_of(&self, file: &Path) -> Result<Option<DeviceFamily>> {
        let Some(target) = self.target_of(file)? else { return Ok(None) };
        DeviceFamily::of_target(&target).map(Some).with_context(|| {
            format!(
                "{}: it was linked for `{target}`, whose family is unknown; give `--family`",
                file.display()
            )
        })
    }

    /// The part of `--fit` outranks the target of a link, but must not contradict `--family`.
    pub fn family_to_fit(&self, fit: Option<Fit>, file: &Path) -> Result<DeviceFamily> {
        let Some(part) = fit.map(Fit::part) else { return Ok(self.family_of(file)?.unwrap_or_default()) };
        if self.is_given() {
            let family = self.family_of(file)?.unwrap_or_default();
            ensure!(
                part.family() == family,
                "{part} is a part of {}, but --family says {family}",
                part.family()
            );
        }
        Ok(part.family())
    }

    /// The target as it was typed, which may name a part.
    fn target_of(&self, file: &Path) -> Result<Option<String>> {
        if self.family.is_some() {
            return Ok(self.family.clone());
        }
        Ok(Origin::of(file)?.as_ref().and_then(Origin::target).map(str::to_owned))
    }
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum FormatName {
    Text,
    Json,
    Html,
}

impl Choice {
    /// For the modules in `file`.
    pub fn options(&self, file: &Path) -> Result<ReportOptions> {
        let mut options = self.names.options();
        options.family = self.device.family_of(file)?.unwrap_or_default();
        Ok(options)
    }

    /// Whether the names match in any module. If not, it says why for each.
    pub fn matches_any<'a>(reports: impl Iterator<Item = &'a Report>) -> bool {
        let misses: Option<Vec<_>> = reports.map(Report::unmatched).collect();
        misses.iter().flatten().for_each(|&miss| terminal::error(&miss.clone().into()));
        misses.is_none()
    }
}

impl Args {
    pub fn run(self) -> Result<Status> {
        let asked = paths::format_for(self.format, &self.files.output)?;
        let (mut reports, failures) =
            if self.stated { self.stated_reports() } else { self.predictions(asked)? };
        if !Choice::matches_any(reports.iter()) {
            return Ok(Status::Failed);
        }
        let status = status_after(&failures);
        let format = match asked {
            FormatName::Text => terminal::text_format(&self.files.output),
            FormatName::Json => Format::Json,
            FormatName::Html => {
                let project = paths::project();
                Report::make_all_relative(&mut reports, &project);
                let missing: Vec<_> = failures.iter().map(|it| project.relative(&file_of(it))).collect();
                let write =
                    |reports: &mut [Report], out: &mut dyn Write| Report::write_page(reports, &missing, out);
                return self.files.write(reports, write).map(|()| status);
            }
        };
        self.files.write(reports, |reports, out| Report::write(reports, format, out)).map(|()| status)
    }

    fn predictions(&self, asked: FormatName) -> Result<(Vec<Report>, Vec<anyhow::Error>)> {
        let trips = self.premises.open(&self.files.output)?;
        let reports = self.files.results_and_failures(Unreadable::Listing, |module, home| {
            let mut options = self.choice.options(home.path)?;
            (options.min_bytes, options.skips_rules) = (self.min_bytes, true);
            (options.trips, options.clock_mhz) = (trips.counts(module)?, self.premises.clock);
            Ok(match asked {
                FormatName::Html => {
                    let mut report = module.advise(&options).into_report();
                    if let Some(target) = self.choice.device.target_of(home.path)? {
                        report.set_target(&target);
                    }
                    report
                }
                _ => module.report(&options),
            })
        })?;
        trips.finish().map(|()| reports)
    }

    fn stated_reports(&self) -> (Vec<Report>, Vec<anyhow::Error>) {
        let mut options = self.choice.names.options();
        options.min_bytes = self.min_bytes;
        let (reports, failures) = self.files.collect_stated();
        (reports.into_iter().map(|stated| stated.narrowed(&options)).collect(), failures)
    }
}

/// Each message starts with its file. The rest may name folders that a page must not.
fn file_of(failure: &anyhow::Error) -> String {
    failure.to_string().split(": ").next().unwrap_or_default().to_owned()
}
