//! An edit is whole, or refused with nothing written and a message that says what to type.

use crate::support::laws::difference;
use crate::support::raw::Raw;
use crate::support::{Scratch, binary, listing, lowering, read, strings_of, text_listing};
use bstr::ByteSlice;
use serde_json::{Value, json};
use spirv::{Capability, Decoration, Op};
use spirv_annotate::{
    Binary, EditOptions, ErrorKind, Form, Format, Listing, LowerOptions, Module, Result, Rule,
};

const AVERAGE: &str = "compiled/average.hw.spv";
const PLAIN: &str = "whole/plain_hardware.spv";

fn set(module: &[u8], rules: &[Rule]) -> Result<Vec<u8>> {
    Ok(binary(module).set(rules, None)?.to_vec())
}

fn apply(module: &[u8], listing: &str) -> Result<Vec<u8>> {
    Ok(binary(module).apply(listing.as_bytes(), None)?.to_vec())
}

#[track_caller]
fn assert_fails(outcome: Result<Vec<u8>>, words: &[&str]) {
    let Err(error) = outcome else { panic!("taken, instead of {words:?}") };
    assert!(words.iter().all(|word| error.to_string().contains(word)), "{words:?}: {error}");
}

/// The rule is refused under `code` with `advice`, and taken with a warning once that code is allowed.
#[track_caller]
fn assert_waivable(module: &[u8], rule: Rule, code: &str, advice: &str) {
    let rules = [rule];
    assert_fails(set(module, &rules), &[&format!("--allow {code}"), advice]);
    let mut options = EditOptions::default();
    options.allow.push(code.to_owned());
    assert!(binary(module).set(&rules, options).unwrap().warnings().concat().contains(code));
}

fn json_listing(module: &[u8]) -> Value {
    serde_json::from_str(&listing(module, LowerOptions::default(), Format::Json)).unwrap()
}

/// The line and controls of each loop that has any.
fn tuned_loops(module: &[u8]) -> Vec<String> {
    let controls = Module::parse("test", module).unwrap().controls();
    let tuned = controls
        .loops()
        .iter()
        .filter(|it| it.controls() != Some("") && !it.controls().unwrap().contains("ivdep"));
    tuned.map(|it| format!("{} {}", it.location().unwrap(), it.controls().unwrap())).collect()
}

#[test]
fn what_was_clearly_meant_is_done() {
    let module = read(AVERAGE);
    for (typed, expected) in [
        ("doublepump", "{pump:2}"),
        ("[[altera::numbanks(4)]]", "{pump:1}{numbanks:4}"),
        ("altera::numbanks(4), doublepump", "{pump:2}{numbanks:4}"),
        (
            "[[intel::numbanks(2)]]\r\n[[intelfpga::simple_dual_port]]\n",
            "{pump:1}{numbanks:2}{simple_dual_port:1}",
        ),
    ] {
        let edited = set(&module, &[Rule::variable("unused").with(typed)]).unwrap();
        assert_eq!(strings_of(&edited, "unused"), [format!("{{memory:DEFAULT}}{{sizeinfo:4,8}}{expected}")]);
    }
    let without =
        |name, typed| strings_of(&set(&module, &[Rule::variable(name).without(typed)]).unwrap(), name);
    assert_eq!(without("recent", "doublepump"), [""; 0]);
    assert_eq!(without("recent", "singlepump"), strings_of(&module, "recent"));
    assert_eq!(without("ring", "fpga_memory"), ["{memory:DEFAULT}{sizeinfo:4,16}{numbanks:4}"]);
}

