//! Runs the rules that look at the code. Those that need a prediction pass only what they could judge: what they
//! could not is a finding too.

mod budget;
mod focus;
mod ivdep;
mod loop_names;
mod memories;
mod options;
mod speed;

pub use options::{CheckOptions, Fit};

use crate::error::error;
use crate::escape::printable;
use crate::predict::analysis::Analysis;
use crate::predict::design::{Kernel, Report};
use crate::translate::check::costs::{UNKNOWN, UNSIZED};
use crate::translate::check::finding::{Finding, Findings};
use crate::translate::check::rule::Rule;
use crate::translate::check::speed::UNTIMED;
use crate::translate::module::Function;
use crate::translate::source::place::{Description, Place, TargetKind};
use crate::translate::source::{Location, Module, demangle};
use crate::translate::words::Id;
use bstr::ByteSlice;
use budget::Account;
use focus::Focus;
use rustc_hash::FxHashSet;
use spirv::Op;

/// A checked module that is yet to be [linked](Self::link) with others. Made by [`Module::check_part`].
#[derive(Debug, Clone)]
pub struct CheckedPart {
    findings: Findings,
    options: CheckOptions,
    account: Account,
    has_kernels: bool,
    /// The symbols of the functions whose code it has.
    defined: Vec<Box<[u8]>>,
    /// The functions that it only calls, each with the finding for when no part has its code.
    imported: Vec<(Box<[u8]>, Finding)>,
    /// The lines that call those.
    import_sites: FxHashSet<Location>,
}

/// A module, what is predicted of it, and what is asked of that.
struct Case<'a> {
    analysis: &'a Analysis<'a>,
    report: &'a Report,
    options: &'a CheckOptions,
    /// The positions of the report's kernels in the call graph's list.
    selected: &'a [usize],
}

impl Module<'_> {
    /// Like [`check`](Self::check), and finds an `ivdep` that is provably false. It also runs the rules that need a
    /// prediction, if `options` ask for them.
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
        let promisers = ivdep::functions_with_one(self);
        if promisers.is_empty() && !options.needs_prediction() && !options.is_narrowed() {
            return CheckedPart::new(self.check(), options);
        }
        Analysis::at_clock(self, options.predicted_family(), options.clock_mhz, |analysis| {
            let mut part = CheckedPart::new(Findings::of(self, Vec::new()), options);
            match Focus::of(analysis, options) {
                Ok(focus) => part.examine(analysis, &focus, &promisers, options),
                Err(miss) => {
                    part.findings.unmatched = Some(error!(NoMatch, "{}: {miss}", printable(self.source())))
                }
            }
            part
        })
    }
}

impl CheckedPart {
    fn new(findings: Findings, options: &CheckOptions) -> Self {
        let (account, defined, imported, import_sites) = Default::default();
        Self {
            findings,
            options: options.clone(),
            account,
            has_kernels: false,
            defined,
            imported,
            import_sites,
        }
    }

    /// `promisers` are the functions with an `ivdep`.
    fn examine(&mut self, analysis: &Analysis, focus: &Focus, promisers: &[usize], options: &CheckOptions) {
        let mut findings = analysis.findings().to_vec();
        findings.extend(ivdep::findings(analysis, focus, promisers));
        findings.retain(|finding| focus.covers(finding));
        if options.needs_prediction() {
            let report = analysis.report(&options.for_report());
            let predicted =
                self.judge(&Case { analysis, report: &report, options, selected: &focus.kernels });
            // A limit is for whole kernels, so a doubt anywhere in them counts.
            let is_doubt = |it: &Finding| [UNKNOWN.code, UNSIZED.code, UNTIMED.code].contains(&it.code());
            let counts = |it: &Finding| focus.covers(it) || (options.has_limit() && is_doubt(it));
            findings.extend(predicted.into_iter().filter(counts));
            self.list_functions(analysis.module, focus);
        }
        self.findings.findings = findings;
    }

    fn judge(&mut self, case: &Case) -> Vec<Finding> {
        let built = memories::built(case);
        let mut findings = memories::findings(case, &built);
        findings.extend(budget::gaps(case, &built, &findings));
        findings.extend(speed::findings(case));
        (self.account, self.has_kernels) = (Account::of(case, &built), !case.report.kernels().is_empty());
        findings
    }

    /// The findings of a module that is a whole design.
    pub fn alone(mut self) -> Findings {
        judge_design(std::slice::from_mut(&mut self));
        self.into_findings()
    }

