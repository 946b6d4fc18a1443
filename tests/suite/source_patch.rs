//! Carrying changes back to the C++. `scripts/patch.sh` does the same with the compiler and git.

use crate::support::{Scratch, apply, binary, read, run, text_listing};
use spirv_annotate::{Diff, Module, Rule, SourcePatch};
use std::path::Path;

fn source(name: &str) -> String {
    String::from_utf8(read(&format!("patch/{name}"))).unwrap()
}

fn tuning() -> Vec<Rule> {
    Rule::from_toml(&read("patch/tuning.toml")).unwrap()
}

fn patch_of(changes: &Diff, module: &[u8], source: &[u8]) -> SourcePatch {
    changes.source_patch(&[Module::parse("m", module).unwrap()], |_, file| Ok((file.into(), source.to_vec())))
}

/// Applies the patch as strictly as `git apply`: every old line must be where its hunk says.
fn patched(patch: &SourcePatch, old: &[u8]) -> Vec<u8> {
    let mut text = Vec::new();
    patch.write(Path::new(""), &mut text).unwrap();
    let lines = |bytes| <[u8]>::split_inclusive(bytes, |&byte| byte == b'\n');
    let (old, mut new, mut done): (Vec<_>, _, _) = (lines(old).collect(), Vec::new(), 0);
    let mut hunks = lines(&text).skip(2).peekable();
    while let Some(line) = hunks.next() {
        let lacks_end = hunks.next_if(|next| next.starts_with(b"\\")).is_some();
        let content = &line[1..line.len() - usize::from(lacks_end)];
        if let Some(ranges) = line.strip_prefix(b"@@ -") {
            let first: usize =
                str::from_utf8(ranges).unwrap().split([',', ' ']).next().unwrap().parse().unwrap();
            new.extend(old[done..first - 1].concat());
            done = first - 1;
            continue;
        }
        if line[0] != b'+' {
            assert_eq!(old[done], content);
            done += 1;
        }
        if line[0] != b'-' {
            new.extend(content);
        }
    }
    [new, old[done..].concat()].concat()
}

#[test]
fn the_patched_source_is_one_that_compiles_to_what_set_gives() {
    let (styles, tuned) = (source("styles.cpp"), source("tuned.cpp"));
    for form in ["emu", "hw"] {
        let (module, recompiled) =
            (read(&format!("patch/styles.{form}.spv")), read(&format!("patch/tuned.{form}.spv")));
        let edit = binary(&module).set(&tuning(), None).unwrap();
        let edited = edit.to_vec();
        assert!(binary(&edited).diff(&binary(&recompiled)).unwrap().is_empty());
        // From the edit, from two files of one build, and from two builds whose lines differ.
        let diffs = [&edited, &recompiled].map(|new| binary(&module).diff(&binary(new)).unwrap());
        for changes in diffs.iter().chain([edit.changes()]) {
            let patch = patch_of(changes, &module, styles.as_bytes());
            assert_eq!(patch.by_hand(), [""; 0]);
            assert_eq!(String::from_utf8(patched(&patch, styles.as_bytes())).unwrap(), tuned);
        }
    }
}

#[test]
fn a_file_stays_as_it_was_saved() {
    let module = read("patch/styles.hw.spv");
    let edit = binary(&module).set(&tuning(), None).unwrap();
    let savings: [fn(&str) -> Vec<u8>; 5] = [
        |text| text.replace('\n', "\r\n").into(),
        |text| format!("\u{feff}{text}").into(),
        |text| text.replace("\n    ", "\n\t").into(),
        |text| text.split("comment").map(str::as_bytes).collect::<Vec<_>>().join(&b"caf\xe9"[..]),
        |text| text[..text.find("\n#endif").unwrap()].into(),
    ];
    for save in savings {
        let (old, expected) = (save(&source("styles.cpp")), save(&source("tuned.cpp")));
        let new = patched(&patch_of(edit.changes(), &module, &old), &old);
        assert!(new == expected, "{}", String::from_utf8_lossy(&new));
    }

    let styles = source("styles.cpp");
    let utf16: Vec<_> = styles.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (old, cause) in [(utf16, "UTF-16"), (styles.replace('\n', "\r").into(), "carriage return")] {
        let patch = patch_of(edit.changes(), &module, &old);
        assert!(patch.files().len() == 0 && patch.by_hand().len() == tuning().len());
        assert!(patch.by_hand().iter().all(|sentence| sentence.contains(cause)));
    }
}

