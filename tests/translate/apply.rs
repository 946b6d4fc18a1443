//! Writing listings back.

use crate::support::laws::{self, force};
use crate::support::raw::{self, Raw};
use crate::support::{binary, listing, lowering, modules, read, strings_of, text_listing};
use spirv::Op;
use spirv_annotate::{ErrorKind, Form, Format, LowerOptions};

fn apply(module: &[u8], listing: &str) -> spirv_annotate::Result<Vec<u8>> {
    Ok(binary(module).apply(listing.as_bytes(), None)?.to_vec())
}

/// Replaces the first `old` in the module's listing, and applies the result.
fn edit(name: &str, old: &str, new: &str) -> spirv_annotate::Result<Vec<u8>> {
    let (module, text) = (read(name), text_listing(&read(name)));
    assert!(text.contains(old), "{old} is not in the listing of {name}");
    apply(&module, &text.replacen(old, new, 1))
}

fn add(module: &[u8], line: &str) -> spirv_annotate::Result<Vec<u8>> {
    apply(module, &format!("{}{line}\n", text_listing(module)))
}

#[test]
fn every_fixture_obeys_the_laws() {
    for name in modules() {
        laws::reading(&read(&name));
        laws::editing(&read(&name));
    }
}

#[test]
fn strip_then_apply_restores_the_lowering() {
    for name in modules() {
        let module = read(&name);
        let stripped = binary(&module).strip().unwrap().to_vec();
        assert_eq!(Raw::parse(&stripped).annotations(), [[0; 0]; 0], "{name}");
        for format in [Format::Text, Format::Json] {
            let restored = force(&stripped, &listing(&module, LowerOptions::default(), format)).unwrap();
            assert_eq!(lowering(&restored), lowering(&module), "{name}");
        }
    }
}

#[test]
fn changing_a_native_number_changes_one_word() {
    let mut edits = 0;
    for name in modules()
        .iter()
        .filter(|name| name.ends_with(".hw.spv") || name.contains("big_endian") || name.contains("every_"))
    {
        let module = read(name);
        let document: serde_json::Value =
            serde_json::from_str(&listing(&module, LowerOptions::default(), Format::Json)).unwrap();
        for (index, target) in document["modules"][0]["targets"].as_array().unwrap().iter().enumerate() {
            let string = target["annotations"][0].as_str().unwrap();
            for key in [
                "{numbanks:",
                "{bankwidth:",
                "{private_copies:",
                "{bank_bits:",
                "{word_size:",
                "{sycl-buffer-location:",
            ] {
                if string.contains(key) && !name.ends_with(".emu.spv") && target["kind"] != "type" {
                    let mut edited = document.clone();
                    edited["modules"][0]["targets"][index]["annotations"][0] =
                        string.replace(key, &format!("{key}1")).into();
                    assert_eq!(
                        raw::words_changed(&module, &force(&module, &edited.to_string()).unwrap()),
                        1,
                        "{name} {string}"
                    );
                    edits += 1;
                }
            }
        }
    }
    assert!(edits > 100, "{edits}");
}

#[test]
fn a_cache_size_is_rewritten_in_its_piece_and_its_decoration() {
    let edited = edit("compiled/builtins.hw.spv", "{cache-size:512}", "{cache-size:256}").unwrap();
    let (old, new) = (Raw::parse(&read("compiled/builtins.hw.spv")), Raw::parse(&edited));
    let changed: Vec<_> = old
        .instructions
        .iter()
        .zip(&new.instructions)
        .filter(|(old, new)| old != new)
        .map(|(_, new)| &new.1[1..])
        .collect();
    assert_eq!(changed, [&[&[5635], &raw::string("{cache-size:256}")[..]].concat()[..], &[5900, 256]]);
}

