//! What becomes of files when others write to them, a run is stopped, or many are edited at once.
#![cfg(target_os = "linux")]

use crate::support::{Scratch, binary, read, strings_of};
use rustix::process::{Pid, Signal, kill_process};
use spirv_annotate::{Form, Rule};
use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Output};

const FIR: &str = "compiled/fir.hw.spv";
const AVERAGE: &str = "compiled/average.hw.spv";
/// Large enough to be mapped.
const LARGE: &str = "compiled/lsu_stream.hw.spv";

fn said(output: &Output) -> &str {
    str::from_utf8(&output.stderr).unwrap()
}

mod changing_inputs {
    use super::*;

    const RULE: &str = r#"printf '[[rule]]\nvariable="stage"\nadd="{numbanks:4}"'"#;

    fn scratch() -> Scratch {
        Scratch::with(&[(LARGE, "in.spv"), ("compiled/lsu_stream.emu.spv", "other.spv")])
    }

    fn edited() -> Vec<u8> {
        binary(&read(LARGE)).set(&[Rule::variable("stage").with("{numbanks:4}")], None).unwrap().to_vec()
    }

    /// The pipe opens when the command asks for its rules, by which time it has opened the module.
    fn set_during(scratch: &Scratch, change: &str, destination: &str) -> Output {
        scratch.shell(&format!(
            r#"mkfifo rules; "$0" set in.spv --rules rules {destination} & {{ {change}; {RULE}; }} >rules; wait $!"#
        ))
    }

    #[test]
    fn a_write_into_the_input_fails_the_edit() {
        for change in [
            "cat other.spv >in.spv",
            ": >in.spv",
            "truncate -s 100000 in.spv",
            "dd if=/dev/zero of=in.spv bs=4096 seek=1 count=50 conv=notrunc 2>/dev/null",
            "touch -r in.spv other.spv; printf X | dd of=in.spv bs=1 seek=9 conv=notrunc 2>/dev/null; touch -r other.spv in.spv",
        ] {
            for destination in ["-o out.spv", "-o -", "--in-place", "--dry-run"] {
                let scratch = scratch();
                // File times move in ticks of some milliseconds.
                let output = set_during(&scratch, &format!("sleep 0.02; {change}"), destination);
                assert!(said(&output).contains("in.spv: another program changed it"), "{change}: {output:?}");
                assert_eq!((output.status.code(), output.stdout.len()), (Some(2), 0), "{change}");
                assert_eq!(scratch.list(""), ["in.spv", "other.spv", "rules"], "{change}");
            }
        }
    }

    #[test]
    fn an_input_that_is_replaced_is_edited_as_it_was_read() {
        let scratch = scratch();
        assert!(set_during(&scratch, "mv other.spv in.spv", "-o out.spv").status.success());
        assert!(scratch.read("out.spv") == edited());
    }

    #[test]
    fn a_slow_reader_gets_the_edit_of_the_input_as_it_was_read() {
        for next in ["other.spv", "/dev/null"] {
            let scratch = scratch();
            scratch.shell(&format!(
                r#"{{ {RULE} | "$0" set in.spv --rules - -o -; echo $? >status; }} |
                   {{ dd bs=1 count=1; cat {next} >in.spv; cat; }} >out.spv"#
            ));
            assert!(scratch.read("status") == b"0\n" && scratch.read("out.spv") == edited(), "{next}");
        }
    }
}

mod interruptions {
    use super::*;

    fn is_temporary(name: &str) -> bool {
        name.starts_with(".spirv-annotate-")
    }

