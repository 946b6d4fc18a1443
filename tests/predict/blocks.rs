//! The blocks of a memory. Each figure is one that a report of the back end gives for such an array, or follows
//! from the shapes of the family's blocks.

use super::items;
use crate::support::{read, run};
use serde_json::{Value, json};
use spirv_annotate::DeviceFamily::{self, Agilex7, Arria10, CycloneV, Stratix10};
use spirv_annotate::{Module, ReportOptions};

/// The memory `a` of a kernel in `fixtures/blocks`.
fn a(kernel: &str, family: DeviceFamily) -> Value {
    let mut options = ReportOptions::default();
    (options.kernel, options.family) = (Some(kernel.to_owned()), family);
    let report =
        |name| Module::parse(name, &read(&format!("blocks/{name}_hardware.spv"))).unwrap().report(&options);
    let mut reports = ["blocks", "figures", "groups"].into_iter().map(report);
    let report = serde_json::to_value(reports.find(|it| it.unmatched().is_none())).unwrap();
    let mut memories = items(&report["kernels"][0]["memories"]).iter();
    memories.find(|it| it["name"] == "a" || it["known_as"] == "a").unwrap().clone()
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
    assert_eq!(
        ["Narrow", "NotShallow"].map(|kernel| blocks(kernel, Arria10)),
        [json!([0, 2]), json!([1, 0])]
    );
    assert_eq!(blocks("ShallowBanks", Arria10), json!([0, 32]));
    assert_eq!(blocks("AskedForBlocks", Arria10), json!([2, 0]));
    // 512 bits, of which narrow stores leave each block 16.
    assert_eq!(blocks("ShallowTrueDual", Stratix10), json!([32, 0]));
    assert_eq!(
        system("Arbitrated", Arria10, &["verdict", "port_mode", "replicates", "m20k", "mlab"]),
        json!(["arbitrated", "true-dual", 1, 2, 0])
    );
}

#[test]
fn idle_banks_cost_nothing() {
    assert_eq!(system("IdleBanks", Arria10, &["banks", "used_banks", "m20k"]), json!([16, 10, 10 * 52]));
}

#[test]
fn only_arria_10_double_pumps_unasked() {
    let figures =
        |kernel, family| system(kernel, family, &["verdict", "pump", "port_mode", "replicates", "m20k"]);
    assert_eq!(figures("TwoAndTwo", Arria10), json!(["stall-free", 2, "simple-dual", 1, 1]));
    assert_eq!(figures("SixLoads", Arria10), json!(["stall-free", 2, "true-dual", 2, 8]));
    assert_eq!(figures("SinglePumped", Arria10), json!(["arbitrated", 1, "true-dual", 1, 2]));
    for family in [Stratix10, Agilex7] {
        assert_eq!(system("TwoAndTwo", family, &["verdict", "pump"]), json!(["arbitrated", 1]), "{family}");
    }
}

#[test]
fn a_narrow_store_leaves_a_block_32_bits() {
    assert_eq!(blocks("NarrowStores", Stratix10), json!([16, 0]));
}

#[test]
fn agilex_gives_each_load_a_replicate() {
    let figures = |kernel| system(kernel, Agilex7, &["port_mode", "replicates", "m20k"]);
    assert_eq!(figures("ManyLoads"), json!(["simple-dual", 6, 24]));
    assert_eq!(figures("ElevenLoads"), json!(["simple-dual", 11, 11]));
}

#[test]
fn true_dual_ports_are_taken_only_where_they_save_blocks() {
    let fields = ["port_mode", "replicates", "m20k"];
    assert_eq!(system("ManyLoads", Stratix10, &fields), json!(["true-dual", 3, 12]));
    assert_eq!(system("ThreeLoads", Stratix10, &fields), json!(["simple-dual", 3, 3]));
}

/// One replicate is 256 M10Ks or 128 M20Ks, and the loads need three of them.
#[test]
fn a_memory_is_not_replicated_past_the_size_of_the_chip() {
    let figures = |family| system("NoRoom", family, &["verdict", "replicates", "m20k"]);
    assert_eq!(figures(Arria10), json!(["stall-free", 3, 384]));
    assert_eq!(figures(CycloneV), json!(["arbitrated", 1, 256]));
}

