//! Rules about what a module must declare for its decorations.

use super::{Fault, Rule, Severity};
use crate::annotation::table::Family;
use crate::annotation::{Annotated, requirements};

pub const CAPABILITY: Rule = Rule {
    code: "missing-capability",
    severity: Severity::Error,
    summary: "The module uses a decoration without declaring its capability.",
    hint: "`strip` the module and `apply` its listing, which declares what the decorations need",
    check: |_, _| {},
};

pub const EXTENSION: Rule = Rule {
    code: "missing-extension",
    summary: "The module uses a decoration without declaring its extension.",
    ..CAPABILITY
};

/// At most one fault for each declaration, on the first target that needs it.
pub fn undeclared(targets: &[Annotated], family: Family) -> Vec<Fault> {
    let Some(module) = targets.first().map(|annotated| annotated.module) else { return Vec::new() };
    let (capability, _) = family.needs();
    let mut lacking = Vec::new();
    if !module.has_capability(capability) {
        lacking.push((&CAPABILITY, format!("the capability {capability:?} ({})", capability as u32)));
    }
    if requirements::lacks_extension(module, Some(family)) {
        lacking.push((&EXTENSION, format!("the extension {}", requirements::extension_name(module, family))));
    }
    let mut users =
        targets.iter().filter(|annotated| annotated.natives().any(|(_, key)| key.family() == family));
    let Some(first) = lacking.first().and_then(|_| users.next()) else { return Vec::new() };
    let fault =
        |(rule, what)| Fault { rule, target: first.target, message: format!("its decorations need {what}") };
    lacking.into_iter().map(fault).collect()
}
