//! Comparing builds by meaning.

use super::lower::designs;
use crate::support::raw::{self, Raw};
use crate::support::{Scratch, apply, binary, lowering, read, run, text_listing};
use serde_json::{Value, json};
use spirv::Op;
use spirv_annotate::{Aspect, Diff, Format, Module, Rule};

pub fn between(old: &[u8], new: &[u8]) -> Diff {
    Diff::between(&[Module::parse("old", old).unwrap()], &[Module::parse("new", new).unwrap()])
}

fn changes(old: &[u8], new: &[u8]) -> Vec<Value> {
    let mut text = Vec::new();
    between(old, new).write(Format::Json, &mut text).unwrap();
    serde_json::from_slice::<Value>(&text).unwrap()["changes"].as_array().unwrap().clone()
}

fn summary(old: &[u8], new: &[u8]) -> Vec<String> {
    let line = |change: &Value| {
        format!(
            "{} {}",
            change["change"].as_str().unwrap(),
            change["name"].as_str().unwrap().rsplit("::").next().unwrap()
        )
    };
    changes(old, new).iter().map(line).collect()
}

#[test]
fn the_two_forms_are_equal_except_where_the_compiler_loses_something() {
    for design in designs() {
        let expected: &[&str] = match design.strip_prefix("compiled/") {
            Some("non_ascii") => &["changed samples"],
            Some("quirks") => &["changed spaced", "changed huge", "changed prose", "changed word"],
            None if design == "controls/kernels_after" => {
                &["added Clusters", "added Fused", "added Independent"]
            }
            _ => &[],
        };
        assert_eq!(
            summary(&read(&format!("{design}.emu.spv")), &read(&format!("{design}.hw.spv"))),
            expected,
            "{design}"
        );
    }
}

#[test]
fn inserted_lines_and_debug_options_change_nothing() {
    for other in [
        "retune/average_longer.emu.spv",
        "retune/average_longer.hw.spv",
        "compiled/average_nodebug.hw.spv",
        "compiled/average_o0.emu.spv",
    ] {
        assert_eq!(run(&["diff", "compiled/average.hw.spv", other]).exits(0).text(), "");
    }
}

#[test]
fn changes_are_given_key_by_key_across_builds() {
    let rules = [
        Rule::variable("ring").with("{numbanks:16}{pump:2}"),
        Rule::variable("unused").without("pump"),
        Rule::variable("spare").with("{pump:1}"),
    ];
    let (old, longer) = (read("compiled/average.emu.spv"), read("retune/average_longer.hw.spv"));
    let new = binary(&longer).set(&rules, None).unwrap().to_vec();
    assert_eq!(summary(&old, &new), ["changed ring", "added spare", "removed unused"]);
    let keys =
        json!([{"key": "pump", "old": null, "new": "2"}, {"key": "numbanks", "old": "4", "new": "16"}]);
    assert_eq!(changes(&old, &new)[0]["keys"], keys);
}

#[test]
fn variables_of_one_name_are_told_apart_by_position() {
    let marked = |form: &str, position: usize| {
        let module = read(&format!("compiled/call_graph.{form}.spv"));
        let both =
            binary(&module).set(&[Rule::variable("i").inside("reverse").with("x")], None).unwrap().to_vec();
        let text = text_listing(&both);
        apply(
            &both,
            &text.replace(text.lines().filter(|line| line.ends_with("\"x\"")).nth(position).unwrap(), ""),
        )
        .unwrap()
    };
    assert_eq!(summary(&marked("emu", 0), &marked("hw", 0)), [""; 0]);
    assert_eq!(summary(&marked("emu", 0), &marked("hw", 1)), ["added i", "removed i"]);
}

#[test]
fn one_access_that_lost_its_attribute_shows() {
    let module = read("compiled/line_buffer.hw.spv");
    assert_eq!(
        summary(&module, &apply(&module, &text_listing(&module).replace(" %314", "")).unwrap()),
        ["removed rows"]
    );
}

