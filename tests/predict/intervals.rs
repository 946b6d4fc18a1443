//! Each loop's initiation interval, with its cause and its cure.

use super::items;
use crate::support::{fixture, read, run};
use serde_json::{Value, json};
use spirv_annotate::DeviceFamily::{self, Agilex7, Arria10, Stratix10};
use spirv_annotate::{Format, Module, Report, ReportOptions};

const STATED: &str = "timing/stated_hardware.spv";
const CLOCK: &str = "timing/clock_hardware.spv";
const RULES: &str = "timing/rules_hardware.spv";

fn kernels(fixture: &str, family: DeviceFamily, glob: &str) -> Value {
    let (bytes, mut options, mut text) = (read(fixture), ReportOptions::default(), Vec::new());
    (options.family, options.kernel) = (family, Some(glob.into()));
    let report = Module::parse("m", &bytes).unwrap().report(&options);
    Report::write(&[report], Format::Json, &mut text).unwrap();
    serde_json::from_slice::<Value>(&text).unwrap()["modules"][0]["kernels"].take()
}

fn loops(fixture: &str, family: DeviceFamily, kernel: &str) -> Vec<Value> {
    items(&kernels(fixture, family, kernel)[0]["loops"]).to_vec()
}

/// The last loop of a kernel among the rules.
fn last(kernel: &str) -> Value {
    loops(RULES, Agilex7, kernel).pop().unwrap()
}

/// The line of the rules that holds `code`.
fn line_of(code: &str) -> usize {
    let source = std::fs::read_to_string(fixture("timing/rules_hardware.cpp")).unwrap();
    1 + source.lines().position(|line| line.contains(code)).unwrap()
}

const ON_CHIP: Option<&str> = Some("on-chip-memory");
const OFF_CHIP: Option<&str> = Some("off-chip-memory");
const DATA: Option<&str> = Some("data");
const EXIT: Option<&str> = Some("exit");

/// A kernel, a family, and the II and the cause that are stated for its last loop. Where the source names no
/// family, this is the one whose latencies it quotes.
const STATED_RESULTS: &[(&str, DeviceFamily, u64, Option<&str>)] = &[
    ("Row1", Arria10, 2, ON_CHIP),
    ("Row1Tested", Arria10, 2, ON_CHIP),
    ("Row2", Arria10, 30, ON_CHIP),
    ("Row3", Arria10, 6, ON_CHIP),
    ("Row4", Arria10, 17, ON_CHIP),
    ("Row5", Arria10, 311, OFF_CHIP),
    ("Row5Paths", Arria10, 313, OFF_CHIP),
    ("Row6", Arria10, 280, OFF_CHIP),
    ("Row6Float", Arria10, 286, OFF_CHIP),
    ("Row7", Arria10, 475, OFF_CHIP),
    ("Row8", Arria10, 7, ON_CHIP),
    ("Row9", Arria10, 389, OFF_CHIP),
    ("Row10", Arria10, 1, None),
    ("Row11", Stratix10, 1, None),
    ("Row12", Agilex7, 5, ON_CHIP),
    ("Row12Promised", Agilex7, 1, None),
    ("Row13", Stratix10, 1, None),
    ("Row13Promised", Stratix10, 1, None),
    ("Row14", Agilex7, 84, DATA),
    ("Row15", Agilex7, 6, DATA),
    ("Row16", Agilex7, 12, DATA),
    ("Row17With0", Arria10, 7, EXIT),
    ("Row17With4", Arria10, 2, EXIT),
    ("Row17With7", Arria10, 1, None),
    ("Row18With0", Agilex7, 39, EXIT),
    ("Row18With10", Agilex7, 4, EXIT),
    ("Row18With50", Agilex7, 1, None),
    ("Row19", Arria10, 5, EXIT),
    ("Row20", Arria10, 1, None),
    ("Row21", Agilex7, 64, OFF_CHIP),
    ("Row21", Agilex7, 854, OFF_CHIP),
    ("Row21Restrict", Agilex7, 1, None),
    ("Row22", Arria10, 95, OFF_CHIP),
    ("Row23", Stratix10, 332, OFF_CHIP),
    ("Row24", Agilex7, 30, ON_CHIP),
    ("Row25", Arria10, 1, None),
];