#[test]
fn what_only_looks_like_an_attribute_is_refused() {
    let module = read(AVERAGE);
    for (typed, code, advice) in [
        ("numbanks=8", "attribute-as-text", "`{numbanks:8}`"),
        ("NumBanks 8", "attribute-as-text", "`{numbanks:8}`"),
        ("numbanks(kBanks)", "attribute-as-text", "`{numbanks:VALUE}`"),
        ("'{pump:2}'", "attribute-as-text", "`{pump:2}`"),
        ("{numbanks=8}", "attribute-as-text", "`{numbanks:8}`"),
        ("{numbanks:8},{pump:2}", "attribute-as-text", "nothing between"),
        ("{owner:dsp};{pump:2}", "attribute-as-text", "`{pump:2}`"),
        ("bank_bits:2", "attribute-as-text", "`{bank_bits:2}`"),
        ("memory=MLAB", "attribute-as-text", "`{memory:MLAB}`"),
        ("double_pump", "attribute-as-text", "`{pump:2}`"),
        ("register", "attribute-as-text", "`{register:1}`"),
        ("[[intel::numbanks(8)]] int ring[16];", "attribute-as-text", "`{numbanks:8}`"),
        ("sycl::ext::intel::experimental::num_banks<8>", "attribute-as-text", "`{numbanks:8}`"),
        ("ext::altera::experimental::max_replicates<2>", "attribute-as-text", "`{max_replicates:2}`"),
        ("{numbank:8}", "misspelt-key", "`{numbanks:8}`"),
        ("{banks:8}", "misspelt-key", "`{numbanks:8}`"),
        ("{cache-size:8}", "ineffective-attribute", "load-store unit"),
        ("{unroll:4}", "misplaced-control", "set --loop"),
        ("#pragma unroll", "misplaced-control", "set --loop"),
    ] {
        assert_waivable(&module, Rule::variable("ring").with(typed), code, advice);
    }
    for (typed, code) in
        [("numbank", "misspelt-key"), ("pump,numbanks", "misspelt-key"), ("unroll", "misplaced-control")]
    {
        assert_waivable(&module, Rule::variable("ring").without(typed), code, "nothing would be removed");
    }
    for kind in ["MLAB", "mlab"] {
        assert_waivable(&module, Rule::variable("ring").without(kind), "misspelt-key", "`{memory:MLAB}`");
    }
    for (typed, advice) in
        [("[[intel::banks(8)]]", "`intel::numbanks`"), ("intel::true_dual_port", "{true_dual_port")]
    {
        assert_fails(set(&module, &[Rule::variable("ring").with(typed)]), &["there is no attribute", advice]);
    }
}

#[test]
fn free_text_stays_easy_to_add_and_to_remove() {
    let module = read(AVERAGE);
    let plain = [
        "memory hog",
        "memory: scratch",
        "merge",
        "unit=mV",
        "see {pump:1} here",
        "{owner:dsp}",
        "numbanks is Ann's",
    ];
    let marked =
        ["numbanks=8", "doublepump", "{numbank:8}"].map(|text| (format!("annotate(\"{text}\")"), text));
    for (typed, text) in plain.map(|text| (text.to_owned(), text)).into_iter().chain(marked) {
        for (rule, name) in [(Rule::variable("last"), "last"), (Rule::function("mean"), "mean(int const*)")] {
            let edit = binary(&module).set(&[rule.clone().with(&typed)], None).unwrap();
            assert!(strings_of(&edit.to_vec(), name).iter().any(|own| own == text), "{typed}");
            assert_eq!(edit.warnings(), [""; 0]);
            for unwanted in [&typed, text] {
                assert_eq!(
                    set(&edit.to_vec(), &[rule.clone().without(unwanted)]).unwrap(),
                    module,
                    "{unwanted}"
                );
            }
        }
    }
}

#[test]
fn an_attribute_that_would_do_nothing_where_it_lands_is_refused() {
    let module = read(AVERAGE);
    for typed in ["{numbanks:8}", "[[intel::numbanks(8)]]"] {
        assert_waivable(&module, Rule::function("mean").with(typed), "attribute-on-function", "--variable");
    }
    let parameter = Rule::variable("ring").inside("mean").with("{numbanks:8}");
    assert_waivable(&module, parameter, "ineffective-attribute", "the array that is passed");
    assert_fails(
        set(&module, &[Rule::loop_at("average.cpp:24").with("{unroll:4}{numbanks:8}")]),
        &["--variable"],
    );
    assert_fails(set(&module, &[Rule::kernel_named("Smooth").with("{numbanks:8}")]), &["--variable"]);
}

