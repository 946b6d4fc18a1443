//! A file that holds modules, and the edits that can be made to it.

use crate::error::{Result, error};
use crate::escape::printable;
use crate::translate::annotation::Form;
use crate::translate::annotation::editor::Edited;
use crate::translate::container::{self, Home, Image, resize};
use crate::translate::diff::{Change, Diff};
use crate::translate::edit::set::unmatched::{Matches, Outcome, Unmatched};
use crate::translate::edit::set::{self, rule::Rule};
use crate::translate::edit::{Edit, EditOptions, apply, convert, parts};
use crate::translate::listing;
use crate::translate::source::Module;
use crate::translate::words::splice::Splices;
use crate::{parallel, text_file};
use rustc_hash::FxHashMap;
use std::fmt;

/// A file that holds SPIR-V: a bare module, a fat object, a static archive, an executable or a
/// shared library.
///
/// An edit changes only the annotations and controls asked for, and the capabilities and extensions that they
/// need. A module in an archive or a linked file takes only edits that keep its size.
///
/// ```
/// use spirv_annotate::{Binary, Rule};
///
/// let bytes = std::fs::read("fixtures/compiled/fir.hw.spv")?;
/// let rule = Rule::variable("window").with("{numbanks:16}");
/// let edited = Binary::parse("fir.hw.spv", &bytes)?.set(&[rule], None)?.to_vec();
/// assert_eq!(bytes.iter().zip(&edited).filter(|(old, new)| old != new).count(), 1);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Binary<'a> {
    source: String,
    bytes: &'a [u8],
    images: Vec<Image>,
    /// The module made from each image that is bitcode, by the image's index.
    translations: FxHashMap<usize, &'a [u8]>,
}

type ModuleEdit = (Edited, Vec<Change>);

impl<'a> Binary<'a> {
    /// Finds the modules in a file. `source` names it in output and in errors.
    ///
    /// # Errors
    ///
    /// If the file is of none of these kinds, is damaged, or holds no device code.
    pub fn parse(source: &str, bytes: &'a [u8]) -> Result<Self> {
        let images = container::images(source, bytes).map_err(|error| error.at(printable(source)))?;
        Ok(Self { source: source.to_owned(), bytes, images, translations: FxHashMap::default() })
    }

