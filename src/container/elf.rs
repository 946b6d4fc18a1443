//! Device code in ELF files. A fat object has a section for each module. A linked file has a
//! table, `.tgtimg`, of each image's address and size.

use super::{Home, damaged};
use crate::error::{Result, error};
use crate::words::header;
use object::{File, Object, ObjectKind, ObjectSection, ObjectSymbol, Relocation, RelocationTarget, Section};
use rustc_hash::FxHashMap;
use std::ops::Range;

const BUNDLE: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
const IMAGE_TABLE: &str = ".tgtimg";

type Ranges = Vec<Result<Range<usize>>>;

fn fault(cause: impl std::fmt::Display) -> crate::Error {
    damaged("ELF file", cause)
}

pub fn images(bytes: &[u8]) -> Result<(Home, Ranges)> {
    let file = File::parse(bytes).map_err(fault)?;
    let is_bundle = |section: &Section| section.name_bytes().is_ok_and(|name| name.starts_with(BUNDLE));
    let mut bundles: Vec<_> = file.sections().filter(is_bundle).collect();
    bundles.sort_by_key(Section::address);
    let (home, mut ranges) = match file.section_by_name(IMAGE_TABLE) {
        Some(table) => (Home::Linked, listed(&file, &table, &bundles)?),
        None => {
            let home = if file.kind() == ObjectKind::Relocatable { Home::Object } else { Home::Linked };
            (home, bundles.iter().map(|section| within(section, 0, section.size())).collect::<Result<_>>()?)
        }
    };
    ranges.retain(|range| !range.is_empty());
    ranges.sort_by_key(|range| range.start);
    if ranges.windows(2).any(|pair| pair[0].end > pair[1].start) {
        return Err(fault("two device images overlap"));
    }
    // Other bundles hold the host's marker, dependency lists, or code compiled ahead of time.
    let classify = |range: Range<usize>| match &bytes[range.clone()] {
        image if header::is_big_endian(image).is_some() => Some(Ok(range)),
        image if header::is_bitcode(image) => Some(Err(error!(
            NotSpirv,
            "its device code is LLVM bitcode, not SPIR-V; compile with `-fsycl-device-obj=spirv`"
        ))),
        _ => None,
    };
    Ok((home, ranges.into_iter().filter_map(classify).collect()))
}

/// The place in the file of `size` bytes at `offset` in a section.
fn within(section: &Section, offset: u64, size: u64) -> Result<Range<usize>> {
    let data = section.data().map_err(fault)?;
    let end = offset.checked_add(size).filter(|&end| end <= data.len() as u64);
    let end =
        end.ok_or_else(|| fault(format_args!("an image of {size} bytes runs past the end of its section")))?;
    let start = section.file_range().map_or(0, |(start, _)| start);
    Ok((start + offset) as usize..(start + end) as usize)
}

fn listed(file: &File, table: &Section, bundles: &[Section]) -> Result<Vec<Range<usize>>> {
    if !file.is_64() || !file.is_little_endian() {
        return Err(error!(NotSpirv, "device images are read only from 64-bit little-endian programs"));
    }
    let (entries, _) = table.data().map_err(fault)?.as_chunks::<8>().0.as_chunks::<2>();
    // lld leaves an address 0 and puts it only in the relocation's addend.
    let dynamic = file
        .dynamic_relocations()
        .into_iter()
        .flatten()
        .map(|(at, relocation)| (at.wrapping_sub(table.address()), relocation));
    let relocations: FxHashMap<u64, Relocation> =
        dynamic.chain(table.relocations()).filter(|(at, _)| *at < table.size()).collect();
    let mut ranges = Vec::new();
    for (&[address, size], at) in
        entries.iter().zip((0..).step_by(16)).filter(|([_, size], _)| *size != [0; 8])
    {
        let (stored, size) = (u64::from_le_bytes(address), u64::from_le_bytes(size));
        let relocation = relocations.get(&at);
        let address = relocation
            .filter(|r| !r.has_implicit_addend())
            .map_or(stored, |relocation| relocation.addend() as u64);
        // In the wrapper object that `-fsycl-link` makes, it is relative to a symbol.
        let range = match relocation.map(Relocation::target) {
            Some(RelocationTarget::Symbol(symbol)) if file.kind() == ObjectKind::Relocatable => {
                let symbol = file.symbol_by_index(symbol).map_err(fault)?;
                let section = symbol.section_index().ok_or_else(|| fault("an image is in no section"))?;
                within(
                    &file.section_by_index(section).map_err(fault)?,
                    symbol.address().wrapping_add(address),
                    size,
                )?
            }
            _ => {
                let section =
                    bundles[..bundles.partition_point(|section| section.address() <= address)].last();
                let section = section
                    .ok_or_else(|| fault(format_args!("no section holds the image at {address:#x}")))?;
                within(section, address - section.address(), size)?
            }
        };
        ranges.push(range);
    }
    Ok(ranges)
}