/// The misses of `docs/timing.md`: a kernel, what is stated, and what is predicted.
const MISSES: &[(&str, u64, u64)] = &[("Row21", 854, 93), ("Row22", 95, 384)];

/// By the measures of `docs/accuracy.md`.
fn is_near(predicted: u64, stated: u64) -> bool {
    match stated {
        1 => predicted == 1,
        ..=50 => predicted > 1 && predicted.abs_diff(stated) <= (stated / 4).max(2),
        _ => (stated / 2..=stated * 2).contains(&predicted),
    }
}

#[test]
fn the_stated_results_are_met_but_for_the_documented_misses() {
    let mut misses = Vec::new();
    for &(kernel, family, stated, cause) in STATED_RESULTS {
        let it = loops(STATED, family, kernel).pop().unwrap();
        let predicted = it["ii"].as_u64().unwrap();
        assert_eq!(it["cause"].as_str(), cause, "{kernel}: {it}");
        if cause == OFF_CHIP {
            let [least, most] = ["least", "most"].map(|end| it["ii_range"][end].as_u64().unwrap());
            assert!((least..=most).contains(&stated), "{kernel}: {it}");
        }
        misses.extend((!is_near(predicted, stated)).then_some((kernel, stated, predicted)));
    }
    assert_eq!(misses, MISSES);
}

#[test]
fn the_stated_outer_loops_are_serial_unless_their_own_ivdep_frees_them() {
    let is_serial = |kernel, family| loops(STATED, family, kernel)[0]["serial"] == true;
    assert!(is_serial("Row10", Arria10) && is_serial("Row13", Stratix10));
    assert!(!is_serial("Row13Promised", Stratix10));
}

/// As the comments of the rules put it.
fn verdict(it: &Value) -> String {
    let words = match (it["pipelined"] == true, it["ii"].as_u64()) {
        (false, _) => vec![Some("not pipelined")],
        (true, None) => vec![Some("unknown")],
        (true, Some(1)) => vec![Some("1"), (it["serial"] == true).then_some("serial")],
        (true, Some(_)) => vec![it["cause"].as_str(), it["variable"].as_str()],
    };
    words.into_iter().flatten().collect::<Vec<_>>().join(" ")
}

