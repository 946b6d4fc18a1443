//! The size of a launch, from the built-in variables. By it the host counts a launch once.

use super::builder::Builder;
use crate::error::{Result, error};
use crate::translate::patch::Section;
use crate::translate::source::Module;
use crate::translate::words::{self, Id};
use spirv::{BuiltIn, Decoration, Op, StorageClass};

pub struct Launch {
    /// The items in a group, and the groups, in three dimensions each.
    variables: [Id; 2],
    vector: Id,
}

impl Launch {
    /// Finds or declares the variables, and adds them to each kernel's interface.
    pub fn declare(module: &Module, b: &mut Builder) -> Result<Self> {
        let vector = b.patch.type_id(Op::TypeVector, &[b.long.0, 3]);
        let items = built_in(module, b, BuiltIn::WorkgroupSize, vector)?;
        let groups = built_in(module, b, BuiltIn::NumWorkgroups, vector)?;
        for entry in module.entry_points() {
            let is_missing = |&id: &u32| words::numbers(entry.interface).all(|listed| listed != id);
            let missing: Vec<_> = [items.0, groups.0].into_iter().filter(is_missing).collect();
            let declaration = entry.instruction;
            b.code.push_parts(declaration.op().unwrap_or(Op::EntryPoint), declaration.tail(0), &missing);
            b.put(declaration.at..declaration.end())?;
        }
        Ok(Self { variables: [items, groups], vector })
    }

    /// Computes the items in a group, and the groups.
    pub fn read(&self, b: &mut Builder) -> [Id; 2] {
        self.variables.map(|variable| {
            let sizes = b.value(Op::Load, self.vector, &[variable]);
            let [x, y, z] = [0, 1, 2].map(|dimension| {
                let size = b.patch.new_id();
                b.code.push(Op::CompositeExtract, &[b.long.0, size.0, sizes.0, dimension]);
                size
            });
            let area = b.compute(Op::IMul, &[x, y]);
            b.compute(Op::IMul, &[area, z])
        })
    }
}

fn built_in(module: &Module, b: &mut Builder, which: BuiltIn, vector: Id) -> Result<Id> {
    let decorations = module.decorations(|number| number == Decoration::BuiltIn as u32);
    let known =
        decorations.iter().find(|each| words::numbers(module.operands(each)).next() == Some(which as u32));
    if let Some(variable) = known.map(|decoration| decoration.target.id) {
        return match module.pointee(variable) == Some(vector) {
            true => Ok(variable),
            false => {
                Err(error!(Refused, "the built-in {which:?} is not a variable of three 64-bit integers"))
            }
        };
    }
    let variable = b.patch.global_variable(StorageClass::Input, vector);
    b.code.push(Op::Decorate, &[variable.0, Decoration::BuiltIn as u32, which as u32]);
    b.code.push(Op::Decorate, &[variable.0, Decoration::Constant as u32]);
    let end = b.patch.end_of(Section::Annotations);
    b.put(end..end)?;
    b.patch.import(variable, &format!("__spirv_BuiltIn{which:?}"))?;
    Ok(variable)
}
