//! The accesses that stay accesses in the hardware: all but those to registers.

use super::values::VertexId;
use crate::predict::banking::built::BuiltKernel;
use crate::predict::banking::system::MemoryKind;
use crate::predict::graph::Graph;
use crate::predict::graph::access::{Access, Direction};
use crate::predict::graph::node::{NodeId, Nodes, Operation, Target};

/// What an access reaches.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Storage {
    /// A RAM or a ROM, by its position among the kernel's memories.
    OnChip(u32),
    Buffer(u32),
    Pipe(u32),
    /// Whatever a pointer that was not followed points at.
    Unknown,
}

/// Accesses of different classes never meet.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum AliasClass {
    Only(Storage),
    /// Any two pointers from the host may overlap, unless the code promises otherwise.
    OffChip,
}

#[derive(Debug, Clone, Copy)]
pub struct Touch<'a> {
    pub node: NodeId,
    /// Set once the flow has one for it.
    pub vertex: VertexId,
    pub direction: Direction,
    pub storage: Storage,
    pub class: AliasClass,
    /// A pipe has no addresses, and those of unknown storage say nothing.
    pub access: Option<&'a Access>,
}

impl Storage {
    pub fn is_off_chip(self) -> bool {
        matches!(self, Self::Buffer(_) | Self::Unknown)
    }

    fn class(self, graph: &Graph) -> AliasClass {
        match self {
            Self::Buffer(buffer) if !graph.buffers[buffer as usize].is_restrict => AliasClass::OffChip,
            Self::Unknown => AliasClass::OffChip,
            _ => AliasClass::Only(self),
        }
    }
}

impl Touch<'_> {
    pub fn is_store(&self) -> bool {
        self.direction == Direction::Store
    }

    /// Whether it changes what a later access finds, as reading a pipe does too.
    pub fn changes_storage(&self) -> bool {
        self.is_store() || matches!(self.storage, Storage::Pipe(_))
    }

    /// Whether it is made just as it is written: a volatile or atomic access, or one to a pipe.
    pub fn is_ordered(&self) -> bool {
        self.access.map_or(matches!(self.storage, Storage::Pipe(_)), |access| access.is_ordered)
    }

    /// Whether two accesses of one class may share a byte, if no loop goes round between them.
    pub fn may_overlap(&self, other: &Self) -> bool {
        let Some((a, b)) = self.access.zip(other.access).filter(|_| self.storage == other.storage) else {
            return true;
        };
        a.size
            .zip(b.size)
            .is_none_or(|(size, other_size)| a.address.may_overlap(size, &b.address, other_size))
    }
}

/// In the order of the code. A copy of a struct that is split has one for each memory.
pub fn touches<'a>(kernel: &BuiltKernel<'a>) -> Vec<Touch<'a>> {
    let graph = kernel.graph;
    let touch = |node, direction, storage: Storage, access| Touch {
        node,
        vertex: 0,
        direction,
        storage,
        class: storage.class(graph),
        access,
    };
    let rams =
        (0..).zip(&kernel.memories).filter(|(_, it)| it.prediction.system.kind != MemoryKind::Registers);
    let on_chip = rams.map(|(position, memory)| (Storage::OnChip(position), memory.accesses));
    let off_chip =
        (0..).zip(&graph.buffers).map(|(position, it)| (Storage::Buffer(position), &it.accesses[..]));
    let mut all = Vec::new();
    for (storage, accesses) in on_chip.chain(off_chip) {
        all.extend(accesses.iter().map(|it| touch(it.node, it.site.direction, storage, Some(it))));
    }
    for node in graph.stages.iter().flat_map(|stage| Nodes::between(&stage.nodes)) {
        match graph.nodes[node].operation {
            Operation::Access(direction, Target::Pipe(pipe)) => {
                all.push(touch(node, direction, Storage::Pipe(pipe), None));
            }
            Operation::Access(direction, Target::Unknown) => {
                all.push(touch(node, direction, Storage::Unknown, None));
            }
            _ => {}
        }
    }
    all.sort_by_key(|touch| touch.node);
    all
}
