//! `explore`, against brute force and against what can be worked out from a source. `scripts/explore.sh` does
//! the rest with the compiler and the emulator.

use super::builder::{Builder, UNROLL_BY};
use crate::support::{Scratch, binary, read};
use serde_json::Value;
use spirv::Op;
use spirv_annotate::{Coverage, Exploration, ExploreOptions, Module, Point, ReportOptions, Rule};

/// Cycles, M20K and DSPs.
type Figures = [u64; 3];

fn figures(point: &Point) -> Figures {
    [point.cycles(), point.m20k(), point.dsp()]
}

fn is_as_good(a: Figures, b: Figures) -> bool {
    a.iter().zip(b).all(|(&a, b)| a <= b)
}

fn edited(module: &[u8], rules: &[Rule]) -> Vec<u8> {
    binary(module).set(rules, None).unwrap().to_vec()
}

/// Those that `report` gives, with the cycles of the kernels whose name has `kernel` in it.
fn reported(module: &[u8], kernel: &str) -> Figures {
    let report = super::report(module);
    let kernels =
        super::items(&report["kernels"]).iter().filter(|it| it["name"].as_str().unwrap().contains(kernel));
    let cycles = kernels.map(|it| it["cycles"].as_u64().unwrap()).max().unwrap();
    [cycles, report["total"]["m20k"].as_u64().unwrap(), report["total"]["dsp"].as_u64().unwrap()]
}

fn explore(module: &[u8], choose: impl FnOnce(&mut ExploreOptions)) -> Exploration {
    let mut options = ExploreOptions::default();
    choose(&mut options);
    Module::parse("test", module).unwrap().explore(&options).unwrap()
}

/// Each loop's counter and controls, in the fastest design.
fn fastest_controls(module: &[u8], exploration: &Exploration) -> Vec<String> {
    let tuned = edited(module, &exploration.points()[0].rules());
    let controls = Module::parse("tuned", &tuned).unwrap().controls();
    let controlled = controls.loops().iter().filter(|it| it.controls() != Some(""));
    controlled.map(|it| format!("{}{}", it.counter().unwrap(), it.controls().unwrap())).collect()
}

/// One or two kernels with three loops in all, which fill an array and sum products of its elements.
fn generated(random: &mut fastrand::Rng) -> Vec<u8> {
    let mut b = Builder::default();
    let kernels = random.usize(1..=2);
    for kernel in 0..kernels {
        let seed = b.kernel(&format!("kernel{kernel}"));
        let (rows, columns) = (random.choice([256, 1024]).unwrap(), random.choice([4, 6, 8]).unwrap());
        let is_transposed = random.u8(..4) == 0;
        let grid = b.array("grid", &if is_transposed { [columns, rows] } else { [rows, columns] }, "");
        let (int, [outer, inner]) =
            (b.int(), [random.choice([4, 8]).unwrap(), columns].map(|it| b.constant(it)));
        let (has_own_rows, stores) = (random.bool(), random.bool());
        let control = if random.u8(..4) == 0 { &[UNROLL_BY, 2][..] } else { &[] };
        let sum = b.local(int);
        b.store(sum, seed);
        let nest = |b: &mut Builder, round: u32| {
            b.up_to(inner, control, |b, k| {
                let row = b.value(Op::BitwiseXor, int, &[seed, round]);
                let row = if has_own_rows { b.value(Op::IMul, int, &[row, k]) } else { row };
                let row = b.arithmetic(Op::BitwiseAnd, row, rows - 1);
                let element = b.element(grid, &if is_transposed { [k, row] } else { [row, k] });
                let value = if stores { b.value(Op::BitwiseXor, int, &[seed, k]) } else { b.load(element) };
                let product = b.value(Op::IMul, int, &[value, row]);
                let before = b.load(sum);
                let after = b.value(Op::IAdd, int, &[before, product]);
                b.store(sum, after);
                if stores {
                    b.store(element, product);
                }
            });
        };
        let (zero, index) = (b.constant(0), b.unknown());
        let anywhere = b.element(grid, &if is_transposed { [zero, index] } else { [index, zero] });
        b.store(anywhere, seed);
        if kernel == 0 {
            b.up_to(outer, &[], nest)
        } else {
            nest(&mut b, index)
        }
        let (kept, total) = (b.load(anywhere), b.load(sum));
        let result = b.value(Op::IAdd, int, &[kept, total]);
        let out = b.work_group_array("out", 1, "{register:1}");
        let out = b.element_at(out, 0);
        b.store(out, result);
        b.end(None);
    }
    b.finish()
}