#[test]
fn a_member_is_edited_on_all_its_accesses_or_on_none() {
    let module = read("compiled/line_buffer.hw.spv");
    let column = Rule::variable("Lines::column").with("{pump:2}");
    assert_eq!(set(&module, &[column.clone().inside("push")]).unwrap(), set(&module, &[column]).unwrap());

    let paths = read("retune/paths_plain.hw.spv");
    assert_waivable(
        &paths,
        Rule::variable("Middle::first").with("{numbanks:2}"),
        "partial-member",
        "in the source",
    );
    assert_eq!(
        set(&paths, &[Rule::variable("*").without("pump")]).unwrap(),
        paths,
        "no change misses nothing"
    );
    let optimised = read("compiled/line_buffer_nameless.spv");
    let rows = set(&optimised, &[Rule::variable("Lines.0").with("{max_replicates:3}")]).unwrap();
    let banked = |module: &[u8], key| {
        lowering(module).iter().filter(|(_, strings)| strings[0].contains_str(key)).count()
    };
    assert_eq!(
        banked(&rows, "{max_replicates:3}"),
        banked(&optimised, "{numbanks:2}"),
        "only `rows` has banks"
    );
    let count = Rule::variable("Totals::count").without("register").with("{pump:2}");
    assert_waivable(
        &read("compiled/average_opt.hw.spv"),
        count,
        "partial-member",
        "-fno-sycl-early-optimizations",
    );
}

#[test]
fn an_edit_of_a_copy_that_does_not_run_is_refused() {
    for form in ["emu", "hw"] {
        let module = read(&format!("compiled/average_opt.{form}.spv"));
        let ring = Rule::variable("ring").with("{pump:2}");
        let first_loop = Rule::loop_at("average_opt.cpp:13").with("{unroll:2}");
        for rule in [
            Rule::function("mean").with("@critical_path()"),
            ring.clone().inside("operator()"),
            first_loop.clone().inside("mean"),
        ] {
            assert_waivable(&module, rule, "unreached-code", "-fno-sycl-early-optimizations");
        }
        let edited = set(&module, &[ring.inside("smooth"), first_loop]).unwrap();
        assert!(strings_of(&edited, "ring").iter().all(|string| string.contains("{pump:2}")));
        assert_eq!(tuned_loops(&edited), ["average_opt.cpp:13 {unroll:2}"; 3]);
    }
    let mut uncalled = Raw::parse(&read(AVERAGE));
    for call in uncalled.instructions.iter_mut().filter(|(opcode, _)| *opcode == Op::FunctionCall as u32) {
        *call = (Op::Undef as u32, call.1[..2].to_vec());
    }
    assert_waivable(
        &uncalled.bytes(),
        Rule::function("mean").with("hot"),
        "unreached-code",
        "no kernel calls",
    );
}

#[test]
fn memories_of_one_type_are_edited_together_or_not_at_all() {
    let module = read("retune/properties_before_hardware.spv");
    let banks = |name, count| Rule::variable(name).with(&format!("{{numbanks:{count}}}"));
    assert_waivable(&module, banks("left", 2), "shared-type", "`left, right`");
    assert_fails(set(&module, &[banks("left", 2), banks("right", 4)]), &["shared-type"]);
    let together = set(&module, &[banks("left, right", 2)]).unwrap();
    assert!(strings_of(&together, "left, right").iter().all(|string| string.contains("{numbanks:2}")));
    assert_eq!(set(&module, &[banks("left", 2), banks("right", 2)]).unwrap(), together);
    let bare = set(&module, &[Rule::variable("left, right").without("numbanks")]).unwrap();
    assert!(strings_of(&bare, "left, right")[0].starts_with("{memory:DEFAULT}"));
    assert_fails(set(&module, &[banks("left, rihgt", 2)]), &["together, as `left, right`"]);
}

#[test]
fn a_sizeinfo_is_never_guessed() {
    let module = read("retune/before.hw.spv");
    let mut undebugged = Raw::parse(&module);
    let imports =
        undebugged.instructions.iter_mut().filter(|(opcode, _)| *opcode == Op::ExtInstImport as u32);
    imports.for_each(|(_, operands)| operands[1] = 0);
    let (undebugged, impulse) = (undebugged.bytes(), Rule::variable("kImpulse"));
    assert_waivable(&undebugged, impulse.clone().with("{memory:MLAB}"), "unknown-sizeinfo", "{sizeinfo:");
    for (module, texts) in [
        (&module, &["{memory:MLAB}"][..]),
        (&undebugged, &["{memory:MLAB}{sizeinfo:4,64}"]),
        (&undebugged, &["{memory:MLAB}", "{sizeinfo:4,64}"]),
        (&undebugged, &["{sizeinfo:4,64}", "{memory:MLAB}"]),
    ] {
        let edited =
            set(module, &[texts.iter().fold(impulse.clone(), |rule, text| rule.with(text))]).unwrap();
        assert_eq!(strings_of(&edited, "kImpulse"), ["{memory:MLAB}{sizeinfo:4,64}"], "{texts:?}");
    }
}

