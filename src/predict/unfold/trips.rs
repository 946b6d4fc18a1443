//! How often a rolled loop runs, where constants decide it.
//!
//! In `for (i = 3; i < 40; i += 2)`, the counter is the line `3 + 2k` in iteration `k`, and the test
//! first fails at `k` = 19. That is checked not to wrap on the way. A loop whose counters are no
//! lines, such as `i *= 2`, is stepped through. One that depends on outer counters, such as
//! `for (j = 0; j <= i; j++)`, is worked out for each of their values.

use super::symbols::fold::{fold, holds, is_comparison, signed_form};
use super::symbols::{Int, Origin, Symbols, wrap};
use crate::limits::report as limits;
use crate::predict::graph::access::ArmId;
use crate::predict::graph::address::Symbol;
use crate::predict::graph::loops::{Loop, LoopId, Trips};
use spirv::Op;

/// What a loop may take when the others have used up the steps of the kernel.
const SIMPLE_LOOP_STEPS: u64 = 1 << 9;

/// An integer that a loop carries.
#[derive(Clone, Copy)]
pub struct Counter {
    /// At the head of any iteration.
    pub value: Int,
    pub first: Int,
    pub next: Int,
    /// The symbol for how far it has come, unless it is known only by its bounds.
    pub progress: Option<Symbol>,
}

impl Counter {
    pub fn step(&self) -> Option<i64> {
        (self.next.symbol == self.value.symbol).then(|| self.next.plus.wrapping_sub(self.value.plus))
    }
}

/// A condition that each iteration tests, and that can end the loop.
#[derive(Clone, Copy)]
pub struct Test {
    pub condition: Int,
    pub exits_if: bool,
    /// The source's iterations that this one has begun before the test.
    pub begun: u64,
}

/// What a rolled loop's trips follow from.
#[derive(Clone, Default)]
pub struct Course {
    pub counters: Vec<Counter>,
    /// In order. Empty if the loop has any other way out.
    pub tests: Vec<Test>,
    /// The arm from which it is entered.
    pub entry: ArmId,
    /// The arm that each of its iterations runs once, if there is one.
    pub body: Option<ArmId>,
}

/// Works out the trips of the rolled loops.
pub fn count(loops: &mut [Loop], courses: &[Course], symbols: &Symbols) {
    let mut counting = Counting { symbols, courses, counters: Vec::new(), steps_left: 0 };
    let mut spare = limits::KERNEL_COUNTING_STEPS;
    for id in (0..loops.len()).filter(|&id| !courses[id].tests.is_empty()) {
        let allowed = spare.clamp(SIMPLE_LOOP_STEPS, limits::COUNTING_STEPS);
        counting.steps_left = allowed;
        loops[id].trips = counting.trips(loops, id as LoopId);
        spare = spare.saturating_sub(allowed - counting.steps_left);
    }
}

/// `offset + start + step·k` in iteration `k`, wrapped to a width.
#[derive(Clone, Copy)]
struct Line {
    /// A value that is not known, but is the same in each iteration.
    offset: Option<Symbol>,
    start: i64,
    step: i64,
}

impl Line {
    fn flat(start: i64) -> Self {
        Self { offset: None, start, step: 0 }
    }

    fn constant(self) -> Option<i64> {
        (self.offset.is_none() && self.step == 0).then_some(self.start)
    }

    /// Its first value as a true integer, if it does not wrap up to iteration `last`.
    fn unwrapped(self, width: u32, is_signed: bool, last: u64) -> Option<i128> {
        let least = if is_signed { -1 << (width - 1) } else { 0 };
        let start = (i128::from(self.start) - least).rem_euclid(1 << width) + least;
        let end = i128::from(self.step).checked_mul(last.into())?.checked_add(start)?;
        (least..least + (1 << width)).contains(&end).then_some(start)
    }
}

/// The iterations of a loop, from 0 to `last`.
#[derive(Clone, Copy)]
struct Span {
    of: LoopId,
    last: u64,
}

/// How often a loop runs for the values of outer counters that were tried.
struct Tally {
    least: u64,
    most: u64,
    total: u64,
}

struct Counting<'a> {
    symbols: &'a Symbols,
    courses: &'a [Course],
    /// What stands for the symbols of counters. Later ones win.
    counters: Vec<(Symbol, Option<Line>)>,
    steps_left: u64,
}

