//! The kernels that an attribute on some declarations would change, found without running any.

use crate::predict::analysis::Analysis;
use crate::translate::source::place::Place;
use crate::translate::words::Id;
use rustc_hash::FxHashSet;
use spirv::{Op, StorageClass};

/// Their positions, in order. They may be too many, but are never too few.
pub fn of(analysis: &Analysis, places: impl Iterator<Item = Place>) -> Vec<usize> {
    let module = analysis.module;
    let (mut variables, mut structures) = (Vec::new(), FxHashSet::default());
    for place in places {
        match place {
            Place::Member(member) => _ = structures.insert(member.structure),
            Place::Variable(id) | Place::Parameter(id) => variables.push(id),
            Place::Function(_) | Place::Type(_) | Place::Value(_) => {}
        }
    }
    if !structures.is_empty() {
        let holders = types_holding(analysis, structures);
        let all = module.each(&module.index.variables).filter_map(|variable| variable.id(1));
        variables.extend(all.filter(|&id| {
            // Work-group memory is bytes, which any code may take for the struct.
            module.pointee(id).is_some_and(|type_id| holders.contains(&type_id))
                || module.variable(id).and_then(|it| it.operand(2)) == Some(StorageClass::Workgroup as u32)
        }));
    }
    let (mut functions, mut globals) = (Vec::new(), FxHashSet::default());
    for variable in variables {
        match module.function_index_of(variable) {
            Some(function) => functions.push(function),
            None => _ = globals.insert(variable),
        }
    }
    if !globals.is_empty() {
        let used = analysis.globals_used();
        functions
            .extend((0..used.len()).filter(|&it| used[it].iter().any(|global| globals.contains(global))));
    }
    analysis.kernels_reaching(functions)
}

/// Adds the arrays and structs that have one of `types` in them, and the pieces that stand for one.
fn types_holding(analysis: &Analysis, mut types: FxHashSet<Id>) -> FxHashSet<Id> {
    let module = analysis.module;
    // The parts of a type come before it, but the struct that pieces stand for need not.
    for _ in 0..2 {
        for definition in
            module.each(&module.index.types).filter(|it| it.is(Op::TypeArray) || it.is(Op::TypeStruct))
        {
            let Some(id) = definition.id(0) else { continue };
            if module
                .constituents(definition)
                .chain(analysis.catalog.original(id))
                .any(|part| types.contains(&part))
            {
                types.insert(id);
            }
        }
    }
    types
}