#[test]
fn a_first_attribute_takes_the_form_that_its_link_takes() {
    let form = |file: &[u8], name| {
        let edited = set(file, &[Rule::variable(name).with("{numbanks:2}")]).unwrap();
        binary(&edited).modules().find_map(|module| module.unwrap().lower(LowerOptions::default()).form())
    };
    assert_eq!(form(&read("retune/paths_plain.emu.spv"), "Row::in_row"), Some(Form::Strings));
    assert_eq!(form(&read("retune/paths_plain.hw.spv"), "Row::in_row"), Some(Form::Native));
    let object = binary(&read("containers/scale.hw.o")).strip().unwrap().to_vec();
    assert_eq!(form(&object, "gains"), Some(Form::Strings));

    let strings = set(&object, &[Rule::variable("gains").with("{numbanks:2}")]).unwrap();
    let clusters = binary(&strings).set(&[Rule::kernel_named("*").with("use_stall_enable_clusters")], None);
    assert!(!clusters.unwrap().is_unchanged(), "it is still code for hardware");
}

#[test]
fn rules_that_name_counters_equal_a_recompile_and_outlive_it() {
    let (plain, tuned) = (read(PLAIN), read("whole/tuned_hardware.spv"));
    let rules = Rule::from_toml(&read("whole/tuning.toml")).unwrap();
    let edited = set(&plain, &rules).unwrap();
    let stored = |module: &[u8]| {
        let raw = Raw::parse(module);
        let mut decorations: Vec<_> = raw.each(Op::Decorate).map(|operands| operands[1..].to_vec()).collect();
        decorations.sort();
        let masks: Vec<_> = raw.each(Op::LoopMerge).map(|it| (it[2], it.len(), it.last().copied())).collect();
        let modes: Vec<_> = raw.each(Op::ExecutionMode).map(|operands| operands[1..].to_vec()).collect();
        (raw.capabilities(), modes, decorations, masks)
    };
    assert_ne!(stored(&plain), stored(&tuned));
    assert_eq!(stored(&edited), stored(&tuned));
    assert!(difference(&edited, &tuned).is_empty());
    assert_eq!(
        [&edited, &tuned].map(|it| tuned_loops(it)[0].clone()),
        [40, 39].map(|line| format!("design.h:{line} {{unroll:4}}{{initiation_interval:2}}"))
    );
    assert_eq!(set(&tuned, &rules).unwrap(), tuned);

    let undo = [
        Rule::kernel_named("Top").without("pipelined"),
        Rule::kernel_named("Rows").with("[[intel::no_global_work_offset(0)]]"),
    ];
    let controls = Module::parse("test", &set(&tuned, &undo).unwrap()).unwrap().controls();
    assert!(controls.kernels().iter().all(|kernel| kernel.controls().is_empty()));
}

#[test]
fn a_name_that_fits_two_loops_is_refused_with_the_choices() {
    let module = read(PLAIN);
    let unrolled = |rule: Rule| set(&module, &[rule.with("{unroll:8}")]);
    assert_fails(unrolled(Rule::loop_at("sum.h:3")), &["`a/sum.h:3`", "`b/sum.h:3`"]);
    assert_fails(unrolled(Rule::loop_at("design.h:45")), &["`x`", "`y`"]);
    assert_fails(unrolled(Rule::loop_at("i").inside("shift")), &["`i#1/2` at design.h:30", "`i#2/2`"]);
    assert_fails(unrolled(Rule::loop_at("i#1/3").inside("shift")), &["now has 2"]);
    assert_fails(unrolled(Rule::loop_at("cel")), &["did you mean `cell`?"]);
    for (rule, line) in [
        (Rule::loop_at("b/sum.h:3"), "b/sum.h:3"),
        (Rule::loop_at("sum.h:3").inside("a_sum"), "a/sum.h:3"),
        (Rule::loop_at("j"), "design.h:39"),
        (Rule::loop_at("y"), "design.h:45"),
    ] {
        assert_eq!(tuned_loops(&unrolled(rule).unwrap()), [format!("{line} {{unroll:8}}")]);
    }
    let two = archive(&[("a.spv", &read(AVERAGE)), ("b.spv", &read("compiled/average_debug.hw.spv"))]);
    let in_both = set(&two, &[Rule::loop_at("i").inside("mean").with("{unroll:8}")]);
    assert_fails(in_both, &["`average.cpp:13`", "`average_debug.cpp:13`"]);
}

