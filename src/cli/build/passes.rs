//! What happens to one linked module.

use super::caller::Caller;
use super::session::{Check, Session};
use super::{keep, new_link, profiling};
use crate::cli::output::{self, Content};
use crate::cli::{access, sources, terminal};
use anyhow::{Context, Result, ensure};
use spirv_annotate::{Binary, CheckOptions, EditOptions, Findings, Form, Module, Rule};
use std::path::{Path, PathBuf};

pub struct Passes<'a> {
    pub caller: &'a Caller,
    /// Whether the link is for hardware, a report or a simulation.
    pub is_hardware: bool,
    /// From the innermost build out, so that the command line has the last word over a CMake file.
    pub sessions: &'a [Session],
}

/// The module, as one build knows it.
struct Image {
    program: String,
    number: usize,
    kept_stem: Option<String>,
}

impl Passes<'_> {
    /// Every build's rules come first, so that each keeps and checks what the back end will get.
    pub fn run(&self, file: &Path) -> Result<()> {
        self.note_inputs();
        new_link::begin(self.sessions, self.caller, self.is_hardware)?;
        let mut module = std::fs::read(file).with_context(|| format!("{}: cannot read", file.display()))?;
        let images = self.sessions.iter().map(|session| self.count_image(session));
        let images = images.collect::<Result<Vec<_>>>()?;
        let name = format!("{}[{}]", images[0].program, images[0].number);
        let mut is_edited = false;
        for session in self.sessions {
            if let Some(edited) = self.apply_rules(session, &name, &module)? {
                (module, is_edited) = (edited, true);
            }
        }
        for (session, image) in self.sessions.iter().zip(images) {
            if let (Some(folder), Some(stem)) = (session.settings.keep(), &image.kept_stem) {
                keep::write(folder, stem, image.number, &module)?;
            }
        }
        for options in self.sessions.iter().filter_map(|session| session.settings.check.as_ref()) {
            check(options, &Module::parse(&name, &module)?)?;
        }
        if let Some(session) = self.sessions.iter().find(|session| session.settings.profile) {
            module =
                profiling::weave(session, self.caller, self.is_hardware, &Module::parse(&name, &module)?)?;
            is_edited = true;
        }
        if is_edited {
            output::write(file, Content::Binary, |out| out.write_all(&module))?;
        }
        Ok(())
    }

    /// What is kept is no more readable than what it is made from.
    fn note_inputs(&self) {
        let rule_files = self
            .sessions
            .iter()
            .filter_map(|session| Some(PathBuf::from(&session.settings.rules.as_ref()?.path)));
        for input in self.caller.line.inputs().into_iter().chain(rule_files).flat_map(std::fs::metadata) {
            access::note_input(&input);
        }
    }

    fn count_image(&self, session: &Session) -> Result<Image> {
        let image = session.with_link(self.caller, |link| {
            link.modules += 1;
            let program = link.name(&session.settings);
            Image { program, number: link.modules - 1, kept_stem: link.kept_stem.clone() }
        })?;
        image.context("the link is not in its build's journal")
    }

    /// `None` if the module stays as it is.
    fn apply_rules(&self, session: &Session, name: &str, module: &[u8]) -> Result<Option<Vec<u8>>> {
        let Some(file) = &session.settings.rules else { return Ok(None) };
        let form = if self.is_hardware { Form::Native } else { Form::Strings };
        let mut options = EditOptions::from(Some(form));
        (options.allow, options.has_host) = (file.allowed.clone(), true);
        let (edit, unmatched) = Binary::parse(name, module)?
            .set_matching(&Rule::from_toml(&file.bytes)?, options)
            .with_context(|| format!("cannot apply {} to {name}", file.name))?;
        for warning in edit.warnings() {
            terminal::warning(format_args!("{name}: {warning}"));
        }
        session.with_link(self.caller, |link| {
            link.note_misses(&unmatched);
            link.changes += edit.changes().len();
        })?;
        Ok((!edit.is_unchanged()).then(|| edit.to_vec()))
    }
}

fn check(options: &Check, module: &Module) -> Result<()> {
    let mut findings = module.check_with(&CheckOptions::default());
    options.allowed.iter().for_each(|code| findings.allow(code));
    if findings.iter().len() == 0 {
        return Ok(());
    }
    sources::attach_excerpts(&mut findings);
    let fails = findings.has_errors() || options.deny_warnings;
    terminal::show(|format, out| Findings::write(&[findings], format, out));
    ensure!(!fails, "{} does not pass `check`", module.source());
    Ok(())
}
