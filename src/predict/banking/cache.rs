//! Predicts once for each usage. A design repeats a few usages thousands of times.

use super::habits::Habits;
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
    habits: Habits,
    known: RwLock<FxHashMap<Arc<Usage>, Arc<Prediction>>>,
}

/// A system, with what it was predicted from. Equal usages of one geometry share one.
pub struct Prediction {
    pub system: System,
    pub geometry: Arc<Geometry>,
    pub habits: Habits,
    usage: Arc<Usage>,
    workload: OnceLock<Arc<Workload>>,
}

impl Predictor {
    pub fn new(geometry: Arc<Geometry>, family: DeviceFamily) -> Self {
        Self { geometry, habits: Habits::of(family), known: RwLock::default() }
    }

    pub fn predict(&self, usage: Usage) -> Arc<Prediction> {
        if let Some(known) = self.known.read().unwrap_or_else(PoisonError::into_inner).get(&usage) {
            return known.clone();
        }
        let (geometry, habits) = (self.geometry.clone(), self.habits);
        let (system, usage) = (predict(&usage.workload(), &geometry, habits), Arc::new(usage));
        let new = Prediction { system, geometry, habits, usage: usage.clone(), workload: OnceLock::new() };
        let mut known = self.known.write().unwrap_or_else(PoisonError::into_inner);
        known.entry(usage).or_insert(new.into()).clone()
    }
}

impl Prediction {
    /// As the source declares it, without any padding.
    pub fn bytes(&self) -> Option<u64> {
        self.usage.bytes()
    }

    /// It is kept only once a search has asked for it.
    pub fn workload(&self) -> &Workload {
        self.shared_workload()
    }

    /// That of the same memory, used otherwise.
    pub(super) fn of(&self, workload: Workload) -> Self {
        self.varied(workload.into(), self.geometry.clone())
    }

    /// That of the same use, with other attributes.
    pub(super) fn under(&self, geometry: Geometry) -> Self {
        self.varied(self.shared_workload().clone(), geometry.into())
    }

    fn shared_workload(&self) -> &Arc<Workload> {
        self.workload.get_or_init(|| self.usage.workload().into())
    }

    fn varied(&self, workload: Arc<Workload>, geometry: Arc<Geometry>) -> Self {
        let system = predict(&workload, &geometry, self.habits);
        Self { system, geometry, habits: self.habits, usage: self.usage.clone(), workload: workload.into() }
    }
}
