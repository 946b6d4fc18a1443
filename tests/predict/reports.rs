//! The back end's own reports. Those here are written for the tests; `scripts/reports.sh` reads real ones.

mod laws;

use super::{items, memory, names};
use crate::support::{Scratch, read, run};
use serde_json::{Value, json};
use spirv_annotate::{Error, ErrorKind, Format, Report, StatedReport};
use std::collections::BTreeMap;

const TABLES: [&str; 6] = ["info", "area", "loops", "new_lmv", "loop_attr", "mav"];

pub type Tables = BTreeMap<&'static str, Value>;

/// By their paths in `reports`.
type Files = BTreeMap<String, String>;

pub fn histogram() -> Tables {
    let table = |name| read(&format!("stated/histogram/reports/resources/json/{name}.json"));
    TABLES.into_iter().map(|name| (name, serde_json::from_slice(&table(name)).unwrap())).collect()
}

pub fn as_json(tables: &Tables, folder: &str) -> Files {
    tables.iter().map(|(name, table)| (format!("{folder}/json/{name}.json"), format!("{table:#}"))).collect()
}

fn script(assignments: impl Iterator<Item = (String, Value)>, quote: &str) -> String {
    let line = |(variable, value): (String, Value)| {
        format!(
            "var {variable}={quote}{}{quote};\n",
            value.to_string().replace('\\', "\\\\").replace('\'', "\\'")
        )
    };
    "var fileJSON=[{\"content\":\"\\012\"}];\nalert(1);\n".to_owned()
        + &assignments.map(line).collect::<String>()
}

fn as_script(tables: &Tables, folder: &str, quote: &str) -> Files {
    let assignments = tables.iter().map(|(name, table)| (format!("{name}JSON"), table.clone()));
    [(format!("{folder}/report_data.js"), script(assignments, quote))].into()
}

/// As release 2025 has them.
fn rows(name: &str, table: &Value) -> Vec<Value> {
    fn add(mut node: Value, parent: Option<Value>, by_ids: bool, rows: &mut Vec<Value>) {
        let key = if node["nodes"].is_array() { "nodes" } else { "children" };
        let children = node.as_object_mut().unwrap().remove(key).unwrap_or(json!([]));
        if by_ids {
            node[key] = items(&children).iter().map(|child| child["id"].clone()).collect();
        } else {
            node["id"] = node.get("id").cloned().unwrap_or(json!(1000 + rows.len()));
            parent.into_iter().for_each(|parent| node["parent"] = parent);
        }
        let id = node["id"].clone();
        rows.push(node);
        items(&children).iter().for_each(|child| add(child.clone(), Some(id.clone()), by_ids, rows));
    }
    let mut rows = Vec::new();
    add(table.clone(), None, matches!(name, "new_lmv" | "loop_attr"), &mut rows);
    rows
}

fn as_ndjson(tables: &Tables) -> Files {
    let lines = |name, table| rows(name, table).iter().map(|row| format!("{row}\n")).collect();
    tables.iter().map(|(name, table)| (format!("resources/json/{name}.ndjson"), lines(name, table))).collect()
}

fn every_form(tables: &Tables) -> [Files; 6] {
    let lists = tables.iter().map(|(name, table)| (format!("{name}NDJSON"), rows(name, table).into()));
    [
        as_json(tables, "resources"),
        as_json(tables, "lib"),
        as_script(tables, "lib", "'"),
        as_script(tables, "resources", ""),
        as_ndjson(tables),
        [("resources/report_data.js".to_owned(), script(lists, ""))].into(),
    ]
}

pub fn stated(files: &Files) -> Result<StatedReport, Error> {
    StatedReport::read("reports", |path| Ok(files.get(path)))
}

fn design(files: &Files) -> Value {
    let mut text = Vec::new();
    Report::write(&[stated(files).unwrap().report], Format::Json, &mut text).unwrap();
    serde_json::from_slice::<Value>(&text).unwrap()["modules"][0].take()
}

