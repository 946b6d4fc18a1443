//! The parts, and what each has room for.

use super::family::DeviceFamily::{self, *};
use super::family::target_words;
use crate::error::{Result, error};
use crate::escape::printable;
use std::fmt;

/// An FPGA of one size, in any package and speed grade.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Part {
    name: &'static str,
    family: DeviceFamily,
    /// How its ordering codes and the names of its boards start. A `?` is any character.
    codes: &'static [&'static str],
    alms: u64,
    m20k: u64,
    dsp: u64,
}

const fn part(
    name: &'static str,
    family: DeviceFamily,
    [alms, m20k, dsp]: [u64; 3],
    codes: &'static [&'static str],
) -> Part {
    Part { name, family, codes, alms, m20k, dsp }
}

/// The first of each family stands for it. `docs/cost.md` says where the figures are from.
#[rustfmt::skip]
const PARTS: [Part; 12] = [
    //                            ALMs        M20K    DSP
    part("AGF014",  Agilex7,     [487_200,    7_110,  4_510],  &["agf?014"]),
    part("AGF027",  Agilex7,     [912_800,    13_272, 8_528],  &["agf?027", "agi027", "agi?027"]),
    part("AGM039",  Agilex7,     [1_305_600,  18_960, 12_300], &["agm?039"]),
    part("A5E065",  Agilex5,     [222_400,    1_611,  846],    &["a5e?065"]),
    part("A3C135",  Agilex3,     [45_800,     353,    184],    &["a3c?135"]),
    part("1SX280",  Stratix10,   [933_120,    11_721, 5_760],  &["1s?280", "intels10sxpac", "dcpbsppacs10", "pacs10"]),
    part("1SM21B",  Stratix10,   [702_720,    6_847,  3_960],  &["1sm21", "bitts10mx"]),
    part("10AX115", Arria10,     [427_200,    2_713,  1_518],  &["10a?115", "intela10gxpac", "dcpbsppaca10", "paca10", "a10ref"]),
    part("10AS066", Arria10,     [251_680,    2_131,  1_687],  &["10a?066"]),
    part("10CX220", Cyclone10Gx, [80_330,     587,    192],    &[]),
    part("5CGXFC7", CycloneV,    [54_786,     514,    112],    &[]),
    part("5CSEBA6", CycloneV,    [41_910,     553,    112],    &["5cse?a6", "5csxfc6"]),
];

impl Part {
    /// Every part whose figures are known.
    pub fn all() -> impl Iterator<Item = Self> {
        PARTS.into_iter()
    }

    /// The part that an ordering code or a board names, or else the one that stands for a family.
    /// Letter case and spaces do not count.
    ///
    /// ```
    /// use spirv_annotate::{DeviceFamily, Part};
    ///
    /// let part = Part::find("10AS066N3F40E2SG")?;
    /// assert_eq!((part.name(), part.family(), part.m20k()), ("10AS066", DeviceFamily::Arria10, 2131));
    /// assert_eq!(Part::find("Agilex 7")?.name(), "AGF014");
    /// # Ok::<(), spirv_annotate::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If its figures are not known. No other part of its family stands in for it.
    pub fn find(target: &str) -> Result<Self> {
        let code = target_words(target).concat();
        let of_family = DeviceFamily::named(&code).map(Self::default_of);
        of_family.or_else(|| Self::all().find(|part| part.has_code(&code))).ok_or_else(|| {
            let family = DeviceFamily::of_target(target);
            let known = Self::all().filter(|part| family.is_none_or(|family| part.family == family));
            let known = known.map(Self::name).collect::<Vec<_>>().join(", ");
            let target = printable(target);
            match family {
                Some(family) => {
                    error!(
                        NoMatch,
                        "the size of `{target}` is not known; the known parts of {family} are {known}"
                    )
                }
                None => error!(NoMatch, "`{target}` is no family, and no known part: {known}"),
            }
        })
    }

    /// The part that stands for a family.
    pub fn default_of(family: DeviceFamily) -> Self {
        Self::all().find(|part| part.family == family).expect("each family has a part")
    }

    fn has_code(self, code: &str) -> bool {
        let fits = |(wanted, given): (u8, u8)| wanted == b'?' || wanted.eq_ignore_ascii_case(&given);
        let starts = |start: &&str| start.len() <= code.len() && start.bytes().zip(code.bytes()).all(fits);
        self.codes.iter().chain([&self.name]).any(starts)
    }

    /// Its short name, such as `10AX115`.
    pub fn name(self) -> &'static str {
        self.name
    }

    /// Its family.
    pub fn family(self) -> DeviceFamily {
        self.family
    }

    /// Its adaptive logic modules.
    pub fn alms(self) -> u64 {
        self.alms
    }

    /// Its RAM blocks, which in a Cyclone V are M10Ks.
    pub fn m20k(self) -> u64 {
        self.m20k
    }

    /// Its MLABs, as the back end's report counts them: each LAB of ten ALMs, and in an Agilex every other.
    pub fn mlab(self) -> u64 {
        self.alms / if matches!(self.family, Agilex7 | Agilex5 | Agilex3) { 20 } else { 10 }
    }

    /// Its DSP blocks.
    pub fn dsp(self) -> u64 {
        self.dsp
    }

    /// Its flip-flops.
    pub fn register_bits(self) -> u64 {
        4 * self.alms
    }
}

impl fmt::Display for Part {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name)
    }
}
