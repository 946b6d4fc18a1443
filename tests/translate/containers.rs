//! Modules in fat objects, archives and linked files. `fixtures/containers/build.sh` makes the inputs.

use crate::support::{self, Run, Scratch, binary, strings_of};
use object::read::archive::ArchiveFile;
use object::{File, Object, ObjectSection, ObjectSymbol};
use spirv_annotate::{Binary, ErrorKind, Form, Rule};
use std::ops::Range;

const OBJECTS: [&str; 2] = ["scale.emu.o", "scale.hw.o"];
const LINKED: [&str; 5] =
    ["program", "program.stripped", "libkernels.ld.so", "libkernels.lld.so", "wrapper.o"];
const PACKAGED: &str = "one_array.packaged.o";
const PACKAGES: &str = ".llvm.offloading";
const BUF: &str = "{memory:DEFAULT}{sizeinfo:4,64}{numbanks:4}";
const GAINS: &str = "{memory:MLAB}{sizeinfo:4,16}{numbanks:4}";
const DEVICE_SECTION: &str = "__CLANG_OFFLOAD_BUNDLE__sycl-spir64";

// Where fields lie in an ELF64 file header and section header.
const E_SHOFF: usize = 0x28;
const SH_OFFSET: usize = 0x18;
const SH_SIZE: usize = 0x20;

fn read(name: &str) -> Vec<u8> {
    support::read(&format!("containers/{name}"))
}

fn scratch_with(name: &str, bytes: &[u8]) -> Scratch {
    let scratch = Scratch::with(&[]);
    scratch.write(name, bytes);
    scratch
}

fn modules(file: &[u8]) -> Vec<&[u8]> {
    binary(file).modules().map(|module| module.unwrap().as_bytes()).collect()
}

fn names(file: &[u8]) -> Vec<String> {
    binary(file).modules().map(|module| module.unwrap().source().to_owned()).collect()
}

fn sources(run: &Run) -> Vec<String> {
    let document = run.json();
    let modules = document["modules"].as_array().unwrap();
    modules.iter().map(|module| module["source"].as_str().unwrap().to_owned()).collect()
}

fn first_error(file: &[u8]) -> Option<spirv_annotate::Error> {
    Binary::parse("test", file).map_or_else(Some, |binary| binary.modules().find_map(Result::err))
}

fn set(file: &[u8], rule: Rule) -> Vec<u8> {
    binary(file).set(&[rule], None).unwrap().to_vec()
}

/// The place in the file of the first section whose name starts so, and of its header.
fn section(file: &[u8], prefix: &str) -> (Range<usize>, usize) {
    let elf = File::parse(file).unwrap();
    let section = elf.sections().find(|section| section.name().unwrap().starts_with(prefix)).unwrap();
    let (start, size) = section.file_range().unwrap();
    let table = u64::from_le_bytes(*file[E_SHOFF..].first_chunk().unwrap()) as usize;
    (start as usize..(start + size) as usize, table + 64 * section.index().0)
}

fn device_code(object: &[u8]) -> &[u8] {
    &object[section(object, DEVICE_SECTION).0]
}

fn patched(file: &[u8], at: usize, value: u64) -> Vec<u8> {
    [&file[..at], &value.to_le_bytes(), &file[at + 8..]].concat()
}

/// All that a linker takes from an object but its device code.
fn host_side(object: &[u8]) -> Vec<String> {
    let elf = File::parse(object).unwrap();
    let mut facts: Vec<_> = elf.symbols().map(|symbol| format!("{symbol:?}")).collect();
    for section in elf.sections() {
        let name = section.name().unwrap();
        let data = (!name.starts_with(DEVICE_SECTION) && name != PACKAGES).then(|| section.data().unwrap());
        let misalignment = section.file_range().map(|(start, _)| start % section.align().max(1));
        facts.push(format!("{name} {:?} {misalignment:?} {data:?}", section.flags()));
        facts.extend(section.relocations().map(|relocation| format!("{relocation:?}")));
    }
    assert!(elf.symbols().any(|symbol| symbol.is_definition()));
    assert!(elf.sections().any(|section| section.relocations().next().is_some()));
    facts
}

