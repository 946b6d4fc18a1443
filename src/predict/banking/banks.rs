//! Which banks an access may touch.

use crate::limits::report as limits;
use crate::predict::graph::number::{Number, low_bits};
use crate::translate::ram::geometry::{Banking, Geometry};
use smallvec::{SmallVec, smallvec};

/// The bytes that an access covers: `size` of them, from one of the offsets.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Span {
    pub offset: Number,
    pub size: u64,
}

impl Span {
    pub const ANYWHERE: Self = Self { offset: Number::ANY, size: 1 };
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct BankSet(SmallVec<[u64; 1]>);

/// The first and last bank of each run.
pub type Runs = SmallVec<[[usize; 2]; 2]>;

impl BankSet {
    fn insert(&mut self, bank: u64) {
        self.0[bank as usize / 64] |= 1 << (bank % 64);
    }

    pub fn iter(&self) -> impl Iterator<Item = usize> {
        self.0.iter().enumerate().flat_map(|(index, &word)| {
            let rests = std::iter::successors(Some(word), |rest| Some(rest & rest.wrapping_sub(1)));
            rests.take_while(|&rest| rest != 0).map(move |rest| index * 64 + rest.trailing_zeros() as usize)
        })
    }

    pub fn runs(&self) -> Runs {
        let mut runs = Runs::new();
        for bank in self.iter() {
            match runs.last_mut() {
                Some([_, last]) if *last + 1 == bank => *last = bank,
                _ => runs.push([bank, bank]),
            }
        }
        runs
    }
}

/// Consecutive stripes of `1 << shift` bytes go to consecutive banks, round and round.
#[derive(Debug, Clone, Copy)]
pub struct BankMap {
    pub banks: u64,
    pub shift: u32,
    /// The banks that hold any of the memory.
    filled: u64,
}

impl BankMap {
    /// `None` if the banking is open or has too many banks to map.
    pub fn new(geometry: &Geometry, bytes: Option<u64>) -> Option<Self> {
        let single = (geometry.banks == Some(1)).then_some(Banking { banks: 1, width: 1, shift: 0 });
        Self::of(geometry.banking().or(single)?, bytes)
    }

    /// `None` if it has too many banks to map.
    pub fn of(banking: Banking, bytes: Option<u64>) -> Option<Self> {
        let Banking { banks, shift, .. } = banking;
        (banks <= limits::MAPPED_BANKS).then(|| Self { banks, shift, filled: banking.filled(bytes) })
    }

    pub fn touched(self, spans: impl Iterator<Item = Span>) -> BankSet {
        let words = self.banks.div_ceil(64) as usize;
        let mut set = BankSet(if words == 1 { [0].into() } else { smallvec![0; words] });
        let add = if self.banks.is_power_of_two() { Self::add_by_bits } else { Self::add_by_bounds };
        spans.filter(|span| span.size > 0).for_each(|span| add(self, span, &mut set));
        set
    }

    fn add_by_bounds(self, Span { offset, size }: Span, set: &mut BankSet) {
        let stripes = offset.min >> self.shift..=offset.max.saturating_add_unsigned(size - 1) >> self.shift;
        let banks =
            stripes.take(self.banks as usize).map(|stripe| stripe.rem_euclid(self.banks as i64) as u64);
        banks.filter(|&bank| bank < self.filled).for_each(|bank| set.insert(bank));
    }

    /// Of 4 banks of 4 bytes, 8 bytes at `16·i + 4` start in bank 1, as the known bits say, and reach one further.
    fn add_by_bits(self, Span { offset, size }: Span, set: &mut BankSet) {
        let last_bank = self.banks - 1;
        let (first_stripe, last_stripe) = (offset.min >> self.shift, offset.max >> self.shift);
        let (known, ones) = (offset.known >> self.shift & last_bank, offset.ones >> self.shift & last_bank);
        let latest_start =
            if first_stripe == last_stripe { offset.max as u64 } else { offset.ones | !offset.known };
        let further =
            ((latest_start & low_bits(self.shift)).saturating_add(size - 1) >> self.shift).min(last_bank);
        // Steps count banks from the first stripe. No step is taken twice, however wide the access.
        let bank_at = |step: u64| (first_stripe as u64).wrapping_add(step) & last_bank;
        let mut next = 0;
        for start in (0..=last_stripe.abs_diff(first_stripe).min(last_bank))
            .filter(|&step| bank_at(step) & known == ones)
        {
            let banks = (next.max(start)..=start + further).map(bank_at);
            banks.filter(|&bank| bank < self.filled).for_each(|bank| set.insert(bank));
            next = start + further + 1;
        }
    }
}
