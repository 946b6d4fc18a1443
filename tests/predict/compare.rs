//! `compare`.

use super::items;
use super::reports::{Tables, array, as_json, histogram, of_kernels, row, stated};
use crate::support::raw::Raw;
use crate::support::{Scratch, read, run};
use serde_json::{Value, json};
use spirv_annotate::{ComparedSide, Comparison, Format, Report, ReportOptions};

const BUILD: &str = "compiled/histogram.hw.spv";
const REPORT: &str = "stated/histogram";

fn compared(arguments: &[&str], status: i32) -> Value {
    run(&[&["compare", "--format", "json"], arguments].concat()).exits(status).json()
}

/// For each row, a field of each side.
fn across(rows: &Value, pointer: &str) -> Value {
    let of_row =
        |row: &Value| -> Value { items(&row["sides"]).iter().map(|it| json!(it.pointer(pointer))).collect() };
    items(rows).iter().map(of_row).collect()
}

fn each(rows: &Value, field: &str) -> Value {
    items(rows).iter().map(|row| row[field].clone()).collect()
}

fn report(tables: &Tables) -> Report {
    stated(&as_json(tables, "lib")).unwrap().report
}

/// What the tables state, as if we had predicted it, and with the changes of `edit`.
fn prediction(tables: &Tables, edit: impl Fn(&mut Value)) -> Report {
    let mut design = serde_json::to_value(report(tables)).unwrap();
    design["stated"] = Value::Null;
    edit(&mut design);
    serde_json::from_value(design).unwrap()
}

fn written(reports: Vec<Report>, format: Format) -> String {
    let sides: Vec<_> = reports.into_iter().map(|it| ComparedSide::new("side", vec![it.into()])).collect();
    let mut text = Vec::new();
    Comparison::of(&sides, &ReportOptions::default()).unwrap().write(format, &mut text).unwrap();
    String::from_utf8(text).unwrap()
}

fn kernels(reports: Vec<Report>) -> Value {
    serde_json::from_str::<Value>(&written(reports, Format::Json)).unwrap()["kernels"].take()
}

fn loops_at(lines: &[u32]) -> Value {
    lines.iter().map(|&line| row(line, "1", json!([]))).collect()
}

#[test]
fn equal_sides_do_not_differ() {
    for side in [BUILD, REPORT] {
        let comparison = compared(&[side, side, side], 0);
        assert_eq!(items(&comparison["total"]["sides"]).len(), 3);
        assert_eq!(each(&comparison["kernels"], "differs"), json!([false, false]));
    }
    assert!(run(&["compare", BUILD, BUILD]).text().contains("Nothing differs."));
}

#[test]
fn a_prediction_is_for_the_family_of_the_report_and_is_paired_with_it() {
    let comparison = compared(&[BUILD, REPORT], 1);
    assert_eq!(each(&comparison["sides"], "family"), json!(["arria10", "arria10"]));
    assert_eq!(comparison["total"]["sides"][1]["m20k"], 441);
    assert_eq!(each(&comparison["kernels"], "names"), json!([["Feed", "Feed"], ["Count", "Count"]]));
    let count = &comparison["kernels"][1];
    assert_eq!(each(&count["memories"], "name"), json!(["bins", "seen", "previous"]));
    assert_eq!(across(&count["memories"], "/verdict")[0], json!(["stall-free", "arbitrated"]));
    assert_eq!(across(&count["loops"], "/location/line"), json!([[20, 20], [21, 21], [26, 26]]));
    assert_eq!(each(&count["loops"], "differs"), json!([false, true, false]));

    let asked = compared(&[BUILD, REPORT, "--family", "stratix10"], 1);
    assert_eq!(each(&asked["sides"], "family"), json!(["stratix10", "arria10"]));
}

#[test]
fn the_totals_of_chosen_kernels_are_theirs() {
    let comparison = compared(&[BUILD, REPORT, "--kernel", "Feed"], 1);
    assert_eq!(each(&comparison["kernels"], "name"), json!(["Feed"]));
    assert_eq!(comparison["total"]["sides"][1]["m20k"], 15);
    run(&["compare", BUILD, REPORT, "--kernel", "None"]).fails_with("no kernel of any side matches `None`");
}