/// The fields of each, as a list of lists.
fn fields(list: &Value, pointers: &[&str]) -> Value {
    let of_item = |item: &Value| -> Value { pointers.iter().map(|it| json!(item.pointer(it))).collect() };
    items(list).iter().map(of_item).collect()
}

#[track_caller]
fn assert_refused(files: &Files, file: &str, cause: &str) {
    let message = stated(files).unwrap_err().to_string();
    assert!(message.contains(&format!("reports/{file}")) && message.contains(cause), "{message}");
}

#[test]
fn a_report_gives_its_totals_memories_pipes_and_loops() {
    let design = design(&as_json(&histogram(), "resources"));
    assert_eq!(design["family"], "arria10");
    assert_eq!(
        fields(&json!([design["stated"]]), &["/release", "/part", "/board", "/board_total/m20k"]),
        json!([["2023.1.0", "10AX115S2F45I2SGES", "example:board", 400]])
    );
    assert_eq!(design["total"], json!({"m20k": 441, "mlab": 31, "dsp": 102, "register_bits": null}));
    assert_eq!(
        fields(&design["pipes"], &["/name", "/bits", "/depth", "/mlab", "/writers", "/readers"]),
        json!([["Samples", 8, 16, 1, ["Feed"], ["Count"]]])
    );
    assert_eq!(
        fields(&design["kernels"], &["/name", "/total/m20k", "/total/dsp", "/m20k", "/cycles"]),
        json!([["Count", 26, 2, 2, null], ["Feed", 15, 0, 0, null]])
    );
    let count = &design["kernels"][0];
    assert_eq!(names(&count["memories"]), ["bins", "seen", "previous"]);
    let systems: Value = items(&count["memories"]).iter().map(|memory| memory["system"].clone()).collect();
    assert_eq!(
        fields(
            &systems,
            &["/kind", "/verdict", "/bank_width", "/depth", "/private_copies", "/pump", "/m20k", "/mlab"]
        ),
        json!([
            ["ram", "arbitrated", 4, 256, 1, 1, 2, 0],
            ["ram", "stall-free", 1, 256, 2, 2, 0, 8],
            ["registers", "stall-free", null, null, null, null, 0, 3],
        ])
    );
    assert_eq!(
        fields(&count["memories"], &["/bytes", "/loads", "/stores"]),
        json!([[1024, 2, 2], [256, 1, 2], [null, null, null]])
    );
    assert_eq!(
        fields(&count["loops"], &["/location/line", "/pipelined", "/ii", "/cause", "/variable", "/latency"]),
        json!([
            [20, true, 1, null, null, 5],
            [21, true, 3, "on-chip-memory", "bins", 19],
            [26, true, 1, null, null, 12]
        ])
    );
}

#[test]
fn every_form_reads_the_same_however_it_was_saved() {
    let forms = every_form(&histogram());
    let expected = design(&forms[0]);
    for files in forms {
        assert_eq!(design(&files), expected);
        let resaved = files
            .iter()
            .map(|(path, text)| (path.clone(), format!("\u{feff}{}\r\n", text.replace('\n', " \r\n"))));
        assert_eq!(design(&resaved.collect()), expected);
    }
}

#[test]
fn a_number_may_be_a_text_or_have_a_point() {
    fn respelt(value: &Value, spell: fn(f64) -> Value) -> Value {
        match value {
            Value::Number(number) => spell(number.as_f64().unwrap()),
            Value::Array(all) => all.iter().map(|it| respelt(it, spell)).collect(),
            Value::Object(all) => all.iter().map(|(key, it)| (key.clone(), respelt(it, spell))).collect(),
            other => other.clone(),
        }
    }
    let spellings: [fn(f64) -> Value; 2] = [|it| it.to_string().into(), Value::from];
    for spell in spellings {
        let tables = histogram().iter().map(|(&name, table)| (name, respelt(table, spell))).collect();
        for files in [as_json(&tables, "lib"), as_ndjson(&tables)] {
            assert_eq!(design(&files), design(&as_json(&histogram(), "lib")));
        }
    }
}