    #[test]
    fn a_signal_during_the_write_leaves_all_files_or_none_edited_and_nothing_else() {
        let (old, names) = (read(LARGE), (0..16).map(|index| format!("{index}.spv")).collect::<Vec<_>>());
        for signal in [Signal::INT, Signal::TERM, Signal::HUP] {
            // The edit can end before the signal arrives.
            let is_stopped = |_| {
                let scratch = Scratch::with(&[]);
                names.iter().for_each(|name| scratch.write(name, &old));
                // A test run in the background, or under `nohup`, would hand on that it ignores some.
                let mut edit = Command::new("env");
                edit.args([
                    "--default-signal",
                    env!("CARGO_BIN_EXE_spirv-annotate"),
                    "strip",
                    ".",
                    "--in-place",
                ]);
                let mut edit = edit.current_dir(scratch.path("")).spawn().unwrap();
                while edit.try_wait().unwrap().is_none() {
                    if scratch.list("").iter().any(|name| is_temporary(name)) {
                        kill_process(Pid::from_child(&edit), signal).unwrap();
                        break;
                    }
                }
                let ending = edit.wait().unwrap();
                let untouched = names.iter().filter(|name| scratch.read(name) == old).count();
                assert_eq!(scratch.list("").len(), names.len());
                assert!(untouched == 0 || untouched == names.len(), "{untouched}");
                untouched > 0 && ending.signal() == Some(signal.as_raw())
            };
            assert!((0..50).any(is_stopped), "{signal:?}");
        }
    }

    #[test]
    fn edits_that_wait_say_so_once_and_quiet_ones_never() {
        for (flag, most) in [("-q", 0), ("", 12)] {
            let scratch = Scratch::with(&[(FIR, "fir.spv")]);
            let edit = format!(r#""$0" set fir.spv --variable window "text $n" --in-place {flag}"#);
            let output = scratch.shell(&format!("for n in $(seq 12); do {edit} & done; wait"));
            let notes: Vec<_> = said(&output).lines().filter(|line| line.contains("note:")).collect();
            assert!(notes.len() <= most, "{notes:?}");
            assert!(notes.iter().all(|&note| note == "note: fir.spv is locked by another edit; waiting"));
            assert_eq!(strings_of(&scratch.read("fir.spv"), "window").len(), 1 + 12);
        }
    }
}

mod permissions {
    use super::*;

    fn mode(scratch: &Scratch, name: &str) -> u32 {
        fs::metadata(scratch.path(name)).unwrap().mode() & 0o7777
    }

    fn with_mode(scratch: &Scratch, name: &str, mode: u32) {
        fs::set_permissions(scratch.path(name), Permissions::from_mode(mode)).unwrap();
    }