#[test]
fn memories_are_chosen_by_what_any_side_calls_them() {
    let chosen = |flags: &[&str]| {
        let memories = &compared(&[&[BUILD, REPORT], flags].concat(), 1)["kernels"][1]["memories"];
        (each(memories, "name"), across(memories, "/verdict")[0].clone())
    };
    assert_eq!(chosen(&["--variable", "b*"]), (json!(["bins"]), json!(["stall-free", "arbitrated"])));
    // The back end names no functions.
    assert_eq!(chosen(&["--in", "*"]), chosen(&[]));
    run(&["compare", BUILD, REPORT, "--variable", "none"]).fails_with("no memory matches `none`");
    run(&["compare", BUILD, REPORT, "--in", "none"]).fails_with("no memory is in `none`");
}

#[test]
fn a_kernel_that_never_ends_is_compared_by_its_iterations() {
    let endless = |cycles: u64| {
        let tables = of_kernels(&[("k", json!([]), json!([]))]);
        prediction(&tables, |design| design["kernels"][0]["cycles_per_iteration"] = json!(cycles))
    };
    let markdown = written(vec![endless(200), endless(50)], Format::Markdown);
    assert_eq!(markdown.matches("| cycles an iteration | **200** | **50** |").count(), 2, "{markdown}");
    assert!(!markdown.contains("| cycles |"), "{markdown}");
}

#[test]
fn a_sweep_is_paired_although_its_lines_and_template_arguments_change() {
    let comparison = compared(&["stated/sweep_hardware.spv", "stated/moved_hardware.spv"], 1);
    assert_eq!(each(&comparison["kernels"], "names"), json!([["Sum<512>", "Sum<2048>"]]));
    let kernel = &comparison["kernels"][0];
    assert_eq!(
        across(&kernel["loops"], "/location/line"),
        json!([[9, 11], [11, null], [14, 16], [null, 14]])
    );
    assert_eq!(each(&kernel["memories"], "differs"), json!([true]));
    assert_eq!(across(&kernel["memories"], "/kind"), json!([["ram", "ram"]]));
}

#[test]
fn kernels_are_paired_by_the_ends_of_their_names_or_else_by_their_lines() {
    let design = |names: [&'static str; 5], lines: [u32; 5]| {
        let kernel = |(name, line)| (name, json!([]), loops_at(&[line]));
        let mut tables = of_kernels(&names.into_iter().zip(lines).map(kernel).collect::<Vec<_>>());
        tables.get_mut("loops").unwrap()["children"].as_array_mut().unwrap().reverse();
        tables
    };
    let ours = ["ns::Fir<8, 2>", "ns::Fir<16, 2>", "f()::{lambda()#1}", "f()::{lambda()#2}", "Gone"];
    let theirs = ["'lambda'()", "'lambda'()", "Fir<16,2>", "Fir<8,2>", "New"];
    let (ours, theirs) = (design(ours, [1, 1, 20, 30, 40]), design(theirs, [30, 20, 1, 1, 50]));
    let kernels = kernels(vec![prediction(&ours, |_| {}), report(&theirs)]);
    let partners: Value = items(&kernels).iter().map(|kernel| kernel["names"][1].clone()).collect();
    assert_eq!(partners, json!(["Fir<8,2>", "Fir<16,2>", "'lambda'()", "'lambda'()", null, "New"]));
    assert_eq!(across(&kernels[2]["loops"], "/location/line"), json!([[20, 20]]));
}

#[test]
fn the_first_compute_unit_stands_for_its_kernel() {
    let design = |names: &[&'static str]| {
        of_kernels(&names.iter().map(|&name| (name, json!([]), json!([]))).collect::<Vec<_>>())
    };
    let sides = vec![prediction(&design(&["feed"]), |_| {}), report(&design(&["feed_1_0_0", "feed_0_0_0"]))];
    assert!(items(&each(&kernels(sides), "names")).contains(&json!(["feed", "feed_0_0_0"])));
}

#[test]
fn a_task_that_is_listed_as_a_kernel_counts_in_its_own() {
    let ours = prediction(&of_kernels(&[("Top", json!([]), loops_at(&[5, 20]))]), |design| {
        design["kernels"][0]["stages"] = json!([{"name": null}, {"name": "layer"}]);
        design["kernels"][0]["loops"][1]["stage"] = json!("layer");
    });
    let theirs = of_kernels(&[("dense<4>", json!([]), loops_at(&[20])), ("Top", json!([]), loops_at(&[5]))]);
    let kernels = kernels(vec![ours, report(&theirs)]);
    assert_eq!(each(&kernels, "names"), json!([["Top", "Top"]]));
    assert_eq!(kernels[0]["total"]["sides"][1]["m20k"], 20);
    assert_eq!(across(&kernels[0]["loops"], "/location/line"), json!([[5, 5], [20, 20]]));
}

