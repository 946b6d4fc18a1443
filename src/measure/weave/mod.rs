//! Weaves the hooks of a profile into a module. `docs/profile.md` has the method.

mod builder;
mod callers;
mod counters;
mod direct;
mod functions;
mod hooks;
mod launch;
mod lockstep;
mod loops;
mod objects;
mod operands;
mod pipes;
mod probes;
mod roles;
mod tallies;
mod targets;
mod tasks;
mod traced;
mod twins;

use crate::error::{Result, error};
use crate::escape::printable;
use crate::measure::profile::map::{self, Map};
use crate::parallel;
use crate::predict::analysis::Analysis;
use crate::predict::analysis::report::ReportOptions;
use crate::predict::analysis::report::inventory::{Inventory, Scope};
use crate::predict::design::Report;
use crate::translate::annotation::{Annotations, Form};
use crate::translate::cpp::Project;
use crate::translate::edit::Edit;
use crate::translate::module::Function;
use crate::translate::patch::{Patch, Section};
use crate::translate::render::Format;
use crate::translate::source::Module;
use crate::translate::source::place::Storage;
use crate::translate::words::splice::Splices;
use crate::translate::words::{self, Offset};
use counters::Counters;
use functions::{Weaver, Work};
use hooks::Hooks;
use probes::{Kept, Probes};
use roles::Role;
use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{AddressingModel, Capability, Op};
use std::io::{self, Write};
use tallies::Tally;
use twox_hash::XxHash3_64;

/// The `OpSourceExtension` that opens the debug section of a woven module.
const MARK: &[u8] = b"spirv-annotate profile";

/// A module with the hooks of a profile in it. To run, its program must also be linked with
/// [`Woven::HOST_SOURCE`] and its [`map`](Woven::map).
#[derive(Debug)]
#[must_use = "weaving changes nothing until the module is written"]
pub struct Woven<'a> {
    edit: Edit<'a>,
    /// `None` if the module has no kernel.
    legend: Option<Legend>,
}

/// What goes into a woven module's map.
#[derive(Debug)]
struct Legend {
    id: u64,
    map: Map,
    /// The map as JSON.
    tables: Vec<u8>,
    /// The module's report, the same.
    report: Vec<u8>,
}

/// What is to be counted, and by which functions.
struct Plan {
    probes: Probes,
    /// By function.
    tallies: FxHashMap<usize, Tally>,
    /// By function, its position among the traced ones.
    traced: FxHashMap<usize, usize>,
    tasks: FxHashMap<Offset, tasks::Operation>,
    roles: Vec<Option<Role>>,
    callers: FxHashMap<Offset, u32>,
}

impl<'a> Module<'a> {
    /// Adds hooks that count each kernel's launches, each call of a `@critical_path` function, each loop's
    /// trips, each pipe's packets and each access to an on-chip memory, for a run on the FPGA emulator or the CPU.
    /// A module with no kernel stays as it is.
    ///
    /// ```
    /// use spirv_annotate::Module;
    ///
    /// let bytes = std::fs::read("fixtures/compiled/fir.emu.spv")?;
    /// let woven = Module::parse("fir.emu.spv", &bytes)?.weave()?;
    /// assert!(woven.to_vec().len() > bytes.len() && !woven.map().is_empty());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the module is in the native form, as that of a hardware link is; is woven already; or is
    /// not of 64-bit OpenCL kernels.
    pub fn weave(&self) -> Result<Woven<'a>> {
        self.weave_in(&Project::default())
    }

    /// The same, with paths given from a project's folder. [`Module::weave`] keeps only the name of
    /// a file whose path is absolute, since profiles are sent on.
    ///
    /// # Errors
    ///
    /// As for [`Module::weave`].
    pub fn weave_in(&self, project: &Project) -> Result<Woven<'a>> {
        let edit = Edit {
            input: self.as_bytes(),
            splices: Splices::default(),
            changes: Default::default(),
            warnings: Vec::new(),
            loops: Vec::new(),
        };
        let mut woven = Woven { edit, legend: None };
        if !self.entry_points().is_empty() {
            Analysis::of(self, Default::default(), |analysis| weave(analysis, project, &mut woven))
                .map_err(|error| error.at(printable(self.source())))?;
        }
        Ok(woven)
    }
}

