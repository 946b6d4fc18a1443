//! Between the operands that a module stores and controls as people write them.

use super::ivdep;
use super::table::{self, Holder, IVDEP, ROWS, Row, Slot, Stored, Value};
use crate::translate::source::Module;
use spirv::ExecutionMode;
use std::fmt;

/// One control, as in `{unroll:4}`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Control {
    pub key: String,
    /// Empty if it has none.
    pub value: String,
}

impl Control {
    fn arguments(&self) -> Vec<&str> {
        if self.value.is_empty() { Vec::new() } else { self.value.split(',').collect() }
    }

    /// Whether it is an `ivdep` that promises nothing, which the compiler ignores.
    pub fn is_idle(&self) -> bool {
        self.key == IVDEP && self.arguments().iter().any(|length| ivdep::is_idle(length))
    }
}

impl fmt::Display for Control {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let colon = if self.value.is_empty() { "" } else { ":" };
        write!(f, "{{{}{colon}{}}}", self.key, self.value)
    }
}

/// The one flag that C++ can switch on and off with an argument.
const NO_OFFSET: &str = "no_global_work_offset";

const NO_COUNT: [u32; 2] = [u32::MAX; 2];

/// The controls that are stored, in the table's order.
pub fn shown(module: &Module, stored: &Stored) -> Vec<Control> {
    let rows = ROWS.iter().filter_map(|row| Some((row.name, decode(row, stored.get(&row.slot)?)?)));
    let ivdeps = ivdep::arguments(module, stored).into_iter().map(|value| (IVDEP, value));
    rows.chain(ivdeps).map(|(key, value)| Control { key: key.to_owned(), value }).collect()
}

/// `None` if the operands are those of another row with the same slot, or of no control.
fn decode(row: &Row, operands: &[u32]) -> Option<String> {
    match row.value {
        Value::Fixed(fixed) => (operands == fixed).then(String::new),
        Value::Number { least, default, then, .. } => match operands.split_first()? {
            (_, rest) if rest != then => None,
            (0, _) if row.slot == table::WORK_DIMENSIONS => None,
            (&number, _) if number < least && Some(number) == default => Some(String::new()),
            (number, _) => Some(number.to_string()),
        },
        Value::Count(position) => {
            let &[low, high] = operands.as_chunks().0.get(position)?;
            let count = (u64::from(high) << 32 | u64::from(low)).cast_signed();
            (count >= 0).then(|| count.to_string())
        }
        Value::Sizes { least } => {
            let used = operands.iter().rposition(|&size| size != 1).map_or(0, |last| last + 1).max(least);
            Some(operands.iter().take(used).rev().map(u32::to_string).collect::<Vec<_>>().join(","))
        }
    }
}

/// `None` if the row does not take these numbers. `old` is what its slot holds now.
fn encode(row: &Row, numbers: &[u32], old: Option<&Vec<u32>>) -> Option<Vec<u32>> {
    match (row.value, numbers) {
        (Value::Fixed(fixed), []) => Some(fixed.to_vec()),
        (Value::Number { default, then, .. }, []) => Some([&[default?], then].concat()),
        (Value::Number { least, most, then, .. }, [number]) => {
            (least..=most).contains(number).then(|| [numbers, then].concat())
        }
        (Value::Count(position), &[count]) => {
            let mut counts = old.cloned().unwrap_or_else(|| NO_COUNT.repeat(3));
            *counts.as_chunks_mut().0.get_mut(position)? = [count, 0];
            Some(counts)
        }
        (Value::Sizes { least }, sizes) if (least..=3).contains(&sizes.len()) && !sizes.contains(&0) => {
            Some(sizes.iter().rev().copied().chain([1, 1]).take(3).collect())
        }
        _ => None,
    }
}

fn expected(row: &Row) -> String {
    match row.value {
        Value::Fixed(_) => "no value".to_owned(),
        Value::Number { least, most, .. } if most < 16 => format!("a number from {least} to {most}"),
        Value::Number { least: 0, .. } => "a number of 0 or more, below 2^31".to_owned(),
        Value::Number { .. } => "a positive number below 2^31".to_owned(),
        Value::Count(_) => "a number of 0 or more, below 2^32".to_owned(),
        Value::Sizes { least: 3 } => "three positive sizes".to_owned(),
        Value::Sizes { .. } => "one to three positive sizes".to_owned(),
    }
}

