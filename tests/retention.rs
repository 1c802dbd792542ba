//! Retention, through the built binary.

use millrace_engine::store::Periods;

use crate::{
    reset::fixture::{Fixture, PIPELINE, TOTALS},
    support::{Db, Project, block_on},
};

fn with(retention: &str) -> String {
    format!("{PIPELINE}[pipelines.events.retention]\n{retention}\n")
}

fn by_tenant(it: &Fixture, table: &str) -> Vec<String> {
    it.db.rows(&format!("SELECT tenant, count(*) FROM {table} GROUP BY 1 ORDER BY 1"))
}

fn events(it: &Fixture) -> String {
    it.db.value("SELECT count(*) FROM events")
}

#[test]
fn it_is_off_unless_set_and_a_dry_run_removes_nothing() {
    let it = Fixture::loaded(PIPELINE);
    it.run(&["retention"]).success().says("Nothing has expired");
    it.define(&with(
        "raw = \"3d\"\nmetrics = \"6d\"\nstatements = [\"delete from customers where tenant = $1 and $2 < now()\"]",
    ));
    it.run(&["check"]).success().says("keeps raw rows for less time than metrics");
    let planned = it.run(&["retention", "--dry-run", "--json"]).success().json();
    assert_eq!(it.db.value("SELECT (SELECT count(*) FROM customers), (SELECT sum(n) FROM metrics.daily)"), "3|240");
    assert_eq!(events(&it), "240");

    assert_eq!(it.run(&["retention", "--json"]).success().json()["tables"], planned["tables"]);
    assert_eq!(by_tenant(&it, "events"), ["a|24", "b|24", "NULL|24"]);
    assert_eq!(by_tenant(&it, "metrics.log"), ["a|48", "b|48", "NULL|48"]);
    assert_eq!(it.db.value("SELECT (SELECT count(*) FROM customers), (SELECT sum(n) FROM metrics.daily)"), "1|144");
}

#[test]
fn a_role_with_no_policy_for_delete_is_told_so() {
    let db = Db::new();
    let role = format!("{}_role", db.name());
    db.execute(&format!(
        "create table events (id serial primary key, at timestamptz);
         insert into events (at) values (now() - interval '9 days'), (now());
         alter table events enable row level security; create policy sees on events for select using (true);
         create role {role} login; grant all on events to {role}; grant create on database {} to {role}",
        db.name()
    ));
    let file = "version = 1\nname = 'policies'\n[pipelines.events]\nretention.raw = '3d'
                source = { table = 'events', cursor = 'id', time = 'at' }\noutputs.log.table = 'metrics.log'";
    let project = Project::new(&db, file);
    project.env("DATABASE_URL", db.url_as(&role)).millrace(&["run"]).success();
    project.millrace(&["retention"]).failure(1).says("lets this role delete no row of table `public.events`");
    db.execute("create policy removes on events for delete using (true)");
    project.millrace(&["retention"]).success();
    assert_eq!(db.rows("select id from events"), ["2"]);
}

#[test]
fn a_row_that_someone_edits_meanwhile_is_removed_too() {
    for key in ["primary key", ""] {
        let db = Db::new();
        db.execute(&format!(
            "create table events (id serial {key}, at timestamptz, note text);
             insert into events (at) values (now() - interval '9 days'), (now() - interval '8 days'), (now())"
        ));
        let file = "version = 1\nname = 'edits'\n[pipelines.events]\nretention.raw = '3d'
                    source = { table = 'events', cursor = 'id', time = 'at' }\noutputs.log.table = 'log'";
        let project = Project::new(&db, file);
        project.millrace(&["run"]).success();
        let editor = db.session();
        editor.execute("begin; update events set note = 'checked' where id = 2");
        let mut retention = project.spawn(&["retention"]);
        db.wait_until("select count(*) > 0 from pg_stat_activity where datname = current_database() and wait_event = 'transactionid'");
        editor.execute("commit");
        retention.wait().success();
        assert_eq!(db.rows("select id from events"), ["3"], "{key}");
    }
}

