//! The translator stands alone: these pass with `--no-default-features`.

use spirv_annotate::{Binary, Diff, Form, Format, Listing, LowerOptions, Module, Result, Rule, Snapshot};

const HARDWARE: &[u8] = include_bytes!("../fixtures/compiled/average.hw.spv");
const EMULATOR: &[u8] = include_bytes!("../fixtures/compiled/average.emu.spv");

/// What `average.cpp` says of `ring`, and the same with eight banks.
const RING: &str = "{memory:MLAB}{sizeinfo:4,16}{numbanks:4}";
const TUNED_RING: &str = "{memory:MLAB}{sizeinfo:4,16}{numbanks:8}";

fn module(bytes: &[u8]) -> Module<'_> {
    Module::parse("average.spv", bytes).unwrap()
}

fn binary(bytes: &[u8]) -> Binary<'_> {
    Binary::parse("average.spv", bytes).unwrap()
}

fn lower(bytes: &[u8]) -> Listing {
    module(bytes).lower(LowerOptions::default())
}

fn ring(bytes: &[u8]) -> String {
    let listing = lower(bytes);
    let ring = listing.entries().iter().find(|entry| entry.name() == Some("ring")).unwrap();
    ring.annotations().map(String::from_utf8_lossy).collect()
}

fn tuned() -> Result<Vec<u8>> {
    let rules = Rule::from_toml(b"[[rule]]\nvariable = 'ring'\nadd = '{numbanks:8}'")?;
    Ok(binary(HARDWARE).set(&rules, None)?.to_vec())
}

#[test]
fn it_lowers_both_forms() {
    assert_eq!([ring(HARDWARE), ring(EMULATOR)], [RING; 2]);
}

#[test]
fn it_applies_and_sets() -> Result<()> {
    let mut listing = Vec::new();
    Listing::write(&[lower(HARDWARE)], Format::Text, &mut listing).unwrap();
    let listing = String::from_utf8(listing).unwrap().replace(RING, TUNED_RING);
    let applied = binary(HARDWARE).apply(listing.as_bytes(), None)?.to_vec();
    assert_eq!(ring(&applied), TUNED_RING);
    assert!(applied == tuned()?);
    Ok(())
}

#[test]
fn it_converts_and_strips() -> Result<()> {
    let converted = binary(HARDWARE).convert(Form::Strings)?.to_vec();
    assert_eq!((lower(&converted).form(), ring(&converted).as_str()), (Some(Form::Strings), RING));
    assert!(lower(&binary(HARDWARE).strip()?.to_vec()).entries().is_empty());
    Ok(())
}

#[test]
fn it_checks() {
    assert!(!module(HARDWARE).check().has_errors());
    let findings = module(include_bytes!("../fixtures/rules/not-power-of-two.spv")).check();
    assert!(findings.has_errors() && findings.iter().any(|finding| finding.code() == "not-power-of-two"));
}

#[test]
fn it_compares() -> Result<()> {
    assert!(Diff::between(&[module(HARDWARE)], &[module(EMULATOR)]).is_empty());
    let diff = Diff::between(&[module(HARDWARE)], &[module(&tuned()?)]);
    assert_eq!(diff.iter().map(|change| change.name()).collect::<Vec<_>>(), [Some("ring")]);
    Ok(())
}

#[test]
fn it_snapshots_annotations_and_controls() -> Result<()> {
    let stored = module(HARDWARE).snapshot().as_str().replace(RING, TUNED_RING);
    assert_eq!(binary(&tuned()?).snapshot()?, Snapshot::parse(stored.as_bytes())?);
    let unrolled =
        binary(HARDWARE).set(&[Rule::loop_at("average.cpp:24").with("{unroll:4}")], None)?.to_vec();
    assert!(module(&unrolled).snapshot().as_str().contains(" = {unroll:4}\n"));
    Ok(())
}
