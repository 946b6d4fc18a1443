//! What can be told from the words of the build command.

use crate::cli::record::Fingerprint;
use bstr::ByteSlice;
use serde::{Deserialize, Serialize};
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

const COMPILERS: [&str; 4] = ["icpx", "icx", "dpcpp", "clang++"];

/// The options of `make`, Ninja and CMake that have no say in what is built.
const JOBS: [&str; 3] = ["-j", "--jobs", "--parallel"];
const MANNERS: [&str; 7] = ["-s", "--silent", "-k", "-B", "-v", "--verbose", "VERBOSE=1"];

/// The words that a folder follows in which the build then runs.
const BEFORE_FOLDER: [&str; 4] = ["-C", "--directory", "--build", "cd"];

/// These run one another, so they count as one tool.
const BUILD_TOOLS: [&str; 4] = ["make", "gmake", "cmake", "ninja"];

/// Stands for a command in a record, which should not hold what was typed.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Identity {
    pub tool: Fingerprint,
    words: Fingerprint,
}

/// Whether a process of this name may yet link something.
pub fn may_link(program: &str) -> bool {
    COMPILERS.contains(&program) || BUILD_TOOLS.contains(&program)
}

pub struct BuildCommand<'a>(pub &'a [OsString]);

impl BuildCommand<'_> {
    /// The same for `make all` and `make -j 8 all`.
    pub fn identity(&self) -> Identity {
        let (mut words, mut is_after_jobs) = (Vec::new(), false);
        for word in self.0 {
            let text = word.to_string_lossy();
            let option = text.trim_end_matches(|c: char| c.is_ascii_digit() || c == '=');
            let is_count = is_after_jobs && option.is_empty();
            is_after_jobs = JOBS.contains(&option);
            if !is_count && !is_after_jobs && !MANNERS.contains(&&*text) {
                words.push(word.as_bytes());
            }
        }
        let tool = Path::new(&self.0[0]).file_name().unwrap_or_default();
        let tool = if BUILD_TOOLS.iter().any(|name| tool == *name) { &[] } else { tool.as_bytes() };
        Identity { tool: Fingerprint::of(tool), words: Fingerprint::of(&words.join(&0)) }
    }

    /// Whether it is the compiler, perhaps behind a launcher. That links whatever is there already.
    pub fn is_compiler(&self) -> bool {
        let programs = self.0.iter().filter(|word| !word.as_bytes().contains(&b'='));
        let mut names = programs.take(2).filter_map(|word| Path::new(word).file_name()?.to_str());
        names.any(|name| COMPILERS.contains(&name))
    }

    /// The folders that it says it builds in, as `make -C ../build` does.
    pub fn folders(&self) -> Vec<PathBuf> {
        let scripts = self.0.windows(2).filter(|pair| pair[0] == "-c");
        let in_scripts =
            scripts.filter_map(|pair| shlex::bytes::split(&pair[1].as_bytes().replace(";", " ; ")));
        let words: Vec<_> =
            self.0.iter().map(|word| word.as_bytes().to_vec()).chain(in_scripts.flatten()).collect();
        let apart =
            words.windows(2).filter(|pair| BEFORE_FOLDER.iter().any(|word| word.as_bytes() == pair[0]));
        let joined =
            words.iter().filter_map(|word| word.strip_prefix(b"-C").or(word.strip_prefix(b"--directory=")));
        let names = apart.map(|pair| &pair[1][..]).chain(joined);
        names.filter_map(|name| Path::new(OsStr::from_bytes(name)).canonicalize().ok()).collect()
    }

    /// Whether it asks for a file by name, as `make app` does.
    pub fn names(&self, path: &Path) -> bool {
        self.0[1..].iter().any(|word| Path::new(word).canonicalize().is_ok_and(|named| named == path))
    }
}
