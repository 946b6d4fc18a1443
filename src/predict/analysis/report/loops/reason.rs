//! The sentence that says what sets a loop's pace.

use super::names::Names;
use super::path::{self, Reduction};
use crate::escape::printable;
use crate::predict::dependence::touch::Storage;
use crate::predict::graph::access::Direction;
use crate::predict::graph::loops::LoopId;
use crate::predict::graph::node::NodeId;
use crate::predict::timing::delay::CYCLE;
use crate::predict::timing::schedule::{Carrier, Doubt, Limit, Recurrence, Refusal, Schedule, Timed};
use crate::translate::source::{Location, file_name};

use smol_str::SmolStr;

/// The most lines that a sentence names.
const NAMED_LINES: usize = 4;

pub struct Wording<'w> {
    pub names: &'w Names<'w>,
    pub id: LoopId,
    pub schedule: &'w Schedule,
    /// Lines of the same file go without its name.
    pub home: Option<&'w Location>,
}

pub fn quoted(name: Option<SmolStr>, otherwise: &str) -> String {
    name.map_or_else(|| otherwise.to_owned(), |name| format!("`{}`", printable(&*name)))
}

/// To the nearest, and a half is none.
fn cycles(path: &[Timed]) -> u64 {
    (path.iter().map(|it| it.delay.total()).sum::<u64>() + CYCLE / 2 - 1) / CYCLE
}

