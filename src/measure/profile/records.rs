//! The framing of a profile: a header, then chunks of records, all in 64-bit little-endian words.
//! host.c writes it.

use crate::error::{Error, Result, error};
use crate::translate::words::header;

const MAGIC: &[u8; 16] = b"spirv-annotate\n\0";
/// Format 2 adds tallies, tasks and callers. Where there are none, its records are those of format 1.
const VERSION: u64 = 2;
const HEADER_BYTES: usize = 4096;
const CHUNK_HEAD_BYTES: usize = 40;

/// The first word of a record. The second is its size in bytes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Chunk = 0x535_0410,
    Map,
    Totals,
    Counts,
    Launch,
    Call,
    Tally,
}

pub struct Record<'a> {
    pub kind: Kind,
    /// Where it starts in the file.
    pub at: usize,
    pub process: u64,
    pub bytes: &'a [u8],
}

pub struct Records<'a> {
    pub all: Vec<Record<'a>>,
    /// Whether the run could always grow its file.
    pub is_complete: bool,
}

/// The first `N` words.
pub fn words<const N: usize>(bytes: &[u8]) -> Option<[u64; N]> {
    Some(bytes.as_chunks().0.first_chunk::<N>()?.map(u64::from_le_bytes))
}

/// The words after the first `skipped`.
pub fn words_after(bytes: &[u8], skipped: usize) -> impl ExactSizeIterator<Item = u64> {
    bytes.as_chunks().0.iter().skip(skipped).copied().map(u64::from_le_bytes)
}

pub fn damaged(at: usize, why: impl std::fmt::Display) -> Error {
    error!(Malformed, "the profile is damaged at byte {at}: {why}")
}

pub fn read(file: &[u8]) -> Result<Records<'_>> {
    let length = file.len();
    if length == 0 {
        return Err(error!(Malformed, "the file is empty, not a profile"));
    } else if header::is_big_endian(file).is_some() {
        return Err(error!(
            Malformed,
            "this is a SPIR-V module, not a profile; run the program that holds it"
        ));
    } else if !MAGIC.starts_with(&file[..length.min(MAGIC.len())]) {
        return Err(error!(
            Malformed,
            "not a profile: a program made by `build --profile` writes one when it runs"
        ));
    }
    let Some([_, _, version, stated, is_incomplete]) = words(file) else {
        return Err(error!(Malformed, "the profile is cut short: it ends at byte {length}, in its header"));
    };
    if !(1..=VERSION).contains(&version) {
        return Err(error!(
            Malformed,
            "the profile is of format {version}, and this version reads formats 1 to {VERSION}"
        ));
    } else if stated > length as u64 {
        return Err(error!(Malformed, "the profile is cut short: it has {length} of its {stated} bytes"));
    } else if stated < HEADER_BYTES as u64 || is_incomplete > 1 {
        return Err(damaged(24, "its header makes no sense"));
    }
    let (chunks, beyond) = file.split_at(stated as usize);
    // A run that dies while it adds a chunk leaves that one, with no record, past the stated end.
    if beyond.iter().skip(CHUNK_HEAD_BYTES).any(|&byte| byte != 0) || !beyond.len().is_multiple_of(8) {
        return Err(damaged(
            chunks.len(),
            "more follows its end; name several profiles, rather than joining them",
        ));
    }
    let (mut all, mut at) = (Vec::new(), HEADER_BYTES);
    while at < chunks.len() {
        at = read_chunk(chunks, at, &mut all)?;
    }
    Ok(Records { all, is_complete: is_incomplete == 0 })
}

/// Returns where the next chunk starts.
fn read_chunk<'a>(file: &'a [u8], start: usize, records: &mut Vec<Record<'a>>) -> Result<usize> {
    let is_sound = |&[kind, bytes, used, _, _]: &[u64; 5]| {
        kind == Kind::Chunk as u64
            && bytes <= (file.len() - start) as u64
            && (CHUNK_HEAD_BYTES as u64..=bytes).contains(&used)
    };
    let Some([_, bytes, used, process, _]) = words(&file[start..]).filter(is_sound) else {
        return Err(damaged(start, "no chunk starts here"));
    };
    let (mut at, end) = (start + CHUNK_HEAD_BYTES, start + used as usize);
    while at < end {
        let (kind, bytes) = frame(&file[at..end]).ok_or_else(|| damaged(at, "no record starts here"))?;
        records.push(Record { kind, at, process, bytes });
        at += bytes.len();
    }
    Ok(start + bytes as usize)
}

fn frame(rest: &[u8]) -> Option<(Kind, &[u8])> {
    let [number, bytes] = words(rest)?;
    let kinds = [Kind::Map, Kind::Totals, Kind::Counts, Kind::Launch, Kind::Call, Kind::Tally];
    let kind = kinds.into_iter().find(|&kind| kind as u64 == number)?;
    let record = rest.get(..usize::try_from(bytes).ok()?)?;
    (bytes >= 16 && bytes.is_multiple_of(8)).then_some((kind, record))
}
