//! What must hold for the cost and the time of any module. The tests and the fuzz targets both assert these.

use serde_json::Value;
use spirv_annotate::{
    Baseline, Binary, CheckOptions, ComparedSide, Comparison, DeviceFamily, ExploreOptions, Findings, Format,
    Module, Point, Report, ReportOptions,
};

/// The report reads back, adds up, and is what the gates hold the design to. `choice` picks the family.
pub fn designing(bytes: &[u8], choice: usize) {
    let Ok(module) = Module::parse("m", bytes) else { return };
    let families: Vec<_> = DeviceFamily::all().collect();
    let mut options = ReportOptions::default();
    options.family = families[choice % families.len()];

    let design = serde_json::to_value(module.report(&options)).unwrap();
    let read_back: Report = serde_json::from_value(design.clone()).expect("a report reads back");
    assert_eq!(serde_json::to_value(read_back).unwrap(), design, "a report changed when it was read back");

    for kernel in list(&design["kernels"]) {
        kernel_cost(kernel);
        kernel_time(kernel);
        list(&kernel["loops"]).iter().for_each(interval);
    }
    module_cost(&design);
    slowest(&design);
    gates(&module, options.family, &design);

    let side = ComparedSide::new("side", vec![module.to_compare(&options)]);
    let comparison = Comparison::of(&[side.clone(), side], &options).unwrap();
    assert!(!comparison.differs(), "a module differs from itself");
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// JSON leaves out an amount of 0.
fn sum<'v>(amounts: impl IntoIterator<Item = &'v Value>, figure: &str) -> u64 {
    amounts.into_iter().filter_map(|it| it[figure].as_u64()).fold(0, u64::saturating_add)
}

fn totals<'v>(things: impl IntoIterator<Item = &'v Value>, figure: &str) -> u64 {
    sum(things.into_iter().map(|it| &it["total"]), figure)
}

fn kernel_cost(kernel: &Value) {
    let stages = list(&kernel["stages"]);
    for figure in ["m20k", "mlab", "dsp", "register_bits"] {
        assert_eq!(kernel["total"][figure], totals(stages, figure), "{figure} is not that of the stages");
    }
    for stage in stages {
        let items = list(&stage["items"]);
        for figure in ["m20k", "mlab", "register_bits"] {
            assert_eq!(stage["total"][figure], sum(items, figure), "{figure} is not that of the items");
        }
        let dsps: f64 = items.iter().filter_map(|item| item["dsp"].as_f64()).sum();
        assert!(
            dsps > 1e12 || (totals([stage], "dsp") as f64 - dsps).abs() <= 1.0,
            "the DSPs are not the items'"
        );
    }
    assert!(kernel["m20k"].as_u64() <= kernel["total"]["m20k"].as_u64(), "the arrays take more than all");
}

/// A global that kernels share is in the total of each, and in the module's only once.
fn module_cost(design: &Value) {
    let kernels = list(&design["kernels"]);
    for figure in ["m20k", "mlab", "dsp"] {
        let (total, pipes) = (totals([design], figure), sum(list(&design["pipes"]), figure));
        let most = totals(kernels.iter().chain([&design["unreached"]]), figure).saturating_add(pipes);
        let least = if kernels.len() == 1 { totals(kernels, figure).saturating_add(pipes) } else { pipes };
        assert!((least..=most).contains(&total), "{total} {figure} is not within {least} and {most}");
    }
}

fn kernel_time(kernel: &Value) {
    let (stages, loops) = (list(&kernel["stages"]), list(&kernel["loops"]));
    assert!(stages[0]["name"].is_null() && stages[1..].iter().all(|stage| stage["name"].is_string()));
    if let Some(cycles) = kernel["cycles"].as_u64() {
        assert!(stages.iter().all(|it| it["cycles"].as_u64() <= Some(cycles)), "a stage outlasts its kernel");
    }
    let answers = ["cycles", "cycles_per_iteration", "cycles_per_work_item", "untimed"];
    assert_eq!(
        answers.iter().filter(|&&it| !kernel[it].is_null()).count(),
        1,
        "cycles, or why there are none"
    );
    assert!(kernel["bottleneck"].as_u64().is_none_or(|position| position < loops.len() as u64));
    let mut deepest = 0;
    for it in loops {
        assert!(stages.iter().any(|stage| stage["name"] == it["stage"]), "a loop is in no stage");
        let depth = it["depth"].as_u64().unwrap();
        assert!(depth <= deepest, "a loop comes before the one around it");
        deepest = depth + 1;
    }
}

fn interval(it: &Value) {
    let Some(ii) = it["ii"].as_u64() else { return };
    assert!(ii >= 1 && it["pipelined"] == true, "{it}");
    assert_eq!(it["cause"].is_null(), ii == 1, "only a slow loop has a cause: {it}");
    assert!(ii == 1 || it["reason"].is_string(), "a slow loop has no reason: {it}");
    if let (Some(least), Some(most)) = (it["ii_range"]["least"].as_u64(), it["ii_range"]["most"].as_u64()) {
        assert!((least..=most).contains(&ii), "{it}");
    }
}

