//! `explore`, against brute force and against what can be worked out from a source. `scripts/explore.sh` does
//! the rest with the compiler and the emulator.

use super::builder::{Builder, UNROLL_BY};
use super::items;
use crate::support::{Scratch, binary, read};
use serde_json::Value;
use spirv::Op;
use spirv_annotate::{Coverage, Exploration, ExploreOptions, Module, Point, Rule};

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
    figures_in(&super::report(module), kernel)
}

fn figures_in(report: &Value, kernel: &str) -> Figures {
    let kernels = items(&report["kernels"]).iter().filter(|it| it["name"].as_str().unwrap().contains(kernel));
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

/// A kernel with two loops, and perhaps another with one. They sum products of an array's elements, or store them.
fn generated(random: &mut fastrand::Rng) -> Vec<u8> {
    let mut b = Builder::default();
    let kernels = random.usize(1..=2);
    for kernel in 0..kernels {
        let buffer = b.kernel_with_buffer(&format!("kernel{kernel}"));
        let seed = b.load(buffer);
        let columns = if kernels == 1 { random.choice([4, 6, 8]).unwrap() } else { 4 };
        let rows = random.choice([256, 1024]).unwrap();
        let is_transposed = random.u8(..4) == 0;
        let grid = b.array("grid", &if is_transposed { [columns, rows] } else { [rows, columns] }, "");
        let (int, [outer, inner]) = (b.int(), [4, columns].map(|it| b.constant(it)));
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
        b.store(buffer, result);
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
            .flat_map(|rules| own.iter().map(|rule| [&rules[..], std::slice::from_ref(rule)].concat()))
            .collect();
    }
    all
}

/// Those of each unrolling, as it is and with each of some bankings that makes it stall-free.
fn brute_force(module: &[u8]) -> Vec<Figures> {
    let mut designs = Vec::new();
    for rules in all_unrollings(module) {
        designs.push(reported(&edited(module, &rules), ""));
        for (banks, width) in [(1, 4), (2, 4), (4, 4), (8, 4), (1, 16)] {
            let banking = Rule::variable("grid").with(&format!("{{numbanks:{banks}}}{{bankwidth:{width}}}"));
            let report = super::report(&edited(module, &[&rules[..], &[banking]].concat()));
            let mut grids = items(&report["kernels"]).iter().map(|kernel| super::memory(kernel, "grid"));
            if grids.all(|grid| grid["system"]["verdict"] == "stall-free") {
                designs.push(figures_in(&report, ""));
            }
        }
    }
    designs
}

#[test]
fn against_brute_force_no_point_is_missed_and_none_is_beaten() {
    let (mut random, mut points, mut with_attributes) = (fastrand::Rng::with_seed(23), 0, 0);
    let cases = std::env::var("EXPLORE_CASES").map_or(8, |count| count.parse().unwrap());
    for case in 0..cases {
        let module = generated(&mut random);
        let designs = brute_force(&module);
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
    assert!(points > 4 * cases && with_attributes > 0, "{points}, {with_attributes}");
}

/// With 4, 32 and 8 products for a result, `n` cycles a result need 4/n, 32/n and 8/n multipliers.
#[test]
fn the_budget_goes_to_the_slowest_stage() {
    let module = read("explore/stages.hw.spv");
    let today = reported(&module, "")[2];
    let each = today / 3;
    let exploration =
        explore(&module, |it| (it.max_dsp, it.max_unroll) = (Some((1 + 8 + 2) * each), Some(8)));
    let fastest = &exploration.points()[0];
    let report = super::report(&edited(&module, &fastest.rules()));
    let dsps: Vec<_> =
        items(&report["kernels"]).iter().map(|it| it["total"]["dsp"].as_u64().unwrap()).collect();
    let [light, heavy, medium] = dsps[..] else { panic!("{dsps:?}") };
    assert!(light <= medium && 2 * medium <= heavy, "{dsps:?}");
    assert!(fastest.cycles() * 3 < exploration.today().cycles(), "{}", fastest.cycles());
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
    assert!(exploration.notes().iter().any(|note| note.contains("kinds.cpp:19") && note.contains("`ivdep`")));
}

#[test]
fn a_loop_that_kernels_share_gets_one_choice_and_all_pay_for_it() {
    let module = read("explore/kinds.hw.spv");
    let today = reported(&module, "SquaresMany");
    let exploration =
        explore(&module, |it| (it.kernel, it.max_unroll) = (Some("SquaresMany".into()), Some(16)));
    let fastest = &exploration.points()[0];
    let controls = fastest_controls(&module, &exploration);
    assert!(
        controls.len() > 1
            && controls[1..].iter().all(|one| controls.iter().filter(|it| *it == one).count() == 2)
    );
    assert_eq!(reported(&edited(&module, &fastest.rules()), "SquaresMany"), figures(fastest));
    // Each of the two kernels has 15 more products.
    assert!(fastest.dsp() >= today[2] + 2 * 15 && fastest.cycles() * 8 < today[0]);
}

#[test]
fn what_needs_the_source_or_a_promise_is_named_and_never_done() {
    let module = read("explore/kinds.hw.spv");
    for (kernel, words) in [
        ("Total", "`sum` as partial results"),
        ("Copy", "kernel_args_restrict"),
        ("Planes", "swap its dimensions"),
    ] {
        let exploration = explore(&module, |it| (it.kernel, it.max_unroll) = (Some(kernel.into()), Some(4)));
        let changes = exploration.source_changes();
        assert!(changes.iter().any(|change| change.message().contains(words)), "{kernel}: {changes:?}");
        for point in exploration.points() {
            let rules = String::from_utf8(point.merged_rules(b"").unwrap()).unwrap();
            assert!(!rules.contains("ivdep") && !rules.contains("restrict"), "{rules}");
        }
    }
}

#[test]
fn a_fill_that_only_the_source_can_roll_is_charged_its_trips() {
    let module = read("explore/blocks.hw.spv");
    let exploration = explore(&module, |it| (it.kernel, it.max_unroll) = (Some("Tally".into()), Some(1)));
    let changes = exploration.source_changes();
    let rolled = changes.iter().find(|change| change.message().contains("roll the unrolled loop"));
    // An update takes at least two cycles, and clearing an element one.
    assert!(rolled.is_some_and(|it| it.cycles() >= 2 * 65536 + 512), "{changes:?}");
}

#[test]
fn unrolling_that_frees_blocks_is_found_from_a_design_over_the_budget() {
    let module = read("explore/blocks.hw.spv");
    let unrolled = ["older", "k"].map(|counter| Rule::loop_at(counter).with("{unroll}"));
    let by_hand = reported(&edited(&module, &unrolled), "Delayed");
    assert!(by_hand[1] < reported(&module, "Delayed")[1]);

    let mut options = ExploreOptions::default();
    (options.kernel, options.max_m20k) = (Some("Delayed".into()), Some(by_hand[1]));
    // A few rounds are enough: they come before the other choices.
    let exploration =
        Module::parse("test", &module).unwrap().explore_while(&options, |tried| tried < 24).unwrap();
    assert!(exploration.points().iter().any(|point| is_as_good(figures(point), by_hand)));
}

/// Three loops have to be unrolled fully, two of them past the limit on copies, before a result comes in each cycle.
#[test]
fn a_body_with_a_long_shift_register_is_unrolled_whole() {
    let module = read("explore/shifts.hw.spv");
    let exploration = explore(&module, |it| (it.max_unroll, it.is_for_fastest) = (Some(5), true));
    assert!(exploration.today().cycles() > 4096 * 258);
    assert!(exploration.points()[0].cycles() < 2 * 4096, "{}", exploration.points()[0].cycles());
}

#[test]
fn points_hold_with_given_trips_and_name_no_line() {
    let scratch = scratch();
    for (kernel, trips, name) in
        [("OpenEnded", "kinds.cpp:12=4096", "\"i\""), ("UntilZero", "kinds.cpp:60=4096", "\"*#1/1\"")]
    {
        let asked = ["--trips", trips, "--format", "json"];
        let explore = ["explore", "kinds.spv", "--kernel", kernel, "--max-unroll", "4"];
        let found = scratch.run(&[&explore[..], &asked].concat()).exits(0).json();
        let fastest = &found["modules"][0]["points"][0];
        let rules = fastest["rules"].as_str().unwrap();
        assert!(rules.contains(&format!("loop = {name}")) && !rules.contains("kinds.cpp"), "{found}");

        scratch.write("tuning.toml", rules);
        scratch.run(&["set", "kinds.spv", "--rules", "tuning.toml", "-o", "tuned.spv"]).exits(0);
        let report = scratch.run(&[&["report", "tuned.spv"][..], &asked].concat()).exits(0).json();
        assert_eq!(
            ["cycles", "m20k", "dsp"].map(|it| fastest[it].as_u64().unwrap()),
            figures_in(&report["modules"][0], kernel)
        );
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

const DOT: [&str; 4] = ["explore", "dot.spv", "--max-unroll", "2"];

#[test]
fn rules_and_patch_are_those_of_the_fastest_point() {
    let scratch = scratch();
    let run = |more: &[&str]| scratch.run(&[&DOT[..], more].concat());
    let json = run(&["--format", "json"]).exits(0).json();
    let rules = run(&["--format", "rules"]).exits(0).text().to_owned();
    assert_eq!(json["modules"][0]["points"][0]["rules"], rules);
    assert!(rules.contains("\nin = \"dots\"\nadd = \"{unroll:2}\"\n"), "{rules}");
    let patch = run(&["--format", "patch"]).exits(0);
    assert_eq!(patch.text().matches("#pragma unroll 2\n").count(), rules.matches("{unroll:2}").count());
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

    let at_odds = "[[rule]]\nloop = \"round\"\nadd = \"{nofusion}\"\n";
    scratch.write("tuning.toml", at_odds);
    run().fails_with("would make another design");
    assert_eq!(scratch.read("tuning.toml"), at_odds.as_bytes());
}

#[test]
fn what_is_in_the_way_is_named() {
    let scratch = scratch();
    let nothing =
        scratch.run(&[&DOT[..], &["--max-m20k", "1", "-o", "tuning.toml"]].concat()).exits(1).stderr;
    assert!(
        nothing.contains("for `rows` at dot.cpp:5") && !scratch.path("tuning.toml").exists(),
        "{nothing}"
    );
    let enough = nothing.split("--max-m20k ").nth(1).and_then(|rest| rest.split('`').next()).unwrap();
    scratch.run(&[&DOT[..], &["--max-m20k", enough]].concat()).exits(0);

    scratch.run(&["explore", "kinds.spv"]).fails_with("--trips kinds.cpp:12=N --trips kinds.cpp:60=N");
    scratch.run(&["explore", "kinds.spv", "--kernel", "Steam"]).fails_with("no kernel matches");
}

/// 2% of an Arria 10's 2,713 M20Ks and 1,518 DSPs is 54 and 30.
#[test]
fn a_part_gives_the_budget_and_the_family() {
    let explored = |flags: &str| {
        let command = ["explore", "explore/dot.hw.spv", "--max-unroll=2"].into_iter().chain(flags.split(' '));
        crate::support::run(&command.collect::<Vec<_>>())
    };
    let text = |flags| explored(flags).exits(0).text().to_owned();
    assert_eq!(text("--fit 10AX115:2"), text("--family arria10 --max-m20k 54 --max-dsp 30"));
    assert_eq!(text("--fit 10AX115:2 --max-m20k 99 --max-dsp 9"), text("--fit 10AX115:2 --max-dsp 9"));
    assert!(text("--fit 10AX115:2 --max-dsp 9").contains("within 54 M20K and 9 DSPs"));
    explored("--fit 10AX115 --family agilex7").fails_with("a part of arria10");
}
