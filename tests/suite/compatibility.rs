//! What the first release offered. Add to this file and to `tests/format-1/`; never edit what is there.

use crate::support::{lowering, root, run, strings_of};
use serde_json::Value;
use spirv_annotate::{
    Binary, Dialect, Diff, Edit, Entry, Error, ErrorKind, Finding, Findings, Form, Format, Listing, Location,
    LowerOptions, Module, Report, ReportOptions, Result, Rule, Severity, Sizeinfo, TargetKind,
};
use std::collections::BTreeSet;

fn stored(name: &str) -> Vec<u8> {
    std::fs::read(root().join("tests/format-1").join(name)).unwrap()
}

/// Whether `new` has every field of `old`, with the same value.
fn extends(new: &Value, old: &Value) -> bool {
    match (new, old) {
        (Value::Object(new), Value::Object(old)) => {
            old.iter().all(|(key, old)| new.get(key).is_some_and(|new| extends(new, old)))
        }
        (Value::Array(new), Value::Array(old)) => {
            new.len() == old.len() && new.iter().zip(old).all(|(new, old)| extends(new, old))
        }
        _ => new == old,
    }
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
