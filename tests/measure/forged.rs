//! Profiles written by hand from the documented layout, for what a small run does not give.

use super::laws::{self, MAP, bytes_of};
use crate::support::{Scratch, run};
use serde_json::{Value, json};
use spirv_annotate::{ErrorKind, Format, Profile};

const ID: u64 = 5;
const TOTALS: u64 = MAP + 1;
const COUNTS: u64 = MAP + 2;
const CALL: u64 = MAP + 4;
const TALLY: u64 = MAP + 5;

fn record(kind: u64, words: &[u64]) -> Vec<u8> {
    [bytes_of(&[kind, (words.len() as u64 + 3) * 8, ID]), bytes_of(words)].concat()
}

/// `counts[i]` loads of `size` bytes at `offset + i * step`.
fn loads(size: u64, offset: i64, step: u64, counts: &[u64]) -> Vec<u8> {
    record(COUNTS, &[&[0, 0, 0, size, offset as u64, step], counts].concat())
}

/// One kernel and one probe. The object is `struct { int n; int m[4]; } s[count]`, and `m` has 2 banks of 4 bytes.
fn tables(count: u64) -> Value {
    json!({
        "kernels": [{"name": "K\u{1b}[2J", "memories": [0]}],
        "memories": [{"id": 1, "name": "m", "bytes": 16, "element_bytes": 4, "banking": {"banks": 2, "shift": 2}, "unmeasured_sites": 0}],
        "objects": [{"bytes": 20 * count, "views": [{"memory": 0, "start": 4, "repeats": [{"stride": 20, "count": count}]}]}],
        "probes": [{"access": "load"}],
        "functions": [],
    })
}

fn file(tables: &Value, report: &Value, records: &[Vec<u8>]) -> Vec<u8> {
    let (tables, report) = (tables.to_string(), json!({"modules": [report]}).to_string());
    let head = bytes_of(&[ID, 0, 0, 0, 0, 0, 96, tables.len() as u64, report.len() as u64]);
    let mut body = [&head[..], tables.as_bytes(), report.as_bytes()].concat();
    body.resize(body.len().next_multiple_of(8), 0);
    let start = bytes_of(&[MAP, 24 + body.len() as u64, twox_hash::XxHash3_64::oneshot(&body)]);
    laws::profile_of(&[start, body, records.concat()].concat())
}

fn forge(tables: &Value, records: &[Vec<u8>]) -> spirv_annotate::Result<Profile> {
    Profile::parse("p", &file(tables, &json!({}), records))
}

fn member(tables: &Value, records: &[Vec<u8>]) -> Value {
    let profile = forge(tables, records).unwrap();
    laws::written(&profile, Format::Text);
    laws::json(&profile, Format::Json)["kernels"][0]["memories"][0].take()
}

#[test]
fn any_access_to_an_array_of_structs_counts_as_a_count_byte_by_byte_does() {
    let mut random = fastrand::Rng::with_seed(14);
    for _ in 0..200 {
        let (mut records, mut by_byte, mut by_bank, mut total) = (Vec::new(), [0; 16], [0; 2], 0);
        for _ in 0..4 {
            let (start, count) = (random.usize(..60), random.u64(1..9));
            let bytes = start..random.usize(start + 1..=60);
            records.push(loads(bytes.len() as u64, start as i64, 0, &[count]));
            for instance in 0..3 {
                let share: Vec<_> =
                    (0..16).filter(|byte| bytes.contains(&(instance * 20 + 4 + byte))).collect();
                share.iter().for_each(|&byte| by_byte[byte] += count);
                for (bank, sum) in by_bank.iter_mut().enumerate() {
                    *sum += count * u64::from(share.iter().any(|byte| byte / 4 % 2 == bank));
                }
                total += count * u64::from(!share.is_empty());
            }
        }
        let member = member(&tables(3), &records);
        let mut found = [0; 16];
        for stretch in member["addresses"].as_array().unwrap() {
            let [offset, bytes, loads] =
                ["offset", "bytes", "loads"].map(|field| stretch[field].as_u64().unwrap());
            found[offset as usize..][..bytes as usize].fill(loads);
        }
        assert_eq!((found, &member["loads"]), (by_byte, &json!(total)));
        assert_eq!(member["banks"], json!(by_bank.map(|loads| json!({"loads": loads, "stores": 0}))));
    }
}

