//! Every rule.

use super::rule::{Check, Fault, Rule, Severity};
use super::subject::Subject;
use super::{combinations, costs, critical_path, fit, merge, placement, room, speed, storage, texts, values};

pub const STALE: Rule = Rule {
    code: "stale-module",
    severity: Severity::Error,
    summary: "A kept module is not what its program was linked from.",
    reason: "What holds for the module need not hold for the program.",
    hint: "run the build under `build --keep` again",
    check: Check::Caller,
};

pub const RULES: &[&Rule] = &[
    &values::MALFORMED,
    &values::POWER_OF_TWO,
    &values::RANGE,
    &values::MEMORY_KIND,
    &values::MERGE_DIRECTION,
    &values::BANK_BITS_ORDER,
    &combinations::BANK_BITS_COUNT,
    &combinations::REGISTER,
    &combinations::PUMP,
    &combinations::REPEATED,
    &placement::MISPLACED,
    &storage::CAPABILITY,
    &storage::EXTENSION,
    &fit::BANKS,
    &fit::BANK_BITS,
    &fit::SIZEINFO,
    &merge::MIXED,
    &merge::ALONE,
    &texts::DAMAGED,
    &texts::MISSPELT,
    &placement::ON_FUNCTION,
    &critical_path::ARGUMENTS,
    &fit::NARROW,
    &combinations::STRIDE,
    &storage::SURPLUS,
    &costs::WASTED,
    &costs::ARBITRATED,
    &costs::UNKNOWN,
    &costs::BUDGET,
    &costs::UNSIZED,
    &STALE,
    &texts::DECORATION,
    &room::MANY_REGISTERS,
    &room::DOES_NOT_FIT,
    &speed::FALSE_IVDEP,
    &speed::SLOW_LOOP,
    &speed::CYCLE_BUDGET,
    &speed::UNTIMED,
    &room::DSP_BUDGET,
];

impl Subject<'_> {
    /// Every rule that this target breaks by itself.
    pub fn faults(&self) -> Vec<Fault> {
        let mut faults = Vec::new();
        for &rule in RULES {
            let mut add =
                |message, amount| faults.push(Fault { rule, target: self.annotated.target, message, amount });
            match rule.check {
                Check::EachTarget(check) => check(self, &mut |message| add(message, None)),
                Check::Measured(check) => check(self, &mut |message, amount| add(message, Some(amount))),
                _ => {}
            }
        }
        faults
    }
}