#[test]
fn each_tenant_has_its_own_periods() {
    let it = Fixture::new(&with("raw = \"9d\"\nquery = \"table periods\""));
    it.db.execute(
        "CREATE TABLE periods (name text, raw int, metrics interval);
         INSERT INTO periods VALUES ('a', 2, '4 days'), ('b', NULL, '8 days'), ('it''s', 2147483647, NULL), ('c', -1, NULL)",
    );
    it.run(&["run"]).success();
    assert_eq!(by_tenant(&it, "metrics.log"), ["a|32", "b|64", "NULL|80"]);
    let (engine, b) = (it.engine(), Some("b".to_owned()));
    let periods = Periods { raw: None, metrics: "1d".parse().ok() };
    assert!(block_on(engine.retention().put_setting("events", &b, periods, "test")).unwrap());
    assert!(!block_on(engine.retention().put_setting("other", &b, periods, "test")).unwrap());
    assert_eq!(block_on(engine.retention().settings("events")).unwrap()[0].periods, periods);

    it.run(&["retention", "--tenant", "b"]).success();
    assert_eq!(by_tenant(&it, "events"), ["a|80", "b|72", "NULL|80"]);
    it.run(&["retention"]).success();
    assert_eq!(by_tenant(&it, "events"), ["a|16", "b|72", "NULL|72"]);
    assert_eq!(by_tenant(&it, "metrics.log"), ["a|32", "b|8", "NULL|80"]);
    assert_eq!(by_tenant(&it, "metrics.daily"), ["a|4", "b|1", "NULL|10"]);
    assert!(block_on(engine.retention().clear_setting("events", &b)).unwrap());
    it.run(&["run", "--reset", "--tenant", "b", "--from", &it.day(8)]).success();
    assert_eq!(by_tenant(&it, "metrics.daily"), ["a|4", "b|8", "NULL|10"]);
}

#[test]
fn expired_metrics_are_not_loaded_again() {
    let it = Fixture::loaded(PIPELINE);
    it.define(&with("metrics = \"4d\""));
    it.run(&["verify"]).success();
    it.run(&["retention"]).success();
    it.add_events(120);
    it.run(&["run"]).success();
    it.assert_exact("at >= today() - interval '4 days'");
    it.run(&["run", "--reset"]).success();
    it.assert_exact("at >= today() - interval '4 days'");
}

#[test]
fn a_bucket_stays_whole_until_it_has_ended() {
    let yearly = with("metrics = \"1d\"").replace("day(at)", "year(at)");
    let it = Fixture::loaded(&yearly);
    it.run(&["retention"]).success();
    let whole = "SELECT count(*) FROM events WHERE at >= date_trunc('year', today() - interval '1 day')";
    assert_eq!(it.db.value("SELECT sum(n) FROM metrics.daily"), it.db.value(whole));
    assert_eq!(by_tenant(&it, "metrics.log"), ["a|8", "b|8", "NULL|8"]);
    it.run(&["verify"]).success();
}

#[test]
fn an_output_without_a_time_is_named_and_not_cut_short_unasked() {
    let it = Fixture::loaded(&format!("{PIPELINE}{TOTALS}"));
    it.define(&format!("{}{TOTALS}", with("metrics = \"4d\"")));
    it.run(&["check"]).success().says("`totals` do not expire");
    it.run(&["run", "--reset"]).failure(1).says("older than the metrics period").never_says("--from");

    let seen = TOTALS.replace("\"bytes\"]", "\"bytes\", \"at as seen\"]\nmerge.seen = \"max\"\nretain_by = \"seen\"");
    it.define(&format!("{}{seen}", with("metrics = \"4d\"")));
    it.run(&["run", "--reset"]).success();
    it.db.execute("UPDATE metrics.totals SET seen = seen - interval '9 days' WHERE tenant = 'a'");
    it.run(&["retention"]).success();
    assert_eq!(by_tenant(&it, "metrics.totals"), ["b|4", "NULL|4"]);
}

#[test]
fn rows_stay_until_every_pipeline_of_every_project_has_read_them() {
    let it = Fixture::new(&with("raw = \"1d\""));
    it.run(&["retention"]).success().says("pipeline `events` has yet to read them");
    it.run(&["run", "--tenant", "a"]).success();
    it.run(&["retention"]).success();
    assert_eq!(by_tenant(&it, "events"), ["a|8", "b|80", "NULL|80"]);

    let copy = "[pipelines.copy]\nsource = { table = \"events\", cursor = \"id\", time = \"at\", window = 12 }\noutputs.all.table = \"copy\"";
    let other = Project::new(&it.db, &format!("version = 1\nname = \"other\"\n{copy}"));
    other.millrace(&["apply"]).success();
    it.run(&["run"]).success();
    it.run(&["retention"]).success().says("pipeline `copy` of project `other` has yet to read them");
    assert_eq!(events(&it), "168");
    other.millrace(&["run"]).success();
    it.run(&["retention"]).success();
    assert_eq!(it.db.value("SELECT count(*), min(id) FROM events WHERE at < today() - interval '1 day'"), "8|230");
    other.millrace(&["run", "--reset"]).failure(1).says("retention has removed");
}

