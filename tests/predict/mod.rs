//! `report`, through the library and the command.

mod advice;
mod area;
mod blocks;
mod builder;
mod command;
mod compare;
mod compiled;
mod cycles;
mod dependences;
mod duration;
mod explore;
mod gates;
mod geometry;
mod graph;
mod hostile;
mod intervals;
mod kernels;
pub mod laws;
mod page;
mod reports;
mod soundness;
mod stated;
mod systems;
mod tracing;

use serde_json::Value;
use spirv_annotate::{Format, Module, Report, ReportOptions};

fn written(module: &[u8], format: Format) -> String {
    let mut text = Vec::new();
    let report = Module::parse("test", module).unwrap().report(&ReportOptions::default());
    Report::write(&[report], format, &mut text).unwrap();
    String::from_utf8(text).unwrap()
}

/// A module's entry in the JSON report.
fn report(module: &[u8]) -> Value {
    serde_json::from_str::<Value>(&written(module, Format::Json)).unwrap()["modules"][0].take()
}

fn first_kernel(module: &[u8]) -> Value {
    report(module)["kernels"][0].take()
}

fn items(list: &Value) -> &[Value] {
    list.as_array().unwrap_or_else(|| panic!("{list} is no list"))
}

fn names(list: &Value) -> Vec<&str> {
    items(list).iter().map(|item| item["name"].as_str().unwrap()).collect()
}

#[track_caller]
fn memory<'a>(kernel: &'a Value, name: &str) -> &'a Value {
    let found = items(&kernel["memories"]).iter().find(|memory| memory["name"] == name);
    found.unwrap_or_else(|| panic!("no memory is named {name}"))
}

/// Loads and stores.
fn counts(counted: &Value) -> (u64, u64) {
    (counted["loads"].as_u64().unwrap(), counted["stores"].as_u64().unwrap())
}

fn bank_counts(memory: &Value) -> Vec<(u64, u64)> {
    items(&memory["bank_sites"]).iter().map(counts).collect()
}

/// The banks with any site.
fn touched(memory: &Value) -> Vec<u64> {
    (0..).zip(bank_counts(memory)).filter(|&(_, counts)| counts != (0, 0)).map(|(bank, _)| bank).collect()
}

/// The memory `name` in the kernel whose name ends with `::kernel`.
#[track_caller]
fn memory_in<'a>(report: &'a Report, kernel: &str, name: &str) -> &'a spirv_annotate::Memory {
    let kernel = report.kernels().iter().find(|it| it.name().ends_with(&format!("::{kernel}"))).unwrap();
    kernel
        .memories()
        .iter()
        .find(|it| it.name() == Some(name))
        .unwrap_or_else(|| panic!("{name} is not in {}", kernel.name()))
}

#[test]
fn the_fixtures_obey_the_laws_of_a_design() {
    for (choice, name) in crate::support::modules().iter().enumerate() {
        let module = crate::support::read(name);
        if module.len() < 24_000 && !name.ends_with(".emu.spv") && !name.starts_with("built/") {
            println!("{name}");
            laws::designing(&module, choice);
        }
    }
    let dot = crate::support::read("explore/dot.hw.spv");
    assert!(laws::exploring(&dot, 0) > laws::exploring(&dot, 3), "a budget leaves out no point");
}
