//! The C ABI. `c/include/spirv_annotate.h` is generated from this file, comments included.
//!
//! Choices are plain integers, since a C caller can put any value in an enum. The rules for
//! pointers are stated once, in the header's preamble (`c/cbindgen.toml`).

#![allow(unsafe_code, clippy::too_many_arguments)]

use crate::{
    Binary, Dialect, Edit, EditOptions, Findings, Form, Format, Listing, LowerOptions, Module, Rule, Sizeinfo,
};
use std::ffi::{CStr, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::{io, ptr, slice};

/// Status: done, and `check` found no error.
pub const SPIRV_ANNOTATE_OK: i32 = 0;
/// Status: `check` found an error. The output holds the findings.
pub const SPIRV_ANNOTATE_FOUND: i32 = 1;
/// Status: an input cannot be read, or the edit is refused.
pub const SPIRV_ANNOTATE_FAILED: i32 = 2;
/// Status: a pointer is null, or a size or a choice is out of range.
pub const SPIRV_ANNOTATE_BAD_ARGUMENT: i32 = 3;
/// Status: a bug in the library stopped the call.
pub const SPIRV_ANNOTATE_INTERNAL_ERROR: i32 = 4;

/// Format: plain text.
pub const SPIRV_ANNOTATE_FORMAT_TEXT: u32 = 0;
/// Format: one JSON document.
pub const SPIRV_ANNOTATE_FORMAT_JSON: u32 = 1;
/// Format: SARIF 2.1.0, for `check` only.
pub const SPIRV_ANNOTATE_FORMAT_SARIF: u32 = 2;

/// Form: the listing's, or else native. Not for `convert`.
pub const SPIRV_ANNOTATE_FORM_AUTO: u32 = 0;
/// Form: decorations, like the compiler's hardware output.
pub const SPIRV_ANNOTATE_FORM_NATIVE: u32 = 1;
/// Form: whole strings, like the compiler's emulator output.
pub const SPIRV_ANNOTATE_FORM_STRINGS: u32 = 2;

/// Dialect: the compiler's own strings.
pub const SPIRV_ANNOTATE_DIALECT_FRONT_END: u32 = 0;
/// Dialect: what `llvm-spirv -r` prints, plus what it loses.
pub const SPIRV_ANNOTATE_DIALECT_TRANSLATOR: u32 = 1;

/// Sizeinfo: the stored one, or else derived for a native memory attribute.
pub const SPIRV_ANNOTATE_SIZEINFO_AUTO: u32 = 0;
/// Sizeinfo: only what the module holds.
pub const SPIRV_ANNOTATE_SIZEINFO_STORED: u32 = 1;
/// Sizeinfo: computed from the type.
pub const SPIRV_ANNOTATE_SIZEINFO_DERIVE: u32 = 2;

/// Bytes that the library allocated. Release them with `spirv_annotate_free`.
#[repr(C)]
pub struct Buffer {
    /// `size` bytes and then a zero, so text is a C string. Null if the call made nothing.
    pub data: *mut u8,
    /// The number of bytes, without the zero.
    pub size: usize,
}

/// Lists the annotations of every module in `file`, as text or JSON.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spirv_annotate_lower(
    name: *const c_char,
    file: *const u8,
    file_size: usize,
    format: u32,
    dialect: u32,
    sizeinfo: u32,
    output: *mut Buffer,
    message: *mut Buffer,
) -> i32 {
    let job = || {
        let format = choose("listing format", format, &[TEXT, JSON])?;
        let options = LowerOptions {
            dialect: choose("dialect", dialect, DIALECTS)?,
            sizeinfo: choose("sizeinfo", sizeinfo, SIZEINFOS)?,
        };
        let binary = unsafe { binary(name, file, file_size) }?;
        let listings = binary.modules().map(|module| Ok(module?.lower(options)));
        let listings = listings.collect::<crate::Result<Vec<_>>>()?;
        written(SPIRV_ANNOTATE_OK, |out| Listing::write(&listings, format, out))
    };
    unsafe { answer(job, output, message) }
}

