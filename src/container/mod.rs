//! Finds the modules in a file: a bare module, an ELF file, or an archive of objects.

mod elf;
pub mod resize;

use crate::error::{Error, Result, error};
use crate::escape::printable;
use crate::words::header;
use object::read::archive::ArchiveFile;
use rustc_hash::FxHashMap;
use std::ops::Range;

/// What surrounds a module, which decides whether it can change size.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Home {
    Bare,
    Object,
    Archive,
    Linked,
}

#[derive(Debug)]
pub struct Image {
    /// The file, then any archive member and image number: `libfir.a(fir.o)`, `app[1]`.
    pub source: String,
    pub home: Home,
    /// Its bytes in the file, or why it cannot be read.
    pub range: Result<Range<usize>>,
}

fn damaged(what: &str, fault: impl std::fmt::Display) -> Error {
    error!(Malformed, "the {what} is cut short or damaged: {fault}")
}

/// The images in file order. There is at least one.
pub fn images(source: &str, file: &[u8]) -> Result<Vec<Image>> {
    let mut images = if file.starts_with(&object::elf::ELFMAG) {
        let (home, ranges) = elf::images(file)?;
        ranges.into_iter().map(|range| Image { source: source.to_owned(), home, range }).collect()
    } else if file.starts_with(&object::archive::MAGIC) {
        members(source, file)?
    } else if file.starts_with(&object::archive::THIN_MAGIC) {
        return Err(error!(
            NoDeviceCode,
            "a thin archive only names its members; pass those objects instead"
        ));
    } else {
        header::check(file)?;
        vec![Image { source: source.to_owned(), home: Home::Bare, range: Ok(0..file.len()) }]
    };
    if images.is_empty() {
        return Err(error!(NoDeviceCode, "the file holds no device code; was it built with `-fsycl`?"));
    }
    number(&mut images);
    Ok(images)
}

fn members(source: &str, file: &[u8]) -> Result<Vec<Image>> {
    let fault = |cause| damaged("archive", cause);
    let archive = ArchiveFile::parse(file).map_err(fault)?;
    // Only the index shows that an archive was cut between two members.
    for symbol in archive.symbols().map_err(fault)?.into_iter().flatten() {
        if symbol.map_err(fault)?.offset().0 >= file.len() as u64 {
            return Err(damaged("archive", "its index names a member past the end"));
        }
    }
    let mut images = Vec::new();
    for member in archive.members() {
        let member = member.map_err(fault)?;
        let data = member.data(file).map_err(fault)?;
        let ranges = if data.starts_with(&object::elf::ELFMAG) {
            elf::images(data).map_or_else(|error| vec![Err(error)], |(_, ranges)| ranges)
        } else {
            header::is_big_endian(data).map(|_| Ok(0..data.len())).into_iter().collect()
        };
        let base = member.file_range().0 as usize;
        let name = &member.name()[..member.name().len().min(crate::limits::NAME_BYTES)];
        images.extend(ranges.into_iter().map(|range| Image {
            source: format!("{source}({})", printable(name)),
            home: Home::Archive,
            range: range.map(|range| base + range.start..base + range.end),
        }));
    }
    Ok(images)
}

/// Numbers the images of a linked file, and any others that share a name.
fn number(images: &mut [Image]) {
    let mut sharing = FxHashMap::<String, Vec<usize>>::default();
    images
        .iter()
        .enumerate()
        .for_each(|(index, image)| sharing.entry(image.source.clone()).or_default().push(index));
    for indexes in sharing.into_values() {
        if indexes.len() > 1 || images[indexes[0]].home == Home::Linked {
            indexes
                .into_iter()
                .enumerate()
                .for_each(|(number, index)| images[index].source += &format!("[{number}]"));
        }
    }
}
