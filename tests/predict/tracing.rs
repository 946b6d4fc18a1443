//! Pointers that travel: through slots, calls, loops and code that cannot be followed.

use super::builder::{Builder, Repeat};
use super::{bank_counts, counts, first_kernel, items, memory, names, report, touched, written};
use spirv::Op;
use spirv_annotate::Format;

const FOUR_BANKS: &str = "{bankwidth:4}{numbanks:4}";
const DEEP: usize = 20_000;

fn banks_touched(b: Builder) -> Vec<u64> {
    touched(memory(&first_kernel(&b.finish()), "a"))
}

#[test]
fn a_column_lies_in_one_bank_whatever_the_row() {
    let (mut b, k) = Builder::in_kernel();
    let (array, two) = (b.array("a", &[8, 16], FOUR_BANKS), b.constant(2));
    let element = b.element(array, &[k, two]);
    b.load(element);
    assert_eq!(banks_touched(b), [2]);
}

#[test]
fn bank_bits_in_a_middle_dimension_are_honoured() {
    let (mut b, k) = Builder::in_kernel();
    let (array, one) = (b.array("a", &[8, 4, 8], "{bankwidth:4}{bank_bits:4,3}"), b.constant(1));
    let column = b.arithmetic(Op::BitwiseAnd, k, 7);
    let element = b.element(array, &[k, one, column]);
    b.load(element);
    assert_eq!(banks_touched(b), [1]);
}

#[test]
fn a_loop_counter_keeps_its_remainder() {
    for has_phi in [false, true] {
        let (mut b, bound) = Builder::in_kernel();
        let (array, first) = (b.array("a", &[64], FOUR_BANKS), b.constant(1));
        b.repeat(Repeat { first, bound, step: 2, control: &[], has_phi }, |b, counter| {
            let element = b.element(array, &[counter]);
            b.load(element);
        });
        assert_eq!(banks_touched(b), [1, 3]);
    }
}

#[test]
fn a_load_sees_a_later_store_only_in_a_loop() {
    for (is_loop, banks) in [(false, vec![1]), (true, vec![1, 3])] {
        let (mut b, bound) = Builder::in_kernel();
        let (array, int, one, three) =
            (b.array("a", &[64], FOUR_BANKS), b.int(), b.constant(1), b.constant(3));
        let slot = b.local(int);
        b.store(slot, one);
        let body = |b: &mut Builder, _| {
            let index = b.load(slot);
            let element = b.element(array, &[index]);
            b.load(element);
            b.store(slot, three);
        };
        if is_loop {
            b.up_to(bound, &[], body)
        } else {
            body(&mut b, 0)
        }
        assert_eq!(banks_touched(b), banks);
    }
}

#[test]
fn a_value_that_leaves_an_unrolled_loop_early_is_not_taken_for_the_last() {
    let (mut b, _) = Builder::in_kernel();
    let (array, four, after) = (b.array("a", &[64], FOUR_BANKS), b.constant(4), b.id());
    let mut found = 0;
    b.up_to(four, super::builder::UNROLL, |b, counter| {
        let (stops, goes_on) = (b.condition(), b.id());
        b.push(Op::BranchConditional, &[stops, after, goes_on]);
        b.push(Op::Label, &[goes_on]);
        found = counter;
    });
    b.push(Op::Return, &[]);
    b.push(Op::Label, &[after]);
    let element = b.element(array, &[found]);
    b.load(element);
    assert_eq!(banks_touched(b), [0, 1, 2, 3]);
}

#[test]
fn a_pointer_is_found_though_its_block_comes_later() {
    let (mut b, _) = Builder::in_kernel();
    let (array, pointer, three, element) =
        (b.array("a", &[64], FOUR_BANKS), b.int_pointer(), b.constant(3), b.id());
    let (user, maker) = (b.id(), b.id());
    b.push(Op::Branch, &[maker]);
    b.push(Op::Label, &[user]);
    b.load(element);
    b.push(Op::Return, &[]);
    b.push(Op::Label, &[maker]);
    b.push(Op::AccessChain, &[pointer, element, array, three]);
    b.push(Op::Branch, &[user]);
    assert_eq!(banks_touched(b), [3]);
}

#[test]
fn a_slot_that_is_read_before_any_store_may_hold_anything() {
    let (mut b, _) = Builder::in_kernel();
    let (array, int, zero) = (b.array("a", &[64], FOUR_BANKS), b.int(), b.constant(0));
    let slot = b.local(int);
    let index = b.load(slot);
    let element = b.element(array, &[index]);
    b.load(element);
    b.store(slot, zero);
    assert_eq!(banks_touched(b), [0, 1, 2, 3]);
}

