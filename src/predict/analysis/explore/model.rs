//! What a group of kernels becomes with one choice of unrolling: the steps of `report`, without its words.
//!
//! Unrolling decides the accesses, and those decide what each memory needs. So the graphs come first, then the
//! search for attributes that `advise` uses, and then area and timing for each way to build the memories.

use super::arrays::Arrays;
use super::front::{self, Cost, Effort, Figures};
use super::limits;
use super::loops::Loops;
use super::premise::{Premise, Reliance};
use super::space::{Group, Member, Steps};
use crate::grouping::grouped;
use crate::predict::analysis::Analysis;
use crate::predict::analysis::report::rows::{Row, Rows, Shared};
use crate::predict::banking::built::{BuiltKernel, BuiltMemory};
use crate::predict::banking::cache::Prediction;
use crate::predict::banking::search::{Case, Choice, Pump};
use crate::predict::banking::system::Verdict;
use crate::predict::banking::tuning::{Change, Plan, Planner};
use crate::predict::duration::trip_counts::TripCounts;
use crate::predict::duration::{self, Durations};
use crate::predict::graph::Graph;
use crate::predict::timing;
use crate::predict::timing::schedule::Limit;
use crate::predict::unfold::{Factors, Functions};
use crate::translate::words::Offset;
use rustc_hash::FxHashMap;
use std::cell::OnceCell;
use std::hash::Hash;
use std::sync::{Arc, Mutex, PoisonError};

/// A group with all its choices made.
pub struct Design {
    pub steps: Steps,
    /// For the arrays that get attributes, by their positions.
    pub choices: Vec<(usize, Choice)>,
    /// The cycles of its timed kernels and their stages, the most first. Of two equally slow stages, speeding up
    /// one gains nothing yet, but it makes this less.
    pub pace: Vec<u64>,
    pub cost: Cost,
    pub effort: Effort,
    /// Whether a memory is double-pumped only to save blocks.
    pub spends_clock: bool,
    /// The loops that the slowest stage spends its time in, each after those inside it.
    pub busy: Vec<usize>,
    pub reliances: Vec<Reliance>,
}

impl Design {
    pub fn figures(&self) -> Figures {
        Figures { cycles: self.pace.first().copied().unwrap_or(0), cost: self.cost }
    }

    pub fn beats(&self, other: &Self) -> bool {
        self.pace <= other.pace && self.is_as_cheap(other)
    }

    /// Whether it leaves no reason to look further around `other`.
    pub fn nearly_beats(&self, other: &Self) -> bool {
        let is_as_fast =
            self.pace.iter().zip(&other.pace).all(|(&own, &theirs)| front::is_nearly_as_fast(own, theirs));
        self.beats(other) || (is_as_fast && self.is_as_cheap(other))
    }

    fn is_as_cheap(&self, other: &Self) -> bool {
        self.cost.is_within(other.cost) && self.spends_clock <= other.spends_clock
    }
}

/// One kernel of a design.
struct Measure {
    cycles: Option<u64>,
    stages: Vec<u64>,
    cost: Cost,
    /// What the model cannot vouch for, and the IIs that are asked for and may not be met. A design may have no
    /// more of those than today's.
    doubts: usize,
    may_alias: bool,
    /// The headers of the loops that its slowest stage spends its time in, the outermost first.
    busy: Vec<Offset>,
    reliances: Vec<Reliance>,
}

/// The memories of one array, under one choice of unrolling.
struct Planned {
    array: usize,
    plan: Arc<Plan>,
    declared_m20k: u64,
}

/// One way to build the memories of an array.
#[derive(Clone, Copy, Default)]
struct Build<'p> {
    choice: Option<Choice>,
    /// `None` as it is declared.
    after: Option<&'p [Case]>,
    spends_clock: bool,
    is_rewritten: bool,
}

/// For each memory of a kernel, its array and its prediction as it is declared.
type Demands = Vec<(Option<usize>, Arc<Prediction>)>;

/// A kernel, with the steps of its own loops.
type Unrolled = (usize, Steps);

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
    fair_m20k: u64,
    demands: Memo<Unrolled, Demands>,
    /// By the addresses of the memories' predictions, which the analysis and the planner keep alive.
    measures: Memo<(Unrolled, Vec<usize>), Measure>,
    todays: Memo<usize, Measure>,
}

