//! The total of a module: each kernel's own cost, and once each what kernels share.

use crate::grouping::distinct;
use crate::predict::analysis::Analysis;
use crate::predict::analysis::report::memory::Listed;
use crate::predict::area::{Area, Piece, Source, fifo};
use crate::predict::banking::built::BuiltKernel;
use crate::predict::design::cost::{Entry, Gap, Item, ItemKind, ModuleCost, Pipe, PipeUser};
use crate::predict::design::kernel::Summary;
use crate::predict::device::resources::Resources;
use crate::predict::graph::Graph;
use crate::predict::graph::access::Direction;
use crate::predict::graph::node::{Nodes, Operation, Target};
use crate::translate::source::{Location, Module};
use crate::translate::words::{Id, Offset};
use bstr::ByteSlice;
use rustc_hash::FxHashSet;
use std::collections::BTreeMap;

/// What the module's total needs to know of a kernel.
#[derive(Default)]
pub struct Contribution {
    /// Without its globals.
    own: Resources,
    globals: BTreeMap<Id, Resources>,
    pipe_ends: Vec<PipeEnd>,
    /// For code that no kernel reaches: the rows that are globals.
    global_arrays: Vec<Option<Location>>,
}

/// The first read or the first write of a pipe in one stage.
struct PipeEnd {
    stage: usize,
    storage: Id,
    bytes: Option<u64>,
    direction: Direction,
    at: Offset,
}

impl Contribution {
    pub(super) fn of(analysis: &Analysis, kernel: &BuiltKernel, memories: &[Listed], area: &Area) -> Self {
        let global = |piece: &Piece| {
            piece
                .hardware
                .memory()
                .map(|it| &kernel.memories[it])
                .filter(|it| analysis.is_global(it.variable))
        };
        let own = area.by_stage(|piece| global(piece).is_none()).into_iter().sum();
        let mut contribution =
            Self { own, pipe_ends: pipe_ends(analysis.module, kernel.graph), ..Self::default() };
        for (piece, memory) in area.pieces.iter().filter_map(|piece| Some((piece, global(piece)?))) {
            let sum = contribution.globals.entry(memory.variable).or_default();
            *sum = sum.plus(piece.resources);
            contribution.global_arrays.push(memories[memory.row].memory.location().cloned());
        }
        contribution
    }
}

fn pipe_ends(module: &Module, graph: &Graph) -> Vec<PipeEnd> {
    if graph.pipes.is_empty() {
        return Vec::new();
    }
    let mut seen = FxHashSet::default();
    let stages = graph.stages.iter().enumerate();
    let nodes =
        stages.flat_map(|(stage, it)| Nodes::between(&it.nodes).map(move |node| (stage, &graph.nodes[node])));
    let ends = nodes.filter_map(|(stage, node)| match node.operation {
        Operation::Access(direction, Target::Pipe(pipe)) if seen.insert((stage, pipe, direction)) => {
            let (pipe, at) = (&graph.pipes[pipe as usize], node.position.at);
            let at = module.users_site(at, graph.calls.around(node.position.call));
            Some(PipeEnd { stage, storage: pipe.storage, bytes: pipe.bytes, direction, at })
        }
        _ => None,
    });
    ends.collect()
}

/// What several kernels may each list.
#[derive(Default)]
struct Shared<T> {
    it: T,
    is_reached: bool,
}

/// The ledger, as it is drawn up.
#[derive(Default)]
struct Books {
    cost: ModuleCost,
    total: Resources,
}

impl Books {
    fn enter(&mut self, identity: Option<String>, is_reached: bool, resources: Resources) {
        self.total = self.total.plus(resources);
        self.cost.ledger.push(Entry { identity, is_unreached: !is_reached, total: resources.into() });
    }
}