#[test]
fn a_missing_cut_or_foreign_file_is_named() {
    let whole = as_json(&histogram(), "resources");
    for name in ["info", "area", "loops", "new_lmv", "loop_attr"] {
        let (path, mut files) = (format!("resources/json/{name}.json"), whole.clone());
        files.insert(path.clone(), whole[&path][..50].to_owned());
        assert_refused(&files, &path, "cut short");
        files.insert(path.clone(), "<html>".to_owned());
        assert_refused(&files, &path, "not JSON");
        files.insert(path.clone(), r#"{"name": "a package"}"#.to_owned());
        assert_refused(&files, &path, "not the back end's");
        files.remove(&path);
        if name != "loop_attr" {
            assert_refused(&files, &path, "missing");
        }
    }
    let mut files = whole.clone();
    files
        .get_mut("resources/json/loops.json")
        .unwrap()
        .clone_from(&whole["resources/json/loops.json"].replace("Feed", "Fed"));
    assert_refused(&files, "resources/json/loops.json", "another design");

    let mut files = as_script(&histogram(), "lib", "'");
    files.values_mut().for_each(|script| script.truncate(400));
    assert_refused(&files, "lib/report_data.js", "cut short");
    files.values_mut().for_each(|script| *script = "var loopsJSON={\n}\n;var areaJSON={\n}\n;".to_owned());
    assert_refused(&files, "lib/report_data.js", "before release 17");
    assert!(stated(&Files::new()).unwrap_err().to_string().contains("no report of the back end"));
}

#[test]
fn rows_that_are_cut_between_two_lines_are_noticed() {
    let whole = as_ndjson(&histogram());
    for name in ["area", "loops", "new_lmv", "loop_attr"] {
        let path = format!("resources/json/{name}.ndjson");
        for kept in 0..whole[&path].lines().count() {
            let mut files = whole.clone();
            files.insert(path.clone(), whole[&path].split_inclusive('\n').take(kept).collect());
            assert_refused(&files, &path, if kept == 0 { "empty" } else { "cut short" });
        }
    }
}

#[test]
fn a_broken_file_that_is_not_needed_does_no_harm() {
    let mut files = as_json(&histogram(), "resources");
    let expected = design(&files);
    for path in ["json/quartus.json", "json/lmv.json", "json/summary.json", "report_data.js"] {
        files.insert(format!("resources/{path}"), "{".to_owned());
    }
    assert_eq!(design(&files), expected);
    assert!(stated(&files).unwrap().passed_over.is_empty());

    files.insert("resources/json/mav.json".to_owned(), "{".to_owned());
    assert_eq!(design(&files)["kernels"], expected["kernels"]);
    assert!(stated(&files).unwrap().passed_over[0].to_string().contains("mav.json"));
}

#[test]
fn the_main_script_is_enough_and_what_it_lacks_is_not_made_up() {
    let mut tables = histogram();
    tables.retain(|&name, _| name != "info" && name != "new_lmv");
    let files = as_script(&tables, "resources", "");
    assert_eq!(stated(&files).unwrap().passed_over.len(), 2);
    let design = design(&files);
    assert_eq!(design["family"], Value::Null);
    assert_eq!(memory(&design["kernels"][0], "bins")["system"]["verdict"], "arbitrated");
    assert_eq!(fields(&design["kernels"][0]["loops"], &["/ii", "/cause"])[1], json!([3, null]));
}

#[test]
fn input_past_a_limit_is_refused() {
    let chain: String = (0..100).map(|id| format!("{{\"id\":{},\"parent\":{id}}}\n", id + 1)).collect();
    let (deep, wide) = (format!("{{\"id\":0}}\n{chain}"), "{}".repeat((1 << 21) + 1));
    for text in [deep, wide] {
        let files = [("resources/json/area.ndjson".to_owned(), text)].into();
        assert_eq!(stated(&files).unwrap_err().kind(), ErrorKind::Limit);
    }
    let huge = StatedReport::read("reports", |_| Ok(Some(vec![0u8; (256 << 20) + 1])));
    assert_eq!(huge.unwrap_err().kind(), ErrorKind::Limit);

    let mut files = as_ndjson(&histogram());
    files.insert(
        "resources/json/new_lmv.ndjson".to_owned(),
        r#"{"nodes":[1]} {"id":1,"children":[1]}"#.to_owned(),
    );
    assert_refused(&files, "resources/json/new_lmv.ndjson", "damaged");
}

fn at(line: u32) -> Value {
    json!([[{"filename": "a.cl", "line": line}]])
}

/// A report of release 17.1, which counts no MLABs. Each kernel is given as its sections of area and of loops.
pub fn of_kernels(kernels: &[(&str, Value, Value)]) -> Tables {
    let area = |(name, entries, _): &(&str, Value, Value)| json!({"name": name, "type": "function", "total_kernel_resources": [1, 1, 10, 1], "children": entries});
    let loops =
        |(name, _, rows): &(&str, Value, Value)| json!({"name": format!("Kernel: {name}"), "children": rows});
    let (area, loops): (Value, Value) =
        (kernels.iter().map(area).collect(), kernels.iter().rev().map(loops).collect());
    let rows = json!([
        {"name": "Target Family, Device, Board", "data": ["Stratix V, 5SGXEA7, a:b"]},
        {"name": "AOC Version", "data": ["17.1.0 Build 2"]},
    ]);
    [
        ("info", json!({ "rows": rows })),
        ("area", json!({"columns": ["", "ALUTs", "FFs", "RAMs", "DSPs"], "total": [1, 1, 30, 3], "children": area})),
        ("loops", json!({"columns": ["", "Pipelined", "II", "Bottleneck"], "children": loops})),
        ("lmv", json!({"nodes": []})),
    ]
    .into()
}

pub fn array(name: &str, line: u32, m20k: u64, notes: &str) -> Value {
    let table = json!({
        "Requested size": "2048 bytes", "Number of banks": "2 (banked on bit 2)", "Bank width": "32 bits",
        "Bank depth": "256 words", "Total replication": "6", "Additional information": notes,
    });
    json!({"name": format!("a.cl:{line} ({name})"), "type": "resource", "data": [0, 0, m20k, 0], "debug": at(line), "details": [table]})
}

pub fn row(line: u32, ii: &str, details: Value) -> Value {
    let pipelined = if ii == "n/a" { "No" } else { "Yes" };
    json!({"name": format!("k.B{line}"), "data": [pipelined, ii], "debug": at(line), "details": details})
}

#[test]
fn an_old_release_tells_copies_from_replicates_in_words() {
    let arrays = json!([
        array(
            "a",
            3,
            12,
            "Requested size 2048 bytes, stall-free, 3 reads and 1 write.\n2 independent copies exist."
        ),
        array("b", 4, 12, "Replicated 3 times to efficiently support multiple simultaneous workgroups."),
    ]);
    let design = design(&as_json(&of_kernels(&[("k", arrays, json!([]))]), "lib"));
    assert_eq!((&design["family"], &design["total"]["mlab"]), (&Value::Null, &Value::Null));
    assert_eq!(
        fields(
            &design["kernels"][0]["memories"],
            &["/system/verdict", "/system/replicates", "/system/private_copies", "/system/mlab"]
        ),
        json!([["stall-free", 3, 2, null], ["unknown", 2, 3, null]])
    );
}

#[test]
fn a_loop_that_work_items_fill_has_no_interval() {
    let rows = json!([row(5, "4294967295", json!([{"type": "text", "text": "Thread capacity = 64"}]))]);
    let design = design(&as_json(&of_kernels(&[("k", json!([]), rows)]), "lib"));
    assert_eq!(fields(&design["kernels"][0]["loops"], &["/pipelined", "/ii"]), json!([[false, null]]));
}

#[test]
fn kernels_of_one_name_keep_their_own_loops() {
    let kernel = |line: u32| {
        let counter = json!([{"name": "Private Variable", "debug": at(line)}]);
        ("'lambda'()", counter, json!([row(line, "1", json!([]))]))
    };
    let design = design(&as_json(&of_kernels(&[kernel(10), kernel(20)]), "lib"));
    assert_eq!(fields(&design["kernels"], &["/loops/0/location/line"]), json!([[10], [20]]));
}

#[test]
fn each_cause_of_a_slow_loop_is_told_apart() {
    let text = |text: &str, details: Value| json!({"type": "text", "text": text, "details": details});
    let step = |words: &str, line: u32| json!([{"text": format!("{words} (%L)"), "links": at(line)[0]}]);
    let data = json!({"type": "brief", "text": "Data dependency"});
    let rows = json!([
        row(
            1,
            "~6",
            json!([text(
                "No schedule with smaller II due to data dependency on variable(s):",
                step("sum", 1)
            )])
        ),
        row(
            2,
            "~300",
            json!([text("No schedule with smaller II due to memory dependency:", step("From: Load", 2))])
        ),
        row(3, "5", json!([data, text("Critical feedback path:", step("Integer Compare", 3))])),
        row(4, "11", json!([data, text("Critical feedback path:", step("Integer Compare", 9))])),
        row(5, "4", json!([text("User-constrained II.", json!([]))])),
        row(6, ">=1", json!([{"type": "brief", "text": "Serial exe: Memory dependency"}])),
        row(7, "n/a", json!([{"type": "brief", "text": "Out-of-order \u{1b}[2J inner loop"}])),
    ]);
    let design = design(&as_json(&of_kernels(&[("k", json!([]), rows)]), "lib"));
    let loops = &design["kernels"][0]["loops"];
    assert_eq!(
        fields(loops, &["/ii", "/cause", "/variable"]),
        json!([
            [6, "data", "sum"],
            [300, "off-chip-memory", null],
            [5, "exit", null],
            [11, "data", null],
            [4, "user", null],
            [1, null, null],
            [null, null, null],
        ])
    );
    assert_eq!(loops[6]["pipelined"], false);
    assert_eq!(loops[6]["reason"], r"the back end states: Out-of-order \x1b[2J inner loop");
}

#[test]
fn the_first_form_has_levels_and_no_totals_of_kernels() {
    let level =
        |line: u32, level: u32| json!([[{"filename": "a.cl", "line": line, "level": level}, {"line": 99}]]);
    let buffer = json!({"name": "a.cl:3 (buffer)", "data": [0, 0, 4, 0], "debug": at(3),
        "details": ["Local memory: Optimal.\nRequested size 4096 bytes, stall-free, 1 read and 1 write."]});
    let block = json!({"resources": [{"data": [1, 1, 0.5, 0]}], "computation": [{"data": [1, 1, 15.5, 2]}]});
    let mut tables = of_kernels(&[]);
    tables.insert(
        "area",
        json!({"columns": ["ALUTs", "FFs", "RAMs", "DSPs"], "total": [9, 9, 120, 2],
        "partitions": [{"resources": [{"name": "Board interface", "data": [7, 7, 100, 0]}]}],
        "functions": [{"name": "k", "resources": [buffer], "basicblocks": [block]}]}),
    );
    tables.insert("loops", json!({"columns": ["Pipelined", "II", "Bottleneck"], "functions": [
        {"name": "Kernel: k", "data": ["", "", ""], "debug": level(1, 0)},
        {"name": "Block1", "data": ["Yes", "1", "n/a"], "debug": level(5, 1)},
        {"name": "Block2", "data": ["Yes", "8", "II"], "debug": level(6, 2), "details": ["Data dependency"]},
        {"name": "Block4", "data": ["Yes", "1", "n/a"], "debug": level(9, 1)},
    ]}));
    let design = design(&as_json(&tables, "lib"));
    assert_eq!(design["stated"]["board_total"]["m20k"], 100);
    assert_eq!(
        fields(
            &design["kernels"],
            &["/total/m20k", "/total/dsp", "/m20k", "/bytes", "/memories/0/system/verdict"]
        ),
        json!([[20, 2, 4, 4096, "stall-free"]])
    );
    assert_eq!(
        fields(&design["kernels"][0]["loops"], &["/location/line", "/depth", "/ii", "/cause"]),
        json!([[5, 0, 1, null], [6, 1, 8, "data"], [9, 0, 1, null]])
    );
}

#[test]
fn sections_that_are_named_otherwise_are_found() {
    let mut tables = histogram();
    tables.get_mut("loop_attr").unwrap()["nodes"][0]["name"] = json!("k0_ZTS4Feed");
    let outside =
        json!({"name": "(Other)", "type": "kernel", "children": [{"name": "table", "type": "romsys"}]});
    tables.get_mut("new_lmv").unwrap()["nodes"].as_array_mut().unwrap().push(outside);
    let design = design(&as_json(&tables, "lib"));
    assert_eq!(design["kernels"][1]["loops"][0]["latency"], 210);
    assert_eq!(memory(&design["unreached"], "table")["system"]["kind"], "rom");
}

#[test]
fn damaged_reports_obey_the_laws() {
    let mut rng = fastrand::Rng::with_seed(21);
    let script = as_script(&histogram(), "resources", "").into_values().next().unwrap().into_bytes();
    let digits: Vec<_> = (0..script.len()).filter(|&at| script[at].is_ascii_digit()).collect();
    assert!(laws::reading(&script));
    for _ in 0..200 {
        let (mut damaged, at) = (script.clone(), rng.choice(&digits).copied().unwrap());
        let piece = rng.choice(["0", "1e30", "99999999999999999999", "-1", "\\u001b", "|`"]).unwrap();
        damaged.splice(at..=at, piece.bytes());
        laws::reading(&damaged);
    }
    let renamed = String::from_utf8(script).unwrap().replace("bins", "</script><b>\\\\u001b[2J|`");
    assert!(laws::reading(renamed.replace("Count", "</title>\\\\n").as_bytes()));
}

#[test]
fn the_command_takes_the_folder_or_one_that_holds_it() {
    let json = |path| run(&["report", "--stated", path, "--format", "json"]).exits(0).json();
    assert_eq!(json("stated/histogram"), json("stated/histogram/reports"));

    let narrowed = [
        "report",
        "--stated",
        "stated/histogram",
        "--kernel",
        "C*",
        "--min-bytes",
        "512",
        "--format",
        "json",
    ];
    let kernels = &run(&narrowed).exits(0).json()["modules"][0]["kernels"];
    assert_eq!(fields(kernels, &["/name", "/left_out", "/memories/0/name"]), json!([["Count", 1, "bins"]]));
    run(&["report", "--stated", "stated/histogram", "--kernel", "None"]).fails_with("no kernel matches");
    run(&["report", "--stated", "stated/histogram", "--family", "arria10"]).fails_with("cannot be used with");
    run(&["report", "--stated", "stated/histogram", "--trips", "a.cpp:1=2"])
        .fails_with("cannot be used with");
    run(&["report", "--stated", "compiled/fir.hw.spv"]).fails_with("is a folder");
    run(&["report", "--stated", "compiled"]).fails_with("no report of the back end");
    run(&["report", "stated/histogram"]).fails_with("--stated");
}

#[test]
fn the_output_is_never_a_file_of_the_report() {
    let scratch = Scratch::with(&[]);
    as_json(&histogram(), "lib")
        .iter()
        .for_each(|(path, text)| scratch.write(&format!("reports/{path}"), text));
    scratch
        .run(&["report", "--stated", ".", "-o", "reports/lib/json/area.json"])
        .fails_with("overwrite an input");
}
