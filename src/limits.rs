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
