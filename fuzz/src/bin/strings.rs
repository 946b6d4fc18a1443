#![no_main]

use spirv_annotate_fuzz::{laws, stay_on_this_thread};

const MODULE: &[u8] = include_bytes!("../../../fixtures/built/plain_kernel.spv");

libfuzzer_sys::fuzz_target!(init: stay_on_this_thread(), |data: &[u8]| laws::string(MODULE, 2, data));
