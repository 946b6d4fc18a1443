//! What a design takes of the chip. Each figure is one that a report of the back end gives for such hardware, or
//! is counted from the fixture's source by the rules of `docs/cost.md`.

use super::{items, memory};
use crate::support::{read, run};
use serde_json::{Value, json};
use spirv_annotate::DeviceFamily::{self, Agilex7, Arria10, CycloneV, Stratix10};
use spirv_annotate::{Module, Part, ReportOptions};

fn path(fixture: &str) -> String {
    format!("area/{fixture}_hardware.spv")
}

fn design(fixture: &str, family: DeviceFamily) -> Value {
    let mut options = ReportOptions::default();
    options.family = family;
    serde_json::to_value(Module::parse("test", &read(&path(fixture))).unwrap().report(&options)).unwrap()
}

#[track_caller]
fn kernel<'a>(design: &'a Value, name: &str) -> &'a Value {
    let is_named = |it: &&Value| it["name"].as_str().unwrap().ends_with(&format!("::{name}"));
    items(&design["kernels"]).iter().find(is_named).unwrap_or_else(|| panic!("no kernel is named {name}"))
}

/// The items of one kind in all stages.
fn pieces<'a>(kernel: &'a Value, kind: &'a str) -> impl Iterator<Item = &'a Value> {
    let all = items(&kernel["stages"]).iter().filter_map(|stage| stage["items"].as_array()).flatten();
    all.filter(move |item| item["kind"] == kind)
}

fn sum(kernel: &Value, kind: &str, figure: &str) -> u64 {
    pieces(kernel, kind).filter_map(|item| item[figure].as_u64()).sum()
}

/// The name of each load-store unit, sorted.
fn units(kernel: &Value) -> Vec<&str> {
    let each = pieces(kernel, "load-store-unit")
        .flat_map(|it| vec![it["name"].as_str().unwrap(); it["count"].as_u64().unwrap() as usize]);
    let mut units: Vec<_> = each.collect();
    units.sort_unstable();
    units
}

#[track_caller]
fn assert_dsps(design: &Value, expected: &[(&str, f64)]) {
    let dsps = |name| {
        let amounts = pieces(kernel(design, name), "arithmetic").filter_map(|item| item["dsp"].as_f64());
        (name, amounts.sum::<f64>())
    };
    assert_eq!(expected.iter().map(|&(name, _)| dsps(name)).collect::<Vec<_>>(), expected);
}

/// The codes of the findings.
fn check(fixture: &str, flags: &[&str]) -> Vec<String> {
    let run = run(&[&["check", &path(fixture), "--format=json"], flags].concat());
    let json = run.json();
    items(&json["modules"][0]["findings"]).iter().map(|it| it["code"].as_str().unwrap().to_owned()).collect()
}

fn passes(fixture: &str, budget: u64) -> bool {
    run(&["check", &path(fixture), &format!("--max-m20k={budget}")]).status == 0
}

/// The M20Ks and MLABs of its shift registers, and the bits that are left in registers.
fn shifted(design: &Value, name: &str) -> [u64; 3] {
    let kernel = kernel(design, name);
    let left = kernel["total"]["register_bits"].as_u64().unwrap();
    [sum(kernel, "shift-register", "m20k"), sum(kernel, "shift-register", "mlab"), left]
}

#[test]
fn the_length_of_a_run_picks_registers_mlabs_or_blocks() {
    for family in [Arria10, Stratix10] {
        let shifts = design("shifts", family);
        assert_eq!(shifted(&shifts, "Four"), [0, 0, 4 * 32]);
        assert_eq!(shifted(&shifts, "Sixteen"), [0, 2, 0]);
        assert_eq!(shifted(&shifts, "Long"), [2, 0, 0]);
        assert_eq!(shifted(&shifts, "Fits"), [2, 0, 0]);
        assert_eq!(shifted(&shifts, "OneMore"), [4, 0, 0]);
        assert_eq!(shifted(&shifts, "Longer"), [4, 0, 0]);
    }
}

#[test]
fn each_tap_ends_a_run_and_each_lane_has_its_own() {
    let shifts = design("shifts", Arria10);
    // Runs of 100, 100 and 3.
    assert_eq!(shifted(&shifts, "Tapped"), [2, 0, 3 * 32]);
    assert_eq!(shifted(&shifts, "EveryTap"), [0, 0, 64 * 32]);
    assert_eq!(shifted(&shifts, "Ring"), [1, 0, 0]);
    assert_eq!(shifted(&shifts, "Lanes"), [3, 0, 0]);
}

