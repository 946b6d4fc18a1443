//! The profile of a real run of `fixtures/profile/counts.cpp`, through the command.

use super::laws;
use crate::support::{Scratch, extends, read, run};
use serde_json::{Value, json};
use spirv_annotate::{ErrorKind, Format, Module, Profile};
use std::collections::HashMap;

const PROFILE: &str = "profile/stored/counts.profile";

pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub fn named<'v>(items: &'v Value, name: &str) -> &'v Value {
    list(items).iter().find(|item| item["name"] == name).unwrap_or_else(|| panic!("nothing is named {name}"))
}

pub fn memory<'v>(document: &'v Value, kernel: &str, name: &str) -> &'v Value {
    named(&named(&document["kernels"], kernel)["memories"], name)
}

fn measured(format: &str) -> Value {
    run(&["profile", PROFILE, "--format", format]).exits(0).json()
}

/// The line of `counts.cpp` that holds `code`.
fn location(code: &str) -> Value {
    let source = String::from_utf8(read("profile/counts.cpp")).unwrap();
    json!({"file": "counts.cpp", "line": source.lines().position(|line| line.contains(code)).unwrap() + 1})
}

#[test]
fn counts_are_those_worked_out_by_hand() {
    let document = measured("json");
    let pair = |counts: &Value| format!("{}/{}", counts["loads"], counts["stores"]);
    let expected = String::from_utf8(read("profile/counts.expected")).unwrap();
    for row in expected.lines().filter(|row| !row.is_empty() && !row.starts_with('#')) {
        let cells: Vec<_> = row.split(" | ").collect();
        let found = match cells[..] {
            [function, _] if function.contains('(') => {
                vec![named(&document["functions"], function)["calls"].to_string()]
            }
            [kernel, _] => vec![named(&document["kernels"], kernel)["launches"].to_string()],
            _ => {
                let memory = memory(&document, cells[0], cells[1]);
                let banks: Vec<_> = list(&memory["banks"]).iter().map(pair).collect();
                vec![cells[1].to_owned(), pair(memory), memory["out_of_bounds"].to_string(), banks.join(" ")]
            }
        };
        assert_eq!(found[..cells.len() - 1], cells[1..], "{row}");
    }
}

#[test]
fn a_memory_has_its_lines_addresses_and_gaps() {
    let document = measured("json");
    let bins = memory(&document, "Consumer", "bins");
    assert!(extends(
        &bins["lines"],
        &json!([
            {"location": location("bins[i] = 0"), "loads": 0, "stores": 10, "banks": [[0, 3]]},
            {"location": location("bins[receive()]"), "loads": 64, "stores": 64, "banks": [[0, 1]]},
            {"location": location("twice(bins[9])"), "loads": 1, "stores": 0, "banks": [[1, 1]]},
        ])
    ));
    let stretch = |offset, bytes, loads, stores| json!({"offset": offset, "bytes": bytes, "loads": loads, "stores": stores});
    let addresses = [
        stretch(0, 8, 16, 17),
        stretch(8, 8, 0, 1),
        stretch(16, 4, 16, 17),
        stretch(20, 16, 0, 1),
        stretch(36, 4, 17, 17),
    ];
    assert_eq!(bins["addresses"], json!(addresses));
    assert_eq!(bins["untouched"], json!([{"offset": 40, "bytes": 24}]));
}

#[test]
fn an_access_out_of_bounds_has_its_array_line_and_offset() {
    let document = measured("json");
    let strays = |name| &memory(&document, "Strays", name)["out_of_bounds_accesses"];
    let loads = |code, count, lowest: i64, highest: i64| {
        json!({
            "location": location(code), "access": "load", "count": count,
            "lowest_offset": lowest, "highest_offset": highest, "lowest_index": [lowest / 4], "highest_index": [highest / 4],
        })
    };
    assert_eq!(
        *strays("plain"),
        json!([loads("plain[in[2] + i]", 3, 32, 40), loads("plain[in[3]]", 1, -4, -4)])
    );
    assert_eq!(*strays("wrapped"), json!([loads("wrapped[in[2]]", 1, 32, 32)]));
    assert_eq!(*strays("Channel::taps"), json!([loads("channel.taps[in[3]]", 1, -4, -4)]));
    assert!(run(&["profile", PROFILE]).text().contains("at [8] to [10] (its size is [8])"));
}

#[test]
fn the_run_touched_only_banks_that_the_report_allows() {
    let (document, report) =
        (measured("json"), run(&["report", "profile/stored/counts.spv", "--format", "json"]).json());
    let mut touched = 0;
    for kernel in list(&report["modules"][0]["kernels"]) {
        for predicted in list(&kernel["memories"]).iter().filter(|memory| !memory["bank_sites"].is_null()) {
            let ran =
                memory(&document, kernel["name"].as_str().unwrap(), predicted["name"].as_str().unwrap());
            for (sites, counts) in list(&predicted["bank_sites"]).iter().zip(list(&ran["banks"])) {
                for access in ["loads", "stores"].into_iter().filter(|&access| counts[access] != 0) {
                    assert_ne!(sites[access], 0, "{} in {}", predicted["name"], kernel["name"]);
                    touched += 1;
                }
            }
        }
    }
    assert!(touched > 40);
}

