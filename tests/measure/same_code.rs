//! Which modules a profile gives its trips to.

use super::laws::{self, MAP, bytes_of};
use super::stored::{list, named};
use crate::support::raw::Raw;
use crate::support::{Scratch, modules, read, run};
use serde_json::json;
use spirv::Op;
use spirv_annotate::{ErrorKind, Module, Profile, Result, TripCounts};

/// That of a run in which the first kernel was launched once, and ended.
fn profile_of(module: &[u8]) -> Option<Profile> {
    let map = Module::parse("profiled", module).unwrap().weave().unwrap().map();
    let word = |position: usize| Some(u64::from_le_bytes(*map.get(position * 8..)?.first_chunk()?));
    let (id, functions) = (word(3)?, word(5)?);
    let mut totals = bytes_of(&[MAP + 1, (9 + functions) * 8, id, 0, 1, 1, 1, 1, 1]);
    totals.resize((9 + functions as usize) * 8, 0);
    Some(Profile::parse("run.profile", &laws::profile_of(&[map, totals].concat())).unwrap())
}

fn trips(profile: &Profile, module: &[u8]) -> Result<Option<TripCounts>> {
    profile.trips_for(&Module::parse("other", module).unwrap())
}

fn stored(name: &str) -> Profile {
    Profile::parse("run.profile", &read(&format!("profile/stored/{name}.profile"))).unwrap()
}

#[test]
fn the_hardware_build_of_each_fixture_is_the_code_of_its_emulator_build() {
    let (mut same, mut other) = (0, Vec::new());
    for name in modules().iter().filter(|name| name.ends_with(".emu.spv")) {
        let Some(profile) = profile_of(&read(name)) else { continue };
        match trips(&profile, &read(&name.replace(".emu.", ".hw."))) {
            Ok(Some(_)) => same += 1,
            _ => other.push(name.clone()),
        }
    }
    // At -O0, only the hardware build has the code that ends the lifetimes of variables.
    assert!(same > 40 && other.iter().all(|name| name.contains("_o0.")), "{other:?}");
}

#[test]
fn attributes_and_loop_controls_make_no_other_code() {
    for design in ["controls/loops_", "controls/arrays_", "controls/kernels_", "retune/", "retune/paths_"] {
        let profile = profile_of(&read(&format!("{design}before.emu.spv"))).unwrap();
        let tuned = trips(&profile, &read(&format!("{design}after.hw.spv")));
        assert!(matches!(tuned, Ok(Some(_))), "{design}: {tuned:?}");
    }
}

#[test]
fn a_change_to_any_loops_test_or_bound_makes_other_code() {
    let profile = profile_of(&read("controls/loops_before.emu.spv")).unwrap();
    let plain = Raw::parse(&read("controls/loops_before.hw.spv"));
    let tests: Vec<_> = (0..plain.instructions.len())
        .filter(|&at| plain.instructions[at].0 == Op::SLessThan as u32)
        .collect();
    assert!(tests.len() > 5);
    for at in tests {
        let (mut inclusive, mut swapped) = (plain.clone(), plain.clone());
        inclusive.instructions[at].0 = Op::SLessThanEqual as u32;
        swapped.instructions[at].1.swap(2, 3);
        let mut edits = vec![inclusive, swapped];
        let bound = plain.instructions[at].1[3];
        if let Some(constant) =
            plain.instructions.iter().position(|it| it.0 == Op::Constant as u32 && it.1[1] == bound)
        {
            edits.push(plain.clone());
            edits[2].instructions[constant].1[2] += 1;
        }
        for edited in edits {
            let error = trips(&profile, &edited.bytes()).unwrap_err();
            assert!(
                error.kind() == ErrorKind::Refused && error.to_string().contains("of other code"),
                "{error}"
            );
        }
    }
}

#[test]
fn a_real_run_gives_trips_to_its_module_and_none_to_another_design() {
    let (profile, own) = (stored("counts"), read("profile/stored/counts.spv"));
    assert!(trips(&profile, &own).unwrap().is_some_and(|counts| counts != TripCounts::default()));
    assert_eq!(trips(&profile, &read("compiled/fir.hw.spv")).unwrap(), None);
    assert!(trips(&stored("hung"), &own).unwrap_err().to_string().contains("no launch in the profile ended"));
}

const MODULE: &str = "profile/stored/counts.spv";
const PROFILE: &str = "profile/stored/counts.profile";

#[test]
fn report_check_and_explore_take_the_trips_that_only_a_run_decides() {
    let search = |flags: &[&str]| {
        let report = run(&[&["report", MODULE, "--format", "json"], flags].concat()).exits(0).json();
        named(&report["modules"][0]["kernels"], "Search").clone()
    };
    assert_eq!(search(&[])["cycles"], json!(null));
    // Three calls of `find` made 19 iterations.
    let measured = search(&["--profile", PROFILE]);
    let trips = list(&measured["loops"]).iter().map(|it| json!([it["trips"], it["trips_from"]]));
    assert_eq!(
        json!(Vec::from_iter(trips)),
        json!([[8, "code"], [6, "profile"], [6, "profile"], [6, "profile"]])
    );

    let cycles = |flags: &[&str]| search(flags)["cycles"].as_u64().unwrap();
    let [fewer, more] = ["counts.cpp:30=6", "counts.cpp:30=7"].map(|given| cycles(&["--trips", given]));
    let predicted = cycles(&["--profile", PROFILE]);
    assert!((fewer..=more).contains(&predicted), "{fewer} {predicted} {more}");
    assert_eq!(cycles(&["--profile", PROFILE, "--trips", "counts.cpp:30=7"]), more);

    let is_blamed = |limit: u64| {
        let gate = run(&["check", MODULE, "--profile", PROFILE, "--max-cycles", &limit.to_string()]);
        gate.text().contains("Search")
    };
    assert!(is_blamed(predicted - 1) && !is_blamed(predicted));

    let explore = ["explore", MODULE, "--kernel", "Search", "--format", "json"];
    run(&explore).fails_with("--profile");
    let explored = run(&[&explore[..], &["--profile", PROFILE]].concat()).exits(0).json();
    assert_eq!(explored["modules"][0]["today"]["cycles"], predicted);
}

#[test]
fn each_command_refuses_a_profile_of_other_code() {
    let mut edited = Raw::parse(&read(MODULE));
    for (opcode, _) in edited.instructions.iter_mut().filter(|(opcode, _)| *opcode == Op::SLessThan as u32) {
        *opcode = Op::SLessThanEqual as u32;
    }
    let scratch = Scratch::with(&[(PROFILE, "run.profile"), ("compiled/fir.hw.spv", "fir.spv")]);
    scratch.write("edited.spv", edited.bytes());
    for command in [&["report"][..], &["explore"], &["check", "--max-cycles", "9"]] {
        for module in ["edited.spv", "fir.spv"] {
            let refusal = scratch.run(&[command, &[module, "--profile", "run.profile"]].concat());
            assert_eq!(refusal.fails_with("run.profile").fails_with("of other code").text(), "");
        }
    }
}
