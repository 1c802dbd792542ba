//! Drill4J's environment variables.

use super::Drill;
use crate::support::Server;

#[test]
fn each_database_has_its_own_host_port_user_password_and_tls() {
    const RAW_PASSWORD: &str = "p@ss:w/o?r#d&x=1 +%41 ${HOME} ü\\\"";
    const METRICS_PASSWORD: &str = " 100% ";
    let (plain, secure) = (Server::start(&[]), Server::start_with_tls(&[]));
    let (raw, metrics) = (Drill::made_in(plain.db()), Drill::made_in(secure.db()));
    raw.db.execute(&format!(
        r#"create role "the reader" login password '{RAW_PASSWORD}' in role pg_read_all_data, pg_read_all_stats"#
    ));
    metrics.expect().db.execute(&format!(
        "drop schema raw_data cascade; create role writer login superuser password '{METRICS_PASSWORD}'"
    ));
    plain.set_hba("host all postgres 127.0.0.1/32 trust\nhost all all 127.0.0.1/32 scram-sha-256");
    secure.set_hba("hostssl all postgres 127.0.0.1/32 trust\nhostssl all all 127.0.0.1/32 scram-sha-256");

    let project = &raw.project;
    let connections = [
        ("DB", "127.0.0.1", &raw.db, "the reader", RAW_PASSWORD, "false"),
        ("METRICS_DB", "localhost", &metrics.db, "writer", METRICS_PASSWORD, "TRUE"),
    ];
    for (prefix, host, db, user, password, tls) in connections {
        let port = db.port().to_string();
        let parts = [
            ("HOST", host),
            ("PORT", &port),
            ("NAME", db.name()),
            ("USER_NAME", user),
            ("PASSWORD", password),
            ("SSL", tls),
        ];
        for (part, value) in parts {
            project.env(&format!("DRILL_{prefix}_{part}"), value);
        }
    }
    project.env("DRILL_DB_MAX_POOL_SIZE", "1").env("DRILL_METRICS_DB_MAX_POOL_SIZE", "1");
    raw.run().never_says("p@ss");
    assert_eq!(metrics.differences(), super::NONE);
    assert_eq!(metrics.count("millrace.pipelines p where p::text ~ 'ss.{0,3}w|100%'"), 0);

    project.env("DRILL_DB_SSL", "true");
    assert!(!project.millrace(&["check"]).says("TLS").status.success());
    project.env("DRILL_DB_SSL", "false").env("DRILL_METRICS_DB_PASSWORD", "mistaken");
    project.millrace(&["run"]).failure(1).says("password authentication failed").never_says("mistaken");
    project.env("DRILL_DB_PORT", "db:5432");
    project.millrace(&["run"]).failure(2).says("DRILL_DB_PORT must be a port number");
}

#[test]
fn the_smallest_sizes_change_no_result() {
    let drill = Drill::made();
    drill.project.env("DRILL_ETL_EXTRACTION_LIMIT", "300").env("DRILL_ETL_BATCH_SIZE", "7");
    drill.project.env("DRILL_ETL_FETCH_SIZE", "11").env("DRILL_ETL_BUFFER_SIZE", "1");
    drill.project.env("DRILL_ETL_TRANSFORMATION_BUFFER_SIZE", "13").env("DRILL_ETL_LOGGING_FREQUENCY", "1");
    drill.run();
    drill.assert_right();
    assert!(drill.count("millrace.checkpoints where revision >= 3") > 0, "the limit must split the coverage");

    drill.project.env("DRILL_ETL_FETCH_SIZE", "many");
    drill.project.millrace(&["run"]).failure(2).says("DRILL_ETL_FETCH_SIZE");
}

#[test]
fn the_delay_holds_back_new_rows_and_the_window_finds_backdated_ones() {
    let drill = Drill::made();
    drill.project.env("DRILL_ETL_PROCESSING_DELAY", "600").env("DRILL_ETL_CONSISTENCY_WINDOW", "3600");
    drill.expect().cover("").raw("insert into test_sessions (id, group_id) values ('new', 'shop')").run();
    assert_eq!(drill.differences(), super::NONE);

    drill.project.unset("DRILL_ETL_PROCESSING_DELAY");
    drill.run();
    drill.raw(
        "insert into test_sessions (id, group_id, created_at) values ('old', 'shop', now() - interval '30 minutes')",
    );
    drill.run();
    drill.assert_right();
}

#[test]
fn they_do_not_stop_another_project() {
    let db = crate::support::Db::new();
    let project = crate::support::Project::new(&db, "version = 1\nname = 'other'");
    project.env("DRILL_DB_PORT", "tcp://127.0.0.1:5432").millrace(&["check"]).success();
}
