//! `explain` agrees with plain SQL, and says what it cannot tell.

use serde_json::{Value, json};

use crate::support::{Db, Project, Service, plugins::filter};

const SCHEMA: &str = "
    create table plans (id int primary key, plan text);
    insert into plans values (0, 'free'), (1, 'paid');
    create table sales (id bigserial primary key, at timestamptz not null, shop text, plan_id int, n bigint not null,
                        price numeric, tags text[] default '{a,a,b}', secret text default 'hush');
    insert into sales (at, shop, plan_id, n, price)
    select '2020-01-01Z'::timestamptz + i * interval '1 hour', nullif('s' || i % 3, 's2'), i % 2, i % 10,
           (array[1.5, 1.50, 2])[1 + i % 3]
    from generate_series(0, 239) i";

const FILE: &str = "
    version = 1
    name = 'explained'
    plugins.gate = 'gate.wasm'
    [pipelines.sales]
    steps = [{ plugin = 'gate' }]
    [pipelines.sales.source]
    table = 'sales'
    cursor = 'id'
    time = 'at'
    tenant = 'shop'
    joins = [{ table = 'plans', on.plan_id = 'id', columns = ['plan'] }]
    [pipelines.sales.outputs]
    daily.table = 'metrics.daily'
    daily.steps = [{ plugin = 'rollup', with.by = ['shop', 'day(at) as day', 'plan'], with.columns = { total = 'sum(n)', p50 = 'quantile(n, 0.5)' } }]
    monthly.table = 'metrics.monthly'
    monthly.from = 'daily'
    monthly.steps = [{ plugin = 'rollup', with.by = ['month(day) as month'], with.columns.total = 'sum(total)' }]
    tagged.table = 'metrics.tagged'
    tagged.steps = [{ plugin = 'rollup', with.by = ['unnest(tags) as tag', 'price', 'n > 4 as large'], with.columns.times = 'count' }]
    copy = { table = 'metrics.copy', columns = ['id', 'n'], key = ['id'] }";

const FIGURE: &str = "daily shop=s0 day=2020-01-03 plan=free";
const ITS_ROWS: &str = "shop = 's0' and at::date = '2020-01-03' and plan_id = 0";

/// The plugin ignores the rows whose `n` is 0.
fn loaded() -> (Db, Project) {
    let db = Db::new();
    db.execute(SCHEMA);
    let project = Project::new(&db, FILE);
    project.write("gate.wasm", filter("n", "ne", 0)).millrace(&["run"]).success();
    (db, project)
}

fn words(arguments: &str) -> Vec<&str> {
    ["explain"].into_iter().chain(arguments.split(' ')).collect()
}

#[track_caller]
fn explain(project: &Project, arguments: &str) -> Value {
    project.millrace(&words(&format!("{arguments} --rows 1000 --json"))).success().json()
}

#[track_caller]
fn assert_rows(db: &Db, found: &Value, condition: &str) {
    let rows = found["source"]["rows"].as_array().unwrap_or_else(|| panic!("{found}"));
    let mut ids: Vec<String> = rows.iter().map(|row| row["id"].as_str().unwrap().to_owned()).collect();
    ids.sort_by_key(|id| id.parse::<u32>().unwrap());
    assert_eq!(ids, db.rows(&format!("select id from sales where n <> 0 and {condition} order by id")), "{found}");
    assert!(!ids.is_empty() && found["source"]["count"] == ids.len(), "{found}");
}

fn total(db: &Db, condition: &str) -> String {
    db.value(&format!("select sum(n) from sales where {condition}"))
}

#[test]
fn the_source_rows_are_those_that_sql_finds() {
    let (db, project) = loaded();
    for (figure, condition) in [
        (FIGURE, ITS_ROWS),
        (
            "metrics.daily --null shop day=2020-01-05 plan=paid",
            "shop is null and at::date = '2020-01-05' and plan_id = 1",
        ),
        ("monthly month=2020-01-01", "true"),
        ("monthly", "true"),
        ("tagged tag=a price=1.500 large=t", "price = 1.5 and n > 4"),
        ("copy id=12", "id = 12"),
    ] {
        let found = explain(&project, figure);
        assert_rows(&db, &found, condition);
        assert!(found["recomputed"]["agrees"] == true && found["notes"] == json!([]), "{found}");
    }
    let found = explain(&project, FIGURE);
    assert_eq!(found["recomputed"]["row"]["total"], total(&db, ITS_ROWS));
    assert!(!found.to_string().contains("hush"), "only the columns that are read are shown: {found}");

    let absent = explain(&project, "daily shop=s0 day=2021-01-01 plan=free");
    assert_eq!(
        json!([absent["stored"], absent["recomputed"]["row"], absent["source"]["count"]]),
        json!([null, null, 0])
    );
    project.millrace(&words("daily shop=s0")).failure(1).says("shop=VALUE day=VALUE plan=VALUE");
    project.millrace(&words("daily shoop=s0")).failure(2).says("the closest name is `shop`");
    project.millrace(&words("metrics.dayly")).failure(2).says("the closest name is `metrics.daily`");
    project.millrace(&words("daily shop=s0 day=soon plan=free")).failure(1).says("soon");
    assert_eq!(explain(&project, "daily shop=';-- day=2020-01-03 plan=\\")["source"]["count"], 0);
}

