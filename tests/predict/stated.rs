//! The memory systems that the vendor has published, and the patterns of real designs. The expected
//! figures are the vendor's, or are counted from the sources in `fixtures/report/`.

use super::memory_in;
use crate::support::read;
use spirv_annotate::{DeviceFamily, Memory, MemoryKind, Module, Report, ReportOptions, Verdict};

fn reports(fixture: &str, family: DeviceFamily) -> [Report; 2] {
    let mut options = ReportOptions::default();
    options.family = family;
    ["hw", "emu"].map(|form| {
        Module::parse(form, &read(&format!("report/{fixture}.{form}.spv"))).unwrap().report(&options)
    })
}

/// Reads, writes, banks, bank width and replicates.
fn figures(memory: &Memory) -> [u64; 5] {
    [memory.reads(), memory.writes(), memory.banks(), memory.bank_width(), memory.replicates()]
        .map(Option::unwrap)
}

#[track_caller]
fn assert_systems(fixture: &str, family: DeviceFamily, cases: &[(&str, Verdict, [u64; 5])]) {
    for report in reports(fixture, family) {
        for &(kernel, verdict, expected) in cases {
            let a = memory_in(&report, kernel, "a");
            assert_eq!((a.verdict(), figures(a)), (verdict, expected), "{kernel}, {}", report.source());
        }
    }
}

use Verdict::{Arbitrated, StallFree, Unknown};

#[test]
fn the_published_single_tasks() {
    let on_any_family = [
        ("Case1", StallFree, [2, 2, 1, 8, 1]),
        ("Case2", Arbitrated, [2, 2, 1, 4, 1]),
        ("Case3", StallFree, [2, 2, 2, 2, 1]),
        ("Case4", StallFree, [2, 2, 1, 2, 1]),
        ("Case5", Arbitrated, [2, 2, 1, 2, 1]),
        ("Case6", Arbitrated, [16, 16, 1, 16, 1]),
        ("Case7", StallFree, [3, 1, 1, 4, 3]),
        ("Case8", StallFree, [3, 1, 1, 4, 1]),
        ("Case11", StallFree, [4, 5, 8, 4, 1]),
        ("Case12", StallFree, [16, 4, 4, 4, 4]),
        ("Case13", StallFree, [16, 4, 4, 4, 2]),
    ];
    assert_systems("stated", DeviceFamily::Arria10, &on_any_family);
    assert_systems("stated", DeviceFamily::Agilex7, &on_any_family);
    assert_systems("stated", DeviceFamily::Agilex7, &[("Case10", Arbitrated, [4, 5, 8, 4, 1])]);
    for report in reports("stated", DeviceFamily::Agilex7) {
        let a = |kernel| memory_in(&report, kernel, "a");
        assert_eq!(["Case1", "Case4", "Case11"].map(|kernel| a(kernel).m20k()), [2, 1, 5].map(Some));
        assert_eq!(["Case12", "Case13"].map(|kernel| a(kernel).mlab()), [Some(32), Some(16)]);
        assert_eq!((a("Case14").kind(), a("Case14").m20k()), (MemoryKind::Registers, None));
    }
}

#[test]
fn the_published_work_groups() {
    let cases = [
        ("Case9Swapped", Arbitrated, [4, 4, 2, 4, 1]),
        ("Case15", StallFree, [6, 1, 1, 4, 2]),
        ("Case16", StallFree, [4, 3, 1, 4, 4]),
        ("Case17", Arbitrated, [7, 6, 4, 4, 1]),
    ];
    assert_systems("stated_groups", DeviceFamily::Arria10, &cases);
    let json = crate::support::run(&[
        "report",
        "report/stated_groups.hw.spv",
        "--family",
        "Arria10",
        "--format",
        "json",
    ])
    .json();
    let pumps = super::items(&json["modules"][0]["kernels"])
        .iter()
        .map(|kernel| kernel["memories"][0]["system"]["pump"].as_u64());
    assert_eq!(Vec::from_iter(pumps.take(6)), [1, 2, 2, 2, 2, 2].map(Some));
}

