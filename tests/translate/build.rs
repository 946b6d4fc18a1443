//! `build`, and the reading of bitcode, with the compiler in `tests/fake-compiler`.
//! `scripts/build.sh` uses the real one.
#![cfg(target_os = "linux")]

use crate::support::{Run, Scratch, binary, fixture, read, root, strings_of, text_listing};
use spirv_annotate::{Module, Rule};
use std::io::{BufRead, BufReader};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};
use std::time::{Duration, SystemTime};

pub const FIR: &str = "compiled/fir.hw.spv";
pub const AVERAGE: &str = "compiled/average.emu.spv";

pub const WINDOW: &str = "[[rule]]\nvariable = 'window'\nadd = '{numbanks:16}'\n";
pub const RING: &str = "[[rule]]\nvariable = 'ring'\nadd = '{numbanks:8}'\n";
pub const ABSENT: &str = "[[rule]]\nvariable = 'absent'\nadd = 'hot'\n";

/// A folder with two "objects", a rule file, and a temporary directory of its own.
pub struct Project(pub Scratch);

impl Project {
    pub fn with(rules: &str) -> Self {
        let scratch = Scratch::with(&[(FIR, "fir.o"), (AVERAGE, "average.o")]);
        scratch.write("rules.toml", rules);
        std::fs::create_dir(scratch.path("t m p")).unwrap();
        Self(scratch)
    }

    pub fn shell(&self, script: &str) -> Command {
        let programs = std::path::Path::new(env!("CARGO_BIN_EXE_spirv-annotate")).parent().unwrap();
        let compiler = root().join("tests/fake-compiler/bin");
        let mut command = Command::new("sh");
        command
            .args(["-c", script])
            .current_dir(self.0.path(""))
            .env("PATH", format!("{}:{}:{}", programs.display(), compiler.display(), env!("PATH")))
            .env("TMPDIR", self.0.path("t m p"))
            .env("TRANSLATION", fixture(FIR))
            .env_remove("COMPILER_PATH");
        command
    }

    #[track_caller]
    pub fn run(&self, script: &str) -> Run {
        let output = self.shell(script).output().unwrap();
        assert_eq!(self.0.list("t m p"), [""; 0], "something was left behind");
        let stderr = String::from_utf8(output.stderr).unwrap();
        Run { status: output.status.code().unwrap(), stdout: output.stdout, stderr }
    }

    #[track_caller]
    pub fn build(&self, arguments: &str) -> Run {
        self.run(&format!("spirv-annotate build {arguments}"))
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.path(name).exists()
    }

    /// The names in a folder, but for its record.
    pub fn kept(&self, folder: &str) -> Vec<String> {
        self.0.list(folder).into_iter().filter(|name| !name.starts_with('.')).collect()
    }

    pub fn modified(&self, name: &str) -> SystemTime {
        self.0.path(name).metadata().unwrap().modified().unwrap()
    }

    pub fn is_dated_back(&self, name: &str) -> bool {
        self.modified(name) < SystemTime::UNIX_EPOCH + Duration::from_secs(60)
    }
}

/// What `set` makes of a fixture.
pub fn tuned(name: &str, rules: &str) -> Vec<u8> {
    binary(&read(name)).set(&Rule::from_toml(rules.as_bytes()).unwrap(), None).unwrap().to_vec()
}

#[track_caller]
pub fn assert_said(run: &Run, text: &str) {
    assert!(run.stderr.contains(text), "`{text}` is not in: {}", run.stderr);
}

mod rules {
    use super::*;

    #[test]
    fn each_image_is_edited_and_kept() {
        let project = Project::with(&[WINDOW, RING].concat());
        let run =
            project.build("--rules rules.toml --check --keep 'o ut' -- icpx fir.o average.o -o 'my app'");
        assert_eq!(run.exits(0).stderr, "note: my app: 2 modules, 2 targets changed\n");
        assert_eq!(project.kept("o ut"), ["my_app-0.linked.spv", "my_app-1.linked.spv"]);
        for (image, expected) in [tuned(FIR, WINDOW), tuned(AVERAGE, RING)].into_iter().enumerate() {
            assert!(project.0.read(&format!("my app.{image}")) == expected);
            assert!(project.0.read(&format!("o ut/my_app-{image}.linked.spv")) == expected);
        }
    }

