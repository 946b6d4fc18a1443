//! A gate passes only what it judged, and advice loses nothing of a rule file.

mod ivdep;
mod speed;

use crate::support::{Run, Scratch, binary, read, run};
use serde_json::{Value, json};
use spirv_annotate::{Advice, DeviceFamily, Module, ReportOptions, Rule};

const PREDICTED: &str = "rules/predicted.hw.spv";
const LARGE: &str = "gates/large_hardware.spv";
const LIBRARY: &str = "gates/library_hardware.spv";
const ADVICE: &str = "report/advice.hw.spv";

/// The code and the target's name of each finding, in any module.
fn findings(run: Run) -> Vec<String> {
    let json = run.json();
    let all = json["modules"].as_array().unwrap().iter().flat_map(|it| it["findings"].as_array().unwrap());
    let brief =
        |it: &Value| format!("{} {}", it["code"].as_str().unwrap(), it["name"].as_str().unwrap_or("-"));
    let found: Vec<_> = all.map(brief).collect();
    run.exits(i32::from(!found.is_empty()));
    found
}

fn gate(module: &str, flags: &str) -> Vec<String> {
    findings(run(&["check", module, "--format=json"].into_iter().chain(flags.split(' ')).collect::<Vec<_>>()))
}

#[test]
fn a_verdict_is_a_finding_only_on_request_and_once_for_all_kernels() {
    for module in ["rules/predicted.emu.spv", PREDICTED] {
        assert_eq!(gate(module, "--deny-warnings"), [""; 0]);
        let found = gate(module, "--select Arbitrated-Memory");
        assert_eq!(found, ["arbitrated-memory crowded", "unknown-verdict escaped"]);
        assert_eq!(gate(module, "--select unknown-verdict"), ["unknown-verdict escaped"]);
    }
    run(&["check", PREDICTED, "--select", "arbitrated"]).fails_with("arbitrated-memory");
}

#[test]
fn a_memory_without_a_verdict_passes_only_if_that_is_allowed() {
    let flags = "--select arbitrated-memory --family arria10";
    assert_eq!(gate(PREDICTED, flags), ["unknown-verdict escaped"]);
    assert_eq!(gate(PREDICTED, &format!("{flags} --allow unknown-verdict")), [""; 0]);

    // In M20Ks, its unknown replicates count against a budget too.
    let (module, scratch) = (read(PREDICTED), Scratch::with(&[]));
    let rule = Rule::variable("escaped").with("{memory:BLOCK_RAM}");
    scratch.write("m.spv", binary(&module).set(&[rule], None).unwrap().to_vec());
    let found = findings(scratch.run(&["check", "m.spv", "--max-m20k=1000", "--format=json"]));
    assert_eq!(found, ["unknown-size -", "unknown-verdict escaped"]);
}

fn m20k(module: &str) -> u64 {
    run(&["report", module, "--format=json"]).json()["modules"][0]["total"]["m20k"].as_u64().unwrap()
}

/// The arrays alone take 12 M20Ks: 8 for 4096 words of 32 bits, and 2 in each of two kernels.
#[test]
fn the_budget_is_for_all_that_the_kernels_of_a_module_take() {
    for module in ["rules/predicted.emu.spv", PREDICTED] {
        let within = |limit: u64| gate(module, &format!("--max-m20k {limit} --allow unknown-size"));
        assert!(m20k(module) > 12, "the load-store units are left out");
        assert_eq!(within(m20k(module)), [""; 0]);
        assert_eq!(within(m20k(module) - 1), ["m20k-budget calm"]);
    }
    run(&["check", PREDICTED, "--select", "m20k-budget"]).fails_with("--max-m20k");
}

/// Four task objects each build an array of four M20Ks.
#[test]
fn what_takes_the_most_is_counted_in_all_stages() {
    let check = run(&["check", "area/shared_hardware.spv", "--kernel=FourObjects", "--max-m20k=8"]).exits(1);
    assert!(check.text().contains("`scratch`: it takes the most, 16, of the"), "{}", check.text());
}

/// A function whose code is missing may take anything. A doubt about MLABs matters only where they count.
#[test]
fn blocks_that_cannot_be_counted_fail_a_budget() {
    assert_eq!(gate(PREDICTED, "--max-m20k 1000"), ["unknown-size -"]);
    assert_eq!(gate(PREDICTED, "--max-m20k 1000 --allow unknown-size"), [""; 0]);
    assert_eq!(gate(PREDICTED, "--fit AGF014"), ["unknown-size -", "unknown-verdict escaped"]);
}

