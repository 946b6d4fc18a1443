//! Predicts once for each usage. A design repeats a few usages thousands of times.

use super::predict::predict;
use super::system::System;
use super::usage::Usage;
use super::workload::Workload;
use crate::predict::device::family::DeviceFamily;
use crate::translate::ram::geometry::Geometry;
use rustc_hash::FxHashMap;
use std::sync::{Arc, OnceLock, PoisonError, RwLock};

/// The predictions for one geometry.
pub struct Predictor {
    geometry: Arc<Geometry>,
    family: DeviceFamily,
    known: RwLock<FxHashMap<Arc<Usage>, Arc<Prediction>>>,
}

/// A system, with what it was predicted from. Equal usages of one geometry share one.
pub struct Prediction {
    pub system: System,
    pub geometry: Arc<Geometry>,
    usage: Arc<Usage>,
    workload: OnceLock<Workload>,
}

impl Predictor {
    pub fn new(geometry: Arc<Geometry>, family: DeviceFamily) -> Self {
        Self { geometry, family, known: RwLock::default() }
    }

    pub fn predict(&self, usage: Usage) -> Arc<Prediction> {
        if let Some(known) = self.known.read().unwrap_or_else(PoisonError::into_inner).get(&usage) {
            return known.clone();
        }
        let system = predict(&usage.workload(), &self.geometry, self.family);
        let (usage, geometry) = (Arc::new(usage), self.geometry.clone());
        let new = Prediction { system, geometry, usage: usage.clone(), workload: OnceLock::new() };
        let mut known = self.known.write().unwrap_or_else(PoisonError::into_inner);
        known.entry(usage).or_insert(new.into()).clone()
    }
}

impl Prediction {
    /// It is kept only once a search has asked for it.
    pub fn workload(&self) -> &Workload {
        self.workload.get_or_init(|| self.usage.workload())
    }
}
