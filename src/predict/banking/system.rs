//! A predicted memory system.

use super::demand::Counts;
use super::footprint::Footprint;
use super::ports::{Ports, Pressure};
use crate::translate::ram::blocks::Blocks;
use crate::translate::ram::geometry::Banking;
use serde::{Deserialize, Serialize};
use std::fmt;

/// What a memory is made of.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum MemoryKind {
    /// RAM blocks.
    Ram,
    /// RAM blocks that are never written.
    Rom,
    /// Registers, which have no ports to run out of.
    Registers,
}

/// Whether the accesses to a memory are predicted to wait for each other. The worst is the greatest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Verdict {
    /// Every access has a port of its own.
    StallFree,
    /// It could not be worked out.
    Unknown,
    /// Accesses compete for ports, and the loop around them can stall.
    Arbitrated,
}

impl fmt::Display for MemoryKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Ram => "RAM",
            Self::Rom => "ROM",
            Self::Registers => "registers",
        })
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::StallFree => "stall-free",
            Self::Unknown => "unknown",
            Self::Arbitrated => "arbitrated",
        })
    }
}

/// The ground for a verdict.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Ground {
    AskedForRegisters,
    ConstantIndexes,
    Small,
    NeverRead,
    /// It is never written, and each read gets a copy or is a constant.
    ReadOnly,
    /// The worst cycle against the ports decides.
    Ports,
    /// Replicates would give the worst cycle its ports, but no part of the family holds them.
    NoRoom,
    /// The worst cycle has too few ports, but its loop leaves cycles to spare.
    SlowLoop,
    IrregularBanking,
    /// An access is past the limit of width.
    TooWide,
    /// Its setting says so.
    InDoubt,
}

/// The cycle and the bank that need the most ports.
#[derive(Debug, Clone)]
pub struct WorstCycle {
    /// `None` if the accesses may all meet in any bank.
    pub bank: Option<u64>,
    pub demand: Counts,
    /// For each word that it asks for, the [`origin`](super::workload::Request::origin) of the request.
    pub origins: Vec<u32>,
}

/// Neighbouring banks that are asked for the same.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct BankRun {
    pub first: u64,
    pub last: u64,
    pub reads: u64,
    pub writes: u64,
    pub pressure: Pressure,
}

/// How a RAM is built.
#[derive(Debug, Clone)]
pub struct Build {
    pub banking: Banking,
    /// Banks that nothing reaches are removed.
    pub used_banks: u64,
    pub depth: Option<u64>,
    /// The bytes of an element, with any padding.
    pub element: Option<u64>,
    pub ports: Ports,
    pub replicates: u64,
    pub copies: u64,
    /// The most words in one cycle, after fusing.
    pub words: Counts,
    pub runs: Vec<BankRun>,
    pub worst: Option<WorstCycle>,
}

#[derive(Debug, Clone)]
pub struct System {
    pub kind: MemoryKind,
    pub verdict: Verdict,
    pub ground: Ground,
    /// The most accesses in one cycle, before fusing. `None` if they are not known.
    pub accesses: Option<Counts>,
    pub build: Option<Build>,
    /// `None` for registers, and where its size is not known.
    pub footprint: Option<Footprint>,
    /// The memories that an array of structs is split into, or 1. `build` is the worst, and `footprint` for all.
    pub parts: u64,
    /// For each unrolled loop that fills or reads it in one go, the origin of a request.
    pub sweeps: Vec<u32>,
}

impl System {
    /// One of no RAMs, of which nothing else is known yet.
    pub(super) fn new(kind: MemoryKind, verdict: Verdict, ground: Ground) -> Self {
        Self {
            kind,
            verdict,
            ground,
            accesses: None,
            build: None,
            footprint: None,
            parts: 1,
            sweeps: Vec::new(),
        }
    }

    /// `None` if they cannot be counted. Where the verdict is unknown, it is the least that it can take.
    pub fn blocks(&self) -> Option<Blocks> {
        let in_registers = (self.kind == MemoryKind::Registers).then(Blocks::default);
        self.footprint.map(|footprint| footprint.blocks).or(in_registers)
    }

    pub fn price(&self) -> u64 {
        self.blocks().map_or(0, Blocks::price)
    }

    /// Of several systems, the greatest by this is the one to show.
    pub fn gravity(&self) -> impl Ord + use<> {
        (self.verdict, self.kind == MemoryKind::Ram, self.price())
    }

    /// That of its busiest bank.
    pub fn pressure(&self) -> Option<Pressure> {
        match (self.verdict, &self.build) {
            (Verdict::Arbitrated, _) => Some(Pressure::Arbitrated),
            (Verdict::StallFree, Some(build)) if build.replicates > 1 => Some(Pressure::Replicated),
            (Verdict::StallFree, _) if self.kind != MemoryKind::Registers => Some(Pressure::Fits),
            _ => None,
        }
    }
}
