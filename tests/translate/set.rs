//! Edits by name.

use crate::support::laws::difference;
use crate::support::raw::{self, Raw};
use crate::support::{Scratch, binary, lowering, read, strings_of};
use spirv_annotate::{ErrorKind, Form, LowerOptions, Module, Rule};

fn set(module: &[u8], rules: &[Rule]) -> spirv_annotate::Result<Vec<u8>> {
    Ok(binary(module).set(rules, None)?.to_vec())
}

/// A comparison without `diff`: the same decorations, as often, on whichever ids.
fn decorations(module: &[u8]) -> Vec<Vec<u32>> {
    let mut all: Vec<_> =
        Raw::parse(module).annotations().iter().map(|operands| operands[1..].to_vec()).collect();
    all.sort();
    all
}

/// The name and function of each target that gets a new text from `rule`.
fn selected(name: &str, rule: Rule) -> Vec<String> {
    let edited = set(&read(name), &[rule.with("marker")]).unwrap();
    let listing = Module::parse(name, &edited).unwrap().lower(LowerOptions::default());
    let marked = listing.entries().iter().filter(|entry| entry.annotations().any(|text| text == b"marker"));
    let mut found: Vec<_> = marked
        .map(|entry| format!("{} in {}", entry.name().unwrap_or("?"), entry.function().unwrap_or("?")))
        .collect();
    found.sort();
    found
}

#[test]
fn the_result_equals_a_recompile_in_both_forms() {
    let rules = Rule::from_toml(&read("retune/retune.toml")).unwrap();
    for form in ["emu", "hw"] {
        let [before, after] = ["before", "after"].map(|name| read(&format!("retune/{name}.{form}.spv")));
        let edited = set(&before, &rules).unwrap();
        assert!(difference(&before, &after).len() >= rules.len());
        let diff = difference(&edited, &after);
        assert!(diff.is_empty(), "{diff:#?}");
        assert_eq!(decorations(&edited), decorations(&after));
        assert_eq!(set(&edited, &rules).unwrap(), edited, "twice is once");
        assert_eq!(set(&after, &rules).unwrap(), after, "the rules still fit when every id has moved");
    }
}

#[test]
fn a_member_of_a_global_is_found_where_the_optimiser_left_only_its_byte_offset() {
    for form in ["emu", "hw"] {
        let [before, after] =
            ["before", "after"].map(|name| read(&format!("retune/folded_{name}_opt.{form}.spv")));
        assert_eq!(strings_of(&before, "Filter::taps").len(), 2);
        let edited = set(&before, &[Rule::variable("Filter::taps").with("{numbanks:8}")]).unwrap();
        assert_eq!(decorations(&edited), decorations(&after));
    }
}

#[test]
fn the_first_member_of_a_global_is_not_the_global() {
    for (form, name) in [(Form::Strings, "emu"), (Form::Native, "hw")] {
        let [before, after] =
            ["before", "after"].map(|when| read(&format!("retune/first_{when}.{name}.spv")));
        assert!(
            strings_of(&after, "factory").is_empty() && !strings_of(&after, "Calibration::gains").is_empty()
        );
        let rule = [Rule::variable("Calibration::gains").with("{numbanks:2}{bankwidth:4}")];
        let edited = binary(&before).set(&rule, Some(form)).unwrap().to_vec();
        assert!(difference(&edited, &after).is_empty());
        assert_eq!(set(&after, &rule).unwrap(), after);

        let whole = set(&after, &[Rule::variable("factory").with("{numbanks:8}")]).unwrap();
        assert_eq!(strings_of(&whole, "factory"), ["{memory:DEFAULT}{sizeinfo:128}{numbanks:8}"]);
        assert_eq!(strings_of(&whole, "Calibration::gains"), strings_of(&after, "Calibration::gains"));
    }
}

const PATH_MEMBERS: [&str; 9] = [
    "Row::in_row",
    "Inner::nested",
    "Base::inherited",
    "Second::in_second",
    "Second::late",
    "Deep::deep",
    "Sparse::sparse",
    "Sparse::after",
    "Scalar::scalar",
];

fn warnings(module: &[u8], rule: Rule) -> String {
    binary(module).set(&[rule], None).unwrap().warnings().join("\n")
}

