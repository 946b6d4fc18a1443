//! Tunes a kernel with a rule file, and fails the build if `check` finds an error in the result.

use spirv_annotate::{Binary, Module, Rule, Severity};
use std::error::Error;
use std::path::Path;
use std::{env, fs};

const KERNEL: &str = "../../fixtures/compiled/average.hw.spv";
const RULES: &str = "tuning.toml";

fn main() {
    println!("cargo::rerun-if-changed={KERNEL}");
    println!("cargo::rerun-if-changed={RULES}");
    if let Err(error) = tune() {
        println!("cargo::error={error}");
    }
}

fn tune() -> Result<(), Box<dyn Error>> {
    let (kernel, rules) = (fs::read(KERNEL)?, Rule::from_toml(&fs::read(RULES)?)?);
    let edit = Binary::parse(KERNEL, &kernel)?.set(&rules, None)?;
    edit.warnings().iter().for_each(|warning| println!("cargo::warning={warning}"));

    let tuned = edit.to_vec();
    for finding in Module::parse(KERNEL, &tuned)?.check().iter() {
        let level = if finding.severity() == Severity::Error { "error" } else { "warning" };
        println!("cargo::{level}={} [{}]", finding.message(), finding.code());
    }
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("kernel.spv"), tuned)?)
}
