//! The FIFOs in which values wait while the pipeline does. The back end's report calls them state and cluster logic.
//!
//! In `y[i] = x[index[i]] + i`, the load of `x` starts only when that of `index` has come back, and the store after
//! both. So the loop has two waits, and its own control and the address of `y[i]` have to last through them.
//!
//! Arithmetic cannot stall. So its results leave through a FIFO that can take all that are under way.

use super::units::Role;
use super::{Area, Hardware, Survey};
use crate::predict::banking::habits::Habits;
use crate::predict::device::latency::{Latencies, STALL_FREE};
use crate::predict::device::resources::Resources;
use crate::predict::device::units::Language;
use crate::predict::graph::access::Direction;
use crate::predict::graph::node::{NodeId, Nodes, Numeric, Opcode, Operation, Target};
use spirv::{Op, OpenclStd100Op as ClOp};

/// The iterations that are under way during a wait, at most.
const DEPTH: u64 = 512;

/// The blocks for what lasts through any wait: whether an iteration is valid, and whether it is the last.
pub const CONTROL_BLOCKS: u64 = 2;

/// The blocks for the counter and the tests of one loop, while they go beside a divider and then out of it.
const BLOCKS_BESIDE_DIVIDER: u64 = 5;

/// The FIFO after arithmetic of up to this many cycles fits MLABs, with its slack. Hyperflex needs more slack
/// than they hold.
const CYCLES_IN_MLABS: u64 = 20;

/// A longer copy is a loop that moves this many bytes at a time.
const WIDEST_VALUE: u64 = 1024;

/// The body of one rolled loop, or the code of a work-item outside any.
#[derive(Clone, Default)]
struct Pipeline {
    /// Where it is said to be.
    first: Option<NodeId>,
    /// That of the last result so far.
    latest: Ready,
    /// The blocks for the values that are ready before a wait and used after it.
    held: u64,
    /// The most cycles of arithmetic between two waits.
    cycles: u64,
    /// What it writes to pipes and off the chip after arithmetic that is too long for MLABs.
    output_bits: u64,
    /// How many loops go beside a divider whose result a wait needs.
    loops_beside_divider: u64,
}

/// When the result of a node is ready, within its own pipeline.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Ready {
    waits: u32,
    /// Since the last of them.
    cycles: u32,
}

struct Walk<'a> {
    survey: &'a Survey<'a>,
    /// For each node, what its access off the chip moves.
    bytes: Vec<u16>,
    roles: &'a [Role],
    ready: Vec<Ready>,
    is_held: Vec<bool>,
    /// Whether it comes from a divider in its own pipeline, with no wait between.
    is_divided: Vec<bool>,
}

pub fn add(survey: &Survey, roles: &[Role], area: &mut Area) {
    let (graph, family) = (survey.graph, survey.kernel.family);
    let mut walk = Walk::new(survey, roles);
    // One for each loop, and then for each stage.
    let mut pipelines = vec![Pipeline::default(); graph.loops.len() + graph.stages.len()];
    for (stage, it) in graph.stages.iter().enumerate() {
        for node in Nodes::between(&it.nodes).filter(|&node| survey.liveness.needs(node)) {
            match survey.loop_of(node) {
                Some(around) => walk.visit(node, &mut pipelines[around as usize]),
                None if !graph.is_single_task => walk.visit(node, &mut pipelines[graph.loops.len() + stage]),
                None => {}
            }
        }
    }
    for Pipeline { first, latest, held, cycles, output_bits, loops_beside_divider } in pipelines {
        let held = if survey.platform.is_standard_edition() { 0 } else { held };
        let waiting = if latest.waits > 0 { CONTROL_BLOCKS * u64::from(latest.waits) + held } else { 0 };
        let control = if cycles > CYCLES_IN_MLABS { CONTROL_BLOCKS } else { 0 };
        let dividing = if survey.platform.language == Language::Sycl {
            BLOCKS_BESIDE_DIVIDER * loops_beside_divider
        } else {
            0
        };
        let blocks =
            (waiting + control + dividing).saturating_add(Habits::of(family).block.count(output_bits, DEPTH));
        if blocks > 0
            && let Some(first) = first
        {
            area.pieces.push(survey.piece(Hardware::Buffers, first, 1, Resources::m20ks(blocks)));
        }
    }
}

