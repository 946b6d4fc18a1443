//! The tables that a design is read from, and each kernel's section of them.

use super::files::{Files, Kind, Table};
use super::ndjson::Nesting;
use super::node::{Node, block};
use crate::error::{Error, error};
use crate::escape::printable;
use crate::translate::diff::pairing::Pairing;
use rustc_hash::FxHashSet;

fn has_nodes(root: Node) -> bool {
    root.get("nodes").is_list()
}

const INFO: Kind = Kind {
    name: "info",
    script: "product_data.js",
    nesting: Nesting::ByParent,
    is_one: |root| root.get("rows").is_list() || has_nodes(root.get("compileInfo")),
};
const AREA: Kind = Kind {
    name: "area",
    script: "report_data.js",
    nesting: Nesting::ByParent,
    is_one: |root| root.get("columns").is_list() && root.get("total").is_list(),
};
const LOOPS: Kind = Kind {
    name: "loops",
    script: "report_data.js",
    nesting: Nesting::ByParent,
    is_one: |root| root.get("columns").at(1).as_str() == "Pipelined",
};
const MEMORIES: Kind =
    Kind { name: "new_lmv", script: "viewer_data.js", nesting: Nesting::ByIds, is_one: has_nodes };
const OLD_MEMORIES: Kind =
    Kind { name: "lmv", script: "report_data.js", nesting: Nesting::ByParent, is_one: has_nodes };
const BLOCKS: Kind =
    Kind { name: "loop_attr", script: "report_data.js", nesting: Nesting::ByIds, is_one: has_nodes };
const OLD_BLOCKS: Kind = Kind {
    name: "fmax_ii",
    script: "report_data.js",
    nesting: Nesting::Flat,
    is_one: |root| root.get("basicblocks").exists(),
};

/// What holds each slow loop back.
pub const BOTTLENECKS: Kind = Kind {
    name: "bottleneck",
    script: "viewer_data.js",
    nesting: Nesting::Flat,
    is_one: |root| root.get("bottlenecks").is_list() || has_nodes(root),
};
/// Which kernels each pipe joins.
pub const SYSTEM: Kind = Kind {
    name: "mav",
    script: "report_data.js",
    nesting: Nesting::ByParent,
    is_one: |root| root.children().next().is_some(),
};

/// Those that every design is read from.
pub struct Tables {
    info: Option<Table>,
    pub area: Table,
    loops: Table,
    memories: Option<Table>,
    /// Releases 17 and 18 have none.
    blocks: Option<Table>,
}

/// One kernel, in each table.
pub struct Sections<'t> {
    pub area: Node<'t>,
    pub loops: Node<'t>,
    pub memories: Node<'t>,
    pub blocks: Node<'t>,
}

impl Tables {
    /// Gives `passed_over` what is missing but can be done without.
    pub fn read(files: &mut Files, passed_over: &mut Vec<Error>) -> Result<Self, Error> {
        let (area, info, loops) = (files.table(&AREA)?, files.table(&INFO)?, files.table(&LOOPS)?);
        let memories = either(files, &MEMORIES, &OLD_MEMORIES)?;
        let blocks = either(files, &BLOCKS, &OLD_BLOCKS)?;
        let area = area.ok_or_else(|| files.missing(&AREA))?;
        let loops = loops.ok_or_else(|| files.missing(&LOOPS))?;
        for (table, kind) in
            [(&info, &INFO), (&memories, if blocks.is_some() { &MEMORIES } else { &OLD_MEMORIES })]
        {
            match table {
                Some(_) => {}
                // People often keep only the main script. Its table of area has each memory's geometry too.
                None if files.has_only_scripts() => passed_over.push(files.missing(kind)),
                None => return Err(files.missing(kind)),
            }
        }
        Ok(Self { info, area, loops, memories, blocks })
    }