#[test]
fn line_buffers_take_blocks_and_fail_a_budget() {
    let module = design("long_delay", Agilex7);
    assert_eq!(shifted(&module, "Lines"), [6 * 4, 0, 0]);
    assert_eq!(kernel(&module, "Lines")["m20k"], 24);
    assert!(!passes("long_delay", 24));
}

#[test]
fn an_array_in_registers_costs_its_bits_and_a_selector_for_each_load() {
    let module = design("many_registers", Agilex7);
    let lookup = kernel(&module, "Lookup");
    let selectors: Vec<_> = pieces(lookup, "selectors").map(|it| json!([it["count"], it["name"]])).collect();
    assert_eq!(selectors, [json!([8, "32-bit selector of 16384 inputs"])]);
    assert_eq!(module["total"]["register_bits"], 16384 * 32);
    assert_eq!(check("many_registers", &[]), ["many-registers"]);
    assert!(check("many_registers", &["--fit=AGF014"]).contains(&"does-not-fit".to_owned()));

    // A mask of 15 leaves a load 16 elements to reach.
    let masked = sum(kernel(&design("shifts", Agilex7), "Lookup"), "selectors", "alms");
    assert_eq!(masked, 32 * (1023 + 15) / 3);
}

#[test]
fn an_index_that_only_a_counter_moves_reaches_one_element_in_each_trip() {
    assert_eq!(sum(kernel(&design("shifts", Agilex7), "Wrapping"), "selectors", "alms"), 32);
}

#[test]
fn a_shift_register_that_starts_as_zeros_leaves_its_loop_known() {
    let module = design("shifts", Arria10);
    for name in ["Tapped", "EveryTap", "Ring"] {
        assert!(items(&kernel(&module, name)["loops"])[0]["ii"].is_u64(), "{name}");
    }
    assert_eq!(units(kernel(&module, "Tapped")), [LOAD, ACKNOWLEDGED]);
}

#[test]
fn a_pipe_is_a_fifo_that_the_module_pays_for_once() {
    let module = design("pipes", Agilex7);
    let brief = |it: &Value| {
        let name = it["name"].as_str().unwrap().rsplit("::").next();
        json!([name, it["bits"], it["depth"], it["m20k"], it["mlab"]])
    };
    let pipes: Vec<_> = items(&module["pipes"]).iter().map(brief).collect();
    let expected = [
        json!(["Wire", 32, 4, 0, 0]),
        json!(["Shallow", 32, 16, 0, 2]),
        json!(["Full", 32, 32, 1, 0]),
        json!(["Wide", 2048, 256, 52, 0]),
        json!(["Deep", 512, 4096, 104, 0]),
        json!(["Backlog", 32, 256 * 1024, 512, 0]),
    ];
    assert!(pipes.len() == expected.len() && expected.iter().all(|it| pipes.contains(it)), "{pipes:?}");
    for (end, name) in [("writers", "Send"), ("readers", "Receive")] {
        assert_eq!(module["pipes"][0][end], json!([kernel(&module, name)["name"]]));
        assert_eq!(kernel(&module, name)["total"]["m20k"], 0);
    }
    let all = 1 + 52 + 104 + 512;
    assert_eq!((passes("pipes", all - 1), passes("pipes", all)), (false, true));
}

#[test]
fn a_library_without_a_kernel_has_a_total() {
    let flags = ["--max-m20k=10", "--select=arbitrated-memory"];
    assert_eq!(check("no_kernel", &flags), ["arbitrated-memory", "m20k-budget"]);
    assert_eq!(sum(&design("no_kernel", Agilex7)["unreached"], "memory", "m20k"), 512);
}

#[test]
fn each_task_object_is_hardware_of_its_own() {
    let module = design("shared", Agilex7);
    let stages = |name| {
        let all = items(&kernel(&module, name)["stages"]).iter();
        all.skip(1).map(|it| json!([it["name"], it["total"]["m20k"], it["total"]["dsp"]])).collect::<Vec<_>>()
    };
    assert_eq!(stages("OneObject").len(), 1);
    let each = &stages("OneObject")[0];
    assert_eq!(stages("FourObjects"), ["a", "b", "c", "d"].map(|name| json!([name, each[1], each[2]])));
    assert_eq!(["OneObject", "FourObjects"].map(|name| &kernel(&module, name)["m20k"]), [4, 16]);
}

