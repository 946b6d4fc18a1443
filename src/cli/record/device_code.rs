//! The device code of a linked file, as far as its sections tell.

use super::Fingerprint;
use object::read::archive::ArchiveFile;
use object::{Object, ObjectSection, ReadCache, ReadRef};
use std::fs::File;
use std::path::Path;

/// The sections that only a link makes: its table of images, and an FPGA image for a later link.
const LINKED_SECTIONS: [&str; 2] = [".tgtimg", "__CLANG_OFFLOAD_BUNDLE__sycl-fpga_aoc"];
const CODE_SECTIONS: &str = "__CLANG_OFFLOAD_BUNDLE__";

/// Whether it holds device code that has been through a link.
pub fn is_linked(path: &Path) -> bool {
    let mut is_linked = false;
    each_section(path, |name, _| is_linked |= LINKED_SECTIONS.iter().any(|start| name.starts_with(start)));
    is_linked
}

/// The same for a program and its copies, even if they are stripped or installed. Empty if it has none.
pub fn fingerprints(path: &Path) -> Vec<Fingerprint> {
    let mut sections = Vec::new();
    each_section(path, |name, contents| {
        if name.starts_with(CODE_SECTIONS) {
            sections.extend(contents());
        }
    });
    sections
}

/// Reads only the headers of an ELF file, or of an archive's members, until `visit` asks for contents.
fn each_section(path: &Path, mut visit: impl FnMut(&str, &dyn Fn() -> Option<Fingerprint>)) {
    let Some(file) = path.is_file().then(|| File::open(path).ok()).flatten() else { return };
    let file = &ReadCache::new(file);
    let parts = match ArchiveFile::parse(file) {
        Ok(archive) => archive.members().map_while(Result::ok).map(|member| member.file_range()).collect(),
        Err(_) => vec![(0, file.len().unwrap_or(0))],
    };
    for part in
        parts.into_iter().filter_map(|(start, size)| object::File::parse(file.range(start, size)).ok())
    {
        for section in part.sections() {
            visit(section.name().unwrap_or_default(), &|| section.data().ok().map(Fingerprint::of));
        }
    }
}
