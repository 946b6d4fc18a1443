//! The profiles of two real runs of `fixtures/profile/flow.cpp`: one that ended, and one that hung and was killed.

use super::stored::{list, memory, named};
use crate::support::{extends, read, run};
use serde_json::{Value, json};

const ENDED: &str = "profile/stored/flow.profile";
const HUNG: &str = "profile/stored/hung.profile";

fn measured(profiles: &[&str]) -> Value {
    run(&[&["profile", "--format", "json"], profiles].concat()).exits(0).json()
}

/// The line of `flow.cpp` that holds `code`.
fn location(code: &str) -> Value {
    let source = String::from_utf8(read("profile/flow.cpp")).unwrap();
    json!({"file": "flow.cpp", "line": source.lines().position(|line| line.contains(code)).unwrap() + 1})
}

/// The user's loops of a kernel, each as its line, stage, runs and iterations.
fn loops(document: &Value, kernel: &str) -> Value {
    let all = list(&named(&document["kernels"], kernel)["loops"]).iter();
    let users = all.filter(|it| it["is_in_library"] == false);
    users.map(|it| json!([it["location"], it["stage"], it["runs"], it["iterations"]])).collect()
}

/// The kernel that is named inside `q.submit`.
fn inside<'v>(document: &'v Value, name: &str) -> &'v Value {
    let kernel = list(&document["kernels"]).iter().find(|kernel| kernel["short_name"] == "layouts::Inside");
    named(&kernel.unwrap()["memories"], name)
}

#[test]
fn an_iteration_is_a_run_of_the_body_in_each_shape_of_loop() {
    // Those of one launch, with n = 12. There are two.
    let expected = [
        ("row < ROWS", 1, 3),
        ("column < n", 3, 3 * 12),
        ("i < 6", 1, 6),
        ("j <= i", 6, 1 + 2 + 3 + 4 + 5 + 6),
        ("do sum", 1, 5),
        ("i < n && sum > 0", 1, 12),
        // The tenth breaks.
        ("i < n; ++i) {", 1, 10),
        ("while (true)", 1, 7),
        ("none < 0", 1, 0),
        ("never < 9", 0, 0),
    ];
    let expected =
        expected.map(|(code, runs, iterations)| json!([location(code), null, 2 * runs, 2 * iterations]));
    assert_eq!(loops(&measured(&[ENDED]), "Shapes"), json!(expected));
}

#[test]
fn work_items_that_take_turns_at_a_barrier_each_count() {
    // 4 groups of 8 make 12 steps, and item k of a group counts to k in each.
    let expected = json!([
        [location("step < in[0]"), null, 32, 32 * 12],
        [location("item.get_local_id(0)"), null, 32 * 12, 4 * 12 * (7 * 8 / 2)],
    ]);
    assert_eq!(loops(&measured(&[ENDED]), "Items"), expected);
}

#[test]
fn a_pipe_counts_the_packets_that_moved_and_no_try_that_failed() {
    let (once, twice) = (measured(&[ENDED]), measured(&[ENDED, ENDED]));
    let words = json!({
        "name": "WordsId", "writes": 24, "reads": 24,
        "writers": ["Source"], "readers": ["Sink"], "writing_tasks": [], "reading_tasks": [],
    });
    assert_eq!(*named(&once["pipes"], "WordsId"), words);
    assert!(extends(named(&once["pipes"], "ResultsId"), &json!({"writes": 12, "reads": 12})));
    assert!(extends(named(&once["pipes"], "SilentId"), &json!({"writes": 0, "reads": 0})));
    assert_eq!(named(&twice["pipes"], "WordsId")["writes"], 48);
    assert!(list(&once["kernels"]).iter().all(|kernel| kernel["waits"] == json!([])));
}

#[test]
fn two_tasks_of_one_function_count_apart() {
    let document = measured(&[ENDED]);
    let [fill, sum, extend] = ["cells[i] = (count", "i += 5", "i < more"].map(location);
    // In each of two launches, `few` weighs 10 and 5, `many` 30, and the kernel itself 1.
    let expected = json!([
        [fill, null, 2, 2],
        [sum, null, 2, 2],
        [fill, "few", 4, 2 * 15],
        [sum, "few", 4, 2 * (2 + 1)],
        [fill, "many", 2, 2 * 30],
        [sum, "many", 2, 2 * 6],
        [extend, "row", 2, 2 * 3],
        [extend, "row #2", 2, 2 * 6],
    ]);
    assert_eq!(loops(&document, "Tasks"), expected);

    let tasks = &named(&document["kernels"], "Tasks")["tasks"];
    let [few, many] = ["few", "many"].map(|name| named(tasks, name));
    assert!(extends(few, &json!({"calls": 4, "location": location("few, many")})));
    assert_eq!([few, many].map(|task| &named(&task["memories"], "cells")["stores"]), [30, 60]);
    assert_eq!(named(&many["memories"], "kWeights")["loads"], 60);
    assert_eq!(memory(&document, "Tasks", "cells")["stores"], 30 + 60 + 2);

    let text = run(&["profile", ENDED]).exits(0);
    let ranked = |name| text.text().lines().find(|line| line.starts_with(name)).unwrap();
    assert!(ranked("kWeights").contains(" Tasks (many) ") && !ranked("cells").contains('('));
}

