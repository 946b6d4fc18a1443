//! The device families, and how their back ends differ.

use std::fmt;

/// The kind of FPGA that a prediction is for.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum DeviceFamily {
    /// Agilex 7.
    #[default]
    Agilex7,
    /// Agilex 5, which is taken to behave as Agilex 7.
    Agilex5,
    /// Agilex 3, which is taken to behave as Agilex 7.
    Agilex3,
    /// Stratix 10.
    Stratix10,
    /// Arria 10.
    Arria10,
    /// Cyclone 10 GX, which is taken to behave as Arria 10.
    Cyclone10Gx,
    /// Cyclone V, which is taken to behave as Arria 10. Its RAM blocks are M10Ks, which count as `m20k`.
    CycloneV,
}

/// How the part numbers of each family start.
const PARTS: [(DeviceFamily, &[&str]); 7] = [
    (DeviceFamily::Agilex7, &["agf", "agi", "agm"]),
    (DeviceFamily::Agilex5, &["a5e", "a5d"]),
    (DeviceFamily::Agilex3, &["a3c"]),
    (DeviceFamily::Stratix10, &["1sg", "1sx", "1st", "1sm", "1sd"]),
    (DeviceFamily::Arria10, &["10ax", "10as", "10at"]),
    (DeviceFamily::Cyclone10Gx, &["10cx"]),
    (DeviceFamily::CycloneV, &["5ce", "5cg", "5cs"]),
];

/// The words by which a board's name, such as `intel_a10gx_pac:pac_a10`, tells its family.
const BOARDS: [(DeviceFamily, &[&str]); 2] = [
    (DeviceFamily::Stratix10, &["s10", "s10gx", "s10sx", "s10mx"]),
    (DeviceFamily::Arria10, &["a10", "a10gx", "a10sx"]),
];

impl DeviceFamily {
    /// Every family.
    pub fn all() -> impl Iterator<Item = Self> {
        PARTS.into_iter().map(|(family, _)| family)
    }

    /// The family of what the compiler's `-Xstarget` takes: a family, a part number, or a board whose
    /// name tells. Letter case and spaces do not count.
    ///
    /// ```
    /// use spirv_annotate::DeviceFamily;
    ///
    /// assert_eq!(DeviceFamily::of_target("Cyclone V"), Some(DeviceFamily::CycloneV));
    /// assert_eq!(DeviceFamily::of_target("10AS066N3F40E2SG"), Some(DeviceFamily::Arria10));
    /// assert_eq!(DeviceFamily::of_target("/opt/boards/ours:first"), None);
    /// ```
    pub fn of_target(target: &str) -> Option<Self> {
        let words = target_words(target);
        let part = || match &words[..] {
            [code] if code.contains(|c: char| c.is_ascii_digit()) && !code.starts_with("agilex") => {
                PARTS.iter().find(|(_, starts)| starts.iter().any(|start| code.starts_with(start)))
            }
            _ => None,
        };
        let board = || BOARDS.iter().find(|(_, known)| words.iter().any(|word| known.contains(&&**word)));
        Self::named(&words.concat()).or_else(|| part().or_else(board).map(|&(family, _)| family))
    }

    pub(super) fn named(name: &str) -> Option<Self> {
        // The compiler called Agilex 7 so while it was the only one.
        if name == "agilex" { Some(Self::Agilex7) } else { Self::all().find(|family| family.name() == name) }
    }

    /// The name that `--family` takes, such as `agilex7`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Agilex7 => "agilex7",
            Self::Agilex5 => "agilex5",
            Self::Agilex3 => "agilex3",
            Self::Stratix10 => "stratix10",
            Self::Arria10 => "arria10",
            Self::Cyclone10Gx => "cyclone10gx",
            Self::CycloneV => "cyclonev",
        }
    }

    /// Whether a DSP block can add and multiply floats.
    pub(crate) fn has_hard_floats(self) -> bool {
        self != Self::CycloneV
    }

    /// Whether it has registers in its routing, and so is pipelined for twice the clock.
    pub(crate) fn is_hyperflex(self) -> bool {
        matches!(self, Self::Stratix10 | Self::Agilex7 | Self::Agilex5 | Self::Agilex3)
    }
}

/// The words of a target in lower case, without the folders before a board.
pub(super) fn target_words(target: &str) -> Vec<String> {
    let last = target.rsplit('/').next().unwrap_or_default();
    let words = last.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    words.map(str::to_ascii_lowercase).collect()
}

impl fmt::Display for DeviceFamily {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