/// Gives `stored` the control, in place of any that it excludes. The error says why it cannot have it.
/// `compiled` is what the module holds.
pub fn set(
    module: &Module,
    holder: Holder,
    compiled: &Stored,
    stored: &mut Stored,
    control: &Control,
) -> Result<(), String> {
    let arguments = control.arguments();
    let (name, arguments) = match (control.key.as_str(), &arguments[..]) {
        (IVDEP, _) => return ivdep::set(module, compiled, stored, &arguments).map_err(str::to_owned),
        ("unroll", ["0"]) => ("nounroll", &[][..]),
        (NO_OFFSET, ["0"]) => {
            return remove(
                module,
                holder,
                stored,
                &Control { key: NO_OFFSET.to_owned(), value: String::new() },
            );
        }
        (NO_OFFSET, [truth]) if truth.parse::<i32>().is_ok() => (NO_OFFSET, &[][..]),
        other => other,
    };
    let numbers: Option<Vec<u32>> = arguments.iter().map(|digits| digits.parse().ok()).collect();
    let encoded = |row: &'static Row| Some((row, encode(row, numbers.as_ref()?, stored.get(&row.slot))?));
    let Some((row, operands)) = table::named(name, holder).find_map(encoded) else {
        return Err(format!(
            "it takes {}",
            table::named(name, holder).map(expected).collect::<Vec<_>>().join(", or ")
        ));
    };
    if row.slot == table::WORK_DIMENSIONS && stored.get(&row.slot).is_some_and(|old| old == &[0]) {
        return Err("the kernel is a single task".to_owned());
    }
    ROWS.iter().filter(|other| row.replaces(other)).for_each(|other| _ = stored.remove(&other.slot));
    stored.insert(row.slot, operands);
    Ok(())
}

/// Takes away the control with this key, if it has this value or none is given.
pub fn remove(module: &Module, holder: Holder, stored: &mut Stored, control: &Control) -> Result<(), String> {
    let fits = |value: &String| control.value.is_empty() || *value == control.value;
    if control.key == NO_OFFSET && !control.value.is_empty() && control.value != "0" {
        return remove(module, holder, stored, &Control { key: control.key.clone(), value: String::new() });
    }
    if control.key == IVDEP {
        return ivdep::remove(module, stored, &control.arguments()).map_err(str::to_owned);
    }
    for row in table::named(&control.key, holder) {
        let Some(operands) =
            stored.get_mut(&row.slot).filter(|operands| decode(row, operands).as_ref().is_some_and(fits))
        else {
            continue;
        };
        if let Value::Count(position) = row.value {
            operands.as_chunks_mut().0[position] = NO_COUNT;
            if operands.as_chunks().0.iter().any(|&[_, high]| high.cast_signed() >= 0) {
                continue;
            }
        }
        stored.remove(&row.slot);
    }
    Ok(())
}

/// Whether a kernel that has `new` may refuse a work-group that it took with `old`.
pub fn narrows_work_groups(old: &Stored, new: &Stored) -> bool {
    let (required, most) = (
        Slot::Mode(ExecutionMode::LocalSize as u32),
        Slot::Mode(ExecutionMode::MaxWorkgroupSizeINTEL as u32),
    );
    if old.get(&table::WORK_DIMENSIONS).is_some_and(|dimensions| dimensions == &[0]) {
        return false;
    }
    let is_lower = |limit: &Vec<u32>| {
        let largest = old.get(&required).or(old.get(&most));
        largest.is_none_or(|largest| largest.iter().zip(limit).any(|(size, limit)| size > limit))
    };
    new.get(&required).is_some_and(|size| old.get(&required) != Some(size))
        || (old.get(&most) != new.get(&most) && new.get(&most).is_some_and(is_lower))
}

/// Why these controls cannot stand together.
pub fn conflict(module: &Module, stored: &Stored) -> Option<String> {
    let controls = shown(module, stored);
    let find = |key: &str| controls.iter().find(|control| control.key == key);
    if let Some(disabled) = find("disable_loop_pipelining")
        && let Some(other) = table::NEED_PIPELINING.into_iter().find_map(find)
    {
        return Some(format!("`{other}` cannot stand beside `{disabled}`"));
    }
    let mode = |mode: ExecutionMode| stored.get(&Slot::Mode(mode as u32)).map_or(&[][..], Vec::as_slice);
    let (required, required_text) = (mode(ExecutionMode::LocalSize), find("reqd_work_group_size"));
    if required.iter().zip(mode(ExecutionMode::MaxWorkgroupSizeINTEL)).any(|(size, most)| size > most) {
        return Some(format!("`{}` is larger than `{}`", required_text?, find("max_work_group_size")?));
    }
    if let ([size, ..], &[lanes]) = (required, mode(ExecutionMode::NumSIMDWorkitemsINTEL))
        && !size.is_multiple_of(lanes)
    {
        return Some(format!(
            "`{}` does not divide the last size in `{}`",
            find("num_simd_work_items")?,
            required_text?
        ));
    }
    if let &[dimensions] = mode(ExecutionMode::MaxWorkDimINTEL)
        && dimensions > 0
        && required.iter().skip(dimensions as usize).any(|&size| size != 1)
    {
        return Some(format!(
            "`{}` has more dimensions than `{}`",
            required_text?,
            find("max_global_work_dim")?
        ));
    }
    let is_single_task = mode(ExecutionMode::MaxWorkDimINTEL) == [0];
    let mut sizes = required.iter().chain(mode(ExecutionMode::MaxWorkgroupSizeINTEL));
    (is_single_task && sizes.any(|&size| size != 1))
        .then(|| "the work-group sizes of a single task must be 1".to_owned())
}