#[test]
fn it_does_not_matter_which_string_holds_a_key() {
    let module = read("built/plain_kernel.spv");
    let with =
        |lines: &str| apply(&module, &format!("{}form strings\n{lines}", text_listing(&module))).unwrap();
    let whole = with("%2 = {memory:MLAB}{sizeinfo:4,8}{pump:2}");
    assert_eq!(summary(&whole, &with("%2 = {pump:2}\n%2 = {memory:MLAB}\n%2 = {sizeinfo:4,8}")), [""; 0]);
    let whole = with("%2 = {params:1}{cache-size:8}{cycle:5}");
    assert_eq!(summary(&whole, &with("%2 = {cycle:5}\n%2 = {cache-size:0}\n%2 = {params:1}")), [""; 0]);
}

#[test]
fn a_difference_is_exit_one_and_a_bad_file_exit_two() {
    assert!(
        run(&["diff", "retune/before.hw.spv", "retune/after.emu.spv"])
            .exits(1)
            .text()
            .contains("numbanks 2 -> 8")
    );
    run(&["diff", "retune/before.hw.spv", "retune/design.h"]).fails_with("design.h: not a SPIR-V module");
}

#[test]
fn classes_that_share_a_name_are_paired_by_what_they_say_before_their_order() {
    let classes = |bound, banks: &[u32]| {
        let mut raw = Raw::kernel();
        raw.header[3] = bound;
        for (class, &banks) in (2..).zip(banks) {
            raw.push_text(Op::MemberName, &[class, 0], "taps")
                .push(Op::MemberDecorate, &[class, 0, 5827, banks]);
        }
        raw.push(Op::TypeInt, &[1, 32, 0]);
        (2..).take(banks.len()).for_each(|class| _ = raw.push(Op::TypeStruct, &[class, 1]));
        raw.bytes()
    };
    let keys = |new: &[u32]| {
        let changes = changes(&classes(10, &[2, 4, 8]), &classes(11, new));
        changes.iter().map(|change| change["keys"][0].clone()).collect::<Vec<_>>()
    };
    assert!(keys(&[8, 2, 4]).is_empty());
    assert_eq!(keys(&[16, 8, 2]), [json!({"key": "numbanks", "old": "4", "new": "16"})]);
    assert_eq!(keys(&[8, 2]), [json!({"key": "numbanks", "old": "4", "new": null})]);
}

#[test]
fn the_changes_can_go_to_a_file_that_is_no_input() {
    let scratch = Scratch::with(&[]);
    ["before", "after"]
        .iter()
        .for_each(|name| scratch.write(name, read(&format!("retune/first_{name}.hw.spv"))));
    scratch.run(&["diff", "before", "after", "-o", "changes.txt"]).exits(1);
    assert!(scratch.read("changes.txt").starts_with(b"added member Calibration::gains"));
    scratch.run(&["diff", "before", "after", "-o", "after"]).fails_with("would overwrite an input");
}

/// icpx 2022.2 writes `sizeinfo:4,64` in the native form, and leaves out the anchors that are unset.
#[test]
fn the_native_form_of_an_old_compiler_means_the_same() {
    let as_of_old = |module: &[u8]| {
        let mut old = Raw::parse(module);
        old.instructions.retain_mut(|(opcode, operands)| {
            if *opcode != Op::Decorate as u32 || operands[1] != raw::USER_SEMANTIC {
                return true;
            }
            let text = raw::text(&operands[2..]);
            if text.starts_with(b"{sizeinfo:") {
                operands.splice(2.., raw::string(&text[1..text.len() - 1]));
            }
            !["{anchor-id:-1}", "{target-anchor:0}", "{type:0}", "{cycle:0}"]
                .iter()
                .any(|unset| unset.as_bytes() == text)
        });
        old.bytes()
    };
    for design in ["average", "line_buffer", "rom_tables"] {
        let (current, strings) =
            (read(&format!("compiled/{design}.hw.spv")), read(&format!("compiled/{design}.emu.spv")));
        let old = as_of_old(&current);
        assert!(old != current && lowering(&old) == lowering(&current) && changes(&strings, &old).is_empty());
    }

    let old = as_of_old(&read("compiled/average.hw.spv"));
    let tuned = binary(&old).set(&[Rule::variable("ring").with("{numbanks:8}")], None).unwrap().to_vec();
    assert_eq!(raw::words_changed(&old, &tuned), 1);

    let module = read("built/plain_kernel.spv");
    let with = |string: &str| apply(&module, &format!("{}%2 = {string}", text_listing(&module))).unwrap();
    let unset = with("{params:3}{cache-size:64}{anchor-id:-1}{target-anchor:0}{type:0}{cycle:0}");
    let anchored = with("{params:3}{cache-size:64}{anchor-id:1}{target-anchor:0}{type:0}{cycle:0}");
    assert!(changes(&unset, &as_of_old(&unset)).is_empty());
    assert_eq!(
        changes(&as_of_old(&unset), &anchored)[0]["keys"],
        json!([{"key": "anchor-id", "old": null, "new": "1"}])
    );
}

