//! What `build` remembers, with the compiler and the `make` of `tests/fake-compiler`.
#![cfg(target_os = "linux")]

use super::build::{ABSENT, AVERAGE, FIR, Project, RING, WINDOW, assert_said, tuned};
use crate::support::{Run, fixture, read};

const RECORD: &str = ".spirv-annotate-links.json";
const TWO_PROGRAMS: &str = "app:fir.o;icpx fir.o -o app\nother:fir.o;icpx fir.o -o other\n";

/// Its programs have the sections of real ones. `rules.toml` gives `window` 16 banks, and `two.toml` 2.
struct Design(Project);

fn two_banks() -> String {
    WINDOW.replace("16", "2")
}

impl Design {
    fn new(makefile: &str) -> Self {
        let design = Self(Project::with(WINDOW));
        design.write("Makefile", makefile);
        design.write("two.toml", two_banks());
        design.write("body", read("containers/one_array.emulator"));
        design.run("touch -d 2020-01-01 fir.o average.o").exits(0);
        design
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        self.0.0.write(name, contents);
    }

    #[track_caller]
    fn run(&self, script: &str) -> Run {
        self.0.run(&format!("export PROGRAM_BODY=$PWD/body; {script}"))
    }

    #[track_caller]
    fn build(&self, arguments: &str) -> Run {
        self.run(&format!("spirv-annotate build {arguments}"))
    }

    /// The targets that a successful build made.
    #[track_caller]
    fn links(&self, arguments: &str) -> String {
        self.build(arguments).exits(0).text().trim().replace('\n', " ")
    }

    fn image(&self, program: &str) -> Vec<u8> {
        self.0.0.read(&format!("{program}.0"))
    }
}

#[test]
fn what_is_current_is_left_alone() {
    let design = Design::new(TWO_PROGRAMS);
    assert_eq!(design.links("--rules rules.toml --check --deny-warnings --keep out -- make"), "app other");
    let date = design.0.modified("app");
    design.write(
        "rules.toml",
        format!("\u{feff}# Wider.\n\n{WINDOW}").replace('\'', "\"").replace('\n', " \r\n"),
    );
    for arguments in ["--check --deny-warnings --keep out -- make", "--check -- make -j2", "-- make app"] {
        let run = design.build(&format!("--rules rules.toml {arguments}")).exits(0);
        assert_eq!(run.text(), "", "{arguments}");
        assert_said(&run, "note: app is up to date");
    }
    assert_eq!(design.0.modified("app"), date);
}

#[test]
fn new_rules_reach_the_program_that_was_up_to_date() {
    for makefile in [TWO_PROGRAMS, &TWO_PROGRAMS.replace(":fir.o;", ":none;")] {
        let design = Design::new(makefile);
        design.links("--rules rules.toml -- make");
        design.run("rm other").exits(0);
        assert_eq!(design.links("--rules two.toml -- make -j2"), "app other");
        assert!(design.image("app") == tuned(FIR, &two_banks()));
        assert_eq!(design.links("-- make"), "app other");
        assert!(design.image("app") == read(FIR));
        assert!(!design.0.0.list("").iter().any(|name| name.contains("aside")));
    }
}

#[test]
fn so_does_each_option_that_asks_for_more() {
    let design = Design::new(TWO_PROGRAMS);
    let options = [
        "",
        "--check --allow merge-single-member",
        "--check",
        "--check --deny-warnings",
        "--keep a",
        "--keep b",
    ];
    for option in options {
        assert_eq!(design.links(&format!("{option} -- make app")), "app", "{option}");
    }
    for damage in [
        "rm b/*.spv",
        "cp average.o b/app-0.linked.spv",
        "rm b/.spirv*",
        "echo { >b/.spirv-annotate-kept.json",
    ] {
        design.run(damage).exits(0);
        assert_eq!(design.links("--keep b -- make app"), "app", "{damage}");
        assert_eq!(design.0.kept("b"), ["app-0.linked.spv"]);
        assert!(design.0.0.read("b/app-0.linked.spv") == read(FIR));
    }
}

#[test]
fn a_program_that_was_linked_without_us_is_linked_again() {
    let design = Design::new(TWO_PROGRAMS);
    design.run("make").exits(0);
    assert_eq!(design.links("--rules rules.toml -- make"), "app other");
    design.run("icpx fir.o -o app").exits(0);
    assert_eq!(design.links("--rules rules.toml -- make"), "app");
    assert!(design.image("app") == tuned(FIR, WINDOW));
}

#[test]
fn also_in_a_folder_that_the_command_names() {
    let design = Design::new(TWO_PROGRAMS);
    for command in ["make -C ..", "sh -c 'cd ..; make'"] {
        let script = format!(
            "rm -rf start; mkdir start; make >/dev/null; cd start; spirv-annotate build --check -- {command}"
        );
        assert_eq!(design.run(&script).exits(0).text(), "app\nother\n");
    }
}

