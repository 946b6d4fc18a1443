//! The data in the report's page. What the page draws is tested by `scripts/browser.sh`.

use super::builder::Builder;
use crate::support;
use serde_json::{Value, json};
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
        let only_for_the_page = |value: &mut Value, keys: [&str; 2]| {
            keys.iter().for_each(|key| assert!(value.as_object_mut().unwrap().remove(*key).is_some()))
        };
        only_for_the_page(&mut held, ["parts", "missing"]);
        only_for_the_page(&mut held["modules"][0], ["device", "diagram"]);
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

/// The diagram of a design whose kernels `K0`, `K1` and so on have a pipe for each pair of numbers.
fn diagram_of(kernels: usize, pipes: &[(usize, usize)]) -> Value {
    let kernels: Vec<_> =
        (0..kernels).map(|number| json!({"name": format!("K{number}"), "memories": []})).collect();
    let pipe =
        |(from, to): &(usize, usize)| json!({"writers": [format!("K{from}")], "readers": [format!("K{to}")]});
    let pipes: Vec<_> = pipes.iter().map(pipe).collect();
    let report: Report = serde_json::from_value(json!({"kernels": kernels, "pipes": pipes})).unwrap();
    let mut page = Vec::new();
    Report::write(&[report], Format::Html, &mut page).unwrap();
    document_in(&String::from_utf8(page).unwrap())["modules"][0]["diagram"].take()
}

/// How far a point lies outside a box, or if negative inside it.
fn distance(area: &Value, [x, y]: [i64; 2]) -> i64 {
    let field = |key| area[key].as_i64().unwrap();
    ((x - field("x")).abs() - field("width") / 2).max((y - field("y")).abs() - field("height") / 2)
}

#[test]
fn in_any_network_no_boxes_overlap_and_each_pipe_leads_from_its_writer_to_its_reader() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..30 {
        let kernels = random.usize(1..8);
        let pipes: Vec<_> =
            (0..random.usize(1..12)).map(|_| (random.usize(..kernels), random.usize(..kernels))).collect();
        let diagram = diagram_of(kernels, &pipes);
        let (boxes, arrows) = (diagram["boxes"].as_array().unwrap(), diagram["arrows"].as_array().unwrap());
        for (position, a) in boxes.iter().enumerate() {
            let apart = |b: &Value, axis, size| {
                (a[axis].as_i64().unwrap() - b[axis].as_i64().unwrap()).abs() >= a[size].as_i64().unwrap()
            };
            assert!(
                boxes[..position].iter().all(|b| apart(b, "x", "width") || apart(b, "y", "height")),
                "{pipes:?}"
            );
        }
        for (position, &(from, to)) in pipes.iter().enumerate() {
            let arrow =
                arrows.iter().find(|it| it["pipes"].as_array().unwrap().contains(&json!(position))).unwrap();
            let points: Vec<[i64; 2]> = serde_json::from_value(arrow["points"].clone()).unwrap();
            for (kernel, end) in [(from, points[0]), (to, points[points.len() - 1])] {
                let area = boxes.iter().find(|it| it["kernel"] == kernel).unwrap();
                assert!(distance(area, end).abs() <= 2, "pipe {position} of {pipes:?}");
            }
        }
    }
}

#[test]
fn a_diagram_needs_a_pipe_and_has_a_limit() {
    let chain =
        |kernels| diagram_of(kernels, &Vec::from_iter((1..kernels).map(|to| (to - 1, to))))["state"].take();
    assert_eq!([chain(1), chain(100), chain(101), chain(5000)], ["empty", "drawn", "too-large", "too-large"]);
}