#[test]
fn a_slot_with_two_pointers_leads_to_both() {
    let (mut b, k) = Builder::in_kernel();
    let (first, second, pointer) =
        (b.array("a", &[64], FOUR_BANKS), b.array("b", &[64], FOUR_BANKS), b.int_pointer());
    let (slot, first, second) = (b.local(pointer), b.element_at(first, 1), b.element_at(second, 2));
    let condition = b.condition();
    b.branch(condition, |b, holds| b.store(slot, if holds { first } else { second }));
    let either = b.value(Op::Load, pointer, &[slot]);
    b.store(either, k);
    let kernel = first_kernel(&b.finish());
    assert_eq!([touched(memory(&kernel, "a")), touched(memory(&kernel, "b"))], [[1], [2]]);
    assert!(items(&kernel["unresolved_sites"]).is_empty());
}

#[test]
fn a_function_gives_each_caller_its_own_pointer_back() {
    let (mut b, k) = Builder::in_kernel();
    let (identity, pointer) = (b.id(), b.int_pointer());
    let [first, second] = ["a", "b"].map(|name| {
        let array = b.array(name, &[64], FOUR_BANKS);
        let element = b.element_at(array, 1);
        b.value(Op::FunctionCall, pointer, &[identity, element])
    });
    b.load(first);
    b.store(second, k);
    b.end(None);
    let parameter = b.function(identity, pointer);
    b.end(Some(parameter));
    let kernel = first_kernel(&b.finish());
    assert_eq!([counts(memory(&kernel, "a")), counts(memory(&kernel, "b"))], [(1, 0), (0, 1)]);
}

#[test]
fn an_untraced_pointer_counts_for_the_memories_that_escape() {
    let (mut b, k) = Builder::in_kernel();
    let (escaping, pointer, long) = (b.array("a", &[64], FOUR_BANKS), b.int_pointer(), b.integer(64));
    b.array("kept", &[64], FOUR_BANKS);
    let address = b.value(Op::ConvertPtrToU, long, &[escaping]);
    let address = b.value(Op::BitwiseXor, long, &[address, address]);
    let untraced = b.value(Op::ConvertUToPtr, pointer, &[address]);
    b.store(untraced, k);
    let module = b.finish();
    let kernel = first_kernel(&module);
    assert_eq!(bank_counts(memory(&kernel, "a")), [(0, 1); 4]);
    assert_eq!(counts(memory(&kernel, "kept")), (0, 0));
    assert_eq!(counts(&kernel["unresolved_sites"][0]), (0, 1));
    assert!(written(&module, Format::Text).contains("unresolved: 0 loads and 1 store"));
}

#[test]
fn a_copy_touches_the_banks_that_it_covers() {
    let (mut b, _) = Builder::in_kernel();
    let (array, twelve) = (b.array("a", &[64], "{bankwidth:4}{numbanks:8}"), b.constant(12));
    let (target, source) = (b.element_at(array, 7), b.element_at(array, 18));
    b.push(Op::CopyMemorySized, &[target, source, twelve]);
    let expected = [(0, 1), (0, 1), (1, 0), (1, 0), (1, 0), (0, 0), (0, 0), (0, 1)];
    assert_eq!(bank_counts(memory(&first_kernel(&b.finish()), "a")), expected);
}

#[test]
fn a_fill_is_a_store_where_it_is_called() {
    let (mut b, k) = Builder::in_kernel();
    let (array, fill, pointer, eight) =
        (b.array("a", &[64], FOUR_BANKS), b.id(), b.int_pointer(), b.constant(8));
    for start in [0, 1] {
        let (element, is_volatile) = (b.element_at(array, start), b.condition());
        b.value(Op::FunctionCall, pointer, &[fill, element, k, eight, is_volatile]);
    }
    b.end(None);
    let target = b.function(fill, pointer);
    b.name(fill, "spirv.llvm_memset_p0i8_i32");
    b.store(target, eight);
    assert_eq!(bank_counts(memory(&first_kernel(&b.finish()), "a")), [(0, 1), (0, 2), (0, 1), (0, 0)]);
}

#[test]
fn an_atomic_update_is_a_load_and_a_store() {
    let (mut b, k) = Builder::in_kernel();
    let (array, int, zero) = (b.work_group_array("a", 64, FOUR_BANKS), b.int(), b.constant(0));
    let element = b.element_at(array, 5);
    b.value(Op::AtomicIAdd, int, &[element, zero, zero, k]);
    assert_eq!(bank_counts(memory(&first_kernel(&b.finish()), "a")), [(0, 0), (1, 1), (0, 0), (0, 0)]);
}