/// docs/model.md lists them.
#[test]
fn where_the_model_and_the_vendor_differ() {
    // The vendor's: single pump, 7 replicates.
    assert_systems("stated_groups", DeviceFamily::Arria10, &[("Case15Seven", StallFree, [7, 1, 1, 4, 3])]);
    // The vendor's, from a release that did not fuse rows: 4 banks of 4 bytes.
    assert_systems("stated_groups", DeviceFamily::Arria10, &[("Case9", StallFree, [4, 4, 1, 16, 1])]);
    // The vendor's: 1 block. A true dual port is only 20 bits wide.
    let [report, _] = reports("stated", DeviceFamily::Arria10);
    assert_eq!(["Case2", "Case8"].map(|kernel| memory_in(&report, kernel, "a").m20k()), [Some(2); 2]);
}

#[test]
fn simd_lanes_multiply_the_accesses_that_differ_between_them() {
    let cases = [
        ("Lanes", StallFree, [8, 8, 8, 4, 8]),
        ("Neighbours", StallFree, [1, 8, 1, 32, 1]),
        ("Linear", StallFree, [4, 4, 1, 16, 4]),
    ];
    assert_systems("stated_groups", DeviceFamily::Agilex7, &cases);
}

#[test]
fn the_ways_that_real_designs_unroll_and_index() {
    let cases = [
        ("Folded", StallFree, [8, 8, 8, 4, 1]),
        ("Recursed", StallFree, [16, 4, 4, 4, 4]),
        ("Stepped", StallFree, [64, 64, 64, 4, 1]),
        ("Squeezed", Arbitrated, [64, 64, 1, 4, 1]),
        ("Partly", StallFree, [4, 4, 4, 4, 1]),
        ("Misaligned", Arbitrated, [4, 4, 4, 4, 1]),
        ("Counted", StallFree, [8, 8, 8, 4, 1]),
        ("Parts", StallFree, [1, 32, 4, 32, 1]),
        ("Tables", StallFree, [4, 4, 4, 4, 1]),
        ("Padded", StallFree, [1, 1, 1, 4, 1]),
    ];
    assert_systems("patterns", DeviceFamily::Agilex7, &cases);
}

#[test]
fn an_index_that_is_written_twice_is_one_address_unless_it_may_have_changed() {
    let cases = [
        ("Reread", StallFree, [1, 1, 1, 4, 1]),
        ("Rewritten", Arbitrated, [2, 1, 1, 4, 1]),
        ("Polled", Arbitrated, [2, 1, 1, 4, 1]),
        ("Volatile", Arbitrated, [2, 1, 1, 4, 1]),
        ("Clamped", StallFree, [1, 1, 1, 4, 1]),
        ("Crossed", Arbitrated, [2, 1, 1, 4, 1]),
    ];
    assert_systems("idioms", DeviceFamily::Agilex7, &cases);
}

#[test]
fn a_choice_between_elements_that_were_just_loaded_is_no_access() {
    let cases = [("Larger", StallFree, [2, 1, 2, 4, 1]), ("Either", StallFree, [1, 1, 1, 4, 1])];
    assert_systems("idioms", DeviceFamily::Agilex7, &cases);
    for report in reports("idioms", DeviceFamily::Agilex7) {
        assert_eq!(memory_in(&report, "Sorted", "a").kind(), MemoryKind::Registers);
    }
}

#[test]
fn masks_on_counters_and_integer_built_ins_give_known_bits() {
    let cases = [
        ("Wrapped", StallFree, [4, 4, 4, 4, 1]),
        ("Overrun", Arbitrated, [4, 4, 4, 4, 1]),
        ("Unstarted", Arbitrated, [4, 4, 4, 4, 1]),
        ("Least", StallFree, [4, 4, 4, 4, 1]),
        ("Mirrored", StallFree, [4, 4, 4, 4, 1]),
        ("Fused", StallFree, [4, 4, 4, 4, 1]),
    ];
    assert_systems("idioms", DeviceFamily::Agilex7, &cases);
}

