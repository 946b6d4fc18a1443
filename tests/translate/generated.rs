//! Seeded properties over generated modules and strings. The generator knows what it put in.

use crate::support::laws::{self, force};
use crate::support::raw::{self, Raw};
use crate::support::{Lowering, Scratch, binary, listing, lowering, read, text_listing};
use fastrand::Rng;
use rspirv::binary::Assemble;
use rspirv::dr::{Builder, Operand};
use spirv::{AddressingModel, Capability, Decoration, FunctionControl, MemoryModel, Op, StorageClass};
use spirv_annotate::{Form, Format, LowerOptions};

const SEEDS: u64 = 150;

fn free_text(rng: &mut Rng) -> String {
    let pieces = [
        "a",
        " ",
        "\"",
        "\\",
        "\n",
        "\t",
        "#",
        "=",
        "{",
        "}",
        "{pump:1}",
        "é",
        "遅",
        "\u{1b}[2J",
        "\u{202e}",
        "%",
        "text ",
    ];
    (0..rng.usize(..5)).map(|_| rng.choice(pieces).unwrap()).chain(["."]).collect()
}

/// Some attributes in the front end's order, each with its group.
fn attributes(rng: &mut Rng) -> Vec<(Decoration, Vec<Operand>, String)> {
    let (number, memory) = (rng.u32(..), rng.choice(["MLAB", "BLOCK_RAM"]).unwrap());
    let numbered = |decoration, key: &str| {
        (decoration, vec![Operand::LiteralBit32(number)], format!("{{{key}:{number}}}"))
    };
    let mut all = vec![
        (Decoration::MemoryALTERA, vec![memory.into()], format!("{{memory:{memory}}}{{sizeinfo:4,8}}")),
        (Decoration::DoublepumpALTERA, vec![], "{pump:2}".to_owned()),
        numbered(Decoration::BankwidthALTERA, "bankwidth"),
        numbered(Decoration::NumbanksALTERA, "numbanks"),
        (
            Decoration::BankBitsALTERA,
            vec![Operand::LiteralBit32(4), Operand::LiteralBit32(3)],
            "{bank_bits:4,3}".to_owned(),
        ),
        (Decoration::MergeALTERA, vec!["a b".into(), "width".into()], "{merge:a b:width}".to_owned()),
        numbered(Decoration::WordsizeALTERA, "word_size"),
    ];
    all.retain(|_| rng.bool());
    all
}

/// A module of arrays annotated directly or through a group, and its lowering.
fn module(rng: &mut Rng) -> (Vec<u8>, Lowering) {
    let mut b = Builder::new();
    b.set_version(1, rng.u8(0..=6));
    [Capability::Kernel, Capability::Linkage, Capability::FPGAMemoryAttributesALTERA]
        .into_iter()
        .for_each(|c| b.capability(c));
    b.extension("SPV_INTEL_fpga_memory_attributes");
    b.memory_model(AddressingModel::Physical64, MemoryModel::OpenCL);
    let (void, int) = (b.type_void(), b.type_int(32, 0));
    let eight = b.constant_bit32(int, 8);
    let array = b.type_array(int, eight);
    let (pointer, signature) =
        (b.type_pointer(None, StorageClass::Function, array), b.type_function(void, []));
    b.begin_function(void, None, FunctionControl::NONE, signature).unwrap();
    b.begin_block(None).unwrap();
    let mut expected = Lowering::new();
    for _ in 0..rng.usize(1..5) {
        let variables: Vec<_> =
            (0..rng.usize(1..3)).map(|_| b.variable(pointer, None, StorageClass::Function, None)).collect();
        let target = if variables.len() > 1 { b.id() } else { variables[0] };
        let mut decorations = attributes(rng);
        let attribute_string: String = decorations.iter().map(|(_, _, group)| group.as_str()).collect();
        let texts: Vec<_> = (0..rng.usize(..3)).map(|_| free_text(rng)).collect();
        rng.shuffle(&mut decorations);
        texts.iter().for_each(|text| b.decorate(target, Decoration::UserSemantic, [text.as_str().into()]));
        decorations
            .into_iter()
            .for_each(|(decoration, operands, _)| b.decorate(target, decoration, operands));
        if variables.len() > 1 {
            b.module_mut().annotations.push(rspirv::dr::Instruction::new(
                Op::DecorationGroup,
                None,
                Some(target),
                vec![],
            ));
            b.group_decorate(target, variables.clone());
        }
        let strings: Vec<_> = [attribute_string]
            .into_iter()
            .filter(|s| !s.is_empty())
            .chain(texts)
            .map(String::into_bytes)
            .collect();
        expected.extend(
            variables.into_iter().filter(|_| !strings.is_empty()).map(|id| ((id, None), strings.clone())),
        );
    }
    b.ret().unwrap();
    b.end_function().unwrap();
    let bytes: Vec<u8> = b.module().assemble().into_iter().flat_map(u32::to_le_bytes).collect();
    let mut module = Raw::parse(&bytes);
    let anywhere = rng.usize(5..module.instructions.len());
    module
        .instructions
        .insert(anywhere, (rng.u32(9000..60000), (0..rng.usize(..4)).map(|_| rng.u32(..)).collect()));
    (if rng.bool() { module.bytes() } else { raw::swapped(&module.bytes()) }, expected)
}