/// A BSD archive, in which a name can hold any byte but zero.
fn archive(members: &[(&[u8], &[u8])]) -> Vec<u8> {
    let mut bytes = b"!<arch>\n".to_vec();
    for (name, data) in members {
        let header = format!("#1/{:<13}{:<12}{:<6}{:<6}{:<8}", name.len(), 0, 0, 0, 644);
        bytes.extend(format!("{header}{:<10}`\n", name.len() + data.len()).bytes());
        bytes.extend([*name, *data].concat());
        bytes.resize(bytes.len().next_multiple_of(2), b'\n');
    }
    bytes
}

mod reading {
    use super::*;

    #[test]
    fn a_fat_object_holds_one_unaligned_module() {
        for name in OBJECTS {
            let object = read(name);
            assert_ne!(section(&object, DEVICE_SECTION).0.start % 4, 0, "{name} is aligned");
            assert_eq!(modules(&object), [device_code(&object)]);
            assert_eq!(names(&object), ["test"]);
            assert_eq!(strings_of(device_code(&object), "gains"), [GAINS]);
        }
    }

    #[test]
    fn the_new_offload_driver_s_objects_and_programs_are_read() {
        for file in [read(PACKAGED), archive(&[(b"a.o", &read(PACKAGED))]), read("one_array.new-driver")] {
            let [module] = modules(&file)[..] else { panic!("one module was expected") };
            assert_eq!(strings_of(module, "buf"), [BUF]);
        }
    }

    #[test]
    fn an_archive_names_its_members_and_skips_host_code() {
        let library = read("libkernels.a");
        assert_eq!(names(&library), ["test(scale.emu.o)", "test(filters.emu.o)"]);
        assert_eq!(
            modules(&library),
            [device_code(&read("scale.emu.o")), device_code(&read("filters.emu.o"))]
        );
    }

    #[test]
    fn members_of_one_name_are_numbered() {
        let (object, module) = (read("scale.hw.o"), support::read("compiled/fir.hw.spv"));
        let library =
            archive(&[(b"a.o", &object), (b"notes", b"odd"), (b"fir.spv", &module), (b"a.o", &object)]);
        assert_eq!(names(&library), ["test(a.o)[0]", "test(fir.spv)", "test(a.o)[1]"]);
    }

    #[test]
    fn images_are_those_that_the_symbols_describe() {
        let program = read("program");
        let elf = File::parse(&*program).unwrap();
        let bundle = elf.section_by_name(DEVICE_SECTION).unwrap();
        let mut symbols: Vec<_> =
            elf.symbols().filter(|s| s.section_index() == Some(bundle.index())).collect();
        symbols.retain(|symbol| symbol.name().unwrap().ends_with(".data"));
        symbols.sort_by_key(ObjectSymbol::address);
        let images: Vec<_> =
            symbols.iter().map(|s| bundle.data_range(s.address(), s.size()).unwrap().unwrap()).collect();
        assert!(images.concat().len() < bundle.size() as usize, "no padding lies between the images");
        assert_eq!(modules(&program), images);
    }

    #[test]
    fn every_linked_file_gives_the_same_images() {
        let program = read("program");
        for name in LINKED {
            let file = read(name);
            assert_eq!(names(&file), ["test[0]", "test[1]", "test[2]"], "{name}");
            assert!(modules(&file) == modules(&program), "{name}");
        }
    }

    #[test]
    fn the_lld_library_has_its_addresses_only_in_relocations() {
        let library = read("libkernels.lld.so");
        assert_eq!(library[section(&library, ".tgtimg").0][..8], [0; 8]);
    }

    #[test]
    fn every_reading_command_takes_every_container() {
        for name in OBJECTS.into_iter().chain(LINKED).chain(["libkernels.a"]) {
            let path = format!("containers/{name}");
            assert!(support::run(&["lower", &path]).exits(0).text().contains(GAINS));
            assert_eq!(
                sources(&support::run(&["check", &path, "--format=json"]).exits(0)).len(),
                modules(&read(name)).len()
            );
            support::run(&["diff", &path, &path]).exits(0);
        }
    }
}

mod bad_input {
    use super::*;