impl Counting<'_> {
    fn trips(&mut self, loops: &[Loop], id: LoopId) -> Trips {
        let mut nest = vec![id];
        loop {
            let mut tally = Tally { least: u64::MAX, most: 0, total: 0 };
            self.counters.clear();
            let outermost = nest[nest.len() - 1];
            if self.enumerate(loops, &nest, &mut tally).is_some() {
                let course = |id: LoopId| &self.courses[id as usize];
                let is_total =
                    nest.windows(2).all(|pair| Some(course(pair[0]).entry) == course(pair[1]).body);
                return match tally {
                    Tally { least, most, .. } if least == most => Trips::Constant(most),
                    Tally { least, most, total } if least < most && is_total => {
                        Trips::Varying { total, outermost }
                    }
                    _ => Trips::Unknown,
                };
            }
            match loops[outermost as usize].parent {
                Some(outer)
                    if loops[outer as usize].copies == Some(1) && nest.len() < limits::COUNTED_NEST =>
                {
                    nest.push(outer)
                }
                _ => return Trips::Unknown,
            }
        }
    }

    /// Tallies the trips of the first loop of `nest` in each iteration of those around it.
    fn enumerate(&mut self, loops: &[Loop], nest: &[LoopId], tally: &mut Tally) -> Option<()> {
        let (&id, inner) = nest.split_last()?;
        let copies = loops[id as usize].copies?;
        let trips = self.solved(id, copies).or_else(|| self.stepped_through(id, copies))?;
        if inner.is_empty() {
            let total = tally.total.checked_add(trips)?;
            *tally = Tally { least: tally.least.min(trips), most: tally.most.max(trips), total };
            return Some(());
        }
        let outer = self.start(id, false);
        for _ in 0..trips {
            self.steps_left = self.steps_left.checked_sub(1)?;
            self.enumerate(loops, inner, tally)?;
            self.advance(id, outer);
        }
        self.counters.truncate(outer);
        Some(())
    }

    /// Gives a loop's counters their first values, or with `as_lines` those for all iterations.
    /// Returns how many counters were there before.
    fn start(&mut self, id: LoopId, as_lines: bool) -> usize {
        let outer = self.counters.len();
        for counter in &self.courses[id as usize].counters {
            let step = if as_lines { counter.step() } else { Some(0) };
            let first = self.line(counter.first, Span { of: id, last: 0 }, limits::EXPRESSION_DEPTH);
            let line = first.zip(step).map(|(first, step)| Line { step, ..first });
            self.counters.push((counter.value.symbol, self.without_constant(counter, line)));
        }
        outer
    }

    fn advance(&mut self, id: LoopId, outer: usize) {
        let (counters, span) = (&self.courses[id as usize].counters, Span { of: id, last: 0 });
        let next = |counter: &Counter| {
            let next = self.line(counter.next, span, limits::EXPRESSION_DEPTH);
            (counter.value.symbol, self.without_constant(counter, next))
        };
        let next: Vec<_> = counters.iter().map(next).collect();
        self.counters.splice(outer.., next);
    }

    /// The line of a counter's symbol, given that of its value.
    fn without_constant(&self, counter: &Counter, value: Option<Line>) -> Option<Line> {
        let width = self.symbols.facts(counter.value).width;
        value.map(|it| Line {
            start: it.start.wrapping_sub(counter.value.plus),
            step: wrap(it.step, width),
            ..it
        })
    }

    fn solved(&mut self, id: LoopId, copies: u32) -> Option<u64> {
        let outer = self.start(id, true);
        let trips = self.courses[id as usize].tests.iter().map(|&test| {
            let iteration = self.first_exit(test, Span { of: id, last: 0 })?;
            // Only now is it known how far nothing must wrap.
            self.first_exit(test, Span { of: id, last: iteration })?;
            iteration.checked_mul(copies.into())?.checked_add(test.begun)
        });
        // No count sorts before any.
        let trips = trips.min().flatten();
        self.counters.truncate(outer);
        trips
    }

    fn stepped_through(&mut self, id: LoopId, copies: u32) -> Option<u64> {
        let (outer, span) = (self.start(id, false), Span { of: id, last: 0 });
        let tests = &self.courses[id as usize].tests;
        for iteration in (0..limits::STEPPED_TRIPS).take_while(|_| !tests.is_empty()) {
            for test in tests {
                let condition = self.line(test.condition, span, limits::EXPRESSION_DEPTH)?.constant()?;
                if (condition != 0) == test.exits_if {
                    self.counters.truncate(outer);
                    return Some(iteration * u64::from(copies) + test.begun);
                }
            }
            self.advance(id, outer);
        }
        None
    }

    /// The first iteration in which a comparison of two lines ends the loop.
    fn first_exit(&mut self, test: Test, span: Span) -> Option<u64> {
        // Adding 1 to a condition negates it.
        let exits_if = test.exits_if ^ (test.condition.plus & 1 == 1);
        let (op, width, a, b) = match self.symbols.facts(test.condition).origin {
            Origin::Operation { op, width, a, b } if is_comparison(op) => (op, width, a, b),
            Origin::Selection { condition, a, b, .. } if (a.value(), b.value()) == (Some(0), Some(-1)) => {
                return self.first_exit(Test { condition, exits_if: !exits_if, ..test }, span);
            }
            _ => return None,
        };
        let (a, b) =
            (self.line(a, span, limits::EXPRESSION_DEPTH)?, self.line(b, span, limits::EXPRESSION_DEPTH)?);
        let (order, is_signed) = signed_form(op);
        let distance = match (a.offset, b.offset) {
            (first, second) if first != second => return None,
            _ if matches!(op, Op::IEqual | Op::INotEqual) => {
                let (start, step) = (a.start.wrapping_sub(b.start), wrap(a.step.wrapping_sub(b.step), width));
                let difference = Line { offset: None, start, step };
                difference.unwrapped(width, true, span.last)?
            }
            (None, _) => {
                a.unwrapped(width, is_signed, span.last)? - b.unwrapped(width, is_signed, span.last)?
            }
            // C++ lets no `int` overflow, so `i < t + 16` compares as the distance does.
            (Some(_), _) if is_signed && width >= 32 => wrap(a.start.wrapping_sub(b.start), width).into(),
            _ => return None,
        };
        let step = i128::from(a.step) - i128::from(b.step);
        // The outcome can change only where the distance passes 0.
        let crossing = distance.checked_div(-step).unwrap_or(0).max(0);
        let exits = |iteration: &i128| holds(order, distance + step * iteration, 0) == exits_if;
        [0, crossing, crossing + 1].into_iter().find(exits)?.try_into().ok()
    }

    fn line(&mut self, int: Int, span: Span, depth: u32) -> Option<Line> {
        if let Some(value) = int.value() {
            return Some(Line::flat(value));
        }
        self.steps_left = self.steps_left.checked_sub(1)?;
        let facts = self.symbols.facts(int);
        let line = match self.counters.iter().rfind(|(symbol, _)| *symbol == int.symbol) {
            _ if depth == 0 => None,
            Some(&(_, line)) => line,
            None if facts.within.is_none() => None,
            None => self.worked_out(facts.origin, span, depth - 1),
        };
        let is_invariant = facts.within < Some(span.of);
        let line = line.or(is_invariant.then_some(Line { offset: Some(int.symbol), start: 0, step: 0 }))?;
        Some(Line {
            start: wrap(line.start.wrapping_add(int.plus), facts.width),
            step: wrap(line.step, facts.width),
            ..line
        })
    }

    fn worked_out(&mut self, origin: Origin, span: Span, depth: u32) -> Option<Line> {
        match origin {
            Origin::Operation { op, width, a, b } => {
                let (a, b) = (self.line(a, span, depth)?, self.line(b, span, depth)?);
                let both = |offset, combine: fn(i64, i64) -> i64| {
                    Some(Line { offset, start: combine(a.start, b.start), step: combine(a.step, b.step) })
                };
                match (op, a.constant(), b.constant()) {
                    (_, Some(a), Some(b)) => Some(Line::flat(fold(op, width, a.into(), b.into())? as i64)),
                    (Op::IAdd, ..) if a.offset.and(b.offset).is_none() => {
                        both(a.offset.or(b.offset), i64::wrapping_add)
                    }
                    (Op::ISub, ..) if b.offset.is_none() => both(a.offset, i64::wrapping_sub),
                    (Op::ISub, ..) if a.offset == b.offset => both(None, i64::wrapping_sub),
                    (Op::IMul, _, Some(factor)) if a.offset.is_none() => Some(Line {
                        start: a.start.wrapping_mul(factor),
                        step: a.step.wrapping_mul(factor),
                        ..a
                    }),
                    _ => None,
                }
            }
            Origin::Conversion { is_signed, from, to, a } => {
                let line = self.line(a, span, depth).filter(|line| line.offset.is_none())?;
                let start =
                    if to < from { line.start } else { line.unwrapped(from, is_signed, span.last)? as i64 };
                Some(Line { start, ..line })
            }
            Origin::Selection { condition, a, b, .. } => {
                let holds = self.line(condition, span, depth)?.constant()? != 0;
                self.line(if holds { a } else { b }, span, depth)
            }
            Origin::Opaque | Origin::Choice(..) | Origin::Read { .. } => None,
        }
    }
}
