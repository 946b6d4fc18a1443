#![no_main]

use spirv_annotate_fuzz::{laws, stay_on_this_thread};

libfuzzer_sys::fuzz_target!(init: stay_on_this_thread(), |data: &[u8]| laws::container(data));