fn names(module: &[u8]) -> Vec<String> {
    let listing = Module::parse("test", module).unwrap().lower(LowerOptions::default());
    let mut names: Vec<_> =
        listing.entries().iter().map(|entry| entry.name().unwrap_or("?").to_owned()).collect();
    names.sort();
    names.dedup();
    names
}

#[test]
fn a_member_is_found_however_a_constant_reaches_it() {
    let mut expected = PATH_MEMBERS.to_vec();
    expected.sort_unstable();
    assert_eq!(names(&read("retune/paths_registers_hardware.spv")), expected);
    let rules = PATH_MEMBERS.map(|name| Rule::variable(name).with("{max_replicates:4}"));
    for (form, suffix) in [(Form::Strings, "emu"), (Form::Native, "hw")] {
        let [plain, before, after] =
            ["plain", "before", "after"].map(|name| read(&format!("retune/paths_{name}.{suffix}.spv")));
        assert_eq!(names(&before), expected);

        let retuned = binary(&before).set(&rules, None).unwrap();
        assert_eq!(retuned.warnings(), [""; 0]);
        assert_eq!(decorations(&retuned.to_vec()), decorations(&after));

        let tuned = binary(&plain).set(&rules, Some(form)).unwrap().to_vec();
        assert_eq!(names(&tuned), expected);
        let diff = difference(&tuned, &after);
        assert!(diff.is_empty(), "{diff:#?}");
        assert_eq!(set(&tuned, &rules).unwrap(), tuned, "twice is once");
    }
}

#[test]
fn a_scope_matches_however_it_is_qualified() {
    for (scope, count) in [
        ("plain", 2),
        ("::plain", 2),
        ("_Z5plainPi", 2),
        ("Functor", 2),
        ("Functor::operator()", 2),
        ("sized", 4),
        ("sized<1>", 2),
        ("sized<*>", 4),
        ("constant", 2),
        ("constant(int*)", 2),
        ("Holder::constant(int *) const", 2),
        ("Holder<int>::moved", 2),
        ("Holder::returning<3>", 2),
        ("Holder::*", 6),
        ("dsp::hidden", 2),
        ("(anonymous namespace)::hidden", 2),
    ] {
        let found = selected("retune/scopes.hw.spv", Rule::variable("buf").inside(scope));
        assert_eq!(found.len(), count, "{scope}: {found:#?}");
    }
}

#[test]
fn an_fpga_mem_is_edited_and_listed_by_its_variable() {
    let [before, after] =
        ["before", "after"].map(|name| read(&format!("retune/properties_{name}_hardware.spv")));
    let rule = Rule::variable("table").with("{numbanks:2}");
    assert_eq!(warnings(&before, rule.clone()), "");
    assert_eq!(decorations(&set(&before, &[rule]).unwrap()), decorations(&after));
    assert_eq!(names(&before), ["left, right", "table"]);
    let listing = Module::parse("test", &before).unwrap().lower(LowerOptions::default());
    let table = listing.entries().iter().find(|entry| entry.name() == Some("table")).unwrap();
    assert_eq!(table.location().unwrap().to_string(), "properties.h:11");
}

#[test]
fn a_name_that_only_refers_to_a_memory_leads_to_it_or_says_why_not() {
    let miss = |name, variable| {
        set(&read(name), &[Rule::variable(variable).with("{numbanks:8}")]).unwrap_err().to_string()
    };
    for name in ["report/work_group.emu.spv", "report/work_group.hw.spv"] {
        let edited = set(&read(name), &[Rule::variable("shared").with("{numbanks:8}")]).unwrap();
        assert_eq!(names(&edited), ["WGLocalMem"]);
        assert!(miss(name, "partial").contains("is a `local_accessor`"), "{}", miss(name, "partial"));
    }
    assert!(miss("retune/properties_before_hardware.spv", "alias").contains("is a reference"));
}

