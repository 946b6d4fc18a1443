//! What the commands that judge read, and what they write to be sent on.

use crate::support::raw::{self, Raw};
use crate::support::{Scratch, read, run_with};
use spirv::Op;
use spirv_annotate::Project;

const FAULTY: &str = "rules/pump-conflict.spv";
const FINE: &str = "compiled/average.hw.spv";

#[test]
fn device_code_that_cannot_be_read_fails_unless_it_is_allowed() {
    for program in ["one_array.emulator", "one_array.compressed"] {
        let program = format!("containers/{program}");
        let scratch = Scratch::with(&[(FINE, "old/a.spv"), (FINE, "new/a.spv"), (&program, "old/app")]);
        for command in [&["check", "old"][..], &["diff", "old", "new"]] {
            scratch.run(command).fails_with("old/app");
            let allowed = scratch.run(&[command, &["--allow", "unreadable-code"]].concat()).exits(0);
            assert!(allowed.stderr.contains("left out old/app"), "{}", allowed.stderr);
        }
        // With nothing left to judge, nothing passes.
        scratch.run(&["check", "old/app", "--allow", "unreadable-code"]).fails_with("can be read");
        scratch.run(&["diff", "old/app", "old/app", "--allow", "unreadable-code"]).fails_with("can be read");

        scratch.write("old/cut.spv", &read(FINE)[..1001]);
        scratch.run(&["check", "old", "--allow", "unreadable-code"]).fails_with("cut.spv");
    }
}

#[test]
fn what_an_interrupted_edit_leaves_is_never_read() {
    let scratch =
        Scratch::with(&[(FINE, "old/a.spv"), (FINE, "new/a.spv"), (FAULTY, "old/.spirv-annotate-Ab3")]);
    scratch.write("old/deep/.spirv-annotate-Cd4", &read(FINE)[..1001]);
    assert_eq!(scratch.run(&["check", "old"]).exits(0).stderr, "");
    assert_eq!(scratch.run(&["diff", "old", "new"]).exits(0).stderr, "");
}

#[test]
fn a_module_that_is_only_named_as_kept_stands_for_no_object() {
    let scratch = Scratch::with(&[(FINE, "tree/app-0.linked.spv"), (FAULTY, "tree/other.o")]);
    assert!(scratch.run(&["check", "tree"]).exits(1).text().contains("other.o"));
}

#[test]
fn the_name_of_the_output_chooses_its_format_or_is_refused() {
    let scratch = Scratch::with(&[(FINE, "a.spv")]);
    for (command, name, start) in [
        ("check", "x.sarif", "{\"$schema\""),
        ("check", "x.JSON", "{\"format\":1"),
        ("report", "x.html", "<!"),
        ("advise", "x.toml", "format = 1"),
    ] {
        scratch.run(&[command, "a.spv", "-o", name]).exits(0);
        assert!(scratch.read(name).starts_with(start.as_bytes()), "{name}");
    }
    scratch.run(&["check", "a.spv", "--format", "sarif", "-o", "y.json"]).exits(0);

    let rules = scratch.read("x.toml");
    scratch.run(&["report", "a.spv", "-o", "x.toml"]).fails_with("which this command lacks");
    scratch.run(&["advise", "a.spv", "--format", "text", "-o", "x.toml"]).fails_with("--format rules");
    assert_eq!(scratch.read("x.toml"), rules);
}

#[test]
fn a_relative_path_says_nothing_of_what_is_above_the_project() {
    let project = Project::at(["/home/ann/radar", "/mnt/disk/radar/", "/"]);
    for (path, relative) in [
        ("/home/ann/radar/src/./fir.cpp", "src/fir.cpp"),
        ("/mnt/disk/radar/include/fir.h", "include/fir.h"),
        ("/home/ann/radar2/fir.cpp", "fir.cpp"),
        ("/home/ann/radar/../secret/fir.cpp", "fir.cpp"),
        ("/home/ann/oneapi/bin/../include/sycl/pipes.hpp", "include/sycl/pipes.hpp"),
        ("C:\\Users\\ann\\fir.cpp", "fir.cpp"),
        ("../src/fir.cpp", "../src/fir.cpp"),
    ] {
        assert_eq!(project.relative(path), relative);
    }
    let name = "Pair<(lambda at /home/ann/radar/a b.cpp:7:3), (lambda at /tmp/c.h:1:1)>::taps";
    assert_eq!(project.relative_in(name), "Pair<(lambda at a b.cpp:7:3), (lambda at c.h:1:1)>::taps");
}