/// Every way to unroll the loops by a divisor or a power of two, as rules.
fn all_unrollings(module: &[u8]) -> Vec<Vec<Rule>> {
    let mut all = vec![Vec::new()];
    for it in Module::parse("test", module).unwrap().controls().loops() {
        let (rule, trips) = (Rule::loop_at(&format!("%{}", it.id())), it.trip_count().unwrap());
        let counts = (2..trips).filter(|&count| count.is_power_of_two() || trips % count == 0);
        let mut own: Vec<_> = counts.map(|count| rule.clone().with(&format!("{{unroll:{count}}}"))).collect();
        own.extend([rule.clone().with("{unroll}"), rule.without("unroll")]);
        all = all
            .iter()
            .flat_map(|rules| own.iter().map(|rule| [&rules[..], &[rule.clone()]].concat()))
            .collect();
    }
    all
}

#[test]
fn against_brute_force_no_point_is_missed_and_none_is_beaten() {
    let (mut random, mut points, mut with_attributes) = (fastrand::Rng::with_seed(23), 0, 0);
    for case in 0..12 {
        let module = generated(&mut random);
        let mut designs = Vec::new();
        for rules in all_unrollings(&module) {
            let unrolled = edited(&module, &rules);
            let advice = Module::parse("test", &unrolled).unwrap().advise(&ReportOptions::default()).rules();
            designs.push(reported(&unrolled, ""));
            designs.extend((!advice.is_empty()).then(|| reported(&edited(&unrolled, &advice), "")));
        }
        let [_, m20k, dsp] = designs[random.usize(..designs.len())];
        for [max_m20k, max_dsp] in [[None, None], [None, Some(dsp)], [Some(m20k), Some(dsp)]] {
            let exploration = explore(&module, |it| (it.max_m20k, it.max_dsp) = (max_m20k, max_dsp));
            let found: Vec<_> = exploration.points().iter().map(figures).collect();
            let budget = [None, max_m20k, max_dsp].map(|most| most.unwrap_or(u64::MAX));
            assert_eq!(exploration.coverage(), Coverage::Exhaustive);
            for &design in designs.iter().filter(|&&design| is_as_good(design, budget)) {
                assert!(found.iter().any(|&it| is_as_good(it, design)), "{case}: {design:?} beats {found:?}");
            }
            for (position, point) in exploration.points().iter().enumerate() {
                let own = figures(point);
                assert_eq!(reported(&edited(&module, &point.rules()), ""), own, "{case}");
                assert!(is_as_good(own, budget), "{case}: {own:?} is over {budget:?}");
                assert!(
                    !found[..position].iter().any(|&it| is_as_good(it, own) || it[0] > own[0]),
                    "{found:?}"
                );
                with_attributes +=
                    usize::from(point.merged_rules(b"").unwrap().windows(8).any(|it| it == b"numbanks"));
            }
            points += found.len();
        }
    }
    assert!(points > 100 && with_attributes > 10, "{points}, {with_attributes}");
}

/// With 4, 32 and 8 products for a result, `n` cycles a result need 4/n, 32/n and 8/n multipliers.
#[test]
fn the_budget_goes_to_the_slowest_stage() {
    let module = read("explore/stages.hw.spv");
    let today = reported(&module, "")[2];
    let each = today / 3;
    let exploration = explore(&module, |it| it.max_dsp = Some((1 + 8 + 2) * each));
    assert_eq!(fastest_controls(&module, &exploration), ["k{unroll:8}", "k{unroll:2}"]);
}

#[test]
fn unrolling_gains_nothing_past_the_bandwidth_off_the_chip() {
    let module = read("explore/kinds.hw.spv");
    let exploration = explore(&module, |it| (it.kernel, it.max_unroll) = (Some("Stream".into()), Some(256)));
    let fastest = &exploration.points()[0];
    // No board moves more than 128 bytes a cycle through one unit.
    assert!((65536 * 4 / 128..65536 / 4).contains(&fastest.cycles()), "{}", fastest.cycles());
}

#[test]
fn a_loop_whose_promise_counts_iterations_keeps_its_factor() {
    let module = read("explore/kinds.hw.spv");
    let exploration = explore(&module, |it| it.kernel = Some("Promised".into()));
    assert_eq!(fastest_controls(&module, &exploration), ["i{ivdep:16}"]);
}

#[test]
fn a_loop_that_kernels_share_gets_one_choice_and_all_pay_for_it() {
    let module = read("explore/kinds.hw.spv");
    let today = reported(&module, "SquaresMany");
    let exploration =
        explore(&module, |it| (it.kernel, it.max_unroll) = (Some("SquaresMany".into()), Some(16)));
    let fastest = &exploration.points()[0];
    assert_eq!(fastest_controls(&module, &exploration), ["i{ivdep:16}", "k{unroll}", "k{unroll}"]);
    assert_eq!(reported(&edited(&module, &fastest.rules()), "SquaresMany"), figures(fastest));
    // Each of the two kernels has 15 more products.
    assert!(fastest.dsp() >= today[2] + 2 * 15 && fastest.cycles() * 8 < today[0]);
}

