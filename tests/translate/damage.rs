//! Cut, mutated and foreign files.

use crate::support::laws;
use crate::support::raw::Raw;
use crate::support::{Scratch, modules, read, text_listing};
use fastrand::Rng;
use spirv::Op;
use spirv_annotate::{ErrorKind, Findings, Format, Module};

fn refusal(bytes: &[u8]) -> String {
    Module::parse("m", bytes).unwrap_err().to_string()
}

#[test]
fn an_error_gives_the_offset_in_the_users_file() {
    let offset = |bytes: &[u8]| {
        let binary = spirv_annotate::Binary::parse("test", bytes).unwrap();
        binary.modules().find_map(Result::err).unwrap().offset()
    };
    for name in ["compiled/fir.hw.spv", "containers/scale.hw.o"] {
        let mut bytes = crate::support::read(name);
        let module = bytes.windows(4).position(|word| word == spirv::MAGIC_NUMBER.to_le_bytes()).unwrap();
        // The first instruction gets a word count of 0.
        bytes[module + 22..module + 24].fill(0);
        assert_eq!(offset(&bytes), Some(module + 20), "{name}");
    }
}

#[test]
fn no_cut_module_is_read_as_a_smaller_one() {
    for name in [
        "compiled/call_graph.hw.spv",
        "compiled/non_ascii.emu.spv",
        "compiled/line_buffer_nameless.spv",
        "built/hlsl.spv",
    ] {
        let module = read(name);
        let mut whole = Raw::parse(&module);
        let memory_model =
            whole.instructions.iter().position(|&(opcode, _)| opcode == Op::MemoryModel as u32).unwrap();
        whole.instructions.truncate(memory_model + 1);
        // Before its first entry point, a module is complete: it is an empty library.
        let accepted: Vec<_> =
            (0..module.len()).filter(|&length| Module::parse(name, &module[..length]).is_ok()).collect();
        assert_eq!(accepted, [whole.bytes().len()], "{name}");
    }
}

#[test]
fn each_kind_of_cut_names_its_cause() {
    let with = |op: Op, operands: &[u32]| refusal(&Raw::kernel().push(op, operands).bytes());
    assert!(with(Op::EntryPoint, &[6, 7, 0]).contains("the entry point %7"));
    assert!(with(Op::Name, &[7, 0]).contains("the named id %7"));
    assert!(with(Op::Decorate, &[7, 44, 4]).contains("the annotated id %7"));
    assert!(with(Op::FunctionCall, &[1, 2, 7]).contains("the called function %7"));
    assert!(with(Op::Function, &[1, 7, 0, 2]).contains("function %7 has no OpFunctionEnd"));
    assert!(
        refusal(&Raw::kernel().push(Op::DecorationGroup, &[7]).push(Op::TypeVoid, &[7]).bytes())
            .contains("%7 is both")
    );
    assert!(with(Op::Decorate, &[7]).contains("OpDecorate at byte 56 has a word count of 2"));
    assert!(refusal(&Raw::kernel().bytes()[..44]).contains("no OpMemoryModel"));
    assert!(refusal(&Raw::kernel().bytes()[..52]).contains("needs 3 words, and 2 remain"));
    for name in ["built/hlsl.spv", "compiled/fir.hw.spv"] {
        assert!(
            refusal(&read(name).repeat(2))
                .contains(&format!("a second module starts at byte {}", read(name).len()))
        );
    }
}

#[test]
fn an_unknown_instruction_may_define_a_named_id() {
    let mut module = Raw::kernel();
    module
        .push_text(Op::Decorate, &[7, 5635], "hot")
        .push(Op::TypeVoid, &[1])
        .instructions
        .push((9999, vec![1, 7]));
    assert!(text_listing(&module.bytes()).contains("%7  value  = \"hot\""));
}

#[test]
fn other_files_are_named_with_the_command_that_helps() {
    let cases: [(&[u8], &str); 6] = [
        (b"", "the file is empty"),
        (b"BC\xc0\xde\x35\x14\0\0", "-fsycl-device-obj=spirv"),
        (b"; SPIR-V\nOpCapability Kernel\n", "spirv-as"),
        (b"119734787 65536 393230 17 0\n", "llvm-spirv -to-binary"),
        (b"; ModuleID = 'x'\n", "llvm-as"),
        (b"\x89PNG\r\n", "magic number"),
    ];
    for (bytes, advice) in cases {
        let error = Module::parse("m", bytes).unwrap_err();
        assert!(error.kind() == ErrorKind::NotSpirv && error.to_string().contains(advice), "{error}");
    }
}

