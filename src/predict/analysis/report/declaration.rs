//! What a memory's declaration fixes. The instantiations of a template often share one, and its predictions.

use super::catalog::Texts;
use crate::predict::banking::banks::BankMap;
use crate::predict::banking::cache::Predictor;
use crate::predict::design::memory::{Annotation, Declared};
use crate::predict::device::family::DeviceFamily;
use crate::translate::annotation::table::Key;
use crate::translate::annotation::text::{self, Group};
use crate::translate::annotation::{UNKNOWN_PROPERTIES, operands};
use crate::translate::module::types::Shape;
use crate::translate::ram::geometry::Geometry;
use rustc_hash::FxHashMap;
use std::sync::{Arc, PoisonError, RwLock};

/// All that a [`Declaration`] is made from.
#[derive(PartialEq, Eq, Hash)]
pub struct Spelling {
    pub annotations: Texts,
    /// The shape that the type gives.
    pub shape: Option<Shape>,
    /// That of the array in it, if the type is a class such as `std::array`.
    pub wrapped: Option<Shape>,
    pub is_fpga_mem: bool,
}

pub struct Declaration {
    pub declared: Arc<Declared>,
    pub shape: Option<Shape>,
    /// The keys of its memory attributes.
    pub keys: Vec<Key>,
    /// How many strings hold those. A union can have several.
    pub attribute_strings: usize,
    /// Whether it is an `fpga_mem` whose properties could not be read.
    pub has_unknown_properties: bool,
    pub map: Option<BankMap>,
    pub predictor: Predictor,
}

/// Those of one module.
pub struct Declarations {
    family: DeviceFamily,
    known: RwLock<FxHashMap<Spelling, Arc<Declaration>>>,
}

impl Declarations {
    pub fn new(family: DeviceFamily) -> Self {
        Self { family, known: RwLock::default() }
    }

    pub fn get(&self, spelling: Spelling) -> Arc<Declaration> {
        if let Some(known) = self.known.read().unwrap_or_else(PoisonError::into_inner).get(&spelling) {
            return known.clone();
        }
        let mut known = self.known.write().unwrap_or_else(PoisonError::into_inner);
        known.entry(spelling).or_insert_with_key(|it| Declaration::new(it, self.family).into()).clone()
    }
}

impl Declaration {
    fn new(spelling: &Spelling, family: DeviceFamily) -> Self {
        let strings = || spelling.annotations.iter().filter(|text| text.is_memory);
        let attributes: Vec<_> =
            strings().flat_map(|text| operands::tidy(&text.bytes).into_owned()).collect();
        let groups = text::groups(&attributes).unwrap_or_default();
        // sizeinfo knows the declared dimensions best, but may describe just one member of the type.
        let shape = match (text::find(&groups, Key::Sizeinfo).and_then(Group::shape), &spelling.shape) {
            (Some(stated), Some(of_type)) if stated.bytes() != of_type.bytes() => Some(of_type.clone()),
            (stated, of_type) => stated.or_else(|| of_type.clone()),
        };
        let read = if spelling.is_fpga_mem { Geometry::of_fpga_mem } else { Geometry::new };
        let (geometry, bytes) =
            (Arc::new(read(&groups, shape.as_ref())), shape.as_ref().and_then(Shape::bytes));
        let tells_more = |wrapped: &&Shape| {
            wrapped.bytes() == bytes && shape.as_ref().is_some_and(|it| wrapped.element < it.element)
        };
        let shown = spelling.wrapped.as_ref().filter(tells_more).or(shape.as_ref());
        Self {
            keys: groups.iter().filter_map(|group| group.key).collect(),
            attribute_strings: strings().count(),
            has_unknown_properties: spelling
                .annotations
                .iter()
                .any(|it| it.bytes.ends_with(UNKNOWN_PROPERTIES.as_bytes())),
            map: BankMap::new(&geometry, bytes),
            predictor: Predictor::new(geometry.clone(), family),
            declared: Arc::new(Declared {
                bytes,
                element_bytes: shown.map(|shape| shape.element),
                dimensions: shown.map(|shape| shape.dimensions.clone()),
                annotations: spelling.annotations.iter().map(|text| Annotation(text.bytes.clone())).collect(),
                geometry,
            }),
            shape,
        }
    }

    pub fn geometry(&self) -> &Geometry {
        &self.declared.geometry
    }
}
