//! The example in `examples/collectors`: as its README has it run, and with a kill at each stage.

use std::{collections::BTreeSet, fs, path::Path, process::Command};

use super::{deliver, tree};
use crate::support::{Child, Db, Project};

const EXAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/collectors");

fn copy(part: &str, to: &Path) {
    let from = Path::new(EXAMPLE).join(part);
    tree(&from).iter().for_each(|name| deliver(&to.join(name), fs::read(from.join(name)).unwrap()));
}

fn start() -> (Db, Project) {
    let db = Db::new();
    let project = Project::new(&db, include_str!("../../examples/collectors/millrace.toml"));
    (db, project)
}

fn closed(db: &Db) -> String {
    db.value("SELECT string_agg(to_char(starts_at, 'MI'), ' ' ORDER BY starts_at) FROM millrace.intervals WHERE state = 'closed'")
}

/// The minutes of the intervals that are closed after each part of the story.
const CLOSED: [&str; 4] = ["30", "15 30", "00 15 30", "00 15 30"];

fn check_the_end(db: &Db, project: &Project) {
    assert_eq!(db.value("SELECT string_agg(call::text, ' ' ORDER BY call) FROM metrics.calls"), "1 2 3 5 6 7 8 9 10");
    assert_eq!(db.rows("TABLE metrics.lines ORDER BY 1"), ["030111|85", "030222|40", "035444|115", "089333|60"]);
    assert_eq!(db.rows("SELECT calls, seconds FROM metrics.quarters ORDER BY quarter"), ["3|135", "4|135", "2|30"]);
    assert_eq!(
        db.rows("SELECT state, delivered, missing, rows, duplicates FROM millrace.intervals ORDER BY starts_at"),
        ["closed|{north,south}|{east}|3|1", "closed|{east,north,south}|{}|4|1", "closed|{east,north,south}|{}|2|1"]
    );
    let files: Vec<_> = tree(&project.path("inbox")).iter().map(|name| name.replace("calls_20270131_", "")).collect();
    let expected = "east/done/1015.csv east/done/1030.csv east/skipped/1000.csv \
                    north/done/1000.csv north/done/1015.csv north/done/1030.csv \
                    north/imperror/1015.csv north/imperror/1015.csv.error \
                    south/done/1000.csv south/done/1015.csv south/done/1030.csv";
    assert_eq!(files.join(" "), expected);
    let note = project.read("inbox/north/imperror/calls_20270131_1015.csv.error");
    assert!(note.starts_with("line 3, column `seconds`: `ten`"), "{note}");
    assert_eq!(db.value("SELECT count(*) FROM millrace.inbox_1"), "0");
}

#[test]
fn the_readme_ends_with_the_right_rows_folders_and_intervals() {
    let (db, project) = start();
    ["first", "mended", "late"].iter().for_each(|part| copy(part, &project.path(part)));
    let mut seen = Vec::new();
    for block in include_str!("../../examples/collectors/README.md").split("```sh\n").skip(1) {
        let (millrace, mut shell) = (project.command(&[]), Command::new("bash"));
        let script = format!("millrace() {{ \"$0\" \"$@\"; }}\n{}", block.split("```").next().unwrap());
        shell.args(["-ec", &script]).arg(millrace.get_program()).current_dir(project.dir());
        for (name, value) in millrace.get_envs() {
            match value {
                Some(value) => shell.env(name, value),
                None => shell.env_remove(name),
            };
        }
        let outcome = Child::spawn(shell).wait().success();
        if block.contains("millrace status") {
            outcome.says("10:00:00 UTC waits for `east`").says("10:15:00 UTC waits for `north`");
        }
        seen.push(closed(&db));
    }
    assert_eq!(
        db.value("SELECT count(*) FROM millrace.runs WHERE (pipeline, kind) = ('quarters', 'incremental')"),
        "3"
    );
    assert_eq!(seen, CLOSED);
    check_the_end(&db, &project);
}

#[test]
fn a_kill_at_each_stage_changes_nothing() {
    // In the order in which a run passes them, so that each run gets a little further than the one before.
    let points = [
        "inbox.fetched",
        "inbox.turned_away",
        "inbox.before_commit",
        "inbox.landed",
        "sink.before_commit",
        "sink.after_commit",
        "inbox.loaded",
        "inbox.closed",
        "inbox.before_move",
        "inbox.moved",
        "inbox.trimmed",
    ];
    let ((db, project), mut killed) = (start(), BTreeSet::new());
    for (part, expected) in [Some("first"), Some("mended"), None, Some("late")].into_iter().zip(CLOSED) {
        part.iter().for_each(|part| copy(part, &project.path("inbox")));
        project.env("TIMEOUT", if part.is_none() { "0s" } else { "15m" });
        for point in points {
            let outcome = project.env("MILLRACE_FAULTS", format!("{point}=kill@1")).millrace(&["run", "calls"]);
            match outcome.status.code() {
                Some(137) => drop(killed.insert(point)),
                _ => drop(outcome.success()),
            }
            // An interval is closed only if its rows are there, and only then are its files in `done/`.
            let has_rows = "SELECT count(*) FROM millrace.intervals i WHERE state = 'closed'
                            AND rows = (SELECT count(*) FROM metrics.calls WHERE quarter = starts_at)";
            let closed = db.value("SELECT count(*) FROM millrace.intervals WHERE state = 'closed'");
            assert!(closed == "0" || db.value(has_rows) == closed, "after {point}");
            let done = tree(&project.path("inbox/south")).iter().filter(|name| name.starts_with("done/")).count();
            assert!(done <= closed.parse().unwrap(), "after {point}");
        }
        project.unset("MILLRACE_FAULTS").millrace(&["run"]).success();
        assert_eq!(closed(&db), expected);
    }
    assert_eq!(killed, points.into());
    check_the_end(&db, &project);
    project.millrace(&["verify"]).success();
}

#[test]
fn a_lost_connection_at_each_stage_changes_nothing() {
    let (db, project) = start();
    let points = ["turned_away", "before_commit", "landed", "loaded", "closed", "moved"];
    project.env("MILLRACE_FAULTS", points.map(|point| format!("inbox.{point}=lose@1")).join(","));
    copy("first", &project.path("inbox"));
    project.millrace(&["run"]).success().says("trying again");
    project.unset("MILLRACE_FAULTS").env("TIMEOUT", "0s");
    for part in ["mended", "late"] {
        copy(part, &project.path("inbox"));
        // Two at once.
        let mut other = project.spawn(&["run"]);
        project.millrace(&["run"]).success();
        other.wait().success();
    }
    check_the_end(&db, &project);
}
