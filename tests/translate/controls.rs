//! Loop controls and kernel attributes, against the compiler's own output.

use crate::support::raw::Raw;
use crate::support::{Scratch, apply, binary, read, run, text_listing};
use spirv::Op;
use spirv_annotate::{ErrorKind, Module, Rule};

fn design(name: &str, when: &str, form: &str) -> Vec<u8> {
    read(&format!("controls/{name}_{when}.{form}.spv"))
}

fn set(module: &[u8], rules: &[Rule]) -> spirv_annotate::Result<Vec<u8>> {
    Ok(binary(module).set(rules, None)?.to_vec())
}

fn rules(name: &str) -> Vec<Rule> {
    Rule::from_toml(&read(&format!("controls/{name}.toml"))).unwrap()
}

/// The instructions up to the debug information, and those that shape or control a loop, read
/// without the crate. Decorations are sorted, and the compiler's copies of a marker count once.
fn skeleton(module: &[u8]) -> Vec<(u32, Vec<u32>)> {
    let all = Raw::parse(module).instructions;
    let only = |ops: &[Op]| -> Vec<_> {
        all.iter().filter(|(opcode, _)| ops.iter().any(|&op| op as u32 == *opcode)).cloned().collect()
    };
    let head = [Op::Capability, Op::Extension, Op::MemoryModel, Op::EntryPoint, Op::ExecutionMode];
    let mut code = only(&[Op::Label, Op::LoopMerge, Op::LoopControlINTEL, Op::Branch, Op::BranchConditional]);
    code.dedup();
    let mut decorations = only(&[Op::Decorate]);
    decorations.sort();
    [only(&head), decorations, code].concat()
}

#[track_caller]
fn assert_same(ours: &[u8], compilers: &[u8]) {
    let (ours, compilers) = (skeleton(ours), skeleton(compilers));
    assert_eq!(ours.iter().zip(&compilers).find(|(ours, compilers)| ours != compilers), None);
    assert_eq!(ours.len(), compilers.len());
}

#[test]
fn setting_equals_a_recompile_in_both_forms() {
    for name in ["loops", "kernels", "arrays", "narrowed"] {
        for form in ["emu", "hw"] {
            let (before, after) = (design(name, "before", form), design(name, "after", form));
            assert_ne!(skeleton(&before), skeleton(&after));
            let edited = set(&before, &rules(name)).unwrap();
            assert_same(&edited, &after);
            assert_eq!(set(&edited, &rules(name)).unwrap(), edited, "twice is once");
            assert_eq!(set(&after, &rules(name)).unwrap(), after);
        }
    }
}

#[test]
fn removing_equals_a_recompile_in_both_forms() {
    let keys = |controls: &str| -> Vec<String> {
        controls.split_terminator('}').map(|group| group[1..].split(':').next().unwrap().to_owned()).collect()
    };
    let without =
        |rule: Rule, controls: &str| keys(controls).iter().fold(rule, |rule, key| rule.without(key));
    for form in ["emu", "hw"] {
        let after = design("loops", "after", form);
        let controls = Module::parse("test", &after).unwrap().controls();
        let tuned = controls.loops().iter().filter(|found| found.controls() != Some(""));
        let undo = tuned.map(|found| {
            let rule = Rule::loop_at(&format!("%{}", found.id()));
            match found.controls().unwrap() {
                ivdep if ivdep.contains("ivdep") => rule.with(&ivdep.replace('8', "4")),
                controls => without(rule, controls),
            }
        });
        assert_same(&set(&after, &undo.collect::<Vec<_>>()).unwrap(), &design("loops", "before", form));

        let after = design("kernels", "after", form);
        let controls = Module::parse("test", &after).unwrap().controls();
        let tuned = controls.kernels().iter().filter(|kernel| !kernel.controls().is_empty());
        let undo: Vec<_> =
            tuned.map(|kernel| without(Rule::kernel_named(kernel.name()), kernel.controls())).collect();
        // Execution modes that are no controls may need this capability, so it stays with its extension.
        let mut edited = Raw::parse(&set(&after, &undo).unwrap());
        edited.instructions.retain(|(opcode, operands)| match Op::from_u32(*opcode) {
            Some(Op::Capability) => operands[0] != spirv::Capability::FPGAKernelAttributesINTEL as u32,
            Some(Op::Extension) => crate::support::raw::text(operands) != b"SPV_INTEL_kernel_attributes",
            _ => true,
        });
        assert_same(&edited.bytes(), &design("kernels", "before", form));
    }
}

