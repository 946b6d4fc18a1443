//! Every attribute, once. Reading, printing, parsing and writing all work from this table.

use spirv::{Capability, Decoration};

pub const USER_SEMANTIC: u32 = Decoration::UserSemantic as u32;

/// The kind of memory that any other memory attribute implies.
pub const DEFAULT_MEMORY: &[u8] = b"DEFAULT";

/// Attributes that share an annotation string, a capability and an extension.
/// A target's strings are lowered in this order.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Family {
    BufferLocation,
    Memory,
    LoadStore,
    Latency,
}

impl Family {
    pub const ALL: [Self; 4] = [Self::BufferLocation, Self::Memory, Self::LoadStore, Self::Latency];

    /// The capability, and the extension's name after `SPV_INTEL_` or `SPV_ALTERA_`.
    pub fn needs(self) -> (Capability, &'static str) {
        match self {
            Self::BufferLocation => (Capability::FPGABufferLocationALTERA, "fpga_buffer_location"),
            Self::Memory => (Capability::FPGAMemoryAttributesALTERA, "fpga_memory_attributes"),
            Self::LoadStore => (Capability::FPGAMemoryAccessesALTERA, "fpga_memory_accesses"),
            Self::Latency => (Capability::FPGALatencyControlALTERA, "fpga_latency_control"),
        }
    }

    /// The latency extension's numbers are signed; all others are unsigned.
    pub fn is_signed(self) -> bool {
        self == Self::Latency
    }

    /// Whether the strings form holds it as text. Buffer location is a decoration in both forms.
    pub fn follows_form(self) -> bool {
        self != Self::BufferLocation
    }
}

/// What follows the key in a string, and so the operands of the decoration.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Value {
    /// No operand; the string always shows this.
    Fixed(&'static str),
    /// Exactly this many numbers.
    Numbers(usize),
    /// One number or more.
    List,
    Text,
    /// Two strings, shown with a colon between them.
    TextPair,
}

#[derive(Debug)]
pub struct Row {
    pub key: Key,
    /// The key in strings; empty if only `params` shows the decoration.
    pub name: &'static str,
    /// The C++ attribute, without `intel::`; empty if there is none.
    pub cpp: &'static str,
    /// `None` if the native form keeps it as text.
    pub decoration: Option<Decoration>,
    pub value: Value,
    pub family: Family,
    /// What the decoration adds to `{params:N}`.
    pub bit: u32,
    /// Where `llvm-spirv -r` prints it.
    pub translator_rank: u8,
}

macro_rules! attributes {
    (@decoration -) => { None };
    (@decoration $name:ident) => { Some(Decoration::$name) };
    ($($key:ident $name:literal $cpp:literal $decoration:tt $value:ident $(($detail:expr))? $family:ident $bit:literal $rank:literal;)+) => {
        /// Ordered as the front end prints them.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Key { $($key),+ }

        pub const TABLE: &[Row] = &[$(Row {
            key: Key::$key,
            name: $name,
            cpp: $cpp,
            decoration: attributes!(@decoration $decoration),
            value: Value::$value $(($detail))?,
            family: Family::$family,
            bit: $bit,
            translator_rank: $rank,
        }),+];
    };
}

