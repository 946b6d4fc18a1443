//! The compiler's own modules. The expected figures are counted from the sources beside them.

use super::{bank_counts, counts, first_kernel, items, memory, names, report, written};
use crate::support::{modules, read};
use serde_json::{Value, json};
use spirv_annotate::Format;

fn kernel_of(fixture: &str) -> Value {
    first_kernel(&read(&format!("{fixture}.spv")))
}

#[test]
fn banks_follow_from_the_indexes_in_the_source() {
    for form in ["hw", "emu"] {
        let kernel = kernel_of(&format!("report/banking.{form}"));
        assert_eq!(names(&kernel["memories"]), ["tile", "rows", "plain", "pairs"]);
        assert_eq!(kernel["bytes"], 512 + 512 + 400 + 128);
        assert_eq!(bank_counts(memory(&kernel, "tile")), [(0, 0), (1, 1), (2, 0), (1, 0)]);
        assert_eq!(bank_counts(memory(&kernel, "rows")), [(0, 0), (0, 1), (0, 0), (1, 0)]);
        assert_eq!(counts(memory(&kernel, "plain")), (1, 1));
        // The fill stores to all, the copy goes from 0-1 to 2-3, and `high` is in the odd banks.
        assert_eq!(
            bank_counts(memory(&kernel, "pairs")),
            [(1, 1), (2, 1), (0, 2), (1, 2), (0, 1), (1, 1), (0, 1), (1, 1)]
        );
        assert_eq!(names(&kernel["functions"]), ["third(float const*)"]);

        let lines = items(&memory(&kernel, "tile")["sites"])
            .iter()
            .map(|site| json!([site["location"]["line"], site["banks"]]));
        let expected = json!([[8, [[2, 2]]], [19, [[1, 1]]], [20, [[2, 2]]], [20, [[1, 1], [3, 3]]]]);
        assert_eq!(Value::from_iter(lines), expected);
    }
}

#[test]
fn pointers_are_followed_through_unoptimised_code() {
    let kernel = kernel_of("report/pointers_o0.emu");
    assert_eq!(bank_counts(memory(&kernel, "captured")), [(0, 0), (0, 1), (0, 0), (0, 0)]);
    assert_eq!(bank_counts(memory(&kernel, "viewed")), [(0, 0), (0, 0), (0, 1), (0, 0)]);
    assert_eq!(bank_counts(memory(&kernel, "walked")), [(0, 0), (1, 0), (0, 0), (1, 0)]);
    assert_eq!(bank_counts(memory(&kernel, "filled")), [(0, 1), (0, 1), (0, 0), (1, 0)]);
    assert!(items(&kernel["unresolved_sites"]).is_empty());
}

#[test]
fn early_optimisations_keep_the_banks() {
    let kernel = kernel_of("report/banking_opt.hw");
    assert_eq!(bank_counts(memory(&kernel, "tile")), [(0, 0), (1, 1), (1, 0), (1, 0)]);
    assert_eq!(bank_counts(memory(&kernel, "rows")), [(0, 0), (0, 1), (0, 0), (1, 0)]);
}

#[test]
fn build_options_do_not_change_the_memories() {
    for fixture in ["average.hw", "average.emu", "average_o0.emu", "average_debug.emu", "average_nodebug.hw"]
    {
        let kernel = kernel_of(&format!("compiled/{fixture}"));
        let found = names(&kernel["memories"]).into_iter().zip(items(&kernel["memories"]).iter().map(counts));
        let mut found: Vec<_> = found.collect();
        found.sort_unstable();
        let expected = [
            ("Totals::count", (1, 2)),
            ("Totals::lanes", (2, 2)),
            ("recent", (1, 1)),
            ("ring", (1, 2)),
            ("sum", (2, 2)),
            ("unused", (0, 0)),
        ];
        assert_eq!(found, expected, "{fixture}");
    }
}

#[test]
fn members_are_listed_once_and_counted_in_their_variables() {
    let kernel = kernel_of("compiled/line_buffer.hw");
    // `stages` has an attribute of its own, which overrides those of its members.
    assert_eq!(names(&kernel["memories"]).iter().filter(|name| name.ends_with("::rows")).count(), 1);
    let rows = memory(&kernel, "Lines<unsigned char, 64>::rows");
    assert_eq!((counts(rows), names(&rows["holders"])), ((2, 2), vec!["y"]));
    assert_eq!(kernel["bytes"], 2 * 160 + 152);
}