    #[track_caller]
    fn run(scratch: &Scratch, arguments: &str) {
        let output = scratch.shell(&format!(r#"umask 022; "$0" {arguments}"#));
        assert!(matches!(output.status.code(), Some(0 | 1)), "{arguments}: {}", said(&output));
    }

    #[test]
    fn an_edited_copy_has_the_permissions_that_cp_gives() {
        for (given, expected) in
            [(0o600, 0o600), (0o640, 0o640), (0o777, 0o755), (0o4750, 0o750), (0o444, 0o444)]
        {
            let scratch = Scratch::with(&[("containers/program", "app")]);
            with_mode(&scratch, "app", given);
            run(&scratch, "set app --variable gains '{numbanks:8}' -o tuned");
            assert_eq!(mode(&scratch, "tuned"), expected, "{given:o}");
        }
    }

    #[test]
    fn no_command_makes_a_private_input_readable() {
        for (given, expected) in [(0o700, 0o600), (0o640, 0o640), (0o604, 0o600), (0o755, 0o644)] {
            let scratch = Scratch::with(&[
                (FIR, "in/fir.spv"),
                (AVERAGE, "public.spv"),
                ("profile/stored/counts.profile", "run.profile"),
            ]);
            // A file that is passed over has no say.
            scratch.write("in/secret", "not a module");
            with_mode(&scratch, "in/secret", 0o600);
            with_mode(&scratch, "public.spv", 0o644);
            with_mode(&scratch, "in/fir.spv", given);
            with_mode(&scratch, "run.profile", given);
            for (arguments, made) in [
                ("lower public.spv in -o a", "a"),
                ("lower - -o b <in/fir.spv", "b"),
                ("check in --format sarif -o c", "c"),
                ("diff public.spv in/fir.spv -o d", "d"),
                ("report in --format html -o e", "e"),
                ("advise in --format rules -o f", "f"),
                ("controls in -o g", "g"),
                ("profile run.profile -o h", "h"),
                ("extract in/fir.spv -o i", "i/fir.spv"),
                ("apply public.spv a -o j", "j"),
            ] {
                run(&scratch, arguments);
                assert_eq!(mode(&scratch, made), expected, "{arguments}, from {given:o}");
            }
        }
    }

    #[test]
    fn a_pipe_is_no_private_input_and_an_old_output_keeps_its_permissions() {
        let scratch = Scratch::with(&[(FIR, "fir.spv"), (FIR, "old")]);
        with_mode(&scratch, "old", 0o660);
        run(&scratch, r#"strip fir.spv -o - | "$0" lower - -o piped; "$0" lower fir.spv -o old"#);
        assert_eq!((mode(&scratch, "piped"), mode(&scratch, "old")), (0o644, 0o660));
    }

    #[test]
    fn what_one_group_may_read_stays_with_that_group() {
        let scratch = Scratch::with(&[(FIR, "fir.spv")]);
        with_mode(&scratch, "fir.spv", 0o640);
        // Only root can choose any group. For others this shows that their own is kept.
        let _ = std::os::unix::fs::chown(scratch.path("fir.spv"), None, Some(4321));
        run(&scratch, "lower fir.spv -o fir.txt");
        let group = |name| fs::metadata(scratch.path(name)).unwrap().gid();
        assert_eq!((mode(&scratch, "fir.txt"), group("fir.txt")), (0o640, group("fir.spv")));
    }
}

mod extracting_again {
    use super::*;

    fn extract(scratch: &Scratch, fixture: &str, name: &str) {
        scratch.write(name, read(fixture));
        scratch.run(&["extract", name, "-o", "out"]).exits(0);
    }

    #[test]
    fn the_images_that_are_gone_are_removed_and_nothing_else() {
        let scratch = Scratch::with(&[(FIR, "out/app-tuned.spv"), (FIR, "out/other-1.spv")]);
        extract(&scratch, "containers/one_array.new-driver", "app-1");
        extract(&scratch, "containers/program", "app");
        extract(&scratch, "containers/one_array.new-driver", "app");
        assert_eq!(scratch.list("out"), ["app-0.spv", "app-1-0.spv", "app-tuned.spv", "other-1.spv"]);
    }

    #[test]
    fn members_that_are_gone_are_removed_but_for_copies_and_edits() {
        let scratch = Scratch::with(&[]);
        if rustix::fs::setxattr(scratch.path(""), "user.test", b"", rustix::fs::XattrFlags::empty()).is_err()
        {
            return eprintln!("this file system has no extended attributes");
        }
        extract(&scratch, "containers/libkernels.a", "lib.a");
        scratch.shell("cp -a out/lib.a-scale.emu.o.spv out/lib.a-copy.o.spv");
        scratch.write("out/lib.a-filters.emu.o.spv", read(FIR));
        extract(&scratch, "containers/scale.hw.o", "lib.a");
        assert_eq!(scratch.list("out"), ["lib.a-copy.o.spv", "lib.a-filters.emu.o.spv", "lib.a.spv"]);
    }
}

mod several_files {
    use super::*;

    const NAMES: [&str; 3] = ["in/fir.spv", "in/deep/average.spv", "extra.spv"];

    fn scratch() -> Scratch {
        let scratch = Scratch::with(&[(FIR, NAMES[0]), (AVERAGE, NAMES[1]), (AVERAGE, NAMES[2])]);
        scratch.write("in/notes.txt", "not a module");
        scratch.write("in/host.o", read("containers/host.o"));
        scratch
    }

    fn contents(scratch: &Scratch) -> [Vec<u8>; 3] {
        NAMES.map(|name| scratch.read(name))
    }

    fn words(line: &str) -> Vec<&str> {
        line.split(' ').collect()
    }

    #[test]
    fn convert_and_strip_do_to_each_what_they_do_to_one() {
        let scratch = scratch();
        let converted = contents(&scratch).map(|old| binary(&old).convert(Form::Strings).unwrap().to_vec());
        scratch.run(&words("convert in extra.spv --to strings --in-place")).exits(0);
        assert!(contents(&scratch) == converted);
        scratch.run(&words("strip in extra.spv --in-place")).exits(0);
        assert!(contents(&scratch) == converted.map(|old| binary(&old).strip().unwrap().to_vec()));
        assert_eq!(scratch.list("in"), ["deep", "fir.spv", "host.o", "notes.txt"]);
    }

    #[test]
    fn a_rule_must_match_in_one_of_them_and_the_others_stay_untouched() {
        let scratch = scratch();
        let inode = || fs::metadata(scratch.path(NAMES[0])).unwrap().ino();
        let before = (inode(), contents(&scratch));
        let rule = |name| format!("[[rule]]\nvariable = '{name}'\nadd = '{{numbanks:8}}'\n");
        scratch.write("rules.toml", rule("ring") + &rule("absent"));
        scratch
            .run(&words("set --rules rules.toml in --in-place extra.spv"))
            .fails_with("line 4 matches nothing");
        let dry = scratch.run(&words("set in extra.spv --variable ring {numbanks:8} --dry-run")).exits(0);
        assert!(dry.text().contains("in/deep/average.spv") && dry.stderr.contains("2 targets would change"));
        assert!(contents(&scratch) == before.1);

        scratch.run(&words("set in extra.spv --variable ring {numbanks:8} --in-place")).exits(0);
        for name in &NAMES[1..] {
            assert_eq!(strings_of(&scratch.read(name), "ring"), ["{memory:MLAB}{sizeinfo:4,16}{numbanks:8}"]);
        }
        assert_eq!(inode(), before.0);
    }

    #[test]
    fn if_one_is_refused_or_cannot_be_written_none_changes() {
        let scratch = scratch();
        let before = contents(&scratch);
        for (bytes, cause) in
            [(read("containers/libkernels.a"), "in/z"), (read(FIR)[..5000].to_vec(), "cut short")]
        {
            scratch.write("in/z", bytes);
            scratch.run(&words("strip extra.spv in --in-place")).fails_with(cause);
        }
        scratch.write("in/z", read(LARGE));
        let output = scratch.shell(r#"ulimit -f 250; "$0" strip extra.spv in --in-place"#);
        assert!(output.status.code() == Some(2) && said(&output).contains("in/z: cannot write"));
        scratch
            .run(&words("set extra.spv missing.spv --variable ring hot --in-place"))
            .fails_with("missing.spv");
        scratch.run(&words("set extra.spv missing --variable ring hot --in-place")).fails_with("missing");
        assert!(contents(&scratch) == before);
        assert_eq!(scratch.list("in"), ["deep", "fir.spv", "host.o", "notes.txt", "z"]);
    }

    #[test]
    fn a_file_is_never_taken_for_a_text_nor_a_text_for_a_directory() {
        let scratch = scratch();
        scratch.run(&words("set extra.spv in/fir.spv --variable ring hot -o out")).fails_with("`--in-place`");
        scratch.run(&words("strip in -o out")).fails_with("`--in-place`");
        scratch
            .run(&words("set extra.spv --variable ring hot in/fir.spv --in-place"))
            .fails_with("is a file");
        scratch.run(&words("set extra.spv --variable ring in --in-place")).exits(0);
        scratch.run(&words("set --in-place --variable ring extra.spv hot")).exits(0);
        assert_eq!(strings_of(&scratch.read("extra.spv"), "ring")[1..3], ["in", "hot"]);
        assert!(scratch.read(NAMES[1]) == read(AVERAGE));
    }

    #[test]
    fn a_program_that_was_compiled_ahead_of_time_stops_the_edit_of_its_directory() {
        let scratch = Scratch::with(&[(AVERAGE, "n/a.spv"), ("containers/one_array.emulator", "n/app")]);
        for command in ["strip n --in-place", "set n --variable ring hot --in-place"] {
            scratch.run(&words(command)).fails_with("n/app").fails_with("ahead of time");
            assert!(scratch.read("n/a.spv") == read(AVERAGE));
        }
    }

    #[test]
    fn a_file_with_several_names_and_more_files_than_descriptors_are_edited() {
        let scratch = scratch();
        symlink("fir.spv", scratch.path("in/soft.spv")).unwrap();
        fs::hard_link(scratch.path("in/fir.spv"), scratch.path("in/hard.spv")).unwrap();
        (0..60).for_each(|index| scratch.write(&format!("in/{index}.spv"), read(FIR)));
        let output = scratch.shell(r#"ulimit -n 32; "$0" strip in in/fir.spv --in-place --jobs 2"#);
        assert!(output.status.success(), "{}", said(&output));
        let stripped = binary(&read(FIR)).strip().unwrap().to_vec();
        assert!(
            ["fir", "hard", "0", "59"].iter().all(|name| scratch.read(&format!("in/{name}.spv")) == stripped)
        );
        assert!(scratch.path("in/soft.spv").is_symlink());
    }
}

mod argument_files {
    use super::*;

    #[test]
    fn each_line_is_an_argument_however_the_file_was_saved() {
        let plain = "a b.spv\n--variable\nring\ntwo words\n@critical_path()\n@more\n";
        let utf16 = [0xfeff].into_iter().chain(plain.encode_utf16()).flat_map(u16::to_le_bytes).collect();
        let windows = format!("\u{feff}{}", plain.replace('\n', " \r\n\r\n"));
        for saved in [plain.into(), windows.into_bytes(), utf16] {
            let scratch = Scratch::with(&[(AVERAGE, "a b.spv")]);
            scratch.write("arguments", saved);
            scratch.write("more", "--in-place");
            scratch.run(&["set", "@arguments"]).exits(0);
            assert_eq!(strings_of(&scratch.read("a b.spv"), "ring")[1..3], ["two words", "@critical_path()"]);
        }
    }

    #[test]
    fn annotations_and_what_follows_two_dashes_stay_as_they_are() {
        let scratch = Scratch::with(&[(AVERAGE, "m.spv")]);
        scratch.write("objects.rsp", "a.o");
        let texts = ["@hot", "@note(a.b)", "--in-place", "--", "@objects.rsp"];
        scratch.run(&[&["set", "m.spv", "--variable", "ring"], &texts[..]].concat()).exits(0);
        assert_eq!(strings_of(&scratch.read("m.spv"), "ring")[1..4], ["@hot", "@note(a.b)", "@objects.rsp"]);
        assert_eq!(scratch.run(&["build", "-q", "--", "echo", "@objects.rsp"]).text(), "@objects.rsp\n");
    }

    #[test]
    fn the_value_of_an_option_is_no_argument_file() {
        let scratch = Scratch::with(&[("producers/semantics.spv", "m.spv")]);
        let name = "@entryPointOutput.uv";
        scratch.write("arguments", format!("--variable\n{name}"));
        for selection in [&["--variable", name][..], &["-q", "@arguments"]] {
            scratch.run(&[&["set", "m.spv"], selection, &["COLOR1", "-o", "@out.spv"]].concat()).exits(0);
            assert_eq!(strings_of(&scratch.read("@out.spv"), name), ["TEXCOORD0", "COLOR1"]);
        }
    }

    #[test]
    fn a_missing_binary_or_endless_file_is_an_error() {
        let scratch = Scratch::with(&[(AVERAGE, "m.spv")]);
        scratch.write("again", "@again\n@again");
        scratch
            .run(&["set", "m.spv", "--variable", "ring", "@texts.txt", "--in-place"])
            .fails_with("texts.txt")
            .fails_with("after `--`");
        scratch.run(&["lower", "@m.spv"]).fails_with("not UTF-8");
        scratch.run(&["lower", "@again"]).fails_with("include each other");
    }
}
