//! `ivdep`, which is stored as a safe length for the loop, and one for each array that it indexes.

use super::table::{Slot, Stored};
use crate::translate::source::Module;
use crate::translate::words::Id;
use rustc_hash::FxHashMap;
use spirv::LoopControl;

const ANY_LENGTH: Slot = Slot::Bit(LoopControl::DEPENDENCY_INFINITE.bits());
const LENGTH: Slot = Slot::Bit(LoopControl::DEPENDENCY_LENGTH.bits());
/// A count, then pairs of an id and its length.
const ARRAYS: Slot = Slot::Bit(LoopControl::DEPENDENCY_ARRAY_ALTERA.bits());

/// The length for all arrays, where 0 means any.
fn general_length(stored: &Stored) -> Option<u32> {
    if stored.contains_key(&ANY_LENGTH) { Some(0) } else { stored.get(&LENGTH)?.first().copied() }
}

/// Each id of an array, with its length.
fn pairs(stored: &Stored) -> &[[u32; 2]] {
    stored.get(&ARRAYS).and_then(|operands| operands.get(1..)).unwrap_or_default().as_chunks().0
}

fn store_pairs(stored: &mut Stored, pairs: Vec<[u32; 2]>) {
    stored.remove(&ARRAYS);
    if !pairs.is_empty() {
        stored.insert(ARRAYS, [&[pairs.len() as u32], pairs.as_flattened()].concat());
    }
}

fn is_named(module: &Module, id: u32, array: &str) -> bool {
    array_name(module, id).rsplit("::").next() == array.rsplit("::").next()
}

fn array_name(module: &Module, id: u32) -> String {
    module.origin_name(Id(id)).map_or_else(|| Id(id).to_string(), String::from)
}

/// The arguments of each `ivdep` in the source: none, a length, an array, or both.
pub fn arguments(module: &Module, stored: &Stored) -> Vec<String> {
    let spell = |array: Option<String>, length: u32| {
        array.into_iter().chain((length != 0).then(|| length.to_string())).collect::<Vec<_>>().join(",")
    };
    let general = general_length(stored);
    let own = pairs(stored).iter().filter(|&&[_, length]| Some(length) != general);
    let mut own: Vec<_> = own.map(|&[id, length]| spell(Some(array_name(module, id)), length)).collect();
    own.sort();
    own.dedup();
    general.map(|length| spell(None, length)).into_iter().chain(own).collect()
}

fn remove_all(stored: &mut Stored) {
    stored.retain(|slot, _| ![ANY_LENGTH, LENGTH, ARRAYS].contains(slot));
}

/// Whether an argument is a safe length that every loop has anyway.
pub fn is_idle(argument: &str) -> bool {
    argument.parse::<u32>().is_ok_and(|length| length < 2)
}

/// The array and the length among the arguments of an `ivdep`. The error says what is wrong.
fn parse<'a>(arguments: &[&'a str]) -> Result<(Option<&'a str>, Option<u32>), &'static str> {
    let is_number = |word: &str| word.starts_with(|c: char| c.is_ascii_digit());
    let (lengths, arrays): (Vec<&str>, Vec<&str>) = arguments.iter().partition(|word| is_number(word));
    if lengths.len() > 1 || arrays.len() > 1 {
        return Err("it takes an array, a safe length, or both");
    }
    let length = |digits: &&str| digits.parse().map_err(|_| "its safe length must be a number below 2^32");
    Ok((arrays.first().copied(), lengths.first().map(length).transpose()?))
}

/// Whether the pair of an id and its length comes from the `ivdep` for `array`, or from the one for all.
fn comes_from(module: &Module, [id, length]: [u32; 2], array: Option<&str>, general: Option<u32>) -> bool {
    match array {
        Some(array) => Some(length) != general && is_named(module, id, array),
        None => Some(length) == general,
    }
}

/// Takes away the `ivdep` with these arguments, or all if there are none.
pub fn remove(module: &Module, stored: &mut Stored, arguments: &[&str]) -> Result<(), &'static str> {
    match parse(arguments)? {
        (None, None) => remove_all(stored),
        (array, length) => withdraw(module, stored, array, length),
    }
    Ok(())
}

/// Takes away the `ivdep` for `array`, or the one for all, if it has this length or none is given.
fn withdraw(module: &Module, stored: &mut Stored, array: Option<&str>, length: Option<u32>) {
    let general = general_length(stored);
    if array.is_none() && (length.is_none() || length == general) {
        stored.retain(|slot, _| ![ANY_LENGTH, LENGTH].contains(slot));
    }
    let remaining = general_length(stored);
    let mut kept = Vec::new();
    for &[id, own] in pairs(stored) {
        if !comes_from(module, [id, own], array, general) || length.is_some_and(|length| length != own) {
            kept.push([id, own]);
        } else if let Some(general) = remaining {
            kept.push([id, general]);
        }
    }
    store_pairs(stored, kept);
}

/// Gives a length to all arrays, or to one. Their ids come from the list that the loop was compiled with, even if
/// its `ivdep` has been removed since. The error says why not.
pub fn set(
    module: &Module,
    compiled: &Stored,
    stored: &mut Stored,
    arguments: &[&str],
) -> Result<(), &'static str> {
    const NEW: &str = "a new `ivdep` must list the arrays that the loop indexes, as only the compiler can; add it to the source";
    let (array, length) = parse(arguments)?;
    if arguments.iter().any(|length| is_idle(length)) {
        withdraw(module, stored, array, None);
        return Ok(());
    }
    let is_listed = match array {
        Some(array) => pairs(compiled).iter().any(|&[id, _]| is_named(module, id, array)),
        None => general_length(compiled).is_some(),
    };
    if !is_listed {
        return Err(NEW);
    }
    let (length, old_general) = (length.unwrap_or(0), general_length(stored));
    let general = if array.is_none() { Some(length) } else { old_general };
    let current: FxHashMap<_, _> = pairs(stored).iter().map(|&[id, own]| (id, own)).collect();
    let length_of = |id: u32| {
        let own = match array {
            Some(array) if is_named(module, id, array) => Some(length),
            _ => current.get(&id).copied().filter(|&own| Some(own) != old_general),
        };
        // The compiler ignores an array's `ivdep` that promises less than the one for all.
        own.into_iter().chain(general).max_by_key(|&length| (length == 0, length))
    };
    let listed = pairs(compiled).iter().filter_map(|&[id, _]| Some([id, length_of(id)?])).collect();
    remove_all(stored);
    stored.extend(general.map(|it| if it == 0 { (ANY_LENGTH, Vec::new()) } else { (LENGTH, vec![it]) }));
    store_pairs(stored, listed);
    Ok(())
}
