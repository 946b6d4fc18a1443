//! A kernel's loops.

use super::causes::Suspects;
use super::node::{Node, block, leading_number};
use super::tables::Sections;
use crate::escape::printable;
use crate::predict::design::loops::Loop;
use rustc_hash::FxHashMap;

/// Of the details of a sentence, such as the variables of a dependence, no more are quoted.
const QUOTED_DETAILS: usize = 4;

pub struct Loops<'k, 't> {
    kernel: &'t str,
    /// By number.
    blocks: FxHashMap<&'t str, Node<'t>>,
    /// Those of all kernels, by name, in the releases that list them so.
    named_blocks: Node<'t>,
    suspects: &'k Suspects<'k, 't>,
    found: Vec<Loop>,
}

impl<'k, 't> Loops<'k, 't> {
    pub fn of(kernel: &Sections<'t>, all_blocks: Node<'t>, suspects: &'k Suspects<'k, 't>) -> Vec<Loop> {
        let mut loops = Self {
            kernel: kernel.area.name(),
            blocks: kernel.blocks.descendants().filter_map(|it| Some((block(it.name())?, it))).collect(),
            named_blocks: all_blocks.get("basicblocks"),
            suspects,
            found: Vec::new(),
        };
        loops.add_inside(kernel.loops, None);
        loops.found
    }

    /// Loops that were unrolled or fused away are rows too, and may hold others. `around` is the position of the
    /// innermost loop that was built.
    fn add_inside(&mut self, outer: Node<'t>, around: Option<usize>) {
        for row in outer.children() {
            let is_built = pipelined(row).is_some() || block(row.name()).is_some();
            if is_built && !is_invocation(row) {
                let depth = around.map_or(0, |around| self.found[around].depth + 1);
                self.found.push(Loop { depth, ..self.read(row) });
                self.add_inside(row, Some(self.found.len() - 1));
                continue;
            }
            if let Some(around) = around
                && matches!(row.name(), "Fused subloop" | "Coalesced loop")
            {
                self.found[around].fused_lines.extend(row.place().line().map(|line| line.number));
            }
            self.add_inside(row, around);
        }
    }

    fn read(&self, row: Node<'t>) -> Loop {
        let number = block(row.name()).unwrap_or_default();
        let block = self.blocks.get(number).copied().unwrap_or(Node::NONE);
        let named = self.named_blocks.get(&format!("{}.B{number}", self.kernel));
        let (pipelined, ii) = (pipelined(row), interval(row));
        let is_slow = ii > Some(1);
        let explanation = if is_slow || pipelined == Some(false) { explanation(row) } else { None };
        let blame = if is_slow { explanation.and_then(|it| self.suspects.blame(row, it)) } else { None };
        Loop {
            location: row.place().location().or_else(|| block.place().location()),
            pipelined,
            ii,
            cause: blame.as_ref().map(|blame| blame.cause),
            variable: blame.and_then(|blame| blame.variable).map(Into::into),
            reason: explanation.map(quoted),
            latency: block.get("lt").number().or(named.get("latency").number()),
            ..Loop::default()
        }
    }
}

/// The detail that says why a loop is slow. Others speak of the clock, or of a serial region.
fn explanation(row: Node<'_>) -> Option<Node<'_>> {
    let saying = |words| row.details().find(|detail| detail.text().contains(words));
    let is_cause = |text: &str| !text.trim().is_empty() && !text.starts_with("Serial exe");
    let brief = || row.details().find(|detail| detail.kind() == "brief" && is_cause(detail.text()));
    ["User-constrained II", "with smaller II", "not pipelined due to"]
        .into_iter()
        .find_map(saying)
        .or_else(brief)
}

/// A component's calls overlap like iterations, and are listed as a loop.
fn is_invocation(row: Node) -> bool {
    row.place().get("filename").as_str() == "Component invocation"
}

fn pipelined(row: Node) -> Option<bool> {
    match row.get("data").at(0).as_str() {
        // Work-items fill such a loop. Release 18.1 may say "Yes" all the same, with any number for its interval.
        "Yes" if row.details().any(|it| it.text().starts_with("Thread capacity")) => Some(false),
        "Yes" => Some(true),
        "No" => Some(false),
        _ => None,
    }
}

/// `~2` may stall, and `>=1` waits for inner loops.
pub fn interval(row: Node) -> Option<u64> {
    if pipelined(row) != Some(true) {
        return None;
    }
    let stated = row.get("data").at(1);
    stated.number().or_else(|| leading_number(stated.as_str().trim_start_matches(['~', '>', '='])))
}

/// `… due to memory dependency: From: Load Operation (a.cpp:39), To: Store Operation (a.cpp:48)`.
fn quoted(sentence: Node) -> String {
    let with_line = |detail: Node| {
        let words = detail.text().split(" (%L").next().unwrap_or_default();
        match detail.linked_place().line() {
            Some(line) => format!("{words} ({}:{})", line.file, line.number),
            None => words.to_owned(),
        }
    };
    let details: Vec<_> = sentence.details().take(QUOTED_DETAILS).map(with_line).collect();
    let text = format!("the back end states: {} {}", with_line(sentence), details.join(", "));
    printable(text.trim_end().trim_end_matches(['.', ':'])).into_owned()
}