#[test]
fn a_task_has_its_own_copy_of_an_argument() {
    assert!(kernel(&design("shared", Agilex7), "ByValue")["m20k"].as_u64().unwrap() >= 1024);
    assert!(!passes("shared", 500));
}

#[test]
fn a_local_accessor_has_the_default_size() {
    let module = design("shared", Agilex7);
    let extra = memory(kernel(&module, "Flip"), "extra");
    assert_eq!(json!([extra["bytes"], extra["system"]["m20k"]]), json!([16384, 8]));
}

#[test]
fn a_global_that_two_kernels_list_is_built_once() {
    let module = design("shared", Agilex7);
    for name in ["Fill", "Use"] {
        let system = &memory(kernel(&module, name), "gains")["system"];
        let found = json!([system["verdict"], system["replicates"], system["m20k"]]);
        assert_eq!(found, json!(["stall-free", 8, 16]));
    }
    let kernels: u64 = items(&module["kernels"]).iter().map(|it| it["total"]["m20k"].as_u64().unwrap()).sum();
    assert_eq!(module["total"]["m20k"], kernels - 16);
}

#[test]
fn items_add_up_to_their_stage_and_stages_to_their_kernel() {
    for fixture in ["arithmetic", "shared", "shifts", "units"] {
        for kernel in items(&design(fixture, Stratix10)["kernels"]) {
            for figure in ["m20k", "mlab", "dsp", "register_bits"] {
                let of_stage = |stage: &Value| {
                    let all = stage["items"].as_array().into_iter().flatten();
                    let total = all.filter_map(|item| item[figure].as_f64()).sum::<f64>().ceil() as u64;
                    assert_eq!(stage["total"][figure], total, "{figure} of {}", kernel["name"]);
                    total
                };
                assert_eq!(
                    kernel["total"][figure],
                    items(&kernel["stages"]).iter().map(of_stage).sum::<u64>()
                );
            }
        }
    }
}

const LOAD: &str = "burst-coalesced load";
const STORE: &str = "burst-coalesced store";
const ACKNOWLEDGED: &str = "write-acknowledged store";
const CACHED: &str = "cached load";
const PREFETCHING: &str = "prefetching load";

#[test]
fn neighbours_share_a_unit_unless_a_store_may_come_between() {
    let module = design("units", Arria10);
    // 128 bytes are two words.
    assert_eq!(units(kernel(&module, "Neighbours")), [LOAD, LOAD, STORE, STORE]);
    assert_eq!(units(kernel(&module, "MayOverlap")), [[LOAD; 4], [ACKNOWLEDGED; 4]].concat());
    assert_eq!(units(kernel(&module, "Gaps")), [LOAD, LOAD, STORE]);
    assert_eq!(units(kernel(&module, "Unused")), [LOAD, STORE]);
}

#[test]
fn the_pattern_of_a_load_picks_its_unit() {
    let module = design("units", Arria10);
    assert_eq!(units(kernel(&module, "Stream")), [STORE, PREFETCHING]);
    assert_eq!(units(kernel(&module, "Gather")), [LOAD, STORE, PREFETCHING]);
    assert_eq!(units(kernel(&module, "Rows")), [STORE, CACHED, PREFETCHING]);
    assert_eq!(units(kernel(&module, "InPlace")), [LOAD, PREFETCHING, ACKNOWLEDGED]);
    assert_eq!(units(kernel(&design("units", Agilex7), "Stream")), [LOAD, STORE]);
}

#[test]
fn a_unit_takes_the_blocks_of_its_family() {
    let blocks = |family, name, unit: &str| {
        let module = design("units", family);
        let found = pieces(kernel(&module, name), "load-store-unit").find(|it| it["name"] == unit).cloned();
        found.unwrap()["m20k"].as_u64().unwrap_or(0)
    };
    assert_eq!([Arria10, Stratix10, Agilex7].map(|family| blocks(family, "Unused", LOAD)), [15, 29, 4]);
    assert_eq!([Arria10, Stratix10, Agilex7].map(|family| blocks(family, "Unused", STORE)), [0, 17, 0]);
    assert_eq!(
        [Arria10, Stratix10, Agilex7].map(|family| blocks(family, "InPlace", ACKNOWLEDGED)),
        [1, 18, 1]
    );
    assert_eq!(blocks(Stratix10, "MayOverlap", LOAD), 4 * 15);
    assert_eq!(blocks(Arria10, "Stream", PREFETCHING), 13);
    assert_eq!([Arria10, Stratix10].map(|family| blocks(family, "Rows", CACHED)), [42, 42]);
}

