//! `advise`: its promises hold after `set`, and nothing that brute force finds is cheaper.

use super::builder::{Builder, UNROLL};
use super::kernels::{ELEMENTS, Kernel};
use super::{items, memory_in};
use crate::support::{Scratch, binary, read, run};
use fastrand::Rng;
use serde_json::json;
use spirv::Op;
use spirv_annotate::{Advice, DeviceFamily, Format, Memory, Module, Report, ReportOptions, Rule, Verdict};

fn advice_on(module: &[u8]) -> Advice {
    Module::parse("test", module).unwrap().advise(&ReportOptions::default())
}

fn report_on(module: &[u8]) -> Report {
    Module::parse("test", module).unwrap().report(&ReportOptions::default())
}

/// Its share of a chip, as docs/explore.md gives it.
fn price(memory: &Memory) -> Option<u64> {
    Some(3 * memory.predicted_m20k()? + memory.predicted_mlab()?)
}

/// Through the rule file, as a user would.
fn followed(module: &[u8], advice: &Advice) -> Vec<u8> {
    let mut rules = Vec::new();
    Advice::write(std::slice::from_ref(advice), Format::Rules, &mut rules).unwrap();
    binary(module).set(&Rule::from_toml(&rules).unwrap(), None).unwrap().to_vec()
}

#[test]
fn the_advice_on_a_design_is_what_its_source_calls_for() {
    let advice = run(&["advise", "report/advice.emu.spv", "--format", "json"]).exits(0).json();
    let entries = items(&advice["modules"][0]["advice"]);
    let found = entries
        .iter()
        .map(|it| json!([it["name"], it["attributes"], it["before"]["m20k"], it["after"]["m20k"]]));
    let expected = json!([
        ["window", "{bankwidth:4}{numbanks:8}", 4, 8],
        ["line", "{bankwidth:4}{numbanks:1}", 32, 2],
        ["totals", null, 16, null],
    ]);
    assert_eq!(serde_json::Value::from_iter(found), expected);
    assert_eq!(entries[0]["alternative"]["attributes"], "{pump:2}{bankwidth:4}{numbanks:4}");
    assert!(entries[0]["alternative"]["message"].as_str().unwrap().contains("halve"));
    assert!(
        entries[2]["message"]
            .as_str()
            .unwrap()
            .contains("swap its dimensions and pad its rows to a power of two (`totals[500][8]`)")
    );
}

#[test]
fn following_the_advice_keeps_its_promises_on_every_fixture() {
    let mut mended = 0;
    for fixture in crate::support::modules()
        .iter()
        .filter(|name| name.starts_with("report") || name.starts_with("compiled"))
    {
        let module = read(fixture);
        for family in [DeviceFamily::Agilex7, DeviceFamily::Arria10] {
            let mut options = ReportOptions::default();
            options.family = family;
            let advice = Module::parse(fixture, &module).unwrap().advise(&options);
            if advice.rules().is_empty() {
                break;
            }
            let tuned = followed(&module, &advice);
            let tuned = Module::parse(fixture, &tuned).unwrap();
            let again = tuned.advise(&options);
            assert!(again.iter().all(|(.., it)| it.attributes().is_none()), "{fixture}, {family}");
            assert!(
                tuned.check().has_errors() <= Module::parse(fixture, &module).unwrap().check().has_errors(),
                "{fixture}"
            );
            let memories = |advice: &Advice| {
                advice.report().kernels().iter().flat_map(|it| it.memories().to_vec()).collect::<Vec<_>>()
            };
            for (before, after) in memories(&advice).iter().zip(memories(&again)) {
                let is_advised = before.suggestion().is_some_and(|it| it.attributes().is_some());
                assert_eq!(
                    after.verdict(),
                    if is_advised { Verdict::StallFree } else { before.verdict() },
                    "{fixture}: {:?}",
                    before.name()
                );
                assert!(
                    before.verdict() == Verdict::Arbitrated || price(&after) <= price(before),
                    "{fixture}: {:?}",
                    before.name()
                );
                if let Some(suggestion) = before.suggestion().filter(|it| it.attributes().is_some()) {
                    assert_eq!(
                        (suggestion.m20k(), suggestion.mlab()),
                        (after.m20k(), after.mlab()),
                        "{fixture}"
                    );
                }
                mended += usize::from(is_advised);
            }
        }
    }
    assert!(mended > 30, "{mended}");
}

