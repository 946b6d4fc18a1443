#![no_main]

use spirv_annotate_fuzz::{report_laws, stay_on_this_thread};

libfuzzer_sys::fuzz_target!(init: stay_on_this_thread(), |data: &[u8]| {
    report_laws::reading(data);
});
