//! Choices as attributes, and as sentences.

use crate::escape::printable;
use crate::predict::analysis::report::memory::Listed;
use crate::predict::banking::reshape::Reshape;
use crate::predict::banking::search::Choice;
use crate::predict::banking::system::Verdict;
use crate::predict::banking::tuning::{Rewrite, SourceEdit};
use crate::predict::design::Suggestion;
use crate::predict::design::suggestion::{Outcome, Remedy};
use crate::translate::annotation::table::{Family, Key, Value};
use crate::translate::annotation::text;
use crate::translate::cpp::spelling;
use crate::translate::module::types::Shape;
use crate::translate::ram::blocks::Blocks;
use crate::translate::source::place::Storage;

fn blocks(outcome: Outcome) -> String {
    match outcome.system {
        Blocks { m20k: 0, mlab: 0 } => "no block".to_owned(),
        Blocks { m20k, mlab: 0 } => format!("{m20k} M20K"),
        Blocks { m20k: 0, mlab } => format!("{mlab} MLAB"),
        Blocks { m20k, mlab } => format!("{m20k} M20K and {mlab} MLAB"),
    }
}

fn flag(key: Key) -> Vec<u8> {
    let Value::Fixed(value) = key.row().value else { return Vec::new() };
    text::group(key, value)
}

/// Whether a key has to go, to make way for a choice.
fn is_outdated(key: Key, choice: Choice) -> bool {
    match (choice, key) {
        (Choice::Registers, _) => key.family() == Family::Memory && key != Key::Sizeinfo,
        (Choice::Ram { banking, .. }, Key::BankBits) => banking.banks == 1,
        (Choice::Ram { .. }, _) => matches!(key, Key::StrideSize | Key::WordSize),
    }
}

/// The attributes to add, and the keys to remove, where the declaration has the keys `present`.
pub fn edit(choice: Choice, present: &[Key]) -> (String, Vec<&'static str>) {
    let mut added = Vec::new();
    match choice {
        Choice::Registers => added.extend(flag(Key::Register)),
        Choice::Ram { banking, doubles_pump, max_replicates } => {
            added.extend(if doubles_pump { flag(Key::Doublepump) } else { Vec::new() });
            added.extend(text::group(Key::Bankwidth, banking.width));
            added.extend(text::group(Key::Numbanks, banking.banks));
            let lowest = banking.lowest_bit();
            if banking.banks > 1 && (lowest > 0 || present.contains(&Key::BankBits)) {
                let bits: Vec<_> =
                    (lowest..lowest + banking.banks.ilog2()).rev().map(|bit| bit.to_string()).collect();
                added.extend(text::group(Key::BankBits, bits.join(",")));
            }
            added.extend(max_replicates.into_iter().flat_map(|most| text::group(Key::MaxReplicates, most)));
        }
    }
    let outdated = present.iter().filter(|&&key| is_outdated(key, choice));
    let mut removed: Vec<_> = outdated.map(|key| key.name()).collect();
    removed.dedup();
    (String::from_utf8_lossy(&added).into_owned(), removed)
}

pub fn cpp(attributes: &str) -> String {
    let groups = text::groups(attributes.as_bytes()).unwrap_or_default();
    let spelled: Vec<_> =
        groups.iter().filter_map(spelling::of_group).map(|it| format!("intel::{it}")).collect();
    format!("[[{}]]", spelled.join(", "))
}

pub fn remedy(choice: Choice, present: &[Key], before: Outcome, after: Outcome) -> Remedy {
    let (attributes, remove) = edit(choice, present);
    let cpp = cpp(&attributes);
    let in_source = |key: &Key| if key.row().cpp.is_empty() { key.name() } else { key.row().cpp };
    let outdated: Vec<_> = present.iter().filter(|&&key| is_outdated(key, choice)).map(in_source).collect();
    let instead =
        if outdated.is_empty() { String::new() } else { format!(" in place of {}", outdated.join(", ")) };
    let effect =
        if before.verdict == Verdict::Arbitrated { "makes it stall-free" } else { "keeps it stall-free" };
    let caveat = match choice {
        Choice::Ram { doubles_pump: true, .. } => "; double pumping can halve the kernel's clock",
        Choice::Registers => "; registers cost logic instead",
        Choice::Ram { .. } => "",
    };
    let cost = match (blocks(before), blocks(after)) {
        (before, _) if choice == Choice::Registers => format!("and frees {before}"),
        (before, after) if before == after => format!("in {after} as now"),
        (before, after) => format!("in {after} instead of {before}"),
    };
    let message = format!("{cpp}{instead} {effect}, {cost}{caveat}.");
    Remedy { attributes, remove: remove.into_iter().map(Into::into).collect(), cpp, after, message }
}

/// Why no attribute is advised.
pub enum Obstacle {
    Parameter,
    /// This would mend it, if it had its declaration to itself.
    OtherUsers(Remedy),
    NothingHelps,
}

