//! Tells the files of `set` from its texts.

use super::input::Input;
use clap::error::ErrorKind;
use clap::{Arg, ArgMatches, Command, value_parser};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// The operands of `set FILE... [OPTIONS] [TEXT]...`. The files stand together, before any text.
pub struct FilesAndTexts {
    pub files: Vec<PathBuf>,
    pub texts: Vec<String>,
}

const FILES: &str = "file";
const TEXTS: &str = "text";

impl clap::Args for FilesAndTexts {
    fn augment_args(command: Command) -> Command {
        let file = Arg::new(FILES).value_name("FILE").required(true).value_parser(value_parser!(OsString));
        let text = Arg::new(TEXTS).value_name("TEXT").num_args(1..).value_parser(value_parser!(OsString));
        command
            .arg(file.help(
                "The file to edit; with --in-place or --dry-run, several files and directories in a row",
            ))
            .arg(text.action(clap::ArgAction::Append).help(
                "Attributes such as '{numbanks:4}{pump:2}', controls such as '{unroll:4}', or free text",
            ))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for FilesAndTexts {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let all = |id| matches.get_many::<OsString>(id).into_iter().flatten();
        let operands: Vec<_> = all(FILES).chain(all(TEXTS)).map(Path::new).collect();
        let positions: Vec<_> =
            [FILES, TEXTS].iter().filter_map(|id| matches.indices_of(id)).flatten().collect();
        let in_a_row = 1 + positions.windows(2).take_while(|pair| pair[1] == pair[0] + 1).count();

        let has_texts_elsewhere = in_a_row < operands.len();
        let is_file = |operand: &&&Path| {
            operand.exists()
                || is_named_as_device_code(operand)
                || (has_texts_elsewhere && !operand.to_string_lossy().starts_with(['{', '[', '@']))
        };
        let count = match matches.contains_id("rules") {
            true => operands.len(),
            false => 1 + operands[1..in_a_row].iter().take_while(is_file).count(),
        };
        let (files, texts) = operands.split_at(count);
        Ok(Self {
            files: files.iter().map(PathBuf::from).collect(),
            texts: texts.iter().map(|text| as_text(text)).collect::<Result<_, _>>()?,
        })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|operands| *self = operands)
    }
}

fn is_named_as_device_code(path: &Path) -> bool {
    let has_extension =
        path.extension().is_some_and(|end| ["spv", "o", "a", "so"].iter().any(|known| end == *known));
    has_extension && !path.to_string_lossy().contains(' ')
}

/// A file that strayed among the texts must not be stored as one.
fn as_text(operand: &Path) -> Result<String, clap::Error> {
    let is_device_code =
        || Input::open(operand).is_ok_and(|file| spirv_annotate::Binary::parse("", file.peek()).is_ok());
    let is_folder = operand.is_dir() && operand.to_string_lossy().contains('/');
    let shown = super::terminal::disarmed(operand.display());
    if is_folder || (operand.is_file() && is_device_code()) {
        let message = format!(
            "`{shown}` is a file, and stands among the texts; name the files together, before the options\n"
        );
        return Err(clap::Error::raw(ErrorKind::InvalidValue, message));
    }
    let not_text = || clap::Error::raw(ErrorKind::InvalidUtf8, format!("the text `{shown}` is not UTF-8\n"));
    operand.to_str().map(str::to_owned).ok_or_else(not_text)
}
