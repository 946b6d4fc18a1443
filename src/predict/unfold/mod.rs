//! Builds a kernel's graph, by running the kernel on symbols instead of numbers.
//!
//! This is abstract interpretation (Cousot and Cousot, POPL 1977). Constants are computed, so unrolled
//! loops and template unrollers unfold as they do in the back end. Both arms of any other branch are
//! run and then joined, and a rolled loop is run once, for any iteration. Whatever an instruction
//! does that is not modelled makes all that it touches unknown.
//!
//! | Files | Own |
//! |---|---|
//! | `program`, `types`, `decorations`, `decode/`, `code` | The module's functions, in the form in which they are run |
//! | `symbols/` | Integers that are known only at run time |
//! | `values/` | All values: what is known of each, and the node that computes it |
//! | `state`, `stack` | What the locals hold; the running functions |
//! | `branches` | The arms of branches, and the paths through them |
//! | `builder`, `trips` | The graph so far; how often its loops run |
//! | `machine/` | The run itself, which drives those parts |

mod branches;
mod builder;
mod code;
mod decode;
mod decorations;
mod machine;
mod program;
mod stack;
mod state;
mod symbols;
mod trips;
mod types;
mod values;

pub use program::{Factors, Functions, Memories, Program};
