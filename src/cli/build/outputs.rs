//! Finds out what the command has left: which link made which file, and what no link of ours made.

use super::command;
use super::history::{self, Entry};
use super::journal::{Journal, Link};
use super::process::Descendants;
use super::program::{self, Stamp};
use super::stale::Survey;
use crate::cli::record::device_code;
use std::path::{Path, PathBuf};

pub struct Outputs {
    pub links: Vec<Output>,
    /// The programs that needed no link.
    pub current: Vec<Entry>,
    /// The command's programs that it should have linked again, and did not.
    pub left_stale: Vec<PathBuf>,
    /// New programs from links that did not come our way.
    pub unseen: Vec<PathBuf>,
    /// A compiler or build tool that the command has left running.
    pub unfinished: Option<String>,
    /// The record's entries for what was linked, as they were before.
    pub replaced: Vec<Entry>,
}

pub struct Output {
    pub link: Link,
    pub product: Product,
}

#[derive(PartialEq)]
pub enum Product {
    /// The link failed, and any file at its path is older.
    Nothing,
    AtItsPath,
    /// Its file is gone, and this new program is taken for it.
    Renamed(PathBuf),
    Lost,
}

impl Output {
    /// The file that the link made.
    pub fn made(&self) -> Option<&Path> {
        match &self.product {
            Product::AtItsPath => self.link.output(),
            Product::Renamed(path) => Some(path),
            Product::Nothing | Product::Lost => None,
        }
    }
}

impl Outputs {
    /// Also undoes what was done to make programs look out of date.
    pub fn find(journal: Journal, survey: Survey, descendants: &Descendants, has_succeeded: bool) -> Self {
        let settings = survey.settings;
        let unfinished =
            descendants.list().into_iter().map(|process| process.name).find(|name| command::may_link(name));
        let mut links: Vec<_> =
            journal.links.into_iter().map(|link| Output { product: product(&link), link }).collect();
        let mut new = new_programs(&survey, &links);
        survey.put_back();
        links.iter().filter_map(|output| output.link.output()).for_each(program::put_back);
        if has_succeeded {
            follow_renames(&mut links, &mut new);
        }

        let is_linked = |path: &Path| {
            links.iter().any(|output| [output.made(), output.link.output()].contains(&Some(path)))
        };
        let is_refused = |path: &Path| {
            links.iter().any(|output| output.link.is_refused && output.link.output() == Some(path))
        };
        let is_input =
            |path: &Path| links.iter().flat_map(|output| &output.link.inputs).any(|input| input.path == path);
        let left_stale = survey.programs.iter().filter(|&(path, found)| {
            let is_wanted = found.is_own || (survey.command.names(path) && !is_input(path));
            is_wanted && !found.is_current && survey.is_untouched(path) && !is_refused(path)
        });
        let left_stale = left_stale.map(|(path, _)| path.clone()).collect();
        let mut current = history::read(settings);
        current.retain(|entry| !is_linked(&entry.path(settings)) && entry.is_current(settings));
        if links.is_empty() {
            // A compiler never finds its program up to date.
            current.retain(|entry| !survey.command.is_compiler() && entry.may_be_built_by(settings));
        }
        let unseen = unseen(new, &links, &survey);
        let mut replaced = survey.history;
        replaced.retain(|entry| is_linked(&entry.path(settings)));
        Self { links, current, left_stale, unseen, unfinished, replaced }
    }
}

fn product(link: &Link) -> Product {
    match link.output().and_then(Stamp::of) {
        _ if link.is_refused => Product::Nothing,
        None => Product::Lost,
        now if now == link.replaces => Product::Nothing,
        Some(_) => Product::AtItsPath,
    }
}

/// Those that appeared while the command ran, and that no link of this build or another one named.
fn new_programs(survey: &Survey, links: &[Output]) -> Vec<PathBuf> {
    let mut programs = survey.in_sight();
    for entry in history::read(survey.settings) {
        if survey.history.iter().all(|earlier| earlier.driver != entry.driver || earlier.linking_in.is_some())
        {
            programs.remove(&entry.path(survey.settings));
        }
    }
    let is_named = |path: &Path| links.iter().any(|output| output.link.output() == Some(path));
    programs.into_iter().filter(|path| !survey.is_untouched(path) && !is_named(path)).collect()
}

/// Pairs a lost `app.tmp` or `stage/app` with a new `app`, and the only lost file with the only new one.
fn follow_renames(links: &mut [Output], new: &mut Vec<PathBuf>) {
    let is_only_pair =
        new.len() == 1 && links.iter().filter(|output| output.product == Product::Lost).count() == 1;
    for output in links.iter_mut().filter(|output| output.product == Product::Lost) {
        let lost = output.link.output().unwrap_or(Path::new(""));
        let is_heir =
            |path: &PathBuf| is_only_pair || [lost.file_name(), lost.file_stem()].contains(&path.file_name());
        if let [heir] = new.iter().filter(|path| is_heir(path)).collect::<Vec<_>>()[..] {
            let heir = heir.clone();
            new.retain(|path| *path != heir);
            output.product = Product::Renamed(heir);
        }
    }
}

/// The new programs that nothing else explains.
fn unseen(mut new: Vec<PathBuf>, links: &[Output], survey: &Survey) -> Vec<PathBuf> {
    // Any linker may make a program of a device link's output.
    let may_have_made = |output: &Output| output.product == Product::Lost || output.link.is_partial;
    if new.is_empty() || links.iter().any(may_have_made) {
        return Vec::new();
    }
    let untouched = survey.programs.keys().map(PathBuf::as_path).filter(|path| survey.is_untouched(path));
    let originals: Vec<_> =
        links.iter().filter_map(Output::made).chain(untouched).map(device_code::fingerprints).collect();
    new.retain(|path| {
        let code = device_code::fingerprints(path);
        let is_copy = !code.is_empty() && originals.contains(&code);
        // A build may copy another project's library in.
        let is_foreign =
            program::is_library(path) && !survey.programs.get(path).is_some_and(|found| found.is_own);
        !is_copy && !is_foreign
    });
    new
}
