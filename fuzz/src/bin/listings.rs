#![no_main]

use spirv_annotate::{CheckOptions, Findings, Module, Snapshot};
use spirv_annotate_fuzz::{laws, stay_on_this_thread};
use std::sync::LazyLock;

const MODULE: &[u8] = include_bytes!("../../../fixtures/built/groups.spv");
const SLOW: &[u8] = include_bytes!("../../../fixtures/gates/speed_hardware.spv");

static SNAPSHOT: LazyLock<Snapshot> = LazyLock::new(|| Module::parse("m", SLOW).unwrap().snapshot());
static FINDINGS: LazyLock<Findings> = LazyLock::new(|| {
    let mut options = CheckOptions::default();
    options.select = ["slow-loop", "arbitrated-memory"].map(str::to_owned).into();
    (options.max_m20k, options.max_cycles) = (Some(1), Some(2000));
    Module::parse("m", SLOW).unwrap().check_with(&options)
});

libfuzzer_sys::fuzz_target!(init: stay_on_this_thread(), |data: &[u8]| {
    laws::typed_file(MODULE, data);
    laws::snapshot(&SNAPSHOT, data);
    laws::baseline(&FINDINGS, data);
});
