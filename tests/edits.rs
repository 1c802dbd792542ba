//! Changes of logic are previewed as SQL would show them, and make the metrics stale only if they change rows.

use serde_json::{Value, json};

use crate::support::{Db, Project, Service, plugins::edited_filter};

const FILE: &str = "
    version = 1
    name = 'edited'
    plugins.gate = 'gate.wasm'
    [pipelines.sales]
    schedule = '0 0 0 1 1 ?'
    steps = [{ plugin = 'gate' }]
    source = { table = 'sales', cursor = 'id', time = 'at', tenant = 'shop' }
    outputs.daily.table = 'metrics.daily'
    outputs.daily.steps = [{ plugin = 'rollup', with.by = ['shop', 'day(at) as day'], with.columns = { total = 'sum(n)' } }]
    [pipelines.all]
    source = { table = 'sales', cursor = 'id' }
    outputs.one = { table = 'metrics.one', steps = [{ plugin = 'rollup', with.columns.rows = 'count' }] }";

const DAILY: &str = "select shop, at::date as day, sum(n) as total from sales";

/// A filter that keeps the rows whose `n` is below a limit, and always states the same `behaviour`.
fn gate(limit: i64) -> Vec<u8> {
    let stating =
        "(i32.store (i32.const 228) (i32.const 512)) (i32.store (i32.const 232) (i32.const 1)) (i32.const 128))";
    edited_filter("n", "lt_s", limit, |text| text.replacen("(i32.const 128))", stating, 1))
}

fn loaded() -> (Db, Project) {
    let db = Db::new();
    db.execute(
        "create table sales (id bigserial primary key, at timestamptz not null, shop text, n bigint not null);
         insert into sales (at, shop, n)
         select '2020-01-01Z'::timestamptz + i * interval '1 hour', 's' || i % 40, i from generate_series(0, 999) i",
    );
    let project = Project::new(&db, FILE);
    project.write("gate.wasm", gate(5000)).millrace(&["run"]).success();
    (db, project)
}

/// How many rows SQL adds, removes and changes between two conditions.
fn by_sql(db: &Db, before: &str, after: &str) -> String {
    db.value(&format!(
        "select count(*) - count(a.total), count(*) - count(b.total), count(*) filter (where a.total <> b.total)
         from ({DAILY} where {before} group by 1, 2) a full join ({DAILY} where {after} group by 1, 2) b using (shop, day)"
    ))
}

fn counts(table: &Value) -> String {
    format!("{}|{}|{}", table["added"], table["removed"], table["changed"])
}

fn edit(project: &Project, from: &str, to: &str) {
    assert!(FILE.contains(from));
    project.write("millrace.toml", FILE.replacen(from, to, 1));
}

#[test]
fn diff_previews_any_edit_and_applies_none() {
    let (db, project) = loaded();
    db.execute("insert into sales (at, shop, n) select at, shop, n + 1 from sales where id % 3 = 0");
    project.millrace(&["run"]).success();
    let state = || {
        let tables = "select count(*) from pg_tables where schemaname in ('metrics', 'millrace')";
        ["table metrics.daily", "table millrace.pipelines", "table millrace.checkpoints", tables].map(|it| db.rows(it))
    };
    // What is wrong with the stored rows is not put down to an edit.
    db.execute("update metrics.daily set total = -1 where shop = 's1'");
    let before = state();
    let diff =
        |more: &[&str]| project.millrace(&[&["diff", "--json"][..], more].concat()).success().json()["tables"].take();
    project.millrace(&["diff"]).success().says("no edit");

    edit(&project, "tenant = 'shop'", "tenant = 'shop', where = 'n % 5 > 0'");
    assert_eq!(counts(&diff(&[])[0]), by_sql(&db, "true", "n % 5 > 0"));
    let part = "shop = 's5' and at >= '2020-01-20Z'";
    let narrowed = diff(&["--tenant", "s5", "--from", "2020-01-20"]);
    assert_eq!(counts(&narrowed[0]), by_sql(&db, part, &format!("{part} and n % 5 > 0")));
    assert_eq!(diff(&["all"]), json!([]));

    edit(&project, "total = 'sum(n)'", "top = 'max(n)', total = 'sum(n)'");
    let table = &diff(&[])[0];
    let sample = &table["samples"][0]["after"];
    let top = format!(
        "select max(n) from sales where shop = '{}' and date_trunc('day', at) = '{}'",
        sample["shop"].as_str().unwrap(),
        sample["day"].as_str().unwrap()
    );
    assert!(table["added_columns"] == json!(["top"]) && sample["top"] == db.value(&top), "{table}");

    edit(&project, "day(at) as day", "month(at) as month");
    let months = db.value("select count(distinct (shop, date_trunc('month', at))) from sales");
    assert_eq!(counts(&diff(&[])[0]), format!("{months}|{}|0", before[0].len()));
    project.millrace(&["diff"]).success().says("(- in force, + edited)").says("month");

    edit(&project, "metrics.one", "metrics.other");
    assert_eq!(counts(&diff(&[])[0]), "1|0|0");
    project.millrace(&["diff"]).success().says("no longer write metrics.one");

    project.write("millrace.toml", FILE).write("gate.wasm", gate(900));
    assert_eq!(counts(&diff(&[])[0]), by_sql(&db, "true", "n < 900"));
    edit(&project, "sum(n)", "sum(nothing)");
    project.millrace(&["diff"]).failure(2).says("nothing");
    assert_eq!(state(), before);
}

