//! What users have stored, and what the manual has shown them. The files in `tests/format-1/` are as a
//! release wrote them: add to them, and never edit what is there.

use crate::support::{extends, lowering, read, root, run, strings_of};
use serde_json::Value;
use spirv_annotate::{
    Advice, Binary, Format, Listing, LowerOptions, Module, Profile, Report, ReportOptions, Result, Rule,
    Sizeinfo, Woven,
};
use std::collections::BTreeSet;

fn stored(name: &str) -> Vec<u8> {
    std::fs::read(root().join("tests/format-1").join(name)).unwrap()
}

#[test]
fn stored_listings_open_whole() -> Result<()> {
    let module = stored("module.spv");
    let expected: [(_, &[&[u8]]); 5] = [
        ((1, None), &[b"@critical_path()"]),
        ((2, None), &[b"{memory:MLAB}{sizeinfo:4,16}{numbanks:8}", b"say \"hi\"\\\n\r\t\xff"]),
        ((5, None), &[b"{numbanks:2}"]),
        ((7, Some(0)), &[b"{pump:1}"]),
        ((7, Some(1)), &[b"{pump:1}"]),
    ];
    for listing in ["listing.txt", "listing.json"] {
        let edited = Binary::parse("groups.spv", &module)?.apply(&stored(listing), None)?.to_vec();
        assert_eq!(
            lowering(&edited),
            expected.map(|(target, strings)| (target, strings.iter().map(|s| s.to_vec()).collect()))
        );
        let (mut options, mut json) = (LowerOptions::default(), Vec::new());
        options.sizeinfo = Sizeinfo::Stored;
        Listing::write(&[Module::parse("groups.spv", &edited)?.lower(options)], Format::Json, &mut json)
            .unwrap();
        assert!(extends(
            &serde_json::from_slice(&json).unwrap(),
            &serde_json::from_slice(&stored("listing.json")).unwrap()
        ));
    }
    Ok(())
}

#[test]
fn a_stored_rule_file_opens_whole() -> Result<()> {
    let edited = Binary::parse("m", &stored("module.spv"))?
        .set(&Rule::from_toml(&stored("rules.toml"))?, None)?
        .to_vec();
    assert_eq!(
        strings_of(&edited, "a"),
        ["{memory:DEFAULT}{sizeinfo:4,16}{numbanks:2}", "before the group", "after the group", "hot"]
    );
    assert_eq!(strings_of(&edited, "main"), ["@critical_path()"]);
    Ok(())
}

/// Adds the path of each field in `value`, such as `lower.modules.source`.
fn add_fields(value: &Value, path: &str, fields: &mut BTreeSet<String>) {
    value.as_array().into_iter().flatten().for_each(|item| add_fields(item, path, fields));
    for (name, inner) in value.as_object().into_iter().flatten() {
        let path = format!("{path}.{name}");
        add_fields(inner, &path, fields);
        fields.insert(path);
    }
}

#[test]
fn json_fields_stay() {
    let mut fields = BTreeSet::new();
    for [command, first, second] in [
        ["lower", "compiled", "built"],
        ["check", "compiled", "rules"],
        ["diff", "retune/before.hw.spv", "retune/after.hw.spv"],
        ["report", "compiled", "report"],
        ["report", "built/untraced.spv", "built/groups.spv"],
    ] {
        add_fields(&run(&[command, first, second, "--format", "json"]).json(), command, &mut fields);
    }
    for line in [
        "advise report/advice.hw.spv report/stated.hw.spv",
        "controls controls",
        "diff --all controls/loops_before.hw.spv controls/loops_after.hw.spv",
        "diff --all retune patch",
        "profile profile/stored/counts.profile",
    ] {
        let arguments: Vec<_> = line.split(' ').chain(["--format", "json"]).collect();
        add_fields(&run(&arguments).json(), arguments[0], &mut fields);
    }
    // Each line has an object's path, then its fields.
    for line in String::from_utf8(stored("json-fields.txt")).unwrap().lines() {
        let (object, names) = line.split_once(' ').unwrap();
        for name in names.split(' ') {
            assert!(fields.contains(&format!("{object}.{name}")), "{object} has lost `{name}`");
        }
    }
}

