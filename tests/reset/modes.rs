//! Pipelines whose runs rebuild.

use crate::support::{Db, Project};

fn project(db: &Db, pipeline: &str) -> Project {
    Project::new(db, &format!("version = 1\nname = \"p\"\n[pipelines.items]\n{pipeline}"))
}

/// The rows that a run read, and those that it wrote.
#[track_caller]
fn run(project: &Project) -> (u64, u64) {
    let run = &project.millrace(&["run", "--json"]).success().json()["runs"][0];
    (run["rows_read"].as_u64().unwrap(), run["outputs"][0]["rows_written"].as_u64().unwrap_or_default())
}

#[test]
fn mode_full_deletes_or_flags_the_rows_that_have_gone() {
    let db = Db::new();
    db.execute(
        "CREATE TABLE items (id int PRIMARY KEY, name text); INSERT INTO items VALUES (1, 'a'), (2, 'b'), (3, 'c')",
    );
    let project = project(
        &db,
        r#"source = { table = "items", mode = "full" }
           outputs.flagged = { table = "flagged", key = ["id"], gone = "gone_at" }
           outputs.plain = { table = "plain", key = ["id"] }"#,
    );
    let flagged = || db.rows("SELECT id, name, gone_at IS NOT NULL FROM flagged ORDER BY id");
    assert_eq!(run(&project), (3, 3));
    db.execute("DELETE FROM items WHERE id = 2; UPDATE items SET name = 'z' WHERE id = 3");
    assert_eq!(run(&project), (2, 2));
    assert_eq!(flagged(), ["1|a|f", "2|b|t", "3|z|f"]);
    assert_eq!(db.rows("TABLE plain ORDER BY id"), ["1|a", "3|z"]);

    let when = db.value("SELECT gone_at FROM flagged WHERE id = 2");
    assert_eq!(run(&project), (2, 0));
    project.millrace(&["verify"]).success();
    project.millrace(&["run", "--reset"]).success();
    assert_eq!(db.value("SELECT gone_at FROM flagged WHERE id = 2"), when);

    db.execute("INSERT INTO items VALUES (2, 'b')");
    assert_eq!(run(&project), (3, 1));
    assert_eq!(flagged(), ["1|a|f", "2|b|f", "3|z|f"]);

    project.write("millrace.toml", project.read("millrace.toml").replace("key = [\"id\"], gone", "gone"));
    project.millrace(&["check"]).failure(2).says("without a `key`");
}

const ITEMS: &str = "CREATE TABLE items (id serial PRIMARY KEY, shop text, at timestamptz, n int, version bigserial);
    CREATE INDEX ON items (shop, version);
    INSERT INTO items (shop, at, n) SELECT 's' || i % 2, '2020-01-01'::timestamptz + i / 4 * interval '1 day', 1
    FROM generate_series(0, 11) i";
const UPDATED: &str =
    r#"source = { table = "items", mode = "updated", cursor = "version", time = "at", tenant = "shop" }"#;

#[test]
fn mode_updated_rebuilds_just_the_buckets_that_were_touched() {
    let db = Db::new();
    db.execute(ITEMS);
    let rollup = r#"{ plugin = "rollup", with = { by = ["shop", "day(at) as day"], columns.n = "sum(n)" } }"#;
    let project = project(&db, &format!("{UPDATED}\noutputs.daily = {{ table = \"daily\", steps = [{rollup}] }}"));
    assert_eq!(run(&project), (12, 6));
    assert_eq!(run(&project), (0, 0));
    db.execute("UPDATE items SET n = 5, version = DEFAULT WHERE id = 5");
    assert_eq!(run(&project), (4, 1));

    project.millrace(&["run", "--reset"]).success();
    assert_eq!(run(&project), (0, 0));
    db.execute("UPDATE items SET shop = 'new', version = DEFAULT WHERE id IN (1, 3)");
    project.env("MILLRACE_FAULTS", "rebuild.before_commit=kill@1").millrace(&["run"]).failure(137);
    // One checkpoint serves all tenants, so a run for one takes in the changes of all.
    let report = project.unset("MILLRACE_FAULTS").millrace(&["run", "--tenant", "s1", "--json"]).success().json();
    assert_eq!(report["runs"][0]["rows_read"], 4);
    assert_eq!(run(&project), (0, 0));

    // The day between two that were touched is not read.
    db.execute("UPDATE items SET n = 7, version = DEFAULT WHERE id IN (2, 12)");
    assert_eq!(run(&project), (8, 2));
    assert_eq!(
        db.rows("SELECT shop, day, n FROM daily ORDER BY 1, 2"),
        db.rows("SELECT shop, date_trunc('day', at), sum(n) FROM items GROUP BY 1, 2 ORDER BY 1, 2")
    );
}

#[test]
fn a_ranged_reset_keeps_rows_that_have_changed_since_the_last_run() {
    let db = Db::new();
    db.execute(ITEMS);
    let project = project(&db, &format!("{UPDATED}\noutputs.copy = {{ table = \"copy\", key = [\"id\"] }}"));
    run(&project);
    db.execute("UPDATE items SET n = 5, version = DEFAULT WHERE id IN (1, 12)");
    project.millrace(&["run", "--reset", "--from", "2020-01-02"]).success();
    assert_eq!(db.value("SELECT count(*), sum(n) FROM copy"), "12|16");
    run(&project);
    assert_eq!(db.value("SELECT count(*), sum(n) FROM copy"), "12|20");
}

#[test]
fn a_row_that_a_check_refuses_is_set_aside_by_a_rebuild_too() {
    let copies = r#"{}.outputs.copies = { table = "copies", columns = ["id", "n"] }"#;
    let sums = crate::support::Sums::new(crate::support::Db::new(), "id", &[copies, r#"{}.on_error = "set_aside""#]);
    sums.db.execute("create table copies (id bigint, n bigint check (n <> 3), note text check (note <> ''))");
    sums.add(5);
    for command in [&["run"][..], &["verify"], &["run", "--reset"]] {
        sums.project.millrace(command).success();
        assert_eq!(sums.db.rows("select n from copies order by 1"), ["1", "2", "4", "5"]);
    }
}