#[test]
fn the_trace_nests_and_pairs_each_send_with_its_receipt() {
    let trace = measured("trace");
    assert!(trace["otherData"]["clock"].as_str().unwrap().contains("not of an FPGA"));
    let (mut stacks, mut counts, mut open) =
        (HashMap::<_, Vec<_>>::new(), HashMap::<_, u32>::new(), HashMap::new());
    let (mut time, mut slice) = (0.0, (&Value::Null, 0.0..=0.0));
    for event in list(&trace["traceEvents"]).iter().filter(|event| event["ph"] != "M") {
        let (name, phase) = (event["name"].as_str().unwrap(), event["ph"].as_str().unwrap());
        assert!(event["ts"].as_f64().unwrap() >= time);
        time = event["ts"].as_f64().unwrap();
        *counts.entry((name, phase)).or_default() += 1;
        let stack = stacks.entry(event["tid"].as_u64()).or_default();
        // Perfetto joins events only if all of these are equal.
        let key = ["id", "name", "cat", "scope"].map(|field| event[field].to_string());
        match phase {
            "B" => stack.push(name),
            "E" => assert_eq!(stack.pop(), Some(name)),
            "X" => slice = (&event["tid"], time..=time + event["dur"].as_f64().unwrap()),
            "b" | "s" => assert!(open.insert((phase, key), time).is_none()),
            "e" => assert!(event["scope"] == "sample" && open.remove(&("b", key)).is_some()),
            // A receiver may be there before any sender.
            "f" if name == "receive" => assert!(open.keys().all(|&(phase, _)| phase != "s")),
            _ => assert!(phase == "f" && open.remove(&("s", key)).is_some()),
        }
        if matches!(phase, "s" | "f") {
            assert!(*slice.0 == event["tid"] && slice.1.contains(&time), "an arrow needs a slice: {event}");
        }
        if matches!(phase, "e" | "f") && name == "send" {
            assert_eq!(event["args"]["function"], "receive");
        }
    }
    assert!(open.keys().all(|&(phase, _)| phase == "s") && stacks.values().all(Vec::is_empty));
    let expected = [
        ("Reverse", "B", 2),
        ("blend<float>", "E", 12),
        ("find", "E", 3),
        ("send", "b", 64),
        ("send", "e", 64),
        ("receive", "X", 64),
        ("send", "s", 64),
    ];
    for (name, phase, count) in expected {
        assert_eq!(counts[&(name, phase)], count, "{name} {phase}");
    }
}

/// The page stores each value once. Inside another, `[n]` stands for the nth, and `[[n]]` for its items.
fn unpooled(pool: &[Value], value: &Value) -> Value {
    let part = |part: &Value| part[0].as_u64().map_or(part.clone(), |n| unpooled(pool, &pool[n as usize]));
    let items_for =
        |item: &Value| if item[0].is_array() { list(&part(&item[0])).to_vec() } else { vec![part(item)] };
    match value {
        Value::Array(items) => items.iter().flat_map(items_for).collect(),
        Value::Object(fields) => fields.iter().map(|(name, field)| (name.clone(), part(field))).collect(),
        plain => plain.clone(),
    }
}

