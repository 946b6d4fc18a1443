//! The cycles of loops, stages and kernels.

use super::items;
use crate::support::{read, run};
use serde_json::{Value, json};
use spirv_annotate::{Format, GivenTrips, Module, Report, ReportOptions};

const NESTS: &str = "cycles/nests_hardware.spv";
const STAGES: &str = "cycles/stages_hardware.spv";

/// The report on the kernels of that name, with trips for lines of the module's source.
fn module(fixture: &str, kernel: &str, trips: &[(u32, u64)]) -> Value {
    let (bytes, mut options, mut text) = (read(fixture), ReportOptions::default(), Vec::new());
    let module = Module::parse("m", &bytes).unwrap();
    options.kernel = Some(kernel.into());
    for (line, trips) in trips {
        let entry = format!("{}:{line}={trips}", fixture.replace(".spv", ".cpp"));
        options.trips.give(&module, &entry.parse().unwrap()).unwrap();
    }
    Report::write(&[module.report(&options)], Format::Json, &mut text).unwrap();
    serde_json::from_slice::<Value>(&text).unwrap()["modules"][0].take()
}

fn kernel(fixture: &str, name: &str, trips: &[(u32, u64)]) -> Value {
    module(fixture, name, trips)["kernels"][0].take()
}

#[track_caller]
fn number(value: &Value) -> u64 {
    value.as_u64().unwrap_or_else(|| panic!("{value} is no count"))
}

/// The cycles that each further trip of the loop on `line` adds, over 64 of them.
fn pace(name: &str, line: u32) -> f64 {
    let cycles = |trips| number(&kernel(NESTS, name, &[(line, trips)])["cycles"]);
    (cycles(6464) - cycles(6400)) as f64 / 64.0
}

/// What is left of a figure without the latencies, which are a few hundred cycles at most.
fn thousands(cycles: &Value) -> u64 {
    number(cycles) / 1000
}

#[test]
fn a_run_takes_its_latency_and_an_interval_for_each_further_trip() {
    let open = kernel(NESTS, "Open", &[(12, 1000)]);
    let it = &open["loops"][0];
    assert_eq!(number(&it["cycles"]), number(&it["latency"]) + 999 * 3);
    assert_eq!(
        (&it["trips"], &it["trips_from"], thousands(&open["cycles"])),
        (&json!(1000), &json!("user"), 3)
    );
    assert_eq!(kernel(NESTS, "Open", &[(12, 0)])["loops"][0]["cycles"], 0);
}

#[test]
fn trips_that_only_a_run_decides_are_asked_for() {
    let report = module(NESTS, "Nest", &[(19, 10)]);
    let nest = &report["kernels"][0];
    let lines: Vec<_> = items(&nest["untimed"]["loops"]).iter().map(|it| number(&it["line"])).collect();
    assert_eq!(lines, [21, 22]);
    assert!(nest["cycles"].is_null() && nest["stages"][0]["cycles"].is_null() && report["slowest"].is_null());
    assert_eq!(kernel(NESTS, "Calling", &[])["untimed"]["cause"], "code");
}

#[test]
fn loops_in_turn_add_up_and_those_on_other_arms_do_not() {
    let in_turn = kernel(NESTS, "InTurn", &[]);
    assert_eq!((thousands(&in_turn["cycles"]), &in_turn["bottleneck"]), (4, &json!(1)));
    assert!((72..=75).contains(&number(&in_turn["loops"][1]["share"])), "{in_turn}");
    assert_eq!(thousands(&kernel(NESTS, "Branches", &[])["cycles"]), 5);
}

