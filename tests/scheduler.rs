//! What `serve` does unasked. When things fall due is tested in `millrace-scheduler`, with a controlled clock.

use std::{
    io::{Read, Write},
    net::TcpStream,
    thread,
    time::Duration,
};

use crate::support::{Child, Db, Project, Server};

const KEY: &str = "a-key-for-the-tests-of-the-scheduler";

pub const EVENTS: &str = "create table events (id serial primary key, kind text default 'a', n int default 1);
                          insert into events select from generate_series(1, 3)";

/// A pipeline that sums `events` into a table of its name.
pub fn pipeline(name: &str, settings: &str) -> String {
    format!(
        "[pipelines.{name}]\n{settings}\nsource = {{ table = 'events', cursor = 'id' }}
         outputs.sums = {{ table = 'metrics.{name}', columns = ['kind', 'n'], key = ['kind'], merge.n = 'sum' }}\n"
    )
}

pub fn file(parts: &[&str]) -> String {
    format!("version = 1\nname = 'ops'\n{}", parts.join("\n"))
}

pub fn project(db: &Db, parts: &[&str]) -> Project {
    db.execute(EVENTS);
    Project::new(db, &file(parts))
}

pub struct Serving {
    pub child: Child,
    address: String,
}

impl Serving {
    pub fn start(project: &Project) -> Self {
        let mut child = project.env("MILLRACE_API_KEY", KEY).spawn(&["serve", "--listen", "127.0.0.1:0"]);
        let line = child.wait_for_log("listening on http://");
        Self { child, address: line.rsplit("//").next().unwrap().trim().to_owned() }
    }

    /// The body of a reply that must have `status`. `request` is a method and a path.
    #[track_caller]
    pub fn ask(&self, request: &str, status: u16) -> String {
        self.ask_with(KEY, request, status)
    }

    #[track_caller]
    fn ask_with(&self, key: &str, request: &str, status: u16) -> String {
        let (mut stream, mut reply) = (TcpStream::connect(&self.address).unwrap(), String::new());
        write!(stream, "{request} HTTP/1.0\r\nAuthorization: Bearer {key}\r\nContent-Length: 0\r\n\r\n").unwrap();
        stream.read_to_string(&mut reply).unwrap();
        assert!(reply.starts_with(&format!("HTTP/1.0 {status}")), "{request}: {reply}");
        reply.split_once("\r\n\r\n").unwrap().1.to_owned()
    }
}

#[test]
fn a_server_does_without_huge_pages() {
    let db = Db::new();
    let project = project(&db, &[&pipeline("a", "")]);
    let server = Serving::start(&project);
    let status = std::fs::read_to_string(format!("/proc/{}/status", server.child.id())).unwrap();
    assert!(status.contains("THP_enabled:\t0"), "{status}");
}

#[test]
fn two_servers_fire_each_time_once_and_follow_a_pause() {
    let db = Db::new();
    let clock = pipeline("clock", "schedule = '* * * * * ?'");
    let project = project(&db, &[&pipeline("a", "schedule = '* * * * * ?'"), &clock]);
    project.millrace(&["apply"]).success();
    // Every firing is a move of the mark.
    db.execute(
        "create table starts (at timestamptz);
         create function note() returns trigger language plpgsql as 'begin insert into starts values (new.at); return null; end';
         create trigger note after update on millrace.schedule_marks for each row when (new.pipeline = 'a') execute function note()",
    );
    let mut servers = [Serving::start(&project), Serving::start(&project)];
    db.wait_until("select count(*) >= 3 from millrace.runs where pipeline = 'a' and state = 'complete'");
    servers[0].ask("POST /api/v1/pipelines/a/pause", 200);

    let runs = |name: &str| db.value(&format!("select count(*) from millrace.runs where pipeline = '{name}'"));
    let tick = || {
        db.wait_until(&format!("select count(*) > {} + 1 from millrace.runs where pipeline = 'clock'", runs("clock")))
    };
    tick();
    let paused = runs("a");
    tick();
    assert_eq!(runs("a"), paused);
    assert_eq!(db.value("select count(distinct date_trunc('second', at)) = count(*) from starts"), "t");
    // Firings may share a run, but no run is without one of its own.
    let firings = "select (select max(at) from starts where at <= started_at) from millrace.runs where pipeline = 'a'";
    assert_eq!(db.value(&format!("select count(distinct at) from ({firings}) served (at)")), paused);
    assert_eq!(
        db.rows("select distinct trigger, state from millrace.runs where pipeline = 'a'"),
        ["schedule|complete"]
    );
    assert_eq!(db.rows("table metrics.a"), ["a|3"]);
    for server in &mut servers {
        server.child.terminate().success();
    }
}