#[test]
fn a_dry_run_names_the_fields_and_whether_a_reset_is_needed() {
    let (_db, project) = loaded();
    let planned = || project.millrace(&["apply", "--dry-run", "--json"]).success().json()["changes"][0].take();
    edit(&project, "0 0 0 1 1 ?", "0 0 0 2 1 ?");
    assert_eq!(json!([planned()["fields"], planned()["needs_reset"]]), json!([["schedule"], false]));
    edit(&project, "sum(n)", "sum(n + 1)");
    assert_eq!(planned()["fields"], json!(["outputs.daily.steps.0.with.columns.total"]));
    project.millrace(&["apply", "--dry-run"]).success().says("a reset is needed").says("the settings of `rollup`");
    edit(&project, "cursor = 'id'", "cursor = 'at'");
    project
        .millrace(&["apply", "--dry-run"])
        .failure(2)
        .says("changes source.cursor")
        .says("only `millrace run --reset`");

    project.write("millrace.toml", FILE).write("gate.wasm", gate(6000));
    assert_eq!(planned()["needs_reset"], false);
    project.write("gate.wasm", gate(999));
    assert_eq!(planned()["reasons"], json!(["plugin `gate` changed"]));
    project.millrace(&["status"]).success().never_says("stale");
}

#[test]
fn a_build_makes_the_metrics_stale_if_its_results_differ() {
    let (db, project) = loaded();
    let api = Service::start(&project);
    let is_stale = || api.get("pipelines/sales").expect(200)["stale"] == true;
    project.write("gate.wasm", gate(6000)).millrace(&["apply"]).success();
    assert!(!is_stale());

    db.execute("update metrics.daily set total = -1 where shop = 's1'");
    api.upload("plugins/gate", &gate(999)).expect(200);
    assert_eq!(counts(&api.post("plugins/gate/diff").expect(200)["tables"][0]), by_sql(&db, "true", "n < 999"));
    api.post("plugins/gate/activate").expect(200);
    assert!(is_stale());
    api.post("plugins/gate/rollback").expect(200);
    assert!(!is_stale());

    api.upload("plugins/gate?activate=true", &gate(500)).expect(200);
    api.post("reset?wait=true").expect(200);
    assert!(!is_stale());
    assert_eq!(db.value("select sum(total) from metrics.daily"), db.value("select sum(n) from sales where n < 500"));
}

#[test]
fn applying_elsewhere_does_not_bring_back_a_build_that_was_rolled_back() {
    let (db, old) = loaded();
    let new = Project::new(&db, FILE);
    new.write("gate.wasm", gate(10)).millrace(&["apply"]).success();
    let api = Service::start(&new);
    let active = || api.get("plugins/gate").expect(200)["active"].take();
    api.post("plugins/gate/rollback").expect(200);
    old.millrace(&["apply"]).success();

    new.millrace(&["apply"]).success().says("version 2, which was rolled back");
    new.millrace(&["run"]).success().says("was rolled back");
    assert_eq!(active(), 1);
    new.millrace(&["apply", "--force"]).success().says("brings back version 2");
    assert_eq!(active(), 2);
    new.millrace(&["apply"]).success().never_says("rolled back");
}

#[test]
fn status_has_a_line_for_each_output_and_a_tenants_reset_leaves_other_pipelines_alone() {
    let (db, project) = loaded();
    let status = project.millrace(&["status"]).success().stdout;
    assert!(status.lines().count() == 3 && status.contains(" 40 "), "{status}");

    project.write("gate.wasm", gate(500)).millrace(&["apply"]).success();
    db.execute("update metrics.one set rows = 7");
    project.millrace(&["run", "--reset", "--tenant", "s1"]).success();
    assert_eq!(db.value("select rows from metrics.one"), "7");
    assert_eq!(
        db.value("select sum(total) from metrics.daily where shop = 's1'"),
        db.value("select sum(n) from sales where shop = 's1' and n < 500")
    );
    let status = project.millrace(&["status"]).success().says("for 39 of 40 tenants").stdout;
    assert!(status.lines().count() < 10, "{status}");
    project.millrace(&["run", "all", "--reset", "--tenant", "s1"]).failure(1).says("has no tenants");
}
