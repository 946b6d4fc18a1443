//! Weaves the hooks of a profile into a module. `docs/profile.md` has the method.

mod builder;
mod functions;
mod hooks;
mod launch;
mod lockstep;
mod objects;
mod operands;
mod probes;
mod roles;
mod targets;
mod traced;
mod twins;

use crate::error::{Result, error};
use crate::escape::printable;
use crate::measure::profile::map::{self, Map};
use crate::predict::analysis::Analysis;
use crate::predict::analysis::report::ReportOptions;
use crate::predict::analysis::report::inventory::Scope;
use crate::predict::design::Report;
use crate::translate::annotation::{Annotations, Form};
use crate::translate::cpp::Project;
use crate::translate::edit::Edit;
use crate::translate::flow::calls::CallGraph;
use crate::translate::module::Function;
use crate::translate::patch::{Patch, Section};
use crate::translate::source::Module;
use crate::translate::source::place::Storage;
use crate::translate::words;
use crate::translate::words::splice::Splices;
use functions::{Weaver, Work};
use probes::{Kept, Probes};
use roles::Role;
use rustc_hash::FxHashMap;
use spirv::{AddressingModel, Capability, Op};
use std::io::{self, Write};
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
    pub(crate) legend: Option<Legend>,
}

/// What goes into a woven module's map.
#[derive(Debug)]
pub struct Legend {
    pub id: u64,
    pub map: Map,
    /// The map as JSON.
    pub tables: Vec<u8>,
    pub report: Report,
}

impl<'a> Module<'a> {
    /// Adds hooks that count each kernel's launches, each call of a `@critical_path` function and each
    /// access to an on-chip memory, for a run on the FPGA emulator or the CPU. A module with no
    /// kernel stays as it is.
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
}

fn weave(analysis: &Analysis, project: &Project, woven: &mut Woven) -> Result<()> {
    let Analysis { module, annotations, calls: graph, .. } = *analysis;
    ensure_weavable(annotations)?;
    let kernels = analysis.inventories(&Vec::from_iter(0..graph.kernels.len()), Scope::Memories);
    let mut probes = probes::plan(module, graph, kernels.iter().map(targets::of).collect());
    let mut report = analysis.report_of(kernels, &ReportOptions::default());
    report.make_relative(project);
    twins::fold(&mut probes.map);
    let traced = traced::find(annotations, &graph.reached_by_kernels(), &mut probes.warnings);
    let positions =
        traced.iter().enumerate().map(|(position, &(function, _))| (function, position)).collect();
    probes.map.functions = traced.into_iter().map(|(_, function)| function).collect();
    probes.map.make_relative(project);

    // Profiles of one module can be summed only if they count by the same tables.
    let tables = probes.map.to_json();
    let id = XxHash3_64::oneshot_with_seed(XxHash3_64::oneshot(&tables), module.as_bytes());
    woven.edit.splices = insert_hooks(module, graph, &probes, &positions, map::page(id))?;
    woven.edit.warnings = probes.warnings;
    woven.legend = Some(Legend { id, map: probes.map, tables, report });
    Ok(())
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

/// `traced` gives each traced function's position in the map.
fn insert_hooks(
    module: &Module,
    graph: &CallGraph,
    probes: &Probes,
    traced: &FxHashMap<usize, usize>,
    page: u64,
) -> Result<Splices> {
    let mut kept_by_function = FxHashMap::<Option<usize>, Vec<Kept>>::default();
    for &kept in &probes.kept {
        kept_by_function.entry(module.function_index_of(kept.variable)).or_default().push(kept);
    }
    let globals = kept_by_function.remove(&None).unwrap_or_default();
    let counting = probes.counts.iter().filter_map(|count| module.function_index(count.at));
    let hooked = counting.chain(traced.keys().copied()).chain(kept_by_function.keys().flatten().copied());
    let roles = roles::assign(module, graph, hooked);

    let mut builder = builder::Builder::new(new_patch(module));
    lockstep::discourage(module, &mut builder)?;
    put_mark(&mut builder.patch)?;
    let launch = launch::Launch::declare(module, &mut builder)?;
    let mut weaver = Weaver { module, roles: &roles, launch, hooks: hooks::Hooks::new(builder, page) };
    let mut rest = &probes.counts[..];
    for (position, function) in module.functions().iter().enumerate() {
        let counts;
        (counts, rest) = rest.split_at(rest.iter().take_while(|count| count.at < function.end).count());
        let Some(role) = roles[position] else { continue };
        let mut kept = kept_by_function.remove(&Some(position)).unwrap_or_default();
        if let Role::Kernel(kernel) | Role::Task(kernel) = role {
            let is_at_hand = |kept: &&Kept| {
                probes.globals[kernel].binary_search(&kept.variable).is_ok()
                    && (role == Role::Kernel(kernel) || module.storage(kept.variable) != Storage::WorkGroup)
            };
            kept.extend(globals.iter().filter(is_at_hand));
        }
        let role = match role {
            Role::Kernel(kernel) => Role::Kernel(probes.map.kernels[kernel].stands_for.unwrap_or(kernel)),
            other => other,
        };
        weaver.weave(&Work {
            function,
            role,
            traced: traced.get(&position).copied(),
            counts,
            kept: &kept,
        })?;
    }

    weaver.hooks.write_functions()?;
    let mut builder = weaver.hooks.builder;
    if let Some(last) = module.functions().last() {
        builder.put(last.end..last.end)?;
    }
    let mut splices = builder.patch.finish()?;
    splices.sort()?;
    Ok(splices)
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
