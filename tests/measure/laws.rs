//! What must hold for any input at all. The mutation tests and the fuzz targets both assert these.

use serde_json::Value;
use spirv_annotate::{ErrorKind, Format, Module, Profile};

pub const CHUNK: u64 = 0x535_0410;
pub const MAP: u64 = CHUNK + 1;

pub fn bytes_of(words: &[u64]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

/// A profile of one chunk, laid out as `docs/profile.md` says.
pub fn profile_of(records: &[u8]) -> Vec<u8> {
    let chunk = 40 + records.len() as u64;
    let mut file = [&b"spirv-annotate\n\0"[..], &bytes_of(&[1, 4096 + chunk])].concat();
    file.resize(4096, 0);
    [&file[..], &bytes_of(&[CHUNK, chunk, chunk, 77, 77]), records].concat()
}

pub fn written(profile: &Profile, format: Format) -> String {
    let mut text = Vec::new();
    profile.write(format, &mut text).unwrap();
    let text = String::from_utf8(text).expect("output is UTF-8");
    assert!(!text.contains(|c: char| c.is_control() && c != '\n'), "output holds a control character");
    text
}

pub fn json(profile: &Profile, format: Format) -> Value {
    serde_json::from_str(&written(profile, format)).expect("output is JSON")
}

/// Gives the first map the checksum of what it now holds, so that damage gets past it.
fn with_checksum(file: &[u8]) -> Option<Vec<u8>> {
    let start = 4096 + 40;
    let size = u64::from_le_bytes(*file.get(start + 8..)?.first_chunk()?);
    let checked = file[start..].get(24..usize::try_from(size).ok()?)?;
    let checksum = twox_hash::XxHash3_64::oneshot(checked).to_le_bytes();
    Some([&file[..start + 16], &checksum, &file[start + 24..]].concat())
}

/// Reading never panics, what is read can be written in every format, and a sum doubles the counts.
pub fn reading(bytes: &[u8]) {
    let _ = Profile::parse("p", bytes);
    let Some(bytes) = with_checksum(bytes) else { return };
    let Ok(profile) = Profile::parse("p", &bytes) else { return };
    written(&profile, Format::Text);
    json(&profile, Format::Trace);
    let loads = |profile: &Profile| -> Vec<u64> {
        let document = json(profile, Format::Json);
        let kernels = document["kernels"].as_array().unwrap().iter();
        let memories = kernels.flat_map(|kernel| kernel["memories"].as_array().unwrap());
        memories.map(|memory| memory["loads"].as_u64().unwrap()).collect()
    };
    let doubled: Vec<_> = loads(&profile).into_iter().map(|loads| loads.saturating_mul(2)).collect();
    assert_eq!(loads(&profile.plus("p", &bytes).unwrap()), doubled);
}

/// Weaving never panics. Its module can be read and is not woven twice, and its map can be read.
pub fn weaving(bytes: &[u8]) {
    let Ok(woven) = Module::parse("m", bytes).and_then(|module| module.weave()) else { return };
    let (output, map) = (woven.to_vec(), woven.map());
    if map.is_empty() {
        return assert!(output == bytes);
    }
    let again = Module::parse("m", &output).expect("what we write can be read").weave();
    assert_eq!(again.unwrap_err().kind(), ErrorKind::Refused);
    json(&Profile::parse("p", &profile_of(&map)).expect("our own map can be read"), Format::Json);
}