#[test]
fn the_library_gives_each_change_as_the_json_does() {
    let (old, new) = (read("retune/before.hw.spv"), read("retune/after.hw.spv"));
    let diff = between(&old, &new);
    let text = |value: Option<&[u8]>| value.map(|value| String::from_utf8_lossy(value).into_owned());
    let typed = diff.iter().map(|change| {
        let keys = change.keys().iter();
        let keys = keys
            .map(|key| json!({"key": key.key(), "old": text(key.old_value()), "new": text(key.new_value())}));
        json!({
            "change": format!("{:?}", change.kind()).to_lowercase(), "kind": change.target_kind(),
            "old_id": change.old_id(), "new_id": change.new_id(), "member": change.member(),
            "name": change.name(), "function": change.function(), "location": change.location(),
            "keys": keys.collect::<Vec<_>>(),
        })
    });
    assert!(diff.len() > 10);
    for (typed, written) in typed.zip(changes(&old, &new)) {
        typed.as_object().unwrap().iter().for_each(|(field, value)| assert_eq!(&written[field], value));
    }
}

#[test]
fn two_directories_are_compared_file_by_file() {
    let scratch = Scratch::with(&[
        ("compiled/average.hw.spv", "old/deep/a.spv"),
        ("compiled/average.emu.spv", "new/deep/a.spv"),
        ("compiled/fir.hw.spv", "old/fir.spv"),
        ("compiled/fir.hw.spv", "new/renamed.spv"),
        ("containers/scale.hw.o", "old/scale.o"),
        ("containers/scale.hw.o", "new/scale.o"),
        ("containers/host.o", "new/host.o"),
        ("compiled/fir.cpp", "old/fir.cpp"),
    ]);
    let same = scratch.run(&["diff", "old", "new"]).exits(0);
    assert!(same.stdout.is_empty() && same.stderr.contains("renamed.spv has no counterpart"));

    // Two builds of one design, of which one changes: counted together, they would hide it.
    let average = read("compiled/average.hw.spv");
    let tuned = binary(&average).set(&[Rule::variable("ring").with("{numbanks:8}")], None).unwrap().to_vec();
    scratch.write("old/deep/b.spv", &tuned);
    scratch.write("new/deep/b.spv", &average);
    scratch.write("new/deep/a.spv", &tuned);
    scratch.write("old/gone.spv", read("compiled/histogram.hw.spv"));
    let json = scratch.run(&["diff", "old", "new", "--format", "json"]).exits(1).json();
    let brief = |change: &Value| json!([change["source"], change["change"], change["keys"][0]["new"]]);
    let found: Vec<_> = json["changes"].as_array().unwrap().iter().map(brief).collect();
    assert_eq!(
        found[..2],
        [json!(["new/deep/a.spv", "changed", "8"]), json!(["new/deep/b.spv", "changed", "4"])]
    );
    assert!(
        found.len() > 2
            && found[2..].iter().all(|change| *change == json!(["old/gone.spv", "removed", null]))
    );
    assert!(scratch.run(&["diff", "old", "new"]).text().starts_with("module new/deep/a.spv\nfunction "));
}