#[test]
fn numeric_keys_and_careless_spelling_mean_the_named_key() {
    for name in ["compiled/fir.hw.spv", "compiled/fir.emu.spv"] {
        let expected = edit(name, "{memory:MLAB}", "{memory:BLOCK_RAM}").unwrap();
        for spelling in
            [r#"{5826:"BLOCK_RAM"}"#, "{5826:BLOCK_RAM}", "{Memory: BLOCK_RAM }", "{ memory :BLOCK_RAM}  "]
        {
            assert_eq!(edit(name, "{memory:MLAB}", spelling).unwrap(), expected, "{name} {spelling}");
        }
    }
    let edited = add(
        &read("built/plain_kernel.spv"),
        r#"%2 = {5835:"4,5"}{5834:"k","depth"}{5885}{5635:"a, b"}{9999:1}"#,
    )
    .unwrap();
    assert_eq!(
        strings_of(&edited, "a"),
        ["{bank_bits:4,5}{merge:k:depth}{true_dual_port}", "{9999:1}", "a, b"]
    );
}

#[test]
fn a_value_that_does_not_fit_is_an_error_natively_and_never_zero() {
    for value in ["abc", "-1", "0x10", "4294967296", "", "1,2"] {
        let error =
            edit("compiled/fir.hw.spv", "{numbanks:4}", &format!("{{numbanks:{value}}}")).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Refused);
        assert!(error.to_string().starts_with("line 11, column 41: "), "{error}");
    }
    for group in [
        "{pump:3}",
        "{register:0}",
        "{bank_bits:1,x}",
        "{merge:k}",
        "{6173:1,2,-2147483649}",
        "{params:2}",
        "{numbanks:2}{numbanks:4}",
    ] {
        assert!(add(&read("built/plain_kernel.spv"), &format!("%2 = {group}")).is_err(), "{group}");
    }
}

#[test]
fn latency_numbers_are_signed() {
    let edited = edit("built/every_decoration.spv", "constraint:1,2,3", "constraint:1,2,-3").unwrap();
    assert!(
        Raw::parse(&edited).annotations().iter().any(|operands| operands[1..] == [6173, 1, 2, u32::MAX - 2])
    );
    assert!(text_listing(&edited).contains("{sycl-latency-constraint:1,2,-3}"));
    laws::reading(&edited);
    laws::editing(&edited);
}

#[test]
fn strings_that_an_edit_does_not_change_are_not_judged() {
    let module = read("compiled/quirks.hw.spv");
    let text = text_listing(&module).replace("{memory:MLAB}", "{memory:BLOCK_RAM}");
    assert_eq!(binary(&module).apply(text.as_bytes(), None).unwrap().warnings(), [""; 0]);
    assert!(text.contains("{numbanks:0}"));
    let beside = apply(&module, &text.replace("{numbanks:0}", "{pump:2}{numbanks:0}")).unwrap();
    assert!(strings_of(&beside, "huge")[0].contains("{pump:2}"), "an error that it had may stay");
}

#[test]
fn free_text_never_becomes_a_decoration() {
    let edited =
        add(&read("built/plain_kernel.spv"), "%2 = \"see {pump:1} here\"\n%1 = text {numbanks:2}").unwrap();
    assert!(Raw::parse(&edited).annotations().iter().map(|operands| operands[1]).eq([5635, 5635]));
    assert_eq!(
        Raw::parse(&edited).capabilities(),
        Raw::parse(&read("built/plain_kernel.spv")).capabilities()
    );
}

#[test]
fn texts_can_be_changed_reordered_and_removed() {
    let name = "compiled/annotations.hw.spv";
    let renamed = edit(name, "\"second\"", "\"Second\"").unwrap();
    assert_eq!(raw::words_changed(&read(name), &renamed), 1);
    let reordered = apply(
        &read(name),
        &text_listing(&read(name)).replace("\"second\"", "\"x\"").replacen("\"first\"", "\"second\"", 1),
    )
    .unwrap();
    assert_eq!(strings_of(&reordered, "b"), ["second", "x", "first"]);
    assert_eq!(strings_of(&edit(name, "\"second\"", "").unwrap(), "b"), ["first", "first"]);
}