    #[test]
    fn with_no_rule_the_module_is_the_translator_s() {
        let project = Project::with("");
        assert_eq!(project.build("--quiet --check -- icpx fir.o").exits(0).stderr, "");
        assert!(project.0.read("a.out.0") == read(FIR));
    }

    #[test]
    fn a_module_without_attributes_takes_the_form_of_its_link() {
        let project = Project::with(WINDOW);
        project.0.write("bare.o", binary(&read(FIR)).strip().unwrap().to_vec());
        for (flag, form) in [("", "form strings"), ("-Xshardware", "form native")] {
            project.build(&format!("--rules rules.toml -- icpx {flag} bare.o")).exits(0);
            assert!(text_listing(&project.0.read("a.out.0")).contains(form), "{form}");
        }
    }

    #[test]
    fn a_rule_need_match_in_only_one_of_many_parallel_links() {
        let project = Project::with(&[WINDOW, RING].concat());
        let links =
            "for n in 1 2 3 4 5 6; do (mkdir $n; cd $n; icpx ../fir.o -o app) & done; icpx average.o; wait";
        project.build(&format!("--rules rules.toml --keep out -- sh -c '{links}'")).exits(0);
        assert_eq!(project.kept("out").len(), 7);
        for n in 1..=6 {
            assert!(project.0.read(&format!("out/{n}-app-0.linked.spv")) == tuned(FIR, WINDOW));
        }
    }

    #[test]
    fn a_rule_that_matches_nowhere_fails_the_build_and_takes_its_programs() {
        let project = Project::with(&[WINDOW, ABSENT].concat());
        let run = project.build("--rules rules.toml -- sh -c 'icpx fir.o -o one; icpx average.o -o two'");
        assert!(!run.stderr.contains("line 1"), "{}", run.stderr);
        run.fails_with("error: rules.toml: the rule at line 4 matches nothing");
        assert!(!project.has("one") && !project.has("two"));
    }

    #[test]
    fn an_optional_one_is_a_warning() {
        let project = Project::with(&format!("{ABSENT}optional = true"));
        let run = project.build("--rules rules.toml -- icpx fir.o").exits(0);
        assert_said(&run, "warning: rules.toml: the rule at line 1 matches nothing");
        assert!(project.has("a.out"));
    }

    #[test]
    fn a_hardware_program_is_dated_back_and_not_deleted() {
        let project = Project::with(ABSENT);
        project.build("--rules rules.toml -- icpx -Xshardware fir.o").fails_with("dated back");
        assert!(project.is_dated_back("a.out"));
    }

    #[test]
    fn the_program_is_found_in_a_response_file() {
        let project = Project::with(ABSENT);
        project.0.write("arguments", "\u{feff}\"--intel\" \"-o\" \"my app\"\r\n");
        project.0.write("a.out", b"\x7fELF of another build");
        project.build("--rules rules.toml -- icpx fir.o @arguments").fails_with("my app was deleted");
        assert!(!project.has("my app") && project.has("a.out"));
    }

    #[test]
    fn and_among_the_linker_s_options() {
        let project = Project::with(ABSENT);
        project.0.write("a.out", b"\x7fELF of another build");
        project.build("--rules rules.toml -- icpx fir.o -Wl,-o,first").fails_with("first was deleted");
        assert!(!project.has("first") && project.has("a.out"));
    }