#[test]
fn missed_times_become_one_run_which_a_stop_does_not_use_up() {
    let db = Db::new();
    let project = project(&db, &[&pipeline("a", "schedule = '0 0 0 1 1 ? 2020-2025'")]);
    let mut server = Serving::start(&project);
    db.wait_until("select count(*) = 1 from millrace.schedule_marks");
    server.child.terminate().success();
    db.execute("update millrace.schedule_marks set at = '2019-06-01'");

    let mut server = Serving::start(project.env("MILLRACE_FAULTS", "sink.before_commit=hang@1"));
    server.child.wait_for_log("hanging");
    server.child.terminate().success();
    let mut server = Serving::start(project.unset("MILLRACE_FAULTS"));
    db.wait_until("select state = 'complete' from millrace.last_runs");
    server.child.terminate().success();
    assert_eq!(db.rows("select state from millrace.runs order by id"), ["aborted", "complete"]);
    assert_eq!(db.rows("table metrics.a"), ["a|3"]);
}

#[test]
fn continuous_leaves_no_record_when_idle_and_outlasts_the_database() {
    let postgres = Server::start(&[]);
    let db = postgres.db();
    let project = project(&db, &[&pipeline("a", "schedule = 'continuous'")]);
    let mut server = Serving::start(&project);
    db.wait_until("select n = 3 from metrics.a");
    db.wait_until("select caught_up_at > finished_at from millrace.last_runs");
    assert_eq!(db.rows("select trigger, rows_read from millrace.runs"), ["continuous|3"]);

    postgres.stop();
    thread::sleep(Duration::from_millis(500));
    postgres.restart();
    db.execute("insert into events default values");
    db.wait_until("select n = 4 from metrics.a");
    server.child.terminate().success();
}

#[test]
fn after_follows_a_success_from_anywhere_and_an_orphan_is_an_error() {
    let db = Db::new();
    let hook = "on_success.sql = 'insert into seen select n from metrics.a'";
    let project = project(&db, &[&pipeline("a", hook)]);
    project.millrace(&["run"]).failure(1).says("the rows are committed, but `on_success` of `a` failed");
    let server = Serving::start(&project);
    project.write("millrace.toml", file(&[&pipeline("a", hook), &pipeline("b", "after = ['a']")]));
    project.millrace(&["apply"]).success();

    db.execute("create table seen (n int); insert into events default values");
    project.env("MILLRACE_FAULTS", "sink.before_commit=kill@1").millrace(&["run", "a"]).failure(137);
    db.wait_until("select error like '%killed%' from millrace.last_runs");
    project.unset("MILLRACE_FAULTS").millrace(&["run", "a"]).success();
    db.wait_until("select state = 'complete' from millrace.last_runs where pipeline = 'b'");
    let runs = db.rows("select pipeline, trigger, state from millrace.runs order by id");
    assert_eq!(runs, ["a|cli|error", "a|cli|error", "a|cli|complete", "b|after|complete"]);
    assert_eq!(db.rows("table seen"), ["4"]);

    server.ask_with("wrong", "GET /metrics", 401);
    let metrics = server.ask("GET /metrics", 200);
    for line in [
        r#"millrace_runs_total{project="ops",pipeline="a",state="error"} 2"#,
        r#"millrace_rows_read_total{project="ops",pipeline="b"} 4"#,
        r#"millrace_rows_written_total{project="ops",pipeline="a",output="sums"} 2"#,
        r#"millrace_rows_waiting{project="ops",pipeline="a",output="sums"} 0"#,
        r#"millrace_last_run_failed{project="ops",pipeline="a"} 0"#,
        "# TYPE millrace_lag_seconds gauge",
    ] {
        assert!(metrics.lines().any(|found| found == line), "no `{line}` in:\n{metrics}");
    }
}