#[test]
fn a_member_is_banked_from_its_own_start() {
    let (mut b, k) = Builder::in_kernel();
    let (int, zero, one) = (b.int(), b.constant(0), b.constant(1));
    let lanes = b.array_of(int, &[8]);
    let record = b.structure(&[int, lanes]);
    b.annotate_member(record, 1, "lanes", FOUR_BANKS);
    let records = b.array_of(record, &[3]);
    let (records, spare) = (b.local(records), b.local(record));
    for indexes in [&[k, one, one][..], &[k, zero]] {
        let element = b.element(records, indexes);
        b.load(element);
    }
    let whole = b.value(Op::Undef, record, &[]);
    b.store(spare, whole);
    let kernel = first_kernel(&b.finish());
    assert_eq!(bank_counts(memory(&kernel, "lanes")), [(0, 1), (1, 1), (0, 1), (0, 1)]);
    assert_eq!(kernel["bytes"], 4 * 36);
}

#[test]
fn a_kernel_counts_only_its_own_sites() {
    let mut b = Builder::default();
    let (shared, helper, pointer) = (b.work_group_array("a", 64, FOUR_BANKS), b.id(), b.int_pointer());
    for bank in [1, 2] {
        b.kernel(&format!("k{bank}"));
        let element = b.element_at(shared, bank);
        b.value(Op::FunctionCall, pointer, &[helper, element]);
        b.end(None);
    }
    let parameter = b.function(helper, pointer);
    b.load(parameter);
    let report = report(&b.finish());
    let banks: Vec<_> = items(&report["kernels"]).iter().map(|kernel| touched(memory(kernel, "a"))).collect();
    assert_eq!(banks, [[1], [2]]);
}

/// A kernel that passes `&a[1]` down a chain of calls, each adding `step`, to a load.
fn chain(length: usize, step: u32, is_cycle: bool) -> Vec<u8> {
    let (mut b, _) = Builder::in_kernel();
    let (array, pointer, step) = (b.array("a", &[64], FOUR_BANKS), b.int_pointer(), b.constant(step));
    let (element, functions) = (b.element_at(array, 1), Vec::from_iter((0..length).map(|_| b.id())));
    b.value(Op::FunctionCall, pointer, &[functions[0], element]);
    b.end(None);
    for (index, &function) in functions.iter().enumerate() {
        let parameter = b.function(function, pointer);
        let stepped = b.value(Op::PtrAccessChain, pointer, &[parameter, step]);
        if index + 1 == length {
            b.name(function, "last");
            b.annotate(function, "@critical_path");
            b.load(parameter);
        }
        if index + 1 < length || is_cycle {
            b.value(Op::FunctionCall, pointer, &[functions[(index + 1) % length], stepped]);
        }
        b.end(Some(stepped));
    }
    b.finish()
}

#[test]
fn a_chain_of_calls_may_be_very_deep() {
    let module = chain(DEEP, 4, false);
    let kernel = first_kernel(&module);
    assert_eq!((touched(memory(&kernel, "a")), names(&kernel["functions"])), (vec![1], vec!["last"]));
    assert_eq!(kernel["call_tree"][DEEP]["depth"], DEEP);
    assert!(written(&module, Format::Text).len() < 100 * DEEP);
}

#[test]
fn recursion_loses_no_bank_and_gets_no_verdict() {
    for length in [1, 1001] {
        let kernel = first_kernel(&chain(length, 2, true));
        let a = memory(&kernel, "a");
        assert_eq!((touched(a), counts(a)), (vec![0, 1, 2, 3], (1, 0)));
        assert_eq!(a["system"]["verdict"], "unknown");
        assert!(a["system"]["reason"].as_str().unwrap().contains("recursive"));
    }
}

#[test]
fn a_chain_of_casts_may_be_very_long() {
    let (mut b, _) = Builder::in_kernel();
    let (array, pointer) = (b.array("a", &[64], FOUR_BANKS), b.int_pointer());
    let element = b.element_at(array, 2);
    let cast = (0..DEEP).fold(element, |value, _| b.value(Op::Bitcast, pointer, &[value]));
    b.load(cast);
    assert_eq!(banks_touched(b), [2]);
}

#[test]
fn a_pointer_that_outruns_the_passes_is_unresolved_rather_than_lost() {
    let (mut b, _) = Builder::in_kernel();
    let (array, pointer) = (b.array("a", &[64], FOUR_BANKS), b.int_pointer());
    let slots: Vec<_> = (0..100).map(|_| b.local(pointer)).collect();
    let (element, bound) = (b.element_at(array, 2), b.unknown());
    b.store(slots[99], element);
    // Each iteration moves the pointer on by one slot.
    b.up_to(bound, &[], |b, _| {
        for pair in slots.windows(2) {
            let moved = b.value(Op::Load, pointer, &[pair[1]]);
            b.store(pair[0], moved);
        }
    });
    let arrived = b.value(Op::Load, pointer, &[slots[0]]);
    b.load(arrived);
    let kernel = first_kernel(&b.finish());
    let a = memory(&kernel, "a");
    assert_eq!((touched(a), &a["system"]["verdict"]), (vec![0, 1, 2, 3], &"unknown".into()));
    assert!(a["unresolved"]["loads"].as_u64() > Some(0) && !items(&kernel["unresolved_sites"]).is_empty());
    assert!(a["system"]["reason"].as_str().unwrap().contains("limit"), "{a}");
}

