//! What each loop carries from one iteration to a later one, and at what distance.
//!
//! The graph shows the source as written, so [`flow`] first does what any optimiser would. [`body`] then gives
//! the operations of one loop, with an edge wherever one has to wait for another. A cycle of such edges is a
//! recurrence. Nothing here knows how long an operation takes.
//!
//! | Files | Job |
//! |---|---|
//! | `touch`, `arms` | What each access reaches, and what may alias; which code excludes which |
//! | `values`, `registers`, `forwarding`, `flow` | Arrays in registers become values, and needless accesses go |
//! | `footprint`, `conflicts` | Whether two accesses can meet, and how many iterations apart; which pairs to ask |
//! | `body` | The dependence graph of one loop |

mod arms;
pub mod body;
mod conflicts;
pub mod false_ivdep;
pub mod flow;
mod footprint;
mod forwarding;
mod registers;
pub mod touch;
pub mod values;