#[test]
fn the_list_has_the_lines_and_controls_of_the_source() {
    for form in ["emu", "hw"] {
        let json = run(&["controls", &format!("controls/loops_after.{form}.spv"), "--format", "json"])
            .exits(0)
            .json();
        let loops = json["modules"][0]["loops"].as_array().unwrap().iter();
        let found: Vec<_> = loops
            .map(|found| {
                format!(
                    "{} {} {}",
                    found["location"]["line"],
                    found["depth"],
                    found["controls"].as_str().unwrap()
                )
            })
            .collect();
        let expected = [
            "8 1 {unroll:4}",
            "9 1 {unroll}",
            "10 1 {nounroll}",
            "11 1 {initiation_interval:3}",
            "12 1 {max_concurrency:2}",
            "15 1 {speculated_iterations:0}",
            "16 1 {nofusion}",
            "17 1 {max_interleaving:1}",
            "22 1 {disable_loop_pipelining}",
            "26 1 {max_reinvocation_delay:5}",
            "27 1 {initiation_interval:2}",
            "32 1 {loop_coalesce}",
            "34 2 {loop_count_min:2}{loop_count_avg:11}",
            "35 1 {loop_coalesce:2}",
            "35 2 ",
            "36 1 {ivdep:8}",
            "37 1 {ivdep:a,8}",
        ];
        assert_eq!(found, expected);
        let trips = |position: usize| json["modules"][0]["loops"][position]["trip_count"].as_u64();
        assert_eq!([0, 2, 11, 12].map(trips), [Some(16), None, Some(3), None]);
    }
    let json = run(&["controls", "controls/kernels_after.hw.spv", "--format", "json"]).exits(0).json();
    let kernels = json["modules"][0]["kernels"].as_array().unwrap();
    assert_eq!(kernels[0]["name"], "kernels(int*)::Fmax");
    assert_eq!(kernels[0]["controls"], "{scheduler_target_fmax_mhz:480}");
    assert_eq!(kernels[6]["controls"], "{reqd_work_group_size:2,64}{num_simd_work_items:4}");
    assert_eq!(kernels[7]["controls"], "{max_work_group_size:1,2,8}{no_global_work_offset}");
}

#[test]
fn what_no_recompile_would_give_is_refused_with_the_reason() {
    let on_loop = |line: u32, text: &str| ("loops", Rule::loop_at(&format!("loops.h:{line}")).with(text));
    let on_kernel = |name: &str, text: &str| ("kernels", Rule::kernel_named(name).with(text));
    for ((name, rule), kind, reason) in [
        (on_loop(8, "{ivdep}"), ErrorKind::Refused, "a new `ivdep`"),
        (on_loop(37, "{ivdep:p,3}"), ErrorKind::Refused, "a new `ivdep`"),
        (on_loop(8, "{initiation_interval:0}"), ErrorKind::Refused, "a positive number"),
        (on_loop(8, "{max_interleaving:2}"), ErrorKind::Refused, "from 0 to 1"),
        (on_loop(8, "{unroll:many}"), ErrorKind::Refused, "no value, or a positive number"),
        (on_loop(11, "{disable_loop_pipelining}"), ErrorKind::Refused, "cannot stand beside"),
        (on_loop(8, "{unroll:1 6}"), ErrorKind::Refused, "no value, or a positive number"),
        (on_kernel("Flat", "{reqd_work_group_size:2,4}"), ErrorKind::Refused, "more dimensions"),
        (("loops", Rule::loop_at("Loop.h:8").with("{unroll}")), ErrorKind::NoMatch, "the file `loops.h`?"),
        (on_loop(8, "{unrol:2}"), ErrorKind::Syntax, "did you mean `unroll`?"),
        (on_loop(8, "go faster"), ErrorKind::Syntax, "is not a control"),
        (on_loop(13, "{unroll}"), ErrorKind::NoMatch, "the nearest are at line 12, 11"),
        (on_kernel("Simd", "{num_simd_work_items:3}"), ErrorKind::Refused, "does not divide"),
        (on_kernel("Bounded", "{reqd_work_group_size:16}"), ErrorKind::Refused, "is larger than"),
        (on_kernel("Fmax", "{kernel_args_restrict}"), ErrorKind::Refused, "added to the source"),
        (on_loop(8, "#pragma unroll 2\n#pragma nounroll"), ErrorKind::Refused, "beside `{nounroll}`"),
        (on_loop(8, "{initiation_interval:2}{initiation_interval:3}"), ErrorKind::Refused, "keep one"),
        (
            on_loop(8, "[[intel::disable_loop_pipelining, intel::enable_loop_pipelining]]"),
            ErrorKind::Refused,
            "beside `{enable_loop_pipelining}`",
        ),
        (
            on_kernel("Fmax", "[[intel::loop_fuse(2), intel::loop_fuse_independent(2)]]"),
            ErrorKind::Refused,
            "beside `{loop_fuse_independent:2}`",
        ),
        (on_kernel("Fmx", "{loop_fuse}"), ErrorKind::NoMatch, "Fmax`"),
    ] {
        let error = set(&design(name, "after", "hw"), &[rule]).unwrap_err();
        assert!(error.kind() == kind && error.to_string().contains(reason), "{reason}: {error}");
    }
}

