//! Resets, comparisons and staleness, through the built binary.

mod candidates;
mod faults;
pub mod fixture;
mod modes;
mod property;
mod purges;
mod stale;

use fixture::{Fixture, PIPELINE, TOTALS};

use crate::support::{Db, Project};

#[test]
fn a_reset_keeps_views_and_grants_and_shows_the_new_rows() {
    let it = Fixture::loaded(PIPELINE);
    let role = format!("{}_reader", it.db.name());
    it.db.execute(&format!(
        "CREATE VIEW metrics.seen AS SELECT sum(n) AS n FROM metrics.daily; CREATE ROLE {role};
         GRANT USAGE ON SCHEMA metrics TO {role}; GRANT SELECT ON metrics.seen, metrics.log TO {role}"
    ));
    it.ignore("/a");
    it.run(&["verify"]).success().says("is not in force as the file has it");
    it.run(&["apply"]).success();
    it.run(&["verify"]).failure(1).says("metrics.daily").says("differ from a rebuild");
    it.assert_exact("true");

    it.run(&["run", "--reset"]).success();
    it.assert_exact("path IS DISTINCT FROM '/a'");
    let seen = it.db.value(&format!("SET ROLE {role}; SELECT n, (SELECT count(*) FROM metrics.log) FROM metrics.seen"));
    assert_eq!(seen, "180|180");
    assert_eq!(it.tables_aside(), 0);
    it.run(&["verify"]).success();
}

#[test]
fn a_tenant_or_a_range_is_rebuilt_alone() {
    let it = Fixture::loaded(PIPELINE);
    it.ignore("/a");
    it.db.execute("INSERT INTO events (tenant, at, customer, path, bytes) VALUES ('new', today(), 1, '/b', 1)");
    it.db.execute("INSERT INTO events (tenant, at, customer, path, bytes) VALUES ('a', today(), 1, '/b', 1)");
    it.run(&["run", "--reset", "--tenant", "a"]).success();
    it.run(&["run"]).success();
    it.assert_exact("NOT (path IS NOT DISTINCT FROM '/a' AND tenant IS NOT DISTINCT FROM 'a')");

    it.db.execute(
        "INSERT INTO events (tenant, at, customer, path, bytes) VALUES ('b', today() - interval '4 days', 1, '/b', 1)",
    );
    it.run(&["run", "--reset", "--from", &it.day(5), "--to", &it.day(2)]).success();
    it.run(&["run"]).success();
    it.assert_exact(
        "NOT (path IS NOT DISTINCT FROM '/a' AND (tenant IS NOT DISTINCT FROM 'a'
              OR at >= today() - interval '5 days' AND at < today() - interval '2 days'))",
    );
}

#[test]
fn a_scope_that_would_cut_through_rows_is_refused_with_the_way_out() {
    let it = Fixture::loaded(PIPELINE);
    let noon = format!("{}T12:00", it.day(3));
    it.run(&["run", "--reset", "--output", "daily", "--from", &noon])
        .failure(1)
        .says("inside one day")
        .says(&it.day(2));
    it.run(&["run", "--reset", "--from", &it.day(1), "--to", &it.day(2)]).failure(1).says("range is empty");

    it.define(&format!("{PIPELINE}{}", TOTALS.replace("\"tenant\", ", "")));
    it.run(&["run"]).success();
    it.run(&["run", "--reset", "--from", &it.day(3)]).failure(1).says("combines rows of any time");
    it.run(&["run", "--reset", "--tenant", "a"]).failure(1).says("several tenants");
}

#[test]
fn a_tenant_spelt_unlike_its_checkpoints_is_refused() {
    let it = Fixture::loaded(
        &PIPELINE
            .replace("tenant = \"tenant\"\n", "tenant = \"customer\"\n")
            .replace("\"plan\", \"day", "\"plan\", \"customer\", \"day")
            .replace("\"path\", \"bytes\"]", "\"path\", \"bytes\", \"customer\"]"),
    );
    it.run(&["run", "--reset", "--tenant", "01"]).failure(1).says("write it as `1`");
    it.run(&["run", "--reset", "--tenant", "1"]).success();
    assert_eq!(it.db.value("SELECT sum(n) FROM metrics.daily"), "240");
}

