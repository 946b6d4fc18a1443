//! Makes room in a fat object for modules that change size.
//!
//! Symbols and relocations of an object are relative to its sections, so it is enough to move the
//! later sections, by a multiple of their alignment, and to correct the section headers.

use super::image::{Home, damaged};
use super::package;
use crate::error::{Result, error};
use crate::translate::words::splice::Splices;
use object::LittleEndian as LE;
use object::elf::{FileHeader64, SectionHeader64};
use object::read::elf::{FileHeader, SectionHeader};
use object::{Object, ObjectSection};
use std::collections::BTreeMap;
use std::mem::offset_of;
use std::ops::Range;

/// Bytes of the file, and by how many they grow.
type Growth = (Range<usize>, isize);

type Header = FileHeader64<LE>;
type Section = SectionHeader64<LE>;

/// No loader or linker relies on more alignment in the file than a page.
const PAGE: u64 = 4096;

/// Adds the edits that the rest of `file` needs when each range grows by its amount.
pub fn make_room(file: &[u8], home: Home, growths: &[Growth], splices: &mut Splices) -> Result<()> {
    let Some(&(_, growth)) = growths.first() else { return Ok(()) };
    let refused =
        |why: &str| Err(error!(Refused, "the edit changes a module's size by {growth:+} bytes, and {why}"));
    match home {
        Home::Bare => Ok(()),
        Home::Object => move_sections(file, &resize_packages(file, growths, splices)?, splices),
        Home::Archive => refused(
            "an archive takes only edits that keep it; take the object out with `ar x`, edit it, and put it back with `ar r`",
        ),
        Home::Linked => refused(
            "the linker has fixed the size of each image; link again under `spirv-annotate build --rules`",
        ),
    }
}

/// Corrects the package around each module that has one, and tells how each section grows.
fn resize_packages(file: &[u8], growths: &[Growth], splices: &mut Splices) -> Result<Vec<Growth>> {
    let fault = |cause| damaged("ELF file", cause);
    let mut growth_at: BTreeMap<_, _> =
        growths.iter().map(|growth| (growth.0.start, growth.clone())).collect();
    let object = object::File::parse(file).map_err(fault)?;
    for section in object.sections().filter(|section| section.name() == Ok(package::SECTION)) {
        let Some((start, size)) = section.file_range() else { continue };
        let section = start as usize..(start + size) as usize;
        let mut section_growth = 0;
        for package in package::packages(file, section.clone())? {
            let Some((image, growth)) = growth_at.remove(&package.image.start) else { continue };
            let padding = image.end..package.whole.end;
            if padding.len() >= package::ALIGNMENT || package.image_size_field >= image.start {
                return Err(error!(Refused, "a module can change size only at the end of its package"));
            }
            let unpadded_size = (image.end - package.whole.start).saturating_add_signed(growth);
            let size = unpadded_size.next_multiple_of(package::ALIGNMENT);
            let image_size = image.len().saturating_add_signed(growth);
            splices.replace_bytes(padding, &vec![0; size - unpadded_size]);
            for (field, value) in [(package.size_field, size), (package.image_size_field, image_size)] {
                splices.replace_bytes(field..field + 8, &(value as u64).to_le_bytes());
            }
            section_growth += size as isize - package.whole.len() as isize;
        }
        if section_growth != 0 {
            growth_at.insert(section.start, (section, section_growth));
        }
    }
    Ok(growth_at.into_values().collect())
}

fn move_sections(file: &[u8], growths: &[Growth], splices: &mut Splices) -> Result<()> {
    let header = Header::parse(file).ok().filter(|header| header.endian().is_ok() && header.e_phnum(LE) == 0);
    let header = header
        .ok_or_else(|| error!(Refused, "a module can change size only in a 64-bit little-endian object"))?;
    let sections = header.section_headers(LE, file).map_err(|fault| damaged("ELF file", fault))?;
    let table = header.e_shoff(LE);
    let alignments =
        sections.iter().map(|section| section.sh_addralign(LE).clamp(8, PAGE).next_power_of_two());
    let alignment = alignments.max().unwrap_or(8) as isize;
    let mut starts: Vec<_> = sections.iter().map(|section| section.sh_offset(LE)).chain([table]).collect();
    starts.sort_unstable();

    // Where each module ends, and how far all that follows it has moved.
    let mut shifts = Vec::<(u64, isize)>::new();
    for (range, growth) in growths {
        // The padding after the module is used up first, so undoing an edit restores the file.
        let next = starts
            .get(starts.partition_point(|&start| start < range.end as u64))
            .map_or(usize::MAX, |&next| next as usize);
        let padding = file[range.end..next.min(file.len())]
            .iter()
            .take(alignment as usize - 1)
            .take_while(|&&byte| byte == 0)
            .count();
        let new_padding = (padding as isize - growth).rem_euclid(alignment);
        splices.replace_bytes(range.end..range.end + padding, &vec![0; new_padding as usize]);
        let earlier = shifts.last().map_or(0, |&(_, shift)| shift);
        shifts.push((range.end as u64, earlier + growth + new_padding - padding as isize));
    }

    let shift = |offset: u64| {
        shifts[..shifts.partition_point(|&(end, _)| end <= offset)].last().map_or(0, |&(_, shift)| shift)
    };
    let mut adjust = |field: usize, value: u64, by: isize| {
        if by != 0 {
            splices.replace_bytes(field..field + 8, &value.wrapping_add_signed(by as i64).to_le_bytes());
        }
    };
    adjust(offset_of!(Header, e_shoff), table, shift(table));
    for (section, at) in sections.iter().zip((table as usize..).step_by(size_of::<Section>())) {
        let (offset, size) = (section.sh_offset(LE), section.sh_size(LE));
        adjust(at + offset_of!(Section, sh_offset), offset, shift(offset));
        let grown = growths
            .binary_search_by_key(&(offset, size), |(range, _)| (range.start as u64, range.len() as u64));
        adjust(at + offset_of!(Section, sh_size), size, grown.map_or(0, |index| growths[index].1));
    }
    Ok(())
}