#[test]
fn what_cannot_be_patched_is_left_with_what_to_write_and_why() {
    let (old, add) = (source("by_hand.cpp"), "add `[[intel::numbanks(1)]]`");
    let change = "to `[[intel::numbanks(1)]]`";
    let one_bank = |name| Rule::variable(name).with("{numbanks:1}");
    let each_its_own = Rule::variable("per_stage").inside("stage<2>").with("{numbanks:2}");
    for (rules, what, why) in [
        (vec![one_bank("named")], change, "the source says `intel::numbanks(kVec)`"),
        (vec![one_bank("through_macro")], change, "macro"),
        (vec![one_bank("after_macro")], add, "macro"),
        (vec![one_bank("made")], add, "macro"),
        (vec![one_bank("one")], change, "another name"),
        (vec![one_bank("other")], change, "another name"),
        (vec![one_bank("conditional")], add, "directive"),
        (vec![one_bank("twin")], add, "twice"),
        (vec![one_bank("per_stage").inside("stage<1>")], add, "instantiations"),
        (vec![one_bank("per_stage"), each_its_own], add, "instantiations"),
        (vec![one_bank("member").inside("first")], change, "accesses"),
        (vec![one_bank("per_stage").with("{word_size:2}")], "add `{word_size:2}`", "no C++ attribute"),
        (vec![Rule::variable("per_stage").with("see {pump:1}")], "annotate", "would not keep"),
        (vec![Rule::function("first").with("hot")], "add `[[clang::annotate(\"hot\")]]`", "only variables"),
    ] {
        for form in ["emu", "hw"] {
            let module = read(&format!("patch/by_hand.{form}.spv"));
            let edit = binary(&module).set(&[&rules[..], &[one_bank("fine")]].concat(), None).unwrap();
            let patch = patch_of(edit.changes(), &module, old.as_bytes());
            let is_right =
                |only: &str| only.starts_with("by_hand.cpp:") && only.contains(what) && only.contains(why);
            assert!(matches!(patch.by_hand(), [only] if is_right(only)), "{why}: {:?}", patch.by_hand());
            let expected = old.replace("int fine", "[[intel::numbanks(1)]] int fine");
            assert_eq!(String::from_utf8(patched(&patch, old.as_bytes())).unwrap(), expected);
        }
    }
}

#[test]
fn a_source_that_is_not_what_was_compiled_is_left_alone() {
    let (module, styles) = (read("patch/styles.hw.spv"), source("styles.cpp"));
    let edit = binary(&module).set(&[Rule::variable("history").with("{numbanks:4}")], None).unwrap();
    let declaration = "[[intel::numbanks(2)]] int history[16];";
    for (instead, why) in [
        ("\n[[intel::numbanks(2)]] int history[16];", "has changed"),
        ("/* [[intel::numbanks(2)]] int history[16]; */", "has changed"),
        ("auto s = R\"x(\" [[intel::numbanks(2)]] ; int history[16]; )\" )x\";", "has changed"),
        ("struct history { int a; };", "has changed"),
        (&"history[1], ".repeat(100_000), "more than 64 times"),
        ("return history[16];", "has changed"),
        ("int history[16];", "not at the declaration"),
        ("[[intel::numbanks(8)]] int history[16];", "not what was compiled"),
        ("[[intel::numbanks(4)]] int history[16];", "already says"),
        ("[[intel::numbanks(2), intel::doublepump]] int history[16];", "not what was compiled"),
        ("[[intel::numbanks(2), intel::numbanks(2)]] int history[16];", "more than once"),
        ("ext::fpga_mem<int[16]> history;", "properties"),
    ] {
        let patch = patch_of(edit.changes(), &module, styles.replace(declaration, instead).as_bytes());
        assert!(
            patch.files().len() == 0 && patch.by_hand()[0].contains(why),
            "{instead}: {:?}",
            patch.by_hand()
        );
    }

    let resized =
        apply(&module, &text_listing(&module).replace("{sizeinfo:4,16}", "{sizeinfo:4,32}")).unwrap();
    let patch = patch_of(&binary(&module).diff(&binary(&resized)).unwrap(), &module, styles.as_bytes());
    assert!(patch.files().len() == 0 && patch.by_hand()[0].ends_with("type changed"));
}

