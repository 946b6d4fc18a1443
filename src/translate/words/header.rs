//! The five words that open a module, and what to say about files that lack them.

use crate::error::{Error, Result, error};
use crate::limits;
use bstr::ByteSlice;

pub const WORDS: usize = 5;
pub const VERSION: usize = 1;
pub const GENERATOR: usize = 2;
pub const BOUND: usize = 3;

/// Whether the bytes start with the magic number in big-endian order; `None` if in neither.
pub fn is_big_endian(bytes: &[u8]) -> Option<bool> {
    match *bytes.first_chunk()? {
        magic if magic == spirv::MAGIC_NUMBER.to_le_bytes() => Some(false),
        magic if magic == spirv::MAGIC_NUMBER.to_be_bytes() => Some(true),
        _ => None,
    }
}

/// LLVM bitcode, bare or in its wrapper.
pub fn is_bitcode(bytes: &[u8]) -> bool {
    bytes.starts_with(b"BC\xc0\xde") || bytes.starts_with(b"\xde\xc0\x17\x0b")
}

/// Checks the magic number and the length, and tells whether the module is big-endian.
pub fn check(bytes: &[u8]) -> Result<bool> {
    check_at(bytes, 0)
}

/// The same, for a module that starts at byte `base` of its file.
pub fn check_at(bytes: &[u8], base: usize) -> Result<bool> {
    let big_endian = is_big_endian(bytes).ok_or_else(|| not_spirv(bytes))?;
    let (length, end) = (bytes.len(), base + bytes.len());
    if length < WORDS * 4 {
        Err(error!(Malformed, "the module is cut short: it ends at byte {end}, in its header")
            .with_offset(end))
    } else if !length.is_multiple_of(4) {
        Err(error!(Malformed, "the module is cut short: it ends at byte {end}, inside a word")
            .with_offset(end))
    } else if length as u64 > limits::MODULE_BYTES {
        Err(error!(Limit, "the module has {length} bytes, past the limit of 4 GiB"))
    } else {
        Ok(big_endian)
    }
}

fn not_spirv(bytes: &[u8]) -> Error {
    let start = &bytes[..bytes.len().min(4096)];
    let holds = |marks: &[&str]| marks.iter().any(|mark| start.contains_str(mark));
    let cause = if bytes.is_empty() {
        "the file is empty; the step that should have written it may have failed"
    } else if is_bitcode(bytes) {
        "this is LLVM bitcode, not SPIR-V; compile with `-fsycl-device-obj=spirv`, \
         or translate it with `llvm-spirv FILE -o FILE.spv`"
    } else if start.trim_ascii_start().starts_with(b"119734787") {
        "this is llvm-spirv's text format, not a binary module; \
         convert it with `llvm-spirv -to-binary FILE -o FILE.spv`"
    } else if holds(&["; SPIR-V", "OpCapability", "OpMemoryModel"]) {
        "this is SPIR-V assembly text, not a binary module; \
         assemble it with `spirv-as FILE -o FILE.spv`"
    } else if holds(&["; ModuleID", "target triple"]) {
        "this is LLVM IR text, not SPIR-V; \
         translate it with `llvm-as FILE -o - | llvm-spirv -o FILE.spv`"
    } else if holds(&["spirv-annotate listing"]) {
        "this is a listing, not a module; `apply` takes the module first and the listing second"
    } else if bytes.starts_with(b"\x7fELF") || bytes.starts_with(b"!<arch>") {
        "this is an object, archive or program, not a bare module; `Binary` finds the modules in it"
    } else if bytes.len() < 4 {
        "the file is cut short: it is too small to hold the SPIR-V magic number"
    } else {
        "not a SPIR-V module: it does not start with the magic number 0x07230203"
    };
    error!(NotSpirv, "{cause}")
}