    #[test]
    fn bitcode_names_the_flag() {
        for name in ["bitcode.o", "one_array.packaged-bitcode.o"] {
            assert!(first_error(&read(name)).unwrap().to_string().contains("-fsycl-device-obj=spirv"));
        }
    }

    #[test]
    fn compressed_and_ahead_of_time_images_are_named_as_such() {
        support::run(&["lower", "containers/one_array.compressed"]).fails_with("is compressed");
        let program = read("one_array.emulator");
        for file in [archive(&[(b"early.o", &program)]), program] {
            let scratch = scratch_with("app", &file);
            scratch.run(&["lower", "app"]).fails_with("ahead of time").fails_with("build --keep");
        }
    }

    #[test]
    fn an_error_s_offset_counts_from_the_start_of_the_file() {
        let offset = |file: &[u8]| first_error(file).unwrap().offset();
        let (object, program) = (read("scale.hw.o"), read("program"));
        let (module, table) = (section(&object, DEVICE_SECTION).0, section(&program, ".tgtimg").0);
        assert_eq!(offset(&patched(&program, table.start + 24, u64::MAX)), Some(table.start + 16));
        let image = section(&program, DEVICE_SECTION).0.start;
        assert_eq!(offset(&patched(&program, image, 0)), Some(image));

        let packaged = read(PACKAGED);
        let package = section(&packaged, PACKAGES).0.start;
        for (member, fault) in [(patched(&packaged, package, 0), package), (object[..module.end].to_vec(), 0)]
        {
            let library = archive(&[(b"ab.o", &member)]);
            let base = library.len() - member.len().next_multiple_of(2);
            assert_eq!((offset(&member), offset(&library)), (Some(fault), Some(base + fault)));
        }
    }

    #[test]
    fn a_bitcode_member_does_not_hide_the_others() {
        let library = archive(&[(b"old.o", &read("bitcode.o")), (b"new.o", &read("scale.hw.o"))]);
        let outcomes: Vec<_> = binary(&library).modules().collect();
        let [Err(old), Ok(new)] = &outcomes[..] else { panic!("{outcomes:?}") };
        assert!(old.to_string().starts_with("test(old.o): its device code is LLVM bitcode"));
        assert_eq!(new.source(), "test(new.o)");
    }

    #[test]
    fn a_translation_takes_its_member_s_place_for_reading_only() {
        let (bitcode, object) = (read("bitcode.o"), read("scale.hw.o"));
        let library = archive(&[(b"a.o", &object), (b"b.o", &bitcode)]);
        assert_eq!(binary(&library).bitcode().collect::<Vec<_>>(), [("test(b.o)", device_code(&bitcode))]);
        let translation = support::read("compiled/fir.hw.spv");
        let translated = binary(&library).with_translations([Some(&translation[..])]);
        let module = translated.modules().nth(1).unwrap().unwrap();
        assert!(module.source() == "test(b.o)" && module.as_bytes() == translation);
        assert!(translated.strip().unwrap_err().to_string().contains("bitcode"));
    }

    #[test]
    fn a_file_without_device_code_says_so() {
        let host = read("host.o");
        for file in [archive(&[]), archive(&[(b"host.o", &host)]), host] {
            scratch_with("file", &file)
                .run(&["lower", "file"])
                .fails_with("file: the file holds no device code");
        }
        scratch_with("thin.a", b"!<thin>\n").run(&["lower", "thin.a"]).fails_with("pass those objects");
    }

    #[test]
    fn offsets_and_sizes_past_the_end_are_errors() {
        let (object, program) = (read("scale.hw.o"), read("program"));
        let (header, table) = (section(&object, DEVICE_SECTION).1, section(&program, ".tgtimg"));
        let packaged = read(PACKAGED);
        let package = section(&packaged, PACKAGES).0.start;
        let fields = [
            // The package's size and entry offset, then the entry's image offset and size.
            (&packaged, package + 8),
            (&packaged, package + 16),
            (&packaged, package + 56),
            (&packaged, package + 64),
            (&object, E_SHOFF),
            (&object, header + SH_OFFSET),
            (&object, header + SH_SIZE),
            (&program, table.0.start),
            (&program, table.0.start + 8),
            (&program, table.1 + SH_OFFSET),
            (&program, table.1 + SH_SIZE),
        ];
        for (file, field) in fields {
            for value in [file.len() as u64, 1 << 32, 1 << 63, u64::MAX] {
                let kind = first_error(&patched(file, field, value)).map(|error| error.kind());
                assert_eq!(kind, Some(ErrorKind::Malformed), "{value:#x} at {field}");
            }
        }
    }

