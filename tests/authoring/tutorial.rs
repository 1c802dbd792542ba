//! Follows a Markdown page as a reader would. `plugins/templates/README.md` says what the fences mean.

use std::{fs, path::Path, process::Command};

use super::plugin_folder;
use crate::support::{Child, Project};

struct Block<'a> {
    line: usize,
    /// Those after the language.
    words: Vec<&'a str>,
    text: String,
}

pub fn follow(page: &Path) {
    let markdown = fs::read_to_string(page).unwrap_or_else(|error| panic!("{}: {error}", page.display()));
    let project = plugin_folder();
    let mut here = project.dir().to_owned();
    let mut output = None;
    for Block { line, words, text } in blocks(&markdown) {
        let place = format!("{}:{line}", page.display());
        match words[..] {
            [] => {}
            ["run"] | ["run", "fails"] => {
                let outcome = Child::spawn(bash(&project, &here, &text)).wait();
                assert_eq!(outcome.status.success(), words == ["run"], "{place}: {outcome}");
                here = project.read(".here").trim_end().into();
                output = Some(outcome.stdout);
            }
            ["output"] => {
                let printed: &str = output.as_ref().unwrap_or_else(|| panic!("{place}: nothing has run"));
                let mut lines = printed.lines();
                for wanted in text.lines().map(str::trim).filter(|line| !line.is_empty()) {
                    assert!(
                        lines.any(|line| holds(line, wanted)),
                        "{place}: no `{wanted}` in its place in:\n{printed}"
                    );
                }
            }
            [file] if file.starts_with("file=") => drop(project.write(here.join(&file["file=".len()..]), text)),
            _ => panic!("{place}: unknown words {words:?}"),
        }
    }
    assert!(output.is_some(), "{} runs nothing", page.display());
}

fn blocks(markdown: &str) -> Vec<Block<'_>> {
    let mut lines = markdown.lines().zip(1..);
    let mut blocks = Vec::new();
    while let Some((fence, line)) = lines.find(|(text, _)| text.starts_with("```")) {
        let body = lines.by_ref().take_while(|(text, _)| *text != "```");
        let text = body.flat_map(|(text, _)| [text, "\n"]).collect();
        blocks.push(Block { line, words: fence.split_whitespace().skip(1).collect(), text });
    }
    blocks
}

/// With `millrace` on its path, and both of its outputs in one. It leaves its last folder in `.here`.
fn bash(project: &Project, here: &Path, script: &str) -> Command {
    let mut bash = project.shell(&format!("exec 2>&1 </dev/null; trap 'pwd > \"$HERE\"' EXIT\n{script}"));
    bash.env("HERE", project.path(".here")).current_dir(here);
    bash
}

/// Whether `line` holds `wanted`, in which `…` stands for any text.
fn holds(line: &str, wanted: &str) -> bool {
    wanted.split('…').try_fold(line, |rest, part| Some(rest.split_once(part)?.1)).is_some()
}
