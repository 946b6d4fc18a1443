//! A kernel's area as the report has it. `items` words its pieces, and `module` adds the kernels up.

mod items;
mod module;

pub use module::{Contribution, of_module};

use super::memory::Listed;
use crate::predict::analysis::Analysis;
use crate::predict::area::{Area, Hardware, Source, UnitControl};
use crate::predict::banking::built::BuiltKernel;
use crate::predict::design::kernel::Summary;
use crate::predict::device::resources::Resources;
use crate::predict::device::units::Language;
use crate::translate::annotation::table::Key;
use crate::translate::annotation::text;
use crate::translate::source::place::{Place, Storage};
use crate::translate::words::{Id, Offset};
use bstr::ByteSlice;
use items::Wording;
use spirv::Op;

impl Analysis<'_> {
    pub fn area(&self, kernel: &BuiltKernel) -> Area {
        Area::of(kernel, self)
    }
}

/// Fills in the cost of the kernel, of its stages and of its shift registers.
pub fn add(
    analysis: &Analysis,
    kernel: &BuiltKernel,
    memories: &mut [Listed],
    summary: &mut Summary,
) -> Contribution {
    let mut area = analysis.area(kernel);
    for piece in &area.pieces {
        if let Hardware::Run(memory) = piece.hardware {
            let system = &mut memories[kernel.memories[memory].row].memory.system;
            system.m20k = Some(system.m20k.unwrap_or(0).saturating_add(piece.resources.m20k));
            system.mlab = Some(system.mlab.unwrap_or(0).saturating_add(piece.resources.mlab));
        }
    }
    let wording = Wording { module: analysis.module, kernel, memories };
    let totals = area.by_stage(|_| true);
    summary.cost.total = totals.iter().copied().sum::<Resources>().into();
    for (stage, total) in summary.stages.iter_mut().zip(totals) {
        stage.cost.total = total.into();
    }
    area.pieces.sort_by_key(|piece| piece.stage);
    for pieces in area.pieces.chunk_by(|a, b| a.stage == b.stage) {
        if let Some(stage) = summary.stages.get_mut(pieces[0].stage as usize) {
            (stage.cost.items, stage.cost.calls) = (wording.items(pieces), wording.calls(pieces));
        }
    }
    for (stage, gap) in wording.gaps(&area.gaps) {
        if let Some(stage) = summary.stages.get_mut(stage) {
            stage.cost.uncounted.push(gap.clone());
        }
        summary.cost.uncounted.push(gap);
    }
    Contribution::of(analysis, kernel, memories, &area)
}

impl Source for Analysis<'_> {
    /// The name of a SYCL kernel is that of a type, or is made up by its compiler.
    fn language(&self) -> Language {
        match self.calls.kernels.first() {
            Some(kernel) if !kernel.symbol.starts_with(b"_Z") && !kernel.symbol.contains_str("sycl") => {
                Language::OpenCl
            }
            _ => Language::Sycl,
        }
    }

    fn has_buffer_location(&self, parameter: Id) -> bool {
        let texts = self.catalog.texts(Place::Parameter(parameter));
        let mut groups = texts.iter().filter_map(|string| text::groups(&string.bytes));
        groups.any(|groups| text::find(&groups, Key::BufferLocation).is_some())
    }

    fn unit_control(&self, at: Offset) -> Option<UnitControl> {
        let access = self.module.instruction(at);
        let pointers = match access.op()? {
            Op::Load => 2..3,
            Op::Store => 0..1,
            Op::CopyMemory | Op::CopyMemorySized => 0..2,
            _ => return None,
        };
        pointers.filter_map(|position| access.id(position)).find_map(|pointer| self.control_on(pointer))
    }

    fn result_bits(&self, at: Offset) -> Option<u32> {
        let result = self.module.definition(self.module.instruction(at).id(0)?)?;
        let scalar = if result.is(Op::TypeVector) { result.id(1)? } else { result.id(0)? };
        self.module.definition_as(scalar, Op::TypeInt)?.operand(1)
    }

    fn factor_names(&self, at: Offset) -> [Option<Id>; 2] {
        [2, 3].map(|position| {
            let factor = self.module.instruction(at).id(position)?;
            let Some(load) = self.module.definition_as(factor, Op::Load) else { return Some(factor) };
            let pointer = load.id(2)?;
            let member = self.module.definition_as(pointer, Op::InBoundsPtrAccessChain);
            member.and_then(|chain| (3..).map_while(|index| chain.id(index)).last()).or(Some(pointer))
        })
    }

    fn is_barrier(&self, at: Offset) -> bool {
        self.module.instruction(at).is(Op::ControlBarrier)
    }

    fn is_global(&self, variable: Id) -> bool {
        self.module.variable(variable).is_some()
            && matches!(self.module.storage(variable), Storage::DeviceGlobal | Storage::Global)
    }
}

impl Analysis<'_> {
    /// The control is on whatever made the pointer, and a cast may follow that.
    fn control_on(&self, pointer: Id) -> Option<UnitControl> {
        let ids = [pointer, self.module.without_casts(pointer)];
        let mut places = ids.into_iter().flat_map(|id| [Place::Value(id), Place::Parameter(id)]);
        let place = places.find(|&place| self.catalog.is_annotated(place))?;
        self.catalog.texts(place).iter().find_map(|string| {
            let groups = text::groups(&string.bytes)?;
            let number = |key| text::decimal::<u32>(text::find(&groups, key)?.value?);
            let params = number(Key::Params)?;
            let has = |key: Key| params & key.row().bit != 0;
            Some(UnitControl {
                coalesces_bursts: has(Key::BurstCoalesce),
                prefetches: has(Key::Prefetch),
                cache_bytes: if has(Key::CacheSize) { number(Key::CacheSize).map(u64::from) } else { None },
                stays_apart: has(Key::DontCoalesce),
            })
        })
    }
}
