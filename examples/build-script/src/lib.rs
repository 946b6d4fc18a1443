//! Embeds the kernel that `build.rs` tuned.

/// The module to hand to a runtime.
pub const KERNEL: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/kernel.spv"));

#[test]
fn the_kernel_has_the_banks_of_the_rule_file() {
    let listing = spirv_annotate::Module::parse("kernel", KERNEL).unwrap().lower(Default::default());
    let ring = listing.entries().iter().find(|entry| entry.name() == Some("ring")).unwrap();
    assert!(ring.annotations().eq([b"{memory:MLAB}{sizeinfo:4,16}{numbanks:8}"]));
}
