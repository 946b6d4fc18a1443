//! `ivdep`, which is stored as a safe length for the loop, and one for each array that it indexes.

use super::table::{Slot, Stored};
use crate::source::Module;
use crate::words::Id;
use spirv::LoopControl;

const ANY_LENGTH: Slot = Slot::Bit(LoopControl::DEPENDENCY_INFINITE.bits());
const LENGTH: Slot = Slot::Bit(LoopControl::DEPENDENCY_LENGTH.bits());
/// A count, then pairs of an id and its length.
const ARRAYS: Slot = Slot::Bit(LoopControl::DEPENDENCY_ARRAY_ALTERA.bits());

/// The length for all arrays, where 0 means any.
fn general_length(stored: &Stored) -> Option<u32> {
    if stored.contains_key(&ANY_LENGTH) { Some(0) } else { stored.get(&LENGTH)?.first().copied() }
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
    let pairs = stored.get(&ARRAYS).and_then(|operands| operands.get(1..)).unwrap_or_default();
    let own = pairs.as_chunks().0.iter().filter(|&&[_, length]| Some(length) != general);
    let mut own: Vec<_> = own.map(|&[id, length]| spell(Some(array_name(module, id)), length)).collect();
    own.sort();
    own.dedup();
    general.map(|length| spell(None, length)).into_iter().chain(own).collect()
}

pub fn remove(stored: &mut Stored) {
    stored.retain(|slot, _| ![ANY_LENGTH, LENGTH, ARRAYS].contains(slot));
}

/// Changes the length in an `ivdep` that the loop was compiled with. The error says why not.
pub fn set(
    module: &Module,
    compiled: &Stored,
    stored: &mut Stored,
    arguments: &[&str],
) -> Result<(), &'static str> {
    const NEW: &str = "a new `ivdep` must list the arrays that the loop indexes, as only the compiler can; add it to the source";
    let is_number = |word: &str| word.starts_with(|c: char| c.is_ascii_digit());
    let (lengths, arrays): (Vec<&str>, Vec<&str>) = arguments.iter().partition(|word| is_number(word));
    let length = match (&lengths[..], arrays.len()) {
        ([], ..=1) => 0,
        ([length], ..=1) => {
            length.parse().ok().filter(|&length| length > 1).ok_or("its safe length must be 2 or more")?
        }
        _ => return Err("it takes an array, a safe length, or both"),
    };
    // An earlier rule may have removed it, and then the compiler's list serves again.
    let source = if stored.contains_key(&ARRAYS) { &*stored } else { compiled };
    let general = general_length(source);
    let mut operands = source.get(&ARRAYS).cloned().unwrap_or_default();
    let mut is_found = false;
    for [id, own] in operands.get_mut(1..).unwrap_or_default().as_chunks_mut().0 {
        let is_meant = match arrays.first() {
            Some(&array) => {
                Some(*own) != general
                    && array_name(module, *id).rsplit("::").next() == array.rsplit("::").next()
            }
            None => Some(*own) == general,
        };
        if is_meant {
            (*own, is_found) = (length, true);
        } else if !stored.contains_key(&ARRAYS) {
            return Err(NEW);
        }
    }
    if arrays.is_empty() && general.is_some() {
        remove(stored);
        stored.extend([if length == 0 { (ANY_LENGTH, Vec::new()) } else { (LENGTH, vec![length]) }]);
    } else if !is_found {
        return Err(NEW);
    }
    stored.extend((!operands.is_empty()).then_some((ARRAYS, operands)));
    Ok(())
}
