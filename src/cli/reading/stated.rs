//! The back end's own reports, as folders.

use crate::cli::input::Input;
use crate::cli::{output, terminal};
use anyhow::{Context, Result, ensure};
use spirv_annotate::StatedReport;
use std::io;
use std::path::{Path, PathBuf};

/// A `reports` folder has at least one of these.
const SIGNS: [&str; 4] = ["resources/json", "resources/report_data.js", "lib/json", "lib/report_data.js"];

/// The `reports` folder that `path` is, holds, or is the page of.
pub fn folder(path: &Path) -> Option<PathBuf> {
    let page = if path.ends_with("report.html") { path.parent() } else { None };
    let page = page.map(|folder| if folder.as_os_str().is_empty() { Path::new(".") } else { folder });
    let candidates = [page.unwrap_or(path).to_owned(), path.join("reports")];
    let is_report = |folder: &PathBuf| {
        // A library's headers may be in `lib/json` too.
        let has_table = |sign: PathBuf| {
            let names = ["area.json", "area.ndjson", "loops.json", "loops.ndjson"];
            sign.is_file() || names.iter().any(|name| sign.join(name).exists())
        };
        SIGNS.iter().any(|sign| has_table(folder.join(sign)))
    };
    candidates.into_iter().find(is_report)
}

/// `output` must be none of its files.
pub fn read(path: &Path, output: &Path) -> Result<StatedReport> {
    let name = path.display();
    path.metadata().with_context(|| format!("{name}: cannot read"))?;
    let folder = folder(path).or_else(|| Some(path.join("reports")).filter(|reports| reports.is_dir()));
    let folder = folder.unwrap_or_else(|| path.to_owned());
    ensure!(folder.is_dir(), "{name}: a report of the back end is a folder, such as `design.prj/reports`");
    let mut opened = Vec::new();
    let stated = StatedReport::read(&folder.to_string_lossy(), |file| {
        let file = folder.join(file);
        let contents = open(&file);
        opened.push(file);
        contents
    })?;
    output::ensure_not_an_input(output, opened.iter().map(PathBuf::as_path))?;
    stated.passed_over.iter().for_each(|error| terminal::warning(format_args!("left out {error}")));
    Ok(stated)
}

struct Contents(Input);

impl AsRef<[u8]> for Contents {
    fn as_ref(&self) -> &[u8] {
        self.0.bytes()
    }
}

fn open(file: &Path) -> io::Result<Option<Contents>> {
    match file.metadata() {
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
            Ok(None)
        }
        Err(error) => Err(error),
        // A pipe could keep us waiting for ever.
        Ok(metadata) if !metadata.is_file() => Err(io::Error::other("it is not a regular file")),
        Ok(_) => match Input::open(file) {
            Ok(input) => Ok(Some(Contents(input))),
            Err(error) => Err(io::Error::other(error.root_cause().to_string())),
        },
    }
}
