//! What happens to one linked module.

use super::caller::Caller;
use super::program::Program;
use super::session::{Check, Session};
use super::{keep, profiling};
use crate::cli::output::{self, Content};
use crate::cli::{sources, terminal};
use anyhow::{Context, Result, ensure};
use spirv_annotate::{Binary, Findings, Form, Module, Rule};
use std::path::Path;

pub struct Passes<'a> {
    pub caller: &'a Caller,
    pub program: &'a Program,
    /// From the innermost build out, so that the command line has the last word over a CMake file.
    pub sessions: &'a [Session],
}

impl Passes<'_> {
    /// Every build's rules come first, so that each keeps and checks what the back end will get.
    pub fn run(&self, file: &Path) -> Result<()> {
        let mut module = std::fs::read(file).with_context(|| format!("{}: cannot read", file.display()))?;
        let images = self.sessions.iter().map(|session| self.count_image(session));
        let images = images.collect::<Result<Vec<_>>>()?;
        let name = format!("{}[{}]", self.program.name(self.sessions[0].settings.start.as_ref()), images[0]);
        let mut is_edited = false;
        for session in self.sessions {
            if let Some(edited) = self.apply_rules(session, &name, &module)? {
                (module, is_edited) = (edited, true);
            }
        }
        for (session, image) in self.sessions.iter().zip(images) {
            self.keep(session, image, &module)?;
        }
        for options in self.sessions.iter().filter_map(|session| session.settings.check.as_ref()) {
            check(options, &Module::parse(&name, &module)?)?;
        }
        if let Some(session) = self.sessions.iter().find(|session| session.settings.profile) {
            module = profiling::weave(session, self.caller, self.program, &Module::parse(&name, &module)?)?;
            is_edited = true;
        }
        if is_edited {
            output::write(file, Content::Binary, |out| out.write_all(&module))?;
        }
        Ok(())
    }

    /// Returns the module's number in its link.
    fn count_image(&self, session: &Session) -> Result<usize> {
        session.with_journal(|journal| {
            let link = journal.link_of(self.caller, self.program);
            let image = link.modules;
            link.modules += 1;
            if let (0, Some(folder)) = (image, &session.settings.keep) {
                let stem = keep::stem(journal, self.program, session.settings.start.as_ref());
                keep::remove_earlier(folder.as_ref(), &stem)?;
                journal.link_of(self.caller, self.program).kept_stem = Some(stem);
            }
            Ok(image)
        })
    }

    /// `None` if the module stays as it is.
    fn apply_rules(&self, session: &Session, name: &str, module: &[u8]) -> Result<Option<Vec<u8>>> {
        let Some(file) = &session.settings.rules else { return Ok(None) };
        let form = if self.program.is_hardware { Form::Native } else { Form::Strings };
        let (edit, unmatched) = Binary::parse(name, module)?
            .set_matching(&Rule::from_toml(&file.bytes)?, Some(form))
            .with_context(|| format!("cannot apply {} to {name}", file.name))?;
        for warning in edit.warnings() {
            terminal::warning(format_args!("{name}: {warning}"));
        }
        session.with_journal(|journal| {
            journal.note_misses(&unmatched);
            journal.link_of(self.caller, self.program).changes += edit.changes().len();
            Ok(())
        })?;
        Ok((!edit.is_unchanged()).then(|| edit.to_vec()))
    }

    fn keep(&self, session: &Session, image: usize, module: &[u8]) -> Result<()> {
        let Some(folder) = &session.settings.keep else { return Ok(()) };
        let start = session.settings.start.as_ref();
        let stem = session.with_journal(|journal| Ok(keep::stem(journal, self.program, start)))?;
        keep::write(folder.as_ref(), &stem, image, module)
    }
}

fn check(options: &Check, module: &Module) -> Result<()> {
    let mut findings = module.check();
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