#[test]
fn a_run_that_hung_says_where_each_kernel_and_task_waits() {
    let document = measured(&[HUNG]);
    let waits = |kernel| &named(&document["kernels"], kernel)["waits"];
    let wait = |stage: Option<&str>, operation, pipe: Option<&str>, code, blocks| json!({"stage": stage, "operation": operation, "pipe": pipe, "location": location(code), "blocks": blocks});
    assert_eq!(*waits("Send"), json!([wait(None, "write", Some("PayloadId"), "Payload::write", true)]));
    assert_eq!(*waits("Receive"), json!([wait(None, "read", Some("LengthId"), "Length::read", true)]));
    assert_eq!(*waits("Poll"), json!([wait(None, "read", Some("SilentId"), "Silent::read", false)]));
    let listener = wait(Some("listener"), "read", Some("AbsentId"), "Absent::read", true);
    assert_eq!(*waits("Owner"), json!([wait(None, "get", None, "listener.get", true), listener]));
    assert_eq!(named(&document["pipes"], "AbsentId")["reading_tasks"], json!(["listener"]));
    // The pipe holds four.
    assert!(extends(named(&document["pipes"], "PayloadId"), &json!({"writes": 4, "reads": 0})));

    let line = &location("Payload::write")["line"];
    let first = format!("Send never ended: it waits to write to the pipe PayloadId, at flow.cpp:{line}\n");
    assert!(run(&["profile", HUNG]).exits(0).text().starts_with(&first));
}

#[test]
fn a_librarys_accesses_count_for_each_line_that_calls_it() {
    let document = measured(&[ENDED]);
    let swap = |code| json!({"location": location(code), "loads": 2, "stores": 2});
    let fill = json!({"location": location("grid[i / 8]"), "loads": 0, "stores": 12});
    assert!(extends(
        &inside(&document, "grid")["lines"],
        &json!([fill, swap("grid[1][0]"), swap("grid[1][1]")])
    ));
}

#[test]
fn a_librarys_loop_has_the_line_that_calls_it() {
    let document = measured(&[ENDED]);
    let kernel = list(&document["kernels"]).iter().find(|kernel| kernel["short_name"] == "layouts::Inside");
    let fill = location("std::fill_n(out + 8");
    let loops: Vec<_> = list(&kernel.unwrap()["loops"]).iter().filter(|it| it["called_at"] == fill).collect();
    assert!(extends(&json!(loops), &json!([{"is_in_library": true, "runs": 1, "iterations": 12}])));
    let row = format!("loop flow.cpp:{}  1 run, 12 iterations; in ", fill["line"]);
    assert!(run(&["profile", ENDED]).text().contains(&row));
}

#[test]
fn a_traced_function_that_is_never_called_is_listed() {
    let expected = json!([{"name": "spare(int)", "location": location("int spare"), "calls": 0}]);
    assert_eq!(measured(&[ENDED])["functions"], expected);
}

#[test]
fn addresses_are_told_as_the_sources_elements() {
    let document = measured(&[ENDED]);
    let grid = json!({
        "bytes": 4, "dimensions": [4, 8], "untouched": [{"first": 12, "count": 20}],
        "hottest": {"index": [0, 1], "loads": 2, "stores": 3},
    });
    assert!(extends(&inside(&document, "grid")["elements"], &grid));
    // Only the first member of each struct is touched.
    assert_eq!(inside(&document, "padded")["elements"]["untouched"], json!([{"first": 12, "count": 4}]));
    assert_eq!(inside(&document, "table")["out_of_bounds_accesses"][0]["lowest_index"], json!([9, 1]));

    let text = run(&["profile", ENDED]).exits(0);
    for shown in ["kernel layouts::Inside ", "untouched  [1][4]-[3][7]\n", "at [9][1] (its size is [8][4])"] {
        assert!(text.text().contains(shown), "{shown}");
    }
}

#[test]
fn a_memory_without_attributes_is_counted_by_its_predicted_banks() {
    let document = measured(&[ENDED]);
    // Each lane is a bank, and is stored to 12 times. Lane 2 is loaded once.
    let banks = [0, 0, 1, 0].map(|loads| json!({"loads": loads, "stores": 12}));
    assert!(extends(inside(&document, "lanes"), &json!({"banks": null, "predicted_banks": banks})));
    assert_eq!(inside(&document, "lanes")["lines"][1]["predicted_banks"], json!([[2, 2]]));
}
