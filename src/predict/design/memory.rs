//! A memory of a design: one row of the report.

use super::RelativePaths;
use super::suggestion::Suggestion;
use super::system::System;
use crate::predict::banking::banks::Runs;
use crate::predict::banking::demand::Counts;
use crate::predict::banking::ports::Pressure;
use crate::predict::banking::system::{MemoryKind, Verdict};
use crate::translate::check::{self, Severity};
use crate::translate::module::decorations::Target;
use crate::translate::module::types::Shape;
use crate::translate::ram::estimate::Estimate;
use crate::translate::ram::geometry::Geometry;
use crate::translate::source::place::{Description, Storage};
use crate::translate::source::{Location, Signature};
use crate::translate::words::Id;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use smallvec::SmallVec;
use smol_str::SmolStr;
use std::sync::Arc;

/// An on-chip memory of a [`Kernel`](crate::Kernel), and the system that is predicted for it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Memory {
    /// The variable, or a member's first annotated access.
    pub(crate) id: u32,
    pub(crate) member: Option<u32>,
    #[serde(flatten)]
    pub(crate) description: Description,
    /// The name of the reference to it, where its own is the compiler's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) known_as: Option<SmolStr>,
    /// `None` for a member with attributes, unless it is in a `device_global`.
    pub(crate) storage: Option<Storage>,
    /// The variables that a member is part of.
    pub(crate) holders: Vec<Holder>,
    /// Where a member without attributes starts in its variable.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) offset: Option<u64>,
    #[serde(flatten)]
    pub(crate) declared: Arc<Declared>,
    pub(crate) system: System,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) advice: Option<Arc<Suggestion>>,
    /// That of all its instances.
    pub(crate) estimate: Option<Estimate>,
    /// The sites that may touch it; `None` if the back end's report does not state them.
    #[serde(flatten)]
    pub(crate) counts: Option<Counts>,
    /// The share of `counts` that is there only because its address escapes.
    pub(crate) unresolved: Counts,
    /// That of its busiest bank.
    pub(crate) pressure: Option<Pressure>,
    /// `None` unless the attributes fix the banking.
    pub(crate) bank_sites: Option<Vec<Bank>>,
    pub(crate) sites: Vec<Line>,
    /// Only beside advice, and where the attributes leave the banking open.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) by_predicted_banks: Option<Box<BankedSites>>,
    pub(crate) findings: Vec<Finding>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Holder {
    pub id: u32,
    pub name: Option<SmolStr>,
}

/// What its declaration says. The instantiations of a template often share it.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Declared {
    pub bytes: Option<u64>,
    pub element_bytes: Option<u64>,
    pub dimensions: Option<SmallVec<[u64; 2]>>,
    pub annotations: Vec<Annotation>,
    pub geometry: Arc<Geometry>,
}

/// An annotation string. JSON has U+FFFD for bytes that are not UTF-8.
#[derive(Debug, Clone)]
pub struct Annotation(pub Vec<u8>);

/// The sites that may touch one bank.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Bank {
    pub loads: u64,
    pub stores: u64,
    pub pressure: Option<Pressure>,
}

/// The sites again, by the banking that is predicted.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct BankedSites {
    pub banks: Vec<Counts>,
    pub sites: Vec<Line>,
}

/// The sites on one line of one function that may touch the same banks.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Line {
    /// Left out where it is the memory's own, since signatures are long. `Some(None)` has no name.
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "present")]
    pub function: Option<Option<Signature>>,
    pub location: Option<Location>,
    #[serde(flatten)]
    pub counts: Counts,
    pub banks: Option<Runs>,
}

/// What `check` says of a memory or a function, with the fields of its JSON.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Finding {
    pub code: SmolStr,
    pub severity: Severity,
    pub message: String,
    pub hint: SmolStr,
    pub id: u32,
    pub member: Option<u32>,
    #[serde(flatten)]
    pub description: Description,
    pub occurrences: usize,
}

impl From<&check::Finding> for Finding {
    fn from(finding: &check::Finding) -> Self {
        Self {
            code: finding.code().into(),
            severity: finding.severity(),
            message: finding.message().to_owned(),
            hint: finding.hint().into(),
            id: finding.id(),
            member: finding.member(),
            description: finding.description.clone(),
            occurrences: finding.occurrences,
        }
    }
}

/// Tells a field that is `null` from one that is left out.
fn present<'de, D: Deserializer<'de>, T: Deserialize<'de>>(deserializer: D) -> Result<Option<T>, D::Error> {
    T::deserialize(deserializer).map(Some)
}

impl Serialize for Annotation {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&bstr::ByteSlice::to_str_lossy(&self.0[..]))
    }
}

impl<'de> Deserialize<'de> for Annotation {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer).map(|text| Self(text.into_bytes()))
    }
}

