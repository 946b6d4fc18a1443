use super::reading::Files;
use super::status::Status;
use super::terminal::TextOrJson;
use anyhow::Result;
use spirv_annotate::{Dialect, Listing, LowerOptions, Sizeinfo};

/// List a module's annotations as strings
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  spirv-annotate lower fir.spv
  spirv-annotate lower fir.spv -o fir.txt
  spirv-annotate lower fir.spv --format json --dialect translator")]
pub struct Args {
    #[command(flatten)]
    files: Files,

    /// How to write the listing [default: what the name of OUT says, or text]
    #[arg(long)]
    format: Option<TextOrJson>,

    /// Whose spelling of the strings to use
    #[arg(long, default_value = "front-end")]
    dialect: DialectName,

    /// Where {sizeinfo:...} comes from
    #[arg(long, default_value = "auto")]
    sizeinfo: SizeinfoName,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum DialectName {
    /// The compiler's own strings
    FrontEnd,
    /// What `llvm-spirv -r` prints, plus what it loses
    Translator,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum SizeinfoName {
    /// The stored one, or else derived for a native memory attribute
    Auto,
    /// Only what the module holds
    Stored,
    /// Computed from the type
    Derive,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        let mut options = LowerOptions::default();
        options.dialect = match self.dialect {
            DialectName::FrontEnd => Dialect::FrontEnd,
            DialectName::Translator => Dialect::Translator,
        };
        options.sizeinfo = match self.sizeinfo {
            SizeinfoName::Auto => Sizeinfo::Auto,
            SizeinfoName::Stored => Sizeinfo::Stored,
            SizeinfoName::Derive => Sizeinfo::Derive,
        };
        let format = TextOrJson::for_output(self.format, &self.files.output)?;
        self.files.run(|module| module.lower(options), |listings, out| Listing::write(listings, format, out))
    }
}