#[test]
fn a_linked_module_without_names_has_the_same_figures() {
    let figures = |fixture| {
        let kernel = kernel_of(fixture);
        let memories = items(&kernel["memories"]).iter();
        let mut figures: Vec<_> = memories.map(|memory| (memory["bytes"].as_u64(), counts(memory))).collect();
        figures.sort_unstable();
        figures
    };
    assert_eq!(figures("compiled/line_buffer_nameless"), figures("compiled/line_buffer.hw"));
}

#[test]
fn each_kernel_has_what_it_reaches_and_the_rest_is_apart() {
    let report = report(&read("compiled/call_graph.hw.spv"));
    let kernels = items(&report["kernels"]);
    assert_eq!(names(&report["kernels"]), ["audio::Clean", "audio::Mirror", "run(int*)::Probe"]);
    let memories: Vec<_> = kernels.iter().map(|kernel| names(&kernel["memories"])).collect();
    assert_eq!(memories, [&["copy", "v"][..], &["copy", "copy", "v"], &["v"]]);
    let functions: Vec<_> = kernels.iter().map(|kernel| names(&kernel["functions"])).collect();
    assert_eq!(
        functions,
        [&["denoise(int*)"][..], &["audio::Mirror::operator()() const", "denoise(int*)"], &[]]
    );
    assert_eq!(names(&report["unreached"]["memories"]), ["squares"]);
}

#[test]
fn tasks_globals_and_work_group_memory_are_found() {
    for form in ["hw", "emu"] {
        assert_eq!(counts(memory(&kernel_of(&format!("compiled/tasks.{form}")), "state")), (1, 1));
        let properties = kernel_of(&format!("compiled/properties.{form}"));
        assert_eq!(
            (counts(memory(&properties, "hits")), &memory(&properties, "hits")["storage"]),
            ((1, 1), &json!("device-global"))
        );
        let reduce = kernel_of(&format!("report/work_group.{form}"));
        let shared = items(&reduce["memories"])
            .iter()
            .map(|memory| json!([memory["storage"], memory["bytes"], counts(memory)]));
        assert_eq!(
            Value::from_iter(shared),
            json!([["work-group", 16384, [1, 1]], ["work-group", 256, [1, 1]]]),
            "{form}"
        );
    }
}

#[test]
fn findings_and_merge_groups_stand_with_their_memories() {
    assert_eq!(memory(&kernel_of("compiled/quirks.hw"), "huge")["findings"][0]["code"], "not-power-of-two");
    let kernel = kernel_of("compiled/every_attribute.hw");
    let ids = ["left", "right"].map(|name| &memory(&kernel, name)["id"]);
    assert_eq!(kernel["merge_groups"][2], json!({"name": "runs", "direction": "depth", "memories": ids}));
}

#[test]
fn the_compilers_own_arrays_are_never_memories() {
    for fixture in modules().iter().filter(|name| name.starts_with("compiled") || name.starts_with("report"))
    {
        let report = report(&read(fixture));
        for kernel in items(&report["kernels"]).iter().chain([&report["unreached"]]) {
            let made_up = |name: &&str| name.starts_with(['.', '_']) && *name != "_arg_partial";
            let mut named = items(&kernel["memories"]).iter().filter_map(|memory| memory["name"].as_str());
            assert_eq!(named.find(made_up), None, "{fixture}");
        }
    }
}

#[test]
fn text() {
    let compiled =
        ["call_graph", "every_attribute", "fir", "line_buffer", "properties", "quirks", "rom_tables"];
    for (folder, name) in compiled.map(|name| ("compiled", name)).into_iter().chain([("report", "banking")]) {
        insta::assert_snapshot!(name, written(&read(&format!("{folder}/{name}.hw.spv")), Format::Text));
    }
}

#[test]
fn a_device_global_is_a_memory_only_if_its_data_is_on_the_chip() {
    let kernel = super::first_kernel(&crate::support::read("report/device_globals.hw.spv"));
    assert_eq!(super::names(&kernel["memories"]), ["near"]);
    assert_eq!((&kernel["bytes"], super::counts(&kernel["memories"][0]).1), (&64.into(), 1));
}

#[test]
fn a_pipe_is_no_memory_and_a_scalar_that_kernels_share_is_a_register() {
    let add = super::first_kernel(&crate::support::read("report/host_pipe_nodebug.hw.spv"));
    assert_eq!(super::names(&add["memories"]), ["total"]);
    assert_eq!(add["memories"][0]["system"]["kind"], "registers");
}

#[test]
fn the_first_member_of_a_global_has_only_its_own_sites() {
    let kernel = super::first_kernel(&crate::support::read("retune/first_after.hw.spv"));
    // `gains[k & 7]` may touch either bank, and `gains[3]` only the second.
    assert_eq!(super::bank_counts(super::memory(&kernel, "Calibration::gains")), [(1, 0), (2, 0)]);
}
