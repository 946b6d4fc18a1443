//! A recording of every fixture and every help page. A new fixture is a new test.

use crate::support::{modules, run};

fn record(name: &str, arguments: &[&str]) {
    let run = run(arguments);
    assert!(run.status < 2, "{}", run.stderr);
    if !run.stdout.is_empty() {
        insta::with_settings!({prepend_module_to_snapshot => false, omit_expression => true}, {
            insta::assert_snapshot!(name.replace('/', "-"), run.text());
        });
    }
}

#[test]
fn every_fixture() {
    for name in modules() {
        let stem = name.trim_end_matches(".spv");
        record(&format!("{stem}.lower"), &["lower", &name]);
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