#[test]
fn a_buffer_location_on_stratix_10_picks_the_units_of_hbm() {
    assert_eq!(sum(kernel(&design("boards", Stratix10), "OnHbm"), "load-store-unit", "m20k"), 9 + 11);
}

#[test]
fn a_load_of_what_was_just_stored_has_no_unit() {
    let module = design("boards", Arria10);
    let loads = |name| units(kernel(&module, name)).iter().filter(|&&unit| unit == LOAD).count();
    assert_eq!(["Forwarded", "Overwritten"].map(loads), [1, 2]);
}

#[test]
fn work_items_that_all_read_in_order_prefetch() {
    let module = design("boards", Arria10);
    assert_eq!(units(kernel(&module, "EachItem")), [STORE, PREFETCHING]);
    assert_eq!(units(kernel(&module, "EveryOther")), [LOAD, STORE]);
    assert_eq!(units(kernel(&module, "SomeItems")), [LOAD, STORE]);
}

#[test]
fn opencl_for_cyclone_v_has_the_figures_of_the_standard_edition() {
    let report =
        run(&["report", "area/standard.typed.spv", "--family=cyclonev", "--format=json"]).exits(0).json();
    let total = |name: &str| {
        let found = items(&report["modules"][0]["kernels"]).iter().find(|it| it["name"] == name).unwrap();
        ["m20k", "dsp"].map(|figure| found["total"][figure].as_u64().unwrap())
    };
    assert_eq!(total("scale"), [13 + 16, 2]);
    // Each has two waits.
    assert_eq!(total("gather"), [13 + 43 + 16 + 2 * 2, 0]);
    assert_eq!(total("pairs"), [13 + 13 + 16 + 2 * 2, 0]);
}

#[test]
fn an_opencl_kernel_has_the_units_of_its_own_back_end() {
    let report =
        run(&["report", "retune/line.typed.spv", "--family=stratix10", "--format=json"]).exits(0).json();
    let kernel = &report["modules"][0]["kernels"][0];
    assert_eq!((units(kernel), sum(kernel, "load-store-unit", "m20k")), (vec![STORE], 17));
}

#[test]
fn a_work_item_loads_through_a_cache_in_a_loop_and_brings_its_own_values() {
    let module = design("shared", Arria10);
    let sums = kernel(&module, "Sums");
    assert_eq!(units(sums), [STORE, CACHED]);
    // Beside the two for the wait, one each for `row` and `sum`.
    assert!(sum(sums, "buffers", "m20k") >= 2 + 2);
}

#[test]
fn work_items_load_through_a_cache_what_their_group_shares() {
    let module = design("work_items", Arria10);
    assert_eq!(units(kernel(&module, "Own")), [STORE, PREFETCHING]);
    assert_eq!(units(kernel(&module, "OfGroup")), [STORE, CACHED]);
}

#[test]
fn neighbours_that_may_lie_in_two_words_take_two_units_or_two_caches() {
    let module = design("work_items", Arria10);
    assert_eq!(units(kernel(&module, "Difference")), [LOAD, LOAD, STORE]);
    let rows = kernel(&module, "RowLength");
    assert_eq!(units(rows), [STORE, "non-aligned cached load", PREFETCHING]);
    assert_eq!(sum(rows, "load-store-unit", "m20k"), 13 + 69);
}

#[test]
fn each_barrier_keeps_the_values_of_three_groups() {
    // Two for control, and two for 768 ids.
    assert_eq!(sum(kernel(&design("work_items", Arria10), "Waits"), "buffers", "m20k"), 2 * (2 + 2));
}

#[test]
fn a_few_barriers_more_add_no_copies_and_a_few_pairs_widen_no_word() {
    let module = design("work_items", Arria10);
    let system = &kernel(&module, "Scattered")["memories"][0]["system"];
    let found = ["verdict", "private_copies", "banks", "bank_width", "m20k"].map(|field| &system[field]);
    assert_eq!(json!(found), json!(["arbitrated", 3, 4, 4, 8]));
}

