//! The program's own `--help`, which lists the commands by the job that they do. clap alone can only make one list.

use super::Cli;
use clap::{Command, CommandFactory};
use std::fmt::Write as _;

/// Each job, with its commands.
const JOBS: [(&str, &[&str]); 6] = [
    ("Run a match", &["sim", "host", "join", "set"]),
    ("Test your own game", &["listen", "proxy", "merge", "self-test"]),
    ("Understand a run", &["open", "report", "explain", "export", "import"]),
    ("Choose and keep settings", &["tune", "profile", "compare"]),
    ("Trace a desync", &["replay", "shrink", "diff", "bug-report"]),
    ("Look things up", &["profiles", "links", "probe", "completions"]),
];

/// Returns the definition of the command line, with the commands grouped in its help.
pub fn command() -> Command {
    let command = Cli::command();
    let style = *command.get_styles().get_header();
    let mut lists = String::new();
    for (job, names) in JOBS {
        let _ = writeln!(lists, "{style}{job}:{style:#}");
        for name in names {
            let about = command.find_subcommand(name).and_then(Command::get_about).map(ToString::to_string);
            let _ = writeln!(lists, "  {name:13}{}", about.unwrap_or_default());
        }
        lists.push('\n');
    }
    command.help_template(format!(
        "{{about-with-newline}}\n{{usage-heading}} {{usage}}\n\n{lists}{style}Options:{style:#}\n{{options}}{{after-help}}"
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_command_is_listed_under_one_job() {
        let command = Cli::command();
        let mut defined: Vec<_> = command.get_subcommands().map(Command::get_name).collect();
        let mut listed: Vec<_> = JOBS.iter().flat_map(|(_, names)| names.iter().copied()).collect();
        defined.sort_unstable();
        listed.sort_unstable();
        assert_eq!(listed, defined);
    }
}