/// The 10AX115 has 2,713 M20Ks, and the array alone takes 64.
/// Each of three kernels has one product of floats.
#[test]
fn dsp_blocks_have_a_budget_too() {
    let module = "explore/stages.hw.spv";
    assert_eq!(gate(module, "--max-dsp 3"), [""; 0]);
    let failure = run(&["check", module, "--max-dsp", "2"]).exits(1);
    assert!(failure.text().contains("error[dsp-budget]"), "{}", failure.text());
    assert!(failure.text().contains("of the 3 DSP blocks"), "{}", failure.text());
    run(&["check", module, "--select", "dsp-budget"]).fails_with("--max-dsp");
}

#[test]
fn a_design_must_fit_its_share_of_a_part() {
    let passed = run(&["check", LARGE, "--fit", "10AX115"]).exits(0);
    assert!(passed.stderr.contains("logic") && passed.stderr.contains("board"));
    assert_eq!(gate(LARGE, "--fit 10AX115:2"), ["does-not-fit samples"]);
    let text = run(&["check", LARGE, "--fit", "10ax115s2f45i2sges:2%"]).exits(1).text().to_owned();
    assert!(text.contains("on arria10; 2% of 10AX115 has 54"), "{text}");
    run(&["check", LARGE, "--fit", "10AX115:0"]).fails_with("above 0");
    run(&["check", LARGE, "--fit", "10AX115", "--family", "agilex7"]).fails_with("a part of arria10");
}

#[test]
fn only_the_findings_of_chosen_kernels_and_functions_count() {
    let chosen = |flags: &str| gate(PREDICTED, &format!("--select arbitrated-memory {flags}"));
    assert_eq!(chosen("--kernel Third"), ["unknown-verdict escaped"]);
    assert_eq!(chosen("--kernel Second"), ["arbitrated-memory crowded"]);
    assert_eq!(chosen("--in three_stores"), ["arbitrated-memory crowded"]);
    assert_eq!(chosen("--in run"), ["unknown-verdict escaped"]);
    // A limit is for whole kernels.
    assert_eq!(chosen("--in three_stores --max-m20k 1000").len(), 3);
    run(&["check", PREDICTED, "--in", "four_stores"]).fails_with("no function matches");
    run(&["check", PREDICTED, "--kernel", "Third", "--in", "three_stores"]).fails_with("call none");

    let ivdeps = |flags| gate("cycles/ivdep_hardware.spv", flags);
    assert_eq!(ivdeps("--kernel Members"), ["false-ivdep i"]);
}

#[test]
fn a_budget_for_chosen_kernels_counts_only_those() {
    let report = run(&["report", PREDICTED, "--format=json"]).json();
    for kernel in report["modules"][0]["kernels"].as_array().unwrap() {
        let name = kernel["name"].as_str().unwrap().rsplit("::").next().unwrap();
        let m20k = kernel["total"]["m20k"].as_u64().unwrap();
        let passes =
            |limit| gate(PREDICTED, &format!("--kernel {name} --max-m20k {limit} --allow unknown-size"));
        assert_eq!(passes(m20k), [""; 0]);
        assert_eq!(passes(m20k.saturating_sub(1)).len(), usize::from(m20k > 0));
    }
}

#[test]
fn a_library_is_judged_though_it_has_no_kernel() {
    assert_eq!(gate(LIBRARY, "--select arbitrated-memory"), ["arbitrated-memory pile"]);
    assert_eq!(gate(LIBRARY, "--max-m20k 15"), ["m20k-budget pile"]);
    assert_eq!(gate(LIBRARY, &format!("--max-m20k {}", m20k(LIBRARY))), [""; 0]);
}

/// The findings with a budget, when each module is in an archive of its own.
fn as_objects(modules: &[&str], budget: u64) -> Vec<String> {
    let scratch = Scratch::with(&[]);
    for (index, module) in modules.iter().map(|name| read(name)).enumerate() {
        let header = format!("!<arch>\n{:<48}{:<10}`\n", "m.spv/", module.len());
        scratch.write(&format!("lib{index}.a"), [header.as_bytes(), &module].concat());
    }
    findings(scratch.run(&["check", ".", "--format=json", &format!("--max-m20k={budget}")]))
}

