use super::editing::{FormName, Reviewed};
use super::input::Input;
use super::operands::FilesAndTexts;
use super::status::Status;
use anyhow::{Context, Result, ensure};
use clap::ArgGroup;
use clap::builder::PossibleValuesParser;
use spirv_annotate::{EditOptions, Rule};
use std::path::PathBuf;

/// Change attributes and loop controls by name or line, as a recompile would
///
/// Attributes merge into what a target has, and free text is added once. Globs take `*`, `?`,
/// `[abc]` and `[^abc]`; scopes, template arguments and parameters can be left out of a name. Attributes are
/// spelled as `lower` and `controls` print them, or as in C++: `{pump:2}` or `[[intel::doublepump]]`.
/// Free text that looks like one is written `annotate("numbanks=8")`. An edit is whole, or refused.
#[derive(clap::Args)]
#[command(group = ArgGroup::new("selector"), group = ArgGroup::new("selection").required(true).multiple(true)
    .args(["variable", "function", "source_line", "rules", "kernel"]), after_help = "\
Examples:
  spirv-annotate set fir.spv --variable window '{numbanks:16}' -o tuned.spv
  spirv-annotate set blur.o --variable Window::rows --kernel Blur --remove pump --in-place
  spirv-annotate set fir.spv --function transpose '@critical_path()' --dry-run
  spirv-annotate set fir.spv --loop k --in fir '{unroll:8}' -o tuned.spv
  spirv-annotate set fir.spv --kernel Fir '{scheduler_target_fmax_mhz:480}' -o tuned.spv
  spirv-annotate set fir.spv --rules fir.toml -o tuned.spv
  spirv-annotate set fixtures/ extra.spv --rules fir.toml --in-place")]
pub struct Args {
    #[command(flatten)]
    operands: FilesAndTexts,

    /// Select variables and struct members by name (several with commas), or any target by id (%42)
    #[arg(long, value_name = "GLOB", group = "selector")]
    variable: Option<String>,

    /// Select functions by demangled or mangled name
    #[arg(long, value_name = "GLOB", group = "selector")]
    function: Option<String>,

    /// Select a loop by its counter (k), its line (fir.cpp:23) or its id (%42)
    #[arg(long = "loop", value_name = "LOOP", group = "selector")]
    source_line: Option<String>,

    /// Run the edits in a TOML file
    #[arg(long, value_name = "RULES.toml", group = "selector")]
    rules: Option<PathBuf>,

    /// Only the variables or loops in these functions
    #[arg(long = "in", value_name = "GLOB", conflicts_with_all = ["function", "rules"])]
    inside: Option<String>,

    /// Only what these kernels reach; alone, select the kernels themselves
    #[arg(long, value_name = "GLOB", conflicts_with = "rules")]
    kernel: Option<String>,

    /// Take away a key or a text
    #[arg(long, value_name = "KEY", conflicts_with = "rules")]
    remove: Vec<String>,

    /// Warn, rather than fail, about a selection that matches nothing
    #[arg(long)]
    allow_unmatched: bool,

    #[command(flatten)]
    choices: Choices,

    #[command(flatten)]
    destination: Reviewed,
}

/// What `set` and `apply` both let the user choose.
#[derive(clap::Args)]
pub struct Choices {
    /// The form for a module that holds no attribute [default: a listing's; strings for an object or
    /// the emulator; else native]
    #[arg(long)]
    form: Option<FormName>,

    /// Let the edit break this rule, as a negative test must
    #[arg(long, value_name = "CODE", value_delimiter = ',', ignore_case = true, hide_possible_values = true)]
    #[arg(value_parser = PossibleValuesParser::new(EditOptions::codes()))]
    allow: Vec<String>,
}

impl Choices {
    pub fn options(&self) -> EditOptions {
        let mut options = EditOptions::from(self.form.map(Into::into));
        options.allow.clone_from(&self.allow);
        options
    }
}

impl Args {
    pub fn run(self) -> Result<Status> {
        let rules = || {
            let allow = |rule: Rule| if self.allow_unmatched { rule.optional() } else { rule };
            Ok(self.rules()?.into_iter().flat_map(Rule::per_name).map(allow).collect())
        };
        self.destination.run_rules(&self.operands.files, self.rules.as_deref(), rules, |binary, rules| {
            Ok(binary.set_matching(rules, self.choices.options())?)
        })
    }

    fn rules(&self) -> Result<Vec<Rule>> {
        if let Some(path) = &self.rules {
            let file = Input::open(path)?;
            return Rule::from_toml(file.bytes()).context(file.name);
        }
        ensure!(
            !self.operands.texts.is_empty() || !self.remove.is_empty(),
            "nothing to do; give a TEXT such as '{{numbanks:4}}', or `--remove KEY`"
        );
        let named = (self.variable.as_deref().map(Rule::variable))
            .or(self.function.as_deref().map(Rule::function))
            .or(self.source_line.as_deref().map(Rule::loop_at));
        let rule = match named {
            Some(rule) => self.kernel.iter().fold(rule, |rule, glob| rule.kernel(glob)),
            None => Rule::kernel_named(self.kernel.as_deref().unwrap_or_default()),
        };
        let rule = self.inside.iter().fold(rule, |rule, glob| rule.inside(glob));
        let rule = self.remove.iter().fold(rule, |rule, key| rule.without(key));
        Ok(vec![self.operands.texts.iter().fold(rule, |rule, text| rule.with(text))])
    }
}
