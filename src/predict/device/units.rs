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

/// The way in which a unit reaches memory off the chip.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Unit {
    /// It passes each request on as it comes.
    PipelinedLoad,
    PipelinedStore,
    /// It gathers requests into bursts.
    BurstLoad,
    BurstStore,
    /// A burst-coalesced one that tells when its bytes have arrived, since a load waits for them.
    AcknowledgedStore,
    /// It reads ahead, so that the pipeline does not wait for it.
    PrefetchingLoad,
    /// A burst-coalesced one, with a cache of this many bytes.
    CachedLoad(u64),
    /// A cached one whose bytes may lie in two words. Each of those has a cache.
    NonAlignedCachedLoad,
}

/// The units that gather bursts in one family. Where releases differ, the latest counts.
struct Bursts {
    load: Resources,
    store: Resources,
    /// A load with a cache, without the blocks of that.
    behind_cache: Resources,
}

fn bursts(family: DeviceFamily, language: Language) -> Bursts {
    let (m20ks, mlabs) = (Resources::m20ks, Resources::mlabs);
    match (family, language) {
        (Arria10 | Cyclone10Gx, _) => Bursts { load: m20ks(15), store: mlabs(31), behind_cache: m20ks(15) },
        // Its blocks are half the size.
        (CycloneV, _) => Bursts { load: m20ks(30), store: mlabs(31), behind_cache: m20ks(30) },
        (Stratix10, Language::OpenCl) => {
            Bursts { load: m20ks(29), store: m20ks(17), behind_cache: m20ks(15) }
        }
        (Stratix10, Language::Sycl) => Bursts { load: m20ks(9), store: m20ks(10), behind_cache: m20ks(15) },
        (Agilex7 | Agilex5 | Agilex3, _) => {
            Bursts { load: m20ks(4), store: mlabs(7), behind_cache: m20ks(4) }
        }
    }
}

impl Unit {
    pub fn cost(self, family: DeviceFamily, language: Language, block: BlockKind) -> Resources {
        let (Bursts { load, store, behind_cache }, word_bits) = (bursts(family, language), 8 * WORD_BYTES);
        let cache = |bytes: u64| {
            Resources::m20ks(block.count(word_bits, bytes.div_ceil(WORD_BYTES)).saturating_add(CACHE_CONTROL))
        };
        match self {
            Self::PipelinedLoad | Self::PipelinedStore => Resources::mlabs(4),
            Self::BurstLoad => load,
            Self::BurstStore => store,
            Self::AcknowledgedStore => store.plus(Resources::m20ks(1)),
            // It is one FIFO of words, without the others in which a burst's requests wait.
            Self::PrefetchingLoad => Resources::m20ks(block.count(word_bits, 512).min(load.m20k)),
            Self::CachedLoad(bytes) => behind_cache.plus(cache(bytes)),
            Self::NonAlignedCachedLoad => behind_cache.plus(cache(DEFAULT_CACHE_BYTES).times(2)),
        }
    }

    /// Whether it answers only after the hundreds of cycles that memory takes.
    pub fn is_slow(self) -> bool {
        matches!(
            self,
            Self::BurstLoad | Self::CachedLoad(_) | Self::NonAlignedCachedLoad | Self::AcknowledgedStore
        )
    }
}
