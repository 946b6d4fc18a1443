//! The pass, judged word by word with no help from the crate.

use super::laws;
use crate::support::raw::{self, Raw};
use crate::support::{binary, lowering, modules, read};
use spirv::Op;
use spirv_annotate::{ErrorKind, Form, Format, Module, Profile, Rule};
use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

fn weave(module: &[u8]) -> spirv_annotate::Result<Vec<u8>> {
    Ok(Module::parse("test", module)?.weave()?.to_vec())
}

/// A name, and the module before and after.
type WovenFixture = (String, Vec<u8>, Vec<u8>);

/// Each fixture that is a kernel for the emulator.
static WOVEN_FIXTURES: LazyLock<Vec<WovenFixture>> = LazyLock::new(|| {
    let names =
        modules().into_iter().filter(|name| name.ends_with(".emu.spv") || name.starts_with("profile"));
    let woven = names.map(|name| {
        let plain = read(&name);
        let woven = weave(&plain).unwrap_or_else(|error| panic!("{name}: {error}"));
        (name, plain, woven)
    });
    let woven: Vec<_> = woven.filter(|(_, plain, woven)| plain != woven).collect();
    assert!(woven.len() > 20);
    woven
});

fn op(instruction: &(u32, Vec<u32>)) -> Option<Op> {
    Op::from_u32(instruction.0)
}

/// Whether `new` is `old`, but for what passing a seat and reading a launch's size must change.
fn is_kept(old: &(u32, Vec<u32>), new: &(u32, Vec<u32>)) -> bool {
    old.0 == new.0
        && match op(old) {
            Some(Op::FunctionCall | Op::TaskSequenceAsyncALTERA | Op::EntryPoint) => {
                new.1.starts_with(&old.1)
            }
            Some(Op::Function) => new.1[..2] == old.1[..2],
            _ => old.1 == new.1,
        }
}

#[test]
fn every_instruction_stays_in_order_and_none_is_parted_from_what_it_must_precede() {
    for (name, plain, woven) in &*WOVEN_FIXTURES {
        let (old, new) = (Raw::parse(plain).instructions, Raw::parse(woven).instructions);
        let end_of_old = old.iter().rfind(|each| op(each) == Some(Op::Function)).unwrap();
        let mut positions = Vec::new();
        for instruction in &old {
            let from = positions.last().map_or(0, |last| last + 1);
            let skipped = new[from..].iter().position(|each| is_kept(instruction, each));
            positions.push(from + skipped.unwrap_or_else(|| panic!("{name}: {instruction:?} is gone")));
        }
        for (pair, at) in old.windows(2).zip(positions.windows(2)) {
            let is_merge =
                matches!(op(&pair[0]), Some(Op::LoopMerge | Op::SelectionMerge | Op::LoopControlINTEL));
            let must_touch = is_merge || op(&pair[1]) == Some(Op::Phi);
            assert!(!must_touch || at[1] == at[0] + 1, "{name}: something parts {pair:?}");
        }
        // No block is split and no line is changed, so phis and debug information still hold.
        let last = new.iter().position(|each| is_kept(end_of_old, each)).unwrap();
        for kind in [Op::Label, Op::Line] {
            let count = |code: &[_]| code.iter().filter(|&each| op(each) == Some(kind)).count();
            let old_last = old.iter().position(|each| each == end_of_old).unwrap();
            assert_eq!(count(&new[..last]), count(&old[..old_last]), "{name}");
        }
        assert_eq!(lowering(woven), lowering(plain), "{name}");
    }
}

#[test]
fn calls_agree_with_their_functions_and_functions_with_their_types() {
    for (name, _, woven) in &*WOVEN_FIXTURES {
        let raw = Raw::parse(woven);
        let types: HashMap<_, _> = raw.each(Op::TypeFunction).map(|each| (each[0], &each[2..])).collect();
        let functions: HashMap<_, _> =
            raw.each(Op::Function).map(|each| (each[1], types[&each[3]])).collect();
        for call in raw.each(Op::FunctionCall) {
            assert_eq!(call.len() - 3, functions[&call[2]].len(), "{name}: {call:?}");
        }
        for (at, head) in
            raw.instructions.iter().enumerate().filter(|(_, each)| op(each) == Some(Op::Function))
        {
            let rest = raw.instructions[at..].iter();
            let before_body = rest.take_while(|each| !matches!(op(each), Some(Op::Label | Op::FunctionEnd)));
            let parameters = before_body.filter(|each| op(each) == Some(Op::FunctionParameter));
            assert_eq!(parameters.map(|each| each.1[0]).collect::<Vec<_>>(), functions[&head.1[1]], "{name}");
        }
    }
}

