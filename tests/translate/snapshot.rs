//! `snapshot`: what changes the text and what does not, and what the command does with files.

use crate::support::raw::{self, Raw};
use crate::support::{Scratch, binary, modules, read, root, run, run_with};
use spirv::Op;
use spirv_annotate::{Form, Module, Rule, Snapshot};

const AVERAGE: &str = "compiled/average.hw.spv";
const FIR: &str = "compiled/fir.hw.spv";

fn snapshot(bytes: &[u8]) -> String {
    binary(bytes).snapshot().unwrap().to_string()
}

fn of(fixture: &str) -> String {
    snapshot(&read(fixture))
}

/// The lines that only `text` has.
fn only_in<'t>(text: &'t str, other: &str) -> Vec<&'t str> {
    text.lines().filter(|line| !other.lines().any(|it| it == *line)).map(str::trim).collect()
}

fn tuned() -> Vec<u8> {
    binary(&read(AVERAGE)).set(&[Rule::variable("ring").with("{numbanks:8}")], None).unwrap().to_vec()
}

mod text {
    use super::*;

    #[test]
    fn it_says_what_the_source_does() {
        let run = "run(sycl::_V1::queue&, int*)";
        let handler = "sycl::_V1::handler&";
        let expected = format!(
            "spirv-annotate snapshot 1

globals
  variable low::kGains = {{memory:DEFAULT}}{{sizeinfo:4,4}}{{max_replicates:2}}

members
  member Window::rows = {{memory:DEFAULT}}{{sizeinfo:4,8}}{{numbanks:2}}

kernel {run}::Filter
  controls = {{scheduler_target_fmax_mhz:480}}
  variable tile = {{memory:DEFAULT}}{{sizeinfo:4,16}}{{pump:2}}
  loop i < 16 = {{initiation_interval:2}}

kernel {run}::{{lambda({handler})}}::operator()({handler}) const::{{lambda()}}
  variable history = {{memory:MLAB}}{{sizeinfo:4,32}}
  loop j < 32 = {{ivdep:history,4}}

function gain(int)
  function = \"@hot\"

function {run}::{{lambda()}}::operator()() const::{{lambda(int)}}::operator()(int) const
  variable sum = {{register:1}}
"
        );
        assert_eq!(of("snapshot/base.hw.spv"), expected);
    }

    #[test]
    fn the_form_lines_debug_information_and_unrelated_code_do_not_change_it() {
        for other in ["base.emu", "grown.hw", "grown.emu"] {
            assert_eq!(of(&format!("snapshot/{other}.spv")), of("snapshot/base.hw.spv"), "{other}");
        }
        for other in ["compiled/average_debug.hw", "compiled/average_nodebug.emu", "compiled/average_o0.hw"] {
            assert_eq!(of(&format!("{other}.spv")), of(AVERAGE), "{other}");
        }
        let converted = binary(&read(FIR)).convert(Form::Strings).unwrap().to_vec();
        assert_eq!([snapshot(&converted), snapshot(&raw::swapped(&read(FIR)))], [of(FIR), of(FIR)]);
    }

    #[test]
    fn without_names_a_variable_goes_by_its_shape_and_a_loop_by_its_bound() {
        let nameless = |fixture: &str| {
            let mut module = Raw::parse(&read(fixture));
            let functions: Vec<_> = module.each(Op::Function).map(|operands| operands[1]).collect();
            module.instructions.retain(|(opcode, operands)| {
                *opcode != Op::ExtInst as u32
                    && (*opcode != Op::Name as u32 || functions.contains(&operands[0]))
            });
            snapshot(&module.bytes())
        };
        let (base, grown) = (nameless("snapshot/base.hw.spv"), nameless("snapshot/grown.hw.spv"));
        assert!(
            base.contains("  variable ?[4,32] = {memory:MLAB}{sizeinfo:4,32}\n  loop ? < 32 = {ivdep:?,4}\n")
        );
        // Only a variable of the same shape can disturb one.
        assert!(only_in(&grown, &base).iter().all(|line| line.starts_with("variable ?[4")), "{grown}");
        assert!(
            grown.contains("  variable ?[4,16] = {memory:DEFAULT}{sizeinfo:4,16}{pump:2}\n  loop ? < 16 = ")
        );
    }

