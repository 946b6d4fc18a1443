//! A graph as text, for tests and for whoever works on an analysis. It is no stable format.

use super::access::{Access, Direction, WHOLE_KERNEL};
use super::loops::{LoopId, Trips};
use super::node::{NodeId, Nodes, Numeric, Opcode, Operation, Target};
use super::{Graph, Pipe};
use crate::translate::source::Module;
use crate::translate::words::Id;
use rustc_hash::FxHashMap;
use std::fmt::{self, Display, Formatter};

/// Shows the live nodes, numbered anew, inside the rolled loops that hold them.
pub struct Dump<'a> {
    graph: &'a Graph,
    module: &'a Module<'a>,
    /// For each node, its number if it is live.
    numbers: Vec<Option<usize>>,
    accesses: FxHashMap<NodeId, &'a Access>,
}

impl<'a> Dump<'a> {
    pub fn new(graph: &'a Graph, module: &'a Module<'a>) -> Self {
        let exits = graph.loops.iter().flat_map(|each| &each.exits);
        let live = graph.nodes.live(exits.chain(&graph.selectors).copied());
        let mut free = 0..;
        let numbers = live.into_iter().map(|is_live| if is_live { free.next() } else { None }).collect();
        let on_chip = graph.instances.iter().flat_map(|instance| &instance.accesses);
        let off_chip = graph.buffers.iter().flat_map(|buffer| &buffer.accesses);
        Self { graph, module, numbers, accesses: on_chip.chain(off_chip).map(|it| (it.node, it)).collect() }
    }

    fn names(&self, nodes: &[NodeId]) -> String {
        let name = |node: &NodeId| match node.position().and_then(|position| self.numbers[position]) {
            Some(number) => format!("%{number}"),
            None => "const".to_owned(),
        };
        nodes.iter().map(name).collect::<Vec<_>>().join(", ")
    }

    fn variable(&self, id: Id) -> String {
        self.module.variable_name(id).map_or_else(|| "unnamed".to_owned(), String::from)
    }

    fn loop_head(&self, id: LoopId) -> String {
        let it = &self.graph.loops[id as usize];
        let trips = match it.trips {
            Trips::Unknown => "unknown trips".to_owned(),
            Trips::Constant(count) => format!("{count} trips"),
            Trips::Varying { total, outermost } => format!("{total} trips in a run of loop {outermost}"),
        };
        let copies = match it.copies {
            Some(copies @ 2..) => format!(", {copies} at a time"),
            _ => String::new(),
        };
        let exits = if it.exits.is_empty() { "nothing".to_owned() } else { self.names(&it.exits) };
        format!("loop {id}: {trips}{copies}, ended by {exits}")
    }

    fn target(&self, target: Target) -> String {
        match target {
            Target::Memory(memory) => self.variable(self.graph.instances[memory as usize].variable),
            Target::Buffer(buffer) => {
                let buffer = &self.graph.buffers[buffer as usize];
                let member = if buffer.offset == 0 { String::new() } else { format!(".{}", buffer.offset) };
                format!("off-chip {}{member}", self.variable(buffer.parameter))
            }
            Target::Pipe(number) => {
                let Pipe { storage, bytes } = self.graph.pipes[number as usize];
                let size = bytes.map(|bytes| format!(" of {bytes} bytes"));
                format!("pipe #{}{}", storage.0, size.unwrap_or_default())
            }
            Target::Unknown => "anything".to_owned(),
        }
    }

    /// `[4 + 16 each 0 + ? each 1]`: the constant, and the step in each loop that moves it.
    fn address(&self, access: &Access, open: &[LoopId]) -> String {
        let step = |&id: &LoopId| match self.graph.step(access, id) {
            Some(0) => String::new(),
            Some(step) => format!(" + {step} each {id}"),
            None => format!(" + ? each {id}"),
        };
        let has_offset = access.address.terms.iter().any(|it| !self.graph.variables.contains_key(&it.symbol));
        let offset = if has_offset { " + ?" } else { "" };
        format!("[{}{offset}{}]", access.address.constant, open.iter().map(step).collect::<String>())
    }

    fn node(&self, id: NodeId, open: &[LoopId]) -> String {
        let node = &self.graph.nodes[id];
        let operation = match node.operation {
            Operation::Input => "input".to_owned(),
            Operation::Compute(Opcode::Core(op), numeric) => format!("{op:?} {numeric}"),
            Operation::Compute(Opcode::OpenCl(op), numeric) => format!("{op:?} {numeric}"),
            Operation::Address => "address".to_owned(),
            Operation::Select(bits) => format!("select {bits} bits"),
            Operation::Merge => "merge".to_owned(),
            Operation::Task(direction, stage) => {
                let verb = if direction == Direction::Load { "wait for" } else { "start" };
                stage.map_or_else(|| format!("{verb} a stage"), |stage| format!("{verb} stage {stage}"))
            }
            Operation::Effect => "effect".to_owned(),
            Operation::Carried(_) => "carried".to_owned(),
            Operation::Access(direction, target) => {
                let verb = if direction == Direction::Load { "load" } else { "store" };
                let address = self.accesses.get(&id).map(|access| self.address(access, open));
                format!("{verb} {}{}", self.target(target), address.unwrap_or_default())
            }
            Operation::Unknown => "unknown".to_owned(),
        };
        let mut text =
            format!("{} = {operation} {}", self.names(&[id]), self.names(self.graph.nodes.inputs(id)));
        let (arm, is_access) = (node.position.arm, matches!(node.operation, Operation::Access(..)));
        if is_access && arm != WHOLE_KERNEL {
            text += &format!("; arm {arm} of {}", self.names(&[self.graph.selectors[arm as usize]]));
        }
        if let (true, Some(location)) = (is_access, self.module.line_of(node.position.at)) {
            text += &format!("; line {}", location.line());
        }
        text.trim_end().to_owned()
    }
}

impl Display for Dump<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let graph = self.graph;
        let mut rolled = (0..).zip(&graph.loops).filter(|(_, it)| it.copies.is_some()).peekable();
        for (number, stage) in graph.stages.iter().enumerate() {
            let function = &self.module.functions()[stage.function];
            match (stage.object, self.module.function_name(function)) {
                (Some(object), Some(name)) => writeln!(f, "stage {}: {}", self.variable(object), &**name)?,
                _ => writeln!(f, "stage {number}")?,
            }
            let mut open = Vec::<LoopId>::new();
            for node in Nodes::between(&stage.nodes) {
                open.retain(|&id| graph.loops[id as usize].nodes.contains(&node));
                while let Some((id, _)) = rolled.next_if(|(_, it)| it.nodes.start <= node) {
                    writeln!(f, "{}{}", "  ".repeat(open.len() + 1), self.loop_head(id))?;
                    open.extend(graph.loops[id as usize].nodes.contains(&node).then_some(id));
                }
                if node.position().is_some_and(|position| self.numbers[position].is_some()) {
                    writeln!(f, "{}{}", "  ".repeat(open.len() + 1), self.node(node, &open))?;
                }
            }
        }
        Ok(())
    }
}

impl Display for Numeric {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", if self.is_float { 'f' } else { 'i' }, self.bits)?;
        if self.components > 1 { write!(f, "x{}", self.components) } else { Ok(()) }
    }
}
