//! Plays the scripts in `tests/cases/`, whose README gives their format.

use std::{
    collections::BTreeMap,
    env, fs,
    path::{Path, PathBuf},
};

use serde_json::Value;

use crate::support::{Db, Outcome, Project, Session};

/// One test for the cases whose names begin with each word.
macro_rules! areas {
    ($($area:ident),*) => {
        const AREAS: &[&str] = &[$(stringify!($area)),*];
        $(#[test] fn $area() { play_all(stringify!($area)); })*
    };
}

areas!(adopt, cursor, errors, join, late, load, plugin, source, tenant, types, updated);

#[test]
fn every_case_is_in_an_area() {
    for (name, _) in cases() {
        assert!(AREAS.iter().any(|area| name.starts_with(&format!("{area}_"))), "no test plays `{name}`");
    }
}

fn cases() -> BTreeMap<String, PathBuf> {
    let entries = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases")).unwrap();
    let dirs = entries.map(|entry| entry.unwrap().path()).filter(|path| path.is_dir());
    dirs.map(|dir| (dir.file_name().unwrap().to_str().unwrap().to_owned(), dir)).collect()
}

fn play_all(area: &str) {
    let mut cases = cases();
    cases.retain(|name, _| name.starts_with(&format!("{area}_")));
    assert!(!cases.is_empty());
    cases.retain(|name, _| name.contains(&env::var("CASE").unwrap_or_default()));
    let failures: Vec<String> = cases.values().filter_map(|dir| play(dir).err()).collect();
    assert!(failures.is_empty(), "\n{}", failures.join("\n\n"));
}

/// Stops at the first step whose output differs, unless the script is being rewritten.
fn play(dir: &Path) -> Result<(), String> {
    let path = dir.join("script.txt");
    let script = fs::read_to_string(&path).unwrap();
    let (mut stage, rewrite) = (Stage::new(dir), env::var_os("UPDATE_EXPECT").is_some());
    let (mut lines, mut rewritten) = (script.lines().enumerate().peekable(), Vec::new());
    while let Some((number, line)) = lines.next() {
        rewritten.push(line.to_owned());
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        let (actor, first) = line.split_once("> ").unwrap_or_else(|| panic!("{path:?}:{}: not a step", number + 1));
        let mut text = first.to_owned();
        while let Some((_, more)) = lines.next_if(|(_, line)| line.starts_with("  ")) {
            rewritten.push(more.to_owned());
            text = format!("{text}\n{}", more.trim_start());
        }
        let mut expected = Vec::new();
        while let Some((_, line)) = lines.next_if(|(_, line)| line.starts_with('=')) {
            expected.push(line[1..].trim());
        }

        let output = stage.step(actor, &text);
        let actual: Vec<&str> = output.iter().flat_map(|text| text.lines()).map(str::trim).collect();
        let same = actual.len() == expected.len() && expected.iter().zip(&actual).all(|(e, a)| fits(e, a));
        if !same && !rewrite {
            let (expected, actual) = (expected.join("\n"), actual.join("\n"));
            return Err(format!(
                "{}:{}: {line}\n--- expected\n{expected}\n--- got\n{actual}",
                path.display(),
                number + 1
            ));
        }
        for line in actual {
            let line = expected.iter().find(|pattern| fits(pattern, line)).unwrap_or(&line);
            rewritten.push(format!("= {line}").trim_end().to_owned());
        }
    }
    if rewrite {
        fs::write(path, rewritten.join("\n") + "\n").unwrap();
    }
    Ok(())
}

/// `...` in the pattern stands for any text.
fn fits(pattern: &str, line: &str) -> bool {
    let Some((head, rest)) = pattern.split_once("...") else { return pattern == line };
    line.strip_prefix(head).is_some_and(|tail| (0..=tail.len()).filter_map(|at| tail.get(at..)).any(|t| fits(rest, t)))
}

/// One case's databases, sessions and project.
struct Stage {
    db: Db,
    role: String,
    project: Project,
    sessions: BTreeMap<String, Session>,
}

impl Stage {
    fn new(dir: &Path) -> Self {
        let db = Db::new();
        let role = format!("{}_role", db.name());
        db.execute(&format!("create role {role} login"));
        let project = Project::new(&db, &fs::read_to_string(dir.join("millrace.toml")).unwrap());
        project.env("ROLE_URL", db.url_as(&role)).write("villain.wasm", include_bytes!("guests/villain.wasm"));
        Self { db, role, project, sessions: BTreeMap::new() }
    }

    fn step(&mut self, actor: &str, text: &str) -> Vec<String> {
        let lines = match actor {
            "millrace" => self.millrace(text),
            "edit" => self.edit(text),
            session => self.sql(session, &text.replace("$ROLE", &self.role).replace("$DB", self.db.name())),
        };
        lines.iter().map(|line| line.replace(&self.role, "$ROLE").replace(self.db.name(), "$DB")).collect()
    }

    fn edit(&self, text: &str) -> Vec<String> {
        let (old, new) = text.split_once(" =>").expect("an edit is `old => new`");
        let file = self.project.read("millrace.toml");
        assert_eq!(file.matches(old).count(), 1, "`{old}` must be in the project file once");
        self.project.write("millrace.toml", file.replace(old, new.trim()));
        Vec::new()
    }

    fn sql(&mut self, session: &str, statements: &str) -> Vec<String> {
        let connect = || match session {
            "remote" => {
                let remote = Db::new();
                self.project.env("REMOTE_URL", remote.url_as(&self.role));
                remote.session()
            }
            _ => self.db.session(),
        };
        let session = self.sessions.entry(session.to_owned()).or_insert_with(connect);
        session.try_rows(statements).unwrap_or_else(|error| vec![format!("SQL failed: {error}")])
    }

    fn millrace(&self, text: &str) -> Vec<String> {
        let (faults, words): (Vec<&str>, Vec<&str>) = text.split_whitespace().partition(|word| word.contains('@'));
        self.project.env("MILLRACE_FAULTS", faults.join(","));
        let summary: Option<fn(&Value) -> Vec<String>> = match words[0] {
            "run" => Some(balances),
            "status" => Some(status),
            "set-aside" => Some(set_aside),
            _ => None,
        };
        let arguments: Vec<&str> = words.into_iter().chain(summary.map(|_| "--json")).collect();
        let outcome = self.project.millrace(&arguments);
        let mut lines = match summary.filter(|_| !outcome.stdout.is_empty()) {
            Some(summary) => summary(&outcome.json()),
            None => outcome.stdout.lines().filter(|line| !line.is_empty()).map(str::to_owned).collect(),
        };
        lines.extend(complaints(&outcome));
        lines
    }
}

/// What follows the log on standard error, and the exit code of a failure.
fn complaints(outcome: &Outcome) -> impl Iterator<Item = String> {
    let is_report = |line: &&str| ["error", "warning:", "note:"].iter().any(|start| line.starts_with(start));
    let report = outcome.stderr.lines().skip_while(move |line| !is_report(line) && !line.contains("panicked"));
    let code = outcome.status.code().filter(|&code| code != 0).map(|code| format!("exit {code}"));
    report.filter(|line| !line.is_empty()).map(str::to_owned).chain(code)
}

fn items<'a>(value: &'a Value, key: &str) -> &'a [Value] {
    value[key].as_array().unwrap_or_else(|| panic!("no list `{key}` in {value}"))
}