    #[test]
    fn what_moves_from_one_namesake_to_another_shows() {
        let (base, moved) = (of("snapshot/base.hw.spv"), of("snapshot/moved.hw.spv"));
        let arrived: Vec<_> =
            only_in(&moved, &base).iter().map(|line| line.split(" = ").next().unwrap()).collect();
        assert_eq!(
            arrived,
            ["variable high::kGains", "variable tile #2", "loop i < 16 #2", "variable sum #2"]
        );
        assert_eq!(only_in(&base, &moved).len(), 4);
    }

    #[test]
    fn a_changed_value_changes_one_line() {
        let (old, new) = (of(AVERAGE), snapshot(&tuned()));
        assert_eq!(new, old.replace("{sizeinfo:4,16}{numbanks:4}", "{sizeinfo:4,16}{numbanks:8}"));
        assert_ne!(new, old);
    }

    /// Also that of a single access to a member, which `diff` of two builds overlooks.
    #[test]
    fn the_loss_of_any_targets_annotations_shows() {
        let designs =
            ["annotations", "builtins", "every_attribute", "inheritance", "line_buffer", "properties"];
        let compiled = designs.iter().map(|name| format!("compiled/{name}.hw.spv"));
        for name in compiled.chain(["retune/after.emu.spv".into()]) {
            let bytes = read(&name);
            let (module, whole) = (Raw::parse(&bytes), snapshot(&bytes));
            for entry in Module::parse(&name, &bytes).unwrap().lower(Default::default()).entries() {
                let mut less = Raw { header: module.header, instructions: module.instructions.clone() };
                less.instructions.retain(|(opcode, operands)| {
                    let decorates =
                        [Op::Decorate, Op::DecorateString, Op::MemberDecorate].map(|op| op as u32);
                    let kind = operands.get(1 + usize::from(entry.member().is_some()));
                    !(decorates.contains(opcode)
                        && operands[0] == entry.id()
                        && kind.is_some_and(|&kind| raw::is_annotation(kind)))
                });
                assert!(snapshot(&less.bytes()) != whole, "{name}: %{} {:?}", entry.id(), entry.name());
            }
        }
    }

    #[test]
    fn each_control_shows_and_equals_that_of_a_recompile() {
        for design in ["loops", "kernels", "arrays"] {
            let rules = Rule::from_toml(&read(&format!("controls/{design}.toml"))).unwrap();
            let mut module = read(&format!("controls/{design}_before.hw.spv"));
            for (index, rule) in rules.into_iter().enumerate() {
                let edited = binary(&module).set(&[rule], None).unwrap().to_vec();
                assert!(snapshot(&edited) != snapshot(&module), "{design}: rule {index}");
                module = edited;
            }
            assert_eq!(snapshot(&module), of(&format!("controls/{design}_after.hw.spv")));
        }
    }

    #[test]
    fn the_compilers_own_members_agree_on_all_accesses_and_no_id_or_line_is_shown() {
        for name in modules().iter().filter(|name| name.ends_with(".hw.spv") && name.starts_with("compiled/"))
        {
            let text = of(name);
            assert!(!text.contains(" accesses\n") && !text.contains('%') && !text.contains(".cpp"), "{text}");
        }
    }

    #[test]
    fn a_container_has_a_part_for_each_module() {
        let archive = of("containers/libkernels.a");
        let parts: Vec<_> = archive.lines().filter(|line| line.starts_with("module")).collect();
        assert_eq!(parts, ["module filters.emu.o", "module scale.emu.o"]);
        assert!(archive.ends_with(of("containers/scale.hw.o").split_once('\n').unwrap().1));
        assert_eq!(of("containers/libkernels.ld.so"), of("containers/libkernels.lld.so"));
    }

    #[test]
    fn stored_snapshots_still_match() {
        let folder = root().join("tests/format-1/snapshots");
        assert_eq!(folder.read_dir().unwrap().count(), 8);
        assert_eq!(run_with(&folder, &["snapshot", "."], &[]).exits(0).text(), "");
    }

