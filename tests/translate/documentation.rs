//! Runs each `console` block of the README and the manual, and compares what it prints.
#![cfg(unix)]

use crate::support::{Scratch, fixture, root};
use std::path::Path;
use std::process::Command;

/// A line of `...` stands for any number of lines.
fn matches(expected: &[&str], found: &[&str]) -> bool {
    match expected {
        [] => found.is_empty(),
        ["...", rest @ ..] => (0..=found.len()).any(|skipped| matches(rest, &found[skipped..])),
        [line, rest @ ..] => found.first() == Some(line) && matches(rest, &found[1..]),
    }
}

/// The commands of one page share a folder that holds `fixtures`.
fn run_page(page: &Path) -> usize {
    let scratch = Scratch::with(&[]);
    std::os::unix::fs::symlink(fixture(""), scratch.path("fixtures")).unwrap();
    run_blocks(page, "```console", &scratch.path(""))
}

/// Returns the number of commands. Where a path is printed whole, the folder is `/home/you/histogram`.
fn run_blocks(page: &Path, fence: &str, folder: &Path) -> usize {
    let own_path = folder.canonicalize().unwrap().display().to_string();
    let programs = Path::new(env!("CARGO_BIN_EXE_spirv-annotate")).parent().unwrap();
    let path = format!("{}:{}", programs.display(), std::env::var("PATH").unwrap());
    let text = std::fs::read_to_string(page).unwrap();
    let blocks = text.split(fence).skip(1).map(|rest| rest.split("\n```").next().unwrap());
    let mut commands = 0;
    for step in blocks.flat_map(|block| block.split("\n$ ").skip(1)) {
        let lines: Vec<_> = step.lines().collect();
        let length = if lines[0].contains("<<'EOF'") {
            lines.iter().position(|&line| line == "EOF").unwrap() + 1
        } else {
            1
        };
        let command = lines[..length].join("\n");
        let script = format!("exec 2>&1\n{command}");
        let output =
            Command::new("sh").args(["-c", &script]).env("PATH", &path).current_dir(folder).output().unwrap();
        let printed = String::from_utf8(output.stdout).unwrap().replace(&own_path, "/home/you/histogram");
        // The emulator warns of processors that are newer than it is.
        let found: Vec<_> = printed.lines().filter(|line| !line.starts_with("SYCL CPU RT Warning")).collect();
        assert!(matches(&lines[length..], &found), "{}: `{command}` printed:\n{printed}", page.display());
        commands += 1;
    }
    commands
}

#[test]
fn the_documented_commands_print_what_is_shown() {
    assert!(run_page(&root().join("README.md")) > 0);
    let pages = std::fs::read_dir(root().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    assert!(
        pages
            .filter(|path| path.extension().is_some_and(|e| e == "md"))
            .map(|page| run_page(&page))
            .sum::<usize>()
            > 10
    );
}

#[test]
#[ignore = "needs icpx and its emulator, which scripts/walkthrough.sh sets up"]
fn the_walkthrough_prints_what_is_shown() {
    // Tables leave out the folders of a path as long as this.
    let scratch = Scratch::with(&[]);
    let folder = scratch.path("a-home-whose-name-is-too-long-for-a-column/histogram");
    std::fs::create_dir_all(&folder).unwrap();
    for name in ["Makefile", "histogram.cpp"] {
        std::fs::copy(root().join("examples/histogram").join(name), folder.join(name)).unwrap();
    }
    assert!(run_blocks(&root().join("docs/walkthrough.md"), "```shell-session", &folder) > 10);
}
