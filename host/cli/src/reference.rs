//! Writes `docs/commands.md` from the commands' own definitions. `UPDATE_EXPECT=1` rewrites the page.

use std::{fmt::Write, fs};

use clap::{Arg, Command, CommandFactory};
use itertools::Itertools;

use crate::Cli;

/// An option that at least so many commands take is described once.
const SHARED_BY: usize = 5;

#[test]
fn the_page_of_commands_is_current() {
    let mut root = Cli::command().disable_help_subcommand(true);
    root.build();
    let commands = leaves(&root);
    let counts = commands.iter().flat_map(|command| arguments(command)).map(row).counts();
    let is_shared = |argument: &&Arg| !argument.is_positional() && counts[&row(argument)] >= SHARED_BY;

    let mut page = format!("# Commands\n\n{}\n", root.get_long_about().unwrap());
    page += "\nThis page is generated from the code, and says what `--help` does.\n\n## Shared options\n";
    page += &table(commands.iter().flat_map(|command| arguments(command)).filter(is_shared).map(row).unique());
    for command in &commands {
        let about = command.get_long_about().or(command.get_about()).unwrap().to_string();
        write!(page, "\n## `{}`\n\n{}.\n", command.get_bin_name().unwrap(), about.trim_end_matches('.')).unwrap();
        let (shared, own): (Vec<_>, Vec<_>) = arguments(command).partition(is_shared);
        page += &table(own.into_iter().map(row));
        let shared = shared.iter().filter(|argument| !argument.is_global_set());
        let shared = shared.filter_map(|argument| argument.get_long()).join("`, `--");
        if !shared.is_empty() {
            write!(page, "\nAlso `--{shared}`.\n").unwrap();
        }
    }
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/commands.md");
    if std::env::var_os("UPDATE_EXPECT").is_some() {
        fs::write(path, &page).unwrap();
    }
    assert!(fs::read_to_string(path).unwrap() == page, "{path} is out of date; run this test with UPDATE_EXPECT=1");
}

fn leaves(command: &Command) -> Vec<&Command> {
    match command.has_subcommands() {
        true => command.get_subcommands().filter(|command| !command.is_hide_set()).flat_map(leaves).collect(),
        false => vec![command],
    }
}

fn arguments(command: &Command) -> impl Iterator<Item = &Arg> {
    command.get_arguments().filter(|argument| !argument.is_hide_set() && argument.get_id() != "help")
}

fn table(rows: impl Iterator<Item = String>) -> String {
    let rows: String = rows.collect();
    if rows.is_empty() { rows } else { format!("\n| Argument | Meaning |\n|---|---|\n{rows}") }
}

fn row(argument: &Arg) -> String {
    let help = argument.get_help().map(|help| format!("{}.", help.to_string().trim_end_matches('.')));
    let takes_values = argument.get_action().takes_values();
    let choices = argument.get_possible_values().iter().map(|value| value.get_name()).join("`, `");
    let choices = (takes_values && !choices.is_empty()).then(|| format!("One of `{choices}`."));
    let default = argument.get_default_values().first().filter(|_| takes_values);
    let default = default.map(|value| format!("Default: `{}`.", value.display()));
    let variable = argument.get_env().map(|name| format!("Variable: `{}`.", name.display()));
    let short = argument.get_short().map(|short| format!("-{short}, ")).unwrap_or_default();
    let meaning = [help, choices, default, variable].into_iter().flatten().join(" ");
    format!("| `{short}{argument}` | {} |\n", meaning.replace('|', "\\|"))
}
