//! One row of the report.

use super::catalog::Texts;
use super::sites::{Line, Sites};
use super::suggestion::Suggestion;
use crate::predict::banking::banks::BankMap;
use crate::predict::banking::ports::Pressure;
use crate::predict::banking::system::{MemoryKind, System, Verdict};
use crate::predict::banking::workload::Workload;
use crate::translate::annotation::operands;
use crate::translate::annotation::table::Key;
use crate::translate::annotation::text::{self, Group};
use crate::translate::module::decorations::Target;
use crate::translate::module::types::Shape;
use crate::translate::ram::estimate::Estimate;
use crate::translate::ram::geometry::Geometry;
use crate::translate::source::Location;
use crate::translate::source::place::{Description, Place, Storage};
use smol_str::SmolStr;
use std::sync::Arc;

/// An on-chip memory of a [`Kernel`](crate::Kernel), and the system that is predicted for it.
#[derive(Debug, Clone)]
pub struct Memory {
    pub(crate) place: Place,
    /// The variable, or a member's first annotated access.
    pub(crate) target: Target,
    pub(crate) description: Description,
    /// The name of the reference to it, where its own is the compiler's.
    pub(crate) known_as: Option<SmolStr>,
    /// `None` for a member.
    pub(crate) storage: Option<Storage>,
    /// The variables that a member is part of.
    pub(crate) holders: Box<[Holder]>,
    /// For an array without attributes that is split off a struct.
    pub(crate) field: Option<Field>,
    pub(crate) design: Arc<Design>,
    pub(crate) sites: Sites,
    /// That of its worst instance.
    pub(crate) system: System,
    /// The source lines of that system's worst cycle, with the words that each asks for.
    pub(crate) worst_lines: Box<[Line]>,
    pub(crate) reason: Box<str>,
    /// How often it is built: once for each call, unrolled copy or variable that declares it.
    pub(crate) instances: u64,
    /// That of all its instances.
    pub(crate) estimate: Option<Estimate>,
    /// Whether the back end is free to give it private copies, which the estimate leaves out.
    pub(crate) may_be_copied: bool,
    /// One for each instance, if advice is wanted.
    pub(crate) workloads: Vec<Workload>,
    pub(crate) suggestion: Option<Box<Suggestion>>,
}

#[derive(Debug, Clone, serde::Serialize)]
pub struct Holder {
    pub id: u32,
    pub name: Option<SmolStr>,
}

#[derive(Debug, Clone, Copy)]
pub struct Field {
    /// Where it starts in its variable.
    pub start: u64,
    /// The member that it is.
    pub member: Place,
}

/// What a memory's declaration fixes. The instantiations of a template often share it.
#[derive(Debug)]
pub struct Design {
    pub annotations: Texts,
    /// Its memory attributes, as one string.
    pub attributes: Vec<u8>,
    pub shape: Option<Shape>,
    pub geometry: Geometry,
    pub map: Option<BankMap>,
}

impl Design {
    pub fn new(annotations: &Texts, of_type: Option<Shape>) -> Self {
        let strings = annotations.iter().filter(|text| text.is_memory);
        let attributes: Vec<_> = strings.flat_map(|text| operands::tidy(&text.bytes).into_owned()).collect();
        let groups = text::groups(&attributes).unwrap_or_default();
        // sizeinfo knows the declared dimensions best, but may describe just one member of the type.
        let stated = text::find(&groups, Key::Sizeinfo).and_then(Group::shape);
        let shape = stated
            .filter(|stated| of_type.as_ref().is_none_or(|of_type| of_type.bytes() == stated.bytes()))
            .or(of_type);
        let geometry = Geometry::new(&groups, shape.as_ref());
        drop(groups);
        let map = BankMap::new(&geometry, shape.as_ref().and_then(Shape::bytes));
        Self { annotations: annotations.clone(), attributes, shape, geometry, map }
    }
}

impl Memory {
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

    /// Its size as declared. That of a local accessor is unknown.
    pub fn bytes(&self) -> Option<u64> {
        self.design.shape.as_ref()?.bytes()
    }

    /// Its array dimensions, the outermost first.
    pub fn dimensions(&self) -> Option<&[u64]> {
        self.design.shape.as_ref().map(|shape| &shape.dimensions[..])
    }

    /// Its annotation strings, as [`Module::lower`](crate::Module::lower) gives them.
    pub fn annotations(&self) -> impl ExactSizeIterator<Item = &[u8]> {
        self.design.annotations.iter().map(|text| text.bytes.as_slice())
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
        &self.reason
    }

    /// The most loads in one cycle, after unrolling and sharing, and before fusing.
    pub fn reads(&self) -> Option<u64> {
        self.system.accesses.map(|accesses| accesses.loads)
    }

    /// The same for stores.
    pub fn writes(&self) -> Option<u64> {
        self.system.accesses.map(|accesses| accesses.stores)
    }

    /// Its banks, whether fixed by an attribute or predicted. Registers have none.
    pub fn banks(&self) -> Option<u64> {
        self.system.build.as_ref().map(|build| build.banking.banks).or(self.design.geometry.banks)
    }

    /// The bytes in a word of a bank, whether fixed by an attribute or predicted.
    pub fn bank_width(&self) -> Option<u64> {
        self.system.build.as_ref().map(|build| build.banking.width).or(self.design.geometry.bank_width)
    }

    /// The predicted replicates of each bank.
    pub fn replicates(&self) -> Option<u64> {
        self.system.build.as_ref().map(|build| build.replicates).or(self.system.estimate?.replicates)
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

    /// The advice on it, in the report of an [`Advice`](crate::Advice).
    pub fn suggestion(&self) -> Option<&Suggestion> {
        self.suggestion.as_deref()
    }

    /// What an attribute for it would go on.
    pub(crate) fn declared_place(&self) -> Place {
        self.field.map_or(self.place, |field| field.member)
    }

    /// `None` unless its accesses are known.
    pub(crate) fn pressure_on(&self, bank: u64) -> Option<Pressure> {
        let runs = &self.system.pressure().and(self.system.build.as_ref())?.runs;
        runs.get(runs.partition_point(|run| run.last < bank)).map(|run| run.pressure)
    }
}
