//! Rules about loops, and about how long a kernel runs. Their faults are found in its graph.

use super::rule::{Check, Rule, Severity};

pub const FALSE_IVDEP: Rule = Rule {
    code: "false-ivdep",
    severity: Severity::Error,
    summary: "An iteration loads what an earlier one stored, though the loop's ivdep promises that none does.",
    reason: "The back end lets the load overtake the store, so the results can be wrong on the FPGA, and only there.",
    hint: "give the distance as the safe length, name only the other arrays in the `ivdep`, or remove it",
    check: Check::Graph,
};

pub const SLOW_LOOP: Rule = Rule {
    code: "slow-loop",
    severity: Severity::Error,
    summary: "A loop is predicted not to start an iteration every cycle.",
    reason: "Its trips then each take several cycles, or hundreds.",
    hint: "`report` gives the cause and its cure; `--baseline` accepts the loops that are slow today",
    check: Check::Prediction,
};

pub const CYCLE_BUDGET: Rule = Rule {
    code: "cycle-budget",
    severity: Severity::Error,
    summary: "A launch of a kernel is predicted to take more cycles than --max-cycles allows.",
    reason: "The design would miss its throughput or its latency.",
    hint: "`report` gives each loop's share and what limits it, and `explore` the faster designs",
    check: Check::Prediction,
};

pub const UNTIMED: Rule = Rule {
    code: "unknown-cycles",
    severity: Severity::Error,
    summary: "The cycles of a launch, or the II of a loop, cannot be predicted.",
    reason: "A gate passes only what it could judge.",
    hint: "`--trips` and `--profile` give the trips that only a run decides; `--allow unknown-cycles` lets it pass",
    check: Check::Prediction,
};