#[test]
fn a_kernel_keeps_taking_the_work_groups_of_its_host() {
    let module = read("controls/kernels_after.hw.spv");
    let sized = |kernel, text| Rule::kernel_named(kernel).with(text);
    assert_waivable(
        &module,
        sized("Simd", "{reqd_work_group_size:2,32}"),
        "work-group-size",
        "in the source",
    );
    let mut in_a_link = EditOptions::default();
    in_a_link.has_host = true;
    for (rule, is_taken) in [
        (sized("Fmax", "{reqd_work_group_size:8}"), false),
        (sized("Bounded", "{max_work_group_size:1,2,4}"), false),
        (sized("Bounded", "{max_work_group_size:1,2,16}"), true),
        (sized("Simd", "{max_work_group_size:1,2,64}"), true),
    ] {
        let rules = [rule];
        assert_eq!(binary(&module).set(&rules, in_a_link.clone()).is_ok(), is_taken, "{rules:?}");
        assert!(set(&module, &rules).is_ok());
    }
}

#[test]
fn a_valid_module_stays_valid() {
    let needed = Capability::KernelAttributesINTEL as u32;
    let kernel = || Rule::kernel_named("*");
    let dimensions = set(&read("whole/work_dim.spv"), &[kernel().without("no_global_work_offset")]).unwrap();
    let bare = set(&dimensions, &[kernel().without("max_global_work_dim")]).unwrap();
    let again = set(&bare, &[kernel().with("{max_global_work_dim:3}")]).unwrap();
    assert_eq!(
        [dimensions, bare, again].map(|it| Raw::parse(&it).capabilities().contains(&needed)),
        [true, false, true]
    );

    let free = read("whole/stall_free.spv");
    assert_eq!(
        Module::parse("test", &free).unwrap().controls().kernels()[0].controls(),
        "{stall_free_clusters}"
    );
    let enabled = Raw::parse(&set(&free, &[kernel().with("{use_stall_enable_clusters}")]).unwrap());
    assert!(
        enabled.each(Op::Decorate).map(|operands| operands[1]).eq([Decoration::StallEnableALTERA as u32])
    );
}

#[test]
fn a_counted_unroll_brings_its_version_and_what_that_asks_of_entry_points() {
    let with = |control| {
        let edited = set(&read("whole/old_loop.spv"), &[Rule::loop_at("%4").with(control)]).unwrap();
        let edited = Raw::parse(&edited);
        (edited.header[1], edited.each(Op::EntryPoint).next().unwrap()[3..].to_vec())
    };
    assert_eq!(with("{unroll}"), (0x0001_0100, vec![]));
    assert_eq!(with("{unroll:4}"), (0x0001_0400, vec![2]));
}

fn archive(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut bytes = b"!<arch>\n".to_vec();
    for (name, member) in members {
        bytes.extend(
            format!("{:<16}{:<12}{:<6}{:<6}{:<8}{:<10}`\n", format!("{name}/"), 0, 0, 0, 644, member.len())
                .bytes(),
        );
        bytes.extend(*member);
    }
    bytes
}

#[test]
fn every_part_of_a_listing_for_this_file_must_fit() {
    let (average, fir) = (read(AVERAGE), read("compiled/fir.hw.spv"));
    let old = archive(&[("a.spv", &average), ("b.spv", &fir)]);
    let modules: Vec<_> = Binary::parse("lib.a", &old).unwrap().modules().map(Result::unwrap).collect();
    let other = read("compiled/line_buffer.hw.spv");
    let other = Module::parse("lib.a.spv", &other).unwrap();
    let parts: Vec<_> = modules.iter().chain([&other]).map(|it| it.lower(LowerOptions::default())).collect();
    let mut text = Vec::new();
    Listing::write(&parts, Format::Text, &mut text).unwrap();
    let text = String::from_utf8(text).unwrap().replace("numbanks:4", "numbanks:8");
    for name in ["lib.a", "../renamed.a"] {
        let applied = |file: &[u8]| {
            Binary::parse(name, file)?.apply(text.as_bytes(), None).map(|it| it.changes().len())
        };
        assert_eq!(applied(&old).unwrap(), 2, "the part for another file is passed by");
        let rebuilt = archive(&[("a.spv", &read("retune/average_longer.hw.spv")), ("b.spv", &fir)]);
        for file in [rebuilt, archive(&[("b.spv", &fir)])] {
            let error = applied(&file).unwrap_err();
            assert!(
                error.kind() == ErrorKind::WrongModule && error.to_string().contains("lib.a(a.spv)"),
                "{error}"
            );
        }
    }
    let sourceless = json!({"format": 1, "modules": [{"targets": []}]});
    assert_fails(apply(&old, &sourceless.to_string()), &["needs a `source`"]);
}