#[test]
fn rows_that_wait_or_are_set_aside_stay() {
    let it = Fixture::new(&with("raw = \"1d\"").replacen("steps =", "on_error = \"set_aside\"\nsteps =", 1));
    it.db.execute(
        "CREATE SCHEMA metrics; CREATE TABLE metrics.log (tenant text, at timestamptz, path text, bytes int NOT NULL);
         UPDATE events SET customer = 9 WHERE id = 50; UPDATE events SET bytes = NULL WHERE id = 60",
    );
    it.run(&["run"]).success();
    it.run(&["retention"]).success().says("wait for a parent").says("are set aside");
    assert_eq!(it.db.rows("SELECT id FROM events WHERE at < today() - interval '1 day' ORDER BY 1"), ["50", "60"]);
}

#[test]
fn a_reset_that_is_running_or_interrupted_holds_every_row() {
    let it = Fixture::loaded(&with("raw = \"1d\""));
    let mut reset = it.run_with_fault("source.batch=hang@1", &["run", "--reset"]);
    reset.wait_for_log("hanging at");
    it.run(&["retention"]).success().says("is being rebuilt");
    reset.terminate();
    it.run(&["retention"]).success().says("has an interrupted reset");
    assert_eq!(events(&it), "240");
}

#[test]
fn parents_stay_while_a_row_joins_or_refers_to_them() {
    let tables = r#"raw = "3d"
        raw_tables = [{ table = "customers", time = "since" }, { table = "plans", time = "since", keep = "name = 'kept'" }]"#;
    let joins = "[\"plan\"] }, { table = \"plans\", on = { \"coalesce(path, plan)\" = \"name\" }, missing = \"null\" }";
    let it = Fixture::new(&with(tables).replace("[\"plan\"] }", joins));
    it.db.execute(
        "INSERT INTO customers VALUES (4, 'a', 'old'), (5, 'a', NULL); ALTER TABLE customers ADD since date DEFAULT '2000-01-01';
         UPDATE events SET customer = 4 WHERE id = 100;
         CREATE TABLE notes (customer int REFERENCES customers ON DELETE CASCADE); INSERT INTO notes VALUES (5);
         CREATE TABLE plans AS SELECT unnest(ARRAY['free', 'old', 'kept', '/a']) AS name, 'a' AS tenant, '2000-01-01'::timestamp AS since",
    );
    it.project.write(
        "millrace.toml",
        it.project.read("millrace.toml") + "[pipelines.events.watch]\nall.query = \"table customers\"",
    );
    it.run(&["run"]).success();
    it.run(&["retention"]).success().says("still join to them").says("`public.notes` refer to them");
    assert_eq!(it.stale(), [""; 0]);
    assert_eq!(it.db.rows("SELECT id FROM customers ORDER BY 1"), ["1", "2", "3", "5"]);
    assert_eq!(it.db.rows("SELECT name FROM plans ORDER BY length(name), name"), ["/a", "free", "kept"]);
}

#[test]
fn a_table_that_is_read_through_a_view_needs_a_keep_condition() {
    let reader = "[pipelines.view]\nsource = { table = \"seen\", cursor = \"id\", time = \"at\", tenant = \"tenant\" }\noutputs.all.table = \"copy\"\n";
    let it = Fixture::new(&format!("{}{reader}", with("raw = \"1d\"")));
    it.db.execute("CREATE VIEW seen AS TABLE events");
    it.run(&["run", "--tenant", "a"]).success();
    it.run(&["run", "events"]).success();
    it.run(&["retention"]).success().says("through a query or view");
    assert_eq!(events(&it), "240");

    it.define(&format!(
        "{}{reader}",
        with("raw = \"1d\"\nraw_tables = [{ table = \"events\", time = \"at\", keep = \"false\" }]")
    ));
    it.run(&["retention"]).success().says("pipeline `view` has yet to read them");
    assert_eq!(by_tenant(&it, "events"), ["a|8", "b|80", "NULL|80"]);
}

