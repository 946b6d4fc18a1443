//! Lowering, held to the compiler's own strings.

use crate::support::raw::{self, Raw, USER_SEMANTIC};
use crate::support::{lowering_with, modules, read, run, strings_of};
use spirv::Op;
use spirv_annotate::{Dialect, LowerOptions, Module, Sizeinfo, TargetKind};
use std::collections::BTreeMap;

type ById = BTreeMap<u32, Vec<String>>;

fn options(dialect: Dialect, sizeinfo: Sizeinfo) -> LowerOptions {
    let mut options = LowerOptions::default();
    (options.dialect, options.sizeinfo) = (dialect, sizeinfo);
    options
}

fn lowered(name: &str, options: LowerOptions) -> ById {
    let text =
        |strings: Vec<Vec<u8>>| strings.iter().map(|string| string.escape_ascii().to_string()).collect();
    lowering_with(&read(name), options).into_iter().map(|((id, _), strings)| (id, text(strings))).collect()
}

/// What the emulator form stores, read without the crate. Copies of an attribute string are one.
fn compilers_own(design: &str) -> ById {
    let mut strings = ById::new();
    for operands in Raw::parse(&read(&format!("{design}.emu.spv"))).annotations() {
        let text = match operands[1] {
            USER_SEMANTIC => raw::text(&operands[2..]).escape_ascii().to_string(),
            5921 => format!("{{sycl-buffer-location:{}}}", operands[2]),
            other => panic!("decoration {other} in the emulator form"),
        };
        let own = strings.entry(operands[0]).or_default();
        if !(text.starts_with("{memory") && own.contains(&text)) {
            own.push(text);
        }
    }
    strings
}

/// The sources that are there in both forms, but for those that `producers.rs` compares.
pub fn designs() -> Vec<String> {
    let names = modules().into_iter().filter(|name| !name.starts_with("producers/"));
    names.filter_map(|name| name.strip_suffix(".emu.spv").map(str::to_owned)).collect()
}

/// The ids whose strings the hardware form does not give back, with what it gives instead.
fn lost_by_the_compiler(design: &str) -> Vec<(u32, Vec<&'static str>)> {
    match design.strip_prefix("compiled/").unwrap_or(design) {
        "annotations" => vec![(273, vec!["{numbanks:4}", "{owner:dsp}"])],
        "non_ascii" => vec![(125, vec!["{memory:DEFAULT}{sizeinfo:4,4}"])],
        "quirks" => vec![
            (136, vec!["{memory:DEFAULT}{sizeinfo:4,4}"]),
            (138, vec!["{memory:DEFAULT}{sizeinfo:4,4}{numbanks:0}"]),
            (145, vec!["{pump:1}"]),
            (147, vec!["{memory:DEFAULT}{sizeinfo:8}{pump:2}", "{sizeinfo:2,4}"]),
        ],
        "shared_pointers_opt" => {
            vec![(135, vec!["{register:1}{memory:DEFAULT}{sizeinfo:2,2}{pump:1}{pump:2}", "{sizeinfo:1,4}"])]
        }
        // Here it is the emulator form that lacks them.
        "properties" => vec![
            (
                511,
                vec![concat!(
                    "{memory:BLOCK_RAM}{sizeinfo:4,64}{pump:2}{private_copies:3}{numbanks:4}{max_replicates:2}",
                    "{force_pow2_depth:0}{stride_size:2}{word_size:8}{true_dual_port}"
                )],
            ),
            (520, vec!["{memory:DEFAULT}{sizeinfo:1,8,2}{pump:1}{simple_dual_port:1}{force_pow2_depth:1}"]),
            (529, vec!["{memory:DEFAULT}{sizeinfo:4,8}"]),
            (538, vec!["{register:1}"]),
        ],
        _ => Vec::new(),
    }
}

/// Whether the two forms number their ids differently.
pub fn has_shifted_ids(design: &str) -> bool {
    let bound =
        |form| Raw::parse(&read(&format!("{design}.{form}.spv"))).each(Op::Function).last().unwrap()[1];
    bound("emu") != bound("hw")
}

#[test]
fn the_emulator_form_lowers_to_what_it_stores() {
    for design in designs() {
        assert_eq!(
            lowered(&format!("{design}.emu.spv"), LowerOptions::default()),
            compilers_own(&design),
            "{design}"
        );
    }
}