#[test]
fn a_member_that_no_rule_can_select_is_left_to_the_source() {
    let advice = advice_on(&read("report/folded_field_opt.hw.spv"));
    let [(_, _, suggestion)] = Vec::from_iter(advice.iter())[..] else { panic!("one memory has advice") };
    assert!(advice.rules().is_empty() && suggestion.attributes().is_none());
    assert!(suggestion.message().contains("bank_bits(9, 8)"), "{}", suggestion.message());
}

#[test]
fn so_is_a_memory_with_two_attribute_strings() {
    let (mut b, unknown) = Builder::in_kernel();
    let array = b.array("a", &[1024], "{bankwidth:4}{numbanks:32}");
    b.annotate(array, "{bankwidth:4}{numbanks:16}");
    let element = b.element(array, &[unknown]);
    b.store(element, unknown);
    let advice = advice_on(&b.finish());
    assert_eq!((advice.iter().count(), advice.rules().len()), (1, 0));
}

/// Every single-pumped banking with words of up to 128 bytes and up to 64 banks.
fn all_bankings() -> impl Iterator<Item = String> {
    (2..=7).flat_map(|width_bits| {
        let (width, address_bits) = (1 << width_bits, (4 * ELEMENTS).ilog2() - width_bits);
        let runs = (0..address_bits)
            .flat_map(move |low| (low..address_bits.min(low + 6)).map(move |high| (low, high)));
        let bits = runs.map(|(low, high)| {
            format!("{{bank_bits:{}}}", Vec::from_iter((low..=high).map(|bit| bit.to_string())).join(","))
        });
        bits.chain(["{numbanks:1}".to_owned()]).map(move |banks| format!("{{bankwidth:{width}}}{banks}"))
    })
}

#[test]
fn brute_force_finds_nothing_cheaper() {
    let (mut mended, mut hopeless) = (0, 0);
    for seed in 0..24 {
        let kernel = Kernel::generate(&mut Rng::with_seed(seed));
        let module = kernel.module("{pump:1}{bankwidth:4}{numbanks:1}{max_replicates:1}");
        let advice = advice_on(&module);
        let Some((.., suggestion)) = advice.iter().next() else { continue };
        let blocks = |module: &[u8]| {
            let report = report_on(module);
            let a = &report.kernels()[0].memories()[0];
            price(a).filter(|_| a.verdict() == Verdict::StallFree)
        };
        let cheapest = all_bankings().filter_map(|banking| blocks(&kernel.module(&banking))).min();
        match suggestion.attributes().filter(|it| !it.contains("pump")) {
            Some(_) => {
                let advised = blocks(&followed(&module, &advice));
                assert!(
                    advised.is_some() && cheapest.is_none_or(|cheapest| advised <= Some(cheapest)),
                    "seed {seed}: {advised:?} {cheapest:?}"
                );
                mended += 1;
            }
            None => {
                assert_eq!(cheapest, None, "seed {seed}");
                hopeless += 1;
            }
        }
    }
    assert!(mended >= 4 && hopeless >= 4, "{mended} {hopeless}");
}

