//! Snapshots: a module's annotations and controls as text that only a change to one of them changes.
//!
//! `diff` has both builds at hand, and can pair their targets by what they have in common. A snapshot
//! must name each target by itself, with nothing that unrelated code would change: no id, no line and
//! no number of a lambda. Where that leaves namesakes, they are numbered among all that have the name,
//! annotated or not, so that an annotation which moves from one to the next still shows.
//!
//! The text is stored data: `tests/format-1/snapshots` holds it to that. Any change needs a new [`FORMAT`].

mod annotations;
mod controls;
mod members;
mod scopes;
mod sections;
mod stored;
mod variables;

use crate::error::Result;
use crate::translate::binary::Binary;
use crate::translate::source::Module;
use scopes::Scopes;
use sections::Sections;
use std::fmt;

const FORMAT: u32 = 1;

/// The first words of a snapshot, before its version.
const SIGNATURE: &str = "spirv-annotate snapshot";

/// Annotations and controls by meaning, as short text. Ids, source lines, the form, the build's folder
/// and unrelated code do not change it. It prints as that text, so `insta::assert_snapshot!` takes it.
///
/// Two are equal if only their line ends, blank lines and the blanks around lines differ.
#[derive(Clone)]
pub struct Snapshot {
    text: String,
}

impl Module<'_> {
    /// The snapshot of this module.
    ///
    /// ```
    /// let bytes = std::fs::read("fixtures/compiled/average.hw.spv")?;
    /// let snapshot = spirv_annotate::Module::parse("average.hw.spv", &bytes)?.snapshot();
    /// assert!(snapshot.as_str().contains("  variable ring = {memory:MLAB}{sizeinfo:4,16}{numbanks:4}\n"));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn snapshot(&self) -> Snapshot {
        Snapshot::of(std::slice::from_ref(self))
    }
}

impl Binary<'_> {
    /// The snapshot of all its modules. That of a single module is the same in any kind of file but an
    /// archive, which names its members.
    ///
    /// # Errors
    ///
    /// If a module cannot be read.
    pub fn snapshot(&self) -> Result<Snapshot> {
        Ok(Snapshot::of(&self.modules().collect::<Result<Vec<_>>>()?))
    }
}

/// The archive member that holds a module, or nothing. The number of an image is no part of it.
fn member_name(module: &Module) -> String {
    let within_file = &module.source()[module.file().len()..];
    within_file.strip_prefix('(').and_then(|rest| rest.rsplit_once(')')).unwrap_or_default().0.to_owned()
}

fn sections_of(module: &Module) -> Sections {
    let mut sections = Sections::default();
    let mut annotated = annotations::Sorted::of(module);
    let controlled = controls::Controlled::of(module);
    let wanted = annotated.functions().chain(controlled.functions());
    for scope in Scopes::of(module, &controlled.kernels).around(wanted) {
        let lines = sections.under(scope.heading.clone());
        annotated.add_lines_in(&scope, lines);
        controlled.add_lines_in(&scope, lines);
    }
    annotated.add_other_lines(&mut sections);
    sections
}

impl Snapshot {
    /// The snapshot of the modules of one file.
    pub fn of(modules: &[Module]) -> Self {
        let mut modules: Vec<_> = modules.iter().map(|it| (member_name(it), sections_of(it))).collect();
        modules.retain(|(_, sections)| !sections.is_empty());
        // A link may order its images anew.
        modules.sort_by(|(a, first), (b, second)| {
            a.cmp(b).then_with(|| first.headings().cmp(second.headings()))
        });
        let mut text = format!("{SIGNATURE} {FORMAT}\n");
        let is_alone = modules.len() == 1;
        for (member, sections) in modules {
            if !member.is_empty() {
                text.extend(["\nmodule ", &member, "\n"]);
            } else if !is_alone {
                text.push_str("\nmodule\n");
            }
            sections.push_to(&mut text);
        }
        Self { text }
    }

    /// Its text.
    pub fn as_str(&self) -> &str {
        &self.text
    }
}

impl fmt::Display for Snapshot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

/// As its text, so that a failed `assert_eq!` can be read.
impl fmt::Debug for Snapshot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}
