//! Names the pieces of an area, and sums those of one line.

use crate::grouping::distinct;
use crate::predict::analysis::report::memory::Listed;
use crate::predict::area::{self, Hardware, Missing, Piece, calls};
use crate::predict::banking::built::BuiltKernel;
use crate::predict::design::Memory;
use crate::predict::design::cost::{CallCost, Gap, Item, ItemKind};
use crate::predict::device::arithmetic::{Circuit, Function};
use crate::predict::device::units::Unit;
use crate::predict::graph::access::Cause;
use crate::predict::graph::node::{Opcode, Position};
use crate::translate::flow;
use crate::translate::source::{Location, Module, demangle};
use crate::translate::words::Offset;
use rustc_hash::FxHashMap;
use smol_str::{SmolStr, format_smolstr};

pub struct Wording<'a> {
    pub module: &'a Module<'a>,
    pub kernel: &'a BuiltKernel<'a>,
    pub memories: &'a [Listed],
}

/// Pieces with the same are surely one item, so that only the first needs a name and a line.
#[derive(PartialEq, Eq, Hash)]
enum Kin {
    /// By its row.
    Array(ItemKind, usize),
    /// By the user's instruction.
    Code(Hardware, Offset),
}

impl Wording<'_> {
    /// `pieces` are those of one stage.
    pub fn items(&self, pieces: &[Piece]) -> Vec<Item> {
        let (mut items, mut positions) = (Vec::<Item>::new(), FxHashMap::default());
        for piece in pieces {
            let position = *positions.entry(self.kin(piece)).or_insert_with(|| {
                items.push(self.empty_item(piece));
                items.len() - 1
            });
            items[position].add(piece.count, piece.resources);
        }
        items.sort_by(|a, b| a.identity().cmp(&b.identity()));
        items.dedup_by(|later, first| {
            let is_same = later.identity() == first.identity();
            if is_same {
                first.add(later.count, later.amounts);
            }
            is_same
        });
        items.sort_by(|a, b| b.amounts.weight().total_cmp(&a.amounts.weight()));
        items
    }

    fn kin(&self, piece: &Piece) -> Kin {
        match piece.hardware.memory() {
            Some(memory) => Kin::Array(kind(piece.hardware), self.kernel.memories[memory].row),
            None => Kin::Code(piece.hardware, self.users_site(piece.position)),
        }
    }

    fn empty_item(&self, piece: &Piece) -> Item {
        let name = match piece.hardware {
            Hardware::Memory(memory) | Hardware::Run(memory) | Hardware::Registers(memory) => {
                self.memory(memory).name().unwrap_or("unnamed array").into()
            }
            Hardware::Selector { inputs, bits } => format_smolstr!("{bits}-bit selector of {inputs} inputs"),
            Hardware::Unit(unit) => SmolStr::new_static(unit_name(unit)),
            Hardware::Circuit(circuit) => circuit_name(circuit),
            Hardware::Buffers => SmolStr::new_static("pipeline buffers"),
        };
        let location = match piece.hardware.memory() {
            Some(memory) => self.memory(memory).location().cloned(),
            None => self.line(piece.position),
        };
        Item { kind: kind(piece.hardware), name, location, count: 0, amounts: Default::default() }
    }

    /// `pieces` are those of one stage.
    pub fn calls(&self, pieces: &[Piece]) -> Vec<CallCost> {
        let module = self.module;
        let callee = |at: Offset| {
            Some(&module.functions()[flow::calls::function(module, module.instruction(at).id(2)?)?])
        };
        let is_users = |at| callee(at).is_some_and(|function| !module.is_library(function));
        let name = |at| Some(demangle::qualified_name(module.symbol(callee(at)?.id)?).into());
        let by_site = calls::split(&self.kernel.graph.calls, pieces, is_users).into_iter();
        by_site
            .map(|(at, amounts)| CallCost { name: name(at), location: module.users_line(at), amounts })
            .collect()
    }

    /// Each once, with its stage.
    pub fn gaps(&self, gaps: &[area::Gap]) -> Vec<(usize, Gap)> {
        distinct(gaps.iter().map(|gap| (gap.stage as usize, self.gap(gap))))
    }

    fn gap(&self, gap: &area::Gap) -> Gap {
        let (name, location, reason) = match gap.missing {
            Missing::Memory(memory) => {
                let memory = self.memory(memory);
                let reason = match memory.bytes() {
                    Some(_) => format!("it may take more blocks than are counted: {}", memory.reason()),
                    None => "its size is not in the module".to_owned(),
                };
                (memory.name().map(SmolStr::new), memory.location().cloned(), reason)
            }
            Missing::Operation(Opcode::Core(op), at) => {
                (None, self.line(at), format!("there is no figure for Op{op:?}"))
            }
            Missing::Operation(Opcode::OpenCl(op), at) => {
                (None, self.line(at), format!("there is no figure for {op:?}"))
            }
            Missing::Code(doubt) => {
                (None, self.module.users_line(doubt.at), missing_code(doubt.cause).to_owned())
            }
        };
        Gap { name, location, reason, hides_ram: true, hides_dsp: gap.hides_dsps() }
    }

    fn memory(&self, position: usize) -> &Memory {
        &self.memories[self.kernel.memories[position].row].memory
    }

    fn users_site(&self, Position { at, call, .. }: Position) -> Offset {
        self.module.users_site(at, self.kernel.graph.calls.around(call))
    }

    fn line(&self, position: Position) -> Option<Location> {
        self.module.users_line(self.users_site(position))
    }
}