#[test]
fn ports_are_shared_only_by_what_cannot_overlap() {
    let cases = [
        ("Arms", StallFree, [1, 1, 1, 4, 1]),
        ("NoArms", Arbitrated, [1, 2, 1, 4, 1]),
        ("InTurn", StallFree, [1, 1, 1, 4, 1]),
        ("Overlapped", Arbitrated, [1, 2, 1, 4, 1]),
        ("Unpipelined", StallFree, [1, 1, 1, 4, 1]),
        ("Zeroed", StallFree, [1, 1, 2, 4, 1]),
        ("Slow", Unknown, [1, 2, 1, 4, 1]),
    ];
    assert_systems("patterns", DeviceFamily::Agilex7, &cases);
}

#[test]
fn a_verdict_has_its_reason_and_a_doubt_stays_with_the_memories_that_it_touches() {
    for report in reports("patterns", DeviceFamily::Agilex7) {
        let reason = |kernel| memory_in(&report, kernel, "a").reason();
        assert_eq!(reason("Squeezed"), "line 45 stores 64 times a cycle into bank 0, which has 1 write port");
        for (kernel, cause) in [
            ("OpenEnded", "no constant trip count"),
            ("Million", "limit of unrolling"),
            ("Handed", "not in this module"),
        ] {
            let a = memory_in(&report, kernel, "a");
            assert!(
                a.verdict() == Unknown && a.reads().is_none() && a.reason().contains(cause),
                "{kernel}: {}",
                a.reason()
            );
        }
        assert_eq!(memory_in(&report, "OpenEnded", "b").verdict(), StallFree);
    }
}

#[test]
fn only_real_memories_are_listed_and_cost_blocks() {
    for report in reports("patterns", DeviceFamily::Agilex7) {
        let listed = |kernel: &str| {
            let memories = report.kernels().iter().find(|it| it.name().ends_with(kernel)).unwrap().memories();
            Vec::from_iter(memories.iter().map(|it| (it.name().unwrap(), it.bytes().unwrap())))
        };
        assert_eq!(listed("Counted"), [("a", 2048)]);
        assert_eq!(listed("Split"), [("rings.left.slots", 1024), ("rings.right.slots", 1024)]);
        assert_eq!(figures(memory_in(&report, "Split", "rings.right.slots")), [1, 1, 1, 4, 1]);
        let table = |name| memory_in(&report, "Tables", name);
        assert_eq!(
            (table("read").kind(), table("read").replicates(), table("read").m20k()),
            (MemoryKind::Rom, Some(4), Some(4))
        );
        assert_eq!((table("unread").kind(), table("unread").m20k()), (MemoryKind::Rom, Some(0)));
    }
}

#[test]
fn private_copies_are_mentioned_where_they_may_be_built() {
    let report = super::report(&read("report/patterns.hw.spv"));
    let copied = super::items(&report["kernels"])
        .iter()
        .filter(|kernel| kernel["memories"][0]["system"]["may_be_copied"] == true);
    assert_eq!(
        Vec::from_iter(copied.map(|kernel| kernel["name"].as_str().unwrap())),
        ["run(int*, int)::Copied"]
    );
}

#[test]
fn a_partial_copy_changes_only_its_bytes() {
    let report = super::report(&read("report/patterns.hw.spv"));
    let kernel = super::items(&report["kernels"])
        .iter()
        .find(|kernel| kernel["name"] == "run(int*, int)::PartialCopy");
    assert_eq!(super::touched(super::memory(kernel.unwrap(), "a")), [(0x1ff / 7) & 63]);
}
