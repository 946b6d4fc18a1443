//! A file that holds modules, and the edits that can be made to it.

use crate::annotation::editor::{Edited, Editor};
use crate::annotation::plan::Plan;
use crate::annotation::{Annotations, Form, convert};
use crate::edit::Edit;
use crate::error::{Result, error};
use crate::listing::apply;
use crate::listing::request::Request;
use crate::module::Module;
use crate::{parallel, typed};

/// The bytes of a file that holds SPIR-V.
#[derive(Debug)]
pub struct Binary<'a> {
    source: String,
    bytes: &'a [u8],
}

impl<'a> Binary<'a> {
    /// Finds the modules in a file. `source` names it in output.
    pub fn parse(source: &str, bytes: &'a [u8]) -> Result<Self> {
        Ok(Self { source: source.to_owned(), bytes })
    }

    /// Its modules, in file order.
    pub fn modules(&self) -> impl ExactSizeIterator<Item = Result<Module<'a>>> {
        [Module::parse(&self.source, self.bytes)].into_iter()
    }

    fn edit(&self, mut edit: impl FnMut(&Module) -> Result<Edited>) -> Result<Edit<'a>> {
        let edited = edit(&Module::parse(&self.source, self.bytes)?)?;
        Ok(Edit { input: self.bytes, splices: edited.splices, warnings: edited.warnings })
    }

    /// Gives the modules the annotations of a text or JSON listing.
    pub fn apply(&self, listing: &[u8], form: Option<Form>) -> Result<Edit<'a>> {
        let text = typed::decode(listing)?;
        let requests = Request::read(&text)?;
        self.edit(|module| {
            let (annotations, identity) =
                parallel::join(module.as_bytes().len(), || Annotations::of(module), || module.identity());
            let request = apply::request_for(&requests, module, identity)?
                .ok_or_else(|| error!(WrongModule, "the listing was made from another module"))?;
            let form = annotations.form().or(form).or(request.form).unwrap_or(Form::Native);
            let mut editor = Editor::new(module);
            for change in apply::differences(&annotations, request)? {
                editor.carry_out(Plan::to_reach(change.annotated, &change.old, change.wanted, form)?)?;
            }
            editor.finish()
        })
    }

    /// Rewrites every attribute in the other form.
    pub fn convert(&self, to: Form) -> Result<Edit<'a>> {
        self.edit(|module| convert::convert(module, to))
    }

    /// Removes every annotation.
    pub fn strip(&self) -> Result<Edit<'a>> {
        self.edit(convert::strip)
    }
}
