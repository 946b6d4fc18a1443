//! The gates on speed, and baselines.

use super::{LIBRARY, findings, gate};
use crate::support::{Scratch, read, run};
use serde_json::{Value, json};

const SPEED: &str = "gates/speed_hardware.spv";
const MOVED: &str = "gates/speed_moved_hardware.spv";
const WORSE: &str = "gates/speed_worse_hardware.spv";
const NESTS: &str = "cycles/nests_hardware.spv";

/// The codes of the findings on the kernel whose name ends so.
fn codes_of(kernel: &str, module: &str, flags: &str) -> Vec<String> {
    let found = gate(module, flags).into_iter().filter(|it| it.ends_with(&format!("::{kernel}")));
    found.map(|it| it.split(' ').next().unwrap().to_owned()).collect()
}

#[test]
fn a_loop_is_slow_unless_the_user_asked_for_that() {
    assert_eq!(gate(SPEED, "--deny-warnings"), [""; 0]);
    let log = run(&["check", SPEED, "--select=slow-loop", "--format=sarif"]).exits(1).json();
    let results = log["runs"][0]["results"].as_array().unwrap();
    let line = &results[0]["locations"][0]["physicalLocation"]["region"]["startLine"];
    assert_eq!((results.len(), &results[0]["ruleId"], line), (1, &json!("slow-loop"), &json!(11)));
    assert!(results[0]["message"]["text"].as_str().unwrap().contains("`product`"));
    assert_eq!(codes_of("Calling", NESTS, "--select slow-loop"), ["unknown-cycles"]);
}

/// Its loops make 1000 trips at II 1, and 100 at II 4.
#[test]
fn a_launch_passes_up_to_its_cycles_exactly() {
    let report = run(&["report", SPEED, "--kernel=Quick", "--format=json"]).json();
    let cycles = report["modules"][0]["kernels"][0]["cycles"].as_u64().unwrap();
    assert!((1400..2000).contains(&cycles));
    assert_eq!(codes_of("Quick", SPEED, &format!("--max-cycles {cycles}")), [""; 0]);
    assert_eq!(codes_of("Quick", SPEED, &format!("--max-cycles {}", cycles - 1)), ["cycle-budget"]);
    assert_eq!(gate(SPEED, "--max-cycles 100000"), [""; 0]);
    run(&["check", SPEED, "--select", "cycle-budget"]).fails_with("--max-cycles");
}

#[test]
fn cycles_that_are_not_those_of_a_launch_never_pass() {
    for kernel in ["Open", "Endless", "Calling"] {
        assert_eq!(codes_of(kernel, NESTS, "--max-cycles 100000"), ["unknown-cycles"], "{kernel}");
    }
    assert_eq!(codes_of("Endless", NESTS, "--max-cycles 199"), ["cycle-budget"]);
    assert_eq!(codes_of("Items", "cycles/stages_hardware.spv", "--max-cycles 100000"), ["unknown-cycles"]);
    assert!(run(&["check", LIBRARY, "--max-cycles=100000"]).exits(1).text().contains("there is no kernel"));

    let with_trips = |trips| {
        codes_of("Open", NESTS, &format!("--max-cycles 100000 --trips nests_hardware.cpp:12={trips}"))
    };
    assert_eq!((with_trips(33000), with_trips(34000)), (vec![], vec!["cycle-budget".to_owned()]));
    run(&["check", NESTS, "--max-cycles=1", "--trips=nests_hardware.cpp:1=1"]).fails_with("no loop starts");
}

#[test]
fn chosen_kernels_are_held_to_the_limits_alone() {
    let flags = "--select=slow-loop,arbitrated-memory --max-cycles=2000";
    assert!(!gate(SPEED, flags).is_empty());
    assert_eq!(gate(SPEED, &format!("{flags} --kernel Quick")), [""; 0]);
    assert_eq!(gate(SPEED, &format!("{flags} --kernel *")), gate(SPEED, flags));
    assert_eq!(gate(NESTS, "--max-cycles 199 --kernel Endless").len(), 1);
    assert_eq!(codes_of("Endless", NESTS, "--max-cycles 199 --kernel Endless"), ["cycle-budget"]);
    // The kernel need be in only one module.
    assert_eq!(gate(SPEED, &format!("{LIBRARY} {flags} --kernel Quick")), [""; 0]);
    run(&["check", SPEED, "--kernel", "Quack"]).fails_with("no kernel matches `Quack`");
}