fn each_module(test: impl Fn(&mut Rng, &[u8], Lowering)) {
    for seed in 0..SEEDS {
        let mut rng = Rng::with_seed(seed);
        let (bytes, expected) = module(&mut rng);
        println!("seed {seed}");
        test(&mut rng, &bytes, expected);
    }
}

#[test]
fn lowering_gives_what_was_put_in_and_survives_strip_and_apply() {
    each_module(|_, module, expected| {
        assert_eq!(lowering(module), expected);
        laws::reading(module);
        laws::editing(module);
        let stripped = binary(module).strip().unwrap().to_vec();
        assert_eq!(lowering(&force(&stripped, &text_listing(module)).unwrap()), expected);
    });
}

#[test]
fn any_wanted_strings_are_reached_and_nothing_else_changes() {
    each_module(|rng, module, mut expected| {
        let form = rng.choice([Form::Native, Form::Strings]).unwrap();
        let module = binary(module).convert(form).unwrap().to_vec();
        let mut document: serde_json::Value =
            serde_json::from_str(&listing(&module, LowerOptions::default(), Format::Json)).unwrap();
        for (target, (_, strings)) in
            document["modules"][0]["targets"].as_array_mut().unwrap().iter_mut().zip(&mut expected)
        {
            let mut texts: Vec<_> = strings
                .iter()
                .map(|s| String::from_utf8(s.clone()).unwrap())
                .filter(|s| s.ends_with('.') && rng.u8(..4) > 0)
                .collect();
            texts.extend((0..rng.usize(..3)).map(|_| free_text(rng)));
            rng.shuffle(&mut texts);
            let attribute_string: String = attributes(rng).into_iter().map(|(_, _, group)| group).collect();
            let wanted: Vec<_> =
                [attribute_string].into_iter().filter(|s| !s.is_empty()).chain(texts).collect();
            *strings = wanted.iter().map(|s| s.as_bytes().to_vec()).collect();
            target["annotations"] = wanted.into();
        }
        expected.retain(|(_, strings)| !strings.is_empty());
        let edited = force(&module, &document.to_string()).unwrap();
        assert_eq!(lowering(&edited), expected);
        let rest = |module: &[u8]| {
            let ours = [Op::Capability, Op::Extension, Op::Decorate, Op::GroupDecorate].map(|op| op as u32);
            Raw::parse(module)
                .instructions
                .into_iter()
                .filter(|(opcode, _)| !ours.contains(opcode))
                .collect::<Vec<_>>()
        };
        assert_eq!((rest(&edited), edited[0]), (rest(&module), module[0]));
    });
}

