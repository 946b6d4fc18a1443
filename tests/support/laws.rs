//! What must hold for any input at all. The mutation tests and the fuzz targets both assert these.

use spirv_annotate::{
    Advice, Baseline, Binary, Controls, Dialect, Diff, EditOptions, ErrorKind, Findings, Form, Format,
    Listing, LowerOptions, Memory, Module, Report, ReportOptions, Rule, Sizeinfo, Snapshot, Verdict,
};

/// Options under which an edit may break every rule, for tests of how things are stored.
pub fn lenient(form: Option<Form>) -> EditOptions {
    let mut options = EditOptions::from(form);
    options.allow = EditOptions::codes().map(str::to_owned).collect();
    options
}

/// Applies a listing, whatever rules it breaks.
pub fn force(module: &[u8], listing: &str) -> spirv_annotate::Result<Vec<u8>> {
    Ok(binary(module).apply(listing.as_bytes(), lenient(None))?.to_vec())
}

/// The compiler would take the result, but a design may have members and copies that no edit reaches.
fn within_reach() -> EditOptions {
    let mut options = EditOptions::default();
    options.allow =
        ["partial-member", "unreached-code", "shared-type", "unknown-sizeinfo"].map(str::to_owned).into();
    options
}

pub fn difference(old: &[u8], new: &[u8]) -> Diff {
    Diff::between(&[parse(old)], &[parse(new)])
}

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
    assert!(difference(bytes, bytes).is_empty());
}

/// Every edit gives a readable module. For one without errors, edits also lose no meaning.
pub fn editing(bytes: &[u8]) {
    let Ok(module) = Module::parse("m", bytes) else { return };
    let is_sound = !module.check().has_errors();
    let stripped = binary(bytes).strip().unwrap().to_vec();
    assert_eq!(strings(&stripped), []);
    match binary(&stripped)
        .apply(&written(module.lower(LowerOptions::default()), Format::Text), lenient(None))
    {
        Ok(restored) => assert_same_meaning(bytes, &restored.to_vec(), is_sound, "strip and apply"),
        Err(error) => assert_ne!(error.kind(), ErrorKind::Syntax, "{error}"),
    }
    conversion(bytes, is_sound);
    if is_sound {
        idempotence(bytes);
    }
}

fn conversion(bytes: &[u8], is_sound: bool) {
    for form in [Form::Native, Form::Strings] {
        match binary(bytes).convert(form) {
            Ok(edit) if !edit.is_unchanged() => {
                assert_same_meaning(bytes, &edit.to_vec(), is_sound, "convert")
            }
            _ => {}
        }
    }
}

