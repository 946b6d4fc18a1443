//! The first page of help, on which the commands are grouped in the order of a tuning.

use clap::Command;

const GROUPS: [(&str, &[&str]); 6] = [
    (
        "Translate between SPIR-V and annotation strings",
        &["lower", "apply", "convert", "strip", "extract", "snapshot"],
    ),
    ("See a design", &["report", "controls", "check", "diff", "compare"]),
    ("Tune it, with no recompile", &["advise", "explore", "set"]),
    ("Build it", &["build", "cmake"]),
    ("Measure a run", &["profile"]),
    ("Set up", &["completions", "man"]),
];

/// clap puts all subcommands under one heading, so their lines are laid out here.
pub fn with_groups(cli: Command) -> Command {
    let (header, literal) = (cli.get_styles().get_header(), cli.get_styles().get_literal());
    let width = cli.get_subcommands().map(|command| command.get_name().len()).max().unwrap_or(0);
    let mut template = String::from("{about}\n\n{usage-heading} {usage}\n\n");
    for (heading, names) in GROUPS {
        template += &format!("{header}{heading}:{header:#}\n");
        for name in names {
            if let Some(about) = cli.find_subcommand(name).and_then(Command::get_about) {
                template += &format!("  {literal}{name:width$}{literal:#}  {about}\n");
            }
        }
        template.push('\n');
    }
    template += &format!("{header}Options:{header:#}\n{{options}}{{after-help}}");
    cli.help_template(template)
}