/// Makes a copy of `file` that has exactly the annotations of a text or JSON listing.
/// `form` is for modules that hold no attribute.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spirv_annotate_apply(
    name: *const c_char,
    file: *const u8,
    file_size: usize,
    listing: *const u8,
    listing_size: usize,
    form: u32,
    output: *mut Buffer,
    message: *mut Buffer,
) -> i32 {
    let allow = <&CStr>::default().as_ptr();
    unsafe {
        spirv_annotate_apply_allowing(
            name,
            file,
            file_size,
            listing,
            listing_size,
            form,
            allow,
            output,
            message,
        )
    }
}

/// The same, where the edit may break the rules whose codes the C string `allow` lists, with commas.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spirv_annotate_apply_allowing(
    name: *const c_char,
    file: *const u8,
    file_size: usize,
    listing: *const u8,
    listing_size: usize,
    form: u32,
    allow: *const c_char,
    output: *mut Buffer,
    message: *mut Buffer,
) -> i32 {
    let job = || {
        let (listing, options) =
            unsafe { (bytes("listing", listing, listing_size)?, edit_options(form, allow)?) };
        Ok(unsafe { binary(name, file, file_size) }?.apply(listing, options)?.into())
    };
    unsafe { answer(job, output, message) }
}

/// Makes a copy of `file` that is edited by the text of a TOML rule file.
/// `form` is for modules that hold no attribute.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spirv_annotate_set(
    name: *const c_char,
    file: *const u8,
    file_size: usize,
    rules: *const u8,
    rules_size: usize,
    form: u32,
    output: *mut Buffer,
    message: *mut Buffer,
) -> i32 {
    let allow = <&CStr>::default().as_ptr();
    unsafe {
        spirv_annotate_set_allowing(name, file, file_size, rules, rules_size, form, allow, output, message)
    }
}

/// The same, where the edit may break the rules whose codes the C string `allow` lists, with commas.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spirv_annotate_set_allowing(
    name: *const c_char,
    file: *const u8,
    file_size: usize,
    rules: *const u8,
    rules_size: usize,
    form: u32,
    allow: *const c_char,
    output: *mut Buffer,
    message: *mut Buffer,
) -> i32 {
    let job = || {
        let (rules, options) = unsafe { (bytes("rules", rules, rules_size)?, edit_options(form, allow)?) };
        Ok(unsafe { binary(name, file, file_size) }?.set(&Rule::from_toml(rules)?, options)?.into())
    };
    unsafe { answer(job, output, message) }
}

/// Makes a copy of `file` that stores every attribute in the native or the strings form.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spirv_annotate_convert(
    name: *const c_char,
    file: *const u8,
    file_size: usize,
    form: u32,
    output: *mut Buffer,
    message: *mut Buffer,
) -> i32 {
    let job = || {
        let form = choose("form to convert to", form, FORMS)?;
        Ok(unsafe { binary(name, file, file_size) }?.convert(form)?.into())
    };
    unsafe { answer(job, output, message) }
}

#[cfg(feature = "predict")]
fn checked(module: &Module) -> Findings {
    module.check_with(&crate::CheckOptions::default())
}

#[cfg(not(feature = "predict"))]
fn checked(module: &Module) -> Findings {
    module.check()
}

/// Writes the findings of every module in `file`. Returns `SPIRV_ANNOTATE_FOUND` if one is an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spirv_annotate_check(
    name: *const c_char,
    file: *const u8,
    file_size: usize,
    format: u32,
    output: *mut Buffer,
    message: *mut Buffer,
) -> i32 {
    let job = || {
        let format = choose("format", format, &[TEXT, JSON, SARIF])?;
        let binary = unsafe { binary(name, file, file_size) }?;
        let findings = binary.modules().map(|module| Ok(checked(&module?)));
        let findings = findings.collect::<crate::Result<Vec<_>>>()?;
        let found = findings.iter().any(Findings::has_errors);
        let status = if found { SPIRV_ANNOTATE_FOUND } else { SPIRV_ANNOTATE_OK };
        written(status, |out| Findings::write(&findings, format, out))
    };
    unsafe { answer(job, output, message) }
}

