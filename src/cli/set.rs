use super::editing::{FormName, Reviewed};
use super::input::Input;
use super::status::Status;
use anyhow::{Context, Result, ensure};
use clap::ArgGroup;
use spirv_annotate::Rule;
use std::path::PathBuf;

/// Change attributes and loop controls by name or line, as a recompile would
///
/// Attributes merge into what a target has, and free text is added once. Globs take `*`, `?` and
/// `[abc]`; scopes, template arguments and parameters can be left out of a name. Attributes are
/// spelled as `lower` and `controls` print them, or as in C++: `{pump:2}` or `[[intel::doublepump]]`.
#[derive(clap::Args)]
#[command(group = ArgGroup::new("selector"), group = ArgGroup::new("selection").required(true).multiple(true)
    .args(["variable", "function", "source_line", "rules", "kernel"]), after_help = "\
Examples:
  spirv-annotate set fir.spv --variable window '{numbanks:16}' -o tuned.spv
  spirv-annotate set blur.o --variable Window::rows --kernel Blur --remove pump --in-place
  spirv-annotate set fir.spv --function transpose '@critical_path()' --dry-run
  spirv-annotate set fir.spv --loop fir.cpp:23 '{unroll:8}' -o tuned.spv
  spirv-annotate set fir.spv --kernel Fir '{scheduler_target_fmax_mhz:480}' -o tuned.spv
  spirv-annotate set fir.spv --rules fir.toml -o tuned.spv")]
pub struct Args {
    /// The file to edit
    file: PathBuf,

    /// Attributes such as '{numbanks:4}{pump:2}', controls such as '{unroll:4}', or free text
    #[arg(conflicts_with = "rules")]
    text: Vec<String>,

    /// Select variables and struct members by name, or any target by id (%42)
    #[arg(long, value_name = "GLOB", group = "selector")]
    variable: Option<String>,

    /// Select functions by demangled or mangled name
    #[arg(long, value_name = "GLOB", group = "selector")]
    function: Option<String>,

    /// Select the loops that start at this line, or one by id (%42)
    #[arg(long = "loop", value_name = "SOURCE:LINE", group = "selector")]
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

    /// The form for a module that holds no attribute [default: native]
    #[arg(long)]
    form: Option<FormName>,

    #[command(flatten)]
    destination: Reviewed,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        self.destination.run(&self.file, self.rules.as_deref(), |binary| {
            let mut rules = self.rules()?;
            if self.allow_unmatched {
                rules = rules.into_iter().map(Rule::optional).collect();
            }
            binary
                .set(&rules, self.form.map(Into::into))
                .with_context(|| format!("cannot edit {}", self.file.display()))
        })
    }

    fn rules(&self) -> Result<Vec<Rule>> {
        if let Some(path) = &self.rules {
            let file = Input::open(path)?;
            return Rule::from_toml(file.bytes()).context(file.name);
        }
        ensure!(
            !self.text.is_empty() || !self.remove.is_empty(),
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
        Ok(vec![self.text.iter().fold(rule, |rule, text| rule.with(text))])
    }
}
