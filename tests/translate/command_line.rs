//! Files, streams and terminals: nothing is lost, and nothing is half written.
#![cfg(target_os = "linux")]

use crate::support::raw::Raw;
use crate::support::{Scratch, binary, command, fixture, read, root, run, run_with, strings_of};
use spirv::Op;
use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Stdio;

const FIR: &str = "compiled/fir.hw.spv";

fn scratch() -> Scratch {
    Scratch::with(&[(FIR, "fir.spv")])
}

fn stripped() -> Vec<u8> {
    binary(&read(FIR)).strip().unwrap().to_vec()
}

#[test]
fn a_dash_is_a_standard_stream() {
    assert_eq!(run_with(root(), &["strip", "-", "-o", "-"], &read(FIR)).exits(0).stdout, stripped());
    let listing = run(&["lower", FIR]).stdout;
    assert_eq!(run_with(&fixture(""), &["apply", FIR, "-", "-o", "-"], &listing).exits(0).stdout, read(FIR));
    run_with(root(), &["apply", "-", "-", "-o", "-"], &read(FIR)).fails_with("only one input");
    run_with(root(), &["strip", "-", "--in-place"], &read(FIR)).fails_with("in place");
}

#[test]
fn in_place_keeps_permissions_and_output_can_be_the_input() {
    for arguments in [&["strip", "fir.spv", "--in-place"][..], &["strip", "fir.spv", "-o", "./fir.spv"]] {
        let scratch = scratch();
        fs::set_permissions(scratch.path("fir.spv"), Permissions::from_mode(0o751)).unwrap();
        scratch.run(arguments).exits(0);
        assert_eq!(fs::metadata(scratch.path("fir.spv")).unwrap().permissions().mode() & 0o777, 0o751);
        assert_eq!((scratch.read("fir.spv"), scratch.list("")), (stripped(), vec!["fir.spv".to_owned()]));
    }
}