#[test]
fn instances_pieces_and_nameless_memories_find_their_declarations() {
    let (free, stalls) = ("Requested size, stall-free", "Requested size, <b>stallable</b>");
    let ours = json!([array("twice", 3, 8, free), array("ring", 4, 4, free), array("shared", 5, 4, free)]);
    let mut nameless = array("", 0, 5, free);
    nameless["name"] = json!("Memory with unknown name (address space 67)");
    let theirs = json!([
        array("twice", 3, 4, free),
        array("twice", 3, 6, stalls),
        array("ring.re", 4, 1, free),
        array("ring.im", 4, 2, free),
        nameless,
    ]);
    let design = |arrays| of_kernels(&[("k", arrays, json!([]))]);
    let memories = &kernels(vec![prediction(&design(ours), |_| {}), report(&design(theirs))])[0]["memories"];
    assert_eq!(each(memories, "name"), json!(["twice", "ring", "shared"]));
    assert_eq!(across(memories, "/m20k"), json!([[8, 10], [4, 3], [4, 5]]));
    assert_eq!(across(memories, "/verdict")[0], json!(["stall-free", "arbitrated"]));
}

#[test]
fn a_local_accessor_is_paired_with_its_argument() {
    let design = |name, line| of_kernels(&[("k", json!([array(name, line, 8, "")]), json!([]))]);
    let sides = vec![prediction(&design("tile", 3), |_| {}), report(&design("arg_tile", 9))];
    assert_eq!(across(&kernels(sides)[0]["memories"], "/m20k"), json!([[8, 8]]));
}

#[test]
fn repeated_fused_and_lineless_loops_are_paired() {
    let mut rows = loops_at(&[7, 7, 40, 0]);
    rows[1]["data"][1] = json!("9");
    let fused = |line: u32| json!({"name": "Fused subloop", "debug": [[{"filename": "a.cl", "line": line}]]});
    rows[2]["children"] = json!([fused(32), fused(40)]);
    let design = |rows| of_kernels(&[("k", json!([]), rows)]);
    let ours = prediction(&design(loops_at(&[7, 7, 32, 40, 50])), |_| {});
    let loops = &kernels(vec![ours, report(&design(rows))])[0]["loops"];
    assert_eq!(across(loops, "/location/line"), json!([[7, 7], [7, 7], [32, 40], [40, 40], [50, null]]));
    assert_eq!(across(loops, "/ii"), json!([[1, 1], [1, 9], [1, 1], [1, 1], [1, 1]]));
}

#[test]
fn an_endless_loop_is_paired_with_the_line_where_it_ends() {
    let design = |lines: &[u32]| of_kernels(&[("k", json!([]), loops_at(lines))]);
    let paired = |ours, theirs| {
        let sides = vec![prediction(&design(ours), |_| {}), report(&design(theirs))];
        across(&kernels(sides)[0]["loops"], "/location/line")
    };
    assert_eq!(paired(&[3, 5, 9], &[5, 9, 80]), json!([[3, 80], [5, 5], [9, 9]]));
    assert_eq!(items(&paired(&[5, 9, 80], &[3, 5, 9])).len(), 4);
}

#[test]
fn what_the_back_end_does_not_state_is_no_difference() {
    let ours = prediction(&histogram(), |design| {
        design["total"] = json!({"m20k": 41, "mlab": 31, "dsp": 2, "register_bits": 8});
        design["kernels"][0]["cycles"] = json!(1000);
        design["kernels"][0]["loops"][0]["latency"] = json!(77);
    });
    assert!(written(vec![ours, report(&histogram())], Format::Text).contains("Nothing differs."));
}

#[test]
fn text_has_the_totals_and_then_only_what_differs() {
    let slower = prediction(&histogram(), |design| {
        design["total"] = json!({"m20k": 41, "mlab": 31, "dsp": 2, "register_bits": 8});
        design["kernels"][0]["loops"][1]["ii"] = json!(12);
    });
    insta::assert_snapshot!(written(vec![slower, report(&histogram())], Format::Text));
}

