//! Input files, mapped where that pays.

use super::bitcode;
use super::paths::is_standard_stream;
use anyhow::{Context, Result, ensure};
use spirv_annotate::Binary;
use std::fs::File;
use std::io::Read;
use std::path::Path;

/// Below this, reading is quicker than setting up a mapping.
const WORTH_MAPPING: u64 = 256 << 10;

const WORTH_THREADS: usize = 1 << 20;

/// The most that is read from a pipe or a device, which may never end.
const STREAM_BYTES: u64 = 1 << 30;

pub struct Input {
    pub name: String,
    bytes: Box<dyn AsRef<[u8]> + Send + Sync>,
    translations: Vec<Vec<u8>>,
}

impl Input {
    pub fn open(path: &Path) -> Result<Self> {
        let name = path.to_string_lossy().into_owned();
        let bytes = load(path).with_context(|| format!("{name}: cannot read"))?;
        let input = Self { name, bytes, translations: Vec::new() };
        if input.is_large() {
            super::threads::start(None)?;
        }
        Ok(input)
    }

    /// For a command that only reads, which can then take bitcode objects too.
    pub fn open_translated(path: &Path) -> Result<Self> {
        let mut input = Self::open(path)?;
        // Why a file holds no modules is for `binary` to say.
        if let Ok(binary) = input.binary() {
            input.translations = bitcode::translate_all(&binary)?;
        }
        Ok(input)
    }

    pub fn is_large(&self) -> bool {
        self.bytes().len() >= WORTH_THREADS
    }

    pub fn bytes(&self) -> &[u8] {
        (*self.bytes).as_ref()
    }

    /// Unmapping a large file takes a while, which another core can spare.
    pub fn close(self) {
        if self.is_large() {
            rayon::spawn(|| drop(self));
        }
    }

    pub fn binary(&self) -> spirv_annotate::Result<Binary<'_>> {
        let translations = self.translations.iter().map(|module| Some(module.as_slice()));
        Ok(Binary::parse(&self.name, self.bytes())?.with_translations(translations))
    }
}

fn load(path: &Path) -> Result<Box<dyn AsRef<[u8]> + Send + Sync>> {
    if is_standard_stream(path) {
        return Ok(Box::new(read(std::io::stdin().lock(), 0)?));
    }
    let file = File::open(path)?;
    let metadata = file.metadata()?;
    if !metadata.is_file() || metadata.len() < WORTH_MAPPING {
        return Ok(Box::new(read(file, metadata.len().min(WORTH_MAPPING))?));
    }
    // SAFETY: we never write into an input: even `--in-place` renames a new file over it. Another
    // process must not change the file meanwhile, which docs/limits.md states.
    #[allow(unsafe_code)]
    let map = unsafe { memmap2::Mmap::map(&file)? };
    Ok(Box::new(map))
}

fn read(from: impl Read, expected: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(expected as usize + 1);
    from.take(STREAM_BYTES + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() as u64 <= STREAM_BYTES, "it is past the limit of 1 GiB for a stream; pass a file");
    Ok(bytes)
}

/// Standard input can be read only once.
pub fn ensure_one_stream<'a>(paths: impl IntoIterator<Item = &'a Path>) -> Result<()> {
    let streams = paths.into_iter().filter(|path| is_standard_stream(path)).count();
    ensure!(streams < 2, "only one input can be `-`, standard input");
    Ok(())
}
