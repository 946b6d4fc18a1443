//! Loops. One that is unrolled is run copy by copy. One that stays rolled is run for any iteration.

use super::code::{Loop, Unroll};
use super::machine::{Frame, Machine};
use super::paths::{Path, Paths};
use super::program::Purpose;
use super::run::{Pass, leaves};
use crate::limits::report as limits;
use crate::predict::graph::trace::{Cause, Doubt, When};

/// How much has been found, so that what a trial adds can be taken back.
#[derive(Clone, Copy)]
struct Mark {
    recorded: usize,
    trips: usize,
    when: When,
}

impl<'a> Machine<'a> {
    fn mark(&self) -> Mark {
        Mark { recorded: self.recorded.len(), trips: self.trips.len(), when: self.when }
    }

    fn take_back(&mut self, mark: Mark) {
        self.recorded.truncate(mark.recorded);
        self.trips.truncate(mark.trips);
        self.when = mark.when;
    }

    /// Returns the ways out of the loop.
    pub fn run_loop(&mut self, frame: Frame<'a>, id: usize, entry: Path) -> Paths {
        let it = &frame.code.loops[id];
        let unroll = if self.program.purpose == Purpose::Trips { Unroll::By(1) } else { it.unroll };
        let cause = match (self.try_unrolling(frame, id, &entry, unroll), unroll) {
            (Ok(exits), _) => return exits,
            (Err(Cause::UnknownTrips), Unroll::By(copies)) => {
                return self.run_rolled(frame, id, entry, copies);
            }
            (Err(cause), _) => cause,
        };
        if cause == Cause::UnrollLimit {
            self.too_large.insert(it.at);
        }
        let outer = self.doubt;
        self.doubt = outer.or(Some(Doubt { cause, at: it.at }));
        let exits = self.run_rolled(frame, id, entry, 1);
        self.doubt = outer;
        exits
    }

    /// Unrolling by a count leaves no loop if the trips are no more than that. Earlier runs tell
    /// which trials are worth making, so that a nest does not double its trials at each level.
    fn try_unrolling(
        &mut self,
        frame: Frame<'a>,
        id: usize,
        entry: &Path,
        unroll: Unroll,
    ) -> Result<Paths, Cause> {
        let at = frame.code.loops[id].at;
        match unroll {
            Unroll::By(1) if !self.ran_once.contains(&at) => Err(Cause::UnknownTrips),
            Unroll::By(2..) | Unroll::Full if self.too_large.contains(&at) => Err(Cause::UnrollLimit),
            Unroll::By(copies) if copies > limits::UNROLLED_COPIES => Err(Cause::UnrollLimit),
            Unroll::By(_) if self.variations.contains_key(&self.call_path.then(at)) => {
                Err(Cause::UnknownTrips)
            }
            Unroll::By(1) => self.run_once(frame, id, entry).ok_or(Cause::UnknownTrips),
            Unroll::By(copies) => self.run_unrolled(frame, id, entry, copies),
            Unroll::Full => self.run_unrolled(frame, id, entry, u32::MAX),
        }
    }

    /// No loop is built for one iteration, as the many loops in `ac_int` have.
    fn run_once(&mut self, frame: Frame<'a>, id: usize, entry: &Path) -> Option<Paths> {
        let (at, exits) = (frame.code.loops[id].at, self.run_unrolled(frame, id, entry, 1).ok());
        if exits.is_some() {
            self.ran_once.insert(at);
        } else {
            self.ran_once.remove(&at);
        }
        exits
    }

    /// Runs the loop to its end, if constants say that it ends within `most` iterations.
    fn run_unrolled(&mut self, frame: Frame<'a>, id: usize, entry: &Path, most: u32) -> Result<Paths, Cause> {
        let (mark, first_step, first_symbol) = (self.mark(), self.steps, self.symbols.count());
        let (mut exits, mut path) = (Paths::default(), entry.clone());
        let mut cause = Cause::UnknownTrips;
        for copy in 0..=most {
            let values = (self.recorded.len() - mark.recorded).max(self.symbols.count() - first_symbol);
            let is_too_large = self.steps - first_step > limits::UNROLL_STEPS || values > limits::VALUES / 4;
            if copy > limits::UNROLLED_COPIES || is_too_large {
                cause = Cause::UnrollLimit;
                break;
            }
            if copy == most && !self.leaves_at_once(frame, id, &path) {
                break;
            }
            let mut pass = self.run_copy(frame, id, copy, path);
            while let Some((target, exit)) = pass.exits.pop() {
                self.add_path(&mut exits, target, exit);
            }
            match pass.back {
                None => {
                    self.note_ended(frame, id, copy, &pass.tests);
                    return Ok(exits);
                }
                Some(back) if pass.is_counted => path = back,
                Some(_) => break,
            }
        }
        self.take_back(mark);
        Err(cause)
    }

