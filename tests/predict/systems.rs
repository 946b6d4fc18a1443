//! Memory systems that are worked out by hand from `fixtures/systems/systems.cpp` and the rules of the model.

use super::builder::Builder;
use super::{bank_counts, first_kernel, items, memory, names, report};
use crate::support::{modules, read};
use serde_json::{Value, json};
use spirv_annotate::{Format, Module, Project, Report, ReportOptions};
use std::sync::LazyLock;

const FIXTURE: &str = "systems/systems.hw.spv";

static REPORT: LazyLock<Value> = LazyLock::new(|| report(&read(FIXTURE)));

#[track_caller]
fn kernel(name: &str) -> &'static Value {
    let is_it = |kernel: &&Value| kernel["name"].as_str().unwrap().ends_with(&format!("::{name}"));
    items(&REPORT["kernels"]).iter().find(is_it).unwrap()
}

#[track_caller]
fn system(kernel_name: &str, name: &str, fields: &[&str]) -> Value {
    let system = &memory(kernel(kernel_name), name)["system"];
    fields.iter().map(|&field| system[field].clone()).collect()
}

#[test]
fn a_wide_vector_is_one_access_of_many_words() {
    // 128 bytes in words of 8.
    assert_eq!(
        system("WideVector", "rows", &["verdict", "writes", "word_writes"]),
        json!(["arbitrated", 1, 16])
    );
}

#[test]
fn volatile_and_atomic_accesses_are_made_as_they_are_written() {
    let fields = ["verdict", "word_reads", "word_writes"];
    assert_eq!(system("Volatile", "port", &fields), json!(["arbitrated", 1, 3]));
    assert_eq!(system("Atomics", "counters", &fields), json!(["arbitrated", 4, 4]));
}

#[test]
fn an_array_that_is_filled_from_either_of_two_tables_is_a_ram() {
    assert_eq!(system("TwoTables", "curve", &["kind", "verdict"]), json!(["ram", "arbitrated"]));
}

#[test]
fn a_rom_has_no_more_replicates_than_its_cap() {
    let figures = |name| system("CappedRom", name, &["kind", "verdict", "replicates"]);
    assert_eq!(figures("one"), json!(["rom", "arbitrated", 1]));
    // Each replicate has two ports for the six loads.
    assert_eq!(figures("three"), json!(["rom", "stall-free", 3]));
    assert_eq!(figures("six"), json!(["rom", "stall-free", 6]));
}

#[test]
fn the_attributes_of_a_member_hold_wherever_its_struct_lies() {
    for name in ["GroupMember", "GlobalMember"] {
        let figures = system(name, "Cells::cells", &["verdict", "banks", "writes"]);
        assert_eq!(figures, json!(["arbitrated", 1, 4]), "{name}");
    }
    let spare = items(&kernel("GroupMember")["memories"]).iter().find(|it| it["known_as"] == "shared.spare");
    assert_eq!(spare.unwrap()["system"]["verdict"], "stall-free");
    assert_eq!(system("AccessorMember", "several", &["verdict"]), json!(["unknown"]));
}

#[test]
fn a_table_that_ends_in_zeros_keeps_its_members() {
    assert_eq!(names(&kernel("ZeroTail")["memories"]), ["Filter::taps"]);
    assert_eq!(bank_counts(memory(kernel("ZeroTail"), "Filter::taps")), [(1, 0), (1, 0)]);
    // An odd index is in the second bank.
    assert_eq!(bank_counts(memory(kernel("AllInPieces"), "Filter::taps")), [(0, 0), (1, 0)]);
}

#[test]
fn the_accesses_of_kernels_to_one_device_global_add_up() {
    for name in ["Fill", "Use"] {
        let figures = |global| system(name, global, &["verdict", "replicates", "shared_by"]);
        // The store goes to every replicate, and leaves each a port for one load.
        assert_eq!(figures("gains"), json!(["stall-free", 8, 2]));
        assert_eq!(memory(kernel(name), "gains")["estimate"]["m20k"], 16);
        assert_eq!(figures("contested"), json!(["arbitrated", 1, 2]));
        // The two loops that store never overlap.
        assert_eq!(figures("phased"), json!(["stall-free", 1, 2]));
    }
}

#[test]
fn a_kernel_is_reported_and_advised_alone_as_it_is_among_all() {
    let bytes = read(FIXTURE);
    let module = Module::parse("test", &bytes).unwrap();
    let kernels =
        |options: &ReportOptions| serde_json::to_value(module.advise(options).report().kernels()).unwrap();
    let all = kernels(&ReportOptions::default());
    for name in ["Use", "GroupMember", "CappedRom", "Lanes"] {
        let mut options = ReportOptions::default();
        options.kernel = Some(name.to_owned());
        let alone = kernels(&options);
        assert_eq!(items(&alone).len(), 1);
        assert_eq!(Some(&alone[0]), items(&all).iter().find(|it| it["name"] == alone[0]["name"]));
    }
}

#[test]
fn an_fpga_mem_has_any_number_of_banks() {
    let figures = |name| system("Fifths", name, &["verdict", "banks", "depth", "address_bits"]);
    assert_eq!(figures("anywhere"), json!(["stall-free", 5, 64, null]));
    // Word `5·t + k` is in bank `k`. Word `6·t + k` may be in any.
    assert_eq!(figures("columns"), json!(["stall-free", 5, 128, null]));
    assert_eq!(figures("skewed")[0], "arbitrated");
}