#[test]
fn a_listing_with_no_identity_must_agree_in_names_and_kinds() {
    for name in
        [AVERAGE, "compiled/lsu_stream.hw.spv", "compiled/properties.hw.spv", "retune/paths_before.emu.spv"]
    {
        let mut document = json_listing(&read(name));
        document["modules"][0].as_object_mut().unwrap().remove("identity");
        assert_eq!(apply(&read(name), &document.to_string()).unwrap(), read(name));
        let elsewhere = apply(&read("retune/average_longer.hw.spv"), &document.to_string());
        assert_eq!(elsewhere.unwrap_err().kind(), ErrorKind::WrongModule);
    }
    let ids = json!({"format": 1, "modules": [{"targets": [{"id": 141, "annotations": ["hot"]}]}]});
    assert_eq!(
        lowering(&apply(&read(AVERAGE), &ids.to_string()).unwrap()),
        [((141, None), vec![b"hot".to_vec()])]
    );
}

#[test]
fn apply_judges_as_set_does() {
    let module = read(AVERAGE);
    let text = text_listing(&module);
    for (listing, code) in [
        (text.replace("numbanks:4", "numbanks:3"), "not-power-of-two"),
        (text.replace("numbanks:4", "numbank:4"), "misspelt-key"),
        (format!("{text}%141 = {{register:1}}"), "register-conflict"),
        (format!("{text}%141 = {{numbanks:8}}"), "repeated-attribute"),
        (format!("{text}%141 = {{unroll:4}}"), "misplaced-control"),
        (format!("{text}%87 = {{numbanks:8}}"), "attribute-on-function"),
        (json_listing(&module).to_string().replace("last mean", "numbanks=8"), "attribute-as-text"),
    ] {
        let scratch = Scratch::with(&[(AVERAGE, "a.spv")]);
        scratch.write("listing", listing);
        scratch.run(&["apply", "a.spv", "listing", "--in-place"]).fails_with(&format!("--allow {code}"));
        assert_eq!(scratch.read("a.spv"), module);
        scratch.run(&["apply", "a.spv", "listing", "--in-place", "--allow", code]).exits(0);
        assert_ne!(scratch.read("a.spv"), module);
    }
    let quoted = apply(&module, &text.replace("last mean", "numbanks=8")).unwrap();
    assert_eq!(strings_of(&quoted, "last"), ["numbanks=8"]);
}

#[test]
fn a_listing_may_not_split_a_member() {
    let module = read(AVERAGE);
    let without_also = text_listing(&module).replace("  %239  also %248\n", "");
    let one_access = json_listing(&module).to_string().replacen("numbanks:2", "numbanks:4", 1);
    for (listing, fault) in [
        (one_access, "changes at %239 but not at %248"),
        (without_also.replace("numbanks:2", "numbanks:4"), "changes at %239 but not alike at %248"),
        (without_also, "changes at %248 but not at %239"),
    ] {
        assert_fails(apply(&module, &listing), &[fault, "--allow partial-member"]);
        let mut options = EditOptions::default();
        options.allow.push("partial-member".to_owned());
        assert!(binary(&module).apply(listing.as_bytes(), options).unwrap().warnings()[0].contains(fault));
    }
    let whole = apply(&module, &text_listing(&module).replace("numbanks:2", "numbanks:4")).unwrap();
    assert_eq!(whole, set(&module, &[Rule::variable("lanes").with("{numbanks:4}")]).unwrap());
}

