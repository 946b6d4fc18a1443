//! The compiler that started a stand-in. It tells its tools only of temporary files, so the rest
//! is read from `/proc`.

use anyhow::{Context, Result};
use bstr::ByteSlice;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// The driver runs this, which runs a tool once for each image of a link.
const FOR_EACH_IMAGE: &str = "llvm-foreach";

/// Response files may name each other, even in a circle.
const RESPONSE_FILE_DEPTH: usize = 8;

type Argument = Vec<u8>;

pub struct Caller {
    /// Tells one run of the driver from every other: its process id and start time.
    pub driver: String,
    /// The folder of the compiler's own tools, if it is one of them that started us.
    pub tools: Option<PathBuf>,
    is_for_each_image: bool,
    /// The driver's.
    arguments: Vec<Argument>,
}

impl Caller {
    pub fn find() -> Result<Self> {
        Self::read().context("cannot tell from /proc which compiler is linking")
    }

    fn read() -> Option<Self> {
        let parent = Process::read(&std::os::unix::process::parent_id().to_string())?;
        let executable = parent.folder.join("exe").read_link().unwrap_or_default();
        let tools = executable.parent().filter(|folder| folder.join(FOR_EACH_IMAGE).exists());
        let is_for_each_image = parent.name == FOR_EACH_IMAGE;
        let driver = if is_for_each_image { Process::read(&parent.parent)? } else { parent };
        let command_line = std::fs::read(driver.folder.join("cmdline")).ok()?;
        let arguments = command_line.split(|&byte| byte == 0).skip(1).map(<[u8]>::to_vec).collect();
        Some(Self {
            driver: format!("{}@{}", driver.folder.display(), driver.start_time),
            tools: tools.map(Path::to_owned),
            is_for_each_image,
            arguments: with_response_files(arguments, RESPONSE_FILE_DEPTH),
        })
    }

    /// `-fsycl-device-obj=spirv` runs the translator on each source, and the link runs it again.
    pub fn is_linking(&self) -> bool {
        let only_compiles =
            |argument: &Argument| matches!(&argument[..], b"-c" | b"-S" | b"-fsycl-device-only");
        self.is_for_each_image || !self.arguments.iter().any(only_compiles)
    }

    /// The full path of the file that the driver is making.
    pub fn output(&self) -> Option<PathBuf> {
        let named_in_two =
            self.arguments.windows(2).rev().find(|pair| pair[0] == b"-o" || pair[0] == b"--output");
        let named_in_one = self.arguments.iter().rev().find_map(|argument| {
            argument.strip_prefix(b"--output=").or_else(|| argument.strip_prefix(b"-o"))
        });
        let is_partial = |argument: &Argument| argument == b"-c" || argument.starts_with(b"-fsycl-link");
        let default = (!self.arguments.iter().any(is_partial)).then_some(&b"a.out"[..]);
        let name = named_in_two.map(|pair| &pair[1][..]).or(named_in_one).or(default)?;
        let path = std::path::absolute(OsStr::from_bytes(name)).ok()?;
        Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?))
    }
}

struct Process {
    folder: PathBuf,
    name: String,
    parent: String,
    start_time: String,
}

impl Process {
    /// proc_pid_stat(5) numbers the fields from 1. The second is the name, in brackets.
    fn read(id: &str) -> Option<Self> {
        let folder = Path::new("/proc").join(id);
        let stat = std::fs::read(folder.join("stat")).ok()?;
        let stat = stat.to_str_lossy();
        let (name, rest) = stat.split_once('(')?.1.rsplit_once(") ")?;
        let field = |number: usize| rest.split(' ').nth(number - 3).map(str::to_owned);
        Some(Self { folder, name: name.to_owned(), parent: field(4)?, start_time: field(22)? })
    }
}

/// icpx itself hands the driver its arguments in a response file, with a byte order mark.
fn with_response_files(arguments: Vec<Argument>, depth: usize) -> Vec<Argument> {
    let contents = |argument: &Argument| {
        let path = Path::new(OsStr::from_bytes(argument.strip_prefix(b"@")?));
        if depth == 0 || !path.is_file() {
            return None;
        }
        let text = std::fs::read(path).ok()?;
        shlex::bytes::split(&text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&text).replace("\r\n", "\n"))
    };
    let expand = |argument| match contents(&argument) {
        Some(inner) => with_response_files(inner, depth - 1),
        None => vec![argument],
    };
    arguments.into_iter().flat_map(expand).collect()
}