#[test]
fn a_new_number_on_an_ungrouped_id_is_one_word() {
    each_module(|_, module, _| {
        let (text, parsed) = (text_listing(module), Raw::parse(module));
        for operands in parsed.annotations().iter().filter(|operands| operands[1] == 5827) {
            if let Some(line) =
                text.lines().find(|line| line.trim_start().starts_with(&format!("%{} ", operands[0])))
            {
                let edited =
                    line.replace(&format!("numbanks:{}", operands[2]), &format!("numbanks:{}", !operands[2]));
                assert_eq!(
                    raw::words_changed(module, &force(module, &text.replace(line, &edited)).unwrap()),
                    1
                );
            }
        }
    });
}

#[test]
fn any_string_is_stored_or_refused() {
    let module = read("built/plain_kernel.spv");
    let pieces: [&[u8]; 20] = [
        b"{",
        b"}",
        b":",
        b",",
        b"\"",
        b"\\",
        b" ",
        b"4",
        b"\xff",
        b"{numbanks:",
        b"{merge:",
        b"{5834:",
        b"{5635:",
        b"{params:3}",
        b"{cache-size:8}",
        b"{pump:2}",
        b"{sizeinfo:4,16}",
        b"{memory:MLAB}",
        b"{type:0}",
        b"{5921:1}",
    ];
    for seed in 0..SEEDS * 4 {
        let mut rng = Rng::with_seed(seed);
        let start = if rng.bool() { 0 } else { 13 };
        let string: Vec<u8> =
            (0..rng.usize(..6)).flat_map(|_| pieces[rng.usize(start..pieces.len())]).copied().collect();
        println!("{}", string.escape_ascii());
        laws::string(&module, 2, &string);
    }
}

/// Large enough for every path that shares work between targets or threads.
#[test]
fn many_like_targets_each_get_their_own_result_on_any_number_of_threads() {
    const ARRAYS: u32 = 20_000;
    let mut b = Builder::new();
    [Capability::Kernel, Capability::FPGAMemoryAttributesALTERA].into_iter().for_each(|c| b.capability(c));
    b.extension("SPV_INTEL_fpga_memory_attributes");
    b.memory_model(AddressingModel::Physical64, MemoryModel::OpenCL);
    let int = b.type_int(32, 0);
    let pointers = [16, 32, 64].map(|length| {
        let length = b.constant_bit32(int, length);
        let array = b.type_array(int, length);
        b.type_pointer(None, StorageClass::Workgroup, array)
    });
    for index in 0..ARRAYS {
        let variable = b.variable(pointers[index as usize % 3], None, StorageClass::Workgroup, None);
        b.name(variable, format!("array{index}"));
        b.decorate(variable, Decoration::MemoryALTERA, ["MLAB".into()]);
        b.decorate(variable, Decoration::NumbanksALTERA, [Operand::LiteralBit32(2 << (index % 2))]);
    }
    let scratch = Scratch::with(&[]);
    scratch
        .write("m.spv", b.module().assemble().iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>());
    assert!(scratch.read("m.spv").len() > 1 << 20);
    for jobs in ["--jobs=1", "--jobs=3"] {
        scratch.run(&["set", "m.spv", "--variable", "array*7", "hot", "-o", "hot.spv", jobs]).exits(0);
        let listing = scratch.run(&["lower", "hot.spv", "--format=json", jobs]).exits(0).json();
        let targets = listing["modules"][0]["targets"].as_array().unwrap();
        assert_eq!(targets.len(), ARRAYS as usize);
        for (index, target) in targets.iter().enumerate() {
            let (length, banks) = (16 << (index % 3), 2 << (index % 2));
            let mut expected = vec![format!("{{memory:MLAB}}{{sizeinfo:4,{length}}}{{numbanks:{banks}}}")];
            expected.extend((index % 10 == 7).then(|| "hot".to_owned()));
            assert_eq!(target["name"], format!("array{index}"));
            assert_eq!(target["annotations"], serde_json::json!(expected));
        }
    }
}
