//! What a caller can choose about an edit.

use super::judge;
use crate::translate::annotation::Form;
use crate::translate::check::RULES;

/// The choices of [`Binary::set`](crate::Binary::set) and [`Binary::apply`](crate::Binary::apply).
/// Both also take a bare `Option<Form>`.
///
/// ```
/// use spirv_annotate::{Binary, EditOptions, Rule};
///
/// let bytes = std::fs::read("fixtures/compiled/fir.hw.spv")?;
/// let (binary, rules) = (Binary::parse("fir", &bytes)?, [Rule::variable("window").with("{numbanks:3}")]);
/// assert!(binary.set(&rules, None).is_err());
///
/// let mut options = EditOptions::default();
/// options.allow.push("not-power-of-two".to_owned());
/// assert_eq!(binary.set(&rules, options)?.changes().len(), 1);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct EditOptions {
    /// The form for a module that holds no attribute. Without it, objects and modules for the
    /// emulator take strings, and all others the native form.
    pub form: Option<Form>,
    /// The [codes](Self::codes) of the rules that the edit may break. Each is then a warning.
    pub allow: Vec<String>,
    /// Whether a bare module goes into a program whose host code is compiled already, as in a link.
    /// Its kernels must then take the work-groups that they took before.
    pub has_host: bool,
}

impl EditOptions {
    /// What [`allow`](Self::allow) can name: the rules of `check`, and those that only an edit can break.
    pub fn codes() -> impl Iterator<Item = &'static str> {
        RULES.iter().map(|rule| rule.code).chain(judge::CODES)
    }
}

impl From<Option<Form>> for EditOptions {
    fn from(form: Option<Form>) -> Self {
        Self { form, ..Self::default() }
    }
}