#[test]
fn foreign_names_stay_text_in_markdown() {
    let design = |ii| of_kernels(&[("k", json!([array("a|`<b>`\n@all", 3, ii, "")]), json!([]))]);
    let markdown = written(vec![report(&design(1)), report(&design(2))], Format::Markdown);
    assert!(
        markdown.contains("| memory `` a\\|`<b>`\\n@all `` `a.cl:3`: M20K | **1** | **2** |\n"),
        "{markdown}"
    );
}

#[test]
fn the_command_fails_rather_than_leave_something_out() {
    let scratch = Scratch::with(&[(BUILD, "good/a.spv"), (BUILD, "bad/a.spv")]);
    scratch.write("bad/b.spv", "text");
    assert!(scratch.run(&["compare", "good", "bad"]).fails_with("b.spv").stdout.is_empty());
    scratch.run(&["compare", "good"]).exits(2);

    for (path, text) in as_json(&of_kernels(&[]), "lib") {
        scratch.write(&format!("old.prj/reports/{path}"), text);
    }
    scratch.run(&["compare", "good", "old.prj"]).fails_with("give `--family`");
    scratch.run(&["compare", "good", "old.prj", "--family", "arria10", "-o", "out.md"]).exits(1);
    assert!(scratch.read("out.md").starts_with(b"### total\n"));
}

#[test]
fn a_build_is_predicted_at_the_clock_that_the_report_was_asked_for() {
    let scratch = Scratch::with(&[("timing/clock_hardware.spv", "a.spv")]);
    for (is_asked, expected) in [("Yes", 2), ("No", 1)] {
        let mut tables = histogram();
        for kernel in tables.get_mut("loop_attr").unwrap()["nodes"].as_array_mut().unwrap() {
            (kernel["clk"], kernel["fmax"]) = (json!(is_asked), json!("360.00"));
        }
        for (path, text) in as_json(&tables, "lib") {
            scratch.write(&format!("a.prj/reports/{path}"), text);
        }
        let arguments = ["compare", "a.spv", "a.prj", "--family", "arria10", "--format", "json"];
        let comparison = scratch.run(&arguments).exits(1).json();
        let is_nest = |kernel: &&Value| kernel["name"].as_str().unwrap().ends_with("OpenNest");
        let nest = items(&comparison["kernels"]).iter().find(is_nest).unwrap();
        assert_eq!(nest["loops"][0]["sides"][0]["ii"], expected);
    }
}

#[test]
fn memories_without_names_are_paired() {
    let (scratch, mut module) = (Scratch::with(&[]), Raw::parse(&read("report/unusual.spv")));
    module.instructions.retain(|(opcode, _)| *opcode != spirv::Op::Name as u32);
    scratch.write("stripped.spv", module.bytes());
    let comparison =
        scratch.run(&["compare", "stripped.spv", "stripped.spv", "--format", "json"]).exits(0).json();
    assert!(items(&comparison["kernels"][0]["memories"]).iter().any(|it| it["name"].is_null()));
}

#[test]
fn a_total_that_leaves_something_out_is_a_lower_bound() {
    let partly = "compiled/every_attribute.hw.spv";
    let sides = compared(&[partly, BUILD], 1)["total"]["sides"].take();
    assert_eq!(each(&sides, "at_least"), json!([true, null]));
    let output = run(&["compare", partly, BUILD]).exits(1);
    let blocks = output.text().lines().find(|line| line.trim_start().starts_with("M20K")).unwrap();
    assert_eq!(blocks.matches("at least").count(), 1, "{blocks}");
}

#[test]
fn what_two_objects_share_counts_once() {
    let pipes = "area/pipes_hardware.spv";
    let scratch = Scratch::with(&[(pipes, "one.spv"), (pipes, "two/a.spv"), (pipes, "two/b.spv")]);
    let comparison = scratch.run(&["compare", "one.spv", "two", "--format=json"]).json();
    let alone =
        scratch.run(&["report", "one.spv", "--format=json"]).json()["modules"][0]["total"]["m20k"].take();
    assert!(alone.as_u64() > Some(0));
    assert_eq!(each(&comparison["total"]["sides"], "m20k"), json!([alone, alone]));
}
