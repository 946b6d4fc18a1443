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

/// The processes that we start from now on, and those that they start.
pub struct Descendants {
    /// A shell can leave us children, as with `2> >(tee log)`.
    inherited: Vec<u32>,
}

impl Descendants {
    pub fn from_now_on() -> Self {
        let all = Self { inherited: Vec::new() }.list();
        Self { inherited: all.iter().map(|process| process.id).collect() }
    }

    /// Parents come first.
    pub fn list(&self) -> Vec<Process> {
        let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
        let all = entries.filter_map(|entry| Process::read(entry.file_name().to_str()?.parse().ok()?));
        let mut children = HashMap::<u32, Vec<Process>>::new();
        for process in all.filter(|process| !self.inherited.contains(&process.id)) {
            children.entry(process.parent).or_default().push(process);
        }
        let (mut found, mut next) = (children.remove(&std::process::id()).unwrap_or_default(), 0);
        while let Some(parent) = found.get(next) {
            found.extend(children.remove(&parent.id).unwrap_or_default());
            next += 1;
        }
        found
    }

    pub fn ids(&self) -> Vec<Pid> {
        self.list().iter().filter_map(|process| Pid::from_raw(process.id.try_into().ok()?)).collect()
    }
}