#[test]
fn removes_what_has_expired_and_rebuilds_what_is_stale() {
    let db = Db::new();
    let expiring = "[pipelines.old]
                    schedule = 'continuous'
                    retention = { raw = '1d', schedule = '* * * * * ?' }
                    source = { table = 'visits', cursor = 'id', time = 'at' }
                    outputs.copy = { table = 'metrics.visits', key = ['id'] }";
    db.execute(
        "create table visits (id serial primary key, at timestamptz);
         insert into visits (at) values (now() - interval '2 days'), (now())",
    );
    let rebuilding = pipeline("a", "schedule = 'continuous'\nrebuild_stale = true");
    let project = project(&db, &[expiring, &rebuilding]);
    let _server = Serving::start(&project);
    db.wait_until("select array_agg(id) = '{2}' from visits");
    assert_eq!(db.rows("select id from metrics.visits order by id"), ["1", "2"]);

    db.wait_until("select n = 3 from metrics.a");
    let narrower = rebuilding.replace("cursor = 'id'", "cursor = 'id', where = 'id > 1'");
    project.write("millrace.toml", file(&[expiring, &narrower])).millrace(&["apply"]).success();
    db.execute("update millrace.schedule_marks set at = at - interval '1 minute' where duty = 'rebuild_stale'");
    db.wait_until("select n = 2 from metrics.a");
}

#[test]
fn pruning_keeps_errors_and_the_last_run() {
    let db = Db::new();
    let project = project(&db, &["history.runs = 2", &pipeline("a", "on_success.sql = 'table ready'")]);
    project.millrace(&["run", "--log", "trace"]).failure(1).says("source read").says("committed").says("output loaded");
    db.execute("create table ready ()");
    for _ in 0..3 {
        project.millrace(&["run"]).success();
    }
    assert_eq!(db.rows("select id, state from millrace.runs order by id"), ["1|error", "3|complete", "4|complete"]);
    db.execute("update millrace.runs set finished_at = finished_at - interval '31 days'");
    project.millrace(&["run"]).success();
    assert_eq!(db.rows("select id from millrace.runs order by id"), ["1", "5"]);
    assert_eq!(db.rows("select run_id, state from millrace.last_runs"), ["5|complete"]);
    assert_eq!(db.value("select sum(value) from millrace.totals where measure = 'runs'"), "5");
}

#[test]
fn the_consolidation_example_runs_by_command_and_by_server() {
    let db = Db::new();
    let project = Project::new(&db, include_str!("../examples/consolidation/millrace.toml"));
    project.millrace(&["sql", include_str!("../examples/consolidation/setup.sql")]).success();
    project.millrace(&["run"]).success();
    let days = "select * from metrics.sales_daily join metrics.growth_daily using (day) order by day";
    assert_eq!(db.rows(days), ["2027-03-01|3|2500|NULL", "2027-03-02|3|6000|3500"]);

    let server = Serving::start(&project);
    db.execute("insert into raw_data.web_orders (day, cents) values ('2027-03-01', 4000)");
    for name in ["web", "shops"] {
        server.ask(&format!("POST /api/v1/pipelines/{name}/runs?wait=true"), 200);
    }
    db.wait_until("select cents = 6500 from metrics.best_day");
    assert_eq!(db.rows(days), ["2027-03-01|4|6500|NULL", "2027-03-02|3|6000|-500"]);
    let metrics = server.ask("GET /metrics", 200);
    for name in ["plugin_seconds_total", "plugin_peak_memory_bytes"] {
        let start = format!(r#"millrace_{name}{{project="consolidation",pipeline="web",plugin="rollup"}} "#);
        let value = metrics.lines().find_map(|line| line.strip_prefix(&start)?.parse::<f64>().ok());
        assert!(value > Some(0.0), "no {name} in:\n{metrics}");
    }
}
