//! The compiler that started a stand-in. It tells its tools only of temporary files, so the rest
//! is read from `/proc`.

use super::link_line::LinkLine;
use super::process::Process;
use anyhow::{Context, Result};
use std::path::{Path, PathBuf};

/// The driver runs this, which runs a tool once for each image of a link.
const FOR_EACH_IMAGE: &str = "llvm-foreach";

pub struct Caller {
    /// Tells one run of the driver from every other: its process id and start time.
    pub driver: String,
    /// The folder of the compiler's own tools, if it is one of them that started us.
    pub tools: Option<PathBuf>,
    is_for_each_image: bool,
    pub line: LinkLine,
}

impl Caller {
    pub fn find() -> Result<Self> {
        Self::read().context("cannot tell from /proc which compiler is linking")
    }

    fn read() -> Option<Self> {
        let parent = Process::read(std::os::unix::process::parent_id())?;
        let executable = parent.folder().join("exe").read_link().unwrap_or_default();
        let tools = executable.parent().filter(|folder| folder.join(FOR_EACH_IMAGE).exists());
        let is_for_each_image = parent.name == FOR_EACH_IMAGE;
        let driver = if is_for_each_image { Process::read(parent.parent)? } else { parent };
        let command_line = std::fs::read(driver.folder().join("cmdline")).ok()?;
        let arguments = command_line.split(|&byte| byte == 0).skip(1).map(<[u8]>::to_vec).collect();
        Some(Self {
            driver: format!("{}@{}", driver.id, driver.start_time),
            tools: tools.map(Path::to_owned),
            is_for_each_image,
            line: LinkLine::new(arguments),
        })
    }

    /// `-fsycl-device-obj=spirv` runs the translator on each source, and the link runs it again.
    pub fn is_linking(&self) -> bool {
        self.is_for_each_image || !self.line.only_compiles()
    }
}
