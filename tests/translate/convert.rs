//! Each form, converted, must be the compiler's other form.

use super::lower::{designs, has_shifted_ids};
use crate::support::raw::{self, Raw};
use crate::support::{binary, read, strings_of};
use spirv::Op;
use spirv_annotate::{ErrorKind, Form, Rule};
use std::collections::{BTreeMap, BTreeSet};

/// Each id's decorations in order, with repeats counted once.
fn by_id(module: &[u8]) -> BTreeMap<u32, Vec<Vec<u32>>> {
    let mut by_id = BTreeMap::<_, Vec<_>>::new();
    for operands in Raw::parse(module).annotations() {
        let (own, decoration) = (by_id.entry(operands[0]).or_default(), operands[1..].to_vec());
        if !own.contains(&decoration) {
            own.push(decoration);
        }
    }
    by_id
}

/// The ids on which the compiler's two forms do not say the same, going to each form.
fn exceptions(design: &str, to: Form) -> &'static [u32] {
    match (design.strip_prefix("compiled/").unwrap_or(design), to) {
        ("annotations", Form::Strings) => &[273],
        ("non_ascii", _) => &[125],
        ("properties", Form::Strings) => &[511, 520, 529, 538],
        // The compiler writes properties in another order.
        ("properties", Form::Native) => &[511, 520],
        ("quirks", Form::Strings) => &[136, 138, 145, 147],
        // The compiler cuts the merge name `a:b` at the wrong colon; we do not.
        ("quirks", Form::Native) => &[136, 137, 138, 145, 147],
        ("shared_pointers_opt", _) => &[135],
        _ => &[],
    }
}

/// The compiler's strings form lacks the properties of an `fpga_mem`, which alone have no sizeinfo.
fn is_property(decoration: &[u32]) -> bool {
    let text = String::from_utf8_lossy(&raw::text(&decoration[1..])).into_owned();
    text.starts_with("{memory:") && !text.contains("{sizeinfo:")
}

fn converted(module: &[u8], to: Form) -> Vec<u8> {
    let fitted =
        binary(module).set(&[Rule::variable("huge").with("{numbanks:2}").optional()], None).unwrap().to_vec();
    binary(&fitted).convert(to).unwrap().to_vec()
}

#[test]
fn either_form_converts_to_the_others_decorations() {
    for design in designs() {
        let [emu, hw] = ["emu", "hw"].map(|form| read(&format!("{design}.{form}.spv")));
        for (from, to, other) in [(&emu, Form::Native, &hw), (&hw, Form::Strings, &emu)] {
            let (found, expected) = (by_id(&converted(from, to)), by_id(other));
            if has_shifted_ids(&design) {
                let sorted = |by_id: BTreeMap<_, _>| {
                    let mut all: Vec<Vec<Vec<u32>>> = by_id.into_values().collect();
                    all.retain(|decorations| to == Form::Native || !is_property(&decorations[0]));
                    all.sort();
                    all
                };
                assert_eq!(sorted(found), sorted(expected), "{design} to {to:?}");
            } else {
                let differing: BTreeSet<_> = found
                    .keys()
                    .chain(expected.keys())
                    .filter(|id| found.get(id) != expected.get(id))
                    .collect();
                assert!(
                    differing.iter().copied().eq(exceptions(&design, to)),
                    "{design} to {to:?}: {differing:?}"
                );
            }
        }
    }
}

#[test]
fn there_and_back_is_the_same_bytes() {
    for design in ["fir", "builtins", "line_buffer", "lsu_stream", "every_attribute", "annotations"] {
        let hw = read(&format!("compiled/{design}.hw.spv"));
        let strings = converted(&hw, Form::Strings);
        let declared = Raw::parse(&strings);
        assert!(
            !declared.capabilities().contains(&5824)
                && !declared.extensions().iter().any(|e| e.contains("fpga_memory"))
        );
        assert!(converted(&strings, Form::Native) == hw && converted(&hw, Form::Native) == hw, "{design}");
    }
}

#[test]
fn buffer_location_stays_a_decoration() {
    let strings = Raw::parse(&converted(&read("built/every_decoration.spv"), Form::Strings));
    assert!(
        strings.annotations().iter().map(|operands| operands[1]).filter(|&number| number != 5635).eq([5921])
    );
    assert_eq!(strings.extensions(), ["SPV_INTEL_fpga_buffer_location"]);
}

#[test]
fn what_the_native_form_cannot_hold_is_refused_or_kept() {
    let quirks = read("compiled/quirks.emu.spv");
    let error = binary(&quirks).convert(Form::Native).unwrap_err();
    assert!(error.kind() == ErrorKind::Refused && error.to_string().contains("`huge`"), "{error}");
    let native = converted(&quirks, Form::Native);
    for name in ["word", "prose", "spaced", "colon"] {
        assert_eq!(strings_of(&native, name), strings_of(&quirks, name));
    }
}

#[test]
fn a_carelessly_spelt_string_keeps_its_meaning() {
    for string in ["{params:3}{Cache-Size: 8}", "{memory:MLAB}{sizeinfo:4,016}", "{numbanks: 2}{5828:4}"] {
        crate::support::laws::string(&read("built/plain_kernel.spv"), 2, string.as_bytes());
    }
}

#[test]
fn strip_leaves_everything_else_as_it_was() {
    let groups = read("built/groups.spv");
    let mut expected = Raw::parse(&groups);
    expected.instructions.retain(|(opcode, operands)| match Op::from_u32(*opcode).unwrap() {
        Op::Decorate | Op::DecorateString => !crate::support::raw::is_annotation(operands[1]),
        Op::Capability => operands[0] != 5824,
        op => op != Op::Extension,
    });
    assert_eq!(Raw::parse(&binary(&groups).strip().unwrap().to_vec()), expected);
}
