//! For generated nests, no dependence that running them shows is missed.

use super::builder::{Builder, UNROLL, UNROLL_BY};
use super::{first_kernel, items};
use fastrand::Rng;
use spirv::Op;

/// The cycles of the division that leads from the loads of an iteration to its stores.
const DIVISION: u64 = 32;

/// `start + outer·i + inner·j + rows·n`, perhaps masked or flipped. `n` is known only at run time.
#[derive(Debug, Clone, Copy)]
struct Index {
    start: i32,
    outer: i32,
    inner: i32,
    rows: i32,
    twist: Option<(Op, i32)>,
}

impl Index {
    fn at(self, i: i32, j: i32, n: i32) -> i32 {
        let sum = self.start + self.outer * i + self.inner * j + self.rows * n;
        match self.twist {
            None => sum,
            Some((Op::BitwiseAnd, mask)) => sum & mask,
            Some((Op::BitwiseXor, mask)) => sum ^ mask,
            Some((_, divisor)) => sum % divisor,
        }
    }

    fn built(self, b: &mut Builder, i: u32, j: u32, n: u32) -> u32 {
        let (int, mut sum) = (b.int(), b.constant(self.start as u32));
        for (of, factor) in [(i, self.outer), (j, self.inner), (n, self.rows)] {
            let term = b.arithmetic(Op::IMul, of, factor as u32);
            sum = b.value(Op::IAdd, int, &[sum, term]);
        }
        self.twist.map_or(sum, |(op, operand)| b.arithmetic(op, sum, operand as u32))
    }
}

/// `for (i…) for (j…) { v = (a[…] + a[…]) / n;  a[…] = v;  a[…] = v; }`
#[derive(Debug)]
struct Nest {
    outer: i32,
    inner: i32,
    copies: i32,
    is_on_chip: bool,
    loads: Vec<Index>,
    stores: Vec<Index>,
}

impl Nest {
    fn random(rng: &mut Rng) -> Self {
        let usual = [rng.i32(-20..=20), rng.i32(-4..=4), rng.i32(0..=1)];
        let index = |rng: &mut Rng| {
            let [outer, inner, rows] = usual.map(|it| if rng.u8(..8) == 0 { rng.i32(-4..=4) } else { it });
            let twists = [(Op::BitwiseAnd, 7), (Op::BitwiseAnd, !1), (Op::BitwiseXor, 3), (Op::SRem, 6)];
            Index {
                start: 512 + rng.i32(-12..=12),
                outer,
                inner,
                rows,
                twist: twists.get(rng.usize(..40)).copied(),
            }
        };
        let copies = if rng.bool() { 1 } else { rng.i32(2..=3) };
        Self {
            outer: rng.i32(2..6),
            inner: copies * rng.i32(2..12),
            copies,
            is_on_chip: rng.bool(),
            loads: (0..rng.u8(1..3)).map(|_| index(rng)).collect(),
            stores: (0..rng.u8(1..3)).map(|_| index(rng)).collect(),
        }
    }

    fn module(&self) -> Vec<u8> {
        let mut b = Builder::default();
        let (buffer, array) = (b.kernel_with_buffer("main"), b.array("a", &[1024], "{memory:BLOCK_RAM}"));
        let (int, pointer) = (b.int(), b.int_pointer());
        let (n, [outer, inner]) = (b.load(buffer), [self.outer, self.inner].map(|it| b.constant(it as u32)));
        b.up_to(outer, &[], |b, i| {
            b.up_to(inner, &[UNROLL_BY, self.copies as u32], |b, j| {
                let element =
                    |b: &mut Builder, index: &Index| match (index.built(b, i, j, n), self.is_on_chip) {
                        (index, true) => b.element(array, &[index]),
                        (index, false) => b.value(Op::PtrAccessChain, pointer, &[buffer, index]),
                    };
                let sum = self.loads.iter().fold(n, |sum, index| {
                    let address = element(b, index);
                    let loaded = b.load(address);
                    b.value(Op::IAdd, int, &[sum, loaded])
                });
                let quotient = b.value(Op::UDiv, int, &[sum, n]);
                for index in &self.stores {
                    let address = element(b, index);
                    b.store(address, quotient);
                }
            });
        });
        b.finish()
    }

    /// Whether iteration `to` loads what iteration `from` stored.
    fn flows(&self, from: (i32, i32), to: (i32, i32)) -> bool {
        let meet = |store: &Index, load: &Index| {
            (0..4).any(|n| store.at(from.0, from.1, n) == load.at(to.0, to.1, n))
        };
        self.stores.iter().any(|store| self.loads.iter().any(|load| meet(store, load)))
    }

    /// The fewest iterations of the inner loop's hardware after which one unrolled copy loads what it stored.
    fn inner_distance(&self) -> Option<u64> {
        let flows_over = |&distance: &i32| {
            let apart = distance * self.copies;
            (0..self.outer).any(|i| (apart..self.inner).any(|j| self.flows((i, j - apart), (i, j))))
        };
        (1..self.inner).find(flows_over).map(|distance| distance as u64)
    }

    fn flows_to_the_next_run(&self) -> bool {
        (1..self.outer)
            .any(|i| (0..self.inner).any(|j| (0..self.inner).any(|k| self.flows((i - 1, j), (i, k)))))
    }
}

#[test]
fn no_real_dependence_is_missed() {
    const CASES: u64 = 400;
    let (mut carried, mut serial, mut freed) = (0, 0, 0);
    for seed in 0..CASES {
        let nest = Nest::random(&mut Rng::with_seed(seed));
        let kernel = first_kernel(&nest.module());
        let [outer, inner] = items(&kernel["loops"]) else { panic!("seed {seed}: {}", kernel["loops"]) };
        let ii = inner["ii"].as_u64().unwrap();
        if let Some(distance) = nest.inner_distance() {
            assert!(ii * distance >= DIVISION, "seed {seed}: {nest:?} at {distance}: {inner}");
            carried += 1;
        }
        if nest.flows_to_the_next_run() {
            assert!(outer["serial"] == true, "seed {seed}: {nest:?}: {outer}");
            serial += 1;
        }
        freed += u64::from(ii == 1);
    }
    // To find a dependence everywhere would pass too.
    assert!([carried, serial, freed].iter().all(|&count| count > CASES / 10), "{carried} {serial} {freed}");
}

/// `for (i…) for (k = 0; k < 5000; k++) a[i + down][k] = a[i][k] / n`, with the inner loop unrolled.
fn rows(down: u32) -> Vec<u8> {
    let (mut b, n) = Builder::in_kernel();
    let (array, int) = (b.array("a", &[64, 5000], "{memory:BLOCK_RAM}"), b.int());
    let [rows, columns] = [60, 5000].map(|it| b.constant(it));
    b.up_to(rows, &[], |b, i| {
        b.up_to(columns, UNROLL, |b, k| {
            let row = b.arithmetic(Op::IAdd, i, down);
            let [from, to] = [i, row].map(|row| b.element(array, &[row, k]));
            let loaded = b.load(from);
            let quotient = b.value(Op::UDiv, int, &[loaded, n]);
            b.store(to, quotient);
        });
    });
    b.finish()
}

#[test]
fn ten_thousand_unrolled_accesses_keep_their_exact_distance() {
    assert_eq!(first_kernel(&rows(0))["loops"][0]["ii"], 1);
    assert_eq!(first_kernel(&rows(3))["loops"][0]["recurrence"]["distance"], 3);
}
