//! Modules as other producers write them: newer compilers and linkers, and the emulator's form of `fpga_mem`.

use crate::support::raw::{self, Raw, USER_SEMANTIC};
use crate::support::{Scratch, apply, binary, read, run, strings_of, text_listing};
use serde_json::Value;
use spirv::{Capability, Decoration, Op};
use spirv_annotate::{Form, LowerOptions, Module, TargetKind};

const MEMORY_ATTRIBUTES: u32 = Capability::FPGAMemoryAttributesALTERA as u32;

/// The fixture after the command, which gets its path as the first argument.
fn edited(fixture: &str, command: &str, arguments: &[&str]) -> Vec<u8> {
    let scratch = Scratch::with(&[(fixture, "in.spv")]);
    scratch.run(&[&[command, "in.spv", "-o", "out.spv"], arguments].concat()).exits(0);
    scratch.read("out.spv")
}

fn converted(module: &[u8], to: Form) -> Vec<u8> {
    binary(module).convert(to).unwrap().to_vec()
}

fn kernels(fixture: &str, arguments: &[&str]) -> Vec<Value> {
    let report = run(&[&["report", fixture, "--format", "json"], arguments].concat()).exits(0).json();
    report["modules"][0]["kernels"].as_array().unwrap().clone()
}

fn memories(fixture: &str) -> Vec<Value> {
    kernels(fixture, &[]).iter().flat_map(|kernel| kernel["memories"].as_array().unwrap().clone()).collect()
}

mod wrappers {
    use super::*;

    const DESIGNS: [&str; 4] =
        ["producers/wrappers", "producers/wrappers_nodebug", "producers/wrappers_opt", "compiled/properties"];

    fn forms(design: &str) -> [String; 2] {
        ["emu", "hw"].map(|form| format!("{design}.{form}.spv"))
    }

    #[test]
    fn both_forms_are_judged_alike() {
        for [emulator, hardware] in DESIGNS.map(forms) {
            let judged = |fixture: &str| -> Vec<_> {
                let fields = ["name", "annotations", "system", "estimate"];
                memories(fixture).iter().map(|memory| fields.map(|field| memory[field].clone())).collect()
            };
            assert!(judged(&hardware).len() > 3 && judged(&hardware)[0].iter().all(|it| !it.is_null()));
            assert_eq!(judged(&emulator), judged(&hardware), "{emulator}");
            assert_eq!(run(&["diff", &emulator, &hardware]).exits(0).text(), "");
        }
    }

    #[test]
    fn the_gate_fails_a_wrapper_that_stalls() {
        let gate = ["check", "producers/wrappers.emu.spv", "--select", "arbitrated-memory"];
        assert!(run(&gate).exits(1).text().contains("`rows`"));
    }

    #[test]
    fn the_native_form_gets_what_the_compiler_gives_hardware() {
        for [emulator, hardware] in DESIGNS.map(forms) {
            let decorations = |module: &[u8]| {
                let mut all: Vec<_> =
                    Raw::parse(module).annotations().into_iter().map(<[u32]>::to_vec).collect();
                all.sort();
                all
            };
            let native = converted(&read(&emulator), Form::Native);
            assert_eq!(decorations(&native), decorations(&read(&hardware)), "{emulator}");
            assert_eq!(converted(&native, Form::Native), native);
        }
    }

    #[test]
    fn a_listing_holds_only_what_is_stored() {
        let module = read("producers/wrappers.emu.spv");
        assert_eq!(strings_of(&module, "rows"), [""; 0]);
        assert_eq!(apply(&module, &text_listing(&module)).unwrap(), module);
        assert_eq!(binary(&module).strip().unwrap().to_vec(), module);
        assert_eq!(converted(&module, Form::Strings), module);
    }

    #[test]
    fn an_edit_keeps_the_other_properties() {
        let module = edited("producers/wrappers.emu.spv", "set", &["--variable", "four", "{numbanks:2}"]);
        assert_eq!(
            strings_of(&module, "four"),
            ["{memory:DEFAULT}{numbanks:2}{stride_size:2}{true_dual_port}"]
        );
        assert_eq!(Raw::parse(&module).annotations().len(), 1);
    }