/// Writes the snapshot of `file`: its annotations and controls as text, which ids, source lines and
/// unrelated code do not change.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spirv_annotate_snapshot(
    name: *const c_char,
    file: *const u8,
    file_size: usize,
    output: *mut Buffer,
    message: *mut Buffer,
) -> i32 {
    let job = || {
        let snapshot = unsafe { binary(name, file, file_size) }?.snapshot()?;
        Ok(Answer { status: SPIRV_ANNOTATE_OK, output: Some(snapshot.as_str().into()), message: None })
    };
    unsafe { answer(job, output, message) }
}

/// Releases a buffer, which must be as the library filled it, and empties it.
/// A null pointer or an empty buffer is left alone.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spirv_annotate_free(buffer: *mut Buffer) {
    if let Some(buffer) = unsafe { buffer.as_mut() }
        && !buffer.data.is_null()
    {
        // SAFETY: `Buffer::new` leaked this box.
        drop(unsafe { Box::from_raw(ptr::slice_from_raw_parts_mut(buffer.data, buffer.size + 1)) });
        *buffer = Buffer::new(None);
    }
}

impl Buffer {
    fn new(bytes: Option<Vec<u8>>) -> Self {
        let Some(mut bytes) = bytes else { return Self { data: ptr::null_mut(), size: 0 } };
        let size = bytes.len();
        bytes.reserve_exact(1);
        bytes.push(0);
        Self { data: Box::into_raw(bytes.into_boxed_slice()).cast(), size }
    }
}

/// What a call hands back, whether it worked or not.
struct Answer {
    status: i32,
    output: Option<Vec<u8>>,
    message: Option<String>,
}

/// The error is an answer that ends the call early.
type Result<T> = std::result::Result<T, Answer>;

fn failure(status: i32, message: impl ToString) -> Answer {
    Answer { status, output: None, message: Some(message.to_string()) }
}

impl From<crate::Error> for Answer {
    fn from(error: crate::Error) -> Self {
        failure(SPIRV_ANNOTATE_FAILED, error)
    }
}

impl From<Edit<'_>> for Answer {
    fn from(edit: Edit) -> Self {
        let message = (!edit.warnings().is_empty()).then(|| edit.warnings().join("\n"));
        Self { status: SPIRV_ANNOTATE_OK, output: Some(edit.to_vec()), message }
    }
}

fn written(status: i32, write: impl FnOnce(&mut Vec<u8>) -> io::Result<()>) -> Result<Answer> {
    let mut output = Vec::new();
    write(&mut output).map_err(|error| failure(SPIRV_ANNOTATE_FAILED, error))?;
    Ok(Answer { status, output: Some(output), message: None })
}

/// Runs a job, stops any panic, and fills the buffers, each of which is null or writable.
unsafe fn answer(job: impl FnOnce() -> Result<Answer>, output: *mut Buffer, message: *mut Buffer) -> i32 {
    let guarded = AssertUnwindSafe(|| ensure_present("output", output).and_then(|()| job()));
    let (Ok(answer) | Err(answer)) = catch_unwind(guarded).unwrap_or_else(|panic| {
        let cause = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
        Err(failure(SPIRV_ANNOTATE_INTERNAL_ERROR, format!("internal error: {}", cause.unwrap_or("a panic"))))
    });
    for (buffer, bytes) in [(output, answer.output), (message, answer.message.map(String::into_bytes))] {
        if !buffer.is_null() {
            unsafe { buffer.write(Buffer::new(bytes)) };
        }
    }
    answer.status
}

fn ensure_present<T>(argument: &str, pointer: *const T) -> Result<()> {
    match pointer.is_null() {
        true => Err(failure(SPIRV_ANNOTATE_BAD_ARGUMENT, format!("`{argument}` is null"))),
        false => Ok(()),
    }
}