impl<'a> Model<'a> {
    pub fn new(subject: &'a Subject<'a>, premise: Option<Premise>) -> Self {
        Self {
            subject,
            premise,
            fair_m20k: u64::MAX,
            demands: Memo::new(),
            measures: Memo::new(),
            todays: Memo::new(),
        }
    }

    pub fn with_fair_m20k(self, fair_m20k: u64) -> Self {
        Self { fair_m20k, ..self }
    }

    /// The group as it is.
    pub fn today(&self, group: &Group) -> Design {
        let measures: Vec<_> = group.kernels.iter().map(|member| self.todays_measure(member)).collect();
        self.design(group, &group.today(), &[], &measures)
    }

    fn todays_measure(&self, member: &Member) -> Arc<Measure> {
        self.todays.get(member.kernel, || {
            let graph = self.subject.code[member.kernel].graph(&Factors::default());
            let rows = Rows::of(self.subject.analysis, &graph, &Shared::default()).all;
            let predictions = self.demands(&rows).into_iter().map(|(_, prediction)| prediction).collect();
            self.measure(&graph, &rows, predictions, None)
        })
    }

    /// One for each way to build the memories that is worth a try, and that the model can vouch for.
    pub fn designs(&self, group: &Group, steps: &Steps) -> Vec<Design> {
        let Subject { analysis, arrays, planner, .. } = self.subject;
        // These are made only for the kernels that no earlier design has the answers for.
        let graphs: Vec<_> = group.kernels.iter().map(|_| OnceCell::new()).collect();
        let rows: Vec<_> = group.kernels.iter().map(|_| OnceCell::new()).collect();
        let graph = |at: usize| graphs[at].get_or_init(|| self.graph(group, &group.kernels[at], steps));
        let rows = |at: usize| rows[at].get_or_init(|| Rows::of(analysis, graph(at), &Shared::default()).all);
        let key =
            |member: &Member| (member.kernel, member.loops.iter().map(|&position| steps[position]).collect());
        let members = || group.kernels.iter().enumerate();

        let demands: Vec<_> =
            members().map(|(at, it)| self.demands.get(key(it), || self.demands(rows(at)))).collect();
        let memories =
            demands.iter().flat_map(|it| it.iter()).filter_map(|(array, it)| Some(((*array)?, it)));
        let plan = |uses: Vec<(usize, &Arc<Prediction>)>| {
            let (array, predictions) = (uses[0].0, || uses.iter().map(|&(_, it)| it));
            Planned {
                array,
                plan: planner.plan(predictions(), !arrays.all[array].names.is_empty()),
                declared_m20k: predictions().map(|it| m20k(it)).fold(0, u64::saturating_add),
            }
        };
        let plans: Vec<_> = grouped(memories, |&(array, _)| array).into_iter().map(plan).collect();
        let positions: FxHashMap<_, _> = plans.iter().map(|it| it.array).zip(0..).collect();

        let mut designs = Vec::<Design>::new();
        for builds in combinations(&plans.iter().map(|it| self.builds(it)).collect::<Vec<_>>()) {
            let is_scarce = designs.first().is_none_or(|first| first.cost.m20k > self.fair_m20k);
            if !is_scarce && builds.iter().any(|build| build.spends_clock) {
                continue;
            }
            let outcome = |(array, declared): &(Option<usize>, Arc<Prediction>)| {
                let position = array.map(|array| positions[&array]);
                let after = position.and_then(|at| Some(plans[at].plan.outcome(builds[at].after?, declared)));
                after.unwrap_or(declared).clone()
            };
            let measure = |(at, member): (usize, &Member)| {
                let predictions: Vec<_> = demands[at].iter().map(outcome).collect();
                let addresses = predictions.iter().map(|it| Arc::as_ptr(it).addr()).collect();
                self.measures.get((key(member), addresses), || {
                    self.measure(graph(at), rows(at), predictions, self.premise)
                })
            };
            let measures: Vec<_> = members().map(measure).collect();
            if group.kernels.iter().zip(&measures).all(|(member, measure)| self.is_sound(member, measure)) {
                let builds: Vec<_> = plans.iter().zip(builds).collect();
                designs.push(self.design(group, steps, &builds, &measures));
            }
        }
        designs
    }

