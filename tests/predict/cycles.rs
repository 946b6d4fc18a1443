//! For generated loop nests, what running them asks of each bank in a cycle is within the prediction.

use super::kernels::{Access, Kernel};
use super::{first_kernel, items, memory, touched};
use fastrand::Rng;
use std::collections::{BTreeMap, BTreeSet};

/// The words that each bank has to load and store. What was just stored need not be loaded.
fn true_demand(
    cycle: &[Access],
    word_of: impl Fn(u32) -> u32,
    bank_of: impl Fn(u32) -> u32,
) -> BTreeMap<u32, [u64; 2]> {
    let (mut stored, mut words) = (BTreeSet::new(), BTreeSet::new());
    for &Access { element, is_store } in cycle {
        if is_store || !stored.contains(&element) {
            words.insert((word_of(element), is_store));
        }
        stored.extend(is_store.then_some(element));
    }
    let mut demand = BTreeMap::<_, [u64; 2]>::new();
    words
        .into_iter()
        .for_each(|(word, is_store)| demand.entry(bank_of(word)).or_default()[usize::from(is_store)] += 1);
    demand
}

#[test]
fn no_cycle_asks_more_of_a_bank_than_is_predicted() {
    const CASES: u64 = 1500;
    let (mut stall_free, mut in_conflict, mut exact) = (0, 0, 0);
    for seed in 0..CASES {
        let rng = &mut Rng::with_seed(seed);
        let kernel = Kernel::generate(rng);
        let (elements_in_word, bits, lowest) = (1u32 << rng.u32(..3), rng.u32(1..5), rng.u32(..3));
        let (pump, replicates) = (rng.u64(1..3), rng.u64(1..4));
        let bank_bits = Vec::from_iter((lowest..lowest + bits).rev().map(|bit| bit.to_string())).join(",");
        let width = 4 * elements_in_word;
        let attributes = format!(
            "{{pump:{pump}}}{{bankwidth:{width}}}{{bank_bits:{bank_bits}}}{{max_replicates:{replicates}}}"
        );
        let report = first_kernel(&kernel.module(&attributes));
        let (a, context) = (memory(&report, "a"), format!("seed {seed}: {attributes} {kernel:?}"));
        let (system, reported) = (&a["system"], touched(a));
        assert_ne!(system["verdict"], "unknown", "{context}");
        let predicted = |bank: u32| {
            let run = items(&system["bank_runs"])
                .iter()
                .find(|run| run["last"].as_u64() >= Some(bank.into()))
                .unwrap();
            [run["reads"].as_u64().unwrap(), run["writes"].as_u64().unwrap()]
        };

        let (mut has_conflict, mut most_loads) = (false, 0);
        for cycle in (0..12).flat_map(|_| kernel.run(rng, 24)) {
            for (bank, [loads, stores]) in true_demand(
                &cycle,
                |element| element / elements_in_word,
                |word| (word >> lowest) % (1 << bits),
            ) {
                let [reads, writes] = predicted(bank);
                assert!(
                    loads <= reads && stores <= writes && reported.contains(&bank.into()),
                    "bank {bank} in {cycle:?}, {context}"
                );
                // Each replicate takes every store, and has the ports that are left for loads.
                let built = system["replicates"].as_u64().unwrap();
                has_conflict |= stores > 2 * pump || loads > (2 * pump - stores) * built;
                most_loads = most_loads.max(loads);
            }
        }
        assert!(!has_conflict || system["verdict"] == "arbitrated", "{context}");
        stall_free += u64::from(system["verdict"] == "stall-free");
        in_conflict += u64::from(has_conflict);
        exact += u64::from(most_loads > 0 && system["worst_cycle"]["reads"] == most_loads);
    }
    let least = CASES / 10;
    assert!(
        stall_free > 3 * least && in_conflict > least && exact > least,
        "{stall_free} {in_conflict} {exact}"
    );
}
