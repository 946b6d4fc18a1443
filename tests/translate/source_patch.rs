//! Carrying changes back to the C++. `scripts/patch.sh` does the same with the compiler and git.

use super::diff::between;
use crate::support::{Scratch, apply, binary, read, run_with, text_listing};
use spirv_annotate::{Diff, Module, Rule, SourcePatch};
use std::ops::Range;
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

/// Applies the patch as strictly as the format allows: every line must be where its hunk says, in the
/// old file and in the new, and each hunk must be as long as it says.
fn patched(patch: &SourcePatch, old: &[u8]) -> Vec<u8> {
    let mut text = Vec::new();
    patch.write(Path::new(""), &mut text).unwrap();
    let lines_of = |bytes| <[u8]>::split_inclusive(bytes, |&byte| byte == b'\n');
    let (old, mut new, mut done): (Vec<_>, Vec<&[u8]>, _) = (lines_of(old).collect(), Vec::new(), 0);
    let mut lines = lines_of(&text).skip(2).peekable();
    while let Some(header) = lines.next() {
        let ranges: Vec<_> = str::from_utf8(header).unwrap().split(' ').collect();
        let (from, to) = (hunk_range(ranges[1]), hunk_range(ranges[2]));
        new.extend(&old[done..from.start]);
        done = from.start;
        assert_eq!(new.len(), to.start);
        while let Some(line) = lines.next_if(|line| !line.starts_with(b"@@")) {
            let lacks_end = lines.next_if(|next| next.starts_with(b"\\")).is_some();
            let content = &line[1..line.len() - usize::from(lacks_end)];
            if line[0] != b'+' {
                assert_eq!(old[done], content);
                done += 1;
            }
            if line[0] != b'-' {
                new.push(content);
            }
        }
        assert_eq!((done, new.len()), (from.end, to.end));
    }
    [new.concat(), old[done..].concat()].concat()
}

/// The lines of `-3,7` or `+3`, counted from 0.
fn hunk_range(text: &str) -> Range<usize> {
    let (first, count) = text[1..].split_once(',').unwrap_or((&text[1..], "1"));
    let start = first.parse::<usize>().unwrap() - 1;
    start..start + count.parse::<usize>().unwrap()
}