#[test]
fn the_kept_images_of_one_program_count_together() {
    let scratch = Scratch::with(&[
        ("compiled/average.hw.spv", "old/app-1.linked.spv"),
        ("compiled/fir.hw.spv", "old/app-2.linked.spv"),
        ("compiled/fir.hw.spv", "new/app-1.linked.spv"),
        ("compiled/average.hw.spv", "new/app-2.linked.spv"),
    ]);
    assert_eq!(scratch.run(&["diff", "old", "new"]).exits(0).stderr, "");
}

#[test]
fn a_directory_that_cannot_be_compared_whole_is_a_failure() {
    let scratch = Scratch::with(&[("compiled/fir.hw.spv", "old/a.spv"), ("compiled/fir.cpp", "new/a.cpp")]);
    scratch.run(&["diff", "old", "new"]).fails_with("no file in new holds device code");
    scratch.run(&["diff", "old/a.spv", "old"]).fails_with("old is a directory");
    scratch.run(&["diff", "old", "old", "-o", "old/a.spv"]).fails_with("would overwrite an input");
    scratch.write("new/a.spv", &read("compiled/fir.hw.spv")[..1001]);
    assert!(scratch.run(&["diff", "old", "new"]).fails_with("new/a.spv").stdout.is_empty());
}

/// What `--all` adds between two modules, as each change's name and keys.
fn beyond_annotations(old: &[u8], new: &[u8], flags: &[&str]) -> Vec<Value> {
    let scratch = Scratch::with(&[]);
    scratch.write("old.spv", old);
    scratch.write("new.spv", new);
    let json =
        scratch.run(&[&["diff", "old.spv", "new.spv", "--all", "--format", "json"], flags].concat()).json();
    let added = json["changes"].as_array().unwrap().iter().filter(|change| !change["aspect"].is_null());
    added.map(|change| json!([change["name"], change["keys"]])).collect()
}

#[test]
fn all_compares_each_kernels_verdicts_for_the_family() {
    let module = read("rules/predicted.hw.spv");
    let pumped = binary(&module).set(&[Rule::variable("crowded").with("{pump:2}")], None).unwrap().to_vec();
    let cured = json!(["crowded", [{"key": "verdict", "old": "arbitrated", "new": "stall-free"}]]);
    assert_eq!(beyond_annotations(&module, &pumped, &[]), [cured.clone(), cured]);
    assert!(beyond_annotations(&module, &pumped, &["--family", "arria10"]).is_empty());
}

#[test]
fn only_all_sees_an_array_without_attributes_grow() {
    let old = read("patch/by_hand.hw.spv");
    let mut grown = Raw::parse(&old);
    let lengths: Vec<_> = grown.each(Op::TypeArray).map(|operands| operands[2]).collect();
    for (opcode, operands) in &mut grown.instructions {
        if *opcode == Op::Constant as u32 && lengths.contains(&operands[1]) && operands[2] == 16 {
            operands[2] = 18;
        }
    }
    assert!(changes(&old, &grown.bytes()).is_empty());
    let found = beyond_annotations(&old, &grown.bytes(), &[]);
    let is_it = |change: &&Value| {
        change[0] == "per_stage" && change[1][0] == json!({"key": "shape", "old": "4,16", "new": "4,18"})
    };
    assert_eq!(found.iter().filter(is_it).count(), 1, "{found:?}");
}

#[test]
fn all_finds_the_two_forms_equal_too() {
    // The compiler loses values or kernel attributes in one form of these.
    let lossy = ["compiled/quirks", "controls/kernels_after"];
    for design in designs().into_iter().filter(|design| !lossy.contains(&design.as_str())) {
        let (emu, hw) = (read(&format!("{design}.emu.spv")), read(&format!("{design}.hw.spv")));
        assert_eq!(beyond_annotations(&emu, &hw, &[]), [Value::Null; 0], "{design}");
    }
}