impl Wording<'_> {
    /// `None` for a loop that nothing holds up.
    pub fn reason(&self) -> Option<String> {
        let pace = self.schedule.limit.as_ref().map(|limit| self.limit(limit));
        let serial = self.schedule.serialised_by.as_ref().map(|recurrence| {
            let (claim, inner) = (self.claim(recurrence), self.loops(&self.schedule.serial));
            format!("{claim}, which lets only one iteration at a time run {inner}")
        });
        [pace, serial].into_iter().flatten().reduce(|pace, serial| format!("{pace}; {serial}"))
    }

    fn limit(&self, limit: &Limit) -> String {
        match limit {
            Limit::Unpipelined(refusal) => self.refusal(*refusal),
            Limit::Unknown(Doubt::Unmodelled(node)) => {
                format!("an operation{} is not modelled, and may carry a dependence", self.on_node(*node))
            }
            Limit::Unknown(Doubt::Unfollowed(node)) => {
                format!("a pointer{} is not followed, and may carry a dependence", self.on_node(*node))
            }
            Limit::Unknown(Doubt::PastLimit) => {
                "it could not be unrolled or followed as the back end would".into()
            }
            Limit::Counter => {
                let hidden = if self.schedule.is_outer { ", which its inner loops may hide" } else { "" };
                format!(
                    "only a run decides its trips, and counting them takes more than a cycle at this clock{hidden}"
                )
            }
            Limit::User => "`initiation_interval` asks for it".into(),
            Limit::Exit { path, .. } => {
                let count = self.schedule.speculated;
                let speculated = format!("{count} iteration{}", if count == 1 { "" } else { "s" });
                format!(
                    "it speculates {speculated}, too few to hide the test that ends it: {}",
                    self.takes(path)
                )
            }
            Limit::Recurrence(it) if self.schedule.is_outer => {
                format!("{}, which its inner loops may hide: {}", self.claim(it), self.takes(&it.path))
            }
            Limit::Recurrence(it) => {
                let allowed = it.interval.saturating_mul(it.distance);
                let lowered = match cycles(&it.path) > allowed {
                    true => format!(", or {allowed} once the back end has lowered the clock"),
                    false => String::new(),
                };
                format!("{}: {}{lowered}", self.claim(it), self.takes(&it.path))
            }
            Limit::Contested { asked, recurrence, can_be_met } => {
                let outcome = match can_be_met {
                    true => "The back end has to lower the clock, or fail",
                    false => "The back end is likely to refuse the loop",
                };
                let (claim, takes) = (self.claim(recurrence), self.takes(&recurrence.path));
                format!(
                    "{claim}, which stands in the way of `initiation_interval({asked})`: {takes}. {outcome}"
                )
            }
        }
    }

    fn refusal(&self, refusal: Refusal) -> String {
        match refusal {
            Refusal::WorkItems => "the work-items of an NDRange kernel fill the pipeline instead".into(),
            Refusal::Disabled => "`disable_loop_pipelining` asks for it".into(),
            Refusal::Divergent(a, b) => format!("a branch chooses between {}", self.loops(&[a, b])),
            Refusal::LateExit => "whether it goes on is not known when an iteration starts".into(),
            Refusal::OutOfOrder(inner) => {
                format!(
                    "its iterations could overtake each other, as the trips of {} vary",
                    self.loops(&[inner])
                )
            }
        }
    }

    /// What is carried, and how far.
    fn claim(&self, recurrence: &Recurrence) -> String {
        let what = Reduction::of(&recurrence.path).map_or("a value".into(), Reduction::noun);
        let how_far = match recurrence.distance {
            1 => "from one iteration to the next".into(),
            distance => format!("over {distance} iterations"),
        };
        let name = quoted(self.names.carrier(recurrence), "a variable");
        let (earlier, later) = match recurrence.carrier {
            Carrier::Value(_) => return format!("{name} carries {what} {how_far}"),
            Carrier::Exit => {
                return "whether it goes on depends on an access, which is not speculated".into();
            }
            Carrier::Memory { earlier, later } => (earlier, later),
        };
        let lines = self.on([earlier.node, later.node].map(|node| self.names.line(node)));
        if earlier.storage != later.storage {
            let [a, b] = [earlier, later].map(|end| quoted(self.names.storage(end.storage), "a pointer"));
            format!("{a} and {b} may overlap, so their accesses{lines} keep their order {how_far}")
        } else if matches!(earlier.storage, Storage::Pipe(_)) {
            format!("the accesses to the pipe {name}{lines} keep their order")
        } else if [earlier.direction, later.direction] == [Direction::Store; 2] && !recurrence.has_load() {
            format!("the stores to {name}{lines} may overlap, so they keep their order {how_far}")
        } else if earlier.storage.is_off_chip() {
            format!("{name} carries {what} off the chip {how_far}")
        } else {
            format!("{name} carries {what} {how_far}")
        }
    }

    /// `a load, an addition and a store on line 13 take about 5 cycles`
    fn takes(&self, path: &[Timed]) -> String {
        let lines = self.on(path::slow(path).map(|it| self.names.line(it.node)));
        let verb = if path::slow(path).count() == 1 { "takes" } else { "take" };
        let board = if self.schedule.range.is_some() { " on a usual board" } else { "" };
        format!("{}{lines} {verb} about {} cycles{board}", path::operations(path::slow(path)), cycles(path))
    }

    fn loops(&self, ids: &[LoopId]) -> String {
        let line = |&id: &LoopId| self.names.call_into_library(id).or_else(|| self.names.loop_line(id));
        let lines = self.on(ids.iter().map(line));
        format!(
            "the {}loop{}{lines}",
            if lines.is_empty() { "inner " } else { "" },
            if ids.len() == 1 { "" } else { "s" }
        )
    }

    fn on_node(&self, node: NodeId) -> String {
        self.on([self.names.line(node)])
    }

    /// ` on lines 4 and 7`, or nothing if the module has no lines.
    fn on(&self, locations: impl IntoIterator<Item = Option<Location>>) -> String {
        let mut locations: Vec<_> =
            locations.into_iter().flatten().filter(|it| !it.is_in_library()).collect();
        locations.sort_unstable();
        locations.dedup();
        let name = |location: &Location| match self.home.is_some_and(|home| home.file() == location.file()) {
            true => location.line().to_string(),
            false => format!("{} of {}", location.line(), printable(file_name(location.file()))),
        };
        let mut names: Vec<_> = locations.iter().take(NAMED_LINES).map(name).collect();
        if locations.len() > NAMED_LINES {
            names.push(format!("{} more", locations.len() - NAMED_LINES));
        }
        match locations.len() {
            0 => String::new(),
            1 => format!(" on line {}", names[0]),
            _ => format!(" on lines {}", path::listed(&names)),
        }
    }
}