#[test]
fn what_is_sent_on_has_paths_from_the_top_of_the_project() {
    for (marker, expected) in
        [(".git/HEAD", "src/quirks.cpp"), ("build/CMakeCache.txt", "src/quirks.cpp"), ("none", "quirks.cpp")]
    {
        let scratch = Scratch::with(&[]);
        let top = scratch.path("").canonicalize().unwrap().to_str().unwrap().to_owned();
        scratch.write(marker, format!("CMAKE_HOME_DIRECTORY:INTERNAL={top}\n"));
        let mut module = Raw::parse(&read("compiled/quirks.hw.spv"));
        for (opcode, operands) in &mut module.instructions {
            if *opcode == Op::String as u32 && raw::text(&operands[1..]).ends_with(b"quirks.cpp") {
                operands.splice(1.., raw::string(format!("{top}/src/quirks.cpp")));
            }
        }
        scratch.write("build/m.spv", module.bytes());
        for command in [["check", "--format=sarif"], ["report", "--format=html"]] {
            let run = run_with(
                &scratch.path("build"),
                &[command[0], command[1], &format!("{top}/build/m.spv")],
                b"",
            );
            assert!(
                run.text().contains(&format!("\"{expected}")) && !run.text().contains(&top),
                "{marker} {command:?}"
            );
        }
    }
}

/// These link modules that are named as objects, with the fake compiler.
#[cfg(target_os = "linux")]
mod kept {
    use super::FINE;
    use crate::support::{Scratch, command, root};

    const PREDICTED: &str = "rules/predicted.hw.spv";
    const GATE: [&str; 4] = ["check", ".", "--select=arbitrated-memory", "--allow=unknown-verdict"];

    /// Links `app` from an object that stalls but on Arria 10.
    fn linked(options: &[&str], flags: &[&str]) -> Scratch {
        let scratch = Scratch::with(&[(PREDICTED, "a.o")]);
        scratch.write("tuning.toml", "[[rule]]\nvariable = 'crowded'\nadd = '{pump:2}'\n");
        let mut build = command();
        build.args(["build", "--keep", "out"]).args(options);
        build.args(["--", "icpx", "a.o", "-Xshardware", "-o", "app"]).args(flags);
        let path = format!("{}:{}", root().join("tests/fake-compiler/bin").display(), env!("PATH"));
        let built =
            build.current_dir(scratch.path("")).env("PATH", path).env_remove("COMPILER_PATH").output();
        assert!(built.as_ref().unwrap().status.success(), "{built:?}");
        std::fs::remove_file(scratch.path("app.0")).unwrap();
        scratch
    }

    #[test]
    fn a_kept_module_stands_for_just_the_objects_that_it_was_linked_from() {
        let scratch = linked(&["--rules", "tuning.toml"], &[]);
        scratch.run(&GATE).exits(0);
        scratch.write("a.o", crate::support::read("rules/predicted.emu.spv"));
        assert!(scratch.run(&GATE).exits(1).text().contains("of ./a.o"));
    }

    #[test]
    fn a_module_whose_program_was_linked_again_fails() {
        let scratch = linked(&["--rules", "tuning.toml"], &[]);
        scratch.run(&["check", "out"]).exits(0);
        scratch.write("app", crate::support::read(FINE));
        assert!(scratch.run(&["check", "out"]).exits(1).text().contains("error[stale-module]"));
        scratch.run(&["check", "out", "--allow", "stale-module"]).exits(0);

        scratch.write("out/.spirv-annotate-kept.json", "{");
        scratch.run(&["check", "out"]).fails_with(".spirv-annotate-kept.json");
    }

    #[test]
    fn the_family_is_that_of_the_link_unless_one_is_named() {
        let scratch = linked(&[], &["-Xstarget=10AS066N3F40E2SG"]);
        scratch.run(&GATE).exits(0);
        scratch.run(&[&GATE[..], &["--family=agilex7"]].concat()).exits(1);
        for command in ["report", "advise"] {
            assert_eq!(
                scratch.run(&[command, "out", "--format=json"]).json()["modules"][0]["family"],
                "arria10"
            );
        }
        let other = linked(&[], &["-Xstarget=Agilex7"]);
        let diff = scratch.run(&["diff", "--all", "out", other.path("out").to_str().unwrap()]).exits(1);
        assert!(diff.text().contains("verdict stall-free -> arbitrated"));

        let scratch = linked(&[], &["-Xstarget=/boards/ours:first"]);
        scratch.run(&GATE).fails_with("give `--family`");
        scratch.run(&["check", "out"]).exits(0);
    }
}