#[test]
fn objects_share_one_budget_and_modules_do_not() {
    let all = [LARGE, LIBRARY, PREDICTED];
    let together: u64 = all.map(m20k).iter().sum();
    assert_eq!(as_objects(&all, together - 1), ["m20k-budget samples"]);
    assert_eq!(as_objects(&all, together), [""; 0]);
    // A link keeps one of each kernel.
    assert_eq!(as_objects(&[LARGE, LARGE], m20k(LARGE)), [""; 0]);
    assert_eq!(gate(LARGE, &format!("{LIBRARY} --max-m20k {}", m20k(LARGE))), [""; 0]);

    let objects = ["containers/scale.emu.o", "containers/filters.emu.o", "--max-m20k=0"];
    assert!(run(&[&["check"], &objects[..]].concat()).exits(1).text().contains("of 2 objects"));
}

#[test]
fn a_call_into_an_object_that_is_not_given_is_not_judged() {
    assert_eq!(as_objects(&[PREDICTED], 1000), ["unknown-verdict elsewhere(int*)"]);
}

#[test]
fn sarif_has_the_predicted_findings_at_their_lines() {
    let log =
        run(&["check", PREDICTED, "--select=arbitrated-memory", "--max-m20k=0", "--format=sarif"]).exits(1);
    let brief = |result: &Value| {
        let place = &result["locations"][0]["physicalLocation"];
        json!([
            result["ruleId"],
            result["level"],
            place["artifactLocation"]["uri"],
            place["region"]["startLine"]
        ])
    };
    let results: Vec<_> = log.json()["runs"][0]["results"].as_array().unwrap().iter().map(brief).collect();
    let expected =
        [("unknown-size", 29), ("arbitrated-memory", 8), ("m20k-budget", 20), ("unknown-verdict", 28)];
    assert_eq!(results, expected.map(|(code, line)| json!([code, "error", "predicted.cpp", line])));
}

#[test]
fn a_family_is_known_by_its_name_its_parts_and_its_boards() {
    use DeviceFamily::*;
    for (family, targets) in [
        (Some(Agilex7), &["Agilex7", "Agilex", "AGFB014R24A2E2V", "AGIB027R29A1E2VR3"][..]),
        (Some(Agilex5), &["agilex 5", "A5ED065BB32AE4SR0"]),
        (Some(Agilex3), &["Agilex3", "A3CZ135BB18AE7S"]),
        (Some(Stratix10), &["1SG280LU3F50I3VG", "1SX280", "intel_s10sx_pac:pac_s10_usm", "bitt_s10mx_pcie"]),
        (Some(Arria10), &["10AS066N3F40E2SG", "10ax115", "/opt/s10/intel_a10gx_pac:pac_a10", "a10_ref"]),
        (Some(Cyclone10Gx), &["Cyclone10GX", "10CX220YF780I5G"]),
        (Some(CycloneV), &["CycloneV", "5CGXFC7", "5CSEMA5F31C6"]),
        (None, &["", "agilex9", "agile", "agilex_board:7", "10CL025", "10M50DAF484C7G", "/a10/mine:board"]),
    ] {
        targets.iter().for_each(|target| assert_eq!(DeviceFamily::of_target(target), family, "{target}"));
    }
    let report = run(&["report", LARGE, "--family", "10AS066N3F40E2SG", "--format", "json"]).exits(0).json();
    assert_eq!(report["modules"][0]["family"], "arria10");
    run(&["report", LARGE, "--family", "virtex"]).fails_with("cyclonev");
}

const WINDOW: &str = "\n[[rule]]\nvariable = \"window\"\nkernel = \"run(int*, int)::Blur\"\n\
                      add = \"{bankwidth:4}{numbanks:8}\"\n";

/// The rule file with the advice on `window` added.
fn merged(existing: &[u8]) -> Vec<u8> {
    let (module, mut options) = (read(ADVICE), ReportOptions::default());
    options.variable = Some("window".into());
    let advice = [Module::parse("m", &module).unwrap().advise(&options)];
    let merged = Advice::merged_rules(&advice, existing).unwrap();
    assert_eq!(Advice::merged_rules(&advice, &merged).unwrap(), merged, "twice is not once");
    merged
}