#[test]
fn a_lost_or_damaged_record_costs_a_link() {
    let design = Design::new(TWO_PROGRAMS);
    for damage in ["rm", "truncate -s 100", "truncate -s 0", "cp fir.o", "sed -i s/format.:1/format\\\":2/"] {
        design.links("--rules rules.toml -- make");
        design.run(&format!("rm other; {damage} {RECORD}")).exits(0);
        assert_eq!(design.links("--rules two.toml -- make"), "app other", "{damage}");
        assert_eq!(design.links("--rules two.toml -- make"), "", "{damage}");
    }
}

#[test]
fn even_where_a_rule_has_no_prerequisites() {
    let design = Design::new("app:fir.o;icpx fir.o -o app\nhalf:;icpx average.o -o half\n");
    design.write("both.toml", [WINDOW, RING].concat());
    design.run("make").exits(0);
    assert_eq!(design.links("--rules rules.toml -- make app"), "app");
    assert!(design.0.has("half"));
    assert_eq!(design.links("--rules both.toml -- make"), "app half");
}

#[test]
fn a_kept_module_is_stale_once_its_program_has_other_device_code() {
    let design = Design::new(TWO_PROGRAMS);
    design.write("another", read("containers/program"));
    design.links("--keep out -- make app");
    design.run("echo stripped >>app; spirv-annotate check out").exits(0);
    let run = design.run("PROGRAM_BODY=another icpx fir.o -o app; spirv-annotate check out").exits(1);
    assert!(run.text().contains("app was linked again"), "{}", run.text());
    design.links("--keep out -- make app");
    design.run("spirv-annotate check out").exits(0);
}

#[test]
fn a_project_can_move() {
    let design = Design::new(TWO_PROGRAMS);
    let build = "spirv-annotate build --rules rules.toml --keep out -- make";
    let run = design
        .run(&format!("mkdir a; cp -p *.o *.toml Makefile a; cd a; {build}; cd ..; mv a b; cd b; {build}"));
    assert_eq!(run.exits(0).text(), "app\nother\n");
    design.run("! grep -F \"$PWD\" b/.spirv* b/out/.spirv*").exits(0);
}

#[test]
fn the_programs_of_other_commands_stay_as_they_are() {
    let design = Design::new(TWO_PROGRAMS);
    design.links("--rules two.toml -- make other");
    design.run("cp other copy; ln copy twin").exits(0);
    let state = || ["other", "copy", "twin"].map(|name| (design.0.modified(name), design.0.0.read(name)));
    let before = state();
    assert_eq!(design.links("--rules rules.toml -- make app"), "app");
    design.build("-- sh -c 'test -e other && kill $$'; true");
    assert!(state() == before);
    assert_eq!(design.links("--rules two.toml -- make other"), "");
}

#[test]
fn a_command_that_fails_leaves_the_old_program() {
    let design = Design::new(TWO_PROGRAMS);
    design.links("--rules rules.toml -- make");
    let before = (design.0.modified("app"), design.0.0.read("app"));
    design.write("Makefile", "app:;false\n");
    design.build("--rules two.toml -- make").exits(1);
    assert!((design.0.modified("app"), design.0.0.read("app")) == before);
}

#[test]
fn a_stale_program_that_the_command_will_not_link_is_named() {
    let design = Design::new(
        "app:none;icpx -Xshardware fir.o -o app\nother:none;icpx fir.o -o other\nplain:none;icpx fir.o -o plain\n",
    );
    design.links("--rules rules.toml -- make app other");
    design
        .build("--rules two.toml -- make app other")
        .fails_with("error: app was not linked with these rules");
    assert!(design.0.is_dated_back("app"));
    design.run("make plain").exits(0);
    design.build("--rules two.toml -- make plain").fails_with("error: plain was not linked with these rules");
}

#[test]
fn a_current_program_does_not_vouch_for_another_command() {
    let design = Design::new(TWO_PROGRAMS);
    design.links("--rules rules.toml -- make app");
    design.build("--rules rules.toml -- true").fails_with("no device code was linked");
    design.build("--rules rules.toml -- icpx -c fir.o -o x.o").fails_with("no device code was linked");
}

#[test]
fn a_link_that_hides_from_us_fails_the_build_and_a_copy_does_not() {
    let design =
        Design::new("app:fir.o;icpx fir.o -o app; mkdir -p bin; cp app bin; echo stripped >>bin/app\n");
    design.links("--rules rules.toml -- make");
    design.write("another", read("containers/program"));
    design.write("Makefile", "other:;COMPILER_PATH= PROGRAM_BODY=another icpx fir.o -o other\n");
    design.build("--rules rules.toml -- make").fails_with("error: other was made without these rules");
}

