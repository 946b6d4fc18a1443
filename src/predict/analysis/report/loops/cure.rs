//! The change to the source that would make a loop faster.

use super::path::{self, Reduction};
use super::reason::{Wording, quoted};
use crate::predict::banking::system::Verdict;
use crate::predict::dependence::touch::Storage;
use crate::predict::device::latency::Latencies;
use crate::predict::graph::access::Direction;
use crate::predict::graph::address::Base;
use crate::predict::graph::node::{Operation, Target};
use crate::predict::timing::delay::CYCLE;
use crate::predict::timing::schedule::{Carrier, End, Limit, Recurrence, Refusal};

impl Wording<'_> {
    pub fn cure(&self) -> Option<String> {
        match &self.schedule.limit {
            Some(Limit::Recurrence(recurrence) | Limit::Contested { recurrence, .. }) => {
                Some(self.shorten(recurrence))
            }
            Some(Limit::Exit { cycles, .. }) => {
                Some(format!("speculate more, with `[[intel::speculated_iterations({cycles})]]`"))
            }
            Some(Limit::Unpipelined(refusal)) => restructure(*refusal).map(String::from),
            Some(Limit::Unknown(_)) => None,
            Some(Limit::Counter) if !self.schedule.is_outer => {
                Some("count in 32 bits, or aim for a lower clock".into())
            }
            Some(Limit::Counter) if !self.schedule.is_serial => {
                Some("give it fixed trips, if its inner loops are too short to hide that".into())
            }
            Some(Limit::Counter | Limit::User) | None => {
                self.schedule.serialised_by.as_ref().map(|it| self.overlap(it))
            }
        }
    }

    fn shorten(&self, recurrence: &Recurrence) -> String {
        let cycles = recurrence.delay().total().div_ceil(CYCLE);
        match recurrence.carrier {
            Carrier::Value(_) => self.through_value(recurrence, cycles),
            Carrier::Exit => {
                "work out the trips before the loop, or run to a bound and guard the body".into()
            }
            Carrier::Memory { earlier, later } if earlier.storage != later.storage => self.restrict(),
            Carrier::Memory { earlier, later } => self.through_memory(recurrence, [earlier, later], cycles),
        }
    }

    fn restrict(&self) -> String {
        let graph = self.names.kernel.graph;
        let how = match graph.stages[0].nodes.contains(&graph.loops[self.id as usize].nodes.start) {
            true => "`[[intel::kernel_args_restrict]]`, or with `no_alias` on an accessor",
            false => "`__restrict` on the task's parameters",
        };
        format!("if they never overlap, say so with {how}")
    }

    fn through_value(&self, recurrence: &Recurrence, cycles: u64) -> String {
        let name = quoted(self.names.carrier(recurrence), "the value");
        let loaded = path::slow(&recurrence.path).find_map(|it| match it.operation {
            Operation::Access(Direction::Load, target) => Some(target),
            _ => None,
        });
        let has_accumulator = Latencies::of(self.names.kernel.family).has_accumulator;
        match (loaded, Reduction::of(&recurrence.path)) {
            (Some(Target::Buffer(buffer)), _) => {
                let array = quoted(self.names.storage(Storage::Buffer(buffer)), "the array");
                format!(
                    "keep what {name} points at in a variable beside it, or copy {array} on the chip first"
                )
            }
            (Some(_), _) => {
                format!("keep what {name} points at in a variable beside it, so that no load waits for it")
            }
            (None, Some(Reduction { is_sum, float_bits })) => {
                let parts = if is_sum { "sums" } else { "products" };
                let cure = format!(
                    "keep {cycles} partial {parts} in a shift register, and combine them after the loop"
                );
                match is_sum && float_bits == Some(32) && has_accumulator && recurrence.distance == 1 {
                    true => format!(
                        "start {name} at 0 and add to it in every iteration, as a DSP block can; or {cure}"
                    ),
                    false => cure,
                }
            }
            (None, None) => {
                format!(
                    "move what does not depend on {name} off its path, or take turns among {cycles} independent ones"
                )
            }
        }
    }

    fn through_memory(&self, recurrence: &Recurrence, ends: [End; 2], cycles: u64) -> String {
        let (kernel, name) = (self.names.kernel, quoted(self.names.carrier(recurrence), "the array"));
        let copies = u64::from(kernel.graph.loops[self.id as usize].copies.unwrap_or(1));
        let length = cycles * copies;
        let promise = format!(
            "if no element is used again within {length} iterations, say so with `[[intel::ivdep({length})]]`"
        );
        let moves = ends.map(|end| self.movement(&end));
        match ends[0].storage {
            Storage::Pipe(_) => "access the pipe at one place only, with a wider packet if need be".into(),
            // The two surely meet, so that an `ivdep` would be false.
            _ if moves[0].is_some() && moves[0] == moves[1] => match (moves[0], recurrence.distance) {
                (Some((_, 0)), _) => {
                    format!("keep that element of {name} in a variable, and store it after the loop")
                }
                (_, 1) => format!("keep the latest element of {name} in a variable, and load none back"),
                (_, distance) => {
                    format!(
                        "keep the latest {} elements of {name} in a shift register, and load none back",
                        distance * copies
                    )
                }
            },
            Storage::OnChip(memory)
                if kernel.memories[memory as usize].prediction.system.verdict == Verdict::Arbitrated =>
            {
                format!("make {name} stall-free, which shortens its accesses; or, {promise}")
            }
            Storage::OnChip(_) if recurrence.has_load() => {
                format!(
                    "keep the last {cycles} writes to {name} in registers, and add `ivdep`; or, {promise}"
                )
            }
            Storage::OnChip(_) => promise,
            Storage::Buffer(_) | Storage::Unknown => format!(
                "work on a copy of {name} on the chip; or, if no two iterations share an element, say so with `[[intel::ivdep]]`"
            ),
        }
    }

    /// The sum that an access's address is made of, and the bytes that each iteration adds, if those are constant.
    fn movement(&self, end: &End) -> Option<(Base, i64)> {
        let kernel = self.names.kernel;
        let accesses = match end.storage {
            Storage::OnChip(memory) => kernel.memories[memory as usize].accesses,
            Storage::Buffer(buffer) => &kernel.graph.buffers[buffer as usize].accesses,
            Storage::Pipe(_) | Storage::Unknown => return None,
        };
        let access = &accesses[accesses.binary_search_by_key(&end.node, |access| access.node).ok()?];
        let base = access.address.base;
        kernel.graph.step(access, self.id).filter(|_| base != Base::UNRELATED).map(|step| (base, step))
    }

    /// For a serial region.
    fn overlap(&self, recurrence: &Recurrence) -> String {
        let name = quoted(self.names.carrier(recurrence), "the variable");
        let promise = "if its iterations share no element, say so with `[[intel::ivdep]]` on this loop";
        match recurrence.carrier {
            Carrier::Memory { earlier, later } if earlier.storage != later.storage => self.restrict(),
            Carrier::Memory { earlier: End { storage: Storage::OnChip(_), .. }, .. } => {
                format!("declare {name} inside this loop, if each iteration fills it anew; or, {promise}")
            }
            Carrier::Memory { earlier, .. } if earlier.storage.is_off_chip() => promise.into(),
            Carrier::Value(_)
                if Reduction::of(&recurrence.path).is_some() || path::slow(&recurrence.path).count() == 0 =>
            {
                format!(
                    "give each run of the inner loop a {name} of its own, and combine those outside it; or merge the loops"
                )
            }
            _ => "merge the loops into one".into(),
        }
    }
}

fn restructure(refusal: Refusal) -> Option<&'static str> {
    match refusal {
        Refusal::WorkItems | Refusal::Disabled => None,
        Refusal::Divergent(..) => Some("run both loops always, and move the branch inside them"),
        Refusal::LateExit => Some("work out the trips before the loop, or run to a bound and guard the body"),
        Refusal::OutOfOrder(_) => Some("give that loop the same trips each time, and guard its body"),
    }
}
