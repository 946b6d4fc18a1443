//! The functions that `@critical_path` asks to trace, and the events of each call.

use super::targets;
use crate::escape::printable;
use crate::measure::profile::map::{self, Mark, Phase};
use crate::translate::annotation::critical_path::{CriticalPath, Flow, Pointcut};
use crate::translate::annotation::{Annotated, Annotations};
use crate::translate::module::Function;
use crate::translate::source::place::Place;
use crate::translate::source::{Module, demangle};
use spirv::Op;

/// Each with its position among the module's functions. `warnings` get the annotations that have no effect.
pub fn find(
    annotations: &Annotations,
    targets: &[Annotated],
    warnings: &mut Vec<String>,
) -> Vec<(usize, map::Function)> {
    let module = annotations.module;
    let mut traced = Vec::new();
    for annotated in targets {
        let id = annotated.target.id;
        let function = module.definition_as(id, Op::Function).and_then(|_| module.function_index_of(id));
        let Some(function) = function else { continue };
        // Linking repeats an annotation for each object that holds the function.
        let mut texts: Vec<_> = annotated.texts().map(|(_, text)| text).collect();
        texts.sort_unstable();
        texts.dedup();
        let (mut marks, body) = (Vec::new(), &module.functions()[function]);
        let mut warn = |why: &str| {
            warnings.push(format!("{} is not traced: {}", module.title(annotated.target), printable(why)))
        };
        for parsed in texts.into_iter().filter_map(CriticalPath::parse) {
            match parsed {
                Ok(_) if !module.body(body).any(|instruction| instruction.is(Op::Label)) => {
                    warn("it has no body")
                }
                Ok(path) => marks.extend(marks_of(&path)),
                Err(why) => warn(&format!("in its @critical_path, {why}")),
            }
        }
        if !marks.is_empty() {
            traced.push((function, describe(module, body, marks)));
        }
    }
    traced
}

/// In the order of their events. A flow lies inside the call that it belongs to.
fn marks_of(path: &CriticalPath) -> Vec<Mark> {
    let (begin, end) =
        if path.is_async { (Phase::AsyncBegin, Phase::AsyncEnd) } else { (Phase::Begin, Phase::End) };
    let (flow_at_entry, flow_at_exit) = match path.flow {
        None => (None, None),
        Some(Flow::In) => (Some(Phase::FlowIn), None),
        Some(Flow::Out) => (Some(Phase::FlowOut), None),
        Some(Flow::InOut) => (Some(Phase::FlowIn), Some(Phase::FlowOut)),
        Some(Flow::OutIn) => (Some(Phase::FlowOut), Some(Phase::FlowIn)),
    };
    let phases = [
        ((path.pointcut != Pointcut::After).then_some(begin), false),
        (flow_at_entry, false),
        (flow_at_exit, true),
        ((path.pointcut != Pointcut::Before).then_some(end), true),
    ];
    let mark = |(phase, at_exit): (Option<Phase>, bool)| {
        Some(Mark { phase: phase?, at_exit, scope: path.scope.clone() })
    };
    phases.into_iter().filter_map(mark).collect()
}

fn describe(module: &Module, function: &Function, marks: Vec<Mark>) -> map::Function {
    let id = function.id;
    let short_name = module.symbol(id).map_or_else(|| id.to_string(), demangle::qualified_name);
    // A template's signature starts with its return type.
    let signature = module.function_name(function).map_or("", |signature| signature);
    let name = signature.find(&format!("{short_name}(")).map_or(&short_name[..], |start| &signature[start..]);
    let location = module.describe(Place::Function(id), id).location;
    map::Function { name: name.to_owned(), short_name, location: location.as_ref().map(targets::line), marks }
}
