//! How long a design runs.

use super::RelativePaths;
use crate::escape::printable;
use crate::predict::duration::TripSource;
use crate::translate::source::{Location, file_name};
use crate::translate::words::Offset;
use serde::{Deserialize, Serialize};
use std::fmt::{self, Display, Formatter};

/// What a kernel or a stage has in JSON about its time. At most one of the three counts is there.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Time {
    /// Those of one launch; `None` while a trip count is unknown.
    pub cycles: Option<u64>,
    /// If it never ends, those of each iteration of its endless loop.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cycles_per_iteration: Option<u64>,
    /// In an NDRange kernel, those that each further work-item adds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cycles_per_work_item: Option<u64>,
    /// The loop that most of the time goes to, by its position among the kernel's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bottleneck: Option<usize>,
    /// Why a prediction has no count at all.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub untimed: Option<Untimed>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "cause", rename_all = "kebab-case")]
pub enum Untimed {
    /// Only a run decides the trips of the loops at these lines.
    Trips { loops: Vec<Option<Location>> },
    /// The II of this loop is not known.
    Interval { location: Option<Location> },
    /// This call is not followed, or the code is past a limit of the analysis.
    Code { location: Option<Location> },
}

/// The same for a loop.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct LoopTime {
    /// Those of an average run, as the source counts them.
    pub trips: Option<u64>,
    pub trips_from: Option<TripSource>,
    /// How many of its stage's cycles it is busy for, with the loops inside it.
    pub cycles: Option<u64>,
    /// The same, in percent.
    pub share: Option<u64>,
    /// What keeps its iterations further apart than its II does.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit: Option<Limit>,
    #[serde(skip)]
    pub origin: Option<Origin>,
}

/// What a gate needs to know of a predicted loop.
#[derive(Debug, Clone, Copy)]
pub struct Origin {
    /// The label of its first block.
    pub header: Offset,
    /// Whether its iterations are meant to overlap: in a single task, unless a control forbids it.
    pub should_overlap: bool,
    /// Whether a recurrence stands in the way of its `initiation_interval`.
    pub is_contested: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Limit {
    pub kind: LimitKind,
    /// The cycles from one iteration to the next, in effect.
    pub pace: f64,
    /// The memory or pipe.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum LimitKind {
    InnerLoop,
    Recurrence,
    SerialRegion,
    NotPipelined,
    Concurrency,
    Arbitration,
    Copy,
    Pipe,
    OffChipBandwidth,
}

/// The stage with most cycles.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Slowest {
    pub kernel: String,
    pub stage: Option<String>,
}

impl Time {
    pub(super) fn make_relative(&mut self, paths: &mut RelativePaths) {
        match &mut self.untimed {
            Some(Untimed::Trips { loops }) => loops.iter_mut().for_each(|location| paths.location(location)),
            Some(Untimed::Interval { location } | Untimed::Code { location }) => paths.location(location),
            None => {}
        }
    }
}

/// A sentence that is safe to print, and says what would help.
impl Display for Untimed {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        const NAMED: usize = 4;
        let at =
            |location: &Option<Location>| location.as_ref().map(|it| format!(" at {it}")).unwrap_or_default();
        match self {
            Self::Trips { loops } => {
                let flag =
                    |it: &Location| format!("--trips {}:{}=N", printable(file_name(it.file())), it.line());
                let flags: Vec<_> = loops.iter().flatten().map(flag).take(NAMED).collect();
                let subject =
                    if loops.len() == 1 { "a loop".to_owned() } else { format!("{} loops", loops.len()) };
                write!(f, "only a run decides the trips of {subject}; give ")?;
                if !flags.is_empty() {
                    write!(
                        f,
                        "`{}`{}, or ",
                        flags.join(" "),
                        if loops.len() > NAMED { " and so on" } else { "" }
                    )?;
                }
                f.write_str("`--profile`")
            }
            Self::Interval { location } => write!(f, "the II of the loop{} is not known", at(location)),
            Self::Code { location } => {
                write!(f, "the code{} is not followed, and may take any time", at(location))
            }
        }
    }
}

/// What it is, to follow "limited by".
impl Display for Limit {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let named = |unnamed: &str| match &self.name {
            Some(name) => format!("`{}`", printable(name)),
            None => unnamed.to_owned(),
        };
        match self.kind {
            LimitKind::InnerLoop => f.write_str("an inner loop"),
            LimitKind::Recurrence => write!(f, "what it carries in {}", named("a variable")),
            LimitKind::SerialRegion => f.write_str("a serial region"),
            LimitKind::NotPipelined => f.write_str("running one iteration at a time"),
            LimitKind::Concurrency => f.write_str("how many iterations may overlap"),
            LimitKind::Arbitration => write!(f, "the ports of {}", named("a memory")),
            LimitKind::Copy => write!(f, "a long copy to or from {}", named("a memory")),
            LimitKind::Pipe => write!(f, "one packet a cycle through {}", named("a pipe")),
            LimitKind::OffChipBandwidth => f.write_str("off-chip bandwidth"),
        }
    }
}
