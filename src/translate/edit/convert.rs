//! The edits that touch every target: a change of form, and stripping.

use crate::error::Result;
use crate::translate::annotation::editor::{Edited, Editor};
use crate::translate::annotation::encode::{self, Body};
use crate::translate::annotation::lower::Lowered;
use crate::translate::annotation::lowering_cache::LoweringCache;
use crate::translate::annotation::plan::{Fate, Plan, Slot};
use crate::translate::annotation::table::{Family, Key};
use crate::translate::annotation::{Annotated, Annotations, Form, LowerOptions, operands};
use crate::translate::source::Module;

pub fn convert(module: &Module, to: Form) -> Result<Edited> {
    let annotations = Annotations::of(module);
    let mut editor = Editor::new(module);
    editor.carry_out_each_with(&annotations.targets(), |known: &mut LoweringCache<_>, &annotated| {
        match known.get_stored(&annotated, || converted(annotated, to).ok()) {
            Some(plan) => Ok(plan.map(|plan| plan.moved_to(annotated))),
            // The error names its own target.
            None => converted(annotated, to),
        }
    })?;
    if to == Form::Strings {
        let families = Family::ALL.into_iter().filter(|family| family.follows_form());
        families.for_each(|family| editor.requirements.remove(Some(family)));
        editor.idle_groups_lose =
            |number| Key::numbered(number).is_some_and(|key| key.family().follows_form());
    } else {
        editor.declare_for_stored();
    }
    editor.finish()
}

/// Each string is rewritten where it stands, so that converting back gives the same order.
fn converted(annotated: Annotated, to: Form) -> Result<Option<Plan>> {
    let strings = annotated.lower(LowerOptions::STORED);
    let moves = |string: &Lowered| match to {
        Form::Native => {
            !string.joined
                && annotated.attributes(string).is_some_and(|groups| {
                    encode::splits(&groups, to)
                        && groups.iter().any(|group| group.family().is_some_and(Family::follows_form))
                })
        }
        Form::Strings => {
            string.joined
                && string.sources.iter().any(|&index| {
                    Key::numbered(annotated.decorations[index].number)
                        .is_none_or(|key| key.family().follows_form())
                })
        }
    };
    let (moving, staying): (Vec<_>, Vec<_>) = strings.iter().partition(|string| moves(string));
    if moving.is_empty() {
        return Ok(None);
    }
    let mut plan = Plan::new(annotated, Fate::Drop);
    staying.into_iter().for_each(|string| plan.keep(string));
    for string in moving {
        let slot = string.sources.iter().min().map_or(Slot::Last, |&first| Slot::Before(first));
        let bodies = match to {
            Form::Native => plan.encode_attributes(&operands::tidy(&string.text), to),
            Form::Strings => Body::text(&string.text).map(|body| smallvec::smallvec![body]),
        };
        let (module, target) = (annotated.module, annotated.target);
        let bodies = bodies.map_err(|error| error.at(module.title(target)))?;
        plan.inserts.extend(bodies.into_iter().map(|body| (slot, body)));
    }
    Ok(Some(plan))
}

pub fn strip(module: &Module) -> Result<Edited> {
    let annotations = Annotations::stored(module);
    let mut editor = Editor::new(module);
    editor.carry_out_each(&annotations.targets(), |&annotated| Ok(Some(Plan::new(annotated, Fate::Drop))))?;
    Family::ALL.map(Some).into_iter().chain([None]).for_each(|family| editor.requirements.remove(family));
    editor.idle_groups_lose = crate::translate::annotation::table::is_annotation;
    editor.finish()
}