#[test]
fn the_hardware_form_lowers_to_the_compilers_own_strings() {
    // That design has `fpga_mem`s, for which the compiler has no strings. `diff` compares its forms.
    for design in designs().into_iter().filter(|design| design != "systems/systems") {
        let mut expected = compilers_own(&design);
        for (id, strings) in lost_by_the_compiler(&design) {
            assert_ne!(
                expected.insert(id, strings.iter().map(|&s| s.to_owned()).collect()).unwrap_or_default(),
                strings
            );
        }
        // Native attributes come first, wherever they stand.
        expected.values_mut().for_each(|strings| strings.sort_by_key(|string| !string.starts_with('{')));
        let found = lowered(&format!("{design}.hw.spv"), LowerOptions::default());
        if has_shifted_ids(&design) {
            let sorted = |by_id: ById| {
                by_id.into_values().fold(BTreeMap::new(), |mut counts, strings| {
                    *counts.entry(strings).or_insert(0) += 1;
                    counts
                })
            };
            assert_eq!(sorted(found), sorted(expected), "{design}");
        } else {
            assert_eq!(found, expected, "{design}");
        }
    }
}

#[test]
fn derived_sizeinfo_is_the_compilers_wherever_the_type_can_tell() {
    let mut differing = Vec::new();
    for design in designs().into_iter().filter(|design| design.starts_with("compiled/")) {
        let derived = lowered(&format!("{design}.emu.spv"), options(Dialect::FrontEnd, Sizeinfo::Derive));
        for (id, stored) in compilers_own(&design) {
            differing.extend(
                derived[&id]
                    .iter()
                    .filter(|string| !stored.contains(string))
                    .map(|string| format!("{design} {string}")),
            );
        }
    }
    let expected = [
        "compiled/quirks {memory:MLAB}{sizeinfo:8}",
        "compiled/rom_tables {memory:BLOCK_RAM}{sizeinfo:256}",
        "compiled/shared_pointers_opt {memory:DEFAULT}{sizeinfo:4}{pump:1}",
        "compiled/shared_pointers_opt {memory:DEFAULT}{sizeinfo:4}{pump:2}",
    ];
    assert_eq!(differing, expected);
}

#[test]
fn what_cannot_hold_memory_gets_no_sizeinfo() {
    let mut module = Raw::parse(&read("compiled/properties.hw.spv"));
    let access = module
        .instructions
        .iter_mut()
        .find(|(opcode, operands)| *opcode == Op::InBoundsPtrAccessChain as u32 && operands[1] == 529);
    // Its type is now an integer constant, not a pointer.
    access.unwrap().1[0] = 128;
    assert!(
        crate::support::lowering(&module.bytes())
            .contains(&((529, None), vec![b"{memory:DEFAULT}".to_vec()]))
    );
}

#[test]
fn stored_sizeinfo_derives_nothing() {
    let stored = lowered("compiled/properties.hw.spv", options(Dialect::FrontEnd, Sizeinfo::Stored));
    assert_eq!(stored[&529], ["{memory:DEFAULT}"]);
}

#[test]
fn the_translator_dialect_keeps_its_order_and_its_pieces() {
    let translator = options(Dialect::Translator, Sizeinfo::Auto);
    let every = concat!(
        "{memory:MLAB}{bankwidth:4}{numbanks:2}{private_copies:3}{pump:2}{max_replicates:5}{merge:k:depth}",
        "{bank_bits:2}{force_pow2_depth:1}{stride_size:6}{word_size:7}{true_dual_port}"
    );
    assert_eq!(lowered("built/every_decoration.spv", translator)[&4], [every]);
    let pieces =
        ["{params:3}", "{cache-size:512}", "{anchor-id:-1}", "{target-anchor:0}", "{type:0}", "{cycle:0}"];
    assert_eq!(
        lowered("compiled/builtins.hw.spv", translator)[&187],
        [&["{params:3}{cache-size:512}"], &pieces[..]].concat()
    );
}

#[test]
fn a_group_reaches_its_targets_and_no_other() {
    let module = read("built/groups.spv");
    let memory = "{memory:MLAB}{sizeinfo:4,16}{numbanks:4}";
    assert_eq!(strings_of(&module, "a"), [memory, "before the group", "from the group", "after the group"]);
    assert_eq!(strings_of(&module, "b"), [memory, "from the group"]);
    assert_eq!(strings_of(&module, "alone"), ["{numbanks:8}"]);
    assert_eq!(strings_of(&module, "Pair::second"), ["{pump:2}"]);
}

