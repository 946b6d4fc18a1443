//! Other processes, as `/proc` shows them.

use bstr::ByteSlice;
use rustix::process::Pid;
use std::collections::HashMap;
use std::path::PathBuf;

pub struct Process {
    pub id: u32,
    pub name: String,
    pub parent: u32,
    pub start_time: u64,
}

impl Process {
    /// proc_pid_stat(5) numbers the fields from 1. The second is the name, in brackets.
    pub fn read(id: u32) -> Option<Self> {
        let stat = std::fs::read(format!("/proc/{id}/stat")).ok()?;
        let stat = stat.to_str_lossy();
        let (name, rest) = stat.split_once('(')?.1.rsplit_once(") ")?;
        let field = |number: usize| rest.split(' ').nth(number - 3);
        let (parent, start_time) = (field(4)?.parse().ok()?, field(22)?.parse().ok()?);
        Some(Self { id, name: name.to_owned(), parent, start_time })
    }

    pub fn folder(&self) -> PathBuf {
        format!("/proc/{}", self.id).into()
    }
}

/// The names of our descendants.
pub fn left_running() -> impl Iterator<Item = String> {
    descendants()
        .into_iter()
        .filter_map(|id| Some(Process::read(id.as_raw_nonzero().get().try_into().ok()?)?.name))
}

/// Our children, theirs, and so on. Parents come first.
pub fn descendants() -> Vec<Pid> {
    let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    let mut children = HashMap::<u32, Vec<u32>>::new();
    for process in entries.filter_map(|entry| Process::read(entry.file_name().to_str()?.parse().ok()?)) {
        children.entry(process.parent).or_default().push(process.id);
    }
    let (mut found, mut next) = (vec![std::process::id()], 0);
    while let Some(parent) = found.get(next) {
        found.extend(children.remove(parent).unwrap_or_default());
        next += 1;
    }
    found[1..].iter().filter_map(|&id| Pid::from_raw(id.try_into().ok()?)).collect()
}