#[test]
fn advice_follows_what_a_rule_file_says_as_it_was_saved() {
    let own =
        "# Ours.\nformat = 1\n\n[[rule]] # why\nvariable = 'window'\nadd = ['{numbanks:4}']\n# The end.\n";
    let savings: [fn(&str) -> Vec<u8>; 5] = [
        |text| text.into(),
        |text| text.replace('\n', "\r\n").into(),
        |text| format!("\u{feff}{text}").into(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        |text| text.replace("[[rule]]", "[[Rule]]").into(),
    ];
    for save in savings {
        assert_eq!(merged(&save(own)), save(&format!("{own}{WINDOW}")));
    }
    assert_eq!(merged(own.trim_end().as_bytes()), format!("{own}{WINDOW}").as_bytes());
    assert_eq!(merged(b""), format!("format = 1\n{WINDOW}").as_bytes());
}

#[test]
fn advice_is_given_again_only_after_a_rule_that_may_undo_it() {
    for (later, is_undone) in [("window", true), ("w*", true), ("line", false)] {
        let own = format!("{WINDOW}\n[[rule]]\nvariable = '{later}'\nadd = '{{numbanks:2}}'\n");
        let expected = if is_undone { format!("{own}{WINDOW}") } else { own.clone() };
        assert_eq!(merged(own.as_bytes()), expected.as_bytes());
    }
}

#[test]
fn advice_joins_rules_in_any_of_tomls_spellings() {
    let module = read(ADVICE);
    let tuned = |file: &[u8]| binary(&module).set(&Rule::from_toml(file).unwrap(), None).unwrap().to_vec();
    let expected = tuned(format!("[[rule]]\nvariable = 'line'\nadd = 'ours'\n{WINDOW}").as_bytes());
    for own in [
        "# one\nrule = [\n  # two\n  { variable = 'line', add = 'ours' }, # three\n]\n",
        "# one\n# two\nrule = { variable = 'line', add = 'ours' } # three\n",
        "# one\n[rule] # two\nvariable = 'line'\nadd = 'ours' # three\n",
        "# one\nrule.variable = 'line' # two\nrule.add = 'ours' # three\n",
    ] {
        let text = String::from_utf8(merged(own.as_bytes())).unwrap();
        assert!(["# one", "# two", "# three"].iter().all(|comment| text.contains(comment)), "{text}");
        assert!(tuned(text.as_bytes()) == expected, "{text}");
    }
}

#[test]
fn advising_on_the_tuned_module_leaves_the_rules_that_tuned_it() {
    let scratch = Scratch::with(&[(ADVICE, "plain.spv")]);
    scratch.run(&["advise", "plain.spv", "-o", "tuning.toml"]).exits(0);
    let rules = scratch.read("tuning.toml");
    assert_eq!(Rule::from_toml(&rules).unwrap().len(), 2);
    scratch.run(&["set", "plain.spv", "--rules", "tuning.toml", "-o", "tuned.spv"]).exits(0);
    for module in ["tuned.spv", "plain.spv"] {
        scratch.run(&["advise", module, "--format", "rules", "-o", "tuning.toml"]).exits(0);
        assert_eq!(scratch.read("tuning.toml"), rules);
    }

    scratch.write("Cargo.toml", "[package]\n");
    scratch.run(&["advise", "plain.spv", "-o", "Cargo.toml"]).fails_with("Cargo.toml: cannot add advice");
    assert_eq!(scratch.read("Cargo.toml"), b"[package]\n");
}

#[test]
fn rules_for_one_module_may_not_retune_another() {
    let scratch = Scratch::with(&[(ADVICE, "both/a.spv"), (ADVICE, "both/b.spv")]);
    let advise = || scratch.run(&["advise", "both", "--variable", "window", "-o", "rules.toml"]);
    advise().exits(0);
    let agreed = scratch.read("rules.toml");
    for line in ["advice.cpp:13", "advice.cpp:15"] {
        scratch.run(&["set", "both/b.spv", "--loop", line, "{nounroll}", "--in-place"]).exits(0);
    }
    advise().fails_with("another's rule would change `window`");
    assert_eq!(scratch.read("rules.toml"), agreed);
}

#[test]
fn advice_that_a_later_rule_for_a_list_undoes_is_given_again() {
    let undone =
        format!("format = 1\n{WINDOW}\n[[rule]]\nvariable = 'window, line'\nadd = '{{numbanks:2}}'\n");
    assert_eq!(merged(undone.as_bytes()), format!("{undone}{WINDOW}").as_bytes());
}

#[test]
fn a_task_that_never_ends_does_not_excuse_a_call_that_is_not_followed() {
    let found = gate("graph/rows_hardware.spv", "--select slow-loop");
    assert!(
        matches!(&found[..], [only] if only.starts_with("unknown-cycles") && only.ends_with("::Relayed")),
        "{found:?}"
    );
}
