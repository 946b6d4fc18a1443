//! Carries out the revisions of `apply` or `set`: judges what is new, writes it, and says what changed.

use super::judge::{self, Judge, Objection};
use super::lookalike;
use crate::error::Result;
use crate::escape::printable;
use crate::parallel;
use crate::translate::annotation::editor::{Edited, Editor};
use crate::translate::annotation::plan::{Plan, Revision};
use crate::translate::annotation::table::{Family, Key};
use crate::translate::annotation::text::{self, Group};
use crate::translate::annotation::{Annotated, Form, operands};
use crate::translate::check::{Severity, Subject};
use crate::translate::diff::meaning::Meaning;
use crate::translate::diff::{self, Change, Side};
use crate::translate::source::Module;
use crate::translate::source::place::TargetKind;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;
use spirv::Op;
use std::borrow::Cow;
use std::cell::LazyCell;

/// `editor` may hold other changes to the module already.
pub fn revise(
    module: &Module,
    mut editor: Editor,
    revisions: &[Revision],
    form: Form,
    mut judge: Judge,
) -> Result<(Edited, Vec<Change>)> {
    let mut seen = FxHashSet::default();
    let is_restoring = judge.is_restoring;
    let judged = parallel::map(revisions, |revision| {
        let mut faults = new_faults(revision);
        if is_restoring && !faults.is_empty() {
            let excused = excused_by_sharing(revision, form);
            faults.retain(|flaw| !excused.contains(&flaw.objection.code));
        }
        faults
    });
    for (revision, faults) in revisions.iter().zip(judged) {
        let target = revision.annotated.target;
        let position = LazyCell::new(|| revision.arrivals().find_map(|wanted| wanted.position));
        let title = LazyCell::new(|| module.title(target));
        for Flaw { objection, refuses } in faults {
            if !seen.insert((module.place(target), objection.fault.clone())) {
                continue;
            }
            let objection = objection.at(&*title);
            if refuses {
                judge.hear([position.iter().fold(objection, Objection::at)])?;
            } else {
                judge.warnings.push(format!("{} [{}]", objection.fault, objection.code));
            }
        }
    }
    editor.carry_out_each(revisions, |revision| Plan::to_reach(revision, form).map(Some))?;
    let mut edited = editor.finish()?;
    edited.warnings.extend(judge.warnings);
    let sides = parallel::map(revisions, sides);
    let pairs: Vec<_> = sides.iter().map(|[old, new]| (Some(old), Some(new))).collect();
    Ok((edited, diff::changes(&pairs)))
}

struct Flaw {
    objection: Objection,
    /// Otherwise it is a warning.
    refuses: bool,
}

/// A string, and whether the user has said that it is only text.
type Judged<'a> = (Cow<'a, [u8]>, bool);

/// A fault that the target had already is not this edit's doing.
fn new_faults(revision: &Revision) -> Vec<Flaw> {
    let wanted = revision.wanted.iter().map(|wanted| (operands::tidy(&wanted.text), wanted.as_text));
    let mut found = faults(revision.annotated, &wanted.collect::<SmallVec<[_; 2]>>());
    if !found.is_empty() {
        let old: Vec<_> = revision.old.iter().map(|old| (operands::tidy(&old.text), false)).collect();
        let old: FxHashSet<_> =
            faults(revision.annotated, &old).into_iter().map(|old| old.objection.fault).collect();
        found.retain(|new| !old.contains(&new.objection.fault));
    }
    found
}

fn faults(annotated: Annotated, strings: &[Judged]) -> Vec<Flaw> {
    let are_apart = strings.len() > 1 && is_shared_by_members(annotated);
    let memories = strings.chunks(if are_apart { 1 } else { usize::MAX });
    let broken = memories
        .flat_map(|strings| Subject::proposed(annotated, strings.iter().map(|(text, _)| &**text)).faults())
        .filter(|fault| ![judge::MISSPELT, judge::ON_FUNCTION].contains(&fault.rule.code));
    let mut faults: Vec<_> = broken
        .map(|fault| Flaw {
            objection: Objection::new(fault.rule.code, fault.message, fault.rule.hint),
            refuses: fault.rule.severity == Severity::Error,
        })
        .collect();
    for (text, _) in strings.iter().filter(|(_, as_text)| !as_text) {
        let idle = without_effect(annotated, text).into_iter();
        faults.extend(idle.map(|objection| Flaw { objection, refuses: true }));
    }
    faults
}

