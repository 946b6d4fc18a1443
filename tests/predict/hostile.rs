//! Code far past what designs hold gets an answer or a stated limit, and loses no bank.

use super::builder::{Builder, UNROLL};
use super::{first_kernel, memory, touched};
use serde_json::Value;
use spirv::Op;

/// The array `a` of four banks in a kernel that `code` writes, given a way to store to an element.
fn kernel(code: impl FnOnce(&mut Builder, &dyn Fn(&mut Builder, u32))) -> Value {
    let (mut b, unknown) = Builder::in_kernel();
    let array = b.array("a", &[1024], "{bankwidth:4}{numbanks:4}");
    code(&mut b, &|b, index| {
        let element = b.element(array, &[index]);
        b.store(element, unknown);
    });
    memory(&first_kernel(&b.finish()), "a").clone()
}

#[track_caller]
fn assert_unknown(a: &Value, cause: &str) {
    assert_eq!(
        (&a["system"]["verdict"], &a["pressure"], touched(a)),
        (&"unknown".into(), &Value::Null, vec![0, 1, 2, 3])
    );
    assert!(a["system"]["reason"].as_str().unwrap().contains(cause), "{}", a["system"]["reason"]);
}

fn nest(b: &mut Builder, depth: usize, bound: u32, control: &[u32], store: &dyn Fn(&mut Builder, u32)) {
    b.up_to(bound, control, |b, counter| {
        if depth == 1 { store(b, counter) } else { nest(b, depth - 1, bound, control, store) }
    });
}

#[test]
fn a_rolled_nest_may_be_very_deep() {
    let a = kernel(|b, store| {
        let bound = b.unknown();
        nest(b, 100, bound, &[], store);
    });
    assert_eq!((&a["system"]["verdict"], &a["system"]["writes"]), (&"stall-free".into(), &1.into()));
}

#[test]
fn so_may_a_nest_of_loops_that_run_once() {
    let a = kernel(|b, store| {
        let bound = b.constant(1);
        nest(b, 100, bound, &[], store);
    });
    assert_eq!((&a["system"]["verdict"], touched(&a)), (&"stall-free".into(), vec![0]));
}

#[test]
fn an_unroll_of_a_million_meets_the_limit() {
    let a = kernel(|b, store| {
        let bound = b.constant(1_000_000);
        nest(b, 1, bound, UNROLL, store);
    });
    assert_unknown(&a, "limit of unrolling");
}

#[test]
fn a_loop_that_never_ends_is_a_loop() {
    let a = kernel(|b, store| {
        let (header, index) = (b.next_block(), b.unknown());
        store(b, index);
        b.push(Op::Branch, &[header]);
    });
    assert_eq!((&a["system"]["verdict"], touched(&a)), (&"stall-free".into(), vec![0, 1, 2, 3]));
}

#[test]
fn a_loop_with_two_entries_gets_no_verdict() {
    let a = kernel(|b, store| {
        let (condition, zero, first, second) = (b.condition(), b.constant(0), b.id(), b.id());
        b.push(Op::BranchConditional, &[condition, first, second]);
        for (label, next) in [(first, second), (second, first)] {
            b.push(Op::Label, &[label]);
            store(b, zero);
            b.push(Op::Branch, &[next]);
        }
    });
    assert_unknown(&a, "two entries");
}

#[test]
fn a_function_may_have_very_many_blocks_and_slots() {
    let a = kernel(|b, store| {
        let (int, one, five, condition) = (b.int(), b.constant(1), b.constant(5), b.condition());
        let slots: Vec<_> = (0..10_000).map(|_| b.local(int)).collect();
        slots.iter().for_each(|&slot| b.store(slot, one));
        for &slot in slots.iter().cycle().take(33_334) {
            b.branch(condition, |b, holds| b.store(slot, if holds { one } else { five }));
        }
        let index = b.load(slots[9_999]);
        store(b, index);
    });
    assert_eq!((&a["system"]["verdict"], touched(&a)), (&"stall-free".into(), vec![1]));
}

#[test]
fn a_struct_too_large_to_pad_is_listed_whole() {
    let mut raw = crate::support::raw::Raw::kernel();
    raw.push_text(Op::EntryPoint, &[6, 1], "K");
    raw.push(Op::TypeVoid, &[2]).push(Op::TypeFunction, &[3, 2]);
    raw.push(Op::TypeInt, &[4, 8, 0]).push(Op::TypeInt, &[5, 64, 0]);
    raw.push(Op::Constant, &[5, 6, 1, 1 << 31]).push(Op::TypeArray, &[7, 4, 6]);
    raw.push(Op::TypeStruct, &[8, 7, 4]).push(Op::TypePointer, &[9, 7, 8]).push(Op::TypePointer, &[10, 7, 4]);
    raw.push(Op::Function, &[2, 1, 0, 3]).push(Op::Label, &[11]).push(Op::Variable, &[9, 12, 7]);
    raw.push(Op::Bitcast, &[10, 13, 12]).push(Op::Load, &[4, 14, 13]);
    raw.push(Op::Return, &[]).push(Op::FunctionEnd, &[]);
    assert_eq!(first_kernel(&raw.bytes())["memories"][0]["bytes"], (1u64 << 63) + 2);
}
