//! Rules about the room that a design takes on its chip.

use super::rule::{Amount, Check, Rule, Severity};
use super::subject::{Memory, Subject, find};
use crate::translate::annotation::table::Key;
use crate::translate::annotation::text::Group;

pub const DSP_BUDGET: Rule = Rule {
    code: "dsp-budget",
    severity: Severity::Error,
    summary: "A design is estimated to take more DSP blocks than --max-dsp allows.",
    reason: "The design may not fit the device, or its share of it.",
    hint: "`report` gives the blocks of each line, and `explore --max-dsp` the fastest design within the limit",
    check: Check::Prediction,
};

pub const DOES_NOT_FIT: Rule = Rule {
    code: "does-not-fit",
    severity: Severity::Error,
    summary: "A design is estimated to take more of some resource than the part of --fit has.",
    reason: "The back end would fail to place it, after hours.",
    hint: "`report` gives the cost of each stage, memory and pipe, and `advise` any cheaper attributes",
    check: Check::Prediction,
};

/// With four registers to an ALM, these fill 32,768 ALMs: a fifteenth of a mid-sized part.
const MOST_REGISTER_BITS: u64 = 1 << 17;

pub const MANY_REGISTERS: Rule = Rule {
    code: "many-registers",
    severity: Severity::Warning,
    summary: "A large array is forced into registers.",
    reason: "Each bit takes a register, and each access at a run-time index a selector as wide as the array.",
    hint: "remove `fpga_register`, so that it goes into RAM blocks; `report` gives its cost in logic",
    check: Check::Measured(|subject, report| {
        let memories = subject.memories_with(Key::Register);
        for bits in memories.iter().filter_map(|memory| bits(subject, memory)) {
            if bits > MOST_REGISTER_BITS {
                report(format!("its attributes force {bits} bits into registers"), Amount::new("bits", bits));
            }
        }
    }),
};

fn bits(subject: &Subject, memory: &Memory) -> Option<u64> {
    let stored = find(memory, Key::Sizeinfo).and_then(Group::shape);
    let shape = stored.or_else(|| subject.module().derived_shape(subject.place))?;
    Some(shape.bytes()?.saturating_mul(8))
}