#[test]
fn byte_order_does_not_matter() {
    for name in modules() {
        let module = read(&name);
        assert_eq!(
            crate::support::text_listing(&module),
            crate::support::text_listing(&raw::swapped(&module)),
            "{name}"
        );
    }
}

#[test]
fn linking_repeats_each_text_and_only_free_text_shows_it() {
    for name in ["compiled/builtins.hw.spv", "compiled/builtins.emu.spv", "compiled/average.hw.spv"] {
        let mut linked = Raw::parse(&read(name));
        let copies = |(opcode, operands): &(u32, Vec<u32>)| {
            1 + usize::from(*opcode == Op::Decorate as u32 && operands[1] == USER_SEMANTIC)
        };
        linked.instructions =
            linked.instructions.iter().flat_map(|i| std::iter::repeat_n(i.clone(), copies(i))).collect();
        let mut expected = crate::support::lowering(&read(name));
        expected
            .iter_mut()
            .filter(|(_, strings)| strings[0][0] != b'{')
            .for_each(|(_, strings)| strings.push(strings[0].clone()));
        assert_eq!(crate::support::lowering(&linked.bytes()), expected, "{name}");
    }
}

/// Each name and line is checked against the source text, not against a recording.
#[test]
fn names_and_lines_are_those_of_the_source() {
    let mut checked = 0;
    for name in modules().iter().filter(|name| name.starts_with("compiled/")) {
        let bytes = read(name);
        for entry in Module::parse(name, &bytes).unwrap().lower(LowerOptions::default()).entries() {
            let Some(location) = entry.location().filter(|location| !location.file().contains('/')) else {
                continue;
            };
            let source = String::from_utf8(read(&format!("compiled/{}", location.file()))).unwrap();
            let line = source.lines().nth(location.line() as usize - 1).unwrap();
            if matches!(entry.kind(), TargetKind::Variable | TargetKind::Member | TargetKind::Parameter) {
                let own = entry.name().unwrap().rsplit("::").next().unwrap();
                assert!(
                    line.split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| word == own),
                    "{name}: {own} in {line}"
                );
                checked += 1;
            }
        }
    }
    assert!(checked > 300, "{checked}");
}

#[test]
fn json_describes_each_target() {
    let document = run(&[
        "lower",
        "compiled/annotations.emu.spv",
        "compiled/line_buffer_nameless.spv",
        "--format",
        "json",
    ])
    .exits(0)
    .json();
    let target = |module: usize, id: u32| {
        document["modules"][module]["targets"]
            .as_array()
            .unwrap()
            .iter()
            .find(|t| t["id"] == id)
            .unwrap()
            .clone()
    };
    let dot = "float dot<float, 8>(float const*, float const*)";
    let expected = serde_json::json!({
        "id": 188, "member": null, "kind": "function", "name": dot, "function": dot,
        "location": {"file": "annotations.cpp", "line": 7}, "annotations": ["@critical_path(pointcut='around')"],
    });
    assert_eq!(target(0, 188), expected);
    assert_eq!((&target(0, 433)["kind"], &target(0, 433)["name"]), (&"parameter".into(), &"v".into()));
    let nameless = &document["modules"][1]["targets"][0];
    assert!(nameless["name"].is_null() && nameless["location"].is_null() && nameless["kind"] == "variable");
}

#[test]
fn a_member_is_one_entry_however_often_it_is_accessed() {
    let text = run(&["lower", "compiled/line_buffer.hw.spv"]).exits(0);
    assert_eq!(text.text().matches("{sizeinfo:2,2,32}").count(), 1);
    assert_eq!(strings_of(&read("compiled/line_buffer.hw.spv"), "Lines<short, 32>::rows").len(), 4);
}

#[test]
fn a_prefetch_size_is_not_lost() {
    let mut module = Raw::parse(&read("built/every_decoration.spv"));
    module
        .instructions
        .iter_mut()
        .filter(|(_, operands)| operands.get(1) == Some(&5902))
        .for_each(|(_, operands)| operands[2] = 64);
    assert_eq!(strings_of(&module.bytes(), "buffer")[1], "{params:15}{cache-size:8}{5902:64}");
    crate::support::laws::editing(&module.bytes());
}
