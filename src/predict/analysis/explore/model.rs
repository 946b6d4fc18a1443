//! What a group of kernels becomes with one choice of unrolling.
//!
//! Unrolling decides the accesses, and those decide what each memory needs. So the graphs come first, then the
//! search for attributes that `advise` uses, and then area and timing for each way to build the memories.

use super::arrays::Arrays;
use super::builds::{self, Build, Planned};
use super::design::Design;
use super::front::{Cost, Effort};
use super::loops::Loops;
use super::measure::{Measure, Memory};
use super::premise::{Premise, Reliance};
use super::space::{Group, Member, Steps};
use crate::grouping::distinct;
use crate::predict::analysis::Analysis;
use crate::predict::analysis::report::rows::{Row, Rows, Shared};
use crate::predict::banking::cache::Prediction;
use crate::predict::banking::tuning::{Planner, SourceEdit};
use crate::predict::duration::trip_counts::TripCounts;
use crate::predict::graph::Graph;
use crate::predict::unfold::{Factors, Functions};
use crate::translate::words::Offset;
use rustc_hash::FxHashMap;
use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::hash::Hash;
use std::sync::{Arc, Mutex, PoisonError};

/// What all the searches of a module start from.
pub struct Subject<'a> {
    pub analysis: &'a Analysis<'a>,
    /// That of each kernel.
    pub code: Vec<Functions<'a>>,
    pub loops: Loops,
    pub arrays: Arrays<'a>,
    pub trips: &'a TripCounts,
    pub planner: Planner,
}

pub struct Model<'a> {
    subject: &'a Subject<'a>,
    premise: Option<Premise>,
    /// A group that takes more is worth double pumping.
    fair_m20k: Option<u64>,
    demands: Memo<Unrolled, Vec<Demand>>,
    /// By the addresses of the memories' predictions, which the analysis and the planner keep alive.
    measures: Memo<(Unrolled, Vec<usize>), Measure>,
    todays: Memo<usize, Measure>,
}

/// A kernel, with the steps of its own loops.
type Unrolled = (usize, Steps);

/// One memory of a kernel, as it is declared.
struct Demand {
    /// A position among the arrays, unless it is left alone.
    array: Option<usize>,
    declared: Arc<Prediction>,
}

/// How each array of a design is built, in the order of their positions.
type Builds<'p> = [(&'p Planned, Build<'p>)];

/// Most kernels of a group are the same from one design to the next.
struct Memo<K, V>(Mutex<FxHashMap<K, Arc<V>>>);

impl<K: Hash + Eq, V> Memo<K, V> {
    fn new() -> Self {
        Self(Mutex::default())
    }

    fn get(&self, key: K, make: impl FnOnce() -> V) -> Arc<V> {
        let known = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let found = known().get(&key).cloned();
        found.unwrap_or_else(|| {
            let made = Arc::new(make());
            known().entry(key).or_insert(made).clone()
        })
    }
}

impl Demand {
    fn unchanged(&self) -> Memory<'_> {
        Memory { prediction: self.declared.clone(), rolled_sweeps: &[] }
    }

    fn built(&self, builds: &Builds) -> Memory<'_> {
        let position =
            self.array.and_then(|array| builds.binary_search_by_key(&array, |(it, _)| it.array).ok());
        let Some((planned, build)) = position.map(|position| builds[position]) else {
            return self.unchanged();
        };
        let rolls = matches!(build.source_edit, Some(SourceEdit::Roll));
        Memory {
            prediction: planned.outcome(build, &self.declared),
            rolled_sweeps: if rolls { &self.declared.system.sweeps } else { &[] },
        }
    }
}

impl<'a> Model<'a> {
    pub fn new(subject: &'a Subject<'a>, premise: Option<Premise>) -> Self {
        Self {
            subject,
            premise,
            fair_m20k: None,
            demands: Memo::new(),
            measures: Memo::new(),
            todays: Memo::new(),
        }
    }

    pub fn with_fair_m20k(self, fair_m20k: Option<u64>) -> Self {
        Self { fair_m20k, ..self }
    }

