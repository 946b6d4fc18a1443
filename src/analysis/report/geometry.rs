//! The shape of a memory, as far as its attributes fix it. `None` is left to the back end.

use crate::annotation::table::Key;
use crate::annotation::text::{self, Group};
use crate::module::types::Shape;
use bstr::ByteSlice;
use serde::Serialize;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Resource {
    Register,
    Mlab,
    BlockRam,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum PortMode {
    SimpleDual,
    TrueDual,
}

/// A run of bits in the byte address.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub struct Field {
    pub role: Role,
    pub low: u32,
    pub bits: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Byte,
    Bank,
    Word,
    Copy,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Merge {
    pub name: String,
    pub direction: String,
}

#[derive(Debug, Clone, Default, Serialize)]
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
    /// The lowest bit of the byte address that selects the bank.
    #[serde(skip)]
    pub bank_shift: Option<u32>,
}

fn exact_log2(number: u64) -> Option<u32> {
    number.is_power_of_two().then(|| number.ilog2())
}

/// The bits that it takes to number `count` things.
fn bits_for(count: u64) -> u32 {
    u64::BITS - count.saturating_sub(1).leading_zeros()
}

impl Geometry {
    pub fn new(groups: &[Group], shape: Option<&Shape>) -> Self {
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
        let depth = words.zip(banks).and_then(|(words, banks)| match number(Key::ForcePow2Depth) {
            Some(1) => words.div_ceil(banks).checked_next_power_of_two(),
            _ => Some(words.div_ceil(banks)),
        });
        let bank_shift = || {
            let (bank_bit_count, word_shift) = (exact_log2(banks?)?, exact_log2(bank_width?)?);
            let shift = match (&bank_bits, find(Key::StrideSize)) {
                (Some(bits), _) => word_shift.checked_add(lowest_of_run(bits, bank_bit_count)?)?,
                (None, Some(_)) => {
                    exact_log2(in_bytes(Key::StrideSize)?).filter(|&shift| shift >= word_shift)?
                }
                (None, None) => word_shift,
            };
            (shift.checked_add(bank_bit_count)? < i64::BITS - 1).then_some(shift)
        };
        let mut geometry = Self {
            banks,
            bank_width,
            depth,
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
            merge: find(Key::Merge).and_then(merge),
            address_bits: None,
            bank_shift: bank_shift(),
        };
        geometry.address_bits = geometry.fields();
        geometry
    }

    fn fields(&self) -> Option<Vec<Field>> {
        let byte_bits = bits_for(self.bank_width?);
        let below_bank = self.bank_shift? - byte_bits;
        let runs = [
            (Role::Byte, byte_bits),
            (Role::Word, below_bank),
            (Role::Bank, bits_for(self.banks?)),
            (Role::Word, bits_for(self.depth?).saturating_sub(below_bank)),
            (Role::Copy, self.private_copies.map_or(0, bits_for)),
        ];
        let mut next = 0;
        let fields = runs.into_iter().filter(|&(_, bits)| bits > 0).map(|(role, bits)| {
            next += bits;
            Field { role, low: next - bits, bits }
        });
        Some(fields.collect())
    }
}

/// The lowest of `bits`, if they are `count` consecutive ones.
fn lowest_of_run(bits: &[i128], count: u32) -> Option<u32> {
    let lowest = u32::try_from(*bits.iter().min()?).ok()?;
    let is_run = (0..count).all(|step| bits.contains(&(i128::from(lowest) + i128::from(step))));
    (is_run && bits.len() == count as usize).then_some(lowest)
}

fn merge(group: &Group) -> Option<Merge> {
    let (name, direction) = group.value?.rsplit_once_str(":")?;
    Some(Merge { name: name.to_str_lossy().into(), direction: direction.to_str_lossy().into() })
}
