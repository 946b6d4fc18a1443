//! Input files, mapped where that pays.

use super::mapping::{self, Mapping};
use super::paths::is_standard_stream;
use super::turn::Version;
use super::{access, bitcode};
use anyhow::{Context, Result, ensure};
use spirv_annotate::Binary;
use std::fs::{File, Metadata};
use std::io::Read;
use std::path::Path;

/// Below this, reading is quicker than setting up a mapping.
const WORTH_MAPPING: u64 = 256 << 10;

const WORTH_THREADS: usize = 1 << 20;

/// The most that is read from a pipe or a device, which may never end.
const STREAM_BYTES: u64 = 1 << 30;

pub struct Input {
    pub name: String,
    /// `None` for a standard input of which nothing is known.
    pub metadata: Option<Metadata>,
    contents: Contents,
    translations: Vec<Vec<u8>>,
}

enum Contents {
    Read(Vec<u8>),
    Mapped(Mapping),
}

impl Input {
    pub fn open(path: &Path) -> Result<Self> {
        let name = path.to_string_lossy().into_owned();
        let (contents, metadata) = load(&name, path).with_context(|| format!("{name}: cannot read"))?;
        let contents = contents.ok_or_else(|| mapping::changed(&name))?;
        let input = Self { name, metadata, contents, translations: Vec::new() };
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
        self.peek().len() >= WORTH_THREADS
    }

    pub fn bytes(&self) -> &[u8] {
        self.rely_on();
        self.peek()
    }

    /// For telling what kind of file it is. One that is then passed over has no part in the results.
    pub fn peek(&self) -> &[u8] {
        match &self.contents {
            Contents::Read(bytes) => bytes,
            Contents::Mapped(mapping) => mapping.bytes(),
        }
    }

    /// Results will come from it: they must be no more readable, and it must not change meanwhile.
    fn rely_on(&self) {
        self.metadata.iter().for_each(access::note_input);
        if let Contents::Mapped(mapping) = &self.contents {
            mapping.rely_on();
        }
    }

    /// Unmapping a large file takes a while, which another core can spare.
    pub fn close(self) {
        if self.is_large() {
            rayon::spawn(|| drop(self));
        }
    }

    pub fn binary(&self) -> spirv_annotate::Result<Binary<'_>> {
        let binary = Binary::parse(&self.name, self.peek())?;
        self.rely_on();
        Ok(binary.with_translations(self.translations.iter().map(|module| Some(module.as_slice()))))
    }
}

/// There are no contents if the file changed while it was read.
fn load(name: &str, path: &Path) -> Result<(Option<Contents>, Option<Metadata>)> {
    if is_standard_stream(path) {
        let bytes = read_stream(std::io::stdin().lock())?;
        return Ok((Some(Contents::Read(bytes)), Path::new("/dev/stdin").metadata().ok()));
    }
    let file = File::open(path)?;
    let metadata = file.metadata()?;
    let version = Version::of(&metadata);
    let contents = if !metadata.is_file() {
        Some(Contents::Read(read_stream(file)?))
    } else if metadata.len() >= WORTH_MAPPING && Mapping::is_available() {
        Some(Contents::Mapped(Mapping::new(name, file, version)?))
    } else {
        let bytes = read_file(&file, metadata.len())?;
        version.is_still_that_of(&file).then_some(Contents::Read(bytes))
    };
    Ok((contents, Some(metadata)))
}

fn read_file(file: &File, size: u64) -> Result<Vec<u8>> {
    // The files of /proc state no size.
    if size == 0 {
        return read_stream(file);
    }
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(size.try_into()?)?;
    file.take(size).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn read_stream(from: impl Read) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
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