    #[test]
    fn a_file_that_the_link_did_not_write_is_not_deleted() {
        let project = Project::with(ABSENT);
        project.0.write("a.out", b"\x7fELF of another build");
        // A compiler that takes the name of its program from elsewhere.
        project.0.write("icpx", "\"$(icpx -print-prog-name=llvm-spirv)\" -o image -all fir.o; true");
        project.build("--rules rules.toml -- sh icpx").fails_with("matches nothing");
        assert_eq!(project.0.read("a.out"), b"\x7fELF of another build");
    }

    #[test]
    fn a_refused_edit_fails_the_link_and_outdates_the_old_program() {
        let project = Project::with(&WINDOW.replace("16", "3"));
        project.run("icpx fir.o -o app").exits(0);
        let run = project.build("--rules rules.toml -- icpx fir.o -o app").exits(1);
        assert_said(&run, "cannot apply rules.toml to app[0]: variable `window`");
        assert!(project.is_dated_back("app"));
        project.build("--rules rules.toml -- sh -c 'icpx fir.o || true'").fails_with("power of two");
    }

    #[test]
    fn allow_lets_it_pass() {
        let project = Project::with(&WINDOW.replace("16", "3"));
        project.build("--rules rules.toml --allow not-power-of-two -- icpx fir.o").exits(0);
        assert!(strings_of(&project.0.read("a.out.0"), "window")[0].contains("{numbanks:3}"));
    }

    #[test]
    fn the_size_of_a_work_group_is_the_host_s() {
        let project = Project::with("[[rule]]\nkernel = '*'\nadd = '{reqd_work_group_size:32}'");
        project.0.write("groups.o", read("report/work_group.hw.spv"));
        assert_said(
            &project.build("--rules rules.toml -- icpx groups.o").exits(1),
            "--allow work-group-size",
        );
    }

    #[test]
    fn only_a_linked_file_is_ever_deleted() {
        let project = Project::with(&WINDOW.replace("16", "3"));
        project.0.write("fir.cpp", "int main;");
        project.build("--rules rules.toml -- icpx fir.o -o fir.cpp").exits(1);
        assert!(project.has("fir.cpp"));
    }

    #[test]
    fn a_bad_rule_file_stops_the_build_before_it_starts() {
        let project = Project::with("[[rule]]\nvarible = 'x'");
        project.build("--rules rules.toml -- touch started").fails_with("rules.toml: line 2");
        project.build("--rules none.toml -- touch started").fails_with("none.toml: cannot read");
        assert!(!project.has("started"));
    }

    #[test]
    fn an_outer_build_has_the_last_word_and_both_keep_the_result() {
        let project = Project::with(WINDOW);
        project.0.write("inner.toml", WINDOW.replace("{numbanks:16}", "{numbanks:2}{pump:1}"));
        let inner = "spirv-annotate build --rules inner.toml --keep inner -- icpx fir.o";
        project.build(&format!("--rules rules.toml --keep outer -- {inner}")).exits(0);
        let linked = project.0.read("a.out.0");
        assert!(strings_of(&linked, "window")[0].ends_with("{pump:1}{bankwidth:16}{numbanks:16}"));
        for folder in ["inner", "outer"] {
            assert!(project.0.read(&format!("{folder}/a.out-0.linked.spv")) == linked);
        }
    }
}

mod links {
    use super::*;

    #[test]
    fn check_fails_a_link_as_it_fails_a_file() {
        let project = Project::with("");
        project.0.write("error.o", read("rules/bank-bits-count.spv"));
        project.0.write("warning.o", read("rules/merge-single-member.spv"));
        project.build("-- icpx error.o").exits(0);
        assert_said(&project.build("--check -- icpx error.o").exits(1), "error[bank-bits-count]");
        assert!(project.is_dated_back("a.out"));
        assert_said(&project.build("--check -- icpx warning.o").exits(0), "warning[merge-single-member]");
        project.build("--check --deny-warnings -- icpx warning.o").exits(1);
        project.build("--check --deny-warnings --allow merge-single-member -- icpx warning.o").exits(0);
    }

