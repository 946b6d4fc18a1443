//! `false-ivdep` finds the promises that are provably false, and no other.

use crate::predict::builder::{Builder, UNROLL_BY};
use crate::support::{fixture, read, run};
use spirv::{LoopControl, Op};
use spirv_annotate::{CheckOptions, Finding, Module};
use std::collections::HashMap;

fn findings(module: &[u8]) -> Vec<Finding> {
    let findings = Module::parse("m", module).unwrap().check_with(&CheckOptions::default());
    findings.iter().filter(|finding| finding.code() == "false-ivdep").cloned().collect()
}

/// What a message says between "stored" and "iterations".
fn distance(finding: &Finding) -> &str {
    finding.message().split_once(" stored ").unwrap().1.split_once(" iteration").unwrap().0
}

#[test]
fn each_form_is_judged_as_its_comment_says() {
    let source = std::fs::read_to_string(fixture("cycles/ivdep_hardware.cpp")).unwrap();
    let marked =
        (1..).zip(source.lines()).filter_map(|(line, text)| Some((line, text.split_once("// false: ")?.1)));
    let found = findings(&read("cycles/ivdep_hardware.spv"));
    let mut found: Vec<_> = found.iter().map(|it| (it.location().unwrap().line(), distance(it))).collect();
    found.sort_unstable();
    assert_eq!(found, marked.collect::<Vec<_>>());
}

#[test]
fn plain_check_fails_on_one() {
    let text = run(&["check", "rules/false-ivdep.spv"]).exits(1).text().to_owned();
    assert!(text.contains("error[false-ivdep]") && text.contains("loads from `a`"), "{text}");
    run(&["check", "rules/false-ivdep.spv", "--allow", "false-ivdep"]).exits(0);
}

/// `a[start + outer·i + inner·j]`, in the loop over `i`, and perhaps in one over `j`.
#[derive(Debug, Clone, Copy)]
struct Statement {
    is_store: bool,
    start: i32,
    outer: i32,
    inner: i32,
    is_conditional: bool,
}

#[derive(Debug)]
struct Nest {
    trips: i32,
    copies: u32,
    safe_length: Option<i32>,
    is_on_chip: bool,
    /// Each with the trips of the inner loop that it is, if it is one.
    parts: Vec<(Option<i32>, Vec<Statement>)>,
}

impl Nest {
    fn random(random: &mut fastrand::Rng) -> Self {
        let (outer, has_branches) = (random.i32(-4..=4), random.u8(..4) == 0);
        let statement = |random: &mut fastrand::Rng| Statement {
            is_store: random.bool(),
            start: 128 + random.i32(-12..=12),
            outer: if random.u8(..4) == 0 { random.i32(-4..=4) } else { outer },
            inner: random.i32(-3..=3),
            is_conditional: has_branches && random.bool(),
        };
        let part = |random: &mut fastrand::Rng| {
            let trips = (random.u8(..3) == 0).then(|| random.i32(2..5));
            (trips, (0..random.u8(1..4)).map(|_| statement(random)).collect())
        };
        Self {
            trips: random.i32(5..16),
            copies: if random.bool() { 1 } else { random.u32(2..=4) },
            safe_length: random.bool().then(|| random.i32(2..8)),
            is_on_chip: random.bool(),
            parts: (0..random.u8(1..4)).map(|_| part(random)).collect(),
        }
    }

    fn module(&self) -> Vec<u8> {
        let mut b = Builder::default();
        let buffer = b.kernel_with_buffer("main");
        let array = b.array("a", &[256], "{memory:BLOCK_RAM}");
        let mut control = match self.safe_length {
            Some(length) => vec![LoopControl::DEPENDENCY_LENGTH.bits() | UNROLL_BY, length as u32],
            None => vec![LoopControl::DEPENDENCY_INFINITE.bits() | UNROLL_BY],
        };
        control.push(self.copies);
        let access = |b: &mut Builder, it: &Statement, i: u32, j: u32| {
            let (int, pointer) = (b.int(), b.int_pointer());
            let terms =
                [(i, it.outer), (j, it.inner)].map(|(of, step)| b.arithmetic(Op::IMul, of, step as u32));
            let sum = b.value(Op::IAdd, int, &terms);
            let index = b.arithmetic(Op::IAdd, sum, it.start as u32);
            let element = match self.is_on_chip {
                true => b.element(array, &[index]),
                false => b.value(Op::PtrAccessChain, pointer, &[buffer, index]),
            };
            let touch = |b: &mut Builder| if it.is_store { b.store(element, i) } else { _ = b.load(element) };
            if it.is_conditional {
                let values = [b.unknown(), b.unknown()];
                let condition = b.compare(Op::SLessThan, values[0], values[1]);
                b.branch(condition, |b, holds| {
                    if holds {
                        touch(b)
                    }
                });
            } else {
                touch(b);
            }
        };
        let (trips, zero) = (b.constant(self.trips as u32), b.constant(0));
        b.up_to(trips, &control, |b, i| {
            for (trips, statements) in &self.parts {
                let body = |b: &mut Builder, j| statements.iter().for_each(|it| access(b, it, i, j));
                match trips.map(|trips| b.constant(trips as u32)) {
                    Some(trips) => b.up_to(trips, &[], body),
                    None => body(b, zero),
                }
            }
        });
        b.finish()
    }

    fn statements(&self) -> impl Iterator<Item = &Statement> {
        self.parts.iter().flat_map(|(_, statements)| statements)
    }

    /// Runs it, with all branches taken or none, and says whether a load gets a value that the promise rules out.
    fn is_false(&self, takes_branches: bool) -> bool {
        let mut writers = HashMap::new();
        for i in 0..self.trips {
            for (trips, statements) in &self.parts {
                let passes = (0..trips.unwrap_or(1)).flat_map(|j| statements.iter().map(move |it| (j, it)));
                for (j, it) in passes.filter(|(_, it)| takes_branches || !it.is_conditional) {
                    let element = it.start + it.outer * i + it.inner * j;
                    let is_near =
                        |&writer: &i32| (1..self.safe_length.unwrap_or(i32::MAX)).contains(&(i - writer));
                    if it.is_store {
                        writers.insert(element, i);
                    } else if writers.get(&element).is_some_and(is_near) {
                        return true;
                    }
                }
            }
        }
        false
    }
}

#[test]
fn no_true_promise_is_called_false_and_every_plain_false_one_is() {
    let (mut random, mut outcomes) = (fastrand::Rng::with_seed(22), [0; 2]);
    for _ in 0..1000 {
        let nest = Nest::random(&mut random);
        let is_found = !findings(&nest.module()).is_empty();
        if nest.statements().any(|it| it.is_conditional) {
            assert!(!is_found || (nest.is_false(false) && nest.is_false(true)), "{nest:?}");
        } else {
            assert_eq!(is_found, nest.is_false(false), "{nest:?}");
        }
        outcomes[usize::from(is_found)] += 1;
    }
    assert!(outcomes.iter().all(|&count| count > 200), "{outcomes:?}");
}