attributes! {
    // key            name                       C++                 decoration                      value       family        bit rank
    Register          "register"                 "fpga_register"     RegisterALTERA                  Fixed("1")  Memory         0   0;
    Memory            "memory"                   "fpga_memory"       MemoryALTERA                    Text        Memory         0   1;
    Sizeinfo          "sizeinfo"                 ""                  -                               List        Memory         0   1;
    Singlepump        "pump"                     "singlepump"        SinglepumpALTERA                Fixed("1")  Memory         0   5;
    Doublepump        "pump"                     "doublepump"        DoublepumpALTERA                Fixed("2")  Memory         0   6;
    Bankwidth         "bankwidth"                "bankwidth"         BankwidthALTERA                 Numbers(1)  Memory         0   2;
    PrivateCopies     "private_copies"           "private_copies"    MaxPrivateCopiesALTERA          Numbers(1)  Memory         0   4;
    Numbanks          "numbanks"                 "numbanks"          NumbanksALTERA                  Numbers(1)  Memory         0   3;
    BankBits          "bank_bits"                "bank_bits"         BankBitsALTERA                  List        Memory         0  10;
    MaxReplicates     "max_replicates"           "max_replicates"    MaxReplicatesALTERA             Numbers(1)  Memory         0   7;
    Merge             "merge"                    "merge"             MergeALTERA                     TextPair    Memory         0   9;
    SimpleDualPort    "simple_dual_port"         "simple_dual_port"  SimpleDualPortALTERA            Fixed("1")  Memory         0   8;
    ForcePow2Depth    "force_pow2_depth"         "force_pow2_depth"  ForcePow2DepthALTERA            Numbers(1)  Memory         0  11;
    StrideSize        "stride_size"              ""                  StridesizeALTERA                Numbers(1)  Memory         0  12;
    WordSize          "word_size"                ""                  WordsizeALTERA                  Numbers(1)  Memory         0  13;
    TrueDualPort      "true_dual_port"           ""                  TrueDualPortALTERA              Fixed("")   Memory         0  14;
    BufferLocation    "sycl-buffer-location"     ""                  BufferLocationALTERA            Numbers(1)  BufferLocation 0  15;
    LatencyAnchor     "sycl-latency-anchor-id"   ""                  LatencyControlLabelALTERA       Numbers(1)  Latency        0  16;
    LatencyConstraint "sycl-latency-constraint"  ""                  LatencyControlConstraintALTERA  Numbers(3)  Latency        0  17;
    Params            "params"                   ""                  -                               Numbers(1)  LoadStore      0  18;
    BurstCoalesce     ""                         ""                  BurstCoalesceALTERA             Fixed("")   LoadStore      1  18;
    DontCoalesce      ""                         ""                  DontStaticallyCoalesceALTERA    Fixed("")   LoadStore      4  18;
    CacheSize         "cache-size"               ""                  CacheSizeALTERA                 Numbers(1)  LoadStore      2  18;
    Prefetch          ""                         ""                  PrefetchALTERA                  Numbers(1)  LoadStore      8  18;
    AnchorId          "anchor-id"                ""                  -                               Numbers(1)  LoadStore      0  18;
    TargetAnchor      "target-anchor"            ""                  -                               Numbers(1)  LoadStore      0  18;
    AnchorType        "type"                     ""                  -                               Numbers(1)  LoadStore      0  18;
    Cycle             "cycle"                    ""                  -                               Numbers(1)  LoadStore      0  18;
}

impl Key {
    pub fn row(self) -> &'static Row {
        &TABLE[self as usize]
    }

    pub fn name(self) -> &'static str {
        self.row().name
    }

    pub fn family(self) -> Family {
        self.row().family
    }

    pub fn number(self) -> Option<u32> {
        self.row().decoration.map(|decoration| decoration as u32)
    }

    pub fn numbered(number: u32) -> Option<Self> {
        const LOWEST: u32 = Decoration::RegisterALTERA as u32;
        const BY_NUMBER: [Option<Key>; 512] = {
            let mut keys = [None; 512];
            let mut row = 0;
            while row < TABLE.len() {
                if let Some(decoration) = TABLE[row].decoration {
                    keys[(decoration as u32 - LOWEST) as usize] = Some(TABLE[row].key);
                }
                row += 1;
            }
            keys
        };
        *BY_NUMBER.get(number.wrapping_sub(LOWEST) as usize)?
    }

    /// The rows with this name: one, or both pumps.
    pub fn named(name: &[u8]) -> impl Iterator<Item = Self> + Clone {
        TABLE.iter().filter(move |row| row.name.as_bytes() == name && !name.is_empty()).map(|row| row.key)
    }

    pub fn in_cpp(name: &[u8]) -> Option<Self> {
        TABLE.iter().find(|row| row.cpp.as_bytes() == name && !name.is_empty()).map(|row| row.key)
    }

    /// Whether a target can have only one of the two: they are equal, or both are pumps.
    pub fn replaces(self, other: Self) -> bool {
        self == other || (self.name() == other.name() && !self.name().is_empty())
    }
}

pub fn is_annotation(decoration: u32) -> bool {
    decoration == USER_SEMANTIC || Key::numbered(decoration).is_some()
}