    pub fn info(&self) -> Node<'_> {
        self.info.as_ref().map_or(Node::NONE, Table::root)
    }

    pub fn memories(&self) -> Node<'_> {
        self.memories.as_ref().map_or(Node::NONE, Table::root)
    }

    pub fn blocks(&self) -> Node<'_> {
        self.blocks.as_ref().map_or(Node::NONE, Table::root)
    }

    /// In the order of the table of area.
    pub fn kernels<'t>(&'t self) -> Result<Vec<Sections<'t>>, Error> {
        let kernels: Vec<_> = self.area.root().children().filter(|it| it.kind() == "function").collect();
        let of_table = |table: Option<&'t Table>, strangers| match table {
            Some(table) => sections(&kernels, table.root(), strangers).map_err(|it| self.foreign(table, it)),
            None => Ok(vec![Node::NONE; kernels.len()]),
        };
        let loops = of_table(Some(&self.loops), Strangers::Refused)?;
        let memories = of_table(self.memories.as_ref(), Strangers::Ignored)?;
        let blocks = of_table(self.blocks.as_ref(), Strangers::Ignored)?;
        let of_kernel =
            |(at, &area)| Sections { area, loops: loops[at], memories: memories[at], blocks: blocks[at] };
        Ok(kernels.iter().enumerate().map(of_kernel).collect())
    }

    fn foreign(&self, table: &Table, kernel: Node) -> Error {
        let (name, area) = (printable(kernel_name(kernel)), &self.area.origin);
        error!(
            Malformed,
            "its kernel `{name}` is not in {area}; one of them is cut short, or of another design"
        )
        .at(&table.origin)
    }

    /// The viewer's memories that are declared outside all kernels.
    pub fn outside_kernels(&self) -> Sections<'_> {
        let memories = self.memories().children().find(|it| it.name() == NO_KERNEL).unwrap_or(Node::NONE);
        Sections { area: Node::NONE, loops: Node::NONE, memories, blocks: Node::NONE }
    }

    /// Fails if a table ends before a loop that another has.
    pub fn ensure_whole(&self, kernel: &Sections) -> Result<(), Error> {
        let loops = kernel.blocks.descendants().filter(|it| it.kind() == "loop");
        let Some(last) = loops.last().and_then(|it| block(it.name())) else { return Ok(()) };
        let cut = if !kernel.area.children().any(|it| it.kind() == "basicblock") {
            &self.area
        } else if !kernel.loops.descendants().any(|it| block(it.name()) == Some(last)) {
            &self.loops
        } else {
            return Ok(());
        };
        let name = printable(kernel.area.name());
        Err(error!(Malformed, "{}: it is cut short: it lacks a loop of kernel `{name}`", cut.origin))
    }
}

fn either(files: &mut Files, newer: &Kind, older: &Kind) -> Result<Option<Table>, Error> {
    files.table(newer)?.map_or_else(|| files.table(older), |table| Ok(Some(table)))
}

/// What the viewer of memories lists as a kernel besides.
const NO_KERNEL: &str = "(Other)";

/// What becomes of kernels that the table of area lacks. A table that has only such is always refused.
#[derive(Clone, Copy, PartialEq)]
enum Strangers {
    Refused,
    Ignored,
}

/// The section of each kernel. Tables list kernels in different orders, and names may repeat, so namesakes
/// are told apart by their source lines. An error is a kernel that is refused.
fn sections<'t>(
    kernels: &[Node<'t>],
    table: Node<'t>,
    strangers: Strangers,
) -> Result<Vec<Node<'t>>, Node<'t>> {
    // The rows of the table of loops have no type.
    let is_section = |it: &Node| (it.is_kernel() || it.kind().is_empty()) && it.name() != NO_KERNEL;
    let listed: Vec<_> = table.children().filter(is_section).collect();
    let mut pairing = Pairing::new(&listed, kernels);
    pairing.by_unique(|&node| Some(kernel_name(node)));
    let lines = |&kernel: &Node<'t>| -> FxHashSet<_> {
        kernel.descendants().filter_map(|node| Some((kernel_name(kernel), node.place().line()?))).collect()
    };
    pairing.by_overlap(lines, |_, _| true);
    pairing.by(|&node| Some(kernel_name(node)), |_, _| false);
    // Release 2021 heads a kernel's blocks with its symbol, but names each block after the kernel.
    let of_block = |block: Node<'t>| Some(block.name().rsplit_once(".B")?.0);
    pairing.by(|&node| node.children().find_map(of_block), |_, _| false);

    let unpaired = pairing.unpaired().old;
    if let Some(&stranger) = unpaired.first()
        && (strangers == Strangers::Refused || unpaired.len() == listed.len())
    {
        return Err(listed[stranger]);
    }
    Ok(pairing.counterparts().iter().map(|at| at.map_or(Node::NONE, |at| listed[at])).collect())
}

fn kernel_name(kernel: Node<'_>) -> &str {
    let name = kernel.name();
    ["Kernel: ", "Component: ", "Task: "].iter().find_map(|title| name.strip_prefix(title)).unwrap_or(name)
}