const FLAGS: [&str; 4] =
    ["--select=slow-loop,arbitrated-memory", "--max-cycles=2000", "--max-m20k=1", "--format=json"];

/// A folder with the module's findings as `accepted.json`.
fn with_baseline(module: &str) -> Scratch {
    let scratch = Scratch::with(&[(module, "old.spv")]);
    scratch.run(&[&["check", "old.spv", "-o", "accepted.json"], &FLAGS[..]].concat()).exits(1);
    scratch
}

/// The codes of the findings that are left.
fn against_baseline(scratch: &Scratch, modules: &[&str]) -> Vec<String> {
    modules.iter().enumerate().for_each(|(at, module)| scratch.write(&format!("new/{at}.spv"), read(module)));
    let found = findings(scratch.run(&[&["check", "new", "--baseline=accepted.json"], &FLAGS[..]].concat()));
    let mut codes: Vec<_> = found.iter().map(|it| it.split(' ').next().unwrap().to_owned()).collect();
    codes.sort();
    codes
}

#[test]
fn a_baseline_passes_what_has_moved_or_improved_but_not_what_got_worse() {
    assert_eq!(against_baseline(&with_baseline(SPEED), &[MOVED]), [""; 0]);
    assert_eq!(against_baseline(&with_baseline(WORSE), &[MOVED]), [""; 0]);
    assert_eq!(
        against_baseline(&with_baseline(MOVED), &[WORSE]),
        ["arbitrated-memory", "cycle-budget", "slow-loop"]
    );
}

#[test]
fn an_entry_of_a_baseline_excuses_one_finding() {
    let all = ["arbitrated-memory", "cycle-budget", "m20k-budget", "slow-loop"];
    assert_eq!(against_baseline(&with_baseline(SPEED), &[SPEED, MOVED]), all);
}

#[test]
fn a_baseline_without_amounts_passes_what_says_the_same() {
    let scratch = with_baseline(SPEED);
    let mut json: Value = serde_json::from_slice(&scratch.read("accepted.json")).unwrap();
    for finding in json["modules"][0]["findings"].as_array_mut().unwrap() {
        finding.as_object_mut().unwrap().retain(|key, _| key != "amount" && key != "kernel");
    }
    scratch.write("accepted.json", format!("\u{feff}{json:#}\n\n").replace('\n', "\r\n"));
    assert_eq!(against_baseline(&scratch, &[MOVED]), [""; 0]);
    assert_eq!(against_baseline(&scratch, &[WORSE]).len(), 3);
}

#[test]
fn a_baseline_is_refused_if_it_is_none_and_is_never_overwritten() {
    let scratch = with_baseline(SPEED);
    let check = |more: &[&str]| scratch.run(&[&["check", "old.spv", "--baseline"], more].concat());
    let accepted = scratch.read("accepted.json");
    check(&["accepted.json", "-o", "accepted.json"]).exits(2);
    assert_eq!(scratch.read("accepted.json"), accepted);

    scratch.run(&["report", "old.spv", "-o", "report.json"]).exits(0);
    scratch.write("cut.json", &accepted[..100]);
    scratch.write("later.json", r#"{"format":2,"modules":[]}"#);
    for (file, cause) in
        [("report.json", "findings"), ("cut.json", "line "), ("later.json", "format 2"), ("no.json", "read")]
    {
        check(&[file]).fails_with(file).fails_with(cause);
    }
}

#[test]
fn code_that_no_kernel_calls_may_share_a_helper_with_one() {
    let report = run(&["report", "gates/uncalled_hardware.spv", "--format=json"]).exits(0).json();
    let unreached = &report["modules"][0]["unreached"];
    let [memory] = &unreached["memories"].as_array().unwrap()[..] else { panic!("{unreached}") };
    assert_eq!((&memory["name"], &unreached["bytes"]), (&json!("own"), &json!(1024)));
    let loops = unreached["loops"].as_array().unwrap();
    assert_eq!(loops.iter().map(|it| it["variable"].as_str()).collect::<Vec<_>>(), [None, Some("own")]);
}