#[test]
fn a_new_file_follows_the_umask() {
    let scratch = scratch();
    scratch.shell(r#"umask 027; "$0" strip fir.spv -o out.spv"#);
    assert_eq!(fs::metadata(scratch.path("out.spv")).unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn text_never_overwrites_an_input() {
    let scratch = scratch();
    symlink("fir.spv", scratch.path("link")).unwrap();
    scratch.run(&["lower", "fir.spv", "-o", "link"]).fails_with("would overwrite an input");
    scratch.run(&["lower", "fir.spv", "-o", "fir.txt"]).exits(0);
    scratch.run(&["apply", "fir.spv", "fir.txt", "-o", "fir.txt"]).fails_with("would overwrite an input");
    assert_eq!(scratch.read("fir.spv"), read(FIR));
}

#[test]
fn a_redirected_stream_counts_as_its_file() {
    let scratch = scratch();
    scratch.run(&["lower", "fir.spv", "-o", "fir.txt"]).exits(0);
    let listing = scratch.read("fir.txt");
    for arguments in [
        "lower - -o fir.spv <fir.spv",
        "lower /dev/stdin -o fir.spv <fir.spv",
        "diff fir.txt - -o fir.spv <fir.spv",
        "apply fir.spv - -o fir.txt <fir.txt",
        "lower fir.spv >>fir.spv",
        "lower fir.spv -o /dev/stdout >>fir.spv",
        "strip fir.spv -o - >>fir.spv",
        "strip fir.spv -o /dev/stdout >>fir.spv",
    ] {
        let output = scratch.shell(&format!(r#""$0" {arguments}"#));
        let said = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.code() == Some(2) && said.contains(" input"), "{arguments}: {said}");
        assert!(scratch.read("fir.spv") == read(FIR) && scratch.read("fir.txt") == listing, "{arguments}");
    }
    assert!(scratch.shell(r#""$0" strip - -o fir.spv <fir.spv"#).status.success());
    assert!(scratch.read("fir.spv") == stripped());
}

#[test]
fn a_descriptor_is_written_where_the_shell_left_it() {
    let scratch = scratch();
    symlink("/dev/stdout", scratch.path("link")).unwrap();
    let expected = format!("before\n{}after\n", run(&["lower", FIR]).text());
    for (name, redirection) in [
        ("/dev/stdout", ">>log"),
        ("/dev/stdout", ">log"),
        ("link", ">log"),
        ("/dev/stderr", ">log 2>&1"),
        ("/dev/fd/7", ">log 7>&1"),
        ("/proc/self/fd/1", ">log"),
        ("/proc/$$/fd/1", ">>log"),
    ] {
        scratch.write("log", "");
        scratch
            .shell(&format!(r#"{{ echo before; "$0" lower fir.spv -o {name}; echo after; }} {redirection}"#));
        assert_eq!(String::from_utf8(scratch.read("log")).unwrap(), expected, "{name} {redirection}");
    }
}

#[test]
fn edits_in_place_at_once_are_all_kept() {
    let scratch = scratch();
    let edit = r#""$0" set fir.spv --variable window "text $n" $([ $n -lt 5 ] && echo --in-place || echo -o fir.spv)"#;
    scratch.shell(&format!("for n in 1 2 3 4 5 6 7 8; do {edit} & done; wait"));
    let mut texts = strings_of(&scratch.read("fir.spv"), "window");
    texts.retain(|text| text.starts_with("text"));
    texts.sort();
    assert_eq!(texts, (1..=8).map(|n| format!("text {n}")).collect::<Vec<_>>());
}

#[test]
fn an_edit_in_place_does_not_undo_another_program_s_write() {
    let scratch = scratch();
    // The pipe opens when the command asks for its rules, by which time it has read the module.
    let script = r#"mkfifo rules; "$0" set fir.spv --rules rules --in-place &
        { echo newer >new; mv new fir.spv; printf '[[rule]]\nvariable="window"\nadd="hot"'; } >rules; wait $!"#;
    let output = scratch.shell(script);
    assert!(String::from_utf8(output.stderr).unwrap().contains("another program changed it"));
    assert_eq!((output.status.code(), scratch.read("fir.spv")), (Some(2), b"newer\n".to_vec()));
}

#[test]
fn a_directory_reports_device_code_that_cannot_be_opened() {
    let scratch = scratch();
    symlink("nowhere", scratch.path("notes.txt")).unwrap();
    scratch.run(&["check", "."]).exits(0);
    for (link, target) in
        [("b.spv", "nowhere"), ("b.o", "nowhere"), ("loop.a", "loop.a"), ("null.spv", "/dev/null")]
    {
        symlink(target, scratch.path(link)).unwrap();
        scratch.run(&["check", "."]).fails_with(&format!("{link}: cannot read"));
        fs::remove_file(scratch.path(link)).unwrap();
    }
}

#[test]
fn a_symlink_is_written_through_and_stays() {
    let scratch = scratch();
    for (link, target) in [("dangling", "new.spv"), ("link", "fir.spv")] {
        symlink(target, scratch.path(link)).unwrap();
        scratch.run(&["strip", "fir.spv", "-o", link]).exits(0);
        assert!(scratch.path(link).is_symlink() && scratch.read(target) == stripped());
    }
    symlink("loop", scratch.path("loop")).unwrap();
    scratch.run(&["strip", "fir.spv", "-o", "loop"]).fails_with("loop");
}

#[test]
fn a_full_disk_or_a_limit_on_file_size_loses_nothing() {
    let scratch = scratch();
    scratch.run(&["strip", "fir.spv", "-o", "/dev/full"]).fails_with("No space left");
    for arguments in ["strip fir.spv --in-place", "strip fir.spv -o new.spv", "report fir.spv -o new.html"] {
        let failed = scratch.shell(&format!(r#"ulimit -f 8; exec "$0" {arguments}"#));
        assert!(String::from_utf8(failed.stderr).unwrap().contains("cannot write: File too large"));
        assert_eq!((failed.status.code(), scratch.list("")), (Some(2), vec!["fir.spv".to_owned()]));
        assert_eq!(scratch.read("fir.spv"), read(FIR));
    }
}

#[test]
fn a_folder_that_takes_no_file_is_an_error() {
    // Not even root can create a file here.
    run(&["strip", FIR, "-o", "/proc/out.spv"]).fails_with("/proc/out.spv: cannot write");
    run(&["strip", FIR, "-o", "no/such/folder.spv"]).fails_with("cannot write");
    run(&["strip", FIR, "-o", "compiled"]).fails_with("cannot write");
}

#[test]
fn a_failure_leaves_the_old_output() {
    let scratch = scratch();
    scratch.write("cut.spv", &read(FIR)[..5000]);
    scratch.write("out", "precious");
    scratch.run(&["lower", "cut.spv", "-o", "out"]).fails_with("cut short");
    scratch.run(&["strip", "cut.spv", "-o", "out"]).fails_with("cut short");
    assert_eq!(scratch.read("out"), b"precious");
}

#[test]
fn a_closed_pipe_is_silent() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output =
        command().arg("lower").arg(fixture(FIR)).stdout(writer).stderr(Stdio::piped()).output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), vec![]));
}

#[test]
fn a_terminal_gets_no_binary() {
    let terminal = fs::File::options().write(true).open("/dev/ptmx").unwrap();
    let output =
        command().arg("strip").arg(fixture(FIR)).args(["-o", "-"]).stdout(terminal).output().unwrap();
    assert!(
        output.status.code() == Some(2)
            && String::from_utf8(output.stderr).unwrap().contains("it is a terminal")
    );
}

#[test]
fn colour_only_adds_to_the_text_and_never_reaches_a_file() {
    let colored = run(&["lower", FIR, "--color", "always"]);
    assert!(colored.text().contains("\x1b["));
    assert_eq!(anstream::adapter::strip_str(colored.text()).to_string(), run(&["lower", FIR]).text());
    let scratch = scratch();
    scratch.run(&["lower", "fir.spv", "--color", "always", "-o", "fir.txt"]).exits(0);
    assert!(!scratch.read("fir.txt").contains(&0x1b));
}

#[test]
fn names_and_texts_cannot_drive_the_terminal() {
    let hostile = "\x1b[2J\u{9b}0m\u{202e}\r\n%9 = \"x\"";
    let mut module = Raw::parse(&read("rules/merge-single-member.spv"));
    for (opcode, operands) in &mut module.instructions {
        let kept = match Op::from_u32(*opcode).unwrap() {
            Op::Name => 1,
            Op::EntryPoint | Op::Decorate | Op::DecorateString => 2,
            _ => continue,
        };
        operands.splice(kept.., crate::support::raw::string(hostile));
    }
    let scratch = scratch();
    scratch.write(hostile, module.bytes());
    crate::support::laws::reading(&module.bytes());
    let commands = [
        "lower",
        "lower --format json",
        "check",
        "report",
        "diff fir.spv",
        "set --variable none x --dry-run",
        "set --variable * x --dry-run",
        "extract -o out",
        "extract -o \x1b[2J\r",
    ];
    for command in commands {
        let mut arguments: Vec<_> = command.split(' ').collect();
        arguments.insert(1, hostile);
        let run = scratch.run(&arguments);
        let all = format!("{}{}", run.text(), run.stderr);
        assert!(
            !all.is_empty() && !all.contains(['\x1b', '\u{9b}', '\u{202e}', '\r']) && !all.contains("\n%9"),
            "{command}: {all:?}"
        );
    }
}

#[test]
fn the_first_page_of_help_lists_every_command() {
    let (help, scratch) = (run(&["--help"]).exits(0), scratch());
    scratch.run(&["man", "-o", "man"]).exits(0);
    let pages = scratch.list("man");
    let commands: Vec<_> =
        pages.iter().filter_map(|page| page.strip_prefix("spirv-annotate-")?.strip_suffix(".1")).collect();
    assert!(commands.contains(&"build"));
    for command in commands {
        assert!(help.text().contains(&format!("\n  {command}  ")), "{command}");
    }
}