fn slowest(design: &Value) {
    let kernels = list(&design["kernels"]).iter();
    let stages: Vec<_> =
        kernels.flat_map(|kernel| list(&kernel["stages"]).iter().map(move |it| (kernel, it))).collect();
    let named = &design["slowest"];
    if stages.iter().any(|(_, stage)| stage["cycles"].is_null()) {
        return assert!(named.is_null(), "the slowest is a guess");
    }
    let most = stages.iter().filter_map(|(_, stage)| stage["cycles"].as_u64()).max();
    let mut slowest = stages.iter().filter(|(_, stage)| stage["cycles"].as_u64() == most);
    assert!(
        most.is_none()
            || slowest.any(|(of, it)| of["name"] == named["kernel"] && it["name"] == named["stage"])
    );
}

/// A limit is met by the report's own figure, and not by less. Findings pass as their own baseline.
fn gates(module: &Module, family: DeviceFamily, design: &Value) {
    let m20k = totals([design], "m20k");
    let kernels = list(&design["kernels"]);
    let cycles = kernels.iter().filter_map(|kernel| kernel["cycles"].as_u64()).max().unwrap_or(0);
    let are_all_timed = !kernels.is_empty() && kernels.iter().all(|kernel| kernel["cycles"].is_u64());
    for shortfall in [0, 1] {
        let mut options = CheckOptions::default();
        options.family = family;
        options.select = ["slow-loop", "arbitrated-memory"].map(str::to_owned).into();
        options.max_m20k = Some(m20k.saturating_sub(shortfall));
        options.max_cycles = Some(cycles.saturating_sub(shortfall));
        let mut findings = [module.check_with(&options)];
        let finds = |code| findings[0].iter().any(|finding| finding.code() == code);
        assert_eq!(finds("m20k-budget"), options.max_m20k < Some(m20k));
        if are_all_timed {
            assert_eq!(finds("cycle-budget"), options.max_cycles < Some(cycles));
        } else {
            assert!(finds("cycle-budget") || finds("unknown-cycles"), "unknown cycles pass");
        }
        let mut json = Vec::new();
        Findings::write(&findings, Format::Json, &mut json).unwrap();
        Baseline::parse("baseline", &json).expect("our findings are a baseline").excuse(&mut findings);
        assert_eq!(
            findings[0].iter().next().map(|it| it.message()),
            None,
            "a finding fails its own baseline"
        );
    }
}

/// Exploring is refused, or gives points within the budget that do not beat each other. The rules of each, after
/// `set`, give exactly its figures. `choice` picks the budget. Returns how many points there are.
pub fn exploring(bytes: &[u8], choice: usize) -> usize {
    let Ok(module) = Module::parse("m", bytes) else { return 0 };
    let mut options = ExploreOptions::default();
    options.max_unroll = Some(8);
    options.max_m20k = [None, Some(8), Some(64)][choice % 3];
    options.max_dsp = [None, Some(2), Some(16)][choice / 3 % 3];
    let Ok(exploration) = module.explore_while(&options, |tried| tried < 32) else { return 0 };

    let figures = |point: &Point| [point.cycles(), point.m20k(), point.dsp()];
    let is_within =
        |figures: [u64; 3], bounds: [u64; 3]| figures.iter().zip(bounds).all(|(&it, most)| it <= most);
    let budget = [None, options.max_m20k, options.max_dsp].map(|most| most.unwrap_or(u64::MAX));
    let points = exploration.points();
    assert!(points.is_sorted_by_key(Point::cycles), "the fastest is not the first");
    assert_eq!(figures(exploration.today()), reported(bytes));
    for point in points {
        assert!(is_within(figures(point), budget), "a point is past the budget");
        let as_good = points.iter().filter(|other| is_within(figures(other), figures(point)));
        assert_eq!(as_good.count(), 1, "a point beats another");
        if !point.is_today() {
            let tuned =
                Binary::parse("m", bytes).unwrap().set(&point.rules(), None).expect("our rules are taken");
            assert_eq!(reported(&tuned.to_vec()), figures(point), "the rules give other figures");
        }
    }
    points.len()
}

/// Cycles, M20K and DSPs. A kernel that never ends sets the pace of the others.
fn reported(module: &[u8]) -> [u64; 3] {
    let report = Module::parse("m", module).unwrap().report(&ReportOptions::default());
    let design = serde_json::to_value(report).unwrap();
    let most = |cycles| list(&design["kernels"]).iter().filter_map(|kernel| kernel[cycles].as_u64()).max();
    let cycles = ["cycles_per_iteration", "cycles", "cycles_per_work_item"].into_iter().find_map(most);
    [cycles.unwrap(), totals([&design], "m20k"), totals([&design], "dsp")]
}