#[test]
fn a_rule_may_have_matched_in_a_program_that_needs_no_link() {
    let design = Design::new("app:fir.o;icpx fir.o -o app\nhalf:;icpx average.o -o half\n");
    design.write("both.toml", [WINDOW, RING].concat());
    design.links("--rules both.toml -- make");
    for command in ["make", "make app", "icpx fir.o -o app"] {
        design.run("rm app").exits(0);
        design.links(&format!("--rules both.toml -- {command}"));
    }
    assert!(design.image("app") == tuned(FIR, WINDOW) && design.image("half") == tuned(AVERAGE, RING));
    design.build("--rules both.toml -- icpx fir.o -o stranger").fails_with("line 4 matches nothing");
    design.build("--one-link --rules both.toml -- icpx fir.o -o target").fails_with("line 4 matches nothing");
    design.run("rm half").exits(0);
    design.build("--rules both.toml -- make app").fails_with("line 4 matches nothing");
}

#[test]
fn a_program_is_followed_when_it_is_renamed() {
    let design =
        Design::new("app:;icpx fir.o -o app.new; mv app.new app\nb:;icpx fir.o -o b.tmp; mv b.tmp b\n");
    design.write("absent.toml", ABSENT);
    for _ in 0..2 {
        design.build("--rules absent.toml -- make").fails_with("app was dated back");
    }
    assert_eq!(design.links("--rules rules.toml --keep out -- make"), "app b");
    assert_eq!(design.links("--rules rules.toml --keep out -- make"), "");
    assert_eq!(design.links("--rules two.toml --keep out -- make"), "app b");
}

#[test]
fn a_build_inside_another_is_told_from_each_alone() {
    let design = Design::new(TWO_PROGRAMS);
    let both = "--check -- spirv-annotate build --rules rules.toml -- make app";
    assert_eq!([design.links(both), design.links(both)], ["app", ""]);
    assert_eq!(design.links("--check -- make app"), "app");
    assert!(design.image("app") == read(FIR));
}

#[test]
fn builds_side_by_side_share_the_record() {
    let names = ["a", "b", "c", "d", "e", "f"];
    let design = Design::new(&names.map(|name| format!("{name}:fir.o;icpx fir.o -o {name}\n")).concat());
    let each = "(spirv-annotate build --rules rules.toml --keep out -- make $name || touch failed) &";
    design.run(&format!("for name in {}; do {each} done; wait; test ! -e failed", names.join(" "))).exits(0);
    assert_eq!(design.links("--rules rules.toml --keep out -- make"), "");
}

#[test]
fn a_link_that_another_build_has_begun_is_left_to_it() {
    let wait_for = |file: &str| format!("for n in $(seq 3000); do [ -e {file} ] && break; sleep 0.01; done");
    let slow = format!("icpx fir.o -o slow; touch begun; {}; echo >>slow; touch ended", wait_for("go"));
    let design = Design::new(&format!(
        "slow:;{slow}\nquick:;touch go; {}; PROGRAM_BODY=another icpx fir.o -o quick\n",
        wait_for("ended")
    ));
    design.write("another", read("containers/program"));
    let build = "spirv-annotate build --rules rules.toml -- make";
    design.run(&format!("{build} slow & {}; {build} quick && wait $!", wait_for("begun"))).exits(0);
    assert_eq!(design.links("--rules rules.toml -- make"), "");
}

#[test]
fn a_failed_link_that_the_command_hides_leaves_no_stale_program_unnamed() {
    let design = Design::new("app:fir.o;icpx fir.o $MORE -o app || true\n");
    design.links("--rules rules.toml -- make");
    design
        .run("MORE=missing.o spirv-annotate build --rules two.toml -- make")
        .fails_with("app was not linked with");
}

mod two_steps {
    use super::*;

    const FIRST: &str = "PROGRAM_BODY=archive icpx -fsycl-link=image fir.o -o image.a";

    fn design() -> Design {
        let design =
            Design::new(&format!("image.a:fir.o;{FIRST}\napp:image.a;icpx average.o image.a -o app\n"));
        let member = std::fs::read(fixture("containers/wrapper.o")).unwrap();
        let head =
            format!("!<arch>\n{:<48}{:<10}`\n", "image.o/        0           0     0     644", member.len());
        design.write("archive", [head.as_bytes(), &member].concat());
        design
    }

    #[test]
    fn a_new_image_replaces_the_old_one_in_its_archive() {
        let design = design();
        design.run("make").exits(0);
        let lines =
            || design.run("tail -c +$(($(wc -c <archive) + 1)) image.a | wc -l").text().trim().to_owned();
        assert_eq!(design.links("--rules rules.toml --check -- make"), "image.a app");
        assert_eq!(lines(), "1");
        design.links(&format!("--rules two.toml -- env {FIRST}"));
        assert_eq!(lines(), "1");
    }

    #[test]
    fn check_and_profile_refuse_an_image_that_they_cannot_reach() {
        let design = design();
        design.run("make").exits(0);
        let second = "icpx average.o image.a -o app";
        assert_said(
            &design.build(&format!("--check -- {second}")).exits(1),
            "cannot reach the kernels of image.a",
        );
        assert_said(
            &design.build(&format!("--profile -- {second}")).exits(1),
            "cannot reach the kernels of image.a",
        );
        assert_said(&design.build("--profile -- make").exits(1), "in one step");
        design.links("--check -- make image.a");
        design.links(&format!("--check -- {second}"));
    }
}
