//! A recording of every fixture and every help page. A new fixture is a new test.

use crate::support::{binary, fixture, modules, read, run};

fn record_text(name: &str, text: &str) {
    insta::with_settings!({prepend_module_to_snapshot => false, omit_expression => true}, {
        insta::assert_snapshot!(name.replace('/', "-"), text);
    });
}

fn record(name: &str, arguments: &[&str]) {
    let run = run(arguments);
    assert!(run.status < 2, "{}", run.stderr);
    if !run.stdout.is_empty() {
        record_text(name, run.text());
    }
}

/// A listing holds ids and lines, which any edit of a C++ source changes. `compiled` is there to test
/// those, and the other designs are recorded by meaning.
#[test]
fn every_fixture() {
    let snapshot = |name: &str| binary(&read(name)).snapshot().unwrap();
    for name in modules() {
        let stem = name.trim_end_matches(".spv");
        let design = stem.trim_end_matches(".hw").trim_end_matches(".emu");
        let for_hardware = format!("{design}.hw.spv");
        if name.starts_with("compiled/") || !fixture(&format!("{design}.cpp")).exists() {
            record(&format!("{stem}.lower"), &["lower", &name]);
        } else if name == for_hardware
            || !fixture(&for_hardware).exists()
            || snapshot(&name) != snapshot(&for_hardware)
        {
            record_text(&format!("{stem}.snapshot"), snapshot(&name).as_str());
        }
        record(&format!("{stem}.check"), &["check", &name]);
    }
}

#[test]
fn a_retune() {
    record("retune.diff", &["diff", "retune/before.hw.spv", "retune/after.hw.spv"]);
}

#[test]
fn help() {
    record("help", &["--help"]);
    for command in [
        "lower",
        "apply",
        "set",
        "check",
        "diff",
        "report",
        "convert",
        "strip",
        "extract",
        "snapshot",
        "completions",
        "man",
    ] {
        assert!(
            run(&[command, "--help"]).text().contains(&format!("Examples:\n  spirv-annotate {command}")),
            "{command}"
        );
        record(&format!("help.{command}"), &[command, "-h"]);
    }
}