pub fn suggestion(
    listed: &Listed,
    before: Outcome,
    remedy: Result<Remedy, Obstacle>,
    source_change: Option<String>,
) -> Suggestion {
    let sentences = sentences(listed, &remedy, source_change.as_deref());
    let (attributes, remove, cpp, after) = match remedy {
        Ok(Remedy { attributes, remove, cpp, after, .. }) => {
            (Some(attributes), remove, Some(cpp), Some(after))
        }
        Err(_) => Default::default(),
    };
    let message = sentences.join(" ");
    Suggestion {
        attributes,
        remove,
        cpp,
        message,
        before,
        after,
        source_change,
        alternative: None,
        sentences,
    }
}

/// What is wrong, what attributes do about it, and what the source could.
fn sentences(listed: &Listed, remedy: &Result<Remedy, Obstacle>, source_change: Option<&str>) -> Vec<String> {
    let memory = &listed.memory;
    let fault = match memory.verdict() {
        Verdict::Arbitrated => format!("It is arbitrated: {}.", memory.reason()),
        _ if listed.is_swept() => {
            format!(
                "It takes more blocks than it needs, to serve the unrolled loop at {} in one cycle.",
                listed.sweep_lines()
            )
        }
        _ => "It takes more blocks than it needs.".to_owned(),
    };
    let attributes = match remedy {
        Ok(remedy) => remedy.message.clone(),
        Err(Obstacle::Parameter) if memory.storage == Some(Storage::WorkGroup) => {
            "A local accessor takes no attribute.".to_owned()
        }
        Err(Obstacle::Parameter) => "A parameter takes no attribute.".to_owned(),
        Err(Obstacle::OtherUsers(alone)) => {
            format!("{} would mend it, but at a risk or a cost to other users of its declaration.", alone.cpp)
        }
        Err(Obstacle::NothingHelps) if memory.verdict() != Verdict::Arbitrated => {
            "No attribute saves much.".to_owned()
        }
        Err(Obstacle::NothingHelps) => "No attribute can mend it.".to_owned(),
    };
    let source = match (source_change, remedy) {
        (Some(change), Ok(_)) => Some(format!("Or, in the source, {change}.")),
        (Some(change), Err(_)) => Some(format!("In the source, {change}.")),
        (None, Ok(_)) => None,
        (None, Err(Obstacle::OtherUsers(_))) => Some("Give this kernel a declaration of its own.".to_owned()),
        (None, Err(_)) => Some(
            "Unroll less, or lay it out so that the accesses of a cycle differ in known bits of their index."
                .to_owned(),
        ),
    };
    [fault, attributes].into_iter().chain(source).collect()
}

/// Makes the attributes a change to the source, where no rule can make it.
pub fn leave_to_source(suggestion: &mut Suggestion) {
    let Some(cpp) = suggestion.cpp.take() else { return };
    (suggestion.attributes, suggestion.after, suggestion.alternative) = (None, None, None);
    suggestion.remove.clear();
    suggestion.source_change = Some(format!("give it {cpp}"));
    suggestion.sentences.push("Write that in the source: no rule can change it in this module.".to_owned());
    suggestion.message = suggestion.sentences.join(" ");
}

/// `swap its dimensions (a[500][8]); it is then stall-free, in 8 M20K`
pub fn source_change(
    listed: &Listed,
    rewrite: &Rewrite,
    present: &[Key],
    before: Outcome,
    after: Outcome,
) -> String {
    let steps = steps(listed, rewrite, present);
    match before.verdict {
        Verdict::Arbitrated => format!("{steps}; it is then stall-free, in {}", blocks(after)),
        _ => format!("{steps}; it then takes {} instead of {}", blocks(after), blocks(before)),
    }
}

/// What to do in the source, without what comes of it.
pub fn steps(listed: &Listed, rewrite: &Rewrite, present: &[Key]) -> String {
    let with =
        rewrite.choice.map_or(String::new(), |choice| format!(", with {}", cpp(&edit(choice, present).0)));
    match &rewrite.edit {
        SourceEdit::Roll => format!("roll the unrolled loop at {}{with}", listed.sweep_lines()),
        SourceEdit::Reshape(shape, reshape) => {
            reshaping(&printable(listed.memory.name().unwrap_or("")), shape, *reshape) + &with
        }
    }
}

fn reshaping(name: &str, shape: &Shape, reshape: Reshape) -> String {
    let dimensions = reshape.dimensions(shape);
    let swap = reshape.swaps.map(|first| match dimensions.len() {
        2 => "swap its dimensions".to_owned(),
        count => format!("swap its dimensions {} and {count}", first + 1),
    });
    let masks: Vec<_> = dimensions[1..].iter().map(|length| format!("`& {}`", length - 1)).collect();
    let steps = [
        swap,
        reshape.pads.then(|| "pad its rows to a power of two".to_owned()),
        reshape.masks.then(|| format!("mask each run-time index after the first with {}", masks.join(", "))),
    ];
    let steps: Vec<_> = steps.into_iter().flatten().collect();
    let declared: String = dimensions.iter().map(|length| format!("[{length}]")).collect();
    format!("{} (`{name}{declared}`)", steps.join(" and "))
}
