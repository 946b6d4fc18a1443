//! The figures in the table of area.

use super::node::Node;
use crate::predict::design::cost::Total;

/// Where each figure is in a row. Release 17 counts no MLABs.
#[derive(Clone, Copy)]
pub struct Columns {
    m20k: Option<usize>,
    mlab: Option<usize>,
    dsp: Option<usize>,
}

impl Columns {
    pub fn of(area: Node) -> Self {
        // The first column holds the name.
        let position = |name| area.get("columns").items().skip(1).position(|it| it.as_str().trim() == name);
        Self { m20k: position("RAMs"), mlab: position("MLABs"), dsp: position("DSPs") }
    }

    pub fn total(self, row: Node) -> Total {
        let figure = |column: Option<usize>| row.at(column?).number();
        Total { m20k: figure(self.m20k), mlab: figure(self.mlab), dsp: figure(self.dsp), register_bits: None }
    }

    /// What the board takes, if there is one.
    pub fn board(self, area: Node) -> Option<Total> {
        let board = area
            .children()
            .flat_map(|it| it.children().chain([it]))
            .find(|it| it.kind() == "resource" && it.name().eq_ignore_ascii_case("Board interface"))?;
        Some(self.total(board.get("data")))
    }
}

/// `taps` of `fir.cpp:12 (taps)`, and `Samples` of `Pipe (Samples)`.
pub fn variable(entry: Node<'_>) -> &str {
    let name = entry.name();
    name.strip_suffix(')').and_then(|open| open.split_once(" (")).map_or(name, |(_, variable)| variable)
}
