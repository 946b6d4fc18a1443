//! What every release has offered. Add to this file and to `tests/format-1/`; never edit what is there.

use crate::support::{extends, lowering, root, run, strings_of};
use serde_json::Value;
use spirv_annotate::{
    Advice, Aspect, Attribute, Binary, Change, ChangeKind, CheckOptions, Controls, DeviceFamily, Dialect,
    Diff, Edit, Entry, Error, ErrorKind, Finding, Findings, Form, Format, Kernel, KernelControls, KeyChange,
    Listing, Location, LoopControls, LowerOptions, Memory, MemoryKind, Module, Profile, Report,
    ReportOptions, Result, Rule, Severity, Sizeinfo, SourcePatch, Suggestion, TargetKind, Unmatched, Verdict,
    Woven,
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

#[test]
fn flags_and_their_values_stay() {
    for (command, offered) in [
        (
            "lower",
            "-o --output --format text json --dialect front-end translator --sizeinfo auto stored derive",
        ),
        ("apply", "-o --output --in-place --dry-run -q --quiet --form native strings"),
        ("set", "--variable --function --rules --in --kernel --remove --allow-unmatched"),
        ("set", "-o --output --in-place --dry-run -q --quiet --form native strings"),
        ("check", "-o --output --format text json sarif --deny-warnings --allow"),
        ("diff", "-o --output --format text json --color auto always never -j --jobs"),
        ("report", "-o --output --format text json html --kernel"),
        ("convert", "--to native strings -o --output --in-place"),
        ("strip", "-o --output --in-place"),
        ("extract", "-o --output"),
        ("man", "-o --output"),
        ("completions", "bash elvish fish powershell zsh"),
        ("lower", "--icpx"),
        ("set", "--loop"),
        ("check", "--select --max-m20k --family"),
        ("diff", "--all --family patch"),
        ("report", "--variable --min-bytes --family agilex7 agilex5 stratix10 arria10 cyclone10gx"),
        ("advise", "-o --output --format text json rules patch --kernel --variable --family"),
        ("controls", "-o --output --format text json"),
        #[cfg(target_os = "linux")]
        ("build", "--rules --check --deny-warnings --allow --keep --profile -q --quiet"),
        ("cmake", "-o --output"),
        ("profile", "-o --output --format text json html trace"),
    ] {
        let help = run(&[command, "-h"]).exits(0);
        let options = help.text().split("Examples:").next().unwrap();
        let words: BTreeSet<_> = options.split(|c: char| !c.is_alphanumeric() && c != '-').collect();
        offered.split(' ').for_each(|word| assert!(words.contains(word), "`{command}` has lost `{word}`"));
    }
}

#[test]
fn rule_codes_stay() {
    let codes = "malformed-attribute not-power-of-two value-out-of-range unknown-memory-kind unknown-merge-direction \
        bank-bits-not-consecutive bank-bits-count register-conflict pump-conflict repeated-attribute misplaced-attribute \
        missing-capability missing-extension banks-exceed-array bank-bits-beyond-address sizeinfo-mismatch \
        merge-mixed-directions merge-single-member damaged-text misspelt-key attribute-on-function critical-path-arguments";
    assert!(codes.split(' ').all(|code| Findings::codes().any(|known| known == code)));
    let codes = "bank-narrower-than-element stride-not-multiple-of-word surplus-operands wasted-blocks \
        arbitrated-memory unknown-verdict m20k-budget";
    assert!(codes.split(' ').all(|code| Findings::codes().any(|known| known == code)));
}

#[test]
fn the_reading_api_stays() -> Result<()> {
    fn is_shareable<T: Send + Sync + std::fmt::Debug>(_: &T) {}
    let bytes = crate::support::read("compiled/quirks.hw.spv");
    let module: Module = Binary::parse("q", &bytes)?.modules().next().unwrap()?;
    assert_eq!((module.source(), module.as_bytes()), ("q", &bytes[..]));

    let mut options = LowerOptions::default();
    assert_eq!((options.dialect, options.sizeinfo), (Dialect::FrontEnd, Sizeinfo::Auto));
    (options.dialect, options.sizeinfo) = (Dialect::Translator, Sizeinfo::Derive);
    let listing: Listing = module.lower(options);
    let entry: &Entry = &listing.entries()[0];
    let location: &Location = entry.location().unwrap();
    assert_eq!((listing.source(), listing.form()), ("q", Some(Form::Native)));
    assert_eq!(
        (entry.id(), entry.member(), entry.kind(), entry.name()),
        (136, None, TargetKind::Variable, Some("spaced"))
    );
    assert!(entry.function().unwrap().starts_with("quirks(") && entry.annotations().len() == 2);
    assert_eq!(
        (location.file(), location.line(), location.to_string().as_str()),
        ("quirks.cpp", 21, "quirks.cpp:21")
    );
    let kinds = [
        TargetKind::Member,
        TargetKind::Function,
        TargetKind::Parameter,
        TargetKind::Type,
        TargetKind::Value,
    ];
    assert_eq!(kinds.map(|kind| kind.to_string()), ["member", "function", "parameter", "type", "value"]);

    let mut findings: Findings = module.check();
    findings.allow("merge-single-member");
    findings.attach_excerpts(|location| Some(format!("line {}", location.line()).into_bytes()));
    let finding: &Finding = findings.iter().next().unwrap();
    assert_eq!(
        (finding.code(), finding.severity(), finding.id(), finding.member()),
        ("not-power-of-two", Severity::Error, 138, None)
    );
    assert!(finding.message().contains("huge") && finding.location().is_some() && findings.has_errors());
    assert_eq!((findings.source(), Severity::Warning.to_string().as_str()), ("q", "warning"));
    is_shareable(&(&module, &listing, &findings));
    for (format, mark) in [
        (Format::Text, "line 23"),
        (Format::ColoredText, "\x1b["),
        (Format::Json, "\"findings\""),
        (Format::Sarif, "2.1.0"),
    ] {
        let mut out = Vec::new();
        Findings::write(std::slice::from_ref(&findings), format, &mut out).unwrap();
        assert!(String::from_utf8(out).unwrap().contains(mark));
    }
    Ok(())
}

#[test]
fn the_report_api_stays() -> Result<()> {
    let bytes = stored("module.spv");
    let module = Module::parse("m", &bytes)?;
    let mut options = ReportOptions::default();
    options.kernel = Some("absent".to_owned());
    assert_eq!(module.report(&options).unmatched().map(Error::kind), Some(ErrorKind::NoMatch));
    let mut page = Vec::new();
    Report::write(&[module.report(&ReportOptions::default())], Format::Html, &mut page).unwrap();
    assert!(String::from_utf8(page).unwrap().contains("alone"));
    Ok(())
}

#[test]
fn the_editing_api_stays() -> Result<()> {
    let bytes = stored("module.spv");
    let binary = Binary::parse("m", &bytes)?;
    let rules = [
        Rule::variable("alone").inside("main").kernel("main").without("numbanks").with("hot"),
        Rule::function("absent").with("x").optional(),
    ];
    let edit: Edit = binary.set(&rules, Some(Form::Strings))?;
    let mut edited = Vec::new();
    edit.write(&mut edited).unwrap();
    assert!(
        edited == edit.to_vec()
            && !edit.is_unchanged()
            && edit.warnings().len() == 1
            && edit.changes().len() == 1
    );
    let diff: Diff = binary.diff(&Binary::parse("edited", &edited)?)?;
    assert!(!diff.is_empty() && diff.write(Format::Text, std::io::sink()).is_ok());
    assert!(binary.convert(Form::Native)?.is_unchanged() && !binary.strip()?.is_unchanged());

    let error: Error = Binary::parse("m", b"").unwrap_err();
    assert_eq!(error.kind(), ErrorKind::NotSpirv);
    let (host, other) =
        (crate::support::read("containers/host.o"), crate::support::read("built/plain_kernel.spv"));
    let set = |rule: Rule| binary.set(&[rule], None).err();
    for (error, kind) in [
        (Binary::parse("m", &host).err(), ErrorKind::NoDeviceCode),
        (Module::parse("m", &bytes[..bytes.len() - 6]).err(), ErrorKind::Malformed),
        (binary.apply(b"no listing", None).err(), ErrorKind::Syntax),
        (Binary::parse("m", &other)?.apply(&stored("listing.txt"), None).err(), ErrorKind::WrongModule),
        (set(Rule::variable("absent").with("x")), ErrorKind::NoMatch),
        (set(Rule::variable("alone").with("{numbanks:3}")), ErrorKind::Refused),
        (set(Rule::variable("alone").with(&"x".repeat(1 << 18))), ErrorKind::Limit),
    ] {
        assert_eq!(error.as_ref().map(Error::kind), Some(kind), "{error:?}");
    }
    let boxed: Box<dyn std::error::Error + Send + Sync> = error.into();
    assert!(boxed.to_string().starts_with("m: "));
    Ok(())
}

#[test]
fn a_stored_rule_file_with_controls_opens_whole() -> Result<()> {
    let bytes = stored("controls.spv");
    let edited = Binary::parse("m", &bytes)?.set(&Rule::from_toml(&stored("controls.toml"))?, None)?.to_vec();
    assert_eq!(strings_of(&edited, "a"), ["{memory:DEFAULT}{sizeinfo:4,4}{numbanks:2}"]);

    let controls: Controls = Module::parse("m", &edited)?.controls();
    let kernel: &KernelControls = &controls.kernels()[0];
    assert_eq!(
        (kernel.name(), kernel.controls()),
        ("loops(int*, int)::Loops", "{scheduler_target_fmax_mhz:480}")
    );
    let first: &LoopControls = &controls.loops()[kernel.loops()[0]];
    assert_eq!(first.controls(), Some("{unroll:4}{initiation_interval:2}{nofusion}"));
    assert_eq!((first.id(), first.depth(), first.trip_count()), (50, 1, Some(16)));
    assert!(first.function().unwrap().starts_with("loops(") && first.location().unwrap().line() == 8);
    assert_eq!((controls.source(), controls.loops()[15].controls()), ("m", Some("")));
    assert!(written(|out| Controls::write(&[controls], Format::Json, out)).contains("\"loop_ids\""));
    Ok(())
}

fn written(write: impl FnOnce(&mut Vec<u8>) -> std::io::Result<()>) -> String {
    let mut out = Vec::new();
    write(&mut out).unwrap();
    String::from_utf8(out).unwrap()
}

#[test]
fn the_prediction_api_stays() -> Result<()> {
    let bytes = crate::support::read("rules/predicted.hw.spv");
    let module = Module::parse("m", &bytes)?;
    let mut options = ReportOptions::default();
    (options.family, options.min_bytes, options.variable) =
        (DeviceFamily::Agilex7, 128, Some("crowded".into()));
    options.kernel = Some("First".into());
    let advice: Advice = module.advise(&options);
    let (kernel, memory, suggestion): (&Kernel, &Memory, &Suggestion) = advice.iter().next().unwrap();
    assert_eq!((kernel.name(), kernel.m20k(), kernel.memories().len()), ("run(int*, int)::First", 1, 1));
    assert_eq!((memory.name(), memory.function()), (Some("crowded"), Some("three_stores(int*, int)")));
    assert_eq!((memory.location().unwrap().line(), memory.annotations().len()), (8, 1));
    assert_eq!((memory.bytes(), memory.dimensions()), (Some(2048), Some(&[512][..])));
    assert_eq!((memory.kind(), memory.verdict()), (MemoryKind::Ram, Verdict::Arbitrated));
    let figures = [memory.reads(), memory.writes(), memory.banks(), memory.bank_width(), memory.replicates()];
    assert_eq!((figures, memory.m20k(), memory.mlab()), ([1, 3, 1, 4, 1].map(Some), Some(1), Some(32)));
    assert!(
        memory.reason().contains("line 11")
            && memory.suggestion().is_some()
            && !suggestion.message().is_empty()
    );
    assert_eq!(advice.rules().len(), usize::from(suggestion.attributes().is_some()));
    assert!(suggestion.remove().all(|key| ["numbanks", "bankwidth"].contains(&key)));
    assert_eq!(suggestion.m20k().or(suggestion.mlab()).is_some(), suggestion.attributes().is_some());
    assert_eq!((advice.report().source(), advice.clone().into_report().kernels().len()), ("m", 1));
    assert!(written(|out| Advice::write(&[advice], Format::Rules, out)).contains("format = 1"));

    assert_eq!([MemoryKind::Rom, MemoryKind::Registers].map(|kind| kind.to_string()), ["ROM", "registers"]);
    assert_eq!([Verdict::StallFree, Verdict::Unknown].map(|it| it.to_string()), ["stall-free", "unknown"]);
    for (family, name) in [
        (DeviceFamily::default(), "agilex7"),
        (DeviceFamily::Agilex5, "agilex5"),
        (DeviceFamily::Stratix10, "stratix10"),
        (DeviceFamily::Arria10, "arria10"),
        (DeviceFamily::Cyclone10Gx, "cyclone10gx"),
    ] {
        assert!(family.name() == name && DeviceFamily::all().any(|known| known.to_string() == name));
    }

    let mut options = CheckOptions::default();
    (options.select, options.max_m20k, options.family) =
        (vec!["arbitrated-memory".into()], None, DeviceFamily::Agilex7);
    let findings = module.check_with(&options);
    let finding = findings.iter().next().unwrap();
    assert_eq!((finding.name(), finding.kind()), (Some("crowded"), TargetKind::Variable));
    assert!(finding.function() == Some("three_stores(int*, int)") && finding.hint().contains("advise"));
    Ok(())
}

#[test]
fn the_api_for_changes_stays() -> Result<()> {
    let bytes = stored("controls.spv");
    let binary = Binary::parse("m", &bytes)?.with_translations([]);
    assert_eq!(binary.bitcode().count(), 0);
    let rules = [
        Rule::loop_at("loops.h:36").with("{ivdep:8}"),
        Rule::kernel_named("Loops").with("{max_concurrency:2}"),
        Rule::variable("absent").with("x").optional(),
    ];
    let (edit, unmatched): (Edit, Vec<Unmatched>) = binary.set_matching(&rules, None)?;
    assert!(rules[unmatched[0].index()].is_optional() && unmatched[0].to_string().contains("`absent`"));

    let edited = edit.to_vec();
    let (old, new) = ([Module::parse("m", &bytes)?], [Module::parse("m", &edited)?]);
    let diff: Diff = [Diff::between(&old, &new)].into_iter().collect();
    assert!(diff.iter().any(|it| (it.target_kind(), it.kind()) == (TargetKind::Kernel, ChangeKind::Added)));
    let change: &Change = (&diff).into_iter().find(|it| it.target_kind() == TargetKind::Loop).unwrap();
    assert_eq!(
        (change.aspect(), change.kind(), change.source()),
        (Aspect::Controls, ChangeKind::Changed, "m")
    );
    assert_eq!([change.old_id(), change.new_id(), change.member()], [Some(135), Some(135), None]);
    assert_eq!((change.name(), change.kernel(), change.location().unwrap().line()), (None, None, 36));
    assert!(change.function().unwrap().starts_with("loops("));
    let key: &KeyChange = &change.keys()[0];
    assert_eq!(
        (key.key(), key.old_value(), key.new_value()),
        (Some("ivdep"), Some(&b"4"[..]), Some(&b"8"[..]))
    );

    let patch: SourcePatch = diff.source_patch(&old, |_, _| Err(std::io::ErrorKind::NotFound.into()));
    assert!(patch.files().len() == 0 && !written(|out| patch.write(root(), out)).contains("+++"));
    assert_eq!(patch.by_hand().len(), 2);

    let plain = stored("module.spv");
    let stripped = Binary::parse("m", &plain)?.strip()?.to_vec();
    let diff = Diff::between(&[Module::parse("m", &plain)?], &[Module::parse("m", &stripped)?]);
    let removed = diff.iter().find(|change| change.aspect() != Aspect::Memory).unwrap();
    assert_eq!((removed.aspect(), removed.kind()), (Aspect::Annotations, ChangeKind::Removed));

    let parsed: Vec<Attribute> = Attribute::parse(b"{bank_bits:4,3}").unwrap();
    let bits = &parsed[0];
    assert_eq!(
        (bits.key(), bits.value(), bits.numbers()),
        ("bank_bits", Some(&b"4,3"[..]), Some(&[4, 3][..]))
    );
    assert_eq!(Module::parse("m", &[&bytes[..20], &[0; 4]].concat()).unwrap_err().offset(), Some(20));
    Ok(())
}

#[test]
fn the_profiling_api_stays() -> Result<()> {
    let bytes = crate::support::read("compiled/average.emu.spv");
    let woven: Woven = Module::parse("m", &bytes)?.weave()?;
    let mut streamed = Vec::new();
    woven.write(&mut streamed).unwrap();
    assert!(streamed == woven.to_vec() && streamed.len() > bytes.len() && woven.warnings().is_empty());
    assert!(!woven.map().is_empty() && Woven::HOST_SOURCE.contains("SPIRV_ANNOTATE_PROFILE"));

    let run = crate::support::read("profile/stored/counts.profile");
    let profile: Profile = Profile::parse("first", &run)?.plus("second", &run)?;
    assert!(
        profile.is_complete() && written(|out| profile.write(Format::Trace, out)).contains("traceEvents")
    );
    Ok(())
}
