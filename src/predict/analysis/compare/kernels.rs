//! Pairs kernels. The back end keeps only the end of a name: `run(int*)::Fir<8>` is its `Fir<8>`, a kernel
//! without a name its `'lambda'()`, and some instantiations just `>`. It also lists each task as a kernel.

use super::rows::{self, Item, Line, Row};
use super::side::ComparedSide;
use crate::predict::design::Kernel;
use crate::translate::diff::pairing::Pairing;
use crate::translate::source::scopes;
use rustc_hash::{FxHashMap, FxHashSet};

pub fn rows<'s>(sides: &'s [ComparedSide]) -> Vec<Row<Item<'s, Kernel>>> {
    let of_side = |side: &'s ComparedSide| {
        side.reports.iter().flat_map(|report| &report.kernels).map(move |thing| Item { thing, side })
    };
    let hosts = Hosts::of(sides.iter().flat_map(of_side).filter(|kernel| !kernel.is_stated()));
    let (mut kernels, mut tasks) = (vec![Vec::new(); sides.len()], Vec::new());
    for (at, side) in sides.iter().enumerate() {
        for kernel in of_side(side) {
            match hosts.of_task(kernel) {
                Some(host) => tasks.push((at, host, kernel)),
                None => kernels[at].push(kernel),
            }
        }
    }
    let mut rows = rows::aligned(kernels, pair);
    let mut positions = FxHashMap::default();
    for (position, row) in rows.iter().enumerate() {
        positions.extend(row.items().map(|kernel| (std::ptr::from_ref(kernel.thing), position)));
    }
    for (side, host, task) in tasks {
        rows[positions[&std::ptr::from_ref(host)]].cells[side].push(task);
    }
    rows
}

fn pair<'s>(pairing: &mut Pairing<Item<'s, Kernel>>) {
    let has_stated = rows::has_stated(pairing);
    let is_alike =
        |a: &Item<Kernel>, b: &Item<Kernel>| a.thing.summary.cost.total == b.thing.summary.cost.total;
    pairing.by_unique(|it| Some(it.thing.name()));
    if !has_stated {
        pairing.by(|it| Some(it.thing.name()), is_alike);
    }
    pairing.by_unique(|it| ShortName::of(it.thing));
    if has_stated {
        let lines_under_name = |it: &Item<'s, Kernel>| {
            let name = bare_name(it.thing);
            lines(it.thing).map(|line| (name, line)).collect()
        };
        pairing.by_overlap(lines_under_name, |_, _| true);
    }
    pairing.by(|it| ShortName::of(it.thing), is_alike);
    pairing.by(|it| bare_name(it.thing), is_alike);
    let may_be_renamed = |it: &Item<Kernel>| it.is_stated() || bare_name(it.thing).is_none();
    pairing.by_overlap(|it| lines(it.thing).collect(), |a, b| may_be_renamed(a) || may_be_renamed(b));
    pairing.by(|it| Some(it.thing.name()), is_alike);

    // Kernels without a name, a loop or a memory have only their order to go by.
    let mut rest = pairing.unpaired();
    let is_nameless = |it: &Item<Kernel>| bare_name(it.thing).is_none();
    if rest.new.iter().any(|&at| is_nameless(&pairing.new[at])) {
        rest.new.retain(|&at| is_nameless(&pairing.new[at]));
    } else {
        rest.old.retain(|&at| is_nameless(&pairing.old[at]));
    }
    if rest.old.len() == rest.new.len() {
        pairing.join_in_order(&rest, is_alike);
    }
}

/// The last part of a name.
#[derive(PartialEq, Eq, Hash)]
struct ShortName<'s> {
    name: &'s str,
    /// Without blanks, which demanglers set differently.
    arguments: String,
}

impl<'s> ShortName<'s> {
    fn of(kernel: &'s Kernel) -> Option<Self> {
        let last = scopes::parts(kernel.name()).pop()?;
        let is_identifier = last.name.starts_with(|c: char| c.is_alphabetic() || c == '_')
            && last.name.chars().all(|c| c.is_alphanumeric() || c == '_');
        // The first compute unit of an OpenCL kernel stands for it.
        let name = last.name.strip_suffix("_0_0_0").unwrap_or(last.name);
        is_identifier.then(|| Self { name, arguments: last.arguments.replace(' ', "") })
    }
}

fn bare_name(kernel: &Kernel) -> Option<&str> {
    ShortName::of(kernel).map(|short| short.name)
}

fn loop_lines(kernel: &Kernel) -> impl Iterator<Item = Line<'_>> {
    kernel.summary.loops.iter().filter_map(|it| Line::of(it.location.as_ref()))
}

fn memory_lines(kernel: &Kernel) -> impl Iterator<Item = Line<'_>> {
    kernel.memories.iter().filter_map(|memory| Line::of(memory.location()))
}

fn lines(kernel: &Kernel) -> impl Iterator<Item = Line<'_>> {
    loop_lines(kernel).chain(memory_lines(kernel))
}

/// The predicted kernels that have tasks.
#[derive(Default)]
struct Hosts<'s> {
    /// By the lines of their tasks' loops.
    of_loops: FxHashMap<Line<'s>, &'s Kernel>,
    /// By the lines of their memories.
    of_memories: FxHashMap<Line<'s>, &'s Kernel>,
    /// Those of the loops in the own code of any kernel.
    own_lines: FxHashSet<Line<'s>>,
    /// Those of all kernels.
    names: FxHashSet<&'s str>,
}

impl<'s> Hosts<'s> {
    fn of(predicted: impl Iterator<Item = Item<'s, Kernel>>) -> Self {
        let mut hosts = Self::default();
        for Item { thing: kernel, .. } in predicted {
            hosts.names.extend(bare_name(kernel));
            for it in &kernel.summary.loops {
                let line = Line::of(it.location.as_ref());
                match it.stage {
                    Some(_) => hosts.of_loops.extend(line.map(|line| (line, kernel))),
                    None => hosts.own_lines.extend(line),
                }
            }
            if kernel.summary.stages.len() > 1 {
                hosts.of_memories.extend(memory_lines(kernel).map(|line| (line, kernel)));
            }
        }
        hosts
    }

    /// The kernel that starts it, if it is a task that the back end lists as a kernel.
    fn of_task(&self, listed: Item<'s, Kernel>) -> Option<&'s Kernel> {
        let name = bare_name(listed.thing);
        if !listed.is_stated() || name.is_some_and(|name| self.names.contains(name)) {
            return None;
        }
        // A kernel may call the function of its task too, so without a name only the task's lines will do.
        if name.is_none() && loop_lines(listed.thing).any(|line| self.own_lines.contains(&line)) {
            return None;
        }
        let by_memory = || name.and(memory_lines(listed.thing).find_map(|line| self.of_memories.get(&line)));
        loop_lines(listed.thing).find_map(|line| self.of_loops.get(&line)).or_else(by_memory).copied()
    }
}