    #[test]
    fn stripped_code_for_hardware_has_no_properties() {
        let scratch = Scratch::with(&[("producers/wrappers.hw.spv", "m.spv")]);
        scratch.run(&["strip", "m.spv", "--in-place"]).exits(0);
        assert!(!scratch.run(&["report", "m.spv"]).exits(0).text().contains("numbanks"));
    }

    #[test]
    fn properties_that_nothing_names_are_refused_and_get_no_verdict() {
        let fixture = "producers/wrappers_stripped.emu.spv";
        let scratch = Scratch::with(&[(fixture, "m.spv")]);
        scratch
            .run(&["convert", "m.spv", "--to", "native", "--in-place"])
            .fails_with("`rows`: the properties");
        scratch
            .run(&["set", "m.spv", "--variable", "rows", "{pump:2}", "--in-place"])
            .fails_with("the properties");
        assert_eq!(scratch.read("m.spv"), read(fixture));
        let rows = memories(fixture).into_iter().find(|memory| memory["name"] == "rows").unwrap();
        assert_eq!(rows["system"]["verdict"], "unknown");
    }
}

/// The link has given `Plain` and both `fpga_mem` one struct type, and `Lane` and `Ring` another.
mod classes_of_one_layout {
    use super::*;

    const FIXTURE: &str = "producers/layouts_linked.spv";

    #[test]
    fn each_has_its_own_attributes() {
        let mut found: Vec<_> =
            memories(FIXTURE).iter().map(|it| format!("{} {}", it["name"], it["annotations"])).collect();
        found.sort();
        let expected = [
            r#""Lane::slots" ["{memory:DEFAULT}{sizeinfo:4,32}{numbanks:2}"]"#,
            r#""Ring::items" ["{memory:MLAB}{sizeinfo:4,32}"]"#,
            r#""eight" ["{memory:DEFAULT}{sizeinfo:4,64}{numbanks:8}"]"#,
            r#""four" ["{memory:DEFAULT}{sizeinfo:4,64}{numbanks:4}"]"#,
            r#""plain" []"#,
        ];
        assert_eq!(found, expected);
    }

    #[test]
    fn those_that_cannot_be_told_apart_are_neither_judged_nor_edited() {
        let fixture = "producers/layouts_opt_linked.spv";
        let verdicts: Vec<_> = memories(fixture).iter().map(|it| it["system"]["verdict"].clone()).collect();
        assert_eq!(verdicts, ["unknown"]);
        run(&["set", fixture, "--variable", "slots", "{pump:2}", "--dry-run"]).fails_with("shared-type");
    }

    #[test]
    fn an_edit_of_one_leaves_the_others() {
        let module = edited(FIXTURE, "set", &["--variable", "Ring::items", "{pump:2}"]);
        assert_eq!(strings_of(&module, "Ring::items"), ["{memory:MLAB}{sizeinfo:4,32}{pump:2}"; 2]);
        assert_eq!(strings_of(&module, "Lane::slots"), ["{memory:DEFAULT}{sizeinfo:4,32}{numbanks:2}"; 2]);
        let module = edited(FIXTURE, "set", &["--variable", "eight", "{numbanks:2}"]);
        assert_eq!(strings_of(&module, "eight"), ["{memory:DEFAULT}{numbanks:2}"]);
        assert_eq!(strings_of(&module, "four"), [""; 0]);
    }
}