#[test]
fn a_control_on_the_wrong_target_names_the_right_command() {
    let module = design("loops", "before", "hw");
    for (rule, command) in [
        (Rule::variable("a").with("{unroll:4}"), "set --loop"),
        (Rule::variable("a").with("[[intel::scheduler_target_fmax_mhz(1)]]"), "set --kernel"),
        (Rule::kernel_named("Loops").with("{unroll:4}"), "set --loop"),
        (Rule::loop_at("loops.h:8").with("{num_simd_work_items:4}"), "set --kernel"),
        (Rule::loop_at("loops.h:8").with("{numbanks:4}"), "set --variable"),
    ] {
        let error = set(&module, &[rule]).unwrap_err();
        assert!(
            error.kind() == ErrorKind::Refused && error.to_string().contains(command),
            "{command}: {error}"
        );
    }
}

#[test]
fn a_control_changes_nothing_else_and_can_be_taken_back() {
    for (name, form) in [("loops", "emu"), ("kernels", "hw")] {
        let module = design(name, "before", form);
        let set: usize = (0..20).map(|step| crate::support::laws::controlling(&module, step * 5)).sum();
        assert!(set >= 10, "{name}: {set}");
    }
}

#[test]
fn a_listing_neither_shows_nor_erases_controls() {
    for name in ["loops", "kernels"] {
        let module = design(name, "after", "hw");
        let listing = text_listing(&module);
        assert!(!listing.contains('{'), "{listing}");
        assert_eq!(apply(&module, &listing).unwrap(), module);
        assert_eq!(binary(&module).strip().unwrap().to_vec(), module);
    }
}

#[test]
fn attributes_and_controls_are_declared_in_order_in_one_edit() {
    let rules =
        [Rule::variable("a").with("[[intel::numbanks(2)]]"), Rule::loop_at("loops.h:27").with("{nofusion}")];
    let module = design("loops", "before", "hw");
    let stepwise = set(&set(&module, &rules[..1]).unwrap(), &rules[1..]).unwrap();
    assert_eq!(set(&module, &rules).unwrap(), stepwise);
    assert_eq!(crate::support::strings_of(&stepwise, "a"), ["{memory:DEFAULT}{sizeinfo:4,4}{numbanks:2}"]);
}

