//! `profile --kernel`, `--variable` and `--in`.

use super::stored::{list, memory, named, page_data};
use crate::support::{Run, extends, run};
use serde_json::{Value, json};

const COUNTS: &str = "profile/stored/counts.profile";
const FLOW: &str = "profile/stored/flow.profile";

fn profile(file: &str, flags: &[&str], format: &str) -> Run {
    run(&[&["profile", file, "--format", format], flags].concat())
}

/// Each kernel's name, then those of its memories.
fn outline(kernels: &Value) -> Value {
    let memories =
        |kernel: &Value| Value::from_iter(list(&kernel["memories"]).iter().map(|it| it["name"].clone()));
    list(kernels).iter().map(|kernel| json!([kernel["name"], memories(kernel)])).collect()
}

#[test]
fn the_flags_choose_what_those_of_report_do_and_change_no_count() {
    let whole = profile(COUNTS, &[], "json").json();
    let choices: [&[&str]; 7] = [
        &["--kernel", "Blend"],
        &["--kernel", "Blend<short, 5>"],
        &["--kernel", "_ZTS8Consumer"],
        &["--variable", "o*"],
        &["--variable", "first", "--kernel", "Re*"],
        &["--in", "run_blend"],
        &["--in", "main", "--variable", "taps"],
    ];
    for flags in choices {
        let report = run(&[&["report", "profile/stored/counts.spv", "--format", "json"], flags].concat());
        let expected = outline(&report.exits(0).json()["modules"][0]["kernels"]);
        let shown = profile(COUNTS, flags, "json").exits(0).json();
        assert_eq!(outline(&shown["kernels"]), expected, "{flags:?}");
        assert_ne!(expected, outline(&whole["kernels"]), "{flags:?}");
        let page = page_data(profile(COUNTS, flags, "html").exits(0).text());
        assert_eq!(outline(&page["modules"][0]["kernels"]), expected, "{flags:?}");
        for kernel in list(&page["modules"][0]["kernels"]) {
            for it in list(&kernel["memories"]) {
                let [kernel, name] = [kernel, it].map(|it| it["name"].as_str().unwrap());
                assert_eq!(memory(&shown, kernel, name), memory(&whole, kernel, name));
                assert!(extends(memory(&whole, kernel, name), &it["measured"]));
            }
        }
    }
}

#[test]
fn a_kernel_keeps_its_pipes_with_both_their_ends_and_its_share_of_the_time() {
    let (whole, source) = (profile(FLOW, &[], "json").json(), ["--kernel", "Source"]);
    assert_eq!(profile(FLOW, &source, "json").json()["pipes"], json!([named(&whole["pipes"], "WordsId")]));

    let share = |flags| {
        let text = profile(FLOW, flags, "text").exits(0);
        text.text()
            .lines()
            .find(|line| line.starts_with("Source "))
            .unwrap()
            .rsplit(' ')
            .next()
            .map(String::from)
    };
    assert_eq!(share(&source), share(&[]));

    let trace = profile(FLOW, &source, "trace").json();
    let begun = list(&trace["traceEvents"]).iter().filter(|event| event["ph"] == "B");
    assert_eq!(Vec::from_iter(begun.map(|event| &event["name"])), ["Source"]);
    assert_eq!(trace["otherData"]["dropped_launches"], 0);
}

#[test]
fn a_kernel_inside_submit_goes_by_the_name_that_is_shown() {
    for name in ["Inside", "layouts::Inside"] {
        let shown = profile(FLOW, &["--kernel", name], "json").exits(0).json();
        assert!(extends(&shown["kernels"], &json!([{"short_name": "layouts::Inside"}])));
    }
}

#[test]
fn a_glob_that_matches_nothing_is_an_error() {
    profile(COUNTS, &["--kernel", "Absent"], "text").fails_with("no kernel matches `Absent`");
    profile(COUNTS, &["--kernel", "Search", "--variable", "bins"], "text")
        .fails_with("no memory matches `bins`");
    profile(COUNTS, &["--in", "absent"], "text").fails_with("no memory is in `absent`");
}
