//! What the back end would build. It aims at the smallest stall-free system, and else at the
//! smallest arbitrated one. `docs/model.md` says which rules are the vendor's, and which inferred.

use super::demand::{self, Counts};
use super::members;
use super::plan::{Cost, Spread};
use super::ports::Ports;
use super::system::{Ground, MemoryKind, System, Verdict};
use super::usage::WIDEST_ACCESS;
use super::words::{self, Word};
use super::workload::Workload;
use crate::predict::device::family::DeviceFamily;
use crate::predict::graph::access::SMALL_BYTES;
use crate::predict::graph::number::low_bits;
use crate::translate::ram::estimate::{Estimate, Rams};
use crate::translate::ram::geometry::{Banking, Geometry, Resource, bits_for};

/// The widest word that fusing makes unasked.
pub const WIDEST_FUSED: u64 = 128;

pub fn predict(workload: &Workload, geometry: &Geometry, family: DeviceFamily) -> System {
    let setting = &workload.setting;
    let accesses = (!setting.is_in_doubt).then(|| demand::peak(&words::unfused(workload), &workload.arms));
    let plain = |kind, verdict, ground, estimate| System {
        kind,
        verdict,
        ground,
        accesses,
        build: None,
        estimate,
        parts: 1,
    };
    let registers = |ground| plain(MemoryKind::Registers, Verdict::StallFree, ground, None);
    let unknown = |ground| plain(MemoryKind::Ram, Verdict::Unknown, ground, at_least(workload, geometry));
    let is_read_only = !workload.is_written && !setting.is_host_writable;
    let is_free = !geometry.is_memory && (setting.is_private || setting.is_host_writable);
    let is_small = setting.is_single_task && workload.bytes().is_some_and(|bytes| bytes <= SMALL_BYTES);
    let may_be_indexed = workload.has_run_time_index || setting.is_in_doubt;

    if geometry.resource == Some(Resource::Register) {
        registers(Ground::AskedForRegisters)
    } else if is_free && is_small && may_be_indexed && !is_read_only {
        registers(Ground::Small)
    } else if setting.is_in_doubt {
        unknown(Ground::InDoubt)
    } else if is_read_only && workload.requests.is_empty() {
        plain(MemoryKind::Rom, Verdict::StallFree, Ground::NeverRead, Some(Estimate::nothing(geometry)))
    } else if is_free && !may_be_indexed {
        registers(Ground::ConstantIndexes)
    } else if geometry.is_irregular {
        unknown(Ground::IrregularBanking)
    } else if workload.requests.iter().any(|request| request.size > WIDEST_ACCESS) {
        unknown(Ground::TooWide)
    } else if is_read_only {
        System { accesses, ..rom(workload, geometry, family) }
    } else {
        System { accesses, ..whole_or_split(workload, geometry, family) }
    }
}

/// With every open choice at its cheapest.
fn at_least(workload: &Workload, geometry: &Geometry) -> Option<Estimate> {
    let (banks, width) =
        (geometry.banks.unwrap_or(1), geometry.bank_width.unwrap_or(narrowest_word(workload)));
    let depth = workload.bytes()?.div_ceil(width).div_ceil(banks);
    Some(Estimate {
        replicates: None,
        ..Estimate::new(geometry, Rams { banks, ..Rams::single(width, depth) })
    })
}

/// The word that holds the widest access.
pub fn narrowest_word(workload: &Workload) -> u64 {
    let element = workload.setting.shape.as_ref().map_or(1, |shape| shape.element.clamp(1, WIDEST_FUSED));
    workload.requests.iter().map(|request| request.size).max().unwrap_or(element).next_power_of_two()
}

/// A read at a constant address is a constant. The others get a copy each, unless `max_replicates` allows
/// too few: then they share ports, as those of a RAM do.
fn rom(workload: &Workload, geometry: &Geometry, family: DeviceFamily) -> System {
    let mut reads = workload.clone();
    reads.requests.retain(|read| !read.address.is_constant());
    let copied = copy_for_each_read(reads.clone(), geometry);
    match copied.build.as_ref().zip(geometry.max_replicates) {
        Some((build, most)) if build.replicates > most => {
            System { kind: MemoryKind::Rom, ..ram(&reads, geometry, family) }
        }
        _ => copied,
    }
}

/// A copy holds only the part of the table that its read can reach.
fn copy_for_each_read(mut reads: Workload, geometry: &Geometry) -> System {
    reads.requests.iter_mut().for_each(|read| (read.when.stage, read.when.phase) = (0, 0));
    let width = geometry.bank_width.unwrap_or(narrowest_word(&reads));
    let banking = Banking::new(geometry.banks.unwrap_or(1), width, geometry.stripe);
    let words = words::fuse(&reads, width);
    let copy = |word: &Word| {
        let last = word.address.max.max(0).unsigned_abs().min(reads.bytes()?.saturating_sub(1));
        let reach = last.saturating_sub(word.address.min.max(0).unsigned_abs());
        Some(Estimate::new(geometry, Rams::single(width, reach / width + 1)))
    };
    let ports = Ports { pump: 1, is_simple: true, max_replicates: None };
    let build = match banking {
        Some(banking) if !words.is_empty() => {
            Some(Spread::new(&reads, &words, banking).build(geometry, ports))
        }
        _ => None,
    };
    let estimate =
        words.iter().try_fold(Estimate::nothing(geometry), |sum, word| Some(sum.plus(copy(word)?)));
    let replicates = Some(build.as_ref().map_or(0, |build| build.replicates));
    System {
        kind: MemoryKind::Rom,
        verdict: Verdict::StallFree,
        ground: Ground::ReadOnly,
        accesses: None,
        build,
        estimate: estimate.map(|estimate| Estimate { replicates, ..estimate }),
        parts: 1,
    }
}

