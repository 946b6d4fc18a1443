//! The figures that the vendor's tutorials, guide and reports give.

use super::builder::Builder;
use super::{first_kernel, items, memory, touched};
use serde_json::{Value, json};

/// An array of 32-bit integers, with loads and stores of one cycle that may each touch any element.
fn array(dimensions: &[u32], attributes: &str, loads: usize, stores: usize) -> Value {
    let (mut b, unknown) = Builder::in_kernel();
    let array = b.array("a", dimensions, attributes);
    for is_store in (0..loads + stores).map(|access| access >= loads) {
        let indexes: Vec<_> = dimensions.iter().map(|_| b.unknown()).collect();
        let element = b.element(array, &indexes);
        if is_store { b.store(element, unknown) } else { _ = b.load(element) }
    }
    memory(&first_kernel(&b.finish()), "a").clone()
}

fn size(memory: &Value) -> Value {
    ["banks", "bank_width", "depth"].map(|field| memory["geometry"][field].clone()).into_iter().collect()
}

#[test]
fn two_banks_of_eight_bytes_hold_sixteen_words_each() {
    assert_eq!(size(&array(&[64], "{bankwidth:8}{numbanks:2}", 0, 0)), json!([2, 8, 16]));
}

#[test]
fn double_pumping_halves_the_mlabs() {
    for (pump, replicates, mlabs) in [(1, 4, 32), (2, 2, 16)] {
        let memory =
            array(&[8, 4], &format!("{{memory:MLAB}}{{pump:{pump}}}{{bankwidth:4}}{{numbanks:4}}"), 4, 1);
        let estimate = &memory["estimate"];
        assert_eq!(
            (&estimate["replicates"], &estimate["mlab"], &estimate["m20k"]),
            (&json!(replicates), &json!(mlabs), &Value::Null)
        );
    }
}

#[test]
fn two_bank_bits_make_four_banks() {
    assert_eq!(size(&array(&[128], "{bank_bits:6,5}", 0, 0)), json!([4, null, null]));
    let fields = json!([
        {"role": "byte", "low": 0, "bits": 2},
        {"role": "word", "low": 2, "bits": 5},
        {"role": "bank", "low": 7, "bits": 2},
    ]);
    assert_eq!(array(&[128], "{bankwidth:4}{bank_bits:6,5}", 0, 0)["geometry"]["address_bits"], fields);
}

#[test]
fn depth_is_rounded_unless_it_is_asked_not_to_be() {
    for (force, depth) in [(0, 1536), (1, 2048)] {
        let attributes = format!("{{bankwidth:4}}{{numbanks:1}}{{force_pow2_depth:{force}}}");
        assert_eq!(array(&[1536], &attributes, 0, 0)["geometry"]["depth"], depth);
    }
}

#[test]
fn eight_banks_use_address_bits_four_to_two() {
    for (address, bank) in [(0x1c, 7), (0x20, 0), (0x24, 1)] {
        let (mut b, _) = Builder::in_kernel();
        let array = b.array("a", &[5, 500], "{bankwidth:4}{numbanks:8}");
        let indexes = [0, address / 4].map(|index| b.constant(index));
        let element = b.element(array, &indexes);
        b.load(element);
        let kernel = first_kernel(&b.finish());
        assert_eq!(touched(memory(&kernel, "a")), [bank]);
        assert_eq!(
            memory(&kernel, "a")["geometry"]["address_bits"][1],
            json!({"role": "bank", "low": 2, "bits": 3})
        );
    }
}