    #[test]
    fn profile_refuses_hardware_and_a_link_that_would_lack_the_host_part() {
        let project = Project::with("");
        assert_said(&project.build("--profile -- icpx -Xshardware average.o").exits(1), "for hardware");
        let dependent = "--profile -- icpx -fsycl-allow-device-image-dependencies average.o";
        assert_said(&project.build(dependent).exits(1), "changes the signatures");
        project.build("--profile --keep out -- icpx average.o").fails_with("could not add its host part");
        assert!(!project.has("a.out"));
        assert!(
            project.0.read("a.out.0")
                == Module::parse("a.out[0]", &read(AVERAGE)).unwrap().weave().unwrap().to_vec()
        );
        assert!(project.0.read("out/a.out-0.linked.spv") == read(AVERAGE), "what is kept is not woven");
    }

    #[test]
    fn a_build_that_links_nothing_says_so() {
        let project = Project::with(WINDOW);
        assert_said(&project.build("-- true").exits(0), "warning: no device code was linked");
        project
            .build("--rules rules.toml -- icpx -c fir.o -o compiled.o")
            .fails_with("no device code was linked");
        assert!(project.0.read("compiled.o") == read(FIR), "a compile is no link");
    }

    #[test]
    fn a_later_link_replaces_all_the_modules_of_its_program_and_no_others() {
        let project = Project::with("");
        project.build("--keep out -- sh -c 'icpx fir.o fir.o -o app; icpx fir.o -o app-1'").exits(0);
        project.build("--keep out -- icpx average.o -o app").exits(0);
        assert_eq!(project.kept("out"), ["app-0.linked.spv", "app-1-0.linked.spv"]);
        assert!(project.0.read("out/app-0.linked.spv") == read(AVERAGE));
    }

    #[test]
    fn programs_whose_names_come_out_alike_are_both_kept() {
        let project = Project::with("");
        project.build("--keep out -- sh -c 'icpx fir.o -o a_b; icpx average.o -o \"a b\"'").exits(0);
        assert!(project.0.read("out/a_b-0.linked.spv") == read(FIR));
        assert!(project.0.read("out/a_b+1-0.linked.spv") == read(AVERAGE));
    }

    #[test]
    fn and_stay_apart_in_later_builds() {
        let project = Project::with(WINDOW);
        project.run("mkdir work debug release").exits(0);
        let keep = |arguments: &str| {
            project.run(&format!("cd work; spirv-annotate build --keep out {arguments}")).exits(0)
        };
        keep("-- icpx ../average.o -o ../debug/app");
        keep("-- icpx ../fir.o -o ../release/app");
        keep("--rules ../rules.toml -- icpx ../fir.o -o ../release/app");
        assert!(project.0.read("work/out/app-0.linked.spv") == read(AVERAGE));
        assert!(project.0.read("work/out/app+1-0.linked.spv") == tuned(FIR, WINDOW));
        keep("-- icpx ../fir.o -o 滤波");
        keep("-- icpx ../fir.o -o 排序");
        assert_eq!(project.kept("work/out").len(), 4);
    }