pub fn page_data(page: &str) -> Value {
    let data = page.split_once(r#"<div id="report" hidden>"#).unwrap().1.split_once("</div>").unwrap().0;
    let pool: Vec<Value> = serde_json::from_str(&data.replace("&lt;", "<").replace("&amp;", "&")).unwrap();
    unpooled(&pool, pool.last().unwrap())
}

#[test]
fn the_page_has_the_measurement_beside_the_prediction() {
    let page = run(&["profile", PROFILE, "--format", "html"]).exits(0);
    assert!(page.text().starts_with("<!DOCTYPE html>") && !page.text().contains("Blend<float"));
    let report = page_data(page.text());
    let bins = memory(&report["modules"][0], "Consumer", "bins");
    assert_eq!((&bins["geometry"]["banks"], &bins["measured"]["stores"]), (&json!(4), &json!(74)));
    assert_eq!(named(&report["modules"][0]["kernels"], "Reverse")["measured"]["launches"], 2);
}

/// Users keep profiles, and scripts that read the JSON. So these two files are never made anew.
#[test]
fn a_profile_of_format_1_reads_as_it_did_when_released() {
    let profile = Profile::parse("p", include_bytes!("format-1/counts.profile")).unwrap();
    let released = serde_json::from_slice(include_bytes!("format-1/counts.json")).unwrap();
    assert!(extends(&laws::json(&profile, Format::Json), &released));
    assert!(list(&laws::json(&profile, Format::Trace)["traceEvents"]).len() > 300);
    assert!(laws::written(&profile, Format::Text).contains("[0-1] 16/17"));

    let module = read("profile/stored/counts.spv");
    let refusal = profile.trips_for(&Module::parse("m", &module).unwrap()).unwrap_err();
    assert!(refusal.to_string().contains("counted no loops"), "{refusal}");
}

#[test]
fn the_page_of_a_profile_of_format_1_has_all_of_the_report_that_it_stored() {
    let file = include_bytes!("format-1/counts.profile");
    let start = file.windows(10).position(|bytes| bytes == br#"{"format":"#).unwrap();
    let stored: Value =
        serde_json::Deserializer::from_slice(&file[start..]).into_iter().next().unwrap().unwrap();
    let page = page_data(&laws::written(&Profile::parse("p", file).unwrap(), Format::Html));
    assert!(list(&stored["modules"][0]["kernels"]).len() > 10);
    assert!(extends(&page, &stored));
    // That release counted no banks for want of attributes.
    assert!(memory(&page["modules"][0], "Temporaries", "row")["measured"]["predicted_banks"].is_array());
}

#[test]
fn the_kernels_of_two_builds_say_which_they_are_of() {
    let scratch = Scratch::with(&[(PROFILE, "new.profile")]);
    scratch.write("old.profile", include_bytes!("format-1/counts.profile"));
    let both = scratch.run(&["profile", "old.profile", "new.profile", "--format", "json"]).exits(0).json();
    let consumers = list(&both["kernels"]).iter().filter(|kernel| kernel["name"] == "Consumer");
    let builds: Vec<_> = consumers.map(|kernel| &kernel["build"]).collect();
    assert_eq!(
        [&builds[0]["profiles"], &builds[1]["profiles"]],
        [&json!(["old.profile"]), &json!(["new.profile"])]
    );
    assert_ne!(builds[0]["id"], builds[1]["id"]);

    let text = scratch.run(&["profile", "old.profile", "new.profile"]).exits(0);
    for build in builds {
        assert!(text.text().contains(&format!("kernel Consumer (build {})", build["id"].as_str().unwrap())));
    }
    assert!(!scratch.run(&["profile", "new.profile", "new.profile"]).text().contains("build"));
}

#[test]
fn profiles_are_summed() {
    let sum = run(&["profile", PROFILE, PROFILE, PROFILE, "--format", "json"]).exits(0).json();
    assert_eq!(list(&sum["kernels"]).len(), list(&measured("json")["kernels"]).len());
    assert_eq!(named(&sum["kernels"], "Reverse")["launches"], 6);
    assert_eq!(memory(&sum, "Consumer", "bins")["banks"][1], json!({"loads": 99, "stores": 105}));
    assert_eq!(named(&sum["functions"], "send(int)")["calls"], 192);
}

#[test]
fn a_bad_file_is_named_with_its_cause_and_nothing_is_written() {
    let whole = read(PROFILE);
    let changed = |at: usize| [&whole[..at], &[whole[at] ^ 2], &whole[at + 1..]].concat();
    let scratch = Scratch::with(&[(PROFILE, "good")]);
    for (bytes, cause) in [
        (Vec::new(), "the file is empty"),
        (read("compiled/fir.emu.spv"), "this is a SPIR-V module"),
        (b"kernel log\n".to_vec(), "not a profile"),
        (whole[..20].to_vec(), "cut short"),
        (whole[..whole.len() - 8].to_vec(), "cut short"),
        (changed(17), "of format 514"),
        (changed(4096), "damaged at byte 4096"),
        (changed(9000), "fails its checksum"),
        (whole.repeat(2), "name several profiles"),
    ] {
        scratch.write("bad", bytes);
        scratch.run(&["profile", "good", "bad", "-o", "out"]).fails_with("bad: ").fails_with(cause);
        assert_eq!(scratch.list(""), ["bad", "good"]);
    }
    scratch.run(&["profile", "good", "-o", "good"]).fails_with("overwrite an input");
}

#[test]
fn every_cut_is_an_error_and_no_damage_is_a_panic() {
    let whole = read(PROFILE);
    for length in (0..whole.len()).step_by(97) {
        assert_eq!(Profile::parse("p", &whole[..length]).unwrap_err().kind(), ErrorKind::Malformed);
    }
    let (mut random, profiles) = (fastrand::Rng::with_seed(14), [whole, read("profile/stored/flow.profile")]);
    for whole in profiles.iter().cycle().take(60) {
        let mut bytes = whole.clone();
        let at = random.usize(4096..bytes.len());
        bytes[at] = if bytes[at].is_ascii_digit() { random.u8(b'0'..=b'9') } else { random.u8(..) };
        laws::reading(&bytes);
    }
}
