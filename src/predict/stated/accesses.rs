//! The loads and stores that the viewer of memories links to each memory's ports.

use super::node::{Line, Node};
use rustc_hash::{FxHashMap, FxHashSet};

pub struct Links<'t> {
    nodes: FxHashMap<i64, Node<'t>>,
    /// In either direction.
    neighbours: FxHashMap<i64, Vec<i64>>,
}

/// Those of one memory.
#[derive(Default)]
pub struct Accesses<'t> {
    pub lines: FxHashSet<Line<'t>>,
    /// `None` if no access is linked to it.
    pub can_stall: Option<bool>,
}

impl<'t> Links<'t> {
    pub fn of(viewer: Node<'t>) -> Self {
        let nodes = viewer.descendants().filter_map(|node| Some((node.get("id").id()?, node))).collect();
        let mut neighbours = FxHashMap::<_, Vec<_>>::default();
        for link in viewer.get("links").items() {
            if let (Some(from), Some(to)) = (link.get("from").id(), link.get("to").id()) {
                neighbours.entry(from).or_default().push(to);
                neighbours.entry(to).or_default().push(from);
            }
        }
        Self { nodes, neighbours }
    }

    /// Follows the links from its ports, through any arbiters. Each link is followed only once in all.
    pub fn take_accesses(&mut self, memory: Node<'t>) -> Accesses<'t> {
        let ports = memory.descendants().filter(|node| node.kind() == "port");
        let mut waiting: Vec<_> = ports.filter_map(|port| port.get("id").id()).collect();
        let mut accesses = Accesses::default();
        while let Some(id) = waiting.pop() {
            for id in self.neighbours.remove(&id).unwrap_or_default() {
                let Some(&node) = self.nodes.get(&id) else { continue };
                match node.kind() {
                    "inst" => {
                        accesses.lines.extend(node.get("debug").at(0).items().filter_map(Node::line));
                        let can_stall = node.entry("Stall-free").as_str() == "No";
                        accesses.can_stall = accesses.can_stall.max(Some(can_stall));
                    }
                    "port" => {}
                    // `SHARE` is a port that is used in turn, with no stall.
                    _ => {
                        accesses.can_stall = accesses.can_stall.max((node.name() == "ARB").then_some(true));
                        waiting.push(id);
                    }
                }
            }
        }
        accesses
    }
}