#[test]
fn untyped_pointers_make_no_difference() {
    let [typed, untyped] = ["typed", "untyped"].map(|kind| read(&format!("retune/line.{kind}.spv")));
    assert_eq!(names(&untyped), ["Line::taps", "buf"]);
    let rules = ["taps", "head", "line", "buf"].map(|name| Rule::variable(name).with("{numbanks:2}"));
    let [typed, untyped] = [typed, untyped].map(|module| set(&module, &rules).unwrap());
    assert_eq!(names(&untyped), ["Line::head", "Line::taps", "buf", "line"]);
    assert_eq!(decorations(&untyped), decorations(&typed));
}

#[test]
fn a_caller_can_judge_for_itself_what_matched_nothing() {
    let rules =
        Rule::from_toml(b"[[rule]]\nvariable='window'\nadd='hot'\n[[rule]]\nvariable='absent'\nadd='hot'")
            .unwrap();
    let module = read("compiled/fir.hw.spv");
    let (edit, unmatched) = binary(&module).set_matching(&rules, None).unwrap();
    assert_eq!((edit.changes().len(), edit.warnings().len(), unmatched.len()), (1, 0, 1));
    assert!(unmatched[0].index() == 1 && !rules[1].is_optional());
    assert_eq!(unmatched[0].to_string(), set(&module, &rules).unwrap_err().to_string());
}

#[test]
fn a_miss_names_every_rule_that_missed_and_a_likely_cause() {
    let miss = |name, rules: &[Rule]| set(&read(name), rules).unwrap_err().to_string();
    assert!(miss("compiled/fir.hw.spv", &[Rule::variable(" ").with("x")]).contains("is empty"));
    let rules = ["absent", "missing"].map(|name| Rule::variable(name).with("hot"));
    let plain = miss("compiled/average.hw.spv", &rules);
    assert!(plain.contains("`absent`") && plain.contains("`missing`") && !plain.contains("-fno-"), "{plain}");
    assert!(miss("report/banking_opt.hw.spv", &rules).contains("-fno-sycl-early-optimizations"));
    let partial = miss("compiled/annotations.hw.spv", &[Rule::function("dot<int>").with("hot")]);
    assert!(partial.contains("`dot<int, 4>`"), "{partial}");
}

#[test]
fn a_member_is_found_behind_a_constant_expression() {
    let edited = set(&read("report/unusual.spv"), &[Rule::variable("Pair::rows").with("hot")]).unwrap();
    assert_eq!(strings_of(&edited, "Pair::rows"), ["{numbanks:4}", "hot"]);
}

#[test]
fn the_first_decoration_follows_every_instruction_of_the_earlier_sections() {
    use spirv::Op;
    for (op, operands) in
        [(Op::SamplerImageAddressingModeNV, &[64][..]), (Op::ConditionalEntryPointINTEL, &[1, 6, 1, 0])]
    {
        let mut module = Raw::parse(&read("built/plain_kernel.spv"));
        let position = |module: &Raw, op: Op| {
            module.instructions.iter().position(|(opcode, _)| *opcode == op as u32).unwrap()
        };
        let after_model = position(&module, Op::MemoryModel) + 1;
        module.instructions.insert(after_model, (op as u32, operands.to_vec()));
        let edited = Raw::parse(&set(&module.bytes(), &[Rule::variable("a").with("hot")]).unwrap());
        assert_eq!(position(&edited, Op::Decorate), position(&edited, Op::Name) + 1);
    }
}

#[test]
fn a_returned_local_is_a_variable_and_a_memory_of_its_own() {
    let report = crate::support::run(&["report", "retune/after.hw.spv", "--format", "json"]).exits(0).json();
    let memories = report["modules"][0]["kernels"][0]["memories"].as_array().unwrap();
    let frame = memories.iter().find(|memory| memory["name"] == "frame").unwrap();
    assert_eq!(
        (&frame["kind"], &frame["bytes"], &frame["stores"]),
        (&"variable".into(), &32.into(), &1.into())
    );
    assert_eq!(frame["unresolved"]["stores"], 0);
}

#[test]
fn a_number_is_one_word_and_the_strings_form_stays_strings() {
    let rule = [Rule::variable("window").with("{numbanks:8}")];
    for name in ["compiled/fir.hw.spv", "compiled/fir.emu.spv"] {
        assert_eq!(raw::words_changed(&read(name), &set(&read(name), &rule).unwrap()), 1);
    }
}

