//! Every limit on input. `docs/limits.md` gives the reasons.

/// Bytes in one module, so that offsets fit 32 bits.
pub const MODULE_BYTES: u64 = u32::MAX as u64;

/// Words in one instruction: the most that its 16-bit count can say.
pub const INSTRUCTION_WORDS: usize = 0xffff;

/// Bytes of decorations that groups may expand to, beyond the size of the module itself.
pub const GROUP_EXPANSION_BYTES: usize = 16 << 20;

/// Steps followed through casts, access chains or nested types before the answer is "unknown".
pub const TRACE_STEPS: usize = 256;

/// Bytes shown of the name of a variable, member, type or file.
pub const NAME_BYTES: usize = 4096;

/// A symbol stays mangled if demangling would grow it more than this many times.
pub const DEMANGLED_GROWTH: usize = 128;

/// A symbol stays mangled if it nests deeper than this.
pub const DEMANGLE_DEPTH: u32 = 160;

/// A symbol that nests deeper than this is demangled under a deadline.
pub const DEMANGLE_SHALLOW_DEPTH: u32 = 32;

/// A symbol stays mangled if it takes longer than this. Real ones take under a millisecond.
pub const DEMANGLE_DEADLINE: std::time::Duration = std::time::Duration::from_secs(2);

/// How many times its own size a listing's `also` lines may expand to, beyond the limit for groups.
pub const LISTING_GROWTH: usize = 256;

/// Where the report trades detail for time. `docs/report.md` says what happens past each limit.
pub mod report {
    /// Banks of one memory that are mapped one by one. More are mapped in groups.
    pub const MAPPED_BANKS: u64 = 1024;

    /// Boxes in the diagram of a page. The time to lay one out grows faster than its size.
    #[cfg(feature = "html")]
    pub const DIAGRAM_BOXES: usize = 100;

    /// Arrows in it.
    #[cfg(feature = "html")]
    pub const DIAGRAM_ARROWS: usize = 150;

    /// Places that one pointer is followed to.
    pub const TARGETS: usize = 64;

    /// Fields or elements of one variable whose contents are told apart.
    pub const CELLS: usize = 512;

    /// Copies that unrolling may make of one loop's body.
    pub const UNROLLED_COPIES: u32 = 1 << 16;

    /// Steps that unrolling one loop may take, those of inner loops and calls included.
    pub const UNROLL_STEPS: u64 = 1 << 23;

    /// Steps for one kernel, beyond one for each byte of the module.
    pub const KERNEL_STEPS: u64 = 1 << 25;

    /// Run-time values, and accesses, that one kernel may have.
    pub const VALUES: usize = 1 << 21;

    /// SIMD lanes that are told apart. The compiler allows 16.
    pub const SIMD_LANES: u32 = 64;

    /// Passes over a loop after which what still changes is given up.
    pub const LOOP_PASSES: u32 = 8;

    /// Iterations of a loop that are stepped through, to count the trips of one such as `i *= 2`.
    pub const STEPPED_TRIPS: u64 = 1 << 12;

    /// Loops of a nest whose counters one trip count may depend on.
    pub const COUNTED_NEST: usize = 8;

    /// Steps for counting the trips of one loop.
    pub const COUNTING_STEPS: u64 = 1 << 18;

    /// The same for all the loops of a kernel. After that, only the simple ones are counted.
    pub const KERNEL_COUNTING_STEPS: u64 = 1 << 22;

    /// Operations deep that an address is related to others.
    pub const EXPRESSION_DEPTH: u32 = 128;

    /// Accesses that are searched for one that stands in the way of sharing or fusing two others.
    pub const ALIAS_SEARCH: usize = 1024;
}
