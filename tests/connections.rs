//! Reaching a database, and losing it.

mod limits;
mod pooler;
mod secrets;
mod tls;
mod urls;

use crate::support::{Child, Db, Outcome, Project, Server, Sums, free_port};

/// Stops a read at the row with id 2500 for as long as another session holds advisory lock 1.
const GATE: &str = r#"{}.source.computed.n = "case when id = 2500 then gate(n) else n end""#;
/// Stable, so that only the read calls it, and not the questions before it.
const GATE_FUNCTION: &str = "create function gate(n bigint) returns bigint stable language plpgsql
                             as 'begin perform pg_advisory_xact_lock_shared(1); return n; end'";
const AT_GATE: &str = "select count(*) > 0 from pg_locks where locktype = 'advisory' and objid = 1 and not granted";
const SMALL_COMMITS: &str = "tuning = { commit_rows = 1000, batch_rows = 100 }";

/// A project with no pipeline, and a home folder of its own, so that no file of libpq's is found by chance.
fn bare_project() -> Project {
    let project = Project::empty();
    project.write("millrace.toml", "version = 1\nname = 'bare'").env("HOME", project.dir());
    project
}

fn ask(project: &Project, url: &str, query: &str) -> Outcome {
    project.env("DATABASE_URL", url).millrace(&["sql", "--json", &format!("select ({query})::text as answer")])
}

/// The answer to a query over `url`, which must be psql's as well.
#[track_caller]
fn answer_like_psql(project: &Project, url: &str, query: &str) -> String {
    let answer = ask(project, url, query).success().json()[0]["answer"].as_str().unwrap().to_owned();
    assert_eq!(psql(project, query).success().stdout.trim(), answer, "{url}");
    answer
}

/// Expects that Millrace does not connect, for this reason, and that psql does not either.
#[track_caller]
fn refused_like_psql(project: &Project, url: &str, reason: &str) {
    ask(project, url, "true").failure(1).says(reason);
    psql(project, "true").failure(2);
}

fn psql(project: &Project, query: &str) -> Outcome {
    Child::spawn(project.shell(&format!(r#"psql -XAtw "$DATABASE_URL" -c "select ({query})::text""#))).wait()
}

#[test]
fn a_run_outlives_a_restart_and_a_crash_of_the_server() {
    let server = Server::start(&[]);
    for stop in [Server::stop, Server::stop_immediately] {
        let sums = Sums::new(server.db(), "id", &[GATE, SMALL_COMMITS]);
        let gate = sums.add(5000).db.session();
        gate.execute(GATE_FUNCTION);
        gate.execute("select pg_advisory_lock(1)");
        let mut run = sums.project.spawn(&["run"]);
        sums.db.wait_until(AT_GATE);
        sums.db.wait_until("select position = 2000 from millrace.checkpoints");
        stop(&server);
        server.restart();
        run.wait().success().says("trying again");
        sums.assert_exact();
        assert_eq!(
            sums.db.value("select state, o.rows_read from millrace.runs, millrace.run_outputs o"),
            "complete|5000"
        );
    }
}

#[test]
fn a_read_that_a_standby_cancels_is_tried_again() {
    let primary = Server::start(&[]);
    let sums = Sums::new(primary.db(), "id", &[GATE, SMALL_COMMITS, r#"{}.source.database = "${STANDBY}""#]);
    sums.add(5000).db.execute(GATE_FUNCTION);
    let standby = primary.standby(&[("max_standby_streaming_delay", "0")]);
    let copy = sums.db.on(&standby);
    sums.project
        .env("STANDBY", copy.url())
        .millrace(&["check"])
        .success()
        .says("and repairs that: a standby cannot see");

    let gate = copy.session();
    gate.execute("select pg_advisory_lock(1)");
    let mut run = sums.project.spawn(&["run"]);
    copy.wait_until(AT_GATE);
    sums.db.wait_until("select position = 2000 from millrace.checkpoints");
    sums.db.execute("begin; lock events; select pg_current_xact_id(); commit");
    run.wait_for_log("conflict with recovery");
    drop(gate);
    run.wait().success();
    sums.assert_exact();
}

#[test]
fn tls_is_used_and_verified() {
    let server = Server::start_with_tls(&[]);
    let sums = Sums::new(server.db(), "id", &[]);
    let run =
        |options: &str| sums.project.env("DATABASE_URL", format!("{}?{options}", sums.db.url())).millrace(&["run"]);
    run("sslmode=disable").failure(1).says("no encryption");
    run("sslmode=verify-full").failure(1).says("certificate");
    for options in
        [&format!("sslmode=verify-full&sslrootcert={}", server.root_certificate().display()), "sslmode=require", ""]
    {
        sums.add(100);
        run(options).success();
        sums.assert_exact();
    }
}

#[test]
fn a_password_is_used_but_never_shown_or_stored() {
    let server = Server::start(&[]);
    server.set_hba("host all postgres 127.0.0.1/32 trust\nhost all all 127.0.0.1/32 scram-sha-256");
    let db = server.db();
    let source = format!(r#"{{}}.source.database = "{}""#, db.url_as("reader:s%40fe-hunter2"));
    let sums = Sums::new(db, "id", &[&source]);
    sums.add(10).db.execute("create role reader login password 'another'");
    let run = || sums.project.millrace(&["run"]).never_says("hunter2");
    run().failure(1).says("as `reader`: password authentication failed");
    sums.db.execute("alter role reader password 's@fe-hunter2'");
    run().failure(2).says("permission denied for table events");
    sums.db.execute("grant select on events to reader");
    run().success();
    sums.assert_exact();

    let stored = sums.db.rows("select database_to_xml(true, false, '')").concat();
    assert!(stored.contains("postgres://reader:") && !stored.contains("hunter2"));
    sums.project.millrace(&["status", "--json"]).success().never_says("hunter2");
}

#[test]
fn a_database_out_of_reach_is_named_without_its_password() {
    let sums = Sums::new(Db::new(), "id", &[]);
    let port = free_port();
    let urls = [
        (
            format!("postgres://app:hunter2@127.0.0.1:{port}/shop"),
            format!("database `shop` at 127.0.0.1:{port} as `app`"),
        ),
        (sums.db.url_as("postgres:hunter2") + "_missing", "_missing\" does not exist".to_owned()),
        ("postgres://app:hunter2@127.0.0.1:port/shop".to_owned(), "URL is not valid".to_owned()),
        ("host=127.0.0.1 password=hunter2".to_owned(), "does not begin with postgres://".to_owned()),
    ];
    for (url, message) in urls {
        sums.project.env("DATABASE_URL", url).millrace(&["run"]).failure(1).says(&message).never_says("hunter2");
    }
}