/// The widths that the back end may choose, the narrowest first, each with its words.
///
/// Neighbours fuse while they fill a wider word. An array of several dimensions is banked on its
/// last instead, so its words hold one element.
fn widths(workload: &Workload, geometry: &Geometry) -> Vec<(u64, Vec<Word>)> {
    let narrowest = geometry.bank_width.unwrap_or(narrowest_word(workload));
    let widest = match &workload.setting.shape {
        _ if geometry.bank_width.is_some() => narrowest,
        Some(shape) if shape.dimensions.len() > 1 => shape.element.min(WIDEST_FUSED),
        _ => WIDEST_FUSED,
    };
    let wider = std::iter::successors(Some(narrowest), |width| width.checked_mul(2))
        .take_while(|&width| width <= widest.max(narrowest));
    let fused = wider.map(|width| (width, words::fuse(workload, width)));
    fused
        .take_while(|(width, words)| *width == narrowest || words.iter().any(|word| word.bytes >= *width))
        .collect()
}

/// The bank counts that cover address bits from `shift` up that are known, and differ between words.
/// For the words `4·x`, `4·x + 1` and `4·x + 2`, the two lowest bits do: 1, 2 or 4 banks.
fn useful_banks(words: &[Word], shift: u32, bytes: Option<u64>) -> impl Iterator<Item = u64> + use<> {
    let (mut ever_set, mut ever_clear) = (0, 0);
    for word in words {
        let known = low_bits((word.address.known >> shift).trailing_ones());
        let bits = word.address.ones >> shift;
        ever_set |= bits & known;
        ever_clear |= !bits & known;
    }
    let address_bits = bits_for(bytes.unwrap_or(u32::MAX.into())).min(u32::BITS);
    let differing = ever_set & ever_clear & low_bits(address_bits.saturating_sub(shift));
    (0..=u64::BITS - differing.leading_zeros()).map(|bits| 1 << bits)
}

/// An array of structs is split by member where that is better, unless it has an attribute of its own.
fn whole_or_split(workload: &Workload, geometry: &Geometry, family: DeviceFamily) -> System {
    let whole = ram(workload, geometry, family);
    let members = if geometry.is_memory { None } else { members::split(workload) };
    let systems: Vec<_> = members.iter().flatten().map(|member| ram(member, geometry, family)).collect();
    let estimate = systems.iter().filter_map(|system| system.estimate).reduce(Estimate::plus);
    let parts = systems.len() as u64;
    match systems.into_iter().max_by_key(System::gravity).map(|worst| System { estimate, parts, ..worst }) {
        Some(split) if parts > 1 && (split.verdict, split.blocks()) < (whole.verdict, whole.blocks()) => {
            split
        }
        _ => whole,
    }
}

fn ram(workload: &Workload, geometry: &Geometry, family: DeviceFamily) -> System {
    let widths = widths(workload, geometry);
    let mut spreads = Vec::new();
    for (width, words) in widths.iter().rev() {
        let Some(single) = Banking::new(1, *width, geometry.stripe) else { continue };
        let counts = match geometry.banks {
            Some(banks) => vec![banks],
            None => useful_banks(words, single.shift, workload.bytes()).collect(),
        };
        let bankings = counts.into_iter().filter_map(|banks| Banking::new(banks, *width, geometry.stripe));
        spreads.extend(bankings.map(|banking| Spread::new(workload, words, banking)));
    }
    let cheapest = |pump| {
        let ports = Ports::new(geometry, pump);
        let costs = spreads.iter().filter_map(|spread| Some((spread.cost(geometry, ports)?, spread, ports)));
        costs.min_by_key(|&(cost, ..): &(Cost, _, _)| cost)
    };
    if let Some((_, spread, ports)) =
        super::plan::choose_pump(family, geometry.pump, cheapest, |&(cost, ..)| cost)
    {
        return built(spread, geometry, ports, Verdict::StallFree, Ground::Ports);
    }
    let ports = Ports::new(geometry, geometry.pump.unwrap_or(family.highest_pump()));
    let (width, words) = &widths[0];
    let banks = geometry.banks.unwrap_or_else(|| banks_to_spread(workload, words, *width, ports));
    let Some(banking) = Banking::new(banks, *width, geometry.stripe) else {
        return predict(workload, &Geometry { is_irregular: true, ..geometry.clone() }, family);
    };
    let spread = Spread::new(workload, words, banking);
    if spreads.iter().any(|spread| spread.fits_over_intervals(ports)) {
        return built(&spread, geometry, ports, Verdict::Unknown, Ground::SlowLoop);
    }
    built(&spread, geometry, ports, Verdict::Arbitrated, Ground::Ports)
}

/// An arbitrated memory gets banks enough for its accesses to have a port each, if they spread evenly.
fn banks_to_spread(workload: &Workload, words: &[Word], width: u64, ports: Ports) -> u64 {
    let Counts { loads, stores } = demand::peak(words, &workload.arms);
    let most = workload.bytes().map_or(u64::MAX, |bytes| bytes.div_ceil(width).max(1));
    (loads + stores).div_ceil(2 * ports.pump).min(most).next_power_of_two()
}

fn built(spread: &Spread, geometry: &Geometry, ports: Ports, verdict: Verdict, ground: Ground) -> System {
    let (build, estimate) = (Some(spread.build(geometry, ports)), spread.estimate(geometry, ports));
    System { kind: MemoryKind::Ram, verdict, ground, accesses: None, build, estimate, parts: 1 }
}