#[test]
fn history_that_was_deleted_by_hand_is_not_lost_unasked() {
    let it = Fixture::loaded(PIPELINE);
    it.db.execute("DELETE FROM events WHERE at < today() - interval '5 days'");
    it.run(&["run", "--reset"]).failure(1).says("would lose history").says(&format!("--from {}", it.day(5)));
    it.run(&["run", "--reset", "--from", &it.day(5)]).success();
    assert_eq!(it.db.value("SELECT sum(n) FROM metrics.daily"), "240");
    it.run(&["run", "--reset", "--allow-loss"]).success();
    it.assert_exact("true");
}

#[test]
fn every_writer_of_a_table_is_rebuilt_with_it() {
    let pipeline = |name: &str| {
        format!(
            "[pipelines.{name}]\nsource = {{ table = \"{name}\", cursor = \"id\" }}\n\
             outputs.sums = {{ table = \"sums\", columns = [\"k\", \"n\"], key = [\"k\"], merge.n = \"sum\" }}\n"
        )
    };
    let db = Db::new();
    db.execute(
        "CREATE TABLE web (id serial PRIMARY KEY, k text, n int); CREATE TABLE shop (id serial PRIMARY KEY, k text, n int);
         INSERT INTO web (k, n) VALUES ('x', 1), (NULL, 2), ('', 4); INSERT INTO shop (k, n) VALUES ('x', 10), (NULL, 20)",
    );
    let project = Project::new(&db, &format!("version = 1\nname = \"p\"\n{}{}", pipeline("web"), pipeline("shop")));
    project.millrace(&["run"]).success();
    db.execute("UPDATE web SET n = n * 2; INSERT INTO shop (k, n) VALUES ('y', 5)");
    project.millrace(&["run", "web", "--reset"]).success();
    project.millrace(&["run"]).success();
    assert_eq!(db.rows("TABLE sums ORDER BY k"), ["|8", "x|12", "y|5", "NULL|24"]);

    let other = Project::new(&db, &format!("version = 1\nname = \"other\"\n{}", pipeline("web")));
    other.millrace(&["run", "--reset"]).failure(1).says("project `p` also writes");
    project.millrace(&["run", "--reset"]).success();
}

#[test]
fn partitioned_tables_and_keys_stored_twice_are_mended() {
    let it = Fixture::new(&format!("{PIPELINE}{TOTALS}"));
    it.db.execute(
        "CREATE SCHEMA metrics;
         CREATE TABLE metrics.log (tenant text, at timestamptz, path text, bytes int) PARTITION BY HASH (bytes);
         CREATE TABLE metrics.even PARTITION OF metrics.log FOR VALUES WITH (MODULUS 2, REMAINDER 0);
         CREATE TABLE metrics.odd PARTITION OF metrics.log FOR VALUES WITH (MODULUS 2, REMAINDER 1);
         CREATE TABLE metrics.totals (tenant text, path text, bytes bigint)",
    );
    it.run(&["run"]).success();
    let totals = it.db.rows("TABLE metrics.totals ORDER BY 1, 2");
    it.db.execute(
        "INSERT INTO metrics.totals TABLE metrics.totals; INSERT INTO metrics.log TABLE metrics.even;
         DELETE FROM metrics.odd WHERE path IS NULL; UPDATE metrics.daily SET n = 0 WHERE tenant IS NULL",
    );
    let found = it.run(&["verify", "--json"]).failure(1).json();
    let of_totals =
        found["tables"].as_array().unwrap().iter().find(|table| table["table"] == "metrics.totals").unwrap();
    assert_eq!((&of_totals["removed"], &of_totals["added"]), (&totals.len().into(), &0.into()));
    it.run(&["run", "--reset"]).success();
    it.assert_exact("true");
    assert_eq!(it.db.rows("TABLE metrics.totals ORDER BY 1, 2"), totals);
}

