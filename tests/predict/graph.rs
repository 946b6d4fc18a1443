//! The graph of a kernel, and what the instructions and branches in it mean. The right answers are
//! worked out by hand from the sources in `fixtures/graph`.

use super::builder::Builder;
use super::{first_kernel, items, memory, report};
use crate::support::read;
use serde_json::Value;
use spirv::{Decoration, Op};
use spirv_annotate::Module;
use std::sync::LazyLock;

static MEANING: LazyLock<Value> = LazyLock::new(|| report(&read("graph/meaning_hardware.spv")));
static STAGES: LazyLock<Value> = LazyLock::new(|| report(&read("graph/stages_hardware.spv")));

const ONE_BANK: &str = "{memory:DEFAULT}{bankwidth:4}{numbanks:1}{pump:1}";

fn kernel<'a>(module: &'a Value, name: &str) -> &'a Value {
    let is_named = |kernel: &&Value| kernel["name"].as_str().unwrap().ends_with(&format!("::{name}"));
    items(&module["kernels"]).iter().find(is_named).unwrap_or_else(|| panic!("no kernel is named {name}"))
}

/// The verdict, with the reads and writes of a cycle.
fn system(memory: &Value) -> (&str, u64, u64) {
    let count = |field: &str| memory["system"][field].as_u64().unwrap();
    (memory["system"]["verdict"].as_str().unwrap(), count("reads"), count("writes"))
}

fn dump(fixture: &str, kernel: &str) -> String {
    let dumps = Module::parse(fixture, &read(fixture)).unwrap().graph_dumps();
    dumps.into_iter().find(|(name, _)| name.ends_with(&format!("::{kernel}"))).unwrap().1
}

#[test]
fn graphs_are_as_recorded() {
    let shapes = ["Dot", "Tile", "Peak"].map(|name| (name, dump("graph/shapes_hardware.spv", name)));
    let stages =
        ["OneObject", "Producer", "Consumer"].map(|name| (name, dump("graph/stages_hardware.spv", name)));
    let text: String = shapes.iter().chain(&stages).map(|(name, dump)| format!("{name}\n{dump}\n")).collect();
    insta::assert_snapshot!(text);
}

/// The operations on the way from a carried value to its own next value.
fn cycle_through<'a>(dump: &'a str, operation: &str) -> Vec<&'a str> {
    let nodes: Vec<_> =
        dump.lines().filter_map(|line| line.trim().split(';').next()?.split_once(" = ")).collect();
    let inputs = |node: usize| {
        nodes[node].1.split('%').skip(1).map(|it| it.split(',').next().unwrap().trim().parse().unwrap())
    };
    let reaches = |from: usize, to: usize| {
        let mut seen: Vec<usize> = inputs(from).collect();
        for position in 0..nodes.len() {
            let more: Vec<_> = seen.get(position).into_iter().flat_map(|&node| inputs(node)).collect();
            more.into_iter().for_each(|node| seen.extend((!seen.contains(&node)).then_some(node)));
        }
        seen.contains(&to)
    };
    let start = nodes.iter().position(|(_, text)| text.starts_with(operation)).unwrap();
    let on_cycle = (0..nodes.len()).filter(|&node| reaches(start, node) && reaches(node, start));
    on_cycle.map(|node| nodes[node].1.split(' ').next().unwrap()).collect()
}

#[test]
fn a_loop_carries_just_what_feeds_itself() {
    let (dot, peak) = (dump("graph/shapes_hardware.spv", "Dot"), dump("graph/shapes_hardware.spv", "Peak"));
    assert_eq!(cycle_through(&dot, "FAdd"), ["carried", "FAdd"]);
    assert_eq!(cycle_through(&dot, "FMul"), [""; 0]);
    assert_eq!(cycle_through(&peak, "FOrdGreaterThan"), ["carried", "FOrdGreaterThan", "select"]);
    assert_eq!(peak.matches("= carried").count(), 4, "the counter, and three floats");
}