    #[test]
    fn overlapping_images_are_an_error() {
        let mut program = read("program");
        let table = section(&program, ".tgtimg").0.start;
        program.copy_within(table..table + 8, table + 16);
        assert!(first_error(&program).unwrap().to_string().contains("overlap"));
    }

    #[test]
    fn a_damaged_image_is_reported_beside_the_good_ones() {
        let program = read("program");
        let damaged = patched(&program, section(&program, DEVICE_SECTION).0.start, 0);
        let run = scratch_with("app", &damaged).run(&["lower", "app", "--format=json"]);
        assert_eq!(sources(&run), ["app[1]", "app[2]"]);
        run.fails_with("app[0]: the device image is damaged");
    }

    #[test]
    fn a_cut_container_is_never_read_as_a_smaller_one() {
        for name in ["scale.hw.o", "libkernels.a", "program", "libkernels.lld.so"] {
            let file = read(name);
            for length in 0..file.len() {
                assert!(first_error(&file[..length]).is_some(), "{name} cut at {length}");
            }
        }
    }

    #[test]
    fn damaged_headers_never_panic() {
        let mut random = fastrand::Rng::with_seed(1);
        for name in ["scale.hw.o", "libkernels.a", "libkernels.lld.so", "wrapper.o", PACKAGED] {
            let original = read(name);
            for _ in 0..200 {
                let mut file = original.clone();
                // The file header opens a file, and the section headers close it.
                for _ in 0..4 {
                    let places = [random.usize(..64), file.len() - random.usize(1..2048)];
                    file[places[usize::from(random.u8(..8) > 0)]] = random.u8(..);
                }
                if let Ok(edit) = Binary::parse(name, &file).and_then(|binary| binary.strip()) {
                    edit.write(std::io::sink()).unwrap();
                }
            }
        }
    }
}

#[test]
fn code_that_was_compiled_ahead_of_time_is_named_even_beside_modules() {
    use spirv_annotate::compiled_ahead_of_time;
    let (emulator, object, host) = (read("one_array.emulator"), read("scale.hw.o"), read("host.o"));
    assert_eq!(compiled_ahead_of_time("app", &emulator), ["app"]);
    let mixed = archive(&[(b"scale.o", &object), (b"image.o", &emulator), (b"host.o", &host)]);
    assert_eq!(compiled_ahead_of_time("lib.a", &mixed), ["lib.a(image.o)"]);
    for other in [&object[..], &host, &read("program"), b"text"] {
        assert_eq!(compiled_ahead_of_time("other", other), [""; 0]);
    }
}

mod extract {
    use super::*;

    #[test]
    fn modules_are_named_after_file_member_and_image() {
        let cases: [(&str, &[&str]); 3] = [
            ("scale.hw.o", &["scale.hw.o.spv"]),
            ("libkernels.a", &["libkernels.a-scale.emu.o.spv", "libkernels.a-filters.emu.o.spv"]),
            ("program", &["program-0.spv", "program-1.spv", "program-2.spv"]),
        ];
        for (name, expected) in cases {
            let (file, path) = (read(name), format!("build/{name}"));
            let scratch = scratch_with(&path, &file);
            let run = scratch.run(&["extract", &path, "-o", "new/out"]).exits(0);
            let expected: Vec<_> = expected.iter().map(|name| format!("new/out/{name}")).collect();
            assert_eq!(run.text().lines().collect::<Vec<_>>(), expected);
            assert_eq!(expected.iter().map(|path| scratch.read(path)).collect::<Vec<_>>(), modules(&file));
            assert_eq!(scratch.list("new/out").len(), expected.len());
        }
    }

