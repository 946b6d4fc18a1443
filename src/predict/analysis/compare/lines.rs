//! Finds the lines of one version of a file in another, from nothing but the lines that have loops.
//!
//! Take 10, 12, 20, 30 and 11, 13, 22, 31. A shift of 1 explains the most, so 10, 12 and 30 are settled. Between
//! two of those each version has one line left, and so 20 is 22.

use rustc_hash::FxHashMap;
use std::cmp::Reverse;

/// Each line votes for the shifts to this many lines on either side of its own position.
const NEIGHBOURS: usize = 16;

pub struct Moved {
    pub old: u32,
    pub new: u32,
}

/// Both lists are sorted, and hold no line twice.
pub fn matched(old: &[u32], new: &[u32]) -> Vec<Moved> {
    let shift = likeliest_shift(old, new);
    let anchors = old.iter().enumerate().filter_map(|(at, &line)| {
        let moved = u32::try_from(i64::from(line) + shift).ok()?;
        Some((at, new.binary_search(&moved).ok()?))
    });
    let (mut matched, mut old_start, mut new_start) = (Vec::new(), 0, 0);
    for (old_end, new_end) in anchors.chain([(old.len(), new.len())]) {
        let (old_gap, new_gap) = (&old[old_start..old_end], &new[new_start..new_end]);
        if old_gap.len() == new_gap.len() {
            matched.extend(old_gap.iter().zip(new_gap).map(|(&old, &new)| Moved { old, new }));
        }
        matched.extend(old.get(old_end).zip(new.get(new_end)).map(|(&old, &new)| Moved { old, new }));
        (old_start, new_start) = (old_end + 1, new_end + 1);
    }
    matched
}

/// Of those that explain as much, the least.
fn likeliest_shift(old: &[u32], new: &[u32]) -> i64 {
    let mut votes = FxHashMap::<i64, usize>::default();
    votes.insert(0, old.iter().filter(|line| new.binary_search(line).is_ok()).count());
    for (at, &line) in old.iter().enumerate() {
        for &other in new.iter().skip(at.saturating_sub(NEIGHBOURS)).take(2 * NEIGHBOURS) {
            if other != line {
                *votes.entry(i64::from(other) - i64::from(line)).or_default() += 1;
            }
        }
    }
    let likeliest = votes.into_iter().max_by_key(|&(shift, votes)| (votes, Reverse(shift.abs()), shift));
    likeliest.map_or(0, |(shift, _)| shift)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pairs(old: &[u32], new: &[u32]) -> Vec<(u32, u32)> {
        matched(old, new).iter().map(|moved| (moved.old, moved.new)).collect()
    }

    #[test]
    fn moved_lines_are_found_and_lost_ones_are_not() {
        assert_eq!(pairs(&[10, 12, 20, 30], &[11, 13, 22, 31]), [(10, 11), (12, 13), (20, 22), (30, 31)]);
        assert_eq!(pairs(&[10, 11], &[11, 12]), [(10, 11), (11, 12)]);
        assert_eq!(pairs(&[10, 20, 35], &[10, 35]), [(10, 10), (35, 35)]);
        assert_eq!(pairs(&[10, 20, 35], &[14, 39]), [(10, 14), (35, 39)]);
        assert_eq!(pairs(&[], &[3]), []);
    }
}
