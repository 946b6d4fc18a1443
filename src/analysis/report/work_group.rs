//! `group_local_memory` makes an array of bytes with a name of the compiler's. The source knows it,
//! and its shape, by a local that refers to it.

use super::catalog::Catalog;
use super::parts;
use crate::module::types::Shape;
use crate::source::Module;
use crate::source::place::{Place, Storage, TargetKind};
use crate::words::Id;
use rustc_hash::FxHashMap;
use spirv::Op;

/// The local in which `group_local_memory` itself holds the memory.
const LIBRARYS_LOCAL: &str = "AllocatedMem";

/// For each such memory, the first local that refers to it.
pub fn references(module: &Module) -> FxHashMap<Id, Id> {
    let mut references = FxHashMap::default();
    if module.variables_of(None).all(|global| module.storage(global) != Storage::WorkGroup) {
        return references;
    }
    let is_users_address = |&variable: &Id| {
        module.holds_address(variable)
            && !module.may_be_compiler_generated(variable)
            && module.kind(Place::Variable(variable)) == TargetKind::Variable
            && module.variable_name(variable).is_some_and(|name| name != LIBRARYS_LOCAL)
    };
    for variable in module.each(&module.index.variables).filter_map(|it| it.id(1)).filter(is_users_address) {
        if let Some(memory) = module.work_group_referent(variable).filter(|&it| !module.is_declared(it)) {
            references.entry(memory).or_insert(variable);
        }
    }
    references
}

/// What the reference to `place` takes its bytes for. The declaration comes first, since the
/// translator only infers what a pointer points at, and falls back on bytes.
pub fn shape(catalog: &Catalog, place: Place) -> Option<Shape> {
    let (module, reference) = (catalog.module, catalog.reference_to(place)?);
    let bytes = module.size_of(module.memory_type(place)?)?;
    module.referred_array(reference, bytes).or_else(|| {
        let mut held = module.leading_types(module.pointee(reference)?);
        let pointee = held.find_map(|t| module.definition_as(t, Op::TypePointer))?.id(2)?;
        parts::indexed_shape(catalog, pointee).filter(|shape| shape.bytes() == Some(bytes))
    })
}