/// The parser reads from the left, so it reaches `--help` only if it takes what comes before.
fn is_accepted(command: &str, argument: &str) -> bool {
    run(&[command, argument, "--help"]).status == 0
}

#[test]
fn flags_and_their_values_stay() {
    for refused in ["--format=sarif", "--dialect=json", "--loop=x", "--output"] {
        assert!(!is_accepted("lower", refused), "{refused}");
    }
    let (output, family) = ("-o=x --output=x", "--family=agilex7|agilex5|stratix10|arria10|cyclone10gx");
    let edit = "--in-place --dry-run -q --quiet --form=native|strings";
    for (command, offered) in [
        ("lower", format!("{output} --format=text|json --dialect=front-end|translator")),
        ("lower", "--sizeinfo=auto|stored|derive --icpx=x --color=auto|always|never -j=1 --jobs=1".into()),
        ("apply", format!("{output} {edit}")),
        ("set", format!("{output} {edit} --variable=x --function=x --loop=x --rules=x --in=x --kernel=x")),
        ("set", "--remove=x --allow-unmatched".into()),
        (
            "check",
            format!("{output} {family} --format=text|json|sarif --deny-warnings --allow=pump-conflict"),
        ),
        ("check", "--select=arbitrated-memory|unknown-verdict --max-m20k=1".into()),
        ("diff", format!("{output} {family} --format=text|json|patch --all")),
        (
            "report",
            format!("{output} {family} --format=text|json|html --kernel=x --variable=x --min-bytes=1"),
        ),
        ("advise", format!("{output} {family} --format=text|json|rules|patch --kernel=x --variable=x")),
        ("controls", format!("{output} --format=text|json")),
        ("convert", format!("{output} --to=native|strings --in-place")),
        ("strip", format!("{output} --in-place")),
        ("extract", output.into()),
        ("snapshot", "--update --snapshots=x --print".into()),
        ("man", output.into()),
        ("completions", "bash elvish fish powershell zsh".into()),
        #[cfg(target_os = "linux")]
        (
            "build",
            "--rules=x --check --deny-warnings --allow=pump-conflict --keep=x --profile -q --quiet".into(),
        ),
        ("cmake", output.into()),
        ("profile", format!("{output} --format=text|json|html|trace")),
    ] {
        for option in offered.split(' ') {
            let (flag, values) = option.split_at(option.find('=').map_or(option.len(), |at| at + 1));
            for argument in values.split('|').map(|value| format!("{flag}{value}")) {
                assert!(is_accepted(command, &argument), "`{command}` has lost `{argument}`");
            }
        }
    }
}

#[test]
fn rule_codes_stay() {
    let codes = "malformed-attribute not-power-of-two value-out-of-range unknown-memory-kind unknown-merge-direction \
        bank-bits-not-consecutive bank-bits-count register-conflict pump-conflict repeated-attribute misplaced-attribute \
        missing-capability missing-extension banks-exceed-array bank-bits-beyond-address sizeinfo-mismatch \
        merge-mixed-directions merge-single-member damaged-text misspelt-key attribute-on-function critical-path-arguments \
        bank-narrower-than-element stride-not-multiple-of-word surplus-operands wasted-blocks arbitrated-memory \
        unknown-verdict m20k-budget";
    assert!(is_accepted("check", &format!("--allow={}", codes.replace(' ', ","))));
}

