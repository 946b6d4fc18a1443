//! Rules about what a memory will cost, and whether it will stall.

use super::rule::{Amount, Check, Rule, Severity};
use super::subject::{Memory, Subject, find};
use crate::translate::annotation::table::Key;
use crate::translate::annotation::text::{Group, Groups};
use crate::translate::ram::blocks::{BlockKind, M20K_BITS, MLAB_BITS};
use crate::translate::ram::estimate::Rams;
use crate::translate::ram::geometry::Geometry;

pub const ARBITRATED: Rule = Rule {
    code: "arbitrated-memory",
    severity: Severity::Error,
    summary: "The accesses to a memory are predicted to compete for its ports.",
    reason: "The back end then makes them take turns, and the loop around them can stall.",
    hint: "`advise` gives the cheapest attributes that make it stall-free, or the change to the source that would",
    check: Check::Prediction,
};

pub const UNKNOWN: Rule = Rule {
    code: "unknown-verdict",
    severity: Severity::Error,
    summary: "It cannot be predicted whether a memory will stall, or how many blocks it will take.",
    reason: "A gate passes only what it could judge.",
    hint: "look it up in the vendor's report; `--allow unknown-verdict` lets it pass",
    check: Check::Prediction,
};

pub const UNSIZED: Rule = Rule {
    code: "unknown-size",
    severity: Severity::Error,
    summary: "Some of a design's cost cannot be counted.",
    reason: "The design cannot be shown to meet --max-m20k, --max-dsp or --fit.",
    hint: "leave room for it in the budget, and give `--allow unknown-size`",
    check: Check::Prediction,
};

pub const BUDGET: Rule = Rule {
    code: "m20k-budget",
    severity: Severity::Error,
    summary: "A design is estimated to take more M20K blocks than --max-m20k allows.",
    reason: "The design may not fit the device, or its share of it.",
    hint: "`report` gives the blocks of each memory, pipe and load-store unit, and `advise` any cheaper attributes",
    check: Check::Prediction,
};

/// Shallow banks are the price of ports, so only a geometry that fills less than this part is wasteful,
const FILLED_ONE_IN: u128 = 8;

/// and only if it leaves this much empty.
const EMPTY_BITS: u128 = 16 * M20K_BITS as u128;

pub const WASTED: Rule = Rule {
    code: "wasted-blocks",
    severity: Severity::Warning,
    summary: "The attributes spread an array over RAM blocks that stay nearly empty.",
    reason: "Each bank, and each 40 bits of its width, takes whole blocks however little it holds.",
    hint: "use fewer or narrower banks, or MLABs or registers for a small array",
    check: Check::Measured(|subject, report| {
        for memory in subject.memories_with(Key::Memory) {
            if let Some((message, blocks)) = waste(subject, &memory) {
                report(message, Amount::new("blocks", blocks));
            }
        }
    }),
};

/// Judges the least that the attributes allow: one replicate, in the kind of block that suits best.
fn waste(subject: &Subject, memory: &Memory) -> Option<(String, u64)> {
    find(memory, Key::Numbanks).or(find(memory, Key::Bankwidth))?;
    let stored = find(memory, Key::Sizeinfo).and_then(Group::shape);
    let shape = stored.or_else(|| subject.module().derived_shape(subject.place))?;
    let groups: Groups = memory.iter().copied().copied().collect();
    let geometry = Geometry::new(&groups, Some(&shape));
    if geometry.is_irregular || geometry.merge.is_some() || find(memory, Key::Register).is_some() {
        return None;
    }
    let bytes = shape.bytes().filter(|&bytes| bytes > 0)?;
    let width = geometry.bank_width.unwrap_or(shape.element.min(8));
    // Banks that hold nothing are not built, and have a rule of their own.
    let words = bytes.div_ceil(width);
    let banks = geometry.banks.unwrap_or(1).min(words);
    let (one, copies) =
        (Rams::single(BlockKind::M20k, width, words.div_ceil(banks)), geometry.private_copies.unwrap_or(1));
    let estimate = Rams { banks, copies, ..one }.estimate(&geometry);
    let choices = [(estimate.m20k, M20K_BITS, "M20K"), (estimate.mlab, MLAB_BITS, "MLAB")].into_iter();
    let choices = choices
        .filter_map(|(blocks, bits, kind)| Some((u128::from(blocks?) * u128::from(bits), blocks?, kind)));
    let (capacity, blocks, kind) = choices.min()?;
    let used = u128::from(bytes) * 8 * u128::from(copies);
    let is_wasteful = used < capacity / FILLED_ONE_IN && capacity - used >= EMPTY_BITS;
    is_wasteful.then(|| {
        let filled = 100.0 * used as f64 / capacity as f64;
        let message = format!("its attributes take at least {blocks} {kind} blocks, of which its {bytes} bytes fill {filled:.1}%");
        (message, blocks)
    })
}
