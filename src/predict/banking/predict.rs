//! What the back end would build. It aims at the smallest stall-free system, and else at the
//! smallest arbitrated one. `docs/model.md` says which rules are the vendor's, and which inferred.

use super::demand::{self, Counts};
use super::footprint::Footprint;
use super::habits::Habits;
use super::plan::Spread;
use super::ports::Ports;
use super::system::{Ground, MemoryKind, System, Verdict};
use super::usage::WIDEST_ACCESS;
use super::words::{self, Word};
use super::workload::{Request, Workload};
use super::{members, sweeps};
use crate::predict::graph::access::SMALL_BYTES;
use crate::predict::graph::number::low_bits;
use crate::translate::ram::estimate::Rams;
use crate::translate::ram::geometry::{Banking, Geometry, Resource, bits_for};
use std::borrow::Cow;

/// The widest word that fusing makes unasked.
pub const WIDEST_WORD: u64 = 1024;

pub fn predict(workload: &Workload, geometry: &Geometry, habits: Habits) -> System {
    let setting = &workload.setting;
    let registers = |ground| System::new(MemoryKind::Registers, Verdict::StallFree, ground);
    let unknown = |ground| System {
        footprint: at_least(workload, geometry, habits),
        ..System::new(MemoryKind::Ram, Verdict::Unknown, ground)
    };
    let removed = |kind| System {
        footprint: Some(Footprint::nothing(geometry)),
        ..System::new(kind, Verdict::StallFree, Ground::NeverRead)
    };
    let is_read_only = workload.is_read_only();
    let is_free = !geometry.is_memory && (setting.is_private || setting.is_host_writable);
    let is_small = setting.is_single_task && workload.bytes().is_some_and(|bytes| bytes <= SMALL_BYTES);
    let may_be_indexed = workload.has_run_time_index || setting.is_in_doubt;

    let system = if geometry.resource == Some(Resource::Register) {
        registers(Ground::AskedForRegisters)
    } else if is_free && is_small && may_be_indexed && !is_read_only {
        registers(Ground::Small)
    } else if setting.is_in_doubt {
        unknown(Ground::InDoubt)
    } else if is_read_only && workload.requests.is_empty() {
        removed(MemoryKind::Rom)
    } else if !workload.is_read && !setting.is_host_writable && !geometry.is_memory {
        removed(MemoryKind::Ram)
    } else if is_free && !may_be_indexed {
        registers(Ground::ConstantIndexes)
    } else if geometry.is_irregular {
        unknown(Ground::IrregularBanking)
    } else if workload.requests.iter().any(|request| request.size > WIDEST_ACCESS) {
        unknown(Ground::TooWide)
    } else if is_read_only {
        rom(&served(workload), geometry, habits)
    } else {
        let sweeps = sweeps::all(workload).iter().map(|first| first.origin).collect();
        System { sweeps, ..whole_or_split(&with_one_word(workload, geometry), geometry, habits) }
    };
    let accesses = (!setting.is_in_doubt).then(|| demand::peak(&words::unfused(workload), &workload.arms));
    System { accesses, ..system }
}

/// With every open choice at its cheapest.
fn at_least(workload: &Workload, geometry: &Geometry, habits: Habits) -> Option<Footprint> {
    let (banks, width) =
        (geometry.banks.unwrap_or(1), geometry.bank_width.unwrap_or(narrowest_word(workload)));
    let one = Rams::single(habits.block, width, workload.bytes()?.div_ceil(width).div_ceil(banks));
    let overlap = workload.setting.overlap;
    let rams = Rams { banks, copies: *overlap.range(geometry).start(), ..one };
    Some(Footprint::new(rams, geometry, overlap).with_replicates(None))
}

/// The requests that need a port. A read of a ROM at a constant address is a constant.
pub fn served(workload: &Workload) -> Cow<'_, Workload> {
    let mut served = Cow::Borrowed(workload);
    if workload.is_read_only() {
        served.to_mut().requests.retain(|read| !read.address.is_constant());
    }
    served
}

