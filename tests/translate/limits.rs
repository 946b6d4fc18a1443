//! Small files that ask for huge work. Every command must finish or refuse, under a cap on memory
//! and a time-out that only a hang or a blow-up reaches.
#![cfg(target_os = "linux")]

use super::damage::EVERY_COMMAND;
use crate::support::raw::{Raw, USER_SEMANTIC};
use crate::support::{Scratch, apply, read, strings_of, text_listing};
use spirv::Op;
use spirv_annotate::{ErrorKind, Module};
use std::process::{Command, Stdio};

const MANY: u32 = 100_000;
const INT: u32 = 1;
const TWO: u32 = 2;
const KERNEL: u32 = 3;
const POINTER: u32 = 4;
const VARIABLE: u32 = 5;
/// The first id that a test may use for itself.
const FREE: u32 = 10;

/// A kernel with one banked variable of the type that `types` returns.
fn module(
    notes: impl FnOnce(&mut Raw),
    types: impl FnOnce(&mut Raw) -> u32,
    code: impl FnOnce(&mut Raw),
) -> Vec<u8> {
    let mut raw = Raw::kernel();
    raw.header[3] = u32::MAX;
    raw.push_text(Op::EntryPoint, &[6, KERNEL], "k").push_text(Op::Name, &[VARIABLE], "v");
    notes(&mut raw);
    raw.push_text(Op::Decorate, &[VARIABLE, 5826], "MLAB").push(Op::Decorate, &[VARIABLE, 5827, 2]);
    raw.push(Op::TypeInt, &[INT, 32, 0]).push(Op::Constant, &[INT, TWO, 2]);
    let pointee = types(&mut raw);
    raw.push(Op::TypePointer, &[POINTER, 7, pointee])
        .push(Op::TypeVoid, &[6])
        .push(Op::TypeFunction, &[7, 6]);
    raw.push(Op::Function, &[6, KERNEL, 0, 7])
        .push(Op::Label, &[8])
        .push(Op::Variable, &[POINTER, VARIABLE, 7]);
    code(&mut raw);
    raw.push(Op::Return, &[]).push(Op::FunctionEnd, &[]).bytes()
}

fn of_type(types: impl FnOnce(&mut Raw) -> u32) -> Vec<u8> {
    module(|_| {}, types, |_| {})
}

/// `depth` types, each made from the one before.
fn nested(raw: &mut Raw, depth: u32, level: impl Fn(u32, u32) -> (Op, Vec<u32>)) -> u32 {
    (FREE..FREE + depth).fold(INT, |inner, id| {
        let (op, operands) = level(id, inner);
        raw.push(op, &operands);
        id
    })
}

#[track_caller]
fn every_command_ends(module: &[u8]) {
    let scratch = Scratch::with(&[("built/plain_kernel.spv", "good.spv")]);
    scratch.write("in.spv", module);
    scratch.write(
        "good.txt",
        Module::parse("m", module)
            .map(|_| text_listing(module).replace("numbanks:2", "numbanks:4"))
            .unwrap_or_default(),
    );
    for command in EVERY_COMMAND {
        let mut capped = Command::new("sh");
        capped.args([
            "-c",
            r#"rm -rf out; ulimit -v 1000000; exec timeout 60 "$@" --jobs 2"#,
            "sh",
            env!("CARGO_BIN_EXE_spirv-annotate"),
        ]);
        let output = capped
            .args(command.split(' '))
            .current_dir(scratch.path(""))
            .stdout(Stdio::null())
            .output()
            .unwrap();
        assert!(
            matches!(output.status.code(), Some(0..=2)),
            "{command}: {} {}",
            output.status,
            output.stderr.escape_ascii()
        );
    }
}

#[test]
fn a_bound_and_an_id_near_the_top() {
    let top = u32::MAX - 1;
    let module = module(
        |raw| _ = raw.push(Op::Decorate, &[top, 5825]),
        |_| INT,
        |raw| _ = raw.push(Op::Variable, &[POINTER, top, 7]),
    );
    assert!(text_listing(&module).contains("%4294967294  variable"));
    every_command_ends(&module);
}

#[test]
fn types_that_nest_contain_themselves_double_or_overflow_have_no_sizeinfo() {
    let modules = [
        of_type(|raw| nested(raw, MANY, |id, inner| (Op::TypeArray, vec![id, inner, TWO]))),
        of_type(|raw| nested(raw, 1, |id, _| (Op::TypeStruct, vec![id, id]))),
        of_type(|raw| nested(raw, 1, |id, _| (Op::TypeArray, vec![id, id, TWO]))),
        of_type(|raw| nested(raw, 200, |id, inner| (Op::TypeStruct, vec![id, inner, inner]))),
        of_type(|raw| {
            raw.push(Op::Constant, &[INT, 9, u32::MAX, u32::MAX]);
            nested(raw, 2, |id, inner| (Op::TypeArray, vec![id, inner, 9]))
        }),
    ];
    for module in modules {
        assert_eq!(strings_of(&module, "v"), ["{memory:MLAB}{numbanks:2}"]);
        every_command_ends(&module);
    }
}

#[test]
fn deep_and_doubling_types_that_fit_have_a_size() {
    let deep = of_type(|raw| nested(raw, MANY, |id, inner| (Op::TypeStruct, vec![id, inner])));
    let doubling = of_type(|raw| nested(raw, 60, |id, inner| (Op::TypeStruct, vec![id, inner, inner])));
    for (module, bytes) in [(deep, 4), (doubling, 4u64 << 60)] {
        assert_eq!(strings_of(&module, "v"), [format!("{{memory:MLAB}}{{sizeinfo:{bytes}}}{{numbanks:2}}")]);
        every_command_ends(&module);
    }
}

