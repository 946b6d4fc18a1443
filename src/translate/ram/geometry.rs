//! The shape of a memory, as far as its attributes fix it. `None` is left to the back end.

use crate::limits::report as limits;
use crate::translate::annotation::merge::Merge;
use crate::translate::annotation::table::{Family, Key};
use crate::translate::annotation::text::{self, Group};
use crate::translate::module::types::Shape;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Resource {
    Register,
    Mlab,
    BlockRam,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum PortMode {
    SimpleDual,
    TrueDual,
}

/// A run of bits in the byte address.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Field {
    pub role: Role,
    pub low: u32,
    pub bits: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Byte,
    Bank,
    Word,
    Copy,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Geometry {
    pub banks: Option<u64>,
    pub bank_width: Option<u64>,
    pub depth: Option<u64>,
    pub private_copies: Option<u64>,
    pub resource: Option<Resource>,
    pub pump: Option<u64>,
    pub port_mode: Option<PortMode>,
    pub max_replicates: Option<u64>,
    pub merge: Option<Merge>,
    /// From the lowest bit up.
    pub address_bits: Option<Vec<Field>>,
    /// Whether the banking is one that the compiler would refuse, or that no run of address bits can select.
    pub is_irregular: bool,
    #[serde(skip)]
    pub stripe: Stripe,
    /// Whether `force_pow2_depth(0)` keeps the depth from being rounded up.
    #[serde(skip)]
    pub keeps_depth: bool,
    /// Whether an attribute asks for a memory, so that it is never made of registers.
    #[serde(skip)]
    pub is_memory: bool,
}

/// How much of a memory goes to one bank before the next has its turn, as a power of two.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stripe {
    Words(u32),
    Bytes(u32),
}

impl Default for Stripe {
    fn default() -> Self {
        Self::Words(0)
    }
}

/// A way to spread a memory over banks. The width is a power of two, and so are the banks but in an `fpga_mem`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Banking {
    pub banks: u64,
    pub width: u64,
    /// The lowest bit of the byte address that selects the bank.
    pub shift: u32,
}

impl Banking {
    /// `None` if the bank bits would lie inside a word, or beyond any address.
    pub fn new(banks: u64, width: u64, stripe: Stripe) -> Option<Self> {
        let word_shift = exact_log2(width)?;
        let shift = match stripe {
            Stripe::Words(bits) => word_shift.checked_add(bits)?,
            Stripe::Bytes(bits) => Some(bits).filter(|&bits| bits >= word_shift)?,
        };
        let can_be_counted = banks.is_power_of_two() || (1..=limits::MAPPED_BANKS).contains(&banks);
        let is_in_reach = shift.checked_add(bits_for(banks))? < i64::BITS - 1;
        (can_be_counted && is_in_reach).then_some(Self { banks, width, shift })
    }

    /// The lowest bit of the word address that selects the bank.
    pub fn lowest_bit(self) -> u32 {
        self.shift - self.width.ilog2()
    }

    /// The banks that hold any of this many bytes.
    pub fn filled(self, bytes: Option<u64>) -> u64 {
        bytes.map_or(self.banks, |bytes| bytes.div_ceil(1 << self.shift).min(self.banks))
    }

    /// The words in the fullest bank.
    pub fn depth(self, bytes: u64) -> u64 {
        let (stripe, round) = (1u64 << self.shift, self.banks << self.shift);
        (bytes / round * stripe + (bytes % round).min(stripe)).div_ceil(self.width)
    }

    /// The runs of bits in a byte address, from the lowest up. `None` if it takes a division to find the bank.
    pub fn fields(self, depth: u64, copies: Option<u64>) -> Option<Vec<Field>> {
        let byte_bits = bits_for(self.width);
        let below_bank = self.shift - byte_bits;
        let runs = [
            (Role::Byte, byte_bits),
            (Role::Word, below_bank),
            (Role::Bank, exact_log2(self.banks)?),
            (Role::Word, bits_for(depth).saturating_sub(below_bank)),
            (Role::Copy, copies.map_or(0, bits_for)),
        ];
        let mut next = 0;
        let fields = runs.into_iter().filter(|&(_, bits)| bits > 0).map(|(role, bits)| {
            next += bits;
            Field { role, low: next - bits, bits }
        });
        Some(fields.collect())
    }
}

fn exact_log2(number: u64) -> Option<u32> {
    number.is_power_of_two().then(|| number.ilog2())
}

/// The bits that it takes to number `count` things.
pub fn bits_for(count: u64) -> u32 {
    u64::BITS - count.saturating_sub(1).leading_zeros()
}