#[test]
fn a_reset_is_refused_even_within_one_bucket_and_verify_skips_it() {
    let it = Fixture::new(
        &with("raw = \"3d\"").replace("cursor =", "zone = \"Etc/GMT-6\"\ncursor =").replace("\"3d\"", "\"72h\""),
    );
    // The cutoff is a midnight in the source's zone, which is inside a day of the output.
    it.db.execute("UPDATE events SET at = at + interval '12 hours'");
    it.run(&["run"]).success();
    it.run(&["retention"]).success();
    let cut = it.db.value("SELECT min(at)::date + 1 FROM events");
    assert_eq!(it.db.value("SELECT min(at)::time FROM events"), "18:00:00");
    it.db.execute("DELETE FROM metrics.log WHERE at < (SELECT min(at) FROM events)");
    it.db.execute("DELETE FROM metrics.daily WHERE day < (SELECT min(at)::date FROM events)");
    let before = it.db.value("SELECT sum(n) FROM metrics.daily");

    it.run(&["run", "--reset"]).failure(1).says("retention has removed").says(&format!("--from {cut}"));
    it.run(&["run", "--reset", "--tenant", "b"]).failure(1).says("for tenant `b`");
    it.run(&["verify"]).success().says("are not compared");
    it.run(&["run", "--reset", "--from", &cut]).success();
    assert_eq!(it.db.value("SELECT sum(n) FROM metrics.daily"), before);

    it.run(&["run", "--reset", "--allow-loss"]).success();
    it.assert_exact("true");
    it.run(&["run", "--reset"]).success();
}

#[test]
fn rows_go_in_small_transactions_from_any_partition() {
    let it = Fixture::new(&with("raw = \"1d\""));
    it.db.execute(
        "DROP TABLE events;
         CREATE TABLE events (id bigserial PRIMARY KEY, tenant text, at timestamptz, customer int, path text, bytes int)
             PARTITION BY RANGE (id);
         CREATE TABLE early PARTITION OF events FOR VALUES FROM (0) TO (11005); CREATE TABLE late PARTITION OF events DEFAULT",
    );
    it.add_events(12_000);
    it.define(&with("raw = \"1d\""));
    it.project
        .write("millrace.toml", it.project.read("millrace.toml").replace("commit_rows = 100", "commit_rows = 100000"));
    it.run(&["run"]).success();
    it.run_with_fault("retention.before_commit=kill@2", &["retention"]).wait().failure(137);
    assert_eq!(events(&it), "2000");
    it.run(&["retention"]).success();
    assert_eq!(it.db.value("SELECT count(*), min(at) = today() - interval '1 day' FROM events"), "1200|t");
}

#[test]
fn deleting_takes_a_writable_url_of_the_same_database() {
    let it = Fixture::new(PIPELINE);
    let role = format!("{}_source", it.db.name());
    it.db.execute(&format!("CREATE ROLE {role} LOGIN; GRANT SELECT ON events, customers TO {role}"));
    let define = |retention: &str| {
        let source = format!("database = \"{}\"\ncursor =", it.db.url_as(&role));
        it.define(&with(&format!("raw = \"1d\"\n{retention}")).replace("cursor =", &source));
    };
    define("");
    it.run(&["run"]).success();
    it.run(&["retention"]).failure(1).says("permission denied");
    define(&format!("database = \"{}\"", Db::new().url()));
    it.run(&["retention"]).failure(2).says("is not the source's database");
    define(&format!("database = \"{}\"", it.db.url_as("postgres:hush")));
    // The role cannot see the sequence, so without the row with the highest id the source would seem restored.
    it.run(&["retention"]).success().says("has not gone back");
    assert_eq!(events(&it), "25");
    it.run(&["run"]).success();
    assert!(!it.db.value("SELECT definition FROM millrace.pipelines").contains("hush"));
}

#[test]
fn mistakes_are_found_by_check() {
    let it = Fixture::new(PIPELINE);
    for (retention, message) in [
        ("raw = \"0s\"", "period is zero"),
        ("schedule = \"nightly\"", "is not a schedule"),
        ("query = \"select 1, 2\"", "a tenant and two periods"),
        ("raw = \"1d\"\nraw_tables = [{ table = \"customers\", time = \"plan\" }]", "not a timestamp"),
    ] {
        it.define(&with(retention));
        it.run(&["check"]).failure(2).says(message);
    }
}