#[test]
fn new_ids_are_under_the_bound_and_no_type_is_declared_again() {
    for (name, plain, woven) in &*WOVEN_FIXTURES {
        let (old, new) = (Raw::parse(plain), Raw::parse(woven));
        let values =
            [Op::Constant, Op::Load, Op::FunctionCall, Op::ConvertPtrToU, Op::IAdd, Op::FunctionParameter];
        let results = values.into_iter().flat_map(|op| new.each(op)).map(|each| each[1]);
        let added: Vec<_> = results.filter(|&id| id >= old.header[3]).collect();
        assert!(!added.is_empty() && added.iter().all(|&id| id < new.header[3]), "{name}");
        assert_eq!(added.iter().collect::<HashSet<_>>().len(), added.len(), "{name}");
        for kind in [Op::TypeVoid, Op::TypeBool, Op::TypeInt, Op::TypeVector, Op::TypeFunction] {
            let repeats = |raw: &Raw| {
                raw.each(kind).count() - raw.each(kind).map(|each| &each[1..]).collect::<HashSet<_>>().len()
            };
            assert_eq!(repeats(&new), repeats(&old), "{name}: {kind:?}");
        }
    }
}

#[test]
fn work_items_are_kept_from_lockstep_unless_they_could_tell() {
    let hints = |raw: &Raw| {
        let woven = Raw::parse(&weave(&raw.bytes()).unwrap());
        woven
            .each(Op::ExecutionMode)
            .filter(|mode| mode[1] == spirv::ExecutionMode::VecTypeHint as u32)
            .count()
    };
    let mut raw = Raw::parse(&read("built/plain_kernel.spv"));
    assert_eq!(hints(&raw), 1);
    raw.instructions.insert(0, (Op::Capability as u32, vec![spirv::Capability::Groups as u32]));
    assert_eq!(hints(&raw), 0);
}

#[test]
fn an_unknown_instruction_and_the_byte_order_stay() {
    let mut raw = Raw::parse(&read("compiled/average.emu.spv"));
    let unknown = (0xfff0, vec![0xdead_beef, 7, 0]);
    let store = raw.instructions.iter().rposition(|each| op(each) == Some(Op::Store)).unwrap();
    raw.instructions.insert(store, unknown.clone());
    let woven = weave(&raw.bytes()).unwrap();
    assert_eq!(Raw::parse(&woven).instructions.iter().filter(|&each| *each == unknown).count(), 1);

    let swapped = weave(&raw::swapped(&raw.bytes())).unwrap();
    assert_eq!(swapped[..4], spirv::MAGIC_NUMBER.to_be_bytes());
    let opcodes = |module| Raw::parse(module).instructions.into_iter().map(|each| each.0).collect::<Vec<_>>();
    assert_eq!(opcodes(&swapped), opcodes(&woven));
}

#[test]
fn a_bound_that_is_too_low_gives_no_id_twice_and_one_that_is_too_high_is_refused() {
    let mut raw = Raw::parse(&read("built/plain_kernel.spv"));
    raw.header[3] = 1;
    let woven = Raw::parse(&weave(&raw.bytes()).unwrap());
    let types = [
        Op::TypeVoid,
        Op::TypeInt,
        Op::TypeArray,
        Op::TypePointer,
        Op::TypeVector,
        Op::TypeFunction,
        Op::Label,
    ];
    let ids = types.into_iter().flat_map(|op| woven.each(op)).map(|each| each[0]);
    let ids: Vec<_> = ids.chain(woven.each(Op::Constant).map(|each| each[1])).collect();
    assert_eq!(ids.iter().collect::<HashSet<_>>().len(), ids.len());

    raw.header[3] = u32::MAX - 3;
    assert_eq!(weave(&raw.bytes()).unwrap_err().kind(), ErrorKind::Limit);
}

#[test]
fn hardware_links_shaders_and_woven_modules_are_refused() {
    let woven = weave(&read("compiled/fir.emu.spv")).unwrap();
    for (module, cause) in [
        (read("compiled/fir.hw.spv"), "hardware link"),
        (read("built/plain_shader.spv"), "only OpenCL or SYCL kernels"),
        (woven, "woven already"),
    ] {
        let error = weave(&module).unwrap_err();
        assert!(error.kind() == ErrorKind::Refused && error.to_string().contains(cause), "{error}");
    }
}