#[test]
fn private_copies_match_the_vendors_report() {
    let common = "{bankwidth:4}{private_copies:8}{numbanks:1}";
    let single =
        array(&[256], &format!("{{memory:BLOCK_RAM}}{{pump:1}}{common}{{simple_dual_port:1}}"), 7, 1);
    assert_eq!(single["geometry"]["depth"], 256);
    assert_eq!(single["geometry"]["address_bits"][2], json!({"role": "copy", "low": 10, "bits": 3}));
    assert_eq!(
        single["estimate"],
        json!({"replicates": 7, "implemented_bytes": 56 << 10, "m20k": 28, "mlab": null})
    );

    let double = array(&[256], &format!("{{memory:BLOCK_RAM}}{{pump:2}}{common}{{true_dual_port}}"), 6, 1);
    assert_eq!(
        double["estimate"],
        json!({"replicates": 2, "implemented_bytes": 16 << 10, "m20k": 8, "mlab": null})
    );

    let scalar = array(&[], &format!("{{memory:MLAB}}{{pump:2}}{common}"), 1, 1);
    assert_eq!(
        scalar["estimate"],
        json!({"replicates": 1, "implemented_bytes": 32, "m20k": null, "mlab": 2})
    );
}

#[test]
fn what_the_attributes_leave_open_is_null() {
    let cases = [
        ("", json!([null, null, null])),
        ("{numbanks:4}", json!([4, null, null])),
        ("{bankwidth:8}", json!([null, 8, null])),
        ("{register:1}", json!([null, null, null])),
        ("{bankwidth:0}{numbanks:0}", json!([null, null, null])),
    ];
    for (attributes, expected) in cases {
        let memory = array(&[64], attributes, 1, 1);
        assert_eq!((size(&memory), &memory["bank_sites"]), (expected, &Value::Null), "{attributes}");
        assert_eq!(memory["bytes"], 256);
    }
}

#[test]
fn banking_that_is_invalid_or_vast_has_no_list_of_banks() {
    assert_eq!(items(&array(&[4096], "{bankwidth:4}{numbanks:1024}", 1, 0)["bank_sites"]).len(), 1024);
    for banking in [
        "{numbanks:2048}",
        "{numbanks:1073741824}",
        "{numbanks:3}",
        "{bank_bits:1,3}",
        "{bank_bits:4294967295}",
    ] {
        let memory = array(&[4096], &format!("{{bankwidth:4}}{banking}"), 1, 0);
        assert_eq!((&memory["loads"], &memory["bank_sites"]), (&json!(1), &Value::Null), "{banking}");
    }
}

#[test]
fn vast_banking_is_summed_up_and_invalid_banking_gets_no_verdict() {
    let system =
        |banking: &str| array(&[1 << 22], &format!("{{bankwidth:4}}{banking}"), 1, 1)["system"].clone();
    let runs = json!([{"first": 0, "last": 1048575, "reads": 1, "writes": 1, "pressure": "fits"}]);
    assert_eq!(system("{numbanks:1048576}")["bank_runs"], runs);
    for banking in ["{numbanks:3}", "{numbanks:0}", "{bank_bits:1,3}"] {
        assert_eq!(system(banking)["verdict"], "unknown", "{banking}");
    }
}

#[test]
fn private_copies_are_not_rounded() {
    let attributes = "{memory:BLOCK_RAM}{bankwidth:4}{private_copies:6}{numbanks:4}{true_dual_port}";
    // 6,144 words a bank are three layers of four blocks.
    assert_eq!(array(&[4096], attributes, 1, 1)["estimate"]["m20k"], 4 * 12);
}

#[test]
fn banks_past_the_end_stay_untouched() {
    assert_eq!(touched(&array(&[4], "{bankwidth:4}{numbanks:64}", 1, 0)), [0, 1, 2, 3]);
}

#[test]
fn banks_are_marked_when_accesses_exceed_ports() {
    let cases = [
        ("{pump:1}", 1, 1, "fits"),
        ("{pump:1}", 2, 1, "replicated"),
        ("{pump:1}", 1, 2, "arbitrated"),
        ("{pump:1}{max_replicates:2}", 3, 1, "arbitrated"),
        ("{pump:1}{simple_dual_port:1}", 2, 1, "replicated"),
        ("{pump:2}", 2, 2, "fits"),
        ("", 3, 1, "replicated"),
    ];
    for (ports, loads, stores, pressure) in cases {
        let memory = array(&[64], &format!("{ports}{{bankwidth:4}}{{numbanks:2}}"), loads, stores);
        assert_eq!(
            memory["bank_sites"][1]["pressure"], pressure,
            "{ports} with {loads} loads and {stores} stores"
        );
    }
}
