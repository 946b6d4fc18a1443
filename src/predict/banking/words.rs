//! Requests as accesses to words of one width. Those that surely lie in one word fuse, and one that
//! is wider than a word, or may straddle two, takes several.
//!
//! With words of 8 bytes, the loads of 4 bytes at `8·i` and `8·i + 4` are one word. Those at `4·i` and
//! `4·i + 4` are two, since `i` may be odd. With wider words the first pair is still one, though it is not known
//! where in the word it lies. The vendor calls this coalescing.

use super::workload::{Moment, Request, Workload};
use crate::limits::report as limits;
use crate::predict::graph::access::{Direction, common_arm};
use crate::predict::graph::address::Base;
use crate::predict::graph::number::Number;
use rustc_hash::FxHashMap;

#[derive(Debug, Clone, Copy)]
pub struct Word {
    /// That of its first request.
    pub origin: u32,
    pub direction: Direction,
    /// The address of a byte in it.
    pub address: Number,
    /// That address again, as `offset` plus some multiple of `step`, which need not be a power of two.
    pub offset: i64,
    pub step: u64,
    pub when: Moment,
    /// How many of its bytes are wanted.
    pub bytes: u64,
}

impl Word {
    /// The `bytes` of a request that follow the first `skipped`.
    fn of(request: &Request, skipped: i64, bytes: u64) -> Self {
        let Request { origin, direction, ref address, when, .. } = *request;
        let factors = address.terms.iter().map(|term| term.factor.unsigned_abs());
        Self {
            origin,
            direction,
            address: address.number.plus(Number::exactly(skipped)),
            offset: address.constant.wrapping_add(skipped),
            step: if address.base == Base::UNRELATED { 1 } else { factors.fold(0, greatest_common_divisor) },
            when,
            bytes,
        }
    }

    pub fn is_store(&self) -> bool {
        self.direction == Direction::Store
    }
}

pub fn greatest_common_divisor(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { greatest_common_divisor(b, a % b) }
}

/// One word for each request, phase by phase.
pub fn unfused(workload: &Workload) -> Vec<Word> {
    let mut words: Vec<_> =
        workload.requests.iter().map(|request| Word::of(request, 0, request.size)).collect();
    words.sort_by_key(|word| word.when.phase);
    words
}

/// A word that later requests may join.
#[derive(Clone, Copy)]
struct Open {
    word: usize,
    /// The positions of its first and last request.
    first: usize,
    last: usize,
    /// The constants of the lowest address that it covers, and of the one after the highest.
    from: i64,
    to: i64,
}

/// The words, phase by phase. `width` is a power of two.
pub fn fuse(workload: &Workload, width: u64) -> Vec<Word> {
    let mut words = Vec::<Word>::with_capacity(workload.requests.len());
    let mut open = FxHashMap::<(Direction, Base, i64), Open>::default();
    for region in workload.requests.chunk_by(|a, b| a.when.region == b.when.region) {
        let stores: Vec<_> = (0..region.len()).filter(|&position| region[position].is_store()).collect();
        open.clear();
        for (position, request) in region.iter().enumerate() {
            let Request { direction, ref address, size, when, is_ordered, .. } = *request;
            let width = known_part(request, width);
            let is_placed = address.number.known & (width - 1) == width - 1
                && address.base != Base::UNRELATED
                && !is_ordered;
            let lead = (address.number.ones | !address.number.known) & (width - 1);
            for skipped in (0..(lead + size).div_ceil(width)).map(|word| (word * width) as i64) {
                let start = address.constant - lead as i64 + skipped;
                let (from, to) = (
                    address.constant.max(start),
                    (address.constant + size as i64).min(start.saturating_add(width as i64)),
                );
                let key = (direction, address.base, start);
                match open.get_mut(&key).filter(|open| is_placed && can_join(region, &stores, open, position))
                {
                    Some(open) => {
                        let word = &mut words[open.word];
                        word.bytes += (to - from) as u64;
                        word.when.arm = common_arm(&workload.arms, word.when.arm, when.arm);
                        *open =
                            Open { last: position, from: open.from.min(from), to: open.to.max(to), ..*open };
                    }
                    None => {
                        if is_placed {
                            open.insert(
                                key,
                                Open { word: words.len(), first: position, last: position, from, to },
                            );
                        }
                        words.push(Word::of(request, skipped, (to - from) as u64));
                    }
                }
            }
        }
    }
    words.sort_by_key(|word| word.when.phase);
    words
}

/// The width of the aligned part of a word in which a request has a known place, or else that of the word.
fn known_part(request: &Request, width: u64) -> u64 {
    let Number { known, ones, .. } = request.address.number;
    let part = 1 << known.trailing_ones().min(width.ilog2());
    if (ones & (part - 1)) + request.size <= part { part } else { width }
}

/// A load joins a word by moving up to it, and a word of stores moves down to the store that joins
/// it. Neither can pass an access that may change what is read.
fn can_join(region: &[Request], stores: &[usize], open: &Open, position: usize) -> bool {
    let request = &region[position];
    if request.is_store() {
        let (passed, covered) = (
            &region[open.last + 1..position],
            request.address.offset_by(open.from - request.address.constant),
        );
        let size = (open.to - open.from) as u64;
        return passed.len() <= limits::ALIAS_SEARCH
            && !passed.iter().any(|other| other.may_overlap(&covered, size));
    }
    let passed = &stores[stores.partition_point(|&store| store < open.first)
        ..stores.partition_point(|&store| store < position)];
    passed.len() <= limits::ALIAS_SEARCH
        && !passed.iter().any(|&store| region[store].may_overlap(&request.address, request.size))
}