#[test]
fn an_address_has_a_start_and_a_step_for_each_loop() {
    let (dot, tile) = (dump("graph/shapes_hardware.spv", "Dot"), dump("graph/shapes_hardware.spv", "Tile"));
    for access in ["load off-chip _arg_x[0 + 4 each 0]", "load off-chip _arg_y[4 + 8 each 0]"] {
        assert!(dot.contains(access), "{dot}");
    }
    for access in ["store tile[0 + 128 each 0 + 8 each 1]", "store tile[4 + 128 each 0 + 8 each 1]"] {
        assert!(tile.contains(access), "{tile}");
    }
}

#[test]
fn two_kernels_name_their_pipe_alike() {
    let pipe = |kernel, verb| {
        let dump = dump("graph/stages_hardware.spv", kernel);
        let (_, rest) = dump.split_once(verb).unwrap_or_else(|| panic!("{dump}"));
        rest.split_once(" of 2 bytes").unwrap().0.to_owned()
    };
    assert_eq!(pipe("Producer", "store pipe"), pipe("Consumer", "load pipe"));
}

#[test]
fn trips_are_those_that_the_source_states() {
    let (source, bytes) =
        (String::from_utf8(read("graph/trips_hardware.cpp")).unwrap(), read("graph/trips_hardware.spv"));
    let controls = Module::parse("trips", &bytes).unwrap().controls();
    for found in controls.loops() {
        let line = source.lines().nth(found.location().unwrap().line() as usize - 1).unwrap();
        let stated = line.split_once("// ").unwrap().1.split(':').next().unwrap();
        let total = found.total_trips().map(|total| format!("{total} in all"));
        assert_eq!(
            found.trip_count().map(|count| count.to_string()).or(total).unwrap_or("none".into()),
            stated,
            "{line}"
        );
    }
    assert_eq!(controls.loops().len(), source.lines().skip(1).filter(|line| line.contains("// ")).count());
}

#[test]
fn constant_indexes_are_worked_out() {
    let columns: [(&str, &[u64]); 16] = [
        ("Remainder", &[0, 1, 2, 3]),
        ("Quotient", &[0, 2, 4, 6]),
        // 2^64 is 2 more than a multiple of 7.
        ("LargeUnsigned", &[3, 4, 5, 6]),
        ("Reverse", &[1, 3, 5, 7]),
        ("Clz", &[3, 4, 5, 6]),
        ("Ctz", &[2, 3, 4, 5]),
        ("Rotate", &[0, 2, 4, 6]),
        ("Wide", &[1, 2, 4, 5]),
        ("Subtract", &[1, 3, 5, 7]),
        ("Convert", &[0, 1, 5, 6]),
        ("Shuffle", &[0, 1, 2, 7]),
        ("NotNull", &[0, 1, 2, 3]),
        ("Saturated", &[7]),
        ("SaturatedBelow", &[0, 1]),
        // Any column between `k` and 7 that has their common bits.
        ("MaybeNull", &[0, 1, 2, 3, 4, 5, 6, 7]),
        ("VolatileIndex", &[0, 1, 2, 3, 4, 5, 6, 7]),
    ];
    for (name, expected) in columns {
        let cells = memory(kernel(&MEANING, name), "cells");
        let stored: Vec<_> = (0..)
            .zip(items(&cells["bank_sites"]))
            .filter(|(_, it)| it["stores"] != 0)
            .map(|(bank, _)| bank)
            .collect::<Vec<u64>>();
        assert_eq!(stored, expected, "{name}");
        assert_eq!(system(cells).0, if expected.len() == 4 { "stall-free" } else { "arbitrated" }, "{name}");
    }
}

#[test]
fn a_store_that_can_be_skipped_overwrites_nothing() {
    assert_eq!(system(memory(kernel(&MEANING, "Continue"), "marks")).2, 2);
    assert_eq!(system(memory(kernel(&MEANING, "Rejoined"), "marks")).2, 1);
}

#[test]
fn a_switch_with_short_literals_may_take_any_case() {
    assert_eq!(system(memory(kernel(&MEANING, "Switch33"), "state")), ("arbitrated", 1, 2));
}