/// The code that no kernel reaches comes last, and has no name.
pub fn of_module<'k>(
    analysis: &Analysis,
    kernels: impl Iterator<Item = (&'k Summary, &'k Contribution)>,
) -> ModuleCost {
    let (module, mut books, mut reached) = (analysis.module, Books::default(), Vec::new());
    let mut globals = BTreeMap::<Id, Shared<Resources>>::new();
    let mut pipes = BTreeMap::<Id, Shared<Pipe>>::new();
    for (position, (summary, contribution)) in kernels.enumerate() {
        let is_reached = summary.name.is_some();
        if is_reached {
            books.enter(summary.name.clone(), true, contribution.own);
            books.cost.uncounted.extend(summary.cost.uncounted.iter().cloned());
            reached.push(summary);
        } else {
            add_unreached(&mut books, summary, contribution, &reached);
        }
        for (&variable, &resources) in &contribution.globals {
            let known = globals.entry(variable).or_default();
            known.is_reached |= is_reached;
            if resources.weight() > known.it.weight() {
                known.it = resources;
            }
        }
        for end in &contribution.pipe_ends {
            let known =
                pipes.entry(end.storage).or_insert_with(|| Shared { it: pipe(analysis, end), is_reached });
            add_end(module, &mut known.it, end, summary, position);
        }
    }
    for (variable, global) in globals {
        books.enter(identity(module, variable), global.is_reached, global.it);
    }
    for (storage, Shared { it: pipe, is_reached }) in pipes {
        let (m20k, mlab) = (pipe.m20k.unwrap_or(0), pipe.mlab.unwrap_or(0));
        books.enter(identity(module, storage), is_reached, Resources { m20k, mlab, ..Resources::NONE });
        books.cost.uncounted.extend(pipe.m20k.is_none().then(|| unsized_pipe(&pipe)));
        books.cost.pipes.push(pipe);
    }
    ModuleCost { total: books.total.into(), uncounted: distinct(books.cost.uncounted), ..books.cost }
}

/// Another object's kernel may call it. But the optimiser also leaves functions behind that it has inlined into
/// these kernels, and a link brings in a library's.
fn add_unreached(books: &mut Books, code: &Summary, contribution: &Contribution, kernels: &[&Summary]) {
    if kernels.is_empty() {
        books.cost.uncounted.extend(code.cost.uncounted.iter().cloned());
        return books.enter(None, false, contribution.own);
    } else if items(code).next().is_none() && code.cost.uncounted.is_empty() {
        return;
    }
    let in_kernels: FxHashSet<_> =
        kernels.iter().flat_map(|kernel| items(kernel)).map(Item::identity).collect();
    let globals: FxHashSet<_> = contribution.global_arrays.iter().collect();
    let is_users = |location: &Option<Location>| location.as_ref().is_some_and(|it| !it.is_in_library());
    let is_own = |item: &&Item| match item.kind {
        _ if in_kernels.contains(&item.identity()) => false,
        ItemKind::Memory | ItemKind::ShiftRegister | ItemKind::Registers => !globals.contains(&item.location),
        _ => is_users(&item.location),
    };
    books.enter(
        None,
        false,
        items(code).filter(is_own).map(|item| item.amounts).sum::<Resources>().rounded(),
    );
    books.cost.uncounted.extend(code.cost.uncounted.iter().filter(|gap| is_users(&gap.location)).cloned());
}

fn items(kernel: &Summary) -> impl Iterator<Item = &Item> {
    kernel.stages.iter().flat_map(|stage| &stage.cost.items)
}

/// `None` for a global that is private to its file.
fn identity(module: &Module, global: Id) -> Option<String> {
    let symbol = module.symbol(global)?;
    let is_private = symbol.starts_with(b"_ZL") || symbol.contains_str("_GLOBAL__N");
    (!is_private).then(|| symbol.to_str_lossy().into_owned())
}

fn pipe(analysis: &Analysis, &PipeEnd { storage, bytes, at, .. }: &PipeEnd) -> Pipe {
    let module = analysis.module;
    let (bits, depth) = (bytes.and_then(|bytes| bytes.checked_mul(8)), module.pipe_capacity(storage));
    let blocks = bits.zip(depth).map(|(bits, depth)| fifo::pipe(analysis.family, bits, depth));
    let (m20k, mlab) = blocks.map(|blocks| (blocks.m20k, blocks.mlab)).unzip();
    Pipe {
        name: module.pipe_name(storage),
        location: module.users_line(at),
        bits,
        depth,
        m20k,
        mlab,
        ..Pipe::default()
    }
}

fn add_end(module: &Module, pipe: &mut Pipe, end: &PipeEnd, kernel: &Summary, position: usize) {
    let writes = end.direction == Direction::Store;
    if writes && pipe.writers.is_empty() {
        pipe.location = module.users_line(end.at);
    }
    let Some(name) = &kernel.name else { return };
    let kernels = if writes { &mut pipe.writers } else { &mut pipe.readers };
    if kernels.last() != Some(name) {
        kernels.push(name.clone());
    }
    pipe.stages.push(PipeUser { kernel: position, stage: end.stage, writes });
}

fn unsized_pipe(pipe: &Pipe) -> Gap {
    let missing = if pipe.bits.is_none() { "width" } else { "depth" };
    Gap {
        name: Some(pipe.name.as_str().into()),
        location: pipe.location.clone(),
        reason: format!("the {missing} of this pipe is not in the module"),
        hides_ram: true,
        hides_dsp: false,
    }
}
