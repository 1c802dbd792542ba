//! What the other tests take on trust from `support`.

use crate::support::{Db, Project, Server, Session};

#[test]
fn rows_read_as_in_psql_and_sessions_are_apart() {
    let db = Db::new();
    db.execute("CREATE TABLE t (n int, at timestamptz, tags text[]); INSERT INTO t VALUES (1, '2027-01-02', '{a}')");
    let writer = db.session();
    writer.execute("BEGIN");
    assert_eq!(writer.copy_in("COPY t FROM STDIN (FORMAT csv)", "2,,\n"), 1);
    assert_eq!(db.value("TABLE t"), "1|2027-01-02 00:00:00+00|{a}");
    writer.execute("COMMIT");
    db.wait_until("SELECT count(*) = 2 FROM t");
    assert_eq!(db.rows("TABLE t ORDER BY n")[1], "2|NULL|NULL");
    assert!(Db::new().try_rows("TABLE t").unwrap_err().contains("does not exist"));
}

#[test]
fn a_server_crashes_restarts_and_fails_over() {
    let primary = Server::start(&[("work_mem", "5MB")]);
    let db = primary.db();
    db.execute("CREATE TABLE t AS SELECT 1 AS n");
    primary.stop_immediately();
    primary.restart();
    assert!(primary.log().contains("automatic recovery"));
    assert_eq!(db.value("SELECT n, current_setting('work_mem') FROM t"), "1|5MB");

    let standby = primary.standby(&[]);
    db.execute("INSERT INTO t VALUES (2)");
    db.on(&standby).wait_until("SELECT sum(n) = 3 AND pg_is_in_recovery() FROM t");
    let files = primary.data_dir();
    drop(primary);
    assert!(!files.exists());
    standby.promote();
    db.on(&standby).execute("INSERT INTO t VALUES (3)");
}

#[test]
fn a_server_offers_a_certificate_that_verifies() {
    let server = Server::start_with_tls(&[]);
    let url = format!("{}?sslmode=verify-full&sslrootcert={}", server.db().url(), server.root_certificate().display());
    assert_eq!(Session::connect(&url).value("SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()"), "t");
}

#[test]
#[should_panic(expected = "unexpected argument '--nonsense'")]
fn an_unexpected_exit_code_shows_the_output() {
    Project::empty().millrace(&["--nonsense"]).success();
}