#[test]
fn each_loop_is_judged_as_its_comment_says() {
    let source = std::fs::read_to_string(fixture("timing/rules_hardware.cpp")).unwrap();
    let (kernels, lines) = (kernels(RULES, Agilex7, "*"), Vec::from_iter(source.lines()));
    let mut wrong = Vec::new();
    let all: Vec<_> = items(&kernels).iter().flat_map(|kernel| items(&kernel["loops"])).collect();
    for it in &all {
        let line = lines[it["location"]["line"].as_u64().unwrap() as usize - 1];
        if !line.ends_with(&format!(" // {}", verdict(it))) {
            wrong.push(format!("{line}: {}", verdict(it)));
        }
        assert!(verdict(it) == "1" || it["reason"].is_string(), "{line}");
        assert!(it["cause"].is_null() || it["cause"] == "user" || it["cure"].is_string(), "{line}");
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
    assert_eq!(all.len(), lines.iter().filter(|line| line.contains(" // ")).count());
}

#[test]
fn an_interval_is_a_latency_over_a_distance() {
    let ii = |kernel| last(kernel)["ii"].as_u64().unwrap();
    assert_eq!([ii("DoubleSum"), ii("ShortShift"), ii("LongShift")], [12, 12 / 4, 12 / 12]);
    assert_eq!(ii("ShortPromise"), ii("NoPromise").div_ceil(4));
    assert_eq!(last("Near")["recurrence"]["distance"], 2);
    assert_eq!(ii("Slowed"), 7);
    // Eight additions of 3 cycles, in the order of the source.
    assert_eq!(ii("Precise"), 8 * 3);
    assert!(ii("UsualClock") < ii("FastClock"));
}

#[test]
fn a_reason_names_the_variable_and_the_lines() {
    let (load, store) = (line_of("int seen = bins"), line_of("= seen + 1"));
    let expected = format!(
        "`bins` carries a sum from one iteration to the next: a load, an addition and a store on lines {load} and {store} take about 3 cycles, \
        or 2 once the back end has lowered the clock"
    );
    assert_eq!(last("Histogram")["reason"], expected);

    let says = |it: Value, words: &str| assert!(it["reason"].as_str().unwrap().contains(words), "{it}");
    says(
        last("Forced"),
        "`bins` carries a float sum from one iteration to the next, which stands in the way of `initiation_interval(1)`",
    );
    says(
        last("Aliased"),
        &format!("may overlap, so their accesses on line {}", line_of("// off-chip-memory b")),
    );
    let outer = |kernel| loops(RULES, Agilex7, kernel).remove(0);
    let (first, second) = (line_of("b[j] = i;"), line_of("b[j] = j;"));
    says(outer("Divergent"), &format!("a branch chooses between the loops on lines {first} and {second}"));
    says(outer("SerialValue"), "`sum` carries");
    says(outer("LateExit"), "not known when an iteration starts");
    says(outer("OutOfOrder"), &format!("the trips of the loop on line {} vary", line_of("j < a[i]")));
}

#[test]
fn each_cause_has_its_own_cure() {
    let cures = [
        ("DoubleSum", "keep 12 partial sums in a shift register"),
        ("Aliased", "`[[intel::kernel_args_restrict]]`"),
        ("NoPromise", "a copy of `a` on the chip"),
        ("Histogram", "writes to `bins` in registers"),
        ("Near", "the latest 2 elements of `line` in a shift register"),
        ("Speculating", "`[[intel::speculated_iterations("),
        ("SerialArray", "declare `row` inside this loop"),
        ("Divergent", "move the branch inside them"),
    ];
    for (kernel, words) in cures {
        let it = loops(RULES, Agilex7, kernel).remove(0);
        assert!(it["cure"].as_str().unwrap().contains(words), "{it}");
    }
    // That promise would be false.
    assert!(!last("WithinOneArray")["cure"].as_str().unwrap().contains("ivdep"));
}

#[test]
fn what_an_outer_loop_carries_sets_its_pace_though_not_its_stated_interval() {
    let outer = loops(RULES, Agilex7, "OuterSum").remove(0);
    assert_eq!(outer["limit"], json!({"kind": "recurrence", "name": "total", "pace": 12.0}));
    assert_eq!((&outer["ii"], &outer["cause"]), (&json!(1), &Value::Null));
}

#[test]
fn a_coalesced_nest_takes_a_cycle_for_each_trip() {
    let cycles = kernels(RULES, Agilex7, "Coalesced")[0]["cycles"].as_u64().unwrap();
    assert!((1000 * 10..1000 * 10 + 200).contains(&cycles), "{cycles}");
}

#[test]
fn a_counter_that_does_not_fill_its_bytes_is_counted() {
    assert_eq!(last("NarrowCounter")["trips"], 8192);
}

/// Each takes its slowest way: a load of 80 cycles, sums of 3, and a store of 2.
#[test]
fn code_without_loops_takes_its_latency() {
    let cycles = |kernel| kernels(RULES, Agilex7, kernel)[0]["cycles"].as_u64().unwrap();
    assert_eq!([cycles("SumAsTree"), cycles("SumInOrder")], [80 + 4 * 3 + 2, 80 + 16 * 3 + 2]);
}

#[test]
fn vectors_of_opencl_are_loaded_and_stored_where_their_offsets_say() {
    let it = loops("timing/vectors.spv", Agilex7, "*").remove(0);
    assert_eq!((it["cause"].as_str(), &it["recurrence"]["distance"]), (OFF_CHIP, &json!(3)));
}

#[test]
fn controls_say_what_stands_in_the_way_of_an_interval() {
    let controls = Module::parse("m", &read(RULES)).unwrap().controls();
    let obstacles: Vec<_> = controls.loops().iter().filter_map(|it| it.obstacle()).collect();
    assert_eq!(obstacles, [last("Forced")["reason"].as_str().unwrap()]);
}

#[test]
fn several_writes_to_a_pipe_slow_the_pace_and_not_the_interval() {
    let it = loops("cycles/stages_hardware.spv", Agilex7, "Packets").remove(0);
    assert_eq!(
        (&it["ii"], &it["limit"]["kind"], &it["limit"]["pace"]),
        (&json!(1), &json!("pipe"), &json!(4.0))
    );
}

#[test]
fn arithmetic_on_a_short_counter_is_folded() {
    assert!(last("Turns")["latency"].as_u64().unwrap() < 10);
}

#[test]
fn packets_and_the_arguments_of_tasks_move_all_at_once() {
    let task = &kernels("timing/packets_hardware.spv", Agilex7, "Caller")[0]["stages"][1];
    assert!(task["cycles"].as_u64().unwrap() < 20, "{task}");
    let it = loops("timing/packets_hardware.spv", Agilex7, "Rows").remove(0);
    assert!(it["cycles"].as_u64().unwrap() < 2 * 1000, "{it}");
}

#[test]
fn the_loops_of_work_items_are_not_pipelined() {
    let it = loops("cycles/stages_hardware.spv", Agilex7, "Items").remove(0);
    assert_eq!(verdict(&it), "not pipelined");
    assert!(it["reason"].as_str().unwrap().contains("NDRange"), "{it}");
}

/// Those of a kernel whose loops turn on the clock.
fn intervals(kernel: &str, premises: &[&str]) -> Value {
    let report =
        run(&[&["report", CLOCK, "--format", "json", "--kernel", kernel], premises].concat()).exits(0).json();
    items(&report["modules"][0]["kernels"][0]["loops"]).iter().map(|it| it["ii"].clone()).collect()
}

#[test]
fn counting_open_trips_slows_an_outer_loop_at_a_fast_clock() {
    assert_eq!(intervals("OpenNest", &["--family", "stratix10"]), json!([3, 1]));
    assert_eq!(intervals("FixedNest", &["--family", "stratix10"]), json!([1, 1]));
    assert_eq!(intervals("OpenNest", &["--family", "arria10"]), json!([1, 1]));
    assert_eq!(intervals("OpenNest", &["--family", "arria10", "--clock", "360"]), json!([2, 1]));
    assert_eq!(verdict(&loops(CLOCK, Stratix10, "OpenNest")[0]), "data");
    run(&["check", CLOCK, "--family", "stratix10", "--select", "slow-loop"]).exits(0);
}

#[test]
fn a_fixed_clock_is_not_lowered_for_a_wide_counter_or_for_logic() {
    for (kernel, family, clock) in [("WideCounter", "arria10", "360"), ("Mixer", "cyclonev", "200")] {
        assert_eq!(intervals(kernel, &["--family", family]), json!([1]));
        assert_eq!(intervals(kernel, &["--family", family, "--clock", clock]), json!([2]));
    }
    assert_eq!(intervals("FixedNest", &["--family", "cyclonev", "--clock", "200"])[1], 2);
    assert_eq!(intervals("Mixer", &["--family", "arria10", "--clock", "200"]), json!([1]));
    run(&["report", CLOCK, "--clock", "0"]).exits(2);
}

#[test]
fn gates_and_searches_are_for_the_same_clock_as_the_report() {
    let mixer = [CLOCK, "--kernel", "Mixer", "--family", "cyclonev"];
    let at = |command: &[&str], clock: &[&str]| run(&[command, &mixer, clock].concat());
    at(&["check", "--select", "slow-loop"], &[]).exits(0);
    at(&["check", "--select", "slow-loop"], &["--clock", "200"]).exits(1);
    let today = |clock| {
        let explored = at(&["explore", "--max-unroll", "1", "--format", "json"], clock).exits(0).json();
        explored["modules"][0]["today"]["cycles"].as_u64().unwrap()
    };
    let report = at(&["report", "--format", "json"], &["--clock", "200"]).exits(0).json();
    assert_eq!(report["modules"][0]["kernels"][0]["cycles"], today(&["--clock", "200"]));
    assert!(today(&[]) < today(&["--clock", "200"]));
}

#[test]
fn a_nest_in_opencl_c_has_a_fast_counter_and_an_unused_local_pointer_leaves_it_a_single_task() {
    let verdicts: Vec<_> = loops("timing/opencl.spv", Stratix10, "nest").iter().map(verdict).collect();
    assert_eq!(verdicts, ["1", "1"]);
}
