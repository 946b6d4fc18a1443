//! What the commands that only read have in common: many files, all cores, a fixed order.

mod modules;
pub mod stated;

pub use modules::{UNREADABLE_CODE, Unreadable, modules};

use super::input::{self, Input};
use super::output::{self, Content};
use super::status::Status;
use super::{folder, terminal, threads};
use anyhow::Result;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use rayon::prelude::*;
use spirv_annotate::{Module, StatedReport};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

/// Quicker work would only make the bar flicker.
const LONG_WORK: Duration = Duration::from_millis(500);

#[derive(clap::Args)]
pub struct Files {
    /// Modules, fat objects, archives, programs, or directories of them
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,

    /// Where to write the result
    #[arg(short, long, value_name = "OUT", default_value = "-")]
    pub output: PathBuf,
}

/// The file that a module is in.
pub struct Home<'a> {
    pub path: &'a Path,
    pub bytes: &'a [u8],
}

/// A file to read. One that was only found in a directory need not hold SPIR-V.
struct Task {
    path: PathBuf,
    is_expected: bool,
}

impl Files {
    pub fn new(path: &Path, output: &Path) -> Self {
        Self { files: vec![path.to_owned()], output: output.to_owned() }
    }

    /// Those that were named, with the files of each directory in its place.
    pub fn paths(&self) -> Vec<PathBuf> {
        self.tasks().0.into_iter().map(|task| task.path).collect()
    }

    /// Reads each as a report of the back end. A bad one is reported, and the rest are done.
    pub fn collect_stated(&self) -> (Vec<StatedReport>, Vec<anyhow::Error>) {
        report_failures(self.files.iter().map(|path| stated::read(path, &self.output)))
    }

    /// Runs `job` on every module and writes the results. A bad file is reported, and the rest are done.
    pub fn run<T: Send>(
        &self,
        job: impl Fn(&Module) -> T + Sync,
        write: impl FnOnce(&mut [T], &mut dyn Write) -> io::Result<()>,
    ) -> Result<Status> {
        let (results, status) = self.collect(job)?;
        self.write(results, write).map(|()| status)
    }

    pub fn collect<T: Send>(&self, job: impl Fn(&Module) -> T + Sync) -> Result<(Vec<T>, Status)> {
        self.try_collect(Unreadable::Listing, |module, _| Ok(job(module)))
    }

    /// For a job that can fail, or must know where its module is from.
    pub fn try_collect<T: Send>(
        &self,
        unreadable_code: Unreadable,
        job: impl Fn(&Module, &Home) -> Result<T> + Sync,
    ) -> Result<(Vec<T>, Status)> {
        let (results, failures) = self.results_and_failures(unreadable_code, job)?;
        Ok((results, status_after(&failures)))
    }

    /// The same, with the failures. They have been reported.
    pub fn results_and_failures<T: Send>(
        &self,
        unreadable_code: Unreadable,
        job: impl Fn(&Module, &Home) -> Result<T> + Sync,
    ) -> Result<(Vec<T>, Vec<anyhow::Error>)> {
        input::ensure_one_stream(self.files.iter().map(PathBuf::as_path))?;
        let (tasks, unreadable) = self.tasks();
        let inputs =
            tasks.iter().filter(|task| task.is_expected || holds_device_code(&task.path, &self.output));
        output::ensure_not_an_input(&self.output, inputs.map(|task| task.path.as_path()))?;
        let outcomes = match &tasks[..] {
            [only] => only.run(unreadable_code, &job),
            _ => threads::start(None)
                .map(|()| with_progress(&tasks, |task| task.run(unreadable_code, &job)))?,
        };
        let (results, failures) = report_failures(unreadable.into_iter().map(Err).chain(outcomes));
        if results.is_empty() && failures.is_empty() {
            let is_stated = stated::folder(&self.files[0]).is_some();
            let hint = if is_stated { "; `report --stated` reads the back end's report in it" } else { "" };
            anyhow::bail!("no file in {} holds device code that can be read{hint}", self.files[0].display());
        }
        Ok((results, failures))
    }

    pub fn write<T>(
        &self,
        mut results: Vec<T>,
        write: impl FnOnce(&mut [T], &mut dyn Write) -> io::Result<()>,
    ) -> Result<()> {
        if !results.is_empty() {
            output::write(&self.output, Content::Text, |out| write(&mut results, out))?;
        }
        // The process is about to end, which frees it all at once.
        std::mem::forget(results);
        Ok(())
    }

    fn tasks(&self) -> (Vec<Task>, Vec<anyhow::Error>) {
        let (mut tasks, mut unreadable) = (Vec::new(), Vec::new());
        for path in &self.files {
            if output::is_standard_stream(path) || !path.is_dir() {
                tasks.push(Task { path: path.clone(), is_expected: true });
                continue;
            }
            let contents = folder::contents(path);
            let task = |path: PathBuf| Task { is_expected: folder::is_named_as_module(&path), path };
            tasks.extend(contents.files.into_iter().map(task));
            unreadable.extend(contents.unreadable);
        }
        (tasks, unreadable)
    }
}

fn report_failures<T>(outcomes: impl Iterator<Item = Result<T>>) -> (Vec<T>, Vec<anyhow::Error>) {
    let (mut results, mut failures) = (Vec::new(), Vec::new());
    for outcome in outcomes {
        match outcome.inspect_err(terminal::error) {
            Ok(result) => results.push(result),
            Err(error) => failures.push(error),
        }
    }
    (results, failures)
}

pub fn status_after(failures: &[anyhow::Error]) -> Status {
    if failures.is_empty() { Status::Done } else { Status::Failed }
}

/// Whether `path` is the output, and worth protecting: last time's listing may lie in the directory too.
fn holds_device_code(path: &Path, output: &Path) -> bool {
    output::is_same_file(output, path) && Input::open(path).is_ok_and(|input| input.binary().is_ok())
}

impl Task {
    fn run<T>(&self, unreadable: Unreadable, job: impl Fn(&Module, &Home) -> Result<T>) -> Vec<Result<T>> {
        let input = match Input::open_translated(&self.path) {
            Ok(input) => input,
            Err(error) => return vec![Err(error)],
        };
        let home = Home { path: &self.path, bytes: input.peek() };
        let modules = modules(&input, self.is_expected, unreadable);
        let outcomes = modules.into_iter().map(|module| job(&module?, &home)).collect();
        input.close();
        outcomes
    }
}

/// indicatif draws only on a terminal.
fn with_progress<T: Send>(tasks: &[Task], run: impl Fn(&Task) -> Vec<T> + Sync) -> Vec<T> {
    let style = ProgressStyle::with_template("{wide_bar} {pos}/{len} files")
        .unwrap_or_else(|_| ProgressStyle::default_bar());
    let bar = ProgressBar::with_draw_target(Some(tasks.len() as u64), ProgressDrawTarget::hidden())
        .with_style(style);
    let show = std::sync::Once::new();
    let outcomes = tasks.par_iter().with_max_len(4).flat_map_iter(|task| {
        let outcomes = run(task);
        if bar.elapsed() > LONG_WORK {
            show.call_once(|| bar.set_draw_target(ProgressDrawTarget::stderr()));
        }
        bar.inc(1);
        outcomes
    });
    let outcomes = outcomes.collect();
    bar.finish_and_clear();
    outcomes
}
