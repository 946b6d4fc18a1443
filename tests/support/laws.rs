//! What must hold for any input at all. The mutation tests and the fuzz targets both assert these.

use spirv_annotate::{
    Binary, Dialect, ErrorKind, Findings, Form, Format, Listing, LowerOptions, Module, Report, ReportOptions,
    Rule, Sizeinfo,
};

fn written(listing: Listing, format: Format) -> Vec<u8> {
    let mut text = Vec::new();
    Listing::write(&[listing], format, &mut text).unwrap();
    assert_inert(&text);
    text
}

fn assert_inert(output: &[u8]) {
    let text = str::from_utf8(output).expect("output is UTF-8");
    assert!(!text.contains(|c: char| c.is_control() && c != '\n'), "output holds a control character");
}

fn parse(module: &[u8]) -> Module<'_> {
    Module::parse("m", module).expect("what we write can be read")
}

fn binary(file: &[u8]) -> Binary<'_> {
    Binary::parse("m", file).expect("what we write can be read")
}

fn strings(module: &[u8]) -> Vec<(u32, Option<u32>, Vec<Vec<u8>>)> {
    let listing = parse(module).lower(LowerOptions::default());
    listing
        .entries()
        .iter()
        .map(|e| (e.id(), e.member(), e.annotations().map(<[u8]>::to_vec).collect()))
        .collect()
}

/// Reading never panics, prints only inert text, and `lower` then `apply` changes nothing.
pub fn reading(bytes: &[u8]) {
    let Ok(module) = Module::parse("m", bytes) else { return };
    let choices = [
        (Dialect::FrontEnd, Sizeinfo::Auto),
        (Dialect::FrontEnd, Sizeinfo::Derive),
        (Dialect::Translator, Sizeinfo::Derive),
    ];
    for (dialect, sizeinfo) in choices {
        let mut options = LowerOptions::default();
        (options.dialect, options.sizeinfo) = (dialect, sizeinfo);
        for format in [Format::Text, Format::Json] {
            let listing = written(module.lower(options), format);
            assert!(binary(bytes).apply(&listing, None).unwrap().to_vec() == bytes, "{options:?} {format:?}");
        }
    }
    let findings = [module.check()];
    for format in [Format::Text, Format::Json, Format::Sarif] {
        let mut text = Vec::new();
        Findings::write(&findings, format, &mut text).unwrap();
        assert_inert(&text);
    }
    let report = [module.report(&ReportOptions::default())];
    for format in [Format::Text, Format::Json] {
        let mut text = Vec::new();
        Report::write(&report, format, &mut text).unwrap();
        assert_inert(&text);
    }
    assert!(binary(bytes).diff(&binary(bytes)).unwrap().is_empty());
}

/// Every edit gives a readable module. For one without errors, edits also lose no meaning.
pub fn editing(bytes: &[u8]) {
    let Ok(module) = Module::parse("m", bytes) else { return };
    let is_sound = !module.check().has_errors();
    let assert_same_meaning = |edited: &[u8], edit: &str| {
        let diff = binary(bytes).diff(&binary(edited)).unwrap();
        let mut shown = Vec::new();
        diff.write(Format::Text, &mut shown).unwrap();
        assert!(
            diff.is_empty() || !is_sound,
            "{edit} changed the meaning:\n{}",
            String::from_utf8_lossy(&shown)
        );
    };
    let stripped = binary(bytes).strip().unwrap().to_vec();
    assert_eq!(strings(&stripped), []);
    match binary(&stripped).apply(&written(module.lower(LowerOptions::default()), Format::Text), None) {
        Ok(restored) => assert_same_meaning(&restored.to_vec(), "strip and apply"),
        Err(error) => assert_ne!(error.kind(), ErrorKind::Syntax, "{error}"),
    }
    for form in [Form::Native, Form::Strings] {
        if let Ok(converted) = binary(bytes).convert(form) {
            assert_same_meaning(&converted.to_vec(), "convert");
        }
    }
    if is_sound {
        idempotence(bytes);
    }
}

/// Rules that `set` takes for a module without errors change nothing the second time. Returns
/// whether the rules for text, and those for attributes, were taken and changed something the first.
pub fn idempotence(bytes: &[u8]) -> [bool; 2] {
    let texts =
        [Rule::variable("*").with("hot").optional(), Rule::function("*").kernel("*").with("@x").optional()];
    // A register cannot have a width, nor can a global that is not constant.
    let attributes = [Rule::variable("*"), Rule::variable("*").inside("*")]
        .map(|rule| rule.without("register").with("{bankwidth:4}").optional());
    let is_exercised = |rules: &[Rule]| {
        let Ok(once) = binary(bytes).set(rules, None).map(|edit| edit.to_vec()) else { return false };
        let twice = binary(&once).set(rules, None).expect("a second run is taken like the first");
        assert!(twice.is_unchanged(), "a second run changed something");
        once != bytes
    };
    [is_exercised(&texts), attributes.chunks(1).any(is_exercised)]
}

/// Any listing or rule file is refused, or gives a module that reads back and takes it again.
pub fn typed_file(module: &[u8], text: &[u8]) {
    if let Ok(edit) = binary(module).apply(text, None) {
        reading(&edit.to_vec());
    }
    match Rule::from_toml(text).and_then(|rules| Ok(binary(module).set(&rules, None)?.to_vec())) {
        Ok(edited) => reading(&edited),
        Err(error) => assert_inert(error.to_string().as_bytes()),
    }
}

/// Any string that is marked as text is stored exactly; unmarked, it is stored or refused.
pub fn string(module: &[u8], id: u32, string: &[u8]) {
    let header =
        String::from_utf8(written(parse(module).lower(LowerOptions::default()), Format::Text)).unwrap();
    let header = header.lines().take(3).collect::<Vec<_>>().join("\n");
    let escaped: String = string.iter().map(|byte| format!("\\x{byte:02x}")).collect();
    for (mark, form) in [("text", Form::Strings), ("", Form::Strings), ("", Form::Native)] {
        let listing = format!("{header}\n%{id} = {mark} \"{escaped}\"\n");
        let Ok(edit) = binary(module).apply(listing.as_bytes(), Some(form)) else {
            assert!(mark.is_empty() || string.contains(&0) || string.len() > 262_127);
            continue;
        };
        let edited = edit.to_vec();
        assert!(mark.is_empty() || strings(&edited) == [(id, None, vec![string.to_vec()])]);
        reading(&edited);
        editing(&edited);
    }
}

/// The modules of any container obey the laws, and stripping it strips them all.
pub fn container(bytes: &[u8]) {
    let Ok(file) = Binary::parse("m", bytes) else { return };
    file.modules().flatten().for_each(|module| reading(module.as_bytes()));
    if let Ok(stripped) = file.strip() {
        let stripped = stripped.to_vec();
        // A damaged file can have tables inside its modules, and then nothing is promised of it.
        if let Ok(edited) = Binary::parse("m", &stripped) {
            edited.modules().flatten().for_each(|module| assert_eq!(strings(module.as_bytes()), []));
        }
    }
}
