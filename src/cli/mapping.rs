//! Large inputs are mapped, since reading one would take as long as the job itself.
//!
//! Another program can write to a mapped file at any time, and what we make of it is then part old and
//! part new. So no result goes out before [`ensure_unchanged`] has passed, and a fault or a panic that
//! such a write causes ends the run with the same error.

use super::status::Status;
use super::turn::{self, Version};
use super::{signals, temporary, terminal};
use anyhow::{Error, Result, anyhow};
use memmap2::Mmap;
use std::fs::File;
use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, Once, PoisonError};

static WATCH: Mutex<Watch> = Mutex::new(Watch { files: Vec::new(), changed: None });

struct Watch {
    files: Vec<Arc<Source>>,
    /// A file that had changed by the time that it was unmapped.
    changed: Option<String>,
}

struct Source {
    name: String,
    file: File,
    version: Version,
    /// Whether results depend on it. A folder's other files, such as a growing log, may change.
    is_relied_on: AtomicBool,
}

pub struct Mapping {
    map: Mmap,
    source: Arc<Source>,
}

fn watch() -> MutexGuard<'static, Watch> {
    WATCH.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Source {
    fn has_changed(&self) -> bool {
        !self.version.is_still_that_of(&self.file)
    }

    fn spoils_results(&self) -> bool {
        self.is_relied_on.load(Ordering::Relaxed) && self.has_changed()
    }
}

impl Mapping {
    /// Each mapping keeps its file open.
    pub fn is_available() -> bool {
        signals::CATCHES_SHORTENED_FILES && watch().files.len() < turn::spare_descriptors()
    }

    pub fn new(name: &str, file: File, version: Version) -> io::Result<Self> {
        static GUARDED: Once = Once::new();
        GUARDED.call_once(|| {
            signals::on_shortened_file(fail_if_changed);
            let report_bug = std::panic::take_hook();
            std::panic::set_hook(Box::new(move |panic| {
                fail_if_changed();
                report_bug(panic);
            }));
        });
        // SAFETY: we never write into an input: even `--in-place` renames a new file over it. If another
        // program does, the run fails and its results are dropped.
        #[allow(unsafe_code)]
        let map = unsafe { Mmap::map(&file)? };
        let source = Arc::new(Source { name: name.to_owned(), file, version, is_relied_on: false.into() });
        watch().files.push(source.clone());
        Ok(Self { map, source })
    }

    pub fn bytes(&self) -> &[u8] {
        &self.map
    }

    /// From now on a change to the file, also an earlier one, fails the run.
    pub fn rely_on(&self) {
        self.source.is_relied_on.store(true, Ordering::Relaxed);
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        let mut watch = watch();
        watch.files.retain(|source| !Arc::ptr_eq(source, &self.source));
        if self.source.spoils_results() {
            watch.changed = Some(self.source.name.clone());
        }
    }
}

pub fn ensure_unchanged() -> Result<()> {
    ensure_none(Source::spoils_results)
}

fn ensure_none(counts: fn(&Source) -> bool) -> Result<()> {
    let watch = watch();
    let still_mapped = || watch.files.iter().find(|source| counts(source)).map(|source| &source.name);
    watch.changed.as_ref().or_else(still_mapped).map_or(Ok(()), |name| Err(changed(name)))
}

pub fn changed(name: &str) -> Error {
    anyhow!("{name}: another program changed it while it was being read; run the command again")
}

fn fail_if_changed() {
    if let Err(error) = ensure_none(Source::has_changed) {
        temporary::remove_all_and_exit(Status::Failed as i32, || terminal::error(&error));
    }
}