#[test]
fn a_module_with_no_kernel_stays_as_it_is() {
    let bytes = Raw::kernel().bytes();
    let woven = Module::parse("test", &bytes).unwrap().weave().unwrap();
    assert!(woven.to_vec() == bytes && woven.map().is_empty());
}

#[test]
fn a_rule_makes_a_function_traced_and_a_faulty_annotation_is_a_warning() {
    let weave_with = |text: &str| {
        let plain = read("compiled/average.emu.spv");
        let listing = crate::support::text_listing(
            &binary(&plain)
                .set(&[Rule::function("mean").with("HERE")], Some(Form::Strings))
                .unwrap()
                .to_vec(),
        );
        let annotated = crate::support::apply(&plain, &listing.replace("HERE", text)).unwrap();
        let woven = Module::parse("test", &annotated).unwrap().weave().unwrap();
        let profile = Profile::parse("p", &laws::profile_of(&woven.map())).unwrap();
        (laws::json(&profile, Format::Json)["functions"].to_string(), woven.warnings().join("\n"))
    };
    let (functions, warnings) = weave_with("@critical_path(pointcut='before')");
    assert!(functions.contains("mean(int const*)") && warnings.is_empty(), "{functions} {warnings}");
    let (functions, warnings) = weave_with("@critical_path(pointcut='during')");
    assert!(
        !functions.contains("mean") && warnings.contains("`mean(int const*)` is not traced"),
        "{warnings}"
    );
}

#[test]
fn a_traced_function_that_no_kernel_calls_is_listed_with_no_calls() {
    let mut raw = Raw::parse(&read("built/plain_kernel.spv"));
    let head = raw.each(Op::Function).last().unwrap().to_vec();
    let void = raw.each(Op::TypeVoid).next().unwrap()[0];
    let [function, label] = [0, 1].map(|step| raw.header[3] + step);
    raw.header[3] += 2;
    let annotation =
        [&[function, spirv::Decoration::UserSemantic as u32][..], &raw::string("@critical_path()")];
    let first_type = raw.instructions.iter().position(|each| op(each).is_some_and(Op::is_type)).unwrap();
    raw.instructions.insert(first_type, (Op::DecorateString as u32, annotation.concat()));
    raw.push(Op::Function, &[void, function, 0, head[3]]).push(Op::Label, &[label]);
    raw.push(Op::Return, &[]).push(Op::FunctionEnd, &[]);

    let bytes = raw.bytes();
    let map = Module::parse("test", &bytes).unwrap().weave().unwrap().map();
    let document = laws::json(&Profile::parse("p", &laws::profile_of(&map)).unwrap(), Format::Json);
    assert_eq!(
        document["functions"],
        serde_json::json!([{"name": format!("%{function}"), "location": null, "calls": 0}])
    );
}

#[test]
fn a_damaged_module_is_woven_or_refused() {
    let mut random = fastrand::Rng::with_seed(14);
    for name in ["compiled/average_nodebug.emu.spv", "compiled/shared_pointers_opt.emu.spv"] {
        let plain = Raw::parse(&read(name));
        for _ in 0..100 {
            let mut raw = plain.clone();
            for _ in 0..3 {
                let at = random.usize(..raw.instructions.len());
                match raw.instructions[at].1.len() {
                    0 => _ = raw.instructions.remove(at),
                    length if random.u8(..4) == 0 => raw.instructions[at].1.truncate(random.usize(..length)),
                    length => raw.instructions[at].1[random.usize(..length)] = random.u32(..plain.header[3]),
                }
            }
            laws::weaving(&raw.bytes());
        }
    }
}

#[test]
fn pipes_that_share_a_name_are_counted_apart() {
    let bytes = read("area/namesakes_hardware.spv");
    let map = Module::parse("test", &bytes).unwrap().weave().unwrap().map();
    let profile = laws::json(&Profile::parse("p", &laws::profile_of(&map)).unwrap(), Format::Json);
    let names: Vec<_> = profile["pipes"].as_array().unwrap().iter().map(|pipe| &pipe["name"]).collect();
    assert_eq!(names, ["StreamId", "StreamId #2"]);
}