#[test]
fn two_compiles_differ_in_the_controls_that_set_changes() {
    for (design, form) in [("loops", "emu"), ("loops", "hw"), ("kernels", "emu"), ("kernels", "hw")] {
        let [before, after] =
            ["before", "after"].map(|when| read(&format!("controls/{design}_{when}.{form}.spv")));
        let rules = Rule::from_toml(&read(&format!("controls/{design}.toml"))).unwrap();
        let edit = binary(&before).set(&rules, None).unwrap();
        let controls = |diff: &Diff| {
            let changes = diff.iter().filter(|change| change.aspect() == Aspect::Controls);
            let mut lines: Vec<_> =
                changes.map(|it| format!("{:?} {:?} {:?}", it.name(), it.location(), it.keys())).collect();
            lines.sort();
            lines
        };
        assert!(controls(edit.changes()).len() > 2);
        assert_eq!(controls(&between(&before, &after)), controls(edit.changes()));
        let edited = edit.to_vec();
        assert!(between(&edited, &after).is_empty());
    }
}

#[test]
fn controls_differ_without_being_asked_for() {
    for design in ["loops", "kernels"] {
        let [before, after] = ["before", "after"].map(|when| format!("controls/{design}_{when}.hw.spv"));
        let json = run(&["diff", &before, &after, "--format", "json"]).exits(1).json();
        assert!(json["changes"].as_array().unwrap().iter().all(|change| change["aspect"] == "controls"));
    }
}

#[test]
fn an_fpga_mem_is_paired_by_its_variable_though_its_type_has_another_name() {
    let [before, after] =
        ["before", "after"].map(|when| read(&format!("retune/properties_{when}_hardware.spv")));
    assert_eq!(summary(&before, &after), ["changed table"]);
    assert_eq!(changes(&before, &after)[0]["keys"], json!([{"key": "numbanks", "old": "4", "new": "2"}]));
}

#[test]
fn a_work_group_memory_is_paired_whatever_its_number() {
    let module = read("report/work_group.hw.spv");
    let old = binary(&module).set(&[Rule::variable("shared").with("{numbanks:2}")], None).unwrap().to_vec();
    let mut renumbered = Raw::parse(&old);
    renumbered.header[3] += 1;
    let is_it = |operands: &[u32]| raw::text(&operands[1..]).starts_with(b"WGLocalMem");
    let name =
        renumbered.instructions.iter_mut().find(|(op, operands)| *op == Op::Name as u32 && is_it(operands));
    name.unwrap().1.splice(1.., raw::string("WGLocalMem.10"));
    assert_eq!(changes(&old, &renumbered.bytes()), [Value::Null; 0]);
    assert_eq!(beyond_annotations(&old, &renumbered.bytes(), &[]), [Value::Null; 0]);
}

#[test]
fn a_control_differs_in_a_loop_that_a_goto_leads_into() {
    let unrolled = |factor| {
        let mut raw = Raw::kernel();
        raw.header[3] = 10;
        raw.push(Op::TypeVoid, &[1]).push(Op::TypeFunction, &[2, 1]).push(Op::TypeBool, &[3]);
        raw.push(Op::Undef, &[3, 4]).push(Op::Function, &[1, 5, 0, 2]);
        raw.push(Op::Label, &[6]).push(Op::BranchConditional, &[4, 7, 8]);
        raw.push(Op::Label, &[7]).push(Op::LoopControlINTEL, &[0x100, factor]).push(Op::Branch, &[8]);
        raw.push(Op::Label, &[8]).push(Op::Branch, &[7]).push(Op::FunctionEnd, &[]);
        raw.bytes()
    };
    assert_eq!(
        changes(&unrolled(2), &unrolled(4))[0]["keys"],
        json!([{"key": "unroll", "old": "2", "new": "4"}])
    );
}

#[test]
fn the_decoration_of_a_property_differs() {
    let with = |is_in_register_map| {
        let mut raw = Raw::kernel();
        raw.header[3] = 10;
        raw.push(Op::Decorate, &[3, 6191, is_in_register_map]).push(Op::TypeInt, &[1, 32, 0]);
        raw.push(Op::TypePointer, &[2, 5, 1]).push(Op::Variable, &[2, 3, 5]).bytes()
    };
    let keys = json!([{"key": "ImplementInRegisterMap", "old": "1", "new": "0"}]);
    assert_eq!(changes(&with(1), &with(0))[0]["keys"], keys);
}