#[test]
fn whatever_the_compiler_wrote_and_check_passes_can_be_restored() {
    let compiled = crate::support::modules().into_iter().filter(|name| name.contains("compiled/"));
    let sound: Vec<_> =
        compiled.filter(|name| !Module::parse(name, &read(name)).unwrap().check().has_errors()).collect();
    assert!(sound.iter().any(|name| name.ends_with("shared_pointers_opt.hw.spv")));
    for name in sound {
        let module = read(&name);
        let restored = apply(&binary(&module).strip().unwrap().to_vec(), &text_listing(&module));
        assert!(difference(&module, &restored.unwrap_or_else(|error| panic!("{name}: {error}"))).is_empty());
    }
    let module = read(AVERAGE);
    let conflict = text_listing(&module).replace("{numbanks:4}", "{numbanks:4}{register:1}");
    assert_fails(apply(&binary(&module).strip().unwrap().to_vec(), &conflict), &["register-conflict"]);
}

#[test]
fn the_attributes_of_one_rule_must_agree_however_they_are_divided() {
    let (module, ring) = (read(AVERAGE), || Rule::variable("ring"));
    assert_waivable(&module, ring().with("doublepump").with("singlepump"), "pump-conflict", "keep one");
    let banks = ring().with("{numbanks:2} ").with("hot").with(" {numbanks:8}");
    assert_fails(set(&module, &[banks]), &["repeated-attribute"]);
    let in_turn = set(&module, &[ring().with("doublepump"), ring().with("singlepump")]).unwrap();
    assert_eq!(strings_of(&in_turn, "ring"), ["{memory:MLAB}{sizeinfo:4,16}{pump:1}{numbanks:4}"]);
}

#[test]
fn each_name_of_a_list_may_match_in_another_module() {
    let program = read("containers/program");
    let rule = |names| Rule::variable(names).with("{numbanks:2}");
    let edit = binary(&program).set(&[rule("gains, absent").optional()], None).unwrap();
    assert_eq!(edit.changes().iter().map(|change| change.name().unwrap()).collect::<Vec<_>>(), ["gains"]);
    assert!(edit.warnings().concat().contains("`absent`"));
    assert_fails(set(&program, &[rule("gains, absent")]), &["`absent`"]);
    let (_, unmatched) =
        binary(&program).set_matching(&[rule("gains, gains"), rule("absent")], None).unwrap();
    assert_eq!(unmatched[0].index(), 1);

    let (average, fir) = (read(AVERAGE), read("compiled/fir.hw.spv"));
    let scratch = Scratch::with(&[(AVERAGE, "n/a.spv"), ("compiled/fir.hw.spv", "n/b.spv")]);
    scratch.write("lib.a", archive(&[("a.spv", &average), ("b.spv", &fir)]));
    scratch.write("rules", "[[rule]]\nvariable = 'ring, window'\nadd = '{numbanks:2}'");
    for file in ["lib.a", "n"] {
        for selection in [&["--variable", "ring, window", "{numbanks:2}"][..], &["--rules", "rules"]] {
            let run = scratch.run(&[&["set", file, "--dry-run"], selection].concat()).exits(0);
            assert!(run.text().contains("variable ring") && run.text().contains("variable window"));
        }
    }
}

#[test]
fn a_name_that_fits_different_loops_in_two_files_is_refused() {
    let scratch = Scratch::with(&[
        ("compiled/annotations.hw.spv", "a.spv"),
        ("compiled/annotations.emu.spv", "same.spv"),
        ("compiled/every_attribute.hw.spv", "other.spv"),
    ]);
    let unroll = |second| scratch.run(&["set", "a.spv", second, "--loop", "i", "{unroll:2}", "--in-place"]);
    unroll("other.spv").fails_with("`annotations.cpp:9` or `every_attribute.cpp:31`");
    assert_eq!(scratch.read("a.spv"), read("compiled/annotations.hw.spv"));
    unroll("same.spv").exits(0);
}

#[test]
fn allow_lifts_only_the_rule_that_it_names() {
    let scratch = Scratch::with(&[(AVERAGE, "a.spv")]);
    let set = |text, code| {
        scratch.run(&["set", "a.spv", "--variable", "ring", text, "--allow", code, "-o", "b.spv"])
    };
    set("{numbanks:3}{max_replicates:0}", "not-power-of-two").fails_with("value-out-of-range");
    set("{numbanks:3}", "no-such-rule").fails_with("no-such-rule");
    assert_eq!(scratch.list(""), ["a.spv"]);
    set("{numbanks:3}", "Not-Power-Of-Two").exits(0);
    assert!(scratch.run(&["check", "b.spv"]).exits(1).text().contains("not-power-of-two"));
}