#[test]
fn a_shaders_new_text_is_written_as_its_compiler_does() {
    let original = read("producers/semantics.spv");
    let semantics = |module: &[u8]| {
        let raw = Raw::parse(module);
        assert_eq!(raw.annotations(), [[0; 0]; 0]);
        let mut texts: Vec<_> = raw.each(Op::DecorateString).map(<[u32]>::to_vec).collect();
        texts.sort();
        (texts, raw.extensions())
    };
    let bare = binary(&original).strip().unwrap().to_vec();
    assert_eq!(semantics(&apply(&bare, &text_listing(&original)).unwrap()), semantics(&original));
    let (texts, _) = semantics(&edited("producers/semantics.spv", "set", &["--variable", "i.uv", "COLOR1"]));
    assert!(texts.iter().any(|operands| raw::text(&operands[2..]) == b"COLOR1"));
}

#[test]
fn only_the_fpga_extensions_decide_the_vendors_name() {
    let has = |module: &[u8], name: &str| Raw::parse(module).extensions().iter().any(|it| it == name);
    let narrow = edited("producers/narrow_ints.spv", "set", &["--variable", "buf", "{numbanks:4}"]);
    assert!(has(&narrow, "SPV_ALTERA_arbitrary_precision_integers"));
    assert!(has(&narrow, "SPV_INTEL_fpga_memory_attributes"));

    let mixed = read("producers/two_spellings.spv");
    let back = converted(&converted(&mixed, Form::Strings), Form::Native);
    assert_eq!(Raw::parse(&back).extensions(), Raw::parse(&mixed).extensions());
    let located =
        edited("producers/two_spellings.spv", "set", &["--variable", "src", "{sycl-buffer-location:1}"]);
    assert!(has(&located, "SPV_INTEL_fpga_buffer_location"));
}

#[test]
fn the_native_form_declares_what_llvm_leaves_out() {
    let scratch = Scratch::with(&[("producers/undeclared.spv", "m.spv")]);
    assert!(scratch.run(&["check", "m.spv"]).exits(1).text().contains("missing-capability"));
    scratch.run(&["convert", "m.spv", "--to", "native", "--in-place"]).exits(0);
    let raw = Raw::parse(&scratch.read("m.spv"));
    assert!(raw.capabilities().contains(&MEMORY_ATTRIBUTES));
    assert_eq!(raw.extensions(), ["SPV_INTEL_fpga_memory_attributes"]);
    scratch.run(&["check", "m.spv"]).exits(0);
}

mod variants {
    use super::*;

    const FIXTURE: &str = "producers/variants.spv";

    fn declares_for_all(module: &[u8]) -> (bool, bool) {
        let raw = Raw::parse(module);
        let has_extension = raw.extensions().iter().any(|name| name.ends_with("fpga_memory_attributes"));
        (raw.capabilities().contains(&MEMORY_ATTRIBUTES), has_extension)
    }

    #[test]
    fn a_conditional_entry_point_is_a_kernel() {
        let names: Vec<_> = kernels(FIXTURE, &[]).iter().map(|kernel| kernel["name"].clone()).collect();
        assert_eq!(names, ["plain", "filter"]);
        let module = edited(FIXTURE, "set", &["--kernel", "filter", "--variable", "taps", "{numbanks:2}"]);
        assert!(strings_of(&module, "taps")[0].ends_with("{numbanks:2}"));
        let module = edited(FIXTURE, "set", &["--kernel", "filter", "{num_simd_work_items:1}"]);
        assert_eq!(Raw::parse(&module).each(Op::ExecutionMode).count(), 1);
    }

    #[test]
    fn a_conditional_declaration_serves_its_own_variant_and_no_other() {
        run(&["check", FIXTURE]).exits(0);
        let own = edited(FIXTURE, "set", &["--variable", "taps", "{max_replicates:2}"]);
        assert_eq!(declares_for_all(&own), (false, false));
        let other = edited(FIXTURE, "set", &["--variable", "line", "{max_replicates:2}"]);
        assert_eq!(declares_for_all(&other), (true, true));
    }