#[test]
fn the_patched_source_is_one_that_compiles_to_what_set_gives() {
    let (styles, tuned) = (source("styles.cpp"), source("tuned.cpp"));
    for form in ["emu", "hw"] {
        let (module, recompiled) =
            (read(&format!("patch/styles.{form}.spv")), read(&format!("patch/tuned.{form}.spv")));
        let edit = binary(&module).set(&tuning(), None).unwrap();
        let edited = edit.to_vec();
        assert!(between(&edited, &recompiled).is_empty());
        // From the edit, from two files of one build, and from two builds whose lines differ.
        let diffs = [&edited, &recompiled].map(|new| between(&module, new));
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
    let savings: [fn(&str) -> Vec<u8>; 6] = [
        |text| text.replace("int bare", "int\u{a0}bare\u{a0}").into(),
        |text| text.replace('\n', "\r\n").into(),
        |text| format!("\u{feff}{text}").into(),
        |text| text.replace("\n    ", "\n\t").into(),
        |text| text.split("comment").map(str::as_bytes).collect::<Vec<_>>().join(&b"caf\xe9"[..]),
        |text| text.trim_end().into(),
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
        (vec![one_bank("through_macro")], change, "macro"),
        (vec![one_bank("after_macro")], add, "macro"),
        (vec![one_bank("made")], add, "macro"),
        (vec![one_bank("one")], change, "another name"),
        (vec![one_bank("other")], change, "another name"),
        (vec![one_bank("conditional")], add, "directive"),
        (vec![one_bank("twin")], add, "twice"),
        (vec![one_bank("per_stage").inside("stage<1>")], add, "instantiations"),
        (vec![one_bank("per_stage"), each_its_own], add, "instantiations"),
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
fn a_named_constant_gives_way_to_a_number_and_keeps_its_other_uses() {
    let (module, old) = (read("patch/by_hand.hw.spv"), source("by_hand.cpp"));
    let edit = binary(&module).set(&[Rule::variable("named").with("{numbanks:8}")], None).unwrap();
    let new = patched(&patch_of(edit.changes(), &module, old.as_bytes()), old.as_bytes());
    assert_eq!(String::from_utf8(new).unwrap(), old.replace("numbanks(kVec)", "numbanks(8)"));
}

fn loop_tuning() -> Vec<Rule> {
    Rule::from_toml(&read("patch/loops.toml")).unwrap()
}

#[test]
fn the_patched_loops_compile_to_what_set_gives() {
    let (old, tuned) = (source("loops.cpp"), source("loops_tuned.cpp"));
    for form in ["emu", "hw"] {
        let [module, recompiled] =
            ["loops", "loops_tuned"].map(|name| read(&format!("patch/{name}.{form}.spv")));
        let edit = binary(&module).set(&loop_tuning(), None).unwrap();
        assert!(between(&edit.to_vec(), &recompiled).is_empty());
        for changes in [edit.changes(), &between(&module, &recompiled)] {
            for line_end in ["\n", "\r\n"] {
                let old = old.replace('\n', line_end);
                let patch = patch_of(changes, &module, old.as_bytes());
                assert_eq!(patch.by_hand(), [""; 0]);
                let new = String::from_utf8(patched(&patch, old.as_bytes())).unwrap();
                assert_eq!(new, tuned.replace('\n', line_end));
            }
        }
    }
}

#[test]
fn a_loop_that_cannot_be_patched_is_left_with_what_to_write_and_why() {
    let (module, old) = (read("patch/loops.hw.spv"), source("loops.cpp"));
    let by_four = |counter| Rule::loop_at(counter).with("{unroll:4}");
    let add = "add `#pragma unroll 4`";
    for (rule, (from, to), what, why) in [
        (by_four("by_macro"), ("", ""), "change `#pragma unroll 2` to `#pragma unroll 4`", "a macro"),
        (by_four("made"), ("", ""), add, "a macro makes it"),
        (by_four("each").inside("scale<2>"), ("", ""), "to `#pragma unroll 4`", "instantiations"),
        (by_four("bare"), ("// Loops", "\n// Loops"), add, "has changed"),
        (
            by_four("bare"),
            ("for (int bare", "_Pragma(\"unroll\") for (int bare"),
            add,
            "not what was compiled",
        ),
        (by_four("wider"), ("unroll 2 //", "unroll 3 //"), "to `#pragma unroll 4`", "not spelt out"),
    ] {
        let edit = binary(&module).set(&[rule], None).unwrap();
        let patch = patch_of(edit.changes(), &module, old.replacen(from, to, 1).as_bytes());
        let is_right =
            |only: &str| only.starts_with("loops.cpp:") && only.contains(what) && only.contains(why);
        assert!(matches!(patch.by_hand(), [only] if is_right(only)), "{why}: {:?}", patch.by_hand());
        assert_eq!(patch.files().len(), 0);
    }
}

#[test]
fn damage_before_a_loop_loses_no_comment_and_no_code() {
    let (module, loops) = (read("patch/loops.hw.spv"), read("patch/loops.cpp"));
    let edit = binary(&module).set(&loop_tuning(), None).unwrap();
    let mut random = fastrand::Rng::with_seed(8);
    for _ in 0..200 {
        let mut old = loops.clone();
        for at in [(); 6].map(|()| random.usize(..loops.len())) {
            if old[at] != b'\n' {
                old[at] = random.choice(*b"[]()#,:\"' ").unwrap();
            }
        }
        let new = patched(&patch_of(edit.changes(), &module, &old), &old);
        for part in ["//", ";", "{", "for (", "io["] {
            let count = |text: &[u8]| String::from_utf8_lossy(text).matches(part).count();
            assert_eq!(count(&new), count(&old), "{part} in {}", String::from_utf8_lossy(&old));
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
    let patch = patch_of(&between(&module, &resized), &module, styles.as_bytes());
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
fn a_line_that_loses_all_its_attributes_goes() {
    let (module, styles) = (read("patch/styles.hw.spv"), source("styles.cpp"));
    let rule = Rule::variable("stacked").without("private_copies");
    let edit = binary(&module).set(&[rule], None).unwrap();
    let new = patched(&patch_of(edit.changes(), &module, styles.as_bytes()), styles.as_bytes());
    assert_eq!(String::from_utf8(new).unwrap(), styles.replace("    [[intel::private_copies(2)]]\n", ""));
}

fn patch_of_preceded(name: &str, form: &str, source: &str) -> SourcePatch {
    let module = read(&format!("patch/preceded.{form}.spv"));
    let edit = binary(&module).set(&[Rule::variable(name).with("{numbanks:4}")], None).unwrap();
    patch_of(edit.changes(), &module, source.as_bytes())
}

#[test]
fn a_macro_or_disabled_text_before_a_declaration_is_not_in_the_way() {
    let old = source("preceded.cpp");
    let expected = old
        .replace("numbanks(2)]] int after_call", "numbanks(4)]] int after_call")
        .replace("int after_macros", "int after_macros [[intel::numbanks(4)]] ")
        .replace("int after_prose", "[[intel::numbanks(4)]] int after_prose")
        .replace("int after_block", "int after_block [[intel::numbanks(4)]] ");
    for form in ["emu", "hw"] {
        let patch = patch_of_preceded("after_*", form, &old);
        assert_eq!(patch.by_hand(), [""; 0]);
        assert_eq!(String::from_utf8(patched(&patch, old.as_bytes())).unwrap(), expected);
    }
}

#[test]
fn a_file_is_patched_only_while_each_declaration_has_its_line_and_type() {
    let old = source("preceded.cpp");
    for (from, to, fits) in [
        ("// Declarations", "\n// Declarations", false),
        ("    int i = ", "\n    int i = ", false),
        ("int after_call[8]", "int after_call[4][2]", false),
        ("int after_call[8]", "int after_call[16]", false),
        ("int after_call[8]", "int after_call", false),
        ("int after_call", "float after_call", false),
        ("int after_call", "unsigned char after_call", false),
        ("short untouched", "std::int32_t untouched", false),
        ("short untouched", "short renamed", false),
        ("ROWS 32", "ROWS 64", false),
        ("kColumns = 4", "kColumns = 8", false),
        ("short untouched[16]", "Row untouched", true),
        ("short untouched[16]", "std::int16_t untouched[0x10]", true),
        ("short untouched[16]", "DECLARE(un, touched)", true),
        ("io[0];", "io[1]; // another", true),
        ("  });\n", "  });\n\n", true),
    ] {
        for form in ["emu", "hw"] {
            let patch = patch_of_preceded("after_call", form, &old.replacen(from, to, 1));
            assert_eq!(patch.files().len(), usize::from(fits), "{to}: {:?}", patch.by_hand());
            assert!(patch.by_hand().iter().all(|sentence| sentence.contains("has changed")));
        }
    }
}

#[test]
fn no_source_is_taken_for_changed_that_is_not() {
    let mut patched_files = 0;
    // The lines of these designs are not those of their files: they have a `#line`.
    let has_own_lines =
        |name: &String| name.starts_with("snapshot/") || name.starts_with("gates/speed_moved");
    for name in crate::support::modules().into_iter().filter(|name| !has_own_lines(name)) {
        let (module, path) = (read(&name), crate::support::fixture(&name));
        let Ok(stripped) = binary(&module).strip() else { continue };
        let read_source =
            |_: &Module, file: &str| Ok((file.into(), std::fs::read(path.with_file_name(file))?));
        let changes = between(&module, &stripped.to_vec());
        let patch = changes.source_patch(&[Module::parse("m", &module).unwrap()], read_source);
        let false_alarm = patch
            .by_hand()
            .iter()
            .find(|sentence| sentence.contains("the source has changed since it was compiled:"));
        assert_eq!(false_alarm, None, "{name}");
        patched_files += patch.files().len();
    }
    assert!(patched_files > 40, "{patched_files}");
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
    let missing = scratch.run(&diff).exits(2);
    assert!(missing.stdout.is_empty() && missing.stderr.contains("styles.cpp:25: variable `bare`: by hand"));
    assert!(missing.stderr.contains("cannot be read"));

    scratch.write("my design/styles.cpp", source("styles.cpp"));
    scratch.write("styles.cpp", source("styles.cpp"));
    let found = scratch.run(&diff).exits(1);
    assert!(
        found.text().starts_with("--- a/my design/styles.cpp\t\n+++ b/my design/styles.cpp\t\n@@")
            && found.stderr.is_empty()
    );
    scratch
        .run(&[&diff[..], &["-o", "my design/styles.cpp"]].concat())
        .fails_with("would overwrite an input");

    assert_eq!(scratch.run(&["diff", diff[1], diff[1], "--format", "patch"]).exits(0).text(), "");

    std::fs::create_dir(scratch.path("build")).unwrap();
    let from_build = ["diff", "../my design/old.spv", "../my design/new.spv", "--format", "patch"];
    let from_build = run_with(&scratch.path("build"), &from_build, b"").exits(1);
    let project = scratch.path("").canonicalize().unwrap();
    assert_eq!(from_build.text(), found.text());
    assert!(from_build.stderr.ends_with(&format!(" in {}\n", project.display())), "{}", from_build.stderr);
}

#[test]
fn advice_becomes_a_patch_of_each_file_that_declares_a_memory() {
    let files = ["advised.hw.spv", "advised.emu.spv", "advised.cpp", "advised.h"];
    let scratch = Scratch::with(&[]);
    for name in files {
        scratch.write(name, read(&format!("patch/{name}")));
    }
    // Two builds of one source ask for each change twice, and it is made once.
    for modules in [&files[..1], &files[1..2], &files[..2]] {
        let run = scratch.run(&[&["advise", "--format", "patch"], modules].concat()).exits(0);
        assert_eq!(run.stderr, "");
        let text = run.text();
        let added: Vec<_> = text.lines().filter_map(|line| line.strip_prefix('+')).map(str::trim).collect();
        assert_eq!(
            added,
            [
                "++ b/advised.cpp",
                "[[intel::numbanks(4), intel::bankwidth(4)]] int each[Rows][4];",
                "[[intel::numbanks(4)]] [[intel::bankwidth(4)]] int member[256][4];",
                "[[intel::bank_bits(1, 0), intel::bankwidth(4)]] int moved[256][4];",
                "[[intel::numbanks(1)]]",
                "[[intel::doublepump]] [[intel::bankwidth(4)]] [[intel::numbanks(1)]] int pumped[1024];",
                "[[intel::fpga_register]] int few[8];",
                "++ b/advised.h",
                "[[intel::numbanks(4)]] [[intel::bankwidth(4)]] int shared[512][4];",
            ]
        );
    }
}

#[test]
fn a_patch_that_leaves_advice_out_is_a_failure() {
    let scratch = Scratch::with(&[("report/advice.hw.spv", "m.spv")]);
    scratch.write("earlier.patch", "earlier");
    scratch.run(&["advise", "m.spv", "-o", "earlier.patch"]).fails_with("cannot be read");
    assert_eq!(scratch.read("earlier.patch"), b"earlier");

    scratch.write("advice.cpp", read("report/advice.cpp"));
    let partial = scratch.run(&["advise", "m.spv", "--format", "patch"]).fails_with("`totals`");
    assert!(partial.text().contains("numbanks(8)"));
    scratch.run(&["advise", "m.spv", "--format", "patch", "--variable", "window"]).exits(0);
}