#[test]
fn editing_one_member_of_a_group_leaves_the_others_alone() {
    let module = read("built/groups.spv");
    let text = text_listing(&module);
    let line = text.lines().find(|line| line.contains(" b ")).unwrap();
    let edited = apply(&module, &text.replace(line, &line.replace("numbanks:4", "numbanks:8"))).unwrap();
    assert_eq!(strings_of(&edited, "b"), ["{memory:MLAB}{sizeinfo:4,16}{numbanks:8}", "from the group"]);
    for other in ["a", "c", "alone", "Pair::first"] {
        assert_eq!(strings_of(&edited, other), strings_of(&module, other));
    }
    let edited = Raw::parse(&edited);
    assert!(edited.each(Op::GroupDecorate).eq([[8, 2, 4]]), "b left the group");
    assert!(edited.each(Op::Decorate).any(|operands| operands == [3, 44, 16]), "b kept its alignment");
    let member = edit("built/groups.spv", "{pump:2}", "{pump:1}").unwrap();
    assert_eq!(
        [strings_of(&member, "Pair::first"), strings_of(&member, "Pair::second")],
        [["{pump:1}"], ["{pump:2}"]]
    );
}

#[test]
fn a_new_decoration_brings_its_capability_and_extension_in_their_sections() {
    let edited = Raw::parse(
        &add(&read("built/plain_kernel.spv"), "%2 = {numbanks:2}\n%2 = {params:1}\n%2 = \"hot\"").unwrap(),
    );
    assert_eq!(edited.capabilities(), [4, 5, 6, 5824, 5898]);
    assert_eq!(edited.extensions(), ["SPV_INTEL_fpga_memory_accesses", "SPV_INTEL_fpga_memory_attributes"]);
    let mut order: Vec<_> =
        edited.instructions.iter().map(|&(opcode, _)| Op::from_u32(opcode).unwrap()).collect();
    order.dedup();
    assert_eq!(
        order[..7],
        [
            Op::Capability,
            Op::Extension,
            Op::MemoryModel,
            Op::EntryPoint,
            Op::Name,
            Op::Decorate,
            Op::TypeVoid
        ]
    );
    let renamed = Raw::parse(&add(&read("built/altera.spv"), "%2 = {params:1}").unwrap());
    assert_eq!(
        renamed.extensions(),
        ["SPV_ALTERA_fpga_memory_accesses", "SPV_ALTERA_fpga_memory_attributes"]
    );
}

#[test]
fn an_old_shader_needs_an_extension_for_its_first_semantic() {
    let plain = read("built/plain_shader.spv");
    let edited = add(&plain, "%2 = \"POSITION\"").unwrap();
    assert_eq!(Raw::parse(&edited).extensions(), ["SPV_GOOGLE_hlsl_functionality1"]);
    assert_eq!(binary(&edited).strip().unwrap().to_vec(), plain);
}

#[test]
fn a_bare_module_takes_the_listings_form_unless_told_otherwise() {
    let emu = read("compiled/fir.emu.spv");
    let stripped = binary(&emu).strip().unwrap().to_vec();
    let is_native = |form| {
        Raw::parse(&binary(&stripped).apply(text_listing(&emu).as_bytes(), form).unwrap().to_vec())
            .capabilities()
            .contains(&5824)
    };
    assert_eq!([is_native(None), is_native(Some(Form::Native))], [false, true]);
}

#[test]
fn a_listing_fits_only_its_own_module() {
    let (fir, other) = (read("compiled/average.hw.spv"), read("compiled/average_debug.hw.spv"));
    for format in [Format::Text, Format::Json] {
        let text = listing(&fir, LowerOptions::default(), format);
        assert_eq!(apply(&other, &text).unwrap_err().kind(), ErrorKind::WrongModule);
        let converted = binary(&fir).convert(Form::Strings).unwrap().to_vec();
        assert_eq!(lowering(&apply(&converted, &text).unwrap()), lowering(&fir));
    }
}

