//! Memories that may stall, or whose blocks are in doubt.

use super::Case;
use crate::predict::banking::system::{MemoryKind, Verdict};
use crate::predict::design::Memory;
use crate::translate::check::costs::{ARBITRATED, UNKNOWN};
use crate::translate::check::finding::Finding;
use crate::translate::check::rule::{Amount, Rule};
use crate::translate::source::{Location, Module};
use rustc_hash::FxHashSet;

/// A memory that would be built, in the kernel of that name or in a function for others to call.
#[derive(Clone, Copy)]
pub struct Built<'r> {
    pub kernel: Option<&'r str>,
    pub memory: &'r Memory,
}

/// By the name of their kernel, so that the order of the module chooses nothing.
pub fn built<'r>(case: &'r Case) -> Vec<Built<'r>> {
    let mut built = Vec::new();
    for kernel in case.report.kernels() {
        built.extend(kernel.memories().iter().map(|memory| Built { kernel: Some(kernel.name()), memory }));
    }
    built.sort_by_key(|it| it.kernel);
    // The optimiser can leave a function behind that it has inlined into the kernels.
    let declaration =
        |memory: &'r Memory| -> Option<(&Location, &str)> { memory.location().zip(memory.name()) };
    let in_kernels: FxHashSet<_> = built.iter().filter_map(|it| declaration(it.memory)).collect();
    let unreached = case.unreached().into_iter().flat_map(|code| code.memories());
    let own = unreached.filter(|memory| declaration(memory).is_none_or(|it| !in_kernels.contains(&it)));
    built.extend(own.map(|memory| Built { kernel: None, memory }));
    built
}

impl Built<'_> {
    /// A finding that has yet to say what is wrong.
    pub fn blamed(self, module: &Module, rule: &'static Rule) -> Finding {
        let (target, description) = (self.memory.target(), self.memory.description.clone());
        Finding::new(rule, target, module.place(target), description).in_kernel(self.kernel)
    }
}

pub fn findings(case: &Case, built: &[Built]) -> Vec<Finding> {
    let (options, family) = (case.options, case.analysis.family);
    let must_not_stall = options.selects(&ARBITRATED) || options.selects(&UNKNOWN);
    // A function's memory is listed under each kernel that calls it.
    let (mut findings, mut seen) = (Vec::new(), FxHashSet::default());
    for &built in built {
        let (memory, reason) = (built.memory, built.memory.reason());
        let (rule, message, amount) = match memory.verdict() {
            Verdict::Arbitrated if options.selects(&ARBITRATED) => (
                &ARBITRATED,
                format!("it is predicted to be arbitrated on {family}: {reason}"),
                excess(memory),
            ),
            // Where its ports are known, the cycles count any turns at them.
            Verdict::Unknown
                if must_not_stall || (options.max_cycles.is_some() && memory.system.blocks.is_none()) =>
            {
                (&UNKNOWN, format!("it may be arbitrated on {family}: {reason}"), None)
            }
            Verdict::Unknown if options.limits_ram() && may_take_blocks(memory, options.fit.is_some()) => {
                (&UNKNOWN, format!("it may take more blocks on {family} than are counted: {reason}"), None)
            }
            _ => continue,
        };
        if seen.insert((memory.target(), memory.name(), message.clone())) {
            findings.push(built.blamed(case.analysis.module, rule).saying(&message).amounting_to(amount));
        }
    }
    findings
}

fn excess(memory: &Memory) -> Option<Amount> {
    let worst = memory.system.blocks.as_ref()?.worst_cycle.as_ref()?;
    let waiting =
        worst.reads.saturating_sub(worst.read_ports) + worst.writes.saturating_sub(worst.write_ports);
    Some(Amount::new("accesses without a port", waiting))
}

pub fn is_of_mlabs(memory: &Memory) -> bool {
    memory.m20k().is_none() && memory.mlab().is_some()
}

/// Registers take none, nor does a memory that is not built.
fn may_take_blocks(memory: &Memory, counts_mlabs: bool) -> bool {
    memory.kind() != MemoryKind::Registers
        && (counts_mlabs || !is_of_mlabs(memory))
        && memory.m20k() != Some(0)
}
