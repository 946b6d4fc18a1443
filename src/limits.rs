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
    /// Banks of one memory that get a heat map.
    pub const MAPPED_BANKS: u64 = 1024;

    /// Places that one pointer is followed to.
    pub const AIMS: usize = 64;

    /// Fields of one variable whose contents are told apart.
    pub const CELLS: usize = 64;

    /// Calls deep that a function is traced anew for each caller.
    pub const CONTEXT_DEPTH: usize = 32;

    /// Words of code that a kernel may trace anew, beyond four times its own size.
    pub const CONTEXT_WORDS: usize = 1 << 17;

    /// Passes over a kernel after which a value that still grows loses its bounds.
    pub const EXACT_PASSES: u32 = 4;

    /// Passes after which nothing that travels through memory, calls or loops is trusted.
    pub const PASSES: u32 = 24;
}