#[test]
fn what_needs_the_source_or_a_promise_is_named_and_never_done() {
    let module = read("explore/kinds.hw.spv");
    for (kernel, words) in
        [("Total", "`sum` as partial results"), ("Copy", "kernel_args_restrict"), ("Ragged", "pad its rows")]
    {
        let exploration = explore(&module, |it| it.kernel = Some(kernel.into()));
        let [change] = exploration.source_changes() else {
            panic!("{kernel}: {:?}", exploration.source_changes())
        };
        assert!(change.message().contains(words), "{}", change.message());
        assert!(change.cycles() <= exploration.points()[0].cycles());
        for point in exploration.points() {
            let rules = String::from_utf8(point.merged_rules(b"").unwrap()).unwrap();
            assert!(!rules.contains("ivdep") && !rules.contains("restrict"), "{rules}");
        }
    }
}

#[test]
fn a_search_that_is_stopped_has_true_points_and_says_so() {
    let bytes = read("explore/dot.hw.spv");
    let mut counts = Vec::new();
    let exploration =
        Module::parse("test", &bytes).unwrap().explore_while(&ExploreOptions::default(), |tried| {
            counts.push(tried);
            counts.len() < 3
        });
    let exploration = exploration.unwrap();
    assert!(counts.len() == 3 && counts.is_sorted() && exploration.coverage() == Coverage::Stopped);
    let fastest = &exploration.points()[0];
    assert_eq!(reported(&edited(&bytes, &fastest.rules()), ""), figures(fastest));
    assert!(fastest.cycles() < exploration.today().cycles());
}

fn scratch() -> Scratch {
    Scratch::with(&[
        ("explore/dot.hw.spv", "dot.spv"),
        ("explore/dot.cpp", "dot.cpp"),
        ("explore/kinds.hw.spv", "kinds.spv"),
    ])
}

const DOT: [&str; 6] = ["explore", "dot.spv", "--max-dsp", "16", "--max-unroll", "8"];

#[test]
fn rules_and_patch_are_those_of_the_fastest_point() {
    let scratch = scratch();
    let run = |more: &[&str]| scratch.run(&[&DOT[..], more].concat());
    let json: Value = serde_json::from_str(&run(&["--format", "json"]).exits(0).text()).unwrap();
    let rules = run(&["--format", "rules"]).exits(0).text().to_owned();
    assert_eq!(json["modules"][0]["points"][0]["rules"], rules);
    assert!(rules.contains("[[rule]]\nloop = \"k\"\nin = \"dots\"\nadd = \"{unroll:8}\"\n"), "{rules}");
    assert!(run(&["--format", "patch"]).exits(0).text().contains("+#pragma unroll 8\n     for (int k = 0;"));
}

#[test]
fn a_rule_file_keeps_what_it_says() {
    let scratch = scratch();
    let run = || scratch.run(&[&DOT[..], &["-o", "tuning.toml"]].concat());
    let own = "# Ours.\n[[rule]]\nvariable = \"elsewhere\"\nadd = \"{pump:2}\"\noptional = true\n";
    scratch.write("tuning.toml", own);
    run().exits(0);
    let merged = scratch.read("tuning.toml");
    assert!(merged.starts_with(own.as_bytes()) && merged.len() > own.len());
    run().exits(0);
    assert_eq!(scratch.read("tuning.toml"), merged);

    let at_odds = "[[rule]]\nloop = \"round\"\nadd = \"{disable_loop_pipelining}\"\n";
    scratch.write("tuning.toml", at_odds);
    run().fails_with("would make another design");
    assert_eq!(scratch.read("tuning.toml"), at_odds.as_bytes());
}

#[test]
fn what_is_in_the_way_is_named() {
    let scratch = scratch();
    let nothing = scratch.run(&["explore", "dot.spv", "--max-m20k", "1", "-o", "tuning.toml"]).exits(1);
    assert!(nothing.stderr.contains("fits 1 M20K: the nearest takes 8 M20K"), "{}", nothing.stderr);
    assert!(!scratch.path("tuning.toml").exists());

    let open_ended = ["explore", "kinds.spv", "--kernel", "OpenEnded"];
    scratch.run(&open_ended).fails_with("--trips kinds.cpp:12=N");
    assert!(
        scratch
            .run(&[&open_ended[..], &["--trips", "kinds.cpp:12=4096"]].concat())
            .exits(0)
            .text()
            .contains("today")
    );
    scratch.run(&["explore", "kinds.spv", "--kernel", "Steam"]).fails_with("no kernel matches");
}
