//! What the integration tests share.

pub mod laws;
pub mod raw;

pub use laws::force as apply;

use serde_json::Value;
use spirv_annotate::{Binary, Format, Listing, LowerOptions, Module};
use std::ffi::OsStr;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// The path of a fixture, such as `compiled/fir.hw.spv`.
pub fn fixture(name: &str) -> PathBuf {
    root().join("fixtures").join(name)
}

pub fn read(name: &str) -> Vec<u8> {
    std::fs::read(fixture(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
}

/// Every module under `fixtures/`, by the name that [`read`] takes.
pub fn modules() -> Vec<String> {
    let paths =
        glob::glob(&format!("{}/**/*.spv", glob::Pattern::escape(&fixture("").to_string_lossy()))).unwrap();
    let names: Vec<_> = paths
        .map(|path| path.unwrap().strip_prefix(fixture("")).unwrap().to_string_lossy().into_owned())
        .collect();
    assert!(names.len() > 40, "the fixtures are missing");
    names
}

pub fn listing(module: &[u8], options: LowerOptions, format: Format) -> String {
    let mut text = Vec::new();
    Listing::write(&[Module::parse("test", module).unwrap().lower(options)], format, &mut text).unwrap();
    String::from_utf8(text).unwrap()
}

pub fn text_listing(module: &[u8]) -> String {
    listing(module, LowerOptions::default(), Format::Text)
}

/// Each annotated id and member with its strings.
pub type Lowering = Vec<((u32, Option<u32>), Vec<Vec<u8>>)>;

pub fn lowering_with(module: &[u8], options: LowerOptions) -> Lowering {
    let listing = Module::parse("test", module).unwrap().lower(options);
    listing
        .entries()
        .iter()
        .map(|e| ((e.id(), e.member()), e.annotations().map(<[u8]>::to_vec).collect()))
        .collect()
}

pub fn lowering(module: &[u8]) -> Lowering {
    lowering_with(module, LowerOptions::default())
}

/// The strings of all the targets with this name.
pub fn strings_of(module: &[u8], name: &str) -> Vec<String> {
    let listing = Module::parse("test", module).unwrap().lower(LowerOptions::default());
    let named = listing.entries().iter().filter(|entry| entry.name() == Some(name));
    named
        .flat_map(|entry| entry.annotations())
        .map(|text| String::from_utf8_lossy(text).into_owned())
        .collect()
}

pub fn binary(bytes: &[u8]) -> Binary<'_> {
    Binary::parse("test", bytes).unwrap()
}

/// A finished run of the command.
#[derive(Debug)]
pub struct Run {
    pub status: i32,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

impl Run {
    pub fn text(&self) -> &str {
        str::from_utf8(&self.stdout).unwrap()
    }

    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.stdout).unwrap_or_else(|error| panic!("{error}: {}", self.stderr))
    }

    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, status, "{}", self.stderr);
        self
    }

    /// Exit 2, with `cause` on standard error.
    #[track_caller]
    pub fn fails_with(self, cause: &str) -> Self {
        assert!(self.stderr.contains(cause), "`{cause}` is not in: {}", self.stderr);
        self.exits(2)
    }
}

pub fn command() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_spirv-annotate"));
    command.env_remove("CLICOLOR_FORCE").env_remove("NO_COLOR");
    command
}

pub fn run_with(folder: &Path, arguments: &[impl AsRef<OsStr>], stdin: &[u8]) -> Run {
    let mut command = command();
    command
        .current_dir(folder)
        .args(arguments)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let mut pipe = child.stdin.take().unwrap();
    let output = std::thread::scope(|scope| {
        // The command may fail before it reads.
        scope.spawn(move || pipe.write_all(stdin));
        child.wait_with_output().unwrap()
    });
    let status = output.status.code().expect("the command was killed by a signal");
    Run { status, stdout: output.stdout, stderr: String::from_utf8_lossy(&output.stderr).into_owned() }
}

/// Runs the command in `fixtures/`.
pub fn run(arguments: &[&str]) -> Run {
    run_with(&fixture(""), arguments, &[])
}

/// An empty folder to run the command in.
pub struct Scratch(tempfile::TempDir);

impl Scratch {
    /// Holds a copy of each fixture under the name given with it.
    pub fn with(copies: &[(&str, &str)]) -> Self {
        let scratch = Self(tempfile::tempdir().unwrap());
        copies.iter().for_each(|(fixture, name)| scratch.write(name, read(fixture)));
        scratch
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), bytes).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    /// The names in one of its folders, sorted.
    pub fn list(&self, folder: &str) -> Vec<String> {
        let entries = std::fs::read_dir(self.path(folder)).unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().to_string_lossy().into_owned()).collect();
        names.sort();
        names
    }

    pub fn run(&self, arguments: &[&str]) -> Run {
        run_with(self.0.path(), arguments, &[])
    }

    /// Runs a shell script in which `$0` is the command.
    pub fn shell(&self, script: &str) -> Output {
        let arguments = ["-c", script, env!("CARGO_BIN_EXE_spirv-annotate")];
        Command::new("sh").args(arguments).current_dir(self.0.path()).output().unwrap()
    }
}

/// Whether `new` has every field of `old`, with the same value.
pub fn extends(new: &Value, old: &Value) -> bool {
    match (new, old) {
        (Value::Object(new), Value::Object(old)) => {
            old.iter().all(|(key, old)| new.get(key).is_some_and(|new| extends(new, old)))
        }
        (Value::Array(new), Value::Array(old)) => {
            new.len() == old.len() && new.iter().zip(old).all(|(new, old)| extends(new, old))
        }
        _ => new == old,
    }
}