#[test]
fn attributes_merge_where_the_compiler_put_them_and_new_text_goes_on_the_variable() {
    let edited =
        set(&read("compiled/average_o0.emu.spv"), &[Rule::variable("ring").with("{private_copies:2}")])
            .unwrap();
    assert_eq!(strings_of(&edited, "ring"), ["{memory:MLAB}{sizeinfo:4,16}{private_copies:2}{numbanks:4}"]);
    let edited =
        set(&read("compiled/annotations.hw.spv"), &[Rule::variable("mixed").with("hot").with("new")])
            .unwrap();
    let on = |id| lowering(&edited).into_iter().find(|(target, _)| target.0 == id).unwrap().1;
    assert_eq!((&on(259)[1..], &on(272)[..]), (&[b"new".to_vec()][..], &[b"hot".to_vec()][..]));
}

#[test]
fn functions_match_by_any_form_of_their_name() {
    let name = "compiled/annotations.hw.spv";
    for (glob, count) in [
        ("dot", 3),
        ("dot<int,4>", 1),
        ("dot<*, 8>", 1),
        ("_Z5clampi", 1),
        ("clamp(int)", 1),
        ("[hn]*e", 2),
        ("%183", 1),
        ("Measure", 1),
    ] {
        assert_eq!(selected(name, Rule::function(glob)).len(), count, "{glob}");
    }
}

#[test]
fn variables_narrow_by_function_and_by_kernel() {
    let name = "compiled/call_graph.hw.spv";
    assert_eq!(selected(name, Rule::variable("copy")), ["copy in denoise(int*)", "copy in reverse(int*)"]);
    assert_eq!(selected(name, Rule::variable("copy").inside("rev*")), ["copy in reverse(int*)"]);
    for kernel in ["Clean", "audio::Clean", "*::Cl*", "_ZTSN5audio5CleanE"] {
        assert_eq!(selected(name, Rule::variable("copy").kernel(kernel)), ["copy in denoise(int*)"]);
    }
    assert_eq!(
        selected("compiled/tasks.hw.spv", Rule::variable("state").kernel("Checksum")),
        ["state in checksum(int)"]
    );
    assert_eq!(
        selected("compiled/rom_tables.hw.spv", Rule::variable("Crc::table").kernel("LookUp")),
        ["table in ?"]
    );
    assert_eq!(
        selected(name, Rule::variable("this").inside("Mirror")),
        ["this in audio::Mirror::operator()() const"]
    );
    assert_eq!(selected("compiled/fir.hw.spv", Rule::variable("delay").inside("fir")).len(), 1);
    assert_eq!(
        selected(name, Rule::variable("*").inside("exported")),
        ["i", "k", "squares"].map(|v| format!("{v} in exported(int)"))
    );
}

#[test]
fn a_shared_function_is_pointed_out() {
    let module = read("compiled/call_graph.hw.spv");
    let warnings = |kernel| {
        binary(&module)
            .set(&[Rule::variable("copy").kernel(kernel).with("{pump:2}")], None)
            .unwrap()
            .warnings()
            .join("\n")
    };
    assert!(warnings("Clean").contains("`denoise(int*)`") && warnings("Clean").ends_with("`audio::Mirror`"));
    assert_eq!(warnings("audio::*"), "");
}

#[test]
fn a_member_is_set_on_every_access_and_an_id_selects_without_names() {
    let name = "compiled/line_buffer.emu.spv";
    assert_eq!(selected(name, Rule::variable("Lines::rows")).len(), 8);
    assert_eq!(selected(name, Rule::variable("Lines<short,32>::rows")).len(), 4);
    assert_eq!(selected("compiled/average_nodebug.hw.spv", Rule::variable("Totals::lanes")).len(), 2);
    assert_eq!(selected("built/members.spv", Rule::variable("Lines::rows")), ["Lines::rows in ?"]);
    let nameless = read("compiled/line_buffer_nameless.spv");
    let first = lowering(&nameless)[0].0.0;
    let edited = set(&nameless, &[Rule::variable(&format!("%{first}")).with("{pump:2}")]).unwrap();
    assert_eq!(lowering(&edited)[0].1, [b"{memory:BLOCK_RAM}{sizeinfo:160,2}{pump:2}"]);
}