/// A module with errors has no meaning to keep, but it too can be compared.
fn assert_same_meaning(bytes: &[u8], edited: &[u8], is_sound: bool, edit: &str) {
    let diff = difference(bytes, edited);
    let mut shown = Vec::new();
    diff.write(Format::Text, &mut shown).unwrap();
    assert!(diff.is_empty() || !is_sound, "{edit} changed the meaning:\n{}", String::from_utf8_lossy(&shown));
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
        let Ok(once) = binary(bytes).set(rules, within_reach()).map(|edit| edit.to_vec()) else {
            return false;
        };
        let twice = binary(&once).set(rules, within_reach()).expect("a second run is taken like the first");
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

/// Any stored snapshot is refused, or shows changes just if it is not the current one, however it is saved
/// again. Returns whether it is the current one.
pub fn snapshot(current: &Snapshot, text: &[u8]) -> Option<bool> {
    let stored = Snapshot::parse(text).map_err(|error| assert_inert(error.to_string().as_bytes())).ok()?;
    let mut changes = Vec::new();
    Snapshot::write_changes(Some(&stored), current, Format::Text, &mut changes).unwrap();
    assert_inert(&changes);
    assert_eq!(changes.is_empty(), stored == *current);
    let resaved = format!("\u{feff}{}", stored.as_str().replace('\n', " \r\n"));
    assert_eq!(Snapshot::parse(resaved.as_bytes()).unwrap(), stored);
    Some(changes.is_empty())
}

/// Any baseline is refused, or drops as many findings as it says, and keeps the rest in order. Returns how many.
pub fn baseline(findings: &Findings, text: &[u8]) -> Option<usize> {
    let baseline =
        Baseline::parse("b", text).map_err(|error| assert_inert(error.to_string().as_bytes())).ok()?;
    let mut left = [findings.clone()];
    let excused = baseline.excuse(&mut left);
    assert_eq!(excused + left[0].iter().len(), findings.iter().len());
    let mut before = findings.iter();
    assert!(left[0].iter().all(|left| before.any(|it| left.message().starts_with(it.message()))));
    Some(excused)
}

/// Any string that is marked as text is stored exactly; unmarked, it is stored or refused. What is stored
/// can be listed and applied again, and keeps its meaning in the other form.
pub fn string(module: &[u8], id: u32, string: &[u8]) {
    let listed = |module: &[u8]| written(parse(module).lower(LowerOptions::default()), Format::Text);
    let header = String::from_utf8(listed(module)).unwrap().lines().take(3).collect::<Vec<_>>().join("\n");
    let escaped: String = string.iter().map(|byte| format!("\\x{byte:02x}")).collect();
    let mut stored = Vec::new();
    for (mark, form) in [("text", Form::Strings), ("", Form::Strings), ("", Form::Native)] {
        let listing = format!("{header}\n%{id} = {mark} \"{escaped}\"\n");
        let Ok(edit) = binary(module).apply(listing.as_bytes(), lenient(Some(form))) else {
            assert!(mark.is_empty() || string.contains(&0) || string.len() > 262_127);
            continue;
        };
        let edited = edit.to_vec();
        assert!(mark.is_empty() || strings(&edited) == [(id, None, vec![string.to_vec()])]);
        stored.push(edited);
    }
    stored.dedup();
    for edited in &stored {
        assert!(binary(edited).apply(&listed(edited), None).unwrap().is_unchanged());
        conversion(edited, !parse(edited).check().has_errors());
    }
}

/// Any module gets a report and advice, which agree. In one without errors, the advice can be followed,
/// and then keeps its promise and changes no other verdict.
pub fn predicting(bytes: &[u8]) {
    let Ok(module) = Module::parse("m", bytes) else { return };
    let options = ReportOptions::default();
    let advice = [module.advise(&options)];
    for format in [Format::Text, Format::Json] {
        let mut text = Vec::new();
        Report::write(std::slice::from_ref(advice[0].report()), format, &mut text).unwrap();
        Advice::write(&advice, format, &mut text).unwrap();
        assert_inert(&text);
    }
    let memories = |report: &Report| -> Vec<Memory> {
        report.kernels().iter().flat_map(|kernel| kernel.memories().to_vec()).collect()
    };
    let before = memories(advice[0].report());
    let systems = |memories: &[Memory]| -> Vec<_> {
        memories.iter().map(|it| (it.verdict(), it.reads(), it.writes(), it.banks(), it.m20k())).collect()
    };
    assert_eq!(systems(&before), systems(&memories(&module.report(&options))), "advice changed the report");
    for memory in &before {
        assert!(!memory.reason().is_empty());
        assert!(memory.verdict() != Verdict::Unknown || memory.suggestion().is_none(), "advice is a guess");
    }
    if advice[0].rules().is_empty() || module.check().has_errors() {
        return;
    }
    let mut rule_file = Vec::new();
    Advice::write(&advice, Format::Rules, &mut rule_file).unwrap();
    let rules = Rule::from_toml(&rule_file).expect("our own rule file can be read");
    let tuned = binary(bytes).set(&rules, within_reach()).expect("our own advice is taken").to_vec();
    assert!(!parse(&tuned).check().has_errors(), "the advice made an error");
    let after = memories(&parse(&tuned).report(&options));
    let stalling = |memories: &[Memory], is_mended: fn(&Memory) -> bool| {
        memories.iter().filter(|it| it.verdict() == Verdict::Arbitrated && !is_mended(it)).count()
    };
    let left = stalling(&before, |memory| memory.suggestion().is_some_and(|it| it.attributes().is_some()));
    assert_eq!(stalling(&after, |_| false), left, "the advice did not keep its promise");
}

/// The controls of any module can be listed. Setting one is refused, or changes that control alone,
/// and removing it undoes that. `choice` picks a loop, a kernel and their controls. Returns how many were set.
pub fn controlling(bytes: &[u8], choice: usize) -> usize {
    const ON_LOOPS: [&str; 6] = [
        "{unroll:4}",
        "{initiation_interval:2}",
        "{nofusion}",
        "{loop_count_avg:7}",
        "{loop_coalesce}",
        "{disable_loop_pipelining}",
    ];
    const ON_KERNELS: [&str; 4] = [
        "{scheduler_target_fmax_mhz:480}",
        "{max_concurrency:3}",
        "{reqd_work_group_size:2,4,8}",
        "{loop_fuse:2}",
    ];
    let Ok(module) = Module::parse("m", bytes) else { return 0 };
    let controls = [module.controls()];
    for format in [Format::Text, Format::Json] {
        let mut text = Vec::new();
        Controls::write(&controls, format, &mut text).unwrap();
        assert_inert(&text);
    }
    let (loops, kernels) = (controls[0].loops(), controls[0].kernels());
    let mut set = 0;
    if let Some(place) = choice.checked_rem(loops.len()) {
        let rule = Rule::loop_at(&format!("%{}", loops[place].id()));
        set += usize::from(control(bytes, place, rule, ON_LOOPS[choice / loops.len() % ON_LOOPS.len()]));
    }
    if let Some(place) = choice.checked_rem(kernels.len()) {
        let name = kernels[place].name();
        let name = name.rsplit_once("::").map_or(name, |(_, last)| last);
        let is_alone = kernels.iter().filter(|other| other.name().contains(name)).count() == 1;
        if is_alone && name.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
            let text = ON_KERNELS[choice / kernels.len() % ON_KERNELS.len()];
            set += usize::from(control(bytes, loops.len() + place, Rule::kernel_named(name), text));
        }
    }
    set
}

