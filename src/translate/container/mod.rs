//! Finds the modules in a file: a bare module, an ELF file, or an archive of objects.

mod elf;
mod image;
mod package;
pub mod resize;

pub use image::{Home, Image};

use crate::error::{Result, error};
use crate::escape::printable;
use crate::translate::words::header;
use image::{Encoding, damaged};
use object::read::archive::ArchiveFile;
use rustc_hash::FxHashMap;
use std::ops::Range;

/// The device code of a file, as it is found.
#[derive(Default)]
struct Found {
    images: Vec<Image>,
    /// The file, or each member of it, whose device code was all compiled ahead of time.
    ahead_of_time: Vec<String>,
}

/// The images in file order. There is at least one.
pub fn images(source: &str, file: &[u8]) -> Result<Vec<Image>> {
    let mut found = Found::in_file(source, file)?;
    if found.images.is_empty() && !found.ahead_of_time.is_empty() {
        return Err(error!(
            NoDeviceCode,
            "its device code was compiled ahead of time, as for the FPGA emulator or hardware, so it holds no \
             SPIR-V; pass its objects, or run the link under `spirv-annotate build --keep DIR` and read DIR"
        ));
    }
    if found.images.is_empty() {
        return Err(error!(NoDeviceCode, "the file holds no device code; was it built with `-fsycl`?"));
    }
    number(&mut found.images);
    Ok(found.images)
}

/// Names the file, or each member of an archive, whose device code was all compiled ahead of time, as
/// for the FPGA emulator or hardware. It holds no SPIR-V, so nothing can be said about its kernels.
/// There are none in a file that is damaged or of another kind.
pub fn compiled_ahead_of_time(source: &str, file: &[u8]) -> Vec<String> {
    Found::in_file(source, file).map(|found| found.ahead_of_time).unwrap_or_default()
}

impl Found {
    fn in_file(source: &str, file: &[u8]) -> Result<Self> {
        let mut found = Self::default();
        if file.starts_with(&object::elf::ELFMAG) {
            let code = elf::device_code(file)?;
            found.add(source, code.home, code.pieces);
        } else if file.starts_with(&object::archive::MAGIC) {
            found.add_archive(source, file)?;
        } else if file.starts_with(&object::archive::THIN_MAGIC) {
            return Err(error!(
                NoDeviceCode,
                "a thin archive only names its members; pass those objects instead"
            ));
        } else {
            header::check(file)?;
            found.add(source, Home::Bare, vec![(Encoding::Spirv, 0..file.len())]);
        }
        Ok(found)
    }

    /// Adds the device code of one file or member.
    fn add(&mut self, source: &str, home: Home, pieces: Vec<(Encoding, Range<usize>)>) {
        if !pieces.is_empty() && pieces.iter().all(|&(encoding, _)| encoding == Encoding::AheadOfTime) {
            self.ahead_of_time.push(source.to_owned());
        }
        let images =
            pieces.into_iter().filter_map(|(encoding, range)| Image::new(source, home, encoding, range));
        self.images.extend(images);
    }

    fn add_archive(&mut self, source: &str, file: &[u8]) -> Result<()> {
        let fault = |cause, at: usize| damaged("archive", cause).with_offset(at);
        // Where the last whole member ends.
        let mut end = object::archive::MAGIC.len();
        let archive = ArchiveFile::parse(file).map_err(|cause| fault(cause, end))?;
        // Only the index shows that an archive was cut between two members.
        for symbol in archive.symbols().map_err(|cause| fault(cause, end))?.into_iter().flatten() {
            if symbol.map_err(|cause| fault(cause, end))?.offset().0 >= file.len() as u64 {
                return Err(
                    damaged("archive", "its index names a member past the end").with_offset(file.len())
                );
            }
        }
        for member in archive.members() {
            let member = member.map_err(|cause| fault(cause, end))?;
            let base = member.file_range().0 as usize;
            let data = member.data(file).map_err(|cause| fault(cause, base))?;
            let name = &member.name()[..member.name().len().min(crate::limits::NAME_BYTES)];
            self.add_member(format!("{source}({})", printable(name)), data, base);
            end = base + data.len();
        }
        Ok(())
    }

    /// `base` is where the member starts in its archive.
    fn add_member(&mut self, source: String, data: &[u8], base: usize) {
        if header::is_big_endian(data).is_some() {
            self.add(&source, Home::Archive, vec![(Encoding::Spirv, base..base + data.len())]);
        } else if data.starts_with(&object::elf::ELFMAG) {
            match elf::device_code(data) {
                Ok(mut code) => {
                    for (_, range) in &mut code.pieces {
                        *range = base + range.start..base + range.end;
                    }
                    self.add(&source, Home::Archive, code.pieces);
                }
                Err(error) => {
                    let at = base + error.offset().unwrap_or(0);
                    let range = Err(error.with_offset(at));
                    self.images.push(Image { source, home: Home::Archive, range, bitcode: None });
                }
            }
        }
    }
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