/// The members of a union share a pointer, where each has a string of its own. Without names any struct
/// may be a union, and the optimiser also lets a first member share the pointer to its struct.
fn is_shared_by_members(annotated: Annotated) -> bool {
    let module = annotated.module;
    module.memory_type(module.place(annotated.target)).is_some_and(|own| {
        module.definition_as(own, Op::TypeStruct).is_some()
            && (module.is_union(own) || !module.is_named(own) || module.is_optimised())
    })
}

/// The rules that the compiler's own output seems to break where members share a pointer, and that `check`
/// passes over there. The native form also mixes their attributes up into one string.
fn excused_by_sharing(revision: &Revision, form: Form) -> &'static [&'static str] {
    const MISPLACED: &str = "misplaced-attribute";
    let Annotated { module, target, .. } = revision.annotated;
    if !is_shared_by_members(revision.annotated) {
        return &[];
    }
    let groups = revision.wanted.iter().filter_map(|wanted| text::groups(&wanted.text)).flatten();
    let has_several = groups.filter(|group| group.is(Key::Sizeinfo)).count() > 1
        || module.memory_type(module.place(target)).is_some_and(|own| module.is_union(own));
    if has_several && form == Form::Native {
        &[MISPLACED, "register-conflict", "pump-conflict", "repeated-attribute", "bank-bits-count"]
    } else {
        &[MISPLACED]
    }
}

/// The parts of a string that look as if they set something, and would not.
fn without_effect(annotated: Annotated, text: &[u8]) -> Vec<Objection> {
    let Some(groups) = text::groups(text) else {
        return Vec::from_iter(lookalike::objection(text, judge::AS_TEXT));
    };
    let unknown = groups.iter().filter(|group| group.key.is_none());
    let mut objections: Vec<_> =
        unknown.filter_map(|group| lookalike::objection(group.text, judge::MISSPELT)).collect();
    let module = annotated.module;
    let has_no_effect = |code, kind| {
        let fault = format!("`{}` has no effect on a {kind}", printable(text));
        Objection::new(code, fault, "put it on the array, with `set --variable NAME`")
    };
    let is_attribute = |group: &Group| group.key.is_some_and(|key| key != Key::Sizeinfo);
    let is_for_memory = |group: &Group| is_attribute(group) && group.family() == Some(Family::Memory);
    let is_lone_cache = |group: &Group| group.key.is_none() && group.name == Key::CacheSize.name().as_bytes();
    objections.extend(match module.kind(module.place(annotated.target)) {
        kind if !annotated.holds_memory() && groups.iter().any(is_attribute) => {
            let code = if kind == TargetKind::Function { judge::ON_FUNCTION } else { judge::INEFFECTIVE };
            Some(has_no_effect(code, kind))
        }
        TargetKind::Parameter if groups.iter().any(is_for_memory) => Some(Objection::new(
            judge::INEFFECTIVE,
            "the compiler drops a memory attribute from a parameter",
            "select the array that is passed to it",
        )),
        _ if groups.iter().any(is_lone_cache) => Some(Objection::new(
            judge::INEFFECTIVE,
            "a `cache-size` belongs to a load-store unit, and here is none",
            "select the unit by the id that `lower` shows beside its `{params:…}`",
        )),
        _ => None,
    });
    objections
}

fn sides<'m>(revision: &Revision<'m>) -> [Side<'m>; 2] {
    let annotated = &revision.annotated;
    let (module, target) = (annotated.module, annotated.target);
    let old = Meaning::of(annotated, revision.old.iter().map(|string| &*string.text));
    let new = Meaning::of(annotated, revision.wanted.iter().map(|string| &*string.text));
    [old, new].map(|meaning| Side { module, target, place: module.place(target), meaning })
}