#[test]
fn an_element_has_the_counts_of_its_busiest_byte() {
    let (mut random, mut tables) = (fastrand::Rng::with_seed(22), tables(1));
    tables["memories"][0]["elements"] = json!({"bytes": 4, "dimensions": [2, 2]});
    for _ in 0..200 {
        let (mut records, mut by_byte) = (Vec::new(), [0; 16]);
        for _ in 0..3 {
            let (start, count) = (random.usize(..16), random.u64(1..4));
            let bytes = start..random.usize(start + 1..=16.min(start + 6));
            records.push(loads(bytes.len() as u64, 4 + start as i64, 0, &[count]));
            by_byte[bytes].iter_mut().for_each(|sum| *sum += count);
        }
        let expected: Vec<_> = by_byte.chunks(4).map(|bytes| *bytes.iter().max().unwrap()).collect();
        let (elements, mut found) = (&member(&tables, &records)["elements"], vec![u64::MAX; 4]);
        let runs = ["touched", "untouched"].map(|list| elements[list].as_array().unwrap().clone()).concat();
        for run in &runs {
            let [first, count, loads] =
                ["first", "count", "loads"].map(|field| run[field].as_u64().unwrap_or(0));
            found[first as usize..][..count as usize].fill(loads);
        }
        assert_eq!((&found, runs.len()), (&expected, expected.chunk_by(|a, b| a == b).count()));
        let hottest = expected.iter().position(|count| Some(count) == expected.iter().max()).unwrap();
        assert_eq!(elements["hottest"]["index"], json!([hottest / 2, hottest % 2]));
    }
}

#[test]
fn predicted_banks_go_by_the_padded_element() {
    // Four elements of 12 bytes, each padded to a word of 16, in two banks.
    let mut tables = tables(1);
    tables["memories"][0] =
        json!({"id": 1, "name": "m", "bytes": 48, "element_bytes": 12, "unmeasured_sites": 0});
    tables["objects"] = json!([{"bytes": 48, "views": [{"memory": 0, "start": 0, "repeats": []}]}]);
    let mut report = run(&["report", "compiled/fir.hw.spv", "--format", "json"]).json()["modules"][0].take();
    let memory = &mut report["kernels"][0]["memories"][0];
    (memory["element_bytes"], memory["dimensions"]) = (json!(12), json!([4]));
    (memory["system"]["banks"], memory["system"]["element_bytes"]) = (json!(2), json!(16));
    memory["system"]["address_bits"] = json!([{"role": "bank", "low": 4, "bits": 1}]);

    let records =
        [loads(12, 0, 0, &[1]), loads(4, 12, 0, &[10]), loads(4, 32, 0, &[100]), loads(12, 36, 0, &[1000])];
    let profile = Profile::parse("p", &file(&tables, &report, &records)).unwrap();
    let memory = &laws::json(&profile, Format::Json)["kernels"][0]["memories"][0];
    assert_eq!(memory["predicted_banks"], json!([{"loads": 101, "stores": 0}, {"loads": 1010, "stores": 0}]));
    assert!(memory["banks"].is_null());
}

#[test]
fn counts_past_32_bits_are_kept_and_a_sum_past_64_stops_at_the_top() {
    assert_eq!(member(&tables(1), &[loads(4, 0, 4, &[0, 1 << 40, 1])])["loads"], (1u64 << 40) + 1);
    assert_eq!(member(&tables(1), &[loads(4, 0, 4, &[0, u64::MAX, 9])])["loads"], u64::MAX);
}

#[test]
fn an_index_past_a_member_is_out_of_bounds_though_it_stays_in_the_object() {
    let mut tables = tables(3);
    tables["probes"][0]["members"] = json!([0]);
    let member =
        member(&tables, &[loads(4, 40, 0, &[2]), loads(4, 24, 0, &[1]), loads(4, i64::MAX, 0, &[7])]);
    assert_eq!((&member["loads"], &member["out_of_bounds"]), (&json!(1), &json!(9)));
    let stray = &member["out_of_bounds_accesses"][0];
    assert_eq!((&stray["lowest_offset"], &stray["highest_offset"]), (&json!(16), &json!(16)));
}

#[test]
fn a_small_file_cannot_ask_for_endless_work() {
    let error = forge(&tables(1 << 40), &[loads(20 << 40, 0, 0, &[1])]).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Limit);
}

#[test]
fn a_record_must_fit_its_map() {
    for bad in [
        record(COUNTS, &[0, 1, 0, 4, 0, 4, 1]),
        record(TOTALS, &[1, 1, 1, 1, 1, 1]),
        loads(4, 0, 3, &[1]),
        record(CALL, &[0, 1, 2, 3]),
        record(COUNTS, &[0, 1 << 32, 0, 4, 0, 4, 1]),
        record(TOTALS, &[1 << 40 | 1 << 32, 1, 1, 1, 1, 1]),
        record(TALLY, &[0, 1, 0, 0, 0, 0, 1, 8]),
    ] {
        assert!(forge(&tables(1), &[bad]).unwrap_err().to_string().contains("does not fit its module's map"));
    }
}

#[test]
fn the_nth_begin_of_a_scope_pairs_with_its_nth_end_and_the_dropped_are_told() {
    let function = |name, phase, scope| json!({"name": name, "short_name": name, "marks": [{"phase": phase, "at_exit": phase == "e", "scope": scope}]});
    let mut tables = tables(1);
    tables["functions"] =
        json!([function("open", "b", "x"), function("close", "e", "x"), function("other", "b", "y")]);
    let calls = [2, 0, 0, 1, 1]
        .into_iter()
        .zip(1..)
        .map(|(function, time)| record(CALL, &[function, 1, time * 1000, time * 1000 + 1]));
    let records: Vec<_> = calls.chain([record(TOTALS, &[0, 0, 0, 0, 0, 0, 2, 2, 4])]).collect();
    let trace = laws::json(&forge(&tables, &records).unwrap(), Format::Trace);
    let events = trace["traceEvents"].as_array().unwrap().iter().filter(|event| event["ph"] != "M");
    let events: Vec<_> =
        events.map(|event| format!("{}{}", event["ph"].as_str().unwrap(), event["id"])).collect();
    assert_eq!(events, ["b1", "b2", "b3", "e2", "e3"]);
    assert_eq!(trace["otherData"]["dropped_calls"], 3);
}

