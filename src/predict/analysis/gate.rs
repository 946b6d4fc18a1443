//! Runs the rules that need a prediction. They pass only what they could judge: a memory whose verdict
//! or size is unknown is a finding too.

use crate::predict::analysis::Analysis;
use crate::predict::analysis::report::ReportOptions;
use crate::predict::banking::system::{MemoryKind, Verdict};
use crate::predict::design::{Memory, Report};
use crate::predict::device::family::DeviceFamily;
use crate::translate::check::costs::{ARBITRATED, BUDGET, UNKNOWN, UNSIZED};
use crate::translate::check::finding::{Finding, Findings};
use crate::translate::check::rule::Rule;
use crate::translate::module::Function;
use crate::translate::source::place::{Place, Storage};
use crate::translate::source::{Location, Module, demangle};
use bstr::ByteSlice;
use rustc_hash::{FxHashMap, FxHashSet};
use spirv::Op;
use std::cmp::Reverse;

/// Choices for [`Module::check_with`].
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct CheckOptions {
    /// The codes of rules to run besides those that always do, such as `arbitrated-memory`.
    pub select: Vec<String>,
    /// The most M20K blocks that the design may be estimated to take.
    pub max_m20k: Option<u64>,
    /// The devices to predict for.
    pub family: DeviceFamily,
    /// Whether the module is known to be linked, so that what none of its kernels calls is not built.
    pub is_linked: bool,
}

impl CheckOptions {
    /// Whether they ask for any rule that needs a prediction.
    pub fn needs_prediction(&self) -> bool {
        self.selects_verdicts() || self.max_m20k.is_some()
    }

    fn selects(&self, rule: &Rule) -> bool {
        self.select.iter().any(|code| code == rule.code)
    }

    fn selects_verdicts(&self) -> bool {
        self.selects(&ARBITRATED) || self.selects(&UNKNOWN)
    }
}

/// A checked module that is yet to be [linked](Self::link) with others. Made by [`Module::check_part`].
#[derive(Debug, Clone)]
pub struct CheckedPart {
    findings: Findings,
    options: CheckOptions,
    blocks: Vec<Blocks>,
    /// The symbols of the functions whose code it has.
    defined: Vec<Box<[u8]>>,
    /// The functions that it only calls, each with the finding for when no part has its code.
    imported: Vec<(Box<[u8]>, Finding)>,
}

/// The M20K blocks of one memory.
#[derive(Debug, Clone)]
struct Blocks {
    count: u64,
    /// What it is called in every part that has it, and its position among those so called in this one.
    identity: (Name, usize),
    /// A finding that has yet to say what is wrong.
    blame: Finding,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
struct Name {
    /// `None` for a memory that kernels share.
    kernel: Option<String>,
    function: Option<String>,
    own: Option<String>,
}

impl Module<'_> {
    /// Like [`check`](Self::check), with the rules that need a prediction if `options` ask for them.
    ///
    /// ```
    /// use spirv_annotate::{CheckOptions, Module};
    ///
    /// let bytes = std::fs::read("fixtures/rules/predicted.hw.spv")?;
    /// let module = Module::parse("predicted.hw.spv", &bytes)?;
    /// let mut options = CheckOptions::default();
    /// options.select.push("arbitrated-memory".into());
    /// assert!(module.check_with(&options).has_errors() && !module.check().has_errors());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn check_with(&self, options: &CheckOptions) -> Findings {
        self.check_part(options).alone()
    }

    /// The same for the module of an object. The budget is then for all the objects of a design.
    pub fn check_part(&self, options: &CheckOptions) -> CheckedPart {
        let (findings, report) = if options.needs_prediction() {
            Analysis::of(self, options.family, |analysis| {
                let report = analysis.report(&ReportOptions::default());
                (Findings::of(self, analysis.findings().to_vec()), Some(report))
            })
        } else {
            (self.check(), None)
        };
        let (blocks, defined, imported) = Default::default();
        let mut part = CheckedPart { findings, options: options.clone(), blocks, defined, imported };
        if let Some(report) = report {
            let built = built(&report, options.is_linked);
            part.judge(self, &built);
            part.count_blocks(self, &built);
            part.list_functions(self);
        }
        part
    }
}