    fn run_copy(&mut self, frame: Frame<'a>, id: usize, copy: u32, path: Path) -> Pass {
        let (it, outer) = (&frame.code.loops[id], self.call_path);
        self.call_path = outer.then((it.at, copy));
        let pass = self.pass(frame, Some(id), it.header, path);
        self.call_path = outer;
        pass
    }

    /// Whether the test in the header surely ends the loop.
    fn leaves_at_once(&mut self, frame: Frame<'a>, id: usize, path: &Path) -> bool {
        let header = frame.code.loops[id].header;
        if !frame.code.blocks[header].targets().any(|target| leaves(frame.code, Some(id), target)) {
            return false;
        }
        let mark = self.mark();
        let mut onward = self.run_block(frame, Some(id), header, path.clone(), &mut Pass::default());
        self.take_back(mark);
        std::iter::from_fn(|| onward.pop()).all(|(target, _)| leaves(frame.code, Some(id), target))
    }

    /// One iteration of a rolled loop, which is `copies` of the source's.
    fn run_iteration(&mut self, frame: Frame<'a>, id: usize, copies: u32, head: Path) -> Pass {
        let mut whole = self.run_copy(frame, id, 0, head);
        for copy in 1..copies {
            let Some(back) = whole.back.take() else { break };
            let mut pass = self.run_copy(frame, id, copy, back);
            whole.back = pass.back;
            while let Some((target, exit)) = pass.exits.pop() {
                self.add_path(&mut whole.exits, target, exit);
            }
        }
        whole
    }

    /// Passes over the loop until a pass shows nothing new, and keeps the accesses of the last.
    fn run_rolled(&mut self, frame: Frame<'a>, id: usize, entry: Path, copies: u32) -> Paths {
        let it = &frame.code.loops[id];
        let (key, before, outer_escape) = (self.call_path.then(it.at), self.mark(), self.lowest_escape);
        let mut variations = self.variations.remove(&key).unwrap_or_default();
        let mut may_run_once = variations.is_empty() && copies == 1;
        let (mut lowest_escape, mut exits) = (outer_escape, Paths::default());
        for passes in 0.. {
            self.take_back(before);
            self.start_stretch(Some(it));
            (self.at, self.lowest_escape) = (it.at, u32::MAX);
            self.resume(entry.clone());
            let counters = self.generalise(&mut variations);
            let head = self.leave();
            let pass = self.run_iteration(frame, id, copies, head.clone());
            if std::mem::take(&mut may_run_once) && self.is_last_iteration(frame, id, &pass) {
                self.take_back(before);
                self.lowest_escape = self.lowest_escape.min(outer_escape);
                match self.run_once(frame, id, &entry) {
                    Some(exits) => return exits,
                    None if self.is_exhausted() => break,
                    None => continue,
                }
            }
            exits = pass.exits;
            let Some(back) = pass.back else { break };
            self.at = it.at;
            self.resume(back);
            let has_grown = self.learn(&mut variations, &head.state, passes);
            lowest_escape = lowest_escape.min(self.lowest_escape);
            // A local that escapes in one iteration may hold anything from the start of the next.
            let outer_local_escaped = (self.lowest_escape as usize) < self.stack.len();
            if !has_grown && !outer_local_escaped {
                self.note_rolled(frame, id, &counters, &pass.tests);
                break;
            }
        }
        self.variations.insert(key, variations);
        (self.when, self.lowest_escape) = (before.when, lowest_escape.min(self.lowest_escape));
        self.start_stretch(None);
        exits.leave_loop(entry.arm);
        exits
    }

    fn is_last_iteration(&mut self, frame: Frame<'a>, id: usize, pass: &Pass) -> bool {
        pass.back.as_ref().is_none_or(|back| self.leaves_at_once(frame, id, back))
    }

    /// Code that a loop follows or precedes shares its ports with it, unless a pipelined loop around
    /// both keeps them busy at once.
    fn start_stretch(&mut self, entered: Option<&Loop>) {
        self.when.stretch = self.next_number();
        if !self.when.is_pipelined {
            self.when.phase = self.when.stretch;
        }
        if let Some(it) = entered {
            self.when.is_pipelined |= it.is_pipelined;
            self.when.interval = if it.is_pipelined { it.interval } else { When::UNPIPELINED };
        }
    }
}
