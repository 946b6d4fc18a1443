//! Carries out the revisions of `apply` or `set`: judges what is new, writes it, and says what changed.

use crate::error::{Result, error};
use crate::parallel;
use crate::translate::annotation::editor::{Edited, Editor};
use crate::translate::annotation::plan::{Plan, Revision};
use crate::translate::annotation::{Form, operands};
use crate::translate::check::{Severity, Subject};
use crate::translate::diff::meaning::Meaning;
use crate::translate::diff::{self, Change, Side};
use crate::translate::source::Module;
use rustc_hash::FxHashSet;

/// What to do about a new string that the compiler would refuse.
#[derive(Clone, Copy, PartialEq)]
pub enum OnError {
    Warn,
    Refuse,
}

/// `editor` may hold other changes to the module already.
pub fn revise(
    module: &Module,
    mut editor: Editor,
    revisions: &[Revision],
    form: Form,
    on_error: OnError,
) -> Result<(Edited, Vec<Change>)> {
    let mut warnings = Vec::new();
    let mut seen = FxHashSet::default();
    for (revision, faults) in revisions.iter().zip(parallel::map(revisions, faults)) {
        for fault in faults {
            let (target, rule) = (revision.annotated.target, fault.rule);
            if !seen.insert((module.place(target), fault.message.clone())) {
                continue;
            }
            let message = format!("{}: {} [{}]", module.title(target), fault.message, rule.code);
            if rule.severity == Severity::Error && on_error == OnError::Refuse {
                return Err(error!(Refused, "{message}; {}", rule.hint));
            }
            warnings.push(message);
        }
    }
    editor.carry_out_each(revisions, |revision| Plan::to_reach(revision, form).map(Some))?;
    let mut edited = editor.finish()?;
    edited.warnings.extend(warnings);
    let sides = parallel::map(revisions, sides);
    let pairs: Vec<_> = sides.iter().map(|[old, new]| (Some(old), Some(new))).collect();
    Ok((edited, diff::changes(&pairs)))
}

/// Strings that the edit does not change are never judged.
fn faults(revision: &Revision) -> Vec<crate::translate::check::Fault> {
    let tidy: Vec<_> = revision.arrivals().map(|wanted| operands::tidy(&wanted.text)).collect();
    Subject::proposed(revision.annotated, tidy.iter().map(|text| &**text)).faults()
}

fn sides<'m>(revision: &Revision<'m>) -> [Side<'m>; 2] {
    let annotated = &revision.annotated;
    let (module, target) = (annotated.module, annotated.target);
    let old = Meaning::of(annotated, revision.old.iter().map(|string| &*string.text));
    let new = Meaning::of(annotated, revision.wanted.iter().map(|string| &*string.text));
    [old, new].map(|meaning| Side { module, target, place: module.place(target), meaning })
}
