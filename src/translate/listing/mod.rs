//! Listings: what `lower` makes of a module, and what `apply` reads back.

mod read_json;
mod read_text;
pub mod request;

use crate::translate::annotation::lowering_cache::LoweringCache;
use crate::translate::annotation::{Annotated, Annotations, Form, LowerOptions, table::Family, text};
use crate::translate::module::decorations::Target;
use crate::translate::source::place::{Description, KnownMembers, Place, TargetKind};
use crate::translate::source::{Location, Module};
use crate::{escape, parallel};
use std::sync::Arc;

/// The version of the text listing and of every JSON document.
pub const FORMAT: u32 = 1;

/// The first words of a text listing, before its version.
pub const SIGNATURE: &str = "spirv-annotate listing";

/// The annotations of one module, as strings. Made by [`Module::lower`].
#[derive(Debug, Clone)]
pub struct Listing {
    pub(crate) source: String,
    pub(crate) identity: u64,
    pub(crate) form: Option<Form>,
    pub(crate) options: LowerOptions,
    pub(crate) entries: Vec<Entry>,
}

/// One annotated id or struct member in a [`Listing`].
#[derive(Debug, Clone)]
pub struct Entry {
    pub(crate) target: Target,
    pub(crate) place: Place,
    /// The position and id of the function that holds it.
    pub(crate) scope: Option<(u32, crate::translate::words::Id)>,
    pub(crate) description: Description,
    pub(crate) strings: Arc<[Listed]>,
    /// Whether a decoration has words after its last operand.
    pub(crate) hides_words: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Listed {
    pub text: Vec<u8>,
    /// It looks like attributes, yet the module stores it as plain text.
    pub as_text: bool,
    /// The same as text, if it is nothing but `{key:value}` groups and can be shown as it is.
    pub bare: Option<Box<str>>,
    pub is_load_store: bool,
}

/// What neighbouring entries have in common.
#[derive(Default)]
struct Known {
    strings: LoweringCache<(Arc<[Listed]>, bool)>,
    members: KnownMembers,
}

impl Module<'_> {
    /// Lowers every annotation in the module to strings.
    ///
    /// ```
    /// use spirv_annotate::{LowerOptions, Module};
    ///
    /// let bytes = std::fs::read("fixtures/compiled/fir.hw.spv")?;
    /// let listing = Module::parse("fir.hw.spv", &bytes)?.lower(LowerOptions::default());
    /// let delay = listing.entries().iter().find(|entry| entry.name() == Some("delay")).unwrap();
    /// assert!(delay.annotations().eq([b"{register:1}"]));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn lower(&self, options: LowerOptions) -> Listing {
        let size = self.as_bytes().len();
        let annotate = || {
            let annotations = Annotations::stored(self);
            (annotations.form(), annotations)
        };
        let prepare = || parallel::join(size, annotate, || self.prepare_descriptions());
        let lower = || {
            let ((form, annotations), ()) = prepare();
            let entries = parallel::map_with(&annotations.targets(), |known, annotated| {
                Entry::new(annotated, options, form.unwrap_or(Form::Native), known)
            });
            (form, entries)
        };
        let ((form, entries), identity) = parallel::join(size, lower, || self.identity());
        Listing { source: self.source().to_owned(), identity, form, options, entries }
    }
}

impl Listing {
    /// The module's name, as [`Module::source`] gives it.
    pub fn source(&self) -> &str {
        &self.source
    }

    /// How the module stores its attributes; `None` if it has none.
    pub fn form(&self) -> Option<Form> {
        self.form
    }

    /// The annotated targets, by id and then member.
    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }
}

impl Entry {
    fn new(annotated: &Annotated, options: LowerOptions, form: Form, known: &mut Known) -> Self {
        let Annotated { module, target, .. } = *annotated;
        let mut place = module.place(target);
        let (strings, hides_words) = known.strings.get(annotated, place, || {
            let listed = annotated.lower(options).into_iter().map(|string| Listed {
                as_text: annotated.needs_text_mark(&string, form),
                bare: if string.joined || text::is_groups(&string.text) {
                    escape::as_plain(&string.text).map(Box::from)
                } else {
                    None
                },
                is_load_store: annotated.family(&string) == Some(Family::LoadStore),
                text: string.text.into_owned(),
            });
            let hides_words =
                (0..annotated.decorations.len()).any(|index| !annotated.surplus(index).is_empty());
            (listed.collect(), hides_words)
        });
        // A load-store unit belongs to one access, even through a pointer that names a member.
        if strings.iter().all(|string| string.is_load_store) && annotated.is_member_access(place) {
            place = Place::Value(target.id);
        }
        // The memory in an `fpga_mem` is listed with the variable that it is named after.
        let mut site = target.id;
        let description = module.describe_with(place, target.id, &mut known.members);
        if let (Place::Member(memory), TargetKind::Variable) = (place, description.kind)
            && let Some(variable) = module.declared_with_wrapper(memory).first()
        {
            (place, site) = (Place::Variable(variable.id), variable.id);
        }
        let scope = module.function_index_of(site).map(|index| (index as u32, module.functions()[index].id));
        Self { target, place, scope, description, strings, hides_words }
    }

    /// The annotated result id.
    pub fn id(&self) -> u32 {
        self.target.id.0
    }

    /// The member's index, if the annotation is on a member of the struct type [`Self::id`].
    pub fn member(&self) -> Option<u32> {
        self.target.member
    }

    /// What the target is in the source, after following casts and access chains.
    pub fn kind(&self) -> TargetKind {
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

    /// Where it is declared, or for a value, computed.
    pub fn location(&self) -> Option<&Location> {
        self.description.location.as_ref()
    }

    /// Its strings. They are bytes because a compiler can write text that is not UTF-8.
    pub fn annotations(&self) -> impl ExactSizeIterator<Item = &[u8]> {
        self.strings.iter().map(|string| string.text.as_slice())
    }
}