#[test]
fn a_stored_rule_file_with_controls_opens_whole() -> Result<()> {
    let bytes = stored("controls.spv");
    let edited = Binary::parse("m", &bytes)?.set(&Rule::from_toml(&stored("controls.toml"))?, None)?.to_vec();
    assert_eq!(strings_of(&edited, "a"), ["{memory:DEFAULT}{sizeinfo:4,4}{numbanks:2}"]);
    let controls = Module::parse("m", &edited)?.controls();
    let kernel = &controls.kernels()[0];
    assert_eq!(kernel.controls(), "{scheduler_target_fmax_mhz:480}");
    let first = &controls.loops()[kernel.loops()[0]];
    assert_eq!(first.controls(), Some("{unroll:4}{initiation_interval:2}{nofusion}"));
    assert_eq!(controls.loops()[15].controls(), Some(""));
    Ok(())
}

fn written(write: impl FnOnce(&mut Vec<u8>) -> std::io::Result<()>) -> String {
    let mut out = Vec::new();
    write(&mut out).unwrap();
    String::from_utf8(out).unwrap()
}

#[test]
fn the_manuals_calls_select_loops_and_kernels() -> Result<()> {
    let bytes = stored("controls.spv");
    let rules = [
        Rule::loop_at("loops.h:36").with("{ivdep:8}"),
        Rule::kernel_named("Loops").with("{max_concurrency:2}"),
    ];
    let edited = Binary::parse("m", &bytes)?.set(&rules, None)?.to_vec();
    let snapshot = Module::parse("m", &edited)?.snapshot().to_string();
    assert!(snapshot.contains("controls = {max_concurrency:2}\n") && snapshot.contains(" = {ivdep:8}\n"));
    Ok(())
}

#[test]
fn the_manuals_calls_take_a_translation_of_bitcode() -> Result<()> {
    let (object, module) = (read("containers/bitcode.o"), stored("module.spv"));
    let binary = Binary::parse("m", &object)?;
    assert_eq!(binary.bitcode().map(|(_, code)| &code[..2]).collect::<Vec<_>>(), [b"BC"]);
    assert!(binary.with_translations([Some(&module[..])]).modules().next().unwrap()?.as_bytes() == module);
    Ok(())
}

#[test]
fn the_manuals_calls_report_and_advise() -> Result<()> {
    let (bytes, mut options) = (read("rules/predicted.hw.spv"), ReportOptions::default());
    (options.kernel, options.variable) = (Some("First".into()), Some("crowded".into()));
    let report = |bytes: &[u8]| {
        let report = Module::parse("m", bytes).unwrap().report(&options);
        assert_eq!(report.kernels().len(), 1);
        written(|out| Report::write(&[report], Format::Json, out))
    };
    assert!(report(&bytes).contains("\"arbitrated\""));

    // Three stores and a load fit the four ports of a double-pumped memory.
    let advice = Module::parse("m", &bytes)?.advise(&options);
    assert_eq!((advice.iter().count(), advice.rules().len()), (1, 1));
    let tuned = Binary::parse("m", &bytes)?.set(&advice.rules(), None)?.to_vec();
    assert!(
        strings_of(&tuned, "crowded")[0].contains("{pump:2}") && report(&tuned).contains("\"stall-free\"")
    );
    let rule_file = written(|out| Advice::write(&[advice], Format::Rules, out));
    assert!(
        Binary::parse("m", &bytes)?.set(&Rule::from_toml(rule_file.as_bytes())?, None)?.to_vec() == tuned
    );
    Ok(())
}

#[test]
fn the_manuals_calls_weave_and_read_a_profile() -> Result<()> {
    let bytes = read("compiled/average.emu.spv");
    let woven: Woven = Module::parse("m", &bytes)?.weave()?;
    assert!(!woven.map().is_empty() && Woven::HOST_SOURCE.contains("SPIRV_ANNOTATE_PROFILE"));

    let run = read("profile/stored/counts.profile");
    let profile = Profile::parse("first", &run)?.plus("second", &run)?;
    assert!(written(|out| profile.write(Format::Trace, out)).contains("traceEvents"));
    Ok(())
}