/// A memory that would be built, in the kernel of that name or in a function for others to call.
struct Built<'r> {
    kernel: Option<&'r str>,
    memory: &'r Memory,
}

fn built<'r>(report: &'r Report, is_linked: bool) -> Vec<Built<'r>> {
    let mut built = Vec::new();
    for kernel in report.kernels() {
        built.extend(kernel.memories().iter().map(|memory| Built { kernel: Some(kernel.name()), memory }));
    }
    if is_linked && !report.kernels().is_empty() {
        return built;
    }
    // The optimiser can leave a function behind that it has inlined into the kernels.
    let declaration =
        |memory: &'r Memory| -> Option<(&Location, &str)> { memory.location().zip(memory.name()) };
    let in_kernels: FxHashSet<_> = built.iter().filter_map(|it| declaration(it.memory)).collect();
    let unreached = report.unreached.iter().flat_map(|code| code.memories());
    let own = unreached.filter(|memory| declaration(memory).is_none_or(|it| !in_kernels.contains(&it)));
    built.extend(own.map(|memory| Built { kernel: None, memory }));
    built
}

impl CheckedPart {
    /// The findings of a module that is a whole design.
    pub fn alone(mut self) -> Findings {
        apply_budget(std::slice::from_mut(&mut self));
        self.into_findings()
    }

    /// The findings of each part, given that all of them make one design.
    pub fn link(mut parts: Vec<Self>) -> Vec<Findings> {
        apply_budget(&mut parts);
        let defined: FxHashSet<_> =
            parts.iter_mut().flat_map(|part| std::mem::take(&mut part.defined)).collect();
        for part in &mut parts {
            let missing = part.imported.drain(..).filter(|(symbol, _)| !defined.contains(symbol));
            part.findings.findings.extend(missing.map(|(_, finding)| finding));
        }
        parts.into_iter().map(Self::into_findings).collect()
    }

    fn into_findings(mut self) -> Findings {
        self.findings.findings.sort_by_key(|finding| finding.target);
        self.findings
    }

    fn judge(&mut self, module: &Module, built: &[Built]) {
        let (options, family) = (&self.options, self.options.family);
        // A function's memory is listed under each kernel that calls it.
        let mut seen = FxHashSet::default();
        for &Built { memory, .. } in built {
            let mut add = |rule, message: String| {
                if seen.insert((memory.target(), memory.name(), message.clone())) {
                    self.findings.findings.push(about(module, memory, rule).saying(&message));
                }
            };
            let is_in_budget = options.max_m20k.is_some() && may_take_m20k(memory);
            let reason = memory.reason();
            match memory.verdict() {
                Verdict::Arbitrated if options.selects(&ARBITRATED) => {
                    add(&ARBITRATED, format!("it is predicted to be arbitrated on {family}: {reason}"));
                }
                Verdict::Unknown if options.selects_verdicts() => {
                    add(&UNKNOWN, format!("it may be arbitrated on {family}: {reason}"));
                }
                Verdict::Unknown if is_in_budget => {
                    add(&UNKNOWN, format!("it may take more blocks on {family} than are counted: {reason}"));
                }
                _ => {}
            }
            if is_in_budget && memory.bytes().is_none() {
                add(&UNSIZED, "its size is not in the module, so its blocks are not counted".to_owned());
            } else if is_in_budget && family == DeviceFamily::CycloneV {
                add(&UNSIZED, format!("it is counted in M20K blocks, and {family} has the smaller M10K"));
            }
        }
    }

