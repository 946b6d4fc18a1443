//! What is compared of each kind of thing.

use crate::predict::design::cost::Total;
use crate::predict::design::cycles::Time;
use crate::predict::design::loops::{Cause, Loop};
use crate::predict::design::system::System;
use serde::Serialize;

#[derive(Debug, Clone)]
pub struct Fact {
    pub name: &'static str,
    pub weight: Weight,
    pub value: Value,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Weight {
    /// It is shown whenever its thing is.
    Headline,
    Detail,
    /// It explains a difference, but makes none.
    Aside,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Value {
    Count(u64),
    /// Of a total that leaves something out.
    AtLeast(u64),
    /// One of our own.
    Word(String),
    /// One from the source.
    Name(String),
    /// A prediction could not work it out.
    Unknown,
    /// It does not apply, or the back end does not state it. This differs from nothing.
    Unsaid,
}

pub trait Compared {
    /// The same ones for all things of a kind, in the same order.
    fn facts(&self) -> Vec<Fact>;
}

fn fact(name: &'static str, weight: Weight, value: Value) -> Fact {
    Fact { name, weight, value }
}

fn count(count: Option<u64>) -> Value {
    count.map_or(Value::Unknown, Value::Count)
}

fn if_any(count: Option<u64>) -> Value {
    count.map_or(Value::Unsaid, Value::Count)
}

fn word(word: impl ToString) -> Value {
    Value::Word(word.to_string())
}

/// What a design, a kernel or a stage takes.
#[derive(Debug, Clone, Copy, Serialize)]
pub struct Sum {
    #[serde(flatten)]
    pub total: Total,
    /// Whether something could not be counted in it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub at_least: bool,
    /// Those of the slowest kernel.
    pub cycles: Option<u64>,
    /// The most among those that never end.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cycles_per_iteration: Option<u64>,
    /// The most among the NDRange kernels.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cycles_per_work_item: Option<u64>,
    /// The board's share of `total`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub board: Option<Total>,
}

impl Sum {
    /// Kernels run side by side, so the slowest gives the cycles. None is the slowest while one is untimed.
    pub fn new(total: Total, at_least: bool, times: &[&Time]) -> Self {
        let are_timed = times.iter().all(|time| time.untimed.is_none());
        let most = |cycles: fn(&Time) -> Option<u64>| times.iter().filter_map(|time| cycles(time)).max();
        let all_end = times.iter().all(|time| time.cycles.is_some());
        Self {
            total,
            at_least,
            cycles: if all_end { most(|time| time.cycles) } else { None },
            cycles_per_iteration: if are_timed { most(|time| time.cycles_per_iteration) } else { None },
            cycles_per_work_item: if are_timed { most(|time| time.cycles_per_work_item) } else { None },
            board: None,
        }
    }
}

impl Compared for Sum {
    /// No prediction counts the board, so it is set apart.
    fn facts(&self) -> Vec<Fact> {
        let own = |figure: fn(Total) -> Option<u64>| {
            let board = self.board.and_then(figure).unwrap_or(0);
            let value = if self.at_least { Value::AtLeast } else { Value::Count };
            figure(self.total).map_or(Value::Unknown, |all| value(all.saturating_sub(board)))
        };
        let board = self.board.and_then(|board| board.m20k);
        let has_no_launch = self.cycles_per_iteration.or(self.cycles_per_work_item).is_some();
        vec![
            fact("cycles", Weight::Detail, if has_no_launch { Value::Unsaid } else { count(self.cycles) }),
            fact("cycles an iteration", Weight::Detail, if_any(self.cycles_per_iteration)),
            fact("cycles a work-item", Weight::Detail, if_any(self.cycles_per_work_item)),
            fact("M20K", Weight::Detail, own(|total| total.m20k)),
            fact("M20K with the board", Weight::Aside, if_any(board.and(self.total.m20k))),
            fact("MLAB", Weight::Detail, own(|total| total.mlab)),
            fact("DSP", Weight::Detail, own(|total| total.dsp)),
            fact("register bits", Weight::Detail, own(|total| total.register_bits)),
        ]
    }
}

impl Compared for System {
    fn facts(&self) -> Vec<Fact> {
        let blocks = self.blocks.as_ref();
        vec![
            fact("verdict", Weight::Headline, word(self.verdict)),
            fact("kind", Weight::Detail, word(self.kind)),
            fact("reads", Weight::Detail, if_any(self.reads)),
            fact("writes", Weight::Detail, if_any(self.writes)),
            fact("banks", Weight::Detail, if_any(self.banks)),
            fact("bank width", Weight::Detail, if_any(self.bank_width)),
            fact("depth", Weight::Detail, if_any(blocks.and_then(|blocks| blocks.depth))),
            fact("replicates", Weight::Detail, if_any(self.replicates)),
            fact("private copies", Weight::Detail, if_any(self.private_copies)),
            fact("pump", Weight::Detail, if_any(blocks.map(|blocks| blocks.pump))),
            fact("M20K", Weight::Headline, if_any(self.m20k)),
            fact("MLAB", Weight::Detail, if_any(self.mlab)),
        ]
    }
}

impl Compared for Loop {
    fn facts(&self) -> Vec<Fact> {
        let ii = if self.pipelined == Some(false) { word("not pipelined") } else { count(self.ii) };
        let cause = self.cause.map(|cause| match cause {
            Cause::Data => "data",
            Cause::OnChipMemory => "on-chip memory",
            Cause::OffChipMemory => "off-chip memory",
            Cause::Exit => "exit",
            Cause::User => "user",
        });
        let variable = self.variable.as_ref().map(|name| Value::Name(name.to_string()));
        vec![
            fact("II", Weight::Headline, ii),
            fact("cause", Weight::Headline, cause.map_or(Value::Unsaid, word)),
            fact("variable", Weight::Aside, variable.unwrap_or(Value::Unsaid)),
            fact("cycles", Weight::Detail, count(self.time.cycles)),
            fact("latency", Weight::Aside, if_any(self.latency)),
        ]
    }
}
