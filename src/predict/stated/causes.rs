//! What the back end blames for an initiation interval above 1.
//!
//! The table of loops says only "memory dependency". Whether that memory is on the chip follows from the
//! variable in the table of bottlenecks, or else from the lines of the load and the store.

use super::memories::Accessed;
use super::node::{Line, Node, block};
use crate::predict::design::loops::Cause;
use rustc_hash::{FxHashMap, FxHashSet};

/// What the table of bottlenecks calls any memory off the chip.
const OFF_CHIP: &str = "Global variable";

/// Memories that are tried for one line.
const SUSPECTS: usize = 64;

/// The variables that raise a loop's II, by its kernel and the number of its block.
pub type Bottlenecks<'t> = FxHashMap<(&'t str, &'t str), Vec<&'t str>>;

pub fn bottlenecks(table: Node<'_>) -> Bottlenecks<'_> {
    let mut all = Bottlenecks::default();
    for entry in table.children().filter(|entry| entry.kind().contains("II")) {
        let is_memory = entry.get("brief").as_str().contains("Memory");
        if is_memory && let Some(key) = entry.get("loop").as_str().rsplit_once(".B") {
            all.entry(key).or_default().push(entry.name());
        }
    }
    all
}

pub struct Blame<'k> {
    pub cause: Cause,
    pub variable: Option<&'k str>,
}

/// One kernel's memories on the chip.
pub struct Suspects<'k, 't> {
    kernel: &'t str,
    bottlenecks: &'k Bottlenecks<'t>,
    has_memories: bool,
    names: FxHashSet<&'k str>,
    by_line: FxHashMap<Line<'t>, Vec<&'k Accessed<'t>>>,
}

impl<'k, 't> Suspects<'k, 't> {
    pub fn new(kernel: &'t str, memories: &'k [Accessed<'t>], bottlenecks: &'k Bottlenecks<'t>) -> Self {
        let mut by_line = FxHashMap::<_, Vec<_>>::default();
        for memory in memories {
            memory.lines.iter().for_each(|&line| by_line.entry(line).or_default().push(memory));
        }
        let names = memories.iter().filter_map(|accessed| accessed.memory.name()).collect();
        Self { kernel, bottlenecks, has_memories: !memories.is_empty(), names, by_line }
    }

    pub fn blame(&self, row: Node<'t>, explanation: Node<'t>) -> Option<Blame<'k>> {
        let said = explanation.text().to_ascii_lowercase();
        let without_variable = |cause| Some(Blame { cause, variable: None });
        if said.contains("memory dependency") {
            self.named(row).or_else(|| self.by_lines(explanation))
        } else if said.contains("exit condition") || is_through_exit(row) {
            without_variable(Cause::Exit)
        } else if said.contains("data dependency") {
            let names = explanation.details().filter_map(|it| it.text().split(" (%L").next());
            let variable = names.into_iter().find(|name| !name.is_empty() && !name.starts_with("Unknown"));
            Some(Blame { cause: Cause::Data, variable })
        } else if said.contains("user") {
            without_variable(Cause::User)
        } else {
            None
        }
    }

    /// Kernels that share a name share their entries, so a variable counts only if this one has it.
    fn named(&self, row: Node<'t>) -> Option<Blame<'k>> {
        let variables = self.bottlenecks.get(&(self.kernel, block(row.name())?))?;
        let mut variables = variables.iter().copied().take(SUSPECTS);
        if variables.clone().any(|name| name == OFF_CHIP) {
            return Some(Blame { cause: Cause::OffChipMemory, variable: None });
        }
        let variable = variables.find(|name| self.names.contains(name))?;
        Some(Blame { cause: Cause::OnChipMemory, variable: Some(variable) })
    }

    /// `None` if it may be a memory whose accesses the report does not list.
    fn by_lines(&self, explanation: Node<'t>) -> Option<Blame<'k>> {
        let lines: Vec<_> = explanation.details().filter_map(|it| it.linked_place().line()).collect();
        let suspects = lines.first().and_then(|line| self.by_line.get(line)).into_iter().flatten();
        match suspects.take(SUSPECTS).find(|it| lines.iter().all(|line| it.lines.contains(line))) {
            Some(accessed) => Some(Blame { cause: Cause::OnChipMemory, variable: accessed.memory.name() }),
            None if self.has_memories && (lines.is_empty() || self.by_line.is_empty()) => None,
            None => Some(Blame { cause: Cause::OffChipMemory, variable: None }),
        }
    }
}

/// An exit that tests a loaded value is stated as a data dependency. But no variable is named, and the path goes
/// through a comparison on the loop's own line.
fn is_through_exit(row: Node) -> bool {
    let paths = row.details().filter(|it| it.text().contains("feedback path"));
    // A long path has its steps under a further sentence.
    let mut steps = paths.flat_map(Node::details).flat_map(|step| step.details().chain([step]));
    let is_exit_test = |step: Node| {
        step.text().contains("Compare")
            && step.linked_place().line().is_some_and(|it| Some(it) == row.place().line())
    };
    !row.details().any(|it| it.text().contains("failed to schedule")) && steps.any(is_exit_test)
}