    /// The findings of each part, given that all of them make one design.
    pub fn link(mut parts: Vec<Self>) -> Vec<Findings> {
        judge_design(&mut parts);
        let defined: FxHashSet<_> =
            parts.iter_mut().flat_map(|part| std::mem::take(&mut part.defined)).collect();
        for part in &mut parts {
            // What such a call costs is in the total of another part, or else its function gets a finding.
            let is_at_import = |it: &Finding| it.location().is_some_and(|at| part.import_sites.contains(at));
            let is_linked =
                |it: &Finding| it.code() == UNSIZED.code && it.is_about_whole_module() && is_at_import(it);
            part.findings.findings.retain(|finding| !is_linked(finding));
            let missing = part.imported.drain(..).filter(|(symbol, _)| !defined.contains(symbol));
            part.findings.findings.extend(missing.map(|(_, finding)| finding));
        }
        parts.into_iter().map(Self::into_findings).collect()
    }

    fn into_findings(mut self) -> Findings {
        self.findings.findings.sort_by_key(|finding| finding.target);
        self.findings
    }

    fn list_functions(&mut self, module: &Module, focus: &Focus) {
        let has_code = |function: &Function| module.body(function).any(|it| it.is(Op::Label));
        let doubt = match self.options.kernel {
            Some(_) => "its code is in no kernel that is chosen, so its memories are not judged",
            None => "its code is in none of the objects, so its memories are not judged",
        };
        for function in module.functions().iter().filter(|it| focus.reaches(it.position as usize)) {
            let Some(symbol) = module.symbol(function.id) else { continue };
            if has_code(function) {
                self.defined.push(symbol.into());
            } else if is_users_function(symbol) {
                let place = Place::Function(function.id);
                let finding =
                    Finding::new(&UNKNOWN, function.id.into(), place, module.describe(place, function.id));
                self.imported.push((symbol.into(), finding.saying(doubt)));
            }
        }
        let imports: FxHashSet<_> = self.imported.iter().map(|(_, finding)| finding.target.id).collect();
        let calls =
            module.each(&module.index.calls).filter(|it| it.id(2).is_some_and(|id| imports.contains(&id)));
        self.import_sites = calls.filter_map(|call| module.users_line(call.at)).collect();
    }
}

/// What holds of the parts only together.
fn judge_design(parts: &mut [CheckedPart]) {
    let Some(options) = parts.first().map(|part| part.options.clone()) else { return };
    let accounts: Vec<_> = parts.iter().map(|part| &part.account).collect();
    for (position, finding) in budget::overruns(&options, &accounts) {
        parts[position].findings.findings.push(finding);
    }
    let is_chosen = |part: &CheckedPart| part.findings.unmatched.is_none();
    if options.max_cycles.is_some() && parts.iter().all(|part| is_chosen(part) && !part.has_kernels) {
        let message = "there is no kernel, and so no launch whose cycles could be judged".to_owned();
        parts[0].findings.findings.push(Finding::about_whole_module(&UNTIMED, message));
    }
}

/// The compiler's own libraries give the built-ins and the C functions.
fn is_users_function(symbol: &[u8]) -> bool {
    let is_built_in = |name: String| ["__", "sycl::", "std::"].iter().any(|start| name.starts_with(start));
    symbol.starts_with(b"_Z")
        && !symbol.contains_str("__spirv_")
        && !is_built_in(demangle::qualified_name(symbol))
}

impl Case<'_> {
    /// Each kernel with the id of its function.
    fn kernels(&self) -> impl Iterator<Item = (Id, &Kernel)> {
        let (functions, entries) = (self.analysis.module.functions(), &self.analysis.calls.kernels);
        self.selected.iter().map(|&kernel| functions[entries[kernel].function].id).zip(self.report.kernels())
    }

    /// The code that no kernel calls, unless no link can give it a caller any more.
    fn unreached(&self) -> Option<&Kernel> {
        let is_dead = self.options.is_linked && !self.report.kernels().is_empty();
        if is_dead { None } else { self.report.unreached.as_ref() }
    }
}

/// A finding that has yet to say what is wrong, and where.
fn about_kernel(rule: &'static Rule, id: Id, kernel: &Kernel) -> Finding {
    let name = Some(kernel.name().into());
    let description = Description { kind: TargetKind::Kernel, name, function: None, location: None };
    Finding::new(rule, id.into(), Place::Function(id), description)
}
