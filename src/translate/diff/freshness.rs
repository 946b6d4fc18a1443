//! Whether a source is still the one that a module was compiled from. The module has no checksum of
//! it, but it has the line and the type of each declaration.

use super::declarations::{Instance, declared_name};
use crate::escape::printable;
use crate::translate::cpp::Source;
use crate::translate::cpp::fit::{Compiled, Scalar};
use crate::translate::module::types::Shape;
use crate::translate::source::place::{Place, TargetKind};
use crate::translate::source::{Location, Module};
use spirv::Op;
use std::collections::BTreeSet;

/// Every variable and parameter that the debug information declares.
pub fn variables(module: &Module) -> impl Iterator<Item = (Location, Compiled)> {
    let ids = module.each(&module.index.variables).filter_map(|variable| variable.id(1));
    ids.filter(|&id| !module.may_be_compiler_generated(id)).filter_map(|id| {
        let (place, location) = (Place::Variable(id), module.declared_at(id)?);
        // An array that is a parameter is a pointer.
        let shape = if module.kind(place) == TargetKind::Variable { module.declared_shape(id) } else { None };
        let compiled = compiled(module, place, &module.variable_name(id)?, location.line(), shape);
        Some((location, compiled))
    })
}

/// The members are not among [`variables`], so one that is to be patched is added.
pub fn member(instance: &Instance) -> Option<Compiled> {
    let Instance { module, place, description, .. } = instance;
    let line = description.location.as_ref()?.line();
    matches!(place, Place::Member(_))
        .then(|| compiled(module, *place, declared_name(description), line, module.derived_shape(*place)))
}

fn compiled(module: &Module, place: Place, name: &str, line: u32, shape: Option<Shape>) -> Compiled {
    let scalar = |shape: &Shape| {
        let types = std::iter::successors(module.memory_type(place), |&array| module.element_type(array));
        let element = types.take(shape.dimensions.len() + 1).last();
        // The optimiser can turn an array into one of bytes.
        let element = element.filter(|&element| module.size_of(element) == Some(shape.element))?;
        match module.definition(element)?.op()? {
            Op::TypeInt => Some(Scalar::Integer(shape.element)),
            Op::TypeFloat => Some(Scalar::Float(shape.element)),
            _ => None,
        }
    };
    Compiled {
        line,
        name: name.to_owned(),
        scalar: shape.as_ref().and_then(scalar),
        dimensions: shape.map(|shape| shape.dimensions.to_vec()),
    }
}

/// An error names the first declaration that the source has otherwise.
pub fn ensure_fits(source: &Source, declared: &BTreeSet<Compiled>) -> Result<(), String> {
    let Some(Compiled { line, name, .. }) = source.first_misfit(declared) else { return Ok(()) };
    Err(format!(
        "the source has changed since it was compiled: line {line} does not declare `{}` as the module has it; \
         compile it again",
        printable(name)
    ))
}