    #[test]
    fn a_declaration_that_two_variants_share_serves_both() {
        let mut raw = Raw::parse(&read(FIXTURE));
        let named = |name: &[u8]| raw.each(Op::Name).find(|it| raw::text(&it[1..]) == name).unwrap()[0];
        let (first, second, either) = (named(b"fa.spv"), named(b"fb.spv"), raw.header[3]);
        let boolean = raw.each(Op::TypeBool).next().unwrap()[0];
        raw.header[3] += 1;
        for (opcode, operands) in &mut raw.instructions {
            if [Op::ConditionalCapabilityINTEL as u32, Op::ConditionalExtensionINTEL as u32].contains(opcode)
            {
                operands[0] = either;
            }
        }
        let code = raw.instructions.iter().position(|(opcode, _)| *opcode == Op::Function as u32).unwrap();
        let operands = vec![boolean, either, Op::LogicalOr as u32, first, second];
        raw.instructions.insert(code, (Op::SpecConstantOp as u32, operands));
        let scratch = Scratch::with(&[]);
        scratch.write("m.spv", raw.bytes());
        scratch.run(&["set", "m.spv", "--variable", "line", "{pump:2}", "--in-place"]).exits(0);
        assert_eq!(declares_for_all(&scratch.read("m.spv")), (false, false));
    }
}

/// A kernel `run` that has an int 1 of 32 bits and the given declarations, and a body of the given code.
fn kernel(annotate: impl Fn(&mut Raw), declare: impl Fn(&mut Raw), code: impl Fn(&mut Raw)) -> Vec<u8> {
    let mut raw = Raw::kernel();
    raw.push_text(Op::EntryPoint, &[6, 100], "run");
    annotate(&mut raw);
    raw.push(Op::TypeInt, &[1, 32, 0]).push(Op::TypeVoid, &[2]).push(Op::TypeFunction, &[3, 2]);
    declare(&mut raw);
    raw.push(Op::Function, &[2, 100, 0, 3]).push(Op::Label, &[101]);
    code(&mut raw);
    raw.push(Op::Return, &[]).push(Op::FunctionEnd, &[]);
    raw.bytes()
}

#[test]
fn a_struct_goes_on_in_its_continuations() {
    let module = kernel(
        |raw| {
            raw.push_text(Op::Name, &[20], "whole").push_text(Op::Name, &[21], "late");
            raw.push_text(Op::Decorate, &[20, Decoration::MemoryALTERA as u32], "DEFAULT");
            raw.push_text(Op::Decorate, &[21, Decoration::MemoryALTERA as u32], "MLAB");
        },
        |raw| {
            raw.push(Op::Constant, &[1, 4, 8]).push(Op::Constant, &[1, 5, 65538]);
            raw.push(Op::TypeArray, &[6, 1, 4]).push(Op::TypeStruct, &[&[7][..], &[1; 65533]].concat());
            raw.push(Op::TypeStructContinuedINTEL, &[1; 3]).push(Op::TypeStructContinuedINTEL, &[1, 1, 6]);
            raw.push(Op::TypePointer, &[8, 7, 7]).push(Op::TypePointer, &[9, 7, 6]);
        },
        |raw| _ = raw.push(Op::Variable, &[8, 20, 7]).push(Op::AccessChain, &[9, 21, 20, 5]),
    );
    // 65,538 ints, and 8 more in the array.
    assert_eq!(strings_of(&module, "whole"), ["{memory:DEFAULT}{sizeinfo:262184}"]);
    assert_eq!(strings_of(&module, "late"), ["{memory:MLAB}{sizeinfo:4,8}"]);
    let listing = Module::parse("test", &module).unwrap().lower(LowerOptions::default());
    assert_eq!(listing.entries()[1].kind(), TargetKind::Member);
}

