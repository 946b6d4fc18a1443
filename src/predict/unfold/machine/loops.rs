//! Loops. One that is unrolled is run copy by copy. One that stays rolled is run for any iteration.

use super::Machine;
use super::blocks::{Ending, Pass, leaves};
use super::contents::Place;
use super::paths::{Path, Paths};
use super::widening::{Head, Variations};
use crate::limits::report as limits;
use crate::predict::graph::access::{ArmId, Cause, Direction, Doubt, When};
use crate::predict::graph::loops::{self as graph, Controls, LoopId, Promise, Trips, Unroll};
use crate::predict::graph::node::{NodeId, Target};
use crate::predict::unfold::builder;
use crate::predict::unfold::code::{Loop, Promised};
use crate::predict::unfold::stack::{Context, Frame};
use crate::predict::unfold::trips::{Course, Test};
use crate::predict::unfold::values::{Kind, Object, Value};
use crate::translate::words::Offset;
use rustc_hash::{FxHashMap, FxHashSet};

/// The most trips of a light loop that the back end is taken to unroll unasked. Those in `ac_int`
/// have one for each 32 bits.
const SHORT_TRIPS: u32 = 8;

/// What earlier passes have shown, so that a nest does not repeat its trials at each level.
#[derive(Default)]
pub struct Lessons {
    /// What varies in each rolled loop.
    variations: FxHashMap<Context, Variations>,
    /// The loops that are too large to unroll.
    too_large: FxHashSet<Offset>,
    /// For the loops that were tried as short ones, whether they were.
    is_short: FxHashMap<Offset, bool>,
    /// The lowest local that has escaped in this pass over a loop.
    lowest_escape: Option<u32>,
    /// Counts what keeps a loop from being light: all but arithmetic on integers in registers.
    heavy_steps: u64,
    heavy_stores: u64,
}

impl Lessons {
    pub fn note_heavy(&mut self) {
        self.heavy_steps += 1;
    }

    pub fn note_heavy_access(&mut self, direction: Direction) {
        self.heavy_steps += 1;
        self.heavy_stores += u64::from(direction == Direction::Store);
    }

    pub fn heavy_stores(&self) -> u64 {
        self.heavy_stores
    }

    pub fn note_escape(&mut self, local: u32) {
        self.lowest_escape = Some(self.lowest_escape.map_or(local, |lowest| lowest.min(local)));
    }
}

/// How far the run has come, so that what a trial adds can be taken back.
#[derive(Clone, Copy)]
struct Mark {
    builder: builder::Mark,
    node: NodeId,
    arm: ArmId,
    when: When,
}

/// A pass over a rolled loop.
struct Iteration {
    id: LoopId,
    head: Head,
    pass: Pass,
}

impl<'a> Machine<'a> {
    fn mark(&self) -> Mark {
        Mark {
            builder: self.builder.mark(),
            node: self.values.nodes.next(),
            arm: self.branches.next(),
            when: self.here.when,
        }
    }

    fn take_back(&mut self, mark: Mark) {
        self.builder.take_back(mark.builder);
        self.values.nodes.truncate(mark.node);
        self.branches.truncate(mark.arm);
        self.here.when = mark.when;
    }

    /// Returns the ways out of the loop.
    pub fn run_loop(&mut self, frame: Frame<'a>, id: usize, entry: Path) -> Paths {
        let it = &frame.code.loops[id];
        self.resume(entry);
        let entry = self.leave();
        let cause = match (self.try_unrolling(frame, id, &entry), self.unroll(frame, id)) {
            (Ok(exits), _) => return exits,
            (Err(Cause::UnknownTrips), Unroll::By(copies)) => {
                return self.run_rolled(frame, id, entry, copies);
            }
            (Err(Cause::UnknownTrips), Unroll::Unasked) => return self.run_rolled(frame, id, entry, 1),
            (Err(cause), _) => cause,
        };
        if cause == Cause::UnrollLimit {
            self.lessons.too_large.insert(it.at);
        }
        let (outer, doubt, instance) =
            (self.here.doubt, Doubt { cause, at: it.at }, self.builder.graph.loops.len());
        self.here.doubt = outer.or(Some(doubt));
        let exits = self.run_rolled(frame, id, entry, 1);
        self.builder.graph.loops[instance].doubt = Some(cause);
        self.here.doubt = outer;
        exits
    }

