//! The memory system that serves a memory.

use crate::predict::banking::system::{BankRun, MemoryKind, Verdict};
use crate::translate::ram::geometry::{Field, PortMode};
use crate::translate::source::Location;
use serde::{Deserialize, Serialize};

/// That of a memory's worst instance.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct System {
    pub kind: MemoryKind,
    pub verdict: Verdict,
    pub reason: String,
    /// The most loads in one cycle, before fusing.
    pub reads: Option<u64>,
    pub writes: Option<u64>,
    pub banks: Option<u64>,
    pub bank_width: Option<u64>,
    pub replicates: Option<u64>,
    #[serde(default)]
    pub private_copies: Option<u64>,
    /// The blocks that all its instances take: a sum, where the estimate has alternatives.
    #[serde(default)]
    pub m20k: Option<u64>,
    #[serde(default)]
    pub mlab: Option<u64>,
    /// How often it is built: once for each call, unrolled copy, task object or variable that declares it.
    pub instances: u64,
    /// Whether the back end is free to choose the number of its private copies.
    pub may_be_copied: bool,
    /// If so, the M20Ks with the fewest copies and with the most.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub m20k_range: Option<[u64; 2]>,
    /// The memories that an array of structs is split into.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub split_into: Option<u64>,
    /// The kernels that access it, if there are several. Each lists the one memory.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shared_by: Option<u64>,
    #[serde(flatten)]
    pub blocks: Option<Blocks>,
}

impl System {
    /// One that is built once, and of which no figure is known.
    pub fn new(kind: MemoryKind, verdict: Verdict, reason: String) -> Self {
        Self {
            kind,
            verdict,
            reason,
            reads: None,
            writes: None,
            banks: None,
            bank_width: None,
            replicates: None,
            private_copies: None,
            m20k: None,
            mlab: None,
            instances: 1,
            may_be_copied: false,
            m20k_range: None,
            split_into: None,
            shared_by: None,
            blocks: None,
        }
    }
}

/// How RAM blocks make it up.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Blocks {
    /// Banks that nothing reaches are removed.
    pub used_banks: u64,
    pub depth: Option<u64>,
    pub pump: u64,
    #[serde(default)]
    pub port_mode: Option<PortMode>,
    /// With any padding.
    pub element_bytes: Option<u64>,
    /// The most loads in one cycle, after fusing.
    pub word_reads: u64,
    pub word_writes: u64,
    pub address_bits: Option<Vec<Field>>,
    pub bank_runs: Vec<BankRun>,
    pub worst_cycle: Option<Cycle>,
}

/// The cycle and the bank that need the most ports.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Cycle {
    /// `None` if the accesses may all meet in any bank.
    pub bank: Option<u64>,
    pub reads: u64,
    pub writes: u64,
    /// Those of all replicates.
    pub read_ports: u64,
    pub write_ports: u64,
    pub lines: Vec<CycleLine>,
}

/// The words that one source line asks for in a cycle.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct CycleLine {
    pub location: Option<Location>,
    pub reads: u64,
    pub writes: u64,
}
