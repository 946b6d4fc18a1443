//! The command line, and text from a module in each format.

use super::builder::Builder;
use super::{first_kernel, items, names, written};
use crate::support::{Scratch, run};
use spirv_annotate::Format;

const GRAPH: &str = "compiled/call_graph.hw.spv";
const FIR: &str = "compiled/fir.hw.spv";

#[test]
fn a_glob_selects_kernels_in_any_of_the_modules() {
    let report = run(&["report", FIR, GRAPH, "--kernel", "audio::*", "--format", "json"]).exits(0).json();
    let kernels: Vec<_> = items(&report["modules"]).iter().map(|module| names(&module["kernels"])).collect();
    assert_eq!(kernels, [&[][..], &["audio::Clean", "audio::Mirror"]]);
}

#[test]
fn a_glob_that_matches_nowhere_fails_and_writes_nothing() {
    let scratch = Scratch::with(&[(GRAPH, "a.spv"), (FIR, "b.spv")]);
    scratch
        .run(&["report", "a.spv", "b.spv", "--kernel", "Mirorr", "-o", "out"])
        .fails_with("did you mean `audio::Mirror`");
    assert_eq!(scratch.list(""), ["a.spv", "b.spv"]);
}

#[test]
fn good_inputs_are_reported_beside_a_bad_one() {
    let report = run(&["report", "compiled/fir.cpp", FIR, "--format", "json"]).fails_with("fir.cpp").json();
    assert_eq!(names(&report["modules"][0]["kernels"]), ["Fir"]);
}

#[test]
fn text_from_a_module_stays_text() {
    const HOSTILE: &str = "</div></script><img src=x onerror=alert(1)>\x1b[2J\u{202e}";
    let mut b = Builder::default();
    let (unknown, function, int) = (b.kernel(HOSTILE), b.id(), b.int());
    let array = b.array(HOSTILE, &[4], &format!("{{merge:{HOSTILE}:depth}}"));
    b.annotate(array, HOSTILE);
    b.value(spirv::Op::FunctionCall, int, &[function, unknown]);
    b.end(None);
    b.function(function, int);
    b.name(function, HOSTILE);
    b.annotate(function, HOSTILE);
    let module = b.finish();

    assert_eq!(names(&first_kernel(&module)["memories"]), [HOSTILE]);
    for format in [Format::Text, Format::Json, Format::Html] {
        let text = written(&module, format);
        assert!(text.contains("onerror") && !text.contains(['\x1b', '\u{202e}']), "{format:?}");
    }
    let page = written(&module, Format::Html);
    assert_eq!((page.matches("</script>").count(), page.contains("<img")), (1, false));
}

#[test]
fn controls_are_narrowed_by_kernel_and_by_function() {
    const SHAPES: &str = "graph/shapes_hardware.spv";
    let narrowed = |flags: &[&str]| run(&[&["controls", SHAPES, FIR, "--format", "json"], flags].concat());
    let tile = narrowed(&["--kernel", "Tile"]).exits(0).json();
    let [module] = items(&tile["modules"]) else { panic!("{tile}") };
    let ids: Vec<_> = items(&module["loops"]).iter().map(|it| &it["id"]).collect();
    assert_eq!((items(&module["kernels"]).len(), ids.len()), (1, 2));
    assert_eq!(Vec::from_iter(items(&module["kernels"][0]["loop_ids"])), ids);
    assert_eq!(names(&narrowed(&["--in", "fir"]).exits(0).json()["modules"][0]["kernels"]), ["Fir"]);
    narrowed(&["--kernel", "Tile", "--in", "fir"]).fails_with("nothing matches");
}

#[test]
fn a_report_is_narrowed_to_the_function_that_declares_a_memory() {
    let report = run(&["report", FIR, GRAPH, "--in", "fir", "--format", "json"]).exits(0).json();
    assert!(names(&report["modules"][0]["kernels"][0]["memories"]).contains(&"window"));
    assert!(items(&report["modules"][1]["kernels"]).iter().all(|it| items(&it["memories"]).is_empty()));
    run(&["report", GRAPH, "--in", "fir"]).fails_with("no memory is in `fir`");
}