    fn graph(&self, group: &Group, member: &Member, steps: &Steps) -> Graph {
        let Subject { code, loops, .. } = self.subject;
        let mut factors = Factors::default();
        for &position in member.loops.iter().filter(|&&it| steps[it] != group.loops[it].today) {
            let choice = &group.loops[position];
            let (source, unroll) = (&loops.all[choice.id], choice.factors[steps[position]].unroll);
            factors.extend(source.headers_in(member.kernel).map(|header| (header, unroll)));
        }
        let mut graph = code[member.kernel].graph(&factors);
        self.premise.inspect(|premise| premise.adjust_graph(&mut graph));
        graph
    }

    fn demands(&self, rows: &[Row]) -> Demands {
        let Subject { analysis, arrays, .. } = self.subject;
        let mut demands = Vec::new();
        for row in rows {
            let array = arrays.by_place.get(&row.declared_place()).copied();
            demands.extend(row.built().into_iter().map(|built| (array, row.predict(analysis, built))));
        }
        demands
    }

    /// The one to prefer comes first: stall-free in the fewest blocks, and single-pumped if it can be.
    fn builds<'p>(&self, Planned { plan, declared_m20k, .. }: &'p Planned) -> Vec<Build<'p>> {
        let changed =
            |it: &'p Change| Build { choice: Some(it.choice), after: Some(&it.after), ..Build::default() };
        let blocks = |build: &Build| {
            let each = |case: &Case| m20k(&case.prediction).saturating_mul(case.count);
            build.after.map_or(*declared_m20k, |after| after.iter().map(each).fold(0, u64::saturating_add))
        };
        let declared = Build::default();
        let mended = [plan.best(), plan.cheapest(Pump::AsDeclared)].into_iter().flatten().map(changed);
        let stall_free = (!plan.is_arbitrated()).then_some(declared).into_iter().chain(mended);
        let first = stall_free.min_by_key(blocks).unwrap_or(declared);
        if self.premise == Some(Premise::Layout)
            && let Some(rewrite) = plan.rewrite()
        {
            return vec![Build {
                choice: rewrite.choice,
                after: Some(&rewrite.after),
                is_rewritten: true,
                ..declared
            }];
        }
        let doubled = if self.fair_m20k < u64::MAX { plan.double_pumped() } else { None };
        let others =
            [declared].into_iter().chain(doubled.map(|it| Build { spends_clock: true, ..changed(it) }));
        [first].into_iter().chain(others.filter(|other| blocks(other) < blocks(&first))).collect()
    }

    fn measure(
        &self,
        graph: &Graph,
        rows: &[Row],
        predictions: Vec<Arc<Prediction>>,
        premise: Option<Premise>,
    ) -> Measure {
        let Subject { analysis, trips, .. } = self.subject;
        let instances = rows
            .iter()
            .enumerate()
            .flat_map(|(position, row)| row.built().into_iter().map(move |it| (position, it)));
        let memories = instances.zip(predictions).map(|((row, built), prediction)| BuiltMemory {
            row,
            variable: built.variable,
            accesses: &built.share.accesses,
            prediction,
            is_shared: false,
        });
        let kernel = BuiltKernel { graph, family: analysis.family, memories: memories.collect() };
        let mut schedules = timing::schedules(&kernel);
        let reliances = premise.map(|it| it.adjust_schedules(graph, &mut schedules)).unwrap_or_default();
        let (durations, area) = (duration::durations(&kernel, &schedules, trips), analysis.area(&kernel));
        let unknown = kernel.memories.iter().filter(|it| it.prediction.system.verdict == Verdict::Unknown);
        let is_contested = |limit: &Option<Limit>| matches!(limit, Some(Limit::Contested { .. }));
        let contested = schedules.loops.iter().flatten().filter(|it| is_contested(&it.limit));
        let (total, counted) =
            (area.total(), durations.stages.iter().filter(|it| it.per == durations.kernel.per));
        Measure {
            cycles: durations.kernel.cycles,
            stages: counted.filter_map(|stage| stage.cycles).collect(),
            cost: Cost { m20k: total.m20k, dsp: total.whole_dsps() },
            doubts: area.gaps.len() + unknown.count() + contested.count(),
            may_alias: graph.buffers.len() > 1 && graph.buffers.iter().any(|buffer| !buffer.is_restrict),
            busy: busy_loops(graph, &durations),
            reliances,
        }
    }

    fn is_sound(&self, member: &Member, measure: &Measure) -> bool {
        let today = self.todays_measure(member);
        let is_in_time = match (measure.cycles, today.cycles) {
            (Some(cycles), Some(before)) => member.is_timed || cycles <= before,
            (cycles, before) => cycles.is_some() || before.is_none(),
        };
        is_in_time && measure.doubts <= today.doubts
    }

    fn design(
        &self,
        group: &Group,
        steps: &Steps,
        builds: &[(&Planned, Build)],
        measures: &[Arc<Measure>],
    ) -> Design {
        let timed = || group.kernels.iter().zip(measures).filter(|(member, _)| member.is_timed);
        let mut pace: Vec<_> =
            timed().flat_map(|(_, it)| it.cycles.iter().chain(&it.stages)).copied().collect();
        pace.sort_unstable_by(|a, b| b.cmp(a));
        let slowest = timed().max_by_key(|(_, measure)| measure.cycles);
        let busy = slowest.into_iter().flat_map(|(member, measure)| {
            let id_of = |header| self.subject.loops.by_header.get(header);
            let ids = measure.busy.iter().rev().filter_map(id_of);
            ids.filter_map(|&id| {
                member.loops.iter().copied().find(|&position| group.loops[position].id == id)
            })
        });
        let choices: Vec<_> =
            builds.iter().filter_map(|(it, build)| Some((it.array, build.choice?))).collect();
        let unrolled = group.loops.iter().zip(steps).filter(|&(it, &step)| step != it.today).count();
        let rewritten = builds.iter().filter(|(.., build)| build.is_rewritten);
        let rewritten = rewritten.map(|(it, _)| Reliance::Layout { array: it.array, plan: it.plan.clone() });
        let aliased = timed()
            .filter(|(it, _)| self.premise == Some(Premise::Restrict) && self.todays_measure(it).may_alias);
        let restricted = aliased.map(|(member, _)| Reliance::Restrict { kernel: member.kernel });
        let summed = timed().flat_map(|(_, measure)| measure.reliances.iter().cloned());
        let reliances: Vec<_> = rewritten.chain(restricted).chain(summed).collect();
        Design {
            steps: steps.clone(),
            pace,
            cost: measures.iter().fold(Cost::default(), |sum, measure| sum + measure.cost),
            effort: Effort {
                rules: (unrolled + choices.len() + reliances.len()) as u64,
                copies: group.all_copies(steps),
            },
            spends_clock: builds.iter().any(|(.., build)| build.spends_clock),
            busy: grouped(busy, |&position| position).iter().map(|same| same[0]).collect(),
            reliances,
            choices,
        }
    }
}