#[test]
fn what_the_compiler_would_refuse_is_refused_with_its_rule() {
    let cases = [
        ("every_attribute", "banked", "{numbanks:3}", "not-power-of-two"),
        ("every_attribute", "banked", "{register:1}", "register-conflict"),
        ("every_attribute", "pivot", "{numbanks:2}", "register-conflict"),
        ("every_attribute", "plain", "{pump:1}{pump:2}", "pump-conflict"),
        ("every_attribute", "banked", "{bank_bits:1,2}", "bank-bits-count"),
        ("every_attribute", "falling", "{numbanks:8}", "bank-bits-count"),
        ("every_attribute", "plain", "{bank_bits:1,3}", "bank-bits-not-consecutive"),
        ("every_attribute", "plain", "{max_replicates:0}", "value-out-of-range"),
        ("every_attribute", "plain", "{memory:mlab}", "unknown-memory-kind"),
        ("every_attribute", "plain", "{merge:k:height}", "unknown-merge-direction"),
        ("every_attribute", "plain", "{numbanks:4", "malformed-attribute"),
        ("every_attribute", "plain", "{numbanks:four}", "malformed-attribute"),
        ("every_attribute", "plain", "{numbanks:2}{numbanks:4}", "repeated-attribute"),
        ("rom_tables", "kGray", "{private_copies:2}", "misplaced-attribute"),
        ("annotations", "v", "{register:1}", "misplaced-attribute"),
    ];
    for ((design, variable, text, code), form) in
        cases.into_iter().flat_map(|case| [(case, "emu"), (case, "hw")])
    {
        let error =
            set(&read(&format!("compiled/{design}.{form}.spv")), &[Rule::variable(variable).with(text)])
                .unwrap_err();
        assert!(error.kind() == ErrorKind::Refused && error.to_string().contains(code), "{text}: {error}");
    }
}

#[test]
fn no_match_suggests_near_names() {
    let module = read("compiled/call_graph.hw.spv");
    let cases = [
        (Rule::variable("sqares"), "did you mean `squares`?"),
        (Rule::function("denoize"), "did you mean `denoise`?"),
        (Rule::variable("copy").kernel("Miror"), "`audio::Mirror`"),
        (Rule::variable("squares").kernel("Probe"), "it matches in `exported(int)`"),
        (Rule::variable("%99999"), "has no %99999"),
    ];
    for (rule, advice) in cases {
        let error = set(&module, &[rule.with("x")]).unwrap_err();
        assert!(error.kind() == ErrorKind::NoMatch && error.to_string().contains(advice), "{error}");
    }
}

#[test]
fn a_variable_with_the_invalid_id_zero_is_not_annotated() {
    let mut module = Raw::parse(&read("built/plain_kernel.spv"));
    module.instructions.retain(|&(opcode, _)| opcode != spirv::Op::Name as u32);
    module
        .instructions
        .iter_mut()
        .filter(|(opcode, _)| *opcode == spirv::Op::Variable as u32)
        .for_each(|(_, operands)| operands[1] = 0);
    assert_eq!(
        set(&module.bytes(), &[Rule::variable("*").with("x")]).unwrap_err().kind(),
        ErrorKind::NoMatch
    );
}

#[test]
fn unknown_keys_and_load_store_keys_merge_by_key() {
    for form in ["emu", "hw"] {
        let rules = [
            Rule::variable("held").with("{owner:dsp}"),
            Rule::variable("held").with("{owner:io}"),
            Rule::variable("%187").with("{cache-size:64}"),
        ];
        let edited = set(&read(&format!("compiled/builtins.{form}.spv")), &rules).unwrap();
        assert_eq!(strings_of(&edited, "held")[1..], ["{owner:io}"]);
        assert!(strings_of(&edited, "src")[2].starts_with("{params:3}{cache-size:64}{anchor-id:-1}"));
    }
}

#[test]
fn a_module_with_no_attribute_is_native_unless_told_otherwise() {
    let plain = read("built/plain_kernel.spv");
    let decorations = |form| {
        Raw::parse(&binary(&plain).set(&[Rule::variable("a").with("{pump:2}")], form).unwrap().to_vec())
            .annotations()
            .len()
    };
    assert_eq!([decorations(None), decorations(Some(Form::Strings))], [3, 1]);
}

