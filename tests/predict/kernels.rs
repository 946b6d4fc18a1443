//! Generated kernels with real loops and branches, and what running them does in each cycle.

use super::builder::{Builder, Repeat, UNROLL, UNROLL_BY};
use fastrand::Rng;
use spirv::Op;

pub const ELEMENTS: u32 = 1 << 12;
const VARIABLES: usize = 3;

#[derive(Debug, Clone)]
enum Index {
    Constant(i32),
    /// That of the loop this far out from the innermost.
    Counter(usize),
    Variable(usize),
    With(Op, Box<Index>, i32),
    Sum(Box<Index>, Box<Index>),
}

#[derive(Debug, Clone)]
enum Statement {
    Load(Index),
    Store(Index),
    Assign(usize, Index),
    /// Gives a variable a value from off the chip.
    Read(usize),
    /// On whether an index is below 4, or with none, on a coin.
    If(Option<Index>, Vec<Statement>, Vec<Statement>),
    Unrolled {
        trips: i32,
        body: Vec<Statement>,
    },
}

/// One pipelined loop over the array `a`, which may be partly unrolled.
#[derive(Debug)]
pub struct Kernel {
    /// `None` if it is known only at run time.
    first: Option<i32>,
    step: i32,
    copies: i32,
    has_phis: bool,
    starts: [i32; VARIABLES],
    body: Vec<Statement>,
}

#[derive(Debug, Clone, Copy)]
pub struct Access {
    pub element: u32,
    pub is_store: bool,
}

fn index(rng: &mut Rng, depth: u32, loops: usize) -> Index {
    let with = |op, rng: &mut Rng, constant| Index::With(op, index(rng, depth - 1, loops).into(), constant);
    let (power, small) = (1 << rng.u32(..5), rng.i32(-2..9));
    match rng.u8(..if depth == 0 { 5 } else { 14 }) {
        0 => Index::Constant(small.abs()),
        1 => Index::Variable(rng.usize(..VARIABLES)),
        2..5 => Index::Counter(rng.usize(..loops)),
        5 | 6 => with(Op::IAdd, rng, small),
        7 => with(Op::IMul, rng, if small < 7 { power } else { small }),
        8 => with(Op::BitwiseAnd, rng, 2 * power - 1),
        9 => {
            let op =
                rng.choice([Op::BitwiseOr, Op::BitwiseXor, Op::ShiftRightArithmetic, Op::ShiftLeftLogical]);
            with(op.unwrap(), rng, small & 3)
        }
        _ => Index::Sum(with(Op::IMul, rng, power).into(), Index::Counter(0).into()),
    }
}

fn statements(rng: &mut Rng, depth: u32, loops: usize) -> Vec<Statement> {
    let statement = |rng: &mut Rng| match rng.u8(..if depth == 0 { 8 } else { 13 }) {
        0..4 => Statement::Load(index(rng, 2, loops)),
        4 | 5 => Statement::Store(index(rng, 2, loops)),
        6 => Statement::Assign(rng.usize(..VARIABLES), index(rng, 2, loops)),
        7 => Statement::Read(rng.usize(..VARIABLES)),
        8 | 9 => Statement::If(
            rng.bool().then(|| index(rng, 1, loops)),
            statements(rng, depth - 1, loops),
            statements(rng, depth - 1, loops),
        ),
        _ => Statement::Unrolled { trips: rng.i32(1..5), body: statements(rng, depth - 1, loops + 1) },
    };
    (0..rng.usize(1..4)).map(|_| statement(rng)).collect()
}

struct Emitter<'a> {
    b: &'a mut Builder,
    array: u32,
    slots: [u32; VARIABLES],
    counters: Vec<u32>,
    has_phi: bool,
}

impl Emitter<'_> {
    fn index(&mut self, index: &Index) -> u32 {
        match index {
            Index::Constant(value) => self.b.constant(*value as u32),
            Index::Counter(out) => self.counters[self.counters.len() - 1 - out],
            Index::Variable(variable) => self.b.load(self.slots[*variable]),
            Index::With(op, a, constant) => {
                let a = self.index(a);
                self.b.arithmetic(*op, a, *constant as u32)
            }
            Index::Sum(a, b) => {
                let (operands, int) = ([self.index(a), self.index(b)], self.b.int());
                self.b.value(Op::IAdd, int, &operands)
            }
        }
    }

    fn for_an_arm(&self) -> impl Fn(&mut Builder, &[Statement]) + use<> {
        let (array, slots, has_phi) = (self.array, self.slots, self.has_phi);
        let counters = self.counters.clone();
        move |b, body| Emitter { b, array, slots, counters: counters.clone(), has_phi }.all(body)
    }

    fn repeat(&mut self, it: Repeat, body: &[Statement]) {
        let (array, slots, has_phi, outer) = (self.array, self.slots, self.has_phi, self.counters.clone());
        self.b.repeat(it, |b, counter| {
            Emitter { b, array, slots, counters: [outer, vec![counter]].concat(), has_phi }.all(body)
        });
    }

    fn all(&mut self, body: &[Statement]) {
        for statement in body {
            match statement {
                Statement::Load(index) | Statement::Store(index) => {
                    let index = self.index(index);
                    let element = self.b.element(self.array, &[index]);
                    if matches!(statement, Statement::Load(_)) {
                        _ = self.b.load(element)
                    } else {
                        self.b.store(element, index)
                    }
                }
                Statement::Assign(variable, index) => {
                    let value = self.index(index);
                    self.b.store(self.slots[*variable], value);
                }
                Statement::Read(variable) => {
                    let value = self.b.unknown();
                    self.b.store(self.slots[*variable], value);
                }
                Statement::If(tested, then, otherwise) => {
                    let condition = match tested {
                        Some(index) => {
                            let (index, four) = (self.index(index), self.b.constant(4));
                            self.b.compare(Op::SLessThan, index, four)
                        }
                        None => self.b.condition(),
                    };
                    let emit = self.for_an_arm();
                    self.b.branch(condition, |b, holds| emit(b, if holds { then } else { otherwise }));
                }
                Statement::Unrolled { trips, body } => {
                    let (first, bound) = (self.b.constant(0), self.b.constant(*trips as u32));
                    self.repeat(
                        Repeat { first, bound, step: 1, control: UNROLL, has_phi: self.has_phi },
                        body,
                    );
                }
            }
        }
    }
}