    /// Unrolling by a count leaves no loop if the trips are no more than that.
    fn try_unrolling(&mut self, frame: Frame<'a>, id: usize, entry: &Path) -> Result<Paths, Cause> {
        let Loop { at, is_unmodelled, .. } = frame.code.loops[id];
        let is_rolled = || self.lessons.variations.contains_key(&self.here.context.then(at));
        match self.unroll(frame, id) {
            _ if is_unmodelled => Err(Cause::Unmodelled),
            Unroll::Unasked | Unroll::By(1)
                if self.lessons.is_short.get(&at) == Some(&true) && !is_rolled() =>
            {
                self.run_short(frame, id, entry).ok_or(Cause::UnknownTrips)
            }
            Unroll::Unasked | Unroll::By(1) => Err(Cause::UnknownTrips),
            _ if self.lessons.too_large.contains(&at) => Err(Cause::UnrollLimit),
            Unroll::By(copies) if copies > limits::UNROLLED_COPIES => Err(Cause::UnrollLimit),
            Unroll::By(_) if is_rolled() => Err(Cause::UnknownTrips),
            Unroll::By(copies) => self.run_unrolled(frame, id, entry, copies),
            Unroll::Full => self.run_unrolled(frame, id, entry, u32::MAX),
        }
    }

    /// No loop is built for one iteration, or for a few light ones.
    fn run_short(&mut self, frame: Frame<'a>, id: usize, entry: &Path) -> Option<Paths> {
        let exits = self.run_unrolled(frame, id, entry, 1).ok();
        self.lessons.is_short.insert(frame.code.loops[id].at, exits.is_some());
        exits
    }

    /// Runs the loop to its end, if constants say that it ends within `most` iterations.
    fn run_unrolled(&mut self, frame: Frame<'a>, id: usize, entry: &Path, most: u32) -> Result<Paths, Cause> {
        let mark = self.mark();
        let (steps, heavy_steps) = (self.values.steps, self.lessons.heavy_steps);
        let (accesses, symbols) = (self.builder.on_chip.len(), self.values.symbols.count());
        let instance = self.open_loop(frame, id, entry, None);
        let (mut exits, mut path, mut has_early_exit) = (Paths::default(), entry.clone(), false);
        let mut cause = Cause::UnknownTrips;
        for copy in 0.. {
            let values = (self.builder.on_chip.len() - accesses).max(self.values.symbols.count() - symbols);
            let is_too_large =
                self.values.steps - steps > limits::UNROLL_STEPS || values > limits::VALUES / 4;
            if copy > limits::UNROLLED_COPIES || is_too_large {
                cause = Cause::UnrollLimit;
                break;
            }
            let is_light =
                self.unroll(frame, id) == Unroll::Unasked && self.lessons.heavy_steps == heavy_steps;
            let most = if is_light { SHORT_TRIPS } else { most };
            if copy > most || (copy == most && !self.leaves_at_once(frame, id, &path)) {
                break;
            }
            let Pass { back, exits: more, ending, .. } = self.run_copy(frame, id, copy, path);
            self.add_paths(&mut exits, more);
            has_early_exit |=
                ending.is_irregular || ending.tests.iter().any(|it| it.condition.value().is_none());
            match back {
                None => {
                    self.close_loop(instance).trips = match ending.tests.last() {
                        Some(test) if !has_early_exit => Trips::Constant(u64::from(copy) + test.begun),
                        _ => Trips::Unknown,
                    };
                    return Ok(exits);
                }
                Some(back) if ending.is_counted => path = back,
                Some(_) => break,
            }
        }
        self.take_back(mark);
        Err(cause)
    }

    fn open_loop(&mut self, frame: Frame, id: usize, entry: &Path, copies: Option<u32>) -> LoopId {
        let it = &frame.code.loops[id];
        self.builder.add_loop(graph::Loop {
            parent: self.values.symbols.open_loop(),
            copies,
            call: self.here.call,
            entry: entry.share.arm,
            latch: entry.share.arm,
            controls: Controls { unroll: self.unroll(frame, id), ..it.controls },
            ..graph::Loop::new(frame.code.blocks[it.header].label, it.at, self.values.nodes.next())
        })
    }

