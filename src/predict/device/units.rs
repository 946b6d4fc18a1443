//! What each load-store unit takes.

use super::family::DeviceFamily::{self, *};
use super::resources::Resources;
use crate::translate::ram::blocks::BlockKind;

/// The bytes that one unit moves in a cycle, at most.
pub const WORD_BYTES: u64 = 64;

/// The size of a cache that no control asks for.
pub const DEFAULT_CACHE_BYTES: u64 = 64 << 10;

/// The blocks for the tags of a cache, and for the requests that wait for it.
const CACHE_CONTROL: u64 = 1;

/// That of a kernel. Each has a back end of its own, and that for OpenCL is the older.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Language {
    Sycl,
    OpenCl,
}

/// What a kernel is built for, and by which back end.
#[derive(Debug, Clone, Copy)]
pub struct Platform {
    pub family: DeviceFamily,
    pub language: Language,
    /// Whether pointers have a `buffer_location`, as they need on a board with HBM.
    pub names_memories: bool,
}

impl Platform {
    /// Only that edition builds OpenCL for Cyclone V, and its back end is older than the Pro edition's.
    pub fn is_standard_edition(self) -> bool {
        self.family == CycloneV && self.language == Language::OpenCl
    }
}

/// The way in which a unit reaches memory off the chip.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Unit {
    /// It passes each request on as it comes.
    PipelinedLoad,
    PipelinedStore,
    /// It gathers requests into bursts.
    BurstLoad,
    BurstStore,
    /// A burst-coalesced one whose bytes a store may change.
    DependentLoad,
    /// A burst-coalesced one that tells when its bytes have arrived, since a load waits for them.
    AcknowledgedStore,
    /// It reads ahead, so that the pipeline does not wait for it.
    PrefetchingLoad,
    /// A burst-coalesced one, with a cache of this many bytes.
    CachedLoad(u64),
    /// A cached one whose bytes may lie in two words. Each of those has a cache.
    NonAlignedCachedLoad,
}

/// The units that gather bursts on one platform. Where releases differ, the latest counts.
struct Bursts {
    load: Resources,
    /// A load with few requests under way, since it has a cache or waits for stores. The cache is not counted.
    short_load: Resources,
    store: Resources,
}

impl Bursts {
    fn of(platform: Platform) -> Self {
        let (m20ks, mlabs) = (Resources::m20ks, Resources::mlabs);
        let bursts =
            |load, short_load, store| Self { load: m20ks(load), short_load: m20ks(short_load), store };
        match platform.family {
            Arria10 | Cyclone10Gx => bursts(15, 15, mlabs(31)),
            CycloneV if platform.is_standard_edition() => bursts(13, 13, m20ks(16)),
            // Its blocks are half the size.
            CycloneV => bursts(30, 30, mlabs(31)),
            // The words of HBM are half as wide.
            Stratix10 if platform.names_memories => bursts(9, 15, m20ks(10)),
            Stratix10 => bursts(29, 15, m20ks(17)),
            Agilex7 | Agilex5 | Agilex3 => bursts(4, 4, mlabs(7)),
        }
    }
}

impl Unit {
    pub fn cost(self, platform: Platform, block: BlockKind) -> Resources {
        let Bursts { load, short_load, store } = Bursts::of(platform);
        let word_bits = 8 * WORD_BYTES;
        let cache = |bytes: u64| {
            Resources::m20ks(block.count(word_bits, bytes.div_ceil(WORD_BYTES)).saturating_add(CACHE_CONTROL))
        };
        match self {
            Self::PipelinedLoad | Self::PipelinedStore => Resources::mlabs(4),
            Self::BurstLoad => load,
            Self::BurstStore => store,
            Self::DependentLoad => Resources::m20ks(short_load.m20k.min(load.m20k)),
            Self::AcknowledgedStore => store.plus(Resources::m20ks(1)),
            // It is one FIFO of words, without the others in which a burst's requests wait.
            Self::PrefetchingLoad => Resources::m20ks(block.count(word_bits, 512).min(load.m20k)),
            Self::CachedLoad(_) if platform.is_standard_edition() => Resources::m20ks(43),
            Self::CachedLoad(bytes) => short_load.plus(cache(bytes)),
            Self::NonAlignedCachedLoad => short_load.plus(cache(DEFAULT_CACHE_BYTES).times(2)),
        }
    }

    /// Whether it answers only after the hundreds of cycles that memory takes.
    pub fn is_slow(self) -> bool {
        matches!(
            self,
            Self::BurstLoad
                | Self::DependentLoad
                | Self::CachedLoad(_)
                | Self::NonAlignedCachedLoad
                | Self::AcknowledgedStore
        )
    }
}