#[test]
fn what_no_attribute_could_give_is_left() {
    for (design, rule, why) in [
        ("patch/styles", Rule::variable("bits").without("numbanks"), "in any case"),
        ("compiled/properties", Rule::variable("table").with("{numbanks:2}"), "takes properties"),
    ] {
        let module = read(&format!("{design}.hw.spv"));
        let edit = binary(&module).set(&[rule], None).unwrap();
        let patch = patch_of(edit.changes(), &module, &read(&format!("{design}.cpp")));
        assert!(patch.files().len() == 0 && patch.by_hand()[0].contains(why), "{:?}", patch.by_hand());
    }
}

#[test]
fn attributes_after_a_name_go_with_their_blanks() {
    let (module, tuned) = (read("patch/tuned.hw.spv"), read("patch/tuned.cpp"));
    let rule = Rule::variable("left").without("memory").without("numbanks");
    let edit = binary(&module).set(&[rule], None).unwrap();
    let new = patched(&patch_of(edit.changes(), &module, &tuned), &tuned);
    assert!(String::from_utf8(new).unwrap().contains("    int left [8] = {}, right "));
}

#[test]
fn the_compilers_headers_are_never_patched() {
    let module = read("compiled/histogram.hw.spv");
    let edit = binary(&module).set(&[Rule::variable("*").inside("sycl::*").with("hot")], None).unwrap();
    let patch = edit
        .changes()
        .source_patch(&[Module::parse("m", &module).unwrap()], |_, file| panic!("{file} is read"));
    assert!(patch.by_hand().iter().any(|sentence| sentence.ends_with("the compiler's headers")));
}

#[test]
fn a_damaged_source_loses_no_comment_and_nothing_but_attributes() {
    let (module, styles) = (read("patch/styles.hw.spv"), read("patch/styles.cpp"));
    let edit = binary(&module).set(&tuning(), None).unwrap();
    let mut random = fastrand::Rng::with_seed(7);
    let count = |text: &[u8], part: &str| {
        text.windows(part.len()).filter(|window| *window == part.as_bytes()).count()
    };
    for _ in 0..300 {
        let mut old = styles.clone();
        for _ in 0..8 {
            let at = random.usize(..old.len());
            if old[at] != b'\n' {
                old[at] = random.choice(*b"[](){}<>,;:#\"'\\/* ").unwrap();
            }
        }
        let new = patched(&patch_of(edit.changes(), &module, &old), &old);
        for part in ["//", "/*", ";", "{", "}", "int ", "[8]", "="] {
            assert_eq!(count(&new, part), count(&old, part), "{part} in {}", String::from_utf8_lossy(&old));
        }
    }
}

#[test]
fn the_command_finds_sources_and_names_them_from_where_the_patch_applies() {
    let scratch = Scratch::with(&[
        ("patch/styles.hw.spv", "my design/old.spv"),
        ("patch/tuned.hw.spv", "my design/new.spv"),
    ]);
    let diff = ["diff", "my design/old.spv", "my design/new.spv", "--format", "patch"];
    let missing = scratch.run(&diff).exits(1);
    assert!(missing.stdout.is_empty() && missing.stderr.contains("styles.cpp:25: variable `bare`: by hand"));
    assert!(missing.stderr.contains("cannot be read"));

    scratch.write("my design/styles.cpp", source("styles.cpp"));
    let found = scratch.run(&diff).exits(1);
    assert!(
        found.text().starts_with("--- a/my design/styles.cpp\t\n+++ b/my design/styles.cpp\t\n@@")
            && found.stderr.is_empty()
    );
    scratch
        .run(&[&diff[..], &["-o", "my design/styles.cpp"]].concat())
        .fails_with("would overwrite an input");

    let [old, new] = [diff[1], diff[2]].map(|name| scratch.path(name).to_str().unwrap().to_owned());
    let elsewhere = run(&["diff", &old, &new, "--format", "patch"]).exits(1);
    assert!(
        elsewhere.text().starts_with("--- a/styles.cpp\n")
            && elsewhere.stderr.trim_end().ends_with("my design")
    );
    assert_eq!(run(&["diff", &old, &old, "--format", "patch"]).exits(0).text(), "");
}
