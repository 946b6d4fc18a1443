use super::output::{self, Content};
use super::premises::Premises;
use super::reading::{Files, Unreadable};
use super::report::Device;
use super::status::Status;
use super::{paths, sources, terminal};
use anyhow::{Context, Result, anyhow, bail, ensure};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use spirv_annotate::{
    Binary, Coverage, Diff, ErrorKind, Exploration, ExploreOptions, Fit, Format, Module, Point, Rule,
};
use std::num::NonZero;
use std::time::Duration;

/// Quicker work would only make the count flicker.
const LONG_SEARCH: Duration = Duration::from_millis(500);

/// Find the fastest design within a budget
///
/// It varies the unrolling of loops, with the memory attributes that each choice needs, and lists the
/// designs that no other beats in cycles, M20K and DSPs. It exits with 1 if none fits.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  spirv-annotate explore fir.spv --max-m20k 100 --max-dsp 32
  spirv-annotate explore fir.spv --max-dsp 32 --trips fir.cpp:23=4096 -o tuning.toml
  spirv-annotate explore fir.o --kernel Fir --max-dsp 32 --format patch | git apply")]
pub struct Args {
    #[command(flatten)]
    files: Files,

    /// How to write the result [default: what the name of OUT says, or text]
    #[arg(long)]
    format: Option<FormatName>,

    /// Speed up only the kernels with this name; the others still count in the budget
    #[arg(long, value_name = "GLOB")]
    kernel: Option<String>,

    /// The M20K blocks that the whole module may take
    #[arg(long, value_name = "N")]
    max_m20k: Option<u64>,

    /// The DSP blocks that the whole module may take
    #[arg(long, value_name = "N")]
    max_dsp: Option<u64>,

    /// Take the M20K and DSP blocks of this part, or of this share of it, as the budget
    #[arg(long, value_name = "PART[:PERCENT]")]
    fit: Option<Fit>,

    /// The most copies of one loop's body [default: 64, or --max-dsp up to 1024]
    #[arg(long, value_name = "N")]
    max_unroll: Option<NonZero<u16>>,

    /// Try every choice of unrolling, even where there are thousands
    #[arg(long)]
    exhaustive: bool,

    /// Stop the search of a module after this long, with the best so far
    #[arg(long, value_name = "SECONDS", default_value_t = 60)]
    time_limit: u64,

    #[command(flatten)]
    premises: Premises,

    #[command(flatten)]
    device: Device,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum FormatName {
    Text,
    Json,
    /// A rule file for the fastest design; one that exists keeps what it says
    Rules,
    /// A unified diff of the C++ for the fastest design
    Patch,
}

/// A module, and what was found in it.
struct Explored {
    exploration: Exploration,
    /// Only if it is to be edited.
    bytes: Vec<u8>,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        let asked = paths::format_for(self.format, &self.files.output)?;
        let is_for_fastest = matches!(asked, FormatName::Rules | FormatName::Patch);
        let trips = self.premises.open(&self.files.output)?;
        let (results, status) = self.files.try_collect(Unreadable::Listing, |module, home| {
            let mut options = ExploreOptions::default();
            (options.kernel, options.is_for_fastest) = (self.kernel.clone(), is_for_fastest);
            options.max_m20k = self.max_m20k.into_iter().chain(self.fit.map(Fit::m20k)).min();
            options.max_dsp = self.max_dsp.into_iter().chain(self.fit.map(Fit::dsp)).min();
            options.max_unroll = self.max_unroll.map(|most| most.get().into());
            options.is_exhaustive = self.exhaustive;
            options.family = self.device.family_to_fit(self.fit, home.path)?;
            (options.trips, options.clock_mhz) = (trips.counts(module)?, self.premises.clock);
            let bytes = if is_for_fastest { module.as_bytes().to_vec() } else { Vec::new() };
            Ok(self.explore(module, &options).map(|exploration| Explored { exploration, bytes }))
        })?;
        trips.finish()?;
        let (Some(explored), Status::Done) = (without_misses(results), status) else {
            return Ok(Status::Failed);
        };
        let explorations: Vec<_> = explored.iter().map(|it| it.exploration.clone()).collect();
        let write = |format| {
            output::write(&self.files.output, Content::Text, |out| {
                Exploration::write(&explorations, format, out)
            })
        };
        match asked {
            FormatName::Text => write(terminal::text_format(&self.files.output))?,
            FormatName::Json => write(Format::Json)?,
            FormatName::Rules | FormatName::Patch => self.write_fastest(asked, &explored)?,
        }
        Ok(self.conclude(&explorations))
    }

