#![no_main]

use spirv_annotate_fuzz::{design_laws, laws, mutate_module, stay_on_this_thread};

libfuzzer_sys::fuzz_target!(init: stay_on_this_thread(), |data: &[u8]| {
    laws::predicting(data);
    // The input chooses, so that a finding can be run again.
    design_laws::designing(data, data.iter().map(|&byte| usize::from(byte)).sum());
});
libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, most: usize, seed: u32| {
    mutate_module(data, size, most, seed)
});