#[test]
fn a_pointer_with_very_many_targets_loses_none() {
    let (mut b, _) = Builder::in_kernel();
    let pointer = b.int_pointer();
    let slot = b.local(pointer);
    for index in 0..200 {
        let array = b.array(&format!("a{index}"), &[4], "");
        let element = b.element_at(array, 0);
        let condition = b.condition();
        b.branch(condition, |b, holds| {
            if holds {
                b.store(slot, element);
            }
        });
    }
    let any = b.value(Op::Load, pointer, &[slot]);
    b.load(any);
    assert_eq!(
        Vec::from_iter(items(&first_kernel(&b.finish())["memories"]).iter().map(counts)),
        [(1, 0); 200]
    );
}

#[test]
fn a_literal_is_no_pointer_and_a_block_access_is_a_site() {
    let kernel = first_kernel(&crate::support::read("report/unusual.spv"));
    assert_eq!(counts(memory(&kernel, "idle")), (0, 1));
    assert_eq!(counts(memory(&kernel, "block")), (1, 1));
    assert_eq!(memory(&kernel, "Pair::rows")["geometry"]["banks"], 4);
}

#[test]
fn a_line_holds_from_where_it_stands_to_the_end_of_a_block() {
    let kernel = first_kernel(&crate::support::read("report/unusual.spv"));
    let line = |name| memory(&kernel, name)["sites"][0]["location"]["line"].as_u64();
    assert_eq!(["block", "Pair::rows", "idle"].map(line), [Some(5), Some(7), None]);
}

#[test]
fn an_instruction_that_is_not_followed_may_do_anything_through_a_pointer() {
    for (op, expected) in [(Op::ArbitraryFloatSinINTEL, (1, 1)), (Op::GenericPtrMemSemantics, (0, 0))] {
        let (mut b, _) = Builder::in_kernel();
        let (array, int) = (b.array("a", &[64], FOUR_BANKS), b.int());
        b.value(op, int, &[array]);
        assert_eq!(counts(memory(&first_kernel(&b.finish()), "a")), expected);
    }
}

#[test]
fn the_text_tells_the_instantiations_of_a_template_apart() {
    let (mut b, k) = Builder::in_kernel();
    let (int, stages) = (b.int(), [b.id(), b.id()]);
    stages.iter().for_each(|&stage| _ = b.value(Op::FunctionCall, int, &[stage, k]));
    b.end(None);
    for (stage, symbol) in stages.into_iter().zip(["_Z5stageILi1EEii", "_Z5stageILi2EEii"]) {
        let parameter = b.function(stage, int);
        b.name(stage, symbol);
        b.array("a", &[64], FOUR_BANKS);
        b.end(Some(parameter));
    }
    let text = written(&b.finish(), Format::Text);
    assert!(text.contains("in int stage<1>(int)\n") && text.contains("in int stage<2>(int)\n"), "{text}");
}

#[test]
fn a_slot_that_escapes_in_one_arm_gives_away_what_the_other_put_there() {
    for escapes_first in [true, false] {
        let (mut b, unknown) = Builder::in_kernel();
        let (array, pointer, long) = (b.array("a", &[64], FOUR_BANKS), b.int_pointer(), b.integer(64));
        let (slot, condition) = (b.local(pointer), b.condition());
        b.branch(condition, |b, is_first| {
            if is_first == escapes_first {
                let address = b.value(Op::ConvertPtrToU, long, &[slot]);
                b.value(Op::IMul, long, &[address, address]);
            } else {
                let element = b.element_at(array, 1);
                b.store(slot, element);
            }
        });
        let element = b.value(Op::Load, pointer, &[slot]);
        b.store(element, unknown);
        let kernel = first_kernel(&b.finish());
        assert!(touched(memory(&kernel, "a")).contains(&1), "{escapes_first}");
    }
}

#[test]
fn a_call_through_a_pointer_may_change_an_index_that_is_off_the_chip() {
    for (has_call, reads) in [(false, 1), (true, 2)] {
        let mut b = Builder::default();
        let buffer = b.kernel_with_buffer("main");
        let (array, int, callee) = (b.array("a", &[64], FOUR_BANKS), b.int(), b.unknown());
        for _ in 0..2 {
            let index = b.load(buffer);
            let element = b.element(array, &[index]);
            b.load(element);
            if has_call {
                b.value(Op::FunctionPointerCallINTEL, int, &[callee]);
            }
        }
        assert_eq!(memory(&first_kernel(&b.finish()), "a")["system"]["reads"], reads);
    }
}