struct Run<'a> {
    rng: &'a mut Rng,
    variables: [i32; VARIABLES],
    counters: Vec<i32>,
    accesses: Vec<Access>,
    is_in_bounds: bool,
}

impl Run<'_> {
    fn value(&self, index: &Index) -> i32 {
        match index {
            Index::Constant(value) => *value,
            Index::Counter(out) => self.counters[self.counters.len() - 1 - out],
            Index::Variable(variable) => self.variables[*variable],
            Index::Sum(a, b) => self.value(a).wrapping_add(self.value(b)),
            &Index::With(op, ref a, b) => match (op, self.value(a)) {
                (Op::IAdd, a) => a.wrapping_add(b),
                (Op::IMul, a) => a.wrapping_mul(b),
                (Op::BitwiseAnd, a) => a & b,
                (Op::BitwiseOr, a) => a | b,
                (Op::BitwiseXor, a) => a ^ b,
                (Op::ShiftLeftLogical, a) => a << b,
                (_, a) => a >> b,
            },
        }
    }

    fn iteration(&mut self, counter: i32, body: &[Statement]) {
        self.counters.push(counter);
        self.all(body);
        self.counters.pop();
    }

    fn all(&mut self, body: &[Statement]) {
        for statement in body {
            match statement {
                Statement::Load(index) | Statement::Store(index) => {
                    let element = self.value(index) as u32;
                    self.is_in_bounds &= element < ELEMENTS;
                    self.accesses
                        .push(Access { element, is_store: matches!(statement, Statement::Store(_)) });
                }
                Statement::Assign(variable, index) => self.variables[*variable] = self.value(index),
                Statement::Read(variable) => self.variables[*variable] = self.rng.i32(0..40),
                Statement::If(tested, then, otherwise) => {
                    let holds = match tested {
                        Some(index) => self.value(index) < 4,
                        None => self.rng.bool(),
                    };
                    self.all(if holds { then } else { otherwise });
                }
                Statement::Unrolled { trips, body } => {
                    (0..*trips).for_each(|counter| self.iteration(counter, body))
                }
            }
        }
    }
}

impl Kernel {
    pub fn generate(rng: &mut Rng) -> Self {
        Self {
            first: (rng.u8(..4) > 0).then(|| rng.i32(0..6)),
            step: rng.choice([1, 1, 2, 3, 4, 8, 16]).unwrap(),
            copies: rng.choice([1, 1, 1, 2, 3, 4]).unwrap(),
            has_phis: rng.bool(),
            starts: [(); VARIABLES].map(|()| rng.i32(0..5)),
            body: statements(rng, 2, 1),
        }
    }

    /// A loop before it fills the array, so that the array is no ROM.
    pub fn module(&self, attributes: &str) -> Vec<u8> {
        let (mut b, bound) = Builder::in_kernel();
        let (array, int) = (b.array("a", &[ELEMENTS], attributes), b.int());
        b.up_to(bound, &[], |b, counter| {
            let element = b.element(array, &[counter]);
            b.store(element, counter);
        });
        let slots = self.starts.map(|start| {
            let (slot, start) = (b.local(int), b.constant(start as u32));
            b.store(slot, start);
            slot
        });
        let first = match self.first {
            Some(first) => b.constant(first as u32),
            None => b.unknown(),
        };
        let control = if self.copies > 1 { vec![UNROLL_BY, self.copies as u32] } else { Vec::new() };
        let it = Repeat { first, bound, step: self.step as u32, control: &control, has_phi: self.has_phis };
        Emitter { b: &mut b, array, slots, counters: Vec::new(), has_phi: self.has_phis }
            .repeat(it, &self.body);
        b.finish()
    }

    /// The accesses of each cycle of one run, up to the first that is out of bounds.
    pub fn run(&self, rng: &mut Rng, cycles: i32) -> Vec<Vec<Access>> {
        let first = self.first.unwrap_or_else(|| rng.i32(0..40));
        let mut run = Run {
            rng,
            variables: self.starts,
            counters: Vec::new(),
            accesses: Vec::new(),
            is_in_bounds: true,
        };
        let cycle = |cycle: i32| {
            (0..self.copies)
                .for_each(|copy| run.iteration(first + (cycle * self.copies + copy) * self.step, &self.body));
            run.is_in_bounds.then(|| std::mem::take(&mut run.accesses))
        };
        (0..cycles).map_while(cycle).collect()
    }
}
