#![no_main]

use spirv_annotate_fuzz::{design_laws, mutate_module, stay_on_this_thread};

libfuzzer_sys::fuzz_target!(init: stay_on_this_thread(), |data: &[u8]| {
    // The input chooses, so that a finding can be run again.
    design_laws::exploring(data, data.iter().map(|&byte| usize::from(byte)).sum());
});
libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, most: usize, seed: u32| {
    mutate_module(data, size, most, seed)
});