impl Woven<'_> {
    /// The host part, in C11 for Linux. Compile it with `MAPS` defined as the quoted path of a file that
    /// holds the maps of the program's woven modules, one after another.
    pub const HOST_SOURCE: &'static str = crate::measure::profile::HOST_SOURCE;

    /// What will not be counted or traced, a sentence each.
    pub fn warnings(&self) -> &[String] {
        self.edit.warnings()
    }

    /// Writes the woven module.
    ///
    /// # Errors
    ///
    /// If `out` fails.
    pub fn write(&self, out: impl Write) -> io::Result<()> {
        self.edit.write(out)
    }

    /// The woven module.
    pub fn to_vec(&self) -> Vec<u8> {
        self.edit.to_vec()
    }

    /// What the host part needs to know of the module, with its report. The program copies it into
    /// each profile. It is empty if the module has no kernel.
    pub fn map(&self) -> Vec<u8> {
        let mut map = Vec::new();
        let written = self.write_map(&mut map);
        debug_assert!(written.is_ok(), "a vector takes any bytes");
        map
    }

    /// Writes the same without a copy of it, which can be larger than the module.
    ///
    /// # Errors
    ///
    /// If `out` fails.
    pub fn write_map(&self, mut out: impl Write) -> io::Result<()> {
        self.legend.as_ref().map_or(Ok(()), |it| it.map.write(it.id, &it.tables, &it.report, &mut out))
    }
}

fn weave(analysis: &Analysis, project: &Project, woven: &mut Woven) -> Result<()> {
    let Analysis { module, calls: graph, .. } = *analysis;
    ensure_weavable(analysis.annotations)?;
    let kernels = analysis.inventories(&Vec::from_iter(0..graph.kernels.len()), Scope::Memories);
    let mut plan = Plan::new(analysis, &kernels);
    plan.probes.map.make_relative(project);

    let hooks = || {
        // Profiles of one module can be summed only if they count by the same tables.
        let tables = plan.probes.map.to_json();
        let id = XxHash3_64::oneshot_with_seed(XxHash3_64::oneshot(&tables), module.as_bytes());
        (id, tables, plan.insert_hooks(module, map::page(id)))
    };
    let ((id, tables, splices), report) =
        parallel::join(module.as_bytes().len(), hooks, || stored_report(analysis, kernels, project));
    woven.edit.splices = splices?;
    woven.edit.warnings = plan.probes.warnings;
    woven.legend = Some(Legend { id, map: plan.probes.map, tables, report });
    Ok(())
}

/// The kernels' memories, as JSON. The kernels are selected, so that it leaves out the code that none of them runs.
fn stored_report(analysis: &Analysis, kernels: Vec<Inventory>, project: &Project) -> Vec<u8> {
    let options = ReportOptions { kernel: Some("*".into()), ..ReportOptions::default() };
    let (mut report, mut json) = (analysis.report_of(kernels, &options), Vec::new());
    report.make_relative(project);
    let written = Report::write(&[report], Format::Json, &mut json);
    debug_assert!(written.is_ok(), "a vector takes any bytes");
    json
}

fn ensure_weavable(annotations: &Annotations) -> Result<()> {
    let module = annotations.module;
    let addressing = module.index.memory_model.and_then(|at| module.instruction(at).operand(0));
    let debug_start = Patch::new(module).end_of(Section::ExecutionModes);
    let first = (debug_start.words() < module.words().len()).then(|| module.instruction(debug_start));
    let is_trampoline =
        |function: &Function| module.symbol(function.id) == Some(hooks::TRAMPOLINE.as_bytes());
    if first.is_some_and(|first| first.is(Op::SourceExtension) && first.string(0) == MARK) {
        Err(error!(Refused, "the module is woven already"))
    } else if !module.has_capability(Capability::Kernel)
        || addressing != Some(AddressingModel::Physical64 as u32)
    {
        Err(error!(Refused, "only OpenCL or SYCL kernels with 64-bit pointers can be profiled"))
    } else if module.functions().iter().any(is_trampoline) {
        Err(error!(
            Refused,
            "the module has a function `{}` of its own, and the hooks need that of the C library",
            hooks::TRAMPOLINE
        ))
    } else if annotations.form() == Some(Form::Native) {
        Err(error!(
            Refused,
            "the module is in the native form of a hardware link, and an FPGA cannot call the hooks of a profile; \
             build for the emulator"
        ))
    } else {
        Ok(())
    }
}