    #[test]
    fn hostile_member_names_stay_in_the_directory() {
        let (object, long) = (read("scale.hw.o"), [b'x'; 5000]);
        let names: [&[u8]; 13] = [
            b"../up.o",
            b"/root.o",
            b"a/b.o",
            b"a_b.o",
            b"a\\b.o",
            b"..",
            b"\x1b[2J\n.o",
            b"\xff\xfe",
            b"same.o",
            b"same.o",
            b"SAME.o",
            &long,
            &long,
        ];
        let scratch = scratch_with("lib.a", &archive(&names.map(|name| (name, &object[..]))));
        scratch.run(&["extract", "lib.a", "-o", "out"]).exits(0);
        assert_eq!(scratch.list(""), ["lib.a", "out"]);
        let written = scratch.list("out");
        let ignoring_case: std::collections::HashSet<_> =
            written.iter().map(|name| name.to_lowercase()).collect();
        assert_eq!(ignoring_case.len(), names.len(), "{written:?}");
        for name in written {
            assert!(name.starts_with("lib.a-") && name.ends_with(".spv") && !name.contains(".."), "{name}");
            assert!(
                name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-+".contains(&byte)),
                "{name}"
            );
            assert_eq!(scratch.read(&format!("out/{name}")), device_code(&object));
        }
        assert!(!scratch.run(&["lower", "lib.a"]).exits(0).stdout.contains(&0x1b));
    }

    #[test]
    fn a_name_with_nothing_left_gives_no_hidden_file() {
        let scratch = scratch_with(".spv", &read("scale.hw.o"));
        scratch.run(&["extract", ".spv", "-o", "out"]).exits(0);
        assert_eq!(scratch.list("out"), ["module.spv"]);
    }

    #[test]
    fn a_failure_creates_nothing() {
        for name in ["host.o", "one_array.compressed"] {
            let scratch = scratch_with(name, &read(name));
            scratch.run(&["extract", name, "-o", "out"]).exits(2);
            assert_eq!(scratch.list(""), [name]);
        }
    }

    #[test]
    fn the_input_is_never_overwritten() {
        let scratch = scratch_with("object.spv", &read("scale.hw.o"));
        scratch.run(&["extract", "object.spv", "-o", "."]).fails_with("overwrite an input");
        assert_eq!(scratch.read("object.spv"), read("scale.hw.o"));
    }
}

mod writing {
    use super::*;

    /// The object's edit is that of its bare module, and nothing else in it changes.
    #[track_caller]
    fn edit_object(object: &[u8], edit: impl Fn(&[u8]) -> Vec<u8>) -> Vec<u8> {
        let edited = edit(object);
        assert!(device_code(&edited) == edit(device_code(object)));
        assert_eq!(host_side(&edited), host_side(object));
        edited
    }

    /// The compiler puts device code last. This puts copies of the other sections after it.
    fn with_device_code_first(object: &[u8]) -> Vec<u8> {
        let mut moved = object.to_vec();
        for name in [".text", ".rela.text", ".symtab", ".eh_frame"] {
            let (range, header) = section(object, name);
            moved.resize(moved.len().next_multiple_of(16), 0);
            moved = patched(&moved, header + SH_OFFSET, moved.len() as u64);
            moved.extend(&object[range]);
        }
        moved
    }

    #[test]
    fn growing_by_any_amount_keeps_the_host_side_and_can_be_undone() {
        for object in
            OBJECTS.map(read).into_iter().flat_map(|object| [with_device_code_first(&object), object])
        {
            for length in [1, 4, 8, 12, 16, 5000] {
                let text = "x".repeat(length);
                let grown = edit_object(&object, |file| set(file, Rule::variable("gains").with(&text)));
                assert_eq!(strings_of(device_code(&grown), "gains"), [GAINS, &text]);
                assert!(
                    set(&grown, Rule::variable("gains").without(&text)) == object,
                    "undoing {length} bytes"
                );
            }
        }
    }

    #[test]
    fn packages_grow_with_their_modules() {
        // Two packages in one section, as `ld -r` leaves them.
        let single = read(PACKAGED);
        let (range, header) = section(&single, PACKAGES);
        let mut double = patched(&single, header + SH_OFFSET, single.len() as u64);
        double = patched(&double, header + SH_SIZE, 2 * range.len() as u64);
        double.extend(single[range].repeat(2));
        for object in [single, double] {
            for text in [1, 4, 8, 12, 5000].map(|length| "x".repeat(length)) {
                let rule = || Rule::variable("buf").with(&text);
                let grown = set(&object, rule());
                let expected: Vec<_> =
                    modules(&object).into_iter().map(|module| set(module, rule())).collect();
                assert!(modules(&grown) == expected);
                assert_eq!(host_side(&grown), host_side(&object));
                assert!(set(&grown, Rule::variable("buf").without(&text)).starts_with(&object));
            }
        }
    }