#[test]
fn each_loop_goes_beside_a_divider_that_a_load_waits_for() {
    // The wait and the address of the store, then two loops.
    assert_eq!(sum(kernel(&design("units", Arria10), "Wrapped"), "buffers", "m20k"), 2 + 2 + 2 * 5);
}

#[test]
fn an_lsu_control_overrules_the_pattern() {
    let module = design("shared", Arria10);
    let controlled = kernel(&module, "Controlled");
    assert_eq!(units(controlled), [CACHED, "pipelined load", "pipelined store"]);
    // 256 kB are 4,096 lines of 512 bits.
    assert_eq!(sum(controlled, "load-store-unit", "m20k"), 15 + 103 + 1);
}

#[test]
fn values_wait_in_fifos_for_each_slow_load_in_a_row() {
    let module = design("units", Arria10);
    // Two for each wait, two for the address of the store, and one for `first`.
    let buffers = ["Stream", "Gather", "Chase"].map(|name| sum(kernel(&module, name), "buffers", "m20k"));
    assert_eq!(buffers, [0, 2 + 2, 2 * 2 + 1 + 2]);
    // Its sixteen stores share a unit, and so one address.
    assert_eq!(sum(kernel(&design("units", Agilex7), "Unrolled"), "buffers", "m20k"), 2 + 2);
}

#[test]
fn the_results_of_long_arithmetic_leave_through_a_fifo() {
    let buffers = |family| {
        let module = design("units", family);
        ["Cube", "Quotient", "Strided"].map(|name| sum(kernel(&module, name), "buffers", "m20k"))
    };
    // Only the division is too long for MLABs. The last kernel waits for its load.
    assert_eq!(buffers(Arria10), [0, 2 + 1, 4]);
    // Each waits for its load, but the last multiplies before that.
    assert_eq!(buffers(Agilex7), [4 + 1, 4 + 2 + 1, 4]);
}

#[test]
fn an_integer_product_is_tiled_by_the_bits_that_count() {
    let module = design("arithmetic", Arria10);
    assert_dsps(
        &module,
        &[("Short", 0.5), ("Int", 1.5), ("Long", 5.0), ("Widened", 2.0), ("LongByInt", 3.5)],
    );
    assert_dsps(
        &module,
        &[("Masked", 1.0), ("Truncated", 1.5), ("Shifted", 1.5), ("ByConstant", 0.5), ("Quotient", 7.0)],
    );
}

#[test]
fn hyperflex_builds_all_of_a_long_product() {
    assert_dsps(&design("arithmetic", Stratix10), &[("Int", 1.5), ("Widened", 2.0), ("Long", 8.0)]);
}

#[test]
fn no_table_loop_or_size_of_a_group_narrows_a_factor() {
    assert_dsps(&design("arithmetic", Arria10), &[("FromTable", 1.5), ("ByCounter", 1.5)]);
    assert_dsps(&design("work_items", Arria10), &[("ById", 1.5)]);
}

#[test]
fn a_constant_factor_takes_a_block_from_its_sixth_one() {
    assert_dsps(&design("arithmetic", Arria10), &[("FiveOnes", 0.0), ("SixOnes", 0.5)]);
}

#[test]
fn what_is_repeated_dead_or_a_few_shifts_takes_no_block() {
    let module = design("arithmetic", Arria10);
    assert_dsps(
        &module,
        &[("Twice", 1.5), ("Dead", 1.5), ("ByShifts", 0.0), ("InLogic", 0.0), ("Scaled", 0.0)],
    );
}

#[test]
fn an_adder_of_floats_takes_in_a_product_that_nothing_else_uses() {
    let module = design("arithmetic", Arria10);
    assert_dsps(&module, &[("Apart", 2.0), ("Fused", 1.0), ("AlsoStored", 2.0), ("DotProduct", 8.0)]);
    assert_dsps(&module, &[("Complex", 2.0), ("Divided", 2.5), ("Double", 4.0), ("DoubleRoot", 13.0)]);
    // It has no adders of floats.
    assert_dsps(&design("arithmetic", CycloneV), &[("Apart", 1.0)]);
}

#[test]
fn a_sum_multiplies_once_by_a_common_factor() {
    let expected = [("Index", 3.0), ("Unrelated", 3.0), ("Nested", 4.5), ("UsedTwice", 3.0)];
    let module = design("factors", Arria10);
    assert_dsps(&module, &expected);
    assert_dsps(&module, &[("OneMember", 1.5), ("TwoMembers", 3.0)]);
}