impl Geometry {
    /// That of attributes, which allow only a power of two of banks.
    pub fn new(groups: &[Group], shape: Option<&Shape>) -> Self {
        let mut geometry = Self::of_fpga_mem(groups, shape);
        geometry.is_irregular |= geometry.banks.is_some_and(|banks| !banks.is_power_of_two());
        geometry
    }

    /// That of the properties of an `fpga_mem`, which allow any number of banks.
    pub fn of_fpga_mem(groups: &[Group], shape: Option<&Shape>) -> Self {
        let find = |key| text::find(groups, key);
        let number = |key| u64::try_from(find(key)?.integer()?).ok().filter(|&number| number > 0);
        if find(Key::Register).is_some() {
            return Self { resource: Some(Resource::Register), ..Self::default() };
        }
        // `fpga_mem` counts in elements.
        let in_bytes = |key| number(key)?.checked_mul(shape?.element).filter(|&bytes| bytes > 0);
        let bank_bits = find(Key::BankBits).and_then(Group::integers);
        let banks =
            number(Key::Numbanks).or_else(|| 1u64.checked_shl(bank_bits.as_ref()?.len().try_into().ok()?));
        let bank_width = number(Key::Bankwidth).or_else(|| in_bytes(Key::WordSize));
        let words = shape.and_then(Shape::bytes).zip(bank_width).map(|(bytes, width)| bytes.div_ceil(width));
        let stripe = match (&bank_bits, find(Key::StrideSize)) {
            (Some(bits), _) => {
                banks.and_then(exact_log2).and_then(|count| lowest_of_run(bits, count)).map(Stripe::Words)
            }
            (None, Some(_)) => in_bytes(Key::StrideSize).and_then(exact_log2).map(Stripe::Bytes),
            (None, None) => Some(Stripe::default()),
        };
        let is_unreadable = |key, read: Option<u64>| find(key).is_some() && read.is_none();
        let banking =
            stripe.and_then(|stripe| Banking::new(banks.unwrap_or(1), bank_width.unwrap_or(1), stripe));
        let mut geometry = Self {
            banks,
            bank_width,
            depth: None,
            private_copies: number(Key::PrivateCopies),
            resource: match find(Key::Memory).and_then(|group| group.value) {
                Some(b"MLAB") => Some(Resource::Mlab),
                Some(b"BLOCK_RAM") => Some(Resource::BlockRam),
                _ => None,
            },
            pump: number(Key::Singlepump).or(number(Key::Doublepump)).filter(|&pump| pump <= 2),
            port_mode: find(Key::SimpleDualPort)
                .map(|_| PortMode::SimpleDual)
                .or(find(Key::TrueDualPort).map(|_| PortMode::TrueDual)),
            max_replicates: number(Key::MaxReplicates),
            merge: find(Key::Merge).and_then(Merge::of),
            address_bits: None,
            is_irregular: banking.is_none()
                || is_unreadable(Key::Numbanks, banks)
                || is_unreadable(Key::Bankwidth, bank_width),
            stripe: stripe.unwrap_or_default(),
            keeps_depth: find(Key::ForcePow2Depth).and_then(Group::integer) == Some(0),
            is_memory: groups
                .iter()
                .any(|group| group.family() == Some(Family::Memory) && !group.is(Key::Sizeinfo)),
        };
        geometry.depth = words.zip(banks).map(|(words, banks)| geometry.built_depth(words.div_ceil(banks)));
        geometry.address_bits = geometry
            .banking()
            .zip(geometry.depth)
            .and_then(|(banking, depth)| banking.fields(depth, geometry.private_copies));
        geometry
    }

    /// The words that a bank is built with, if it has to hold `words`.
    pub fn built_depth(&self, words: u64) -> u64 {
        if self.keeps_depth { words } else { words.checked_next_power_of_two().unwrap_or(words) }
    }

    /// `None` unless the attributes fix all of it.
    pub fn banking(&self) -> Option<Banking> {
        if self.is_irregular { None } else { Banking::new(self.banks?, self.bank_width?, self.stripe) }
    }
}

/// The lowest of `bits`, if they are `count` consecutive ones.
fn lowest_of_run(bits: &[i128], count: u32) -> Option<u32> {
    let lowest = u32::try_from(*bits.iter().min()?).ok()?;
    let is_run = (0..count).all(|step| bits.contains(&(i128::from(lowest) + i128::from(step))));
    (is_run && bits.len() == count as usize).then_some(lowest)
}
