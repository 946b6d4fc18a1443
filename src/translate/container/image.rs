//! A piece of device code in a file, and what surrounds it.

use crate::error::{Error, Result, error};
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
    /// Its bytes in the file, if it cannot be read because it is still LLVM bitcode.
    pub bitcode: Option<Range<usize>>,
}

/// What a stretch of device code turned out to be.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Encoding {
    Spirv,
    Bitcode,
    Compressed,
    /// Machine code or an FPGA image.
    AheadOfTime,
    /// Its target takes only SPIR-V, and it is something else.
    Damaged,
}

impl Image {
    /// `None` for code that was compiled ahead of time, which may lie beside a module.
    pub fn new(source: &str, home: Home, encoding: Encoding, range: Range<usize>) -> Option<Self> {
        let bitcode = (encoding == Encoding::Bitcode).then(|| range.clone());
        let start = range.start;
        let range = match encoding {
            Encoding::AheadOfTime => return None,
            Encoding::Spirv => Ok(range),
            Encoding::Bitcode => Err(error!(
                NotSpirv,
                "its device code is LLVM bitcode, not SPIR-V; to read it, put icpx on the PATH or name it \
                 with `--icpx`; to edit it, run the link under `spirv-annotate build --rules`, or compile \
                 with `-fsycl-device-obj=spirv`"
            )),
            Encoding::Compressed => Err(error!(
                NotSpirv,
                "the device image is compressed; link without `--offload-compress`, or run the link under \
                 `spirv-annotate build --keep DIR` and read DIR"
            )),
            Encoding::Damaged => {
                Err(error!(Malformed, "the device image is damaged: it lacks the SPIR-V magic number"))
            }
        };
        let range = range.map_err(|error| error.with_offset(start));
        Some(Self { source: source.to_owned(), home, range, bitcode })
    }
}

pub fn damaged(what: &str, fault: impl std::fmt::Display) -> Error {
    error!(Malformed, "the {what} is cut short or damaged: {fault}")
}