/// The controls of each loop, and then of each kernel.
fn all_controls(module: &[u8]) -> Vec<Option<String>> {
    let controls = parse(module).controls();
    let kernels = controls.kernels().iter().map(|kernel| Some(kernel.controls()));
    controls.loops().iter().map(|it| it.controls()).chain(kernels).map(|it| it.map(str::to_owned)).collect()
}

/// Sets `text` on what `rule` selects, which is at `place` in [`all_controls`]. Returns whether it was set.
fn control(bytes: &[u8], place: usize, rule: Rule, text: &str) -> bool {
    let adding = [rule.clone().with(text)];
    let Ok(edit) = binary(bytes).set(&adding, None) else { return false };
    if edit.is_unchanged() {
        return false;
    }
    let edited = edit.to_vec();
    assert_eq!(strings(&edited), strings(bytes), "a control changed an annotation");
    assert!(binary(&edited).set(&adding, None).unwrap().is_unchanged(), "a second run changed something");
    let (before, mut after) = (all_controls(bytes), all_controls(&edited));
    assert!(after[place].as_ref().is_some_and(|all| all.contains(text)), "{text} is not in {after:?}");
    after[place].clone_from(&before[place]);
    assert_eq!(after, before, "{text} changed another's controls");
    if before[place].as_deref() == Some("") {
        let key = text[1..].split([':', '}']).next().unwrap();
        let undone = binary(&edited).set(&[rule.without(key)], None).expect("what was set can be removed");
        assert_eq!(all_controls(&undone.to_vec()), before, "removing {text} did not undo it");
    }
    true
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