/// `data` is null, or `size` bytes that stay as they are during the call.
unsafe fn bytes<'a>(argument: &str, data: *const u8, size: usize) -> Result<&'a [u8]> {
    ensure_present(argument, data)?;
    match isize::try_from(size) {
        Ok(_) => Ok(unsafe { slice::from_raw_parts(data, size) }),
        Err(_) => Err(failure(SPIRV_ANNOTATE_BAD_ARGUMENT, format!("`{argument}` cannot hold {size} bytes"))),
    }
}

/// `name` is null or a C string, and `file` is as for [`bytes`].
unsafe fn binary<'a>(name: *const c_char, file: *const u8, size: usize) -> Result<Binary<'a>> {
    ensure_present("name", name)?;
    let (name, file) = unsafe { (CStr::from_ptr(name), bytes("file", file, size)?) };
    Ok(Binary::parse(&name.to_string_lossy(), file)?)
}

const TEXT: (u32, Format) = (SPIRV_ANNOTATE_FORMAT_TEXT, Format::Text);
const JSON: (u32, Format) = (SPIRV_ANNOTATE_FORMAT_JSON, Format::Json);
const SARIF: (u32, Format) = (SPIRV_ANNOTATE_FORMAT_SARIF, Format::Sarif);
const FORMS: &[(u32, Form)] =
    &[(SPIRV_ANNOTATE_FORM_NATIVE, Form::Native), (SPIRV_ANNOTATE_FORM_STRINGS, Form::Strings)];
const DIALECTS: &[(u32, Dialect)] = &[
    (SPIRV_ANNOTATE_DIALECT_FRONT_END, Dialect::FrontEnd),
    (SPIRV_ANNOTATE_DIALECT_TRANSLATOR, Dialect::Translator),
];
const SIZEINFOS: &[(u32, Sizeinfo)] = &[
    (SPIRV_ANNOTATE_SIZEINFO_AUTO, Sizeinfo::Auto),
    (SPIRV_ANNOTATE_SIZEINFO_STORED, Sizeinfo::Stored),
    (SPIRV_ANNOTATE_SIZEINFO_DERIVE, Sizeinfo::Derive),
];

fn choose<T: Copy>(what: &str, number: u32, choices: &[(u32, T)]) -> Result<T> {
    let choice = choices.iter().find(|choice| choice.0 == number).map(|choice| choice.1);
    choice.ok_or_else(|| failure(SPIRV_ANNOTATE_BAD_ARGUMENT, format!("{number} is not a {what}")))
}

/// `allow` is null or a C string.
unsafe fn edit_options(form: u32, allow: *const c_char) -> Result<EditOptions> {
    let form = (form != SPIRV_ANNOTATE_FORM_AUTO).then(|| choose("form", form, FORMS)).transpose()?;
    let mut options = EditOptions::from(form);
    ensure_present("allow", allow)?;
    let codes = unsafe { CStr::from_ptr(allow) }.to_string_lossy().to_lowercase();
    for code in codes.split(',').map(str::trim).filter(|code| !code.is_empty()) {
        if !EditOptions::codes().any(|known| known == code) {
            return Err(failure(SPIRV_ANNOTATE_BAD_ARGUMENT, format!("{code:?} is not the code of a rule")));
        }
        options.allow.push(code.to_owned());
    }
    Ok(options)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_a_status_and_a_message() {
        let (mut output, mut message) = (Buffer::new(None), Buffer::new(None));
        let status = unsafe { answer(|| panic!("a bug"), &mut output, &mut message) };
        assert_eq!(status, SPIRV_ANNOTATE_INTERNAL_ERROR);
        assert!(output.data.is_null());
        assert_eq!(unsafe { CStr::from_ptr(message.data.cast()) }.to_str(), Ok("internal error: a bug"));
        unsafe { spirv_annotate_free(&mut message) };
    }
}
