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

/// The target whose images are never compiled ahead of time.
const GENERIC_TARGET: &[u8] = b"sycl-spir64";

type Ranges = Vec<Result<Range<usize>>>;

/// Bytes in a bundle section, which may or may not be a module.
struct Payload {
    range: Range<usize>,
    must_be_spirv: bool,
}

fn fault(cause: impl std::fmt::Display) -> crate::Error {
    damaged("ELF file", cause)
}

pub fn images(bytes: &[u8]) -> Result<(Home, Ranges)> {
    let file = File::parse(bytes).map_err(fault)?;
    let is_bundle = |section: &Section| section.name_bytes().is_ok_and(|name| name.starts_with(BUNDLE));
    let mut bundles: Vec<_> = file.sections().filter(is_bundle).collect();
    bundles.sort_by_key(Section::address);
    // The wrapper object that `-fsycl-link` makes has a table for each image. A link joins them.
    let tables: Vec<_> = file.sections().filter(|section| section.name() == Ok(IMAGE_TABLE)).collect();
    if tables.iter().map(Section::size).fold(0, u64::saturating_add) > bytes.len() as u64 {
        return Err(fault("its image tables are larger than the file"));
    }
    let is_fat_object = tables.is_empty() && file.kind() == ObjectKind::Relocatable;
    let home = if is_fat_object { Home::Object } else { Home::Linked };
    let mut payloads = match tables.is_empty() {
        true => bundles.iter().map(|section| within(section, 0, section.size())).collect::<Result<_>>()?,
        false => listed(&file, &tables, &bundles)?,
    };
    payloads.retain(|payload| !payload.range.is_empty());
    payloads.sort_by_key(|payload| payload.range.start);
    if payloads.windows(2).any(|pair| pair[0].range.end > pair[1].range.start) {
        return Err(fault("two device images overlap"));
    }
    let classify = |Payload { range, must_be_spirv }| match &bytes[range.clone()] {
        image if header::is_big_endian(image).is_some() => Some(Ok(range)),
        image if header::is_bitcode(image) => Some(Err(error!(
            NotSpirv,
            "its device code is LLVM bitcode, not SPIR-V; compile with `-fsycl-device-obj=spirv`"
        ))),
        _ if must_be_spirv => Some(Err(error!(
            Malformed,
            "the device image is damaged or compressed: it lacks the SPIR-V magic number"
        ))),
        // Other bundles hold the host's marker, dependency lists, or code compiled ahead of time.
        _ => None,
    };
    Ok((home, payloads.into_iter().filter_map(classify).collect()))
}

/// The `size` bytes at `offset` in a section.
fn within(section: &Section, offset: u64, size: u64) -> Result<Payload> {
    let data = section.data().map_err(fault)?;
    let end = offset.checked_add(size).filter(|&end| end <= data.len() as u64);
    let end =
        end.ok_or_else(|| fault(format_args!("an image of {size} bytes runs past the end of its section")))?;
    let start = section.file_range().map_or(0, |(start, _)| start);
    let target = section.name_bytes().ok().and_then(|name| name.strip_prefix(BUNDLE));
    let after_target = target.and_then(|target| target.strip_prefix(GENERIC_TARGET));
    Ok(Payload {
        range: (start + offset) as usize..(start + end) as usize,
        must_be_spirv: matches!(after_target, Some([] | [b'-', ..])),
    })
}

fn listed(file: &File, tables: &[Section], bundles: &[Section]) -> Result<Vec<Payload>> {
    if !file.is_64() || !file.is_little_endian() {
        return Err(error!(NotSpirv, "device images are read only from 64-bit little-endian programs"));
    }
    // lld leaves an address 0 and puts it only in the relocation's addend.
    let dynamic: FxHashMap<_, _> = file.dynamic_relocations().into_iter().flatten().collect();
    let mut payloads = Vec::new();
    for table in tables {
        let own: FxHashMap<_, _> = table.relocations().collect();
        let (entries, _) = table.data().map_err(fault)?.as_chunks::<8>().0.as_chunks::<2>();
        for (entry, at) in entries.iter().zip((0..).step_by(16)) {
            let [address, size] = entry.map(u64::from_le_bytes);
            let relocation = own.get(&at).or_else(|| dynamic.get(&table.address().wrapping_add(at)));
            if size != 0 {
                payloads.push(locate(file, bundles, address, relocation, size)?);
            }
        }
    }
    Ok(payloads)
}

/// The image that an entry of a table points to.
fn locate(
    file: &File,
    bundles: &[Section],
    stored: u64,
    relocation: Option<&Relocation>,
    size: u64,
) -> Result<Payload> {
    let explicit = relocation.filter(|relocation| !relocation.has_implicit_addend());
    let address = explicit.map_or(stored, |relocation| relocation.addend() as u64);
    match relocation.map(Relocation::target) {
        // In a wrapper object the address is relative to a symbol.
        Some(RelocationTarget::Symbol(symbol)) if file.kind() == ObjectKind::Relocatable => {
            let symbol = file.symbol_by_index(symbol).map_err(fault)?;
            let index = symbol.section_index().ok_or_else(|| fault("an image is in no section"))?;
            let section = file.section_by_index(index).map_err(fault)?;
            within(&section, symbol.address().wrapping_add(address), size)
        }
        _ => {
            let section = bundles[..bundles.partition_point(|section| section.address() <= address)]
                .last()
                .ok_or_else(|| fault(format_args!("no section holds the image at {address:#x}")))?;
            within(section, address - section.address(), size)
        }
    }
}
