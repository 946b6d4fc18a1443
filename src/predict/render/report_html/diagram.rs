//! Places a module's stages and pipes for the page to draw. `dagre` does the layout; no name comes near it.

use crate::limits::report::{DIAGRAM_ARROWS, DIAGRAM_BOXES};
use crate::predict::design::Report;
use crate::predict::design::cost::Pipe;
use dagre::graph::{Graph, GraphOptions};
use dagre::layout::types::LabelPos;
use dagre::{EdgeLabel, LayoutOptions, NodeLabel};
use rustc_hash::FxHashMap;
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};

/// Widths and heights, in pixels.
const STAGE_SIZE: [f64; 2] = [184.0, 38.0];
const OUTSIDE_SIZE: [f64; 2] = [60.0, 18.0];
const LABEL_SIZE: [f64; 2] = [124.0, 14.0];

#[derive(Serialize)]
#[serde(tag = "state", rename_all = "kebab-case")]
pub enum Diagram {
    /// No kernel has a pipe or a task.
    Empty,
    TooLarge {
        most_boxes: usize,
        most_arrows: usize,
    },
    Drawn {
        boxes: Vec<Placed<Node>>,
        frames: Vec<Placed<Frame>>,
        arrows: Vec<Placed<Arrow>>,
    },
}

/// Kernels and stages go by their positions in the report.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Node {
    kernel: usize,
    stage: usize,
    role: Role,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
enum Role {
    Stage,
    /// The host or another module, where it writes to that stage.
    Source,
    /// The same, where it reads from it.
    Sink,
}

/// It surrounds a kernel and its tasks.
#[derive(Serialize)]
pub struct Frame {
    kernel: usize,
}

/// All the pipes from one box to another. Its place is that of its label.
#[derive(Serialize)]
pub struct Arrow {
    pipes: Vec<usize>,
    points: Vec<[i32; 2]>,
}

#[derive(Serialize)]
pub struct Placed<T> {
    #[serde(flatten)]
    it: T,
    /// Of its centre.
    x: i32,
    y: i32,
    width: i32,
    height: i32,
}

impl<T> Placed<T> {
    fn new(it: T, [x, y]: [Option<f64>; 2], [width, height]: [f64; 2]) -> Option<Self> {
        Some(Self { it, x: x? as i32, y: y? as i32, width: width as i32, height: height as i32 })
    }
}

impl Diagram {
    pub fn of(report: &Report) -> Self {
        match Network::of(report) {
            Some(network) if network.nodes.is_empty() => Self::Empty,
            Some(network) => network.laid_out(),
            None => Self::TooLarge { most_boxes: DIAGRAM_BOXES, most_arrows: DIAGRAM_ARROWS },
        }
    }
}

#[derive(Default)]
struct Network {
    nodes: BTreeSet<Node>,
    /// The kernels that have tasks.
    framed: BTreeSet<usize>,
    pipes: BTreeMap<(Node, Node), Vec<usize>>,
}

impl Network {
    /// `None` past a limit.
    fn of(report: &Report) -> Option<Self> {
        let (mut network, kernels) = (Self::default(), report.kernels.iter().enumerate());
        for (kernel, it) in kernels.clone().filter(|(_, it)| it.summary.stages.len() > 1) {
            network.framed.insert(kernel);
            network.nodes.extend((0..it.summary.stages.len()).map(|stage| Node::stage(kernel, stage)));
        }
        let positions = kernels.map(|(position, kernel)| (kernel.name(), position)).collect();
        for (position, pipe) in report.overview.cost.pipes.iter().enumerate() {
            let [writers, readers] = [true, false].map(|writes| users(pipe, writes, &positions));
            for &from in &writers {
                if readers.is_empty() {
                    network.join(from, Node { role: Role::Sink, ..from }, position)?;
                }
                readers.iter().try_for_each(|&to| network.join(from, to, position))?;
            }
            if writers.is_empty() {
                readers
                    .iter()
                    .try_for_each(|&to| network.join(Node { role: Role::Source, ..to }, to, position))?;
            }
        }
        (network.nodes.len() <= DIAGRAM_BOXES).then_some(network)
    }

    /// `None` once there are too many arrows.
    fn join(&mut self, from: Node, to: Node, pipe: usize) -> Option<()> {
        self.nodes.extend([from, to]);
        self.pipes.entry((from, to)).or_default().push(pipe);
        (self.pipes.len() <= DIAGRAM_ARROWS).then_some(())
    }

    fn graph(&self) -> Graph<NodeLabel, EdgeLabel> {
        let mut graph =
            Graph::with_options(GraphOptions { directed: true, multigraph: true, compound: true });
        for &kernel in &self.framed {
            graph.set_node(kernel.to_string(), Some(NodeLabel::default()));
        }
        for node in &self.nodes {
            let [width, height] = if node.role == Role::Stage { STAGE_SIZE } else { OUTSIDE_SIZE };
            graph.set_node(node.key(), Some(NodeLabel { width, height, ..NodeLabel::default() }));
            if node.role == Role::Stage && self.framed.contains(&node.kernel) {
                graph.set_parent(&node.key(), Some(&node.kernel.to_string()));
            }
        }
        for (from, to) in self.pipes.keys() {
            let [width, height] = LABEL_SIZE;
            let label = EdgeLabel { width, height, labelpos: LabelPos::Center, ..EdgeLabel::default() };
            graph.set_edge(from.key(), to.key(), Some(label), None);
        }
        graph
    }

    fn laid_out(self) -> Diagram {
        let mut graph = self.graph();
        let spacing =
            LayoutOptions { nodesep: 14.0, edgesep: 10.0, ranksep: 24.0, ..LayoutOptions::default() };
        dagre::layout(&mut graph, Some(spacing));
        let boxes = self.nodes.iter().filter_map(|node| placed(*node, graph.node(&node.key())?));
        let frames = self
            .framed
            .iter()
            .filter_map(|&kernel| placed(Frame { kernel }, graph.node(&kernel.to_string())?));
        let arrows = self.pipes.into_iter().filter_map(|((from, to), pipes)| {
            let edge = graph.edge(&from.key(), &to.key(), None)?;
            let points = edge.points.iter().map(|point| [point.x as i32, point.y as i32]).collect();
            Placed::new(Arrow { pipes, points }, [edge.x, edge.y], LABEL_SIZE)
        });
        Diagram::Drawn { boxes: boxes.collect(), frames: frames.collect(), arrows: arrows.collect() }
    }
}

fn placed<T>(it: T, node: &NodeLabel) -> Option<Placed<T>> {
    Placed::new(it, [node.x, node.y], [node.width, node.height])
}

/// The stages that write to a pipe, or that read from it. A stated report names only their kernels.
fn users(pipe: &Pipe, writes: bool, kernels: &FxHashMap<&str, usize>) -> Vec<Node> {
    if pipe.stages.is_empty() {
        let names = if writes { &pipe.writers } else { &pipe.readers };
        return names.iter().filter_map(|name| Some(Node::stage(*kernels.get(name.as_str())?, 0))).collect();
    }
    let users = pipe.stages.iter().filter(|user| user.writes == writes);
    users.map(|user| Node::stage(user.kernel, user.stage)).collect()
}

impl Node {
    fn stage(kernel: usize, stage: usize) -> Self {
        Self { kernel, stage, role: Role::Stage }
    }

    fn key(self) -> String {
        format!("{}.{}.{}", self.kernel, self.stage, self.role as u8)
    }
}