    #[test]
    fn a_stored_one_matches_however_it_was_saved() {
        let (text, taken) = (of(AVERAGE), binary(&read(AVERAGE)).snapshot().unwrap());
        let utf16 = [0xfeff].into_iter().chain(text.encode_utf16()).flat_map(u16::to_le_bytes).collect();
        let windows = format!("\u{feff}\r\n{}", text.replace('\n', " \r\n"));
        for saved in
            [windows.into_bytes(), text.replace("\n\n", "\n").replace("  ", "\t").trim().into(), utf16]
        {
            assert_eq!(Snapshot::parse(&saved).unwrap(), taken);
        }
        assert_ne!(Snapshot::parse(text.replace("last mean", "last  mean").as_bytes()).unwrap(), taken);
    }
}

mod command {
    use super::*;

    fn scratch() -> Scratch {
        let scratch = Scratch::with(&[
            (AVERAGE, "in/a.spv"),
            (FIR, "in/deep/a.spv"),
            ("containers/host.o", "in/host.o"),
        ]);
        scratch.write("in/notes.txt", "not a module");
        scratch
    }

    fn words(line: &str) -> Vec<&str> {
        line.split(' ').collect()
    }

    fn stored(scratch: &Scratch, name: &str) -> String {
        String::from_utf8(scratch.read(name)).unwrap()
    }

    #[test]
    fn it_checks_shows_the_change_and_says_how_to_accept_it() {
        let scratch = scratch();
        let missing = scratch.run(&words("snapshot in")).exits(1);
        assert!(missing.text().contains("in/deep/a.spv.annotations: is missing\n+globals\n"));
        assert_eq!(scratch.list("in/deep"), ["a.spv"]);
        scratch.run(&words("snapshot in --update")).exits(0);
        assert_eq!(stored(&scratch, "in/a.spv.annotations"), of(AVERAGE));
        assert_eq!(scratch.run(&words("snapshot in in/a.spv in/a.spv.annotations")).exits(0).text(), "");

        scratch.write("in/a.spv", tuned());
        assert_eq!(
            scratch.run(&words("snapshot in")).exits(1).text(),
            "in/a.spv.annotations: differs from its module
 kernel smooth(int*, int)::Smooth
-  variable ring = {memory:MLAB}{sizeinfo:4,16}{numbanks:4}
+  variable ring = {memory:MLAB}{sizeinfo:4,16}{numbanks:8}

1 snapshot is out of date; to accept this, run again with `--update`
"
        );
        assert!(
            scratch.run(&words("snapshot in --color always")).text().contains("\x1b[32m+  variable ring")
        );
        assert_eq!(stored(&scratch, "in/a.spv.annotations"), of(AVERAGE));
    }

    #[test]
    fn an_update_writes_only_what_changed_and_removes_only_what_is_ours() {
        let scratch = scratch();
        let windows = of(FIR).replace('\n', "\r\n");
        scratch.write("in/deep/a.spv.annotations", &windows);
        scratch.write("in/a.spv.annotations", format!("<<<<<<< HEAD\n{}", of(AVERAGE)));
        for name in ["gone.spv", "host.o"] {
            scratch.write(&format!("in/{name}.annotations"), &windows);
        }
        scratch.write("in/mine.spv.annotations", "my notes");
        assert!(
            scratch.run(&words("snapshot in")).exits(1).text().contains("gone.spv.annotations: has lost")
        );
        assert_eq!(
            scratch.run(&words("snapshot in --update")).exits(0).text().matches(".annotations: ").count(),
            3
        );
        assert_eq!(stored(&scratch, "in/deep/a.spv.annotations"), windows);
        assert_eq!(
            scratch.list("in"),
            ["a.spv", "a.spv.annotations", "deep", "host.o", "mine.spv.annotations", "notes.txt"]
        );
        scratch.run(&words("snapshot in")).exits(0);
    }

    #[test]
    fn a_named_file_that_is_gone_loses_its_snapshot_and_a_misspelt_one_is_an_error() {
        let scratch = scratch();
        scratch.write("gone.spv.annotations", of(FIR));
        scratch.run(&words("snapshot gone.spv")).exits(1);
        scratch.run(&words("snapshot gone.spv --update")).exits(0);
        scratch.run(&words("snapshot gone.spv --update")).fails_with("gone.spv: cannot read");
        scratch.run(&words("snapshot in/host.o")).fails_with("no device code");
    }