impl<'a> Walk<'a> {
    fn new(survey: &'a Survey<'a>, roles: &'a [Role]) -> Self {
        let count = survey.graph.nodes.len();
        let mut bytes = vec![0; count];
        for access in survey.graph.buffers.iter().flat_map(|buffer| &buffer.accesses) {
            if let Some((position, size)) = access.node.position().zip(access.size) {
                bytes[position] = size.min(WIDEST_VALUE) as u16;
            }
        }
        Self {
            survey,
            bytes,
            roles,
            ready: vec![Ready::default(); count],
            is_held: vec![false; count],
            is_divided: vec![false; count],
        }
    }

    fn visit(&mut self, node: NodeId, pipeline: &mut Pipeline) {
        let (survey, graph, family) = (self.survey, self.survey.graph, self.survey.kernel.family);
        let (Some(position), operation) = (node.position(), graph.nodes[node].operation) else { return };
        let (around, is_slow) = (survey.loop_of(node), self.roles[position].is_slow);
        if around.is_some() || matches!(operation, Operation::Access(..)) {
            pipeline.first.get_or_insert(node);
        }
        // An access also waits for the condition that it is under.
        let condition = is_slow.then(|| graph.selectors[graph.nodes[node].position.arm as usize]);
        let inputs = || survey.operands(node).chain(condition).filter(|&input| input < node);
        let own = || inputs().filter(|&input| survey.loop_of(input) == around);
        let start = own().map(|input| self.ready_of(input)).max().unwrap_or_default();
        let is_divided = own().any(|input| input.position().is_some_and(|it| self.is_divided[it]));
        self.is_divided[position] = !is_slow && (is_divided || self.is_divider(node));
        if is_slow && is_divided {
            pipeline.loops_beside_divider = around.map_or(0, |inner| graph.nest(inner).count() as u64);
        }
        if start.waits > 0 || !graph.is_single_task {
            inputs().for_each(|input| pipeline.held += self.hold(input, node, start));
        }
        let ready =
            if is_slow { Ready { waits: start.waits + 1, cycles: 0 } } else { self.after(node, start) };
        let before = pipeline.latest;
        self.ready[position] = ready;
        pipeline.latest = pipeline.latest.max(ready);
        pipeline.cycles = pipeline.cycles.max(ready.cycles.into());

        let is_output =
            matches!(operation, Operation::Access(Direction::Store, Target::Buffer(_) | Target::Pipe(_)));
        let cycles_in_mlabs = if family.is_hyperflex() { 0 } else { CYCLES_IN_MLABS };
        if is_output && u64::from(before.cycles) > cycles_in_mlabs {
            pipeline.output_bits = pipeline.output_bits.saturating_add(self.bits(node));
        }
    }

    fn is_divider(&self, node: NodeId) -> bool {
        use Op::{SDiv, SMod, SRem, UDiv, UMod};
        let operation = self.survey.graph.nodes[node].operation;
        matches!(operation, Operation::Compute(Opcode::Core(SDiv | UDiv | SRem | SMod | UMod), _))
            && self.survey.operands(node).nth(1) != Some(NodeId::CONSTANT)
    }

    fn ready_of(&self, node: NodeId) -> Ready {
        node.position().map(|position| self.ready[position]).unwrap_or_default()
    }