#[test]
fn rules_that_undo_each_other_settle_after_one_run() {
    let rules = [
        Rule::variable("a").without("x"),
        Rule::variable("a").with("x").with("y"),
        Rule::variable("a").with("{numbanks:3}"),
        Rule::variable("a").with("{numbanks:2}"),
    ];
    let once = set(&read("built/plain_kernel.spv"), &rules).unwrap();
    assert_eq!(set(&once, &rules).unwrap(), once);
}

#[test]
fn a_rule_file_reads_the_same_however_it_was_saved_and_a_slip_is_named() {
    let module = read("compiled/fir.hw.spv");
    let run = |text: &str| set(&module, &Rule::from_toml(text.as_bytes())?);
    let expected = run("[[rule]]\nvariable = \"window\"\nadd = \"{numbanks:8}{pump:1}\"\n").unwrap();
    assert_eq!(run("\u{feff}# note\r\n\r\n [[ Rule ]] \r\n\tVariable='window '\r\nADD = [' {NumBanks: 8} {pump:1}'] # more").unwrap(), expected);
    let slips = [
        ("[[rule]]\nvariable = \"window\"\nad = \"x\"", "line 3, column 1: unknown field `ad`"),
        ("variable = \"window\"", "each edit starts with a `[[rule]]` line"),
        ("[[rule]]\nadd = \"x\"", "either `variable` or `function`"),
        ("[[rule]]\nvariable = \"window\"", "nothing to add or remove"),
        ("[[rule]]\nvariable = \"window\"\nadd = 4", "line 3, column 7: expected a string"),
        ("[[rule]]\nvariable = \"window\"\nadd = {numbanks:4}", "line 3, column "),
        ("\r\n", "the rule file is empty"),
        ("format = 2", "only `format = 1`"),
        ("\n[[rule]]\nvariable = \"windw\"\nadd = \"x\"", "the rule at line 2 matches nothing"),
    ];
    for (text, cause) in slips {
        let error = run(text).unwrap_err().to_string();
        assert!(error.contains(cause), "{text}: {error}");
    }
}

#[test]
fn the_command_says_what_changed_and_writes_only_when_it_should() {
    let scratch = Scratch::with(&[("compiled/fir.hw.spv", "fir.spv")]);
    let set =
        |arguments: &[&str]| scratch.run(&[&["set", "fir.spv", "--variable", "window"], arguments].concat());
    assert!(
        set(&["{numbanks:16}", "--dry-run", "-o", "out.spv"]).exits(0).text().contains("numbanks 4 -> 16")
    );
    set(&["{numbanks:3}", "-o", "out.spv"]).fails_with("not-power-of-two");
    set(&["-o", "out.spv"]).fails_with("nothing to do");
    assert_eq!(scratch.list(""), ["fir.spv"]);
    assert!(set(&["{numbanks:16}", "--remove", "pump", "--in-place"]).exits(0).stderr.contains("- pump 2"));
    assert_eq!(
        strings_of(&scratch.read("fir.spv"), "window"),
        ["{memory:MLAB}{sizeinfo:4,64,4}{bankwidth:16}{numbanks:16}"]
    );
    set(&["{numbank:2}", "--in-place"]).fails_with("did you mean `{numbanks:2}`?");
}

#[test]
fn an_id_that_is_also_a_decoration_group_is_not_annotated() {
    use spirv::Op;
    let mut module = Raw::parse(&read("built/plain_kernel.spv"));
    let variable = module.each(Op::Variable).next().unwrap()[1];
    module.push(Op::DecorationGroup, &[variable]);
    let error = set(&module.bytes(), &[Rule::variable("a").with("hot")]).unwrap_err();
    assert!(
        error.kind() == ErrorKind::Malformed && error.to_string().contains("decoration group"),
        "{error}"
    );
}

#[test]
fn a_pasted_blank_in_a_rule_file_is_named() {
    let error = Rule::from_toml("format =\u{a0}1\n".as_bytes()).unwrap_err().to_string();
    assert_eq!(error, "line 1, column 9: TOML takes no U+00A0 here; type a plain space");
}