/// Two kernels call one function, which stores to `4 · x + k · stride` for all `k` below 4.
fn shared_function(strides: [u32; 2]) -> Vec<u8> {
    let mut b = Builder::default();
    let (shared, int) = (b.id(), b.int());
    for (name, stride) in ["ns::First", "ns::Second"].into_iter().zip(strides) {
        b.kernel(name);
        let stride = b.constant(stride);
        b.value(Op::FunctionCall, int, &[shared, stride]);
        b.end(None);
    }
    let stride = b.function(shared, int);
    b.name(shared, "fill");
    let (array, bound, four) =
        (b.array("a", &[4096], "{bankwidth:4}{numbanks:1}"), b.unknown(), b.constant(4));
    b.up_to(bound, &[], |b, row| {
        let start = b.arithmetic(Op::IMul, row, 64);
        b.up_to(four, UNROLL, |b, k| {
            let column = b.value(Op::IMul, int, &[k, stride]);
            let index = b.value(Op::IAdd, int, &[start, column]);
            let element = b.element(array, &[index]);
            b.load(element);
            b.store(element, k);
        });
    });
    b.end(Some(stride));
    b.finish()
}

#[test]
fn advice_on_a_shared_function_holds_for_every_kernel_even_if_one_is_asked_about() {
    let module = shared_function([1, 4]);
    let mut options = ReportOptions::default();
    options.kernel = Some("First".to_owned());
    let advice = Module::parse("test", &module).unwrap().advise(&options);
    assert_eq!(Vec::from_iter(advice.iter().map(|(kernel, ..)| kernel.name())), ["ns::First"]);
    let tuned = report_on(&followed(&module, &advice));
    assert_eq!(
        ["First", "Second"].map(|kernel| memory_in(&tuned, kernel, "a").verdict()),
        [Verdict::StallFree; 2]
    );
}

#[test]
fn a_kernel_that_is_fine_is_not_made_dearer() {
    let module = shared_function([0, 16]);
    let (before, advice) = (report_on(&module), advice_on(&module));
    assert_eq!(
        ["First", "Second"].map(|kernel| memory_in(&before, kernel, "a").verdict()),
        [Verdict::StallFree, Verdict::Arbitrated]
    );
    let after = report_on(&followed(&module, &advice));
    assert!(memory_in(&after, "First", "a").m20k() <= memory_in(&before, "First", "a").m20k());
    assert_eq!(memory_in(&after, "Second", "a").verdict(), Verdict::StallFree);
}

#[test]
fn the_change_to_the_naive_tutorial_is_the_one_that_it_makes() {
    let advice = advice_on(&read("report/stated.hw.spv"));
    let suggestion = memory_in(advice.report(), "Case10", "a").suggestion().unwrap();
    let blocks = memory_in(advice.report(), "Case11", "a").m20k().unwrap();
    assert_eq!(suggestion.attributes(), None);
    assert!(
        suggestion.message().contains(&format!("(`a[500][8]`); it is then stall-free, in {blocks} M20K")),
        "{}",
        suggestion.message()
    );
}

#[test]
fn a_change_to_the_source_takes_the_blocks_that_it_promises() {
    let advice = advice_on(&read("blocks/rewrites_hardware.spv"));
    for (kernel, changed, steps, blocks) in [
        ("Fill", "FillRolled", "roll the unrolled loop at line 14", [2, 0]),
        ("Sums", "SumsRolled", "roll the unrolled loop at line 29", [0, 2]),
        ("Planes", "PlanesSwapped", "swap its dimensions (`a[8192][4]`)", [52, 0]),
        ("Column", "ColumnSwapped", "swap its dimensions (`a[512][32]`)", [32, 0]),
        ("Matrix", "MatrixPadded", "pad its rows to a power of two (`a[60][64]`)", [16, 0]),
    ] {
        let message = memory_in(advice.report(), kernel, "a").suggestion().unwrap().message();
        let promise =
            if blocks[0] > 0 { format!("{} M20K", blocks[0]) } else { format!("{} MLAB", blocks[1]) };
        assert!(message.split_once(steps).is_some_and(|(_, rest)| rest.contains(&promise)), "{message}");
        let after = memory_in(advice.report(), changed, "a");
        assert_eq!([after.predicted_m20k(), after.predicted_mlab()], blocks.map(Some), "{changed}");
        assert!(after.verdict() == Verdict::StallFree && after.suggestion().is_none(), "{changed}");
    }
    let taps = memory_in(advice.report(), "Taps", "a").suggestion();
    assert!(taps.is_none_or(|it| !it.message().contains("roll")));
}

