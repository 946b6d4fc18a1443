//! What the arguments of the compiler's driver say about a link.

use bstr::ByteSlice;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// Response files may name each other, even in a circle.
const RESPONSE_FILE_DEPTH: usize = 8;

type Argument = Vec<u8>;

/// The arguments, by the tool that they are meant for.
#[derive(Default)]
pub struct LinkLine {
    driver: Vec<Argument>,
    linker: Vec<Argument>,
    back_end: Vec<Argument>,
}

impl LinkLine {
    pub fn new(arguments: Vec<Argument>) -> Self {
        let mut line = Self::default();
        let mut arguments = with_response_files(arguments, RESPONSE_FILE_DEPTH).into_iter();
        while let Some(argument) = arguments.next() {
            if let Some(list) = argument.strip_prefix(b"-Wl,") {
                line.linker.extend(list.split_str(",").map(<[u8]>::to_vec));
            } else if argument == b"-Xlinker" {
                line.linker.extend(arguments.next());
            } else if argument == b"-Xs" || argument.starts_with(b"-Xsycl-target-backend") {
                line.back_end
                    .extend(arguments.next().and_then(|text| shlex::bytes::split(&text)).unwrap_or_default());
            } else if let Some(option) = argument.strip_prefix(b"-Xs") {
                line.back_end.push([b"-", option.strip_prefix(b"-").unwrap_or(option)].concat());
            } else {
                line.driver.push(argument);
            }
        }
        line.linker = with_response_files(line.linker, RESPONSE_FILE_DEPTH);
        line
    }

    pub fn only_compiles(&self) -> bool {
        self.driver.iter().any(|argument| matches!(&argument[..], b"-c" | b"-S" | b"-fsycl-device-only"))
    }

    /// Whether it makes an object or archive, for a later link to take.
    pub fn is_partial(&self) -> bool {
        self.driver.iter().any(|argument| argument == b"-c" || argument == b"-fsycl-link")
            || self.makes_archive()
    }

    /// As the first step of the vendor's fast recompile does, and a link for a report.
    pub fn makes_archive(&self) -> bool {
        let has = |flag: &[u8]| self.driver.iter().any(|argument| argument == flag);
        has(b"-fsycl-link=image") || has(b"-fsycl-link=early") || (has(b"-fsycl-link") && has(b"-fintelfpga"))
    }

    /// Whether an image may call the functions of another.
    pub fn lets_images_call_each_other(&self) -> bool {
        self.driver.iter().any(|argument| {
            argument.starts_with(b"-fsycl-allow-device") && argument.ends_with(b"-dependencies")
        })
    }

    /// The full path of the file that it makes, unless the compiler chooses the name.
    pub fn output(&self) -> Option<PathBuf> {
        let named_in = |arguments| values(arguments, "-o", "--output").pop();
        // The linker gets its own options after the driver's, and takes the last.
        let name = match self.is_partial() {
            true => named_in(&self.driver)?,
            false => named_in(&self.linker).or_else(|| named_in(&self.driver)).unwrap_or(b"a.out"),
        };
        let path = std::path::absolute(as_path(name)).ok()?;
        Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?))
    }

    /// The family, part or board that the back end is to build for.
    pub fn target(&self) -> Option<String> {
        let mut options = self.back_end.iter().rev();
        let target =
            options.find_map(|option| option.strip_prefix(b"-target=").or(option.strip_prefix(b"-board=")));
        Some(target?.to_str_lossy().into_owned())
    }

    /// The full paths of the files that it names, and of the static libraries in the folders that it names.
    pub fn inputs(&self) -> Vec<PathBuf> {
        let arguments = [&self.driver[..], &self.linker].concat();
        let folders = values(&arguments, "-L", "--library-path");
        let libraries = values(&arguments, "-l", "--library").into_iter().filter_map(|name| {
            let file = name.strip_prefix(b":").map_or_else(|| [b"lib", name, b".a"].concat(), <[u8]>::to_vec);
            folders.iter().map(|folder| as_path(folder).join(as_path(&file))).find(|path| path.is_file())
        });
        let named = arguments.iter().filter(|argument| !argument.starts_with(b"-"));
        let paths = named.map(|name| as_path(name).to_owned()).chain(libraries);
        let output = self.output();
        let mut inputs: Vec<_> = paths.filter_map(|path| path.canonicalize().ok()).collect();
        inputs.retain(|path| path.is_file() && Some(path) != output.as_ref());
        inputs.sort();
        inputs.dedup();
        inputs
    }
}

fn as_path(name: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(name))
}

/// Each value of an option that can be written as `-o x`, `-ox`, `--output x` or `--output=x`.
fn values<'a>(arguments: &'a [Argument], short: &str, long: &str) -> Vec<&'a [u8]> {
    let (mut arguments, mut values) = (arguments.iter(), Vec::new());
    while let Some(argument) = arguments.next() {
        values.extend(if argument == short.as_bytes() || argument == long.as_bytes() {
            arguments.next().map(Vec::as_slice)
        } else if let Some(rest) = argument.strip_prefix(long.as_bytes()) {
            rest.strip_prefix(b"=")
        } else {
            argument.strip_prefix(short.as_bytes())
        });
    }
    values
}

/// icpx itself hands the driver its arguments in a response file. One may be UTF-16, with a byte order mark.
fn with_response_files(arguments: Vec<Argument>, depth: usize) -> Vec<Argument> {
    let contents = |argument: &Argument| {
        let path = as_path(argument.strip_prefix(b"@")?);
        if depth == 0 || !path.is_file() {
            return None;
        }
        let mut text = std::fs::read(path).ok()?;
        match encoding_rs::Encoding::for_bom(&text) {
            Some((encoding, mark)) if encoding == encoding_rs::UTF_8 => drop(text.drain(..mark)),
            Some((encoding, _)) => text = encoding.decode(&text).0.as_bytes().to_vec(),
            None => {}
        }
        shlex::bytes::split(&text.replace("\r\n", "\n"))
    };
    let expand = |argument| match contents(&argument) {
        Some(inner) => with_response_files(inner, depth - 1),
        None => vec![argument],
    };
    arguments.into_iter().flat_map(expand).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn line(text: &str) -> LinkLine {
        LinkLine::new(shlex::bytes::split(text.as_bytes()).unwrap())
    }

    #[test]
    fn the_output_is_the_one_that_the_linker_takes() {
        for (text, expected) in [
            ("a.o", Some("a.out")),
            ("-o x -oy", Some("y")),
            ("--output=x", Some("x")),
            ("-Wl,-o,x -o y", Some("x")),
            ("-Wl,-O1,--output=x", Some("x")),
            ("-Xlinker -o -Xlinker x", Some("x")),
            ("-o x -Xs -output-report-folder=y", Some("x")),
            ("-fsycl-link=image a.o", None),
            ("-fsycl-link-huge-device-code a.o", Some("a.out")),
        ] {
            let output = line(text).output();
            assert_eq!(output.as_ref().and_then(|path| path.file_name()?.to_str()), expected, "{text}");
        }
    }

    #[test]
    fn the_target_is_found_in_each_spelling() {
        for text in [
            "-Xstarget=Agilex7 -Xstarget=Arria10",
            "-Xs '-hardware -target=Arria10'",
            "-Xs-target=Arria10",
            "-Xsycl-target-backend=spir64_fpga -target=Arria10",
            "-Xsboard=Arria10",
        ] {
            assert_eq!(line(text).target().as_deref(), Some("Arria10"), "{text}");
        }
        assert_eq!(line("-Xshardware --target=x86_64").target(), None);
    }
}
