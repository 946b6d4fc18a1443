#![no_main]

#[allow(dead_code)]
#[path = "../../tests/profile/laws.rs"]
mod laws;

libfuzzer_sys::fuzz_target!(|data: &[u8]| laws::weaving(data));
