//! The commands as a newcomer meets them.

use crate::support::{Child, Db, Project, Service, Sums, plugins::filter};

#[test]
fn what_init_prints_works_in_the_embedded_database() {
    let project = Project::empty();
    let printed = project.millrace(&["init"]).success().stdout;
    let steps = printed.split_once("Next:").unwrap().1;
    Child::spawn(project.shell(steps)).wait().success().says("slowest_ms").never_says("/health");

    let total = project.millrace(&["sql", "select sum(requests) as n from metrics.hourly", "--json"]).success();
    assert_eq!(total.json()[0]["n"], "15000");
    let mut folders = std::fs::read_dir(project.path(".millrace")).unwrap().map(|entry| entry.unwrap().path());
    let data = folders.find_map(|dir| [dir.join("data"), dir].into_iter().find(|dir| dir.join("PG_VERSION").exists()));
    assert!(!data.unwrap().join("postmaster.pid").exists(), "the embedded database is still running");

    let file = project.read("millrace.toml");
    project.millrace(&["init"]).failure(2).says("already exists");
    assert_eq!(project.read("millrace.toml"), file);
}

#[test]
fn the_demo_repairs_an_edited_row_in_one_screen() {
    let demo = Project::empty().millrace(&["demo"]).success().says("skip-bots").says("repairs 1 row");
    let search = demo.stdout.lines().filter(|line| line.contains("/search"));
    let figures = search.map(|line| line.split_whitespace().skip(3).map(|it| it.parse().unwrap()).collect());
    let figures: Vec<Vec<u32>> = figures.collect();
    assert_eq!(figures[1], [figures[0][0], figures[0][1] + 1, 9000], "{demo}");
    assert!(demo.stdout.lines().count() <= 36, "{demo}");
}

#[test]
fn the_served_demo_has_data_arriving_and_a_version_to_diff() {
    let project = Project::empty();
    let mut demo = Service::of(project.spawn(&["demo", "--log", "info", "--serve", "--listen", "127.0.0.1:0"]));
    let printed = demo.process.stdout();
    let key = printed.split_once("#key=").unwrap().1.lines().next().unwrap();
    let diff = demo.with_headers(&[("x-api-key", key)]).post("plugins/skip-bots/diff").expect(200);
    assert!(diff["tables"][0]["changed"].as_u64() > Some(0), "{diff}");
    demo.process.terminate().success();
}

#[test]
fn the_demo_prints_coverage_and_touches_nothing_of_the_users() {
    let (db, project) = (Db::new(), Project::empty());
    let demo = project.env("DATABASE_URL", db.url()).millrace(&["demo", "--preset", "drill4j"]).success();
    let report = demo.stdout.split_once("Coverage by build and package").unwrap().1;
    assert!(report.lines().filter(|line| line.contains(|c: char| c.is_ascii_digit())).count() >= 6, "{demo}");
    assert_eq!(db.value("select count(*) from pg_namespace where nspname in ('millrace', 'raw_data')"), "0");
    assert_eq!(std::fs::read_dir(project.dir()).unwrap().count(), 0);
}

#[test]
fn completions_name_the_commands() {
    for shell in ["bash", "zsh", "fish"] {
        Project::empty().millrace(&["completions", shell]).success().says("set-aside").says("adopt");
    }
}

#[test]
fn bad_usage_exits_with_2() {
    Project::empty().millrace(&["run"]).failure(2).says("millrace.toml");
    let Sums { project, .. } = Sums::new(Db::new(), "id", &[]);
    project.millrace(&["run", "event"]).failure(2).says("the closest name is `events`");
    project.millrace(&["run", "--from", "2027-01-01"]).failure(2).says("add `--reset`");
    project.millrace(&["run", "--reset", "--adopt"]).failure(2);
    project.millrace(&["runs", "99"]).failure(2).says("there is no run 99");
    project.millrace(&["sql", "selec 1"]).failure(1).says("syntax error");
}

#[test]
fn a_plugins_missing_file_stops_only_what_would_store_it() {
    let sums = Sums::new(Db::new(), "id", &["plugins.gate = 'gate.wasm'", "{}.steps = [{ plugin = 'gate' }]"]);
    let (project, missing) = (&sums.project, "`gate.wasm` does not exist");
    project.write("gate.wasm", filter("n", "ne", 2));
    sums.add(9).project.millrace(&["run"]).success();
    std::fs::remove_file(project.path("gate.wasm")).unwrap();

    project.millrace(&["status"]).success().says("metrics.sums");
    project.millrace(&["runs"]).success().says("complete");
    project.millrace(&["verify"]).success().says(missing).never_says("not in force");
    for command in ["run", "apply", "check"] {
        project.millrace(&[command]).failure(2).says("millrace.toml:4").says(missing);
    }
    assert_eq!(project.millrace(&["check", "--json"]).failure(2).json()["findings"][0]["place"], "plugins.gate");
    project.write("millrace.toml", project.read("millrace.toml").replace("metrics.sums", "metrics.others"));
    project.millrace(&["verify"]).success().says("pipeline `events` is not in force");
    project.env("DATABASE_URL", "postgres://127.0.0.1:1/none").millrace(&["check"]).failure(2).says(missing);
}

#[test]
fn reports_come_as_tables_and_as_json() {
    let sums = Sums::new(Db::new(), "id", &[]);
    let said = |arguments: &[&str]| sums.project.millrace(arguments).success();
    said(&["status"]).says("Nothing has run yet");
    let finding = &said(&["check", "--json"]).json()["findings"][0];
    assert_eq!((&finding["severity"], &finding["place"]), (&"note".into(), &"pipelines.events.source".into()));
    assert!(finding["message"].to_string().contains("exactly once"));
    let planned = said(&["apply", "--dry-run", "--json"]).json();
    assert_eq!(planned["changes"][0], serde_json::json!({ "object": "pipeline", "name": "events", "action": "add" }));
    sums.add(1234);
    said(&["run"]).says("1,234");
    sums.add(5);
    assert_eq!(said(&["run", "--json"]).json()["runs"][0]["outputs"][0]["rows_passed"], 5);
    said(&["status"]).says("metrics.sums").says("1239").never_says("shard").never_says("tenant");
    assert_eq!(said(&["runs", "--json"]).json()["runs"][1]["rows_read"], 1234);
    said(&["runs", "1"]).says("extract").says("load");
    assert_eq!(
        said(&["sql", "select 1.50 as a, null as b", "--json"]).json().to_string(),
        r#"[{"a":"1.50","b":null}]"#
    );

    let writer = sums.db.session();
    writer.execute(&format!("begin; {}", Sums::insert(1)));
    sums.add(1);
    said(&["run"]);
    let pid = writer.value("select pg_backend_pid()");
    said(&["status"]).says(&format!("held back by an open transaction of `postgres` (pid {pid})"));
}
