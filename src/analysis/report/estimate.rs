//! How much RAM a memory takes. Whatever is open counts at its cheapest.

use super::geometry::{Geometry, PortMode, Resource};
use super::ports::Ports;
use super::sites::Counts;
use serde::Serialize;

/// The depths and widths in bits that a block can take, the widest first.
const M20K: [(u64, u64); 6] = [(512, 40), (1024, 20), (2048, 10), (4096, 5), (8192, 2), (16384, 1)];
const MLAB: [(u64, u64); 1] = [(32, 20)];

#[derive(Debug, Clone, Serialize)]
pub struct Estimate {
    /// For stall-free access, if the pump and the banking are fixed and any number is enough.
    pub replicates: Option<u64>,
    pub implemented_bytes: Option<u64>,
    /// Where the kind of block is open, either this many or `mlab`.
    pub m20k: Option<u64>,
    pub mlab: Option<u64>,
}

/// `None` for registers, and for a memory of unknown size.
pub fn estimate(geometry: &Geometry, bytes: Option<u64>, banks: Option<&[Counts]>) -> Option<Estimate> {
    let bytes = bytes.filter(|_| geometry.resource != Some(Resource::Register))?;
    let ports = Ports::most(geometry);
    let needed = |ports: Ports| ports.replicates_for_all(banks?);
    let built = |ports| needed(ports).unwrap_or(1).min(geometry.max_replicates.unwrap_or(u64::MAX));
    let (bank_count, copies) = (geometry.banks.unwrap_or(1), geometry.private_copies.unwrap_or(1));
    let depth = geometry.depth.or_else(|| Some(bytes.div_ceil(geometry.bank_width?)));
    let words = depth.zip(geometry.bank_width);
    let bank_bytes =
        words.map_or(Some(bytes.div_ceil(bank_count)), |(depth, width)| depth.checked_mul(width));

    let blocks = |shapes: &[(u64, u64)], replicates: u64| {
        let in_shape = |&(block_depth, block_bits): &(u64, u64)| match words {
            Some((depth, width)) => product([
                width.checked_mul(8)?.div_ceil(block_bits),
                depth.checked_mul(copies)?.div_ceil(block_depth),
            ]),
            None => Some(product([bank_bytes?, 8, copies])?.div_ceil(block_depth * block_bits)),
        };
        product([shapes.iter().filter_map(in_shape).min()?, bank_count, replicates])
    };
    // A true dual port halves the widest word.
    let is_true_dual =
        geometry.port_mode == Some(PortMode::TrueDual) || needed(ports) != needed(ports.simple());
    let may_be = |resource| geometry.resource.is_none_or(|fixed| fixed == resource);
    Some(Estimate {
        replicates: geometry.pump.and(needed(ports)),
        implemented_bytes: bank_bytes.and_then(|bytes| product([bytes, bank_count, copies, built(ports)])),
        m20k: blocks(&M20K[usize::from(is_true_dual)..], built(ports)).filter(|_| may_be(Resource::BlockRam)),
        mlab: blocks(&MLAB, built(ports.simple())).filter(|_| may_be(Resource::Mlab)),
    })
}

fn product<const N: usize>(factors: [u64; N]) -> Option<u64> {
    factors.into_iter().try_fold(1, u64::checked_mul)
}