    /// The group as it is.
    pub fn today(&self, group: &Group) -> Design {
        let measures: Vec<_> = group.kernels.iter().map(|member| self.todays_measure(member)).collect();
        self.design(group, &group.today(), &[], &measures)
    }

    fn todays_measure(&self, member: &Member) -> Arc<Measure> {
        let Subject { analysis, code, trips, .. } = self.subject;
        self.todays.get(member.kernel, || {
            let graph = analysis.unrolled(&code[member.kernel], &Factors::default());
            let rows = Rows::of(analysis, &graph, &Shared::default()).all;
            let demands = self.demands(&rows);
            let memories: Vec<_> = demands.iter().map(Demand::unchanged).collect();
            Measure::of(analysis, &graph, &rows, &memories, trips, None)
        })
    }

    /// One for each way to build the memories that is worth a try, and that the model can vouch for.
    pub fn designs(&self, group: &Group, steps: &Steps) -> Vec<Design> {
        let Subject { analysis, trips, .. } = self.subject;
        // These are made only for the kernels that no earlier design has the answers for.
        let graphs: Vec<_> = group.kernels.iter().map(|_| OnceCell::new()).collect();
        let rows: Vec<_> = group.kernels.iter().map(|_| OnceCell::new()).collect();
        let graph = |at: usize| graphs[at].get_or_init(|| self.graph(group, &group.kernels[at], steps));
        let rows = |at: usize| rows[at].get_or_init(|| Rows::of(analysis, graph(at), &Shared::default()).all);
        let unrolled = |at: usize| {
            let member = &group.kernels[at];
            (member.kernel, member.loops.iter().map(|&position| steps[position]).collect())
        };

        let kernels = 0..group.kernels.len();
        let demands: Vec<_> =
            kernels.clone().map(|at| self.demands.get(unrolled(at), || self.demands(rows(at)))).collect();
        let plans = self.plans(&demands);
        let ways: Vec<_> = plans.iter().map(|planned| self.ways_to_build(planned)).collect();

        let mut designs = Vec::<Design>::new();
        for builds in builds::combinations(&ways) {
            let is_scarce = designs.first().is_none_or(|first| Some(first.cost.m20k) > self.fair_m20k);
            if !is_scarce && builds.iter().any(|build| build.spends_clock) {
                continue;
            }
            let builds: Vec<_> = plans.iter().zip(builds).collect();
            let measure = |at: usize| {
                let memories: Vec<_> = demands[at].iter().map(|demand| demand.built(&builds)).collect();
                let addresses = memories.iter().map(|it| Arc::as_ptr(&it.prediction).addr()).collect();
                self.measures.get((unrolled(at), addresses), || {
                    Measure::of(analysis, graph(at), rows(at), &memories, trips, self.premise)
                })
            };
            let measures: Vec<_> = kernels.clone().map(measure).collect();
            if group.kernels.iter().zip(&measures).all(|(member, measure)| self.is_sound(member, measure)) {
                designs.push(self.design(group, steps, &builds, &measures));
            }
        }
        designs
    }

    fn graph(&self, group: &Group, member: &Member, steps: &Steps) -> Graph {
        let Subject { analysis, code, loops, .. } = self.subject;
        let mut factors = Factors::default();
        for &position in member.loops.iter().filter(|&&it| steps[it] != group.loops[it].today) {
            let choice = &group.loops[position];
            let (source, unroll) = (&loops.all[choice.id], choice.factors[steps[position]].unroll);
            factors.extend(source.headers_in(member.kernel).map(|header| (header, unroll)));
        }
        let mut graph = analysis.unrolled(&code[member.kernel], &factors);
        if let Some(premise) = self.premise {
            premise.adjust_graph(&mut graph);
        }
        graph
    }

    fn demands(&self, rows: &[Row]) -> Vec<Demand> {
        let Subject { analysis, arrays, .. } = self.subject;
        let mut demands = Vec::new();
        for row in rows {
            let array = arrays.by_place.get(&row.declared_place()).copied();
            demands.extend(
                row.built().into_iter().map(|built| Demand { array, declared: row.predict(analysis, built) }),
            );
        }
        demands
    }