#[test]
fn a_short_loop_over_registers_keeps_no_stores_apart() {
    assert_eq!(system(memory(kernel(&MEANING, "ShortLoop"), "words")).0, "stall-free");
}

#[test]
fn a_float_that_is_cast_twice_is_one_index() {
    assert_eq!(system(memory(kernel(&MEANING, "CastTwice"), "bins")).1, 2);
}

#[test]
fn a_function_changes_only_its_own_copy_of_an_argument() {
    for form in ["hw", "emu"] {
        let kernel = first_kernel(&read(&format!("graph/by_value_opt.{form}.spv")));
        assert_eq!(system(memory(&kernel, "cells")), ("arbitrated", 1, 3));
    }
}

#[test]
fn a_table_that_is_passed_by_value_is_read_itself() {
    let kernel = kernel(&STAGES, "ByValue");
    assert_eq!(items(&kernel["memories"]).len(), 1);
    assert_eq!(system(memory(kernel, "gains")), ("stall-free", 3, 0));
}

#[test]
fn a_stray_marker_belongs_to_the_loop_that_it_names() {
    assert_eq!(system(memory(&first_kernel(&read("graph/stray_marker.spv")), "a")).2, 4);
}

#[test]
fn each_task_object_is_hardware_of_its_own() {
    for (name, objects) in [("OneObject", 1), ("ThreeObjects", 3)] {
        assert_eq!(memory(kernel(&STAGES, name), "scratch")["system"]["instances"], objects);
    }
    let stages = dump("graph/stages_hardware.spv", "ThreeObjects");
    let stages: Vec<_> =
        stages.lines().filter_map(|line| line.strip_prefix("stage ")?.split(':').next()).collect();
    assert_eq!(stages, ["0", "first", "second", "third"]);
    // The kernels share it, and 4 objects store into it.
    assert_eq!(system(memory(kernel(&STAGES, "ThreeObjects"), "tally")), ("arbitrated", 0, 4));
}

#[test]
fn arms_exclude_each_other_only_if_all_lanes_take_the_same() {
    let verdict = |name| system(&kernel(&STAGES, name)["memories"][0]).0;
    assert_eq!([verdict("OwnArms"), verdict("SameArm")], ["arbitrated", "stall-free"]);
}

#[test]
fn fused_loops_need_their_ports_at_once() {
    let writes = |name| system(memory(kernel(&STAGES, name), "both")).2;
    assert_eq!([writes("Fused"), writes("Apart")], [2, 1]);
}

#[test]
fn a_store_of_24_bits_leaves_the_fourth_byte_alone() {
    let (mut b, _) = Builder::in_kernel();
    let (array, byte, narrow) =
        (b.array("a", &[64], "{bankwidth:4}{numbanks:4}"), b.integer(8), b.integer(24));
    let (bytes, to_byte, to_narrow) = (b.array_of(byte, &[4]), b.pointer(byte), b.pointer(narrow));
    let (settings, three) = (b.local(bytes), b.constant(3));
    let (last, first) =
        (b.value(Op::AccessChain, to_byte, &[settings, three]), b.value(Op::Bitcast, to_narrow, &[settings]));
    let (two, length) = (b.constant_of(8, 2), b.constant_of(24, 1000));
    b.store(last, two);
    b.store(first, length);
    let index = b.value(Op::Load, byte, &[last]);
    let element = b.element(array, &[index]);
    b.load(element);
    assert_eq!(super::touched(memory(&first_kernel(&b.finish()), "a")), [2]);
}

#[test]
fn a_phi_behind_a_marker_is_a_phi() {
    let (mut b, _) = Builder::in_kernel();
    let array = b.array("a", &[64], "{bankwidth:4}{numbanks:4}");
    let (element, pointer, before) = (b.element_at(array, 1), b.int_pointer(), b.next_block());
    b.next_block();
    b.push(Op::LoopControlINTEL, &[0]);
    let same = b.value(Op::Phi, pointer, &[element, before]);
    b.load(same);
    assert_eq!(super::touched(memory(&first_kernel(&b.finish()), "a")), [1]);
}

