//! Runs the first iterations of a loop on the addresses of one memory, until a load meets an earlier iteration's store.
//!
//! An address is a start, a step for each loop, and a sum of values that the loop does not change. Those with the same
//! sum are a *family*, and a known distance apart. A load is no witness if its own iteration may have stored there first.

use super::certainty::Length;
use super::{Claim, Distance, Witness};
use crate::predict::banking::words::greatest_common_divisor;
use crate::predict::graph::access::{Access, Direction};
use crate::predict::graph::address::{Base, Symbol};
use crate::predict::graph::loops::{LoopId, Trips};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};
use std::ops::ControlFlow::{self, Break, Continue};
use std::ops::Range;

/// The steps that a replay may take. No pipeline is so deep that a longer distance would do harm.
const STEPS: u64 = 1 << 18;

/// The iterations of an inner loop that are run.
const INNER_ITERATIONS: u64 = 1 << 12;

/// How deep the loops may nest, the promising one included.
const DEPTH: usize = 8;

enum Step<'a> {
    Touch(Touch<'a>),
    /// Stores that may go anywhere.
    Clobber,
    Repeat {
        iterations: u64,
        body: Vec<Step<'a>>,
    },
}

struct Touch<'a> {
    access: &'a Access,
    family: usize,
    /// For each loop around it, from the promising one inwards.
    steps: SmallVec<[i64; 2]>,
    size: u64,
    can_testify: bool,
}

/// A step of the promising loop's body, in one of its unrolled copies.
struct Outermost<'a> {
    copy: u64,
    step: Step<'a>,
}

/// The accesses inside a loop, each with the loops around it from the promising one inwards.
type Nested<'a> = (&'a Access, SmallVec<[LoopId; 2]>);

pub fn witness<'a>(claim: &Claim<'a, '_>) -> Option<Witness<'a>> {
    let has =
        |direction| claim.accesses.iter().any(|it| it.site.direction == direction && claim.can_testify(it));
    if !has(Direction::Load) || !has(Direction::Store) {
        return None;
    }
    let mut script = Script { claim, families: FxHashMap::default(), word: 0, strides: Vec::new() };
    let body = script.outermost();
    let word = script.word.max(1);
    script.strides.dedup();
    let mut replay = Replay {
        claim,
        word,
        steps_left: STEPS + 8 * claim.accesses.len() as u64,
        counters: smallvec![0],
        trip: 0,
        stored: Stored::Nothing,
        words: FxHashMap::default(),
        reach: None,
    };
    replay.run(&body, if let [only] = script.strides[..] { Some(only) } else { None }).break_value().flatten()
}

/// Turns accesses into steps.
struct Script<'a, 'p> {
    claim: &'p Claim<'a, 'p>,
    families: FxHashMap<SmallVec<[(Symbol, i64); 2]>, usize>,
    /// The most bytes that every start, step and size is a multiple of.
    word: u64,
    /// Each access's step in the promising loop.
    strides: Vec<i64>,
}

