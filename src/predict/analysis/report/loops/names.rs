//! What the user calls the parts of a graph, and the lines of theirs that those are on.

use crate::predict::analysis::report::memory::Listed;
use crate::predict::banking::built::BuiltKernel;
use crate::predict::dependence::touch::Storage;
use crate::predict::graph::access::{CallId, Direction};
use crate::predict::graph::loops::LoopId;
use crate::predict::graph::node::{NodeId, Operation, Target};
use crate::predict::timing::schedule::{Carrier, Recurrence};
use crate::translate::controls::read;
use crate::translate::render::style::short_name;
use crate::translate::source::{Location, Module};
use crate::translate::words::Offset;
use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::SmolStr;

pub struct Names<'n> {
    module: &'n Module<'n>,
    pub kernel: &'n BuiltKernel<'n>,
    memories: &'n [Listed],
    /// By the label of its header, the line that `controls` gives each loop.
    loop_lines: FxHashMap<Offset, Location>,
}

impl<'n> Names<'n> {
    pub fn new(module: &'n Module<'n>, kernel: &'n BuiltKernel<'n>, memories: &'n [Listed]) -> Self {
        let rolled = kernel.graph.loops.iter().filter(|it| it.copies.is_some());
        let functions: FxHashSet<_> = rolled.filter_map(|it| module.function_index(it.header)).collect();
        let loops = functions.into_iter().filter_map(|it| read::loops_of(module, &module.functions()[it]));
        let loop_lines = loops.flatten().filter_map(|it| Some((it.start, it.location?))).collect();
        Self { module, kernel, memories, loop_lines }
    }

    fn users_line(&self, at: Offset, call: CallId) -> Option<Location> {
        self.module.users_line(self.module.users_site(at, self.kernel.graph.calls.around(call)))
    }

    pub fn line(&self, node: NodeId) -> Option<Location> {
        let position = self.kernel.graph.nodes[node].position;
        self.users_line(position.at, position.call)
    }

    pub fn loop_line(&self, id: LoopId) -> Option<Location> {
        let it = &self.kernel.graph.loops[id as usize];
        self.loop_lines.get(&it.header).cloned().or_else(|| self.users_line(it.at, it.call))
    }

    /// `None` for a loop of the user's own.
    pub fn call_into_library(&self, id: LoopId) -> Option<Location> {
        let it = &self.kernel.graph.loops[id as usize];
        let is_in_library = self.loop_lines.get(&it.header)?.is_in_library();
        is_in_library.then(|| self.users_line(it.at, it.call))?.filter(|line| !line.is_in_library())
    }

    pub fn storage(&self, storage: Storage) -> Option<SmolStr> {
        let graph = self.kernel.graph;
        match storage {
            Storage::OnChip(memory) => {
                self.memories[self.kernel.memories[memory as usize].row].memory.name().map(SmolStr::new)
            }
            Storage::Buffer(buffer) => self.module.argument_name(graph.buffers[buffer as usize].parameter),
            Storage::Pipe(pipe) => {
                Some(short_name(&self.module.pipe_name(graph.pipes[pipe as usize].storage)).into())
            }
            Storage::Unknown => None,
        }
    }

    /// The variable that carries a recurrence. Of two that may overlap, it is the one that is stored to.
    pub fn carrier(&self, recurrence: &Recurrence) -> Option<SmolStr> {
        let graph = self.kernel.graph;
        match recurrence.carrier {
            Carrier::Value(node) => self.module.variable_name(match graph.nodes[node].operation {
                Operation::Access(_, Target::Memory(array)) => graph.instances[array as usize].variable,
                _ => graph.nodes.holder(node)?.variable,
            }),
            Carrier::Memory { earlier, later } => self.storage(if earlier.direction == Direction::Store {
                earlier.storage
            } else {
                later.storage
            }),
            Carrier::Exit => None,
        }
    }
}