#[test]
fn double_pumping_is_no_alternative_where_the_source_can_do_better() {
    let advice =
        run(&["advise", "blocks/rewrites_hardware.spv", "--kernel", "Column", "--format", "json"]).json();
    let entry = &advice["modules"][0]["advice"][0];
    assert!(entry["source_change"].is_string() && entry["alternative"].is_null(), "{entry}");
}

#[test]
fn stores_that_no_banking_can_part_get_no_attribute() {
    let mut options = ReportOptions::default();
    options.kernel = Some("Hopeless".to_owned());
    let advice = Module::parse("test", &read("blocks/rewrites_hardware.spv")).unwrap().advise(&options);
    let message = memory_in(advice.report(), "Hopeless", "a").suggestion().unwrap().message();
    assert!(advice.rules().is_empty() && message.contains("No attribute can mend it"), "{message}");
}

#[test]
fn partial_sums_go_to_registers_and_a_table_that_is_read_by_rows_gets_wide_words() {
    let module = read("blocks/rewrites_hardware.spv");
    let advice = advice_on(&module);
    let advised = |kernel, name| memory_in(advice.report(), kernel, name).suggestion().unwrap().attributes();
    assert_eq!(advised("Sums", "a"), Some("{register:1}"));
    assert_eq!(advised("TableRows", "table"), Some("{bankwidth:32}{numbanks:1}"));
    let after = report_on(&followed(&module, &advice));
    // 16 copies of one block, and then 256 bits in blocks of 40.
    let blocks = [advice.report(), &after].map(|it| memory_in(it, "TableRows", "table").predicted_m20k());
    assert_eq!(blocks, [Some(16), Some(7)]);
}

#[test]
fn set_takes_every_rule_that_is_advised() {
    let mut rules = 0;
    for fixture in crate::support::modules().iter() {
        let module = read(fixture);
        let Ok(parsed) = Module::parse(fixture, &module) else { continue };
        let advised = parsed.advise(&ReportOptions::default()).rules();
        if let Err(error) = binary(&module).set(&advised, None) {
            panic!("{fixture}: {error}");
        }
        rules += advised.len();
    }
    assert!(rules > 30, "{rules}");
}

#[test]
fn a_patch_changes_the_declarations_and_names_what_it_cannot() {
    let scratch =
        Scratch::with(&[("report/advice.hw.spv", "advice.spv"), ("report/advice.cpp", "advice.cpp")]);
    let run = scratch.run(&["advise", "advice.spv", "--format", "patch"]).exits(2);
    let added: Vec<_> = run.text().lines().filter(|line| line.starts_with("+ ")).collect();
    let expected = [
        "+    [[intel::numbanks(8), intel::bankwidth(4)]] int window[256][8];",
        "+    [[intel::numbanks(1), intel::bankwidth(4)]] int line[1024];",
    ];
    assert_eq!(added, expected);
    assert!(run.stderr.contains("`totals`") && run.stderr.contains("swap"), "{}", run.stderr);
}

#[test]
fn names_narrow_the_advice_and_no_advice_is_no_output() {
    let rules = run(&["advise", "report/advice.hw.spv", "--variable", "li*", "--format", "rules"]).exits(0);
    assert!(rules.text().matches("[[rule]]").count() == 1 && rules.text().contains("\"line\""));
    assert_eq!(run(&["advise", "report/advice.hw.spv", "--variable", "weights"]).exits(0).text(), "");
    run(&["advise", "report/advice.hw.spv", "--variable", "absent"]).fails_with("no memory matches `absent`");
    assert!(
        run(&["advise", "report/patterns.hw.spv", "--kernel", "Handed"])
            .stderr
            .contains("1 memory has no verdict")
    );
}