#[test]
fn accesses_fuse_in_an_arbitrated_memory_too() {
    assert_eq!(
        system("ArbitratedRows", Stratix10, &["verdict", "banks", "bank_width", "m20k"]),
        json!(["arbitrated", 4, 16, 28])
    );
}

#[test]
fn private_copies_serve_each_inner_loop_or_barrier_and_one_more() {
    let fields = ["private_copies", "m20k", "m20k_range"];
    assert_eq!(system("Blocked", Stratix10, &fields), json!([4, 4, [1, 16]]));
    assert_eq!(system("Concurrency", Agilex7, &fields), json!([2, 8, null]));
    assert_eq!(system("Tile", Stratix10, &["private_copies"]), json!([3]));
}

/// Two groups of 512 or of 4 have 256 words each, and 2,048 words take 4 blocks.
#[test]
fn each_work_item_has_a_copy_of_a_private_array() {
    let figures = |kernel| system(kernel, Agilex7, &["private_copies", "m20k"]);
    assert_eq!(["OwnArrays", "FewOwnArrays"].map(figures), [json!([1024, 512]), json!([8, 4])]);
}

#[test]
fn private_copies_are_not_rounded_and_are_free_within_one_shape() {
    assert_eq!(a("ThreeCopies", Stratix10)["estimate"]["implemented_bytes"], 3 * 16384);
    assert_eq!(system("FreeCopies", Stratix10, &["private_copies", "m20k"]), json!([4, 13]));
}

#[test]
fn unoptimised_code_too_shows_which_arrays_a_loop_declares() {
    let kernel = super::first_kernel(&read("blocks/scopes_o0.emu.spv"));
    let copies = |name| &super::memory(&kernel, name)["system"]["private_copies"];
    assert_eq!([copies("inside"), copies("outside")], [3, 1]);
}

#[test]
fn the_size_of_a_group_bounds_its_local_ids() {
    assert_eq!(system("Tile", Stratix10, &["verdict", "banks", "bank_width"]), json!(["stall-free", 4, 64]));
}

#[test]
fn an_accessor_has_16_kilobytes_and_a_task_its_own_copy_of_an_argument() {
    let figures = |kernel| {
        let a = a(kernel, Agilex7);
        json!([a["storage"], a["dimensions"], a["system"]["m20k"]])
    };
    assert_eq!(figures("Accessor"), json!(["work-group", [4096], 8]));
    assert_eq!(figures("ByValue"), json!(["local", [512 * 1024], 1024]));
    assert_eq!(a("ByValue", Agilex7)["location"]["line"], 9);
    let shown =
        run(&["report", "blocks/groups_hardware.spv", "--kernel", "Accessor", "--variable", "a"]).exits(0);
    assert!(shown.text().contains("groups_hardware.cpp:33"), "{}", shown.text());
}

#[test]
fn the_budget_counts_a_copied_argument_and_the_banks_of_a_table() {
    // Each has one memory of 1,024 blocks, and the others are small.
    for fixture in ["blocks/groups_hardware.spv", "blocks/blocks_hardware.spv"] {
        let failure = run(&["check", fixture, "--max-m20k", "1000"]).exits(1);
        assert!(failure.text().contains("m20k-budget"), "{}", failure.text());
    }
}

#[test]
fn a_row_or_a_copied_struct_is_one_word() {
    assert_eq!(system("Rows", Stratix10, &["banks", "bank_width", "m20k"]), json!([1, 256, 52]));
    assert_eq!(system("Copied", Stratix10, &["banks", "bank_width", "mlab"]), json!([1, 256, 103]));
    assert_eq!(system("CopiedTable", Arria10, &["banks", "bank_width", "mlab"]), json!([1, 1024, 410]));
    assert_eq!(system("ManyLookups", Agilex7, &["reads", "replicates", "mlab"]), json!([8, 1, 410]));
}

#[test]
fn stores_fuse_in_a_part_of_the_word_that_a_wider_load_sets() {
    assert_eq!(
        system("QuarterRows", Stratix10, &["verdict", "banks", "bank_width", "word_writes"]),
        json!(["stall-free", 1, 256, 1])
    );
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
