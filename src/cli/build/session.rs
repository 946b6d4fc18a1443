//! The folder through which one `build` and its stand-ins talk.

use super::caller::Caller;
use super::command::Identity;
use super::journal::{Journal, Link};
use crate::cli::record::Fingerprint;
use crate::cli::vendor::{TOOL_PATH, TRANSLATOR, WRAPPER};
use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use std::ffi::OsString;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use toml_edit::visit::{Visit, visit_value};
use toml_edit::{DocumentMut, Item, Table, Value};

/// The file that makes a folder a session.
const SETTINGS: &str = "spirv-annotate-settings.json";

/// What `build` was asked to do. Paths are `OsString`s, which serde takes even if they are not UTF-8.
#[derive(Serialize, Deserialize)]
pub struct Settings {
    pub rules: Option<RuleFile>,
    pub check: Option<Check>,
    pub keep: Option<OsString>,
    pub profile: bool,
    /// The directory in which `build` was started.
    pub start: OsString,
    /// Stands for all that changes a module: the rules and profiling, of this build and those around it.
    pub edits: Fingerprint,
    pub command: Identity,
    /// How many builds are around this one.
    pub depth: usize,
    /// Whether it keeps a record of its programs.
    pub remembers: bool,
    /// The id of the `build` process.
    pub process: u32,
}

impl Settings {
    pub fn start(&self) -> &Path {
        self.start.as_ref()
    }

    pub fn keep(&self) -> Option<&Path> {
        self.keep.as_deref().map(Path::new)
    }

    pub fn has_edits(&self) -> bool {
        self.rules.is_some() || self.profile
    }

    /// Whether a link that we do not see leaves something undone.
    pub fn asks_for_anything(&self) -> bool {
        self.has_edits() || self.check.is_some() || self.keep.is_some()
    }
}

/// A copy, so that every link of a build gets the same rules.
#[derive(Serialize, Deserialize)]
pub struct RuleFile {
    pub name: String,
    /// In full.
    pub path: OsString,
    #[serde(with = "hex")]
    pub bytes: Vec<u8>,
    /// The codes of the rules of editing that it may break.
    pub allowed: Vec<String>,
}

impl RuleFile {
    /// Its keys and values, without comments and layout: those should not cost a link.
    pub fn meaning(&self) -> Vec<u8> {
        struct Meaning(String);
        impl<'a> Visit<'a> for Meaning {
            fn visit_table_like_kv(&mut self, key: &'a str, item: &'a Item) {
                self.0 += &format!("{key:?}(");
                self.visit_item(item);
                self.0 += ")";
            }
            fn visit_table(&mut self, table: &'a Table) {
                self.0 += "[]";
                self.visit_table_like(table);
            }
            fn visit_value(&mut self, value: &'a Value) {
                self.0 += &match value {
                    Value::String(text) => format!("{:?}", text.value()),
                    Value::Array(_) | Value::InlineTable(_) => value.type_name().to_owned(),
                    other => other.clone().decorated("", "").to_string(),
                };
                visit_value(self, value);
            }
        }
        let Ok(document) = encoding_rs::UTF_8.decode(&self.bytes).0.parse::<DocumentMut>() else {
            return self.bytes.clone();
        };
        let mut meaning = Meaning(String::new());
        meaning.visit_document(&document);
        meaning.0.into_bytes()
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Check {
    pub deny_warnings: bool,
    pub allowed: Vec<String>,
}

pub struct Session {
    pub folder: PathBuf,
    pub settings: Settings,
}

/// The folders of `COMPILER_PATH`.
pub struct ToolPath {
    /// The builds that we are inside, from the innermost out.
    pub sessions: Vec<Session>,
    /// The user's own.
    pub others: Vec<PathBuf>,
}

fn tool_folders() -> Vec<PathBuf> {
    let path = std::env::var_os(TOOL_PATH).filter(|path| !path.is_empty());
    path.iter().flat_map(std::env::split_paths).collect()
}

impl ToolPath {
    pub fn read() -> Result<Self> {
        let mut path = Self { sessions: Vec::new(), others: Vec::new() };
        for folder in tool_folders() {
            let file = folder.join(SETTINGS);
            if !file.exists() {
                path.others.push(folder);
            } else if path.sessions.iter().all(|session| session.folder != folder) {
                let settings = serde_json::from_slice(&std::fs::read(&file)?)
                    .context("the build around this one was started by another version of spirv-annotate")?;
                path.sessions.push(Session { folder, settings });
            }
        }
        Ok(path)
    }
}

impl Session {
    /// Fills an empty folder.
    pub fn create(folder: &Path, settings: Settings) -> Result<Self> {
        let fill = || -> Result<Self> {
            std::fs::write(folder.join(SETTINGS), serde_json::to_vec(&settings)?)?;
            let stand_in = std::env::current_exe()?;
            symlink(&stand_in, folder.join(TRANSLATOR))?;
            if settings.profile {
                symlink(&stand_in, folder.join(WRAPPER))?;
            }
            Ok(Self { folder: std::path::absolute(folder)?, settings })
        };
        fill().with_context(|| format!("{}: cannot write", folder.display()))
    }

    /// Makes every compiler that `command` starts find the stand-ins.
    pub fn enter(&self, command: &mut Command) -> Result<()> {
        let path = std::env::join_paths([self.folder.clone()].into_iter().chain(tool_folders()))
            .context("the temporary directory has a `:` in its path; set TMPDIR to another")?;
        command.env(TOOL_PATH, path);
        Ok(())
    }

    /// Reads and changes the journal, while other links wait.
    pub fn with_journal<T>(&self, change: impl FnOnce(&mut Journal) -> Result<T>) -> Result<T> {
        Journal::update(&self.folder.join("journal.json"), change)
    }

    /// The same for the link that started this stand-in, once it has begun.
    pub fn with_link<T>(&self, caller: &Caller, change: impl FnOnce(&mut Link) -> T) -> Result<Option<T>> {
        self.with_journal(|journal| Ok(journal.link_of(caller).map(change)))
    }
}