fn m20k(prediction: &Prediction) -> u64 {
    prediction.system.blocks().map_or(0, |blocks| blocks.m20k)
}

/// Each way to take one from every list. Of too many, only the first of each and the last of each.
fn combinations<T: Copy>(lists: &[Vec<T>]) -> Vec<Vec<T>> {
    let count = lists.iter().map(Vec::len).fold(1, usize::saturating_mul);
    if count > limits::BUILDS {
        return vec![
            lists.iter().map(|it| it[0]).collect(),
            lists.iter().map(|it| it[it.len() - 1]).collect(),
        ];
    }
    let numbered = |mut number: usize| {
        let digit = |list: &Vec<T>| {
            let item = list[number % list.len()];
            number /= list.len();
            item
        };
        lists.iter().map(digit).collect()
    };
    (0..count).map(numbered).collect()
}

fn busy_loops(graph: &Graph, durations: &Durations) -> Vec<Offset> {
    let stages = durations.stages.iter().enumerate().filter(|(_, it)| it.per == durations.kernel.per);
    let Some((slowest, whole)) = stages.max_by_key(|(_, stage)| stage.cycles) else { return Vec::new() };
    let least = whole.cycles.unwrap_or(0) / limits::NEGLIGIBLE;
    let loops = graph.loops.iter().zip(&durations.loops);
    let busy = loops.filter(|(_, it)| it.is_some_and(|it| it.stage == slowest && it.cycles >= Some(least)));
    busy.map(|(it, _)| it.header).collect()
}
