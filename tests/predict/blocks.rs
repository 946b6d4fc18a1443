//! The blocks of a memory. Each figure is one that a report of the back end gives for such an array, or follows
//! from the shapes of the family's blocks.

use super::{items, memory};
use crate::support::read;
use serde_json::{Value, json};
use spirv_annotate::DeviceFamily::{self, Agilex7, Arria10, CycloneV, Stratix10};
use spirv_annotate::{Module, ReportOptions};

/// The memory `a` of a kernel in `fixtures/blocks/blocks_hardware.cpp`.
fn a(kernel: &str, family: DeviceFamily) -> Value {
    let mut options = ReportOptions::default();
    (options.kernel, options.family) = (Some(kernel.to_owned()), family);
    let report = Module::parse("test", &read("blocks/blocks_hardware.spv")).unwrap().report(&options);
    let [kernel] = items(&serde_json::to_value(report).unwrap()["kernels"]).to_vec().try_into().unwrap();
    memory(&kernel, "a").clone()
}

fn system(kernel: &str, family: DeviceFamily, fields: &[&str]) -> Value {
    let a = a(kernel, family);
    fields.iter().map(|&field| a["system"][field].clone()).collect()
}

fn blocks(kernel: &str, family: DeviceFamily) -> Value {
    system(kernel, family, &["m20k", "mlab"])
}

#[test]
fn the_rounded_depth_picks_the_shape_of_the_block() {
    assert_eq!(system("Rounded", Arria10, &["depth", "m20k"]), json!([4096, 7]));
    assert_eq!(system("Deep", Arria10, &["depth", "m20k"]), json!([16384, 32]));
    assert_eq!(system("Unrounded", Arria10, &["depth", "m20k"]), json!([1536, 3]));
    // Two layers of 2,048 × 10 bits, and one of 4,096 × 2.
    assert_eq!([Agilex7, CycloneV].map(|family| blocks("Rounded", family)), [json!([8, 0]), json!([16, 0])]);
}

#[test]
fn a_shallow_memory_is_made_of_mlabs_unless_it_asks_for_blocks_or_has_true_dual_ports() {
    assert_eq!(blocks("Shallow", Arria10), json!([0, 4]));
    assert_eq!(blocks("AskedForBlocks", Arria10), json!([2, 0]));
    assert_eq!(
        system("Arbitrated", Arria10, &["verdict", "port_mode", "replicates", "m20k", "mlab"]),
        json!(["arbitrated", "true-dual", 1, 2, 0])
    );
}

#[test]
fn a_narrow_store_leaves_a_block_32_bits() {
    assert_eq!(blocks("NarrowStores", Stratix10), json!([16, 0]));
}

#[test]
fn agilex_gives_each_load_a_replicate() {
    assert_eq!(
        system("ManyLoads", Agilex7, &["port_mode", "replicates", "m20k"]),
        json!(["simple-dual", 6, 24])
    );
}

#[test]
fn a_row_or_a_copied_struct_is_one_word() {
    assert_eq!(system("Rows", Stratix10, &["banks", "bank_width", "m20k"]), json!([1, 256, 52]));
    assert_eq!(system("Copied", Stratix10, &["banks", "bank_width", "mlab"]), json!([1, 256, 103]));
}

#[test]
fn what_is_never_read_is_removed_but_not_what_is_never_written() {
    assert_eq!(blocks("NeverRead", Arria10), json!([0, 0]));
    assert_eq!(system("NeverWritten", Arria10, &["kind", "m20k"]), json!(["rom", 32]));
}

#[test]
fn a_table_keeps_the_banks_that_it_asks_for() {
    assert_eq!(
        system("BankedTable", Agilex7, &["verdict", "banks", "replicates", "m20k"]),
        json!(["stall-free", 1024, 1, 1024])
    );
}

#[test]
fn a_std_array_shows_its_shape() {
    let a = a("Wrapped", Agilex7);
    assert_eq!(json!([a["element_bytes"], a["dimensions"]]), json!([2, [100, 8]]));
}