fn mutated(rng: &mut Rng, bytes: &[u8]) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    for _ in 0..rng.usize(1..4) {
        let (at, from) = (rng.usize(..bytes.len() / 4) * 4, rng.usize(..bytes.len() / 4) * 4);
        match rng.u8(..4) {
            0 => bytes[at + rng.usize(..4)] ^= 1 << rng.u8(..8),
            1 => bytes[at..at + 4]
                .copy_from_slice(&rng.choice([0, 1, u32::MAX, 1 << 31, 5827]).unwrap().to_le_bytes()),
            2 => bytes.copy_within(from..from + 4, at),
            _ => bytes[at] = rng.u8(..),
        }
    }
    bytes
}

#[test]
fn mutated_modules_listings_and_containers_obey_the_laws() {
    let small: Vec<_> =
        modules().iter().map(|name| read(name)).filter(|module| module.len() < 16_000).collect();
    let containers = glob::glob(&crate::support::fixture("containers/*.[ao]").to_string_lossy()).unwrap();
    let containers: Vec<_> = containers.map(|path| std::fs::read(path.unwrap()).unwrap()).collect();
    for seed in 0..500 {
        println!("seed {seed}");
        let mut rng = Rng::with_seed(seed);
        let module = rng.choice(&small).unwrap();
        let damaged = mutated(&mut rng, module);
        laws::reading(&damaged);
        laws::editing(&damaged);
        laws::predicting(&damaged);
        laws::controlling(&damaged, rng.usize(..));
        if seed % 4 == 0 {
            crate::predict::laws::designing(&damaged, seed as usize / 4);
            crate::predict::laws::exploring(&damaged, seed as usize / 4);
        }
        laws::typed_file(module, &mutated(&mut rng, text_listing(module).as_bytes()));
        if let Some(container) = rng.choice(&containers).filter(|_| seed % 10 == 0) {
            laws::container(&mutated(&mut rng, container));
        }
    }
}

#[test]
fn mutated_snapshots_and_baselines_obey_the_laws() {
    let (module, mut rng) = (read("compiled/quirks.hw.spv"), Rng::with_seed(24));
    let module = Module::parse("m", &module).unwrap();
    let (findings, snapshot, mut baseline) = (module.check(), module.snapshot(), Vec::new());
    Findings::write(std::slice::from_ref(&findings), Format::Json, &mut baseline).unwrap();
    assert_eq!(laws::baseline(&findings, &baseline), Some(findings.iter().len()));
    assert_eq!(laws::snapshot(&snapshot, snapshot.as_str().as_bytes()), Some(true));
    for _ in 0..500 {
        laws::baseline(&findings, &mutated(&mut rng, &baseline));
        laws::snapshot(&snapshot, &mutated(&mut rng, snapshot.as_str().as_bytes()));
    }
}

pub const EVERY_COMMAND: [&str; 11] = [
    "lower in.spv",
    "lower in.spv --format json --sizeinfo derive",
    "check in.spv",
    "diff in.spv good.spv",
    "report in.spv",
    "report in.spv --format html",
    "apply in.spv good.txt -o out",
    "set in.spv --variable * {pump:2} -q -o out",
    "convert in.spv --to strings -o out",
    "strip in.spv -o out",
    "extract in.spv -o out",
];

#[test]
fn every_command_survives_mutation_and_writes_nothing_when_it_fails() {
    let good = read("compiled/rom_tables.hw.spv");
    for seed in 0..25 {
        let damaged = mutated(&mut Rng::with_seed(seed), &good);
        for command in EVERY_COMMAND {
            let scratch = Scratch::with(&[("compiled/rom_tables.hw.spv", "good.spv")]);
            scratch.write("in.spv", &damaged);
            scratch.write("good.txt", text_listing(&good));
            let run = scratch.run(&command.split(' ').collect::<Vec<_>>());
            assert!(
                run.status <= 2 && !run.stderr.contains("Usage"),
                "seed {seed}, {command}: {}",
                run.stderr
            );
            assert!(
                run.status < 2 || (run.stderr.contains("error: ") && scratch.list("").len() == 3),
                "seed {seed}, {command}"
            );
        }
    }
}