    /// indicatif draws only on a terminal.
    fn explore(&self, module: &Module, options: &ExploreOptions) -> spirv_annotate::Result<Exploration> {
        let template = format!(
            "{{spinner}} {{human_pos}} choices tried in {{elapsed}}, of at most {}s",
            self.time_limit
        );
        let style =
            ProgressStyle::with_template(&template).unwrap_or_else(|_| ProgressStyle::default_spinner());
        let bar = ProgressBar::with_draw_target(None, ProgressDrawTarget::hidden()).with_style(style);
        let show = std::sync::Once::new();
        let exploration = module.explore_while(options, |tried| {
            if bar.elapsed() > LONG_SEARCH {
                show.call_once(|| bar.set_draw_target(ProgressDrawTarget::stderr()));
            }
            bar.set_position(tried as u64);
            bar.elapsed() < Duration::from_secs(self.time_limit)
        });
        bar.finish_and_clear();
        exploration
    }

    fn conclude(&self, explorations: &[Exploration]) -> Status {
        let mut status = Status::Done;
        for exploration in explorations {
            let source = exploration.source();
            if exploration.coverage() == Coverage::Stopped {
                terminal::warning(format_args!(
                    "{source}: the search was stopped after {} s, with the best so far; `--time-limit` gives it longer",
                    self.time_limit
                ));
            }
            if let Some(obstacle) = exploration.obstacle() {
                terminal::error(&anyhow!("{source}: {obstacle}"));
                status = Status::Found;
            }
        }
        status
    }

    fn write_fastest(&self, asked: FormatName, explored: &[Explored]) -> Result<()> {
        let [Explored { exploration, bytes }] = explored else {
            bail!(
                "rules and patches are for one module, and {} were explored; name one file, or choose with `--kernel`",
                explored.len()
            );
        };
        let Some(fastest) = exploration.points().first() else { return Ok(()) };
        let (source, today) = (exploration.source(), exploration.today());
        exploration.notes().iter().for_each(terminal::note);
        fastest.cautions().for_each(terminal::note);
        if asked == FormatName::Rules {
            self.write_rules(source, bytes, fastest)?;
        } else {
            let edit = Binary::parse(source, bytes)?.set(&fastest.rules(), None)?;
            sources::write_patch(edit.changes(), &[Module::parse(source, bytes)?], &[], &self.files.output)?;
        }
        let figures = |it: &Point| format!("{} cycles, {} M20K, {} DSP", it.cycles(), it.m20k(), it.dsp());
        terminal::note(format_args!("predicted: {}; today: {}", figures(fastest), figures(today)));
        Ok(())
    }

    fn write_rules(&self, source: &str, bytes: &[u8], fastest: &Point) -> Result<()> {
        let path = &self.files.output;
        let existing = output::present_contents(path)?;
        let cannot_add = || format!("{}: cannot add rules to it", path.display());
        let merged = fastest.merged_rules(&existing).with_context(cannot_add)?;

        // The file's own rules run first, and may be for other modules too.
        let binary = Binary::parse(source, bytes)?;
        let wanted = binary.set(&fastest.rules(), None)?.to_vec();
        let makes_it = |file: &[u8]| -> Result<bool> {
            let made = binary.set_matching(&Rule::from_toml(file)?, None)?.0.to_vec();
            Ok(Diff::between(&[Module::parse(source, &wanted)?], &[Module::parse(source, &made)?]).is_empty())
        };
        // An untouched file makes nothing out of date.
        if makes_it(&existing).unwrap_or(false) {
            return Ok(());
        }
        ensure!(
            makes_it(&merged).with_context(cannot_add)?,
            "{}: its own rules would make another design than the one found; explore a module that was built \
             with them, or write to a new file",
            path.display()
        );
        output::write(path, Content::Text, |out| out.write_all(&merged))
    }
}

/// A kernel's name need match in only one module. `None` after a failure, which it reports.
fn without_misses(results: Vec<spirv_annotate::Result<Explored>>) -> Option<Vec<Explored>> {
    let has_match =
        results.iter().any(|it| !it.as_ref().is_err_and(|error| error.kind() == ErrorKind::NoMatch));
    let (mut explored, mut has_failed) = (Vec::new(), false);
    for result in results {
        match result {
            Ok(result) => explored.push(result),
            Err(error) if has_match && error.kind() == ErrorKind::NoMatch => {}
            Err(error) => {
                terminal::error(&error.into());
                has_failed = true;
            }
        }
    }
    (!has_failed).then_some(explored)
}
