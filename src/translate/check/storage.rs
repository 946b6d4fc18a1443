//! Rules about how a module stores its decorations, and what it must declare for them.

use super::rule::{Check, Fault, Rule, Severity};
use crate::escape::{as_plain, quoted};
use crate::translate::annotation::Annotated;
use crate::translate::annotation::table::{Family, Key};
use crate::translate::patch::extensions;
use crate::translate::words::split_string;

pub const CAPABILITY: Rule = Rule {
    code: "missing-capability",
    severity: Severity::Error,
    summary: "The module uses a decoration without declaring its capability.",
    reason: "The module is invalid, and any consumer may refuse it.",
    hint: "`convert --to native` declares what the decorations need",
    check: Check::WholeModule,
};

pub const EXTENSION: Rule = Rule {
    code: "missing-extension",
    summary: "The module uses a decoration without declaring its extension.",
    ..CAPABILITY
};

pub const SURPLUS: Rule = Rule {
    code: "surplus-operands",
    severity: Severity::Warning,
    summary: "A decoration has words after its last operand.",
    reason: "Readers take the first operand or refuse the module, so what the words say is lost.",
    hint: "give each text a decoration of its own; `strip` and then `apply` the listing to drop the words",
    check: Check::EachTarget(|subject, report| {
        if !subject.is_stored {
            return;
        }
        let annotated = subject.annotated;
        for (index, decoration) in annotated.decorations.iter().enumerate() {
            let surplus = annotated.surplus(index);
            if surplus.is_empty() {
                continue;
            }
            let shown = match Key::numbered(decoration.number).and_then(|key| key.row().decoration) {
                Some(decoration) => format!("the decoration {decoration:?}"),
                None => format!("the text {}", quoted(split_string(annotated.operands(index)).0)),
            };
            let count =
                if surplus.len() == 1 { "a word".to_owned() } else { format!("{} words", surplus.len()) };
            let as_text = match split_string(surplus) {
                (text, []) if as_plain(text).is_some_and(|text| !text.is_empty()) => {
                    format!(": {}", quoted(text))
                }
                _ => String::new(),
            };
            report(format!("{shown} is followed by {count} that no listing shows{as_text}"));
        }
    }),
};

/// At most one fault for each declaration, on the first target that needs it.
pub fn undeclared(targets: &[Annotated], family: Family) -> Vec<Fault> {
    let Some(module) = targets.first().map(|annotated| annotated.module) else { return Vec::new() };
    let lacking = |condition| {
        Some(extensions::lacking(module, family.needs(), condition))
            .filter(|it| it.capability || it.extension)
    };
    // What is declared for all code is declared for conditional code too.
    if lacking(None).is_none() {
        return Vec::new();
    }
    let mut users =
        targets.iter().filter(|annotated| annotated.natives().any(|(_, key)| key.family() == family));
    let first = users.find_map(|user| Some((user.target, lacking(module.condition_of(user.target.id))?)));
    let Some((target, lacks)) = first else { return Vec::new() };
    let (capability, _) = family.needs();
    let needs = [
        (lacks.capability, &CAPABILITY, format!("the capability {capability:?} ({})", capability as u32)),
        (
            lacks.extension,
            &EXTENSION,
            format!("the extension {}", extensions::spelling(module, family.needs())),
        ),
    ];
    let fault = |(is_lacking, rule, what): (bool, _, _)| {
        is_lacking.then(|| Fault {
            rule,
            target,
            message: format!("its decorations need {what}"),
            amount: None,
        })
    };
    needs.into_iter().filter_map(fault).collect()
}
