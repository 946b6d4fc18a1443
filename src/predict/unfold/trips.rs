//! How often a loop runs, where constants decide it.

use super::code::Exit;
use super::fixpoint::Counter;
use super::machine::{Frame, Machine};
use super::program::Purpose;
use super::run::{Test, chosen, leaves};
use super::symbols::{Int, Substitution, wrap};
use super::value::Value;

/// Iterations that are tried one by one, which is right for any test. Past them, a test is taken to
/// go on failing once it has failed.
const TRIED_IN_TURN: u64 = 256;

/// An induction variable, and what each iteration adds to it.
struct Induction {
    progress: Int,
    step: i64,
    width: u32,
}

impl Machine<'_> {
    fn note_trips(&mut self, frame: Frame, id: usize, tests: &[Test], completed: Option<u64>) {
        let header = frame.code.loops[id].header;
        // A test at the end of the body runs once for each iteration; one at the start, once more.
        let is_at_end = |test: &Test| frame.code.blocks[test.block].targets().any(|target| target == header);
        let trips = match tests {
            [only] => completed.map(|count| count + u64::from(is_at_end(only))),
            _ => None,
        };
        self.trips.push((frame.code.blocks[header].label, trips));
    }

    /// Notes a loop that has ended after going back to its header `completed` times.
    pub fn note_ended(&mut self, frame: Frame, id: usize, completed: u32, tests: &[Test]) {
        if self.program.purpose == Purpose::Trips {
            self.note_trips(frame, id, tests, Some(completed.into()));
        }
    }

    /// Notes a rolled loop. The current state is that on the way back to its header.
    pub fn note_rolled(&mut self, frame: Frame, id: usize, counters: &[Counter], tests: &[Test]) {
        if self.program.purpose == Purpose::Trips {
            let inductions: Vec<_> = counters.iter().filter_map(|counter| self.induction(counter)).collect();
            let completed = tests.first().and_then(|&test| self.first_exit(frame, id, &inductions, test));
            self.note_trips(frame, id, tests, completed);
        }
    }

    fn induction(&mut self, counter: &Counter) -> Option<Induction> {
        let Value::Int(next) = self.held(&self.state.clone(), counter.slot) else { return None };
        let width = self.symbols.facts(counter.progress).width;
        let mut step_at = |progress: i64| {
            let mut values = Substitution::from_iter([(counter.progress.symbol, Int::constant(progress))]);
            let (now, next) = (
                self.symbols.substitute(counter.value, &mut values),
                self.symbols.substitute(next, &mut values),
            );
            Some(wrap(next.value()?.wrapping_sub(now.value()?), width))
        };
        let step = step_at(0)?;
        let is_steady =
            [1, 2, 3].into_iter().all(|times| step_at(wrap(step.wrapping_mul(times), width)) == Some(step));
        is_steady.then_some(Induction { progress: counter.progress, step, width })
    }

    /// The first iteration, counted from 0, in which `test` leaves the loop.
    fn first_exit(&mut self, frame: Frame, id: usize, inductions: &[Induction], test: Test) -> Option<u64> {
        let Exit::Branch { cases, edges, .. } = &frame.code.blocks[test.block].exit else { return None };
        let mut leaves_in = |iteration: u64| {
            let progress =
                |it: &Induction| Int::constant(wrap(it.step.wrapping_mul(iteration as i64), it.width));
            let mut values = inductions.iter().map(|it| (it.progress.symbol, progress(it))).collect();
            let selector = self.symbols.substitute(test.selector, &mut values).value()?;
            Some(leaves(frame.code, Some(id), chosen(cases, edges, selector).target))
        };
        for iteration in 0..=TRIED_IN_TURN {
            if leaves_in(iteration)? {
                return Some(iteration);
            }
        }
        let (mut stays, mut exits) = (TRIED_IN_TURN, 2 * TRIED_IN_TURN);
        while !leaves_in(exits)? {
            (stays, exits) = (exits, exits.checked_mul(2)?);
        }
        while exits - stays > 1 {
            let middle = stays.midpoint(exits);
            if leaves_in(middle)? { exits = middle } else { stays = middle }
        }
        leaves_in(exits + 1)?.then_some(exits)
    }
}