#[test]
fn newer_opcodes_end_a_block_or_pass_a_pointer_on() {
    const ABORT: u32 = 5121;
    const FREEZE: u32 = 5159;
    let module = kernel(
        |raw| {
            raw.push_text(Op::String, &[4], "a.cl").push_text(Op::Name, &[20], "buf");
            raw.push_text(Op::Decorate, &[21, USER_SEMANTIC], "frozen");
            raw.push_text(Op::Decorate, &[22, USER_SEMANTIC], "before");
            raw.push_text(Op::Decorate, &[23, USER_SEMANTIC], "after");
        },
        |raw| _ = raw.push(Op::TypePointer, &[5, 7, 1]),
        |raw| {
            raw.push(Op::Variable, &[5, 20, 7]).push(Op::Line, &[4, 12, 0]);
            raw.instructions.push((FREEZE, vec![5, 21, 20]));
            raw.push(Op::Load, &[1, 22, 21]);
            raw.instructions.push((ABORT, vec![1, 22]));
            raw.push(Op::Label, &[102]).push(Op::Load, &[1, 23, 20]);
        },
    );
    let listing = Module::parse("test", &module).unwrap().lower(LowerOptions::default());
    let [frozen, before, after] = listing.entries() else { panic!() };
    assert_eq!((frozen.kind(), frozen.name()), (TargetKind::Variable, Some("buf")));
    // An OpLine holds to the end of its block.
    assert_eq!((before.location().map(|at| at.line()), after.location()), (Some(12), None));
}

#[test]
fn members_without_names_go_by_their_struct_and_index() {
    let module = read("producers/members.spv");
    assert_eq!(strings_of(&module, "Tile.1"), ["gain: 3, 7"; 2]);
    assert!(text_listing(&module).contains("members of Tile\n"));
    let module = edited("producers/members.spv", "set", &["--variable", "Tile.0", "{numbanks:4}"]);
    assert_eq!(strings_of(&module, "Tile.0"), ["{memory:MLAB}{sizeinfo:4,8}{numbanks:4}"; 2]);
}

#[test]
fn a_decoration_by_number_is_never_stored_as_text() {
    let scratch = Scratch::with(&[("producers/numbered.spv", "m.spv")]);
    for (variable, text) in [("level", "{6191:0}"), ("in", "{6442:\"0,2\"}")] {
        let arguments = ["set", "m.spv", "--form", "native", "--variable", variable, text, "--in-place"];
        scratch.run(&arguments).exits(2);
    }
    assert_eq!(scratch.read("m.spv"), read("producers/numbered.spv"));
}

#[test]
fn builds_that_differ_in_a_property_differ() {
    let scratch = Scratch::with(&[("producers/numbered.spv", "old.spv")]);
    for (decoration, name) in [
        (Decoration::ImplementInRegisterMapALTERA, "ImplementInRegisterMap"),
        (Decoration::CacheControlLoadINTEL, "CacheControlLoad"),
    ] {
        let mut raw = Raw::parse(&scratch.read("old.spv"));
        let is_it = |it: &&mut (u32, Vec<u32>)| it.0 == Op::Decorate as u32 && it.1[1] == decoration as u32;
        *raw.instructions.iter_mut().find(is_it).unwrap().1.last_mut().unwrap() = 0;
        scratch.write("new.spv", raw.bytes());
        assert!(scratch.run(&["diff", "--all", "old.spv", "new.spv"]).exits(1).text().contains(name));
    }
}

#[test]
fn a_kernels_name_need_not_be_ascii() {
    let found = kernels("producers/kernel_names_hardware.spv", &["--kernel", "Größe"]);
    assert_eq!(found[0]["name"], "run(int*)::Größe");
}

#[test]
fn a_load_store_unit_is_at_its_use_in_either_namespace() {
    let module = read("producers/vendor_names_hardware.spv");
    let listing = Module::parse("test", &module).unwrap().lower(LowerOptions::default());
    assert!(listing.entries().iter().map(|entry| entry.location().unwrap().line()).eq([28, 29]));
}

#[test]
fn a_local_accessor_has_the_name_and_line_of_its_member() {
    let memories = memories("producers/accessors_hardware.spv");
    let mut found: Vec<_> = memories
        .iter()
        .map(|it| (it["name"].as_str().unwrap(), it["location"]["line"].as_u64().unwrap()))
        .collect();
    found.sort();
    assert_eq!(found, [("nested", 5), ("tile", 10), ("tile1", 11)]);
}
