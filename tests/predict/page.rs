//! The data in the report's page. What the page draws is tested by `scripts/browser.sh`.

use super::builder::Builder;
use crate::support;
use serde_json::Value;
use spirv::Op;
use spirv_annotate::{Format, Module, Report, ReportOptions};

const FUNCTIONS: usize = 500;

fn written(module: &[u8], format: Format) -> String {
    let mut text = Vec::new();
    let report = Module::parse("test", module).unwrap().report(&ReportOptions::default());
    Report::write(&[report], format, &mut text).unwrap();
    String::from_utf8(text).unwrap()
}

/// Each kernel has a memory of its own, and calls the same annotated functions, which have one each.
fn kernels_that_share(kernels: usize, name: &str) -> Vec<u8> {
    let mut b = Builder::default();
    let (int, hub) = (b.int(), b.id());
    let shared: Vec<_> = (0..FUNCTIONS).map(|_| b.id()).collect();
    for (number, &function) in shared.iter().enumerate() {
        let index = b.function(function, int);
        b.name(function, &format!("{name}{number}"));
        b.annotate(function, "hot");
        let array = b.array(&format!("tile{number}"), &[64], "{bankwidth:4}{numbanks:4}");
        let element = b.element(array, &[index]);
        b.store(element, index);
        b.end(Some(index));
    }
    let argument = b.function(hub, int);
    for &function in &shared {
        b.value(Op::FunctionCall, int, &[function, argument]);
    }
    b.end(Some(argument));
    for number in 0..kernels {
        let argument = b.kernel(&format!("Kernel{number}"));
        b.array(&format!("own{number}"), &[128], "{numbanks:2}");
        b.value(Op::FunctionCall, int, &[hub, argument]);
        b.end(None);
    }
    b.finish()
}

/// The document that a page holds, with its references resolved.
fn document_in(page: &str) -> Value {
    let text = page.split_once(r#"<div id="report" hidden>"#).unwrap().1.split_once('<').unwrap().0;
    let entries: Vec<Value> = serde_json::from_str(&text.replace("&lt;", "<").replace("&amp;", "&")).unwrap();
    expanded(entries.last().unwrap(), &entries)
}

fn expanded(entry: &Value, entries: &[Value]) -> Value {
    let resolved = |value: &Value| match value[0].as_u64() {
        Some(number) => expanded(&entries[number as usize], entries),
        None => value.clone(),
    };
    let items_of = |item: &Value| {
        if item[0].is_array() { resolved(&item[0]).as_array().unwrap().clone() } else { vec![resolved(item)] }
    };
    match entry {
        Value::Array(items) => items.iter().flat_map(items_of).collect(),
        Value::Object(fields) => fields.iter().map(|(key, value)| (key.clone(), resolved(value))).collect(),
        _ => entry.clone(),
    }
}

#[test]
fn a_page_holds_every_field_of_the_json_report() {
    let stored = ["report/banking.hw.spv", "compiled/every_attribute.hw.spv", "compiled/non_ascii.hw.spv"];
    let awkward = kernels_that_share(2, r#"[[0]], {"a":"\"} &lt; </div> \"#);
    for module in stored.map(support::read).into_iter().chain([awkward]) {
        let mut held = document_in(&written(&module, Format::Html));
        for kernel in held["modules"][0]["kernels"].as_array_mut().unwrap() {
            for memory in kernel["memories"].as_array_mut().unwrap() {
                memory.as_object_mut().unwrap().remove("advice");
            }
        }
        assert!(held == serde_json::from_str::<Value>(&written(&module, Format::Json)).unwrap());
    }
}

#[test]
fn a_kernel_adds_little_to_a_page_however_much_code_it_shares() {
    let size = |kernels| written(&kernels_that_share(kernels, "step"), Format::Html).len();
    let for_each_kernel = (size(6) - size(2)) / 4;
    // Even a list of references to what it shares would take 18 bytes for each function.
    assert!(for_each_kernel < 6 * FUNCTIONS, "{for_each_kernel} bytes");
}

#[test]
fn a_long_name_is_stored_once() {
    let name = "a_function_with_a_name_as_long_as_those_of_templates_";
    let page = written(&kernels_that_share(2, name), Format::Html);
    assert_eq!(page.matches(name).count(), FUNCTIONS);
}