#[test]
fn a_group_of_ten_thousand_on_ten_thousand_is_refused() {
    let targets = FREE..FREE + 10_000;
    let notes = |raw: &mut Raw| {
        targets.clone().for_each(|n| _ = raw.push_text(Op::Decorate, &[9, USER_SEMANTIC], n.to_string()));
        raw.push(Op::DecorationGroup, &[9])
            .push(Op::GroupDecorate, &[9].into_iter().chain(targets.clone()).collect::<Vec<_>>());
    };
    let module = module(
        notes,
        |_| INT,
        |raw| targets.clone().for_each(|id| _ = raw.push(Op::Variable, &[POINTER, id, 7])),
    );
    assert_eq!(Module::parse("m", &module).unwrap_err().kind(), ErrorKind::Limit);
    every_command_ends(&module);
}

#[test]
fn a_hundred_thousand_texts_on_one_target() {
    for (pattern, count) in [("note N", MANY), ("{kN:1}", 5000), ("{params:N}", 5000), ("{numbanks:N}", 5000)]
    {
        let text = |n: u32| pattern.replace('N', &n.to_string());
        let module = module(
            |raw| {
                (0..count).for_each(|n| _ = raw.push_text(Op::Decorate, &[VARIABLE, USER_SEMANTIC], text(n)))
            },
            |_| INT,
            |_| {},
        );
        let listing = text_listing(&module);
        let (header, entries) = listing.split_at(listing.find("  %").unwrap());
        let reversed: String = entries.lines().rev().flat_map(|line| [line, "\n"]).collect();
        assert_eq!(
            strings_of(&apply(&module, &format!("{header}{reversed}")).unwrap(), "v")[1],
            text(count - 1)
        );
        every_command_ends(&module);
    }
}

/// A large module is walked in stretches, cut where a function seems to start.
#[test]
fn data_that_looks_like_a_function_boundary_does_not_mislead_the_walk() {
    let functions = (0..1500).map(|n| FREE + n * 3);
    for filler in [[0, 0], [1 << 16 | Op::FunctionEnd as u32, 5 << 16 | Op::Function as u32]] {
        let notes =
            |raw: &mut Raw| functions.clone().for_each(|id| _ = raw.push(Op::Decorate, &[id + 2, 5827, id]));
        let code = |raw: &mut Raw| {
            for id in functions.clone() {
                raw.push(Op::Return, &[]).push(Op::FunctionEnd, &[]).push(Op::Function, &[6, id, 0, 7]);
                raw.push(Op::Label, &[id + 1]).push(Op::Variable, &[POINTER, id + 2, 7]);
                raw.instructions.push((9999, filler.repeat(500)));
            }
        };
        let listing = text_listing(&module(notes, |_| INT, code));
        assert!(functions.clone().all(|id| {
            listing.contains(&format!("function %{id}\n  %{}  variable  = {{numbanks:{id}}}", id + 2))
        }));
    }
}

#[test]
fn a_chain_of_casts_that_is_long_or_a_loop() {
    let notes = |raw: &mut Raw| (FREE..FREE + 2000).for_each(|id| _ = raw.push(Op::Decorate, &[id, 5825]));
    for first in [VARIABLE, FREE + 1999] {
        let casts = |raw: &mut Raw| {
            (FREE..FREE + 2000).for_each(|id| {
                _ = raw.push(Op::Bitcast, &[POINTER, id, if id == FREE { first } else { id - 1 }])
            })
        };
        every_command_ends(&module(notes, |_| INT, casts));
    }
}

#[test]
fn a_name_that_explodes_or_nests_stays_mangled() {
    let digits = |n: usize| char::from_digit(n as u32, 36).unwrap().to_ascii_uppercase();
    let doubling: String = (0..34).map(|n| format!("S_IS{0}_S{0}_E", digits(n))).collect();
    let names = [
        format!("_Z1f1AIiiE{doubling}"),
        format!("_Z1f{}i", "P".repeat(MANY as usize)),
        format!("_Z1f{}i{}", "1AI".repeat(20_000), "E".repeat(20_000)),
        format!("_Z1f{}i", "N1AI".repeat(40)),
        format!("_Z1fIX{}", "cv1AIX".repeat(40)),
        format!("_Z{}", "Z1fIL_Z".repeat(40)),
        format!("_Z1fIX{}", "ng".repeat(400)),
    ];
    for name in names {
        let module = module(|raw| _ = raw.push_text(Op::Name, &[KERNEL], &name), |_| INT, |_| {});
        every_command_ends(&module);
        assert!(text_listing(&module).contains(&name));
    }
}

#[test]
fn a_name_that_makes_the_demangler_backtrack_stays_mangled() {
    for name in [
        format!("_Z1f{}", "L1AI".repeat(24)),
        format!("_Z1fIX{}", "nw".repeat(60)),
        format!("_Z1fIX{}", "dl".repeat(26)),
    ] {
        let module = module(|raw| _ = raw.push_text(Op::Name, &[KERNEL], &name), |_| INT, |_| {});
        // In a process of its own, since the abandoned attempt runs on until the process ends.
        assert!(
            crate::support::run_with(crate::support::root(), &["lower", "-"], &module)
                .exits(0)
                .text()
                .contains(&name)
        );
    }
}

#[test]
fn text_up_to_the_instruction_limit_fits_and_longer_is_refused() {
    let module = read("built/plain_kernel.spv");
    let with = |length| apply(&module, &format!("{}%2 = \"{}\"", text_listing(&module), "x".repeat(length)));
    let longest = with(262_127).unwrap();
    assert_eq!(strings_of(&longest, "a")[0].len(), 262_127);
    every_command_ends(&longest);
    assert_eq!(with(262_128).unwrap_err().kind(), ErrorKind::Limit);
}
