//! What users of each released version have still runs, is served and opens. `compatibility/keep` makes the folders.

mod pipelines;

use std::{
    fs,
    path::{Path, PathBuf},
};

use serde_json::Value;

use crate::support::{Db, Project, Service};

fn releases() -> Vec<PathBuf> {
    let entries = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/compatibility")).unwrap();
    let releases: Vec<_> =
        entries.map(|entry| entry.unwrap().path()).filter(|path| path.join("commands.md").exists()).collect();
    assert!(!releases.is_empty());
    releases
}

fn read(release: &Path, name: &str) -> String {
    fs::read_to_string(release.join(name)).unwrap()
}

/// The release's database and project, as its user left them.
fn restore(release: &Path) -> (Db, Project) {
    let db = Db::new();
    db.execute(&read(release, "database.sql"));
    let project = Project::new(&db, &read(release, "millrace.toml"));
    project.write("slowest.wasm", fs::read(release.join("slowest.wasm")).unwrap());
    (db, project)
}

#[test]
fn a_compiled_plugin_passes_its_cases() {
    for release in releases() {
        let (wasm, cases) = (release.join("slowest.wasm"), release.join("tests"));
        let arguments = ["plugin", "test", "--wasm", wasm.to_str().unwrap(), cases.to_str().unwrap()];
        Project::empty().millrace(&arguments).success().says("finds_the_slowest");
    }
}

#[test]
fn runs_go_on_from_a_stored_database_as_if_it_were_rebuilt() {
    for release in releases() {
        let (db, project) = restore(&release);
        let (totals, history) =
            ("table metrics.hourly order by 1, 2, 3", "select id, state from millrace.runs order by id");
        let before = (db.rows(totals), db.rows(history));
        project.millrace(&["run"]).success();
        assert_eq!(db.rows(totals), before.0);
        project.millrace(&["status"]).success().never_says("changed").says("paused");
        project.millrace(&["set-aside", "requests"]).success().says("40000");

        // The tables that it made take updates only if a migration has given them a replica identity.
        db.execute("create publication everything for all tables");
        db.execute(include_str!("compatibility/rows.sql"));
        db.execute("insert into customers values (3, 'paid')");
        project.millrace(&["run"]).success();
        let expected = "select count(*), sum(ms) from requests where path <> '/health'";
        assert_eq!(db.rows("select sum(n), sum(total) from metrics.hourly"), db.rows(expected));
        assert_eq!(db.value("select sum(requests) from metrics.slowest"), "120");
        project.millrace(&["verify", "requests", "slowest"]).success();
        assert!(db.rows(history).starts_with(&before.1));
    }
}

#[test]
fn the_api_takes_a_stored_key_and_still_has_all_that_it_described() {
    for release in releases() {
        let (_db, project) = restore(&release);
        let (server, key) =
            (Service::start(&project), serde_json::from_str::<Value>(&read(&release, "key.json")).unwrap());
        let keeper = server.with_headers(&[("x-api-key", key["key"].as_str().unwrap())]);
        assert!(keeper.get("plugins/spare/versions").expect(200)["items"][0]["digest"].is_string());
        assert!(keeper.get("audit").text().contains("spare"));

        let (then, now) =
            (serde_json::from_str(&read(&release, "openapi.json")).unwrap(), keeper.get("openapi.json").expect(200));
        assert_eq!(lost(&then, &now, ""), Vec::<String>::new());
    }
}

#[test]
fn every_command_still_takes_its_options() {
    for release in releases() {
        let page = read(&release, "commands.md");
        for section in page.split("\n## `millrace ").skip(1) {
            let (command, text) = section.split_once('`').unwrap();
            let help =
                Project::empty().millrace(&command.split(' ').chain(["--help"]).collect::<Vec<_>>()).success().stdout;
            let named = text.lines().filter_map(|line| {
                line.strip_prefix("| `").map_or(line.strip_prefix("Also "), |row| row.split('`').next())
            });
            for option in named.flat_map(|names| names.split([' ', '`'])).filter(|word| word.starts_with("--")) {
                assert!(help.contains(option), "`millrace {command}` no longer takes {option}");
            }
        }
    }
}

/// The places at which a document no longer says what it did. It may say more, and in other words.
fn lost(then: &Value, now: &Value, place: &str) -> Vec<String> {
    match (then, now) {
        (Value::Object(then), Value::Object(now)) => {
            let is_wording =
                |key: &str, value: &Value| ["description", "summary", "version"].contains(&key) && value.is_string();
            let kept = then.iter().filter(|(key, value)| !is_wording(key, value));
            kept.flat_map(|(key, value)| lost(value, now.get(key).unwrap_or(&Value::Null), &format!("{place}/{key}")))
                .collect()
        }
        (Value::Array(then), Value::Array(now)) => {
            let gone = then.iter().filter(|item| !now.iter().any(|other| lost(item, other, "").is_empty()));
            gone.map(|item| format!("{place}: {item}")).collect()
        }
        _ if then == now => Vec::new(),
        _ => vec![place.to_owned()],
    }
}

#[test]
fn a_lost_route_or_field_is_noticed() {
    let then = serde_json::json!({ "paths": { "/a": { "summary": "x", "required": ["id"] }, "/b": {} } });
    let now = serde_json::json!({ "paths": { "/a": { "summary": "y", "required": ["name"] }, "/c": {} } });
    assert_eq!(lost(&then, &now, ""), ["/paths//a/required: \"id\"", "/paths//b"]);
}
