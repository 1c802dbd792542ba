//! Runs that rebuild, beside raw rows that were purged and parents that have gone.

use crate::support::{Db, Project};

/// Two shops, with two rows each on every day from 1 to 10 January.
const ITEMS: &str = "CREATE TABLE items (id serial PRIMARY KEY, shop text, at timestamptz, n int DEFAULT 1,
                                         changed timestamptz NOT NULL DEFAULT now());
    INSERT INTO items (shop, at) SELECT 's' || i % 2, '2020-01-01'::timestamptz + i / 2 * interval '12 hours'
    FROM generate_series(0, 39) i;
    UPDATE items SET changed = at";
const DAILY: &str = r#"outputs.o.table = "o"
    outputs.o.steps = [{ plugin = "rollup", with = { by = ["shop", "day(at) as day"], columns.n = "sum(n)" } }]"#;
const TOTALS: &str = r#"outputs.o.table = "o"
    outputs.o.steps = [{ plugin = "rollup", with = { by = ["shop"], columns.n = "sum(n)" } }]"#;

fn loaded(source: &str, outputs: &str) -> (Db, Project) {
    let db = Db::new();
    db.execute(ITEMS);
    db.execute(
        "CREATE TABLE shops (name text PRIMARY KEY, city text); INSERT INTO shops VALUES ('s0', 'a'), ('s1', 'b')",
    );
    let file = format!(
        "version = 1\nname = \"p\"\ntuning.writer_wait = \"50ms\"\n[pipelines.items]\n\
         source = {{ table = \"items\", mode = \"updated\", cursor = \"changed\"{source} }}\n{outputs}"
    );
    let project = Project::new(&db, &file);
    project.millrace(&["run"]).success();
    (db, project)
}

fn total(db: &Db) -> String {
    db.value("SELECT sum(n) FROM o")
}

#[test]
fn purged_buckets_stay_through_runs_and_resets() {
    let (db, project) = loaded(r#", time = "at""#, DAILY);
    db.execute("DELETE FROM items WHERE at < '2020-01-05 06:00'");

    let reader = db.session();
    reader.execute("BEGIN; SELECT count(*) FROM items");
    db.execute("INSERT INTO items (shop, at) VALUES ('s0', '2020-01-11')");
    project.millrace(&["run"]).success();
    assert_eq!(db.value("SELECT sum(n) FROM o WHERE day < '2020-01-11'"), "40");
    drop(reader);

    db.execute("UPDATE items SET n = 3, changed = now() WHERE id = 30");
    project.millrace(&["run"]).success();
    assert_eq!(total(&db), "43");
    project.millrace(&["verify"]).success();

    project.millrace(&["run", "--reset"]).failure(1).says("--from 2020-01-06");
    project.millrace(&["run", "--reset", "--from", "2020-01-06"]).success();
    assert_eq!(total(&db), "43");
    project.millrace(&["run", "--reset", "--allow-loss"]).success();
    assert_eq!(total(&db), db.value("SELECT sum(n) FROM items"));
}

#[test]
fn a_change_in_a_half_purged_bucket_fails_the_run_and_shows_in_status() {
    let (db, project) = loaded(r#", time = "at", tenant = "shop""#, DAILY);
    db.execute("DELETE FROM items WHERE shop = 's0' AND at < '2020-01-01 06:00'");
    db.execute("UPDATE items SET n = 11, changed = now() WHERE shop = 's1' AND at = '2020-01-01 12:00'");
    project.millrace(&["run"]).success();
    assert_eq!(total(&db), "50");

    db.execute(
        "UPDATE items SET n = 101, changed = now() WHERE shop = 's0' AND at IN ('2020-01-01 12:00', '2020-01-09')",
    );
    project.millrace(&["run"]).failure(1).says("purged").says("--allow-loss");
    assert_eq!(total(&db), "150");
    project.millrace(&["status"]).success().says("purged");
}

#[test]
fn totals_are_not_rebuilt_after_a_purge() {
    for source in ["", r#", time = "at""#, r#", time = "changed""#] {
        let (db, project) = loaded(source, TOTALS);
        db.execute("UPDATE items SET n = 2, changed = now() WHERE id = 1");
        project.millrace(&["run"]).success();
        assert_eq!(total(&db), "41");

        db.execute("DELETE FROM items WHERE id <= 20; INSERT INTO items (shop, at) VALUES ('s0', '2020-01-11')");
        project.millrace(&["run"]).failure(1).says("purged");
        project.millrace(&["run", "--reset"]).failure(1).says("--allow-loss");
        assert_eq!(total(&db), "41");

        project.millrace(&["run", "--reset", "--allow-loss"]).success();
        db.execute("INSERT INTO items (shop, at) VALUES ('s0', '2020-01-11')");
        project.millrace(&["run"]).success();
        assert_eq!(total(&db), db.value("SELECT sum(n) FROM items"));
    }
}

#[test]
fn a_run_does_not_remove_the_rows_of_a_parent_that_has_gone() {
    let join = r#", time = "at", joins = [{ table = "shops", on = { shop = "name" }, columns = ["city"] }]"#;
    let (db, project) = loaded(join, DAILY);
    db.execute("INSERT INTO items (shop, at) VALUES ('unknown', '2020-01-03')");
    project.millrace(&["run"]).success();

    db.execute("DELETE FROM shops WHERE name = 's1'; UPDATE items SET n = 2, changed = now() WHERE id = 9");
    project.millrace(&["run"]).success();
    assert_eq!(total(&db), "41");
}

#[test]
fn leaving_mode_updated_takes_a_reset() {
    let (db, project) = loaded(r#", time = "at", tenant = "shop""#, DAILY);
    project.write("millrace.toml", project.read("millrace.toml").replace(r#"mode = "updated", "#, ""));
    db.execute("INSERT INTO items (shop, at) VALUES ('s0', '2020-01-11')");
    project.millrace(&["run"]).failure(2).says("would count them again");
    project.millrace(&["run", "--reset"]).success();
    db.execute("INSERT INTO items (shop, at) VALUES ('s1', '2020-01-11')");
    project.millrace(&["run"]).success();
    assert_eq!(total(&db), "42");
}

#[test]
fn another_key_takes_a_reset() {
    let (db, project) = loaded(r#", time = "at""#, DAILY);
    project.write("millrace.toml", project.read("millrace.toml").replace(r#""shop", "#, ""));
    project
        .millrace(&["run"])
        .failure(2)
        .says("has a row for each (day, shop), but output `o` now gives a row for each (day)");
    project.millrace(&["run", "--reset", "--from", "2020-01-05"]).failure(2).says("a row for each (day)");
    project.millrace(&["run", "--reset"]).success();
    db.execute("INSERT INTO items (shop, at) VALUES ('s1', '2020-01-02')");
    project.millrace(&["run"]).success();
    assert_eq!(
        db.rows("SELECT shop, day, n FROM o ORDER BY 2"),
        db.rows("SELECT NULL, date_trunc('day', at), sum(n) FROM items GROUP BY 2 ORDER BY 2")
    );
    assert!(!project.millrace(&["check"]).success().stderr.contains("no unique index"));
}
