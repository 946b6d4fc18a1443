//! The `.llvm.offloading` section, in which `--offload-new-driver` puts an object's device code.
//!
//! It is a row of packages (LLVM's `OffloadBinary`), each aligned to 8 bytes. A package has a header,
//! an entry that the header points to, and an image that the entry points to. Offsets count from
//! the start of the package.

use super::image::damaged;
use crate::error::{Result, error};
use std::ops::Range;

pub const SECTION: &str = ".llvm.offloading";
pub const ALIGNMENT: usize = 8;

const MAGIC: &[u8] = b"\x10\xff\x10\xad";
const VERSION: &[u8] = &1u32.to_le_bytes();

// Where the 64-bit fields lie in the header, and in the entry.
const HEADER_SIZE: usize = 8;
const HEADER_ENTRY_OFFSET: usize = 16;
const ENTRY_IMAGE_OFFSET: usize = 24;
const ENTRY_IMAGE_SIZE: usize = 32;

/// Every position counts from the start of the file.
pub struct Package {
    pub whole: Range<usize>,
    pub image: Range<usize>,
    pub size_field: usize,
    pub image_size_field: usize,
}

/// The packages in the bytes `section` of `file`.
pub fn packages(file: &[u8], section: Range<usize>) -> Result<Vec<Package>> {
    let mut packages = Vec::new();
    let mut start = section.start;
    while start < section.end {
        let bytes = &file[start..section.end];
        if bytes.strip_prefix(MAGIC).is_some_and(|rest| !rest.starts_with(VERSION)) {
            let unknown = error!(NotSpirv, "its `{SECTION}` section is of a version other than 1");
            return Err(unknown.with_offset(start));
        }
        let package = parse(bytes, start).ok_or_else(|| {
            damaged("ELF file", format_args!("no whole package of device code is at byte {start}"))
                .with_offset(start)
        })?;
        start += package.whole.len().next_multiple_of(ALIGNMENT);
        packages.push(package);
    }
    Ok(packages)
}

fn parse(bytes: &[u8], start: usize) -> Option<Package> {
    let field =
        |bytes: &[u8], at: usize| usize::try_from(u64::from_le_bytes(*bytes.get(at..)?.first_chunk()?)).ok();
    if !bytes.starts_with(MAGIC) {
        return None;
    }
    let whole = bytes.get(..field(bytes, HEADER_SIZE)?)?;
    let entry_offset = field(whole, HEADER_ENTRY_OFFSET)?;
    let entry = whole.get(entry_offset..)?;
    let image_offset = field(entry, ENTRY_IMAGE_OFFSET)?;
    let image = whole.get(image_offset..)?.get(..field(entry, ENTRY_IMAGE_SIZE)?)?;
    Some(Package {
        whole: start..start + whole.len(),
        image: start + image_offset..start + image_offset + image.len(),
        size_field: start + HEADER_SIZE,
        image_size_field: start + entry_offset + ENTRY_IMAGE_SIZE,
    })
}
