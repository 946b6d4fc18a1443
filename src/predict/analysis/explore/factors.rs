//! The unroll factors that are worth a try for one loop.

use super::limits;
use super::loops::SourceLoop;
use crate::predict::graph::loops::Unroll;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Factor {
    pub unroll: Unroll,
    /// Of the body.
    pub copies: u64,
    /// What those count for against the limit on copies. A long shift register is only wires once it is unrolled.
    pub weight: u64,
}

impl Factor {
    fn new(source: &SourceLoop, unroll: Unroll, most_copies: u32) -> Self {
        let (trips, most_copies) = (most_trips(source), u64::from(most_copies));
        let copies = match unroll {
            Unroll::Unasked => 1,
            Unroll::By(count) => u64::from(count).min(trips.unwrap_or(u64::MAX)).max(1),
            Unroll::Full => trips.unwrap_or(most_copies).max(1),
        };
        let is_wires = unroll == Unroll::Full && source.only_shifts && copies > most_copies;
        Self {
            unroll,
            copies,
            weight: if is_wires { copies.div_ceil(limits::SHIFTS_PER_COPY) } else { copies },
        }
    }
}

fn most_trips(source: &SourceLoop) -> Option<u64> {
    source.trips.iter().flatten().copied().max()
}

/// The powers of two, the divisors of its trips, and all of those, the fewest copies first; and the position of
/// the one that it has today.
pub fn of(source: &SourceLoop, most_copies: u32) -> (Vec<Factor>, usize) {
    let (trips, factor) = (most_trips(source), |unroll| Factor::new(source, unroll, most_copies));
    let divides =
        |count: u32| source.trips.as_ref().is_some_and(|all| all.iter().all(|it| it % u64::from(count) == 0));
    let mut factors = vec![factor(Unroll::Unasked)];
    for count in (2..=most_copies).take_while(|&count| trips.is_none_or(|trips| u64::from(count) < trips)) {
        if count.is_power_of_two() || divides(count) {
            factors.push(factor(Unroll::By(count)));
        }
    }
    let full = factor(Unroll::Full);
    if trips.is_some_and(|trips| trips > 1) && full.weight <= u64::from(most_copies) {
        factors.push(full);
    }

    // Where the instantiations differ, leaving them so is a choice of its own.
    let today = factor(source.today.unwrap_or(Unroll::Unasked));
    let position = factors.partition_point(|it| it.copies < today.copies);
    match factors.get_mut(position) {
        Some(same) if same.copies == today.copies && source.today.is_some() => *same = today,
        _ => factors.insert(position, today),
    }
    (factors, position)
}