/// Passes each outer iteration through the inner loops in order, a cycle at a time. An inner loop starts an iteration
/// every `interval` cycles, and hands the outer one on when its last has ended. Gives the cycle in which all are done.
fn simulated(outer: u64, inner: u64, loops: &[(u64, u64)]) -> u64 {
    // For each inner loop: the outer iterations that wait for it, its iterations so far, and when it can start another.
    let (mut waiting, mut begun, mut free) =
        (vec![0; loops.len() + 1], vec![0; loops.len()], vec![0; loops.len()]);
    let mut arrivals = Vec::new();
    waiting[0] = outer;
    for cycle in 0.. {
        arrivals
            .extract_if(.., |&mut (when, _)| when == cycle)
            .for_each(|(_, at): (u64, usize)| waiting[at] += 1);
        if waiting[loops.len()] == outer {
            return cycle;
        }
        for (at, &(interval, latency)) in loops.iter().enumerate() {
            if waiting[at] > 0 && free[at] <= cycle {
                (begun[at], free[at]) = (begun[at] + 1, cycle + interval);
                if begun[at] % inner == 0 {
                    waiting[at] -= 1;
                    arrivals.push((cycle + latency, at + 1));
                }
            }
        }
    }
    unreachable!()
}

#[test]
fn a_pipelined_nest_takes_what_a_simulation_does() {
    let mut random = fastrand::Rng::with_seed(22);
    for _ in 0..12 {
        let (outer, inner) = (random.u64(1..40), random.u64(200..300));
        let nest = kernel(NESTS, "Nest", &[(19, outer), (21, inner), (22, inner)]);
        let latency = |position: usize| number(&nest["loops"][position]["latency"]);
        let expected = latency(0) + simulated(outer, inner, &[(2, latency(1)), (3, latency(2))]);
        assert_eq!(number(&nest["loops"][0]["cycles"]), expected, "{outer} × {inner}: {}", nest["loops"]);
        assert_eq!(nest["bottleneck"], 2);
    }
}

#[test]
fn each_run_of_an_inner_loop_pays_for_its_speculation_or_its_whole_latency() {
    assert_eq!(pace("Speculating", 26), (10.0 + 3.0) * 2.0);

    let serial = &kernel(NESTS, "Serial", &[(32, 100)])["loops"];
    assert_eq!(serial[0]["limit"]["kind"], "serial-region");
    assert_eq!(pace("Serial", 32), (number(&serial[1]["latency"]) + 9) as f64);

    let loops = &kernel(NESTS, "Unpipelined", &[(37, 100)])["loops"];
    assert_eq!(
        pace("Unpipelined", 37),
        (number(&loops[0]["latency"]) + number(&loops[1]["latency"]) + 9) as f64
    );
}

#[test]
fn interleaved_runs_fill_the_idle_cycles_of_a_slow_loop() {
    assert!(number(&kernel(NESTS, "Interleaved", &[])["loops"][1]["ii"]) > 5);
    assert_eq!(pace("Interleaved", 79), 100.0);
}

/// 1 + 2 + … + 40 = 820.
#[test]
fn trips_that_vary_count_in_all() {
    let loops = &kernel(NESTS, "Triangle", &[])["loops"];
    assert_eq!((&loops[1]["cycles"], &loops[1]["trips_from"]), (&json!(820), &json!("code")));
}

/// 32 copies move 256 bytes, at 64 a cycle.
#[test]
fn unrolling_gains_until_bandwidth_ports_or_a_pipe_run_out() {
    assert_eq!(pace("Unrolled", 46), 0.25);
    let cycles = |trips| number(&kernel(NESTS, "Unrolled", &[(46, trips)])["cycles"]);
    assert_eq!([cycles(401), cycles(404)], [cycles(400) + 1; 2]);

    assert_eq!(pace("Wide", 56), 4.0 / 32.0);
    assert_eq!(
        kernel(NESTS, "Wide", &[])["loops"][0]["limit"],
        json!({"kind": "off-chip-bandwidth", "pace": 4.0})
    );

    assert_eq!(pace("Crowded", 60), 3.0);
    let limit = json!({"kind": "arbitration", "pace": 3.0, "name": "pile"});
    assert_eq!(kernel(NESTS, "Crowded", &[])["loops"][0]["limit"], limit);

    assert_eq!(thousands(&kernel(STAGES, "Packets", &[])["cycles"]), 20);
}