    /// Parses its modules, in file order. One that cannot be read does not hide the others.
    pub fn modules(&self) -> impl ExactSizeIterator<Item = Result<Module<'a>>> {
        self.images.iter().enumerate().map(|(index, image)| {
            let parse = |bytes, base| Module::parse_at(&image.source, self.source.len(), bytes, base);
            let module = match self.translations.get(&index) {
                Some(translation) => parse(translation, 0),
                None => image.range.clone().and_then(|range| parse(&self.bytes[range.clone()], range.start)),
            };
            module.map_err(|error| error.at(printable(&image.source)))
        })
    }

    /// The device code that is still LLVM bitcode, as in the compiler's default objects: the name
    /// and the bytes of each piece, in file order. The library runs no translator itself.
    pub fn bitcode(&self) -> impl Iterator<Item = (&str, &'a [u8])> {
        self.images
            .iter()
            .filter_map(|image| Some((image.source.as_str(), &self.bytes[image.bitcode.clone()?])))
    }

    /// Takes the module that a translator made from each piece of [`bitcode`](Self::bitcode), in
    /// the same order; `None` leaves a piece unreadable. They can be read, but not edited.
    #[must_use]
    pub fn with_translations(mut self, modules: impl IntoIterator<Item = Option<&'a [u8]>>) -> Self {
        let indexes = (0..self.images.len()).filter(|&index| self.images[index].bitcode.is_some());
        self.translations =
            indexes.zip(modules).filter_map(|(index, module)| Some((index, module?))).collect();
        self
    }

    /// Gives the modules exactly the annotations of a text or JSON listing made by
    /// [`Module::lower`]. What is new is judged as by [`set`](Self::set).
    ///
    /// A module that holds no attribute takes the form in `options`, and else the listing's.
    ///
    /// # Errors
    ///
    /// If the listing is malformed, a part of it was made from another build of this file, or the
    /// result is refused.
    pub fn apply(&self, listing: &[u8], options: impl Into<EditOptions>) -> Result<Edit<'a>> {
        let options = options.into();
        let read = || {
            self.modules()
                .map(|module| module.map(|module| (module.identity(), module)))
                .collect::<Result<Vec<_>>>()
        };
        let text = text_file::decode(listing);
        let requests = || listing::request::read(text.as_ref().map_err(Clone::clone)?);
        let (modules, requests) = parallel::join(self.bytes.len(), read, requests);
        let (modules, requests) = (modules?, requests?);
        let edit = |((_, module), request): (&(u64, Module), Option<_>)| match request {
            Some(request) => apply::run(module, request, &options, self.usual_form(module)),
            None => Ok(ModuleEdit::default()),
        };
        self.assemble(
            modules.iter().zip(parts::assign(&requests, &modules)?).map(edit).collect::<Result<_>>()?,
        )
    }

    /// Runs rules in order, with the result that a recompile would give. `options` can be `None`.
    ///
    /// # Errors
    ///
    /// If a rule matches nothing in any module or is ambiguous, the compiler would refuse the result,
    /// or the edit cannot be shown to reach all the code that it is meant for.
    pub fn set(&self, rules: &[Rule], options: impl Into<EditOptions>) -> Result<Edit<'a>> {
        let (edits, Outcome { unmatched, .. }) = self.run_rules(rules, options.into())?;
        let required = unmatched.iter().filter(|rule| !rule.is_optional());
        let failures: Vec<_> = required.map(Unmatched::to_string).collect();
        if !failures.is_empty() {
            return Err(error!(NoMatch, "{}", failures.join("; and ")));
        }
        let mut edit = self.assemble(edits)?;
        edit.warnings.extend(unmatched.iter().map(Unmatched::to_string));
        Ok(edit)
    }

    /// Like [`set`](Self::set), for one of several files that share the rules. A rule that matches
    /// nothing here is neither an error nor a warning: it is returned, for the caller to judge. See also
    /// [`Rule::per_name`] and [`Edit::ensure_same_loops`].
    ///
    /// # Errors
    ///
    /// If the edit is refused.
    pub fn set_matching(
        &self,
        rules: &[Rule],
        options: impl Into<EditOptions>,
    ) -> Result<(Edit<'a>, Vec<Unmatched>)> {
        let (edits, Outcome { unmatched, loops }) = self.run_rules(rules, options.into())?;
        Ok((Edit { loops, ..self.assemble(edits)? }, unmatched))
    }

    fn run_rules(&self, rules: &[Rule], mut options: EditOptions) -> Result<(Vec<ModuleEdit>, Outcome)> {
        let resolved =
            rules.iter().zip(0..).map(|(rule, position)| Ok(Rule { position, ..rule.resolved()? }));
        let rules: Vec<_> =
            resolved.collect::<Result<Vec<_>>>()?.into_iter().flat_map(Rule::per_name).collect();
        options.has_host |= self.images[0].home != Home::Bare;
        let mut matches = Matches::new(&rules);
        let mut edit = |module: Module| set::run(&module, &mut matches, &options, self.usual_form(&module));
        let edits = self.modules().map(|module| edit(module?)).collect::<Result<_>>()?;
        Ok((edits, matches.finish()))
    }

    /// Stores every attribute in the given form.
    ///
    /// # Errors
    ///
    /// If a decoration cannot hold a value, such as a number of 33 bits.
    pub fn convert(&self, to: Form) -> Result<Edit<'a>> {
        self.edit_each(|module| convert::convert(module, to))
    }

    /// Removes every annotation, and the capabilities and extensions that only they needed.
    ///
    /// # Errors
    ///
    /// If a module cannot be read, or cannot shrink where it is.
    pub fn strip(&self) -> Result<Edit<'a>> {
        self.edit_each(convert::strip)
    }

    /// The form for a module that has none yet. Every link takes an object with strings, and only one
    /// for FPGAs takes the native form.
    fn usual_form(&self, module: &Module) -> Form {
        let is_object = self.images[0].home == Home::Object;
        if is_object || module.looks_like_emulation() { Form::Strings } else { Form::Native }
    }

    fn edit_each(&self, edit: impl Fn(&Module) -> Result<Edited>) -> Result<Edit<'a>> {
        let edit = |module: Module| edit(&module).map_err(|error| error.at(printable(module.source())));
        self.assemble(self.modules().map(|module| Ok((edit(module?)?, Vec::new()))).collect::<Result<_>>()?)
    }

    /// Turns an edit of each module into one of the file.
    fn assemble(&self, edits: Vec<ModuleEdit>) -> Result<Edit<'a>> {
        let mut edit = Edit {
            input: self.bytes,
            splices: Splices::default(),
            changes: Diff::default(),
            warnings: Vec::new(),
            loops: Vec::new(),
        };
        let mut growths = Vec::new();
        for (image, (edited, changes)) in self.images.iter().zip(edits) {
            let (range, growth) = (image.range.clone()?, edited.splices.growth());
            edit.splices.append(edited.splices, range.start);
            edit.changes.changes.extend(changes);
            edit.warnings.extend(edited.warnings);
            growths.extend((growth != 0).then_some((range, growth)));
        }
        let finished = resize::make_room(self.bytes, self.images[0].home, &growths, &mut edit.splices)
            .and_then(|()| edit.splices.sort());
        finished.map(|()| edit).map_err(|error| error.at(printable(&self.source)))
    }
}

impl fmt::Debug for Binary<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Binary").field("source", &self.source).finish_non_exhaustive()
    }
}