impl Memory {
    /// One of which nothing more is known.
    pub(crate) fn new(id: u32, description: Description, declared: Declared, system: System) -> Self {
        Self {
            id,
            member: None,
            description,
            known_as: None,
            storage: None,
            holders: Vec::new(),
            offset: None,
            declared: Arc::new(declared),
            system,
            advice: None,
            estimate: None,
            counts: None,
            unresolved: Counts::default(),
            pressure: None,
            bank_sites: None,
            sites: Vec::new(),
            by_predicted_banks: None,
            findings: Vec::new(),
        }
    }

    /// Its source name, such as `taps`, `Window::rows` or `ring.slots`.
    pub fn name(&self) -> Option<&str> {
        self.known_as.as_deref().or(self.description.name.as_deref())
    }

    /// The demangled function that declares it.
    pub fn function(&self) -> Option<&str> {
        self.description.function.as_deref()
    }

    /// Where it is declared.
    pub fn location(&self) -> Option<&Location> {
        self.description.location.as_ref()
    }

    /// Its size as declared. A local accessor has the size that the back end gives it by default.
    pub fn bytes(&self) -> Option<u64> {
        self.declared.bytes
    }

    /// Its array dimensions, the outermost first.
    pub fn dimensions(&self) -> Option<&[u64]> {
        self.declared.dimensions.as_deref()
    }

    /// Its annotation strings, as [`Module::lower`](crate::Module::lower) gives them.
    pub fn annotations(&self) -> impl ExactSizeIterator<Item = &[u8]> {
        self.declared.annotations.iter().map(|Annotation(text)| text.as_slice())
    }

    /// What it is predicted to be made of.
    pub fn kind(&self) -> MemoryKind {
        self.system.kind
    }

    /// Whether it is predicted to stall.
    pub fn verdict(&self) -> Verdict {
        self.system.verdict
    }

    /// The reason for the verdict, in a sentence that is safe to print.
    pub fn reason(&self) -> &str {
        &self.system.reason
    }

    /// The most loads in one cycle, after unrolling and sharing, and before fusing.
    pub fn reads(&self) -> Option<u64> {
        self.system.reads
    }

    /// The same for stores.
    pub fn writes(&self) -> Option<u64> {
        self.system.writes
    }

    /// Its banks, whether fixed by an attribute or predicted. Registers have none.
    pub fn banks(&self) -> Option<u64> {
        self.system.banks
    }

    /// The bytes in a word of a bank, whether fixed by an attribute or predicted.
    pub fn bank_width(&self) -> Option<u64> {
        self.system.bank_width
    }

    /// The predicted replicates of each bank.
    pub fn replicates(&self) -> Option<u64> {
        self.system.replicates
    }

    /// The estimated M20K blocks, unless it is made of registers or must be made of MLABs.
    pub fn m20k(&self) -> Option<u64> {
        self.estimate?.m20k
    }

    /// The estimated MLABs. Where the attributes leave the kind of block open, they are an
    /// alternative to [`Self::m20k`].
    pub fn mlab(&self) -> Option<u64> {
        self.estimate?.mlab
    }

    /// The M20K blocks that all its instances are predicted to take. They add to [`Self::predicted_mlab`].
    pub fn predicted_m20k(&self) -> Option<u64> {
        self.system.m20k
    }

    /// The same for MLABs.
    pub fn predicted_mlab(&self) -> Option<u64> {
        self.system.mlab
    }

    /// The advice on it, in the report of an [`Advice`](crate::Advice).
    pub fn suggestion(&self) -> Option<&Suggestion> {
        self.advice.as_deref()
    }

    pub(crate) fn target(&self) -> Target {
        Target { id: Id(self.id), member: self.member }
    }

    pub(crate) fn shape(&self) -> Option<Shape> {
        Some(Shape { element: self.declared.element_bytes?, dimensions: self.declared.dimensions.clone()? })
    }

    pub(super) fn make_relative(&mut self, paths: &mut RelativePaths) {
        paths.description(&mut self.description);
        paths.findings(&mut self.findings);
        let banked = self.by_predicted_banks.iter_mut().flat_map(|banked| &mut banked.sites);
        self.sites.iter_mut().chain(banked).for_each(|line| paths.location(&mut line.location));
        let cycle = self.system.blocks.iter_mut().flat_map(|blocks| &mut blocks.worst_cycle);
        cycle.flat_map(|cycle| &mut cycle.lines).for_each(|line| paths.location(&mut line.location));
        if let Some(advice) = self.advice.as_mut().filter(|advice| advice.source_change.is_some()) {
            let Suggestion { message, source_change, sentences, .. } = Arc::make_mut(advice);
            sentences.iter_mut().chain(source_change).chain([message]).for_each(|text| paths.text(text));
        }
    }
}