    #[test]
    fn a_store_has_the_same_relative_paths() {
        let scratch = scratch();
        scratch.run(&words("snapshot in --snapshots store --update")).exits(0);
        assert_eq!(stored(&scratch, "store/deep/a.spv.annotations"), of(FIR));
        assert_eq!(scratch.list("in/deep"), ["a.spv"]);
        let whole_path = scratch.path("in/deep/a.spv");
        scratch.run(&["snapshot", "in/a.spv", whole_path.to_str().unwrap(), "--snapshots", "store"]).exits(0);

        // A new namesake does not take the snapshot of another.
        scratch.write("in/new/a.spv", tuned());
        scratch.run(&words("snapshot in/new/a.spv --snapshots store --update")).exits(0);
        scratch.run(&words("snapshot in/deep in/new --snapshots store --update")).fails_with("would share");
        assert_eq!(stored(&scratch, "store/a.spv.annotations"), of(AVERAGE));

        std::fs::remove_dir_all(scratch.path("in/deep")).unwrap();
        assert!(scratch.run(&words("snapshot in --snapshots store")).exits(1).text().contains("has lost"));
        scratch.run(&words("snapshot in --snapshots store --update")).exits(0);
        assert_eq!(scratch.list("store/deep"), [""; 0]);
    }

    #[test]
    fn a_damaged_module_or_a_later_format_is_an_error_and_its_snapshot_stays() {
        let scratch = scratch();
        let later = of(FIR).replace("snapshot 1", "snapshot 2");
        scratch.write("in/deep/a.spv.annotations", &later);
        scratch.write("in/a.spv.annotations", of(AVERAGE));
        scratch.write("in/a.spv", &read(AVERAGE)[..5000]);
        scratch.run(&words("snapshot in --update")).fails_with("cut short").fails_with("format 2");
        assert_eq!(stored(&scratch, "in/a.spv.annotations"), of(AVERAGE));
        assert_eq!(stored(&scratch, "in/deep/a.spv.annotations"), later);
    }

    #[test]
    fn code_that_cannot_be_read_fails_it_unless_allowed_and_keeps_its_snapshot() {
        let scratch = scratch();
        scratch.write("in/app", read("containers/one_array.emulator"));
        scratch.write("in/app.annotations", of(FIR));
        scratch.run(&words("snapshot in --update")).fails_with("in/app: its device code was compiled ahead");
        scratch.run(&words("snapshot in --update --allow unreadable-code")).exits(0);
        assert_eq!(stored(&scratch, "in/app.annotations"), of(FIR));
    }

    #[cfg(unix)]
    #[test]
    fn each_is_no_more_readable_than_its_own_module() {
        let scratch = scratch();
        let script = r#"umask 022; chmod 600 in/a.spv; chmod 755 in/deep/a.spv; "$0" snapshot in --update >log
            ls -l in/a.spv.annotations in/deep/a.spv.annotations | cut -c1-10"#;
        assert_eq!(scratch.shell(script).stdout, b"-rw-------\n-rw-r--r--\n");
    }

    #[test]
    fn print_gives_the_text_of_a_file_or_a_stream() {
        assert_eq!(run(&["snapshot", "--print", FIR]).exits(0).text(), of(FIR));
        assert_eq!(run_with(root(), &["snapshot", "--print", "-"], &read(FIR)).text(), of(FIR));
        run_with(root(), &["snapshot", "-"], &read(FIR)).fails_with("--print");
    }
}

#[test]
fn an_object_that_a_failed_build_left_empty_keeps_its_snapshot() {
    let scratch = Scratch::with(&[("containers/scale.hw.o", "k/scale.o")]);
    scratch.run(&["snapshot", "k", "--update"]).exits(0);
    scratch.write("k/scale.o", "");
    scratch.run(&["snapshot", "k", "--update"]).fails_with("it is empty");
    assert_eq!(scratch.list("k"), ["scale.o", "scale.o.annotations"]);
}
