#![no_main]

#[allow(dead_code)]
#[path = "../../tests/support/laws.rs"]
mod laws;

const MODULE: &[u8] = include_bytes!("../../fixtures/built/groups.spv");

libfuzzer_sys::fuzz_target!(|data: &[u8]| laws::typed_file(MODULE, data));