impl<'a> Script<'a, '_> {
    fn outermost(&mut self) -> Vec<Outermost<'a>> {
        let Claim { graph, id, .. } = *self.claim;
        let nested = |&access: &&'a Access| {
            let mut around: SmallVec<_> =
                graph.loops_around(access.node).take_while(|&it| it >= id).collect();
            around.reverse();
            (access, around)
        };
        let all: Vec<Nested> = self.claim.accesses.iter().map(nested).collect();
        let copy = |(access, _): &Nested| {
            graph.loops[id as usize].later_copies.partition_point(|&first| first <= access.node)
        };
        let mut body = Vec::new();
        for accesses in all.chunk_by(|a, b| copy(a) == copy(b)) {
            let copy = copy(&accesses[0]) as u64;
            body.extend(self.body(accesses, 1).into_iter().map(|step| Outermost { copy, step }));
        }
        body
    }

    /// `accesses` share the first `depth` loops around them.
    fn body(&mut self, accesses: &[Nested<'a>], depth: usize) -> Vec<Step<'a>> {
        let mut steps = Vec::new();
        for same in accesses.chunk_by(|(_, a), (_, b)| a.len() > depth && a.get(depth) == b.get(depth)) {
            let (access, around) = &same[0];
            let is_complete = match around.get(depth) {
                None => self.touch(access, around).map(|touch| steps.push(Step::Touch(touch))).is_some(),
                Some(_) if depth == DEPTH => false,
                Some(&inner) => {
                    let (iterations, are_all) = self.iterations(inner);
                    steps.push(Step::Repeat { iterations, body: self.body(same, depth + 1) });
                    are_all
                }
            };
            if !is_complete && same.iter().any(|(it, _)| it.site.direction == Direction::Store) {
                steps.push(Step::Clobber);
            }
        }
        steps
    }

    /// Those of an inner loop that are run, and whether it has no more.
    fn iterations(&self, inner: LoopId) -> (u64, bool) {
        let it = &self.claim.graph.loops[inner as usize];
        let copies = u64::from(it.copies.unwrap_or(1));
        match self.claim.certainty.length(inner, self.claim.id) {
            Some(Length::AtLeast(trips)) => {
                let iterations = (trips / copies).min(INNER_ITERATIONS);
                (iterations, it.trips == Trips::Constant(iterations * copies))
            }
            Some(Length::Open) => (1, false),
            None => (0, false),
        }
    }

    /// `None` unless its address moves by constant steps.
    fn touch(&mut self, access: &'a Access, around: &[LoopId]) -> Option<Touch<'a>> {
        let (graph, address) = (self.claim.graph, &access.address);
        let steps: SmallVec<[i64; 2]> =
            around.iter().map(|&id| graph.step(access, id)).collect::<Option<_>>()?;
        if address.base == Base::UNRELATED {
            return None;
        }
        let size = access.size?;
        let is_fixed = |symbol| graph.variables.get(symbol).is_none_or(|it| !around.contains(&it.within));
        let sum = address.terms.iter().filter(|it| is_fixed(&it.symbol)).map(|it| (it.symbol, it.factor));
        let next = self.families.len();
        let family = *self.families.entry(sum.collect()).or_insert(next);
        let lengths = steps.iter().chain([&address.constant]).map(|it| it.unsigned_abs()).chain([size]);
        self.word = lengths.fold(self.word, greatest_common_divisor);
        self.strides.push(steps[0]);
        Some(Touch { access, family, steps, size, can_testify: self.claim.can_testify(access) })
    }
}

/// Where the current trip may have stored so far.
#[derive(Clone, Copy, PartialEq)]
enum Stored {
    Nothing,
    In { family: usize },
    Anywhere,
}

#[derive(Clone, Copy)]
struct Word<'a> {
    /// The last trip that may have stored it.
    touched_in: u64,
    /// The last that surely has, and how.
    last_store: Option<(u64, &'a Access)>,
}

struct Replay<'a, 'p> {
    claim: &'p Claim<'a, 'p>,
    /// The bytes of a word.
    word: u64,
    steps_left: u64,
    /// The iteration that each open loop is in.
    counters: SmallVec<[i64; 4]>,
    /// That of the promising loop, as the source counts.
    trip: u64,
    stored: Stored,
    /// By family and address.
    words: FxHashMap<(usize, i64), Word<'a>>,
    /// The addresses that the first iteration touches.
    reach: Option<Range<i64>>,
}

/// Stops with a witness, or with none when there is no point in going on.
type Outcome<'a> = ControlFlow<Option<Witness<'a>>>;

impl<'a> Replay<'a, '_> {
    /// With a `common_step`, each iteration is like the first, which need only be left behind.
    fn run(&mut self, body: &[Outermost<'a>], common_step: Option<i64>) -> Outcome<'a> {
        let copies = u64::from(self.claim.graph.loops[self.claim.id as usize].copies.unwrap_or(1));
        for iteration in 0.. {
            self.counters[0] = iteration as i64;
            for steps in body.chunk_by(|a, b| a.copy == b.copy) {
                (self.trip, self.stored) = (iteration * copies + steps[0].copy, Stored::Nothing);
                if self.trip >= self.claim.trips {
                    return Break(None);
                }
                steps.iter().try_for_each(|it| self.step(&it.step))?;
            }
            self.spend()?;
            let reach = self.reach.as_ref().map_or(0, |reach| reach.end.abs_diff(reach.start));
            if common_step.is_some_and(|step| iteration > reach.checked_div(step.unsigned_abs()).unwrap_or(0))
            {
                break;
            }
        }
        Continue(())
    }

    fn spend(&mut self) -> Outcome<'a> {
        self.steps_left = self.steps_left.saturating_sub(1);
        if self.steps_left == 0 { Break(None) } else { Continue(()) }
    }

    fn step(&mut self, step: &Step<'a>) -> Outcome<'a> {
        match step {
            Step::Touch(touch) => self.touch(touch)?,
            Step::Clobber => self.stored = Stored::Anywhere,
            Step::Repeat { iterations, body } => {
                for iteration in 0..*iterations {
                    self.counters.push(iteration as i64);
                    body.iter().try_for_each(|step| self.step(step))?;
                    self.counters.pop();
                }
            }
        }
        self.spend()
    }

    fn touch(&mut self, touch: &Touch<'a>) -> Outcome<'a> {
        let moved = touch.steps.iter().zip(&self.counters).map(|(step, counter)| step.wrapping_mul(*counter));
        let start = moved.fold(touch.access.address.constant, i64::wrapping_add);
        let end = start.saturating_add_unsigned(touch.size);
        if self.counters[0] == 0 {
            self.reach =
                Some(self.reach.take().map_or(start..end, |it| it.start.min(start)..it.end.max(end)));
        }
        for address in (start..end).step_by(self.word as usize) {
            self.spend()?;
            match touch.access.site.direction {
                Direction::Load => self.load(touch, address)?,
                Direction::Store => self.store(touch, address),
            }
        }
        Continue(())
    }

    fn load(&self, touch: &Touch<'a>, address: i64) -> Outcome<'a> {
        let (load, family) = (touch.access, touch.family);
        let may_be_own = ![Stored::Nothing, Stored::In { family }].contains(&self.stored);
        match self.words.get(&(family, address)) {
            Some(&Word { touched_in, last_store: Some((trip, store)) })
                if touch.can_testify
                    && !may_be_own
                    && touched_in < self.trip
                    && Some(self.trip - trip) < self.claim.between(store, load) =>
            {
                Break(Some(Witness { store, load, distance: Distance::Exactly(self.trip - trip) }))
            }
            _ => Continue(()),
        }
    }

    fn store(&mut self, touch: &Touch<'a>, address: i64) {
        let own = Stored::In { family: touch.family };
        self.stored = if [Stored::Nothing, own].contains(&self.stored) { own } else { Stored::Anywhere };
        let word =
            self.words.entry((touch.family, address)).or_insert(Word { touched_in: 0, last_store: None });
        word.touched_in = self.trip;
        if touch.can_testify {
            word.last_store = Some((self.trip, touch.access));
        }
    }
}