    #[test]
    fn a_kept_module_is_no_more_readable_than_its_objects_and_rules() {
        let project = Project::with(WINDOW);
        let keep = "umask 022; chmod 644 *.o *.toml; chmod 600 $private; rm -rf out
            spirv-annotate build --rules rules.toml --keep out -- icpx fir.o; stat -c %a out/*";
        for (private, mode) in [("average.o", "644\n"), ("fir.o", "600\n"), ("rules.toml", "600\n")] {
            assert_eq!(project.run(&format!("private={private}; {keep}")).text(), mode, "{private}");
        }
    }

    #[test]
    fn a_folder_that_takes_no_files_stops_the_build_before_it_starts() {
        let project = Project::with("");
        project.build("--keep /proc/self -- touch started").fails_with("cannot keep modules there");
        assert!(!project.has("started"));
    }

    #[test]
    fn the_user_s_own_translator_still_runs() {
        let project = Project::with(RING);
        let own = "mkdir own; printf '#!/bin/sh\\ncp average.o $2' >own/llvm-spirv; chmod +x own/llvm-spirv";
        project
            .run(&format!("{own}; COMPILER_PATH=own spirv-annotate build --rules rules.toml -- icpx fir.o"))
            .exits(0);
        assert!(project.0.read("a.out.0") == tuned(AVERAGE, RING));
    }

    #[test]
    fn the_translator_s_failure_is_its_own() {
        let run = Project::with(WINDOW).build("--rules rules.toml -- icpx missing.o").exits(1);
        assert!(run.stderr.contains("missing.o") && !run.stderr.contains("rules.toml"), "{}", run.stderr);
    }
}

mod command {
    use super::*;

    #[test]
    fn streams_and_status_pass_through() {
        let project = Project::with(WINDOW);
        let run = project
            .run("echo in | spirv-annotate build --rules rules.toml -- sh -c 'cat; echo err >&2; exit 7'");
        assert_eq!((run.text(), run.stderr.as_str(), run.status), ("in\n", "err\n", 7));
        assert_said(&project.build("-- no-such-command").exits(127), "cannot run no-such-command");
    }

    /// Sends `build` a signal once its command is running.
    fn signalled(project: &Project, script: &str, signal: &str) -> std::process::ExitStatus {
        let mut shell = project.shell(&format!("exec spirv-annotate build -- sh -c '{script}'"));
        let mut build = shell.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        BufReader::new(build.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
        assert!(project.shell(&format!("kill -{signal} {}", build.id())).status().unwrap().success());
        let status = build.wait().unwrap();
        assert_eq!(project.0.list("t m p"), [""; 0]);
        status
    }

    #[test]
    fn a_signal_reaches_the_command_and_ends_us_as_it_ends_that() {
        let project = Project::with("");
        assert_eq!(signalled(&project, "echo; exec sleep 60", "TERM").signal(), Some(15));
        let trapping = "trap \"exit 9\" USR1; echo; for n in $(seq 600); do sleep 0.1; done";
        assert_eq!(signalled(&project, trapping, "USR1").code(), Some(9));
    }

    #[test]
    fn a_signal_that_stops_a_script_stops_what_that_has_started() {
        let project = Project::with("");
        project.0.write("inner", "echo $$ >pid; echo; exec sleep 60");
        project.0.write("orphan", "echo $$ >pid; sleep 0.2; echo; exec sleep 60");
        for (script, signal) in
            [("sh inner; true", "TERM"), ("(sh orphan &); sleep 60", "TERM"), ("sh inner; true", "USR1")]
        {
            assert!(signalled(&project, script, signal).signal().is_some());
            project.run("test ! -e /proc/$(cat pid)").exits(0);
        }
    }

    #[test]
    fn a_build_tool_that_is_left_running_fails_the_build() {
        let project = Project::with("");
        project
            .0
            .write("make", "#!/bin/sh\ntouch started; for n in $(seq 600); do [ -e end ] || sleep 0.1; done");
        let script = "icpx fir.o; ./make >/dev/null 2>&1 & until [ -e started ]; do sleep 0.01; done";
        let build = format!("chmod +x make; spirv-annotate build --check -- sh -c '{script}'");
        project
            .run(&format!("{build}; status=$?; touch end; sleep 0.2; exit $status"))
            .fails_with("left `make` running");
    }

    #[test]
    fn the_copy_of_the_rules_is_private() {
        let script = "umask 022; spirv-annotate build -- sh -c 'stat -c %a \"${COMPILER_PATH%%:*}\"'";
        assert_eq!(Project::with("").run(script).text(), "700\n");
    }

    #[test]
    fn an_ignored_signal_stays_ignored() {
        let script = "trap '' HUP; spirv-annotate build -- sh -c 'kill -HUP $$ $PPID; echo alive'";
        assert_eq!(Project::with("").run(script).exits(0).text(), "alive\n");
    }
}

mod bitcode {
    use super::*;

    fn project() -> Project {
        let project = Project::with(WINDOW);
        project.0.write("build/default.o", read("containers/bitcode.o"));
        project
    }

    fn sources(run: Run) -> Vec<String> {
        let document = run.exits(0).json();
        let modules = document["modules"].as_array().unwrap();
        modules.iter().map(|module| module["source"].as_str().unwrap().to_owned()).collect()
    }

    #[test]
    fn reading_commands_take_it_through_the_translator() {
        let project = project();
        project.0.write("build/packaged.o", read("containers/one_array.packaged-bitcode.o"));
        assert_eq!(
            project.run("spirv-annotate lower build/default.o").exits(0).text(),
            text_listing(&read(FIR))
        );
        for command in ["lower", "check", "report"] {
            let run = project.run(&format!("spirv-annotate {command} build --format json"));
            assert_eq!(sources(run), ["build/default.o", "build/packaged.o"]);
        }
        project.run("spirv-annotate diff build/default.o fir.o").exits(0);
        project.run("spirv-annotate extract build/default.o -o out").exits(0);
        assert!(project.0.read("out/default.o.spv") == read(FIR));
    }

    #[test]
    fn the_compiler_is_on_the_path_or_named() {
        let project = project();
        let lower = "compiler=$(command -v icpx); PATH=${PATH%%:*}:/usr/bin:/bin; spirv-annotate lower build";
        project.run(&format!("{lower} --icpx \"$compiler\"")).exits(0);
        project.run(&format!("{lower} --icpx absent")).fails_with("cannot run absent");
        let without = "PATH=${PATH%%:*}; spirv-annotate lower build";
        project.run(without).fails_with("put icpx on the PATH or name it with `--icpx`");
    }

    #[test]
    fn a_failed_translation_gives_the_translator_s_reason() {
        project()
            .run("TRANSLATION=nowhere spirv-annotate lower build")
            .fails_with("build/default.o: cannot translate its LLVM bitcode")
            .fails_with("nowhere");
    }

    #[test]
    fn an_edit_of_it_points_to_build() {
        let set = "spirv-annotate set build/default.o --rules rules.toml --in-place";
        project().run(set).fails_with("spirv-annotate build --rules");
    }
}

#[test]
fn the_cmake_package_names_this_program() {
    let project = Project::with("");
    project.run("spirv-annotate cmake -o 'a package'").exits(0);
    let text = |name: &str| {
        String::from_utf8(project.0.read(&format!("a package/SpirvAnnotate{name}.cmake"))).unwrap()
    };
    let program = std::fs::canonicalize(env!("CARGO_BIN_EXE_spirv-annotate")).unwrap();
    assert!(text("Config").contains(program.to_str().unwrap()));
    assert!(text("ConfigVersion").contains(env!("CARGO_PKG_VERSION")));
    assert!(text("Target").contains("function(spirv_annotate_target"));
}

#[test]
fn its_path_stays_text_or_is_refused() {
    let project = Project::with("");
    // A second name for the program, which `current_exe` then gives.
    let write_from = |folder: &str| {
        let script = "mkdir \"$F\"; own=$(command -v spirv-annotate); ln \"$own\" \"$F\" 2>/dev/null || cp \"$own\" \"$F\"";
        project.run(&format!("F='{folder}'; {script}; \"./$F/spirv-annotate\" cmake -o package"))
    };
    for (folder, cause) in
        [("a;b", "`;`"), ("a$<1:b>", "`$<`"), ("x]==]", "square bracket"), ("a\nb", "for syntax")]
    {
        write_from(folder).fails_with(cause);
        assert!(!project.has("package"));
    }
    write_from("[[${x}]==]").exits(0);
    let config = String::from_utf8(project.0.read("package/SpirvAnnotateConfig.cmake")).unwrap();
    assert!(config.contains("/[[\\${x}]==]/spirv-annotate\")"), "{config}");
}