#[test]
fn the_command_sets_by_line_and_by_kernel() {
    let scratch = Scratch::with(&[("controls/loops_before.emu.spv", "a.spv")]);
    let edit = |arguments: &[&str]| scratch.run(&[&["set", "a.spv", "--in-place"], arguments].concat());
    let said =
        edit(&["--loop", "/home/me/loops.h:8", "--kernel", "Loops", "#pragma unroll 8"]).exits(0).stderr;
    assert!(said.contains("loops.h:8") && said.contains("+ unroll 8"), "{said}");
    edit(&["--kernel", "Loops", "{scheduler_target_fmax_mhz:300}"]).exits(0);
    edit(&["--loop", "loops.h", "{unroll}"]).fails_with("SOURCE:LINE");
    let listed = scratch.run(&["controls", "a.spv"]).exits(0);
    assert!(
        listed.text().contains("::Loops  {scheduler_target_fmax_mhz:300}")
            && listed.text().contains("{unroll:8}")
    );
}

#[test]
fn a_load_store_unit_is_at_the_users_line() {
    let module = read("compiled/lsu_stream.hw.spv");
    let listing = Module::parse("test", &module).unwrap().lower(Default::default());
    let units =
        listing.entries().iter().filter(|entry| entry.annotations().any(|text| text.starts_with(b"{params")));
    let mut lines: Vec<_> = units.map(|entry| entry.location().unwrap().to_string()).collect();
    lines.sort();
    assert_eq!(lines, [26, 27, 27, 28, 37].map(|line| format!("lsu_stream.cpp:{line}")));
}

fn listed(module: &[u8]) -> Vec<(u32, String)> {
    let controls = Module::parse("test", module).unwrap().controls();
    let loops = controls.loops().iter();
    loops.map(|found| (found.location().unwrap().line(), found.controls().unwrap().to_owned())).collect()
}

#[test]
fn a_pragma_and_a_line_are_taken_as_people_write_them() {
    let module = design("loops", "before", "hw");
    for line in ["loops.h:8", " ./loops.h : 8 ", "loops.h:8:33"] {
        for text in
            ["#pragma\tunroll\t4", " # pragma unroll (4)", "#pragma\u{a0}unroll 4 // why", "{UNROLL: 4}"]
        {
            let edited = set(&module, &[Rule::loop_at(line).with(text)]).unwrap();
            assert_eq!(listed(&edited)[0], (8, "{unroll:4}".to_owned()), "{line} {text}");
        }
    }
}

#[test]
fn the_loop_that_constructs_an_array_is_not_in_the_source() {
    let lines: Vec<_> = listed(&design("arrays", "before", "hw")).iter().map(|(line, _)| *line).collect();
    assert_eq!(lines, [14, 15, 16, 17, 18]);
}

/// The compiler writes -1, but the extension allows any negative number.
#[test]
fn a_negative_loop_count_is_none() {
    let mut module = Raw::parse(&design("loops", "after", "hw"));
    let is_counted = |(opcode, operands): &&mut (u32, Vec<u32>)| {
        *opcode == Op::LoopMerge as u32 && operands[2] == spirv::LoopControl::LOOP_COUNT_ALTERA.bits()
    };
    let (_, operands) = module.instructions.iter_mut().find(is_counted).unwrap();
    assert_eq!(operands[5..7], [u32::MAX; 2]);
    operands[5] -= 1;
    assert!(listed(&module.bytes()).contains(&(34, "{loop_count_min:2}{loop_count_avg:11}".to_owned())));
}

#[test]
fn text_shortens_a_long_function_and_json_does_not() {
    let file = "compiled/lsu_stream.hw.spv";
    assert!(run(&["controls", file]).text().contains("\n  in gather::{lambda}::{lambda}\n"));
    let json = run(&["controls", file, "--format", "json"]).json();
    assert!(json["modules"][0]["loops"][0]["function"].as_str().unwrap().starts_with("gather(sycl::"));
}

#[test]
fn a_module_that_uses_the_newer_extension_names_gets_them_where_they_exist() {
    let rule = Rule::kernel_named("main").with("{scheduler_target_fmax_mhz:480}{max_concurrency:2}");
    let edited = set(&read("built/altera.spv"), &[rule]).unwrap();
    let expected = [
        "SPV_ALTERA_fpga_invocation_pipelining_attributes",
        "SPV_ALTERA_fpga_memory_attributes",
        "SPV_INTEL_kernel_attributes",
    ];
    assert_eq!(Raw::parse(&edited).extensions(), expected);
}