#[test]
fn an_array_of_structs_is_split_by_member_unless_it_is_copied_whole() {
    assert_eq!(system("Members", "apart", &["verdict", "split_into"]), json!(["stall-free", 3]));
    // Each member has 512 words of at most 32 bits, which take one block.
    assert_eq!(memory(kernel("Members"), "apart")["estimate"]["m20k"], 3);
    assert_eq!(system("Members", "copied", &["verdict", "split_into"]), json!(["arbitrated", null]));
}

#[test]
fn the_arrays_in_an_array_of_structs_are_memories() {
    assert_eq!(names(&kernel("Lanes")["memories"]), ["picked.slots", "lanes.slots", "picked.fill"]);
    assert_eq!(system("Lanes", "lanes.slots", &["verdict", "instances"]), json!(["stall-free", 4]));
    assert_eq!(system("Lanes", "picked.slots", &["verdict", "instances"]), json!(["stall-free", 1]));
    assert_eq!(memory(kernel("Lanes"), "picked.slots")["dimensions"], json!([32, 512]));
}

#[test]
fn an_access_in_a_library_is_shown_at_the_call() {
    let source = String::from_utf8(read("systems/systems.cpp")).unwrap();
    let line_of = |code| source.lines().position(|line| line.contains(code)).unwrap() + 1;
    let (fill, swap, last) = (line_of("bins.fill"), line_of("std::swap"), line_of("= bins[n"));
    let bins = memory(kernel("Library"), "bins");
    assert!(bins["system"]["reason"].as_str().unwrap().starts_with(&format!("line {swap} stores 2 times")));
    let sites =
        items(&bins["sites"]).iter().map(|it| json!([it["location"]["line"], it["loads"], it["stores"]]));
    assert_eq!(Value::from_iter(sites), json!([[fill, 0, 1], [swap, 2, 2], [last, 1, 0]]));
}

#[test]
fn a_short_loop_over_banked_members_stays_rolled_and_zeros_are_no_table() {
    let report = report(&read("profile/stored/counts.spv"));
    let kernel = |name| items(&report["kernels"]).iter().find(|it| it["name"] == name).unwrap();
    assert_eq!(memory(kernel("Members"), "Channel::taps")["system"]["writes"], 1);
    assert_eq!(names(&kernel("Temporaries")["memories"]), ["row", "passed"]);
}

#[test]
fn an_access_is_past_the_limit_of_width_or_counted_in_words() {
    for (length, verdict) in [(1024, "arbitrated"), (1025, "unknown")] {
        let (mut b, unknown) = Builder::in_kernel();
        let (array, int) = (b.array("a", &[2, length], "{bankwidth:4}{numbanks:1}"), b.int());
        let row = b.array_of(int, &[length]);
        let (value, pointer) = (b.value(spirv::Op::Undef, row, &[]), b.pointer(row));
        let to = b.value(spirv::Op::AccessChain, pointer, &[array, unknown]);
        b.store(to, value);
        assert_eq!(memory(&first_kernel(&b.finish()), "a")["system"]["verdict"], verdict);
    }
}

#[test]
fn memories_share_a_prediction_only_if_they_are_used_alike() {
    let (mut b, _) = Builder::in_kernel();
    for (name, is_one_arm_each) in [("first", true), ("second", false), ("third", true)] {
        let (array, condition) =
            (b.array(name, &[64], "{bankwidth:4}{numbanks:1}{simple_dual_port:1}"), b.condition());
        b.branch(condition, |b, holds| {
            for _ in 0..if is_one_arm_each { 1 } else { 2 * usize::from(holds) } {
                let index = b.unknown();
                let element = b.element(array, &[index]);
                b.store(element, index);
            }
        });
    }
    let kernel = first_kernel(&b.finish());
    let verdicts = ["first", "second", "third"].map(|name| &memory(&kernel, name)["system"]["verdict"]);
    assert_eq!(verdicts, ["stall-free", "arbitrated", "stall-free"]);
}

fn written(report: Report, format: Format) -> String {
    let mut text = Vec::new();
    Report::write(&[report], format, &mut text).unwrap();
    String::from_utf8(text).unwrap()
}

#[test]
fn the_json_holds_all_that_the_text_shows() {
    let is_chosen = |name: &&String| name.ends_with(".hw.spv") && !name.contains("non_ascii");
    for fixture in
        modules().iter().filter(is_chosen).filter(|name| name.starts_with("compiled") || *name == FIXTURE)
    {
        let report = Module::parse(fixture, &read(fixture)).unwrap().report(&ReportOptions::default());
        let json = written(report.clone(), Format::Json);
        let stored = serde_json::from_str::<Value>(&json).unwrap()["modules"][0].take();
        let read_back: Report = serde_json::from_value(stored).unwrap();
        assert_eq!(written(read_back.clone(), Format::Json), json, "{fixture}");
        assert_eq!(written(read_back, Format::Text), written(report, Format::Text), "{fixture}");
    }
}

#[test]
fn a_report_that_is_made_relative_names_no_folder_above_the_project() {
    let json = report(&read("compiled/quirks.hw.spv")).to_string() + &REPORT.to_string();
    let json = json
        .replace(r#""file":""#, r#""file":"/home/ann/radar/src/"#)
        .replace("Cells::", "C<(lambda at /home/ann/radar/a.cpp:1:2)>::");
    for report in serde_json::Deserializer::from_str(&json).into_iter::<Report>() {
        let mut report = report.unwrap();
        report.make_relative(&Project::at(["/home/ann/radar"]));
        let page = written(report, Format::Html);
        assert!(page.contains("\"src/") && !page.contains("/home/ann"));
    }
}
