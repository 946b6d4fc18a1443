//! How long operations take in each family, at the clock that the back end aims for unasked.
//! `docs/timing.md` says where each figure is from.

use super::family::DeviceFamily;
use std::ops::RangeInclusive;

/// In whole cycles, unless a field says otherwise.
pub struct Latencies {
    /// The clock that they hold at.
    pub megahertz: u64,
    /// Of integers of up to 32 bits.
    pub multiply: u64,
    pub single: FloatLatencies,
    pub double: FloatLatencies,
    /// Whether its DSP blocks can add a `float` to a sum in each cycle.
    pub has_accumulator: bool,
    /// With a usual board, and up to three load-store units.
    pub off_chip: AccessLatency,
    /// What each further unit adds to a load and to a store.
    pub per_unit: u64,
    /// From no board at all to the slowest that was seen.
    pub off_chip_range: RangeInclusive<AccessLatency>,
    /// The iterations that a loop at an interval of 1 speculates unasked.
    pub speculated: u64,
    /// How many cycles' worth of logic the back end fits into one by lowering the clock.
    pub stretch: u64,
    /// The logic that fits into one cycle of a fixed clock, in hundredths of a cycle.
    pub unstretched: u64,
    pub slow_counter: Option<SlowCounter>,
}

/// From this clock on, the addition and the choice that count a loop's run-time trips take several cycles.
#[derive(Clone, Copy)]
pub struct SlowCounter {
    pub megahertz: u64,
    pub cycles: u64,
}

pub struct FloatLatencies {
    pub add: u64,
    pub multiply: u64,
    /// From or to an integer.
    pub convert: u64,
    pub divide: u64,
    /// A logarithm, a sine or the like.
    pub function: u64,
}

#[derive(Debug, Clone, Copy)]
pub struct AccessLatency {
    pub load: u64,
    pub store: u64,
}

pub const STALL_FREE: AccessLatency = AccessLatency { load: 4, store: 1 };

/// A memory's only load loses its registers if it is on a recurrence through that memory.
pub const CUT_SHORT: AccessLatency = AccessLatency { load: 1, store: 1 };

pub const ARBITRATED: AccessLatency = AccessLatency { load: 8, store: 7 };

/// The load-store units over which the latency off the chip is taken to grow. With more, it rose in some reports and
/// fell in others.
const UNITS: RangeInclusive<u64> = 3..=6;

const ARRIA_10: Latencies = Latencies {
    megahertz: 240,
    multiply: 3,
    single: FloatLatencies { add: 3, multiply: 3, convert: 3, divide: 14, function: 20 },
    double: FloatLatencies { add: 10, multiply: 7, convert: 4, divide: 36, function: 50 },
    has_accumulator: true,
    off_chip: AccessLatency { load: 223, store: 56 },
    per_unit: 16,
    off_chip_range: AccessLatency { load: 32, store: 26 }..=AccessLatency { load: 320, store: 154 },
    speculated: 1,
    stretch: 5,
    unstretched: 200,
    slow_counter: Some(SlowCounter { megahertz: 360, cycles: 2 }),
};

const AGILEX: Latencies = Latencies {
    megahertz: 480,
    multiply: 5,
    single: FloatLatencies { add: 3, multiply: 6, convert: 5, divide: 18, function: 33 },
    double: FloatLatencies { add: 12, multiply: 12, convert: 7, divide: 60, function: 85 },
    has_accumulator: true,
    off_chip: AccessLatency { load: 80, store: 13 },
    per_unit: 0,
    off_chip_range: AccessLatency { load: 50, store: 11 }..=AccessLatency { load: 700, store: 160 },
    speculated: 5,
    stretch: 7,
    unstretched: 200,
    slow_counter: None,
};

const STRATIX_10: Latencies = Latencies {
    single: FloatLatencies { multiply: 4, ..AGILEX.single },
    off_chip: AccessLatency { load: 205, store: 120 },
    speculated: 4,
    slow_counter: Some(SlowCounter { megahertz: 480, cycles: 3 }),
    ..AGILEX
};

/// Its DSP blocks know no floats, so it adds them in logic. That is about half as fast as Arria 10's.
const CYCLONE_V: Latencies = Latencies {
    single: FloatLatencies { add: 7, multiply: 5, ..ARRIA_10.single },
    has_accumulator: false,
    unstretched: 60,
    ..ARRIA_10
};

impl Latencies {
    pub fn of(family: DeviceFamily) -> &'static Self {
        match family {
            DeviceFamily::Agilex7 | DeviceFamily::Agilex5 | DeviceFamily::Agilex3 => &AGILEX,
            DeviceFamily::Stratix10 => &STRATIX_10,
            DeviceFamily::Arria10 | DeviceFamily::Cyclone10Gx => &ARRIA_10,
            DeviceFamily::CycloneV => &CYCLONE_V,
        }
    }

    /// Off the chip, in a kernel with so many load-store units.
    pub fn off_chip_with(&self, units: u64) -> AccessLatency {
        let more = self.per_unit * (units.clamp(*UNITS.start(), *UNITS.end()) - UNITS.start());
        AccessLatency { load: self.off_chip.load + more, store: self.off_chip.store + more }
    }
}