#[test]
fn an_open_transaction_neither_stops_a_reset_nor_loses_its_row() {
    let it = Fixture::loaded(PIPELINE);
    let open = it.db.session();
    open.execute("BEGIN; INSERT INTO events (tenant, at, customer, path, bytes) VALUES ('a', today(), 1, '/b', 7)");
    it.add_events(12);
    it.ignore("/a");
    it.run(&["run", "--reset"]).success().says("left for a later run");
    it.assert_exact("id <= 240 AND path IS DISTINCT FROM '/a'");
    open.execute("COMMIT");
    it.run(&["run"]).success();
    it.assert_exact("path IS DISTINCT FROM '/a'");
}

#[test]
fn a_restored_source_is_rebuilt_even_past_an_interrupted_reset() {
    let it = Fixture::loaded(PIPELINE);
    it.run_with_fault("rebuild.caught_up=kill@1", &["run", "--reset"]).wait().failure(137);
    it.db.execute("DELETE FROM events WHERE id > 120; SELECT setval('events_id_seq', 120)");
    it.run(&["run"]).failure(1).says("has gone back");
    it.run(&["run", "--reset"]).success();
    it.add_events(12);
    it.run(&["run"]).success();
    it.assert_exact("true");
}

#[test]
fn verify_judges_only_the_rows_that_runs_have_loaded() {
    let it = Fixture::loaded(PIPELINE);
    it.db.execute("INSERT INTO events (tenant, at, customer, path, bytes) VALUES ('a', today(), 9, '/b', 1)");
    it.run(&["run"]).success();
    it.db.execute("INSERT INTO customers VALUES (9, 'a', 'late')");
    it.add_events(12);
    it.run(&["verify"]).success();

    // The range brings the waiting row in, and no run may add it again.
    it.run(&["run", "--reset", "--from", &it.day(0)]).success();
    it.run(&["run"]).success();
    it.assert_exact("true");
}

#[test]
fn a_new_column_is_filled_by_a_reset() {
    let it = Fixture::loaded(PIPELINE);
    it.define(&PIPELINE.replace("n = \"count\"", "n = \"count\", most = \"max(bytes)\""));
    it.run(&["apply"]).success();
    assert_eq!(it.run(&["verify", "--json"]).success().json()["tables"][0]["added_columns"][0], "most");
    it.run(&["run", "--reset"]).success();
    assert_eq!(it.db.value("SELECT count(*) - count(most), max(most) FROM metrics.daily"), "0|6");
    assert_eq!(it.stale(), [""; 0]);
}

#[test]
fn a_chain_is_rebuilt_in_order_and_a_follower_left_behind_is_repaired() {
    let follower = r#"
        [pipelines.paths]
        after = ["events"]
        source = { table = "metrics.log", cursor = "at" }
        outputs.bytes = { table = "metrics.paths", columns = ["path", "bytes"], key = ["path"], merge.bytes = "sum" }
    "#;
    let it = Fixture::loaded(&format!("{PIPELINE}{follower}"));
    let agree =
        || it.db.value("SELECT (SELECT sum(bytes) FROM metrics.paths) = (SELECT sum(bytes) FROM metrics.log)") == "t";
    it.ignore("/a");
    it.run(&["run", "events", "--reset"]).success();
    assert!(!agree());
    it.run(&["status", "paths"]).success().says("may have changed");
    it.run(&["run", "paths"]).success();
    assert!(agree());
    it.ignore("/b");
    it.run(&["run", "--reset"]).success();
    it.assert_exact("path IS DISTINCT FROM '/b'");
    assert!(agree());
    assert_eq!(it.stale(), [""; 0]);
}