/// A copy of all of it makes it one word, unless an attribute says otherwise. The loads between two stores then
/// take their bytes out of one load of that word.
fn with_one_word<'a>(workload: &'a Workload, geometry: &Geometry) -> Cow<'a, Workload> {
    let is_whole = |request: &Request| workload.bytes().is_some_and(|bytes| request.size >= bytes);
    let mut shared = Cow::Borrowed(workload);
    if !geometry.is_memory && workload.requests.iter().any(is_whole) {
        let is_plain_load = |request: &Request| !request.is_store() && !request.is_ordered;
        shared.to_mut().requests.dedup_by(|later, first| {
            is_plain_load(later) && is_plain_load(first) && later.when.region == first.when.region
        });
    }
    shared
}

/// The word that holds the widest access.
pub fn narrowest_word(workload: &Workload) -> u64 {
    let element = workload.setting.shape.as_ref().map_or(1, |shape| shape.element.clamp(1, WIDEST_WORD));
    workload.requests.iter().map(|request| request.size).max().unwrap_or(element).next_power_of_two()
}

/// Each read gets a copy, unless the attributes ask for banks or allow too few replicates. Then the reads
/// share ports, as those of a RAM do.
fn rom(reads: &Workload, geometry: &Geometry, habits: Habits) -> System {
    let copied = copy_for_each_read(reads.clone(), geometry, habits);
    let is_overruled = copied.build.as_ref().is_some_and(|build| {
        geometry.banks.is_some() || geometry.max_replicates.is_some_and(|most| build.replicates > most)
    });
    if is_overruled { System { kind: MemoryKind::Rom, ..ram(reads, geometry, habits) } } else { copied }
}

/// A copy holds only the part of the table that its read can reach.
fn copy_for_each_read(mut reads: Workload, geometry: &Geometry, habits: Habits) -> System {
    reads.requests.iter_mut().for_each(|read| (read.when.stage, read.when.phase) = (0, 0));
    let width = geometry.bank_width.unwrap_or(narrowest_word(&reads));
    let words = words::fuse(&reads, width);
    let copy = |word: &Word| {
        let last = word.address.max.max(0).unsigned_abs().min(reads.bytes()?.saturating_sub(1));
        let reach = last.saturating_sub(word.address.min.max(0).unsigned_abs());
        Some(Footprint::new(
            Rams::single(habits.block, width, reach / width + 1),
            geometry,
            reads.setting.overlap,
        ))
    };
    let ports = Ports { pump: 1, is_simple: true, max_replicates: None };
    let build = match Banking::new(1, width, geometry.stripe) {
        Some(banking) if !words.is_empty() => {
            Some(Spread::new(&reads, &words, banking, habits).build(geometry, ports))
        }
        _ => None,
    };
    let all = words.iter().try_fold(Footprint::nothing(geometry), |sum, word| Some(sum.plus(copy(word)?)));
    let footprint = all.map(|all| all.with_replicates(Some(words.len() as u64)));
    System { build, footprint, ..System::new(MemoryKind::Rom, Verdict::StallFree, Ground::ReadOnly) }
}