#[test]
fn nothing_is_untouched_where_a_site_is_not_counted() {
    let (mut tables, first_element) = (tables(1), [loads(4, 4, 0, &[1])]);
    assert_eq!(member(&tables, &first_element)["untouched"], json!([{"offset": 4, "bytes": 12}]));
    tables["memories"][0]["unmeasured_sites"] = json!(1);
    assert_eq!(member(&tables, &first_element)["untouched"], json!([]));
}

#[test]
fn an_incomplete_profile_is_shown_and_fails() {
    let mut bytes = file(&tables(1), &json!({}), &[loads(4, 4, 0, &[1])]);
    bytes[32] = 1;
    let scratch = Scratch::with(&[]);
    scratch.write("run.profile", bytes);
    let shown =
        |format| scratch.run(&["profile", "run.profile", "--format", format]).fails_with("incomplete");
    let document = shown("json").json();
    assert_eq!(document["is_complete"], false);
    assert_eq!(document["kernels"][0]["memories"][0]["untouched"], json!([]));
    assert_eq!(shown("trace").json()["otherData"]["is_complete"], false);
    assert!(shown("text").text().contains("too low"));
}

#[test]
fn absolute_paths_that_an_earlier_release_stored_are_not_passed_on() {
    let scratch = Scratch::with(&[]);
    let folder = scratch.path("").canonicalize().unwrap();
    let location = json!({"file": folder.join("src/fir.cpp"), "line": 3});
    let mut tables = tables(1);
    tables["memories"][0]["location"] = location;
    tables["kernels"][0]["name"] = json!("K<(lambda at /home/ann/fir.cpp:7:3)>");
    let report = run(&["report", "compiled/fir.hw.spv", "--format", "json"]).json()["modules"][0].to_string();
    let in_folder = format!(r#""file":"{}/src/"#, folder.display());
    let mut report: Value = serde_json::from_str(&report.replace(r#""file":""#, &in_folder)).unwrap();
    report["source"] = json!("/home/ann/app[0]");
    scratch.write("run.profile", file(&tables, &report, &[]));
    for format in ["json", "html"] {
        let run = scratch
            .run(&["profile", folder.join("run.profile").to_str().unwrap(), "--format", format])
            .exits(0);
        assert!(run.text().contains("src/fir.cpp"), "{format}");
        for private in [folder.file_name().unwrap().to_str().unwrap(), "/home/ann"] {
            assert!(!run.text().contains(private), "{private} in {format}");
        }
    }
}

#[test]
fn a_task_that_outlives_its_kernel_says_where_it_waits() {
    let mut tables = tables(1);
    let exchange = |blocks, line| json!({"kind": "read", "blocks": blocks, "pipe": 0, "location": {"file": "a.cpp", "line": line}});
    tables["kernels"][0]["name"] = json!("Net");
    tables["tallies"] =
        json!([{"loops": {"start": 0, "end": 0}, "exchanges": {"start": 0, "end": 2}, "tables": []}]);
    tables["exchanges"] = json!([exchange(true, 7), exchange(false, 9)]);
    tables["pipes"] = json!(["Input"]);
    tables["callers"] = json!([{"task": "layer"}]);
    // The kernel's last try failed, but it has ended since. The task has read 3 packets, and waits for the next.
    let task = 1 << 40 | 1 << 32;
    let records = [
        record(TOTALS, &[0, 1, 1, 5, 5, 5]),
        record(TALLY, &[0, 1, 0, 0, 0, 0, 0, 0, 0, 1]),
        record(TALLY, &[task, 1, 0, 0, 0, 0, 3, 1, 0, 0]),
    ];
    let text = laws::written(&forge(&tables, &records).unwrap(), Format::Text);
    let first = "Net ended, but its task layer waits to read from the pipe Input, at a.cpp:7\n\n";
    assert!(text.starts_with(first) && text.contains("Net, Net (layer)\n"), "{text}");
}

#[test]
fn long_names_keep_the_part_in_which_they_differ() {
    let mut tables = tables(1);
    let long = |name: &str, own: &str| format!("{name}<{}{own}>", "Sample<float, 16>, ".repeat(12));
    tables["kernels"] =
        json!(["first", "second"].map(|own| json!({"name": long("Layer", own), "memories": []})));
    tables["pipes"] = json!([long("Link", "left"), long("Link", "right")]);
    let text = laws::written(&forge(&tables, &[]).unwrap(), Format::Text);
    for name in ["Layer<…first…> ", "Layer<…second…> ", "Link<…left…> ", "Link<…right…> "] {
        assert!(text.contains(name), "{name} in {text}");
    }
}