    fn unroll(&self, frame: Frame, id: usize) -> Unroll {
        let it = &frame.code.loops[id];
        self.factors.get(&frame.code.blocks[it.header].label).copied().unwrap_or(it.controls.unroll)
    }

    fn close_loop(&mut self, id: LoopId) -> &mut graph::Loop {
        let closed = &mut self.builder.graph.loops[id as usize];
        closed.nodes.end = self.values.nodes.next();
        closed
    }

    fn run_copy(&mut self, frame: Frame<'a>, id: usize, copy: u32, path: Path) -> Pass {
        let (it, outer) = (&frame.code.loops[id], self.here.context);
        self.here.context = outer.then((it.at, copy));
        let pass = self.pass(frame, Some(id), it.header, path);
        self.here.context = outer;
        pass
    }

    /// Whether the test in the header surely ends the loop.
    fn leaves_at_once(&mut self, frame: Frame<'a>, id: usize, path: &Path) -> bool {
        let header = frame.code.loops[id].header;
        if !frame.code.blocks[header].targets().any(|target| leaves(frame.code, Some(id), target)) {
            return false;
        }
        let mark = self.mark();
        let mut onward = self.run_header(frame, id, path.clone());
        self.take_back(mark);
        std::iter::from_fn(|| onward.pop()).all(|(target, _)| leaves(frame.code, Some(id), target))
    }

    /// Passes over the loop until a pass shows nothing new, and keeps the nodes of the last.
    fn run_rolled(&mut self, frame: Frame<'a>, id: usize, entry: Path, copies: u32) -> Paths {
        let (it, before) = (&frame.code.loops[id], self.mark());
        let (key, heavy_steps) = (self.here.context.then(it.at), self.lessons.heavy_steps);
        let mut variations = self.lessons.variations.remove(&key).unwrap_or_default();
        let mut may_be_short = variations.is_empty() && copies == 1 && !it.is_unmodelled;
        let mut passes = 0;
        let last = loop {
            self.take_back(before);
            let (outer_escape, surprises) = (self.lessons.lowest_escape.take(), self.outside.surprises);
            let mut iteration = self.run_iteration(frame, id, &entry, copies, &mut variations);
            let looks_short = std::mem::take(&mut may_be_short)
                && self.looks_short(frame, id, &iteration.pass, heavy_steps);
            let has_grown = !looks_short && self.learn_from(it, &mut iteration, &mut variations, passes);
            // A local that escapes in one iteration may hold anything from the start of the next.
            let has_escape =
                self.lessons.lowest_escape.is_some_and(|local| (local as usize) < self.stack.locals.len());
            outer_escape.into_iter().for_each(|local| self.lessons.note_escape(local));
            let has_surprise = self.outside.surprises > surprises;
            if self.is_exhausted() || !(looks_short || has_grown || has_escape || has_surprise) {
                break iteration;
            } else if looks_short {
                self.take_back(before);
                if let Some(exits) = self.run_short(frame, id, &entry) {
                    return exits;
                }
            }
            passes += 1;
        };
        self.lessons.variations.insert(key, variations);
        self.lessons.note_heavy();
        self.here.when = before.when;
        self.start_region(None);
        self.keep(last, entry.share.arm)
    }

    /// Whether a first pass, which has run with the first values, makes a trial worth while.
    fn looks_short(&mut self, frame: Frame<'a>, id: usize, first: &Pass, heavy_steps: u64) -> bool {
        let it = &frame.code.loops[id];
        let is_light = self.unroll(frame, id) == Unroll::Unasked && self.lessons.heavy_steps == heavy_steps;
        (is_light && first.ending.is_counted && self.lessons.is_short.get(&it.at) != Some(&false))
            || first.back.as_ref().is_none_or(|back| self.leaves_at_once(frame, id, back))
    }

