//! One edit: what to select, and what to add and remove.

use super::draft::Added;
use super::typed_controls;
use crate::error::{Error, Result, error};
use crate::escape::{printable, quoted};
use crate::translate::annotation::table::{Family, Key, USER_SEMANTIC};
use crate::translate::check::nearest_key;
use crate::translate::controls::table::Holder;
use crate::translate::cpp::spelling;
use crate::translate::select::loop_name::LoopName;
use crate::translate::select::pattern::Pattern;
use crate::translate::select::selector::Scope;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Selects {
    Variables,
    Functions,
    Loops,
    Kernels,
}

/// One edit for [`Binary::set`](crate::Binary::set). `docs/edits.md` says how names match.
///
/// ```
/// use spirv_annotate::Rule;
///
/// let rule = Rule::variable("Window::rows").kernel("Blur").with("{numbanks:8}").without("pump");
/// ```
#[derive(Debug, Clone)]
#[must_use]
pub struct Rule {
    pub(crate) selects: Selects,
    pub(crate) name: Pattern,
    pub(crate) inside: Option<Pattern>,
    pub(crate) kernel: Option<Pattern>,
    pub(crate) add: Vec<String>,
    pub(crate) remove: Vec<String>,
    pub(crate) optional: bool,
    /// Where it starts in its file.
    pub(crate) line: Option<usize>,
    /// Among the rules that the caller gave, once they run.
    pub(crate) position: usize,
}

impl Rule {
    fn new(selects: Selects, name: &str) -> Self {
        let (add, remove) = Default::default();
        Self {
            selects,
            name: Pattern::new(name),
            inside: None,
            kernel: None,
            add,
            remove,
            optional: false,
            line: None,
            position: 0,
        }
    }

    /// Selects variables and struct members by a glob over their names, or any target by its id (`%42`).
    pub fn variable(glob: &str) -> Self {
        Self::new(Selects::Variables, glob)
    }

    /// Selects functions by a glob over their demangled or mangled names, or by id.
    pub fn function(glob: &str) -> Self {
        Self::new(Selects::Functions, glob)
    }

    /// Selects a loop by its counter (`k`), by its source line (`fir.cpp:23`) or by its id (`%42`).
    /// Only the counter, with [`inside`](Self::inside), outlives an edit of the source. The rule's
    /// texts are controls, as `docs/controls.md` lists them.
    ///
    /// ```
    /// use spirv_annotate::Rule;
    ///
    /// let rule = Rule::loop_at("k").inside("fir").with("{unroll:4}").without("initiation_interval");
    /// ```
    pub fn loop_at(name: &str) -> Self {
        Self::new(Selects::Loops, name)
    }

    /// Selects kernels by a glob over their names. The rule's texts are kernel attributes.
    /// To edit what is inside a kernel, narrow another rule with [`kernel`](Self::kernel).
    pub fn kernel_named(glob: &str) -> Self {
        Self::new(Selects::Kernels, glob)
    }

    /// Keeps only the variables or loops in functions that match.
    pub fn inside(self, function_glob: &str) -> Self {
        Self { inside: Some(Pattern::new(function_glob)), ..self }
    }

    /// Keeps only what the kernels that match reach. To edit a kernel itself, start with
    /// [`kernel_named`](Self::kernel_named).
    pub fn kernel(self, glob: &str) -> Self {
        Self { kernel: Some(Pattern::new(glob)), ..self }
    }

    /// Merges attributes into what each target has, or adds a free text once. Attributes can be
    /// spelled as `lower` prints them, or as in C++. Free text that looks like one is written
    /// `annotate("…")`.
    pub fn with(mut self, text: &str) -> Self {
        self.add.push(text.to_owned());
        self
    }

    /// Takes a key or a text away, before anything is added.
    pub fn without(mut self, key_or_text: &str) -> Self {
        self.remove.push(key_or_text.to_owned());
        self
    }

    /// Makes it a warning, not an error, if the rule matches nothing.
    pub fn optional(self) -> Self {
        Self { optional: true, ..self }
    }

    /// Whether it may match nothing.
    pub fn is_optional(&self) -> bool {
        self.optional
    }