#[test]
fn rounding_takes_two_adders() {
    assert_dsps(&design("floats", Arria10), &[("Rounded", 2.0)]);
}

#[test]
fn a_double_between_floats_is_a_float() {
    let expected = [("Narrowed", 1.0), ("ExactFactor", 1.0), ("InexactFactor", 4.0), ("KeptWide", 4.0)];
    assert_dsps(&design("floats", Arria10), &expected);
}

#[test]
fn an_accumulator_of_several_products_takes_a_block_of_its_own() {
    assert_dsps(&design("floats", Arria10), &[("OneProduct", 1.0), ("FourProducts", 5.0)]);
}

#[test]
fn lanes_share_what_they_all_compute_alike() {
    assert_dsps(&design("shared", Agilex7), &[("Lanes", 1.5 + 4.0 * 1.5)]);
}

#[test]
fn a_network_in_one_stage_is_split_into_its_layers() {
    let module = design("arithmetic", Arria10);
    let calls = items(&kernel(&module, "Layers")["stages"][0]["calls"]).iter();
    let layers: Vec<_> = calls.map(|it| json!([it["name"], it["dsp"]])).collect();
    assert_eq!(layers, [json!(["layer<3>", 3.0]), json!(["layer<5>", 5.0])]);
}

#[test]
fn code_that_is_not_in_the_module_is_listed_as_uncounted_and_fails_a_gate() {
    let module = design("arithmetic", Arria10);
    let [gap] = items(&module["uncounted"]) else { panic!("{}", module["uncounted"]) };
    assert_eq!(kernel(&module, "Unseen")["uncounted"], json!([gap]));
    assert!(!passes("arithmetic", 10_000));
}

#[test]
fn a_part_has_the_size_that_the_back_end_states() {
    for (target, size) in [
        ("10AX115S2F45I1SG", [427_200, 2_713, 42_720, 1_518]),
        ("intel_s10sx_pac:pac_s10", [933_120, 11_721, 93_312, 5_760]),
        ("1SM21BHU2F53E2VG", [702_720, 6_847, 70_272, 3_960]),
        ("AGFB014R24A2E2V", [487_200, 7_110, 24_360, 4_510]),
        ("CycloneV", [54_786, 514, 5_478, 112]),
    ] {
        let part = Part::find(target).unwrap();
        assert_eq!([part.alms(), part.m20k(), part.mlab(), part.dsp()], size, "{target}");
    }
    assert!(Part::find("10AX027H4F34E3SG").unwrap_err().to_string().contains("10AX115"));
}

#[test]
fn each_family_and_each_part_names_its_family() {
    for family in DeviceFamily::all() {
        assert_eq!(Part::find(family.name()).unwrap().family(), family);
    }
    for part in Part::all() {
        assert_eq!(Part::find(part.name()).unwrap(), part);
        assert_eq!(DeviceFamily::of_target(part.name()), Some(part.family()));
    }
    for (target, family) in
        [("Agilex3", "agilex3"), ("CycloneV", "cyclonev"), ("10AS066N3F40E2SG", "arria10")]
    {
        let report = run(&["report", &path("units"), "--family", target, "--format=json"]).exits(0).json();
        assert_eq!(report["modules"][0]["family"], family);
    }
}

#[test]
fn an_array_of_task_objects_is_no_memory() {
    let design = super::report(&read("graph/rows_hardware.spv"));
    let rows = kernel(&design, "Rows");
    let names = |list: &str| items(&rows[list]).iter().map(|it| it["name"].clone()).collect::<Value>();
    assert_eq!(names("memories"), json!(["kept"]));
    assert_eq!(names("stages"), json!([null, "row", "row #2", "grid", "grid #2"]));
    assert_eq!(rows["total"]["register_bits"], 2 * 32);
}

#[test]
fn the_text_names_the_task_at_each_end_of_a_pipe() {
    for kernels in ["*", "Analyse"] {
        let report =
            crate::support::run(&["report", "page/spectrum_hardware.spv", "--kernel", kernels]).exits(0);
        let row = report.text().lines().find(|line| line.contains("FilteredId")).unwrap();
        let words: Vec<_> = row.split_whitespace().collect();
        assert_eq!(words[1..5], ["Analyse", "(fir)", "Analyse", "(envelope)"]);
    }
}