#[test]
fn it_follows_a_figure_through_new_rows_a_repair_and_a_purge() {
    let (db, project) = loaded();
    let first = total(&db, ITS_ROWS);
    db.execute("insert into sales (at, shop, plan_id, n) values ('2020-01-03 12:30Z', 's0', 0, 7)");
    let found = explain(&project, FIGURE);
    assert_rows(&db, &found, ITS_ROWS);
    assert_eq!(found["stored"]["total"], first);
    assert_eq!(found["recomputed"]["row"]["total"], total(&db, ITS_ROWS));
    assert!(found["source"]["unread"] == 1 && found["recomputed"]["differs_in"][0] == "total", "{found}");
    project.millrace(&["run"]).success();

    let second = total(&db, ITS_ROWS);
    db.execute("update sales set n = 1000 where id = 241");
    project.millrace(&["run"]).success();
    let found = explain(&project, FIGURE);
    assert_eq!(found["stored"]["total"], total(&db, ITS_ROWS));
    assert_eq!(found["earlier"][0]["row"]["total"], second, "{found}");
    let cause = found["earlier"][0]["cause"].as_str().unwrap();
    project.millrace(&words(FIGURE)).success().says(cause).says("A recompute gives the same").says("has 4 row(s)");

    let third = total(&db, ITS_ROWS);
    db.execute("delete from sales where at < '2020-01-03 10:00Z'");
    project.millrace(&["run"]).success();
    let found = explain(&project, FIGURE);
    assert_rows(&db, &found, ITS_ROWS);
    assert!(found["sealed"] == true && found["stored"]["total"] == third, "{found}");
    assert_eq!(found["recomputed"]["row"]["total"], total(&db, ITS_ROWS));
    project.millrace(&words(FIGURE)).success().says("rows that have left the source");
    assert_eq!(explain(&project, "daily shop=s0 day=2020-01-08 plan=free")["sealed"], false);
}

#[test]
fn the_rows_of_another_aggregator_are_found_one_by_one() {
    let (db, project) = loaded();
    project.write("own.wasm", millrace_engine::STANDARD_PLUGINS.iter().find(|it| it.0 == "rollup").unwrap().1);
    let file = FILE
        .replace("plugin = 'rollup'", "plugin = 'own'")
        .replace("plugins.gate", "plugins.own = 'own.wasm'\nplugins.gate");
    project.write("millrace.toml", file).millrace(&["run", "--reset"]).success();
    assert_rows(&db, &explain(&project, FIGURE), ITS_ROWS);
    assert_rows(&db, &explain(&project, "tagged tag=b price=2 large=false"), "price = 2 and n <= 4");
}

#[test]
fn each_role_sees_only_as_far_as_it_may() {
    let (db, project) = loaded();
    let api = Service::start(&project);
    let route = "pipelines/sales/outputs/daily/explain";
    let path = format!(r#"{route}?rows=100&key={{"shop":"s0","day":"2020-01-03","plan":"free","total":"ignored"}}"#);
    assert_rows(&db, &api.get(&path).expect(200), ITS_ROWS);

    let found = api.with_role("operate").get(&path).expect(200);
    assert_eq!(found["source"], json!({ "count": 3, "unread": 0, "rows": [] }));
    let found = api.with_role("read").get(&path).expect(200);
    assert_eq!(found["stored"]["total"], total(&db, ITS_ROWS));
    assert!(found["source"].is_null() && found["recomputed"].is_null(), "{found}");
    assert!(found["notes"].to_string().contains("need role `operate`"), "{found}");

    api.get(&format!("{route}?key=[]")).problem(400, "JSON object");
    api.get(&format!("{route}?key={{}}")).problem(409, "more than one row");
    api.get(&format!(r#"{route}?key={{"day":"soon"}}"#)).problem(422, "soon");
    assert_eq!(db.value("select count(*) from millrace.runs"), "1");
}

#[test]
fn a_row_that_is_marked_as_gone_agrees_with_a_source_that_lacks_it() {
    let db = Db::new();
    db.execute(SCHEMA);
    let file = "version = 1\nname = 'marked'\n[pipelines.plans]\nsource = { table = 'plans', mode = 'full' }
                outputs.copy = { table = 'metrics.copy', key = ['id'], gone = 'gone_at' }";
    let project = Project::new(&db, file);
    project.millrace(&["run"]).success();
    db.execute("delete from plans where id = 1");
    project.millrace(&["run"]).success();
    let found = explain(&project, "copy id=1");
    assert!(found["recomputed"]["agrees"] == true && found["notes"].to_string().contains("`gone_at`"), "{found}");
    db.execute("insert into plans values (1, 'paid')");
    assert_eq!(explain(&project, "copy id=1")["recomputed"]["differs_in"], json!(["gone_at"]));
}