    /// One iteration of a rolled loop, which is `copies` of the source's.
    fn run_iteration(
        &mut self,
        frame: Frame<'a>,
        id: usize,
        entry: &Path,
        copies: u32,
        variations: &mut Variations,
    ) -> Iteration {
        let (it, instance) = (&frame.code.loops[id], self.open_loop(frame, id, entry, Some(copies)));
        self.values.symbols.enter_loop(instance);
        self.start_region(Some(it));
        self.here.at = it.at;
        self.resume(entry.clone());
        let head = self.generalise(instance, variations);
        let path = self.leave();
        let mut whole = self.run_copy(frame, id, 0, path);
        for copy in 1..copies {
            let Some(back) = whole.back.take() else { break };
            self.builder.graph.loops[instance as usize].later_copies.push(self.values.nodes.next());
            let Pass { back, exits, ending, .. } = self.run_copy(frame, id, copy, back);
            whole.back = back;
            self.add_paths(&mut whole.exits, exits);
            whole
                .ending
                .tests
                .extend(ending.tests.iter().map(|&it| Test { begun: it.begun + u64::from(copy), ..it }));
            whole.ending.selectors.extend(ending.selectors);
            whole.ending.is_irregular |= ending.is_irregular;
        }
        self.values.symbols.leave_loop();
        let promises =
            it.promises.iter().filter_map(|promised| self.promise(frame, entry, promised)).collect();
        let built = &mut self.builder.graph.loops[instance as usize];
        built.promises = promises;
        built.latch = whole.back.as_ref().map_or(built.entry, |back| back.share.arm);
        built.is_endless = whole.exits.is_empty();
        Iteration { id: instance, head, pass: whole }
    }

    /// The memory that an `ivdep` names, just after a pass over its loop.
    fn promise(&mut self, frame: Frame, entry: &Path, promised: &Promised) -> Option<Promise> {
        let Value::Pointer(mut pointer) = self.stack.get(frame, promised.address).value else { return None };
        let mut bytes = 0..u64::MAX;
        if promised.size.is_none() {
            let current = std::mem::replace(&mut self.state, entry.state.clone());
            let held = self.read(
                Place { pointer, address: NodeId::CONSTANT, is_certain: true },
                Some(8),
                Kind::Pointer,
            );
            self.state = current;
            let Value::Pointer(held) = held.value else { return None };
            pointer = held;
        }
        let target = match pointer.object {
            Object::Buffer(buffer) => Target::Buffer(buffer),
            _ => {
                let (memory, pointer) = self.memory_of(pointer)?;
                if let Some((start, size)) = pointer.offset.value().zip(promised.size) {
                    bytes = start as u64..size.saturating_add(start as u64);
                }
                Target::Memory(memory)
            }
        };
        Some(Promise { target, bytes, length: promised.length })
    }

    /// Says whether the iteration came back with anything that its head did not allow for.
    fn learn_from(
        &mut self,
        it: &Loop,
        iteration: &mut Iteration,
        variations: &mut Variations,
        passes: u32,
    ) -> bool {
        let Some(back) = iteration.pass.back.take() else { return false };
        (self.here.at, self.state) = (it.at, back.state);
        self.carry(&mut iteration.head);
        self.learn(variations, &iteration.head, passes)
    }

    /// Makes the last pass the loop's, and returns the ways out.
    fn keep(&mut self, Iteration { id, head, pass }: Iteration, entry: ArmId) -> Paths {
        let (Ending { mut tests, body, is_irregular, selectors, .. }, mut exits) = (pass.ending, pass.exits);
        if is_irregular {
            tests.clear();
        }
        self.builder.set_course(id, Course { counters: head.counters(), tests, entry, body });
        self.leave_loop(&mut exits, entry, selectors.first().copied().unwrap_or(NodeId::CONSTANT));
        self.close_loop(id).exits = selectors;
        exits
    }

    /// Code that a loop follows or precedes shares its ports with it, unless a pipelined loop around
    /// both keeps them busy at once, or they are fused into one.
    fn start_region(&mut self, entered: Option<&Loop>) {
        let (when, fused) = (&mut self.here.when, self.here.fused_phase);
        when.region = self.values.symbols.new_name();
        if !when.is_pipelined {
            when.phase = match (fused, entered) {
                (Some(phase), Some(it)) if !it.controls.forbids_fusion => phase,
                _ => when.region,
            };
        }
        if let Some(it) = entered {
            let overlaps = it.controls.allow_overlap();
            when.is_pipelined |= overlaps;
            when.interval = if overlaps { it.controls.interval.unwrap_or(1) } else { When::UNPIPELINED };
        }
    }
}
