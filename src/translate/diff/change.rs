//! What `diff` returns.

use super::meaning::KeyChange;
use crate::translate::module::decorations::Target;
use crate::translate::source::Location;
use crate::translate::source::place::{Description, TargetKind};
use smol_str::SmolStr;

/// The annotations and controls that differ between two builds, or that an edit changes.
#[derive(Debug, Clone, Default)]
pub struct Diff {
    pub(crate) changes: Vec<Change>,
    /// Whether it is of several files, so that output must say which.
    pub(crate) is_joined: bool,
}

impl Diff {
    /// Whether the two mean the same.
    pub fn is_empty(&self) -> bool {
        self.changes.is_empty()
    }

    /// How many targets were added, removed or changed. A struct member counts once.
    pub fn len(&self) -> usize {
        self.changes.len()
    }

    /// The changes.
    ///
    /// ```
    /// use spirv_annotate::{Binary, ChangeKind, Rule};
    ///
    /// let bytes = std::fs::read("fixtures/compiled/average.hw.spv")?;
    /// let rule = Rule::variable("ring").with("{numbanks:8}");
    /// let edit = Binary::parse("average.hw.spv", &bytes)?.set(&[rule], None)?;
    /// let change = edit.changes().iter().next().unwrap();
    /// assert_eq!((change.kind(), change.name()), (ChangeKind::Changed, Some("ring")));
    /// let banks = &change.keys()[0];
    /// assert_eq!(banks.key(), Some("numbanks"));
    /// assert_eq!((banks.old_value(), banks.new_value()), (Some(&b"4"[..]), Some(&b"8"[..])));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn iter(&self) -> std::slice::Iter<'_, Change> {
        self.changes.iter()
    }
}

impl<'a> IntoIterator for &'a Diff {
    type Item = &'a Change;
    type IntoIter = std::slice::Iter<'a, Change>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

/// Joins the changes of several files. When written, each then names its module.
impl FromIterator<Diff> for Diff {
    fn from_iter<T: IntoIterator<Item = Diff>>(diffs: T) -> Self {
        Self { changes: diffs.into_iter().flat_map(|diff| diff.changes).collect(), is_joined: true }
    }
}

/// What differs about one target.
#[derive(Debug, Clone)]
pub struct Change {
    pub(crate) aspect: Aspect,
    /// `None` on the side where the target has no annotation.
    pub(crate) old: Option<Target>,
    pub(crate) new: Option<Target>,
    /// What a loop, kernel or memory was paired with in the old build, even if that had nothing to compare.
    pub(crate) counterpart: Option<Target>,
    pub(crate) source: SmolStr,
    pub(crate) kernel: Option<String>,
    pub(crate) description: Description,
    pub(crate) keys: Vec<KeyChange>,
    /// How many accesses to one member changed alike.
    pub(crate) occurrences: usize,
    /// Whether the targets were paired by name, so that it is about every access and every image.
    pub(crate) stands_for_namesakes: bool,
}

/// What a [`Change`] compares.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Aspect {
    /// Attributes and texts.
    Annotations,
    /// The controls of a loop or a kernel.
    Controls,
    /// A memory's `shape`, and the `kind` and `verdict` that are predicted for it.
    Memory,
}

/// Which sides of a [`Change`] have anything to compare.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ChangeKind {
    /// Only the new one.
    Added,
    /// Only the old one.
    Removed,
    /// Both.
    Changed,
}

impl Change {
    pub(super) fn title(&self) -> String {
        self.new.or(self.old).map(|target| self.description.title(target)).unwrap_or_default()
    }

    /// What was compared.
    pub fn aspect(&self) -> Aspect {
        self.aspect
    }

    /// For a memory, the kernel that has it.
    pub fn kernel(&self) -> Option<&str> {
        self.kernel.as_deref()
    }

    /// Whether the target gained its first annotation, lost its last, or neither.
    pub fn kind(&self) -> ChangeKind {
        match (self.old, self.new) {
            (None, _) => ChangeKind::Added,
            (_, None) => ChangeKind::Removed,
            _ => ChangeKind::Changed,
        }
    }

    /// The name of its module: the new one, unless only the old one has the target.
    pub fn source(&self) -> &str {
        &self.source
    }

    /// What the target is in the source.
    pub fn target_kind(&self) -> TargetKind {
        self.description.kind
    }

    /// Its source name, such as `taps` or `Window::rows`.
    pub fn name(&self) -> Option<&str> {
        self.description.name.as_deref()
    }

    /// The demangled function that it is, or is in.
    pub fn function(&self) -> Option<&str> {
        self.description.function.as_deref()
    }

    /// Where it is declared: in the new build, unless it was removed.
    pub fn location(&self) -> Option<&Location> {
        self.description.location.as_ref()
    }

    /// Its id in the old module, unless it was added.
    pub fn old_id(&self) -> Option<u32> {
        self.old.map(|target| target.id.0)
    }

    /// Its id in the new module, unless it was removed.
    pub fn new_id(&self) -> Option<u32> {
        self.new.map(|target| target.id.0)
    }

    /// The member's index, if the ids are those of a struct type.
    pub fn member(&self) -> Option<u32> {
        self.new.or(self.old)?.member
    }

    /// The attributes that differ, in the compiler's order, and then the texts.
    pub fn keys(&self) -> &[KeyChange] {
        &self.keys
    }
}