/// The widths that the back end may choose, the narrowest first, each with its words. Neighbours fuse while
/// they fill a wider word.
fn widths(workload: &Workload, geometry: &Geometry) -> Vec<(u64, Vec<Word>)> {
    let narrowest = geometry.bank_width.unwrap_or(narrowest_word(workload));
    let widest = geometry.bank_width.unwrap_or(WIDEST_WORD.max(narrowest));
    let wider = std::iter::successors(Some(narrowest), |width| width.checked_mul(2));
    let fused = wider.take_while(|&width| width <= widest).map(|width| (width, words::fuse(workload, width)));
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
fn whole_or_split(workload: &Workload, geometry: &Geometry, habits: Habits) -> System {
    let whole = ram(workload, geometry, habits);
    let members = if geometry.is_memory { None } else { members::split(workload) };
    let systems: Vec<_> = members.iter().flatten().map(|member| ram(member, geometry, habits)).collect();
    let footprint = systems.iter().filter_map(|system| system.footprint).reduce(Footprint::plus);
    let parts = systems.len() as u64;
    match systems.into_iter().max_by_key(System::gravity).map(|worst| System { footprint, parts, ..worst }) {
        Some(split) if parts > 1 && (split.verdict, split.price()) < (whole.verdict, whole.price()) => split,
        _ => whole,
    }
}

fn ram(workload: &Workload, geometry: &Geometry, habits: Habits) -> System {
    let widths = widths(workload, geometry);
    let mut spreads = Vec::new();
    for (width, words) in widths.iter().rev() {
        let Some(single) = Banking::new(1, *width, geometry.stripe) else { continue };
        let counts = match geometry.banks {
            Some(banks) => vec![banks],
            None => useful_banks(words, single.shift, workload.bytes()).collect(),
        };
        let bankings = counts.into_iter().filter_map(|banks| Banking::new(banks, *width, geometry.stripe));
        spreads.extend(bankings.map(|banking| Spread::new(workload, words, banking, habits)));
    }
    let cheapest = |ports| {
        let costs =
            spreads.iter().filter_map(|spread| Some((spread.cost(geometry, ports)?, (spread, ports))));
        costs.min_by_key(|&(cost, _)| cost)
    };
    if let Some((_, (spread, ports))) = habits.choose_ports(geometry, cheapest) {
        return built(spread, geometry, ports, Verdict::StallFree, Ground::Ports);
    }
    let (mut ports, mut ground) = (habits.most_ports(geometry), Ground::Ports);
    if spreads.iter().any(|spread| spread.replicates(ports).is_some()) {
        (ports.max_replicates, ground) = (Some(1), Ground::NoRoom);
    }
    // Neighbours fuse though that ends no stall, if half the accesses then fill a word. Banks that are asked for
    // hold one access each.
    let is_well_filled = |(width, words): &&(u64, Vec<Word>)| {
        geometry.banks.is_none()
            && 2 * words.iter().filter(|word| word.bytes >= *width).count() >= words.len()
    };
    let (width, words) = widths.iter().rfind(is_well_filled).unwrap_or(&widths[0]);
    let banks = geometry.banks.unwrap_or_else(|| banks_to_spread(workload, words, *width, ports));
    let Some(banking) = Banking::new(banks, *width, geometry.stripe) else {
        return predict(workload, &Geometry { is_irregular: true, ..geometry.clone() }, habits);
    };
    let spread = Spread::new(workload, words, banking, habits);
    if spreads.iter().any(|spread| spread.fits_over_intervals(ports)) {
        return built(&spread, geometry, ports, Verdict::Unknown, Ground::SlowLoop);
    }
    built(&spread, geometry, ports, Verdict::Arbitrated, ground)
}

/// An arbitrated memory gets banks enough for its accesses to have a port each, if they spread evenly.
fn banks_to_spread(workload: &Workload, words: &[Word], width: u64, ports: Ports) -> u64 {
    let Counts { loads, stores } = demand::peak(words, &workload.arms);
    let most = workload.bytes().map_or(u64::MAX, |bytes| bytes.div_ceil(width).max(1));
    (loads + stores).div_ceil(2 * ports.pump).min(most).next_power_of_two()
}

fn built(spread: &Spread, geometry: &Geometry, ports: Ports, verdict: Verdict, ground: Ground) -> System {
    let (build, footprint) = (Some(spread.build(geometry, ports)), spread.footprint(geometry, ports));
    System { build, footprint, ..System::new(MemoryKind::Ram, verdict, ground) }
}