    #[test]
    fn strip_shrinks_an_object_and_apply_restores_its_annotations() {
        for object in OBJECTS.map(read) {
            let stripped = edit_object(&object, |file| binary(file).strip().unwrap().to_vec());
            assert!(stripped.len() < object.len());
            assert_eq!(support::lowering(device_code(&stripped)), []);
            let listing = support::text_listing(device_code(&object));
            let restored = edit_object(&stripped, |file| support::apply(file, &listing).unwrap());
            assert_eq!(strings_of(device_code(&restored), "gains"), [GAINS]);
        }
    }

    #[test]
    fn convert_writes_into_an_object() {
        for (object, form) in OBJECTS.map(read).into_iter().zip([Form::Native, Form::Strings]) {
            let converted = edit_object(&object, |file| binary(file).convert(form).unwrap().to_vec());
            assert_ne!(device_code(&converted).len(), device_code(&object).len());
            assert_eq!(strings_of(device_code(&converted), "gains"), [GAINS]);
        }
    }

    #[test]
    fn two_modules_of_one_object_can_both_grow() {
        let mut object = read("scale.hw.o");
        let (module, header) =
            (device_code(&object).to_vec(), section(&object, "__CLANG_OFFLOAD_BUNDLE__sycl-fpga_dep").1);
        object = patched(&object, header + SH_OFFSET, object.len() as u64);
        object = patched(&object, header + SH_SIZE, module.len() as u64);
        object.extend(&module);
        let rule = || Rule::variable("gains").with("hot");
        let (grown, expected) = (set(&object, rule()), set(&module, rule()));
        assert!(modules(&grown) == [&expected, &expected]);
        assert!(set(&grown, Rule::variable("gains").without("hot")).starts_with(&object));
    }

    #[test]
    fn archives_and_linked_files_take_an_edit_of_the_same_size() {
        for name in LINKED.into_iter().chain(["libkernels.a"]) {
            let file = read(name);
            let scratch = scratch_with(name, &file);
            scratch.run(&["set", name, "--variable", "gains", "{numbanks:8}", "--in-place"]).exits(0);
            let edited = scratch.read(name);
            assert_eq!(strings_of(modules(&edited)[0], "gains"), [GAINS.replace("numbanks:4", "numbanks:8")]);
            assert_eq!(edited.len(), file.len());
            assert!(modules(&edited)[1..] == modules(&file)[1..]);
            assert!(set(&edited, Rule::variable("gains").with("{numbanks:4}")) == file, "{name}");
        }
    }

    #[test]
    fn a_listing_of_an_archive_edits_the_right_member() {
        let scratch = scratch_with("lib.a", &read("libkernels.a"));
        let listing = scratch.run(&["lower", "lib.a"]).exits(0).text().replace("{pump:2}", "{pump:1}");
        scratch.write("listing", listing);
        scratch.run(&["apply", "lib.a", "listing", "--in-place"]).exits(0);
        let edited = scratch.read("lib.a");
        let member = ArchiveFile::parse(&*edited).unwrap().members().last().unwrap().unwrap();
        let module = device_code(member.data(&*edited).unwrap());
        assert_eq!(strings_of(module, "line"), ["{memory:DEFAULT}{sizeinfo:4,8}{pump:1}"]);
    }

    #[test]
    fn archives_and_linked_files_refuse_another_size_and_say_what_to_do() {
        for (name, advice) in
            LINKED.map(|name| (name, "link again")).into_iter().chain([("libkernels.a", "ar x")])
        {
            let scratch = scratch_with(name, &read(name));
            scratch.run(&["set", name, "--variable", "gains", "{pump:2}", "--in-place"]).fails_with(advice);
            scratch.run(&["strip", name, "-o", "out"]).fails_with(advice);
            assert_eq!(scratch.list(""), [name]);
            assert!(scratch.read(name) == read(name));
        }
    }
}

