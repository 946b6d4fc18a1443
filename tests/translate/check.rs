//! Rules: each fires on its own fixture, and none cries wolf.

use super::diff::between;
use crate::support::laws::force;
use crate::support::raw::{self, Raw};
use crate::support::{
    Run, Scratch, apply, binary, lowering, modules, read, root, run, run_with, text_listing,
};
use spirv::Op;
use spirv_annotate::{Findings, Form, Module, Rule, Severity, TargetKind};
use std::collections::BTreeSet;

fn codes(module: &[u8]) -> BTreeSet<&'static str> {
    Module::parse("m", module).unwrap().check().iter().map(|finding| finding.code()).collect()
}

#[test]
fn each_rule_has_a_fixture_that_breaks_it_alone_and_an_entry_in_the_manual() {
    let manual = std::fs::read_to_string(root().join("docs/rules.md")).unwrap();
    for code in Findings::codes() {
        assert!(manual.contains(&format!("| `{code}` |")), "{code}");
        // The tests of the gates have the fixtures of these.
        let of_memories = [
            "arbitrated-memory",
            "unknown-verdict",
            "m20k-budget",
            "dsp-budget",
            "unknown-size",
            "does-not-fit",
        ];
        let of_loops = ["false-ivdep", "slow-loop", "cycle-budget", "unknown-cycles"];
        if of_memories.contains(&code) || of_loops.contains(&code) || code == "stale-module" {
            continue;
        }
        let module = read(&format!("rules/{code}.spv"));
        assert_eq!(codes(&module), [code].into());
        if !code.starts_with("missing-") {
            assert_eq!(codes(&binary(&module).convert(Form::Strings).unwrap().to_vec()), [code].into());
        }
    }
}

/// Every finding on the compiler's output, each read against its source.
#[test]
fn the_compilers_output_raises_no_false_alarm() {
    let mut found = BTreeSet::new();
    for name in modules().iter().filter(|name| name.starts_with("compiled/") || name.starts_with("retune/")) {
        let bytes = read(name);
        for finding in Module::parse(name, &bytes).unwrap().check().iter() {
            assert!(
                finding.severity() == Severity::Warning || name == "compiled/quirks.hw.spv",
                "{name}: {finding:?}"
            );
            let location = finding.location().unwrap().to_string();
            found.insert(format!("{} {}", location.rsplit('/').next().unwrap(), finding.code()));
        }
    }
    let expected = [
        // `keys` and `all` each name a group of one.
        "every_attribute.cpp:22 merge-single-member",
        "every_attribute.cpp:30 merge-single-member",
        // A stride of 2 with words of 8.
        "properties.cpp:24 stride-not-multiple-of-word",
        // All three texts are damaged, and the merge is a group of one.
        "non_ascii.cpp:10 damaged-text",
        "non_ascii.cpp:11 damaged-text",
        "non_ascii.cpp:11 merge-single-member",
        "non_ascii.cpp:6 damaged-text",
        "quirks.cpp:21 merge-single-member",
        "quirks.cpp:22 merge-single-member",
        // 2^32 banks on four words, which the hardware form damages to 0.
        "quirks.cpp:23 banks-exceed-array",
        "quirks.cpp:23 not-power-of-two",
    ];
    assert_eq!(found, expected.map(str::to_owned).into());
}

#[test]
fn load_store_decorations_must_agree_with_their_text() {
    for (decoration, instead) in [(5900, &[5900, 8][..]), (5902, &[44, 4])] {
        let mut module = Raw::parse(&read("compiled/builtins.hw.spv"));
        let (_, operands) = module
            .instructions
            .iter_mut()
            .find(|(_, operands)| operands.starts_with(&[214, decoration]))
            .unwrap();
        operands.splice(1.., instead.iter().copied());
        assert_eq!(codes(&module.bytes()), ["repeated-attribute"].into());
    }
}

