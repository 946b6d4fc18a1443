//! `check`: what the compiler would refuse, and what it lets through but probably should not.

mod baseline;
mod catalog;
mod combinations;
pub mod costs;
mod critical_path;
pub mod finding;
mod fit;
mod merge;
mod placement;
pub mod room;
pub mod rule;
mod run;
pub mod speed;
pub mod storage;
mod subject;
mod texts;
mod values;

pub use baseline::Baseline;
pub use catalog::RULES;
pub use finding::{Finding, Findings};
pub use rule::Severity;
pub use run::findings;
pub use subject::Subject;
pub use texts::nearest_key;