    /// The blocks that keep `input` for its `user`, unless an earlier user has paid for them.
    fn hold(&mut self, input: NodeId, user: NodeId, start: Ready) -> u64 {
        let (survey, Some(position)) = (self.survey, input.position()) else { return 0 };
        let (operation, waits) = (survey.graph.nodes[input].operation, self.ready[position].waits);
        let needs_address = user.position().is_some_and(|user| self.roles[user].is_first);
        let has_to_wait = if operation == Operation::Address && !needs_address {
            false
        } else if survey.loop_of(input) != survey.loop_of(user) {
            // It stands still in a single task's loop, but each work-item brings its own.
            !survey.graph.is_single_task && operation != Operation::Input && survey.loop_of(user).is_some()
        } else if waits == 0 && survey.graph.is_single_task {
            // Any other value that needs no load is computed from the counter, as late as it is needed.
            start.waits > 0 && operation == Operation::Address
        } else {
            waits < start.waits && operation != Operation::Input
        };
        if has_to_wait && !std::mem::replace(&mut self.is_held[position], true) {
            Habits::of(survey.kernel.family).block.count(self.bits(input), DEPTH)
        } else {
            0
        }
    }

    /// When a node that does not stall is done.
    fn after(&self, node: NodeId, start: Ready) -> Ready {
        let (survey, latencies) = (self.survey, Latencies::of(self.survey.kernel.family));
        let cycles = u64::from(start.cycles);
        let cycles = match survey.graph.nodes[node].operation {
            // The sums of floats are balanced into a tree.
            Operation::Compute(Opcode::Core(Op::FAdd | Op::FSub), Numeric { bits: ..=32, .. }) => {
                cycles.max(latencies.single.add)
            }
            Operation::Compute(Opcode::OpenCl(ClOp::mad | ClOp::fma), Numeric { bits: ..=32, .. }) => {
                cycles.max(latencies.single.multiply + latencies.single.add)
            }
            Operation::Compute(opcode, numeric) => {
                let is_by_constant = || survey.operands(node).nth(1) == Some(NodeId::CONSTANT);
                cycles + latency(latencies, opcode, numeric, is_by_constant)
            }
            Operation::Access(Direction::Load, _)
                if node.position().is_some_and(|it| survey.cells.is_in_ram[it]) =>
            {
                cycles + STALL_FREE.load
            }
            _ => cycles,
        };
        Ready { cycles: cycles.try_into().unwrap_or(u32::MAX), ..start }
    }

    /// Those of a node's result, or of what it stores.
    fn bits(&self, node: NodeId) -> u64 {
        let graph = self.survey.graph;
        let bytes = match graph.nodes[node].operation {
            Operation::Compute(_, numeric) => return u64::from(numeric.bits) * u64::from(numeric.components),
            Operation::Select(bits) => return bits.into(),
            Operation::Address => Some(8),
            Operation::Access(_, Target::Pipe(pipe)) => graph.pipes[pipe as usize].bytes,
            _ => node.position().map(|it| self.bytes[it].into()).filter(|&bytes| bytes > 0),
        };
        8 * bytes.unwrap_or(4).min(WIDEST_VALUE)
    }
}

/// Only that of DSP blocks counts. Logic is short beside them.
fn latency(
    latencies: &Latencies,
    opcode: Opcode,
    numeric: Numeric,
    is_by_constant: impl Fn() -> bool,
) -> u64 {
    let float = if numeric.bits > 32 { &latencies.double } else { &latencies.single };
    match opcode {
        Opcode::Core(Op::IMul | Op::SDiv | Op::UDiv) if is_by_constant() => 0,
        Opcode::Core(Op::IMul) => latencies.multiply,
        Opcode::Core(Op::SDiv | Op::UDiv) => numeric.bits.into(),
        Opcode::Core(Op::FAdd | Op::FSub) => float.add,
        Opcode::Core(Op::FMul | Op::VectorTimesScalar | Op::Dot) | Opcode::OpenCl(ClOp::mad | ClOp::fma) => {
            float.multiply
        }
        Opcode::Core(Op::FDiv) | Opcode::OpenCl(ClOp::sqrt | ClOp::rsqrt) => float.divide,
        Opcode::OpenCl(ClOp::exp | ClOp::log | ClOp::pow | ClOp::sin | ClOp::cos) => float.function,
        _ => 0,
    }
}