mod many_files {
    use super::*;

    #[test]
    fn a_directory_is_read_in_name_order_without_what_is_not_device_code() {
        let scratch = Scratch::with(&[
            ("containers/scale.hw.o", "build/z.o"),
            ("containers/libkernels.a", "build/lib/k.a"),
            ("compiled/average.hw.spv", "build/a.spv"),
            ("containers/host.o", "build/host.o"),
            ("containers/main.cpp", "build/main.cpp"),
        ]);
        let expected =
            ["build/a.spv", "build/lib/k.a(scale.emu.o)", "build/lib/k.a(filters.emu.o)", "build/z.o"];
        assert_eq!(sources(&scratch.run(&["lower", "build", "--format=json"]).exits(0)), expected);
    }

    #[test]
    fn a_directory_reports_an_empty_module_and_a_compressed_program() {
        let scratch = Scratch::with(&[("containers/one_array.compressed", "build/app")]);
        scratch.write("build/empty.spv", "");
        scratch.run(&["check", "build"]).fails_with("build/app").fails_with("build/empty.spv");
    }

    #[test]
    fn a_directory_without_device_code_is_an_error() {
        let scratch = Scratch::with(&[("containers/host.o", "build/host.o")]);
        scratch.run(&["check", "build"]).fails_with("holds device code");
    }

    #[test]
    fn output_follows_the_arguments_on_any_number_of_threads() {
        let (scratch, mut files) = (Scratch::with(&[]), Vec::new());
        for number in (0..40).rev() {
            // The large ones finish last.
            let fixture = if number % 10 == 9 { "compiled/fir.hw.spv" } else { "containers/scale.hw.o" };
            files.push(number.to_string());
            scratch.write(&number.to_string(), support::read(fixture));
        }
        let lower = |jobs| {
            let arguments =
                ["lower", "--format=json", jobs].into_iter().chain(files.iter().map(String::as_str));
            scratch.run(&arguments.collect::<Vec<_>>()).exits(0)
        };
        let parallel = lower("-j8");
        assert_eq!(sources(&parallel), files);
        assert_eq!(parallel.text(), lower("-j1").text());
        assert_eq!(parallel.stderr, "", "progress is for terminals");
    }

    #[test]
    fn bad_files_are_reported_and_the_rest_are_done() {
        let scratch = Scratch::with(&[("containers/scale.hw.o", "a.o"), ("containers/scale.emu.o", "z.o")]);
        scratch.write("cut.o", &read("scale.hw.o")[..5000]);
        for command in ["lower", "check"] {
            let run = scratch.run(&[command, "z.o", "cut.o", "missing.o", "a.o", "--format=json"]);
            assert_eq!(sources(&run), ["z.o", "a.o"]);
            run.fails_with("cut.o: the ELF file is cut short").fails_with("missing.o: cannot read");
        }
    }
}

#[test]
fn many_files_come_out_whole_and_in_order() {
    let designs =
        ["average", "fir", "rom_tables"].map(|name| support::read(&format!("compiled/{name}.hw.spv")));
    let scratch = support::Scratch::with(&[]);
    let names: Vec<_> = (0..150).map(|index| format!("many/{index:03}.spv")).collect();
    names.iter().zip(designs.iter().cycle()).for_each(|(name, design)| scratch.write(name, design));
    let all = scratch.run(&["lower", "many", "--format=json"]).exits(0).json();
    let alone = |index: usize| {
        scratch.run(&["lower", &names[index], "--format=json"]).json()["modules"][0]["targets"].take()
    };
    let expected = [0, 1, 2].map(alone);
    assert_eq!(all["modules"].as_array().unwrap().len(), names.len());
    for (index, name) in names.iter().enumerate() {
        assert_eq!(
            (&all["modules"][index]["source"], &all["modules"][index]["targets"]),
            (&name.as_str().into(), &expected[index % 3])
        );
    }
    let text = scratch.run(&["lower", "many"]).exits(0);
    let sources = text.text().lines().filter_map(|line| line.strip_prefix("source "));
    assert!(sources.eq(names.iter().map(|name| format!("\"{name}\""))));
}