    /// One for each array, with its memories in all the kernels.
    fn plans(&self, demands: &[Arc<Vec<Demand>>]) -> Vec<Planned> {
        let Subject { arrays, planner, .. } = self.subject;
        let mut by_array = BTreeMap::<_, Vec<_>>::new();
        for demand in demands.iter().flat_map(|of_kernel| of_kernel.iter()) {
            if let Some(array) = demand.array {
                by_array.entry(array).or_default().push(&demand.declared);
            }
        }
        let takes_attributes = |array: usize| !arrays.all[array].names.is_empty();
        by_array
            .iter()
            .map(|(&array, memories)| Planned::new(array, memories, planner, takes_attributes(array)))
            .collect()
    }

    fn ways_to_build<'p>(&self, planned: &'p Planned) -> Vec<Build<'p>> {
        if self.premise == Some(Premise::Layout)
            && let Some(rewrite) = planned.plan.rewrite()
        {
            // A fill that the search itself has unrolled is not in the source.
            let is_swept = self.subject.arrays.all[planned.array].listed.is_swept();
            if is_swept || !matches!(rewrite.edit, SourceEdit::Roll) {
                return vec![Build::rewritten(rewrite)];
            }
        }
        planned.builds(self.fair_m20k.is_some())
    }

    fn is_sound(&self, member: &Member, measure: &Measure) -> bool {
        let today = self.todays_measure(member);
        let is_in_time = match (measure.cycles, today.cycles) {
            (Some(cycles), Some(before)) => member.is_timed || cycles <= before,
            (cycles, before) => cycles.is_some() || before.is_none(),
        };
        is_in_time && measure.doubts <= today.doubts
    }

    fn design(&self, group: &Group, steps: &Steps, builds: &Builds, measures: &[Arc<Measure>]) -> Design {
        let timed: Vec<_> =
            group.kernels.iter().zip(measures).filter(|(member, _)| member.is_timed).collect();
        let mut pace: Vec<_> =
            timed.iter().flat_map(|(_, it)| it.cycles.iter().chain(&it.stages)).copied().collect();
        pace.sort_unstable_by(|a, b| b.cmp(a));

        let position = |header: &Offset| group.position_of(*self.subject.loops.by_header.get(header)?);
        let slowest = timed.iter().max_by_key(|(_, measure)| measure.cycles);
        let busy_loops = slowest.map_or(&[][..], |(_, measure)| &measure.busy[..]);
        let busy = busy_loops.iter().rev().filter_map(|it| position(&it.header));
        let bodies = busy_loops.iter().map(|it| it.inside.iter().rev().filter_map(position).collect());
        let indexing = timed.iter().flat_map(|(_, measure)| &measure.indexing);
        let indexing =
            indexing.filter_map(|headers| headers.iter().map(position).collect::<Option<Vec<_>>>());

        let mut reliances = Vec::new();
        for (planned, _) in builds.iter().filter(|(_, build)| build.source_edit.is_some()) {
            reliances.push(Reliance::Layout { array: planned.array, plan: planned.plan.clone() });
        }
        for (member, measure) in &timed {
            if self.premise == Some(Premise::Restrict) && self.todays_measure(member).may_alias {
                reliances.push(Reliance::Restrict { kernel: member.kernel });
            }
            reliances.extend(measure.reliances.iter().cloned());
        }

        let choices: Vec<_> =
            builds.iter().filter_map(|(it, build)| Some((it.array, build.choice?))).collect();
        let unrolled = group.loops.iter().zip(steps).filter(|&(it, &step)| step != it.today).count();
        Design {
            steps: steps.clone(),
            pace,
            cost: measures.iter().fold(Cost::default(), |sum, measure| sum + measure.cost),
            mlab: measures.iter().map(|measure| measure.mlab).fold(0, u64::saturating_add),
            effort: Effort {
                rules: (unrolled + choices.len() + reliances.len()) as u64,
                copies: group.all_copies(steps),
            },
            spends_clock: builds.iter().any(|(_, build)| build.spends_clock),
            busy: distinct(busy),
            bodies: bodies.collect(),
            indexing: indexing.collect(),
            reliances,
            choices,
        }
    }
}