fn kind(hardware: Hardware) -> ItemKind {
    match hardware {
        Hardware::Memory(_) => ItemKind::Memory,
        Hardware::Run(_) => ItemKind::ShiftRegister,
        Hardware::Registers(_) => ItemKind::Registers,
        Hardware::Selector { .. } => ItemKind::Selectors,
        Hardware::Unit(_) => ItemKind::LoadStoreUnit,
        Hardware::Circuit(_) => ItemKind::Arithmetic,
        Hardware::Buffers => ItemKind::Buffers,
    }
}

fn unit_name(unit: Unit) -> &'static str {
    match unit {
        Unit::PipelinedLoad => "pipelined load",
        Unit::PipelinedStore => "pipelined store",
        Unit::BurstLoad | Unit::DependentLoad => "burst-coalesced load",
        Unit::BurstStore => "burst-coalesced store",
        Unit::AcknowledgedStore => "write-acknowledged store",
        Unit::PrefetchingLoad => "prefetching load",
        Unit::CachedLoad(_) => "cached load",
        Unit::NonAlignedCachedLoad => "non-aligned cached load",
    }
}

fn circuit_name(circuit: Circuit) -> SmolStr {
    let (function, bits) = match circuit {
        Circuit::Multiplier { wide, .. } => return format_smolstr!("{wide}-bit multiply"),
        Circuit::Divider(bits) => return format_smolstr!("{bits}-bit divide"),
        Circuit::Float(function, bits) => (function, bits),
    };
    let type_name = match bits {
        ..=16 => "half",
        17..=32 => "float",
        _ => "double",
    };
    let function = match function {
        Function::Add => "add",
        Function::Multiply => "multiply",
        Function::MultiplyAdd => "multiply-add",
        Function::Divide => "divide",
        Function::SquareRoot => "root",
        Function::Exponential => "exponential",
        Function::Logarithm => "logarithm",
        Function::Trigonometric => "trigonometry",
        Function::Power => "power",
    };
    format_smolstr!("{type_name} {function}")
}

fn missing_code(cause: Cause) -> &'static str {
    match cause {
        Cause::External => "the code of the function that is called is not in this module",
        Cause::UnknownTrips => {
            "the loop is to be fully unrolled, and no constant trip count was found for it"
        }
        Cause::UnrollLimit => "the loop is past the limit of unrolling",
        Cause::Recursion => "the call is recursive",
        Cause::Irreducible => "the function has a loop with two entries",
        Cause::StepLimit => "the kernel is past the limit of the analysis",
        _ => "an instruction has a meaning that is not modelled",
    }
}