#[test]
fn a_member_is_one_finding() {
    let module = read("compiled/line_buffer.hw.spv");
    let edited = force(&module, &text_listing(&module).replacen("{numbanks:2}", "{numbanks:3}", 1)).unwrap();
    let findings = run_with(root(), &["check", "-", "--format", "json"], &edited).exits(1).json();
    let findings = findings["modules"][0]["findings"].as_array().unwrap();
    assert_eq!(
        (findings.len(), &findings[0]["occurrences"], &findings[0]["location"]["line"]),
        (1, &4.into(), &7.into())
    );
}

/// What PerfFlowAspect's scanner and parser make of each text.
#[test]
fn critical_path_follows_perfflowaspects_grammar() {
    let module = read("built/plain_kernel.spv");
    let messages = |text: &str| {
        let edited = apply(&module, &format!("{}%1 = {text:?}", text_listing(&module))).unwrap();
        let findings = Module::parse("m", &edited).unwrap().check();
        findings.iter().map(|finding| finding.message().to_owned()).collect::<String>()
    };
    let accepted = [
        "()",
        " ( )",
        "();",
        "()\n",
        "(flow='outin',pointcut='before_async')",
        "(scope='x=1')",
        "(scope='inner')",
        r"(scope='it\'s')",
        "_like(1)",
    ];
    let dropped = [
        "",
        "(",
        "(pointcut='_async')",
        "(flow='in' scope='s')",
        "(flow='in',)",
        "(flow=in)",
        "(flow=\"in\")",
        "(Flow='in')",
        "(scope='in')",
        "(scope='after_async')",
        "(scope='open)",
        "(flow='in',\nscope='s')",
        "(), more",
    ];
    let partly_ignored = ["(before)", "(flow='in', flow='out')"];
    for name in ["@critical_path", "@perfflowaspect.aspect.critical_path"] {
        let says = |rest: &str, what: &str| {
            assert!(messages(&format!("{name}{rest}")).contains(what), "{name}{rest}")
        };
        accepted.iter().for_each(|rest| assert_eq!(messages(&format!("{name}{rest}")), ""));
        dropped.iter().for_each(|rest| says(rest, "would drop all of"));
        partly_ignored.iter().for_each(|rest| says(rest, "would ignore"));
    }
    assert_eq!(messages("see @critical_path in the manual"), "");
}