    fn count_blocks(&mut self, module: &Module, built: &[Built]) {
        let (mut globals, mut namesakes) = (FxHashSet::default(), FxHashMap::default());
        for &Built { mut kernel, memory } in built {
            let Some(count) = memory.m20k().filter(|&count| count > 0) else { continue };
            // Each kernel has its own of every memory but a device global.
            if memory.storage == Some(Storage::DeviceGlobal) {
                if !globals.insert((memory.target(), memory.name())) {
                    continue;
                }
                kernel =
                    kernel.filter(|_| module.symbol(memory.target().id).is_none_or(is_private_to_its_file));
            }
            let [kernel, function, own] =
                [kernel, memory.function(), memory.name()].map(|it| it.map(str::to_owned));
            let name = Name { kernel, function, own };
            let position = *namesakes.entry(name.clone()).and_modify(|seen| *seen += 1).or_insert(0);
            self.blocks.push(Blocks {
                count,
                identity: (name, position),
                blame: about(module, memory, &BUDGET),
            });
        }
    }

    fn list_functions(&mut self, module: &Module) {
        let has_code = |function: &Function| module.body(function).any(|it| it.is(Op::Label));
        for function in module.functions() {
            let Some(symbol) = module.symbol(function.id) else { continue };
            if has_code(function) {
                self.defined.push(symbol.into());
            } else if is_users_function(symbol) {
                let place = Place::Function(function.id);
                let finding =
                    Finding::new(&UNKNOWN, function.id.into(), place, module.describe(place, function.id));
                let finding =
                    finding.saying("its code is in none of the objects, so its memories are not judged");
                self.imported.push((symbol.into(), finding));
            }
        }
    }
}

/// Registers take none, nor does a memory that must be made of MLABs or is not built.
fn may_take_m20k(memory: &Memory) -> bool {
    let is_of_mlabs = memory.m20k().is_none() && memory.mlab().is_some();
    memory.kind() != MemoryKind::Registers && !is_of_mlabs && memory.m20k() != Some(0)
}

fn is_private_to_its_file(symbol: &[u8]) -> bool {
    symbol.starts_with(b"_ZL") || symbol.contains_str("_GLOBAL__N")
}

/// The compiler's own libraries give the built-ins and the C functions.
fn is_users_function(symbol: &[u8]) -> bool {
    let is_built_in = |name: String| ["__", "sycl::", "std::"].iter().any(|start| name.starts_with(start));
    symbol.starts_with(b"_Z")
        && !symbol.contains_str("__spirv_")
        && !is_built_in(demangle::qualified_name(symbol))
}

fn about(module: &Module, memory: &Memory, rule: &'static Rule) -> Finding {
    Finding::new(rule, memory.target(), module.place(memory.target()), memory.description.clone())
}

/// One finding, at the memory that takes the most. A kernel that several parts have is built once.
fn apply_budget(parts: &mut [CheckedPart]) {
    let mut counts = FxHashMap::<_, u64>::default();
    for blocks in parts.iter().flat_map(|part| &part.blocks) {
        let known = counts.entry(&blocks.identity).or_default();
        *known = blocks.count.max(*known);
    }
    let total = counts.into_values().fold(0, u64::saturating_add);
    let all = parts.iter().enumerate().flat_map(|(at, part)| part.blocks.iter().map(move |it| (at, it)));
    let Some((at, largest)) = all.min_by_key(|(_, blocks)| Reverse(blocks.count)) else { return };
    let CheckOptions { max_m20k, family, .. } = parts[at].options;
    let Some(budget) = max_m20k.filter(|&budget| total > budget) else { return };
    let design = match parts.len() {
        1 => "the module is".to_owned(),
        count => format!("the modules of {count} objects are together"),
    };
    let finding = largest.blame.clone().saying(&format!(
        "it takes the most, {}, of the {total} M20K blocks that {design} estimated to take on {family}; the limit is {budget}",
        largest.count
    ));
    parts[at].findings.findings.push(finding);
}