#[test]
fn a_decoration_of_a_conversion_that_was_dropped_is_no_damage() {
    for (decoration, is_read) in
        [(Decoration::SaturatedConversion, true), (Decoration::RegisterALTERA, false)]
    {
        let (mut b, _) = Builder::in_kernel();
        let dropped = b.id();
        b.decorate(dropped, decoration as u32);
        assert_eq!(Module::parse("test", &b.finish()).is_ok(), is_read);
    }
}

/// A decoration that no specification has.
const NOVEL: u32 = 9999;

#[test]
fn what_is_not_modelled_makes_what_it_touches_unknown() {
    for novelty in ["nothing", "opcode", "variable", "pointer", "loop control"] {
        let (mut b, bound) = Builder::in_kernel();
        let [touched, other] = ["touched", "other"].map(|name| b.array(name, &[64], ONE_BANK));
        let element = b.element(other, &[bound]);
        b.store(element, bound);
        b.up_to(bound, if novelty == "loop control" { &[1 << 30] } else { &[] }, |b, counter| {
            let element = b.element(touched, &[counter]);
            match novelty {
                "opcode" => b.push_opcode(9999, &[element]),
                "variable" => b.decorate(touched, NOVEL),
                "pointer" => b.decorate(element, NOVEL),
                _ => {}
            }
            b.store(element, counter);
        });
        let kernel = first_kernel(&b.finish());
        let verdicts =
            ["touched", "other"].map(|name| memory(&kernel, name)["system"]["verdict"].as_str().unwrap());
        assert_eq!(
            verdicts,
            [if novelty == "nothing" { "stall-free" } else { "unknown" }, "stall-free"],
            "{novelty}"
        );
    }
}

#[test]
fn a_value_with_an_unknown_decoration_may_be_any() {
    let (mut b, _) = Builder::in_kernel();
    let (array, one) = (b.array("a", &[64], "{bankwidth:4}{numbanks:4}"), b.constant(1));
    let index = b.arithmetic(Op::IAdd, one, 1);
    b.decorate(index, NOVEL);
    let element = b.element(array, &[index]);
    b.load(element);
    assert_eq!(super::touched(memory(&first_kernel(&b.finish()), "a")), [0, 1, 2, 3]);
}

#[test]
fn a_channel_of_opencl_is_a_pipe() {
    let (mut b, _) = Builder::in_kernel();
    let (channel_type, read, write, int) = (b.id(), b.id(), b.id(), b.int());
    let [input, output] = ["input", "output"].map(|name| b.work_group_array(name, 1, ""));
    let [input, output] = [input, output].map(|channel| b.value(Op::Load, channel_type, &[channel]));
    let packet = b.value(Op::FunctionCall, int, &[read, input]);
    let doubled = b.value(Op::IAdd, int, &[packet, packet]);
    b.value(Op::FunctionCall, int, &[write, output, doubled]);
    for (function, symbol) in
        [(read, "_Z18read_channel_intel11ocl_channeli"), (write, "_Z19write_channel_intel11ocl_channelii")]
    {
        b.end(None);
        b.function(function, int);
        b.name(function, symbol);
    }
    let dumps = Module::parse("test", &b.finish()).unwrap().graph_dumps();
    let steps: Vec<_> =
        dumps[0].1.lines().skip(1).map(|line| line.split(['#', '%']).nth(1).unwrap().trim()).collect();
    assert_eq!(steps, ["0 = load pipe", "1 = IAdd i32", "2 = store pipe"], "{}", dumps[0].1);
    assert!(dumps[0].1.ends_with("of 4 bytes const, %1\n"), "{}", dumps[0].1);
}

#[test]
fn each_use_of_a_task_names_its_own_stage() {
    let uses = |kernel| {
        let text = dump("graph/stages_hardware.spv", kernel);
        let stage = |line: &str| line.split_once("wait for stage ").map(|(_, rest)| rest[..1].to_owned());
        text.lines().filter_map(stage).collect::<Vec<_>>()
    };
    assert_eq!(uses("OneObject"), ["1", "1"]);
    assert_eq!(uses("ThreeObjects"), ["1", "2", "3"]);
}