#[test]
fn a_later_memory_kind_replaces_the_default_if_both_go_by_number() {
    let module = read("built/plain_kernel.spv");
    let (both, plain) = (r#"{5826:"DEFAULT"}{5827:"2"}{5826:"BLOCK_RAM"}"#, "{memory:BLOCK_RAM}{numbanks:2}");
    let listed = |form: &str, string: &str| {
        apply(&module, &format!("{}form {form}\n%2 = {string}", text_listing(&module)))
    };
    let stored = listed("strings", &format!("text {both}")).unwrap();
    let native = listed("native", plain).unwrap();
    assert_eq!(codes(&stored), [].into());
    assert!(between(&stored, &native).is_empty());
    assert_eq!(lowering(&binary(&stored).convert(Form::Native).unwrap().to_vec()), lowering(&native));
    assert_eq!(lowering(&listed("native", both).unwrap()), lowering(&native));

    let average = read("compiled/average.hw.spv");
    let set =
        |string| binary(&average).set(&[Rule::variable("ring").with(string)], None).map(|edit| edit.to_vec());
    assert!(set(both).unwrap() == set(plain).unwrap());
    // By name the translator takes the first, and so it does after any other kind.
    assert!(
        set("{memory:DEFAULT}{memory:BLOCK_RAM}").is_err()
            && set(r#"{5826:"MLAB"}{5826:"BLOCK_RAM"}"#).is_err()
    );
}

#[test]
fn an_fpga_mem_can_have_any_positive_number_of_banks() {
    for (banks, expected) in [(3, &[][..]), (0, &["not-power-of-two"])] {
        let mut module = Raw::parse(&read("compiled/properties.hw.spv"));
        // `untuned` has no property that would give it away.
        let untuned =
            module.instructions.iter().position(|(_, operands)| operands.starts_with(&[529, 5826])).unwrap();
        module.instructions.insert(untuned, (Op::Decorate as u32, vec![529, 5827, banks]));
        let mut found = codes(&module.bytes());
        assert!(found.remove("stride-not-multiple-of-word") && found.iter().eq(expected), "{found:?}");
    }
}

#[test]
fn a_bank_is_too_narrow_only_below_the_smallest_number_in_the_array() {
    for (design, variable, narrowest) in [("average", "ring", 4), ("line_buffer", "rows", 2)] {
        for form in ["emu", "hw"] {
            let module = read(&format!("compiled/{design}.{form}.spv"));
            let warns = |width: u32| {
                let rule = Rule::variable(variable).with(&format!("{{bankwidth:{width}}}"));
                codes(&binary(&module).set(&[rule], None).unwrap().to_vec())
                    .contains("bank-narrower-than-element")
            };
            assert!(warns(narrowest / 2) && !warns(narrowest), "{design}.{form}");
        }
    }
}

#[test]
fn words_after_the_operands_of_any_decoration_are_found() {
    let module = Raw::parse(&read("compiled/every_attribute.hw.spv"));
    // UserSemantic, Register, Memory, Doublepump and Merge.
    for decoration in [5635, 5825, 5826, 5831, 5834] {
        let mut longer = module.clone();
        let is_it = |(opcode, operands): &&mut (u32, Vec<u32>)| {
            *opcode == Op::Decorate as u32 && operands[1] == decoration
        };
        longer.instructions.iter_mut().find(is_it).unwrap().1.extend(raw::string("two"));
        let bytes = longer.bytes();
        let findings = Module::parse("m", &bytes).unwrap().check();
        let surplus: Vec<_> =
            findings.iter().filter(|finding| finding.code() == "surplus-operands").collect();
        assert!(
            matches!(surplus[..], [only] if only.message().ends_with("\"two\"")),
            "{decoration}: {surplus:?}"
        );
    }
}

#[test]
fn a_finding_gives_its_target_and_its_hint() {
    let module = read("compiled/quirks.hw.spv");
    let findings = Module::parse("m", &module).unwrap().check();
    let finding = findings.iter().find(|finding| finding.code() == "not-power-of-two").unwrap();
    assert_eq!((finding.kind(), finding.name()), (TargetKind::Variable, Some("huge")));
    assert!(finding.function().unwrap().starts_with("quirks(") && finding.hint().starts_with("use 1, 2, 4"));
}

#[test]
fn the_exit_status_follows_severity_and_allowances() {
    run(&["check", "compiled/fir.hw.spv", "--deny-warnings"]).exits(0);
    run(&["check", "rules/misspelt-key.spv"]).exits(0);
    run(&["check", "rules/misspelt-key.spv", "--deny-warnings"]).exits(1);
    run(&["check", "rules/pump-conflict.spv"]).exits(1);
    run(&["check", "rules/pump-conflict.spv", "--allow", "Pump-Conflict"]).exits(0);
    run(&["check", "rules/pump-conflict.spv", "--allow", "pump-conflit"]).fails_with("pump-conflict");
    assert!(
        run(&["check", "missing.spv", "rules/pump-conflict.spv"])
            .fails_with("missing.spv")
            .text()
            .contains("pump-conflict")
    );
}

#[test]
fn sarif_has_a_result_for_each_finding_with_its_rule_and_place() {
    let log = run(&["check", "compiled/quirks.hw.spv", "--format", "sarif"]).exits(1).json();
    let (rules, results) =
        (&log["runs"][0]["tool"]["driver"]["rules"], log["runs"][0]["results"].as_array().unwrap());
    assert!(results.len() == 2 && results.iter().all(|result| rules[result["ruleIndex"].as_u64().unwrap() as usize]["id"] == result["ruleId"]));
    let expected =
        serde_json::json!({"artifactLocation": {"uri": "quirks.cpp"}, "region": {"startLine": 23}});
    assert_eq!(results[1]["locations"][0]["physicalLocation"], expected);
    assert!(results[1]["message"]["text"].as_str().unwrap().contains("`{{numbanks:0}}`"));
}

#[test]
fn a_sarif_location_is_a_normal_path_of_a_real_file() {
    let module = read("rules/pump-conflict.spv");
    let header = format!("!<arch>\n{:<48}{:<10}`\n", "m.spv/", module.len());
    let scratch = Scratch::with(&[]);
    scratch.write("out/lib.a", [header.as_bytes(), &module].concat());
    let result = |run: Run| run.exits(1).json()["runs"][0]["results"][0].take();
    let uri = |result: &serde_json::Value| {
        result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"].clone()
    };

    let archived = result(scratch.run(&["check", "out/..//out/./lib.a", "--format", "sarif"]));
    assert_eq!(uri(&archived), "out/lib.a");
    assert_eq!(archived["properties"]["module"], "out/lib.a(m.spv)");
    let piped = result(run_with(&scratch.path(""), &["check", "-", "--format", "sarif"], &module));
    assert_eq!(uri(&piped), "-");
}

#[test]
fn sarif_has_all_that_code_scanning_requires() {
    let log = run(&["check", "rules", "compiled", "--format", "sarif"]).exits(1).json();
    let has_text = |message: &serde_json::Value| {
        message["text"].as_str().is_some_and(|text| (1..=1024).contains(&text.len()))
    };
    let rules = log["runs"][0]["tool"]["driver"]["rules"].as_array().unwrap();
    assert_eq!(rules.len(), Findings::codes().count());
    for rule in rules {
        assert!(
            ["shortDescription", "fullDescription", "help"].iter().all(|field| has_text(&rule[field])),
            "{rule}"
        );
    }
    let results = log["runs"][0]["results"].as_array().unwrap();
    assert!(results.len() > rules.len());
    for result in results {
        let physical = &result["locations"][0]["physicalLocation"];
        assert!(
            physical["artifactLocation"]["uri"].is_string()
                && physical["region"]["startLine"].as_u64() > Some(0),
            "{result}"
        );
    }
}

#[test]
fn a_fault_on_a_later_access_to_a_member_is_found() {
    let module = read("retune/folded_before_opt.hw.spv");
    let listing =
        text_listing(&module).replace("%83  also %93", "%93 = {memory:DEFAULT}{sizeinfo:4,16}{numbanks:3}");
    let edited = force(&module, &listing).unwrap();
    assert_eq!((codes(&module), codes(&edited)), ([].into(), ["not-power-of-two"].into()));
}

/// `calm` has 131,072 bits, and an M20K 20,480.
#[test]
fn blocks_are_wasted_only_if_many_are_nearly_empty() {
    let module = read("rules/predicted.hw.spv");
    for (attributes, is_wasteful) in [
        ("{numbanks:32}", false),
        ("{numbanks:64}", true),
        ("{numbanks:64}{private_copies:2}", false),
        ("{bankwidth:512}", true),
        ("{memory:MLAB}{numbanks:64}", false),
        ("{memory:DEFAULT}{numbanks:64}", false),
        ("{memory:DEFAULT}{numbanks:4096}", true),
    ] {
        let edit = binary(&module).set(&[Rule::variable("calm").with(attributes)], None).unwrap();
        assert_eq!(codes(&edit.to_vec()).contains("wasted-blocks"), is_wasteful, "{attributes}");
        assert_eq!(edit.warnings().len(), usize::from(is_wasteful), "{attributes}");
    }
}

#[test]
fn locals_with_the_same_decorations_are_each_judged_by_their_own_type() {
    let module = read("compiled/average.hw.spv");
    let rules = ["ring", "unused", "recent"]
        .map(|name| Rule::variable(name).without("memory").without("pump").with("{numbanks:16}"));
    let edited = binary(&module).set(&rules, None).unwrap().to_vec();
    let listing = crate::support::text_listing(&edited);
    let bare = ["{sizeinfo:4,16}", "{sizeinfo:4,8}", "{sizeinfo:2,4,2}"]
        .iter()
        .fold(listing, |listing, sizeinfo| listing.replace(sizeinfo, ""));
    let edited = crate::support::apply(&edited, &bare).unwrap();
    let findings = Module::parse("test", &edited).unwrap().check();
    let faulty: Vec<_> = findings.iter().map(|finding| (finding.name().unwrap(), finding.code())).collect();
    assert_eq!(faulty, [("recent", "banks-exceed-array"), ("unused", "banks-exceed-array")]);
}