impl Plan {
    fn new(analysis: &Analysis, kernels: &[Inventory]) -> Self {
        let Analysis { module, calls: graph, .. } = *analysis;
        let is_reached = graph.reached_by_kernels();
        let mut probes = probes::plan(analysis, kernels, &is_reached);
        twins::fold(&mut probes.map);
        let tallies = tallies::plan(module, graph, &is_reached, &probes.counts, &mut probes.map);
        let mut traced = FxHashMap::default();
        for (function, entry) in traced::find(analysis.annotations, analysis.targets, &mut probes.warnings) {
            traced.extend(is_reached[function].then_some((function, probes.map.functions.len())));
            probes.map.functions.push(entry);
        }

        let tasks = tasks::operations(module);
        let started: FxHashSet<_> = tasks.values().filter_map(|operation| operation.function()).collect();
        let hooked = (0..probes.counts.len())
            .filter(|&function| !probes.counts[function].is_empty())
            .chain(tallies.keys().chain(traced.keys()).chain(&started).copied())
            .chain(probes.kept.iter().filter_map(|kept| module.function_index_of(kept.variable)))
            .chain(tasks.keys().filter_map(|&at| module.function_index(at)));
        let roles = roles::assign(module, graph, hooked, &started);
        let callers = callers::number(module, graph, &roles, &tasks);
        probes.map.callers = callers.all;
        Self { probes, tallies, traced, tasks, roles, callers: callers.numbers }
    }

    fn insert_hooks(&self, module: &Module, page: u64) -> Result<Splices> {
        let Self { probes, roles, tasks, callers, .. } = self;
        let mut kept_by_function = FxHashMap::<Option<usize>, Vec<Kept>>::default();
        for &kept in &probes.kept {
            kept_by_function.entry(module.function_index_of(kept.variable)).or_default().push(kept);
        }
        let globals = kept_by_function.remove(&None).unwrap_or_default();

        let mut builder = builder::Builder::new(new_patch(module));
        lockstep::discourage(module, &mut builder)?;
        put_mark(&mut builder.patch)?;
        let launch = launch::Launch::declare(module, &mut builder)?;
        let (hooks, counters) = (Hooks::new(builder), Counters::new(module, &probes.map));
        let mut weaver = Weaver { module, roles, tasks, callers, launch, hooks, counters };
        for (position, function) in module.functions().iter().enumerate() {
            let Some(role) = roles[position] else { continue };
            let mut kept = kept_by_function.remove(&Some(position)).unwrap_or_default();
            if let Role::Kernel(kernel) | Role::Task(kernel) = role {
                let is_at_hand = |kept: &&Kept| {
                    probes.globals[kernel].binary_search(&kept.variable).is_ok()
                        && (role == Role::Kernel(kernel)
                            || module.storage(kept.variable) != Storage::WorkGroup)
                };
                kept.extend(globals.iter().filter(is_at_hand));
            }
            let role = match role {
                Role::Kernel(kernel) => Role::Kernel(probes.map.kernels[kernel].stands_for.unwrap_or(kernel)),
                other => other,
            };
            let (traced, tally) = (self.traced.get(&position).copied(), self.tallies.get(&position));
            weaver.weave(&Work {
                function,
                role,
                traced,
                counts: &probes.counts[position],
                tally,
                kept: &kept,
            })?;
        }

        let Weaver { mut hooks, counters, .. } = weaver;
        counters.write_helpers(&mut hooks);
        hooks.write_messenger(page)?;
        if let Some(last) = module.functions().last() {
            hooks.builder.put(last.end..last.end)?;
        }
        let mut splices = hooks.builder.patch.finish()?;
        splices.sort()?;
        Ok(splices)
    }
}

fn new_patch<'m>(module: &'m Module<'m>) -> Patch<'m> {
    let mut patch = Patch::new(module);
    for capability in [Capability::Addresses, Capability::Int64] {
        patch.require_capability(capability);
    }
    patch
}

fn put_mark(patch: &mut Patch) -> Result<()> {
    let (start, mut mark) = (patch.end_of(Section::ExecutionModes), Vec::new());
    words::push_string(&mut mark, MARK);
    patch.put(start..start, Op::SourceExtension as u32, &[], &mark)
}
