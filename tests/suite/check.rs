//! Rules: each fires on its own fixture, and none cries wolf.

use crate::support::{Run, Scratch, binary, modules, read, root, run, run_with, text_listing};
use spirv_annotate::{Findings, Form, Module, Severity};
use std::collections::BTreeSet;

fn codes(module: &[u8]) -> BTreeSet<&'static str> {
    Module::parse("m", module).unwrap().check().iter().map(|finding| finding.code()).collect()
}

#[test]
fn each_rule_has_a_fixture_that_breaks_it_alone_and_an_entry_in_the_manual() {
    let manual = std::fs::read_to_string(root().join("docs/rules.md")).unwrap();
    for code in Findings::codes() {
        let module = read(&format!("rules/{code}.spv"));
        assert_eq!(codes(&module), [code].into());
        assert!(manual.contains(&format!("| `{code}` |")), "{code}");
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
            found.insert(format!("{} {}", finding.location().unwrap(), finding.code()));
        }
    }
    let expected = [
        // `keys` and `all` each name a group of one.
        "every_attribute.cpp:22 merge-single-member",
        "every_attribute.cpp:30 merge-single-member",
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
    assert!(found.iter().eq(expected), "{found:#?}");
}

#[test]
fn load_store_decorations_must_agree_with_their_text() {
    for (decoration, instead) in [(5900, &[5900, 8][..]), (5902, &[44, 4])] {
        let mut module = crate::support::raw::Raw::parse(&read("compiled/builtins.hw.spv"));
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
    let edited =
        crate::support::apply(&module, &text_listing(&module).replacen("{numbanks:2}", "{numbanks:3}", 1))
            .unwrap();
    let findings =
        crate::support::run_with(root(), &["check", "-", "--format", "json"], &edited).exits(1).json();
    let findings = findings["modules"][0]["findings"].as_array().unwrap();
    assert_eq!(
        (findings.len(), &findings[0]["occurrences"], &findings[0]["location"]["line"]),
        (1, &4.into(), &7.into())
    );
}

#[test]
fn critical_path_takes_its_arguments_in_any_order() {
    let module = read("built/plain_kernel.spv");
    let warns = |text: &str| {
        !codes(&crate::support::apply(&module, &format!("{}%1 = \"{text}\"", text_listing(&module))).unwrap())
            .is_empty()
    };
    for good in ["", "()", "( )", "(flow='outin',pointcut='before_async')", "(scope='x=1')", "_like(1)"] {
        assert!(!warns(&format!("@critical_path{good}")), "{good}");
    }
    for bad in [
        "(",
        "(around)",
        "(pointcut='_async')",
        "(flow='in' scope='s')",
        "(flow='in',)",
        "(flow='in', flow='out')",
        "(Flow='in')",
    ] {
        assert!(warns(&format!("@critical_path{bad}")), "{bad}");
    }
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
    assert_eq!(archived["properties"]["module"], "out/..//out/./lib.a(m.spv)");
    let piped = result(run_with(&scratch.path(""), &["check", "-", "--format", "sarif"], &module));
    assert!(uri(&piped).is_null() && piped["ruleId"] == "pump-conflict");
}

#[test]
fn a_fault_on_a_later_access_to_a_member_is_found() {
    let module = read("retune/folded_before_opt.hw.spv");
    let listing =
        text_listing(&module).replace("%83  also %93", "%93 = {memory:DEFAULT}{sizeinfo:4,16}{numbanks:3}");
    let edited = binary(&module).apply(listing.as_bytes(), None).unwrap().to_vec();
    assert_eq!((codes(&module), codes(&edited)), ([].into(), ["not-power-of-two"].into()));
}
