//! Device code in ELF files. A fat object has a section for each module, or one section of
//! [packages](super::package). A linked file has a table, `.tgtimg`, of each image's address and size.

use super::image::{Encoding, Home, damaged};
use super::package;
use crate::error::{Error, Result, error};
use crate::translate::words::header;
use object::{File, Object, ObjectKind, ObjectSection, ObjectSymbol, Relocation, RelocationTarget, Section};
use rustc_hash::FxHashMap;
use std::ops::Range;

const BUNDLE: &str = "__CLANG_OFFLOAD_BUNDLE__";
const IMAGE_TABLE: &str = ".tgtimg";

/// The new offload driver names a linked file's section after the bare target.
const TARGET_FAMILIES: [&str; 3] = ["spir", "nvptx", "amdgcn"];

/// The target whose images are never compiled ahead of time.
const GENERIC_TARGET: &str = "spir64";

/// How the targets of the FPGA back end's own output start: `fpga_aocx`, `fpga_aocr` and `fpga_aoco`.
const FPGA_IMAGE_TARGETS: &str = "fpga_aoc";

/// A Zstandard frame, and the offload bundler's compressed bundle.
const COMPRESSED: [&[u8]; 2] = [b"\x28\xb5\x2f\xfd", b"CCOB"];

pub struct DeviceCode {
    pub home: Home,
    /// In file order.
    pub pieces: Vec<(Encoding, Range<usize>)>,
}

/// Bytes in a section, which may or may not be device code.
struct Payload {
    range: Range<usize>,
    /// What its target says it is, if its own bytes do not tell.
    otherwise: Option<Encoding>,
}

fn fault(cause: impl std::fmt::Display) -> Error {
    damaged("ELF file", cause)
}

pub fn device_code(bytes: &[u8]) -> Result<DeviceCode> {
    let file = File::parse(bytes).map_err(|cause| fault(cause).with_offset(0))?;
    let mut bundles: Vec<_> = file.sections().filter(|section| target(section).is_some()).collect();
    bundles.sort_by_key(Section::address);
    // The wrapper object that `-fsycl-link` makes has a table for each image. A link joins them.
    let tables: Vec<_> = file.sections().filter(|section| section.name() == Ok(IMAGE_TABLE)).collect();
    let packaged: Vec<_> = file.sections().filter(|section| section.name() == Ok(package::SECTION)).collect();
    if tables.iter().chain(&packaged).map(Section::size).fold(0, u64::saturating_add) > bytes.len() as u64 {
        return Err(fault("its image tables are larger than the file"));
    }
    let is_fat_object = tables.is_empty() && file.kind() == ObjectKind::Relocatable;
    let home = if is_fat_object { Home::Object } else { Home::Linked };
    let mut payloads = match tables.is_empty() {
        true => unlisted(bytes, &bundles, &packaged)?,
        false => listed(&file, &tables, &bundles)?,
    };
    payloads.retain(|payload| !payload.range.is_empty());
    payloads.sort_by_key(|payload| payload.range.start);
    if let Some(pair) = payloads.windows(2).find(|pair| pair[0].range.end > pair[1].range.start) {
        return Err(fault("two device images overlap").with_offset(pair[1].range.start));
    }
    let classify = |Payload { range, otherwise }| {
        let encoding = match &bytes[range.clone()] {
            image if header::is_big_endian(image).is_some() => Encoding::Spirv,
            image if header::is_bitcode(image) => Encoding::Bitcode,
            image if is_compressed(image) => Encoding::Compressed,
            _ if home == Home::Linked => otherwise.unwrap_or(Encoding::AheadOfTime),
            // An object's other bundles hold the host's marker and dependency lists.
            _ => otherwise?,
        };
        Some((encoding, range))
    };
    Ok(DeviceCode { home, pieces: payloads.into_iter().filter_map(classify).collect() })
}

fn is_compressed(image: &[u8]) -> bool {
    COMPRESSED.iter().any(|magic| image.starts_with(magic))
}

/// What a section holds device code for, such as `spir64_fpga-unknown-unknown`.
fn target<'a>(section: &Section<'a, '_>) -> Option<&'a str> {
    let name = section.name().ok()?;
    match name.strip_prefix(BUNDLE) {
        Some(bundle) => Some(bundle.strip_prefix("sycl-").unwrap_or(bundle)),
        None => TARGET_FAMILIES.iter().any(|family| name.starts_with(family)).then_some(name),
    }
}

fn start_of(section: &Section) -> u64 {
    section.file_range().map_or(0, |(start, _)| start)
}

/// The `size` bytes at `offset` in a section.
fn within(section: &Section, offset: u64, size: u64) -> Result<Payload> {
    let start = start_of(section);
    let data = section.data().map_err(fault)?;
    let rest = usize::try_from(offset).ok().and_then(|offset| data.get(offset..));
    // A table gives a compressed image the size that it had before, so only its magic number is sure.
    let size = if rest.is_some_and(is_compressed) { COMPRESSED[0].len() as u64 } else { size };
    if rest.is_none_or(|rest| size > rest.len() as u64) {
        let cause = format!("an image of {size} bytes runs past the end of its section");
        return Err(fault(cause).with_offset(start as usize + data.len()));
    }
    let otherwise = match target(section).and_then(|target| target.split('-').next()) {
        Some(GENERIC_TARGET) => Some(Encoding::Damaged),
        Some(target) if target.starts_with(FPGA_IMAGE_TARGETS) => Some(Encoding::AheadOfTime),
        _ => None,
    };
    Ok(Payload { range: (start + offset) as usize..(start + offset + size) as usize, otherwise })
}

fn unlisted(bytes: &[u8], bundles: &[Section], packaged: &[Section]) -> Result<Vec<Payload>> {
    let whole = |section: &Section| within(section, 0, section.size());
    let mut payloads = bundles.iter().map(whole).collect::<Result<Vec<_>>>()?;
    for section in packaged {
        let packages = package::packages(bytes, whole(section)?.range)?;
        payloads
            .extend(packages.into_iter().map(|package| Payload { range: package.image, otherwise: None }));
    }
    Ok(payloads)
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
                let payload = locate(file, bundles, address, relocation, size);
                payloads.push(payload.map_err(|error| error.with_offset((start_of(table) + at) as usize))?);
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