    /// One rule for each name in a list of variables such as `left, right`, and else the rule itself.
    /// Where several files share the rules, this lets each name match in a different one.
    pub fn per_name(self) -> Vec<Self> {
        match self.name.listed() {
            Some(names) if self.selects == Selects::Variables => {
                let unnamed = Self { name: Pattern::new(""), ..self };
                names.into_iter().map(|name| Self { name, ..unnamed.clone() }).collect()
            }
            _ => vec![self],
        }
    }

    /// Says which rule of a file an error comes from.
    pub(super) fn blame(&self, error: Error) -> Error {
        self.line.into_iter().fold(error, |error, line| error.at(format_args!("the rule at line {line}")))
    }

    pub(super) fn scope(&self) -> Scope<'_> {
        Scope { inside: self.inside.as_ref(), kernel: self.kernel.as_ref() }
    }

    pub(super) fn sets_memory(&self) -> bool {
        self.add.iter().any(|typed| Added::new(typed).is_memory())
    }

    pub(super) fn removes_memory(&self) -> bool {
        self.remove.iter().any(|typed| {
            let name = typed.trim().trim_start_matches('{').split([':', '}']).next().unwrap_or_default();
            let is_key = |key: Key| key.name().eq_ignore_ascii_case(name.trim());
            nearest_key(name.trim().as_bytes())
                .is_some_and(|key| is_key(key) && key.family() == Family::Memory)
        })
    }

    /// The same rule, with what is spelled as in C++ turned into attribute strings.
    pub(crate) fn resolved(&self) -> Result<Self> {
        self.validate()?;
        if let Some(holder) = self.holder() {
            typed_controls::read(&self.add, holder)?;
            typed_controls::read(&self.remove, holder)?;
            return Ok(self.clone());
        }
        let mut rule = Self { add: Vec::new(), remove: Vec::new(), ..self.clone() };
        // The memory attributes of one rule must all hold, so they become one string and are judged as one.
        let mut attributes: Option<usize> = None;
        for typed in &self.add {
            let text = spelling::attribute_string(typed).unwrap_or_else(|| Ok(typed.clone()))?;
            let is_attribute = self.selects == Selects::Variables && Added::new(&text).is_memory();
            match attributes {
                Some(first) if is_attribute => rule.add[first] += &text,
                _ => {
                    attributes = attributes.or(is_attribute.then_some(rule.add.len()));
                    rule.add.push(text);
                }
            }
        }
        for typed in &self.remove {
            match spelling::attribute_string(typed).transpose()? {
                // `fpga_memory` alone stands for any kind. A free text may have the same spelling.
                Some(groups) => rule.remove.extend([
                    groups.replace("{memory:DEFAULT}", "{memory}"),
                    format!("{{{USER_SEMANTIC}:{}}}", quoted(typed.as_bytes())),
                ]),
                None => rule.remove.push(typed.clone()),
            }
        }
        Ok(rule)
    }

    fn holder(&self) -> Option<Holder> {
        match self.selects {
            Selects::Loops => Some(Holder::Loop),
            Selects::Kernels => Some(Holder::Kernel),
            Selects::Variables | Selects::Functions => None,
        }
    }

    fn validate(&self) -> Result<()> {
        let name = printable(&self.name.typed);
        if [Some(&self.name), self.inside.as_ref(), self.kernel.as_ref()]
            .iter()
            .flatten()
            .any(|glob| glob.typed.is_empty())
        {
            Err(error!(Syntax, "a name to select by is empty; `*` matches every name"))
        } else if self.add.is_empty() && self.remove.is_empty() {
            Err(error!(Syntax, "the rule for `{name}` has nothing to add or remove"))
        } else if self.selects == Selects::Functions && self.inside.is_some() {
            Err(error!(Syntax, "the rule for `{name}` selects functions, and `in` narrows only variables"))
        } else if self.selects == Selects::Kernels && (self.inside.is_some() || self.kernel.is_some()) {
            Err(error!(
                Syntax,
                "the rule for `{name}` selects kernels, which nothing narrows; name a variable or a loop"
            ))
        } else if self.selects == Selects::Loops && LoopName::parse(&self.name).is_none() {
            Err(error!(
                Syntax,
                "`{name}` names no loop; write its counter, as in `k` or `i#2/3`, or SOURCE:LINE, as in `fir.cpp:23`"
            ))
        } else {
            Ok(())
        }
    }
}