#[test]
fn clearing_an_array_takes_a_cycle_for_each_element() {
    assert_eq!(thousands(&kernel(NESTS, "Cleared", &[])["cycles"]), 4);
}

#[test]
fn an_endless_loop_and_work_items_have_no_launch() {
    let endless = kernel(NESTS, "Endless", &[]);
    assert_eq!((&endless["cycles"], &endless["cycles_per_iteration"]), (&Value::Null, &json!(200)));
    let items = kernel(STAGES, "Items", &[]);
    assert_eq!((&items["cycles"], &items["cycles_per_work_item"]), (&Value::Null, &json!(50)));
}

#[test]
fn tasks_overlap_until_one_is_waited_for() {
    let report = module(STAGES, "Beside", &[]);
    let beside = &report["kernels"][0];
    let stages: Vec<_> = items(&beside["stages"]).iter().map(|stage| thousands(&stage["cycles"])).collect();
    assert_eq!((stages, thousands(&beside["cycles"])), (vec![0, 10, 30], 30));
    assert_eq!(report["slowest"]["stage"], "slow");
    assert_eq!(thousands(&kernel(STAGES, "InTurn", &[])["cycles"]), 40);
    assert_eq!(thousands(&kernel(STAGES, "Repeated", &[])["cycles"]), 70);
}

#[test]
fn a_loop_of_a_library_goes_by_the_line_that_calls_it() {
    assert_eq!(kernel(STAGES, "Filled", &[])["untimed"]["loops"][0]["line"], 41);
    assert_eq!(thousands(&kernel(STAGES, "Filled", &[(41, 9000)])["cycles"]), 9);
}

#[test]
fn the_largest_counts_neither_overflow_nor_wrap() {
    let most = [19, 21, 22].map(|line| (line, u64::MAX));
    assert_eq!(kernel(NESTS, "Nest", &most)["cycles"], u64::MAX);
}

#[test]
fn an_entry_is_read_as_people_type_it_or_refused() {
    let entry = |typed: &str| typed.parse::<GivenTrips>().map_err(|error| error.to_string());
    for typed in ["a.cpp:12=1_000", " ./a.cpp:12 = 1000 ", "a.cpp:12:5=1'000"] {
        assert_eq!(entry(typed), entry("a.cpp:12=1000"), "{typed}");
    }
    for typed in
        ["", "a.cpp=3", "12=3", "a.cpp:12", "a.cpp:12=-1", "a.cpp:12=1.5", "a.cpp:12=18446744073709551616"]
    {
        assert!(entry(typed).is_err(), "{typed}");
    }
}

#[test]
fn an_entry_must_name_a_loop_of_some_module() {
    let report = |entry| run(&["report", NESTS, STAGES, "--format=json", "--trips", entry]);
    assert_eq!(report("nests_hardware.cpp:12=5").exits(0).stderr, "");
    report("nests_hardware.cpp:13=5").fails_with("the nearest are at line 12, 15, 16");
    report("other.cpp:12=5").fails_with("no loop is from that file");
    assert!(report("nests_hardware.cpp:15=5").exits(0).stderr.contains("the code fixes the trips"));
}

#[test]
fn the_head_names_the_slowest_of_each_kind_of_stage() {
    let head = |arguments: &[&str]| {
        let report = run(&[&["report"], arguments].concat()).exits(0);
        let slowest = report.text().lines().filter_map(|line| line.strip_prefix("  slowest"));
        slowest.map(|line| line.rsplit("::").next().unwrap().to_owned()).collect::<Vec<_>>()
    };
    let mixed = head(&[STAGES, "--trips", "stages_hardware.cpp:41=10"]);
    assert!(mixed.len() == 2 && mixed[0].starts_with("Repeated"), "{mixed:?}");
    assert_eq!(mixed[1], "Items: 50 cycles a work-item");
    assert_eq!(head(&[NESTS, "--kernel", "Endless"]), ["Endless: 200 cycles an iteration"]);
    assert_eq!(head(&[STAGES]), [""; 0]);
}