#[test]
fn a_malformed_listing_is_refused_with_line_column_and_cause() {
    let module = read("built/plain_kernel.spv");
    let cases = [
        ("%2 = {numbanks:4", "line 4, column 6: this is not a {key} or {key:value} group"),
        ("%2 = {pump:1}{numbanks 4}", "line 4, column 14: this is not a {key}"),
        ("%2 = \"open", "line 4, column 6: this string has no closing quote"),
        ("%2 = \"é\\q\"", "line 4, column 8: unknown escape"),
        ("%2 = hot", "line 4, column 6: expected attributes"),
        ("%2 {numbanks:4}", "line 4, column 4: expected `=`"),
        ("%2 = \"a\" \"b\"", "line 4, column 10: unexpected text"),
        ("%x = \"a\"", "line 4, column 1: expected an id"),
        ("%999 = \"a\"", "line 4, column 8: the module has no id %999"),
        ("%2.1 = \"a\"", "line 4, column 8: %2 is not a struct with a member 1"),
        ("%2 = \"a\\x00b\"", "line 4, column 6: a SPIR-V string ends at a zero byte"),
        ("%2 = \"a\"\n%1 also %2", "line 5, column 9: %2 is listed elsewhere too"),
        ("form hardware", "line 4, column 6: unknown variant `hardware`"),
        ("  banks 4", "line 4, column 3: expected an entry"),
        ("spirv-annotate listing 2", "line 4, column 24: the listing has format 2"),
    ];
    for (line, expected) in cases {
        let error = add(&module, line).unwrap_err().to_string();
        assert!(error.starts_with(expected), "{line}: {error}");
    }
    for (text, cause) in [
        ("", "empty"),
        ("hello", "a listing starts with"),
        ("{\"format\":1,", "line 1 column 12"),
        ("{\"format\":7}", "format 7"),
    ] {
        assert!(apply(&module, text).unwrap_err().to_string().contains(cause), "{text}");
    }
}

#[test]
fn a_listing_reads_the_same_however_it_was_saved() {
    let module = read("compiled/line_buffer.hw.spv");
    let clean = text_listing(&module).replace("{numbanks:2}", "{numbanks:4}");
    let expected = apply(&module, &clean).unwrap();
    let utf16: Vec<u8> = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let variants = [
        clean.replace('\n', "\r\n"),
        clean.replace('\n', "\r"),
        format!("\u{feff}# a note\n\n{}", clean.trim_end()),
        clean.replace('\n', " \t# note\n\n\t"),
        clean.replace("  ", "\t").replace("}{", "} {"),
        clean
            .replace("module", "MODULE")
            .replace("form native", "Form Native")
            .replace("also", "Also")
            .replace("numbanks", "NumBanks"),
    ];
    for text in variants.map(String::into_bytes).into_iter().chain([utf16]) {
        assert_eq!(binary(&module).apply(&text, None).unwrap().to_vec(), expected, "{}", text.escape_ascii());
    }
    let latin1 = [clean.as_bytes(), b"%174 = \"temp\xe9rature\"\n"].concat();
    assert!(binary(&module).apply(&latin1, None).unwrap_err().to_string().contains("save the file as UTF-8"));
}

#[test]
fn an_edit_to_json_wins_over_its_exact_bytes() {
    let module = read("compiled/non_ascii.hw.spv");
    let mut document: serde_json::Value =
        serde_json::from_str(&listing(&module, LowerOptions::default(), Format::Json)).unwrap();
    let target = &mut document["modules"][0]["targets"][0];
    assert!(target["annotations"][0].as_str().unwrap().ends_with("\u{fffd}\u{fffd}"));
    target["annotations"][0] = "größe".into();
    assert_eq!(strings_of(&apply(&module, &document.to_string()).unwrap(), "negate(int)"), ["größe"]);
}

#[test]
fn a_second_run_of_the_same_rules_changes_no_fixture() {
    let has_errors =
        |name: &String| spirv_annotate::Module::parse(name, &read(name)).unwrap().check().has_errors();
    let sound: Vec<_> = crate::support::modules().into_iter().filter(|name| !has_errors(name)).collect();
    let passed_by: Vec<_> =
        sound.iter().filter(|name| crate::support::laws::idempotence(&read(name)) != [true; 2]).collect();
    assert!(passed_by.len() * 10 <= sound.len(), "the law says nothing of {passed_by:#?}");
}