fn text<'a>(value: &'a Value, key: &str) -> &'a str {
    value[key].as_str().unwrap_or("null")
}

/// The counts that are not zero.
fn counts(value: &Value, prefix: &str, names: &[&str]) -> String {
    let count = |name: &&str| (value[format!("{prefix}{name}")].as_u64().unwrap(), name.replace('_', " "));
    let counts = names.iter().map(count).filter(|(rows, _)| *rows > 0);
    counts.map(|(rows, name)| format!(", {name} {rows}")).collect()
}

/// Each run's log and outputs. Every output must balance.
fn balances(report: &Value) -> Vec<String> {
    const FATES: [&str; 4] = ["ignored", "waiting", "set_aside", "passed"];
    let mut lines = Vec::new();
    for run in items(report, "runs") {
        lines.extend(items(run, "log").iter().map(|line| format!("log: {}", line.as_str().unwrap())));
        let mut outputs = Vec::new();
        for output in items(run, "outputs").iter().filter(|output| output["rows_read"] != 0) {
            let accounted: u64 = FATES.iter().map(|fate| output[format!("rows_{fate}")].as_u64().unwrap()).sum();
            assert_eq!(output["rows_read"], accounted, "{output}");
            let (name, read) = (text(output, "output"), &output["rows_read"]);
            outputs.push(format!("{name}: read {read}{}", counts(output, "rows_", &FATES)));
        }
        if outputs.is_empty() && run["state"] == "complete" {
            outputs.push("nothing read".to_owned());
        }
        outputs.sort();
        lines.extend(outputs);
    }
    lines
}

fn status(report: &Value) -> Vec<String> {
    let mut lines = Vec::new();
    for pipeline in items(report, "pipelines") {
        for output in items(pipeline, "outputs") {
            for checkpoint in items(output, "checkpoints") {
                let tenant = checkpoint["tenant"].as_str().map_or(String::new(), |tenant| format!(" for `{tenant}`"));
                let ledger = counts(checkpoint, "", &["waiting", "overdue", "set_aside"]);
                lines.push(format!("{}{tenant} at {}{ledger}", text(output, "name"), text(checkpoint, "position")));
                lines.extend(items(checkpoint, "stale").iter().map(|why| format!("stale: {}", why.as_str().unwrap())));
            }
        }
        let remarks = ["held_by", "problem", "null_cursors"].into_iter();
        let remarks = remarks.filter(|&key| !pipeline[key].is_null() && pipeline[key] != 0);
        lines.extend(remarks.map(|key| format!("{key}: {}", pipeline[key])));
    }
    lines
}

fn set_aside(report: &Value) -> Vec<String> {
    let row = |row: &Value| format!("{} {}: {}", text(row, "output"), row["data"], text(row, "error"));
    report["rows"].as_array().map_or(vec![report.to_string()], |rows| rows.iter().map(row).collect())
}
